//! Gives the fields of a path, a query or a form the types that an OpenAPI description declares for them.
//!
//! On the wire every field is text: `ids=1,2` becomes `[1, 2]` only if `ids` is declared as a list of numbers. A field
//! that is not declared stays text, and so does a text that does not fit its type.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;
use serde_json::value::RawValue;

use crate::json;

/// The most brackets in a name such as `a[b][c]`. A longer name is left as it is.
const MAX_BRACKETS: usize = 16;

/// The declared fields of one part of a request: its path, its query or its form.
#[derive(Debug, Default)]
pub(super) struct Fields {
    pub(super) declared: BTreeMap<String, Field>,
    /// Further fields are declared, but their declarations could not be read.
    pub(super) has_unknown: bool,
}

/// The declaration of one field.
#[derive(Debug)]
pub(super) struct Field {
    pub(super) shape: Arc<Shape>,
    pub(super) style: Style,
}

/// As much of a schema as decides what a text stands for.
#[derive(Debug, Default)]
pub(super) enum Shape {
    #[default]
    Text,
    Boolean,
    Number,
    /// A JSON text of any type.
    Json,
    List(Arc<Shape>),
    Object {
        members: BTreeMap<String, Arc<Shape>>,
        others: Arc<Shape>,
    },
}

/// How a list or an object is written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Style {
    /// `p=a&p=b`, and an object's members as fields of their own.
    Repeated,
    /// `p=a,b`
    Joined(char),
    /// `p[a]=1`, which is understood in the other styles too.
    Brackets,
    /// `.a,b`, or exploded `.a.b`
    Label { explode: bool },
    /// `;p=a,b` or `;p=a;p=b`
    Matrix,
}

/// A field's value. It starts as text, and takes on its declared type before it is recorded.
#[derive(Clone, Serialize)]
#[serde(untagged)]
pub(super) enum Value {
    Text(String),
    Json(Box<RawValue>),
    List(Vec<Value>),
    Object(BTreeMap<String, Value>),
}

impl Fields {
    /// The fields that were sent as `pairs`, each with its declared type.
    pub(super) fn read(&self, pairs: impl IntoIterator<Item = (String, Value)>) -> BTreeMap<String, Value> {
        let mut sent = BTreeMap::new();
        for (name, value) in pairs {
            // `a[b]` is a member of `a` only if `a` is declared, and no field is called `a[b]` itself.
            if let Some(keys) = bracketed(&name)
                && self.declared.contains_key(keys[0])
                && !self.declared.contains_key(&name)
            {
                insert(&mut sent, &keys, value);
            } else {
                insert(&mut sent, &[&name], value);
            }
        }
        for (name, field) in &self.declared {
            if let Some(value) = sent.remove(name) {
                sent.insert(name.clone(), typed(field.split(name, value), &field.shape));
            } else if let Some(object) = self.gather(field, &mut sent) {
                sent.insert(name.clone(), object);
            }
        }
        sent
    }

    /// Whether one of `sent` may be a field whose type is not known.
    pub(super) fn may_misread(&self, sent: &BTreeMap<String, Value>) -> bool {
        self.has_unknown && sent.keys().any(|name| !self.declared.contains_key(name))
    }

    /// The object `field`, if its members were sent as fields of their own, as in `?x=1&y=2` for `point`.
    ///
    /// They stay in `sent` under their own names too.
    fn gather(&self, field: &Field, sent: &mut BTreeMap<String, Value>) -> Option<Value> {
        let (Shape::Object { members, .. }, Style::Repeated) = (&*field.shape, field.style) else { return None };
        let mut object = BTreeMap::new();
        for (name, value) in sent.iter_mut().filter(|(name, _)| !self.declared.contains_key(*name)) {
            if members.is_empty() || members.contains_key(name) {
                *value = typed(value.clone(), field.shape.member(name));
                object.insert(name.clone(), value.clone());
            }
        }
        if object.is_empty() { None } else { Some(Value::Object(object)) }
    }
}

impl Field {
    /// Takes apart a text that holds a whole list or object.
    fn split(&self, name: &str, value: Value) -> Value {
        let is_list = matches!(*self.shape, Shape::List(_));
        let is_object = matches!(*self.shape, Shape::Object { .. });
        let text = match value {
            Value::Text(text) if !(is_object && text.starts_with('{')) => text,
            // Servers take `p=a,b&p=c` as one list.
            Value::List(values) if is_list => {
                return Value::List(
                    values.into_iter().flat_map(|value| self.split(name, value).into_items()).collect(),
                );
            }
            other => return other,
        };
        let (text, separator) = match self.style {
            Style::Joined(separator) => (text, separator),
            Style::Label { explode } => {
                (text.strip_prefix('.').unwrap_or(&text).into(), if explode { '.' } else { ',' })
            }
            Style::Matrix => {
                let own = format!("{name}=");
                let parts = text.trim_start_matches(';').split(';').map(|part| part.strip_prefix(&own).unwrap_or(part));
                (parts.collect::<Vec<_>>().join(","), ',')
            }
            Style::Repeated | Style::Brackets => return Value::Text(text),
        };
        let parts: Vec<_> = if text.is_empty() { Vec::new() } else { text.split(separator).collect() };
        if is_list {
            return Value::List(parts.into_iter().map(|part| Value::Text(part.into())).collect());
        }
        if is_object && let Some(object) = object_from(&parts) {
            return object;
        }
        Value::Text(text)
    }
}

