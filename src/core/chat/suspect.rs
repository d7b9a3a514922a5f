//! Whether something that no dialect reads might be a tool call.

use super::fields::{self, ARGUMENTS};
use crate::json::Json;

/// The words by which formats name a call, in the singular.
const CALL_WORDS: [&str; 12] = [
    "tool",
    "call",
    "toolcall",
    "function",
    "invocation",
    "invoke",
    "action",
    "command",
    "execution",
    "executable",
    "handoff",
    "mcp",
];

/// A key that ends with one of these, such as `tool_choice`, says something about calls and holds none.
const DETAILS: [&str; 9] = ["id", "at", "time", "status", "mode", "reason", "choice", "plan", "config"];

/// Whether a key or a type, such as `toolCalls` or `function-use`, has a word for a call.
pub(super) fn speaks_of_a_call(name: &str) -> bool {
    words(name).iter().any(|word| CALL_WORDS.contains(&word.trim_end_matches('s')))
}

/// Whether a message's member of this name may hold its calls.
pub(super) fn may_list_calls(key: &str) -> bool {
    speaks_of_a_call(key) && !words(key).last().is_some_and(|last| DETAILS.contains(&last.as_str()))
}

/// The words of a name in camel, snake or kebab case, in lower case.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::with_capacity(name.len() + 4);
    let mut follows_lowercase = false;
    for letter in name.chars() {
        if letter.is_uppercase() && follows_lowercase {
            spaced.push(' ');
        }
        follows_lowercase = letter.is_lowercase();
        spaced.push(letter.to_ascii_lowercase());
    }
    spaced.split(|letter: char| !letter.is_alphabetic()).map(str::to_owned).collect()
}

/// The tool that `object` names beside arguments. A tool's definition has a schema in their place.
pub(super) fn tool_called_by(object: &Json) -> Option<String> {
    let args = fields::first(object, &ARGUMENTS).or_else(|| fields::first(object, &["tool_input", "params"]))?;
    let is_schema = args.get("properties").is_some() || fields::kind(args) == "object";
    if is_schema { None } else { fields::label(object, &["name", "tool_name", "tool", "function"]) }
}

/// Whether `value` holds, at any depth, a call of a tool that `is_read` does not know.
pub(super) fn holds_a_call(value: &Json, is_read: &dyn Fn(&str) -> bool) -> bool {
    match tool_called_by(value) {
        Some(tool) => !is_read(&tool),
        None => {
            let mut inner = value.items().iter().chain(value.members().map(|(_, member)| member));
            inner.any(|inner| holds_a_call(inner, is_read))
        }
    }
}

/// Whether `text` is a list of blocks with a call among them, stored as JSON in a string.
pub(super) fn is_encoded_call(text: &str) -> bool {
    if !text.trim_start().starts_with('[') {
        return false;
    }
    let is_call = |block: &Json| speaks_of_a_call(fields::kind(block)) && has_id(block);
    Json::parse(text).is_some_and(|blocks| blocks.items().iter().any(is_call))
}

fn has_id(block: &Json) -> bool {
    fields::call(block).is_some_and(|part| part.call.id.is_some())
}

/// Whether `text` is a tool's result in a chat template's tags. In such a transcript the calls are
/// plain text too, and would go unseen.
pub(super) fn is_result_in_tags(text: &str) -> bool {
    let tag = text.trim_start().strip_prefix('<').and_then(|rest| rest.split(['>', ' ']).next());
    matches!(tag, Some("tool_response" | "tool_result" | "function_response" | "function_results"))
}

/// A name from the input, fit to stand in an error.
pub(super) fn shown(name: &str) -> String {
    name.chars().take(40).flat_map(char::escape_debug).collect()
}
