//! Decides how a JSON value is masked from the keys that lead to it.

use std::borrow::Cow;

use super::key::Key;
use super::name::Name;
use super::pseudonym;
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
    /// The attributes of a span, log record or metric.
    Attributes,
    /// A number of tokens, if it is a short whole number.
    Count,
    /// Left as it is: chosen by Seamline, or exempted by `keep`.
    Kept,
    /// Searched by the detectors.
    Text,
    /// Masked whole, if it can be what its name announces.
    Named(Name),
    /// Possibly base64 content.
    Blob,
}

impl Field {
    /// The field of the member that `path` ends with, in an object of this field. `key` is that member's.
    pub(super) fn member(self, path: &[Cow<'_, str>], key: Key, rules: &Rules) -> Self {
        let name = path.last().map_or("", |name| name);
        match self {
            Self::Kept => Self::Kept,
            _ if rules.keeps(path) => Self::Kept,
            Self::Record => Self::in_record(name),
            Self::Telemetry => Self::in_telemetry(name),
            // `gen_ai.usage.input_tokens` counts a model's tokens, which are no secrets.
            Self::Attributes if COUNTS.iter().any(|prefix| name.starts_with(prefix)) => match key.field {
                Self::Named(name) if !name.is_weak() => Self::Named(name),
                _ => Self::Count,
            },
            // What is inside a secret is secret too, except for facts about it, as in `{"password": {"type": "string"}}`.
            Self::Named(outer) if outer.is_secret() && !outer.is_weak() => match key.field {
                _ if Name::describes(name) && Name::of(name).is_none() => Self::Text,
                Self::Named(inner) if !inner.is_weak() => Self::Named(inner),
                _ => self,
            },
            // These members keep the name above them: `{"key": {"value": …}}`, `{"phone": {"home": …}}`.
            Self::Named(Name::Key | Name::VendorKey) if name == "value" => self,
            Self::Named(outer) if !outer.is_secret() && matches!(name, "number" | "value" | "home" | "work") => self,
            _ => key.field,
        }
    }

    /// The field of a record's own member. Those that Seamline fills are kept, so that a user's rule such as `\d{4}`
    /// cannot make a record unreadable.
    fn in_record(name: &str) -> Self {
        match name {
            "kind" | "attributed_by" | "id" | "call" | "protocol" | "outcome" | "blame" | "status" | "direction"
            | "duration_us" | "length" | "expires" | "digest" | "session" | "trace_id" | "span_id" => Self::Kept,
            "sources" | "ending" | "elapsed_ms" | "repeat" | "state" | "entity" | "op" | "policy" | "inject" => {
                Self::Kept
            }
            "conversation" | "input_tokens" | "output_tokens" | "replay" => Self::Kept,
            "identity" | "seen" | "fault" | "refused" => Self::Record,
            "span" | "signal" => Self::Telemetry,
            _ => Self::Text,
        }
    }

    /// The field of a telemetry item's own member. Those that are kept are written from numbers and enums, so they
    /// cannot hold the agent's text.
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

    /// The field of a member whose key came from the agent or a tool.
    pub(super) fn named(name: &str) -> Self {
        match name {
            "blob" | "data" | "raw" | "bytes" => Self::Blob,
            _ => Name::of(name).filter(|name| *name != Name::Parameter).map_or(Self::Text, Self::Named),
        }
    }

    /// The label under which `text` is masked as a whole, if its place calls for that.
    #[inline]
    pub(crate) fn label_for(self, text: &str) -> Option<&'static str> {
        match self {
            Self::Named(name) => name.label_for(text),
            Self::Blob if is_surely_base64(text) => Some(pseudonym::BLOB),
            _ => None,
        }
    }
}

/// Whether `text` is base64 and nothing else. It must have both cases of letter, or a hex id would pass.
fn is_surely_base64(text: &str) -> bool {
    let body = text.trim_end_matches('=');
    text.len() >= 24
        && text.len().is_multiple_of(4)
        && body.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'+' || byte == b'/')
        && body.contains(|c: char| c.is_ascii_uppercase())
        && body.contains(|c: char| c.is_ascii_lowercase())
}
