//! Runs episodes across this process and its peers. The control API and `seamline run` are two doors to it.

mod begin;
mod growing;
mod messages;
mod peer;
mod token;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Instant;

use futures_util::future::join_all;
use parking_lot::Mutex;
use seamline_catalog::{Catalog, Expect, Scenario};
use seamline_core::json::Json;
use seamline_core::record::{Body, Checkpoint, End, Ending, Goal, Message};
use seamline_core::reported::ReportedCall;
use seamline_evidence::log::Stream;
use seamline_judge::{Judge, Verdict, episode};
use seamline_recorder::journal::Journal;
use seamline_recorder::mark::{Question, SidecarCommand};
use seamline_recorder::sidecar::Sidecar;
use seamline_recorder::{Error, ValidatedConfig};
use seamline_runs::EpisodeReader;
use tokio::sync::{OwnedRwLockReadGuard, OwnedSemaphorePermit, Semaphore};
use tokio::task::AbortHandle;

use self::growing::GrowingEvidence;
pub use self::messages::{Conclusion, FaultChoice, Reply, Request, Ticket};
pub(super) use self::peer::Peer;
use crate::grade;

/// Begins and ends episodes.
pub struct EpisodeCoordinator {
    /// How peers tell this runner from another.
    name: String,
    sidecar: Arc<Sidecar>,
    peers: Vec<Peer>,
    open: Mutex<HashMap<String, Arc<tokio::sync::Mutex<Episode>>>>,
    /// How many episodes it has begun.
    begun: AtomicU64,
    /// When an episode last ended with its agent out of time, and so perhaps still at work.
    last_overrun: Mutex<Option<Instant>>,
    /// Episodes that share state take turns.
    turnstile: Arc<Semaphore>,
    evidence: Arc<GrowingEvidence>,
}

struct Episode {
    id: String,
    /// As it was when the episode began.
    blueprint: Arc<ValidatedConfig>,
    /// Likewise. It is newer than the blueprint's if a reload was waiting.
    catalog: Arc<Catalog>,
    scenario: Option<String>,
    faults: Vec<String>,
    journal: Arc<Journal>,
    began: Instant,
    turn: usize,
    /// Nothing has been said since the last checkpoint.
    is_quiet: bool,
    /// What has been said so far, the user's part marked `true`.
    dialogue: Vec<(bool, Json)>,
    leftovers: grade::Leftovers,
    expiry: AbortHandle,
    turnstile: Option<OwnedSemaphorePermit>,
    /// Keeps a reload from closing its streams.
    _steady: OwnedRwLockReadGuard<()>,
}

impl EpisodeCoordinator {
    pub(super) fn new(name: String, sidecar: Arc<Sidecar>, peers: Vec<Peer>, past: Vec<Stream>) -> Arc<Self> {
        let (open, begun, last_overrun) = Default::default();
        let evidence = GrowingEvidence::without(past);
        Arc::new(Self {
            name,
            sidecar,
            peers,
            open,
            begun,
            last_overrun,
            turnstile: Arc::new(Semaphore::new(1)),
            evidence,
        })
    }

    /// Records what the agent is given.
    pub async fn input(&self, id: &str, content: Json) -> Result<(), Error> {
        let episode = self.find(id)?;
        episode.lock().await.say(true, content).await
    }

    /// Records what the agent answered.
    pub async fn output(&self, id: &str, Reply { content, intent, route, trace }: Reply) -> Result<(), Error> {
        let episode = self.find(id)?;
        let mut episode = episode.lock().await;
        if let Some(calls) = trace.as_ref().and_then(ReportedCall::all_in_trace) {
            self.sidecar.account(Some(id), &calls, Some(&content)).await?;
        }
        if intent.is_some() || route.is_some() {
            let intent = intent.as_ref().map(Json::to_raw);
            episode.journal.mark(id, Body::Goal(Goal { intent: intent.as_deref(), route: route.map(Into::into) }));
        }
        episode.say(false, content).await
    }

    /// Ends a turn of a conversation.
    pub async fn checkpoint(&self, id: &str) -> Result<(), Error> {
        let episode = self.find(id)?;
        let episode = &mut *episode.lock().await;
        self.close_turn(episode, false).await;
        episode.journal.mark(id, Body::Checkpoint(Checkpoint {}));
        (episode.turn, episode.is_quiet) = (episode.turn + 1, true);
        episode.journal.committed().await.map_err(|_| Error::Unwritable)
    }

    /// Ends an episode, and gives the catalog that it began with. When this returns, all of its evidence that can be
    /// had is in the evidence folder.
    pub async fn end(&self, id: &str, Conclusion { ending, error }: Conclusion) -> Result<Arc<Catalog>, Error> {
        let episode = self.find(id)?;
        let episode = &mut *episode.lock().await;
        // Whoever held the lock before may have ended it.
        self.find(id)?;
        episode.expiry.abort();
        if ending == Ending::Timeout {
            *self.last_overrun.lock() = Some(Instant::now());
        }
        if ending == Ending::Abandoned {
            // It cannot pass, so no span, question or grader is worth a wait.
            (episode.is_quiet, episode.scenario) = (true, None);
        }
        let elapsed_ms = episode.began.elapsed().as_millis().try_into().ok();
        self.close_turn(episode, true).await;
        self.open.lock().remove(id);
        episode.journal.mark(
            id,
            Body::End(End { ending: Some(ending), error: error.map(Into::into), elapsed_ms, partial: false }),
        );
        episode.turnstile = None;
        join_all(self.peers.iter().map(Peer::fetch_streams)).await;
        episode.journal.committed().await.map_err(|_| Error::Unwritable)?;
        Ok(episode.catalog.clone())
    }

