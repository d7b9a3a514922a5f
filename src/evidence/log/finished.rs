//! The files of a stream that will not change again, and so can be copied once and for all.

use std::io::{BufRead, Read};
use std::path::PathBuf;

use super::{ReadError, Stream, segment};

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
        let (_, reader) = segment::open(segment::path(self.folder(), 0), 0);
        Some(reader.ok()?.take(MAX_OPENING).lines().nth(1)?.ok()? + "\n")
    }
}

/// Whether a file of this name is a segment.
pub fn is_segment(file_name: &str) -> bool {
    segment::number(file_name).is_some()
}
