//! YAML as a tree that remembers where each value was written.

use std::fmt;
use std::ops::Range;

use seamline_core::json::{Json, Number};
use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_saphyr::{Location, Spanned, UserMessageFormatter};

/// The most values in a document, with aliases expanded. A large OpenAPI description has a few hundred thousand.
const MAX_NODES: usize = 2_000_000;
/// The most values that aliases may repeat, in all.
const MAX_ALIASED: usize = 250_000;
/// For each limit: the words by which the parser's error is recognised, and the message to show instead.
const LIMITS: [(&str, &str); 3] = [
    ("breached: Depth", "this nests more than 64 deep; flatten it"),
    ("replayed_events", "its aliases repeat more than 250,000 values; use fewer, or split the file"),
    ("limits breached", "it has too many values or aliases, or too much text; split the file"),
];

/// A value, and where it was written.
pub(super) struct Node {
    /// The bytes of the file that hold the value, or the alias that stands for it.
    pub span: Range<usize>,
    pub value: Value,
}

pub(super) enum Value {
    Scalar(Json),
    List(Vec<Node>),
    Map(Vec<(Node, Node)>),
}

/// An error, and the bytes of the file that it is about.
pub(super) struct Located {
    pub span: Range<usize>,
    pub message: String,
}

impl Node {
    pub(super) fn parse(text: &str) -> Result<Self, Located> {
        let options = serde_saphyr::options! {
            strict_booleans: true,
            non_finite_float_policy: serde_saphyr::NonFiniteFloatPolicy::AsString,
            with_snippet: false,
            alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: MAX_ALIASED },
            budget: serde_saphyr::budget! { max_nodes: MAX_NODES, max_events: 2 * MAX_NODES, enforce_alias_anchor_ratio: false },
        };
        match serde_saphyr::from_str_with_options(text, options) {
            Ok(parsed) => Ok(Self::new(parsed, text)),
            Err(error) => {
                let span = error.location().map(|location| place(location, text)).unwrap_or_default();
                let said = error.render_with_formatter(&UserMessageFormatter);
                let message = match LIMITS.iter().find(|(sign, _)| said.contains(sign)) {
                    Some((_, message)) => message.to_string(),
                    None => format!("this is not valid YAML or JSON: {said}"),
                };
                Err(Located { span, message })
            }
        }
    }

    fn new(parsed: Spanned<Parsed>, text: &str) -> Self {
        let written = || text.get(span(parsed.defined)).unwrap_or_default();
        let value = match parsed.value {
            Parsed::Scalar(scalar) => Value::Scalar(scalar),
            // YAML also takes `007` and `+14155550100` for numbers, which nobody who writes them means.
            Parsed::Number => Value::Scalar(Number::parse(written()).map_or_else(|| written().into(), Json::Number)),
            Parsed::List(items) => Value::List(items.into_iter().map(|item| Self::new(item, text)).collect()),
            Parsed::Map(members) => Value::Map(
                members.into_iter().map(|(key, value)| (Self::new(key, text), Self::new(value, text))).collect(),
            ),
        };
        Self { span: span(parsed.referenced), value }
    }

    /// The tree of JSON that is from no file, so that its spans are empty.
    pub(super) fn from_json(json: Json) -> Self {
        let value = match json {
            Json::Array(items) => Value::List(items.into_iter().map(Self::from_json).collect()),
            Json::Object(members) => Value::Map(
                members
                    .into_iter()
                    .map(|(key, value)| (Self::from_json(key.as_str().into()), Self::from_json(value)))
                    .collect(),
            ),
            scalar => Value::Scalar(scalar),
        };
        Self { span: 0..0, value }
    }

    /// Replaces each text value by what `change` makes of it. Keys stay as they are.
    pub(super) fn rewrite(&mut self, change: &impl Fn(&str) -> Result<String, String>) -> Result<(), Located> {
        match &mut self.value {
            Value::Scalar(Json::String(text)) => {
                *text = change(text).map_err(|message| Located { span: self.span.clone(), message })?
            }
            Value::Scalar(_) => {}
            Value::List(items) => {
                for item in items {
                    item.rewrite(change)?;
                }
            }
            Value::Map(members) => {
                for (_, value) in members {
                    value.rewrite(change)?;
                }
            }
        }
        Ok(())
    }

    pub(super) fn to_json(&self) -> Json {
        match &self.value {
            Value::Scalar(scalar) => scalar.clone(),
            Value::List(items) => Json::Array(items.iter().map(Self::to_json).collect()),
            Value::Map(members) => {
                Json::Object(members.iter().map(|(key, value)| (key.to_text(), value.to_json())).collect())
            }
        }
    }

    pub(super) fn to_text(&self) -> String {
        self.to_json().to_text()
    }

    /// Where the value at `path`, such as `scenarios/0/id`, is written, or else the nearest value above it.
    pub(crate) fn span_at(&self, path: &str) -> Range<usize> {
        let (step, rest) = path.split_once('/').unwrap_or((path, ""));
        let child = match &self.value {
            Value::Scalar(_) => None,
            Value::List(items) => step.parse().ok().and_then(|index: usize| items.get(index)),
            Value::Map(members) => members.iter().find(|(key, _)| key.to_text() == step).map(|(_, value)| value),
        };
        child.map_or_else(|| self.span.clone(), |child| child.span_at(rest))
    }
}

