//! What the coordinator keeps about an episode that it is running.

use std::sync::Arc;
use std::time::Instant;

use seamline_catalog::{Catalog, Expect};
use seamline_core::record::{Body, Message};
use seamline_recorder::RunnerStream;
use tokio::sync::OwnedSemaphorePermit;
use tokio::task::AbortHandle;

use crate::Error;
use crate::grade::Leftovers;
use crate::rubric::Utterance;

/// An episode between its beginning and its end, as its runner sees it.
pub(super) struct RunningEpisode {
    pub id: String,
    /// Where its records go. Holding this also keeps a reload from restarting the relays.
    pub stream: RunnerStream,
    /// The catalog as it was when the episode began.
    pub catalog: Arc<Catalog>,
    pub scenario: Option<String>,
    /// The ids of the fault rules that are injected.
    pub faults: Vec<String>,
    pub began: Instant,
    /// The current turn, counted from 0.
    pub turn: usize,
    /// Nothing has been said since the last checkpoint.
    pub is_quiet: bool,
    /// All that has been said so far, unmasked.
    pub dialogue: Vec<Utterance>,
    /// The artifacts that were there before the episode began, which must not count as its work.
    pub leftovers: Leftovers,
    /// The task that abandons the episode if nobody ends it in time.
    pub expiry: AbortHandle,
    /// Keeps other episodes from beginning, if the mesh observes state.
    pub state_access: Option<OwnedSemaphorePermit>,
}

impl RunningEpisode {
    /// Records an input or a reply, and waits until it is in the log.
    pub(crate) async fn record_utterance(&mut self, utterance: Utterance) -> Result<(), Error> {
        match &utterance {
            Utterance::User(content) => self.stream.record(Body::Input(Message::new(&content.to_raw()))),
            Utterance::Agent(content) => self.stream.record(Body::Output(Message::new(&content.to_raw()))),
        }
        self.dialogue.push(utterance);
        self.is_quiet = false;
        Ok(self.stream.committed().await?)
    }

    /// What is to be checked at the end of the current turn. `is_last` is whether the episode ends with it.
    pub(super) fn expectations(&self, is_last: bool) -> Vec<&Expect> {
        let mut due = Vec::new();
        let Some(scenario) = self.scenario.as_deref().and_then(|id| self.catalog.scenario(id)) else { return due };
        // An end that comes straight after a checkpoint is no turn of its own. All was due at that checkpoint.
        if is_last && self.is_quiet && self.turn > 0 {
            return due;
        }
        if let Some(checkpoint) = scenario.checkpoints.get(self.turn) {
            due.push(&checkpoint.expect);
        }
        // The scenario's own expectations are due at its final turn, whether a checkpoint or the end closes that.
        if is_last || self.turn + 1 >= scenario.checkpoints.len() {
            due.push(&scenario.expect);
            for rule in &scenario.faults {
                if self.faults.contains(&rule.id())
                    && let Some(expect) = rule.expect.as_deref()
                {
                    due.push(expect);
                }
            }
        }
        due
    }
}
