//! Ollama's own chat API. Each line of a stream is a whole reply that holds only what is new.

use http::StatusCode;
use seamline_core::json::Json;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::{Api, Chat, Reader, at, count, items, text};
use crate::model::call::Shown;
use crate::model::damage::Piece;
use crate::model::forms;
use crate::model::guard::Dialect;
use crate::model::reply::{Ending, Found, Runner};

pub(in crate::model) struct Ollama;

impl Api for Ollama {
    fn reader(&self) -> Box<dyn Reader> {
        Box::new(Self)
    }

    fn dialect(&self) -> Option<Dialect> {
        Some(Dialect::Ollama)
    }

    fn show(&self, message: &RawValue, nth: usize, shown: &Shown) -> Box<RawValue> {
        Chat.show(message, nth, shown)
    }

    fn error(&self, status: StatusCode, message: &str) -> (StatusCode, Value) {
        (status, json!({ "error": message }))
    }

    fn cut_short(&self, body: &mut Value, text: &str) -> Option<()> {
        *body.get_mut("message")? = json!({ "role": "assistant", "content": text });
        body["done_reason"] = json!("length");
        Some(())
    }

    fn join(&self, events: &[Piece]) -> Option<Json> {
        forms::ollama::join(events)
    }

    fn split(&self, whole: &Json, _with_usage: bool) -> Option<Vec<Piece>> {
        forms::ollama::split(whole)
    }
}

impl Reader for Ollama {
    fn read(&mut self, chunk: &Json, found: &mut Found) {
        found.note(text(chunk, &["model"]), count(chunk, &["prompt_eval_count"]), count(chunk, &["eval_count"]));
        if at(chunk, &["error"]).is_some() {
            return found.finish(Ending::Failed);
        }
        found.is_recognised |= at(chunk, &["message"]).is_some();
        found.say(at(chunk, &["message", "content"]));
        for call in items(chunk, &["message", "tool_calls"]) {
            found.add_member("tool_calls", call.clone(), Runner::Function);
        }
        if at(chunk, &["done"]) == Some(&Json::Bool(true)) {
            let is_cut_short = text(chunk, &["done_reason"]) == Some("length");
            found.finish(if is_cut_short { Ending::CutShort } else { Ending::Finished });
            found.is_over = true;
        }
    }
}
