//! `seamline check certify`.

use std::path::PathBuf;

use anyhow::{anyhow, ensure};
use seamline_catalog::document::{Problems, Row, Rows};
use seamline_checks::certify::{Certification, Link, Pipeline};
use seamline_evidence::settings::Settings;
use seamline_runs::analysis::sprt::Sprt;

use super::Outcome;
use super::input::{Input, Selection};

/// Test a pass rate sequentially, and bound that of a pipeline
#[derive(clap::Args)]
#[command(after_help = "Examples:
  seamline check certify latest --p0 0.85 --p1 0.95
  seamline check certify --agents 95/100,0.98 --handoffs 0.99 --at-least 0.85")]
pub(super) struct Args {
    /// Evidence, a run, or JSON Lines or CSV with one session a line
    #[arg(required_unless_present = "agents")]
    input: Option<PathBuf>,
    /// A pass rate that is not good enough
    #[arg(long, value_name = "RATE", default_value = "0.85")]
    p0: f64,
    /// A pass rate that is
    #[arg(long, value_name = "RATE", default_value = "0.95")]
    p1: f64,
    /// The chance of accepting at p0
    #[arg(long, default_value = "0.05")]
    alpha: f64,
    /// The chance of rejecting at p1
    #[arg(long, default_value = "0.1")]
    beta: f64,
    /// In a file, the field that says whether a session passed
    #[arg(long, value_name = "NAME", default_value = "passed")]
    field: String,
    /// What to judge evidence by
    #[arg(long, value_name = "FILE")]
    catalog: Option<PathBuf>,
    /// The rate of each agent in a pipeline, such as 0.95,49/50. Evidence with handoffs gives them by itself
    #[arg(long, value_name = "RATES", value_delimiter = ',')]
    agents: Vec<Link>,
    /// The rate of each handoff between them
    #[arg(long, value_name = "RATES", value_delimiter = ',', requires = "agents")]
    handoffs: Vec<Link>,
    /// Fail unless the pipeline's most cautious bound reaches this
    #[arg(long, value_name = "RATE")]
    at_least: Option<f64>,
    #[command(flatten)]
    selection: Selection,
}

impl Args {
    pub fn check(self, settings: &Settings) -> anyhow::Result<Outcome> {
        let test = Sprt::new(self.p0, self.p1, self.alpha, self.beta).map_err(|remedy| anyhow!(remedy))?;
        let between = self.agents.len().saturating_sub(1);
        ensure!(self.handoffs.len() == between, "--handoffs takes one rate fewer than --agents, so give {between}");
        ensure!(self.at_least.is_none_or(|least| (0.0..=1.0).contains(&least)), "--at-least takes a rate from 0 to 1");
        let (certificate, measured) = match self.input.map(|name| self.selection.open(&name, settings)).transpose()? {
            None => (None, None),
            Some(Input::File(path)) => {
                let log = Rows::open(&path)?;
                let outcomes =
                    log.rows.iter().map(|row| passed(&log, row, &self.field)).collect::<Result<Vec<_>, _>>()?;
                (Some(test.run(outcomes.into_iter().map(Some))), None)
            }
            Some(Input::Recorded(recording)) => {
                let verdicts = recording.verdicts(self.catalog.as_deref())?;
                let episodes = recording.episodes().zip(verdicts.iter().map(|verdict| verdict.passed));
                (Some(test.judge(&verdicts)), Pipeline::measure(episodes))
            }
        };
        let given = (!self.agents.is_empty()).then(|| Pipeline::new(self.agents, self.handoffs));
        Outcome::of(Certification::new(certificate, given.or(measured), self.at_least))
    }
}

fn passed(log: &Rows, row: &Row, field: &str) -> Result<bool, Problems> {
    let remedy = || format!("`{field}` is neither true nor false; name the right field with --field");
    row.flag(field).ok_or_else(|| log.error(row.line, remedy()))
}
