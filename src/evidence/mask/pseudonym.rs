//! The form of a pseudonym, `[email:9f2c41d07ab35e18]`.
//!
//! The first ten digits stand for the value and the last six for its spelling. An argument is compared exactly and
//! a mention regardless of case and spacing, and this lets each stay so after masking.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::evidence::keys::MaskKey;

/// An e-mail address.
pub const EMAIL: &str = "email";
/// A phone number.
pub const PHONE: &str = "phone";
/// A payment card number.
pub const CARD: &str = "card";
/// A token, a key, or the value of a secret-named field.
pub const SECRET: &str = "secret";
/// Base64 content, which no detector can read.
pub const BLOB: &str = "blob";
/// JSON nested deeper than the limit.
pub const CUT: &str = "cut";
/// Marks input that has a pseudonym's form. It is escaped rather than replaced, and no rule can have this label.
pub(super) const LOOKALIKE: &str = "";

const VALUE_DIGITS: usize = 10;
const SPELLING_DIGITS: usize = 6;

/// A pseudonym in masked text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pseudonym<'a> {
    /// Where it stands.
    pub range: Range<usize>,
    /// The kind of data it hides.
    pub label: &'a str,
    /// Equal for all spellings of one value, under one key.
    pub value: &'a str,
}

/// The pseudonyms in `masked`.
pub fn find(masked: &str) -> impl Iterator<Item = Pseudonym<'_>> {
    static FORM: LazyLock<Regex> = LazyLock::new(|| super::detect::regex(r"\[[a-z][a-z0-9_-]{0,31}:[0-9a-f]{16}\]"));
    FORM.find_iter(masked).filter_map(|found| {
        let (label, digits) = found.as_str()[1..].split_once(':')?;
        Some(Pseudonym { range: found.range(), label, value: &digits[..VALUE_DIGITS] })
    })
}

/// The length of the pseudonym, escaped or not, that `text` begins with.
pub(super) fn lookalike(text: &str) -> Option<usize> {
    static FORM: LazyLock<Regex> = LazyLock::new(|| super::detect::regex(r"^\[[a-z][a-z0-9_-]{0,31}!*:[0-9a-f]{16}\]"));
    FORM.find(text).map(|found| found.end())
}

/// Appends the pseudonym of `value`.
pub(super) fn write(out: &mut String, key: &MaskKey, label: &str, value: &str) {
    if label == LOOKALIKE {
        return out.push_str(&value.replacen(':', "!:", 1));
    }
    let mut digits = [0; VALUE_DIGITS + SPELLING_DIGITS];
    let (of_value, of_spelling) = digits.split_at_mut(VALUE_DIGITS);
    for (part, purpose, text) in [(of_value, "value", &*canonical(label, value)), (of_spelling, "spelling", value)] {
        let tag = key.mac(purpose, text.as_bytes());
        hex::encode_to_slice(&tag[..part.len() / 2], part).expect("two digits a byte");
    }
    out.extend(["[", label, ":", str::from_utf8(&digits).expect("hex is ASCII"), "]"]);
}

/// The spelling that all ways of writing `value` share.
pub(super) fn canonical(label: &str, value: &str) -> String {
    if label != PHONE && label != CARD {
        return value.to_lowercase();
    }
    let mut digits: String = value.chars().filter(char::is_ascii_digit).collect();
    // North American numbers are written with and without their country code.
    if digits.len() == 11 && digits.starts_with('1') {
        digits.remove(0);
    }
    digits
}
