//! The form of a pseudonym, `[email:9f2c41d07ab35e18]`.
//!
//! The first ten digits stand for the value and the last six for its spelling. An argument is compared exactly and
//! a mention regardless of case and spacing, and this lets each stay so after masking.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::keys::MaskKey;

/// An e-mail address.
pub const EMAIL: &str = "email";
/// A phone number.
pub const PHONE: &str = "phone";
/// A payment card number.
pub const CARD: &str = "card";
/// An international bank account number.
pub(crate) const IBAN: &str = "iban";
/// A number that a state gave to a person.
pub(crate) const IDENTITY: &str = "id";
/// A token, a key, or the value of a secret-named field.
pub const SECRET: &str = "secret";
/// Base64 content, which no detector can read.
pub const BLOB: &str = "blob";
/// JSON nested deeper than the limit.
pub const CUT: &str = "cut";
/// Marks input that has a pseudonym's form. It is escaped rather than replaced, and no rule can have this label.
pub(super) const LOOKALIKE: &str = "";

pub(super) const DIGITS: usize = 16;
const VALUE_DIGITS: usize = 10;

/// A pseudonym in masked text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pseudonym<'a> {
    /// Where the pseudonym stands in the text.
    pub range: Range<usize>,
    /// The kind of data that it hides.
    pub label: &'a str,
    /// The digits that are equal for all spellings of one value, under one key.
    pub value: &'a str,
    /// All the digits: those of the value, and then those of its spelling.
    pub(super) digits: &'a str,
}

/// The pseudonyms in `masked`.
pub fn find(masked: &str) -> impl Iterator<Item = Pseudonym<'_>> {
    static FORM: LazyLock<Regex> = LazyLock::new(|| super::detect::regex(r"\[[a-z][a-z0-9_-]{0,31}:[0-9a-f]{16}\]"));
    FORM.find_iter(masked).filter_map(|found| {
        let (label, digits) = found.as_str()[1..].split_once(':')?;
        Some(Pseudonym { range: found.range(), label, value: &digits[..VALUE_DIGITS], digits: &digits[..DIGITS] })
    })
}

/// The length of the pseudonym, escaped or not, that `text` begins with.
pub(super) fn lookalike(text: &str) -> Option<usize> {
    static FORM: LazyLock<Regex> = LazyLock::new(|| super::detect::regex(r"^\[[a-z][a-z0-9_-]{0,31}!*:[0-9a-f]{16}\]"));
    FORM.find(text).map(|found| found.end())
}

impl Pseudonym<'_> {
    /// Whether the pseudonym stands for `guess`, in any spelling.
    pub(super) fn stands_for(&self, key: &MaskKey, guess: &str) -> bool {
        value_digits(key, self.label, guess) == self.value
    }

    /// Whether the pseudonym stands for `guess` in exactly this spelling.
    pub(super) fn is_spelt(&self, key: &MaskKey, guess: &str) -> bool {
        digits(key, self.label, guess) == self.digits.as_bytes()
    }
}

/// The pseudonym of `value`.
pub(super) fn of(key: &MaskKey, label: &str, value: &str) -> String {
    let mut pseudonym = String::new();
    write(&mut pseudonym, key, label, value);
    pseudonym
}

/// Appends the pseudonym of `value`, and returns its digits.
pub(super) fn write<'a>(out: &'a mut String, key: &MaskKey, label: &str, value: &str) -> &'a str {
    let digits = digits(key, label, value);
    out.extend(["[", label, ":", str::from_utf8(&digits).expect("hex is ASCII"), "]"]);
    &out[out.len() - 1 - DIGITS..out.len() - 1]
}

/// The digits that all spellings of `value` share.
pub(super) fn value_digits(key: &MaskKey, label: &str, value: &str) -> String {
    hex::encode(&key.mac("value", canonical(label, value).as_bytes())[..VALUE_DIGITS / 2])
}

fn digits(key: &MaskKey, label: &str, value: &str) -> [u8; DIGITS] {
    let mut digits = [0; DIGITS];
    let (of_value, of_spelling) = digits.split_at_mut(VALUE_DIGITS);
    write_mac(of_value, key, "value", &canonical(label, value));
    write_mac(of_spelling, key, "spelling", value);
    digits
}

/// Fills `out` with the first hex digits of the keyed hash of `text`.
fn write_mac(out: &mut [u8], key: &MaskKey, purpose: &str, text: &str) {
    let tag = key.mac(purpose, text.as_bytes());
    hex::encode_to_slice(&tag[..out.len() / 2], out).expect("two digits a byte");
}

/// The label that represents all labels whose values [`canonical`] treats alike.
pub(super) fn spelling_class(label: &str) -> &'static str {
    match label {
        PHONE | CARD => PHONE,
        IBAN | IDENTITY => IBAN,
        _ => SECRET,
    }
}

/// Whether `text` has only characters that a value under `label` can have.
pub(super) fn could_be(label: &str, text: &str) -> bool {
    let is_number = || text.ends_with(char::is_numeric) && !text.contains(char::is_alphabetic);
    spelling_class(label) != PHONE || is_number()
}

/// The spelling that all ways of writing `value` share.
fn canonical(label: &str, value: &str) -> String {
    match spelling_class(label) {
        PHONE => {
            let mut digits: String = value.chars().filter(char::is_ascii_digit).collect();
            // North American numbers are written with and without their country code.
            if digits.len() == 11 && digits.starts_with('1') {
                digits.remove(0);
            }
            digits
        }
        IBAN => value.to_lowercase().replace([' ', '-', '.'], ""),
        _ if value.is_ascii() => value.to_ascii_lowercase(),
        _ => seamline_core::text::composed(value).to_lowercase(),
    }
}
