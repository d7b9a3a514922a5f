//! The stream in which a runner records what the agent was given, what it said, and how it was graded.

use std::sync::Arc;

use seamline_core::json::Json;
use seamline_core::record::Body;
use seamline_evidence::mask::Masker;
use tokio::sync::OwnedRwLockReadGuard;

use super::Sidecar;
use crate::journal::Journal;
use crate::{Error, ValidatedConfig};

/// One episode's handle on the runner's stream. While it lives, no reload changes the sidecar's configuration.
pub struct RunnerStream {
    episode: String,
    journal: Arc<Journal>,
    validated: Arc<ValidatedConfig>,
    _no_reload: OwnedRwLockReadGuard<()>,
}

impl Sidecar {
    /// A handle for the records of `episode`. Hold it from before the episode begins until after it has ended.
    pub async fn runner_stream(&self, episode: &str) -> Result<RunnerStream, Error> {
        let no_reload = self.no_reload.clone().read_owned().await;
        let sources = self.sources.read().await;
        Ok(RunnerStream {
            episode: episode.to_owned(),
            journal: sources.shared.runner.open().await?,
            validated: sources.validated.clone(),
            _no_reload: no_reload,
        })
    }
}

impl RunnerStream {
    /// The configuration that the episode runs under.
    pub fn config(&self) -> &ValidatedConfig {
        &self.validated
    }

    /// What masks the records.
    pub fn masker(&self) -> &Masker {
        self.journal.masker()
    }

    /// Masks and appends a record.
    pub fn record(&self, body: Body<'_>) {
        self.journal.record_in(&self.episode, body);
    }

    /// Records that the evidence lacks something of the episode, which then cannot pass.
    pub fn record_gap(&self, reason: &str) {
        self.journal.record_gap(&self.episode, reason);
    }

    /// Records a grader's answer to one of the catalog's questions, or why there is none.
    pub fn record_probe(&self, question: &str, answer: Result<Json, String>) {
        self.journal.record_probe(&self.episode, question, answer);
    }

    /// Resolves once all that was recorded so far is as durable as the configuration demands.
    pub async fn committed(&self) -> Result<(), Error> {
        self.journal.committed().await.map_err(|_| Error::Unwritable)
    }
}
