//! The results that faults make up for a `tools/call`.

use std::collections::BTreeMap;

use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::example::example;
use crate::fault::{ReplyShape, Rewrite};
use crate::json;

/// A value with one of these members speaks of a whole result, and any other of what the tool returned.
const ENVELOPE: [&str; 3] = ["content", "structuredContent", "isError"];

/// The result, or else the JSON-RPC error, that has this `shape`. `schema` is the tool's `outputSchema`.
pub(super) fn write(shape: &ReplyShape, schema: Option<&Value>) -> Result<Box<RawValue>, Box<RawValue>> {
    match shape {
        ReplyShape::Success { result: Some(value) } => Ok(result(value, schema)),
        ReplyShape::Success { result: None } => Ok(result(&json::raw(&schema.map_or(json!("ok"), example)), schema)),
        ReplyShape::ToolFailure { message } => {
            Ok(result(&json::raw(&json!({ "content": text(message), "isError": true })), None))
        }
        ReplyShape::Error(error) => Err(error.rpc_error()),
    }
}

pub(super) fn rewritten(real: &RawValue, rewrite: &Rewrite, schema: Option<&Value>) -> Box<RawValue> {
    let patch = match rewrite {
        Rewrite::Replace(value) => return result(value, schema),
        Rewrite::Patch(patch) if is_envelope(patch) => return json::patched(Some(real), patch),
        Rewrite::Patch(patch) => patch,
    };
    // Tools say the same twice, for programs and for models, so both must change.
    let [content, structured] = json::fields(Some(real), ["content", "structuredContent"]);
    let blocks: Vec<&RawValue> = content.and_then(|list| serde_json::from_str(list.get()).ok()).unwrap_or_default();
    let blocks: Vec<_> = blocks.into_iter().map(|block| patch_member(block, "text", patch)).collect();
    let structured = structured.map(|structured| match json::members(structured) {
        Some(members) if members.keys().eq(["result"]) && json::fields(Some(patch), ["result"])[0].is_none() => {
            patch_member(structured, "result", patch)
        }
        _ => json::patched(Some(structured), patch),
    });
    let changes = structured.map(|structured| ("structuredContent", structured));
    json::with(real, changes.into_iter().chain([("content", json::raw(&blocks))]))
}

/// `value` as a whole result.
fn result(value: &RawValue, schema: Option<&Value>) -> Box<RawValue> {
    // Clients of 2026-07-28 reject a result without its type, and earlier ones ignore it.
    let blank = json::raw(&json!({ "content": [], "isError": false, "resultType": "complete" }));
    if is_envelope(value) {
        return json::with(&blank, json::members(value).unwrap_or_default());
    }
    let content = json::raw(&text(json::string(Some(value)).as_deref().unwrap_or(value.get())));
    // Python servers put whatever is not an object under `result`.
    let wraps = schema.is_some_and(|schema| schema["required"] == json!(["result"]));
    let structured = if wraps && json::fields(Some(value), ["result"])[0].is_none() {
        Some(json::raw(&BTreeMap::from([("result", value)])))
    } else {
        value.get().starts_with('{').then(|| value.to_owned())
    };
    json::with(&blank, structured.map(|value| ("structuredContent", value)).into_iter().chain([("content", content)]))
}

fn text(text: &str) -> Value {
    json!([{ "type": "text", "text": text }])
}

fn is_envelope(value: &RawValue) -> bool {
    let [content, others @ ..] = json::fields(Some(value), ENVELOPE);
    content.is_some_and(|content| content.get().starts_with('[')) || others.iter().any(Option::is_some)
}

/// Patches a member that is an object, or the text of one.
fn patch_member(holder: &RawValue, name: &str, patch: &RawValue) -> Box<RawValue> {
    let patched = |value: &RawValue| value.get().starts_with('{').then(|| json::patched(Some(value), patch));
    let [member] = json::fields(Some(holder), [name]);
    let member = match json::string(member) {
        Some(text) => json::parse(text.as_bytes()).and_then(patched).map(|value| json::raw(value.get())),
        None => member.and_then(patched),
    };
    json::with(holder, member.map(|member| (name, member)))
}
