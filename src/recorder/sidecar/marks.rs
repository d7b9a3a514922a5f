//! How the sources of a process take a runner's marks.

use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::future::join_all;
use seamline_core::record::{Body, Checkpoint, End, Expected, Origin};
use tokio::time::timeout;

use super::{Parts, Sidecar};
use crate::Error;
use crate::live::{OpenEpisode, Spans};
use crate::mark::{Opening, Question, Roster, SidecarCommand};

impl Sidecar {
    /// Carries out `mark`. When this returns, all that it wrote is in the log.
    pub async fn take(self: &Arc<Self>, mark: &SidecarCommand) -> Result<Roster, Error> {
        let parts = self.parts().await;
        let open = |id: &String| self.registry.get(id).ok_or_else(|| Error::NoEpisode(id.clone()));
        match mark {
            SidecarCommand::Renew { runner } => self.renew(&parts, runner)?,
            SidecarCommand::Begin(opening) => self.begin(&parts, opening).await,
            SidecarCommand::Drain { id, await_spans } => parts.drain(&*open(id)?, *await_spans).await,
            SidecarCommand::Close { id, questions, last } => self.close(&parts, &*open(id)?, questions, *last).await,
            SidecarCommand::Rebase { id } => {
                drop(join_all(parts.watchers.values().map(|watcher| watcher.begin(id))).await)
            }
        }
        let account = parts.shared.account.opened();
        for journal in parts.journals().chain(account.as_deref()) {
            // A stream that cannot be written lacks the mark, and so fails to cover the episode.
            let _ = journal.committed().await;
        }
        Ok(parts.roster(if let SidecarCommand::Begin(opening) = mark { Some(&opening.id) } else { None }))
    }

    fn renew(&self, parts: &Parts, runner: &str) -> Result<(), Error> {
        let open = self.registry.all_open();
        if open.iter().any(|live| live.runner != runner) {
            return Err(Error::Busy);
        }
        open.iter().for_each(|live| self.give_up(parts, &live.id));
        parts.renew()
    }

    async fn begin(self: &Arc<Self>, parts: &Parts, opening: &Opening) {
        let is_stale = |live: &&Arc<OpenEpisode>| {
            live.runner == opening.runner && live.number < opening.number && !opening.beside.contains(&live.id)
        };
        if opening.expires_in.is_some() {
            self.registry.all_open().iter().filter(is_stale).for_each(|live| self.give_up(parts, &live.id));
        }
        parts.journals().for_each(|journal| journal.mark(&opening.id, Body::Begin(opening.begin.clone())));
        join_all(parts.watchers.values().map(|watcher| watcher.begin(&opening.id))).await;
        self.registry.open(&OpenEpisode::new(opening));
        if let Some(lifetime) = opening.expires_in {
            tokio::spawn(expire(Arc::downgrade(self), opening.id.clone(), lifetime.0));
        }
    }

    async fn close(&self, parts: &Parts, live: &OpenEpisode, questions: &[Question], last: bool) {
        let settle = parts.blueprint.config.wait.settle.0;
        join_all(parts.watchers.values().map(|watcher| watcher.close_turn(&live.id, settle, questions))).await;
        if last {
            self.registry.end(&live.id);
            parts.watchers.values().for_each(|watcher| watcher.forget(&live.id));
        }
        let mut turns = live.turns.lock();
        turns.passed += 1;
        let account = parts.shared.account.opened().filter(|_| turns.has_account);
        for journal in parts.journals().chain(account.as_deref()) {
            let partial = turns.lacks_spans && journal.source().origin == Origin::Telemetry;
            journal.mark(
                &live.id,
                if last { Body::End(End { partial, ..End::default() }) } else { Body::Checkpoint(Checkpoint {}) },
            );
        }
    }

    /// Ends an episode whose runner will not.
    fn give_up(&self, parts: &Parts, id: &str) {
        if self.registry.end(id).is_some() {
            parts.watchers.values().for_each(|watcher| watcher.forget(id));
            for journal in parts.journals() {
                journal.gap(id, "the runner's word that the episode had ended never came");
                journal.mark(id, Body::End(End::default()));
            }
        }
    }
}

async fn expire(sidecar: Weak<Sidecar>, id: String, lifetime: Duration) {
    tokio::time::sleep(lifetime).await;
    if let Some(sidecar) = sidecar.upgrade() {
        sidecar.give_up(&*sidecar.parts().await, &id);
    }
}

impl Parts {
    /// What this process has, with URLs that name `episode`.
    pub fn roster(&self, episode: Option<&str>) -> Roster {
        let sources = self.journals().map(|journal| journal.source());
        let urls = self
            .listeners
            .iter()
            .map(|(name, relay)| (name.to_string(), episode.map_or(relay.url.clone(), |id| relay.url_for(id))));
        let account = self.shared.account.opened();
        Roster {
            sources: sources.map(|source| Expected { name: source.name.to_string(), origin: source.origin }).collect(),
            urls: urls.collect(),
            streams: self.journals().chain(account.as_deref()).filter_map(|journal| journal.stream()).collect(),
        }
    }

    fn renew(&self) -> Result<(), Error> {
        self.shared.account.close();
        self.listeners.values().try_for_each(|listener| listener.tap.renew())?;
        Ok(self.watchers.values().try_for_each(|watcher| watcher.journal.renew())?)
    }

    async fn drain(&self, live: &OpenEpisode, await_spans: bool) {
        let wait = self.blueprint.config.wait;
        // What is still in flight after that stays unanswered, and the judge knows that it may have acted.
        let _ = timeout(wait.calls.0, live.in_flight.subscribe().wait_for(|count| *count == 0)).await;
        self.listeners.values().for_each(|listener| listener.give_up(&live.id));

        let mut receivers =
            self.journals().map(|journal| journal.source()).filter(|source| source.origin == Origin::Telemetry);
        let are_due = await_spans && receivers.any(|source| !source.optional);
        let have_come = |spans: &Spans| spans.are_whole() && (spans.any || !are_due);
        let in_time = timeout(wait.spans.0, live.spans.subscribe().wait_for(have_come)).await.is_ok();
        live.turns.lock().lacks_spans |= !in_time;
        live.spans.send_modify(|spans| spans.any = false);
    }
}
