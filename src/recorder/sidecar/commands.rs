//! How a sidecar carries out a runner's commands.

use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::future::join_all;
use seamline_core::record::{Begin, Body, Checkpoint, End, Origin, Replay, ReplayOutcome};
use seamline_replay::Trial;
use tokio::time::timeout;

use super::{Sidecar, Sources};
use crate::episode::{ArrivedSpans, OpenEpisode};
use crate::{EpisodeStart, Error, Roster, SidecarCommand, StateQuestion};

impl Sidecar {
    /// Carries out `command`. When this returns, all that it recorded is in the log.
    ///
    /// Dropping the future leaves the command half done, so a caller that may be cancelled should spawn it.
    pub async fn execute(self: &Arc<Self>, command: &SidecarCommand) -> Result<Roster, Error> {
        self.free_running.give_way();
        let sources = self.sources.read().await;
        let mut begun = None;
        match command {
            SidecarCommand::Renew { runner } => self.renew(&sources, runner).await?,
            SidecarCommand::Begin(start) => {
                self.begin(&sources, start).await;
                begun = Some(start.id.as_str());
            }
            SidecarCommand::Drain { id, await_spans } => drain(&sources, &*self.open_episode(id)?, *await_spans).await,
            SidecarCommand::Close { id, questions, last } => {
                self.close_turn(&sources, &*self.open_episode(id)?, questions, *last).await;
            }
            SidecarCommand::Rebase { id } => take_baselines(&sources, id).await,
        }
        for journal in sources.journals_and_account().into_iter().chain(self.wrapper_streams.journals()) {
            // A stream that cannot be written lacks these records, so the judge sees that it misses the episode.
            let _ = journal.committed().await;
        }
        Ok(sources.roster(begun))
    }

    fn open_episode(&self, id: &str) -> Result<Arc<OpenEpisode>, Error> {
        self.registry.get(id).ok_or_else(|| Error::NoEpisode(id.to_owned()))
    }

    async fn renew(&self, sources: &Sources, runner: &str) -> Result<(), Error> {
        let _renewing = self.no_renewal.write().await;
        let open = self.registry.all_open();
        if open.iter().any(|episode| episode.runner != runner) {
            return Err(Error::Busy);
        }
        for episode in open {
            self.give_up(sources, &episode.id);
        }
        sources.shared.account.close().await;
        for listener in sources.listeners.values() {
            listener.tap.renew().await?;
        }
        for watcher in sources.watchers.values() {
            watcher.journal.prepare_renewal().await?.switch().await?;
        }
        Ok(())
    }

    async fn begin(self: &Arc<Self>, sources: &Sources, start: &EpisodeStart) {
        let _no_renewal = self.no_renewal.read().await;
        let is_from_another_process = start.expires_in.is_some();
        if is_from_another_process {
            for episode in self.registry.all_open() {
                let is_earlier = episode.runner == start.runner && episode.number < start.number;
                // The runner has ended it, and the command that said so was lost.
                if is_earlier && !start.beside.contains(&episode.id) {
                    self.give_up(sources, &episode.id);
                }
            }
        }
        for journal in sources.journals() {
            journal.record_in(&start.id, Body::Begin(start.begin.clone()));
        }
        self.wrapper_streams.begin(&start.id, &start.begin);
        take_baselines(sources, &start.id).await;
        if sources.validated.allows_set_up {
            self.registry.set_up.begin(end_set_up(Arc::downgrade(self), start.id.clone()));
        }
        if let Some(replayer) = &sources.shared.replayer {
            let Begin { scenario, variant, faults, .. } = start.begin.clone();
            replayer.begin(&start.id, Trial { scenario, variant, faults, seed: start.seed });
        }
        self.registry.open(&OpenEpisode::new(start));
        if let Some(lifetime) = start.expires_in {
            tokio::spawn(expire(Arc::downgrade(self), start.id.clone(), lifetime.0));
        }
    }

