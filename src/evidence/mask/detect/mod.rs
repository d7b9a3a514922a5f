//! The built-in detectors for free text.
//!
//! Most text holds nothing to mask, so [`find`] makes three quick passes for what every hit must have: a sign or a
//! digit, a long word, or a keyword. A detector looks closer only at those places, and only a bounded distance around
//! them, so the work is linear in the length of the text.

mod address;
mod assigned;
mod checked;
mod column;
mod command;
mod cookie;
mod cue;
mod key_block;
mod keyword;
mod mentioned;
mod number;
mod phone;
mod quoted;
mod token;
mod value;

use std::ops::Range;

use regex::Regex;
use seamline_core::json::scan;
use seamline_core::json::scan::{is, within};

pub(super) use self::column::name_of_column;
pub(super) use self::key_block::KeyLines;
pub(super) use self::mentioned::is_given_value;
use super::decode::Decoded;
use super::pseudonym;

/// A part of the text to mask.
pub(super) struct Hit<'a> {
    /// The kind of data, which becomes the label of the pseudonym.
    pub label: &'a str,
    pub range: Range<usize>,
}

impl Hit<'_> {
    fn secret(range: Range<usize>) -> Self {
        Self { label: pseudonym::SECRET, range }
    }
}

// The classes of byte that `is_plain` tells apart. A clue is a sign that a detector or the decoder reacts to.
const CLUE: u8 = 1;
const DIGIT: u8 = 2;
const SPACE: u8 = 4;

static CLASS: [u8; 256] = {
    let mut class = [0; 256];
    let mut byte = 0;
    while byte < class.len() {
        class[byte] = match byte as u8 {
            b'@' | b':' | b'=' | b'[' | b'%' | b'\\' | b'&' | b'<' | b'\n' | 0x1b | 0x80.. => CLUE,
            b'0'..=b'9' => DIGIT,
            b' ' => SPACE,
            _ => 0,
        };
        byte += 1;
    }
    class
};

/// Compiles a built-in pattern, in which `\w`, `\d`, `\s` and `\b` mean ASCII only.
pub(super) fn regex(pattern: &str) -> Regex {
    Regex::new(&with_ascii_classes(pattern)).expect("the built-in patterns are valid")
}

/// Unicode's classes would make the patterns many times as large, and as slow to build.
fn with_ascii_classes(pattern: &str) -> String {
    let classes = [(r"\w", "[[:word:]]"), (r"\d", "[0-9]"), (r"\s", "[[:space:]]"), (r"\b", r"(?-u:\b)")];
    let mut pattern = pattern.to_owned();
    for (class, ascii) in classes {
        pattern = pattern.replace(class, ascii);
    }
    pattern
}

/// Whether `text` is too short and simple to hold anything to mask. Most keys and values need no other check.
#[inline]
pub(super) fn is_plain(text: &str) -> bool {
    if text.len() >= token::SHORTEST {
        return false;
    }
    let mut classes = 0;
    for byte in text.bytes() {
        classes |= CLASS[usize::from(byte)];
    }
    match classes {
        0 | SPACE => true,
        DIGIT => text.len() < number::SHORTEST_UNANNOUNCED || number::is_date(text.as_bytes()),
        _ => false,
    }
}

/// Whether no built-in detector finds anything in `text`.
pub(super) fn is_clean(text: &str) -> bool {
    let mut hits = Vec::new();
    if !is_plain(text) {
        find(&Decoded::new(text), &mut hits);
    }
    hits.is_empty()
}

/// Adds every built-in hit, in no order.
pub(super) fn find(decoded: &Decoded<'_>, hits: &mut Vec<Hit<'_>>) {
    let text = decoded.text();
    let bytes = text.as_bytes();
    let mut at = 0;
    while let Some(skipped) = next_clue(&bytes[at..]) {
        at += skipped;
        // Each detector returns where to resume. That is past its hits, so the clues inside them are skipped.
        let next = match bytes[at] {
            b'@' => address::email(text, at, hits),
            b':' if bytes[at..].starts_with(b"://") => address::url_credentials(decoded, at + 3, hits),
            b':' | b'=' => assigned::find(decoded, at, hits),
            b'[' => {
                // Input that imitates a pseudonym is escaped but not hidden, so the search goes on inside it.
                if let Some(length) = pseudonym::lookalike(&text[at..]) {
                    hits.push(Hit { label: pseudonym::LOOKALIKE, range: at..at + length });
                }
                None
            }
            _ => Some(number::find(text, at, hits)),
        };
        at = next.unwrap_or(0).max(at + 1);
    }
    token::find(text, hits);
    keyword::find(decoded, hits);
}

/// The position of the next digit, `:`, `=`, `@` or `[`.
fn next_clue(bytes: &[u8]) -> Option<usize> {
    scan::position(bytes, |block| within(block, b'0', b':') | is(block, b'=') | is(block, b'@') | is(block, b'['))
}

/// Orders hits and joins those that overlap, so that no part of either is left in the clear.
pub(super) fn merge(mut hits: Vec<Hit<'_>>) -> Vec<Hit<'_>> {
    hits.sort_by_key(|hit| (hit.range.start, usize::MAX - hit.range.end));
    hits.dedup_by(|next, kept| {
        let overlaps = next.range.start < kept.range.end;
        if overlaps {
            // Escaping keeps the text, so it must give way to anything that hides it.
            if kept.label == pseudonym::LOOKALIKE {
                kept.label = next.label;
            } else if next.range.end > kept.range.end && next.label != kept.label {
                // Readers infer from a label which characters it can hide. Only `secret` can hide those of both hits.
                kept.label = pseudonym::SECRET;
            }
            kept.range.end = kept.range.end.max(next.range.end);
        }
        overlaps
    });
    hits
}

/// Up to `most` bytes of `text` that end at `at`.
fn before(text: &str, at: usize, most: usize) -> &str {
    &text[text.ceil_char_boundary(at.saturating_sub(most))..at]
}

/// Up to `most` bytes of `text` that start at `at`.
fn after(text: &str, at: usize, most: usize) -> &str {
    &text[at..text.floor_char_boundary(at + most)]
}

/// The part of `text` before its first line end.
fn first_line(text: &str) -> &str {
    &text[..memchr::memchr2(b'\r', b'\n', text.as_bytes()).unwrap_or(text.len())]
}

/// The part of `text` after its last line end.
fn last_line(text: &str) -> &str {
    &text[memchr::memrchr2(b'\r', b'\n', text.as_bytes()).map_or(0, |end| end + 1)..]
}

/// The end of `text` that is made of characters that pass `test`.
fn trailing(text: &str, test: impl Fn(char) -> bool) -> &str {
    &text[text.trim_end_matches(test).len()..]
}

/// The start of `text` that is made of characters that pass `test`.
fn leading(text: &str, test: impl Fn(char) -> bool) -> &str {
    &text[..text.len() - text.trim_start_matches(test).len()]
}

/// The byte range of `part` in `text`. `part` must be a slice of `text`.
fn place(text: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}
