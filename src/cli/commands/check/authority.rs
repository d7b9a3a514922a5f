//! `seamline check authority`.

use std::path::PathBuf;

use anyhow::bail;
use seamline_catalog::document::Document;
use seamline_checks::authority::Team;
use seamline_evidence::settings::Settings;

use super::Outcome;
use super::input::{Input, Selection};

/// Decide who may be given what, or find who was given what they may not have
#[derive(clap::Args)]
#[command(after_help = "Example:\n  seamline check authority team.yaml latest")]
pub(super) struct Args {
    /// The principals and their tasks, and for evidence the labels and effects of tools
    team: PathBuf,
    /// Evidence or a run. Without it, the tasks are decided as they are declared
    input: Option<PathBuf>,
    #[command(flatten)]
    selection: Selection,
}

impl Args {
    pub fn check(self, settings: &Settings) -> anyhow::Result<Outcome> {
        let team = Team::read(&Document::open(&self.team)?, self.input.is_some())?;
        match self.input.map(|name| self.selection.open(&name, settings)).transpose()? {
            None => Outcome::of(team.resolve()),
            Some(Input::Recorded(recording)) => {
                recording.check_spelling(&self.team, team.tool_names())?;
                Outcome::of(team.audit(recording.episodes()))
            }
            Some(Input::File(path)) => bail!("{} is a file; give an evidence folder or a run", path.display()),
        }
    }
}
