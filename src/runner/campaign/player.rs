//! Plays one trial, from the reset to the episode's end.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::time::Duration;

use seamline_catalog::{Catalog, Profile, Scenario, document};
use seamline_core::json::Json;
use seamline_core::record::{Ending, word};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::back_off::until_waiting;
use super::driver::{Failure, TurnInput};
use super::environment::Environment;
use super::plan::Trial;
use super::{Error, WatchedCommand, perturb};
use crate::{Conclusion, EpisodeCoordinator, FaultChoice, Request, Ticket};

/// What a turn may take besides the agent's own time: snapshots, waits for spans, graders.
const MARGIN_PER_TURN: Duration = Duration::from_secs(120);
/// Peers take no length of time above a week, and are given a little more than this.
pub(super) const LONGEST_EPISODE: Duration = Duration::from_secs(6 * 24 * 3600);
/// How much longer an episode stays open for an agent that has overrun, so that its late calls are its own.
const OVERTIME: Duration = Duration::from_secs(10);

/// Turns trials into episodes. Between them it keeps what the next must know of an agent that crashed or overran.
pub(super) struct Player<'a> {
    pub coordinator: &'a Arc<EpisodeCoordinator>,
    pub environment: &'a Environment,
    /// The command that is run in place of the mesh file's agent.
    pub watched: Option<&'a WatchedCommand>,
    pub catalog: &'a Catalog,
    pub interrupt: &'a CancellationToken,
    /// Episodes are played one at a time.
    pub is_alone: bool,
    /// How the last failed episode ended, until the agent has recovered from it. Otherwise it is `Finished`.
    pub last_ending: Cell<Ending>,
    /// A task for each answer that did not come in time. While one still waits, the agent may be making calls for it.
    pub overruns: RefCell<Vec<AbortOnDropHandle<()>>>,
}

impl Player<'_> {
    /// Plays `trial`, and returns its episode's id, or `None` if it was interrupted.
    pub(super) async fn play(&self, trial: &Trial) -> Result<Option<String>, Error> {
        let Some(scenario) = self.catalog.scenario(&trial.scenario) else { return Ok(None) };
        let inputs = perturb::inputs(scenario, trial.variant, trial.seed).unwrap_or_default();
        let artifacts = scenario.expectations().flat_map(|expect| &expect.output.artifacts);
        let grading: Duration = artifacts.filter_map(|artifact| Some(artifact.timeout?.0)).sum();
        let timeout = self.watched.map_or(self.environment.timeout, WatchedCommand::limit);
        let lifetime = (timeout + MARGIN_PER_TURN) * inputs.len().max(1) as u32 + grading;
        let mut request = Request {
            scenario: Some(trial.scenario.clone()),
            faults: trial.faults.iter().map(|rule| FaultChoice::Rule(rule.clone().into())).collect(),
            variant: trial.variant.map(word),
            repeat: Some(trial.repeat),
            seed: trial.seed,
            expires_in: Some(document::Duration(lifetime.min(LONGEST_EPISODE))),
            ..Request::default()
        };
        let Some(prepared) = self.interrupt.run_until_cancelled(self.prepare()).await else { return Ok(None) };
        prepared?;
        self.overruns.borrow_mut().retain(|wait| !wait.is_finished());
        request.late_calls = Some(!self.overruns.borrow().is_empty());
        let ticket = self.coordinator.begin(request).await?;
        // A command that has the terminal decides for itself what Ctrl-C means.
        let is_in_front = self.watched.is_some_and(WatchedCommand::is_yet_to_run);
        let allowance = self.watched.and_then(WatchedCommand::allowance_for_a_request);
        let conclusion = tokio::select! {
            biased;
            () = self.interrupt.cancelled(), if !is_in_front => Conclusion::abandoned("the run was interrupted"),
            conclusion = self.converse(scenario, &ticket, inputs) => conclusion?,
            conclusion = until_waiting(self.coordinator, &ticket.id, &trial.faults, allowance) => conclusion,
        };
        let was_interrupted = conclusion.console.as_ref().is_some_and(|console| console.was_interrupted);
        if was_interrupted {
            self.interrupt.cancel();
        }
        if conclusion.ending != Ending::Finished {
            self.last_ending.set(conclusion.ending);
        }
        // Ctrl-C also kills an agent that runs in the same terminal, and that must not count as its crash.
        let is_finished = is_in_front
            || (conclusion.ending == Ending::Finished && !was_interrupted)
            || !self.interrupt.is_cancelled();
        self.coordinator.end(&ticket.id, conclusion).await?;
        Ok(if is_finished { Some(ticket.id) } else { None })
    }

    /// Makes ready for an episode: waits for lost peers, revives the agent if need be, and runs the reset.
    async fn prepare(&self) -> Result<(), Error> {
        self.coordinator.await_peers().await;
        let ending = self.last_ending.take();
        // Few MCP clients start a stdio server again, so one `disconnect` would otherwise spoil every later episode.
        if self.is_alone && self.coordinator.has_cut_a_lasting_wrapper() {
            if self.environment.restart().await? {
                self.overruns.borrow_mut().clear();
            }
        } else if ending != Ending::Finished {
            // An agent that overran may still be at work. It can be replaced only if no other episode is using it.
            let force_restart = ending == Ending::Timeout && self.is_alone;
            let was_restarted = self.environment.recover(force_restart).await?;
            if was_restarted {
                self.overruns.borrow_mut().clear();
            }
        }
        self.environment.reset().await
    }

    /// Gives the agent each input in turn and records its replies, until they run out or it fails.
    async fn converse(&self, scenario: &Scenario, ticket: &Ticket, inputs: Vec<Json>) -> Result<Conclusion, Error> {
        if let Some(watched) = self.watched {
            return watched.play(self.coordinator, ticket, inputs).await;
        }
        let Environment { timeout, driver, .. } = self.environment;
        let id = &ticket.id;
        let mut connection = driver.connection(scenario.profile() == Profile::Conversational);
        for (turn, input) in inputs.into_iter().enumerate() {
            if turn > 0 {
                self.coordinator.checkpoint(id).await?;
            }
            self.coordinator.input(id, input.clone()).await?;
            let outlasts_a_hang_up = connection.outlasts_a_hang_up();
            // The future owns all that it needs, because after a timeout it may outlive the episode.
            let ticket = ticket.clone();
            let scenario = scenario.id.clone();
            let mut reply = Box::pin(async move {
                let input = TurnInput { ticket: &ticket, scenario: &scenario, content: &input };
                connection.send(&input).await.map(|reply| (reply, connection))
            });
            let (ending, error) = match tokio::time::timeout(*timeout, &mut reply).await {
                Ok(Ok((reply, same_connection))) => {
                    connection = same_connection;
                    self.coordinator.output(id, reply).await?;
                    continue;
                }
                Ok(Err(Failure::Agent(error))) => (Ending::Error, error),
                Ok(Err(Failure::Setup(error))) => return Err(self.environment.error(&error)),
                Err(_) => {
                    if outlasts_a_hang_up && tokio::time::timeout(OVERTIME.min(*timeout), &mut reply).await.is_err() {
                        let wait = tokio::spawn(async move { drop(reply.await) });
                        self.overruns.borrow_mut().push(AbortOnDropHandle::new(wait));
                    }
                    (Ending::Timeout, format!("no answer came within {}", document::Duration(*timeout)))
                }
            };
            return Ok(Conclusion { ending, error: Some(error), console: None });
        }
        Ok(Conclusion::default())
    }
}
