//! Watches one system of record. It records what changed in each turn, and the answers to the catalog's questions.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Once};
use std::time::Duration;

use parking_lot::Mutex;
use seamline_core::record::{Body, Origin};
use seamline_evidence::log::{Source, SourceName};
use seamline_evidence::private;
use seamline_state::{Snapshot, Spec, StateReader};

use super::shared::SharedServices;
use crate::journal::Journal;
use crate::{Error, QueryLanguage, StateQuestion};

/// How often the state may be found changed before the wait for it to settle is given up.
const SETTLE_ROUNDS: usize = 20;

/// A state observer and its stream. Its owner closes the stream.
pub(super) struct StateWatcher {
    pub spec: Spec,
    pub journal: Arc<Journal>,
    pub observer: StateReader,
    /// For each open episode, the snapshot that its next changes are counted from.
    baselines: Mutex<HashMap<String, Snapshot>>,
    /// The observer's warnings are shown only for the first snapshot.
    warned: Once,
}

impl StateWatcher {
    pub(super) async fn start(
        name: &SourceName,
        spec: &Spec,
        base: &Path,
        shared: &SharedServices,
    ) -> Result<Self, Error> {
        // The observer ignores the evidence folder, whose real path is known only once it exists. If the folder
        // cannot be made, opening the stream says why.
        let _ = private::create_folders(&shared.log.folder);
        let observer =
            StateReader::new(&spec.ignoring(&shared.log.folder, base), base, shared.log.masker.key().clone());
        let observer = observer.map_err(|cause| Error::State { name: name.to_string(), cause })?;
        let source = Source { name: name.clone(), origin: Origin::State, optional: false };
        let journal = Journal::open(&shared.log, source, &shared.losses).await?;
        Ok(Self { spec: spec.clone(), journal, observer, baselines: Mutex::default(), warned: Once::new() })
    }

    /// Takes the snapshot that an episode's next changes are counted from.
    pub(crate) async fn take_baseline(&self, episode: &str) {
        let Some(snapshot) = self.observe(episode, Duration::ZERO).await else { return };
        self.warned.call_once(|| {
            for warning in snapshot.warnings() {
                tracing::warn!("`{}`: {warning}", self.name());
            }
        });
        self.journal.record_in(episode, Body::Snapshot(snapshot.record()));
        let mut baselines = self.baselines.lock();
        baselines.insert(episode.to_owned(), snapshot);
        if baselines.len() > 1 {
            for id in baselines.keys() {
                self.journal.record_gap(id, "another episode was using this state at the same time");
            }
        }
    }

    /// Records what has changed since the episode's last snapshot, and the answers to `questions`.
    pub(super) async fn close_turn(&self, episode: &str, settle: Duration, questions: &[StateQuestion]) {
        let before = self.baselines.lock().get(episode).cloned();
        if let Some(before) = before
            && let Some(after) = self.observe(episode, settle).await
        {
            self.baselines.lock().insert(episode.to_owned(), after.clone());
            let journal = self.journal.clone();
            let id = episode.to_owned();
            let recorded = tokio::task::spawn_blocking(move || record_changes(&journal, &id, &before, &after)).await;
            if recorded.is_err() {
                self.journal.record_gap(episode, "the changes could not be listed");
            }
        }
        for question in questions.iter().filter(|question| self.is_asked(question)) {
            let answer = self.observer.probe(&question.text).await;
            self.journal.record_probe(episode, &question.text, answer.map_err(|error| error.to_string()));
        }
    }

    pub(crate) fn drop_baseline(&self, episode: &str) {
        self.baselines.lock().remove(episode);
    }

    /// Takes a snapshot, or records a gap if the state cannot be read.
    async fn observe(&self, episode: &str, settle: Duration) -> Option<Snapshot> {
        let snapshot = self.settled(settle).await;
        snapshot
            .inspect_err(|error| self.journal.record_gap(episode, &format!("the state could not be read: {error}")))
            .ok()
    }

    /// Takes snapshots `settle` apart until two in a row are the same.
    async fn settled(&self, settle: Duration) -> Result<Snapshot, seamline_state::Error> {
        let mut snapshot = self.observer.snapshot().await?;
        if settle.is_zero() {
            return Ok(snapshot);
        }
        for _ in 0..SETTLE_ROUNDS {
            tokio::time::sleep(settle).await;
            let earlier = std::mem::replace(&mut snapshot, self.observer.snapshot().await?);
            if earlier.digest() == snapshot.digest() {
                return Ok(snapshot);
            }
        }
        Err(seamline_state::Error::Unreadable(
            "it never stopped changing; list what changes by itself under `ignore`".into(),
        ))
    }

    /// Whether `question` is meant for this system of record.
    fn is_asked(&self, question: &StateQuestion) -> bool {
        let Spec { sqlite, postgres, files, git, http, .. } = &self.spec;
        match (&question.state, question.language) {
            (Some(state), _) => state.eq_ignore_ascii_case(self.name()),
            (None, QueryLanguage::Sql) => sqlite.is_some() || postgres.is_some(),
            (None, QueryLanguage::Glob) => files.is_some(),
            (None, QueryLanguage::Revision) => git.is_some(),
            (None, QueryLanguage::JsonPath) => http.is_some(),
        }
    }

    fn name(&self) -> &str {
        self.journal.source().name.as_str()
    }
}

fn record_changes(journal: &Journal, episode: &str, before: &Snapshot, after: &Snapshot) {
    let changes = before.changes_to(after);
    for change in &changes.list {
        journal.record_in(episode, Body::Change(change.record()));
    }
    if let Some(reason) = &changes.incomplete {
        journal.record_gap(episode, reason);
    }
    journal.record_in(episode, Body::Snapshot(after.record()));
}
