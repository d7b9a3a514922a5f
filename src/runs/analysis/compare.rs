//! One run against another, checkpoint by checkpoint.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::{IntoParallelRefIterator, ParallelIterator};
use seamline_judge::{Code, Level, Stage, Status, Verdict};
use serde::Serialize;

use super::{Case, CaseKey, LoadedRun, Parity, Sample, Tally, Traits};
use crate::EpisodeReader;

/// A pass rate has changed if chance alone would change it as much with less than this probability.
const SIGNIFICANCE: f64 = 0.05;

/// How a candidate differs from a baseline. This is the JSON output.
#[derive(Debug, Serialize)]
pub struct Comparison {
    /// The baseline's id.
    pub baseline: String,
    /// The candidate's id.
    pub candidate: String,
    /// How many checkpoints regressed.
    pub regressions: usize,
    /// How many of the baseline's checkpoints the candidate did not play.
    pub missing: usize,
    /// Whether the two runs behave alike.
    pub parity: Parity,
    /// Every checkpoint of either run, the worst change first.
    pub checkpoints: Vec<ComparedCheckpoint>,
}

/// One checkpoint of one case, on both sides.
#[derive(Debug, Serialize)]
pub struct ComparedCheckpoint {
    /// The case.
    pub case: CaseKey,
    /// The checkpoint's number, from 1.
    pub checkpoint: usize,
    /// How the checkpoint changed.
    pub change: CheckpointChange,
    /// The checkpoint's repeats in the baseline.
    pub baseline: Tries,
    /// The checkpoint's repeats in the candidate.
    pub candidate: Tries,
}

/// The repeats of one checkpoint on one side.
#[derive(Debug, Default, Serialize)]
pub struct Tries {
    /// How many repeats there were.
    pub episodes: usize,
    /// How many passed.
    pub passed: usize,
    /// The stages that kept any repeat from passing.
    pub stages: BTreeSet<Stage>,
    /// The codes that kept any repeat from passing.
    pub codes: BTreeSet<Code>,
    /// The same repeats, with the independent tries counted apart.
    #[serde(skip)]
    tally: Tally,
}

/// What became of a checkpoint, the worst first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckpointChange {
    /// The candidate fails with a new code, or more often than chance explains.
    Regressed,
    /// The candidate did not play the checkpoint.
    Missing,
    /// The candidate no longer fails with some code, or fails less often than chance explains.
    Improved,
    /// Only the candidate has the checkpoint, and passes it.
    Added,
    /// None of these.
    Same,
}

impl Comparison {
    /// Compares `candidate` with `baseline`.
    pub fn of(baseline: &LoadedRun, candidate: &LoadedRun) -> Self {
        let mut cases = BTreeMap::<CaseKey, [Vec<&Verdict>; 2]>::new();
        for (side, run) in [baseline, candidate].into_iter().enumerate() {
            for Case { key, verdicts } in Case::all(&run.results.judgement.episodes) {
                cases.entry(key).or_default()[side] = verdicts;
            }
        }
        let mut checkpoints: Vec<_> =
            cases.iter().flat_map(|(case, sides)| ComparedCheckpoint::all(case, sides)).collect();
        checkpoints.sort_by_key(|compared| compared.change);

        let samples: Vec<_> = cases
            .par_iter()
            .map(|(case, [before, after])| Sample {
                case: case.to_string(),
                sides: [traits_of_each(before, baseline), traits_of_each(after, candidate)],
            })
            .collect();
        let mut parity = Parity::of(&samples);
        if cases.values().flatten().flatten().any(|verdict| verdict.is_replayed()) {
            parity.message += " Replays are left out, since a replay is no independent try.";
        }
        let count = |change| checkpoints.iter().filter(|compared| compared.change == change).count();
        Self {
            baseline: baseline.results.run.clone(),
            candidate: candidate.results.run.clone(),
            regressions: count(CheckpointChange::Regressed),
            missing: count(CheckpointChange::Missing),
            parity,
            checkpoints,
        }
    }

    /// The cases that have a checkpoint with this `change`.
    pub fn cases(&self, change: CheckpointChange) -> BTreeSet<&CaseKey> {
        self.checkpoints.iter().filter(|compared| compared.change == change).map(|compared| &compared.case).collect()
    }
}

