//! OpenAI: the content parts of Chat Completions, and the items of the Responses API.

use crate::chat::fields::{first, is_true, kind, label, member};
use crate::chat::{CallPart, Part, ToolResult, fields};
use crate::json::Json;
use crate::record::Outcome;

pub(super) const ASIDES: [&str; 18] = [
    "reasoning",
    "reasoning_text",
    "summary_text",
    "reasoning_deadline",
    "image_url",
    "input_image",
    "input_file",
    "input_video",
    "input_audio",
    "output_image",
    "output_audio",
    "file",
    "mcp_list_tools",
    "additional_tools",
    "compaction",
    "compaction_trigger",
    "configuration_update",
    "current_time_reminder",
];

/// The members of a built-in tool's item that hold its result.
const OUTPUTS: [&str; 5] = ["error", "output", "outputs", "results", "result"];
/// The members that are neither its arguments nor its result.
const BOOKKEEPING: [&str; 9] =
    ["type", "id", "call_id", "status", "caller", "index", "execution", "fingerprint", "pending_safety_checks"];

pub(super) fn read(item: &Json) -> Option<Vec<Part>> {
    let part = match kind(item) {
        "function_call" | "custom_tool_call" | "function" => Part::Call(fields::call(item)?),
        "mcp_call" => {
            let request = label(item, &["approval_request_id"]);
            Part::Call(CallPart { request, ..fields::call(item)? }.with_result(hosted_result(item)))
        }
        "web_search_call" | "file_search_call" | "code_interpreter_call" | "image_generation_call" => {
            Part::Call(built_in(item).with_result(hosted_result(item)))
        }
        "shell_call"
        | "local_shell_call"
        | "apply_patch_call"
        | "computer_call"
        | "tool_search_call"
        | "clock_call"
        | "video_metadata_call"
        | "video_read_call"
        | "program" => Part::Call(built_in(item)),
        // The request is the model's try at the call, which a rule may forbid even if the user then says no.
        "mcp_approval_request" => {
            let part = fields::call(item)?;
            let id = part.call.id.clone()?;
            return Some(vec![Part::Call(part), Part::ApprovalRequest { id: id.clone(), call: id }]);
        }
        "mcp_approval_response" => {
            Part::ApprovalAnswer { request: label(item, &["approval_request_id"])?, granted: is_true(item, "approve") }
        }
        "tool_search_output" => {
            let content = member(item, "tools").cloned().unwrap_or(Json::Null);
            Part::Result(ToolResult { tool: Some("tool_search_call".into()), content, ..fields::result(item) })
        }
        "program_output" | "function_call_result" => Part::Result(output(item)),
        kind if kind.ends_with("_call_output") => Part::Result(output(item)),
        _ => return None,
    };
    Some(vec![part])
}

/// Whether `item` refers to reasoning that the server keeps. Only the prefix of its id tells.
pub(super) fn refers_to_reasoning(item: &Json) -> bool {
    kind(item) == "item_reference" && label(item, &["id"]).is_some_and(|id| id.starts_with("rs_"))
}

/// A built-in tool is named by the type of its item.
fn built_in(item: &Json) -> CallPart {
    let is_argument = |key: &str| !OUTPUTS.iter().chain(&BOOKKEEPING).any(|name| fields::is_spelling(key, name));
    let own_members = || {
        let members = item.members().filter(|(key, value)| is_argument(key) && **value != Json::Null);
        Json::object(members.map(|(key, value)| (key, value.clone())))
    };
    let packed = first(item, &["action", "operation"]).filter(|action| matches!(action, Json::Object(_)));
    let args = packed.or_else(|| member(item, "arguments")).map_or_else(own_members, fields::arguments);
    CallPart::new(label(item, &["call_id", "id"]), kind(item).to_owned(), Some(args))
}

/// The result of a tool that OpenAI runs, which stands in the item of the call.
fn hosted_result(item: &Json) -> ToolResult {
    let content = OUTPUTS.iter().filter_map(|name| member(item, name)).find(|held| !fields::is_blank(held));
    let is_finished = label(item, &["status"]).map_or(first(item, &OUTPUTS).is_some(), |status| status == "completed");
    let outcome = match Outcome::marked_on(item) {
        Outcome::Ok if !is_finished => Outcome::Unanswered,
        marked => marked,
    };
    // An image is megabytes of base64 that no rule reads.
    if kind(item) == "image_generation_call" && outcome == Outcome::Ok {
        return ToolResult::new(Json::Null, outcome);
    }
    ToolResult::new(content.map_or(Json::Null, fields::flatten), outcome)
}

fn output(item: &Json) -> ToolResult {
    let mut result = fields::result(item);
    if kind(item) == "local_shell_call_output" {
        result.id = label(item, &["call_id", "id"]);
    }
    if result.outcome == Outcome::Ok {
        result.outcome = shell_outcome(&result.content).unwrap_or(Outcome::Ok);
    }
    result
}

/// The shell says how each command ended, and the first that went wrong decides.
fn shell_outcome(output: &Json) -> Option<Outcome> {
    output.items().iter().filter_map(|command| command.get("outcome")).find_map(|ending| {
        match (kind(ending), label(ending, &["exit_code"])) {
            ("timeout", _) => Some(Outcome::Unanswered),
            ("exit", Some(code)) if code != "0" => Some(Outcome::ToolError),
            _ => None,
        }
    })
}
