//! Finds the prefixes, such as `/v1`, that the `servers` of a description put before the path of an operation.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::relay::Addresses;

/// A parameter of a template that fits any value, and does not become an argument of the call.
const ANY_VALUE: &str = "{}";
/// How many URLs one server's variables are expanded to. Beyond this, a variable is taken to have any value.
const MAX_URLS: usize = 1024;

/// The prefixes of `operation`, which belongs to the path `item`. The nearest `servers` list applies.
///
/// The empty prefix is always among them, since a relay often stands behind the gateway that the document describes.
pub(super) fn prefixes(document: &Value, item: &Value, operation: &Value) -> BTreeSet<String> {
    let servers = [operation, item, document].into_iter().find_map(|level| level["servers"].as_array());
    let mut prefixes = BTreeSet::from([String::new()]);
    if let Some(servers) = servers {
        prefixes.extend(servers.iter().flat_map(paths));
    }
    if let Some(base_path) = document["basePath"].as_str() {
        prefixes.insert(base_path.to_owned());
    }
    prefixes
}

/// The paths of one server's URL, with each value that its variables can have.
fn paths(server: &Value) -> BTreeSet<String> {
    let Some(url) = server["url"].as_str() else { return BTreeSet::new() };
    let mut urls = vec![url.to_owned()];
    for (name, variable) in server["variables"].as_object().into_iter().flatten() {
        let mut values = BTreeSet::from([text(&variable["default"])]);
        match variable["enum"].as_array() {
            Some(listed) if listed.len() * urls.len() <= MAX_URLS => values.extend(listed.iter().map(text)),
            _ => _ = values.insert(ANY_VALUE.to_owned()),
        }
        if values.len() * urls.len() > 2 * MAX_URLS {
            values = [ANY_VALUE.to_owned()].into();
        }
        let placeholder = format!("{{{name}}}");
        urls = urls.iter().flat_map(|url| values.iter().map(|value| url.replace(&placeholder, value))).collect();
    }
    let paths = urls.iter().map(|url| Addresses::local_part(url).trim_end_matches('/'));
    // A variable that stands for the scheme, or for the whole origin, is no part of the path.
    paths.filter(|path| !path.starts_with(ANY_VALUE)).map(str::to_owned).collect()
}

/// A variable's value as text. It need not be a string, since YAML reads `default: 2` as a number.
fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}
