//! Searches and escapes text sixteen bytes at a time, with SIMD. Every recorded byte passes through here.
//!
//! A block is sixteen bytes, and a lane is the place of one byte in a block.

use std::fmt::Write;
use std::ops::Range;

use wide::u8x16;

/// The position of the first byte that passes `test`, which sets the lanes of the bytes that pass.
///
/// `test` must not pass a space, since a short text is padded with spaces.
#[inline]
pub fn position(bytes: &[u8], test: impl Fn(u8x16) -> u8x16) -> Option<usize> {
    let first =
        |block| Some(test(u8x16::from_array(block)).to_bitmask()).filter(|lanes| *lanes != 0).map(u32::trailing_zeros);
    let (blocks, rest) = bytes.as_chunks();
    for (block, start) in blocks.iter().zip((0..).step_by(16)) {
        if let Some(lane) = first(*block) {
            return Some(start + lane as usize);
        }
    }
    // The last sixteen bytes overlap those that have not passed, which is cheaper than a copy of the rest.
    if let Some(last) = bytes.last_chunk() {
        return first(*last).map(|lane| bytes.len() - 16 + lane as usize);
    }
    let mut padded = [b' '; 16];
    padded[..rest.len()].copy_from_slice(rest);
    first(padded).map(|lane| lane as usize)
}

/// The first run of sixteen or more bytes from `from` on that has no white space, quote or round bracket.
pub fn long_word(bytes: &[u8], from: usize) -> Option<Range<usize>> {
    let breaks = |block: &[u8; 16]| {
        let block = u8x16::from_array(*block);
        (within(block, 0, b'"') | within(block, b'\'', b')')).to_bitmask()
    };
    let word_at = |at: usize| {
        let is_break = |byte: &u8| matches!(byte, 0..=b'"' | b'\''..=b')');
        let start = bytes[from..at].iter().rposition(is_break).map_or(from, |last| from + last + 1);
        start..bytes[at..].iter().position(is_break).map_or(bytes.len(), |length| at + length)
    };
    // A run of sixteen fills a block or crosses into it from the block before. Either way, every break of the block
    // before is in a lower lane than the first break of this one.
    let (blocks, rest) = bytes[from..].as_chunks();
    let mut before = u32::from(u16::MAX);
    for (number, block) in blocks.iter().enumerate() {
        let lanes = breaks(block);
        // The bit above the lanes stands for the first break of a block that has none.
        let bounded = lanes | 1 << 16;
        let first_break = bounded & bounded.wrapping_neg();
        if before < first_break {
            return Some(word_at(from + 16 * number));
        }
        before = lanes;
    }
    Some(word_at(bytes.len() - rest.len())).filter(|word| word.len() >= 16)
}

/// The lanes that hold `byte`.
#[inline]
pub fn is(block: u8x16, byte: u8) -> u8x16 {
    block.simd_eq(u8x16::splat(byte))
}

/// The lanes that hold one of `first..=last`.
#[inline]
pub fn within(block: u8x16, first: u8, last: u8) -> u8x16 {
    is((block - u8x16::splat(first)).saturating_sub(u8x16::splat(last - first)), 0)
}

/// Appends `text` as a JSON string, as `serde_json` would.
pub fn push_quoted(out: &mut String, mut text: &str) {
    out.push('"');
    while let Some(at) = position(text.as_bytes(), |block| is(block, b'"') | is(block, b'\\') | within(block, 0, 0x1f))
    {
        out.push_str(&text[..at]);
        match text.as_bytes()[at] {
            b'"' => out.push_str("\\\""),
            b'\\' => out.push_str("\\\\"),
            b'\n' => out.push_str("\\n"),
            b'\r' => out.push_str("\\r"),
            b'\t' => out.push_str("\\t"),
            0x08 => out.push_str("\\b"),
            0x0c => out.push_str("\\f"),
            control => drop(write!(out, "\\u{control:04x}")),
        }
        text = &text[at + 1..];
    }
    out.extend([text, "\""]);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_word_is_found_at_every_place_and_a_shorter_one_is_not() {
        for (before, length, after) in (0..35).flat_map(|a| (14..19).flat_map(move |b| [0, 1, 20].map(|c| (a, b, c)))) {
            let text = [" ".repeat(before), "a".repeat(length), " ".repeat(after)].concat();
            assert_eq!(long_word(text.as_bytes(), 0), (length >= 16).then_some(before..before + length), "{text:?}");
        }
    }

    #[test]
    fn every_character_is_quoted_as_serde_json_does_at_every_place_in_a_block() {
        for (letter, before) in ('\0'..='\u{100}').flat_map(|letter| (0..35).map(move |before| (letter, before))) {
            let (text, mut quoted) = (format!("{}{letter}é", "a".repeat(before)), String::new());
            push_quoted(&mut quoted, &text);
            assert_eq!(quoted, serde_json::to_string(&text).unwrap());
        }
    }
}
