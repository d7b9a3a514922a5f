//! OpenTelemetry's GenAI conventions.

use super::{Reading, Role, Usage};
use crate::reported::Args;
use crate::telemetry::{Span, messages};

pub(super) fn read(span: &Span) -> Option<Reading> {
    let agent = span.string("gen_ai.agent.name");
    if let Some(to) = span.string("gen_ai.transfer.target.name").or(span.string("gen_ai.handoff.to_agent")) {
        let from = span.string("gen_ai.handoff.from_agent").or(agent);
        return Some(Reading { name: Some(to), from, ..Reading::of(Role::Handoff) });
    }
    // Names are `OPERATION SUBJECT`, which is all that some hand-made spans have.
    let (verb, subject) = span.name.split_once(' ').map_or((&*span.name, None), |(verb, rest)| (verb, Some(rest)));
    let operation = match span.text("gen_ai.operation.name") {
        Some(operation) => operation,
        None if span.has("gen_ai.tool.name") => "execute_tool",
        None if span.under("gen_ai.").next().is_some() => verb,
        None => "",
    };
    let subject = if verb == operation { subject.map(str::to_owned) } else { None };

    let spoken = Reading {
        prompt: span.json("gen_ai.input.messages").as_ref().and_then(messages::prompt),
        reply: span.json("gen_ai.output.messages").as_ref().and_then(messages::reply),
        usage: Usage::at(span, "gen_ai.response.model", "gen_ai.usage.input_tokens", "gen_ai.usage.output_tokens").or(
            Usage::at(span, "gen_ai.request.model", "gen_ai.usage.prompt_tokens", "gen_ai.usage.completion_tokens"),
        ),
        ..Reading::default()
    };
    Some(match operation {
        "execute_tool" => Reading {
            name: span.string("gen_ai.tool.name").or(subject),
            call_id: span.string("gen_ai.tool.call.id"),
            args: span.json("gen_ai.tool.call.arguments").map(Args::from_span),
            result: span.json("gen_ai.tool.call.result"),
            ..Reading::of(Role::Tool)
        },
        "chat" | "generate_content" | "text_completion" | "embeddings" => Reading { role: Some(Role::Model), ..spoken },
        "invoke_agent" => Reading { role: Some(Role::Agent), name: agent.or(subject), ..spoken },
        _ => spoken,
    })
}
