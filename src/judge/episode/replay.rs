//! The requests of an episode that were looked up in a recording, and never reached their upstream.

use seamline_core::json::Json;
use seamline_core::record::{Origin, ReplayOutcome};

use super::dialogue::echoes;
use super::{Episode, RecordRef};

/// What a relay did with one such request, or which recorded requests it was never asked for.
#[allow(missing_docs)]
pub struct Replay {
    pub at: RecordRef,
    pub outcome: ReplayOutcome,
    /// The differences that were tolerated, the reason for a miss, or the unused entries.
    pub notes: Vec<String>,
}

impl Episode {
    /// Whether a cassette stood in for an upstream. Such an episode is no independent try.
    pub fn is_replayed(&self) -> bool {
        self.replays.iter().any(|replay| !matches!(replay.outcome, ReplayOutcome::Fork | ReplayOutcome::Unused))
    }

    /// Whether the episode took as long as it would for a user. A recorded reply comes at once.
    pub fn ran_in_real_time(&self) -> bool {
        self.replays_of(ReplayOutcome::Unused).count() == self.replays.len()
    }

    /// The `replay` records that have `outcome`, in order.
    pub fn replays_of(&self, outcome: ReplayOutcome) -> impl Iterator<Item = &Replay> {
        self.replays.iter().filter(move |replay| replay.outcome == outcome)
    }

    /// The first request that the cassette had no answer to.
    pub fn first_miss(&self) -> Option<&Replay> {
        self.replays_of(ReplayOutcome::Miss).next()
    }

    /// Whether a request missed in `turn` or before it. What the agent leaves undone is then not its own doing.
    pub(crate) fn has_missed_by(&self, turn: usize) -> bool {
        self.first_miss().is_some_and(|miss| miss.at.turn <= turn)
    }

    /// Whether a cassette answered in place of a tool, which then left nothing in the state.
    pub(crate) fn has_replayed_tools(&self) -> bool {
        self.replays_of(ReplayOutcome::Cassette).any(|replay| replay.at.source.origin.vouches_for_results())
    }
}

/// Puts the `replay` records in order, and drops the lines in which the program only printed why a request missed. That
/// reason quotes the conversation, and would be read as the agent's own claims.
pub(super) fn settle(episode: &mut Episode) {
    episode.replays.sort_by_key(|replay| replay.at.order());
    let Some(miss) = episode.first_miss() else { return };
    let last_miss = episode.replays_of(ReplayOutcome::Miss).last().unwrap_or(miss);
    let reasons: Vec<_> = miss.notes.iter().chain(&last_miss.notes).cloned().collect();
    let is_reason = |line: &str| reasons.iter().any(|reason| echoes(line, reason));
    for output in episode.outputs.iter_mut().filter(|output| output.at.source.origin == Origin::Runner) {
        if let Some(printed) = output.content.as_str() {
            let kept: Vec<_> = printed.lines().filter(|line| !is_reason(line)).collect();
            output.content = Json::String(kept.join("\n"));
        }
    }
}
