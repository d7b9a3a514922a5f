//! Packs: a gate on a named part of the catalog.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{Facts, Gate, Rules, Ruling, Version, such_as};
use crate::analysis::{Comparison, LoadedRun, Selection, Severities};

/// A file of packs.
#[derive(Debug, Deserialize)]
pub struct Packs {
    /// The format of this file: 1.
    #[serde(default)]
    pub version: Option<Version>,
    /// By name.
    pub packs: BTreeMap<String, Pack>,
}

/// Some scenarios, and what they must show.
#[derive(Debug, Deserialize)]
pub struct Pack {
    /// For people.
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
    /// Holds its scenarios in a run against its rules. Each of them must have been played.
    pub fn apply(&self, mut dossier: LoadedRun, mut baseline: Option<LoadedRun>) -> Gate {
        let selection = Selection { scenarios: self.scenarios.clone(), tags: self.tags.clone() };
        let played = all_played(&dossier, &selection);
        baseline.iter_mut().chain([&mut dossier]).for_each(|dossier| dossier.narrow(&selection));
        let comparison = baseline.map(|baseline| Comparison::of(&baseline, &dossier));
        let facts = Facts { dossier: &dossier, comparison: comparison.as_ref(), severities: &self.severities };
        self.rules.apply(&facts, [played])
    }
}

fn all_played(dossier: &LoadedRun, selection: &Selection) -> Ruling {
    let (rule, wanted) = ("every scenario of the pack was played".to_owned(), dossier.select(selection));
    let unplayed: Vec<_> =
        wanted.iter().filter(|id| !dossier.results.judgement.summary.scenarios.contains_key(**id)).collect();
    match unplayed.len() {
        _ if wanted.is_empty() => Ruling::undecided(rule, "the run's catalog has none of them".to_owned()),
        0 => Ruling::met_if(true, rule, format!("{0} of {0}", wanted.len())),
        more => Ruling::short_of(more, rule, format!("some have no episode{}", such_as(unplayed))),
    }
}
