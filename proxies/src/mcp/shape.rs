//! How the replies that faults make up are written for a `tools/call`.
//!
//! A rule may give a whole MCP result, here called an envelope, or only what the tool returns. The latter is wrapped as
//! a server would wrap it.

use std::collections::BTreeMap;

use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::example::example;
use crate::fault::{ReplyShape, Rewrite};
use crate::json;

/// The result, or else the JSON-RPC error, that has this `shape`. `schema` is the tool's `outputSchema`.
pub(super) fn write(shape: &ReplyShape, schema: Option<&Value>) -> Result<Box<RawValue>, Box<RawValue>> {
    match shape {
        ReplyShape::Success { result: Some(value) } => Ok(result(value, schema)),
        ReplyShape::Success { result: None } => Ok(result(&json::raw(&schema.map_or(json!("ok"), example)), schema)),
        ReplyShape::ToolFailure { message } => {
            Ok(result(&json::raw(&json!({ "content": text_content(message), "isError": true })), None))
        }
        ReplyShape::Error(error) => Err(error.rpc_error()),
    }
}

/// The result that the client gets in place of `real`.
pub(super) fn rewritten(real: &RawValue, rewrite: &Rewrite, schema: Option<&Value>) -> Box<RawValue> {
    let patch = match rewrite {
        Rewrite::Replace(value) => return result(value, schema),
        Rewrite::Patch(patch) if is_envelope(patch) => return json::patched(Some(real), patch),
        Rewrite::Patch(patch) => patch,
    };
    // A result holds the same data twice, as text for models and as `structuredContent` for programs. Both must change.
    let [content, structured] = json::fields(Some(real), ["content", "structuredContent"]);
    let blocks: Vec<&RawValue> = content.and_then(|list| serde_json::from_str(list.get()).ok()).unwrap_or_default();
    let blocks: Vec<_> = blocks.into_iter().map(|block| patch_member(block, "text", patch)).collect();
    let mut changes = vec![("content", json::raw(&blocks))];
    if let Some(structured) = structured {
        let is_wrapped = json::members(structured).is_some_and(|members| members.keys().eq(["result"]));
        let patched = if is_wrapped && !has_result_member(patch) {
            patch_member(structured, "result", patch)
        } else {
            json::patched(Some(structured), patch)
        };
        changes.push(("structuredContent", patched));
    }
    json::with(real, changes)
}

/// The `tools/call` result of a tool that returned `value`.
fn result(value: &RawValue, schema: Option<&Value>) -> Box<RawValue> {
    // Clients of 2026-07-28 reject a result without its type, and earlier ones ignore it.
    let blank = json::raw(&json!({ "content": [], "isError": false, "resultType": "complete" }));
    if is_envelope(value) {
        return json::with(&blank, json::members(value).unwrap_or_default());
    }
    let content = json::raw(&text_content(json::string(Some(value)).as_deref().unwrap_or(value.get())));
    let mut members = vec![("content", content)];
    // Python servers wrap a return value that is not an object as `{"result": …}`, and their schema says so.
    let must_wrap = schema.is_some_and(|schema| schema["required"] == json!(["result"]));
    if must_wrap && !has_result_member(value) {
        members.push(("structuredContent", json::raw(&BTreeMap::from([("result", value)]))));
    } else if value.get().starts_with('{') {
        members.push(("structuredContent", value.to_owned()));
    }
    json::with(&blank, members)
}

fn has_result_member(value: &RawValue) -> bool {
    json::fields(Some(value), ["result"])[0].is_some()
}

fn text_content(text: &str) -> Value {
    json!([{ "type": "text", "text": text }])
}

/// Whether `value` is a whole MCP result, and not only what a tool returned.
fn is_envelope(value: &RawValue) -> bool {
    let [content, others @ ..] = json::fields(Some(value), ["content", "structuredContent", "isError"]);
    content.is_some_and(|content| content.get().starts_with('[')) || others.iter().any(Option::is_some)
}

/// `holder` with `patch` applied to its member `name`, if that is an object or a string with an object in it.
fn patch_member(holder: &RawValue, name: &str, patch: &RawValue) -> Box<RawValue> {
    let patch_object = |value: &RawValue| value.get().starts_with('{').then(|| json::patched(Some(value), patch));
    let [member] = json::fields(Some(holder), [name]);
    let patched = match json::string(member) {
        Some(text) => json::parse(text.as_bytes()).and_then(patch_object).map(|value| json::raw(value.get())),
        None => member.and_then(patch_object),
    };
    json::with(holder, patched.map(|member| (name, member)))
}