fn span(location: Location) -> Range<usize> {
    let span = location.span();
    let start = span.byte_offset().unwrap_or(0) as usize;
    start..start + span.byte_len().unwrap_or(0) as usize
}

/// The span of a syntax error, which comes with a line and column, and no offset.
fn place(location: Location, text: &str) -> Range<usize> {
    let before = |count: u64| count.saturating_sub(1) as usize;
    let line: usize = text.split_inclusive('\n').take(before(location.line())).map(str::len).sum();
    let start = line + text[line..].chars().take(before(location.column())).map(char::len_utf8).sum::<usize>();
    start..start + 1
}

/// The parser's view. It rounds numbers, so their digits are taken from the text instead.
enum Parsed {
    Scalar(Json),
    Number,
    List(Vec<Spanned<Parsed>>),
    Map(Vec<(Spanned<Parsed>, Spanned<Parsed>)>),
}

impl<'de> Deserialize<'de> for Parsed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ParsedVisitor)
    }
}

struct ParsedVisitor;

impl<'de> Visitor<'de> for ParsedVisitor {
    type Value = Parsed;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value that JSON could hold")
    }

    fn visit_unit<E: de::Error>(self) -> Result<Parsed, E> {
        Ok(Parsed::Scalar(Json::Null))
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<Parsed, E> {
        Ok(Parsed::Scalar(Json::Bool(value)))
    }

    fn visit_str<E: de::Error>(self, value: &str) -> Result<Parsed, E> {
        Ok(Parsed::Scalar(value.into()))
    }

    fn visit_i64<E: de::Error>(self, _: i64) -> Result<Parsed, E> {
        Ok(Parsed::Number)
    }

    fn visit_u64<E: de::Error>(self, _: u64) -> Result<Parsed, E> {
        Ok(Parsed::Number)
    }

    fn visit_i128<E: de::Error>(self, _: i128) -> Result<Parsed, E> {
        Ok(Parsed::Number)
    }

    fn visit_u128<E: de::Error>(self, _: u128) -> Result<Parsed, E> {
        Ok(Parsed::Number)
    }

    fn visit_f64<E: de::Error>(self, _: f64) -> Result<Parsed, E> {
        Ok(Parsed::Number)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Parsed, A::Error> {
        let mut list = Vec::new();
        while let Some(item) = items.next_element()? {
            list.push(item);
        }
        Ok(Parsed::List(list))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Parsed, A::Error> {
        let mut map = Vec::new();
        while let Some(member) = members.next_entry()? {
            map.push(member);
        }
        Ok(Parsed::Map(map))
    }
}
