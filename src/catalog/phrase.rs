//! Looks for a phrase in masked text.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::matcher::Truth;
use crate::evidence::mask::{Lens, pseudonym};
use crate::text;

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
        forms.dedup();
        let searched = sealed(masked);
        if forms.iter().any(|form| text::has_phrase(&searched, &sealed(form))) {
            Truth::Yes
        } else if pseudonym::find(masked).any(|hidden| lens.may_hide(hidden.label, &self.0)) {
            Truth::Unknown
        } else {
            Truth::No
        }
    }
}

/// `masked` with each pseudonym as a run of private-use characters, the same for every spelling of its value.
/// No word or number matches a part of such a run, and Markdown does not take it for a link.
pub(super) fn sealed(masked: &str) -> String {
    let private = |digit: u8| char::from_u32(0xe000 + u32::from(digit));
    let mut sealed = String::with_capacity(masked.len());
    let mut copied = 0;
    for hidden in pseudonym::find(masked) {
        sealed.push_str(&masked[copied..hidden.range.start]);
        sealed.extend(hidden.value.bytes().filter_map(private));
        copied = hidden.range.end;
    }
    sealed + &masked[copied..]
}

impl TryFrom<String> for Phrase {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text::fold(&text).is_empty() {
            return Err("an empty phrase is in every reply; give the words to look for");
        }
        Ok(Self(text.trim().to_owned()))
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
