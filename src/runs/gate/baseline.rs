//! Rules that compare a run with a baseline.

use serde::Deserialize;

use super::{Facts, RuleResult, such_as};
use crate::analysis::CheckpointChange;

/// At most `max` checkpoints regressed.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Regressions {
    max: usize,
    /// The run may leave out cases that the baseline has.
    allow_missing: bool,
}

/// The run and the baseline behave alike (SE-06).
#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Parity {
    Required,
}

impl Regressions {
    pub(super) fn check(&self, facts: &Facts<'_>) -> Vec<RuleResult> {
        let rule = match self.max {
            0 => "no checkpoint regressed".to_owned(),
            max => format!("at most {max} checkpoints regressed"),
        };
        let Some(comparison) = facts.comparison else { return vec![no_baseline(rule)] };
        let is_met = comparison.regressions <= self.max;
        let missing = comparison.cases(CheckpointChange::Missing);
        if is_met && !missing.is_empty() && !self.allow_missing {
            let more = missing.len();
            let names = such_as(missing);
            return vec![RuleResult::short_of(
                more,
                rule,
                format!("the baseline has cases that were not played{names}"),
            )];
        }
        let verdicts = facts.run.results.judgement.episodes.iter();
        let unjudged: Vec<_> = verdicts.filter(|one| one.has_unevaluated()).map(|one| &one.id).collect();
        if is_met && !unjudged.is_empty() {
            return vec![RuleResult::undecided(rule, format!("some episodes were not evaluated{}", such_as(unjudged)))];
        }
        let names = such_as(comparison.cases(CheckpointChange::Regressed));
        let found = format!("{} of {}{names}", comparison.regressions, comparison.checkpoints.len());
        vec![RuleResult::met_if(is_met, rule, found)]
    }
}

impl Parity {
    pub(super) fn check(&self, facts: &Facts<'_>) -> Vec<RuleResult> {
        let rule = "parity with the baseline holds".to_owned();
        let Some(parity) = facts.comparison.map(|comparison| &comparison.parity) else {
            return vec![no_baseline(rule)];
        };
        let could_be_met_by_more = parity.more_episodes > 0 && parity.code.is_none();
        let more_episodes = if could_be_met_by_more { Some(parity.more_episodes) } else { None };
        vec![RuleResult { rule, status: parity.status, found: parity.message.clone(), more_episodes }]
    }
}

fn no_baseline(rule: String) -> RuleResult {
    RuleResult::undecided(rule, "there is no baseline; give one with `--baseline RUN`".to_owned())
}
