//! Finds the streams in a folder and reads them. There is no way to read without verifying.

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use seamline_core::record::{ParseError, Record};

use super::cursor::Bodies;
use super::verify::Integrity;
use super::{Cursor, ELSEWHERE, draft, segment};
use crate::private;

/// How many folders deep streams are looked for.
const MAX_FOLDER_DEPTH: usize = 8;
/// Twice the time within which a live writer seals a record.
const SEAL_PATIENCE: Duration = Duration::from_secs(2);
const SEAL_POLL: Duration = Duration::from_millis(10);

/// One source's records from one start of its process.
#[derive(Debug, Clone)]
pub struct Stream {
    folder: PathBuf,
}

/// A record, and the text that it is stored as.
pub struct Line<'a> {
    /// The stored text, without its line end.
    pub text: &'a str,
    /// The parsed record.
    pub record: Record<'a>,
}

/// Evidence could not be read at all. Damage within a stream is not an error but part of its [`Integrity`].
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    /// A file or folder could not be opened.
    #[error("cannot read {}: {cause}; give the folder that `--evidence` named", path.display())]
    Io {
        /// What was being read.
        path: PathBuf,
        /// Why it failed.
        cause: io::Error,
    },
    /// A record is in a later format.
    #[error("{}:{line}: {cause}", path.display())]
    Newer {
        /// The segment.
        path: PathBuf,
        /// The line in it.
        line: u64,
        /// Names the format.
        cause: ParseError,
    },
}

impl Stream {
    /// The streams in and below `folder`, ordered by id. Links to folders are not followed.
    pub fn all_in(folder: &Path) -> Result<Vec<Self>, ReadError> {
        let mut streams = Vec::new();
        let mut folders = vec![(folder.to_owned(), 0)];
        while let Some((folder, depth)) = folders.pop() {
            let listing = match Listing::of(&folder) {
                // A stream may be pruned at any moment.
                Err(ReadError::Io { cause, .. }) if depth > 0 && cause.kind() == io::ErrorKind::NotFound => continue,
                listing => listing?,
            };
            if listing.has_head || !listing.segments.is_empty() {
                streams.push(Self { folder });
            }
            if depth < MAX_FOLDER_DEPTH {
                folders.extend(listing.folders.into_iter().map(|folder| (folder, depth + 1)));
            }
        }
        streams.sort_by(|a, b| (a.folder.file_name(), &a.folder).cmp(&(b.folder.file_name(), &b.folder)));
        Ok(streams)
    }

    pub(super) fn at(folder: PathBuf) -> Self {
        Self { folder }
    }

    /// The stream's folder.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Shows `visit` every record that can be read, damaged stream or not, and says how far they can be trusted.
    pub fn read(&self, mut visit: impl FnMut(Line<'_>)) -> Result<Integrity, ReadError> {
        self.read_whole_records(&mut visit)
    }

    /// This is not generic, so that reading is compiled once, and optimised whoever calls it.
    fn read_whole_records(&self, visit: &mut dyn FnMut(Line<'_>)) -> Result<Integrity, ReadError> {
        Cursor::new(self.clone(), Bodies::All).advance(|line| {
            if let Some(body) = line.body {
                visit(Line { text: line.text, record: line.envelope.with_body(body) });
            }
        })
    }

    /// Whether its writer is running.
    pub fn is_live(&self) -> bool {
        self.head().1
    }

    /// Waits a short while for each live stream to seal the number of records that is given with it.
    pub fn await_seals(streams: &[(&Self, u64)]) {
        let deadline = Instant::now() + SEAL_PATIENCE;
        for &(stream, records) in streams {
            while stream.has_yet_to_seal(records) && Instant::now() < deadline {
                std::thread::sleep(SEAL_POLL);
            }
        }
    }

    fn has_yet_to_seal(&self, records: u64) -> bool {
        let (head, live) = self.head();
        let sealed = head.and_then(|head| Some(Record::parse(head.trim_end()).ok()?.seq));
        live && sealed < Some(records) && !self.is_stalled()
    }

    /// Whether the stream's writer cannot write. It shows that by locking the stream's folder.
    pub(super) fn is_stalled(&self) -> bool {
        File::open(&self.folder).is_ok_and(|folder| matches!(folder.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// A cursor before its first record.
    pub fn cursor(&self) -> Cursor {
        Cursor::new(self.clone(), Bodies::OfTheStream)
    }

    /// Copies the stream as it now stands into the evidence folder `folder`.
    pub fn copy_into(&self, folder: &Path) -> io::Result<()> {
        let copy = folder.join(self.name());
        private::create_folders(&copy)?;
        // The head is copied first, so that the copy of a live stream vouches for no more than it holds.
        if let (Some(head), _) = self.head() {
            private::write(&copy.join(super::HEAD), &head)?;
        }
        if self.folder.join(ELSEWHERE).exists() {
            private::copy(&self.folder.join(ELSEWHERE), &copy.join(ELSEWHERE))?;
        }
        for number in self.segments().map_err(io::Error::other)? {
            let plain = segment::path(&self.folder, number);
            let to = segment::path(&copy, number);
            private::copy(&plain, &to)
                .or_else(|_| private::copy(&plain.with_added_extension("zst"), &to.with_added_extension("zst")))?;
        }
        Ok(())
    }

    /// The name of its folder, which is its id unless somebody has renamed it.
    pub fn name(&self) -> String {
        self.folder.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub(super) fn segments(&self) -> Result<BTreeSet<u32>, ReadError> {
        Ok(Listing::of(&self.folder)?.segments)
    }

    /// The head's text, and whether a writer holds its lock.
    pub(super) fn head(&self) -> (Option<String>, bool) {
        let Ok(file) = File::open(self.folder.join(super::HEAD)) else { return (None, false) };
        let live = matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
        (io::read_to_string(file.take(4096)).ok(), live)
    }
}

/// What one folder holds.
#[derive(Default)]
struct Listing {
    has_head: bool,
    segments: BTreeSet<u32>,
    folders: Vec<PathBuf>,
}

impl Listing {
    fn of(folder: &Path) -> Result<Self, ReadError> {
        let list = || {
            let mut listing = Self::default();
            for entry in fs::read_dir(folder)? {
                let entry = entry?;
                if entry.file_type()?.is_dir() {
                    if !entry.file_name().to_string_lossy().starts_with(draft::PREFIX) {
                        listing.folders.push(entry.path());
                    }
                } else if let Some(name) = entry.file_name().to_str() {
                    listing.has_head |= name == super::HEAD;
                    if let Some(number) = segment::number(name) {
                        listing.segments.insert(number);
                    }
                }
            }
            Ok(listing)
        };
        list().map_err(|cause| ReadError::Io { path: folder.to_owned(), cause })
    }
}
