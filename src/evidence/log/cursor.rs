//! A place in a stream, from which reading can go on as the stream grows.

use std::io::{BufRead, Read};
use std::path::PathBuf;

use super::reader::{Line, ReadError, Stream};
use super::segment;
use super::verify::{Integrity, Verifier};

/// The longest line. A record of the largest body that a relay keeps stays well below it.
const MAX_LINE: u64 = 256 << 20;

/// Reads and verifies a stream, a stretch at a time.
pub struct Cursor {
    stream: Stream,
    verifier: Verifier,
    /// The newest segment that has been entered.
    entered: Option<u32>,
    open: Option<(PathBuf, Box<dyn BufRead + Send + Sync>)>,
    /// The start of a line whose end has not been written.
    partial: Vec<u8>,
}

impl Cursor {
    pub(super) fn new(stream: Stream) -> Self {
        let verifier = Verifier::new(stream.name());
        Self { stream, verifier, entered: None, open: None, partial: Vec::new() }
    }

    /// Shows `visit` the records that are new since the last call, and says how far all so far can be trusted.
    pub fn advance(&mut self, mut visit: impl FnMut(Line<'_>)) -> Result<Integrity, ReadError> {
        // In this order, whatever a live writer does meanwhile only adds to what has been promised.
        let (head, live) = self.stream.head();
        let segments = self.stream.segments()?;
        self.drain(&mut visit)?;
        for number in segments {
            if Some(number) <= self.entered {
                continue;
            }
            let (path, reader) = segment::open(segment::path(self.stream.folder(), number), 0);
            let reader = reader.map_err(|cause| ReadError::Io { path: path.clone(), cause })?;
            self.verifier.enter(&path, !std::mem::take(&mut self.partial).is_empty());
            (self.entered, self.open) = (Some(number), Some((path, reader)));
            self.drain(&mut visit)?;
        }
        // A folder can hold more streams than a process may have open files.
        if !live {
            self.open = None;
        }
        Ok(self.verifier.clone().finish(head, live, !self.partial.is_empty()))
    }

    /// What is known before anything has been read.
    pub fn integrity_so_far(&self) -> Integrity {
        self.verifier.clone().finish(None, true, false)
    }

    fn drain(&mut self, visit: &mut impl FnMut(Line<'_>)) -> Result<(), ReadError> {
        while let Some((path, reader)) = &mut self.open {
            let room = MAX_LINE.saturating_sub(self.partial.len() as u64);
            match reader.take(room).read_until(b'\n', &mut self.partial) {
                Ok(_) if self.partial.ends_with(b"\n") => {
                    let line = self.verifier.line(&self.partial);
                    let line = line.map_err(|(line, cause)| ReadError::Newer { path: path.clone(), line, cause })?;
                    line.into_iter().for_each(&mut *visit);
                    self.partial.clear();
                }
                Ok(_) if (self.partial.len() as u64) < MAX_LINE => break,
                Ok(_) => self.give_up("a line is longer than any record"),
                Err(error) => self.give_up(&format!("the segment cannot be read from here on ({error})")),
            }
        }
        Ok(())
    }

    fn give_up(&mut self, why: &str) {
        self.verifier.damage(why);
        (self.open, self.partial) = (None, Vec::new());
    }
}
