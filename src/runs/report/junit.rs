//! A run as JUnit XML: a test a case. What failed is a `failure`, and what was not evaluated is an `error`.

use std::collections::BTreeSet;
use std::fmt::{self, Display};

use seamline_judge::Level;

use super::{Escaped, counted};
use crate::analysis::{Case, CaseKey, Comparison, Results, Shift, Standing};

const MOST_FINDINGS: usize = 20;

/// The document.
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
    outcome: Outcome,
    /// What CI shows beside its name.
    message: String,
    kind: String,
    lines: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Outcome {
    Passed,
    Skipped,
    Failure,
    Error,
}

impl<'a> Junit<'a> {
    /// With a `comparison`, a case that is no worse than in the baseline is skipped rather than failed.
    pub fn new(results: &'a Results, flaky: Flaky, comparison: Option<&Comparison>) -> Self {
        let regressed = comparison.map(|comparison| comparison.cases(Shift::Regressed));
        let cases = Case::all(&results.judgement.episodes);
        let test = |case: &Case<'_>| {
            let is_known = regressed.as_ref().is_some_and(|regressed| !regressed.contains(&case.key));
            Test::of(case, results, flaky, is_known)
        };
        let mut tests: Vec<_> = cases.iter().map(test).collect();

        let played: BTreeSet<_> = cases.iter().map(|case| &case.key).collect();
        let missing = comparison.into_iter().flat_map(|comparison| comparison.cases(Shift::Missing));
        let gone = |key: &CaseKey| Test::bare(&key.scenario, key, Outcome::Skipped, "only the baseline has this case");
        tests.extend(missing.filter(|key| !played.contains(key)).map(gone));
        if results.unplayed > 0 || cases.is_empty() {
            let (played, planned) =
                (results.judgement.episodes.len(), results.judgement.episodes.len() + results.unplayed);
            let message = format!("{played} of {} played", counted(planned, "episode"));
            tests.push(Test::bare("seamline", "the run is whole", Outcome::Error, &message));
        }
        if results.unswept {
            tests.push(Test::bare("seamline", "the sweep was played", Outcome::Error, "no fault was played"));
        }
        Self { run: &results.run, tests }
    }

    /// Whether CI will show it as green.
    pub fn is_green(&self) -> bool {
        self.count(Outcome::Failure) + self.count(Outcome::Error) == 0
    }

    fn count(&self, outcome: Outcome) -> usize {
        self.tests.iter().filter(|test| test.outcome == outcome).count()
    }
}

impl Test {
    fn of(case: &Case<'_>, results: &Results, flaky: Flaky, is_known: bool) -> Self {
        let has_holes = case.verdicts.iter().any(|verdict| verdict.has_holes());
        let (outcome, label) = match (case.standing(), flaky) {
            (Standing::Pass, _) => (Outcome::Passed, "passed"),
            _ if is_known && !has_holes => (Outcome::Skipped, "no worse than the baseline"),
            (Standing::Fail, _) => (Outcome::Failure, "failed"),
            (Standing::Flaky, Flaky::Fail) => (Outcome::Failure, "flaky"),
            (Standing::Flaky, Flaky::Skip) if !has_holes => (Outcome::Skipped, "flaky"),
            (Standing::Flaky, Flaky::Pass) if !has_holes => (Outcome::Passed, "flaky"),
            (Standing::Flaky | Standing::NotEvaluated, _) => (Outcome::Error, "not evaluated"),
        };
        let mut told = BTreeSet::new();
        let findings =
            case.verdicts.iter().flat_map(|verdict| verdict.findings().map(move |finding| (verdict, finding)));
        let mut lines: Vec<_> = (findings.filter(|(_, finding)| told.insert(&finding.message)).take(MOST_FINDINGS))
            .map(|(verdict, finding)| {
                let level = if finding.level == Level::Warning { " (warning)" } else { "" };
                format!("{}{level} in episode {}: {}", finding.code, verdict.id, finding.message)
            })
            .collect();
        let command = case.verdicts.iter().find_map(|verdict| results.commands.get(&verdict.id));
        lines.extend(command.map(|command| format!("again: {command}")));

        let kind = case.codes().iter().map(ToString::to_string).collect::<Vec<_>>().join(" ");
        let message = format!("{label}: {} of {} passed; {kind}", case.passed(), case.verdicts.len());
        Self { kind, lines, ..Self::bare(&case.key.scenario, &case.key, outcome, &message) }
    }

    fn bare(class: &str, name: impl Display, outcome: Outcome, message: &str) -> Self {
        let (class, name, message) = (class.to_owned(), name.to_string(), message.to_owned());
        Self { class, name, outcome, message, kind: "not_played".to_owned(), lines: Vec::new() }
    }
}

impl Display for Junit<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [failures, errors, skipped] =
            [Outcome::Failure, Outcome::Error, Outcome::Skipped].map(|one| self.count(one));
        let counts = format!(r#"name="seamline" tests="{}" failures="{failures}" errors="{errors}""#, self.tests.len());
        writeln!(f, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
        writeln!(f, "<testsuites {counts}>\n  <testsuite {counts} skipped=\"{skipped}\">")?;
        writeln!(f, r#"    <properties><property name="run" value="{}"/></properties>"#, Escaped(self.run))?;
        self.tests.iter().try_for_each(|test| test.fmt(f))?;
        writeln!(f, "  </testsuite>\n</testsuites>")
    }
}

impl Display for Test {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [class, name, message, kind] = [&self.class, &self.name, &self.message, &self.kind].map(Escaped);
        let text = self.lines.iter().map(|line| Escaped(line).to_string()).collect::<Vec<_>>().join("\n");
        write!(f, r#"    <testcase classname="{class}" name="{name}">"#)?;
        match self.outcome {
            Outcome::Failure => write!(f, r#"<failure type="{kind}" message="{message}">{text}</failure>"#)?,
            Outcome::Error => write!(f, r#"<error type="{kind}" message="{message}">{text}</error>"#)?,
            Outcome::Skipped => write!(f, r#"<skipped message="{message}">{text}</skipped>"#)?,
            Outcome::Passed if text.is_empty() => {}
            Outcome::Passed => write!(f, "<system-out>{text}</system-out>")?,
        }
        writeln!(f, "</testcase>")
    }
}
