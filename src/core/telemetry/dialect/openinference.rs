//! Arize's OpenInference.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

use super::{Reading, Role, Usage};
use crate::json::Json;
use crate::reported::Args;
use crate::telemetry::{Span, messages};

pub(super) fn read(span: &Span) -> Option<Reading> {
    let kind = span.text("openinference.span.kind")?.to_ascii_uppercase();
    let input = span.json("input.value");
    let output = span.json("output.value");
    if kind == "TOOL" {
        return Some(tool(span, input, output));
    }
    // The steps of a chain pass text around too, but only at its ends is that the user's or meant for them.
    let outermost = kind == "AGENT" || (kind == "CHAIN" && span.parent_id.is_none());
    let read = |value: Option<Json>, flat: &str, pick: fn(&Json) -> Option<String>| match value {
        Some(Json::String(text)) if outermost && !text.starts_with('{') => Some(text),
        value => value.as_ref().and_then(pick).or_else(|| pick(&messages::flattened(span, flat, "message."))),
    };
    Some(Reading {
        role: match &*kind {
            "LLM" | "EMBEDDING" => Some(Role::Model),
            "AGENT" => Some(Role::Agent),
            _ => None,
        },
        name: span.string("agent.name").or(span.string("graph.node.id")),
        usage: Usage::at(span, "llm.model_name", "llm.token_count.prompt", "llm.token_count.completion"),
        prompt: read(input, "llm.input_messages.", messages::prompt),
        reply: read(output, "llm.output_messages.", messages::reply),
        ..Reading::default()
    })
}

fn tool(span: &Span, input: Option<Json>, output: Option<Json>) -> Reading {
    if !span.has("tool.name")
        && let Some(to) = span.name.strip_prefix("handoff to ")
    {
        return Reading { name: Some(to.to_owned()), ..Reading::of(Role::Handoff) };
    }
    let in_metadata = || Some(span.json("metadata")?.get("lc_tool_call_id")?.to_text());
    Reading {
        name: span.string("tool.name"),
        call_id: span.string("tool.id").or_else(in_metadata),
        args: input.map(|input| args(span, input)),
        result: output,
        ..Reading::of(Role::Tool)
    }
}

/// For smolagents the input is the Python call: `args`, `kwargs` and a flag of the framework's own.
fn args(span: &Span, input: Json) -> Args {
    let (Some(Json::Array(positional)), Some(named @ Json::Object(_))) = (input.get("args"), input.get("kwargs"))
    else {
        return Args::from_span(input);
    };
    let names = span.text("tool.parameters").map(parameter_names).unwrap_or_default();
    let is_wrapping = |name| matches!(name, "args" | "kwargs" | "sanitize_inputs_outputs");
    let is_a_parameter = names.iter().any(|name| name == "kwargs") && input.get("sanitize_inputs_outputs").is_none();
    if is_a_parameter || !input.members().all(|(name, _)| is_wrapping(name)) {
        return Args::from_span(input);
    }
    let is_declared = |(name, _): (&str, _)| names.is_empty() || names.iter().any(|known| known == name);
    match &positional[..] {
        // smolagents takes a lone dictionary of the tool's parameters for its arguments.
        [only @ Json::Object(_)] if named.members().count() == 0 && only.members().all(is_declared) => {
            Args::Captured(only.clone())
        }
        _ => Args::of_python_call(positional, named, &names),
    }
}

/// The names in a map of parameters, or in a JSON Schema's `properties`, in the order that they are written.
fn parameter_names(parameters: &str) -> Vec<String> {
    let members: BTreeMap<String, &RawValue> = serde_json::from_str(parameters).unwrap_or_default();
    let is_schema = members.get("type").is_some_and(|kind| kind.get() == r#""object""#);
    if is_schema {
        return members.get("properties").map(|properties| parameter_names(properties.get())).unwrap_or_default();
    }
    // Each value is a slice of the text, so sorting by address restores the order of writing.
    let mut members: Vec<_> = members.into_iter().collect();
    members.sort_by_key(|(_, value)| value.get().as_ptr());
    members.into_iter().map(|(name, _)| name).collect()
}
