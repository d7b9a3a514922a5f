//! LangChain's messages, as `model_dump`, `dumpd` and `messages_to_dict` give them, and its standard blocks.

use crate::chat::fields::{is_blank, kind, member};
use crate::chat::{CallPart, Part, ToolResult, fields};
use crate::json::Json;
use crate::record::Outcome;

pub(super) const ASIDES: [&str; 3] = ["text-plain", "citation", "media"];

/// A `server_tool_result` is read as Anthropic's results are.
pub(super) fn read(block: &Json) -> Option<Vec<Part>> {
    let call = match kind(block) {
        "tool_call" | "tool_call_chunk" | "server_tool_call" | "server_tool_call_chunk" => fields::call(block)?,
        "invalid_tool_call" => invalid_call(block)?,
        _ => return None,
    };
    Some(vec![Part::Call(call)])
}

/// A call whose arguments could not be parsed. It was tried and not run, unless a tool's message says otherwise.
pub(in crate::chat) fn invalid_call(entry: &Json) -> Option<CallPart> {
    let error = member(entry, "error").cloned().unwrap_or_else(|| "the call could not be parsed".into());
    Some(fields::call(entry)?.with_result(ToolResult::new(error, Outcome::NotForwarded).interim()))
}

/// A provider's own block, out of the wrapping that LangChain gives those it has no standard for.
pub(in crate::chat) fn standard_or_own(block: &Json) -> &Json {
    if kind(block) == "non_standard" { member(block, "value").unwrap_or(block) } else { block }
}

/// A message's fields and the role of its class. Anything that is not LangChain's comes back as it is, with no role.
pub(in crate::chat) fn unwrap(message: &Json) -> (&Json, Option<&'static str>) {
    if let Some(fields) = message.get("lc").and(message.get("kwargs")) {
        let class = message.get("id").and_then(|path| path.items().last()?.as_str());
        return (fields, class.and_then(role_of).or_else(|| role_of(kind(fields))));
    }
    let role = role_of(kind(message));
    // `messages_to_dict` puts the fields under `data`.
    match message.get("data") {
        Some(data) if data.get("content").is_some() && message.get("content").is_none() => (data, role),
        _ => (message, role),
    }
}

/// The role for a `type` such as `ai`, or a class such as `AIMessageChunk`.
fn role_of(class: &str) -> Option<&'static str> {
    let name = class.trim_end_matches("Chunk").trim_end_matches("Message");
    let roles = ["human", "user", "ai", "assistant", "system", "tool", "function", "remove"];
    roles.into_iter().find(|role| role.eq_ignore_ascii_case(name))
}

/// Adds what only `additional_kwargs` holds: hosted calls, a refusal, and the calls of older releases.
/// Gives `None` if it holds a call that is not understood.
pub(in crate::chat) fn add_provider_fields(message: &Json, parts: &mut Vec<Part>) -> Option<()> {
    let Some(provided) = member(message, "additional_kwargs") else { return Some(()) };
    let field = |name| member(provided, name).filter(|value| !is_blank(value));
    if !parts.iter().any(|part| matches!(part, Part::Call(_))) {
        for entry in field("tool_calls").map_or(&[][..], Json::items).iter().chain(field("function_call")) {
            parts.push(Part::Call(fields::call(entry)?));
        }
    }
    // Hosted tools ran before the model wrote the content.
    let mut earlier = Vec::new();
    for item in field("tool_outputs").map_or(&[][..], Json::items) {
        if !super::is_aside(item) {
            earlier.extend(super::read(item)?);
        }
    }
    if let Some(refusal) = field("refusal") {
        earlier.push(Part::Said(refusal.clone()));
    }
    parts.splice(..0, earlier);
    Some(())
}
