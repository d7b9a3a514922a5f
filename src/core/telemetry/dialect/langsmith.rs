//! LangSmith's OpenTelemetry mode, which puts every run's inputs and outputs in a prompt and a completion.

use super::{Reading, Role};
use crate::reported::Args;
use crate::telemetry::{Span, messages};

pub(super) fn read(span: &Span) -> Option<Reading> {
    let kind = span.text("langsmith.span.kind")?;
    let inputs = span.json("gen_ai.prompt");
    let outputs = span.json("gen_ai.completion");
    if kind.eq_ignore_ascii_case("tool") {
        // A tool that raised has empty outputs.
        let outputs = if span.text("gen_ai.completion") == Some("{}") { None } else { outputs };
        return Some(Reading {
            args: inputs.map(Args::from_span),
            result: outputs.map(|outputs| outputs.get("output").unwrap_or(&outputs).clone()),
            ..Reading::of(Role::Tool)
        });
    }
    Some(Reading {
        role: if kind.eq_ignore_ascii_case("llm") { Some(Role::Model) } else { None },
        prompt: inputs.as_ref().and_then(messages::prompt),
        reply: outputs.as_ref().and_then(messages::reply),
        ..Reading::default()
    })
}
