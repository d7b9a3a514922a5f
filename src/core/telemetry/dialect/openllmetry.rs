//! Traceloop's OpenLLMetry, which wraps inputs and outputs in the callback's own arguments.

use super::{Reading, Role};
use crate::json::Json;
use crate::reported::Args;
use crate::telemetry::span::opened;
use crate::telemetry::{Span, messages};

pub(super) fn read(span: &Span) -> Option<Reading> {
    if span.has("llm.request.type") {
        return Some(Reading {
            prompt: messages::prompt(&messages::flattened(span, "gen_ai.prompt.", "")),
            reply: messages::reply(&messages::flattened(span, "gen_ai.completion.", "")),
            ..Reading::of(Role::Model)
        });
    }
    let kind = span.text("traceloop.span.kind")?;
    let input = span.json("traceloop.entity.input").or_else(|| span.json("gen_ai.tool.call.arguments"));
    let output = span.json("traceloop.entity.output").or_else(|| span.json("gen_ai.tool.call.result"));
    if kind != "tool" {
        return Some(Reading {
            prompt: input.and_then(|input| messages::prompt(input.get("inputs")?)),
            reply: output.and_then(|output| messages::reply(output.get("outputs")?)),
            ..Reading::default()
        });
    }
    Some(Reading {
        name: span.string("gen_ai.tool.name").or(span.string("traceloop.entity.name")),
        call_id: input.as_ref().and_then(|input| input.get("kwargs")?.get("tool_call_id")?.as_str()).map(Into::into),
        args: input.map(args),
        result: output.map(result),
        ..Reading::of(Role::Tool)
    })
}

fn args(input: Json) -> Args {
    // LangChain's callback has the arguments as text, and may have them by name too.
    if let Some(text) = input.get("input_str") {
        let named = input.get("inputs").filter(|named| **named != Json::Null);
        return Args::from_span(opened(named.unwrap_or(text)));
    }
    // The `@tool` decorator, where positional arguments have no names.
    if let Some(positional) = input.get("args")
        && let Some(named) = input.get("kwargs")
    {
        return Args::of_python_call(positional.items(), named, &[]);
    }
    Args::from_span(input)
}

/// What the tool returned. LangChain's callback has it as `output`, beside its own `kwargs`.
fn result(output: Json) -> Json {
    match output.get("output") {
        Some(returned) if output.get("kwargs").is_some() => opened(returned),
        _ => output,
    }
}
