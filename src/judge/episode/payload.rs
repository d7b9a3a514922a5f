//! The arguments or the result of a call, as stored.

use std::sync::OnceLock;

use seamline_core::json::Json;
use serde_json::value::RawValue;

use crate::outcome::structured;

/// Stored JSON, parsed if a check looks at it.
pub struct Payload {
    raw: Box<RawValue>,
    parsed: OnceLock<Json>,
    unwrapped: OnceLock<Unwrapped>,
}

struct Unwrapped {
    content: Json,
    is_error: bool,
}

impl Payload {
    /// The value exactly as it was stored.
    pub fn json(&self) -> &Json {
        self.parsed.get_or_init(|| Json::from(&*self.raw))
    }

    /// Its JSON text.
    pub fn text(&self) -> &str {
        self.raw.get()
    }

    /// What a result says, out of its protocol's wrapping: MCP content blocks, and JSON held in text.
    pub fn content(&self) -> &Json {
        &self.unwrapped().content
    }

    /// Whether that wrapping marks it as an error. A framework may pass MCP's on without looking at it.
    pub fn is_marked_as_error(&self) -> bool {
        self.unwrapped().is_error
    }

    fn unwrapped(&self) -> &Unwrapped {
        self.unwrapped.get_or_init(|| {
            let wrapped = match self.json() {
                Json::String(text) => decoded(text),
                json => json.clone(),
            };
            let is_error = wrapped.get("isError") == Some(&Json::Bool(true));
            Unwrapped { content: mcp_content(&wrapped).unwrap_or(wrapped), is_error }
        })
    }
}

/// The content of an MCP tool result, or `None` if `result` is not one.
fn mcp_content(result: &Json) -> Option<Json> {
    if let Some(structured) = result.get("structuredContent").filter(|structured| **structured != Json::Null) {
        return Some(structured.clone());
    }
    let blocks = result.get("content")?.items();
    let texts: Vec<_> = blocks.iter().filter_map(|block| block.get("text")?.as_str()).collect();
    match texts[..] {
        [] => None,
        [text] => Some(decoded(text)),
        _ => Some(Json::Array(texts.into_iter().map(decoded).collect())),
    }
}

/// The JSON or Python literal that `text` holds, or else the text itself.
fn decoded(text: &str) -> Json {
    structured(text).unwrap_or_else(|| text.into())
}

impl From<&RawValue> for Payload {
    fn from(raw: &RawValue) -> Self {
        Self { raw: raw.to_owned(), parsed: OnceLock::new(), unwrapped: OnceLock::new() }
    }
}

impl From<Json> for Payload {
    fn from(json: Json) -> Self {
        Self { raw: json.to_raw(), parsed: json.into(), unwrapped: OnceLock::new() }
    }
}
