//! Anthropic's Messages API.

use crate::chat::fields::{kind, label, member};
use crate::chat::{Part, ToolResult, fields};
use crate::json::Json;
use crate::record::Outcome;

pub(super) const ASIDES: [&str; 11] = [
    "thinking",
    "redacted_thinking",
    "incomplete_thinking",
    "image",
    "document",
    "search_result",
    "container_upload",
    "fallback",
    "mcp_tool_listing",
    "tool_addition",
    "tool_removal",
];

/// Goes by the ending of the type, since hosted tools have types such as `mcp_tool_use`.
pub(super) fn read(block: &Json) -> Option<Vec<Part>> {
    if kind(block).ends_with("tool_use") {
        let mut part = fields::call(block)?;
        // A block that was put together from a stream has its input in `partial_json`, and it may stop short.
        if part.call.args.captured().is_none_or(fields::is_blank)
            && let Some(streamed) = label(block, &["partial_json"])
        {
            part.call.args = Json::parse(&streamed).into();
        }
        return Some(vec![Part::Call(part)]);
    }
    if kind(block).ends_with("tool_result") {
        return Some(vec![Part::Result(result(block))]);
    }
    None
}

fn result(block: &Json) -> ToolResult {
    let mut result = fields::result(block);
    result.is_interim = label(block, &["status"]).is_some_and(|status| status == "running");
    let has_failed = |content: &Json| {
        kind(content).ends_with("_error") || label(content, &["return_code"]).is_some_and(|code| code != "0")
    };
    if result.outcome == Outcome::Ok && member(block, "content").is_some_and(has_failed) {
        result.outcome = Outcome::ToolError;
    }
    result
}
