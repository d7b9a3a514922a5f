//! OpenAI's Responses API.

use http::StatusCode;
use seamline_core::json::Json;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::{Api, Chat, Reader, at, count, items, text};
use crate::json;
use crate::model::call::Shown;
use crate::model::damage::Piece;
use crate::model::forms;
use crate::model::guard::Dialect;
use crate::model::reply::{Ending, Found, Runner};

pub(in crate::model) struct Responses;

/// The request that has a conversation shortened. It may hold new results, and its reply holds nothing new.
pub(in crate::model) struct Compaction;

#[derive(Default)]
struct ResponsesReader {
    /// How many items have been read from their own events. The last event repeats them.
    items_done: usize,
    /// The text of the current item has come as deltas.
    has_deltas: bool,
}

impl Api for Responses {
    fn reader(&self) -> Box<dyn Reader> {
        Box::<ResponsesReader>::default()
    }

    fn dialect(&self) -> Option<Dialect> {
        Some(Dialect::Responses)
    }

    fn show(&self, message: &RawValue, _nth: usize, shown: &Shown) -> Box<RawValue> {
        json::with(message, [("output", shown.as_text())])
    }

    fn error(&self, status: StatusCode, message: &str) -> (StatusCode, Value) {
        Chat.error(status, message)
    }

    fn cut_short(&self, body: &mut Value, text: &str) -> Option<()> {
        let output = body.get_mut("output")?.as_array_mut()?;
        let message = output.iter().find(|item| item["type"] == "message").map(|message| {
            let content = json!([{ "type": "output_text", "text": text, "annotations": [] }]);
            let id = &message["id"];
            json!({ "type": "message", "id": id, "role": "assistant", "status": "incomplete", "content": content })
        });
        output.retain(|item| item["type"] == "reasoning");
        output.extend(message);
        body["status"] = json!("incomplete");
        body["incomplete_details"] = json!({ "reason": "max_output_tokens" });
        Some(())
    }

    fn join(&self, events: &[Piece]) -> Option<Json> {
        forms::responses::join(events)
    }

    fn split(&self, whole: &Json, _with_usage: bool) -> Option<Vec<Piece>> {
        forms::responses::split(whole)
    }
}

impl Api for Compaction {
    fn reader(&self) -> Box<dyn Reader> {
        Box::new(Self)
    }

    fn dialect(&self) -> Option<Dialect> {
        None
    }

    fn show(&self, message: &RawValue, nth: usize, shown: &Shown) -> Box<RawValue> {
        Responses.show(message, nth, shown)
    }

    fn error(&self, status: StatusCode, message: &str) -> (StatusCode, Value) {
        Responses.error(status, message)
    }

    fn cut_short(&self, _body: &mut Value, _text: &str) -> Option<()> {
        None
    }

    fn join(&self, _events: &[Piece]) -> Option<Json> {
        None
    }

    fn split(&self, _whole: &Json, _with_usage: bool) -> Option<Vec<Piece>> {
        None
    }
}

impl Reader for Compaction {
    fn read(&mut self, body: &Json, found: &mut Found) {
        found.note(None, count(body, &["usage", "input_tokens"]), count(body, &["usage", "output_tokens"]));
        found.finish(Ending::Finished);
    }
}

impl Reader for ResponsesReader {
    fn read(&mut self, chunk: &Json, found: &mut Found) {
        match text(chunk, &["type"]).unwrap_or_default() {
            "response.output_text.delta" | "response.refusal.delta" => {
                self.has_deltas = true;
                found.say(at(chunk, &["delta"]));
            }
            "response.output_item.added" => {
                let is_function = matches!(text(chunk, &["item", "type"]), Some("function_call" | "custom_tool_call"));
                found.begin_call(text(chunk, &["item", "name"]).filter(|_| is_function));
            }
            "response.output_item.done" => {
                self.items_done += 1;
                if let Some(item) = at(chunk, &["item"]) {
                    self.add_item(item, found);
                }
            }
            "response.completed" | "response.incomplete" | "response.failed" => {
                self.read_response(at(chunk, &["response"]).unwrap_or(chunk), found);
                found.finish(Ending::Finished);
                found.is_over = true;
            }
            "response.created" => {
                found.is_recognised = true;
                found.id = text(chunk, &["response", "id"]).map(str::to_owned);
            }
            "error" => found.finish(Ending::Failed),
            kind if kind.starts_with("response.") => {}
            _ => self.read_response(chunk, found),
        }
    }
}

impl ResponsesReader {
    fn read_response(&mut self, response: &Json, found: &mut Found) {
        let tokens = |name| count(response, &["usage", name]);
        found.note(text(response, &["model"]), tokens("input_tokens"), tokens("output_tokens"));
        found.id = text(response, &["id"]).map(str::to_owned).or(found.id.take());
        found.is_recognised |= at(response, &["output"]).is_some();
        for item in items(response, &["output"]).iter().skip(self.items_done) {
            self.add_item(item, found);
        }
        match text(response, &["status"]) {
            Some("incomplete") => found.finish(Ending::CutShort),
            Some("failed" | "cancelled") => found.finish(Ending::Failed),
            Some("queued" | "in_progress") => found.unread("the reply is made in the background, and fetched later"),
            _ if at(response, &["error"]).is_some() => found.finish(Ending::Failed),
            _ => {}
        }
    }

    fn add_item(&mut self, item: &Json, found: &mut Found) {
        let kind = text(item, &["type"]).unwrap_or_default();
        let runner = match kind {
            "function_call" | "custom_tool_call" => Runner::Function,
            "shell_call" | "local_shell_call" | "apply_patch_call" | "computer_call" => Runner::BuiltIn,
            _ => Runner::Provider,
        };
        found.is_paused |= kind == "mcp_approval_request";
        let is_said_already = kind == "message" && std::mem::take(&mut self.has_deltas);
        if !is_said_already {
            found.add_message(item, runner);
        }
        // Commentary tells of the work in hand, and is no part of the answer.
        if text(item, &["phase"]) == Some("commentary") && text(item, &["status"]) != Some("incomplete") {
            found.end_text();
        }
    }
}
