//! Other tools' test files as catalogs. What has no counterpart is kept under `source.unmapped`, and secrets nowhere.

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
    #[serde(rename = "x-source", skip_serializing_if = "Source::is_bare")]
    source: Source,
}

#[derive(Default, Serialize)]
struct Scenario {
    id: String,
    #[serde(flatten)]
    turn: Turn,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    checkpoints: Vec<Turn>,
    source: Source,
}

/// The keys of a scenario or a checkpoint.
#[derive(Default, Serialize)]
struct Turn {
    #[serde(flatten)]
    keys: Object,
    #[serde(skip_serializing_if = "Value::is_null")]
    expect: Value,
}

#[derive(Default, Serialize)]
struct Source {
    format: &'static str,
    #[serde(skip_serializing_if = "Map::is_empty")]
    unmapped: Object,
}

impl Translation {
    /// Translates the suite catalog or promptfoo file at `path`, whichever it is.
    pub fn of(path: &Path) -> Result<Self, Problems> {
        let mut file = promptfoo::read(path)?;
        let (mut scenarios, source) = if file.as_object().is_some_and(suites::is_one) {
            secrets::remove(&mut file);
            let file = file.as_object().cloned().unwrap_or_default();
            suites::translate(file).map_err(|(place, message)| problem_at(path, &place, message))?
        } else {
            promptfoo::translate(path, file)?
        };
        let (mut taken, mut repeats) = (HashSet::new(), HashMap::new());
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
        (self.scenarios.len(), self.scenarios.iter().filter(|scenario| !scenario.source.is_bare()).count())
    }

    /// The keys of the file as a whole that could not be mapped.
    pub fn unmapped_keys(&self) -> Vec<&str> {
        self.source.unmapped.keys().map(String::as_str).collect()
    }
}

/// The scenarios and what was said of them all, or else a place in the file and what is wrong there.
type Translated = Result<(Vec<Scenario>, Source), (String, String)>;

impl Turn {
    /// Sets what is expected at `stage` and `key`, or adds to it if both are lists.
    fn expects(&mut self, stage: &str, key: &str, value: Value) {
        match (&mut self.expect[stage][key], value) {
            (Value::Array(items), Value::Array(more)) => items.extend(more),
            (slot, value) => *slot = value,
        }
    }
}

impl Source {
    fn is_bare(&self) -> bool {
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

fn is_spelling(key: &str, name: &str) -> bool {
    let plain = |text: &str| text.to_lowercase().replace(['_', '-', ' '], "");
    plain(key) == plain(name)
}

/// One value stands for a list of it.
fn list(value: Value) -> Vec<Value> {
    match value {
        Value::Array(items) => items,
        Value::Null => Vec::new(),
        one => vec![one],
    }
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// A whole number, quoted or not.
fn count(value: &Value) -> Option<u64> {
    text(value).trim().parse().ok()
}

/// Such as `refund-in-full`, for "Refund, in full".
fn slug(name: &str) -> String {
    name.to_lowercase()
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .take(12)
        .collect::<Vec<_>>()
        .join("-")
}

/// A tool's name, or an object with its name and perhaps its arguments.
fn call(value: Value) -> Option<Value> {
    let Value::Object(mut call) = value else { return value.is_string().then_some(value) };
    let tool = take(&mut call, &["tool", "name", "pattern"])?;
    let pattern = take(&mut call, &["args", "arguments", "params"])
        .map_or(tool.clone(), |args| json!({ "tool": tool, "args": args }));
    call.is_empty().then_some(pattern)
}
