//! A JSON object, under any of the spellings that A2A servers accept.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::value::RawValue;

use crate::json;

/// Finds members whatever their case and underscores, so `contextId` is also `context_id`.
#[derive(Default)]
pub(super) struct Object<'a> {
    members: BTreeMap<String, &'a RawValue>,
    /// One name was spelt in two ways. Servers differ in which they read.
    pub(super) ambiguous: bool,
}

impl<'a> Object<'a> {
    /// Anything but an object reads as an empty one.
    pub(super) fn new(value: Option<&'a RawValue>) -> Self {
        let mut object = Self::default();
        for (name, value) in value.and_then(json::members).unwrap_or_default() {
            object.ambiguous |= object.members.insert(fold(&name), value).is_some();
        }
        object
    }

    pub(super) fn get(&self, name: &str) -> Option<&'a RawValue> {
        json::non_null(self.members.get(&fold(name)).copied())
    }

    pub(super) fn object(&self, name: &str) -> Self {
        Self::new(self.get(name))
    }

    /// Protobuf writes an empty string for none.
    pub(super) fn text(&self, name: &str) -> Option<Cow<'a, str>> {
        json::string(self.get(name)).filter(|text| !text.is_empty())
    }

    pub(super) fn items(&self, name: &str) -> Vec<&'a RawValue> {
        self.get(name).and_then(|items| serde_json::from_str(items.get()).ok()).unwrap_or_default()
    }
}

pub(super) fn fold(name: &str) -> String {
    name.replace(['_', '-'], "").to_ascii_lowercase()
}
