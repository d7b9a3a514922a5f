//! Phone numbers that are known by their punctuation. Bare digits are taken for an id.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use regex::Regex;

use super::regex;

/// Digits in a number with a country code, and in one without.
const INTERNATIONAL: RangeInclusive<usize> = 8..=15;
const NATIONAL: RangeInclusive<usize> = 10..=12;

/// Each row has a region, its pattern, an example that is masked, and one that is kept. `~` is one space, `.` or
/// `-`, or the `+` that stands for a space in a URL.
#[rustfmt::skip]
const FORMS: &[[&str; 4]] = &[
    ["North America", r"(?:\+1~?|1~)?(?:\(\d{3}\)~?|\d{3}~)\d{3}~\d{4}", "(415) 555-0100", "415 555 01000"],
    ["North America", r"\+1~?\d{3}~?\d{7}", "+14155550100", "+1415555"],
    ["E.164", r"\+[2-9]\d{7,14}", "+442079460958", "+2345678.90"],
    ["Anywhere, from abroad", r"(?:\+|00)[2-9]\d{0,2}(?:~?\(\d{1,4}\)~?|~)\d{1,11}(?:(?:~|/)\d{1,8}){0,5}", "+49 (0)30 901820", "+20 30"],
    ["Anywhere, from abroad", r"\(\+\d{1,3}\) ?\d{1,11}(?:~\d{2,8}){0,4}", "(+34) 612 345 678", "(+34) 612"],
    ["Russia", r"8 ?\(\d{3}\) ?\d{3}-\d\d-\d\d", "8 (912) 345-67-89", "8 (912) 345"],
    ["Brazil", r"\([1-9]\d\) ?\d{4,5}-\d{4}", "(11) 98765-4321", "(11) 987-4321"],
    ["China", r"1[3-9]\d[ -]\d{4}[ -]\d{4}", "138 1234 5678", "100 1234 5678"],
    ["Japan, Korea", r"0[1-9]\d{0,2}-\d{2,4}-\d{4}", "090-1234-5678", "01-02-2026"],
    ["The Netherlands", r"06-\d{8}", "06-28471593", "06-2847159"],
    ["France, Belgium", r"0[1-9](?:(?:\.\d\d){4}|(?:-\d\d){4})", "06.12.34.56.78", "06.12.34.56"],
    ["With a trunk prefix", r"(?:\(0[1-9]\d{0,3}\) ?|0[1-9]\d{0,3} )\d{2,8}(?:[ -]\d{2,4}){0,3}", "020 7946 0958", "01 02 2026"],
    ["Germany, Austria", r"0[1-9]\d{1,3} ?/ ?\d{3,8}(?: \d{2,4}){0,2}", "030/12345678", "030/2026"],
];

/// The length of the phone number that `text` begins with. `ends` says whether a number may end at a length.
pub(super) fn find(text: &str, ends: impl Fn(usize) -> bool) -> Option<usize> {
    static PHONE: LazyLock<Regex> = LazyLock::new(|| {
        let forms: Vec<_> = FORMS.iter().map(|[_, pattern, ..]| pattern.replace('~', "[ +.-]")).collect();
        regex(&format!("^(?:{})", forms.join("|")))
    });
    let mut number = PHONE.find(text)?.as_str();
    let is_international = number.starts_with(['+']) || number.starts_with("(+") || number.starts_with("00");
    let allowed = if is_international { INTERNATIONAL } else { NATIONAL };
    // The pattern may have run on into a date or an amount, so groups are dropped from the end until the rest fits.
    loop {
        let (shorter, last_group) = number.rsplit_once(' ').unwrap_or_default();
        let continues =
            matches!(text.as_bytes()[number.len()..], [b'-' | b'/' | b':', next, ..] if next.is_ascii_digit());
        // A group is a count or an amount if twelve digits come before it, or nine before a lone digit, as in
        // `020 7946 0958 2 items`.
        let last_group_is_extra = digits(shorter) >= 12 || (digits(shorter) >= 9 && last_group.len() == 1);
        // One dot makes a decimal, as in `+2345678.90`, unless it follows the country code of a full number, as in
        // `+44.2079460958`.
        let is_amount = number.matches('.').count() == 1 && (digits(number) < 11 || !number[..5].contains('.'));
        let ends_with_date = last_group.len() == 10 && super::number::is_date(last_group.as_bytes());
        let has_run_on = continues || last_group_is_extra || is_amount || ends_with_date;
        if allowed.contains(&digits(number)) && ends(number.len()) && !has_run_on {
            return Some(number.len());
        }
        if shorter.is_empty() {
            return None;
        }
        number = shorter;
    }
}

fn digits(number: &str) -> usize {
    number.bytes().filter(u8::is_ascii_digit).count()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mask::tests::masked_parts;

    #[test]
    fn each_form_masks_its_example_and_keeps_its_near_miss() {
        for [place, _, example, near_miss] in FORMS {
            assert_eq!(masked_parts(&format!("It is {example}.")), [*example], "{place}");
            assert_eq!(masked_parts(&format!("It is {near_miss}.")), [""; 0], "{place}");
        }
    }
}
