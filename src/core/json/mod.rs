//! JSON whose numbers keep their digits.
//!
//! `serde_json::Value` rounds long ids and amounts to doubles, which would let two different calls compare equal.

mod number;
mod path;
pub mod scan;
pub mod token;

use std::borrow::Cow;
use std::collections::{BTreeMap, btree_map};
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

pub use self::number::Number;
pub use self::path::{Path, PathError, Segment};
use self::token::{Kind, Token, Tokens};

/// How deep JSON may nest. Masking cuts what lies below, so that every reader can open the log.
pub const MAX_DEPTH: usize = 100;
/// How much of a value [`Json::brief`] shows.
const BRIEF_CHARACTERS: usize = 120;

/// A JSON value. Numbers compare by value, and the last of two equal keys wins, as it does in servers.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(untagged)]
#[allow(missing_docs)]
pub enum Json {
    Null,
    Bool(bool),
    Number(Number),
    String(String),
    Array(Vec<Json>),
    Object(BTreeMap<String, Json>),
}

impl Json {
    /// Reads `text`, if it is JSON.
    pub fn parse(text: &str) -> Option<Self> {
        serde_json::from_str::<IgnoredAny>(text).ok().map(|_| Self::of_valid(text))
    }

    /// The same, where an object keeps only those of its own members that are `wanted`.
    pub fn parse_only(text: &str, wanted: impl Fn(&str) -> bool) -> Option<Self> {
        serde_json::from_str::<IgnoredAny>(text).ok()?;
        let mut tokens = Tokens::new(text);
        if tokens.item()?.kind != Kind::Object {
            return Some(Self::of_valid(text));
        }
        let mut members = BTreeMap::new();
        while let Some((key, value)) = tokens.member() {
            let key = key.unescaped();
            if wanted(&key) {
                members.insert(key.into_owned(), Self::build(value, &mut tokens, 1));
            } else {
                tokens.rest_of(value);
            }
        }
        Some(Self::Object(members))
    }

    /// The member `key` of an object.
    pub fn get(&self, key: &str) -> Option<&Self> {
        match self {
            Self::Object(members) => members.get(key),
            _ => None,
        }
    }

    /// An object of these members.
    pub fn object<'a>(members: impl IntoIterator<Item = (&'a str, Self)>) -> Self {
        Self::Object(members.into_iter().map(|(key, value)| (key.to_owned(), value)).collect())
    }

    /// The members of an object; none for any other value.
    pub fn members(&self) -> impl Iterator<Item = (&str, &Self)> {
        let members = match self {
            Self::Object(members) => members.iter(),
            _ => btree_map::Iter::default(),
        };
        members.map(|(key, value)| (key.as_str(), value))
    }

    /// The text of a string.
    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::String(text) => Some(text),
            _ => None,
        }
    }

    /// The items of an array; none for any other value.
    pub fn items(&self) -> &[Self] {
        match self {
            Self::Array(items) => items,
            _ => &[],
        }
    }

    /// A number, or a string that spells one: query strings and forms have no other way to send it.
    pub fn to_number(&self) -> Option<Number> {
        match self {
            Self::Number(number) => Some(number.clone()),
            Self::String(text) => Number::parse(text),
            _ => None,
        }
    }

    /// The text of a string, and the JSON of anything else.
    pub fn to_text(&self) -> String {
        self.as_str().map_or_else(|| self.to_string(), str::to_owned)
    }

    /// The JSON, cut to a length that fits in a sentence.
    pub fn brief(&self) -> String {
        crate::text::shortened(&self.to_string(), BRIEF_CHARACTERS)
    }

    /// Every value that is neither array nor object, at any depth.
    pub fn leaves(&self) -> impl Iterator<Item = &Self> {
        let mut stack = vec![self];
        std::iter::from_fn(move || {
            loop {
                match stack.pop()? {
                    Self::Array(items) => stack.extend(items.iter().rev()),
                    Self::Object(members) => stack.extend(members.values().rev()),
                    leaf => return Some(leaf),
                }
            }
        })
    }

    /// The value as JSON text.
    pub fn to_raw(&self) -> Box<RawValue> {
        serde_json::value::to_raw_value(self).expect("keys are strings and numbers are valid")
    }

    fn of_valid(text: &str) -> Self {
        let mut tokens = Tokens::new(text);
        tokens.item().map_or(Self::Null, |first| Self::build(first, &mut tokens, 0))
    }

    /// The value that `first` begins. A container below [`MAX_DEPTH`] becomes a string of its text.
    fn build<'a>(first: Token<'a>, tokens: &mut Tokens<'a>, depth: usize) -> Self {
        match first.kind {
            Kind::Object | Kind::Array if depth > MAX_DEPTH => Self::String(tokens.rest_of(first).to_owned()),
            Kind::Object => {
                let mut members = BTreeMap::new();
                while let Some((key, value)) = tokens.member() {
                    members.insert(key.unescaped().into_owned(), Self::build(value, tokens, depth + 1));
                }
                Self::Object(members)
            }
            Kind::Array => {
                let mut items = Vec::new();
                while let Some(item) = tokens.item() {
                    items.push(Self::build(item, tokens, depth + 1));
                }
                Self::Array(items)
            }
            Kind::String { .. } => Self::String(first.unescaped().into_owned()),
            Kind::Number => Self::Number(Number::of_valid(first.text)),
            Kind::Literal => first.text.parse().map_or(Self::Null, Self::Bool),
        }
    }
}

