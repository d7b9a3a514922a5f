//! Arize's OpenInference.

use super::{Reading, Role, Usage};
use crate::json::Json;
use crate::telemetry::{Args, Span, messages};

pub(super) fn read(span: &Span) -> Option<Reading> {
    let kind = span.text("openinference.span.kind")?.to_ascii_uppercase();
    let (input, output) = (span.json("input.value"), span.json("output.value"));
    if kind == "TOOL" {
        return Some(tool(span, input, output));
    }
    // The steps of a chain pass text around too, but only at its ends is that the user's or meant for them.
    let outermost = kind == "AGENT" || kind == "CHAIN" && span.parent_id.is_none();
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
    if let Some(to) = span.name.strip_prefix("handoff to ").filter(|_| !span.has("tool.name")) {
        return Reading { name: Some(to.to_owned()), ..Reading::of(Role::Handoff) };
    }
    let in_metadata = || Some(span.json("metadata")?.get("lc_tool_call_id")?.to_text());
    Reading {
        name: span.string("tool.name"),
        call_id: span.string("tool.id").or_else(in_metadata),
        args: input.map(Args::new),
        result: output,
        ..Reading::of(Role::Tool)
    }
}
