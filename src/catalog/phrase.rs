//! Looks for a phrase in masked text, ignoring case, spacing and number formatting.

use std::fmt::{self, Write};
use std::sync::LazyLock;

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::matcher::Truth;
use crate::evidence::mask::{Lens, pseudonym};

/// Words or a number to look for.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(extend("type" = ["string", "number"]))]
pub struct Phrase(String);

impl Phrase {
    /// The phrase as written.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether the text that `masked` was made from holds the phrase.
    pub fn is_in(&self, masked: &str, lens: &Lens) -> Truth {
        let mut forms = vec![self.0.clone()];
        if masked.contains('[') {
            forms.push(lens.text(&self.0));
            forms.extend(lens.whole(&self.0));
        }
        let found = |style: &Style| {
            let text = style.fold(masked);
            forms.iter().any(|form| text.contains(&Style::POINT.fold(form)) || text.contains(&style.fold(form)))
        };
        if found(&Style::POINT) || masked.contains(',') && found(&Style::COMMA) {
            Truth::Yes
        } else if pseudonym::find(masked).any(|hidden| lens.may_hide(hidden.label, &self.0)) {
            Truth::Unknown
        } else {
            Truth::No
        }
    }
}

/// A way of writing numbers.
struct Style {
    number: &'static LazyLock<Regex>,
    decimal_mark: char,
}

static POINT_NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:[1-9][0-9]{0,2}(?:[,'\u{a0}\u{202f}][0-9]{3})+(?-u:\b)|[0-9]+)(?:\.[0-9]+)?").expect("it is valid")
});

/// Only amounts are read this way: `1.234` and `1,2` mean something else far more often.
static COMMA_NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:[1-9][0-9]{0,2}(?:[. \u{a0}\u{202f}][0-9]{3})+|[0-9]+),[0-9]{2}(?-u:\b)|[0-9]+(?:[.,][0-9]+)*")
        .expect("it is valid")
});

impl Style {
    const POINT: Self = Self { number: &POINT_NUMBER, decimal_mark: '.' };
    const COMMA: Self = Self { number: &COMMA_NUMBER, decimal_mark: ',' };

    /// One spelling of `text`. Numbers and pseudonyms are fenced, so that nothing matches a part of one.
    fn fold(&self, text: &str) -> String {
        let mut folded = String::with_capacity(text.len() + 16);
        let mut copied = 0;
        for hidden in pseudonym::find(text) {
            self.fold_plain(&text[copied..hidden.range.start], &mut folded);
            // Folded text has no capitals, and none of these is a digit.
            folded.extend(['\u{1}'].into_iter().chain(hidden.value.chars().map(capital)).chain(['\u{2}']));
            copied = hidden.range.end;
        }
        self.fold_plain(&text[copied..], &mut folded);
        folded
    }

    fn fold_plain(&self, text: &str, folded: &mut String) {
        let mut copied = 0;
        for number in self.number.find_iter(text) {
            fold_words(&text[copied..number.start()], folded);
            let (whole, fraction) = match number.as_str().rsplit_once(self.decimal_mark) {
                Some((whole, fraction)) if self.decimal_mark == '.' || fraction.len() == 2 => (whole, fraction),
                // It is no amount in this style, and equals only its own spelling.
                _ if self.decimal_mark == ',' && number.as_str().contains(['.', ',']) => ("", number.as_str()),
                _ => (number.as_str(), ""),
            };
            let whole: String = whole.chars().filter(char::is_ascii_digit).collect();
            let _ = write!(folded, "\u{1}{whole}.{}\u{2}", fraction.trim_end_matches('0'));
            copied = number.end();
        }
        fold_words(&text[copied..], folded);
    }
}

fn capital(hex_digit: char) -> char {
    char::from(b'A' + hex_digit.to_digit(16).unwrap_or(0) as u8)
}

fn fold_words(text: &str, folded: &mut String) {
    for c in text.chars() {
        match c {
            _ if c.is_whitespace() || c.is_control() => folded.extend((!folded.ends_with(' ')).then_some(' ')),
            '\u{2018}' | '\u{2019}' => folded.push('\''),
            '\u{2010}' | '\u{2011}' => folded.push('-'),
            _ => folded.extend(c.to_lowercase()),
        }
    }
}

impl TryFrom<String> for Phrase {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        match text.trim() {
            "" => Err("an empty phrase is in every reply; give the words to look for"),
            text => Ok(Self(text.to_owned())),
        }
    }
}

impl fmt::Display for Phrase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{}\"", self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::evidence::keys::MaskKey;
    use crate::evidence::mask::{Masker, Rules};

    fn look(phrase: &str, reply: &str, has_key: bool) -> Truth {
        let key = MaskKey::new("k");
        let masker = Masker::new(key.clone(), Rules::new(vec![r"policy=POL-\d{8}".parse().unwrap()], &[]).unwrap());
        Phrase(phrase.into()).is_in(&masker.text(reply), &Lens::new(&masker.stored(), has_key.then_some(&key)))
    }

    #[test]
    fn case_spacing_and_number_format_are_ignored() {
        for (phrase, reply) in [
            ("42.50", "I refunded $42.5."),
            ("23553", "You save $23,553.00"),
            ("1,234.50", "Betrag: 1.234,50 €"),
            ("order a-1001 IS", "Order A-1001\n  is on its way"),
            ("can't", "I can’t"),
            ("2", "items 1,2,3"),
        ] {
            assert_eq!(look(phrase, reply, true), Truth::Yes, "{phrase}");
        }
    }

    #[test]
    fn a_part_of_a_number_is_not_that_number() {
        for (phrase, reply) in [
            ("42.50", "$142.50"),
            ("42", "$42.50, thanks"),
            ("A-1001", "A-10012"),
            ("553", "23,553"),
            ("42.50", "Sorry, $13.20"),
        ] {
            assert_eq!(look(phrase, reply, true), Truth::No, "{phrase}");
        }
    }

    #[test]
    fn masked_values_are_found_whole_and_undecided_in_part() {
        let reply = "Sent to Ada@Example.com, (415) 555-0100, for POL-12345678. Your PIN: 9a9b";
        for (phrase, expected) in [
            ("to ada@example.com", Truth::Yes),
            ("+1 415 555 0100", Truth::Yes),
            ("POL-12345678", Truth::Yes),
            ("9a9b", Truth::Yes),
            ("bob@example.com", Truth::No),
            ("POL-00000000", Truth::No),
            ("email", Truth::No),
            ("42.50", Truth::No),
            ("@example.com", Truth::Unknown),
            ("555-0100", Truth::Unknown),
            ("POL-", Truth::Unknown),
        ] {
            assert_eq!(look(phrase, reply, true), expected, "{phrase}");
        }
        assert_eq!(look("ada@example.com", "Sent to ada@example.com", false), Truth::Unknown);
        assert_eq!(look("refunded", "Sent to ada@example.com", false), Truth::No);
    }
}
