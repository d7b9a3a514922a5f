//! Anthropic's Messages. A stream begins an empty message, fills it block by block, and then says how it stopped.

use std::collections::HashMap;

use seamline_core::json::Json;

use super::{EMPTY, append, list, member, named, number, only, overlay, parse, with, with_existing, without};
use crate::model::api::{at, count, items, text};
use crate::model::damage::Piece;

/// The members of a message that clients take from the `delta` of `message_delta`.
const ENDING: [&str; 4] = ["stop_reason", "stop_sequence", "stop_details", "container"];

pub(in crate::model) fn join(events: &[Piece]) -> Option<Json> {
    let mut message = Json::Null;
    let mut content = Vec::new();
    // The blocks that have not stopped, each with its place in `content`. An incomplete one leaves its place empty.
    let mut open = HashMap::new();
    for event in parse(events)? {
        let index = count(&event, &["index"]);
        match text(&event, &["type"])? {
            "message_start" => {
                message = at(&event, &["message"])?.clone();
                content = items(&message, &["content"]).to_vec();
            }
            "content_block_start" => {
                let block = at(&event, &["content_block"])?;
                message = with_existing(&message, [("incomplete_content", EMPTY)]);
                if let Some(model) = at(block, &["to", "model"]) {
                    *member(&mut message, "model") = model.clone();
                }
                open.insert(index, content.len());
                content.push(block.clone());
            }
            "content_block_delta" => add_delta(content.get_mut(*open.get(&index)?)?, at(&event, &["delta"])?)?,
            "content_block_stop" => {
                let block = content.get_mut(open.remove(&index)?)?;
                if at(&event, &["incomplete"]) == Some(&Json::Bool(true)) {
                    let left_out = to_incomplete(&std::mem::replace(block, Json::Null));
                    *member(&mut message, "incomplete_content") = Json::Array(left_out.into_iter().collect());
                } else if let Some(input) = text(block, &["partial_json"]) {
                    *block = with(&without(block, &["partial_json"]), [("input", Json::parse(input)?)]);
                }
            }
            "message_delta" => {
                overlay(&mut message, at(&event, &["delta"])?);
                overlay(&mut message, &without(&event, &["type", "delta"]));
            }
            "message_stop" if open.is_empty() && message.get("content").is_some() => {
                content.retain(|block| *block != Json::Null);
                return Some(with(&message, [("content", Json::Array(content))]));
            }
            _ => {}
        }
    }
    None
}

pub(in crate::model) fn split(whole: &Json) -> Option<Vec<Piece>> {
    let nothing_yet = ENDING.map(|key| (key, Json::Null)).into_iter();
    let mut begun = with_existing(whole, nothing_yet.chain([("content", EMPTY), ("incomplete_content", EMPTY)]));
    if at(whole, &["usage", "output_tokens"]).is_some() {
        *member(member(&mut begun, "usage"), "output_tokens") = number(0);
    }
    let mut events = vec![named("message_start", &Json::object([("message", begun)]))];

    let complete = list(whole, "content")?.iter().map(|block| (block.clone(), false));
    let incomplete = items(whole, &["incomplete_content"]).iter().map(|item| (from_incomplete(item), true));
    for (index, (block, is_incomplete)) in complete.chain(incomplete).enumerate() {
        let place = Json::object([("index", number(index))]);
        let (empty, deltas) = take_apart(&block);
        events.push(named("content_block_start", &with(&place, [("content_block", empty)])));
        for delta in deltas {
            events.push(named("content_block_delta", &with(&place, [("delta", delta)])));
        }
        let mark = is_incomplete.then_some(("incomplete", Json::Bool(true)));
        events.push(named("content_block_stop", &with(&place, mark)));
    }
    let ending = with(&only(whole, &["usage", "context_management"]), [("delta", only(whole, &ENDING))]);
    events.extend([named("message_delta", &ending), named("message_stop", &Json::Null)]);
    Some(events)
}

/// `None` if the kind of delta is not known. A call's input gathers in `partial_json` until its block stops.
fn add_delta(block: &mut Json, delta: &Json) -> Option<()> {
    match text(delta, &["type"])? {
        "input_json_delta" if text(delta, &["partial_json"]).is_none() => {}
        "text_delta" | "thinking_delta" | "input_json_delta" => {
            append(block, &only(delta, &["text", "thinking", "partial_json"]));
        }
        "signature_delta" | "compaction_delta" => overlay(block, &without(delta, &["type"])),
        "citations_delta" => {
            append(block, &Json::object([("citations", Json::Array(vec![at(delta, &["citation"])?.clone()]))]));
        }
        _ => return None,
    }
    Some(())
}

/// A block as it starts, and the deltas that fill it. A block of any other kind starts whole.
fn take_apart(block: &Json) -> (Json, Vec<Json>) {
    let delta = |kind: &str, members: Json| with(&members, [("type", kind.into())]);
    match text(block, &["type"]).unwrap_or_default() {
        "text" => {
            let cite = |one: &Json| delta("citations_delta", Json::object([("citation", one.clone())]));
            let mut deltas: Vec<Json> = items(block, &["citations"]).iter().map(cite).collect();
            deltas.push(delta("text_delta", only(block, &["text"])));
            (with_existing(block, [("text", "".into()), ("citations", EMPTY)]), deltas)
        }
        "thinking" => {
            let mut deltas = vec![delta("thinking_delta", only(block, &["thinking"]))];
            deltas.extend(at(block, &["signature"]).map(|_| delta("signature_delta", only(block, &["signature"]))));
            (with_existing(block, [("thinking", "".into()), ("signature", "".into())]), deltas)
        }
        "tool_use" | "server_tool_use" | "mcp_tool_use" => {
            let input = block.get("input").map(|input| Json::String(input.to_string()));
            let input = input.or_else(|| block.get("partial_json").cloned());
            let deltas = input.map(|input| delta("input_json_delta", Json::object([("partial_json", input)])));
            (with(&without(block, &["partial_json"]), [("input", Json::object([]))]), deltas.into_iter().collect())
        }
        _ => (block.clone(), Vec::new()),
    }
}

/// The item of `incomplete_content` that stands for a block which the reply stopped in, if its kind has one.
fn to_incomplete(block: &Json) -> Option<Json> {
    let kind = text(block, &["type"])?;
    let mut item =
        with(&without(block, &["id", "input", "signature"]), [("type", format!("incomplete_{kind}").as_str().into())]);
    if kind.ends_with("tool_use") {
        *member(&mut item, "tool_use_id") = block.get("id")?.clone();
        *member(&mut item, "partial_json") = text(block, &["partial_json"]).unwrap_or_default().into();
    }
    (kind.ends_with("tool_use") || kind == "text" || kind == "thinking").then_some(item)
}

fn from_incomplete(item: &Json) -> Json {
    let kind = text(item, &["type"]).unwrap_or_default().trim_start_matches("incomplete_");
    let id = item.get("tool_use_id").map(|id| ("id", id.clone()));
    with(&without(item, &["tool_use_id"]), id.into_iter().chain([("type", kind.into())]))
}
