//! Reads the members of a JSON object under any of the spellings that A2A servers accept.

use std::borrow::Cow;

use serde_json::value::RawValue;

use crate::{json, skim};

/// A JSON object whose members are found whatever their case, underscores and hyphens, so `contextId` also finds
/// `context_id`. A member that is null counts as missing.
#[derive(Default)]
pub(super) struct Object<'a>(Vec<(Cow<'a, str>, &'a str)>);

impl<'a> Object<'a> {
    /// Anything but an object reads as an empty one.
    pub(super) fn new(value: Option<&'a RawValue>) -> Self {
        Self::read(value.map(RawValue::get))
    }

    /// Whether one name is spelt in two ways. Servers differ in which of the two they read.
    pub(super) fn is_ambiguous(&self) -> bool {
        let mut names: Vec<&str> = self.0.iter().map(|(name, _)| &**name).collect();
        names.sort_by(|a, b| folded(a).cmp(folded(b)));
        names.windows(2).any(|pair| pair[0] != pair[1] && is_same(pair[0], pair[1]))
    }

    pub(super) fn get(&self, name: &str) -> Option<&'a RawValue> {
        json::parse(self.written(name)?.as_bytes())
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.written(name).is_some()
    }

    pub(super) fn has_object(&self, name: &str) -> bool {
        self.written(name).is_some_and(|value| value.starts_with('{'))
    }

    pub(super) fn object(&self, name: &str) -> Self {
        Self::read(self.written(name))
    }

    /// The items of the list `name`, each read as an object.
    pub(super) fn objects(&self, name: &str) -> impl Iterator<Item = Self> + use<'a> {
        skim::items(self.written(name).unwrap_or_default()).map(|item| Self::read(Some(item)))
    }

    /// The string `name`. An empty one counts as missing, since protobuf writes that for none.
    pub(super) fn text(&self, name: &str) -> Option<Cow<'a, str>> {
        json::unquoted(self.written(name)?).filter(|text| !text.is_empty())
    }

    /// The items of the list `name`, as they were written.
    pub(super) fn items(&self, name: &str) -> Vec<&'a RawValue> {
        self.written(name).and_then(|items| serde_json::from_str(items).ok()).unwrap_or_default()
    }

    fn read(json: Option<&'a str>) -> Self {
        Self(skim::members(json.unwrap_or_default()).collect())
    }

    /// The JSON text of the member `name`. Of several spellings the last wins.
    fn written(&self, name: &str) -> Option<&'a str> {
        let &(_, value) = self.0.iter().rfind(|(key, _)| is_same(key, name))?;
        if value == "null" { None } else { Some(value) }
    }
}

/// `name` in lower case, without underscores and hyphens.
pub(super) fn fold(name: &str) -> String {
    name.replace(['_', '-'], "").to_ascii_lowercase()
}

fn is_same(one: &str, other: &str) -> bool {
    folded(one).eq(folded(other))
}

fn folded(name: &str) -> impl Iterator<Item = u8> {
    name.bytes().filter(|byte| !matches!(byte, b'_' | b'-')).map(|byte| byte.to_ascii_lowercase())
}
