//! One block of a message's content.

use super::fields::{self, is_blank, kind};
use super::{Part, Role, dialect, suspect};
use crate::json::Json;

/// What a block of an unknown type may hold and still be known for no call.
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
        return Some(fields::member(block, "transcript").cloned().map(Part::Said).into_iter().collect());
    }
    let keys = || block.members().filter(|(_, value)| !is_blank(value)).map(|(key, _)| key);
    // A reference stands for an item that the server keeps, which may be a call.
    if kind(block) == "item_reference"
        || suspect::speaks_of_a_call(kind(block))
        || keys().any(suspect::speaks_of_a_call)
    {
        return None;
    }
    // Only the model calls tools, so a strange block of anybody else's is taken for an attachment.
    let is_descriptive = |key| DESCRIPTIVE_MEMBERS.iter().any(|name| fields::is_spelling(key, name));
    let is_harmless = role != Role::Assistant || is_text(block) || keys().all(is_descriptive);
    is_harmless.then(|| text(block).map(Part::Said).into_iter().collect())
}

/// How an error names a block.
pub(super) fn name(block: &Json) -> String {
    let keys = || block.members().filter(|(_, value)| !is_blank(value)).map(|(key, _)| key);
    let telling = keys().find(|key| suspect::speaks_of_a_call(key));
    match Some(kind(block)).filter(|kind| !kind.is_empty()).or(telling).or_else(|| keys().next()) {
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
    let own = fields::first(block, &["text", "refusal"]);
    let text = own.or_else(|| block.get("content").filter(|_| is_text(block)))?;
    // OpenAI's Assistants API puts them under `value`.
    text.get("value").unwrap_or(text).as_str().map(Json::from)
}
