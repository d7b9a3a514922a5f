//! The Vercel AI SDK: the parts of its model messages and of its UI messages, from version 4 on.

use crate::chat::fields::{first, is_true, kind, label, member};
use crate::chat::{CallPart, Part, ToolResult, fields};
use crate::json::Json;
use crate::record::Outcome;
use crate::reported::Args;

pub(super) const ASIDES: [&str; 6] =
    ["step-start", "source", "source-url", "source-document", "redacted-reasoning", "reasoning-file"];

pub(super) fn read(part: &Json) -> Option<Vec<Part>> {
    let name = if kind(part) == "dynamic-tool" { "" } else { kind(part).strip_prefix("tool-")? };
    // Only a UI part has a state, which tells the part of a tool named `result` from a result.
    if member(part, "state").is_some() {
        let tool = match label(part, &["tool_name"]) {
            Some(tool) => tool,
            None if name.is_empty() => return None,
            None => name.to_owned(),
        };
        return Some(vec![Part::Call(ui_call(part, tool)?)]);
    }
    Some(vec![match name {
        "invocation" => Part::Call(invocation(member(part, "tool_invocation")?)?),
        "call" => Part::Call(fields::call(part)?),
        "result" => Part::Result(result(part)),
        "error" => Part::Result(ToolResult { outcome: Outcome::ToolError, ..fields::result(part) }),
        "output-denied" => Part::Result(ToolResult { id: label(part, &["tool_call_id"]), ..ToolResult::declined() }),
        "approval-request" => Part::ApprovalRequest {
            id: label(part, &["approval_id"])?,
            call: label(member(part, "tool_call").unwrap_or(part), &["tool_call_id"])?,
        },
        "approval-response" => {
            Part::ApprovalAnswer { request: label(part, &["approval_id"])?, granted: is_true(part, "approved") }
        }
        _ => return None,
    }])
}

/// One of version 4's `toolInvocations`.
pub(in crate::chat) fn invocation(entry: &Json) -> Option<CallPart> {
    let mut part = fields::call(entry)?;
    match label(entry, &["state"]).as_deref() {
        Some("partial-call") => part.call.args = Args::NotCaptured,
        Some("call") => {}
        None if entry.get("result").is_none() => {}
        _ => part.set_result(result(entry)),
    }
    Some(part)
}

/// A UI part holds a call and all that has come of it.
fn ui_call(part: &Json, tool: String) -> Option<CallPart> {
    let held = |name| member(part, name).cloned().unwrap_or(Json::Null);
    let approval = member(part, "approval").filter(|approval| member(approval, "approved").is_some());
    let granted = approval.map(|approval| is_true(approval, "approved"));
    let state = label(part, &["state"])?;
    let result = match &*state {
        "output-available" if is_true(part, "preliminary") => {
            Some(ToolResult::new(held("output"), Outcome::Unanswered))
        }
        "output-available" => Some(ToolResult::new(held("output"), Outcome::Ok)),
        "output-error" => Some(ToolResult::new(held("error_text"), Outcome::ToolError)),
        "output-denied" => Some(ToolResult::declined()),
        "approval-requested" => Some(ToolResult::awaiting_approval()),
        "approval-responded" if granted == Some(false) => Some(ToolResult::declined()),
        "approval-responded" | "input-available" | "input-streaming" => None,
        _ => return None,
    };
    let args =
        if state == "input-streaming" { None } else { first(part, &["input", "raw_input"]).map(fields::arguments) };
    let mut call = CallPart { granted, ..CallPart::new(label(part, &["tool_call_id"]), tool, args) };
    if let Some(result) = result {
        call.set_result(result);
    }
    Some(call)
}

/// From version 5 on, the output of a model message is wrapped in an object that says what it is.
fn result(part: &Json) -> ToolResult {
    let mut result = fields::result(part);
    let Some(output) = member(part, "output") else {
        result.content = member(part, "result").cloned().unwrap_or(result.content);
        return result;
    };
    let value = output.get("value");
    result.content = match (kind(output), value) {
        ("text" | "json" | "error-text" | "error-json", Some(value)) => value.clone(),
        ("content", Some(blocks)) => fields::flatten(blocks),
        ("execution-denied", _) => ToolResult::declined().content,
        _ => output.clone(),
    };
    match kind(output) {
        "error-text" | "error-json" => result.outcome = Outcome::ToolError,
        "execution-denied" => result.outcome = Outcome::Denied,
        _ => {}
    }
    if is_true(part, "preliminary") {
        return ToolResult { outcome: Outcome::Unanswered, ..result.interim() };
    }
    result
}
