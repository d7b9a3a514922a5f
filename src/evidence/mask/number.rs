//! Tells phone and card numbers from dates, amounts and ids.
//!
//! A phone number is known by its punctuation, and a card by its issuer, length and check digit. Bare digits that
//! are no card are taken for an id.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use regex::Regex;

use super::detect::{Hit, regex};
use super::pseudonym;

/// Digits in the shortest international number.
pub(super) const SHORTEST_PHONE: usize = 8;
/// Digits in a number without a country code.
const NATIONAL: RangeInclusive<usize> = 10..=11;
/// Digits in the shortest card number.
pub(super) const SHORTEST_CARD: usize = 13;

// `+` separates too, since a form encodes a space so.
static CARD: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"(?-u)^(?:\d{13,19}|\d{4}[ +.-]\d{6}[ +.-]\d{4,5}|\d{4}[ +.-]\d{4}[ +.-]\d{4}[ +.-]\d{4})")
});

static PHONE: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?x-u)^(?:
            (?:\+1[\x20+.-]?|1[\x20+.-])? (?: \(\d{3}\)[\x20+-]? | \d{3}[\x20+.-] ) \d{3}[\x20+.-]\d{4} # North America
          | \+1[\x20+.-]?\d{3}[\x20+.-]?\d{7}
          | \+[2-9]\d{7,14}                                                                    # E.164
          | \+[2-9]\d{0,2} [\x20+.-]? (?:\(\d{1,4}\)[\x20+.-]?)? \d{1,11} (?:[\x20+.-]\d{2,8}){0,4}
          | (?: \(0\d{1,4}\)\x20? | 0\d{1,4}\x20 ) \d{2,8} (?:\x20\d{2,4}){0,3}                # with a trunk prefix
        )",
    )
});

/// Looks at the digits and punctuation that start with the digit at `first`, and returns where they end.
pub(super) fn find(text: &str, first: usize, hits: &mut Vec<Hit<'_>>) -> usize {
    let bytes = text.as_bytes();
    let (mut end, mut count, mut has_plus) = (first, 0, first > 0 && bytes[first - 1] == b'+');
    while let Some(&byte) = bytes.get(end).filter(|&&byte| byte.is_ascii_digit() || is_punctuation(byte)) {
        (end, count, has_plus) = (end + 1, count + usize::from(byte.is_ascii_digit()), has_plus || byte == b'+');
    }
    // Dates and amounts stop here.
    if count < if has_plus { SHORTEST_PHONE } else { *NATIONAL.start() } {
        return end;
    }
    let card = |text, at| (count >= SHORTEST_CARD).then(|| card(text, at)).flatten();
    let mut at = first - usize::from(first > 0 && matches!(bytes[first - 1], b'+' | b'('));
    while at < end {
        let found = starts_value(bytes, at).then(|| card(text, at).or_else(|| phone(text, at))).flatten();
        at = found.as_ref().map_or(at + 1, |hit| hit.range.end);
        hits.extend(found);
    }
    end
}

/// Whether the value of a phone-named field is a number at all.
pub(super) fn could_be_phone(value: &str) -> bool {
    (7..=15).contains(&digits(value).count()) && value.bytes().all(|byte| byte.is_ascii_digit() || is_punctuation(byte))
}

fn card(text: &str, start: usize) -> Option<Hit<'static>> {
    let number = CARD.find(&text[start..])?.as_str();
    let prefix = digits(number).take(4).fold(0, |prefix, digit| prefix * 10 + digit);
    let issued = matches!(
        (prefix, digits(number).count()),
        (4000..=4999, 13 | 16 | 19)
            | (2221..=2720 | 5100..=5599 | 3528..=3589 | 6011 | 6200..=6299 | 6440..=6599, 16)
            | (3400..=3499 | 3700..=3799, 15)
            | (3000..=3059 | 3600..=3699 | 3800..=3899, 14)
    );
    let doubled = |(place, digit): (usize, u32)| if place % 2 == 0 { digit } else { digit * 2 % 10 + digit / 5 };
    let luhn = digits(number).rev().enumerate().map(doubled).sum::<u32>() % 10 == 0;
    let end = start + number.len();
    (issued && luhn && ends_value(text.as_bytes(), end)).then_some(Hit { label: pseudonym::CARD, range: start..end })
}

fn phone(text: &str, start: usize) -> Option<Hit<'static>> {
    let bytes = text.as_bytes();
    // The tail of an id such as `ORD-415-555-0100`.
    if matches!(bytes[..start], [.., before, b'-'] if before.is_ascii_alphanumeric()) {
        return None;
    }
    let mut number = PHONE.find(&text[start..])?.as_str();
    let international = number.starts_with('+');
    let allowed = if international { SHORTEST_PHONE..=15 } else { NATIONAL };
    // The pattern may have run on into a date or an amount: give back groups until the rest stands alone.
    loop {
        let end = start + number.len();
        let continues = matches!(bytes[end..], [b'-' | b'/' | b':', next, ..] if next.is_ascii_digit());
        let shorter = number.rsplit_once(' ').map(|(rest, _)| rest);
        let complete_without = shorter.is_some_and(|rest| digits(rest).count() >= 11);
        let is_amount = number.matches('.').count() == 1 && !number.starts_with("+1.");
        if allowed.contains(&digits(number).count())
            && ends_value(bytes, end)
            && !(continues || complete_without || is_amount)
        {
            return Some(Hit { label: pseudonym::PHONE, range: start..end });
        }
        number = shorter?;
    }
}

/// Not in the middle of a word, a number or a fraction.
fn starts_value(bytes: &[u8], at: usize) -> bool {
    match (&bytes[..at], bytes[at]) {
        (_, b' ' | b'-' | b'.' | b')') => false,
        ([.., digit, b'.'], _) if digit.is_ascii_digit() => false,
        ([.., before], first) => first == b'(' || !before.is_ascii_alphanumeric(),
        ([], _) => true,
    }
}

fn ends_value(bytes: &[u8], end: usize) -> bool {
    match bytes[end..] {
        // An extension, as in `555-0100x12`.
        [b'x', next, ..] => next.is_ascii_digit(),
        [b'.', next, ..] => !next.is_ascii_digit(),
        [next, ..] => !next.is_ascii_alphanumeric(),
        [] => true,
    }
}

fn is_punctuation(byte: u8) -> bool {
    matches!(byte, b' ' | b'-' | b'.' | b'+' | b'(' | b')')
}

fn digits(text: &str) -> impl DoubleEndedIterator<Item = u32> {
    text.bytes().filter(u8::is_ascii_digit).map(|digit| u32::from(digit - b'0'))
}
