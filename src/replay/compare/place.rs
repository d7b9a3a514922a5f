//! What a place in a request is, and so what may differ there.

use seamline_core::json::Json;
use seamline_proxies::replay::Shape;

/// A client adds, drops or rewrites these members of a message as it likes, and the model makes nothing of them.
const INCIDENTAL: [&str; 12] = [
    "cache_control",
    "signature",
    "thoughtSignature",
    "thought_signature",
    "index",
    "annotations",
    "logprobs",
    "parsed",
    "parsed_arguments",
    "parsed_output",
    "provider_specific_fields",
    "internal_chat_message_metadata_passthrough",
];
/// What a result names its call by.
const RESULT_IDS: [&str; 3] = ["tool_call_id", "tool_use_id", "call_id"];
const GEMINI_RESULTS: [&str; 2] = ["functionResponse", "function_response"];
/// These members of a message hold text. Any other, such as a file's id or URL, must be equal.
const TEXTS: [&str; 4] = ["content", "text", "thinking", "reasoning_content"];
/// These hold the user's own JSON, in which every member counts.
const PAYLOADS: [&str; 5] = ["arguments", "args", "input", "response", "output"];

/// A place in a request.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub zone: Zone,
    /// The key of the nearest member around it.
    pub key: &'a str,
    /// It is in the user's own JSON, and not in that of the model's API.
    pub is_payload: bool,
    /// The result that it is in.
    pub result: Option<&'a Json>,
}

/// Whose words a place has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Zone {
    Setting,
    Tools,
    Instructions,
    User,
    Model,
    Result,
    /// What a tool or another agent is sent.
    Arguments,
}

impl<'a> Place<'a> {
    pub(super) fn of(shape: Shape) -> Self {
        let (zone, is_payload) = match shape {
            Shape::Messages => (Zone::User, false),
            Shape::Instructions => (Zone::Instructions, false),
            Shape::Tools => (Zone::Tools, true),
            Shape::Arguments => (Zone::Arguments, true),
            Shape::Setting | Shape::Private => (Zone::Setting, true),
        };
        Self { zone, key: "text", is_payload, result: None }
    }

    /// The place of the members of `object`, which stands here.
    pub(super) fn inside(self, object: &'a Json) -> Self {
        let text = |key| object.get(key).and_then(Json::as_str).unwrap_or_default();
        let zone = match (text("role"), text("type")) {
            _ if self.is_payload => return self,
            _ if is_result(object) || GEMINI_RESULTS.contains(&self.key) => {
                return Self { zone: Zone::Result, result: Some(object), ..self };
            }
            ("system" | "developer", _) => Zone::Instructions,
            ("assistant" | "model", _) => Zone::Model,
            (_, kind) if kind.ends_with("_call") || kind == "reasoning" => Zone::Model,
            (_, "additional_tools") => return Self::of(Shape::Tools),
            _ => self.zone,
        };
        Self { zone, ..self }
    }

    pub(super) fn at(self, key: &'a str) -> Self {
        Self { key, is_payload: self.is_payload || PAYLOADS.contains(&key), ..self }
    }

    pub(super) fn in_payload(self) -> Self {
        Self { is_payload: true, ..self }
    }

    /// Whether a value here may have something in it that changes by itself.
    pub(super) fn is_text(self) -> bool {
        match self.zone {
            Zone::Setting => false,
            Zone::Tools => self.key == "description",
            _ => self.is_payload || TEXTS.contains(&self.key),
        }
    }

    pub(super) fn ignores(self, key: &str) -> bool {
        match self.zone {
            Zone::Tools => key == "cache_control" || key == "id" && self.key == "text",
            _ if self.is_payload => false,
            zone => INCIDENTAL.contains(&key) || key == "status" && zone == Zone::Model,
        }
    }

    /// `value`, unless it is one of the ways in which clients write that a message has no such member.
    pub(super) fn meaningful(self, value: Option<&Json>) -> Option<&Json> {
        let is_blank = |value: &Json| match value {
            Json::Null => true,
            Json::String(text) => text.is_empty(),
            Json::Array(items) => items.is_empty(),
            _ => false,
        };
        value.filter(|value| self.is_payload || !is_blank(value))
    }

    /// Whether the member `key` of `object` only names the item, or ties a call to its result.
    pub(super) fn has_call_id_at(self, key: &str, object: &Json) -> bool {
        let kind = object.get("type").and_then(Json::as_str).unwrap_or_default();
        let names_content = ["reference", "file", "image"].iter().any(|word| kind.contains(word));
        let is_own_id = key == "id" && !names_content;
        !self.is_payload && (RESULT_IDS.contains(&key) || is_own_id)
    }
}

/// The id of the call that `item` is the result of, if it is one.
pub(super) fn call_id_of(item: &Json) -> Option<&Json> {
    let of_gemini = || GEMINI_RESULTS.iter().find_map(|key| item.get(key)?.get("id"));
    RESULT_IDS.iter().find_map(|key| item.get(key)).filter(|_| is_result(item)).or_else(of_gemini)
}

fn is_result(object: &Json) -> bool {
    let text = |key| object.get(key).and_then(Json::as_str).unwrap_or_default();
    matches!(text("role"), "tool" | "function")
        || text("type").ends_with("tool_result")
        || text("type").ends_with("_output")
}
