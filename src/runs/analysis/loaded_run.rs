//! A run in memory: its verdicts, with the evidence and the catalog that they came from.

use std::collections::{BTreeMap, BTreeSet};

use seamline_catalog::{Catalog, Scenario};
use serde::Deserialize;
use wildmatch::WildMatch;

use super::{Judgement, Results, Robustness};
use crate::EpisodeReader;

/// All that is known of one run.
pub struct LoadedRun {
    /// The run's verdicts.
    pub results: Results,
    /// The run's recorded episodes.
    pub evidence: EpisodeReader,
    /// The run's catalog, masked. It is empty if the run had none.
    pub catalog: Catalog,
    /// Why the verdicts can no longer be trusted, if they cannot.
    pub damage: Option<Damage>,
}

/// What has become of a run since it was judged.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Damage {
    /// The named stream is not what its writer wrote.
    #[error("its evidence was changed: `{0}`; see `seamline log verify`")]
    Changed(String),
    /// Something that the verdicts rest on is not there.
    #[error("{0} is gone; restore it, or judge what is left with `seamline judge --save`")]
    Lost(String),
}

/// Picks scenarios, as `seamline run` does. With neither list, it picks all.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Selection {
    /// The ids of the scenarios, where `*` stands for any text.
    pub scenarios: Vec<String>,
    /// A scenario must have one of these tags.
    pub tags: Vec<String>,
}

impl LoadedRun {
    /// The ids of the scenarios that `selection` picks, played or not.
    ///
    /// A name that matches no scenario is returned as written, so that a rule about it is not silently met.
    pub fn select<'a>(&'a self, selection: &'a Selection) -> Vec<&'a str> {
        let mut known = BTreeMap::new();
        for id in self.results.judgement.summary.scenarios.keys() {
            known.insert(id.as_str(), None);
        }
        for scenario in &self.catalog.scenarios {
            known.insert(scenario.id.as_str(), Some(scenario));
        }
        let picked = known.iter().filter(|(id, scenario)| selection.picks(id, **scenario)).map(|(id, _)| *id);
        let unmatched = selection.scenarios.iter().filter(|name| !known.keys().any(|id| matches_id(name, id)));
        picked.chain(unmatched.map(String::as_str)).collect()
    }

    /// Forgets all but the scenarios that `selection` picks.
    pub fn narrow(&mut self, selection: &Selection) {
        let kept: BTreeSet<_> = self.select(selection).into_iter().map(str::to_owned).collect();
        let mut verdicts = std::mem::take(&mut self.results.judgement.episodes);
        verdicts.retain(|verdict| verdict.scenario.as_ref().is_some_and(|id| kept.contains(id)));
        self.catalog.scenarios.retain(|scenario| kept.contains(&scenario.id));
        self.results.sweep.retain(|cell| kept.contains(&cell.scenario));
        self.results.robustness = Robustness::of(&verdicts);
        self.results.judgement = Judgement::new(verdicts);
    }
}

impl Selection {
    /// Whether this picks the scenario called `id`, whose entry in the catalog is `scenario`.
    pub(crate) fn picks(&self, id: &str, scenario: Option<&Scenario>) -> bool {
        let has_id = self.scenarios.is_empty() || self.scenarios.iter().any(|name| matches_id(name, id));
        has_id && (self.tags.is_empty() || scenario.is_some_and(|scenario| self.shares_tag_with(scenario)))
    }

    fn shares_tag_with(&self, scenario: &Scenario) -> bool {
        scenario.tags.iter().any(|own| self.tags.iter().any(|tag| own.eq_ignore_ascii_case(tag)))
    }
}

fn matches_id(pattern: &str, id: &str) -> bool {
    pattern == id || WildMatch::new(pattern).matches(id)
}
