//! Searches and escapes text sixteen bytes at a time. Every recorded byte passes through here.

use std::fmt::Write;

use wide::u8x16;

/// Where the first byte stands whose lane `test` sets. It must not set that of a space.
#[inline]
pub(crate) fn position(bytes: &[u8], test: impl Fn(u8x16) -> u8x16) -> Option<usize> {
    let first =
        |block| Some(test(u8x16::from_array(block)).to_bitmask()).filter(|lanes| *lanes != 0).map(u32::trailing_zeros);
    let (blocks, rest) = bytes.as_chunks();
    for (block, start) in blocks.iter().zip((0..).step_by(16)) {
        if let Some(lane) = first(*block) {
            return Some(start + lane as usize);
        }
    }
    let mut padded = [b' '; 16];
    padded[..rest.len()].copy_from_slice(rest);
    first(padded).map(|lane| bytes.len() - rest.len() + lane as usize)
}

/// The lanes that hold `byte`.
#[inline]
pub(crate) fn is(block: u8x16, byte: u8) -> u8x16 {
    block.simd_eq(u8x16::splat(byte))
}

/// The lanes that hold one of `first..=last`.
#[inline]
pub(crate) fn within(block: u8x16, first: u8, last: u8) -> u8x16 {
    is((block - u8x16::splat(first)).saturating_sub(u8x16::splat(last - first)), 0)
}

/// Appends `text` as a JSON string, as `serde_json` would.
pub(crate) fn push_quoted(out: &mut String, mut text: &str) {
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
    fn every_character_is_quoted_as_serde_json_does_at_every_place_in_a_block() {
        for (letter, before) in ('\0'..='\u{100}').flat_map(|letter| (0..35).map(move |before| (letter, before))) {
            let (text, mut quoted) = (format!("{}{letter}é", "a".repeat(before)), String::new());
            push_quoted(&mut quoted, &text);
            assert_eq!(quoted, serde_json::to_string(&text).unwrap());
        }
    }
}
