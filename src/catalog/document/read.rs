//! A serde deserializer over a document's tree. It allows the short forms that people write, and places each error.

use std::cell::RefCell;
use std::fmt::Display;
use std::ops::Range;

use seamline_core::json::Json;
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, DeserializeSeed, Deserializer, IntoDeserializer, MapAccess, SeqAccess, Visitor};

use super::node::{Node, Value};
use super::suggest;

/// A mapping whose first key is one of these may be written as that key's value alone: `refund` for `{tool: refund}`.
pub(super) const SHORTHAND: [&str; 5] = ["tool", "agent", "name", "url", "run"];

/// A problem, placed at the innermost value that was being read.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub(super) struct Error {
    pub span: Option<Range<usize>>,
    pub message: String,
}

impl de::Error for Error {
    fn custom<T: Display>(message: T) -> Self {
        Self { span: None, message: message.to_string() }
    }

    fn invalid_type(found: de::Unexpected<'_>, expected: &dyn de::Expected) -> Self {
        let expected = expected.to_string();
        let expected = match &*expected {
            "u8" | "u16" | "u32" | "u64" | "usize" => "a whole number, 0 or more",
            "f64" => "a number",
            name if name.starts_with("struct ") => "keys with values, written `key: value`",
            other => other,
        };
        match found {
            de::Unexpected::Unit => Self::custom(format_args!("this has no value; expected {expected}")),
            de::Unexpected::Seq => Self::custom(format_args!("expected {expected}, not a list")),
            found => Self::custom(format_args!("expected {expected}, not {found}")),
        }
    }

    fn invalid_value(found: de::Unexpected<'_>, expected: &dyn de::Expected) -> Self {
        Self::invalid_type(found, expected)
    }

    fn unknown_variant(word: &str, known: &'static [&'static str]) -> Self {
        Self::custom(format_args!("`{word}` is not known here; {}", suggest(word, known.iter().copied())))
    }

    fn missing_field(key: &'static str) -> Self {
        Self::custom(format_args!("`{key}` is missing here; add it"))
    }
}

/// Deserializes one node.
#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    node: &'a Node,
    /// The errors for unknown keys. Reading goes on past these, so that one run shows them all.
    unknown_keys: &'a RefCell<Vec<Error>>,
}

impl<'a> Reader<'a> {
    pub(super) fn new(node: &'a Node, unknown_keys: &'a RefCell<Vec<Error>>) -> Self {
        Self { node, unknown_keys }
    }

    /// Reads the node, and places an error here unless a node further in has placed it.
    pub(super) fn read<'de, S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(self).map_err(|error| Error { span: error.span.or(Some(self.node.span.clone())), ..error })
    }

    fn at(self, node: &'a Node) -> Self {
        Self { node, ..self }
    }

    /// The one of `fields` that `key` names. An unknown key is noted as an error, unless it starts with `x-`.
    fn field(self, key: &Node, fields: &'static [&'static str]) -> Option<String> {
        let name = key.to_text();
        let field = known(&name, fields);
        if field.is_none() && !name.to_ascii_lowercase().starts_with("x-") {
            let message = format!("unknown key `{name}`; {}", suggest(&name, fields.iter().copied()));
            self.unknown_keys.borrow_mut().push(Error { span: Some(key.span.clone()), message });
        }
        field.map(str::to_owned)
    }
}

/// The field that a lone string fills, if the struct's first field is one of [`SHORTHAND`].
///
/// Serde lists a field and its aliases in alphabetical order, so the alias `id` of `name` comes first and is skipped.
fn shorthand(fields: &'static [&'static str]) -> Option<&'static str> {
    fields.iter().copied().find(|field| *field != "id").filter(|first| SHORTHAND.contains(first))
}

/// The one of `words` that `word` is, in any case.
fn known(word: &str, words: &'static [&'static str]) -> Option<&'static str> {
    words.iter().copied().find(|known| known.eq_ignore_ascii_case(word))
}

/// Numbers and booleans may be quoted.
macro_rules! unquoted {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            let Value::Scalar(Json::String(text)) = &self.node.value else { return self.deserialize_any(visitor) };
            match Json::parse(&text.to_ascii_lowercase()) {
                Some(scalar @ (Json::Number(_) | Json::Bool(_))) => visit_scalar(&scalar, visitor),
                _ => visitor.visit_str(text),
            }
        }
    )*};
}