impl ComparedCheckpoint {
    /// Each checkpoint of `case`. `sides` holds the baseline's verdicts and then the candidate's.
    fn all(case: &CaseKey, sides: &[Vec<&Verdict>; 2]) -> impl Iterator<Item = Self> {
        let turns = sides.iter().flatten().map(|verdict| verdict.checkpoints.len()).max().unwrap_or(0);
        (0..turns).map(|turn| {
            let [baseline, candidate] = sides.each_ref().map(|verdicts| Tries::at(turn, verdicts));
            let change = if candidate.episodes == 0 {
                CheckpointChange::Missing
            } else if candidate.is_worse_than(&baseline) {
                CheckpointChange::Regressed
            } else if baseline.episodes == 0 {
                CheckpointChange::Added
            } else if baseline.is_worse_than(&candidate) {
                CheckpointChange::Improved
            } else {
                CheckpointChange::Same
            };
            Self { case: case.clone(), checkpoint: turn + 1, change, baseline, candidate }
        })
    }
}

impl Tries {
    fn at(turn: usize, verdicts: &[&Verdict]) -> Self {
        let mut tries = Self::default();
        for verdict in verdicts {
            let Some(checkpoint) = verdict.checkpoints.get(turn) else { continue };
            let counted = || checkpoint.findings.iter().filter(|finding| finding.level != Level::Warning);
            tries.tally.add(verdict, checkpoint.stages.values().all(|status| *status <= Status::Passed));
            tries.stages.extend(counted().map(|finding| finding.stage));
            tries.codes.extend(counted().map(|finding| finding.code));
        }
        Self { episodes: tries.tally.episodes, passed: tries.tally.passed, ..tries }
    }

    fn is_worse_than(&self, other: &Self) -> bool {
        !self.codes.is_subset(&other.codes) || self.chance_of_so_few(other) < SIGNIFICANCE
    }

    /// Fisher's exact test: the chance of at most these passes, if all passes fell on the two sides at random.
    fn chance_of_so_few(&self, other: &Self) -> f64 {
        let (own, other) = (self.tally, other.tally);
        let passes = own.passed_tries + other.passed_tries;
        let mut ln_factorials = vec![0.0];
        for n in 1..=own.tries + other.tries {
            ln_factorials.push(ln_factorials[n - 1] + (n as f64).ln());
        }
        let ln_choose = |n: usize, k: usize| ln_factorials[n] - ln_factorials[k] - ln_factorials[n - k];
        let all = ln_choose(own.tries + other.tries, passes);
        let chance = |hits| (ln_choose(own.tries, hits) + ln_choose(other.tries, passes - hits) - all).exp();
        (passes.saturating_sub(other.tries)..=own.passed_tries).map(chance).sum()
    }
}

fn traits_of_each(verdicts: &[&Verdict], run: &LoadedRun) -> Vec<Traits> {
    verdicts.iter().filter_map(|verdict| traits(verdict, &run.evidence)).collect()
}

/// What an episode did. One that was replayed, could not be judged, or whose evidence is gone, shows nothing about parity.
fn traits(verdict: &Verdict, evidence: &EpisodeReader) -> Option<Traits> {
    let episode = evidence.episode(&verdict.id);
    if verdict.is_replayed() || verdict.status == Status::NotEvaluated || episode.sources.is_empty() {
        return None;
    }
    let mut traits: Traits = episode.observed_in_full().map(ToString::to_string).collect();
    for (checkpoint, number) in verdict.checkpoints.iter().zip(1..) {
        let failures = checkpoint.findings.iter().filter(|finding| finding.level == Level::Failed);
        traits.extend(failures.map(|finding| format!("{} at checkpoint {number}", finding.code)));
    }
    Some(traits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_exact_test_gives_fishers_figures_for_the_tea_tasting() {
        let tries =
            |passed| Tries { tally: Tally { episodes: 4, passed, tries: 4, passed_tries: passed }, ..Tries::default() };
        assert!((tries(0).chance_of_so_few(&tries(4)) - 1.0 / 70.0).abs() < 1e-9);
        assert!((tries(1).chance_of_so_few(&tries(3)) - 17.0 / 70.0).abs() < 1e-9);
    }
}
