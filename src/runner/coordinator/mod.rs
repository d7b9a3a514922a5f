//! Runs episodes across this process and its peers, for the control API and for `seamline run`.

mod begin;
mod console;
mod episode;
mod growing;
mod messages;
mod mirrors;
mod peer;
mod printed;
mod token;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Instant;

use futures_util::future::join_all;
use parking_lot::Mutex;
use seamline_catalog::{Catalog, Expect};
use seamline_core::json::Json;
use seamline_core::record::{Body, Checkpoint, End, Ending, Goal};
use seamline_core::reported::ReportedCall;
use seamline_evidence::log::Stream;
use seamline_judge::episode::Episode;
use seamline_judge::{Judge, Verdict};
use seamline_recorder::{Roster, Sidecar, SidecarCommand, StateQuestion};
use seamline_runs::EpisodeReader;
use tokio::sync::Semaphore;

pub(crate) use self::console::{Console, NOTHING_SEEN};
use self::episode::RunningEpisode;
use self::growing::GrowingEvidence;
pub(crate) use self::messages::{Conclusion, FaultChoice};
pub use self::messages::{Reply, Request, Ticket};
pub(super) use self::peer::Peer;
use crate::Error;
use crate::grade::GraderInput;
use crate::rubric::Utterance;

/// Requests for one episode take its lock, and so are handled one at a time.
type SharedEpisode = Arc<tokio::sync::Mutex<RunningEpisode>>;

/// Begins and ends episodes, in this process's sidecar and in every peer.
pub(crate) struct EpisodeCoordinator {
    /// How peers tell this runner from another.
    name: String,
    sidecar: Arc<Sidecar>,
    peers: Vec<Peer>,
    open: Mutex<HashMap<String, SharedEpisode>>,
    /// How many episodes it has begun.
    begun: AtomicU64,
    /// When an episode last ended with its agent out of time, and so perhaps still at work.
    last_overrun: Mutex<Option<Instant>>,
    /// Has one permit. If the mesh observes state, each episode holds it, so that every change has one author.
    state_access: Arc<Semaphore>,
    /// The episode that was last named for keeping others waiting.
    last_named: Mutex<Option<String>>,
    evidence: Arc<GrowingEvidence>,
}

impl EpisodeCoordinator {
    /// `past` are streams in the evidence folder that verdicts need not read.
    pub(super) fn new(name: String, sidecar: Arc<Sidecar>, peers: Vec<Peer>, past: Vec<Stream>) -> Arc<Self> {
        Arc::new(Self {
            name,
            sidecar,
            peers,
            open: Mutex::default(),
            begun: AtomicU64::new(0),
            last_overrun: Mutex::default(),
            state_access: Arc::new(Semaphore::new(1)),
            last_named: Mutex::default(),
            evidence: GrowingEvidence::without(past),
        })
    }

    /// Records what the agent is given.
    pub(crate) async fn input(&self, id: &str, content: Json) -> Result<(), Error> {
        let episode = self.find(id)?;
        episode.lock().await.record_utterance(Utterance::User(content)).await
    }

    /// Records what the agent answered.
    pub(crate) async fn output(&self, id: &str, Reply { content, intent, route, trace }: Reply) -> Result<(), Error> {
        let episode = self.find(id)?;
        let mut episode = episode.lock().await;
        if let Some(calls) = trace.as_ref().and_then(ReportedCall::all_in_trace) {
            self.sidecar.record_account(Some(id), &calls, Some(&content)).await?;
        }
        if intent.is_some() || route.is_some() {
            let intent = intent.as_ref().map(Json::to_raw);
            episode.stream.record(Body::Goal(Goal { intent: intent.as_deref(), route: route.map(Into::into) }));
        }
        episode.record_utterance(Utterance::Agent(content)).await
    }

    /// What has been recorded so far of an episode that is open.
    pub(crate) async fn seen_so_far(&self, id: &str) -> Result<Episode, Error> {
        let episode = self.find(id)?;
        self.read_back(&*episode.lock().await).await
    }

    /// Ends a turn of a conversation.
    pub(crate) async fn checkpoint(&self, id: &str) -> Result<(), Error> {
        let episode = self.find(id)?;
        let episode = &mut *episode.lock().await;
        self.drain(episode).await;
        self.close_turn(episode, false).await;
        episode.stream.record(Body::Checkpoint(Checkpoint {}));
        episode.turn += 1;
        episode.is_quiet = true;
        Ok(episode.stream.committed().await?)
    }

    /// Ends an episode, and returns the catalog that it began with. When this returns, all of its evidence that can be
    /// had is in the evidence folder.
    pub(crate) async fn end(&self, id: &str, conclusion: Conclusion) -> Result<Arc<Catalog>, Error> {
        let Conclusion { ending, error, console } = conclusion;
        let episode = self.find(id)?;
        let episode = &mut *episode.lock().await;
        // Whoever held the lock before may have ended the episode.
        self.find(id)?;
        episode.expiry.abort();
        if ending == Ending::Timeout {
            *self.last_overrun.lock() = Some(Instant::now());
        }
        if ending == Ending::Abandoned {
            // The episode cannot pass, so no span, question or grader is worth a wait.
            episode.is_quiet = true;
            episode.scenario = None;
        }
        let elapsed_ms = episode.began.elapsed().as_millis().try_into().ok();
        self.drain(episode).await;
        if let Some(console) = console
            && let Err(error) = self.complete(episode, console).await
        {
            episode.stream.record_gap(&error.to_string());
        }
        self.close_turn(episode, true).await;
        self.open.lock().remove(id);
        let end = End { ending: Some(ending), error: error.map(Into::into), elapsed_ms, ..End::default() };
        episode.stream.record(Body::End(end));
        episode.state_access = None;
        join_all(self.peers.iter().map(Peer::fetch_streams)).await;
        episode.stream.committed().await?;
        Ok(episode.catalog.clone())
    }

