//! Decimal numbers of any length.

use std::cmp::Ordering;
use std::fmt;

use serde::{Serialize, Serializer, ser};
use serde_json::value::RawValue;

/// The canonical spelling takes an exponent rather than move the point further than this.
const MAX_PLAIN_DIGITS: usize = 40;

/// A JSON number as it was written, compared by its exact value: `42.50` equals `42.5`.
#[derive(Debug, Clone)]
pub struct Number(Box<str>);

impl Number {
    /// Reads a number in JSON's grammar, so `007` is not one.
    pub fn parse(text: &str) -> Option<Self> {
        let starts_well = text.starts_with(|c: char| c == '-' || c.is_ascii_digit());
        let ends_well = text.ends_with(|c: char| c.is_ascii_digit());
        if starts_well && ends_well && serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok() {
            Some(Self(text.into()))
        } else {
            None
        }
    }

    /// A number out of a text that is known to be JSON.
    pub(super) fn of_valid(text: &str) -> Self {
        Self(text.into())
    }

    /// The nearest double.
    pub fn to_f64(&self) -> f64 {
        self.0.parse().unwrap_or(f64::NAN)
    }

    /// One spelling for each value: no exponent or trailing zero, where that takes few digits.
    pub fn canonical(&self) -> String {
        let Parts { sign, point, digits } = self.parts();
        let digits: String = digits.map(char::from).collect();
        let sign = if sign < 0 { "-" } else { "" };
        if digits.is_empty() {
            return "0".to_owned();
        }
        let shift = usize::try_from(point.unsigned_abs()).unwrap_or(usize::MAX);
        if shift > MAX_PLAIN_DIGITS {
            format!("{sign}0.{digits}e{point}")
        } else if point <= 0 {
            format!("{sign}0.{}{digits}", "0".repeat(shift))
        } else if shift >= digits.len() {
            format!("{sign}{digits:0<shift$}")
        } else {
            format!("{sign}{}.{}", &digits[..shift], &digits[shift..])
        }
    }

    /// Takes the number apart: `-42.50` is -1 × 0.425 × 10².
    fn parts(&self) -> Parts<impl Iterator<Item = u8>> {
        let unsigned = self.0.trim_start_matches('-');
        let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let overflow = if exponent.starts_with('-') { i32::MIN } else { i32::MAX };
        let exponent = exponent.parse().unwrap_or(overflow);
        let significant = mantissa.trim_start_matches(['0', '.']);
        let skipped = mantissa.len() - significant.len();
        let whole = mantissa.find('.').unwrap_or(mantissa.len());
        // If zeros after the point were skipped, so was the point itself, which is no digit.
        let point = whole as i64 - skipped as i64 + i64::from(skipped > whole) + i64::from(exponent);
        let digits = significant.trim_end_matches(['0', '.']).bytes().filter(u8::is_ascii_digit);
        if significant.is_empty() {
            return Parts { sign: 0, point: 0, digits };
        }
        Parts { sign: if self.0.starts_with('-') { -1 } else { 1 }, point, digits }
    }
}

/// The value `sign × 0.digits × 10^point`, with no zero at either end of `digits`.
struct Parts<I> {
    sign: i8,
    point: i64,
    digits: I,
}

impl Ord for Number {
    fn cmp(&self, other: &Self) -> Ordering {
        let (a, b) = (self.parts(), other.parts());
        let size = a.point.cmp(&b.point).then_with(|| a.digits.cmp(b.digits));
        a.sign.cmp(&b.sign).then(if a.sign < 0 { size.reverse() } else { size })
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0 || self.cmp(other).is_eq()
    }
}

impl Eq for Number {}

impl From<u64> for Number {
    fn from(value: u64) -> Self {
        Self(value.to_string().into())
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Serialize for Number {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serde_json::from_str::<&RawValue>(&self.0).map_err(ser::Error::custom)?.serialize(serializer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn number(text: &str) -> Number {
        Number::parse(text).unwrap()
    }

    #[test]
    fn spellings_of_one_value_are_equal() {
        for (text, canonical) in
            [("42.50", "42.5"), ("4.25e1", "42.5"), ("-0.0", "0"), ("1E3", "1000"), ("0.0050", "0.005"), ("10.0", "10")]
        {
            assert_eq!(number(text), number(canonical));
            assert_eq!(number(text).canonical(), canonical);
        }
    }

    #[test]
    fn order_is_exact_past_the_precision_of_a_double() {
        let rising = ["-10", "-9.5", "0", "0.05", "0.5", "9007199254740992", "9007199254740993", "1e99999999999"];
        assert!(rising.windows(2).all(|pair| number(pair[0]) < number(pair[1])));
    }

    #[test]
    fn ids_are_not_numbers() {
        assert!(["007", "1-2", " 1", "", "-", "1."].iter().all(|text| Number::parse(text).is_none()));
    }
}
