//! Copies a stream to another host as it grows. The bytes stay the same, so its seals vouch for the copy too.

use std::fs::File;
use std::io::{self, BufRead, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{Note, ReadError, Stream, WriteError, segment};
use crate::keys::SigningKey;
use crate::private;

/// An excerpt ends with the line that passes this many bytes.
const EXCERPT_BYTES: u64 = 4 << 20;

/// The writing end of a copy. It locks the copy's head, so the copy reads as open until the mirror is dropped.
pub struct Mirror {
    folder: PathBuf,
    head: File,
    position: Position,
}

/// How far a copy has got.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Position {
    segment: u32,
    offset: u64,
}

/// The next stretch of a stream.
#[derive(Debug, Serialize, Deserialize)]
pub struct Excerpt {
    lines: String,
    /// The lines finish their segment, and another segment follows.
    ends_segment: bool,
    head: Option<String>,
    /// More of the stream has been written already, so the next excerpt can be asked for at once.
    pub more: bool,
    /// The stream's writer is running.
    pub live: bool,
}

/// A stream's id that is safe as the name of a folder.
pub struct StreamId(String);

impl Mirror {
    /// Starts a copy of the stream `id` in `folder`, in place of any earlier copy.
    ///
    /// The stream's neighbours stay on the other host, so `key` signs a note that excuses their absence.
    pub fn open(folder: &Path, id: &StreamId, key: &SigningKey) -> Result<Self, WriteError> {
        let folder = folder.join(id.as_str());
        let create = || {
            private::create_folders(&folder)?;
            Note::add(&folder, id.as_str(), None, key)?;
            let head = private::create(&folder.join(super::HEAD))?;
            head.lock().map(|()| head)
        };
        let head = create().map_err(|cause| WriteError::new(&folder, cause))?;
        Ok(Self { folder, head, position: Position::default() })
    }

    /// Where the next excerpt begins.
    pub fn position(&self) -> Position {
        self.position
    }

    /// Adds the excerpt that was taken at [`position`](Self::position).
    pub fn append(&mut self, excerpt: &Excerpt) -> Result<(), WriteError> {
        self.write(excerpt).map_err(|cause| WriteError::new(&self.folder, cause))?;
        if excerpt.ends_segment {
            self.position = Position { segment: self.position.segment + 1, offset: 0 };
        } else {
            self.position.offset += excerpt.lines.len() as u64;
        }
        Ok(())
    }

    fn write(&self, excerpt: &Excerpt) -> io::Result<()> {
        let mut file = private::append_to(&segment::path(&self.folder, self.position.segment))?;
        // Drops whatever an earlier, failed write left.
        file.set_len(self.position.offset)?;
        file.write_all(excerpt.lines.as_bytes())?;
        // The head vouches for records, so it is copied only once all of them are.
        if !excerpt.more
            && let Some(head) = &excerpt.head
        {
            self.head.write_all_at(head.as_bytes(), 0)?;
        }
        Ok(())
    }
}

impl Excerpt {
    /// The whole lines of the stream `id` in `folder` that come next after `from`.
    pub fn take(folder: &Path, id: &StreamId, from: Position) -> Result<Self, ReadError> {
        let stream = Stream::at(folder.join(id.as_str()));
        // The head is read before the segments, so that it never vouches for records that the copy cannot get.
        let (head, live) = stream.head();
        let has_later_segment = stream.segments()?.last() > Some(&from.segment);
        let (path, reader) = segment::open(segment::path(stream.folder(), from.segment), from.offset);
        let lines = reader.and_then(read_lines).map_err(|cause| ReadError::Io { path, cause })?;
        Ok(Self {
            lines: lines.text,
            ends_segment: has_later_segment && !lines.stopped_at_limit,
            head,
            more: has_later_segment || lines.stopped_at_limit,
            live,
        })
    }
}

struct WholeLines {
    text: String,
    stopped_at_limit: bool,
}

/// Reads about [`EXCERPT_BYTES`], and leaves out a last line whose end has not been written.
fn read_lines(mut reader: impl BufRead) -> io::Result<WholeLines> {
    let mut bytes = Vec::new();
    let length = reader.by_ref().take(EXCERPT_BYTES).read_to_end(&mut bytes)?;
    reader.read_until(b'\n', &mut bytes)?;
    bytes.truncate(memchr::memrchr(b'\n', &bytes).map_or(0, |end| end + 1));
    let text = String::from_utf8(bytes).map_err(io::Error::other)?;
    Ok(WholeLines { stopped_at_limit: length as u64 == EXCERPT_BYTES && !text.is_empty(), text })
}

impl StreamId {
    /// The id as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for StreamId {
    type Err = &'static str;

    fn from_str(id: &str) -> Result<Self, Self::Err> {
        if super::source::is_plain_name(id) { Ok(Self(id.to_owned())) } else { Err("that is not a stream's id") }
    }
}
