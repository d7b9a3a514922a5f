//! Reads a request's path parameters, query and body into one flat object, which is recorded as the call's arguments.

use std::borrow::Cow;
use std::collections::BTreeMap;

use http::HeaderMap;
use http::header::CONTENT_TYPE;
use http::request::Parts;
use serde_json::value::{RawValue, to_raw_value};

use super::fields::Value;
use super::multipart;
use super::openapi::Inputs;
use super::template::Parameters;
use crate::caller::EPISODE_PARAMETER;
use crate::content::Content;
use crate::json;
use crate::relay::media_type;

type Members<'a> = BTreeMap<String, Cow<'a, RawValue>>;

/// The arguments of a call.
pub(super) struct Args<'a> {
    pub(super) object: Option<Cow<'a, RawValue>>,
    /// The server may read something in the request that `object` lacks, or read it otherwise.
    pub(super) incomplete: bool,
}

/// What a request's body holds.
enum Body<'a> {
    Empty,
    Object(&'a RawValue),
    Form(Vec<(String, Value)>),
    /// JSON other than an object, or text. It becomes the argument `body`.
    Value(Cow<'a, RawValue>),
    /// Text that claims to be JSON and is not. A laxer parser than this one may find arguments in it.
    Malformed(Cow<'a, RawValue>),
    Unreadable,
}

/// Reads the arguments of a request, with the types that `inputs` declares.
///
/// Where a name is used twice, the path's value keeps it, then the body's, then the query's. The other value is kept
/// under a name such as `query.id`.
pub(super) fn read<'a>(inputs: &Inputs, path: Parameters<'_>, head: &Parts, content: Content<'a>) -> Args<'a> {
    let query = pairs(head.uri.query().unwrap_or_default().as_bytes());
    let query = inputs.query.read(query.filter(|(name, _)| name != EPISODE_PARAMETER));
    let body = classify(&head.headers, content);
    let mut incomplete = matches!(body, Body::Malformed(_) | Body::Unreadable) || inputs.query.may_misread(&query);
    let under_body = |value| Members::from([("body".to_owned(), value)]);
    let body = match body {
        Body::Object(object) if path.is_empty() && query.is_empty() => {
            return Args { object: Some(Cow::Borrowed(object)), incomplete };
        }
        Body::Object(object) => match json::members(object) {
            Some(members) => members.into_iter().map(|(name, value)| (name, Cow::Borrowed(value))).collect(),
            None => under_body(Cow::Borrowed(object)),
        },
        Body::Form(fields) => {
            let form = inputs.form.read(fields);
            incomplete |= inputs.form.may_misread(&form);
            to_members(form)
        }
        Body::Value(value) | Body::Malformed(value) => under_body(value),
        Body::Empty | Body::Unreadable => Members::new(),
    };
    let path = inputs.path.read(path.into_iter().map(|(name, value)| (name.to_owned(), Value::Text(value))));
    let merged = merge(to_members(path), [("body", body), ("query", to_members(query))]);
    Args { object: to_raw_value(&merged).ok().map(Cow::Owned), incomplete }
}

fn classify<'a>(headers: &HeaderMap, content: Content<'a>) -> Body<'a> {
    let media_type = media_type(headers).to_ascii_lowercase();
    if content.is_whole() && content.bytes.is_empty() {
        return Body::Empty;
    }
    if content.is_whole() && media_type == "multipart/form-data" {
        let content_type = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
        return multipart::read(content_type, content.bytes).map_or(Body::Unreadable, Body::Form);
    }
    if !content.is_whole() || media_type.starts_with("multipart/") {
        return Body::Unreadable;
    }
    // `curl -d` labels JSON as a form, and many servers read it as JSON all the same.
    let is_form = media_type == "application/x-www-form-urlencoded";
    match json::parse(content.bytes) {
        Some(value) if value.get().starts_with('{') && !(is_form && value.get().contains('=')) => Body::Object(value),
        _ if is_form && json::text(content.bytes).is_some() => Body::Form(pairs(content.bytes).collect()),
        Some(value) => Body::Value(Cow::Borrowed(value)),
        None => match json::or_text(content.bytes) {
            Some(text) if media_type.ends_with("json") => Body::Malformed(text),
            Some(text) => Body::Value(text),
            None => Body::Unreadable,
        },
    }
}

fn pairs(encoded: &[u8]) -> impl Iterator<Item = (String, Value)> {
    form_urlencoded::parse(encoded).map(|(name, value)| (name.into_owned(), Value::Text(value.into_owned())))
}

fn to_members(values: BTreeMap<String, Value>) -> Members<'static> {
    values.into_iter().map(|(name, value)| (name, Cow::Owned(json::raw(&value)))).collect()
}

/// Adds `others` to `merged`. A value whose name is taken by a different value gets its prefix before that name.
fn merge<'a>(mut merged: Members<'a>, others: [(&str, Members<'a>); 2]) -> Members<'a> {
    let mut displaced = Vec::new();
    for (prefix, members) in others {
        for (name, value) in members {
            match merged.get(&name) {
                None => drop(merged.insert(name, value)),
                Some(kept) if kept.get() == value.get() => {}
                Some(_) => displaced.push((prefix, name, value)),
            }
        }
    }
    for (prefix, mut name, value) in displaced {
        // The request may itself use a name like `body.id`.
        while merged.contains_key(&name) {
            name = format!("{prefix}.{name}");
        }
        merged.insert(name, value);
    }
    merged
}
