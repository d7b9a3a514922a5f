//! Reads the state at intervals, for a mesh in which nobody begins episodes.
//!
//! Nothing then says where one task ends, or that the agent is the only writer. So these changes go in the log with no
//! episode, and the judge holds them against no agent. The first command of a runner ends the readings.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use seamline_core::record::{Body, Gap};
use seamline_evidence::log::SourceName;
use seamline_state::{Snapshot, Spec};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::Sidecar;
use crate::journal::Journal;

/// The shortest pause between two readings.
const SHORTEST_PAUSE: Duration = Duration::from_secs(10);
/// A pause is also this many times as long as the reading before it, so that a large database is seldom read.
const PAUSE_PER_READING: u32 = 20;
/// How long the start waits for the first reading, and the stop for the last.
const PATIENCE: Duration = Duration::from_secs(5);

/// The task that reads at intervals, if it was started.
#[derive(Default)]
pub(super) struct FreeRunning {
    task: TaskTracker,
    /// A runner has taken over, so no more is read or recorded.
    taken_over: CancellationToken,
    /// The sidecar is stopping, so the last reading is due.
    stopping: CancellationToken,
}

/// What is known of one system of record from the reading before.
struct LastReading {
    spec: Spec,
    snapshot: Option<Snapshot>,
    /// How many readings in a row have failed.
    failures: usize,
}

impl Sidecar {
    /// Reads the state now, at intervals, and when the sidecar stops, until somebody begins an episode.
    pub async fn read_state_at_intervals(self: &Arc<Self>) {
        let first_is_done = CancellationToken::new();
        let readings = self.clone().keep_reading(first_is_done.clone());
        self.free_running.task.spawn(self.free_running.taken_over.clone().run_until_cancelled_owned(readings));
        let _ = timeout(PATIENCE, first_is_done.cancelled()).await;
    }

    async fn keep_reading(self: Arc<Self>, first_is_done: CancellationToken) {
        let stopping = &self.free_running.stopping;
        let mut last = BTreeMap::new();
        loop {
            let is_last = stopping.is_cancelled();
            let began = Instant::now();
            self.read_all(&mut last).await;
            first_is_done.cancel();
            if is_last {
                return;
            }
            stopping.run_until_cancelled(sleep(SHORTEST_PAUSE.max(began.elapsed() * PAUSE_PER_READING))).await;
        }
    }

    async fn read_all(&self, readings: &mut BTreeMap<SourceName, LastReading>) {
        // The lock is not held during a reading, or a slow database would hold up a reload.
        let mut watchers = Vec::new();
        for (name, watcher) in &self.sources.read().await.watchers {
            watchers.push((name.clone(), watcher.spec.clone(), watcher.observer.clone(), watcher.journal.clone()));
        }
        for (name, spec, observer, journal) in watchers {
            // After a reload, the same name may stand for other data.
            let last = readings.remove(&name).filter(|last| last.spec == spec);
            let mut last = last.unwrap_or(LastReading { spec, snapshot: None, failures: 0 });
            match observer.snapshot().await {
                Ok(after) => {
                    last.failures = 0;
                    self.record_reading(journal, last.snapshot.replace(after.clone()), after).await;
                }
                // The first may come before the database is up.
                Err(error) => {
                    last.failures += 1;
                    if last.failures == 2 {
                        tracing::warn!("the state `{name}` cannot be read: {error}");
                    }
                }
            }
            readings.insert(name, last);
        }
    }

    async fn record_reading(&self, journal: Arc<Journal>, before: Option<Snapshot>, after: Snapshot) {
        if before.as_ref().is_some_and(|before| before.digest() == after.digest()) {
            return;
        }
        let taken_over = self.free_running.taken_over.clone();
        let record = move || {
            if let Some(before) = before {
                let changes = before.changes_to(&after);
                for change in &changes.list {
                    journal.record(&Body::Change(change.record()).into());
                }
                // A gap that names no episode would count against one that has just begun.
                if let Some(reason) = changes.incomplete.as_deref().filter(|_| !taken_over.is_cancelled()) {
                    journal.record(&Body::Gap(Gap { reason: reason.into() }).into());
                }
            }
            journal.record(&Body::Snapshot(after.record()).into());
        };
        let _ = tokio::task::spawn_blocking(record).await;
    }
}

impl FreeRunning {
    /// Ends the readings, as what changes between a runner's episodes is its own resetting.
    pub(super) fn give_way(&self) {
        self.taken_over.cancel();
    }

    /// Takes the last reading, if readings are being taken.
    pub(super) async fn finish(&self) {
        self.stopping.cancel();
        self.task.close();
        if timeout(PATIENCE, self.task.wait()).await.is_err() {
            tracing::warn!("the state took too long to read, so its latest changes are not in the log");
        }
        self.give_way();
    }
}