impl<'de> Deserializer<'de> for Reader<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match &self.node.value {
            Value::Scalar(scalar) => visit_scalar(scalar, visitor),
            Value::List(items) => visitor.visit_seq(Items { reader: self, items: items.iter() }),
            Value::Map(members) => {
                let members = members.iter().map(|(key, value)| (key.to_text(), key, value));
                visitor.visit_map(Members { reader: self, members, value: self.node })
            }
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        match &self.node.value {
            Value::Map(members) => {
                let members = members.iter().filter_map(|(key, value)| Some((self.field(key, fields)?, key, value)));
                visitor.visit_map(Members { reader: self, members, value: self.node })
            }
            Value::Scalar(Json::String(_)) if let Some(first) = shorthand(fields) => {
                let members = std::iter::once((first.to_owned(), self.node, self.node));
                visitor.visit_map(Members { reader: self, members, value: self.node })
            }
            // Serde would fill the fields from a list by position.
            Value::List(_) => Err(de::Error::invalid_type(de::Unexpected::Seq, &visitor)),
            Value::Scalar(scalar) => visit_scalar(scalar, visitor),
        }
    }

    /// One value stands for a list of one.
    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match &self.node.value {
            Value::List(_) | Value::Scalar(Json::Null) => self.deserialize_any(visitor),
            _ => visitor.visit_seq(Items { reader: self, items: std::slice::from_ref(self.node).iter() }),
        }
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match &self.node.value {
            Value::Scalar(scalar) if *scalar != Json::Null => visitor.visit_string(scalar.to_text()),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_str(visitor)
    }

    /// A key with nothing after it is a slip, and must not quietly switch a check off: `null` is not `None`.
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_some(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        words: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let spelt = |node: &Node| {
            let word = node.to_text();
            known(&word, words).map_or(word, str::to_owned)
        };
        match &self.node.value {
            // One key names the variant, and its value fills it.
            Value::Map(members) if members.len() == 1 => {
                let members = members.iter().map(|(key, value)| (spelt(key), key, value));
                visitor.visit_enum(MapAccessDeserializer::new(Members { reader: self, members, value: self.node }))
            }
            Value::Map(_) => Err(de::Error::custom(format_args!("expected just one of `{}`", words.join("`, `")))),
            _ => visitor.visit_enum(spelt(self.node).into_deserializer()),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, name: &'static str, visitor: V) -> Result<V::Value, Error> {
        if !name.starts_with("$serde_json") {
            return visitor.visit_newtype_struct(self);
        }
        // Raw JSON is asked for, which only serde_json's own deserializer can hand over.
        let json = self.node.to_json().to_string();
        let mut deserializer = serde_json::Deserializer::from_reader(json.as_bytes());
        deserializer.deserialize_newtype_struct(name, visitor).map_err(de::Error::custom)
    }

    unquoted!(deserialize_bool deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_i64 deserialize_f64);

    serde::forward_to_deserialize_any! {
        i8 i16 i32 f32 char bytes byte_buf unit unit_struct tuple tuple_struct map identifier ignored_any
    }
}

fn visit_scalar<'de, V: Visitor<'de>>(scalar: &Json, visitor: V) -> Result<V::Value, Error> {
    match scalar {
        Json::Bool(value) => visitor.visit_bool(*value),
        Json::String(text) => visitor.visit_str(text),
        Json::Number(number) => {
            let digits = number.canonical();
            if let Ok(unsigned) = digits.parse() {
                visitor.visit_u64(unsigned)
            } else if let Ok(signed) = digits.parse() {
                visitor.visit_i64(signed)
            } else {
                visitor.visit_f64(number.to_f64())
            }
        }
        _ => visitor.visit_unit(),
    }
}

/// Hands the items of a list to serde.
struct Items<'a> {
    reader: Reader<'a>,
    items: std::slice::Iter<'a, Node>,
}

impl<'de> SeqAccess<'de> for Items<'_> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Error> {
        self.items.next().map(|item| self.reader.at(item).read(seed)).transpose()
    }
}

/// Hands the members of a mapping to serde. `members` gives each key's proper spelling, its node and its value.
struct Members<'a, I> {
    reader: Reader<'a>,
    members: I,
    /// The value of the key that was handed over last.
    value: &'a Node,
}

impl<'a, 'de, I: Iterator<Item = (String, &'a Node, &'a Node)>> MapAccess<'de> for Members<'a, I> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Error> {
        let Some((name, key, value)) = self.members.next() else { return Ok(None) };
        self.value = value;
        let key = Node { span: key.span.clone(), value: Value::Scalar(Json::String(name)) };
        Reader::new(&key, self.reader.unknown_keys).read(seed).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        self.reader.at(self.value).read(seed)
    }
}
