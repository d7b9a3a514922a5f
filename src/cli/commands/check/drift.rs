//! `seamline check drift`.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use anyhow::{anyhow, ensure};
use seamline::output::say;
use seamline_catalog::document::{Row, Rows, suggest};
use seamline_checks::drift::Chart;
use seamline_core::json::Json;
use seamline_evidence::settings::Settings;
use seamline_judge::{Code, Status};

use super::Outcome;
use super::input::{self, Input, Selection};

/// Find where a failure rate changed
#[derive(clap::Args)]
#[command(after_help = "Example:
  seamline check drift history.jsonl --field status --failure error --baseline-runs 30")]
pub(super) struct Args {
    /// Evidence, a run, a folder of runs, or JSON Lines or CSV with one run a line, the earliest first
    input: PathBuf,
    /// The field that tells a failure. In evidence it is one of a verdict's, such as `codes`
    #[arg(long, alias = "column", value_name = "NAME", default_value = "passed")]
    field: String,
    /// Its value in a failure, in any case, or an item of it
    #[arg(long, value_name = "VALUE", default_value = "false")]
    failure: String,
    /// How many of the first runs set the rate
    #[arg(long, value_name = "N", default_value = "20")]
    baseline_runs: usize,
    /// The baseline's rate, if it is known from far more runs than these
    #[arg(long, value_name = "RATE")]
    baseline_rate: Option<f64>,
    /// For the simulation that finds the threshold
    #[arg(long, value_name = "N", default_value = "0")]
    seed: u64,
    /// What to judge evidence by
    #[arg(long, value_name = "FILE")]
    catalog: Option<PathBuf>,
    #[command(flatten)]
    selection: Selection,
}

impl Args {
    pub fn check(mut self, settings: &Settings) -> anyhow::Result<Outcome> {
        ensure!(
            self.baseline_rate.is_none_or(|rate| rate > 0.0 && rate < 1.0),
            "--baseline-rate takes a rate between 0 and 1"
        );
        if self.field == "codes" {
            self.failure = self.failure.parse::<Code>().map_err(|why| anyhow!("--failure: {why}"))?.to_string();
        }
        let (mut series, mut values) = (Vec::new(), BTreeSet::new());
        for name in self.inputs() {
            match self.selection.open(&name, settings)? {
                Input::File(path) => {
                    let log = Rows::open(&path)?;
                    for row in &log.rows {
                        series.push(self.failed(row).map_err(|why| log.error(row.line, why))?);
                        values.extend(row.get(&self.field).and_then(Json::as_str).map(str::to_lowercase));
                    }
                }
                Input::Recorded(recording) => {
                    for verdict in recording.verdicts(self.catalog.as_deref())? {
                        let row = Row { line: 0, fields: serde_json::from_str(&serde_json::to_string(&verdict)?)? };
                        let failed =
                            self.failed(&row).map_err(|why| anyhow!("in the verdict on {}, {why}", verdict.id))?;
                        let is_known = failed || verdict.status != Status::NotEvaluated;
                        ensure!(
                            is_known,
                            "{} was not evaluated, so it cannot count as clean; leave it out",
                            verdict.id
                        );
                        series.push(failed);
                    }
                }
            }
        }
        let (field, failure) = (&self.field, &self.failure);
        if !series.contains(&true) {
            let hint = || suggest(failure, values.iter().take(20).map(String::as_str));
            ensure!(values.len() < 2, "`{field}` varies, and is never `{failure}`; check --failure: {}", hint());
            say(format_args!("warning: `{field}` is never `{failure}`; check --failure"));
        }
        let chart = Chart { baseline_runs: self.baseline_runs, known_rate: self.baseline_rate, seed: self.seed };
        Outcome::of(chart.read(&series)?)
    }

    /// The runs in a folder of runs, the oldest first, or else the input itself.
    fn inputs(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(&self.input).into_iter().flatten().flatten().map(|entry| entry.path());
        let mut runs: Vec<_> = entries.filter(|path| !path.is_symlink() && input::is_run(path)).collect();
        runs.sort();
        if runs.is_empty() { vec![self.input.clone()] } else { runs }
    }

    fn failed(&self, row: &Row) -> Result<bool, String> {
        let (field, wanted) = (&self.field, Json::from(self.failure.trim()));
        let value = row.get(field).filter(|value| value.as_str() != Some("")).ok_or_else(|| {
            let known = suggest(field, row.fields.members().map(|(name, _)| name));
            format!(
                "there is no `{field}`, and an unknown outcome cannot be counted; fill it in, or check --field: {known}"
            )
        })?;
        if let Ok(failure) = self.failure.to_lowercase().parse::<bool>() {
            let remedy = || format!("`{field}` is neither true nor false; give its value in a failure with --failure");
            return row.flag(field).map(|flag| flag == failure).ok_or_else(remedy);
        }
        let is_failure = |value: &Json| {
            value.to_text().trim().eq_ignore_ascii_case(&wanted.to_text())
                || value.to_number().is_some_and(|number| Some(number) == wanted.to_number())
        };
        Ok(value.leaves().any(is_failure))
    }
}
