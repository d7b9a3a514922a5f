//! Reads A2A messages and artifacts into one shape, whatever their version and binding.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use super::object::Object;
use super::request::Dialect;
use crate::json;

/// The text, data and files of a message or an artifact.
#[derive(Clone, Default)]
pub(super) struct Parts {
    text: String,
    data: Vec<Box<RawValue>>,
    /// The name, or else the URL, of each file.
    files: Vec<String>,
}

/// [`Parts`] as they are recorded.
#[derive(Serialize)]
pub(super) struct RecordedParts<'a> {
    text: &'a str,
    data: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    files: &'a [String],
}

/// The arguments of a handoff, as they are recorded.
#[derive(Serialize)]
struct Args<'a> {
    #[serde(flatten)]
    parts: RecordedParts<'a>,
    #[serde(flatten)]
    ids: BTreeMap<&'a str, Cow<'a, str>>,
    #[serde(flatten)]
    as_sent: BTreeMap<&'a str, &'a RawValue>,
}

/// The message of a send request. The protobuf of 0.3 calls it `request`.
pub(super) fn sent<'a>(params: &Object<'a>) -> Option<&'a RawValue> {
    params.get("message").or_else(|| params.get("request")).filter(|message| message.get().starts_with('{'))
}

/// The arguments that a handoff is recorded with. `raw` is the message in `params`.
pub(super) fn args(params: &Object<'_>, raw: &RawValue, dialect: Dialect) -> Option<Box<RawValue>> {
    let message = Object::new(Some(raw));
    let ids = ["message_id", "task_id", "context_id"].into_iter().filter_map(|id| Some((id, message.text(id)?)));
    let others = ["configuration", "metadata", "tenant"].into_iter().filter_map(|name| Some((name, params.get(name)?)));
    let as_sent = others.chain([("message", raw)]).collect();
    to_raw_value(&Args { parts: Parts::of(&message, dialect).recorded(), ids: ids.collect(), as_sent }).ok()
}

impl Parts {
    /// Reads the parts of a message or an artifact. A message's texts are joined as lines.
    pub(super) fn of(holder: &Object<'_>, dialect: Dialect) -> Self {
        // A server stores each streamed chunk of an artifact as a part, and a chunk may end in mid-word.
        let separator = if holder.has("artifactId") { "" } else { "\n" };
        let mut parts = Self::default();
        // The HTTP+JSON of 0.3 keeps a message's parts in `content`, and wraps data in a second `data`.
        for part in holder.objects("parts").chain(holder.objects("content")) {
            if let Some(text) = part.text("text") {
                parts.add_text(&text, separator);
            }
            let wrapped_data = if dialect == Dialect::OldHttp { part.object("data").get("data") } else { None };
            if let Some(data) = wrapped_data.or_else(|| part.get("data")) {
                parts.data.push(data.to_owned());
            }
            if let Some(name) = file_name(&part) {
                parts.files.push(name);
            }
        }
        parts
    }

    /// Adds `more`, with `separator` between the texts.
    pub(super) fn extend(&mut self, more: &Self, separator: &str) {
        self.add_text(&more.text, separator);
        self.data.extend_from_slice(&more.data);
        self.files.extend_from_slice(&more.files);
    }

    pub(super) fn recorded(&self) -> RecordedParts<'_> {
        RecordedParts { text: &self.text, data: self.merged_data(), files: &self.files }
    }

    fn add_text(&mut self, text: &str, separator: &str) {
        if !self.text.is_empty() && !text.is_empty() {
            self.text.push_str(separator);
        }
        self.text.push_str(text);
    }

    /// The data parts as one value. Several objects are merged, and where that would lose a value they become a list.
    fn merged_data(&self) -> Option<Box<RawValue>> {
        if self.data.len() < 2 {
            return self.data.first().cloned();
        }
        match merge_objects(&self.data) {
            Some(merged) => to_raw_value(&merged).ok(),
            None => to_raw_value(&self.data).ok(),
        }
    }
}

/// The members of all of `values`. `None` if one is not an object, or two give one name different values.
fn merge_objects(values: &[Box<RawValue>]) -> Option<BTreeMap<String, &RawValue>> {
    let mut merged = BTreeMap::new();
    for value in values {
        for (name, new) in json::members(value)? {
            if merged.insert(name, new).is_some_and(|old| old.get() != new.get()) {
                return None;
            }
        }
    }
    Some(merged)
}

/// The name, or else the URL, of the file in `part`. It is empty if the file has neither. `None` if `part` is no file.
fn file_name(part: &Object<'_>) -> Option<String> {
    if !["file", "raw", "url"].iter().any(|kind| part.has(kind)) {
        return None;
    }
    let nested = part.object("file");
    let keys = ["filename", "name", "url", "uri", "fileWithUri"];
    let name = keys.iter().find_map(|key| part.text(key).or_else(|| nested.text(key)));
    Some(name.unwrap_or_default().into())
}