/// Whether some object in `text`, which is JSON, has a key twice.
pub fn repeats_a_key(text: &str) -> bool {
    // Reading into a value bounds the depth, and drops all but the last of equal keys.
    let Ok(value) = serde_json::from_str::<serde_json::Value>(text) else { return false };
    count_members(&value.to_string()) != count_members(text)
}

/// How many members the objects in `text` have in all, at any depth.
fn count_members(text: &str) -> usize {
    let mut tokens = Tokens::new(text);
    tokens.item().map_or(0, |first| count_members_of(first, &mut tokens))
}

fn count_members_of<'a>(first: Token<'a>, tokens: &mut Tokens<'a>) -> usize {
    let mut count = 0;
    match first.kind {
        Kind::Object => {
            while let Some((_, value)) = tokens.member() {
                count += 1 + count_members_of(value, tokens);
            }
        }
        Kind::Array => {
            while let Some(item) = tokens.item() {
                count += count_members_of(item, tokens);
            }
        }
        _ => {}
    }
    count
}

impl From<&RawValue> for Json {
    fn from(raw: &RawValue) -> Self {
        Self::of_valid(raw.get())
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Box::<RawValue>::deserialize(deserializer).map(|raw| Self::from(&*raw))
    }
}

impl JsonSchema for Json {
    fn schema_name() -> Cow<'static, str> {
        "Json".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({})
    }

    fn inline_schema() -> bool {
        true
    }
}

impl From<&str> for Json {
    fn from(text: &str) -> Self {
        Self::String(text.to_owned())
    }
}

impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.to_raw().get())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn members_that_are_not_wanted_are_left_out_but_must_be_json() {
        let only_b = |text| Json::parse_only(text, |key| key == "b");
        assert_eq!(only_b(r#"{"a":{"b":[1]},"\u0062":{"a":2},"c":3}"#), Json::parse(r#"{"b":{"a":2}}"#));
        assert_eq!((only_b("[1]"), only_b(r#"{"a":[,],"b":1}"#)), (Json::parse("[1]"), None));
    }

    #[test]
    fn numbers_keep_their_digits_and_the_last_key_wins() {
        let json = Json::parse(r#"{ "a": 1, "a": [123456789012345678901234567890, 42.50, 1e999, null, true] }"#);
        assert_eq!(json.unwrap().to_string(), r#"{"a":[123456789012345678901234567890,42.50,1e999,null,true]}"#);
    }

    #[test]
    fn escapes_are_read_and_a_lone_surrogate_is_replaced() {
        let json = Json::parse(r#""\u0061\n\"\\\ud83d\ude00\ud83d!""#).unwrap();
        assert_eq!(json.as_str(), Some("a\n\"\\😀\u{fffd}!"));
    }

    #[test]
    fn any_depth_is_read_without_overflowing_the_stack() {
        let deep = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
        assert_eq!(Json::parse(&deep).unwrap().leaves().count(), 1);
    }
}
