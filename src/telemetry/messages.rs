//! Chat messages, in the shapes that the GenAI conventions, OpenAI, Gemini, LangChain and MCP give them.

use std::collections::BTreeMap;

use super::span::{Span, opened};
use crate::json::Json;

/// The last thing that the user said in `messages`. Earlier ones are history.
pub(super) fn prompt(messages: &Json) -> Option<String> {
    let from_user = |message: &Message<'_>| matches!(message.role, "user" | "human");
    list(messages).iter().rev().filter_map(Message::new).filter(from_user).find_map(|message| text(message.content))
}

/// The text that `messages` ends with, if it is the assistant's and no tool call follows it.
pub(super) fn reply(messages: &Json) -> Option<String> {
    let message = Message::new(list(messages).last()?)?;
    let is_final = matches!(message.role, "assistant" | "ai" | "model" | "AIMessageChunk") && !message.calls_tools;
    text(message.content).filter(|_| is_final)
}

/// Messages that are spread over attributes such as `PREFIX3.INFIXrole`.
pub(super) fn flattened(span: &Span, prefix: &str, infix: &str) -> Json {
    let mut messages = BTreeMap::<u64, BTreeMap<String, Json>>::new();
    for (key, value) in span.under(prefix) {
        let field =
            key.split_once('.').and_then(|(index, rest)| Some((index.parse().ok()?, rest.strip_prefix(infix)?)));
        let Some((index, field)) = field else { continue };
        let message = messages.entry(index).or_default();
        if field.starts_with("tool_calls.") {
            message.insert("tool_calls".into(), Json::Array(vec![Json::Null]));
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
    let message = fields(result);
    let is = |key: &str, value: Json| message.get(key) == Some(&value);
    let marked = is("isError", Json::Bool(true)) || is("is_error", Json::Bool(true));
    let is_langchain = is("type", "tool".into()) && message.get("tool_call_id").is_some();
    match message.get("content").filter(|_| is_langchain || message.get("isError").is_some()) {
        Some(content) => {
            let inner = text(content).map_or_else(|| content.clone(), Json::String);
            (opened(&inner), marked || is_langchain && is("status", "error".into()))
        }
        None => (result.clone(), marked),
    }
}

struct Message<'a> {
    role: &'a str,
    content: &'a Json,
    calls_tools: bool,
}

impl<'a> Message<'a> {
    fn new(message: &'a Json) -> Option<Self> {
        if let [Json::String(role), content] = message.items() {
            return Some(Self { role, content, calls_tools: false });
        }
        let message = fields(message);
        Some(Self {
            role: message.get("role").or(message.get("type"))?.as_str()?,
            content: message.get("parts").or(message.get("content"))?,
            calls_tools: message.get("tool_calls").is_some_and(|calls| !calls.items().is_empty()),
        })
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

/// A message's own fields, inside a choice or a generation and either of LangChain's serialised forms.
fn fields(message: &Json) -> &Json {
    let message = message.get("message").filter(|inner| matches!(inner, Json::Object(_))).unwrap_or(message);
    let inner = message.get("lc").and(message.get("kwargs")).or(message.get("type").and(message.get("data")));
    inner.unwrap_or(message)
}

/// The text of `content` that follows its last tool call or tool result.
fn text(content: &Json) -> Option<String> {
    let parts = if let Json::Array(parts) = content { parts } else { std::slice::from_ref(content) };
    let kind = |part: &Json| part.get("type").map(Json::to_text).unwrap_or_default();
    let is_tool = |part: &Json| {
        kind(part).starts_with("tool") || kind(part) == "function_call" || part.get("function_call").is_some()
    };
    let is_text = |part: &&Json| {
        matches!(&*kind(part), "" | "text" | "input_text" | "output_text")
            && part.get("thought") != Some(&Json::Bool(true))
    };
    let last = parts.rsplit(is_tool).next()?.iter().filter(is_text);
    let texts: Vec<_> =
        last.filter_map(|part| part.get("text").or(part.get("content")).unwrap_or(part).as_str()).collect();
    Some(texts.join("\n")).filter(|text| !text.trim().is_empty())
}
