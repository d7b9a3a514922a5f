//! A stored span, parsed.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::dialect;
use crate::json::Json;
use crate::record;

/// OpenInference's stand-in for content that it was told to hide.
const REDACTED: &str = "__REDACTED__";

/// One span, as the receiver stored it.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Span {
    /// The trace, in lower-case hex.
    #[serde(skip)]
    pub trace_id: String,
    /// The span's own id, in lower-case hex.
    #[serde(skip)]
    pub span_id: String,
    /// The id of the span that this one is part of. A root span has none.
    pub parent_id: Option<String>,
    pub(super) name: String,
    pub(super) start_ns: u64,
    pub(super) end_ns: u64,
    status: SpanStatus,
    attributes: BTreeMap<String, Json>,
    events: Vec<Event>,
    resource: BTreeMap<String, Json>,
}

/// The span that an item of an account rests on.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SpanRef {
    /// The span's index among the spans that the account was read from.
    pub index: usize,
    /// The trace, in lower-case hex.
    pub trace_id: String,
    /// The span's id, in lower-case hex.
    pub span_id: String,
    /// When the span began, in nanoseconds since the Unix epoch by the agent's clock.
    pub start_ns: u64,
    /// When the span ended, by the same clock.
    pub end_ns: u64,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
struct SpanStatus {
    code: String,
    message: Option<String>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
struct Event {
    attributes: BTreeMap<String, Json>,
}

impl Span {
    /// `None` if the record does not hold a span of the stored shape.
    pub fn parse(record: &record::Span<'_>) -> Option<Self> {
        let span = serde_json::from_str(record.span.get()).ok()?;
        Some(Self { trace_id: record.trace_id.to_string(), span_id: record.span_id.to_string(), ..span })
    }

    /// Whether the span shows an agent at work, rather than a handshake, a query or a web request.
    pub fn is_of_agent(&self) -> bool {
        let reading = dialect::read(self);
        reading.role.is_some_and(|role| role != dialect::Role::Other) || reading.reply.is_some()
    }

    pub(super) fn has(&self, key: &str) -> bool {
        self.attributes.contains_key(key)
    }

    /// An attribute that is text, and not empty.
    pub(super) fn text(&self, key: &str) -> Option<&str> {
        self.value(key)?.as_str()
    }

    pub(super) fn string(&self, key: &str) -> Option<String> {
        self.text(key).map(str::to_owned)
    }

    /// An attribute as it is, if it holds anything.
    pub(super) fn value(&self, key: &str) -> Option<&Json> {
        self.attributes.get(key).filter(|value| **value != Json::Null && !matches!(value.as_str(), Some("" | REDACTED)))
    }

    /// An attribute that is structured, whether as such or as JSON in a string.
    pub(super) fn json(&self, key: &str) -> Option<Json> {
        self.value(key).map(opened)
    }

    /// An attribute that is a whole number, or text that spells one.
    pub(super) fn count(&self, key: &str) -> Option<u64> {
        self.value(key)?.to_number()?.canonical().parse().ok()
    }

    /// The attributes whose keys start with `prefix`, by the rest of the key.
    pub(super) fn under<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = (&'a str, &'a Json)> {
        let from = self.attributes.range(prefix.to_owned()..);
        from.map_while(move |(key, value)| Some((key.strip_prefix(prefix)?, value)))
    }

    pub(super) fn intent(&self) -> Option<&str> {
        self.text("seamline.intent").or_else(|| self.resource.get("seamline.intent")?.as_str())
    }

    pub(super) fn failed(&self) -> bool {
        self.status.code == "error" || self.value("error.type").is_some()
    }

    /// The message of the last exception, else of the status unless that only repeats the type of error.
    pub(super) fn error(&self) -> Option<&str> {
        let thrown = self.events.iter().rev().find_map(|event| event.attributes.get("exception.message")?.as_str());
        thrown.or(self.status.message.as_deref().filter(|&message| Some(message) != self.text("error.type")))
    }
}

/// The object or array that a string holds; any other value as it is.
pub(super) fn opened(value: &Json) -> Json {
    let held = value.as_str().filter(|text| text.trim_start().starts_with(['{', '['])).and_then(Json::parse);
    held.unwrap_or_else(|| value.clone())
}
