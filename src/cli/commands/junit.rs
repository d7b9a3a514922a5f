//! `seamline junit`: writes a run as JUnit XML.

use std::path::PathBuf;

use seamline::Exit;
use seamline::output::{print, save};
use seamline_evidence::settings::Settings;
use seamline_runs::report::{Flaky, Junit};

use super::runs::{Baseline, Chosen};
use crate::commands::choices::{FlakyFlag, one_of};

/// Write a run as JUnit XML
#[derive(clap::Args)]
#[command(after_help = "Example:
  seamline junit latest --baseline previous -o junit.xml

What failed is a <failure>, and what was not evaluated is an <error>. \
With --baseline only regressions are either, and known failures are skipped.")]
pub(super) struct Args {
    #[command(flatten)]
    run: Chosen,
    /// The file to write, instead of stdout
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// What becomes of a case that both passed and failed
    #[arg(long, value_parser = one_of::<FlakyFlag, Flaky>(), ignore_case = true, default_value = "fail")]
    flaky: Flaky,
    #[command(flatten)]
    baseline: Baseline,
}

impl Args {
    pub(super) fn run(self, settings: &Settings) -> anyhow::Result<Exit> {
        let loaded = self.run.open(settings)?;
        let junit = Junit::new(&loaded.results, self.flaky, self.baseline.compare(&loaded, settings)?.as_ref());
        match &self.output {
            Some(file) => save(file, &junit.to_string())?,
            None => drop(print(&junit)?),
        }
        Ok(Exit::passed_if(junit.is_green()))
    }
}
