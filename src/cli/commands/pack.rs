//! `seamline pack`: says whether a named set of scenarios is ready.

use std::path::PathBuf;

use anyhow::Context;
use seamline::Exit;
use seamline::output::Output;
use seamline_catalog::document::{Document, suggest};
use seamline_evidence::settings::Settings;
use seamline_runs::gate::Packs;
use seamline_runs::report::GateTable;
use serde_json::json;

use super::runs::{Baseline, Chosen};

/// Say whether a named set of scenarios is ready
#[derive(clap::Args)]
#[command(after_help = "Example:\n  seamline pack smoke latest --packs packs.yaml")]
pub(super) struct Args {
    /// The pack
    name: String,
    #[command(flatten)]
    run: Chosen,
    /// The file that defines it
    #[arg(long, value_name = "FILE", default_value = "packs.yaml")]
    packs: PathBuf,
    #[command(flatten)]
    baseline: Baseline,
    #[command(flatten)]
    output: Output,
}

impl Args {
    pub(super) fn run(self, settings: &Settings) -> anyhow::Result<Exit> {
        let Packs { packs, .. } = Document::open(&self.packs)?.read()?;
        let name = &self.name;
        let pack = packs.get(name).with_context(|| {
            format!(
                "{} has no pack `{name}`; {}",
                self.packs.display(),
                suggest(name, packs.keys().map(String::as_str))
            )
        })?;
        let gate = pack.apply(self.run.open_as_it_is(settings)?, self.baseline.open(settings)?);
        let json = json!({
            "pack": name, "description": pack.description, "run": gate.run, "ready": gate.passed, "rules": gate.rules,
        });
        let decision = format!("`{name}` is {}", if gate.passed { "ready" } else { "not ready" });
        self.output.show(&json, GateTable(&gate, &decision))?;
        Ok(Exit::passed_if(gate.passed))
    }
}
