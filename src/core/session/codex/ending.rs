//! The events in which Codex says how a command, a patch or a call of an MCP tool ended.

use crate::json::Json;
use crate::record::Outcome;
use crate::reported::ReportedCall;
use crate::script::ScriptCall;
use crate::session::account::new_call;
use crate::session::open_calls::was_stopped;
use crate::session::{member, text, whole_number, without_media};

/// A call that has ended.
pub(super) struct Ending {
    /// The call as the model would have made it outside a script, with its result.
    pub call: ReportedCall,
    /// What it did, if it is a command or a patch.
    pub work: Option<Work>,
}

/// What a script and an event have in common, since their ids differ.
#[derive(PartialEq, Eq)]
pub(super) enum Work {
    Command(String),
    Patch,
}

impl Work {
    /// What a script that makes these calls does, if it is one command or one patch that is written out in full.
    pub(super) fn of_script(calls: &[ScriptCall]) -> Option<Self> {
        match calls {
            [ScriptCall::Command(command)] if command.starts_with("apply_patch") => Some(Self::Patch),
            [ScriptCall::Command(command)] => Some(Self::Command(command.clone())),
            [ScriptCall::Patch(_)] => Some(Self::Patch),
            _ => None,
        }
    }
}

impl Ending {
    /// The ending that `event` tells of, under its present name or its earlier one.
    pub(super) fn read(event: &Json) -> Option<Self> {
        match text(event, "type") {
            "CommandExecution" | "exec_command_end" => Some(command(event)),
            "FileChange" | "patch_apply_end" => Some(patch(event)),
            "McpToolCall" | "mcp_tool_call_end" => Some(mcp_call(event)),
            "DynamicToolCall" => {
                let content = without_media(member(event, "content_items"));
                let call = ended(event, text(event, "tool"), member(event, "arguments"), content);
                Some(Self { call, work: None })
            }
            _ => None,
        }
    }
}

/// The id of the call that `event` is about.
pub(super) fn id(event: &Json) -> &str {
    event.get("call_id").and_then(Json::as_str).unwrap_or(text(event, "id"))
}

fn command(event: &Json) -> Ending {
    let words: Vec<_> = member(event, "command").items().iter().filter_map(Json::as_str).collect();
    let (line, written) = match words[..] {
        [_shell, "-lc" | "-c" | "-Command", line] => (line.to_owned(), line.into()),
        _ => (words.join(" "), member(event, "command").clone()),
    };
    let exit_code: Option<i64> = whole_number(member(event, "exit_code"));
    let content = match exit_code {
        Some(code) => format!("Exit code: {code}\n{}", printed(event)),
        None => printed(event),
    };
    let mut call = ended(event, "exec_command", &Json::object([("cmd", written)]), Json::String(content));
    call.outcome = match exit_code {
        _ if call.outcome == Outcome::Denied => Outcome::Denied,
        Some(code) if was_stopped(code) => Outcome::Cancelled,
        Some(0) | None => call.outcome,
        Some(_) => Outcome::ToolError,
    };
    Ending { call, work: Some(Work::Command(line)) }
}

/// The event has the changes and not the patch, so a patch is written from them.
fn patch(event: &Json) -> Ending {
    let mut patch = String::from("*** Begin Patch\n");
    for (file, change) in member(event, "changes").members() {
        let (verb, body) = match text(change, "type") {
            "add" => ("Add", text(change, "content")),
            "delete" => ("Delete", ""),
            _ => ("Update", text(change, "unified_diff")),
        };
        patch.push_str(&format!("*** {verb} File: {file}\n{}\n", body.trim_end()));
    }
    patch.push_str("*** End Patch");
    let call = ended(event, "apply_patch", &Json::String(patch), Json::String(printed(event)));
    Ending { call, work: Some(Work::Patch) }
}

fn mcp_call(event: &Json) -> Ending {
    let asked = event.get("invocation").unwrap_or(event);
    let tool = format!("mcp__{}__{}", text(asked, "server"), text(asked, "tool"));
    let result = member(event, "result");
    let error = result.get("Err").or(member(event, "error").get("message"));
    let result = result.get("Ok").unwrap_or(result);
    let structured = result.get("structuredContent").filter(|content| **content != Json::Null);
    let content = error.or(structured).cloned().unwrap_or_else(|| without_media(member(result, "content")));
    let mut call = ended(event, &tool, member(asked, "arguments"), content);
    if error.is_some() || Outcome::marked_on(result) != Outcome::Ok {
        call.outcome = Outcome::ToolError;
    }
    Ending { call, work: None }
}

/// A call with the outcome that `event` is marked with.
fn ended(event: &Json, tool: &str, args: &Json, content: Json) -> ReportedCall {
    let outcome = match text(event, "status") {
        "declined" => Outcome::Denied,
        _ if *member(event, "success") == Json::Bool(false) => Outcome::ToolError,
        _ => Outcome::marked_on(event),
    };
    ReportedCall { result: Some(content), outcome, ..new_call(Some(id(event).to_owned()), tool, args) }
}

fn printed(event: &Json) -> String {
    match text(event, "aggregated_output") {
        "" => [text(event, "stdout"), text(event, "stderr")].concat(),
        both => both.to_owned(),
    }
}
