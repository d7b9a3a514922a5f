//! What a run took from recordings, and what that spared, for a terminal.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::{self, Display};

use seamline_judge::{ModelUsage, Verdict};

use super::{Harmless, counted};
use crate::analysis::{Judgement, Results};

/// The most inexact matches, and the most unused entries, that are shown.
const MOST_NOTES: usize = 5;

/// Displays how many episodes were replayed or forked, the model calls spent and spared, the inexact matches and the
/// unused entries. Of a live run it displays nothing, unless that is a sweep, whose model calls it counts.
pub struct ReplaySummary<'a>(pub &'a Results);

impl Display for ReplaySummary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_replays(f, &self.0.judgement, !self.0.sweep.is_empty())
    }
}

pub(super) fn write_replays(f: &mut fmt::Formatter<'_>, judgement: &Judgement, is_sweep: bool) -> fmt::Result {
    let Judgement { episodes, summary } = judgement;
    let all = counted(summary.episodes, "episode");
    let replayed = episodes.iter().filter(|verdict| verdict.is_replayed()).count();
    if replayed > 0 {
        writeln!(f, "Replayed from a cassette: {replayed} of {all}")?;
    }
    let forked = episodes.iter().filter(|verdict| verdict.is_forked()).count();
    if forked > 0 {
        writeln!(f, "Forked from a clean episode: {forked} of {all}")?;
    }
    if let Some(usage) = summary.model.filter(|_| is_sweep || replayed + forked > 0) {
        writeln!(f, "{}", model_calls(usage))?;
    }
    let replays = || episodes.iter().filter_map(|verdict| verdict.replay.as_ref());
    write_notes(f, "Inexact matches", replays().flat_map(|replay| &replay.inexact))?;
    // A miss leaves all the later entries unused, which says nothing new.
    write_notes(f, "Unused entries", replays().filter(|replay| replay.missed == 0).flat_map(|replay| &replay.unused))
}

/// "replayed" or "forked", if the episode was.
pub(super) fn how_played(verdict: &Verdict) -> Option<&'static str> {
    if verdict.is_replayed() {
        Some("replayed")
    } else if verdict.is_forked() {
        Some("forked")
    } else {
        None
    }
}

fn model_calls(usage: ModelUsage) -> String {
    let part = |calls, how, tokens| format!("{} {how} ({} tokens)", with_commas(calls), with_commas(tokens));
    let mut line = format!("Model calls: {}", part(usage.spent_calls, "spent", usage.spent_tokens));
    if usage.spared_calls > 0 {
        line += &format!(", {}", part(usage.spared_calls, "spared", usage.spared_tokens));
    }
    line
}

/// Writes each note once, with the number of episodes that have it. The most common comes first.
fn write_notes<'a>(f: &mut fmt::Formatter<'_>, heading: &str, notes: impl Iterator<Item = &'a String>) -> fmt::Result {
    let mut counts = BTreeMap::<_, usize>::new();
    for note in notes {
        *counts.entry(note).or_default() += 1;
    }
    if counts.is_empty() {
        return Ok(());
    }
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|&(_, episodes)| Reverse(episodes));
    writeln!(f, "{heading}:")?;
    for &(note, episodes) in counts.iter().take(MOST_NOTES) {
        writeln!(f, "  - {} ({})", Harmless(note), counted(episodes, "episode"))?;
    }
    if counts.len() > MOST_NOTES {
        writeln!(f, "  and {} more", counts.len() - MOST_NOTES)?;
    }
    Ok(())
}

/// "3,600".
fn with_commas(number: u64) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", with_commas(number / 1000), number % 1000) }
}
