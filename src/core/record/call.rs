//! Calls, handoffs and their results.

use std::borrow::Cow;

use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::value::RawValue;

use super::{Identity, is_false};
use crate::fault::RecordedFaultKind;
use crate::json::Json;

/// The fields of a `call` or a `handoff`. A handoff is a call whose `tool` is an agent.
///
/// Fields that are absent, false or empty are not stored.
#[derive(Debug, Default, Deserialize)]
pub struct Call<'a> {
    /// Unique among the calls and handoffs of its stream.
    pub id: u64,
    /// How the call was made or learned of, such as `mcp`, `rest`, `a2a` or `transcript`.
    #[serde(borrow)]
    pub protocol: Cow<'a, str>,
    /// The JSON-RPC or HTTP method.
    pub method: Option<Cow<'a, str>>,
    /// The agent that sent a handoff, if that is known.
    pub from: Option<Cow<'a, str>>,
    /// The tool or operation. In a handoff this is the agent that it went to, and is stored as `agent`.
    #[serde(borrow, alias = "agent")]
    pub tool: Cow<'a, str>,
    /// The arguments, or a handoff's message. Absent if they were not captured.
    #[serde(borrow)]
    pub args: Option<&'a RawValue>,
    /// `args` is missing or incomplete.
    #[serde(default)]
    pub truncated: bool,
    /// Whom the call was made for.
    pub identity: Option<Cow<'a, Identity>>,
    /// The W3C trace id.
    pub trace_id: Option<Cow<'a, str>>,
    /// The caller's span.
    pub span_id: Option<Cow<'a, str>>,
    /// The fault that was injected into the call.
    pub fault: Option<Injected>,
    /// Why the relay's policy refused the call.
    pub refused: Option<Refusal>,
    /// A keyed digest of the MCP session id.
    pub session: Option<Cow<'a, str>>,
    /// Templates of a REST call's method and path, where `tool` does not show them.
    #[serde(default)]
    pub routes: Vec<String>,
    /// A keyed digest of the `Idempotency-Key` header.
    pub idempotency: Option<String>,
    /// The conversation in which a model asked for the call.
    pub conversation: Option<u64>,
}

impl Serialize for Call<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serialize_call(self, "tool", serializer)
    }
}

/// Writes the fields of a `handoff`.
pub(super) fn serialize_handoff<S: Serializer>(call: &Call<'_>, serializer: S) -> Result<S::Ok, S::Error> {
    serialize_call(call, "agent", serializer)
}

/// Writes `call` with its `tool` under `tool_key`. Serde's derive cannot choose a key at run time.
fn serialize_call<S: Serializer>(call: &Call<'_>, tool_key: &str, serializer: S) -> Result<S::Ok, S::Error> {
    // With no `..` here, a new field does not compile until it is written below.
    let Call {
        id,
        protocol,
        method,
        from,
        tool,
        args,
        truncated,
        identity,
        trace_id,
        span_id,
        fault,
        refused,
        session,
        routes,
        idempotency,
        conversation,
    } = call;
    let mut map = serializer.serialize_map(None)?;
    map.serialize_entry("id", id)?;
    map.serialize_entry("protocol", protocol)?;
    entry_if_some(&mut map, "method", method)?;
    entry_if_some(&mut map, "from", from)?;
    map.serialize_entry(tool_key, tool)?;
    entry_if_some(&mut map, "args", args)?;
    if *truncated {
        map.serialize_entry("truncated", truncated)?;
    }
    entry_if_some(&mut map, "identity", identity)?;
    entry_if_some(&mut map, "trace_id", trace_id)?;
    entry_if_some(&mut map, "span_id", span_id)?;
    entry_if_some(&mut map, "fault", fault)?;
    entry_if_some(&mut map, "refused", refused)?;
    entry_if_some(&mut map, "session", session)?;
    if !routes.is_empty() {
        map.serialize_entry("routes", routes)?;
    }
    entry_if_some(&mut map, "idempotency", idempotency)?;
    entry_if_some(&mut map, "conversation", conversation)?;
    map.end()
}

