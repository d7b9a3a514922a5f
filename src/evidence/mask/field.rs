//! What the place of a value says about it.

use std::borrow::Cow;

use super::rules::Rules;

/// How the attributes that count tokens begin.
const COUNTS: [&str; 4] = ["gen_ai.usage.", "gen_ai.aggregated_usage.", "llm.token_count.", "ai.usage."];

/// How the values under a key are treated.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Field {
    /// The record, or an object in it whose keys are Seamline's.
    Record,
    /// A span, log record or metric, or an object in one whose keys are the receiver's.
    Telemetry,
    /// Its attributes.
    Attributes,
    /// A number of tokens, if it is a short whole number.
    Count,
    /// Left as it is: chosen by Seamline, or exempted by `keep`.
    Kept,
    /// Searched by the detectors.
    Text,
    /// A secret, whatever it looks like.
    Secret,
    /// A phone number, if it is made of digits.
    Phone,
    /// Possibly base64 content.
    Blob,
}

impl Field {
    /// The field of the member that `path` ends with, in an object of this field.
    pub fn member(self, path: &[Cow<'_, str>], rules: &Rules) -> Self {
        let name = path.last().map_or("", |name| name);
        match self {
            Self::Kept => Self::Kept,
            _ if rules.keeps(path) => Self::Kept,
            Self::Record => Self::in_record(name),
            Self::Telemetry => Self::in_telemetry(name),
            Self::Attributes if COUNTS.iter().any(|prefix| name.starts_with(prefix)) => match Self::named(name) {
                Self::Text => Self::Count,
                stricter => stricter,
            },
            // A tool's schema describes its secret fields without holding a secret.
            Self::Secret if path[0] == "tools" && matches!(name, "type" | "title" | "description" | "format") => {
                Self::Text
            }
            Self::Secret => Self::Secret,
            Self::Phone if matches!(name, "number" | "value" | "home" | "work") => Self::Phone,
            _ => Self::named(name),
        }
    }

    /// A user's rule such as `\d{4}` must not be able to make a record unreadable.
    fn in_record(name: &str) -> Self {
        match name {
            "kind" | "attributed_by" | "id" | "call" | "protocol" | "outcome" | "blame" | "status" | "direction"
            | "duration_us" | "length" | "expires" | "digest" | "session" | "trace_id" | "span_id" => Self::Kept,
            "sources" | "ending" | "elapsed_ms" | "repeat" | "state" | "entity" | "op" | "policy" | "inject" => {
                Self::Kept
            }
            "identity" | "seen" | "fault" | "refused" => Self::Record,
            "span" | "signal" => Self::Telemetry,
            _ => Self::Text,
        }
    }

    /// The receiver writes what is kept here from numbers and enums, so none of it can hold the agent's text.
    fn in_telemetry(name: &str) -> Self {
        match name {
            "parent_id" | "trace_id" | "span_id" | "kind" | "code" | "start_ns" | "end_ns" | "time_ns"
            | "dropped_attributes" | "severity_number" | "temporality" | "value" | "count" | "sum" | "min" | "max"
            | "bounds" | "buckets" => Self::Kept,
            "status" | "events" | "links" | "scope" | "points" => Self::Telemetry,
            "attributes" => Self::Attributes,
            _ => Self::Text,
        }
    }

    /// Goes by the last words of `name`, in any of snake, kebab, camel or header case.
    pub fn named(name: &str) -> Self {
        let (rest, word) = last_word(name);
        let (mut lower, mut lower_before) = ([0; 16], [0; 16]);
        let word = lowercase(word, &mut lower);
        let mut before = |words: &[&str]| words.contains(&lowercase(last_word(rest).1, &mut lower_before));
        match word {
            "password" | "passwords" | "passwd" | "pwd" | "passphrase" | "passcode" | "secret" | "secrets"
            | "token" | "apikey" | "accesstoken" | "authorization" | "cookie" | "cookies" | "credential"
            | "credentials" | "jwt" | "cvv" | "cvc" | "pin" | "otp" | "ssn" => Self::Secret,
            "key" if before(&["api", "private", "secret", "access", "signing", "encryption"]) => Self::Secret,
            "hash" if before(&["password"]) => Self::Secret,
            "phone" | "phones" | "telephone" | "tel" | "mobile" | "fax" | "msisdn" | "phonenumber" => Self::Phone,
            "number" | "numbers" | "no" if before(&["phone", "telephone", "mobile", "fax"]) => Self::Phone,
            "blob" | "data" | "raw" | "bytes" if rest.is_empty() => Self::Blob,
            _ => Self::Text,
        }
    }
}

/// Splits `name` before its last word.
fn last_word(name: &str) -> (&str, &str) {
    let trailing = |text: &str, test: fn(&u8) -> bool| text.bytes().rev().take_while(test).count();
    let name = &name[..name.len() - trailing(name, |byte| !byte.is_ascii_alphabetic())];
    let small = trailing(name, u8::is_ascii_lowercase);
    let capitals = trailing(&name[..name.len() - small], u8::is_ascii_uppercase);
    name.split_at(name.len() - small - if small == 0 { capitals } else { capitals.min(1) })
}

/// Empty if `word` is longer than any that matters. This runs for every key, so it does not allocate.
fn lowercase<'a>(word: &str, buffer: &'a mut [u8; 16]) -> &'a str {
    let Some(lower) = buffer.get_mut(..word.len()) else { return "" };
    lower.copy_from_slice(word.as_bytes());
    lower.make_ascii_lowercase();
    str::from_utf8(lower).unwrap_or_default()
}
