//! Watches one system of record. It records what changed in each turn, and the answers to the catalog's questions.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Once};
use std::time::Duration;

use parking_lot::Mutex;
use seamline_core::record;
use seamline_core::record::{Body, Entity, Origin};
use seamline_evidence::log::{Source, SourceName};
use seamline_evidence::private;
use seamline_state::{Snapshot, Spec, StateReader};

use super::shared::SharedServices;
use crate::journal::Journal;
use crate::{Error, QueryLanguage, StateQuestion, ValidatedConfig};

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
    /// The file or folder that is observed, if the agent is allowed to be the one that makes it.
    may_be_missing: Option<PathBuf>,
    /// Whether it has ever been read. If it is still missing when an episode ends, its path is wrong.
    has_existed: AtomicBool,
}

impl StateWatcher {
    pub(super) async fn start(
        name: &SourceName,
        spec: &Spec,
        validated: &ValidatedConfig,
        shared: &SharedServices,
    ) -> Result<Self, Error> {
        let base = &validated.base;
        // The observer ignores the evidence folder, whose real path is known only once it exists. If the folder
        // cannot be made, opening the stream says why.
        let _ = private::create_folders(&shared.log.folder);
        let observer =
            StateReader::new(&spec.ignoring(&shared.log.folder, base), base, shared.log.masker.key().clone());
        let observer = observer.map_err(|cause| Error::State { name: name.to_string(), cause })?;
        let source = Source { name: name.clone(), origin: Origin::State, optional: false };
        let journal = Journal::open(&shared.log, source, &shared.losses).await?;
        Ok(Self {
            spec: spec.clone(),
            journal,
            observer,
            baselines: Mutex::default(),
            warned: Once::new(),
            may_be_missing: spec.path(base).filter(|_| validated.allows_set_up),
            has_existed: AtomicBool::new(false),
        })
    }

    /// Takes the snapshot that an episode's next changes are counted from.
    pub(crate) async fn take_baseline(&self, episode: &str) {
        let Some(snapshot) = self.baseline(episode).await else { return };
        // What the agent is yet to make is not worth a warning until the turn has ended.
        if self.may_be_missing.is_none() {
            self.warn_of(&snapshot);
        }
        self.journal.record_in(episode, Body::Snapshot(snapshot.record()));
        let mut baselines = self.baselines.lock();
        baselines.insert(episode.to_owned(), snapshot);
        if baselines.len() > 1 {
            for id in baselines.keys() {
                self.journal.record_gap(id, "another episode was using this state at the same time");
            }
        }
    }

    /// Counts the episode's changes from now on, and records only how many came before.
    pub(super) async fn end_set_up(&self, episode: &str) {
        let Some(after) = self.baseline(episode).await else { return };
        let before = self.baselines.lock().get_mut(episode).map(|before| std::mem::replace(before, after.clone()));
        let Some(before) = before else { return };
        let later = after.clone();
        let count = tokio::task::spawn_blocking(move || before.changes_to(&later).list.len()).await;
        if let Ok(count @ 1..) = count {
            self.journal.record_in(episode, Body::Snapshot(record::Snapshot { set_up: Some(count), ..after.record() }));
        }
    }

    /// Records what has changed since the episode's last snapshot, and the answers to `questions`.
    pub(super) async fn close_turn(&self, episode: &str, settle: Duration, questions: &[StateQuestion]) {
        let before = self.baselines.lock().get(episode).cloned();
        if let Some(before) = before
            && let Some(after) = self.observe(episode, settle).await
        {
            self.baselines.lock().insert(episode.to_owned(), after.clone());
            self.warn_of(&after);
            let is_new = self.may_be_missing.is_some() && before.is_blank();
            let journal = self.journal.clone();
            let id = episode.to_owned();
            let recorded =
                tokio::task::spawn_blocking(move || record_changes(&journal, &id, &before, &after, is_new)).await;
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

    fn warn_of(&self, snapshot: &Snapshot) {
        self.warned.call_once(|| {
            for warning in snapshot.warnings() {
                tracing::warn!("`{}`: {warning}", self.name());
            }
        });
    }

    fn is_yet_to_be_made(&self) -> bool {
        self.may_be_missing.as_ref().is_some_and(|path| !path.exists())
    }

    async fn baseline(&self, episode: &str) -> Option<Snapshot> {
        if self.is_yet_to_be_made() { Some(self.observer.blank()) } else { self.observe(episode, Duration::ZERO).await }
    }

    /// Takes a snapshot, or records a gap if the state cannot be read.
    async fn observe(&self, episode: &str, settle: Duration) -> Option<Snapshot> {
        if self.is_yet_to_be_made() && self.has_existed.load(Ordering::Relaxed) {
            return Some(self.observer.blank());
        }
        let snapshot = self.settled(settle).await;
        self.has_existed.fetch_or(snapshot.is_ok(), Ordering::Relaxed);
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

/// The tables of a database that `is_new` are set-up too, even if a tool was the first to need them.
fn record_changes(journal: &Journal, episode: &str, before: &Snapshot, after: &Snapshot, is_new: bool) {
    let changes = before.changes_to(after);
    for change in changes.list.iter().map(|change| change.record()) {
        if !(is_new && change.entity == Entity::Schema) {
            journal.record_in(episode, Body::Change(change));
        }
    }
    if let Some(reason) = &changes.incomplete {
        journal.record_gap(episode, reason);
    }
    journal.record_in(episode, Body::Snapshot(after.record()));
}
