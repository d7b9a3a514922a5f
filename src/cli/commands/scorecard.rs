//! `seamline scorecard`: shows which kinds of test a run measured.

use std::path::{Path, PathBuf};

use anyhow::anyhow;
use seamline::Exit;
use seamline::output::Output;
use seamline_catalog::document::Document;
use seamline_evidence::settings::Settings;
use seamline_evidence::text_file::read_text;
use seamline_runs::analysis::{Calibration, Comparison, LoadedRun, Scorecard, TestTypes};
use seamline_runs::report::ScorecardTable;

use super::runs::{self, Baseline, Chosen};

/// The largest result of `seamline calibrate` that is read, in bytes.
const MAX_CALIBRATION: u64 = 16 << 20;

/// Show which kinds of test a run measured, and how each went
#[derive(clap::Args)]
#[command(after_help = "Example:\n  seamline scorecard latest --baseline previous")]
pub(super) struct Args {
    #[command(flatten)]
    run: Chosen,
    #[command(flatten)]
    scoring: Scoring,
    #[command(flatten)]
    baseline: Baseline,
    #[command(flatten)]
    output: Output,
}

/// The flags that say how a run is scored.
#[derive(Default, clap::Args)]
pub(super) struct Scoring {
    /// A catalogue of test types, instead of the one that is built in
    #[arg(long, value_name = "FILE")]
    pub types: Option<PathBuf>,
    /// What `seamline calibrate --format json` printed, for the grader's quality
    #[arg(long, value_name = "FILE")]
    pub calibration: Option<PathBuf>,
}

impl Args {
    pub(super) fn run(self, settings: &Settings) -> anyhow::Result<Exit> {
        let loaded = self.run.open(settings)?;
        let scorecard = self.scoring.score(&loaded, self.baseline.compare(&loaded, settings)?.as_ref())?;
        self.output.show(&scorecard, ScorecardTable(&scorecard))?;
        Ok(Exit::passed_if(runs::was_played_out(&loaded.results) && scorecard.all_passed()))
    }
}

impl Scoring {
    pub(super) fn score(&self, loaded: &LoadedRun, comparison: Option<&Comparison>) -> anyhow::Result<Scorecard> {
        let types = match &self.types {
            Some(file) => Document::open(file)?,
            None => Document::parse("test-types.yaml", include_str!("../../../config/test-types.yaml"))?,
        };
        let types: TestTypes = types.read()?;
        Ok(types.score(loaded, comparison, self.calibration.as_deref().map(read_calibration).transpose()?.as_ref()))
    }
}

fn read_calibration(file: &Path) -> anyhow::Result<Calibration> {
    let parse = |text: String| {
        serde_json::from_str(&text).map_err(|error| format!("{error}; make it with `seamline calibrate --format json`"))
    };
    read_text(file, MAX_CALIBRATION).and_then(parse).map_err(|why| anyhow!("{}: {why}", file.display()))
}
