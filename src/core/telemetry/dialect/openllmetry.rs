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
        result: output.map(|output| output.get("kwargs").and(output.get("output")).map_or(output.clone(), opened)),
        ..Reading::of(Role::Tool)
    })
}

fn args(input: Json) -> Args {
    match (input.get("input_str"), input.get("args").zip(input.get("kwargs"))) {
        (Some(text), _) => {
            Args::from_span(opened(input.get("inputs").filter(|named| **named != Json::Null).unwrap_or(text)))
        }
        // The `@tool` decorator, where positional arguments have no names.
        (None, Some((positional, named))) => Args::of_python_call(positional.items(), named, &[]),
        (None, None) => Args::from_span(input),
    }
}
