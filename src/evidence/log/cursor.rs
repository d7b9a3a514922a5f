//! Reads and verifies a stream, and remembers how far it got, so that reading can go on as the stream grows.

use std::io::{BufRead, Read};
use std::ops::Range;
use std::path::PathBuf;

use rayon::prelude::{IndexedParallelIterator, IntoParallelIterator, ParallelIterator};
use seamline_core::record::{Body, Envelope};

use super::reader::{ReadError, Stream};
use super::verify::{Integrity, Parsed, Verifier};
use super::{Note, segment};

/// The longest line. A record of the largest body that a relay keeps stays well below it.
const MAX_LINE: u64 = 256 << 20;
/// Lines are parsed on all cores, in batches that stay in their caches.
const BATCH_LINES: usize = 1024;
const BATCH_BYTES: usize = 512 << 10;
/// Fewer lines than this are not worth handing to another thread.
const LINES_A_THREAD: usize = 64;

/// Reads and verifies a stream, a stretch at a time.
pub struct Cursor {
    stream: Stream,
    bodies: Bodies,
    verifier: Verifier,
    /// The number of the newest segment that has been opened.
    entered: Option<u32>,
    /// That segment's path and reader, while more can be read from it.
    open: Option<(PathBuf, Box<dyn BufRead + Send + Sync>)>,
    /// The start of a line whose end has not been written.
    partial: Vec<u8>,
}

/// A line that a cursor has read.
pub struct VerifiedLine<'a> {
    /// The stored text, without its line end.
    pub text: &'a str,
    /// The fields that every record has, such as its number, time and kind.
    pub envelope: Envelope<'a>,
    /// The rest of the record. It is `None` for what an agent did or said, which is parsed when its episode is judged.
    pub body: Option<Body<'a>>,
}

/// Which records have their bodies parsed as they are read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Bodies {
    All,
    /// Only records that describe the stream itself, and kinds that this release does not know.
    OfTheStream,
}

impl Bodies {
    pub(super) fn includes(self, kind: &str) -> bool {
        self == Self::All || !Body::is_of_an_episode(kind)
    }
}

impl Cursor {
    pub(super) fn new(stream: Stream, bodies: Bodies) -> Self {
        let verifier = Verifier::new(stream.name());
        Self { stream, bodies, verifier, entered: None, open: None, partial: Vec::new() }
    }

    /// Shows `visit` the records that are new since the last call, and says how far all so far can be trusted.
    pub fn advance(&mut self, mut visit: impl FnMut(VerifiedLine<'_>)) -> Result<Integrity, ReadError> {
        // The head is read before the segments, so that it never vouches for records that this pass cannot see.
        let (head, live) = self.stream.head();
        let stalled = live && self.stream.is_stalled();
        let segments = self.stream.segments()?;
        self.drain(&mut visit)?;
        for number in segments {
            if Some(number) <= self.entered {
                continue;
            }
            let (path, reader) = segment::open(segment::path(self.stream.folder(), number), 0);
            let reader = reader.map_err(|cause| ReadError::Io { path: path.clone(), cause })?;
            let previous_was_torn = !std::mem::take(&mut self.partial).is_empty();
            self.verifier.enter(&path, previous_was_torn);
            self.entered = Some(number);
            self.open = Some((path, reader));
            self.drain(&mut visit)?;
        }
        // A folder can hold more streams than a process may have open files.
        if !live {
            self.open = None;
        }
        let mut integrity = self.verifier.clone().finish(head, live, !self.partial.is_empty());
        integrity.stalled = stalled;
        integrity.notes = Note::all_in(self.stream.folder(), &integrity.stream);
        Ok(integrity)
    }

    /// The stream that is being read.
    pub fn stream(&self) -> &Stream {
        &self.stream
    }

    /// What is known before anything has been read.
    pub fn integrity_so_far(&self) -> Integrity {
        self.verifier.clone().finish(None, true, false)
    }

    /// Verifies and visits every whole line that is left in the open segment.
    fn drain(&mut self, visit: &mut impl FnMut(VerifiedLine<'_>)) -> Result<(), ReadError> {
        let text = &mut self.partial;
        while let Some((path, reader)) = &mut self.open {
            let (lines, stop) = read_batch(reader, text);
            let whole = lines.last().map_or(0, |line| line.end);
            let parse = |line| Parsed::new(&text[line], self.bodies);
            for parsed in lines.into_par_iter().with_min_len(LINES_A_THREAD).map(parse).collect::<Vec<_>>() {
                let line = self.verifier.line(parsed);
                let line = line.map_err(|(line, cause)| ReadError::Newer { path: path.clone(), line, cause })?;
                if let Some(line) = line {
                    visit(line);
                }
            }
            text.drain(..whole);
            match stop {
                Stop::Full => {}
                Stop::End => break,
                Stop::Damage(why) => {
                    self.verifier.damage(why);
                    self.open = None;
                    text.clear();
                }
            }
        }
        text.shrink_to_fit();
        Ok(())
    }
}

/// Why a batch has no more lines.
enum Stop {
    Full,
    End,
    Damage(String),
}

/// Reads one batch onto the end of `text`, which may hold the start of a line. Returns the ranges of its whole lines.
fn read_batch(reader: &mut impl BufRead, text: &mut Vec<u8>) -> (Vec<Range<usize>>, Stop) {
    let (mut lines, mut start) = (Vec::new(), 0);
    while lines.len() < BATCH_LINES && start < BATCH_BYTES {
        let room = MAX_LINE.saturating_sub((text.len() - start) as u64);
        let stop = match reader.take(room).read_until(b'\n', text) {
            Ok(_) if text[start..].ends_with(b"\n") => {
                lines.push(start..text.len());
                start = text.len();
                continue;
            }
            Ok(read) if (read as u64) < room => Stop::End,
            Ok(_) => Stop::Damage("a line is longer than any record".into()),
            Err(error) => Stop::Damage(format!("the segment cannot be read from here on ({error})")),
        };
        return (lines, stop);
    }
    (lines, Stop::Full)
}
