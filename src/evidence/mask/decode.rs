//! Text with its backslash escapes and percent-encoding undone, and the way back to the original.

use std::borrow::Cow;
use std::ops::Range;

use crate::json::token;

/// A URL in a URL in JSON in a log line is four layers.
const MAX_LAYERS: usize = 6;

/// Detectors read the decoded text; pseudonyms replace the matching part of the original.
pub(super) struct Decoded<'a> {
    text: Cow<'a, str>,
    /// For each layer, the outermost first: where each escape ends, after and before decoding.
    layers: Vec<Vec<(usize, usize)>>,
}

impl<'a> Decoded<'a> {
    pub fn new(original: &'a str) -> Self {
        let mut decoded = Self { text: Cow::Borrowed(original), layers: Vec::new() };
        while decoded.layers.len() < MAX_LAYERS && decoded.peel() {}
        decoded
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Where a part of the decoded text stands in the original.
    pub fn original(&self, range: &Range<usize>) -> Range<usize> {
        let back = |at: usize| {
            self.layers.iter().rev().fold(at, |at, ends| {
                let before = ends.partition_point(|&(end, _)| end <= at);
                ends[..before].last().map_or(at, |&(end, original)| original + at - end)
            })
        };
        back(range.start)..back(range.end)
    }

    /// How many bytes the original spends on the ASCII character at `at`. More means more deeply encoded.
    pub fn width(&self, at: usize) -> usize {
        self.original(&(at..at + 1)).len()
    }

    fn peel(&mut self) -> bool {
        let (mut peeled, mut ends, mut copied) = (String::new(), Vec::new(), 0);
        for at in memchr::memchr2_iter(b'\\', b'%', self.text.as_bytes()) {
            let rest = &self.text[at..];
            let escape = if rest.starts_with('%') { percent(rest) } else { token::escape(rest) };
            if let Some((meant, width)) = escape.filter(|_| at >= copied) {
                peeled.push_str(&self.text[copied..at]);
                peeled.push(meant);
                copied = at + width;
                ends.push((peeled.len(), copied));
            }
        }
        if ends.is_empty() {
            return false;
        }
        self.text = Cow::Owned(peeled + &self.text[copied..]);
        self.layers.push(ends);
        true
    }
}

/// The character meant by the `%XX` run that `text` begins with, and the length that encodes it.
fn percent(text: &str) -> Option<(char, usize)> {
    let mut bytes = [0; 4];
    for count in 1..=bytes.len() {
        let digits = text.get(count * 3 - 3..count * 3)?.strip_prefix('%')?;
        hex::decode_to_slice(digits, &mut bytes[count - 1..count]).ok()?;
        if let Ok(meant) = str::from_utf8(&bytes[..count]) {
            return Some((meant.chars().next()?, count * 3));
        }
    }
    None
}
