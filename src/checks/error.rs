//! Why a check could not be run.

use std::path::PathBuf;

use seamline_catalog::document::Problems;
use seamline_evidence::log::ReadError;
use seamline_evidence::settings::SettingsError;
use seamline_runs::archive;

use crate::drift::Refusal;

/// Why a check could not be run. A check that ran and failed is a result, and not an error.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The settings contradict each other or do not suit the input. The text says what to change.
    #[error("{0}")]
    Unusable(String),
    /// A file that the check reads has mistakes.
    #[error(transparent)]
    File(#[from] Problems),
    /// The input names neither a path nor a stored run.
    #[error("there is no file or folder {}", .0.display())]
    NotFound(PathBuf, #[source] archive::Error),
    /// A stored run cannot be read, or its evidence no longer supports its verdicts.
    #[error(transparent)]
    Run(#[from] archive::Error),
    /// The evidence cannot be read.
    #[error(transparent)]
    Evidence(#[from] ReadError),
    /// The mask key cannot be read.
    #[error(transparent)]
    Settings(#[from] SettingsError),
    /// A folder of dated files cannot be listed.
    #[error(transparent)]
    Folder(#[from] walkdir::Error),
    /// A verdict cannot be turned into a row of fields.
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    /// A history is too short or too long to chart.
    #[error(transparent)]
    History(#[from] Refusal),
}

impl Error {
    pub(crate) fn unusable(message: impl Into<String>) -> Self {
        Self::Unusable(message.into())
    }
}
