//! What the agent's own telemetry says, kept as received so that a later judge can read it better.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

/// The fields of a `span`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Span<'a> {
    /// The W3C trace id, in lower-case hex.
    #[serde(borrow)]
    pub trace_id: Cow<'a, str>,
    /// The span's id, in lower-case hex.
    #[serde(borrow)]
    pub span_id: Cow<'a, str>,
    /// The rest of the span, in the shape that `docs/otlp.md` gives.
    #[serde(borrow)]
    pub span: &'a RawValue,
}

/// The fields of a `log` or a `metric`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Signal<'a> {
    /// The W3C trace id, if it has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trace_id: Option<Cow<'a, str>>,
    /// The rest of the log record or metric. The masker recognises its shape by the key `signal`.
    #[serde(borrow, rename = "signal")]
    pub content: &'a RawValue,
}
