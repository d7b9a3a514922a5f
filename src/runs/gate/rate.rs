//! Rules on rates. They hold of each scenario, since an average hides one that always fails.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;

use serde::Deserialize;

use super::{Facts, Ruling, such_as};
use crate::analysis::rate::all_pass;
use crate::analysis::{Case, Rate, Selection, Share};

/// Each scenario passed at least this share of its episodes.
#[derive(Debug, Deserialize)]
pub(super) struct PassRate {
    min: Share,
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
    min: Share,
    #[serde(default)]
    of: Selection,
}

/// A share that some sample can show.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(try_from = "Share")]
struct Bound(Share);

/// The episodes of one scenario.
struct Tally<'a> {
    scenario: &'a str,
    passed: usize,
    episodes: usize,
}

/// The episodes of one scenario under one condition.
struct Repeats {
    name: String,
    passed: usize,
    episodes: usize,
}

impl PassRate {
    pub fn check(&self, facts: &Facts<'_>) -> Vec<Ruling> {
        for_each(&self.of, facts, &format!("passes at least {}", self.min), |rule, Tally { passed, episodes, .. }| {
            let found = format!("{passed} of {episodes}");
            match self.min_episodes.max(1).saturating_sub(episodes) {
                0 => Ruling::met_if(self.min.is_reached_by(Rate::of(passed, episodes).value), rule, found),
                more => Ruling::short_of(more, rule, found),
            }
        })
    }
}

impl LowerBound {
    pub fn check(&self, facts: &Facts<'_>) -> Vec<Ruling> {
        let Bound(min) = self.min;
        for_each(&self.of, facts, &format!("has a lower bound of {min}"), |rule, Tally { passed, episodes, .. }| {
            let rate = Rate::of(passed, episodes);
            let found = format!("{passed} of {episodes} ({rate})");
            let would_do = |more: &usize| episodes + more > 0 && Rate::of(passed + more, episodes + more).low >= min.0;
            match (0..).take_while(|_| rate.high >= min.0).find(would_do) {
                Some(more @ 1..) => Ruling::short_of(more, rule, found),
                more => Ruling::met_if(more.is_some(), rule, found),
            }
        })
    }
}

impl PassHatK {
    pub fn check(&self, facts: &Facts<'_>) -> Vec<Ruling> {
        let (k, cases) = (self.k.get(), self.cases(facts));
        let rule = format!("pass^{k} is at least {}", self.min);
        if cases.is_empty() {
            return vec![no_scenario(rule)];
        }
        let (mut short_cases, mut more_episodes, mut sum) = (Vec::new(), 0_usize, 0.0);
        for case in &cases {
            if case.episodes < k {
                short_cases.push(&case.name);
                more_episodes = more_episodes.saturating_add(k - case.episodes);
            } else {
                sum += all_pass(k, case.passed, case.episodes);
            }
        }
        if more_episodes > 0 {
            let found = format!("some cases have fewer than {k} repeats{}", such_as(short_cases));
            return vec![Ruling::short_of(more_episodes, rule, found)];
        }
        let chance = sum / cases.len() as f64;
        vec![Ruling::met_if(self.min.is_reached_by(chance), rule, format!("{:.1}%", chance * 100.0))]
    }

    /// The cases of the scenarios that the rule is about. A scenario that was not played is a case with no repeats.
    fn cases(&self, facts: &Facts<'_>) -> Vec<Repeats> {
        let judgement = &facts.dossier.results.judgement;
        let scenarios: BTreeSet<_> = facts.dossier.select(&self.of).into_iter().collect();
        let is_about_all = self.of.scenarios.is_empty() && self.of.tags.is_empty();
        let selected = judgement.episodes.iter().filter(|verdict| match &verdict.scenario {
            Some(scenario) => scenarios.contains(scenario.as_str()),
            None => is_about_all,
        });
        let mut cases = Vec::new();
        for case in Case::all(selected) {
            cases.push(Repeats { name: case.key.to_string(), passed: case.passed(), episodes: case.verdicts.len() });
        }
        for scenario in scenarios {
            if !judgement.summary.scenarios.contains_key(scenario) {
                cases.push(Repeats { name: scenario.to_owned(), passed: 0, episodes: 0 });
            }
        }
        cases
    }
}

fn for_each(of: &Selection, facts: &Facts<'_>, asked: &str, rule: impl Fn(String, Tally<'_>) -> Ruling) -> Vec<Ruling> {
    let tallies = tallies(of, facts);
    if tallies.is_empty() {
        return vec![no_scenario(format!("each scenario {asked}"))];
    }
    tallies.into_iter().map(|tally| rule(format!("`{}` {asked}", tally.scenario), tally)).collect()
}

fn tallies<'a>(of: &'a Selection, facts: &Facts<'a>) -> Vec<Tally<'a>> {
    let summary = &facts.dossier.results.judgement.summary;
    let tally = |scenario| {
        let (passed, episodes) = summary.scenarios.get(scenario).map_or((0, 0), |sum| (sum.passed, sum.episodes));
        Tally { scenario, passed, episodes }
    };
    let mut tallies: Vec<_> = facts.dossier.select(of).into_iter().map(tally).collect();
    let episodes = summary.episodes - summary.scenarios.values().map(|sum| sum.episodes).sum::<usize>();
    if episodes > 0 && of.scenarios.is_empty() && of.tags.is_empty() {
        let passed = summary.passed - summary.scenarios.values().map(|sum| sum.passed).sum::<usize>();
        tallies.push(Tally { scenario: "no scenario", passed, episodes });
    }
    tallies
}

fn no_scenario(rule: String) -> Ruling {
    Ruling::undecided(rule, "the run has no such scenario".to_owned())
}

impl TryFrom<Share> for Bound {
    type Error = &'static str;

    fn try_from(share: Share) -> Result<Self, Self::Error> {
        let remedy = "no sample shows a lower bound of 1; write at most 0.9999, or use `pass_rate`";
        if share.0 <= 0.9999 { Ok(Self(share)) } else { Err(remedy) }
    }
}
