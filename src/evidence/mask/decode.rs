//! Text with its escapes and typesetting undone, and the way back to the original.

use std::borrow::Cow;
use std::ops::Range;

use seamline_core::json::scan::{is, within};
use seamline_core::json::{scan, token};

/// A URL in a URL in JSON in a log line is four layers.
const MAX_LAYERS: usize = 6;

/// Detectors read the decoded text; pseudonyms replace the matching part of the original.
pub(super) struct Decoded<'a> {
    text: Cow<'a, str>,
    /// The escapes that each round of decoding undid, the outermost layer first.
    layers: Vec<Vec<EscapeEnd>>,
}

/// Where one escape ends, in the text after a round of decoding and in the text before it.
struct EscapeEnd {
    decoded: usize,
    encoded: usize,
}

impl<'a> Decoded<'a> {
    pub(super) fn new(original: &'a str) -> Self {
        let mut decoded = Self { text: Cow::Borrowed(original), layers: Vec::new() };
        while decoded.layers.len() < MAX_LAYERS && decoded.peel() {}
        decoded
    }

    pub(super) fn text(&self) -> &str {
        &self.text
    }

    /// Where a part of the decoded text stands in the original.
    pub(super) fn original(&self, range: &Range<usize>) -> Range<usize> {
        self.original_position(range.start)..self.original_position(range.end)
    }

    fn original_position(&self, mut at: usize) -> usize {
        for ends in self.layers.iter().rev() {
            let passed = ends.partition_point(|end| end.decoded <= at);
            if let Some(end) = ends[..passed].last() {
                at = end.encoded + at - end.decoded;
            }
        }
        at
    }

    /// How many bytes the ASCII character at `at` takes in the original: 1 for `"`, 2 for `\"` and 3 for `%22`.
    /// A wider character is more deeply encoded.
    pub(super) fn width(&self, at: usize) -> usize {
        self.original(&(at..at + 1)).len()
    }

    /// Undoes one layer of escapes. Returns whether there were any.
    fn peel(&mut self) -> bool {
        let mut peeled = String::new();
        let mut ends = Vec::new();
        let mut copied = 0;
        let mut at = 0;
        // Most long texts can be searched for three signs alone, which is quicker.
        let is_simple =
            self.text.len() > 64 && self.text.is_ascii() && memchr::memchr(0x1b, self.text.as_bytes()).is_none();
        let next_sign = |bytes| if is_simple { memchr::memchr3(b'\\', b'%', b'&', bytes) } else { next_sign(bytes) };
        while let Some(skipped) = next_sign(&self.text.as_bytes()[at..]) {
            at += skipped;
            let Some((meant, width)) = decode(&self.text[at..]) else {
                at += 1;
                continue;
            };
            peeled.push_str(&self.text[copied..at]);
            if let Some(meant) = meant {
                peeled.push(meant);
            }
            at += width;
            copied = at;
            ends.push(EscapeEnd { decoded: peeled.len(), encoded: copied });
        }
        if ends.is_empty() {
            return false;
        }
        self.text = Cow::Owned(peeled + &self.text[copied..]);
        self.layers.push(ends);
        true
    }
}

/// The first byte of an escape, or of a character that [`typeset`] may know.
fn next_sign(bytes: &[u8]) -> Option<usize> {
    scan::position(bytes, |block| {
        is(block, b'\\') | within(block, b'%', b'&') | is(block, 0x1b) | is(block, 0xc2) | within(block, 0xd9, 0xef)
    })
}

/// What the start of `text` stands for, which may be nothing, and how many bytes it takes.
fn decode(text: &str) -> Option<(Option<char>, usize)> {
    let first = text.chars().next()?;
    let (meant, width) = match first {
        '\\' => token::escape(text)?,
        '%' => percent(text)?,
        '&' => entity(text)?,
        '\u{1b}' => return colour(text).map(|width| (None, width)),
        '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}' => {
            return Some((None, first.len_utf8()));
        }
        _ => (typeset(first)?, first.len_utf8()),
    };
    Some((Some(meant), width))
}

/// The ASCII character that a typesetter, or another script, writes as `c`.
fn typeset(c: char) -> Option<char> {
    let shifted = |first: char, to: char| char::from_u32(u32::from(c) - u32::from(first) + u32::from(to));
    match c {
        '\u{a0}' | '\u{2002}'..='\u{200a}' | '\u{202f}' | '\u{3000}' => Some(' '),
        '\u{2010}'..='\u{2013}' | '\u{2212}' => Some('-'),
        '\u{2018}' | '\u{2019}' => Some('\''),
        '\u{201c}' | '\u{201d}' => Some('"'),
        // Full-width letters, digits and signs. Chinese puts no space after its comma, so that one stays apart.
        '\u{ff01}'..='\u{ff5e}' if c != '\u{ff0c}' => shifted('\u{ff01}', '!'),
        '\u{660}'..='\u{669}' => shifted('\u{660}', '0'),
        '\u{6f0}'..='\u{6f9}' => shifted('\u{6f0}', '0'),
        '\u{966}'..='\u{96f}' => shifted('\u{966}', '0'),
        _ => None,
    }
}

/// The character meant by the HTML or XML entity that `text` begins with, and the entity's length.
fn entity(text: &str) -> Option<(char, usize)> {
    let end = text.bytes().take(10).position(|byte| byte == b';')?;
    let meant = match &text[1..end] {
        "amp" => '&',
        "quot" => '"',
        "apos" => '\'',
        "lt" => '<',
        "gt" => '>',
        "nbsp" => ' ',
        "commat" => '@',
        name => {
            let number = name.strip_prefix('#')?;
            let code = number.strip_prefix(['x', 'X']).map_or(number.parse(), |hex| u32::from_str_radix(hex, 16));
            char::from_u32(code.ok()?)?
        }
    };
    Some((meant, end + 1))
}

/// The length of the terminal's colour code that `text` begins with.
fn colour(text: &str) -> Option<usize> {
    let rest = text[1..].strip_prefix('[')?.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';');
    if rest.starts_with(['m', 'K']) { Some(text.len() - rest.len() + 1) } else { None }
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
