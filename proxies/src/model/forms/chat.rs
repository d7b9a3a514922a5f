//! Chat Completions. A chunk is a reply whose choices have a `delta` in place of their `message`.

use std::collections::BTreeMap;

use seamline_core::json::Json;

use super::{DONE, append, list, member, number, only, overlay, parse, unnamed, with, without};
use crate::model::api::{ChatReader, at, count, items, text};
use crate::model::damage::Piece;

pub(in crate::model) fn join(events: &[Piece]) -> Option<Json> {
    let mut whole = Json::Null;
    let mut choices: BTreeMap<u64, Choice> = BTreeMap::new();
    for chunk in parse(events)? {
        overlay(&mut whole, &without(&chunk, &["choices", "obfuscation"]));
        for part in items(&chunk, &["choices"]) {
            choices.entry(count(part, &["index"]).unwrap_or(0)).or_insert_with(Choice::new).add(part);
        }
    }
    let is_done = events.iter().any(|event| event.data.trim() == DONE);
    let choices: Vec<Json> = choices.into_values().map(|choice| choice.finish(is_done)).collect::<Option<_>>()?;
    (!choices.is_empty())
        .then(|| with(&whole, [("object", "chat.completion".into()), ("choices", Json::Array(choices))]))
}

pub(in crate::model) fn split(whole: &Json, with_usage: bool) -> Option<Vec<Piece>> {
    let head = with(&without(whole, &["choices", "usage"]), [("object", "chat.completion.chunk".into())]);
    let chunk = |choices| with(&head, [("choices", Json::Array(choices))]);
    let mut events = Vec::new();
    for (place, choice) in list(whole, "choices").filter(|choices| !choices.is_empty())?.iter().enumerate() {
        let index = at(choice, &["index"]).cloned().unwrap_or(number(place));
        for part in parts(choice)? {
            events.push(unnamed(&chunk(vec![with(&part, [("index", index.clone())])])));
        }
    }
    if with_usage && let Some(usage) = whole.get("usage") {
        events.push(unnamed(&with(&chunk(Vec::new()), [("usage", usage.clone())])));
    }
    events.push(Piece { name: String::new(), data: DONE.to_owned() });
    Some(events)
}

/// A choice as it stands in each of its chunks. Reasoning, text and calls come in that order, as they do from a model.
fn parts(choice: &Json) -> Option<Vec<Json>> {
    let message = at(choice, &["message"])?;
    let part = |delta| Json::object([("delta", delta), ("finish_reason", Json::Null)]);
    let calls = items(message, &["tool_calls"]);
    let said = ["content", "annotations"];
    let opening = without(message, &said);
    let opening = if calls.is_empty() { opening } else { without(&opening, &["tool_calls"]) };
    // The Agents SDK reads logprobs only beside the text that they belong to.
    let logprobs = choice.get("logprobs").map(|logprobs| ("logprobs", logprobs.clone()));
    let mut parts = vec![part(opening), with(&part(only(message, &said)), logprobs)];
    for (place, call) in calls.iter().enumerate() {
        parts.push(part(Json::object([("tool_calls", Json::Array(vec![with(call, [("index", number(place))])]))])));
    }
    parts.push(with(&without(choice, &["message", "logprobs"]), [("delta", Json::object([]))]));
    Some(parts)
}

/// One choice of a stream, so far.
struct Choice {
    members: Json,
    /// Its `tool_calls` are mere fragments, which `calls` replace at the end.
    message: Json,
    calls: Vec<Json>,
    /// This tells which call a fragment belongs to.
    places: ChatReader,
}

impl Choice {
    fn new() -> Self {
        Self { members: Json::Null, message: Json::Null, calls: Vec::new(), places: ChatReader::default() }
    }

    fn add(&mut self, part: &Json) {
        overlay(&mut self.members, &without(part, &["delta", "logprobs"]));
        append(&mut self.members, &only(part, &["logprobs"]));
        let Some(delta) = at(part, &["delta"]) else { return };
        let mut delta = delta.clone();
        // Mistral sends thinking as blocks, and the text around it as strings.
        if list(&self.message, "content").or(list(&delta, "content")).is_some() {
            make_blocks(member(&mut self.message, "content"));
            make_blocks(member(&mut delta, "content"));
        }
        append(&mut self.message, &delta);
        for fragment in items(&delta, &["tool_calls"]) {
            let place = self.places.add_fragment(fragment);
            self.calls.resize(self.calls.len().max(place + 1), Json::Null);
            append(&mut self.calls[place], &without(fragment, &["index"]));
        }
    }

    fn finish(self, is_done: bool) -> Option<Json> {
        let has_ended = text(&self.members, &["finish_reason"]).map_or(is_done, |reason| reason != "error");
        if !has_ended || self.message == Json::Null {
            return None;
        }
        let mut message = Json::object([("role", "assistant".into())]);
        overlay(&mut message, &self.message);
        if !self.calls.is_empty() {
            *member(&mut message, "tool_calls") = Json::Array(self.calls.into_iter().map(with_type).collect());
        }
        Some(with(&self.members, [("message", message)]))
    }
}

/// A fragment may leave out the type, which clients require of a whole call.
fn with_type(mut call: Json) -> Json {
    if text(&call, &["type"]).is_none() && call.get("function").is_some() {
        *member(&mut call, "type") = "function".into();
    }
    call
}

fn make_blocks(content: &mut Json) {
    if let Some(said) = content.as_str() {
        let block = (!said.is_empty()).then(|| Json::object([("type", "text".into()), ("text", said.into())]));
        *content = Json::Array(block.into_iter().collect());
    }
}
