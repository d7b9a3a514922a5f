//! Translates other tools' test files into catalogs.
//!
//! What has no counterpart in a catalog is kept under `source.unmapped`. Secrets are removed before anything is mapped.

mod promptfoo;
mod secrets;
mod suites;

use std::collections::{HashMap, HashSet};
use std::path::Path;

use seamline_catalog::document::{Document, Problem, Problems};
use seamline_core::json::Json;
use serde::Serialize;
use serde_json::{Map, Value, json};

type Object = Map<String, Value>;

/// A catalog, ready to be written as YAML or JSON.
#[derive(Serialize)]
pub struct Translation {
    version: u32,
    scenarios: Vec<Scenario>,
    /// What the file said of all its tests.
    #[serde(rename = "x-source", skip_serializing_if = "Provenance::is_fully_mapped")]
    source: Provenance,
}

#[derive(Default, Serialize)]
struct Scenario {
    id: String,
    #[serde(flatten)]
    turn: ScenarioKeys,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    checkpoints: Vec<ScenarioKeys>,
    source: Provenance,
}

/// The keys of a scenario or a checkpoint.
#[derive(Default, Serialize)]
struct ScenarioKeys {
    #[serde(flatten)]
    keys: Object,
    #[serde(skip_serializing_if = "Value::is_null")]
    expect: Value,
}

/// The format that something was translated from, and the keys of it that have no counterpart in a catalog.
#[derive(Default, Serialize)]
struct Provenance {
    format: &'static str,
    #[serde(skip_serializing_if = "Map::is_empty")]
    unmapped: Object,
}

impl Translation {
    /// Translates the suite catalog or promptfoo file at `path`, whichever it is.
    pub fn of(path: &Path) -> Result<Self, Problems> {
        let mut file = promptfoo::read(path)?;
        let (mut scenarios, source) = if file.as_object().is_some_and(suites::is_suite_catalog) {
            secrets::remove(&mut file);
            let file = file.as_object().cloned().unwrap_or_default();
            suites::translate(file).map_err(|mistake| problem_at(path, &mistake.place, mistake.message))?
        } else {
            promptfoo::translate(path, file)?
        };
        // Ids must be unique, so a second `refund` becomes `refund-2`.
        let mut taken = HashSet::new();
        let mut repeats = HashMap::new();
        for scenario in &mut scenarios {
            let name = scenario.id.clone();
            let nth = repeats.entry(name.clone()).or_insert(1);
            while !taken.insert(scenario.id.clone()) {
                *nth += 1;
                scenario.id = format!("{name}-{nth}");
            }
        }
        Ok(Self { version: 1, scenarios, source })
    }

    /// How many scenarios it has, and how many of them have keys that could not be mapped.
    pub fn counts(&self) -> (usize, usize) {
        (self.scenarios.len(), self.scenarios.iter().filter(|scenario| !scenario.source.is_fully_mapped()).count())
    }

    /// The keys of the file as a whole that could not be mapped.
    pub fn unmapped_keys(&self) -> Vec<&str> {
        self.source.unmapped.keys().map(String::as_str).collect()
    }
}

impl ScenarioKeys {
    /// Sets what is expected at `stage` and `key`, or adds to it if both are lists.
    fn expects(&mut self, stage: &str, key: &str, value: Value) {
        match (&mut self.expect[stage][key], value) {
            (Value::Array(items), Value::Array(more)) => items.extend(more),
            (slot, value) => *slot = value,
        }
    }
}

impl Provenance {
    fn is_fully_mapped(&self) -> bool {
        self.unmapped.is_empty()
    }
}

/// A problem at `place` in the file, with its line where the file is YAML or JSON.
fn problem_at(path: &Path, place: &str, message: String) -> Problems {
    match Document::open(path) {
        Ok(document) => document.error(place, message).into(),
        Err(_) => Problem::whole(&path.display().to_string(), message).into(),
    }
}

fn read(path: &Path) -> Result<Value, Problems> {
    let document = Document::open(path)?;
    serde_json::from_str(&document.read::<Json>()?.to_string())
        .map_err(|error| document.error("", error.to_string()).into())
}

/// Removes the first member that has one of `names`, in any case and with or without `_` and `-`.
fn take(object: &mut Object, names: &[&str]) -> Option<Value> {
    let key = names.iter().find_map(|name| object.keys().find(|key| is_spelling(key, name)))?.clone();
    object.remove(&key).filter(|value| !value.is_null())
}

/// Whether `key` is `name`, ignoring case, `_`, `-` and spaces.
fn is_spelling(key: &str, name: &str) -> bool {
    let plain = |text: &str| text.to_lowercase().replace(['_', '-', ' '], "");
    plain(key) == plain(name)
}

/// `value` as a list: a single value is a list of one, and null is an empty list.
fn list(value: Value) -> Vec<Value> {
    match value {
        Value::Array(items) => items,
        Value::Null => Vec::new(),
        one => vec![one],
    }
}

/// A string as it is, and any other value as JSON.
fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// A whole number, quoted or not.
fn count(value: &Value) -> Option<u64> {
    text(value).trim().parse().ok()
}

/// An id made from a name: "Refund, in full" becomes `refund-in-full`.
fn slug(name: &str) -> String {
    name.to_lowercase()
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .take(12)
        .collect::<Vec<_>>()
        .join("-")
}

/// A catalog's pattern for a call, from a tool's name or from an object with a name and perhaps arguments. `None` if the
/// object has other keys, whose meaning would be lost.
fn call(value: Value) -> Option<Value> {
    let Value::Object(mut call) = value else { return if value.is_string() { Some(value) } else { None } };
    let tool = take(&mut call, &["tool", "name", "pattern"])?;
    let pattern = take(&mut call, &["args", "arguments", "params"])
        .map_or(tool.clone(), |args| json!({ "tool": tool, "args": args }));
    if call.is_empty() { Some(pattern) } else { None }
}