fn entry_if_some<M: SerializeMap>(map: &mut M, key: &str, value: &Option<impl Serialize>) -> Result<(), M::Error> {
    match value {
        Some(value) => map.serialize_entry(key, value),
        None => Ok(()),
    }
}

/// The fields of a `result`.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct CallResult<'a> {
    /// The `id` of the call that this result closes.
    pub call: u64,
    /// What the upstream did.
    pub outcome: Outcome,
    /// What the agent got, if that differs.
    #[serde(borrow, default, skip_serializing_if = "Option::is_none")]
    pub seen: Option<Seen<'a>>,
    /// The last state of a handoff's task.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state: Option<Cow<'a, str>>,
    /// Who is to blame, if the call failed.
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
    /// The reply came after the call was cancelled, and this is that call's second result.
    #[serde(default, skip_serializing_if = "is_false")]
    pub late: bool,
    /// The reply's JSON-RPC id matched the call's only as text, as `"1"` matches `1`.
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
    /// The id of the rule that injected the fault.
    pub rule: String,
    /// What the fault did, such as `lose_reply`.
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
    /// The upstream reported success.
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
    /// The upstream never saw the call.
    NotForwarded,
}

impl Outcome {
    /// The outcome that a transcript or a trace marks `step` with, in members such as `status` and `is_error`.
    ///
    /// The step's result is not looked at here. The judge reads that.
    pub(crate) fn marked_on(step: &Json) -> Self {
        let error = lowercase_member(step, &["error", "is_error", "isError"]);
        let has_error = !matches!(&*error, "" | "0" | "false" | "{}" | "[]");
        let status = lowercase_member(step, &["outcome", "status"]);
        match &*status {
            "timeout" | "timed_out" | "incomplete" | "in_progress" | "calling" | "running" => Self::Unanswered,
            "error" | "failed" | "failure" | "fail" => Self::ToolError,
            "canceled" => Self::Cancelled,
            "" if has_error => Self::ToolError,
            "" => Self::Ok,
            // The status may also be one of this enum's own words, such as `denied`.
            _ => match serde_json::from_value(status.into()) {
                Ok(Self::Ok) | Err(_) if has_error => Self::ToolError,
                Ok(named) => named,
                Err(_) => Self::Ok,
            },
        }
    }
}

/// The text, in lower case, of the first of `keys` that is neither null nor false in `object`. Empty if there is none.
fn lowercase_member(object: &Json, keys: &[&str]) -> String {
    let mut values = keys.iter().filter_map(|key| object.get(key));
    match values.find(|value| !matches!(value, Json::Null | Json::Bool(false))) {
        Some(value) => value.to_text().to_lowercase(),
        None => String::new(),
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
    /// Seamline's own relay.
    Relay,
}

#[cfg(test)]
mod tests {
    use crate::record::{Body, Entry};

    #[test]
    fn calls_and_handoffs_are_written_back_as_they_are_stored() {
        let shared = concat!(
            r#""args":{"n":1.50},"truncated":true,"identity":{"status":"absent"},"trace_id":"t","span_id":"s","#,
            r#""fault":{"rule":"r","inject":"lose_reply"},"refused":{"rule":"max_calls","reason":"no"}"#
        );
        let of_calls = r#""session":"d","routes":["GET /a"],"idempotency":"k","conversation":2"#;
        for (kind, fields) in [
            ("call", r#""tool":"refund""#.to_owned()),
            ("call", format!(r#""method":"m","tool":"refund",{shared},{of_calls}"#)),
            ("handoff", r#""agent":"billing""#.to_owned()),
            ("handoff", format!(r#""method":"m","from":"desk","agent":"billing",{shared}"#)),
        ] {
            let stored = format!(r#"{{"kind":"{kind}","id":1,"protocol":"p",{fields}}}"#);
            let entry = Entry::from(Body::parse(kind, &stored).unwrap());
            assert_eq!(serde_json::to_string(&entry).unwrap(), stored);
        }
    }
}