    /// Judges an episode that has ended.
    pub(crate) async fn verdict(self: &Arc<Self>, id: &str, catalog: Arc<Catalog>) -> Result<Verdict, Error> {
        let id = id.to_owned();
        let judge = move |evidence: &mut EpisodeReader| {
            let verdict = evidence.judge_one(&Judge::new(&catalog), &id)?;
            metrics::counter!("seamline_episodes_total", "passed" => verdict.passed.to_string()).increment(1);
            Ok(verdict)
        };
        self.with_evidence(judge).await?
    }

    /// Runs `job` on the evidence as it now stands.
    pub(crate) async fn with_evidence<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut EpisodeReader) -> T + Send + 'static,
    ) -> Result<T, Error> {
        let folder = self.sidecar.config().await.evidence();
        self.evidence.with_latest(folder, self.sidecar.mask_key().await, job).await
    }

    /// Abandons the open episodes, and has the peers close their streams.
    pub(super) async fn stop(&self) {
        let open: Vec<_> = self.open.lock().keys().cloned().collect();
        join_all(open.iter().map(|id| self.end(id, Conclusion::abandoned("seamline was stopped")))).await;
        join_all(self.peers.iter().map(|peer| peer.detach(&self.name))).await;
    }

    fn find(&self, id: &str) -> Result<SharedEpisode, Error> {
        match self.open.lock().get(id) {
            Some(episode) => Ok(episode.clone()),
            None => Err(seamline_recorder::Error::NoEpisode(id.to_owned()).into()),
        }
    }

    /// Waits for the turn's calls everywhere, before state is read anywhere: a tool and its database may be on two hosts.
    async fn drain(&self, episode: &RunningEpisode) {
        self.tell_all(episode, &SidecarCommand::Drain { id: episode.id.clone(), await_spans: !episode.is_quiet }).await;
    }

    /// Reads the state, and runs the graders.
    async fn close_turn(&self, episode: &RunningEpisode, is_last: bool) {
        let id = &episode.id;
        let expected = episode.expectations(is_last);
        let mut questions: Vec<_> =
            expected.iter().flat_map(|expect| &expect.end_state).flat_map(StateQuestion::of).collect();
        questions.sort();
        questions.dedup();
        self.tell_all(episode, &SidecarCommand::Close { id: id.clone(), questions, last: is_last }).await;

        // An artifact's command may write files, so graders run only once the state has been read.
        self.grade(episode, &expected).await;
        let ran_a_command =
            expected.iter().flat_map(|expect| &expect.output.artifacts).any(|artifact| artifact.command.is_some());
        if ran_a_command && !is_last {
            self.tell_all(episode, &SidecarCommand::Rebase { id: id.clone() }).await;
        }
    }

    /// Grades the artifacts and rubrics in `expected`, and records the grades.
    async fn grade(&self, episode: &RunningEpisode, expected: &[&Expect]) {
        let validated = episode.stream.config();
        let has_rubrics = expected.iter().any(|expect| !expect.output.rubrics.is_empty());
        let mut recorded = None;
        if has_rubrics && validated.config.grader.is_some() {
            recorded = Some(self.read_back(episode).await.map_err(|error| error.to_string()));
        }
        let input = GraderInput {
            validated,
            masker: episode.stream.masker(),
            dialogue: &episode.dialogue,
            leftovers: &episode.leftovers,
            recorded: recorded.as_ref(),
        };
        for expect in expected {
            for (question, answer) in input.grade(&expect.output).await {
                episode.stream.record_probe(&question, answer);
            }
        }
    }

    /// What the sources here and on the peers have recorded of `episode` so far.
    async fn read_back(&self, episode: &RunningEpisode) -> Result<Episode, Error> {
        join_all(self.peers.iter().map(Peer::fetch_streams)).await;
        let folder = episode.stream.config().evidence();
        let key = episode.stream.masker().key().clone();
        let id = episode.id.clone();
        self.evidence.with_latest(folder, key, move |evidence| evidence.episode(&id)).await
    }

    async fn tell_all(&self, episode: &RunningEpisode, command: &SidecarCommand) {
        self.tell(episode, command, command).await;
    }

    /// Sends a command to every sidecar at once, and returns their answers. Each failure is a gap in the episode.
    async fn tell(
        &self,
        episode: &RunningEpisode,
        for_own: &SidecarCommand,
        for_peers: &SidecarCommand,
    ) -> Vec<Roster> {
        let (own, mut answers) =
            tokio::join!(self.sidecar.execute(for_own), join_all(self.peers.iter().map(|peer| peer.tell(for_peers))));
        answers.push(own.map_err(Error::from));
        let mut rosters = Vec::new();
        for answer in answers {
            match answer {
                Ok(roster) => rosters.push(roster),
                Err(error) => episode.stream.record_gap(&error.to_string()),
            }
        }
        rosters
    }
}
