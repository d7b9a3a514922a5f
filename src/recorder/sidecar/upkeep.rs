//! Keeps the evidence of a sidecar that runs for long within bounds: it begins new streams, and prunes old ones.

use std::collections::HashMap;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, SystemTime};

use seamline_evidence::log::{Stream, Usage, WriteError};
use tokio::sync::oneshot;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::{Sidecar, Sources};
use crate::blocking::off_thread;
use crate::journal::Journal;
use crate::prune::prune;

/// The pause between two looks at the streams.
const PAUSE: Duration = Duration::from_secs(1);
/// The pause after a pass that had to keep something, as such a pass may read the whole folder.
const PAUSE_AFTER_TROUBLE: Duration = Duration::from_secs(60);

/// The tasks that renew and prune, if they were started.
#[derive(Default)]
pub(super) struct Upkeep {
    tasks: TaskTracker,
    stopping: CancellationToken,
}

/// For each stream that was begun here, how many records its journal had by then. An idle stream is not renewed.
type Starts = HashMap<String, u64>;

impl Sidecar {
    /// From now on, goes on in new streams when they are due, and deletes what is past the limits of `retain`.
    pub fn keep_evidence_in_bounds(self: &Arc<Self>) {
        self.upkeep.tasks.spawn(self.clone().keep_renewing());
        self.upkeep.tasks.spawn(self.upkeep.stopping.clone().run_until_cancelled_owned(self.clone().keep_pruning()));
    }

    /// Only the pause is cut short by a stop, since a renewal that broke off would leave a stream unclosed.
    async fn keep_renewing(self: Arc<Self>) {
        let mut starts = Starts::new();
        let mut has_failed = false;
        while self.upkeep.stopping.run_until_cancelled(sleep(PAUSE)).await.is_some() {
            let renewed = self.renew_due_streams(&mut starts).await;
            if let (Err(error), false) = (&renewed, has_failed) {
                tracing::warn!("a new stream could not be begun, and that will be tried again: {error}");
            }
            has_failed = renewed.is_err();
        }
    }

    async fn renew_due_streams(&self, starts: &mut Starts) -> Result<(), WriteError> {
        if !self.registry.all_open().is_empty() {
            return Ok(());
        }
        let due = self.due_streams(starts).await;
        if due.is_empty() {
            return Ok(());
        }
        // An episode that a runner begins must end in the same streams.
        let Ok(_no_episode) = self.no_reload.try_write() else { return Ok(()) };
        let sources = self.sources.read().await;
        let _no_beginning = self.no_renewal.write().await;
        if !self.registry.all_open().is_empty() {
            return Ok(());
        }
        for journal in journals(&sources) {
            let Some(old) = journal.stream_id().filter(|id| due.contains(id)) else { continue };
            let renewal = journal.prepare_continuation().await?;
            let before = journal.appends();
            let tap =
                sources.listeners.values().map(|relay| &relay.tap).find(|tap| Arc::ptr_eq(tap.journal(), &journal));
            let carried = tap.map_or(0, |tap| u64::from(tap.has_tools()));
            match tap {
                Some(tap) => tap.switch_to(renewal).await?,
                None => renewal.switch().await?,
            }
            starts.remove(&old);
            starts.extend(journal.stream_id().map(|id| (id, before + carried)));
        }
        Ok(())
    }

    /// The ids of the streams that are old or large enough to be renewed, or that `log prune` has asked for.
    async fn due_streams(&self, starts: &Starts) -> Vec<String> {
        let sources = self.sources.read().await;
        let (folder, retention) = (sources.validated.evidence(), sources.validated.config.retain);
        let mut streams = Vec::new();
        for journal in journals(&sources) {
            let is_idle = |id: &String| journal.appends() == starts.get(id).copied().unwrap_or(0);
            streams.extend(journal.stream_id().map(|id| (is_idle(&id), id)));
        }
        drop(sources);
        off_thread(move || {
            let (mut due, mut growing) = (Vec::new(), Vec::new());
            for (is_idle, id) in streams {
                let usage = Usage::named(&folder, &id);
                if usage.stream.take_renewal_request() {
                    due.push(id);
                } else if !is_idle {
                    growing.push(usage);
                }
            }
            due.extend(retention.due_for_renewal(&growing, SystemTime::now()).into_iter().map(Stream::name));
            due
        })
        .await
    }

    async fn keep_pruning(self: Arc<Self>) {
        let mut last_trouble = None;
        loop {
            let trouble = self.prune_once().await;
            if let Some(trouble) = trouble.as_ref().filter(|_| trouble != last_trouble) {
                tracing::warn!("the evidence is past the limits of `retain`: {trouble}");
            }
            sleep(if trouble.is_some() { PAUSE_AFTER_TROUBLE } else { PAUSE }).await;
            last_trouble = trouble;
        }
    }

    /// Gives the first thing that went wrong.
    async fn prune_once(&self) -> Option<String> {
        let validated = self.config().await;
        if !validated.config.retain.is_set() {
            return None;
        }
        let (done, result) = oneshot::channel();
        // It is a plain thread so that the runtime can shut down while the store hangs.
        thread::spawn(move || {
            let _ = done.send(prune(&validated.evidence(), validated.config.retain, false, &validated.settings));
        });
        match result.await.ok()? {
            Ok(pruned) => pruned.problems.into_iter().next(),
            Err(error) => Some(error.to_string()),
        }
    }
}

fn journals(sources: &Sources) -> Vec<Arc<Journal>> {
    sources.journals_and_account().into_iter().chain(sources.shared.runner.opened()).collect()
}

impl Upkeep {
    /// Waits for a renewal that is under way, and starts no other.
    pub(super) async fn finish(&self) {
        self.stopping.cancel();
        self.tasks.close();
        self.tasks.wait().await;
    }
}
