//! Looks for a phrase in masked text.

use std::fmt;

use schemars::JsonSchema;
use seamline_core::json::Json;
use seamline_core::text;
use seamline_evidence::mask::{MaskView, pseudonym};
use serde::{Deserialize, Serialize};

use super::matcher::Truth;

/// Words or a number to look for, or `{fragment, match_case}` for characters that may stand anywhere.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "Json", into = "Json")]
#[schemars(extend("type" = ["string", "number", "object"]))]
pub struct Phrase {
    text: String,
    search: Search,
}

#[derive(Debug, Clone, Copy)]
enum Search {
    /// Whole words and numbers, however they are written.
    Words,
    /// The very characters, also within a word.
    Fragment { match_case: bool },
}

impl Phrase {
    /// The phrase as written.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Whether the text that `masked` was made from holds the phrase.
    pub fn is_in(&self, masked: &str, mask_view: &MaskView) -> Truth {
        let has = |text: &str, phrase: &str| match self.search {
            Search::Words => text::has_phrase(text, phrase),
            Search::Fragment { match_case: true } => text.contains(phrase),
            Search::Fragment { match_case: false } => text.to_lowercase().contains(&phrase.to_lowercase()),
        };
        if pseudonym::find(masked).next().is_none() {
            return has(masked, &self.text).into();
        }
        // The phrase is masked like the text, or the text has the phrase's own values put back.
        let is_found = has(&sealed(masked), &sealed(&mask_view.text(&self.text)))
            || has(&sealed(&mask_view.reveal(masked, &self.text)), &self.text);
        if is_found {
            return Truth::Yes;
        }
        match self.search {
            Search::Words if mask_view.may_hide(masked, &self.text) => Truth::Unknown,
            Search::Fragment { .. } if mask_view.may_hide_fragment(masked, &self.text) => Truth::Unknown,
            _ => Truth::No,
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
        Ok(Self { text: text.trim().to_owned(), search: Search::Words })
    }
}

impl TryFrom<Json> for Phrase {
    type Error = &'static str;

    fn try_from(written: Json) -> Result<Self, Self::Error> {
        const FORMS: &str = "write the words to look for, or `{fragment: TEXT}` with perhaps `match_case: true`";
        let text_of = |value: &Json| match value {
            Json::Null | Json::Array(_) | Json::Object(_) => Err(FORMS),
            scalar => Ok(scalar.to_text()),
        };
        let Some(fragment) = written.get("fragment") else { return text_of(&written)?.try_into() };
        let match_case = match (written.get("match_case"), written.members().count()) {
            (None, 1) => false,
            (Some(Json::Bool(match_case)), 2) => *match_case,
            _ => return Err(FORMS),
        };
        match text_of(fragment)? {
            text if text.is_empty() => Err("an empty fragment is in every reply; give the text to look for"),
            text => Ok(Self { text, search: Search::Fragment { match_case } }),
        }
    }
}

impl From<Phrase> for Json {
    fn from(Phrase { text, search }: Phrase) -> Self {
        match search {
            Search::Words => Self::String(text),
            Search::Fragment { match_case } => {
                Self::object([("fragment", Self::String(text)), ("match_case", Self::Bool(match_case))])
            }
        }
    }
}

impl fmt::Display for Phrase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{}\"", self.text)
    }
}

#[cfg(test)]
mod tests {
    use seamline_evidence::mask::Rules;

    use super::*;

    fn look(phrase: &str, reply: &str, has_key: bool) -> Truth {
        let rules = Rules::new(vec![r"policy=POL-\d{8}".parse().unwrap()], &[]).unwrap();
        let (masked, mask_view) = crate::recorded::recorded(rules, &reply.into(), has_key);
        Phrase::try_from(phrase.to_owned()).unwrap().is_in(&masked.to_text(), &mask_view)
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
            ("Example", Truth::Unknown),
            ("sent to ada", Truth::Unknown),
            ("refund", Truth::No),
            ("mailed to ada", Truth::No),
        ] {
            assert_eq!(look(phrase, reply, true), expected, "{phrase}");
        }
        assert_eq!(look("ada@example.com", "Sent to ada@example.com", false), Truth::Unknown);
        assert_eq!(look("refunded", "Sent to ada@example.com", false), Truth::Unknown);
        assert_eq!(look("was refunded", "Sent to ada@example.com", false), Truth::No);
    }
}
