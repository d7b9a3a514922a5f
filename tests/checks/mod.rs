//! `seamline check` and `seamline trace`, as their users run them.

mod admission;
mod contract;
mod docs;
mod enforcement;
mod evidence;
mod logs;
mod pin;
mod reference;
mod staleness;
mod statistics;
mod trace;
mod transcript;

use serde_json::Value;

/// A table of another system's results.
fn table(name: &str) -> Value {
    let path = format!("{}/tests/data/reference/{name}.json", env!("CARGO_MANIFEST_DIR"));
    serde_json::from_str(&std::fs::read_to_string(path).unwrap()).unwrap()
}

fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap_or_else(|| panic!("{list} is not a list"))
}

fn cases(name: &str) -> Vec<Value> {
    items(&table(name)["cases"]).to_vec()
}

/// JSON Lines.
fn lines<'a>(rows: impl IntoIterator<Item = &'a Value>) -> String {
    rows.into_iter().map(|row| format!("{row}\n")).collect()
}

#[track_caller]
fn assert_near(found: f64, expected: &Value, within: f64) {
    assert!((found - expected.as_f64().unwrap()).abs() <= within, "{found} is not {expected}");
}
