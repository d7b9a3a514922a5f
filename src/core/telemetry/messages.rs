//! Finds the chat messages in a span's attributes, and the prompt, reply or result in them.

use std::collections::BTreeMap;

use super::span::{Span, opened};
use crate::chat;
use crate::chat::{Message, Part, Role};
use crate::json::Json;
use crate::record::Outcome;

/// The last thing that the user said in `messages`. Earlier ones are history.
pub(super) fn prompt(messages: &Json) -> Option<String> {
    let read = list(messages).iter().rev().filter_map(|message| Message::read(message).ok());
    read.filter(|message| message.role == Role::User).find_map(closing_text)
}

/// The text that `messages` ends with, if it is the assistant's and no tool call follows it.
pub(super) fn reply(messages: &Json) -> Option<String> {
    Message::read(list(messages).last()?).ok().filter(|message| message.role == Role::Assistant).and_then(closing_text)
}

/// Puts together the messages that are spread over attributes.
///
/// In `llm.input_messages.3.message.role`, the `prefix` is `llm.input_messages.` and the `infix` is `message.`.
pub(super) fn flattened(span: &Span, prefix: &str, infix: &str) -> Json {
    let mut messages = BTreeMap::<u64, BTreeMap<String, Json>>::new();
    for (key, value) in span.under(prefix) {
        let field =
            key.split_once('.').and_then(|(index, rest)| Some((index.parse().ok()?, rest.strip_prefix(infix)?)));
        let Some((index, field)) = field else { continue };
        let message = messages.entry(index).or_default();
        if field.starts_with("tool_calls.") {
            // Calls are read from their own spans. Here it matters only that the message ends with one.
            message.insert("tool_calls".into(), Json::object([("name", "call".into())]));
        } else if field.ends_with(".message_content.text") {
            if let Json::Array(parts) = message.entry("content".into()).or_insert(Json::Array(Vec::new())) {
                parts.push(value.clone());
            }
        } else if span.value(&format!("{prefix}{key}")).is_some() {
            message.insert(field.into(), value.clone());
        }
    }
    Json::Array(messages.into_values().map(Json::Object).collect())
}

/// What a tool returned, out of LangChain's or MCP's wrapping, and whether that marks it as an error.
///
/// A `status` counts only in the wrapping. In the result itself it is data: the status of an order, or of a job.
pub(super) fn tool_result(result: &Json) -> (Json, bool) {
    match chat::wrapped_result(result) {
        Some(inner) => (opened(&inner.content), inner.outcome != Outcome::Ok),
        None => {
            (result.clone(), ["isError", "is_error"].iter().any(|flag| result.get(flag) == Some(&Json::Bool(true))))
        }
    }
}

/// The text that `message` ends with, unless it ends with something else, such as a call.
fn closing_text(mut message: Message) -> Option<String> {
    match message.parts.pop()? {
        Part::Said(Json::String(text)) => Some(text),
        _ => None,
    }
}

/// The messages in a list, a graph's state, a request, a response, or a message by itself.
fn list(holder: &Json) -> &[Json] {
    let held = ["messages", "contents", "choices", "generations"].iter().find_map(|key| holder.get(key));
    match held.unwrap_or(holder) {
        // LangChain's models take and give batches, nearly always of one.
        Json::Array(items) => match &items[..] {
            [Json::Array(batch)] if batch.first().is_some_and(|first| first.as_str().is_none()) => batch,
            _ => items,
        },
        message => std::slice::from_ref(message),
    }
}
