//! Packs: a gate on a named part of the catalog.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{Facts, Gate, RuleResult, Rules, Version, such_as};
use crate::analysis::{Comparison, LoadedRun, Selection, Severities};

/// A file of packs.
#[derive(Debug, Deserialize)]
pub struct Packs {
    /// The format of this file: 1.
    #[serde(default)]
    pub version: Option<Version>,
    /// The packs, by name.
    pub packs: BTreeMap<String, Pack>,
}

/// Some scenarios, and what they must show.
#[derive(Debug, Deserialize)]
pub struct Pack {
    /// A description for people to read.
    #[serde(default)]
    pub description: Option<String>,
    #[serde(default)]
    scenarios: Vec<String>,
    #[serde(default)]
    tags: Vec<String>,
    #[serde(default)]
    severities: Severities,
    rules: Rules,
}

impl Pack {
    /// Checks the pack's rules on its scenarios in a run. Each of those scenarios must have been played.
    pub fn apply(&self, mut run: LoadedRun, mut baseline: Option<LoadedRun>) -> Gate {
        let selection = Selection { scenarios: self.scenarios.clone(), tags: self.tags.clone() };
        let played = all_played(&run, &selection);
        if let Some(baseline) = &mut baseline {
            baseline.narrow(&selection);
        }
        run.narrow(&selection);
        let comparison = baseline.map(|baseline| Comparison::of(&baseline, &run));
        let facts = Facts { run: &run, comparison: comparison.as_ref(), severities: &self.severities };
        self.rules.apply(&facts, [played])
    }
}

fn all_played(run: &LoadedRun, selection: &Selection) -> RuleResult {
    let rule = "every scenario of the pack was played".to_owned();
    let wanted = run.select(selection);
    if wanted.is_empty() {
        return RuleResult::undecided(rule, "the run's catalog has none of them".to_owned());
    }
    let played = &run.results.judgement.summary.scenarios;
    let unplayed: Vec<_> = wanted.iter().filter(|id| !played.contains_key(**id)).collect();
    if unplayed.is_empty() {
        RuleResult::met_if(true, rule, format!("{0} of {0}", wanted.len()))
    } else {
        RuleResult::short_of(unplayed.len(), rule, format!("some have no episode{}", such_as(unplayed)))
    }
}
