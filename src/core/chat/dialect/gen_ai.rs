//! The message parts of OpenTelemetry's conventions for generative AI. Their `tool_call` is LangChain's too.

use crate::chat::fields::{kind, label};
use crate::chat::{Part, ToolResult, fields};
use crate::json::Json;

pub(super) const ASIDES: [&str; 2] = ["blob", "uri"];

pub(super) fn read(part: &Json) -> Option<Vec<Part>> {
    if !matches!(kind(part), "tool_call_response" | "server_tool_call_response") {
        return None;
    }
    Some(vec![Part::Result(ToolResult { id: label(part, &["id"]), ..fields::result(part) })])
}
