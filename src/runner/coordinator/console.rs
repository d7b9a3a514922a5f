//! Completes the evidence of a watched command with what it read and printed.
//!
//! Its input is recorded only if no relay saw one. The judge then takes the dialogue from the model's traffic, and what
//! the command printed is recorded only where it says something else.

use seamline_core::json::Json;
use seamline_judge::episode::Episode;

use super::printed::own_words;
use super::{EpisodeCoordinator, RunningEpisode};
use crate::Error;
use crate::campaign::read_reply;
use crate::rubric::Utterance;

/// The gap of an episode in which no relay saw anything.
pub(crate) const NOTHING_SEEN: &str = "no request to a model and no call was seen";

/// What passed between a watched command and its user, as far as that was kept.
#[derive(Debug, Default)]
pub(crate) struct Console {
    /// What it was given, unless that is on record.
    pub input: Option<Json>,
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
        // Ctrl-C is the usual way to leave a chat, and cuts nothing short if the agent was waiting for its user.
        if console.was_interrupted && !has_last_word(&seen) {
            episode.stream.record_gap("the command was interrupted while the agent was at work");
            return Ok(());
        }
        let masker = episode.stream.masker();
        let printed = match read_reply(&console.output) {
            Json::String(text) if seen.has_model_traffic() => {
                read_reply(&own_words(&masker.mend(&text), &seen, masker))
            }
            Json::String(text) => Json::String(masker.mend(&text)),
            structured => structured,
        };
        if seen.inputs.is_empty()
            && let Some(input) = console.input
        {
            episode.record_utterance(Utterance::User(input)).await?;
        }
        let has_own_words = printed.as_str() != Some("");
        // Graders read the dialogue, which only the relay has seen.
        if episode.dialogue.is_empty() {
            episode.dialogue = dialogue_of(seen);
        } else if !has_own_words && episode.dialogue.iter().all(|said| matches!(said, Utterance::User(_))) {
            episode.dialogue.extend(seen.outputs.last().map(|reply| Utterance::Agent(reply.content.clone())));
        }
        if has_own_words {
            episode.record_utterance(Utterance::Agent(printed)).await?;
        }
        Ok(())
    }
}

fn dialogue_of(seen: Episode) -> Vec<Utterance> {
    let inputs = seen.inputs.into_iter().map(|input| (input.at.order(), Utterance::User(input.content)));
    let outputs = seen.outputs.into_iter().map(|output| (output.at.order(), Utterance::Agent(output.content)));
    let mut said: Vec<_> = inputs.chain(outputs).collect();
    said.sort_by_key(|(order, _)| *order);
    said.into_iter().map(|(_, utterance)| utterance).collect()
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
