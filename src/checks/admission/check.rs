//! The settings of the `admission` check, and how it reads its input.

use std::path::PathBuf;

use seamline_catalog::document::Document;
use serde::Deserialize;

use super::Admission;
use super::provenance::Provenance;
use crate::{Context, EpisodeFilter, Error, Subject};

/// Finds the answers that drew on a source which is deleted, superseded or excluded.
#[derive(Debug, Deserialize)]
pub struct AdmissionCheck {
    /// The file of the tools that fetch sources, and of the status of each source.
    pub provenance: PathBuf,
    /// Whether it fails an episode that the agent was given such a source at all.
    #[serde(default)]
    pub strict: bool,
    /// The episodes to check.
    #[serde(default)]
    pub of: EpisodeFilter,
}

impl AdmissionCheck {
    pub(crate) fn run(&self, subject: Subject<'_>, context: Context<'_>) -> Result<Admission, Error> {
        let provenance = Provenance::read(&Document::open(&self.provenance)?)?;
        let recording = subject.open_recorded(&self.of, context)?;
        recording.check_spelling(&self.provenance, provenance.tools.keys())?;
        Ok(Admission::of(recording.episodes(), &provenance, self.strict))
    }
}
