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

/// The writing end of a copy. While it lives, the copy reads as open.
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
    /// They finish their segment, and there is another.
    ends_segment: bool,
    head: Option<String>,
    /// There is more to be had at once.
    pub more: bool,
    /// The stream's writer is running.
    pub live: bool,
}

/// A stream's id that is safe as the name of a folder.
pub struct StreamId(String);

impl Mirror {
    /// Starts a copy of the stream `id` in `folder`, in place of any earlier one. `key` signs the note that the
    /// streams which it names have stayed behind.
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
        let Position { segment, offset } = self.position;
        let write = || {
            let mut file = private::append_to(&segment::path(&self.folder, segment))?;
            file.set_len(offset)?;
            file.write_all(excerpt.lines.as_bytes())?;
            // The head promises records, so it is copied only once they are.
            excerpt
                .head
                .iter()
                .filter(|_| !excerpt.more)
                .try_for_each(|head| self.head.write_all_at(head.as_bytes(), 0))
        };
        write().map_err(|cause| WriteError::new(&self.folder, cause))?;
        self.position = match excerpt.ends_segment {
            true => Position { segment: segment + 1, offset: 0 },
            false => Position { segment, offset: offset + excerpt.lines.len() as u64 },
        };
        Ok(())
    }
}

impl Excerpt {
    /// The whole lines of the stream `id` in `folder` that come next after `from`.
    pub fn take(folder: &Path, id: &StreamId, from: Position) -> Result<Self, ReadError> {
        let stream = Stream::at(folder.join(id.as_str()));
        // In this order, whatever a live writer does meanwhile only adds to what has been promised.
        let (head, live) = stream.head();
        let is_full = stream.segments()?.last() > Some(&from.segment);
        let (path, reader) = segment::open(segment::path(stream.folder(), from.segment), from.offset);
        let read = |mut reader: Box<dyn BufRead + Send + Sync>| {
            let mut bytes = Vec::new();
            let is_cut = reader.by_ref().take(EXCERPT_BYTES).read_to_end(&mut bytes)? as u64 == EXCERPT_BYTES;
            reader.read_until(b'\n', &mut bytes)?;
            bytes.truncate(memchr::memrchr(b'\n', &bytes).map_or(0, |end| end + 1));
            Ok((String::from_utf8(bytes).map_err(io::Error::other)?, is_cut))
        };
        let (lines, is_cut) = reader.and_then(read).map_err(|cause| ReadError::Io { path, cause })?;
        let is_cut = is_cut && !lines.is_empty();
        Ok(Self { lines, ends_segment: is_full && !is_cut, head, more: is_full || is_cut, live })
    }
}

impl StreamId {
    /// The id.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for StreamId {
    type Err = &'static str;

    fn from_str(id: &str) -> Result<Self, Self::Err> {
        super::source::is_plain_name(id).then(|| Self(id.to_owned())).ok_or("that is not a stream's id")
    }
}
