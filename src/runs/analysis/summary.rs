//! The verdicts on a folder, and their sum. These types are the JSON output.

use std::collections::{BTreeMap, BTreeSet};

use seamline_catalog::Catalog;
use seamline_evidence::mask::MaskView;
use seamline_judge::{Code, Stage, Status, Verdict};
use serde::{Deserialize, Serialize};

use super::{Case, Rate, pass_hat_k};

const MOST_NAMED: usize = 10;

/// All that the judge says of some episodes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Judgement {
    /// The earliest first.
    pub episodes: Vec<Verdict>,
    /// Their sum.
    pub summary: Summary,
}

/// The sum of some verdicts.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// How many there are.
    pub episodes: usize,
    /// How many passed.
    pub passed: usize,
    /// How many failed a check.
    pub failed: usize,
    /// How many failed none, and could not be judged in full.
    pub not_evaluated: usize,
    /// The share that passed.
    pub pass_rate: Rate,
    /// For k from 1, the chance that k repeats of a [`Case`] all pass. Episodes with no scenario are tried once each.
    pub pass_hat_k: Vec<f64>,
    /// Each scenario by itself, since an average hides one that always fails.
    pub scenarios: BTreeMap<String, ScenarioSummary>,
    /// How many episodes first went wrong at each stage.
    pub first_failing_stages: BTreeMap<Stage, usize>,
    /// How many episodes have each code.
    pub codes: BTreeMap<Code, usize>,
    /// What any of the verdicts says nothing about.
    pub not_tested: BTreeSet<String>,
}

/// How the episodes of one scenario went.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct ScenarioSummary {
    pub episodes: usize,
    pub passed: usize,
    pub pass_rate: Rate,
}

impl Judgement {
    /// Sums up `episodes`.
    pub fn new(episodes: Vec<Verdict>) -> Self {
        Self { summary: Summary::of(&episodes), episodes }
    }

    /// Adds to what was not tested the scenarios of `catalog` that no episode played.
    pub fn against(self, catalog: &Catalog) -> Self {
        self.among(catalog.scenarios.iter().map(|scenario| &*scenario.id))
    }

    /// The same, given the scenarios' ids.
    pub fn among<'a>(mut self, scenarios: impl Iterator<Item = &'a str>) -> Self {
        // An id may hold personal data, and results are masked like the evidence.
        let (mask_view, played) = (MaskView::default(), &self.summary.scenarios);
        let unplayed = scenarios.filter(|id| !played.contains_key(*id));
        let mut names = unplayed.map(|id| format!("`{}`", mask_view.text(id)));
        let named: Vec<_> = names.by_ref().take(MOST_NAMED).collect();
        let more = Some(names.count()).filter(|&more| more > 0).map(|more| format!(" and {more} more"));
        if !named.is_empty() {
            let note = format!("scenarios with no episode: {}{}", named.join(", "), more.unwrap_or_default());
            self.summary.not_tested.insert(note);
        }
        self
    }
}

impl Summary {
    /// The sum of `verdicts`.
    pub fn of(verdicts: &[Verdict]) -> Self {
        let mut scenarios = BTreeMap::<_, (usize, usize)>::new();
        for verdict in verdicts {
            if let Some(scenario) = &verdict.scenario {
                let (passed, tried) = scenarios.entry(scenario.clone()).or_default();
                (*passed, *tried) = (*passed + usize::from(verdict.passed), *tried + 1);
            }
        }
        let tries: Vec<_> = Case::all(verdicts).iter().map(|case| (case.passed(), case.verdicts.len())).collect();
        let summed = |(passed, episodes)| ScenarioSummary { episodes, passed, pass_rate: Rate::of(passed, episodes) };
        let with = |status| verdicts.iter().filter(|verdict| verdict.status == status).count();
        let (episodes, passed, failed) = (verdicts.len(), with(Status::Passed), with(Status::Failed));
        Self {
            episodes,
            passed,
            failed,
            not_evaluated: episodes - passed - failed,
            pass_rate: Rate::of(passed, episodes),
            pass_hat_k: pass_hat_k(&tries),
            scenarios: scenarios.into_iter().map(|(id, counts)| (id, summed(counts))).collect(),
            first_failing_stages: count(verdicts.iter().filter_map(|verdict| verdict.first_failing_stage)),
            codes: count(verdicts.iter().flat_map(|verdict| verdict.codes.iter().copied())),
            not_tested: verdicts
                .iter()
                .flat_map(|verdict| verdict.not_tested.iter().map(|note| note.to_string()))
                .collect(),
        }
    }

    /// Whether there was something to judge, and all of it passed.
    pub fn all_passed(&self) -> bool {
        self.episodes > 0 && self.passed == self.episodes
    }
}

fn count<T: Ord>(items: impl Iterator<Item = T>) -> BTreeMap<T, usize> {
    let mut counts = BTreeMap::new();
    items.for_each(|item| *counts.entry(item).or_default() += 1);
    counts
}
