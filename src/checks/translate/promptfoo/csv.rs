//! Reads promptfoo's tests from a CSV file, one test a row.

use std::sync::LazyLock;

use regex::Regex;
use seamline_catalog::document::{Problems, Row, Rows};
use serde_json::{Value, json};

/// Each row is a test. `__expected` columns hold assertions, other `__` columns settings, and the rest variables.
pub(super) fn tests(table: &Rows) -> Result<Value, Problems> {
    if table.rows.is_empty() {
        return Err(table.whole_error("there is no test; put each on a row below the header"));
    }
    Ok(table.rows.iter().map(test).collect())
}

fn test(row: &Row) -> Value {
    let mut test = json!({});
    let mut assertions = Vec::new();
    let mut settings = Vec::new();
    for (header, cell) in row.fields.members().filter_map(|(header, cell)| Some((header, cell.as_str()?))) {
        match header.strip_prefix("__") {
            None if header.is_empty() => {}
            None => test["vars"][header] = cell.into(),
            Some(_) if cell.is_empty() => {}
            Some(name) if name.to_lowercase().starts_with("expected") => assertions.push(assertion(cell)),
            Some(name @ ("prefix" | "suffix")) => test["options"][name] = cell.into(),
            Some(name) if name.starts_with("config:") => settings.push((header, cell)),
            Some(name) => test[name] = cell.into(),
        }
    }
    // A `__config:` column changes what an assertion means. Copying it there gets the assertion reported as unmapped.
    for assertion in &mut assertions {
        for &(header, cell) in &settings {
            assertion[header] = cell.into();
        }
    }
    test["assert"] = assertions.into();
    test
}

/// Reads `contains: Paris` or `latency(1000)`. Any other text is what the reply must equal.
fn assertion(cell: &str) -> Value {
    static TYPED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?s)^((?:not-)?trajectory:[a-z-]+|[a-z][a-z0-9-]*)(?:\(([0-9.]+)\))?(?::(.*))?$")
            .expect("the pattern is valid")
    });
    // A bare word such as `yes` is a reply, unless it has a hyphen, as the type `is-json` does.
    let names_a_type =
        |found: &regex::Captures<'_>| !cell.starts_with("file://") && (found[0] != found[1] || cell.contains('-'));
    let Some(found) = TYPED.captures(cell).filter(names_a_type) else {
        return json!({ "type": "equals", "value": cell });
    };
    let mut assertion = json!({ "type": if &found[1] == "grade" { "llm-rubric" } else { &found[1] } });
    for (key, text) in [("threshold", found.get(2)), ("value", found.get(3))] {
        if let Some(text) = text {
            assertion[key] = text.as_str().trim().into();
        }
    }
    assertion
}
