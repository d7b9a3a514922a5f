//! The files of a stream that will not change again, and so can be copied once and for all.

use std::io::{BufRead, Read};
use std::path::PathBuf;

use seamline_core::record::{Body, Link, Record};

use super::{Note, ReadError, Stream, segment};

/// More than an `open` and its seal take.
const MAX_OPENING: u64 = 16 << 20;

/// What a stream's writer is done with.
pub struct Finished {
    /// In order, each in the form that it will keep.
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
    /// What its writer is done with.
    pub fn finished(&self) -> Result<Finished, ReadError> {
        // A writer takes its lock before it makes a segment, so only from then on does a free lock mean an end.
        if self.segments()?.is_empty() {
            return Ok(Finished { segments: Vec::new(), progress: Progress::Live });
        }
        let (head, live) = self.head();
        let form = |number| {
            let plain = segment::path(self.folder(), number);
            Some(plain.with_added_extension("zst")).filter(|packed| packed.exists()).unwrap_or(plain)
        };
        let mut segments: Vec<_> = self.segments()?.into_iter().map(form).collect();
        if live {
            segments.pop();
            // The one before it may be with the compressor.
            segments.pop_if(|path| path.extension().is_some_and(|form| form != "zst"));
        }
        Ok(Finished { segments, progress: if live { Progress::Live } else { Progress::Ended { head } } })
    }

    /// The head that it had when it was opened, which holds for a copy of any number of its segments.
    pub fn first_head(&self) -> Option<String> {
        Some(self.first_lines().nth(1)? + "\n")
    }

    /// Its id, by its `open`.
    pub fn id(&self) -> Option<String> {
        match Record::parse(&self.first_lines().next()?).ok()?.entry.body {
            Body::Open(open) => Some(open.stream),
            _ => None,
        }
    }

    /// What has been noted of the streams that it names.
    pub fn notes(&self) -> Vec<Note> {
        if !self.folder().join(super::ELSEWHERE).exists() {
            return Vec::new();
        }
        self.id().map(|id| Note::all_in(self.folder(), &id)).unwrap_or_default()
    }

    /// How another stream is to name it. A live one with nothing but its `open` may yet be discarded, and is not named.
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
