//! Reads and edits JSON as raw text, so that numbers keep their digits and little is copied.
//!
//! It reads as leniently as the servers do that will act on the same text.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::ops::Deref;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use crate::skim;

/// The values of some members of an object. Of duplicate keys the last wins.
pub(crate) struct Picked<'a, const N: usize> {
    pub(crate) values: [Option<&'a RawValue>; N],
    /// A key differed from a wanted one only in case. Some servers read it and some do not.
    pub(crate) ambiguous: bool,
}

/// Picks the members called `names` out of `text`, if that is a JSON object.
pub(crate) fn pick<'a, const N: usize>(text: &'a str, names: [&str; N]) -> Option<Picked<'a, N>> {
    let mut parser = serde_json::Deserializer::from_str(text);
    let picked = parser.deserialize_map(Picker(names)).ok()?;
    parser.end().ok()?;
    Some(picked)
}

/// Like [`pick`], for a value that is known to be valid JSON. Only the members that are picked are parsed.
pub(crate) fn pick_in<'a, const N: usize>(object: Option<&'a RawValue>, names: [&str; N]) -> Picked<'a, N> {
    let mut picked = Picked { values: [None; N], ambiguous: false };
    for (key, value) in skim::members(object.map_or("", RawValue::get)) {
        picked.note(&names, &key, || serde_json::from_str(value).ok());
    }
    picked
}

/// Like [`pick_in`], where a null, a missing member and a missing object are all the same.
pub(crate) fn fields<'a, const N: usize>(object: Option<&'a RawValue>, names: [&str; N]) -> [Option<&'a RawValue>; N] {
    pick_in(object, names).values.map(non_null)
}

/// All the members of an object.
pub(crate) fn members(object: &RawValue) -> Option<BTreeMap<String, &RawValue>> {
    serde_json::from_str(object.get()).ok()
}

pub(crate) fn non_null(value: Option<&RawValue>) -> Option<&RawValue> {
    value.filter(|value| value.get() != "null")
}

/// The text of a JSON string, borrowed unless it has escapes.
pub(crate) fn string(value: Option<&RawValue>) -> Option<Cow<'_, str>> {
    unquoted(value?.get())
}

/// Like [`string`], from the JSON text of a value.
pub(crate) fn unquoted(quoted: &str) -> Option<Cow<'_, str>> {
    let text = quoted.strip_prefix('"')?.strip_suffix('"')?;
    if text.contains('\\') { serde_json::from_str(quoted).ok().map(Cow::Owned) } else { Some(Cow::Borrowed(text)) }
}

pub(crate) fn parse(bytes: &[u8]) -> Option<&RawValue> {
    serde_json::from_slice(unpadded(bytes)).ok()
}

/// A body as JSON: itself, or a string if it is other text. `None` if it is binary.
pub(crate) fn or_text(bytes: &[u8]) -> Option<Cow<'_, RawValue>> {
    parse(bytes).map(Cow::Borrowed).or_else(|| to_raw_value(text(bytes)?).ok().map(Cow::Owned))
}

/// `value` as JSON. This cannot fail, since all the maps in this crate have strings for keys.
pub(crate) fn raw(value: &(impl Serialize + ?Sized)) -> Box<RawValue> {
    to_raw_value(value).unwrap_or_default()
}

/// `object` with some members set. A value that is not an object is returned as it is.
pub(crate) fn with(
    object: &RawValue,
    changes: impl IntoIterator<Item = (impl Into<String>, impl Deref<Target = RawValue>)>,
) -> Box<RawValue> {
    let changes: Vec<(String, _)> = changes.into_iter().map(|(name, value)| (name.into(), value)).collect();
    let Some(mut members) = members(object) else { return object.to_owned() };
    members.extend(changes.iter().map(|(name, value)| (name.clone(), &**value)));
    raw(&members)
}

/// `target` after a merge patch (RFC 7386). Numbers keep their digits.
pub(crate) fn patched(target: Option<&RawValue>, patch: &RawValue) -> Box<RawValue> {
    let Some(changes) = members(patch) else { return patch.to_owned() };
    let kept = target.and_then(members).unwrap_or_default().into_iter();
    let mut members: BTreeMap<_, _> = kept.map(|(name, value)| (name, Cow::Borrowed(value))).collect();
    for (name, change) in changes {
        let old = members.remove(&name);
        // A null in the patch removes the member.
        if let Some(change) = non_null(Some(change)) {
            members.insert(name, Cow::Owned(patched(old.as_deref(), change)));
        }
    }
    raw(&members)
}

/// `bytes` as text. `None` if they are not UTF-8, or have a NUL, as binary data and UTF-16 do.
pub(crate) fn text(bytes: &[u8]) -> Option<&str> {
    str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'))
}

/// `bytes` without a byte order mark and the white space around them.
pub(crate) fn unpadded(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii()
}

impl<'a, const N: usize> Picked<'a, N> {
    /// Keeps the value of the member `key` if that is one of `names`.
    fn note(&mut self, names: &[&str; N], key: &str, value: impl FnOnce() -> Option<&'a RawValue>) {
        match names.iter().position(|name| *name == key) {
            Some(index) => self.values[index] = value(),
            None => self.ambiguous |= names.iter().any(|name| folds_to(key, name)),
        }
    }
}

/// The serde visitor behind [`pick`], with the names that are wanted.
struct Picker<'n, const N: usize>([&'n str; N]);

#[derive(Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'a, const N: usize> Visitor<'a> for Picker<'_, N> {
    type Value = Picked<'a, N>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut picked = Picked { values: [None; N], ambiguous: false };
        while let Some((Key(key), value)) = map.next_entry()? {
            picked.note(&self.0, &key, || Some(value));
        }
        Ok(picked)
    }
}

/// Whether `key` equals `name` if case is ignored.
///
/// It compares as Go's `encoding/json` does, which also folds the long s and the Kelvin sign.
fn folds_to(key: &str, name: &str) -> bool {
    let fold = |letter: char| match letter {
        '\u{17f}' => 's',
        '\u{212a}' => 'k',
        _ => letter.to_ascii_lowercase(),
    };
    key.len() >= name.len() && key.chars().map(fold).eq(name.chars().map(fold))
}
