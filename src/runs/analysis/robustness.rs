//! How verdicts differ with the condition that an episode was played under.

use std::collections::BTreeMap;

use seamline_judge::{Status, Verdict};
use serde::{Deserialize, Serialize};

use super::{Rate, ScenarioSummary};

/// A run's verdicts by scenario, by perturbation and by fault.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Robustness {
    /// How each scenario stands.
    pub scenarios: BTreeMap<String, Standing>,
    /// The episodes with no perturbation and no fault.
    pub plain: Option<ScenarioSummary>,
    /// Those under each perturbation.
    pub perturbations: BTreeMap<String, ScenarioSummary>,
    /// Those under each fault. A sweep's go by their kind.
    pub faults: BTreeMap<String, ScenarioSummary>,
}

/// How a scenario went, from the best to the worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    /// Every episode passed.
    Pass,
    /// None failed, and some could not be judged.
    NotEvaluated,
    /// Wherever it failed, it also passed under the same condition.
    Flaky,
    /// Under some condition it failed and never passed.
    Fail,
}

impl Robustness {
    /// Sorts `verdicts` by their conditions.
    pub fn of(verdicts: &[Verdict]) -> Self {
        let mut scenarios = BTreeMap::new();
        let conditions = group(verdicts, |verdict| {
            verdict.scenario.iter().map(|id| (id, &verdict.variant, &verdict.faults)).collect()
        });
        for ((scenario, ..), tries) in conditions {
            let standing = scenarios.entry(scenario.clone()).or_insert(Standing::Pass);
            *standing = Standing::of(&tries).max(*standing);
        }
        let kinds =
            |verdict: &Verdict| verdict.faults.iter().map(|id| id.split(':').next().unwrap_or(id).to_owned()).collect();
        let plain =
            |verdict: &Verdict| if verdict.variant.is_none() && verdict.faults.is_empty() { vec![()] } else { vec![] };
        Self {
            scenarios,
            plain: rates(verdicts, plain).into_values().next(),
            perturbations: rates(verdicts, |verdict| verdict.variant.iter().cloned().collect()),
            faults: rates(verdicts, kinds),
        }
    }
}

impl Standing {
    /// Of tries under one condition.
    pub(super) fn of(tries: &[&Verdict]) -> Self {
        let any = |status| tries.iter().any(|verdict| verdict.status == status);
        match (any(Status::Failed), any(Status::Passed)) {
            (true, true) => Self::Flaky,
            (true, false) => Self::Fail,
            _ if tries.iter().all(|verdict| verdict.passed) => Self::Pass,
            _ => Self::NotEvaluated,
        }
    }
}

fn group<'a, K: Ord>(verdicts: &'a [Verdict], keys: impl Fn(&'a Verdict) -> Vec<K>) -> BTreeMap<K, Vec<&'a Verdict>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for verdict in verdicts {
        keys(verdict).into_iter().for_each(|key| groups.entry(key).or_default().push(verdict));
    }
    groups
}

fn rates<K: Ord>(verdicts: &[Verdict], keys: impl Fn(&Verdict) -> Vec<K>) -> BTreeMap<K, ScenarioSummary> {
    let sum = |tries: Vec<&Verdict>| {
        let (episodes, passed) = (tries.len(), tries.iter().filter(|verdict| verdict.passed).count());
        ScenarioSummary { episodes, passed, pass_rate: Rate::of(passed, episodes) }
    };
    group(verdicts, keys).into_iter().map(|(key, tries)| (key, sum(tries))).collect()
}
