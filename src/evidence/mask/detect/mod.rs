//! The built-in detectors for free text.
//!
//! Most text holds nothing, so three quick passes look for what every hit must have: a sign or a digit, a long word,
//! or a keyword. Only there does a detector look closer, and never further than a bounded way, so the work is linear.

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
mod site;
mod token;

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
    pub label: &'a str,
    pub range: Range<usize>,
}

impl Hit<'_> {
    fn secret(range: Range<usize>) -> Self {
        Self { label: pseudonym::SECRET, range }
    }
}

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

pub(super) fn regex(pattern: &str) -> Regex {
    Regex::new(&with_ascii_classes(pattern)).expect("the built-in patterns are valid")
}

/// Unicode's classes would make the patterns many times as large, and as slow to build.
fn with_ascii_classes(pattern: &str) -> String {
    let classes = [(r"\w", "[[:word:]]"), (r"\d", "[0-9]"), (r"\s", "[[:space:]]"), (r"\b", r"(?-u:\b)")];
    classes.into_iter().fold(pattern.to_owned(), |pattern, (class, ascii)| pattern.replace(class, ascii))
}

/// Whether `text` is sure to hold nothing. Most keys and values stop here.
#[inline]
pub(super) fn is_plain(text: &str) -> bool {
    let classes = || text.bytes().map(|byte| CLASS[usize::from(byte)]);
    text.len() < token::SHORTEST
        && match classes().fold(0, |seen, class| seen | class) {
            0 | SPACE => true,
            DIGIT => text.len() < number::SHORTEST_UNANNOUNCED || number::is_date(text.as_bytes()),
            _ => false,
        }
}

/// Adds every built-in hit, in no order.
pub(super) fn find(decoded: &Decoded<'_>, hits: &mut Vec<Hit<'_>>) {
    let text = decoded.text();
    let bytes = text.as_bytes();
    let mut at = 0;
    while let Some(skipped) = next_clue(&bytes[at..]) {
        at += skipped;
        // Each detector says where to go on, which is past its hits, however many clues they hold.
        let next = match bytes[at] {
            b'@' => address::email(text, at, hits),
            b':' if bytes[at..].starts_with(b"://") => address::url_credentials(decoded, at + 3, hits),
            b':' | b'=' => assigned::find(decoded, at, hits),
            b'[' => {
                // A lookalike is only escaped, so what it holds is still searched.
                let length = pseudonym::lookalike(&text[at..]);
                hits.extend(length.map(|length| Hit { label: pseudonym::LOOKALIKE, range: at..at + length }));
                None
            }
            _ => Some(number::find(text, at, hits)),
        };
        at = next.unwrap_or(0).max(at + 1);
    }
    token::find(text, hits);
    keyword::find(decoded, hits);
}

/// A digit, `:`, `=`, `@` or `[`.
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
                // A label tells readers which characters it can hide, and the two together may have any.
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

/// Where `part`, which is a slice of `text`, stands in it.
fn place(text: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}
