//! The arguments that name stored runs.

use std::path::Path;

use crate::analysis::{Comparison, Dossier};
use crate::archive::{Run, Shelf};
use crate::settings::Settings;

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
    pub fn find(&self, settings: &Settings) -> anyhow::Result<Run> {
        find(&self.run, settings)
    }

    pub fn open(&self, settings: &Settings) -> anyhow::Result<Dossier> {
        open(&self.run, settings)
    }
}

impl Baseline {
    pub fn open(&self, settings: &Settings) -> anyhow::Result<Option<Dossier>> {
        self.baseline.as_deref().map(|name| open(name, settings)).transpose()
    }

    pub fn compare(&self, candidate: &Dossier, settings: &Settings) -> anyhow::Result<Option<Comparison>> {
        Ok(self.open(settings)?.map(|baseline| Comparison::of(&baseline, candidate)))
    }
}

pub(super) fn open(name: &str, settings: &Settings) -> anyhow::Result<Dossier> {
    Ok(find(name, settings)?.dossier(settings.mask_key()?)?)
}

fn find(name: &str, settings: &Settings) -> anyhow::Result<Run> {
    Ok(Shelf::new(Path::new(""), settings).find(name)?)
}
