//! `seamline gate`: decides by a policy whether a run may be released.

use std::path::PathBuf;

use seamline::Exit;
use seamline::output::Output;
use seamline_catalog::document::Document;
use seamline_evidence::settings::Settings;
use seamline_runs::report::GateTable;

use super::check;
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
    pub(super) fn run(self, settings: &Settings) -> anyhow::Result<Exit> {
        let policy = check::read_policy(&Document::open(&self.policy)?)?;
        let run = self.run.find(settings)?;
        // A damaged run is not refused here: the gate reports the damage as a rule that is not met.
        let loaded = run.load(settings.mask_key()?)?;
        let comparison = self.baseline.compare(&loaded, settings)?;
        let gate = policy.apply(&run, &loaded, comparison.as_ref(), check::context(settings))?;
        self.output.show(&gate, GateTable(&gate, if gate.passed { "The gate passed" } else { "The gate failed" }))?;
        Ok(Exit::passed_if(gate.passed))
    }
}
