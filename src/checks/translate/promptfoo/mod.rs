//! Translates promptfoo's files: a configuration, a list of tests, or tests as CSV.
//!
//! What is mapped means what it meant there. The rest is reported under `unmapped`, and is never approximated.

mod assertion;
mod csv;
mod files;
mod prompt;
mod template;
mod test;

use std::path::Path;

use seamline_catalog::document::Problems;
use serde_json::Value;

use self::files::Files;
use self::test::{Suite, Test};
use super::{Provenance, Scenario, list, problem_at, secrets, take};

const FORMAT: &str = "promptfoo";
const MAX_SCENARIOS: usize = 100_000;
/// The most text that a prompt, or all of them together, may come to. No catalog is larger.
const MAX_BYTES: usize = 64 << 20;

/// Translates `file`, which is what `read` gave for `path`.
pub(super) fn translate(path: &Path, file: Value) -> Result<(Vec<Scenario>, Provenance), Problems> {
    let (mut file, origins) = Files::beside(path).gather(file)?;
    secrets::remove(&mut file);
    let Value::Object(mut file) = file else { unreachable!("`gather` gives an object") };
    let [tests, prompts] = ["tests", "prompts"].map(|key| list(take(&mut file, &[key]).unwrap_or_default()));
    let suite = Suite::new(&file, &prompts, &tests);
    // The templates have been copied into the assertions that refer to them, so they are not reported as unmapped.
    take(&mut file, &["assertionTemplates"]);

    let mut scenarios = Vec::new();
    let mut bytes = 0;
    for (index, (test, origin)) in tests.into_iter().zip(origins).enumerate() {
        let refuse = |message: &str| problem_at(&origin.file, &origin.place, message.to_owned());
        let test = Test::new(test, index, &suite);
        for variables in test.choices().map_err(refuse)? {
            for scenario in test.scenarios(&variables).map_err(refuse)? {
                bytes += serde_json::to_string(&scenario).map_or(0, |text| text.len());
                scenarios.push(scenario);
            }
            if scenarios.len() > MAX_SCENARIOS || bytes > MAX_BYTES {
                return Err(refuse("the tests come to more than 100000 scenarios or 64 MiB; split the file"));
            }
        }
    }
    if scenarios.is_empty() {
        let message = "this has neither `suites` nor promptfoo's `tests`; give a file that has one of them";
        return Err(problem_at(path, "", message.to_owned()));
    }
    Ok((scenarios, Provenance { format: FORMAT, unmapped: file }))
}

/// Reads a file of tests, which may be YAML, JSON, JSON Lines or CSV.
pub(super) fn read(path: &Path) -> Result<Value, Problems> {
    files::data(path)
}
