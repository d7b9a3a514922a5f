//! Messages and their parts, in one shape for every version and binding.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use super::object::Object;
use super::request::Dialect;
use crate::json;

/// What a message or an artifact says.
#[derive(Clone, Default)]
pub(super) struct Parts {
    text: String,
    data: Vec<Box<RawValue>>,
    /// The name, or else the URL, of each file.
    files: Vec<String>,
}

/// [`Parts`] as they are recorded.
#[derive(Serialize)]
pub(super) struct Said<'a> {
    text: &'a str,
    data: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    files: &'a [String],
}

#[derive(Serialize)]
struct Args<'a> {
    #[serde(flatten)]
    said: Said<'a>,
    #[serde(flatten)]
    ids: BTreeMap<&'a str, Cow<'a, str>>,
    #[serde(flatten)]
    as_sent: BTreeMap<&'a str, &'a RawValue>,
}

/// The message of a send request. The protobuf of 0.3 calls it `request`.
pub(super) fn sent<'a>(params: &Object<'a>) -> Option<&'a RawValue> {
    params.get("message").or_else(|| params.get("request")).filter(|message| message.get().starts_with('{'))
}

/// The arguments that a handoff is recorded with.
pub(super) fn args(params: &Object<'_>, raw: &RawValue, dialect: Dialect) -> Option<Box<RawValue>> {
    let message = Object::new(Some(raw));
    let ids = ["message_id", "task_id", "context_id"].into_iter().filter_map(|id| Some((id, message.text(id)?)));
    let others = ["configuration", "metadata", "tenant"].into_iter().filter_map(|name| Some((name, params.get(name)?)));
    let as_sent = others.chain([("message", raw)]).collect();
    to_raw_value(&Args { said: Parts::of(&message, dialect).said(), ids: ids.collect(), as_sent }).ok()
}

impl Parts {
    /// Reads a message, whose texts are each a line, or an artifact.
    pub(super) fn of(holder: &Object<'_>, dialect: Dialect) -> Self {
        // A server stores each streamed chunk of an artifact as a part, and a chunk may end in mid-word.
        let separator = if holder.has("artifactId") { "" } else { "\n" };
        let mut parts = Self::default();
        // The HTTP+JSON of 0.3 keeps a message's parts in `content`, and wraps data in a second `data`.
        for part in holder.objects("parts").chain(holder.objects("content")) {
            if let Some(text) = part.text("text") {
                parts.add_text(&text, separator);
            }
            let data = if dialect == Dialect::OldHttp { part.object("data").get("data") } else { None };
            parts.data.extend(data.or_else(|| part.get("data")).map(RawValue::to_owned));
            parts.files.extend(file(&part));
        }
        parts
    }

    /// Adds `more`, with `separator` between the texts.
    pub(super) fn extend(&mut self, more: &Self, separator: &str) {
        self.add_text(&more.text, separator);
        self.data.extend_from_slice(&more.data);
        self.files.extend_from_slice(&more.files);
    }

    pub(super) fn said(&self) -> Said<'_> {
        Said { text: &self.text, data: self.merged(), files: &self.files }
    }

    fn add_text(&mut self, text: &str, separator: &str) {
        if !self.text.is_empty() && !text.is_empty() {
            self.text.push_str(separator);
        }
        self.text.push_str(text);
    }

    /// Several objects become one. Where that would lose a value, they become a list.
    fn merged(&self) -> Option<Box<RawValue>> {
        if self.data.len() < 2 {
            return self.data.first().cloned();
        }
        let mut merged = BTreeMap::new();
        let lossless = self.data.iter().all(|part| {
            json::members(part).is_some_and(|members| {
                members.into_iter().all(|(name, new)| merged.insert(name, new).is_none_or(|old| old.get() == new.get()))
            })
        });
        if lossless { to_raw_value(&merged) } else { to_raw_value(&self.data) }.ok()
    }
}

fn file(part: &Object<'_>) -> Option<String> {
    let (nested, names) = (part.object("file"), ["filename", "name", "url", "uri", "fileWithUri"]);
    let is_file = ["file", "raw", "url"].iter().any(|kind| part.has(kind));
    is_file
        .then(|| names.iter().find_map(|name| part.text(name).or_else(|| nested.text(name))).unwrap_or_default().into())
}
