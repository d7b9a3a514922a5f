//! How verdicts differ with the condition that an episode was played under.

use std::collections::BTreeMap;

use seamline_judge::{Status, Verdict};
use serde::{Deserialize, Serialize};

use super::{ScenarioSummary, Tally};

/// A run's verdicts by scenario, by perturbation and by fault.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Robustness {
    /// Whether each scenario passes, fails or is flaky.
    pub scenarios: BTreeMap<String, Stability>,
    /// The episodes with no perturbation and no fault.
    pub plain: Option<ScenarioSummary>,
    /// The episodes under each perturbation.
    pub perturbations: BTreeMap<String, ScenarioSummary>,
    /// The episodes under each fault. The faults of a sweep are grouped by kind.
    pub faults: BTreeMap<String, ScenarioSummary>,
}

/// How a scenario went, from the best to the worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stability {
    /// Every episode passed.
    Pass,
    /// None failed, and some could not be judged.
    NotEvaluated,
    /// Wherever the scenario failed, it also passed under the same condition.
    Flaky,
    /// Under some condition the scenario failed and never passed, or a replay of it failed.
    Fail,
}

impl Robustness {
    /// Sorts `verdicts` by their conditions.
    pub fn of(verdicts: &[Verdict]) -> Self {
        let mut cases = BTreeMap::<_, Vec<_>>::new();
        let mut plain = Vec::new();
        let mut perturbations = BTreeMap::<_, Vec<_>>::new();
        let mut faults = BTreeMap::<_, Vec<_>>::new();
        for verdict in verdicts {
            if let Some(scenario) = &verdict.scenario {
                cases.entry((scenario, &verdict.variant, &verdict.faults)).or_default().push(verdict);
            }
            if let Some(variant) = &verdict.variant {
                perturbations.entry(variant.as_str()).or_default().push(verdict);
            } else if verdict.faults.is_empty() {
                plain.push(verdict);
            }
            for id in &verdict.faults {
                // The id of a sweep's fault begins with its kind and a colon.
                let kind = id.split(':').next().unwrap_or(id);
                faults.entry(kind).or_default().push(verdict);
            }
        }

        // A scenario is as bad as its worst case.
        let mut scenarios = BTreeMap::new();
        for ((scenario, ..), repeats) in cases {
            let worst = scenarios.entry(scenario.clone()).or_insert(Stability::Pass);
            *worst = Stability::of(&repeats).max(*worst);
        }
        Self {
            scenarios,
            plain: if plain.is_empty() { None } else { Some(summarise(&plain)) },
            perturbations: summarise_each(perturbations),
            faults: summarise_each(faults),
        }
    }
}

impl Stability {
    /// How the repeats of one case went.
    pub(super) fn of(tries: &[&Verdict]) -> Self {
        let any = |status| tries.iter().any(|verdict| verdict.status == status);
        // A replay shows nothing about chance, so it makes no case flaky.
        let has_failed_replay = tries.iter().any(|verdict| verdict.is_replayed() && verdict.status == Status::Failed);
        let may_be_chance = !has_failed_replay && Tally::of(tries.iter().copied()).passed_tries > 0;
        match (any(Status::Failed), may_be_chance) {
            (true, true) => Self::Flaky,
            (true, false) => Self::Fail,
            _ if tries.iter().all(|verdict| verdict.passed) => Self::Pass,
            _ => Self::NotEvaluated,
        }
    }
}

fn summarise(verdicts: &[&Verdict]) -> ScenarioSummary {
    ScenarioSummary::of(Tally::of(verdicts.iter().copied()))
}

fn summarise_each(groups: BTreeMap<&str, Vec<&Verdict>>) -> BTreeMap<String, ScenarioSummary> {
    groups.into_iter().map(|(name, verdicts)| (name.to_owned(), summarise(&verdicts))).collect()
}
