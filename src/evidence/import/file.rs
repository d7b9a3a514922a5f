//! Opens a file that is to be imported, and reads it a line at a time.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::ImportError;

/// The most that is taken from a pipe, which has to be held in memory.
const MAX_PIPED_BYTES: u64 = 1 << 30;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// A file that can be read more than once.
#[derive(Clone)]
pub(super) struct LogFile {
    pub path: PathBuf,
    /// What a pipe gave. It is not masked yet, so it must not go to a temporary file.
    piped: Option<Arc<[u8]>>,
}

/// A line that is not blank.
pub(super) enum Line<'a> {
    Whole(&'a str),
    NotText,
    /// It is past the limit, and begins with this.
    TooLong(String),
}

pub(super) struct Lines<'a> {
    file: &'a LogFile,
    reader: Box<dyn BufRead>,
    buffer: Vec<u8>,
    number: usize,
    is_torn: bool,
}

impl LogFile {
    pub(super) fn new(path: &Path) -> Result<Self, ImportError> {
        let mut file = Self { path: path.to_owned(), piped: None };
        if !path.is_file() {
            let mut bytes = Vec::new();
            let read = File::open(path).and_then(|pipe| pipe.take(MAX_PIPED_BYTES + 1).read_to_end(&mut bytes));
            if read.map_err(|error| file.cannot_read(&error))? as u64 > MAX_PIPED_BYTES {
                return Err(file.error(format!("it is larger than {} MiB; save it as a file", MAX_PIPED_BYTES >> 20)));
            }
            file.piped = Some(bytes.into());
        }
        Ok(file)
    }

    /// The file's name up to its first dot.
    pub(super) fn stem(&self) -> &str {
        name_of(&self.path).split('.').next().unwrap_or_default()
    }

    /// The folder that the file is in.
    pub(super) fn folder(&self) -> PathBuf {
        let path = self.path.canonicalize().unwrap_or_else(|_| self.path.clone());
        path.parent().map(Path::to_owned).unwrap_or_default()
    }

    /// The file's text, decompressed and without a byte order mark.
    pub(super) fn open(&self) -> Result<Box<dyn BufRead>, ImportError> {
        let open = || {
            let mut reader: Box<dyn BufRead> = match &self.piped {
                Some(bytes) => Box::new(Cursor::new(bytes.clone())),
                None => Box::new(BufReader::new(File::open(&self.path)?)),
            };
            if has_extension(&self.path, &["zst"]) {
                reader = Box::new(BufReader::new(zstd::Decoder::with_buffer(reader)?));
            }
            if reader.fill_buf()?.starts_with(BYTE_ORDER_MARK) {
                reader.consume(BYTE_ORDER_MARK.len());
            }
            Ok(reader)
        };
        open().map_err(|error| self.cannot_read(&error))
    }

    pub(super) fn lines(&self) -> Result<Lines<'_>, ImportError> {
        Ok(Lines { file: self, reader: self.open()?, buffer: Vec::new(), number: 0, is_torn: false })
    }

    pub(super) fn error(&self, why: impl Display) -> ImportError {
        ImportError::Input(format!("{}: {why}", self.path.display()))
    }

    pub(super) fn error_at(&self, line: usize, why: impl Display) -> ImportError {
        ImportError::Input(format!("{}:{line}: {why}", self.path.display()))
    }

    pub(super) fn cannot_read(&self, error: &io::Error) -> ImportError {
        self.error(format!("it cannot be read: {error}; check the path"))
    }
}

impl Line<'_> {
    pub(super) const MAX_BYTES: usize = 32 << 20;
    /// How much is kept of a line that is too long.
    const START_BYTES: usize = 1024;
}

impl Lines<'_> {
    pub(super) fn next(&mut self) -> Result<Option<Line<'_>>, ImportError> {
        // A log may grow while it is read, and the rest of a torn line would be taken for a damaged one.
        while !self.is_torn {
            self.buffer.clear();
            self.number += 1;
            let read = self.reader.by_ref().take(Line::MAX_BYTES as u64 + 1).read_until(b'\n', &mut self.buffer);
            read.map_err(|error| self.file.cannot_read(&error))?;
            let has_ended = self.buffer.ends_with(b"\n");
            if !has_ended && self.buffer.len() > Line::MAX_BYTES {
                self.reader.skip_until(b'\n').map_err(|error| self.file.cannot_read(&error))?;
                return Ok(Some(Line::TooLong(String::from_utf8_lossy(&self.buffer[..Line::START_BYTES]).into())));
            }
            self.is_torn = !has_ended;
            if !self.buffer.trim_ascii().is_empty() {
                return Ok(Some(
                    str::from_utf8(&self.buffer).map_or(Line::NotText, |text| Line::Whole(text.trim_end())),
                ));
            }
        }
        Ok(None)
    }

    /// The number of the latest line, from 1.
    pub(super) fn number(&self) -> usize {
        self.number
    }

    /// Whether the latest line has no line break, as happens while it is being written.
    pub(super) fn is_torn(&self) -> bool {
        self.is_torn
    }
}

pub(super) fn name_of(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

pub(super) fn has_extension(path: &Path, wanted: &[&str]) -> bool {
    path.extension().is_some_and(|own| wanted.iter().any(|wanted| own.eq_ignore_ascii_case(wanted)))
}
