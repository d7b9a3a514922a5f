//! Completes the evidence of a watched command with what it read and printed, where the relays saw too little.
//!
//! A command's standard output may be a log or a screen, so it is the reply only if the model did not have the last word.

use seamline_core::record::Origin;
use seamline_judge::episode::Episode;

use super::{EpisodeCoordinator, RunningEpisode};
use crate::Error;
use crate::rubric::Utterance;

/// The gap of an episode in which no relay saw anything.
pub(crate) const NOTHING_SEEN: &str = "no request to a model and no call was seen";

/// What passed between a watched command and its user, as far as that was kept.
#[derive(Debug, Default)]
pub(crate) struct Console {
    /// What was piped to it.
    pub input: String,
    /// What it printed.
    pub output: String,
    /// Ctrl-C came while it ran.
    pub was_interrupted: bool,
}

impl EpisodeCoordinator {
    /// Records what `console` adds to the episode. The episode's calls must have been drained.
    pub(super) async fn complete(&self, episode: &mut RunningEpisode, console: Console) -> Result<(), Error> {
        let seen = self.read_back(episode).await?;
        if seen.model_calls.is_empty() && seen.calls.is_empty() {
            episode.stream.record_gap(NOTHING_SEEN);
            return Ok(());
        }
        let has_replied = has_last_word(&seen);
        // Ctrl-C is the usual way to leave a chat, and cuts nothing short if the agent was waiting for its user.
        if console.was_interrupted && !has_replied {
            episode.stream.record_gap("the command was interrupted while the agent was at work");
            return Ok(());
        }
        // What was printed over several turns cannot be told apart.
        if has_replied || seen.turns > 1 || console.output.trim().is_empty() {
            let inputs = seen.inputs.into_iter().filter(|input| input.at.source.origin != Origin::Runner);
            let mut said: Vec<_> = inputs.map(|input| (input.at.order(), Utterance::User(input.content))).collect();
            said.extend(seen.outputs.into_iter().map(|output| (output.at.order(), Utterance::Agent(output.content))));
            said.sort_by_key(|(order, _)| *order);
            // Graders read the dialogue, which the relay has recorded already.
            episode.dialogue.extend(said.into_iter().map(|(_, utterance)| utterance));
            return Ok(());
        }
        if seen.inputs.is_empty() && !console.input.trim().is_empty() {
            episode.record_utterance(Utterance::User(console.input.trim().into())).await?;
        }
        episode.record_utterance(Utterance::Agent(crate::campaign::read_reply(&console.output))).await
    }
}

/// Whether the last that the model did was to give a whole reply that asks for no call.
fn has_last_word(seen: &Episode) -> bool {
    let Some(reply) = seen.outputs.last() else { return false };
    let has_called_since = seen.calls.iter().any(|call| {
        call.at.is_in_same_stream(&reply.at) && call.closed_at.as_ref().unwrap_or(&call.at).seq > reply.at.seq
    });
    let last_request = seen.model_calls.iter().max_by_key(|request| request.at.time);
    let has_failed = last_request.is_some_and(|request| request.error.is_some() || request.fault.is_some());
    !has_called_since && !has_failed
}
