//! Where words begin and end, in folded text.

use std::sync::LazyLock;

use regex::Regex;
use unicode_normalization::char::is_combining_mark;

use super::numbers::{NUMBER_END, NUMBER_START};

/// A word with one of these after it is still that word.
const ENDINGS: [&str; 4] = ["s", "es", "ed", "ing"];
/// Shorter words begin too many others: "no" begins "nod" and "now", and "not" begins "notes".
const SHORTEST_STEM: usize = 4;

/// Whether `phrase` stands in `text` with no word cut at either end. Both have their numbers fenced.
pub(super) fn has_whole_words(text: &str, phrase: &str) -> bool {
    places(text, phrase).any(|(before, after)| begins_a_word(before, phrase) && ends_a_word(phrase, after))
}

/// Whether `phrase` stands in `text` at the start of a word, whatever follows.
pub(super) fn has_beginning(text: &str, phrase: &str) -> bool {
    let is_digit = |c: char| c.is_ascii_digit();
    // A number is not the beginning of a longer one, but `192.168` is that of an address.
    let keeps_its_number = |before: &str, after: &str| {
        let is_cut_in_front = phrase.starts_with(is_digit) && before.ends_with(is_digit);
        !is_cut_in_front && (!phrase.ends_with(is_digit) || phrase.contains('.') && after.starts_with('.'))
    };
    phrase.chars().count() >= SHORTEST_STEM
        && places(text, phrase).any(|(before, after)| begins_a_word(before, phrase) && keeps_its_number(before, after))
}

/// `text` with `refundOrder` as two words. `None` if it has no such name. "JavaScript" and "iPhone" stay whole.
pub(super) fn with_identifiers_split(text: &str) -> Option<String> {
    static IDENTIFIER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?-u:\b)[a-z]{2,}(?:[A-Z][a-z0-9]*)+").expect("it is valid"));
    static HUMP: LazyLock<Regex> = LazyLock::new(|| Regex::new("([a-z0-9])([A-Z])").expect("it is valid"));
    let split = |name: &regex::Captures<'_>| HUMP.replace_all(&name[0], "$1 $2").into_owned();
    if !IDENTIFIER.is_match(text) {
        return None;
    }
    Some(IDENTIFIER.replace_all(text, split).into_owned())
}

/// What stands before and after each occurrence of `phrase`, overlapping ones included.
fn places<'a>(text: &'a str, phrase: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
    let mut from = 0;
    std::iter::from_fn(move || {
        let start = from + text[from..].find(phrase)?;
        from = start + phrase.chars().next()?.len_utf8();
        Some((&text[..start], &text[start + phrase.len()..]))
    })
}

/// Whether `phrase` starts a word of its own after `before`. "paid" does not in "unpaid" or "non-paid".
fn begins_a_word(before: &str, phrase: &str) -> bool {
    if !phrase.starts_with(is_letter) {
        return true;
    }
    // Bold can begin within a word, as in "un**paid**".
    let before = before.strip_suffix("**").unwrap_or(before);
    let is_negated = |prefix: &&str| before.strip_suffix(prefix).is_some_and(|rest| !rest.ends_with(is_letter));
    !before.ends_with(is_letter) && !["non-", "un-"].iter().any(is_negated)
}

/// Whether the last word of `phrase` is whole when `after` follows it, but for an ending such as "s".
fn ends_a_word(phrase: &str, after: &str) -> bool {
    let after = after.strip_prefix("**").unwrap_or(after);
    let (rest_of_word, beyond) = after.split_at(after.find(|c| !is_letter(c)).unwrap_or(after.len()));
    if let Some(number) = phrase.strip_suffix(NUMBER_END) {
        // A unit may follow a figure, but "A-1001B" is another id and "5k" another figure.
        let before_number = number.rsplit_once(NUMBER_START).map_or("", |(before, _)| before);
        let is_id = before_number.trim_end_matches('-').ends_with(is_letter);
        return rest_of_word.is_empty() || !is_id && !matches!(rest_of_word, "k" | "bn");
    }
    if !phrase.ends_with(is_letter) {
        return !after.starts_with(is_combining_mark);
    }
    if rest_of_word.is_empty() {
        // "can" is not in "can't".
        return beyond.strip_prefix("'t").is_none_or(|rest| rest.starts_with(is_letter));
    }
    let last_word = phrase.rsplit(|c| !is_letter(c)).next().unwrap_or(phrase);
    is_ending(last_word, rest_of_word)
}

/// Whether `word` followed by `rest` is a plain English form of it: "refunds", "approved" or "cancelled".
fn is_ending(word: &str, rest: &str) -> bool {
    if word.chars().count() < SHORTEST_STEM {
        return false;
    }
    let after_doubled_letter = word.chars().next_back().and_then(|last| rest.strip_prefix(last));
    let is_past_tense_after_e = rest == "d" && word.ends_with('e');
    ENDINGS.contains(&rest) || is_past_tense_after_e || matches!(after_doubled_letter, Some("ed" | "ing"))
}

/// Whether `c` is part of a word in a script that sets its words apart.
pub(super) fn is_letter(c: char) -> bool {
    c.is_ascii_alphabetic() || !c.is_ascii() && (c.is_alphabetic() || is_combining_mark(c)) && !has_no_word_bounds(c)
}

/// Chinese, Japanese, Thai and their neighbours have no spaces. Korean, Arabic and Hebrew join particles to words.
fn has_no_word_bounds(c: char) -> bool {
    matches!(c,
        '\u{590}'..='\u{77f}' | '\u{e00}'..='\u{109f}' | '\u{1100}'..='\u{11ff}' | '\u{1780}'..='\u{17ff}'
        | '\u{2e80}'..='\u{9fff}' | '\u{ac00}'..='\u{d7ff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}')
}
