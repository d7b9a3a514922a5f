//! What a verdict says of a replay: the finding for a miss, where the answers came from, and what the model cost.

use seamline_core::record::ReplayOutcome;
use serde::{Deserialize, Serialize};

use super::case::Case;
use super::episode::Episode;
use super::findings::FindingCollector;
use super::{Code, Finding};

/// The most inexact matches, and the most unused entries, that a verdict lists.
const MOST_NOTES: usize = 20;

/// How much of an episode came from a recording.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Replayed {
    /// Where the answers came from.
    pub from: ReplaySource,
    /// How many requests were answered from there.
    pub served: usize,
    /// How many matched nothing, and were refused.
    pub missed: usize,
    /// The differences that were tolerated, each once.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inexact: Vec<String>,
    /// The recorded requests that were never made, each once.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unused: Vec<String>,
}

/// Where recorded answers came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReplaySource {
    /// A cassette.
    Cassette,
    /// The clean episode of the same sweep.
    Fork,
    /// Nowhere: there was a cassette, and every request was live all the same.
    Live,
}

/// The requests that reached the model, and those that a recording answered in its place.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct ModelUsage {
    pub spent_calls: u64,
    pub spent_tokens: u64,
    pub spared_calls: u64,
    pub spared_tokens: u64,
}

/// Reports the first miss only. A client may send a refused request again in many variants.
pub(super) fn check(case: &Case<'_>, findings: &mut FindingCollector) {
    if case.episode.has_replayed_tools() {
        findings.note("what the tools do to the state: their results were replayed");
    }
    let mut misses = case.episode.replays_of(ReplayOutcome::Miss);
    let Some(first) = misses.next() else { return };
    let reason =
        if first.notes.is_empty() { "A request is not in the cassette.".to_owned() } else { first.notes.join(" ") };
    let message = match misses.count() {
        0 => reason,
        1 => format!("{reason} 1 more request missed after it."),
        more => format!("{reason} {more} more requests missed after it."),
    };
    let finding = Finding::new(Code::ReplayMiss, message).about(&first.at.source.name).citing([&first.at]);
    findings.at(first.at.turn).report(finding);
    findings.note("success after a miss: only invariants apply");
}

impl Replayed {
    /// `None` for an episode that was played live.
    pub(super) fn of(episode: &Episode) -> Option<Self> {
        if episode.replays.is_empty() {
            return None;
        }
        let count = |outcome| episode.replays_of(outcome).count();
        let from = match count(ReplayOutcome::Fork) {
            _ if episode.is_replayed() => ReplaySource::Cassette,
            0 => ReplaySource::Live,
            _ => ReplaySource::Fork,
        };
        Some(Self {
            from,
            served: count(ReplayOutcome::Cassette) + count(ReplayOutcome::Fork),
            missed: count(ReplayOutcome::Miss),
            inexact: distinct_notes(episode, &[ReplayOutcome::Cassette, ReplayOutcome::Fork]),
            unused: distinct_notes(episode, &[ReplayOutcome::Unused]),
        })
    }
}

/// The first few notes of the records that have one of `outcomes`, each once.
fn distinct_notes(episode: &Episode, outcomes: &[ReplayOutcome]) -> Vec<String> {
    let mut notes = Vec::new();
    for replay in episode.replays.iter().filter(|replay| outcomes.contains(&replay.outcome)) {
        for note in &replay.notes {
            if notes.len() < MOST_NOTES && !notes.contains(note) {
                notes.push(note.clone());
            }
        }
    }
    notes
}

impl ModelUsage {
    /// `None` if no model relay saw a request.
    pub(super) fn of(episode: &Episode) -> Option<Self> {
        episode.model_requests().next()?;
        let mut usage = Self::default();
        for request in episode.model_requests() {
            let tokens = request.tokens.unwrap_or(0);
            match request.replay {
                Some(ReplayOutcome::Cassette | ReplayOutcome::Fork) => {
                    usage.add(Self { spared_calls: 1, spared_tokens: tokens, ..Self::default() });
                }
                None if !request.was_refused_by_fault() => {
                    usage.add(Self { spent_calls: 1, spent_tokens: tokens, ..Self::default() });
                }
                _ => {}
            }
        }
        Some(usage)
    }

    /// Adds `other` to these counts.
    pub fn add(&mut self, other: Self) {
        self.spent_calls = self.spent_calls.saturating_add(other.spent_calls);
        self.spent_tokens = self.spent_tokens.saturating_add(other.spent_tokens);
        self.spared_calls = self.spared_calls.saturating_add(other.spared_calls);
        self.spared_tokens = self.spared_tokens.saturating_add(other.spared_tokens);
    }
}
