//! Gemini. Each chunk is a whole reply that holds only new parts, so a whole reply is a stream of one chunk.

use std::collections::BTreeMap;

use seamline_core::json::Json;

use super::{append, member, only, overlay, parse, unnamed, without};
use crate::model::api::{at, count, items, text};
use crate::model::damage::Piece;

/// The members of a candidate in which a chunk has only what is new. It has the others in full.
const GROWING: [&str; 4] = ["content", "citationMetadata", "groundingMetadata", "logprobsResult"];

pub(in crate::model) fn join(events: &[Piece]) -> Option<Json> {
    let mut whole = Json::Null;
    let mut candidates = BTreeMap::new();
    for chunk in parse(events)? {
        overlay(&mut whole, &without(&chunk, &["candidates"]));
        for (place, new) in (0..).zip(items(&chunk, &["candidates"])) {
            if items(new, &["content", "parts"]).iter().any(is_part_of_a_call) {
                return None;
            }
            let candidate = candidates.entry(count(new, &["index"]).unwrap_or(place)).or_insert(Json::Null);
            overlay(candidate, &without(new, &GROWING));
            append(candidate, &only(new, &GROWING));
        }
    }
    if candidates.is_empty() {
        return at(&whole, &["promptFeedback", "blockReason"]).is_some().then_some(whole);
    }
    let has_ended = |one: &Json| text(one, &["finishReason"]).is_some_and(|why| why != "FINISH_REASON_UNSPECIFIED");
    if !candidates.values().all(has_ended) {
        return None;
    }
    *member(&mut whole, "candidates") = Json::Array(candidates.into_values().collect());
    Some(whole)
}

pub(in crate::model) fn split(whole: &Json) -> Option<Vec<Piece>> {
    let events = vec![unnamed(whole)];
    join(&events).and(Some(events))
}

/// Vertex can be asked to stream arguments by their paths, and those are not put together here.
fn is_part_of_a_call(part: &Json) -> bool {
    at(part, &["functionCall", "partialArgs"]).is_some()
        || at(part, &["functionCall", "willContinue"]) == Some(&Json::Bool(true))
}
