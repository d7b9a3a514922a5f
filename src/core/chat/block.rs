//! Reads one block of a message's content, and refuses an unknown block that might be a tool call.

use super::fields::{self, is_blank, kind};
use super::{Part, Role, dialect, suspect};
use crate::json::Json;

/// A block of an unknown type that has only these members cannot be a call.
const DESCRIPTIVE_MEMBERS: [&str; 12] =
    ["type", "id", "index", "text", "title", "url", "uri", "signature", "media_type", "mime_type", "file_id", "ttl"];

/// The parts of `block`, or `None` if it might be a call or a result and is not understood.
pub(super) fn read(block: &Json, role: Role) -> Option<Vec<Part>> {
    let block = dialect::langchain::standard_or_own(block);
    if let Some(parts) = dialect::read(block) {
        return Some(parts);
    }
    match block {
        Json::Null => return Some(Vec::new()),
        Json::Array(_) => return None,
        Json::Object(_) => {}
        plain => return Some(vec![Part::Said(plain.to_text().as_str().into())]),
    }
    if role == Role::Assistant && suspect::holds_a_call(block, &|_| false) {
        return None;
    }
    if dialect::is_aside(block) {
        // The words of an audio block are in its transcript.
        return Some(said(fields::member(block, "transcript").cloned()));
    }
    // A reference stands for an item that the server keeps, which may be a call.
    if kind(block) == "item_reference"
        || suspect::speaks_of_a_call(kind(block))
        || filled_keys(block).any(suspect::speaks_of_a_call)
    {
        return None;
    }
    // Only the model calls tools, so a strange block of anybody else's is taken for an attachment.
    let is_descriptive = |key| DESCRIPTIVE_MEMBERS.iter().any(|name| fields::is_spelling(key, name));
    let is_harmless = role != Role::Assistant || is_text(block) || filled_keys(block).all(is_descriptive);
    if is_harmless { Some(said(text(block))) } else { None }
}

/// The parts of a block that at most says something.
fn said(words: Option<Json>) -> Vec<Part> {
    match words {
        Some(words) => vec![Part::Said(words)],
        None => Vec::new(),
    }
}

/// The keys of the members of `block` that are not blank.
fn filled_keys(block: &Json) -> impl Iterator<Item = &str> {
    block.members().filter(|(_, value)| !is_blank(value)).map(|(key, _)| key)
}

/// How an error names a block.
pub(super) fn name(block: &Json) -> String {
    let name = match kind(block) {
        "" => filled_keys(block).find(|key| suspect::speaks_of_a_call(key)).or_else(|| filled_keys(block).next()),
        kind => Some(kind),
    };
    match name {
        Some(name) => format!("`{}`", suspect::shown(name)),
        None => "a list".to_owned(),
    }
}

pub(super) fn is_text(block: &Json) -> bool {
    match kind(block) {
        "" => block.get("text").and_then(Json::as_str).is_some(),
        "text" | "input_text" | "output_text" | "incomplete_text" | "refusal" => true,
        _ => false,
    }
}

fn text(block: &Json) -> Option<Json> {
    // The OpenTelemetry conventions put a text part's words under `content`.
    let text = match fields::first(block, &["text", "refusal"]) {
        Some(text) => text,
        None if is_text(block) => block.get("content")?,
        None => return None,
    };
    // OpenAI's Assistants API puts them under `value`.
    text.get("value").unwrap_or(text).as_str().map(Json::from)
}
