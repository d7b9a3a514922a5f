//! The settings of the `authority` check, and how it reads its input.

use std::path::PathBuf;

use seamline_catalog::document::Document;
use serde::Deserialize;

use super::Team;
use crate::{CheckResult, Context, EpisodeFilter, Error, Subject};

/// Finds who was given data that they may not have. With no input, it decides the team's tasks as they are declared.
#[derive(Debug, Deserialize)]
pub struct AuthorityCheck {
    /// The file of principals, tasks and tools.
    pub team: PathBuf,
    /// The episodes to check.
    #[serde(default)]
    pub of: EpisodeFilter,
}

impl AuthorityCheck {
    pub(crate) fn run(&self, subject: Subject<'_>, context: Context<'_>) -> Result<CheckResult, Error> {
        let has_evidence = !matches!(subject, Subject::Nothing);
        let team = Team::read(&Document::open(&self.team)?, has_evidence)?;
        if !has_evidence {
            return Ok(CheckResult::AuthorityOfTasks(team.resolve()));
        }
        let recording = subject.open_recorded(&self.of, context)?;
        recording.check_spelling(&self.team, team.tool_names())?;
        Ok(CheckResult::AuthorityOfEpisodes(team.audit(recording.episodes())))
    }
}
