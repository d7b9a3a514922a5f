//! `seamline compare`: finds the regressions from one run to another, and tests their parity.

use seamline::Exit;
use seamline::output::Output;
use seamline_evidence::settings::Settings;
use seamline_judge::Status;
use seamline_runs::analysis::Comparison;
use seamline_runs::report::ComparisonTable;

use super::runs;

/// Hold one run against another: regressions, and parity
#[derive(clap::Args)]
#[command(after_help = "Example:\n  seamline compare previous latest\n\n\
    It exits with 0 if nothing regressed and parity holds. To ask for less, use `seamline gate`.")]
pub(super) struct Args {
    /// The run to compare with: its id or the start of it, `latest`, `previous`, or the path of its folder
    baseline: String,
    /// The run in question
    #[arg(default_value = "latest")]
    candidate: String,
    #[command(flatten)]
    output: Output,
}

impl Args {
    pub(super) fn run(self, settings: &Settings) -> anyhow::Result<Exit> {
        let comparison =
            Comparison::of(&runs::open(&self.baseline, settings)?, &runs::open(&self.candidate, settings)?);
        self.output.show(&comparison, ComparisonTable(&comparison))?;
        Ok(Exit::passed_if(comparison.regressions == 0 && comparison.parity.status == Status::Passed))
    }
}
