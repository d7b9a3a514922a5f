//! Google's Agent Development Kit: its own tools, and the schema that it had before the conventions.

use super::{Reading, Role};
use crate::reported::Args;
use crate::telemetry::{Span, messages};

const ARGS: &str = "gcp.vertex.agent.tool_call_args";
const RESPONSE: &str = "gcp.vertex.agent.tool_response";

pub(super) fn read(span: &Span) -> Option<Reading> {
    // Only ADK's spans have such an attribute.
    span.under("gcp.vertex.agent.").next()?;
    if span.name == "call_llm" {
        let response = span.json("gcp.vertex.agent.llm_response");
        return Some(Reading {
            prompt: span.json("gcp.vertex.agent.llm_request").as_ref().and_then(messages::prompt),
            reply: response.and_then(|response| messages::reply(response.get("content")?)),
            ..Reading::of(Role::Model)
        });
    }
    // With content switched off, both are written as empty objects.
    let has_content = [ARGS, RESPONSE].iter().any(|key| span.text(key) != Some("{}"));
    let captured = |key| if has_content { span.json(key) } else { None };
    Some(match span.text("gen_ai.tool.name")? {
        // This span sums up parallel calls, each of which has a span of its own.
        "(merged tools)" => Reading::of(Role::Other),
        "transfer_to_agent" => {
            let args = captured(ARGS).or_else(|| span.json("gen_ai.tool.call.arguments"));
            match args.as_ref().and_then(|args| args.get("agent_name")) {
                Some(to) => Reading { name: Some(to.to_text()), ..Reading::of(Role::Handoff) },
                None => Reading::of(Role::Other),
            }
        }
        _ => Reading {
            args: captured(ARGS).map(Args::from_span),
            result: captured(RESPONSE),
            mcp: span.text("gen_ai.tool.type").is_some_and(|kind| kind.eq_ignore_ascii_case("McpTool")),
            ..Reading::default()
        },
    })
}