    /// Judges an episode that has ended.
    pub async fn verdict(self: &Arc<Self>, id: &str, catalog: Arc<Catalog>) -> Result<Verdict, Error> {
        let (blueprint, key) = {
            let parts = self.sidecar.parts().await;
            (parts.blueprint.clone(), parts.shared.log.masker.key().clone())
        };
        let (folder, id) = (blueprint.evidence(), id.to_owned());
        let judge = move |evidence: &mut EpisodeReader| {
            let verdict = evidence.judge_one(&Judge::new(&catalog), &id)?;
            metrics::counter!("seamline_episodes_total", "passed" => verdict.passed.to_string()).increment(1);
            Ok(verdict)
        };
        self.evidence.with_latest(folder, key, judge).await?
    }

    /// Abandons the open episodes, and has the peers close their streams.
    pub(super) async fn stop(&self) {
        let open: Vec<_> = self.open.lock().keys().cloned().collect();
        join_all(open.iter().map(|id| self.end(id, Conclusion::abandoned("seamline was stopped")))).await;
        join_all(self.peers.iter().map(|peer| peer.detach(&self.name))).await;
    }

    fn find(&self, id: &str) -> Result<Arc<tokio::sync::Mutex<Episode>>, Error> {
        self.open.lock().get(id).cloned().ok_or_else(|| Error::NoEpisode(id.to_owned()))
    }

    /// Calls are drained everywhere before state is read anywhere, as a tool and its database may be on two hosts.
    async fn close_turn(&self, episode: &Episode, last: bool) {
        let (id, expected) = (&episode.id, episode.expectations(last));
        self.tell_all(episode, &SidecarCommand::Drain { id: id.clone(), await_spans: !episode.is_quiet }).await;
        let mut questions: Vec<_> =
            expected.iter().flat_map(|expect| &expect.end_state).flat_map(Question::of).collect();
        questions.sort();
        questions.dedup();
        self.tell_all(episode, &SidecarCommand::Close { id: id.clone(), questions, last }).await;

        let has_rubrics = expected.iter().any(|expect| !expect.output.rubrics.is_empty());
        let mut recorded = None;
        if has_rubrics && episode.blueprint.config.grader.is_some() {
            recorded = Some(self.read_back(episode).await.map_err(|error| error.to_string()));
        }
        // An artifact's test may well write files, so it runs once the state has been read.
        let paper = grade::GraderInput {
            blueprint: &episode.blueprint,
            masker: episode.journal.masker(),
            dialogue: &episode.dialogue,
            leftovers: &episode.leftovers,
            recorded: recorded.as_ref(),
        };
        for expect in &expected {
            for (question, grade) in paper.grade(&expect.output).await {
                episode.journal.answer(id, &question, grade);
            }
        }
        if !last
            && expected.iter().flat_map(|expect| &expect.output.artifacts).any(|artifact| artifact.command.is_some())
        {
            self.tell_all(episode, &SidecarCommand::Rebase { id: id.clone() }).await;
        }
    }

    /// What the sources here and on the peers have recorded of `episode` so far.
    async fn read_back(&self, episode: &Episode) -> Result<episode::Episode, Error> {
        join_all(self.peers.iter().map(Peer::fetch_streams)).await;
        let (id, key) = (episode.id.clone(), episode.journal.masker().key().clone());
        self.evidence.with_latest(episode.blueprint.evidence(), key, move |evidence| evidence.episode(&id)).await
    }

    async fn tell_all(&self, episode: &Episode, mark: &SidecarCommand) {
        let (own, peers) =
            tokio::join!(self.sidecar.take(mark), join_all(self.peers.iter().map(|peer| peer.tell(mark))));
        for error in peers.into_iter().chain([own]).filter_map(Result::err) {
            episode.journal.gap(&episode.id, &error.to_string());
        }
    }
}

impl Episode {
    async fn say(&mut self, by_user: bool, content: Json) -> Result<(), Error> {
        let raw = content.to_raw();
        let message = Message { content: &raw };
        self.journal.mark(&self.id, if by_user { Body::Input(message) } else { Body::Output(message) });
        self.dialogue.push((by_user, content));
        self.is_quiet = false;
        self.journal.committed().await.map_err(|_| Error::Unwritable)
    }

    /// What is due at the end of this turn. The scenario's own expectations are due at its last, however that ends.
    fn expectations(&self, last: bool) -> Vec<&Expect> {
        let Some(scenario) = self.scenario.as_deref().and_then(|id| self.catalog.scenario(id)) else {
            return Vec::new();
        };
        let Scenario { expect, checkpoints, faults, .. } = scenario;
        let under_faults =
            faults.iter().filter(|rule| self.faults.contains(&rule.id())).filter_map(|rule| rule.expect.as_deref());
        let overall = [expect].into_iter().chain(under_faults).filter(|_| last || self.turn + 1 >= checkpoints.len());
        let has_turn = !(last && self.is_quiet && self.turn > 0);
        checkpoints
            .get(self.turn)
            .map(|checkpoint| &checkpoint.expect)
            .into_iter()
            .chain(overall)
            .filter(|_| has_turn)
            .collect()
    }
}
