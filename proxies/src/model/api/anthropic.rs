//! Anthropic's Messages API.

use std::collections::HashMap;

use http::StatusCode;
use seamline_core::json::Json;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::{Api, Reader, at, count, items, text, total, with_block};
use crate::json;
use crate::model::call::Shown;
use crate::model::damage::Piece;
use crate::model::forms;
use crate::model::guard::Dialect;
use crate::model::reply::{Ending, Found, Runner};

/// Anthropic's own status for being overloaded.
const OVERLOADED: u16 = 529;
const INPUT_TOKENS: [&str; 3] = ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"];

pub(in crate::model) struct Anthropic;

#[derive(Default)]
struct AnthropicReader {
    /// The blocks other than text that have begun and not ended, by their index, each with its input so far.
    open: HashMap<Option<u64>, (Json, String)>,
}

impl Api for Anthropic {
    fn reader(&self) -> Box<dyn Reader> {
        Box::<AnthropicReader>::default()
    }

    fn dialect(&self) -> Option<Dialect> {
        Some(Dialect::Anthropic)
    }

    fn show(&self, message: &RawValue, nth: usize, shown: &Shown) -> Box<RawValue> {
        let is_result = |block: &RawValue| {
            let [kind] = json::fields(Some(block), ["type"]);
            json::string(kind).is_some_and(|kind| kind.ends_with("tool_result"))
        };
        with_block(message, "content", nth, is_result, |block| {
            // A result may have `status` or `is_error`, and not both.
            let flag = match json::fields(Some(block), ["status"]) {
                [Some(_)] => ("status", json::raw(if shown.is_error { "failed" } else { "completed" })),
                [None] => ("is_error", json::raw(&shown.is_error)),
            };
            json::with(block, [("content", shown.as_text()), flag])
        })
    }

    fn error(&self, status: StatusCode, message: &str) -> (StatusCode, Value) {
        let (status, kind) = match status {
            StatusCode::TOO_MANY_REQUESTS => (status, "rate_limit_error"),
            StatusCode::SERVICE_UNAVAILABLE => (StatusCode::from_u16(OVERLOADED).unwrap_or(status), "overloaded_error"),
            StatusCode::BAD_REQUEST => (status, "invalid_request_error"),
            _ => (status, "timeout_error"),
        };
        (status, json!({ "type": "error", "error": { "type": kind, "message": message } }))
    }

    fn cut_short(&self, body: &mut Value, text: &str) -> Option<()> {
        *body.get_mut("content")? = if text.is_empty() { json!([]) } else { json!([{ "type": "text", "text": text }]) };
        body["stop_reason"] = json!("max_tokens");
        Some(())
    }

    fn join(&self, events: &[Piece]) -> Option<Json> {
        forms::anthropic::join(events)
    }

    fn split(&self, whole: &Json, _with_usage: bool) -> Option<Vec<Piece>> {
        forms::anthropic::split(whole)
    }
}

impl Reader for AnthropicReader {
    fn read(&mut self, chunk: &Json, found: &mut Found) {
        let index = count(chunk, &["index"]);
        match text(chunk, &["type"]).unwrap_or_default() {
            "message_start" => read_message(at(chunk, &["message"]).unwrap_or(chunk), found),
            "content_block_start" => match at(chunk, &["content_block"]) {
                Some(block) if text(block, &["type"]) == Some("text") => found.say(at(block, &["text"])),
                Some(block) => {
                    found.begin_call(text(block, &["name"]).filter(|_| text(block, &["type"]) == Some("tool_use")));
                    self.open.insert(index, (block.clone(), String::new()));
                }
                None => {}
            },
            "content_block_delta" => {
                found.say(at(chunk, &["delta", "text"]));
                if let Some((_, input)) = self.open.get_mut(&index) {
                    input.push_str(text(chunk, &["delta", "partial_json"]).unwrap_or_default());
                }
            }
            "content_block_stop" => {
                // An incomplete block is left out of the message, and a client must not run such a call.
                let is_complete = at(chunk, &["incomplete"]) != Some(&Json::Bool(true));
                if let Some((mut block, input)) = self.open.remove(&index).filter(|_| is_complete) {
                    if let Json::Object(members) = &mut block
                        && !input.is_empty()
                    {
                        members.insert("input".into(), Json::String(input));
                    }
                    add_block(&block, found);
                }
            }
            "message_delta" => {
                note_usage(chunk, found);
                stop(text(chunk, &["delta", "stop_reason"]), found);
            }
            "message_stop" => {
                found.finish(Ending::Finished);
                found.is_over = true;
            }
            "error" => found.finish(Ending::Failed),
            "message" | "" => {
                read_message(chunk, found);
                stop(text(chunk, &["stop_reason"]), found);
            }
            _ => {}
        }
    }
}

fn read_message(message: &Json, found: &mut Found) {
    found.is_recognised |= at(message, &["content"]).is_some();
    found.id = text(message, &["id"]).map(str::to_owned);
    note_usage(message, found);
    found.say(at(message, &["content"]));
    for block in items(message, &["content"]) {
        add_block(block, found);
    }
}

fn note_usage(holder: &Json, found: &mut Found) {
    let usage = at(holder, &["usage"]);
    // The counts only grow, and a later event may repeat some of them without the others.
    let input_tokens = total(usage, &INPUT_TOKENS).max(found.input_tokens);
    found.note(text(holder, &["model"]), input_tokens, total(usage, &["output_tokens"]));
}

fn add_block(block: &Json, found: &mut Found) {
    match text(block, &["type"]) {
        Some("text") => found.say(at(block, &["text"])),
        Some("tool_use") => found.add_member("content", block.clone(), Runner::Function),
        _ => found.add_member("content", block.clone(), Runner::Provider),
    }
}

fn stop(reason: Option<&str>, found: &mut Found) {
    found.is_paused |= reason == Some("pause_turn");
    match reason {
        Some("max_tokens" | "model_context_window_exceeded") => found.finish(Ending::CutShort),
        Some(_) => found.finish(Ending::Finished),
        None => {}
    }
}
