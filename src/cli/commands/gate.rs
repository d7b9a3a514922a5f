//! `seamline gate`.

use std::path::PathBuf;

use seamline::Exit;
use seamline::output::Output;
use seamline_catalog::document::Document;
use seamline_evidence::settings::Settings;
use seamline_runs::gate::Policy;
use seamline_runs::report::GateTable;

use super::runs::{Baseline, Chosen};

/// Decide by a policy whether a run may be released
#[derive(clap::Args)]
#[command(after_help = "Example:\n  seamline gate latest --policy gate.yaml --baseline previous")]
pub(super) struct Args {
    #[command(flatten)]
    run: Chosen,
    /// The rules. `seamline init` writes some to start from
    #[arg(long, value_name = "FILE", default_value = "gate.yaml")]
    policy: PathBuf,
    #[command(flatten)]
    baseline: Baseline,
    #[command(flatten)]
    output: Output,
}

impl Args {
    pub fn run(self, settings: &Settings) -> anyhow::Result<Exit> {
        let policy = Policy::read(&Document::open(&self.policy)?)?;
        let dossier = self.run.open_as_it_is(settings)?;
        let checked = super::check::rulings(&policy.checks, self.run.find(settings)?.folder(), settings)?;
        let gate = policy.apply(&dossier, self.baseline.compare(&dossier, settings)?.as_ref(), checked);
        self.output.show(&gate, GateTable(&gate, if gate.passed { "The gate passed" } else { "The gate failed" }))?;
        Ok(Exit::passed_if(gate.passed))
    }
}
