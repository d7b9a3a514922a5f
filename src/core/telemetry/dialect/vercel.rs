//! The Vercel AI SDK's own `ai.*` attributes, from before it took up the conventions.

use super::{Reading, Role, Usage};
use crate::reported::Args;
use crate::telemetry::{Span, messages};

pub(super) fn read(span: &Span) -> Option<Reading> {
    let operation = span.text("ai.operationId")?;
    if operation == "ai.toolCall" {
        return Some(Reading {
            name: span.string("ai.toolCall.name"),
            call_id: span.string("ai.toolCall.id"),
            args: span.json("ai.toolCall.args").map(Args::from_span),
            result: span.json("ai.toolCall.result"),
            ..Reading::of(Role::Tool)
        });
    }
    let is_request = [".doGenerate", ".doStream", ".doEmbed"].iter().any(|step| operation.ends_with(step));
    let prompt = span.json("ai.prompt").or_else(|| span.json("ai.prompt.messages"));
    let plain = || prompt.as_ref()?.get("prompt")?.as_str().map(str::to_owned);
    let is_final = span.text("ai.response.finishReason") != Some("tool-calls");
    Some(Reading {
        name: span.string("ai.telemetry.functionId"),
        usage: Usage::at(span, "ai.response.model", "ai.usage.inputTokens", "ai.usage.outputTokens").or(Usage::at(
            span,
            "ai.model.id",
            "ai.usage.promptTokens",
            "ai.usage.completionTokens",
        )),
        prompt: prompt.as_ref().and_then(messages::prompt).or_else(plain),
        reply: if is_final { span.string("ai.response.text").or(span.string("ai.response.object")) } else { None },
        ..Reading::of(if is_request { Role::Model } else { Role::Agent })
    })
}
