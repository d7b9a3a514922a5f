//! The files of a stream that will not change again, and so can be copied once and for all.

use std::io::{BufRead, Read};
use std::path::PathBuf;

use seamline_core::record::{Body, Link, Record};

use super::{Note, ReadError, Stream, segment};

/// How much of a stream is read to find its `open` and the first seal. They take far less.
const MAX_OPENING: u64 = 16 << 20;

/// The segments of a stream that its writer is done with.
pub struct Finished {
    /// The files in order, each in the form that it will keep, compressed or plain.
    pub segments: Vec<PathBuf>,
    /// Whether there will be more.
    pub progress: Progress,
}

/// Whether a stream can still grow.
pub enum Progress {
    /// It has a writer.
    Live,
    /// It was closed, or its writer died.
    Ended {
        /// Its last head, unless that is lost.
        head: Option<String>,
    },
}

impl Stream {
    /// Lists the segments that will not change again.
    pub fn finished(&self) -> Result<Finished, ReadError> {
        // A writer takes its lock before it makes a segment, so only from then on does a free lock mean an end.
        if self.segments()?.is_empty() {
            return Ok(Finished { segments: Vec::new(), progress: Progress::Live });
        }
        let (head, live) = self.head();
        let mut segments = Vec::new();
        for number in self.segments()? {
            let plain = segment::path(self.folder(), number);
            let compressed = plain.with_added_extension("zst");
            segments.push(if compressed.exists() { compressed } else { plain });
        }
        if live {
            // The last segment is still being written, and the one before it may be waiting to be compressed.
            segments.pop();
            segments.pop_if(|path| path.extension().is_some_and(|form| form != "zst"));
        }
        Ok(Finished { segments, progress: if live { Progress::Live } else { Progress::Ended { head } } })
    }

    /// The stream's first seal. It is a valid head for a copy of any number of the stream's first segments.
    pub fn first_head(&self) -> Option<String> {
        Some(self.first_lines().nth(1)? + "\n")
    }

    /// The stream's id, as its `open` record gives it.
    pub fn id(&self) -> Option<String> {
        match Record::parse(&self.first_lines().next()?).ok()?.entry.body {
            Body::Open(open) => Some(open.stream),
            _ => None,
        }
    }

    /// The notes which say that this stream's neighbours were removed on purpose.
    pub fn notes(&self) -> Vec<Note> {
        if !self.folder().join(super::ELSEWHERE).exists() {
            return Vec::new();
        }
        self.id().map(|id| Note::all_in(self.folder(), &id)).unwrap_or_default()
    }

    /// The link by which another stream names this one.
    ///
    /// A live stream with nothing but its `open` has none, because it may yet be discarded.
    pub(super) fn link(&self) -> Option<Link> {
        let (head, live) = self.head();
        let sealed = Record::parse(head?.trim_end()).ok()?.seq;
        let is_unused = || self.first_lines().nth(2).is_none() && self.segments().is_ok_and(|all| all.len() < 2);
        if live && sealed == 1 && is_unused() {
            return None;
        }
        Some(Link { stream: self.id()?, sealed })
    }

    fn first_lines(&self) -> impl Iterator<Item = String> {
        let (_, reader) = segment::open(segment::path(self.folder(), 0), 0);
        reader.into_iter().flat_map(|reader| reader.take(MAX_OPENING).lines().map_while(Result::ok))
    }
}

/// Whether a file of this name is a segment.
pub fn is_segment(file_name: &str) -> bool {
    segment::number(file_name).is_some()
}