    async fn close_turn(&self, sources: &Sources, episode: &OpenEpisode, questions: &[StateQuestion], is_last: bool) {
        let settle = sources.validated.config.wait.settle.0;
        self.registry.set_up.cancel();
        join_all(sources.watchers.values().map(|watcher| watcher.close_turn(&episode.id, settle, questions))).await;
        if is_last {
            self.registry.end(&episode.id);
            self.end_replay(sources, &episode.id);
            drop_baselines(sources, &episode.id);
            self.wrapper_streams.end(&episode.id);
        } else {
            self.wrapper_streams.checkpoint(&episode.id);
        }
        let mut progress = episode.progress.lock();
        progress.turns_ended += 1;
        let journals =
            if progress.has_account { sources.journals_and_account() } else { sources.journals().cloned().collect() };
        for journal in journals {
            let body = if is_last {
                let partial = progress.lacks_spans && journal.source().origin == Origin::Telemetry;
                Body::End(End { partial, ..End::default() })
            } else {
                Body::Checkpoint(Checkpoint {})
            };
            journal.record_in(&episode.id, body);
        }
    }

    /// Records that the episode was replayed, and which of its recorded requests were never made.
    fn end_replay(&self, sources: &Sources, id: &str) {
        let Some(replayer) = &sources.shared.replayer else { return };
        let mut journals: Vec<_> = sources.listeners.values().map(|relay| relay.tap.journal().clone()).collect();
        journals.extend(self.wrapper_streams.journals());
        let offline = |origin| {
            let journal = journals.iter().find(|journal| journal.source().origin == origin);
            journal.filter(|_| replayer.is_offline(origin == Origin::Wire))
        };
        if let Some(journal) = offline(Origin::Model).or_else(|| offline(Origin::Wire)) {
            journal.record_in(id, Body::Replay(Replay { outcome: ReplayOutcome::Offline, notes: Vec::new() }));
        }
        for (relay, notes) in replayer.end(id, &sources.shared.log.masker) {
            // A wrapper that was never started has no stream.
            let own = journals.iter().find(|journal| journal.source().name.as_str() == relay);
            if let Some(journal) = own.or(journals.first()) {
                journal.record_in(id, Body::Replay(Replay { outcome: ReplayOutcome::Unused, notes }));
            }
        }
    }

    /// Ends an episode whose runner will not end it, and records a gap so that it cannot pass.
    fn give_up(&self, sources: &Sources, id: &str) {
        if self.registry.end(id).is_none() {
            return;
        }
        drop_baselines(sources, id);
        self.wrapper_streams.end(id);
        for journal in sources.journals() {
            journal.record_gap(id, "the runner's word that the episode had ended never came");
            journal.record_in(id, Body::End(End::default()));
        }
    }
}

/// Waits for the episode's calls in flight, and then for its spans, each for as long as the configuration allows.
async fn drain(sources: &Sources, episode: &OpenEpisode, await_spans: bool) {
    let wait = sources.validated.config.wait;
    // A call that is still in flight afterwards stays unanswered, and the judge knows that it may have acted.
    let _ = timeout(wait.calls.0, episode.in_flight.subscribe().wait_for(|count| *count == 0)).await;
    for listener in sources.listeners.values() {
        listener.give_up_handoffs(&episode.id);
    }

    let has_required_receiver =
        sources.journals().any(|journal| journal.source().origin == Origin::Telemetry && !journal.source().optional);
    let spans_are_due = await_spans && has_required_receiver;
    let have_arrived = |spans: &ArrivedSpans| spans.are_whole() && (spans.any_in_this_turn || !spans_are_due);
    if timeout(wait.spans.0, episode.spans.subscribe().wait_for(have_arrived)).await.is_err() {
        episode.progress.lock().lacks_spans = true;
    }
    episode.spans.send_modify(|spans| spans.any_in_this_turn = false);
}

async fn take_baselines(sources: &Sources, episode: &str) {
    join_all(sources.watchers.values().map(|watcher| watcher.take_baseline(episode))).await;
}

async fn end_set_up(sidecar: Weak<Sidecar>, episode: String) {
    if let Some(sidecar) = sidecar.upgrade() {
        let sources = sidecar.sources.read().await;
        join_all(sources.watchers.values().map(|watcher| watcher.end_set_up(&episode))).await;
    }
}

fn drop_baselines(sources: &Sources, episode: &str) {
    for watcher in sources.watchers.values() {
        watcher.drop_baseline(episode);
    }
}

async fn expire(sidecar: Weak<Sidecar>, id: String, lifetime: Duration) {
    tokio::time::sleep(lifetime).await;
    if let Some(sidecar) = sidecar.upgrade() {
        sidecar.give_up(&*sidecar.sources.read().await, &id);
    }
}
