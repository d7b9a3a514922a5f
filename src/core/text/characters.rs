//! Evens out the ways in which one character can be encoded or typeset.

use std::borrow::Cow;

use unicode_normalization::char::decompose_compatible;
use unicode_normalization::{UnicodeNormalization, is_nfc};

/// The zero of each run of ten digits, from Arabic-Indic to Khmer.
const ZEROS: [u32; 16] =
    [0x660, 0x6f0, 0x966, 0x9e6, 0xa66, 0xae6, 0xb66, 0xbe6, 0xc66, 0xce6, 0xd66, 0xe50, 0xed0, 0xf20, 0x1040, 0x17e0];

/// One spelling for all texts that read alike: [`normalize`]d, in lower case, trimmed, and with single spaces.
pub fn fold(text: &str) -> String {
    let mut folded = String::with_capacity(text.len());
    let normal = normalize(text);
    for word in normal.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty()) {
        if !folded.is_empty() {
            folded.push(' ');
        }
        for c in word.chars() {
            match c {
                _ if c.is_ascii() => folded.push(c.to_ascii_lowercase()),
                // These letters do not come back from upper case as they went in.
                'ß' | 'ẞ' => folded.push_str("ss"),
                'ς' => folded.push('σ'),
                'İ' | 'ı' => folded.push('i'),
                _ => folded.extend(c.to_lowercase()),
            }
        }
    }
    folded
}

/// `text` with composed letters, no invisible marks, and plain quotes, dashes, spaces and digits. Case is kept.
pub fn normalize(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return Cow::Borrowed(text);
    }
    let mut plain = String::with_capacity(text.len());
    for c in text.chars().filter(|&c| !is_invisible(c)) {
        match plain_form(c) {
            Some(form) => plain.push(form),
            None if is_variant(c) => decompose_compatible(c, |part| plain.push(part)),
            None => plain.push(c),
        }
    }
    Cow::Owned(plain.nfc().collect())
}

/// `text` in Unicode's normal form C. Two texts with the same one are the same text, even as names of files.
pub fn composed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() || is_nfc(text) { Cow::Borrowed(text) } else { Cow::Owned(text.nfc().collect()) }
}

fn plain_form(c: char) -> Option<char> {
    match c {
        _ if c.is_ascii() => Some(c),
        '‘' | '’' | '‚' | '‛' | '′' | 'ʼ' | '´' | '‹' | '›' => Some('\''),
        '“' | '”' | '„' | '‟' | '″' | '«' | '»' => Some('"'),
        '\u{2010}'..='\u{2015}' | '\u{2212}' | '\u{fe58}' | '\u{fe63}' => Some('-'),
        '\u{66b}' => Some('.'),
        '\u{66c}' => Some(','),
        _ if c.is_whitespace() => Some(' '),
        _ => ZEROS.iter().find_map(|zero| char::from_digit(u32::from(c).checked_sub(*zero)?, 10)),
    }
}

/// Ligatures, and wide or styled letters and digits. Other compatibility forms would join words: `5²` is not `52`.
fn is_variant(c: char) -> bool {
    c.is_alphabetic() || matches!(c, '…' | '\u{ff00}'..='\u{ffef}' | '\u{1d7ce}'..='\u{1d7ff}')
}

/// Unicode's default ignorable code points: soft hyphens, joiners, direction marks, variation selectors and tags.
fn is_invisible(c: char) -> bool {
    matches!(c,
        '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}' | '\u{180b}'..='\u{180f}'
        | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{3164}'
        | '\u{fe00}'..='\u{fe0f}' | '\u{feff}' | '\u{ffa0}' | '\u{1d173}'..='\u{1d17a}' | '\u{e0000}'..='\u{e0fff}')
}
