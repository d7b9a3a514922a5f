//! A gate's policy together with its checks.
//!
//! The rules of a policy belong to `seamline-runs`, which knows nothing of checks. This module reads the `checks` beside
//! them, runs those on an open run, and hands the results to the rules.

use std::fmt;

use seamline_catalog::document::{Document, Problems};
use seamline_core::json::Json;
use seamline_runs::analysis::{Comparison, LoadedRun, Severities};
use seamline_runs::archive::Run;
use seamline_runs::gate::{Gate, Policy, RuleResult};
use serde::Deserialize;
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, IntoDeserializer, MapAccess, Visitor};

use crate::{Check, Context, Error, Subject};

/// What a run must show to be released: the rules and the checks of a policy file.
pub struct GatePolicy {
    rules: Policy<WrittenCheck>,
    checks: Vec<LabelledCheck>,
}

/// One of a policy's checks could not be run.
#[derive(Debug, thiserror::Error)]
#[error("in the policy's check `{label}`")]
pub struct GateError {
    label: String,
    source: Box<Error>,
}

struct LabelledCheck {
    /// What the gate's table calls it.
    label: String,
    check: Check,
}

/// An item of `checks`, in either of its forms.
enum WrittenCheck {
    /// `budget: { tool_calls: 10 }`
    Value(Box<Check>),
    /// `budget --tool-calls 10`
    CommandLine(String),
}

impl GatePolicy {
    /// Reads a policy, and reports each mistake in the settings of its checks with its line.
    ///
    /// `parse_command_line` turns a check that is written as on the command line into its value.
    pub fn read(
        document: &Document,
        parse_command_line: impl Fn(&str) -> Result<Check, String>,
    ) -> Result<Self, Problems> {
        let mut rules = Policy::<WrittenCheck>::read(document)?;
        // A label repeats the settings that were written, which a `Check` cannot tell from its defaults.
        let labels: Vec<_> = Policy::<Json>::read(document)?.checks.iter().map(label).collect();

        let mut checks = Vec::new();
        let mut problems = Vec::new();
        for (index, (written, label)) in rules.checks.drain(..).zip(labels).enumerate() {
            match written.into_check(&parse_command_line) {
                Ok(check) => checks.push(LabelledCheck { label, check }),
                Err(message) => problems.push(document.error(&format!("checks/{index}"), message)),
            }
        }
        if problems.is_empty() { Ok(Self { rules, checks }) } else { Err(Problems(problems)) }
    }

    /// The severities that replace those in the table of codes.
    pub fn severities(&self) -> &Severities {
        &self.rules.severities
    }

    /// Holds a run against the checks and the rules. `comparison` is that of the run with a baseline, if there is one.
    pub fn apply(
        &self,
        run: &Run,
        loaded: &LoadedRun,
        comparison: Option<&Comparison>,
        context: Context<'_>,
    ) -> Result<Gate, GateError> {
        let mut checked = Vec::new();
        for LabelledCheck { label, check } in &self.checks {
            let result = check
                .run(Subject::Run(run, loaded), context)
                .map_err(|error| GateError { label: label.clone(), source: Box::new(error) })?;
            let summary = result.summary();
            checked.push(RuleResult {
                rule: format!("check {label}"),
                status: summary.status(),
                found: summary.headline(),
                more_episodes: None,
            });
        }
        Ok(self.rules.apply(loaded, comparison, checked))
    }
}

/// A command line is its own label, and `budget: { tool_calls: 10 }` becomes `budget (tool_calls: 10)`.
fn label(written: &Json) -> String {
    let Some((name, settings)) = written.members().next() else { return written.to_text() };
    let settings: Vec<_> = settings.members().map(|(key, value)| format!("{key}: {}", value.to_text())).collect();
    if settings.is_empty() { name.to_owned() } else { format!("{name} ({})", settings.join(", ")) }
}

impl WrittenCheck {
    fn into_check(self, parse_command_line: impl Fn(&str) -> Result<Check, String>) -> Result<Check, String> {
        let check = match self {
            Self::Value(check) => *check,
            Self::CommandLine(line) => parse_command_line(&line)?,
        };
        check.validate_for_a_run().map_err(|error| error.to_string())?;
        Ok(check)
    }
}

// `#[serde(untagged)]` would do the same, but its errors name neither the mistake nor its line.
impl<'de> Deserialize<'de> for WrittenCheck {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(WrittenCheckVisitor)
    }
}

struct WrittenCheckVisitor;

impl<'de> Visitor<'de> for WrittenCheckVisitor {
    type Value = WrittenCheck;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a check, such as `budget: { tool_calls: 20 }`")
    }

    fn visit_str<E: de::Error>(self, line: &str) -> Result<WrittenCheck, E> {
        Ok(WrittenCheck::CommandLine(line.to_owned()))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<WrittenCheck, A::Error> {
        let check = Check::deserialize(MapAccessDeserializer::new(LowercaseKeys(&mut map)))?;
        if map.next_key::<IgnoredAny>()?.is_some() {
            return Err(de::Error::custom("an item holds one check; start each with `- `, and indent its settings"));
        }
        Ok(WrittenCheck::Value(Box::new(check)))
    }
}

/// Lets the name of a check be written in any case, like every other word in a document.
struct LowercaseKeys<A>(A);

impl<'de, A: MapAccess<'de>> MapAccess<'de> for LowercaseKeys<A> {
    type Error = A::Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, A::Error> {
        let Some(key) = self.0.next_key::<String>()? else { return Ok(None) };
        seed.deserialize(key.to_ascii_lowercase().into_deserializer()).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, A::Error> {
        self.0.next_value_seed(seed)
    }
}
