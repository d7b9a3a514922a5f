//! Gemini's `generateContent`. Each event of a stream is a whole reply that holds only new parts.

use http::StatusCode;
use seamline_core::json::Json;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::{Api, Reader, at, first_choice, items, text, total, with_block};
use crate::json;
use crate::model::call::Shown;
use crate::model::damage::Piece;
use crate::model::forms;
use crate::model::guard::Dialect;
use crate::model::reply::{Ending, Found, Runner};

/// The API takes names in either case.
const RESPONSE: [&str; 2] = ["functionResponse", "function_response"];

pub(in crate::model) struct Gemini;

impl Api for Gemini {
    fn reader(&self) -> Box<dyn Reader> {
        Box::new(Self)
    }

    fn dialect(&self) -> Option<Dialect> {
        Some(Dialect::Gemini)
    }

    fn show(&self, message: &RawValue, nth: usize, shown: &Shown) -> Box<RawValue> {
        // A response must be an object, and its `error` member marks a failure.
        let response = match &shown.content {
            content if shown.is_error => Json::object([("error", content.clone())]),
            content @ Json::Object(_) => content.clone(),
            content => Json::object([("result", content.clone())]),
        };
        let is_result = |part: &RawValue| json::fields(Some(part), RESPONSE).iter().any(Option::is_some);
        with_block(message, "parts", nth, is_result, |part| {
            let answers = RESPONSE.into_iter().zip(json::fields(Some(part), RESPONSE));
            let changed = answers
                .filter_map(|(name, answer)| Some((name, json::with(answer?, [("response", response.to_raw())]))));
            json::with(part, changed)
        })
    }

    fn error(&self, status: StatusCode, message: &str) -> (StatusCode, Value) {
        let name = match status {
            StatusCode::TOO_MANY_REQUESTS => "RESOURCE_EXHAUSTED",
            StatusCode::SERVICE_UNAVAILABLE => "UNAVAILABLE",
            StatusCode::BAD_REQUEST => "INVALID_ARGUMENT",
            _ => "DEADLINE_EXCEEDED",
        };
        (status, json!({ "error": { "code": status.as_u16(), "message": message, "status": name } }))
    }

    fn cut_short(&self, body: &mut Value, text: &str) -> Option<()> {
        if let Value::Array(chunks) = body {
            chunks.truncate(1);
            return self.cut_short(chunks.first_mut()?, text);
        }
        let candidate = body.pointer_mut("/candidates/0")?.as_object_mut()?;
        candidate.insert("content".into(), json!({ "role": "model", "parts": [{ "text": text }] }));
        candidate.insert("finishReason".into(), json!("MAX_TOKENS"));
        Some(())
    }

    fn join(&self, events: &[Piece]) -> Option<Json> {
        forms::gemini::join(events)
    }

    fn split(&self, whole: &Json, _with_usage: bool) -> Option<Vec<Piece>> {
        forms::gemini::split(whole)
    }
}

impl Reader for Gemini {
    fn read(&mut self, chunk: &Json, found: &mut Found) {
        let usage = at(chunk, &["usageMetadata"]);
        let input_tokens = total(usage, &["promptTokenCount", "toolUsePromptTokenCount"]);
        let output_tokens = total(usage, &["candidatesTokenCount", "thoughtsTokenCount"]);
        found.note(text(chunk, &["modelVersion"]), input_tokens, output_tokens);
        if at(chunk, &["error"]).or_else(|| at(chunk, &["promptFeedback", "blockReason"])).is_some() {
            return found.finish(Ending::Failed);
        }
        let Some(candidate) = first_choice(items(chunk, &["candidates"])) else { return };
        found.is_recognised = true;
        for part in items(candidate, &["content", "parts"]) {
            let has = |name| at(part, &[name]).is_some();
            if has("functionCall") || has("function_call") {
                found.add_member("parts", part.clone(), Runner::Function);
            } else if !has("text") {
                found.add_member("parts", part.clone(), Runner::Provider);
            } else if at(part, &["thought"]) != Some(&Json::Bool(true)) {
                found.say(at(part, &["text"]));
            }
        }
        match text(candidate, &["finishReason"]) {
            None | Some("FINISH_REASON_UNSPECIFIED") => {}
            Some("STOP") => found.finish(Ending::Finished),
            Some("MAX_TOKENS") => found.finish(Ending::CutShort),
            Some(_) => found.finish(Ending::Failed),
        }
    }
}
