//! The paths that an operation is served under.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::relay::Addresses;

/// A parameter of a template that fits any value, and is no argument of the call.
const ANY_VALUE: &str = "{}";
/// The most URLs that one server's variables are spelt out to. Past it, a variable may have any value.
const MAX_URLS: usize = 1024;

/// The empty path is always among them, since a relay often stands behind the gateway that the document describes.
pub(super) fn prefixes(document: &Value, item: &Value, operation: &Value) -> BTreeSet<String> {
    let servers = [operation, item, document].into_iter().find_map(|level| level["servers"].as_array());
    let base_path = document["basePath"].as_str().map(str::to_owned);
    servers.into_iter().flatten().flat_map(paths).chain(base_path).chain([String::new()]).collect()
}

fn paths(server: &Value) -> BTreeSet<String> {
    let mut urls: Vec<_> = server["url"].as_str().map(str::to_owned).into_iter().collect();
    for (name, variable) in server["variables"].as_object().into_iter().flatten() {
        let listed = variable["enum"].as_array().filter(|listed| listed.len() * urls.len() <= MAX_URLS);
        let mut values: BTreeSet<_> = listed.into_iter().flatten().chain([&variable["default"]]).map(text).collect();
        if listed.is_none() {
            values.insert(ANY_VALUE.to_owned());
        }
        if values.len() * urls.len() > 2 * MAX_URLS {
            values = [ANY_VALUE.to_owned()].into();
        }
        let placeholder = format!("{{{name}}}");
        urls = urls.iter().flat_map(|url| values.iter().map(|value| url.replace(&placeholder, value))).collect();
    }
    let paths = urls.iter().map(|url| Addresses::local_part(url).trim_end_matches('/'));
    // Any value in place of the scheme, or of the whole origin, says nothing about the path.
    paths.filter(|path| !path.starts_with(ANY_VALUE)).map(str::to_owned).collect()
}

/// YAML reads `default: 2` as a number.
fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}
