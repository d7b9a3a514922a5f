//! Reads the calls that an agent lists by itself: in the trace of its reply, or through the control API.

use super::{ReportedCall, ReportedKind};
use crate::json::Json;
use crate::record::Outcome;

impl ReportedCall {
    /// The calls in a trace, which is a list of steps or a single step.
    ///
    /// Gives `None` if the trace has items and none is a call. A trace in an unknown shape must not be taken to say
    /// that no call was made.
    pub fn all_in_trace(trace: &Json) -> Option<Vec<Self>> {
        let steps = match trace {
            Json::Array(_) | Json::Null => trace.items(),
            lone => std::slice::from_ref(lone),
        };
        let calls: Vec<_> = steps.iter().filter_map(Self::from_trace_step).collect();
        if calls.is_empty() && !steps.is_empty() {
            return None;
        }
        Some(calls)
    }

    /// Reads one step of a trace, in any of the shapes that agents commonly use.
    ///
    /// A bare string is the name of a tool. Gives `None` for a step that names neither a tool nor an agent.
    pub fn from_trace_step(step: &Json) -> Option<Self> {
        let (kind, tool) = if let Some(tool) = text(step, &["tool", "tool_name"]) {
            (ReportedKind::Tool, tool)
        } else if let Some(agent) = text(step, &["agent", "to"]) {
            (ReportedKind::Handoff { from: text(step, &["from"]) }, agent)
        } else {
            (ReportedKind::Tool, text(step, &["name"]).or_else(|| step.as_str().map(str::to_owned))?)
        };
        let error = text(step, &["error", "is_error", "isError"]);
        Some(Self {
            id: None,
            kind,
            tool,
            args: member(step, &["args", "arguments", "input", "message"]).map(arguments).into(),
            result: member(step, &["result", "output"]).cloned(),
            error: error.filter(|error| !matches!(error.as_str(), "" | "0" | "{}" | "[]")),
            outcome: Outcome::marked_on(step),
        })
    }
}

/// The episode that a step says it belongs to.
pub fn episode_named_by(step: &Json) -> Option<String> {
    text(step, &["episode"])
}

/// The first of the members `names` that is neither null nor false, in `step` or else in its `function`.
fn member<'a>(step: &'a Json, names: &[&str]) -> Option<&'a Json> {
    let find_in = |object: &'a Json| {
        names.iter().filter_map(|name| object.get(name)).find(|value| !matches!(value, Json::Null | Json::Bool(false)))
    };
    find_in(step).or_else(|| find_in(step.get("function")?))
}

fn text(step: &Json, names: &[&str]) -> Option<String> {
    member(step, names).map(Json::to_text)
}

/// Unwraps arguments that are written as a JSON object in a string, as chat APIs give them.
fn arguments(written: &Json) -> Json {
    match written.as_str().and_then(Json::parse) {
        Some(object @ Json::Object(_)) => object,
        _ => written.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Option<ReportedCall> {
        ReportedCall::from_trace_step(&Json::parse(text).unwrap())
    }

    #[test]
    fn steps_are_read_in_the_shapes_that_agents_use() {
        let read = |text| read(text).map(|call| (call.kind, call.tool, call.args.captured().is_some(), call.outcome));
        let refund = |has_args, outcome| Some((ReportedKind::Tool, "refund".to_owned(), has_args, outcome));
        assert_eq!(read(r#""refund""#), refund(false, Outcome::Ok));
        assert_eq!(
            read(r#"{"tool":"refund","name":"step 1","outcome":"success","error":null}"#),
            refund(false, Outcome::Ok)
        );
        assert_eq!(
            read(r#"{"function":{"name":"refund","arguments":"{}"},"status":"Failed"}"#),
            refund(true, Outcome::ToolError)
        );
        assert_eq!(read(r#"{"name":"refund","outcome":"denied"}"#), refund(false, Outcome::Denied));
        assert_eq!(read(r#"{"name":"refund","error":""}"#), refund(false, Outcome::Ok));
        assert_eq!(read(r#"{"thought":"I should refund."}"#), None);
    }

    #[test]
    fn a_step_that_names_an_agent_and_no_tool_is_a_handoff() {
        let handoff = read(r#"{"name":"step 1","from":"desk","to":"billing"}"#).unwrap();
        assert_eq!(handoff.kind, ReportedKind::Handoff { from: Some("desk".into()) });
        assert_eq!(handoff.tool, "billing");
        assert_eq!(read(r#"{"agent":"billing","tool":"refund"}"#).unwrap().kind, ReportedKind::Tool);
    }

    #[test]
    fn a_trace_that_cannot_be_read_does_not_say_that_no_call_was_made() {
        let count = |text| ReportedCall::all_in_trace(&Json::parse(text).unwrap()).map(|calls| calls.len());
        assert_eq!(["[]", "null", r#"{"tool":"refund"}"#].map(count), [Some(0), Some(0), Some(1)]);
        assert_eq!([r#"[{"action":"refund"}]"#, r#"{"steps":[]}"#].map(count), [None, None]);
    }
}
