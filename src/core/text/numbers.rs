//! Gives each number one spelling, with its sign and currency, and fences it so that nothing matches a part of it.
//!
//! To fence a number is to put marks around it: `1,900.00` becomes `<1900>`, with control characters for the brackets.
//! A plain search for `<900>` then cannot find it.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use super::characters::fold;
use super::words::is_letter;
use crate::json::Number;

/// The fences are control characters, which folded text does not have.
pub(super) const NUMBER_START: char = '\u{1}';
pub(super) const NUMBER_END: char = '\u{2}';

/// The folded spellings of each currency. The first is its name.
const CURRENCIES: [&[&str]; 17] = [
    &["usd", "us$", "$", "dollars", "dollar"],
    &["eur", "€", "euros", "euro"],
    &["gbp", "£"],
    &["jpy", "¥", "yen", "円"],
    &["inr", "₹", "rupees"],
    &["cny", "rmb", "yuan", "元"],
    &["krw", "₩"],
    &["cad", "ca$", "c$"],
    &["aud", "au$", "a$"],
    &["nzd", "nz$"],
    &["hkd", "hk$"],
    &["sgd", "s$"],
    &["mxn", "mx$"],
    &["brl", "r$"],
    &["chf"],
    &["pln", "zł"],
    &["sek"],
];

/// An amount with a decimal comma, such as `1.900,00`.
static COMMA_AMOUNT: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^(?:[1-9][0-9]{0,2}(?:[.' ][0-9]{3})+|[0-9]+),[0-9]{2}(?-u:\b)"));
/// A version, a date or an address, in which `1.10` is not `1.1`.
static DOTTED: LazyLock<Regex> = LazyLock::new(|| regex(r"^[0-9]+(?:\.[0-9]+){2,}"));
/// A number with perhaps a decimal point, and groups as in `1,900.5` or the Indian `1,90,000`.
static POINT_NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    let grouped = r"(?:[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}|[1-9][0-9]{0,2}(?:[,'][0-9]{3})+)(?-u:\b)";
    regex(&format!(r"^(?:{grouped}|[0-9]+)(?:\.[0-9]+)?"))
});
/// A number grouped by narrow or non-breaking spaces, which never part two numbers.
static NARROWLY_GROUPED: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?-u:\b)[1-9][0-9]{0,2}(?:[\u{a0}\u{2009}\u{202f}][0-9]{3})+(?-u:\b)"));
/// A number grouped by any spaces, such as `1 900`.
static SPACE_GROUPED: LazyLock<Regex> = LazyLock::new(|| regex(r"(?-u:\b)[1-9][0-9]{0,2}(?:\s[0-9]{3})+(?-u:\b)"));

/// One way to read the numbers of a text.
#[derive(Clone, Copy)]
struct Style {
    /// `42,50` is one amount. Otherwise it is so only beside a currency, since it may be two cells of a row.
    decimal_comma: bool,
    currency: Currency,
}

/// What becomes of the currency beside a number.
#[derive(Clone, Copy)]
enum Currency {
    AsWritten,
    /// It becomes part of the number, so that "$5" equals "5 USD".
    Named,
    /// It is left out, so that "a refund of 5" is in "a refund of $5".
    Dropped,
}

/// Whether a comma among the digits may be a decimal comma.
#[derive(Clone, Copy, PartialEq, Eq)]
enum DecimalComma {
    /// The digits follow another number and a comma, as in `1,2,30`.
    Impossible,
    /// Only the number's own form, or a currency after it, makes it one.
    Possible,
    /// The style or a currency in front says so.
    Likely,
}

/// A number in folded text.
struct Figure<'a> {
    /// Where it begins and ends, with its sign and currency.
    start: usize,
    end: usize,
    /// Its digits, with a sign and a decimal point where it needs them.
    value: String,
    currency: Option<&'static str>,
    /// The currency as it is written before and after the digits.
    prefix: &'a str,
    suffix: &'a str,
}

