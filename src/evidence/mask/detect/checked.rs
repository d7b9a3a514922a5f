//! The table of personal numbers that are known by their shape and their check digits.

use std::sync::{LazyLock, OnceLock};

use regex::{Regex, RegexSet};

use super::{regex, with_ascii_classes};
use crate::mask::pseudonym::{CARD, IBAN, IDENTITY};

/// A kind of number.
struct Shape {
    label: &'static str,
    pattern: &'static str,
    /// Tests the check digits. It is given the number's letters and digits, without separators.
    check: fn(&[u8]) -> bool,
    /// A made-up number that is masked, and one like it that is kept.
    #[cfg_attr(not(test), expect(dead_code))]
    samples: [&'static str; 2],
}

const fn shape(
    label: &'static str,
    pattern: &'static str,
    check: fn(&[u8]) -> bool,
    samples: [&'static str; 2],
) -> Shape {
    Shape { label, pattern, check, samples }
}

// A `+` separates too, since a form encodes a space so.
#[rustfmt::skip]
const SHAPES: &[Shape] = &[
    shape(CARD, r"\d{13,19}", card, ["4111111111111111", "4111111111111112"]),
    shape(CARD, r"\d{4}(?:[ -]\d{4}){3}[ -]\d{3}", card, ["6212 3456 7890 1234 569", "1212 3456 7890 1234 569"]),
    shape(CARD, r"\d{4}(?:[ +.-]\d{4}){3}", card, ["5555-5555-5555-4444", "1234-5678-9012-3456"]),
    shape(CARD, r"\d{4}[ +.-]\d{6}[ +.-]\d{4,5}", card, ["3782 822463 10005", "3782 822463 10006"]),
    shape(IBAN, r"[A-Z]{2}\d{2}[A-Z0-9]{11,30}", iban, ["DE89370400440532013000", "DE89370400440532013001"]),
    shape(IBAN, r"[A-Z]{2}\d{2}(?:[ -][A-Z0-9]{4}){2,7}(?:[ -][A-Z0-9]{1,3})?", iban, ["GB82 WEST 1234 5698 7654 32", "GB83 WEST 1234 5698 7654 32"]),
    // The United States' Social Security and taxpayer numbers.
    shape(IDENTITY, r"\d{3}-\d{2}-\d{4}", social_security, ["078-05-1120", "000-05-1120"]),
    // The United Kingdom's National Insurance number.
    shape(IDENTITY, r"[A-CEGHJ-PR-TW-Z][A-CEGHJ-NPR-TW-Z](?:\d{6}|(?: \d\d){3} )[A-D]", |_| true, ["AB 12 34 56 C", "AB123456X"]),
    // Spain's DNI and NIE.
    shape(IDENTITY, r"(?:\d{8}|[XYZ]-?\d{7})-?[A-Z]", spanish, ["12345678Z", "12345678A"]),
    // Italy's codice fiscale.
    shape(IDENTITY, r"[A-Z]{6}\d{2}[A-EHLMPR-T]\d{2}[A-Z]\d{3}[A-Z]", |_| true, ["RSSMRA85T10A562S", "RSSMRA85X10A562S"]),
    // France's NIR.
    shape(IDENTITY, r"[12] ?\d\d ?[01]\d ?\d\d ?\d{3} ?\d{3} ?\d\d", french, ["1 85 05 78 006 084 91", "185057800608492"]),
    // Sweden's personnummer and Finland's henkilötunnus.
    shape(IDENTITY, r"(?:19|20)?\d\d[01]\d[0-3]\d-\d{4}", swedish, ["811218-9876", "811218-9877"]),
    shape(IDENTITY, r"[0-3]\d[01]\d{3}[-A]\d{3}[0-9A-Y]", finnish, ["131052-308T", "131052-308U"]),
    // Switzerland's AHV number.
    shape(IDENTITY, r"756\.\d{4}\.\d{4}\.\d\d", |_| true, ["756.9217.0769.85", "755.9217.0769.85"]),
    // Brazil's CPF, Chile's RUT and Mexico's CURP.
    shape(IDENTITY, r"\d{3}\.\d{3}\.\d{3}-\d\d", |_| true, ["529.982.247-25", "529.982.247,25"]),
    shape(IDENTITY, r"\d{1,2}\.\d{3}\.\d{3}-[0-9Kk]", |_| true, ["12.345.678-5", "12.345.678"]),
    shape(IDENTITY, r"[A-Z]{4}\d{6}[HM][A-Z]{5}[A-Z0-9]\d", |_| true, ["GOMC850312HDFRRR09", "GOMC850312XDFRRR09"]),
    // China's resident number, Korea's, and Singapore's NRIC.
    shape(IDENTITY, r"[1-8]\d{5}(?:19|20)\d\d[01]\d[0-3]\d{4}[0-9Xx]", chinese, ["11010519491231002X", "110105194912310021"]),
    shape(IDENTITY, r"\d\d[01]\d[0-3]\d-[1-4]\d{6}", |_| true, ["900101-1234567", "902101-1234567"]),
    shape(IDENTITY, r"[STFG]\d{7}[A-Z]", singaporean, ["S1234567D", "S1234567A"]),
    // India's PAN.
    shape(IDENTITY, r"[A-Z]{3}P[A-Z]\d{4}[A-Z]", |_| true, ["ABCPE1234F", "ABCDE1234F"]),
];

const IBAN_COUNTRIES: &str = "AD AE AL AT AZ BA BE BG BH BI BR BY CH CR CY CZ DE DJ DK DO EE EG ES FI FK FO FR GB GE GI \
    GL GR GT HN HR HU IE IL IQ IS IT JO KW KZ LB LC LI LT LU LV LY MC MD ME MK MN MR MT MU NI NL NO OM PK PL PS PT QA \
    RO RS RU SA SC SD SE SI SK SM SO ST SV TL TN TR UA VA VG XK YE";

static ANY_SHAPE: LazyLock<RegexSet> = LazyLock::new(|| {
    let anchored = SHAPES.iter().map(|shape| with_ascii_classes(&format!("^{}", shape.pattern)));
    RegexSet::new(anchored).expect("the built-in patterns are valid")
});
/// Few shapes are ever met, so each is compiled when it is.
static EACH_SHAPE: [OnceLock<Regex>; SHAPES.len()] = [const { OnceLock::new() }; SHAPES.len()];

/// The label and length of the number that `text` begins with. `ends` says whether a number may end at a length.
pub(super) fn find(text: &str, ends: impl Fn(usize) -> bool) -> Option<(&'static str, usize)> {
    if !ANY_SHAPE.is_match(text) {
        return None;
    }
    for index in ANY_SHAPE.matches(text) {
        let shape = &SHAPES[index];
        let anchored = EACH_SHAPE[index].get_or_init(|| regex(&format!("^{}", shape.pattern)));
        let Some(found) = anchored.find(text) else { continue };
        let mut number = found.as_str();
        loop {
            let characters: Vec<_> = number.bytes().filter(u8::is_ascii_alphanumeric).collect();
            if ends(number.len()) && (shape.check)(&characters) {
                return Some((shape.label, number.len()));
            }
            // An IBAN in groups may have run on into the next word, so it is tried again without its last group.
            match number.rsplit_once(' ') {
                Some((shorter, _)) if shape.label == IBAN => number = shorter,
                _ => break,
            }
        }
    }
    None
}

/// The number that ASCII `digits` spell.
fn value(digits: &[u8]) -> u64 {
    digits.iter().fold(0, |value, digit| value * 10 + u64::from(digit - b'0'))
}

fn weighted(digits: &[u8], weights: &[usize]) -> usize {
    digits.iter().zip(weights).map(|(digit, weight)| usize::from(digit - b'0') * weight).sum()
}

/// The check that all payment cards share.
pub(super) fn luhn(digits: &[u8]) -> bool {
    let doubled = |(place, digit): (usize, u32)| if place % 2 == 0 { digit } else { digit * 2 % 10 + digit / 5 };
    digits.iter().rev().map(|digit| u32::from(digit - b'0')).enumerate().map(doubled).sum::<u32>() % 10 == 0
}

/// Whether the number has a prefix and length that a card network issues, and passes the Luhn check.
fn card(digits: &[u8]) -> bool {
    let is_issued = matches!(
        (value(&digits[..4]), digits.len()),
        (4000..=4999, 16 | 19)
            | (2200..=2204 | 2221..=2720 | 5000..=5899 | 6000..=6999 | 3528..=3589 | 8100..=8299 | 9792, 16)
            | (5018 | 5020 | 5038 | 6200..=6399 | 6700..=6799, 17..=19)
            | (3400..=3499 | 3700..=3799, 15)
            | (3000..=3059 | 3600..=3699 | 3800..=3899, 14)
    );
    is_issued && luhn(digits)
}

/// Whether the number has a known country, and leaves 1 when divided by 97 with its first four characters moved last.
fn iban(characters: &[u8]) -> bool {
    let is_country = IBAN_COUNTRIES.split_whitespace().any(|country| characters.starts_with(country.as_bytes()));
    if !is_country || characters.len() < 15 || characters.iter().filter(|c| c.is_ascii_digit()).count() < 10 {
        return false;
    }
    let mut remainder = 0;
    for &c in characters[4..].iter().chain(&characters[..4]) {
        remainder = match char::from(c).to_digit(36).unwrap_or(0) {
            digit @ 0..=9 => (remainder * 10 + digit) % 97,
            letter => (remainder * 100 + letter) % 97,
        };
    }
    remainder == 1
}

fn social_security(digits: &[u8]) -> bool {
    !matches!(value(&digits[..3]), 0 | 666) && value(&digits[3..5]) != 0 && value(&digits[5..]) != 0
}

fn spanish(characters: &[u8]) -> bool {
    let first = if characters[0] >= b'X' { characters[0] - b'X' } else { characters[0] - b'0' };
    let number = u64::from(first) * 10_000_000 + value(&characters[1..8]);
    b"TRWAGMYFPDXBNJZSQVHLCKE"[(number % 23) as usize] == characters[8]
}

fn french(digits: &[u8]) -> bool {
    97 - value(&digits[..13]) % 97 == value(&digits[13..])
}

fn swedish(digits: &[u8]) -> bool {
    // Twelve digits that begin with a recent year are more likely an order number that holds its date.
    let is_recent = digits.len() == 12 && value(&digits[..4]) >= 2020;
    !is_recent && luhn(&digits[digits.len() - 10..])
}

fn finnish(characters: &[u8]) -> bool {
    let last = characters.len() - 1;
    let check = characters[last];
    let serial = &characters[last - 3..last];
    b"0123456789ABCDEFHJKLMNPRSTUVWXY"[((value(&characters[..6]) * 1000 + value(serial)) % 31) as usize] == check
}

fn chinese(characters: &[u8]) -> bool {
    let sum = weighted(&characters[..17], &[7, 9, 10, 5, 8, 4, 2, 1, 6, 3, 7, 9, 10, 5, 8, 4, 2]);
    b"10X98765432"[sum % 11] == characters[17].to_ascii_uppercase()
}

fn singaporean(characters: &[u8]) -> bool {
    let sum =
        weighted(&characters[1..8], &[2, 7, 6, 5, 4, 3, 2]) + if matches!(characters[0], b'T' | b'G') { 4 } else { 0 };
    let letters = if matches!(characters[0], b'S' | b'T') { b"JZIHGFEDCBA" } else { b"XWUTRQPNMLK" };
    letters[sum % 11] == characters[8]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mask::tests::masked_parts;

    #[test]
    fn each_shape_masks_its_example_and_keeps_its_near_miss() {
        for Shape { samples: [example, near_miss], .. } in SHAPES {
            assert_eq!(masked_parts(&format!("It is {example}.")), [*example]);
            assert_eq!(masked_parts(&format!("It is {near_miss}.")), [""; 0]);
        }
    }
}
