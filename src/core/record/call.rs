//! Calls, handoffs and their results.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{Identity, is_false};
use crate::fault::RecordedFaultKind;
use crate::json::Json;

/// The fields of a `call`.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Call<'a> {
    /// Unique in its stream.
    pub id: u64,
    /// `mcp`, `rest` or `transcript`.
    #[serde(borrow)]
    pub protocol: Cow<'a, str>,
    /// The JSON-RPC or HTTP method.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub method: Option<Cow<'a, str>>,
    /// The tool or operation.
    #[serde(borrow)]
    pub tool: Cow<'a, str>,
    /// The arguments; absent if they were not captured.
    #[serde(borrow, default, skip_serializing_if = "Option::is_none")]
    pub args: Option<&'a RawValue>,
    /// `args` is missing or incomplete.
    #[serde(default, skip_serializing_if = "is_false")]
    pub truncated: bool,
    /// Whom it was made for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub identity: Option<Cow<'a, Identity>>,
    /// The W3C trace id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trace_id: Option<Cow<'a, str>>,
    /// The caller's span.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub span_id: Option<Cow<'a, str>>,
    /// The fault that it was hit by.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fault: Option<Injected>,
    /// Why the relay's policy refused it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub refused: Option<Refusal>,
    /// A keyed digest of the MCP session id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<Cow<'a, str>>,
    /// Templates of a REST call's method and path, where `tool` does not show them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub routes: Vec<String>,
    /// A keyed digest of its `Idempotency-Key` header.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub idempotency: Option<String>,
}

/// The fields of a `handoff`.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Handoff<'a> {
    /// Unique among the calls and handoffs of its stream.
    pub id: u64,
    /// `a2a`, or what an in-process bus calls itself.
    #[serde(borrow)]
    pub protocol: Cow<'a, str>,
    /// The JSON-RPC method, or its like.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub method: Option<Cow<'a, str>>,
    /// Who sent it, if that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<Cow<'a, str>>,
    /// Whom it went to.
    #[serde(borrow)]
    pub agent: Cow<'a, str>,
    /// The message; absent if it was not captured.
    #[serde(borrow, default, skip_serializing_if = "Option::is_none")]
    pub args: Option<&'a RawValue>,
    /// `args` is missing or incomplete.
    #[serde(default, skip_serializing_if = "is_false")]
    pub truncated: bool,
    /// Whom it was made for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub identity: Option<Cow<'a, Identity>>,
    /// The W3C trace id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trace_id: Option<Cow<'a, str>>,
    /// The caller's span.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub span_id: Option<Cow<'a, str>>,
    /// The fault that it was hit by.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fault: Option<Injected>,
    /// Why the relay's policy refused it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub refused: Option<Refusal>,
}

/// The fields of a `result`.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct CallResult<'a> {
    /// The `id` of the call that it closes.
    pub call: u64,
    /// What the upstream did.
    pub outcome: Outcome,
    /// What the agent got, if that differs.
    #[serde(borrow, default, skip_serializing_if = "Option::is_none")]
    pub seen: Option<Seen<'a>>,
    /// The last state of a handoff's task.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state: Option<Cow<'a, str>>,
    /// Whose failure it was.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blame: Option<Party>,
    /// The HTTP status.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    /// What went wrong, where `result` does not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<Cow<'a, str>>,
    /// The reply.
    #[serde(borrow, default, skip_serializing_if = "Option::is_none")]
    pub result: Option<&'a RawValue>,
    /// The reply was too large to keep.
    #[serde(default, skip_serializing_if = "is_false")]
    pub truncated: bool,
    /// It came after the call was cancelled, and is that call's second result.
    #[serde(default, skip_serializing_if = "is_false")]
    pub late: bool,
    /// Its JSON-RPC id matched the call's only as text.
    #[serde(default, skip_serializing_if = "is_false")]
    pub loose_id: bool,
    /// `result` is the data of a stream's events, one a line.
    #[serde(default, skip_serializing_if = "is_false")]
    pub events: bool,
    /// Microseconds since the call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub duration_us: Option<u64>,
}

/// What an agent got in place of what the upstream did.
#[derive(Debug, Serialize, Deserialize)]
pub struct Seen<'a> {
    /// How the call seemed to end.
    pub outcome: Outcome,
    /// The reply.
    #[serde(borrow, default, skip_serializing_if = "Option::is_none")]
    pub result: Option<&'a RawValue>,
}

/// A fault that hit a call.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Injected {
    /// The id of its rule.
    pub rule: String,
    /// What it did, such as `lose_reply`.
    pub inject: RecordedFaultKind,
}

/// A rule that a relay enforced on a call. Unlike a fault, it is the agent's doing.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Refusal {
    /// Such as `max_calls` or `tool_blocklist`.
    pub rule: String,
    /// What the agent was told.
    pub reason: String,
}

/// What the upstream did with a call.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// It reported success.
    Ok,
    /// The tool reported a failure.
    ToolError,
    /// The request was rejected below the tool.
    ProtocolError,
    /// The caller was not allowed.
    Denied,
    /// The connection failed.
    TransportError,
    /// The client gave up.
    Cancelled,
    /// No readable answer came.
    #[default]
    Unanswered,
    /// The upstream never saw it.
    NotForwarded,
}

impl Outcome {
    /// The outcome that a transcript or a trace marks a step with, beside its result. The judge reads the result.
    pub fn marked_on(step: &Json) -> Self {
        let member = |key: &&str| step.get(key).filter(|value| !matches!(value, Json::Null | Json::Bool(false)));
        let text = |keys: &[&str]| keys.iter().find_map(member).map(|value| value.to_text().to_lowercase());
        let error = text(&["error", "is_error", "isError"]).unwrap_or_default();
        let has_error = !matches!(&*error, "" | "0" | "false" | "{}" | "[]");
        let status = text(&["outcome", "status"]).unwrap_or_default();
        match &*status {
            "timeout" | "timed_out" | "incomplete" | "in_progress" | "calling" | "running" => Self::Unanswered,
            "error" | "failed" | "failure" | "fail" => Self::ToolError,
            "canceled" => Self::Cancelled,
            _ => match serde_json::from_value(status.into()) {
                Ok(Self::Ok) | Err(_) if has_error => Self::ToolError,
                Ok(named) => named,
                Err(_) => Self::Ok,
            },
        }
    }
}

/// Who a failure belongs to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Party {
    /// The client.
    Agent,
    /// The server, or the way to it.
    Upstream,
    /// A fault.
    Injected,
    /// A rule that the relay was asked to enforce.
    Policy,
    /// Seamline.
    Relay,
}
