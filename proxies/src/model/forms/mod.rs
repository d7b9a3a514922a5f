//! Turns a stream into the whole reply that it amounts to, and the reverse: a file for each API.
//!
//! Members are copied without being named wherever that is possible, so that those which are not known here survive.

pub(super) mod anthropic;
pub(super) mod chat;
mod form;
pub(super) mod gemini;
pub(super) mod ollama;
pub(super) mod responses;
#[cfg(test)]
mod tests;

use seamline_core::json::Json;

pub(super) use self::form::Form;
use super::api::{at, text};
use super::damage::Piece;

/// The data of the event that ends a stream of Chat Completions.
const DONE: &str = "[DONE]";
const EMPTY: Json = Json::Array(Vec::new());
/// The members that come in fragments, of which two in a row may be equal. Others, such as `role`, are only repeated.
const TEXTS: [&str; 12] = [
    "content",
    "text",
    "refusal",
    "thinking",
    "reasoning",
    "reasoning_content",
    "summary",
    "transcript",
    "data",
    "arguments",
    "input",
    "partial_json",
];

/// The data of each event. `None` if one is not an object, or tells of an error.
fn parse(events: &[Piece]) -> Option<Vec<Json>> {
    let data = events.iter().map(|event| event.data.trim()).filter(|data| !data.is_empty() && *data != DONE);
    let is_sound = |chunk: &Json| {
        matches!(chunk, Json::Object(_)) && at(chunk, &["error"]).is_none() && text(chunk, &["type"]) != Some("error")
    };
    data.map(|data| Json::parse(data).filter(is_sound)).collect()
}

fn unnamed(data: &Json) -> Piece {
    Piece { name: String::new(), data: data.to_string() }
}

/// An event that has `kind` both as its name and as its `type`.
fn named(kind: &str, data: &Json) -> Piece {
    Piece { name: kind.to_owned(), data: with(data, [("type", kind.into())]).to_string() }
}

/// Adds a delta to what has come so far: texts and lists grow, and other values are replaced.
fn append(so_far: &mut Json, delta: &Json) {
    for (key, new) in delta.members() {
        match (member(so_far, key), new) {
            (Json::String(old), Json::String(new)) if old != new || TEXTS.contains(&key) => old.push_str(new),
            (Json::Array(old), Json::Array(new)) => extend(old, new),
            (old @ Json::Object(_), Json::Object(_)) => append(old, new),
            (old, new) => replace(old, new),
        }
    }
}

/// Adds items to a list. The first of them may be the rest of its last item.
fn extend(list: &mut Vec<Json>, new: &[Json]) {
    match (list.last_mut(), new) {
        (Some(last), [first, others @ ..]) if is_continued(last, first) => {
            append(last, first);
            list.extend_from_slice(others);
        }
        _ => list.extend_from_slice(new),
    }
}

/// Whether two items are fragments of one text. A signature must stay with exactly the text that it signs.
fn is_continued(last: &Json, next: &Json) -> bool {
    let is_text = match text(last, &["type"]) {
        Some(kind) => matches!(kind, "text" | "thinking" | "reasoning.text" | "reasoning.summary"),
        // Gemini's parts have no type.
        None => [last, next].iter().all(|part| is_plain_text(part)),
    };
    let is_alike = ["type", "index", "thought"].iter().all(|key| at(last, &[key]) == at(next, &[key]));
    is_text && is_alike && text(last, &["signature"]).is_none()
}

fn is_plain_text(part: &Json) -> bool {
    part.members().map(|(key, _)| key).filter(|key| *key != "thought").eq(["text"])
}

/// Lays the members of `newer` over those of `older`, at any depth.
fn overlay(older: &mut Json, newer: &Json) {
    for (key, new) in newer.members() {
        match (member(older, key), new) {
            (old @ Json::Object(_), Json::Object(_)) => overlay(old, new),
            (old, new) => replace(old, new),
        }
    }
}

/// Replaces a value, but not by a blank one, which is how a chunk says that it has no news.
fn replace(old: &mut Json, new: &Json) {
    let is_blank = *new == Json::Null || new.as_str() == Some("");
    if !is_blank || *old == Json::Null {
        *old = new.clone();
    }
}

/// The member `key`, which is added as null if it is missing. A value that is no object becomes one.
fn member<'a>(value: &'a mut Json, key: &str) -> &'a mut Json {
    match value {
        Json::Object(members) => members.entry(key.to_owned()).or_insert(Json::Null),
        other => {
            *other = Json::object([]);
            member(other, key)
        }
    }
}

fn with<'a>(value: &'a Json, changes: impl IntoIterator<Item = (&'a str, Json)>) -> Json {
    Json::object(value.members().map(|(key, value)| (key, value.clone())).chain(changes))
}

/// `value` with those of the changes whose members it has.
fn with_existing<'a>(value: &'a Json, changes: impl IntoIterator<Item = (&'a str, Json)>) -> Json {
    with(value, changes.into_iter().filter(|(key, _)| at(value, &[key]).is_some()))
}

fn without(value: &Json, keys: &[&str]) -> Json {
    Json::object(value.members().filter(|(key, _)| !keys.contains(key)).map(|(key, value)| (key, value.clone())))
}

fn only(value: &Json, keys: &[&str]) -> Json {
    Json::object(keys.iter().filter_map(|key| Some((*key, value.get(key)?.clone()))))
}

/// The items of the member `key`, if it is an array.
fn list<'a>(value: &'a Json, key: &str) -> Option<&'a [Json]> {
    value.get(key).filter(|found| matches!(found, Json::Array(_))).map(Json::items)
}

fn number(place: usize) -> Json {
    Json::Number((place as u64).into())
}
