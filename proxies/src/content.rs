//! The copy of a message that a relay reads, in bounded memory.

use crate::json;
use crate::outline::Outline;

/// A body, an event's data or a line, as far as it could be held and decoded.
#[derive(Debug, Clone, Copy)]
pub struct Content<'a> {
    pub(crate) bytes: &'a [u8],
    /// The length of the whole message, if that is known.
    pub(crate) length: Option<u64>,
    pub(crate) extent: Extent<'a>,
}

/// How much of a message its [`Content`] holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Extent<'a> {
    Whole,
    /// Only the start is held. If the message is a JSON object, its [`Outline`] is held too.
    Truncated {
        outline: Option<&'a [u8]>,
    },
    /// The content coding is unknown or corrupt.
    Undecodable,
}

impl<'a> Content<'a> {
    pub(crate) const TOO_LARGE: &'static str = "larger than the recording cap";
    pub(crate) const UNDECODABLE: &'static str = "the content coding could not be decoded";

    pub(crate) fn whole(bytes: &'a [u8]) -> Self {
        Self { bytes, length: Some(bytes.len() as u64), extent: Extent::Whole }
    }

    pub(crate) fn undecodable(bytes: &'a [u8], length: Option<u64>) -> Self {
        Self { bytes, length, extent: Extent::Undecodable }
    }

    pub(crate) fn is_whole(&self) -> bool {
        self.extent == Extent::Whole
    }
}

/// Collects [`Content`] from pieces, keeping no more than a cap.
pub(crate) struct Capture {
    bytes: Vec<u8>,
    cap: usize,
    /// How many bytes were pushed, kept or not.
    length: u64,
    outline: Option<Box<Outline>>,
}

impl Capture {
    pub(crate) fn new(cap: usize) -> Self {
        Self { bytes: Vec::new(), cap, length: 0, outline: None }
    }

    pub(crate) fn push(&mut self, piece: &[u8]) {
        let was_full = self.is_full();
        let (kept, excess) = piece.split_at(piece.len().min(self.cap - self.bytes.len()));
        self.bytes.extend_from_slice(kept);
        self.length += piece.len() as u64;
        if self.is_full() && !was_full {
            self.start_outline();
        }
        if let Some(outline) = &mut self.outline {
            outline.push(excess);
        }
    }

    /// Whether more was pushed than is kept.
    pub(crate) fn is_full(&self) -> bool {
        self.length > self.bytes.len() as u64
    }

    /// The content, once all of it has been pushed.
    pub(crate) fn finish(&mut self) -> Content<'_> {
        if self.is_full() { self.cut(Some(self.length)) } else { Content::whole(&self.bytes) }
    }

    /// The content, when the rest of it will not be pushed.
    pub(crate) fn cut(&mut self, length: Option<u64>) -> Content<'_> {
        if !self.is_full() {
            self.start_outline();
        }
        let outline = self.outline.as_mut().and_then(|outline| outline.finish());
        Content { bytes: &self.bytes, length, extent: Extent::Truncated { outline } }
    }

    fn start_outline(&mut self) {
        if json::unpadded(&self.bytes).starts_with(b"{") {
            self.outline.insert(Box::default()).push(&self.bytes);
        }
    }
}
