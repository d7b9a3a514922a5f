//! Writes the request that gives a model its own reply back, with a guard's correction after it.

use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::{json, skim};

/// The members of a Chat reply's message that a request may have too.
const OF_A_REQUEST: [&str; 5] = ["role", "content", "tool_calls", "reasoning_content", "reasoning_details"];

/// The APIs whose replies a guard can hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::model) enum Dialect {
    Chat,
    Responses,
    Anthropic,
    Gemini,
    Ollama,
}

impl Dialect {
    /// A whole `reply`, as the messages that a history has for it.
    pub(super) fn as_messages(self, reply: &Value) -> Option<Vec<Value>> {
        let message = match self {
            Self::Chat => {
                let mut message = reply.pointer("/choices/0/message")?.as_object()?.clone();
                message.retain(|name, value| OF_A_REQUEST.contains(&&**name) && !is_blank(value));
                message.insert("role".into(), json!("assistant"));
                Value::Object(message)
            }
            Self::Responses => return Some(reply["output"].as_array()?.iter().filter_map(as_input_item).collect()),
            Self::Anthropic => {
                let blocks = reply["content"].as_array()?.iter().filter(|block| block["text"] != "");
                json!({ "role": "assistant", "content": blocks.collect::<Vec<_>>() })
            }
            Self::Gemini => json!({ "role": "model", "parts": reply.pointer("/candidates/0/content/parts")? }),
            Self::Ollama => reply.get("message")?.clone(),
        };
        Some(vec![message])
    }

    /// The messages that answer those `said` with `words`. A call that hands over the answer must get them as its result.
    pub(super) fn answer(self, said: &[Value], words: &str) -> Vec<Value> {
        let inside = |member: &'static str| said.iter().filter_map(move |one| one[member].as_array()).flatten();
        let as_result = |result: &dyn Fn(&Value) -> Option<Value>, member| inside(member).filter_map(result).collect();
        let results: Vec<Value> = match self {
            Self::Chat => as_result(
                &|call| Some(json!({ "role": "tool", "tool_call_id": call["id"], "content": words })),
                "tool_calls",
            ),
            Self::Ollama => as_result(
                &|call| Some(json!({ "role": "tool", "tool_name": call["function"]["name"], "content": words })),
                "tool_calls",
            ),
            Self::Responses => {
                let ids = said.iter().filter_map(|item| item.get("call_id"));
                ids.map(|id| json!({ "type": "function_call_output", "call_id": id, "output": words })).collect()
            }
            Self::Anthropic => as_result(
                &|block| {
                    let id = block.get("id").filter(|_| block["type"] == "tool_use")?;
                    Some(json!({ "type": "tool_result", "tool_use_id": id, "content": words, "is_error": true }))
                },
                "content",
            ),
            Self::Gemini => as_result(
                &|part| {
                    let mut response = part.get("functionCall")?.as_object()?.clone();
                    response.remove("args");
                    response.insert("response".into(), json!({ "error": words }));
                    Some(json!({ "functionResponse": response }))
                },
                "parts",
            ),
        };
        match self {
            Self::Gemini if results.is_empty() => vec![json!({ "role": "user", "parts": [{ "text": words }] })],
            _ if results.is_empty() => vec![json!({ "role": "user", "content": words })],
            Self::Gemini => vec![json!({ "role": "user", "parts": results })],
            Self::Anthropic => vec![json!({ "role": "user", "content": results })],
            Self::Chat | Self::Responses | Self::Ollama => results,
        }
    }

    /// `request` with the model's tools taken away, but for the one through which it hands over its `answer`.
    ///
    /// The definitions stay where the API allows, since the history is not valid without them.
    pub(super) fn restricted(self, request: &RawValue, answer: Option<&str>) -> Box<RawValue> {
        let (name, value) = match (self, answer) {
            (Self::Chat | Self::Responses, None) => ("tool_choice", json!("none")),
            (Self::Chat, Some(tool)) => ("tool_choice", json!({ "type": "function", "function": { "name": tool } })),
            (Self::Responses, Some(tool)) => ("tool_choice", json!({ "type": "function", "name": tool })),
            (Self::Anthropic, None) => ("tool_choice", json!({ "type": "none" })),
            (Self::Anthropic, Some(tool)) => ("tool_choice", json!({ "type": "tool", "name": tool })),
            (Self::Gemini, None) => ("toolConfig", json!({ "functionCallingConfig": { "mode": "NONE" } })),
            (Self::Gemini, Some(tool)) => {
                ("toolConfig", json!({ "functionCallingConfig": { "mode": "ANY", "allowedFunctionNames": [tool] } }))
            }
            (Self::Ollama, _) => {
                let [tools] = json::fields(Some(request), ["tools"]);
                let mut tools: Vec<Value> =
                    tools.and_then(|all| serde_json::from_str(all.get()).ok()).unwrap_or_default();
                tools.retain(|tool| answer.is_some_and(|answer| tool["function"]["name"] == answer));
                ("tools", Value::Array(tools))
            }
        };
        json::with(request, [(name, json::raw(&value))])
    }
}

/// `request` with its reply, which has this `id` and `said` this, and then the `correction`.
///
/// Where the provider keeps the history it has the reply already, and may refuse a second one from the same point.
pub(super) fn continued(
    request: &str,
    id: Option<&str>,
    said: &[Value],
    correction: &[Value],
) -> Option<Box<RawValue>> {
    let request = json::parse(request.as_bytes())?;
    let names = ["messages", "input", "contents"];
    let (list, history) =
        names.into_iter().zip(json::fields(Some(request), names)).find(|(_, it)| it.is_some()).unzip();
    let list = list.unwrap_or("input");
    let [previous, conversation, thread, store] =
        json::fields(Some(request), ["previous_response_id", "conversation", "thread", "store"]);
    let continued_thread = thread.filter(|_| json::fields(thread, ["previous_message_id"])[0].is_some());

    let only_correction = (list, json::raw(correction));
    if let Some(thread) = continued_thread {
        let thread = json::with(thread, [("previous_message_id", json::raw(id?))]);
        return Some(json::with(request, [only_correction, ("thread", thread)]));
    }
    if conversation.is_some() {
        return Some(json::with(request, [only_correction]));
    }
    if previous.is_some() && store.is_none_or(|store| store.get() != "false") {
        return Some(json::with(request, [only_correction, ("previous_response_id", json::raw(id?))]));
    }
    let mut messages: Vec<String> = match history.flatten().map(RawValue::get) {
        Some(all) if all.starts_with('[') => skim::items(all).map(str::to_owned).collect(),
        Some(words) if words.starts_with('"') => vec![format!(r#"{{"role":"user","content":{words}}}"#)],
        only => only.map(str::to_owned).into_iter().collect(),
    };
    messages.extend(said.iter().chain(correction).map(Value::to_string));
    Some(json::with(request, [(list, RawValue::from_string(format!("[{}]", messages.join(","))).ok()?)]))
}

/// An item of a reply in the Responses API, without its id: the provider may not have stored it, nor its reasoning.
fn as_input_item(item: &Value) -> Option<Value> {
    match item["type"].as_str()? {
        "message" => {
            let text: String = item["content"].as_array()?.iter().filter_map(|part| part["text"].as_str()).collect();
            Some(json!({ "role": "assistant", "content": text }))
        }
        "function_call" => {
            let mut call = item.as_object()?.clone();
            call.retain(|name, _| name != "id" && name != "status");
            Some(Value::Object(call))
        }
        _ => None,
    }
}

fn is_blank(value: &Value) -> bool {
    value.is_null() || value.as_array().is_some_and(Vec::is_empty)
}
