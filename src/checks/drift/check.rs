//! The settings of the `drift` check, and how it reads a history into a series of passes and failures.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use seamline_catalog::document::{Row, Rows, suggest};
use seamline_core::json::Json;
use seamline_judge::{Code, Status, Verdict};
use serde::Deserialize;

use super::{Chart, Drift, FEWEST_BASELINE_RUNS};
use crate::recording::is_run;
use crate::subject::Input;
use crate::{Context, EpisodeFilter, Error, Subject};

/// Finds where a failure rate changed.
#[derive(Debug, Deserialize)]
#[serde(default)]
pub struct DriftCheck {
    /// The field that tells a failure. In evidence it is one of a verdict's, such as `codes`.
    pub field: String,
    /// The value of `field` in a failure, in any case, or an item of that value.
    pub failure: String,
    /// How many of the first runs set the rate.
    pub baseline_runs: usize,
    /// The baseline's failure rate, if it is known from far more runs than these.
    pub baseline_rate: Option<f64>,
    /// The seed of the simulation that finds the threshold.
    pub seed: u64,
    /// The catalog to judge evidence by, in place of a run's stored verdicts.
    pub catalog: Option<PathBuf>,
    /// The episodes to check.
    pub of: EpisodeFilter,
}

impl Default for DriftCheck {
    fn default() -> Self {
        Self {
            field: "passed".to_owned(),
            failure: "false".to_owned(),
            baseline_runs: FEWEST_BASELINE_RUNS,
            baseline_rate: None,
            seed: 0,
            catalog: None,
            of: EpisodeFilter::default(),
        }
    }
}

/// The runs that have been read so far, and how a failure is told among them.
struct History<'a> {
    field: &'a str,
    failure: String,
    /// Whether each run failed, the earliest first.
    series: Vec<bool>,
    /// The texts that `field` had in files, to suggest in place of a `failure` that never occurs.
    values: BTreeSet<String>,
}

impl DriftCheck {
    pub(crate) fn run(&self, subject: Subject<'_>, context: Context<'_>) -> Result<Drift, Error> {
        self.validate()?;
        let mut history =
            History { field: &self.field, failure: self.failure_value()?, series: Vec::new(), values: BTreeSet::new() };

        let runs = if let Subject::Named(folder) = subject { runs_in(folder) } else { Vec::new() };
        let subjects =
            if runs.is_empty() { vec![subject] } else { runs.iter().map(|run| Subject::Named(run)).collect() };
        let mut has_replays = false;
        for subject in subjects {
            match subject.open(&self.of, context)? {
                Input::File(path) => history.add_file(path)?,
                Input::Recorded(recording) => {
                    for verdict in recording.verdicts(self.catalog.as_deref(), context)? {
                        if verdict.is_replayed() {
                            has_replays = true;
                        } else {
                            history.add_verdict(&verdict)?;
                        }
                    }
                }
            }
        }
        if has_replays && history.series.is_empty() {
            return Err(Error::unusable(
                "every episode was replayed, and a replay is no independent try; give live runs",
            ));
        }
        history.check_failure_occurs(context)?;

        let chart = Chart { baseline_runs: self.baseline_runs, known_rate: self.baseline_rate, seed: self.seed };
        Ok(chart.read(&history.series)?)
    }

    pub(crate) fn validate(&self) -> Result<(), Error> {
        if !self.baseline_rate.is_none_or(|rate| rate > 0.0 && rate < 1.0) {
            return Err(Error::unusable("--baseline-rate takes a rate between 0 and 1"));
        }
        self.failure_value()?;
        Ok(())
    }

    /// `failure`, with a code spelt as verdicts spell it.
    fn failure_value(&self) -> Result<String, Error> {
        if self.field != "codes" {
            return Ok(self.failure.clone());
        }
        let code: Code = self.failure.parse().map_err(|why| Error::Unusable(format!("--failure: {why}")))?;
        Ok(code.to_string())
    }
}

impl History<'_> {
    fn add_file(&mut self, path: &Path) -> Result<(), Error> {
        let log = Rows::open(path)?;
        for row in &log.rows {
            self.series.push(self.is_failure(row).map_err(|why| log.error(row.line, why))?);
            if let Some(text) = row.get(self.field).and_then(Json::as_str) {
                self.values.insert(text.to_lowercase());
            }
        }
        Ok(())
    }

    fn add_verdict(&mut self, verdict: &Verdict) -> Result<(), Error> {
        let id = &verdict.id;
        let row = Row { line: 0, fields: serde_json::from_str(&serde_json::to_string(verdict)?)? };
        let failed = self.is_failure(&row).map_err(|why| Error::Unusable(format!("in the verdict on {id}, {why}")))?;
        if !failed && verdict.status == Status::NotEvaluated {
            return Err(Error::Unusable(format!("{id} was not evaluated, so it cannot count as clean; leave it out")));
        }
        self.series.push(failed);
        Ok(())
    }

    fn is_failure(&self, row: &Row) -> Result<bool, String> {
        let field = self.field;
        let Some(value) = row.get(field).filter(|value| value.as_str() != Some("")) else {
            let known = suggest(field, row.fields.members().map(|(name, _)| name));
            return Err(format!(
                "there is no `{field}`, and an unknown outcome cannot be counted; fill it in, or check --field: {known}"
            ));
        };
        if let Ok(failure) = self.failure.to_lowercase().parse::<bool>() {
            return match row.flag(field) {
                Some(flag) => Ok(flag == failure),
                None => Err(format!("`{field}` is neither true nor false; give its value in a failure with --failure")),
            };
        }
        let failure = Json::from(self.failure.trim());
        Ok(value.leaves().any(|item| {
            let is_same_text = item.to_text().trim().eq_ignore_ascii_case(&failure.to_text());
            is_same_text || item.to_number().is_some_and(|number| Some(number) == failure.to_number())
        }))
    }

    /// A `failure` that never occurs is probably misspelt. That is an error if the field varies, and else a warning.
    fn check_failure_occurs(&self, context: Context<'_>) -> Result<(), Error> {
        let Self { field, failure, series, values } = self;
        if series.contains(&true) {
            return Ok(());
        }
        if values.len() > 1 {
            let hint = suggest(failure, values.iter().take(20).map(String::as_str));
            return Err(Error::Unusable(format!(
                "`{field}` varies, and is never `{failure}`; check --failure: {hint}"
            )));
        }
        (context.warn)(&format_args!("warning: `{field}` is never `{failure}`; check --failure"));
        Ok(())
    }
}

/// The stored runs in `folder`, the oldest first. Symbolic links, such as `latest`, would count a run twice.
fn runs_in(folder: &Path) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(folder) else { return Vec::new() };
    let paths = entries.flatten().map(|entry| entry.path());
    let mut runs: Vec<_> = paths.filter(|path| !path.is_symlink() && is_run(path)).collect();
    runs.sort();
    runs
}
