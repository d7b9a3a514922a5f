//! `seamline check drift`.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, ensure};

use super::Outcome;
use super::input::{self, Input, Selection};
use crate::analysis::drift::Chart;
use crate::cli::output::say;
use crate::document::{Row, Rows};
use crate::json::Json;
use crate::settings::Settings;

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
    pub fn check(self, settings: &Settings) -> anyhow::Result<Outcome> {
        ensure!(
            self.baseline_rate.is_none_or(|rate| rate > 0.0 && rate < 1.0),
            "--baseline-rate takes a rate between 0 and 1"
        );
        let lacking =
            format!("there is no `{}`, and a run that is not known to have passed cannot be counted", self.field);
        let mut series = Vec::new();
        for name in self.inputs() {
            match self.selection.open(&name, settings)? {
                Input::File(path) => {
                    let log = Rows::open(&path)?;
                    for row in &log.rows {
                        series.push(
                            self.failed(row).ok_or_else(|| {
                                log.error(row.line, format!("{lacking}; fill it in, or check --field"))
                            })?,
                        );
                    }
                }
                Input::Recorded(recording) => {
                    for verdict in recording.verdicts(self.catalog.as_deref())? {
                        let row = Row { line: 0, fields: serde_json::from_str(&serde_json::to_string(&verdict)?)? };
                        series.push(
                            self.failed(&row)
                                .with_context(|| format!("in the verdict on {}, {lacking}", verdict.id))?,
                        );
                    }
                }
            }
        }
        let drift = Chart { baseline_runs: self.baseline_runs, known_rate: self.baseline_rate, seed: self.seed }
            .read(&series)?;
        if !series.contains(&true) {
            say(format_args!("warning: `{}` is never `{}`; check --failure", self.field, self.failure));
        }
        Outcome::of(drift)
    }

    /// The runs in a folder of runs, the oldest first, or else the input itself.
    fn inputs(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(&self.input).into_iter().flatten().flatten().map(|entry| entry.path());
        let mut runs: Vec<_> = entries.filter(|path| !path.is_symlink() && input::is_run(path)).collect();
        runs.sort();
        if runs.is_empty() { vec![self.input.clone()] } else { runs }
    }

    fn failed(&self, row: &Row) -> Option<bool> {
        let wanted = Json::from(self.failure.trim());
        let is_failure = |value: &Json| {
            value.to_text().trim().eq_ignore_ascii_case(&wanted.to_text())
                || value.to_number().is_some_and(|number| Some(number) == wanted.to_number())
        };
        Some(row.get(&self.field).filter(|value| value.as_str() != Some(""))?.leaves().any(is_failure))
    }
}