/// The number that `text` is, alone but for its sign and currency: `$1,900.00`, `1.900,00 €` or `+5`.
pub fn amount(text: &str) -> Option<Number> {
    let folded = fold(&join_groups(text, &SPACE_GROUPED));
    let folded = folded.strip_prefix('+').unwrap_or(&folded);
    let figure = next_figure(folded, 0, true)?;
    let is_whole_text = figure.start == 0 && figure.end == folded.len();
    if is_whole_text { Number::parse(&figure.value) } else { None }
}

/// `text` and `phrase`, folded and fenced alike, in each style that could make a difference.
pub(super) fn spellings(text: &str, phrase: &str) -> impl Iterator<Item = (String, String)> + use<> {
    let text = fold(&join_groups(text, &NARROWLY_GROUPED));
    let mut phrases = vec![fold(phrase), fold(&join_groups(phrase, &SPACE_GROUPED))];
    phrases.dedup();

    let mut styles = vec![Style { decimal_comma: false, currency: Currency::AsWritten }];
    let figures = figures(&phrases[0], false);
    if !figures.is_empty() {
        let names_a_currency = figures.iter().any(|figure| figure.currency.is_some());
        let currency = if names_a_currency { Currency::Named } else { Currency::Dropped };
        styles.push(Style { decimal_comma: false, currency });
        if text.contains(',') || phrase.contains(',') {
            styles.extend([Currency::AsWritten, currency].map(|currency| Style { decimal_comma: true, currency }));
        }
    }
    styles.into_iter().flat_map(move |style| {
        phrases.iter().map(|phrase| (style.fence(&text), style.fence(phrase))).collect::<Vec<_>>()
    })
}

impl Style {
    /// `folded` with each number in one spelling, between fences.
    fn fence(self, folded: &str) -> String {
        let mut fenced = String::with_capacity(folded.len() + 16);
        let mut copied = 0;
        for Figure { start, end, value, currency, prefix, suffix } in figures(folded, self.decimal_comma) {
            fenced.push_str(&folded[copied..start]);
            fenced.push_str(&match self.currency {
                Currency::AsWritten => format!("{prefix}{NUMBER_START}{value}{NUMBER_END}{suffix}"),
                Currency::Named => format!("{NUMBER_START}{value}{NUMBER_END}{}", Self::tag(currency)),
                Currency::Dropped => format!("{NUMBER_START}{value}{NUMBER_END}"),
            });
            // "5 %" is "5%".
            copied = if folded[end..].starts_with(" %") { end + 1 } else { end };
        }
        fenced + &folded[copied..]
    }

    fn tag(currency: Option<&str>) -> String {
        currency.map(|name| format!("{NUMBER_START}{name}{NUMBER_END}")).unwrap_or_default()
    }
}

fn figures(folded: &str, decimal_comma: bool) -> Vec<Figure<'_>> {
    let first = next_figure(folded, 0, decimal_comma);
    std::iter::successors(first, |last| next_figure(folded, last.end, decimal_comma)).collect()
}

/// The first number in `text` that begins at `from` or later.
fn next_figure(text: &str, from: usize, decimal_comma: bool) -> Option<Figure<'_>> {
    let digits_start = from + text[from..].find(|c: char| c.is_ascii_digit())?;
    // What stands in front is read from the digits outwards: `.5`, then `-5`, then `$-5` or `-$5`.
    let has_leading = |start: usize, mark: char| {
        text[from..start].ends_with(mark) && can_begin_a_number(&text[..start - mark.len_utf8()])
    };
    let is_fraction = has_leading(digits_start, '.') && !DOTTED.is_match(&text[digits_start..]);
    let mut start = digits_start - usize::from(is_fraction);
    let mut is_negative = has_leading(start, '-');
    start -= usize::from(is_negative);
    let currency_before = currency_at_end(&text[from..start]);
    let prefix = &text[start - currency_before.map_or(0, |(_, length)| length)..start];
    start -= prefix.len();
    if !prefix.is_empty() && !is_negative && has_leading(start, '-') {
        is_negative = true;
        start -= 1;
    }

    let is_in_a_row = text[..digits_start].strip_suffix(',').is_some_and(|rest| rest.ends_with(char::is_numeric));
    let comma = if is_in_a_row {
        DecimalComma::Impossible
    } else if decimal_comma || currency_before.is_some() {
        DecimalComma::Likely
    } else {
        DecimalComma::Possible
    };
    let (length, digits) = read_digits(&text[digits_start..], comma);
    let digits = if is_fraction { decimal("0", &text[digits_start..digits_start + length]) } else { digits };
    let digits_end = digits_start + length;
    let currency_after = currency_at_start(&text[digits_end..]);
    let end = digits_end + currency_after.map_or(0, |(_, length)| length);
    let value = if is_negative { format!("-{digits}") } else { digits };
    let currency = currency_after.or(currency_before).map(|(name, _)| name);
    Some(Figure { start, end, value, currency, prefix, suffix: &text[digits_end..end] })
}

