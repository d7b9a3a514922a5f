//! One system of record in a mesh: what changed in each turn of an episode, and its answers to the catalog's questions.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Once};
use std::time::Duration;

use parking_lot::Mutex;
use seamline_core::record::{Body, Origin};
use seamline_evidence::log::{Source, SourceName};
use seamline_evidence::private;
use seamline_state::{Observer, Snapshot, Spec};

use super::SharedServices;
use crate::Error;
use crate::journal::Journal;
use crate::mark::{Language, Question};

/// How many times over the state may have changed again before the wait for it to settle is given up.
const SETTLE_ROUNDS: usize = 20;

pub struct Watcher {
    pub spec: Spec,
    pub journal: Arc<Journal>,
    observer: Observer,
    /// The state as each open episode last saw it.
    before: Mutex<HashMap<String, Snapshot>>,
    warned: Once,
}

impl Watcher {
    pub fn start(name: &SourceName, spec: &Spec, base: &Path, shared: &SharedServices) -> Result<Self, Error> {
        // Its place can be found only once it exists. If it cannot be made, opening the stream says why.
        let _ = private::create_folders(&shared.log.folder);
        let observer = Observer::new(&spec.ignoring(&shared.log.folder, base), base, shared.log.masker.key().clone());
        let observer = observer.map_err(|cause| Error::State { name: name.to_string(), cause })?;
        let journal = Journal::open(
            &shared.log,
            Source { name: name.clone(), origin: Origin::State, optional: false },
            &shared.losses,
        )?;
        Ok(Self { spec: spec.clone(), journal, observer, before: Mutex::default(), warned: Once::new() })
    }

    /// Takes the snapshot that an episode's next changes are counted from.
    pub async fn begin(&self, episode: &str) {
        let Some(snapshot) = self.observe(episode, Duration::ZERO).await else { return };
        self.warned.call_once(|| {
            snapshot.warnings().iter().for_each(|warning| tracing::warn!("`{}`: {warning}", self.name()))
        });
        self.journal.mark(episode, Body::Snapshot(snapshot.record()));
        let mut before = self.before.lock();
        before.insert(episode.to_owned(), snapshot);
        if before.len() > 1 {
            before.keys().for_each(|id| self.journal.gap(id, "another episode was using this state at the same time"));
        }
    }

    /// Records what has changed since the episode's last snapshot, and the answers to `questions`.
    pub async fn close_turn(&self, episode: &str, settle: Duration, questions: &[Question]) {
        let before = self.before.lock().get(episode).cloned();
        if let Some(before) = before
            && let Some(after) = self.observe(episode, settle).await
        {
            self.before.lock().insert(episode.to_owned(), after.clone());
            let (journal, id) = (self.journal.clone(), episode.to_owned());
            let recorded = tokio::task::spawn_blocking(move || record_changes(&journal, &id, &before, &after)).await;
            recorded.unwrap_or_else(|_| self.journal.gap(episode, "the changes could not be listed"));
        }
        for question in questions.iter().filter(|question| self.is_asked(question)) {
            let answer = self.observer.probe(&question.text).await;
            self.journal.answer(episode, &question.text, answer.map_err(|error| error.to_string()));
        }
    }

    pub fn forget(&self, episode: &str) {
        self.before.lock().remove(episode);
    }

    async fn observe(&self, episode: &str, settle: Duration) -> Option<Snapshot> {
        let snapshot = self.settled(settle).await;
        snapshot.inspect_err(|error| self.journal.gap(episode, &format!("the state could not be read: {error}"))).ok()
    }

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

    fn is_asked(&self, question: &Question) -> bool {
        let Spec { sqlite, postgres, files, git, http, .. } = &self.spec;
        match (&question.state, question.language) {
            (Some(state), _) => state.eq_ignore_ascii_case(self.name()),
            (None, Language::Sql) => sqlite.is_some() || postgres.is_some(),
            (None, Language::Glob) => files.is_some(),
            (None, Language::Revision) => git.is_some(),
            (None, Language::JsonPath) => http.is_some(),
        }
    }

    fn name(&self) -> &str {
        self.journal.source().name.as_str()
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        self.journal.close();
    }
}

fn record_changes(journal: &Journal, episode: &str, before: &Snapshot, after: &Snapshot) {
    let changes = before.changes_to(after);
    changes.list.iter().for_each(|change| journal.mark(episode, Body::Change(change.record())));
    changes.incomplete.iter().for_each(|reason| journal.gap(episode, reason));
    journal.mark(episode, Body::Snapshot(after.record()));
}
