//! Rules on pass rates. They apply to each scenario by itself, since an average hides one that always fails.
//!
//! The rates are of the independent tries. A replay adds nothing to them, and one that did not pass breaks the rule.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroUsize;

use serde::Deserialize;

use super::{Facts, RuleResult, such_as};
use crate::analysis::rate::all_pass;
use crate::analysis::{Case, Proportion, Rate, Selection, Tally};

/// Each scenario passed at least this share of its episodes.
#[derive(Debug, Deserialize)]
pub(super) struct PassRate {
    min: Proportion,
    #[serde(default)]
    min_episodes: usize,
    #[serde(default)]
    of: Selection,
}

/// The lower end of each scenario's 95% Wilson range is at least this.
#[derive(Debug, Deserialize)]
pub(super) struct LowerBound {
    min: Bound,
    #[serde(default)]
    of: Selection,
}

/// The chance that `k` repeats of one scenario under one condition all pass is, on average, at least this.
#[derive(Debug, Deserialize)]
pub(super) struct PassHatK {
    k: NonZeroUsize,
    min: Proportion,
    #[serde(default)]
    of: Selection,
}

/// A lower bound that a finite sample can reach, which 1 is not.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(try_from = "Proportion")]
struct Bound(Proportion);

/// The episodes of one scenario.
struct ScenarioCount<'a> {
    scenario: &'a str,
    tally: Tally,
}

/// The episodes of one scenario under one condition.
struct Repeats {
    name: String,
    tally: Tally,
}

impl PassRate {
    pub(super) fn check(&self, facts: &Facts<'_>) -> Vec<RuleResult> {
        check_each_scenario(&self.of, facts, &format!("passes at least {}", self.min), |rule, tally| {
            let Tally { passed_tries: passed, tries, .. } = tally;
            if tries == 0 && tally.episodes > 0 && self.min_episodes == 0 {
                return RuleResult::met_if(true, rule, format!("{0} of {0} replays", tally.episodes));
            }
            let found = format!("{passed} of {tries}{}", without_replays(tally.replays()));
            match self.min_episodes.max(1).saturating_sub(tries) {
                0 => RuleResult::met_if(self.min.is_reached_by(Rate::of(passed, tries).value), rule, found),
                more => RuleResult::short_of(more, rule, found),
            }
        })
    }
}

impl LowerBound {
    pub(super) fn check(&self, facts: &Facts<'_>) -> Vec<RuleResult> {
        let Bound(min) = self.min;
        check_each_scenario(&self.of, facts, &format!("has a lower bound of {min}"), |rule, tally| {
            let Tally { passed_tries: passed, tries: episodes, .. } = tally;
            let rate = Rate::of(passed, episodes);
            let range = tally.rate().map(|rate| format!(" ({rate})")).unwrap_or_default();
            let found = format!("{passed} of {episodes}{range}{}", without_replays(tally.replays()));
            if rate.high < min.0 {
                return RuleResult::met_if(false, rule, found);
            }
            // The bound is within the range, so enough further passes would reach it.
            let mut more = 0;
            while episodes + more == 0 || Rate::of(passed + more, episodes + more).low < min.0 {
                more += 1;
            }
            if more == 0 { RuleResult::met_if(true, rule, found) } else { RuleResult::short_of(more, rule, found) }
        })
    }
}

impl PassHatK {
    pub(super) fn check(&self, facts: &Facts<'_>) -> Vec<RuleResult> {
        let k = self.k.get();
        let cases = self.cases(facts);
        let rule = format!("pass^{k} is at least {}", self.min);
        if cases.is_empty() {
            return vec![no_scenario(rule)];
        }
        let failed_replays = cases.iter().map(|case| case.tally.failed_replays()).sum();
        if failed_replays > 0 {
            return vec![broken_by_replays(rule, failed_replays)];
        }
        let mut short_cases = Vec::new();
        let mut more_episodes = 0_usize;
        let mut sum = 0.0;
        for case in &cases {
            if case.tally.tries < k {
                short_cases.push(&case.name);
                more_episodes = more_episodes.saturating_add(k - case.tally.tries);
            } else {
                sum += all_pass(k, case.tally.passed_tries, case.tally.tries);
            }
        }
        if more_episodes > 0 {
            let left_out = without_replays(cases.iter().map(|case| case.tally.replays()).sum());
            let found = format!("some cases have fewer than {k} repeats{left_out}{}", such_as(short_cases));
            return vec![RuleResult::short_of(more_episodes, rule, found)];
        }
        let chance = sum / cases.len() as f64;
        vec![RuleResult::met_if(self.min.is_reached_by(chance), rule, format!("{:.1}%", chance * 100.0))]
    }