/// An object from the parts of `a=1,b=2` or of `a,1,b,2`.
fn object_from(parts: &[&str]) -> Option<Value> {
    let assigned: Option<Vec<_>> = parts.iter().map(|part| part.split_once('=')).collect();
    let alternating = || parts.chunks(2).map(|pair| Some((pair[0], *pair.get(1)?))).collect();
    let mut object = BTreeMap::new();
    for (name, text) in assigned.or_else(alternating)? {
        insert(&mut object, &[name], Value::Text(text.into()));
    }
    Some(Value::Object(object))
}

/// `a`, `b` and `c` for `a[b][c]`. Empty brackets at the end only say that the name may repeat.
fn bracketed(name: &str) -> Option<Vec<&str>> {
    let (first, rest) = name.strip_suffix(']')?.split_once('[')?;
    let mut keys: Vec<_> = [first].into_iter().chain(rest.split("][")).collect();
    keys.pop_if(|last| last.is_empty());
    (keys.len() <= MAX_BRACKETS + 1).then_some(keys)
}

/// Puts `value` at the path `keys`. If there is a value already, both are kept, in a list.
fn insert(object: &mut BTreeMap<String, Value>, keys: &[&str], mut value: Value) {
    let Some((&name, deeper)) = keys.split_first() else { return };
    if !deeper.is_empty()
        && let Some(Value::Object(inner)) = object.get_mut(name)
    {
        return insert(inner, deeper, value);
    }
    for &key in deeper.iter().rev() {
        value = Value::Object([(key.to_owned(), value)].into());
    }
    let all = match object.remove(name) {
        Some(earlier) => {
            let mut items = earlier.into_items();
            items.push(value);
            Value::List(items)
        }
        None => value,
    };
    object.insert(name.to_owned(), all);
}

/// `value` converted to `shape`, as far as it fits.
fn typed(value: Value, shape: &Shape) -> Value {
    match (value, shape) {
        (Value::Text(text), Shape::Boolean) => match &*text.to_ascii_lowercase() {
            "true" | "1" | "yes" | "on" => Value::Json(json::raw(&true)),
            "false" | "0" | "no" | "off" => Value::Json(json::raw(&false)),
            _ => Value::Text(text),
        },
        (Value::Text(text), Shape::Number) => parsed(text, |first| first.is_ascii_digit() || first == '-'),
        (Value::Text(text), Shape::Json) => parsed(text, |_| true),
        (Value::Text(text), Shape::Object { .. }) => parsed(text, |first| first == '{'),
        (Value::Json(list), Shape::List(_)) if list.get().starts_with('[') => Value::Json(list),
        (value, Shape::List(item)) => {
            Value::List(indexed(value).into_items().into_iter().map(|value| typed(value, item)).collect())
        }
        (Value::List(values), _) => Value::List(values.into_iter().map(|value| typed(value, shape)).collect()),
        (Value::Object(members), _) => {
            let mut object = BTreeMap::new();
            for (name, value) in members {
                let value = typed(value, shape.member(&name));
                object.insert(name, value);
            }
            Value::Object(object)
        }
        (other, _) => other,
    }
}

/// The JSON in `text`, if it is JSON whose first character passes `may_start`. Otherwise the text itself.
fn parsed(text: String, may_start: impl Fn(char) -> bool) -> Value {
    let value =
        json::parse(text.as_bytes()).filter(|value| value.get().starts_with(&may_start)).map(RawValue::to_owned);
    value.map_or(Value::Text(text), Value::Json)
}

/// The list that `p[0]=a&p[1]=b` stands for. Any other value stays as it is.
fn indexed(value: Value) -> Value {
    match value {
        Value::Object(members) if members.keys().all(|key| key.parse::<usize>().is_ok()) => {
            let mut items: Vec<_> = members.into_iter().collect();
            items.sort_by_key(|(key, _)| key.parse::<usize>().ok());
            Value::List(items.into_iter().map(|(_, item)| item).collect())
        }
        other => other,
    }
}

impl Shape {
    fn member(&self, name: &str) -> &Self {
        match self {
            Self::Object { members, others } => members.get(name).unwrap_or(others),
            _ => &Self::Text,
        }
    }
}

impl Value {
    /// The items of a list. Any other value counts as a list of one.
    fn into_items(self) -> Vec<Self> {
        match self {
            Self::List(items) => items,
            other => vec![other],
        }
    }
}
