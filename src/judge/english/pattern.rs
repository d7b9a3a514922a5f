//! Patterns that are written in the source, and are compiled no further than the text needs.

use std::borrow::Cow;
use std::ops::RangeInclusive;
use std::sync::OnceLock;

use regex::{CaptureMatches, Captures, Match, Matches, Regex, Replacer, Split};

/// Each of Unicode's classes, with what it comes to in plain text.
const ASCII_CLASSES: [(&str, &str); 9] = [
    (r"\w", "[[:word:]]"),
    (r"\W", "[[:^word:]]"),
    (r"\s", "[[:space:]]"),
    (r"\S", "[[:^space:]]"),
    (r"\d", "[0-9]"),
    (r"\b", r"(?-u:\b)"),
    (r"\B", r"(?-u:\B)"),
    (r"\p{Lu}", "[A-Z]"),
    (r"\p{Ll}", "[a-z]"),
];
/// Signs beyond ASCII that are neither space nor part of a word: currencies, dashes, quotes, arrows, boxes and emoji.
const SIGNS: [RangeInclusive<char>; 6] =
    ['¡'..='©', '‐'..='‧', '₠'..='₿', '←'..='⏿', '─'..='➿', '\u{1F300}'..='\u{1FAFF}'];

/// A regular expression with the meaning that [`Regex`] gives it.
///
/// Unicode's classes are slow to compile, and its word boundaries slow to search for. Most text is plain: all its
/// letters, digits and spaces are in ASCII. There, ASCII's classes give the same matches, so they are used instead.
pub(crate) struct Pattern {
    written: String,
    /// Whether it has any of Unicode's classes. If not, one regex serves for all text.
    has_classes: bool,
    for_plain_text: OnceLock<Regex>,
    for_any_text: OnceLock<Regex>,
}

/// The pattern that is `written` in the source.
pub(crate) fn pattern(written: &str) -> Pattern {
    let has_classes = ASCII_CLASSES.iter().any(|(class, _)| written.contains(class));
    Pattern { written: written.to_owned(), has_classes, for_plain_text: OnceLock::new(), for_any_text: OnceLock::new() }
}

impl Pattern {
    pub(crate) fn is_match(&self, text: &str) -> bool {
        self.regex_for(text).is_match(text)
    }

    pub(crate) fn find<'t>(&self, text: &'t str) -> Option<Match<'t>> {
        self.regex_for(text).find(text)
    }

    pub(crate) fn find_iter<'t>(&self, text: &'t str) -> Matches<'_, 't> {
        self.regex_for(text).find_iter(text)
    }

    pub(crate) fn captures<'t>(&self, text: &'t str) -> Option<Captures<'t>> {
        self.regex_for(text).captures(text)
    }

    pub(crate) fn captures_iter<'t>(&self, text: &'t str) -> CaptureMatches<'_, 't> {
        self.regex_for(text).captures_iter(text)
    }

    pub(crate) fn split<'t>(&self, text: &'t str) -> Split<'_, 't> {
        self.regex_for(text).split(text)
    }

    pub(crate) fn replace_all<'t>(&self, text: &'t str, replacement: impl Replacer) -> Cow<'t, str> {
        self.regex_for(text).replace_all(text, replacement)
    }

    fn regex_for(&self, text: &str) -> &Regex {
        let compile = |written: &str| Regex::new(written).expect("it is valid");
        if self.has_classes && is_plain(text) {
            self.for_plain_text.get_or_init(|| compile(&with_ascii_classes(&self.written)))
        } else {
            self.for_any_text.get_or_init(|| compile(&self.written))
        }
    }
}

fn is_plain(text: &str) -> bool {
    text.is_ascii() || text.chars().all(|letter| letter.is_ascii() || SIGNS.iter().any(|signs| signs.contains(&letter)))
}

fn with_ascii_classes(written: &str) -> String {
    let narrowed =
        |part: &str| ASCII_CLASSES.iter().fold(part.to_owned(), |part, (any, ascii)| part.replace(any, ascii));
    // A letter after an escaped backslash names no class.
    written.split(r"\\").map(narrowed).collect::<Vec<_>>().join(r"\\")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_class_has_the_same_matches_in_plain_text_as_unicodes() {
        let letters = ('\0'..='\x7f').chain(SIGNS.into_iter().flatten());
        let text: String = letters.flat_map(|letter| [letter, 'a', letter, ' ']).collect();
        assert!(is_plain(&text));
        for written in ASCII_CLASSES.map(|(class, _)| class).into_iter().chain([r"(?i)[^\s\w.-]\W", r"\\w|\\\w"]) {
            let (narrowed, whole) = (pattern(written), Regex::new(written).unwrap());
            assert!(narrowed.find_iter(&text).eq(whole.find_iter(&text)), "{written}");
        }
    }

    #[test]
    fn a_letter_beyond_ascii_is_part_of_its_word() {
        assert_eq!(pattern(r"\b\w+\b").find("→ Zoë").map(|word| word.as_str()), Some("Zoë"));
    }
}
