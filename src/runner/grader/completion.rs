//! Reads a chat completion, and finds the JSON in what the model wrote.

use seamline_core::json::Json;
use serde_json::Value;

/// The tags around a model's reasoning, where its server leaves that in the content.
const THINKING_TAGS: [(&str, &str); 2] = [("<think>", "</think>"), ("<thinking>", "</thinking>")];
/// Where servers put the message of an error.
const MESSAGE_POINTERS: [&str; 5] = ["/error/message", "/0/error/message", "/error", "/message", "/detail"];

/// What a model wrote.
pub(crate) struct Completion {
    /// Its words, without the reasoning that came first.
    pub text: String,
    /// It ran into the limit on its length, so any JSON in it may be a draft.
    pub is_cut_off: bool,
}

impl Completion {
    /// `None` if `body` is no chat completion.
    pub(super) fn read(body: &[u8]) -> Option<Self> {
        let body: Value = serde_json::from_slice(body).ok()?;
        let choice = body.pointer("/choices/0")?;
        let message = choice.get("message")?.as_object()?;
        let mut text = String::new();
        match message.get("content") {
            Some(Value::String(content)) => text.push_str(content),
            Some(Value::Array(parts)) => {
                for part in parts {
                    text.push_str(text_of_part(part).unwrap_or_default());
                }
            }
            _ => text.push_str(message.get("refusal").and_then(Value::as_str).unwrap_or_default()),
        }
        Some(Self { text: without_thinking(&text).to_owned(), is_cut_off: choice["finish_reason"] == "length" })
    }

    /// The last JSON object that has `member`. Prose before the answer often repeats the form that was asked for.
    pub(crate) fn object_with(&self, member: &str) -> Option<Json> {
        if self.is_cut_off {
            return None;
        }
        // Small models stop after a list and forget the last brace. The list is whole, so nothing is missing from it.
        let text = if self.text.ends_with(']') { format!("{}}}", self.text) } else { self.text.clone() };
        let mut found = None;
        let mut rest = text.as_str();
        while let Some(start) = rest.find('{') {
            rest = &rest[start..];
            let mut values = serde_json::Deserializer::from_str(rest).into_iter::<Value>();
            let Some(Ok(value)) = values.next() else {
                rest = &rest[1..];
                continue;
            };
            let (object, after) = rest.split_at(values.byte_offset());
            if value.get(member).is_some() {
                // The text is read again so that numbers keep their digits.
                found = Json::parse(object);
            }
            rest = after;
        }
        found
    }

    /// Says why [`object_with`](Self::object_with) found nothing of use.
    pub(crate) fn flaw(&self) -> &'static str {
        if self.is_cut_off {
            "the grader's answer was cut off at its length limit"
        } else if self.text.is_empty() {
            "the grader's answer is empty"
        } else {
            "the grader's answer is not the JSON that it was asked for"
        }
    }
}

/// What an endpoint says of its refusal, unmasked.
pub(super) fn error_message(body: &[u8]) -> Option<String> {
    if let Ok(json) = serde_json::from_slice::<Value>(body) {
        for pointer in MESSAGE_POINTERS {
            if let Some(Value::String(message)) = json.pointer(pointer) {
                return Some(message.clone());
            }
        }
        // Written anew, so that no needless escape disguises the key.
        return Some(json.to_string()).filter(|text| text != "{}");
    }
    Some(String::from_utf8_lossy(body).trim().to_owned()).filter(|text| !text.is_empty())
}

/// `None` for a part that holds reasoning, or no text.
fn text_of_part(part: &Value) -> Option<&str> {
    match part["type"].as_str() {
        Some("text" | "output_text") => part["text"].as_str(),
        Some(_) => None,
        None => part.as_str().or(part["text"].as_str()),
    }
}

fn without_thinking(text: &str) -> &str {
    let text = text.trim();
    for (opening, closing) in THINKING_TAGS {
        if text.starts_with(opening) {
            // Reasoning that never ends has no answer after it.
            return text.split_once(closing).map_or("", |(_, answer)| answer.trim());
        }
        // Some chat templates write the opening tag themselves. JSON cannot hold a tag with a line break after it.
        if let Some((_, answer)) = text.split_once(&format!("{closing}\n")) {
            return answer.trim();
        }
    }
    text
}
