//! Finds sums of money and ids in text, for the check of unsupported values.

use std::sync::LazyLock;

use seamline_evidence::mask::pseudonym;

use crate::english::{Pattern, pattern};

const NUMBER: &str = r"[0-9]{1,3}(?:\.[0-9]{3})*,[0-9]{2}\b|[0-9]{1,3}(?:,[0-9]{3})+(?:\.[0-9]+)?|[0-9]+(?:\.[0-9]+)?";

/// A sum of money.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Amount {
    /// As written.
    pub text: String,
    /// Its size, in hundredths.
    pub cents: i64,
    /// By how many hundredths it may have been rounded.
    pub slack: i64,
}

/// The numbers in `text` that are marked as money.
pub(super) fn amounts(text: &str) -> Vec<Amount> {
    static AMOUNT: LazyLock<Pattern> = LazyLock::new(|| {
        let (sign, code) = (r"[$€£¥₹]", "USD|EUR|GBP|CAD|AUD|CHF|JPY|INR");
        let about = r"(?<about>(?i:about|around|roughly|approximately|nearly|almost|over|under) |~)?";
        let before = format!(r"(?:{sign}|\b(?:{code})) ?-?(?<a>{NUMBER})(?<scale>[kKmM]\b| (?:thousand|[mb]illion))?");
        let after = format!(r"\b(?<b>{NUMBER}) ?(?:€|(?:{code}|dollars|euros)\b)");
        pattern(&format!("{about}(?<text>{before}|{after})"))
    });
    let amount = |found: regex::Captures<'_>| {
        // "$2 million" is too rough to be checked.
        if found.name("scale").is_some() {
            return None;
        }
        let number = found.name("a").or(found.name("b"))?.as_str();
        let cents = cents(number)?;
        let slack = match (found.name("about"), cents % 100) {
            (Some(_), 0) => cents / 20 + 50,
            (None, 0) if !number.ends_with(".00") => 50,
            _ => 0,
        };
        Some(Amount { text: found["text"].to_owned(), cents, slack })
    };
    if !text.contains(|letter: char| letter.is_ascii_digit()) {
        return Vec::new();
    }
    AMOUNT.captures_iter(text).filter_map(amount).collect()
}

/// The size of every number in `text`, in hundredths.
pub(super) fn numbers(text: &str) -> impl Iterator<Item = i64> {
    static ANY: LazyLock<Pattern> = LazyLock::new(|| pattern(NUMBER));
    ANY.find_iter(text).filter_map(|number| cents(number.as_str()))
}

/// The size of a number in hundredths. Two digits after a last comma are decimals, as in `1.234,50`.
fn cents(number: &str) -> Option<i64> {
    let plain = match number.rsplit_once(',') {
        Some((whole, fraction)) if fraction.len() == 2 => format!("{}.{fraction}", whole.replace('.', "")),
        _ => number.replace(',', ""),
    };
    // Anything larger is an id, and would overflow a sum.
    plain.parse::<f64>().ok().filter(|&value| value < 1e13).map(|value| (value * 100.0).round() as i64)
}

/// The words in `text` that name one thing among many: `A-1001`, `9a2b7c`, a long number or a pseudonym.
pub(super) fn ids(text: &str) -> impl Iterator<Item = &str> {
    static WORD: LazyLock<Pattern> =
        LazyLock::new(|| pattern(r"\[[^\s\[\]]+\]|[$€£¥₹]?[A-Za-z0-9](?:[\w.,-]*[A-Za-z0-9])?"));
    // A number with a unit, a date, a range, an ordinal, or a word with a count in it.
    static MEASURE: LazyLock<Pattern> = LazyLock::new(|| {
        pattern(
            r"^[$€£¥₹]|[.,]|^[A-Za-z]+[0-9]{1,3}-[A-Za-z]*[0-9]{1,3}$|^[0-9x-]+-?[A-Za-z][a-zA-Z-]*$|^[0-9]{1,4}(?:-[0-9]{1,4})+(?:T[0-9]+)?$",
        )
    });
    let is_id = |word: &&str| {
        let digits = word.bytes().filter(u8::is_ascii_digit).count();
        if word.starts_with('[') {
            return pseudonym::find(word).next().is_some();
        }
        if digits == word.len() {
            return digits >= 6;
        }
        let is_code_in_capitals = || digits >= 1 && word.len() >= 6 && *word == word.to_uppercase();
        word.len() >= 5 && (digits >= 3 || is_code_in_capitals()) && !MEASURE.is_match(word)
    };
    WORD.find_iter(text).map(|word| word.as_str()).filter(is_id)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_money_is_an_amount() {
        let found = amounts("In 3 days: $1,130.85, 1.234,50 €, 20 dollars, -$4.5 and $2 million.");
        assert_eq!(found.iter().map(|amount| amount.cents).collect::<Vec<_>>(), [113_085, 123_450, 2000, 450]);
    }

    #[test]
    fn dates_sizes_and_prices_are_not_ids() {
        let text = "Order #A-1001 (JG7FMM, 4354588079) on 2024-05-21: a 256GB, 1080p, 15-inch one for $123456.";
        assert_eq!(ids(text).collect::<Vec<_>>(), ["A-1001", "JG7FMM", "4354588079"]);
    }
}