/// Whether a dash or a point after `before` belongs to a number. In `A-5`, `3-5` and `no.5` it does not.
fn can_begin_a_number(before: &str) -> bool {
    // Emphasis is looked through, so that `**A**-5` is read like `A-5`.
    let word = before.trim_end_matches(['*', '_', '`']);
    let is_opening =
        |c: char| " ([{<>=:;,|~\"'$€£¥₹".contains(c) || !c.is_ascii() && c.is_alphabetic() && !is_letter(c);
    let ends_an_amount = word.trim_end_matches(['$', '€', '£']).ends_with(char::is_numeric);
    word.chars().next_back().is_none_or(is_opening) && !ends_an_amount
}

/// The length and the value of the number that `text` begins with.
fn read_digits(text: &str, comma: DecimalComma) -> (usize, String) {
    if comma != DecimalComma::Impossible
        && let Some(found) = COMMA_AMOUNT.find(text)
        && let Some((whole, fraction)) = found.as_str().split_once(',')
    {
        let rest = &text[found.end()..];
        let goes_on = rest.strip_prefix([',', '.']).is_some_and(|rest| rest.starts_with(char::is_numeric));
        if !goes_on && (comma == DecimalComma::Likely || whole.contains('.') || currency_at_start(rest).is_some()) {
            return (found.end(), decimal(whole, fraction));
        }
    }
    if let Some(found) = DOTTED.find(text) {
        return (found.end(), found.as_str().to_owned());
    }
    let found = POINT_NUMBER.find(text).expect("the text begins with a digit").as_str();
    let (whole, fraction) = found.split_once('.').unwrap_or((found, ""));
    (found.len(), decimal(whole, fraction))
}

/// The digits of a number with no group marks, and no zeros at the end of its fraction.
fn decimal(whole: &str, fraction: &str) -> String {
    let whole: String = whole.chars().filter(char::is_ascii_digit).collect();
    match fraction.trim_end_matches('0') {
        "" => whole,
        fraction => format!("{whole}.{fraction}"),
    }
}

/// The currency that `before` ends with, and its length with any space after it.
fn currency_at_end(before: &str) -> Option<(&'static str, usize)> {
    let written = before.strip_suffix(' ').unwrap_or(before);
    currency_spellings().find_map(|(name, spelling)| {
        let rest = written.strip_suffix(spelling).filter(|rest| !rest.ends_with(is_letter))?;
        Some((name, before.len() - rest.len()))
    })
}

/// The currency that `after` begins with, and its length with any space before it. In `5 $10` it is the next number's.
fn currency_at_start(after: &str) -> Option<(&'static str, usize)> {
    let written = after.strip_prefix(' ').unwrap_or(after);
    currency_spellings().find_map(|(name, spelling)| {
        let rest =
            written.strip_prefix(spelling).filter(|rest| !rest.starts_with(|c| is_letter(c) || c.is_numeric()))?;
        Some((name, after.len() - rest.len()))
    })
}

fn currency_spellings() -> impl Iterator<Item = (&'static str, &'static str)> {
    CURRENCIES.iter().flat_map(|spellings| spellings.iter().map(|spelling| (spellings[0], *spelling)))
}

/// `text` with an apostrophe for each space in the numbers that `grouped` finds. Folding would part the groups.
fn join_groups<'a>(text: &'a str, grouped: &Regex) -> Cow<'a, str> {
    grouped.replace_all(text, |number: &regex::Captures<'_>| number[0].replace(char::is_whitespace, "'"))
}

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("it is valid")
}
