//! The members that calls and results have in most dialects.

use super::{CallPart, ToolResult};
use crate::json::Json;
use crate::record::Outcome;

/// The members that may hold a call's arguments.
pub(super) const ARGUMENTS: [&str; 4] = ["arguments", "input", "args", "parameters"];

/// The member `name`, in snake or camel case. Python's SDKs write `null` for what is absent.
pub(super) fn member<'a>(object: &'a Json, name: &str) -> Option<&'a Json> {
    object.members().find(|(key, value)| is_spelling(key, name) && **value != Json::Null).map(|(_, value)| value)
}

/// Whether `key` is `name` but for case and underscores.
pub(super) fn is_spelling(key: &str, name: &str) -> bool {
    let letters = |text| str::bytes(text).filter(|&byte| byte != b'_').map(|byte| byte.to_ascii_lowercase());
    letters(key).eq(letters(name))
}

/// The first of these members that `object` has.
pub(super) fn first<'a>(object: &'a Json, names: &[&str]) -> Option<&'a Json> {
    names.iter().find_map(|name| member(object, name))
}

/// The text of the first of these members that is a number or a string with something in it, as names and ids are.
pub(super) fn label(object: &Json, names: &[&str]) -> Option<String> {
    let mut values = names.iter().filter_map(|name| member(object, name));
    values.find(|value| matches!(value, Json::String(_) | Json::Number(_)) && !is_blank(value)).map(Json::to_text)
}

/// A block's `type`, which is empty for those of Gemini and Bedrock.
pub(super) fn kind(block: &Json) -> &str {
    block.get("type").and_then(Json::as_str).unwrap_or_default()
}

pub(super) fn is_true(object: &Json, name: &str) -> bool {
    member(object, name) == Some(&Json::Bool(true))
}

pub(super) fn is_blank(value: &Json) -> bool {
    match value {
        Json::Null => true,
        Json::String(text) => text.trim().is_empty(),
        Json::Array(items) => items.is_empty(),
        Json::Object(members) => members.is_empty(),
        Json::Bool(_) | Json::Number(_) => false,
    }
}

/// The call in `block`, or `None` if it names no tool.
pub(super) fn call(block: &Json) -> Option<CallPart> {
    let function = first(block, &["function", "custom"]).filter(|inner| matches!(inner, Json::Object(_)));
    let function = function.unwrap_or(block);
    let id = label(block, &["call_id", "tool_call_id", "tool_use_id", "id"]);
    let tool = label(function, &["name", "tool_name", "function"])?;
    let args = first(function, &ARGUMENTS).or_else(|| first(block, &ARGUMENTS)).map(arguments);
    Some(CallPart::new(id, tool, args))
}

/// Parses arguments that are given as JSON in a string. If the model wrote no valid JSON, they stay that string.
pub(super) fn arguments(written: &Json) -> Json {
    match written {
        Json::String(text) if text.trim().is_empty() => Json::object([]),
        Json::String(text) => Json::parse(text).unwrap_or_else(|| written.clone()),
        args => args.clone(),
    }
}

/// The result in `block`, which is a block or a tool's message.
pub(super) fn result(block: &Json) -> ToolResult {
    let held = || ["content", "output", "result", "response", "error"].iter().filter_map(|name| member(block, name));
    let content = held().find(|content| !is_blank(content)).or_else(|| held().next());
    ToolResult {
        id: label(block, &["tool_call_id", "tool_use_id", "call_id"]),
        tool: label(block, &["tool_name", "name"]),
        ..ToolResult::new(content.map_or(Json::Null, flatten), Outcome::marked_on(block))
    }
}

/// What a list of blocks says. A list with no text in it, or of the tool's own records, stays as it is.
pub(super) fn flatten(content: &Json) -> Json {
    let is_block = |item: &Json| item.as_str().is_some() || !kind(item).is_empty() || item.members().count() == 1;
    let said: Vec<_> = content.items().iter().filter_map(said_by).collect();
    if said.is_empty() || !content.items().iter().all(is_block) {
        return content.clone();
    }
    match said[..] {
        [only] => only.clone(),
        _ => Json::String(said.iter().map(|said| said.to_text()).collect::<Vec<_>>().join("\n")),
    }
}

fn said_by(block: &Json) -> Option<&Json> {
    match kind(block) {
        _ if block.as_str().is_some() => Some(block),
        "" | "text" | "input_text" | "output_text" | "json" => first(block, &["text", "json"]),
        _ => None,
    }
}