    /// The cases of the scenarios that the rule is about. A scenario that was not played is a case with no repeats.
    fn cases(&self, facts: &Facts<'_>) -> Vec<Repeats> {
        let judgement = &facts.run.results.judgement;
        let scenarios: BTreeSet<_> = facts.run.select(&self.of).into_iter().collect();
        let is_about_all = self.of.scenarios.is_empty() && self.of.tags.is_empty();
        let selected = judgement.episodes.iter().filter(|verdict| match &verdict.scenario {
            Some(scenario) => scenarios.contains(scenario.as_str()),
            None => is_about_all,
        });
        let mut cases = Vec::new();
        for case in Case::all(selected) {
            cases.push(Repeats { name: case.key.to_string(), tally: Tally::of(case.verdicts) });
        }
        for scenario in scenarios {
            if !judgement.summary.scenarios.contains_key(scenario) {
                cases.push(Repeats { name: scenario.to_owned(), tally: Tally::default() });
            }
        }
        cases
    }
}

/// Checks `rule` on each scenario that `of` picks. `asked` follows the scenario's name in the rule's description.
fn check_each_scenario(
    of: &Selection,
    facts: &Facts<'_>,
    asked: &str,
    rule: impl Fn(String, Tally) -> RuleResult,
) -> Vec<RuleResult> {
    let scenario_counts = scenario_counts(of, facts);
    if scenario_counts.is_empty() {
        return vec![no_scenario(format!("each scenario {asked}"))];
    }
    let check = |ScenarioCount { scenario, tally }| match tally.failed_replays() {
        0 => rule(format!("`{scenario}` {asked}"), tally),
        failed => broken_by_replays(format!("`{scenario}` {asked}"), failed),
    };
    scenario_counts.into_iter().map(check).collect()
}

/// The counts of each scenario that `of` picks. If it picks all, the episodes with no scenario count as one more.
fn scenario_counts<'a>(of: &'a Selection, facts: &Facts<'a>) -> Vec<ScenarioCount<'a>> {
    let mut tallies = BTreeMap::<_, Tally>::new();
    for verdict in &facts.run.results.judgement.episodes {
        tallies.entry(verdict.scenario.as_deref()).or_default().add(verdict, verdict.passed);
    }
    let count = |scenario| ScenarioCount { scenario, tally: tallies.get(&Some(scenario)).copied().unwrap_or_default() };
    let mut scenario_counts: Vec<_> = facts.run.select(of).into_iter().map(count).collect();
    if let Some(&tally) = tallies.get(&None)
        && of.scenarios.is_empty()
        && of.tags.is_empty()
    {
        scenario_counts.push(ScenarioCount { scenario: "no scenario", tally });
    }
    scenario_counts
}

/// The words to put after a count that leaves out some `replays`.
fn without_replays(replays: usize) -> String {
    if replays == 0 { String::new() } else { format!(" (a replay is no independent try, so {replays} left out)") }
}

fn broken_by_replays(rule: String, failed: usize) -> RuleResult {
    RuleResult::met_if(false, rule, format!("{failed} of the replays did not pass"))
}

fn no_scenario(rule: String) -> RuleResult {
    RuleResult::undecided(rule, "the run has no such scenario".to_owned())
}

impl TryFrom<Proportion> for Bound {
    type Error = &'static str;

    fn try_from(share: Proportion) -> Result<Self, Self::Error> {
        let remedy = "no sample shows a lower bound of 1; write at most 0.9999, or use `pass_rate`";
        if share.0 <= 0.9999 { Ok(Self(share)) } else { Err(remedy) }
    }
}
