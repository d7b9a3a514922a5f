//! The arguments that name stored runs, and how those runs are opened.

use std::path::Path;

use seamline::output::say;
use seamline_checks::cut_short_warning;
use seamline_evidence::settings::Settings;
use seamline_runs::analysis::{Comparison, LoadedRun, Results};
use seamline_runs::archive::{Run, RunStore};

/// The run that a command is about.
#[derive(clap::Args)]
pub(super) struct Chosen {
    /// A run's id or its start, `latest`, `previous`, or the path of its folder
    #[arg(default_value = "latest")]
    run: String,
}

/// The `--baseline` flag.
#[derive(clap::Args)]
pub(super) struct Baseline {
    /// An earlier run to hold it against
    #[arg(long, value_name = "RUN")]
    baseline: Option<String>,
}

impl Chosen {
    pub(super) fn find(&self, settings: &Settings) -> anyhow::Result<Run> {
        find(&self.run, settings)
    }

    /// Opens the run, and refuses it if it is damaged.
    pub(super) fn open(&self, settings: &Settings) -> anyhow::Result<LoadedRun> {
        open(&self.run, settings)
    }

    /// Opens the run even if it is damaged, for a command that reports the damage itself.
    pub(super) fn open_as_it_is(&self, settings: &Settings) -> anyhow::Result<LoadedRun> {
        Ok(self.find(settings)?.load(settings.mask_key()?)?)
    }
}

impl Baseline {
    pub(super) fn find(&self, settings: &Settings) -> anyhow::Result<Option<Run>> {
        self.baseline.as_deref().map(|name| find(name, settings)).transpose()
    }

    pub(super) fn open(&self, settings: &Settings) -> anyhow::Result<Option<LoadedRun>> {
        self.baseline.as_deref().map(|name| open(name, settings)).transpose()
    }

    pub(super) fn compare(&self, candidate: &LoadedRun, settings: &Settings) -> anyhow::Result<Option<Comparison>> {
        Ok(self.open(settings)?.map(|baseline| Comparison::of(&baseline, candidate)))
    }
}

pub(super) fn open(name: &str, settings: &Settings) -> anyhow::Result<LoadedRun> {
    sound(&find(name, settings)?, settings)
}

/// Opens a run, and refuses one whose evidence was changed or lost after it was judged.
pub(super) fn sound(run: &Run, settings: &Settings) -> anyhow::Result<LoadedRun> {
    let loaded = run.load(settings.mask_key()?)?;
    match loaded.damage {
        Some(damage) => Err(run.unsound(damage).into()),
        None => Ok(loaded),
    }
}

/// Whether every planned episode was played. If not, it prints a warning.
pub(super) fn was_played_out(results: &Results) -> bool {
    let Some(warning) = cut_short_warning(results) else { return true };
    say(warning);
    false
}

fn find(name: &str, settings: &Settings) -> anyhow::Result<Run> {
    Ok(RunStore::new(Path::new(""), settings).find(name)?)
}
