//! A run as JUnit XML, with one test for each case. What failed is a `failure`, and what was not evaluated is an `error`.

use std::collections::BTreeSet;
use std::fmt::{self, Display};

use seamline_judge::Level;

use super::replay::how_played;
use super::{Escaped, counted};
use crate::analysis::{Case, CaseKey, CheckpointChange, Comparison, Results, Stability};

const MOST_FINDINGS: usize = 20;

/// A run's tests. It displays as the XML document.
pub struct Junit<'a> {
    run: &'a str,
    tests: Vec<Test>,
}

/// What becomes of a case that both passed and failed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flaky {
    /// It is a failure
    Fail,
    /// It is skipped
    Skip,
    /// It passes, with its findings as output
    Pass,
}

struct Test {
    class: String,
    name: String,
    result: TestResult,
    /// What CI shows beside the test's name.
    message: String,
    /// The `type` of a failure or an error.
    kind: String,
    lines: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum TestResult {
    Passed,
    Skipped,
    Failure,
    Error,
}

impl<'a> Junit<'a> {
    /// With a `comparison`, a case that is no worse than in the baseline is skipped rather than failed.
    pub fn new(results: &'a Results, flaky: Flaky, comparison: Option<&Comparison>) -> Self {
        let regressed = comparison.map(|comparison| comparison.cases(CheckpointChange::Regressed));
        let cases = Case::all(&results.judgement.episodes);
        let mut tests = Vec::new();
        for case in &cases {
            let is_no_worse = regressed.as_ref().is_some_and(|regressed| !regressed.contains(&case.key));
            tests.push(Test::of(case, results, flaky, is_no_worse));
        }

        if let Some(comparison) = comparison {
            let played: BTreeSet<&CaseKey> = cases.iter().map(|case| &case.key).collect();
            for key in comparison.cases(CheckpointChange::Missing).difference(&played) {
                tests.push(Test::bare(&key.scenario, key, TestResult::Skipped, "only the baseline has this case"));
            }
        }
        if results.unplayed > 0 || cases.is_empty() {
            let played = results.judgement.episodes.len();
            let planned = played + results.unplayed;
            let message = format!("{played} of {} played", counted(planned, "episode"));
            tests.push(Test::bare("seamline", "the run is whole", TestResult::Error, &message));
        }
        if results.unswept {
            tests.push(Test::bare("seamline", "the sweep was played", TestResult::Error, "no fault was played"));
        }
        Self { run: &results.run, tests }
    }

    /// Whether CI will show the run as green.
    pub fn is_green(&self) -> bool {
        self.count(TestResult::Failure) + self.count(TestResult::Error) == 0
    }

    fn count(&self, result: TestResult) -> usize {
        self.tests.iter().filter(|test| test.result == result).count()
    }
}

impl Test {
    fn of(case: &Case<'_>, results: &Results, flaky: Flaky, is_no_worse: bool) -> Self {
        // Neither a baseline nor leniency for flaky cases excuses evidence that is incomplete.
        let has_gaps = case.verdicts.iter().any(|verdict| verdict.has_unevaluated());
        let (result, label) = match (case.stability(), flaky) {
            (Stability::Pass, _) => (TestResult::Passed, "passed"),
            _ if is_no_worse && !has_gaps => (TestResult::Skipped, "no worse than the baseline"),
            (Stability::Fail, _) => (TestResult::Failure, "failed"),
            (Stability::Flaky, Flaky::Fail) => (TestResult::Failure, "flaky"),
            (Stability::Flaky, Flaky::Skip) if !has_gaps => (TestResult::Skipped, "flaky"),
            (Stability::Flaky, Flaky::Pass) if !has_gaps => (TestResult::Passed, "flaky"),
            (Stability::Flaky | Stability::NotEvaluated, _) => (TestResult::Error, "not evaluated"),
        };
        let mut messages = BTreeSet::new();
        let mut lines = Vec::new();
        for verdict in &case.verdicts {
            for finding in verdict.findings() {
                if lines.len() < MOST_FINDINGS && messages.insert(&finding.message) {
                    let level = if finding.level == Level::Warning { " (warning)" } else { "" };
                    lines.push(format!("{}{level} in episode {}: {}", finding.code, verdict.id, finding.message));
                }
            }
        }
        for how in ["replayed", "forked"] {
            let count = case.verdicts.iter().filter(|verdict| how_played(verdict) == Some(how)).count();
            if count > 0 {
                lines.push(format!("{how}: {count} of {}", counted(case.verdicts.len(), "episode")));
            }
        }
        if let Some(command) = case.verdicts.iter().find_map(|verdict| results.commands.get(&verdict.id)) {
            lines.push(format!("again: {command}"));
        }

        let kind = case.codes().iter().map(ToString::to_string).collect::<Vec<_>>().join(" ");
        let message = format!("{label}: {} of {} passed; {kind}", case.passed(), case.verdicts.len());
        Self { kind, lines, ..Self::bare(&case.key.scenario, &case.key, result, &message) }
    }

    /// A test with no findings.
    fn bare(class: &str, name: impl Display, result: TestResult, message: &str) -> Self {
        Self {
            class: class.to_owned(),
            name: name.to_string(),
            result,
            message: message.to_owned(),
            kind: "not_played".to_owned(),
            lines: Vec::new(),
        }
    }
}

impl Display for Junit<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [failures, errors, skipped] =
            [TestResult::Failure, TestResult::Error, TestResult::Skipped].map(|one| self.count(one));
        let counts = format!(r#"name="seamline" tests="{}" failures="{failures}" errors="{errors}""#, self.tests.len());
        writeln!(f, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
        writeln!(f, "<testsuites {counts}>\n  <testsuite {counts} skipped=\"{skipped}\">")?;
        writeln!(f, r#"    <properties><property name="run" value="{}"/></properties>"#, Escaped(self.run))?;
        for test in &self.tests {
            test.fmt(f)?;
        }
        writeln!(f, "  </testsuite>\n</testsuites>")
    }
}

impl Display for Test {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [class, name, message, kind] = [&self.class, &self.name, &self.message, &self.kind].map(Escaped);
        let text = self.lines.iter().map(|line| Escaped(line).to_string()).collect::<Vec<_>>().join("\n");
        write!(f, r#"    <testcase classname="{class}" name="{name}">"#)?;
        match self.result {
            TestResult::Failure => write!(f, r#"<failure type="{kind}" message="{message}">{text}</failure>"#)?,
            TestResult::Error => write!(f, r#"<error type="{kind}" message="{message}">{text}</error>"#)?,
            TestResult::Skipped => write!(f, r#"<skipped message="{message}">{text}</skipped>"#)?,
            TestResult::Passed if text.is_empty() => {}
            TestResult::Passed => write!(f, "<system-out>{text}</system-out>")?,
        }
        writeln!(f, "</testcase>")
    }
}
