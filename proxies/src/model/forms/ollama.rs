//! Ollama. Each line is a whole reply that holds only what is new, and the last one has the counts.

use seamline_core::json::Json;

use super::{append, only, overlay, parse, unnamed, with, without};
use crate::model::api::at;
use crate::model::damage::Piece;

const GROWING: [&str; 2] = ["message", "logprobs"];

pub(in crate::model) fn join(lines: &[Piece]) -> Option<Json> {
    let mut whole = Json::Null;
    for line in parse(lines)? {
        overlay(&mut whole, &without(&line, &GROWING));
        append(&mut whole, &only(&line, &GROWING));
    }
    is_whole(&whole).then_some(whole)
}

pub(in crate::model) fn split(whole: &Json) -> Option<Vec<Piece>> {
    // Some clients read no message from the line that is `done`.
    let first = with(&only(whole, &["model", "created_at", "message", "logprobs"]), [("done", Json::Bool(false))]);
    let silence = with(&only(whole.get("message")?, &["role"]), [("content", "".into())]);
    let last = with(&without(whole, &GROWING), [("message", silence)]);
    is_whole(whole).then(|| vec![unnamed(&first), unnamed(&last)])
}

fn is_whole(reply: &Json) -> bool {
    at(reply, &["message"]).is_some() && at(reply, &["done"]) == Some(&Json::Bool(true))
}
