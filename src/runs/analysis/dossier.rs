//! A run, opened: its verdicts with the evidence and the catalog that they came from.

use seamline_catalog::{Catalog, Scenario};
use serde::Deserialize;
use wildmatch::WildMatch;

use super::{Judgement, Results, Robustness};
use crate::EpisodeReader;

/// All that is known of one run.
pub struct LoadedRun {
    /// What it found.
    pub results: Results,
    /// What it recorded.
    pub evidence: EpisodeReader,
    /// What it expected, masked. It is empty if there was none.
    pub catalog: Catalog,
    /// Why its verdicts no longer stand, if they do not.
    pub damage: Option<Damage>,
}

/// What has become of a run since it was judged.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Damage {
    /// This stream is not what its writer wrote.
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
    /// Their ids, where `*` stands for any text.
    pub scenarios: Vec<String>,
    /// Tags, of which they must have one.
    pub tags: Vec<String>,
}

impl LoadedRun {
    /// The ids of the scenarios that `selection` picks, played or not. One that it names in vain stands as written.
    pub fn select<'a>(&'a self, selection: &'a Selection) -> Vec<&'a str> {
        let listed = self.catalog.scenarios.iter().map(|scenario| (&*scenario.id, Some(scenario)));
        let played = self.results.judgement.summary.scenarios.keys().map(|id| (&**id, None));
        let mut known = std::collections::BTreeMap::from_iter(played);
        known.extend(listed);
        let picked = known.iter().filter(|(id, scenario)| selection.picks(id, **scenario)).map(|(id, _)| *id);
        let in_vain = selection.scenarios.iter().filter(|name| !known.keys().any(|id| names(name, id)));
        picked.chain(in_vain.map(String::as_str)).collect()
    }

    /// Forgets all but the scenarios that `selection` picks.
    pub fn narrow(&mut self, selection: &Selection) {
        let kept: std::collections::BTreeSet<_> = self.select(selection).into_iter().map(str::to_owned).collect();
        let mut verdicts = std::mem::take(&mut self.results.judgement.episodes);
        verdicts.retain(|verdict| verdict.scenario.as_ref().is_some_and(|id| kept.contains(id)));
        self.catalog.scenarios.retain(|scenario| kept.contains(&scenario.id));
        self.results.sweep.retain(|cell| kept.contains(&cell.scenario));
        self.results.robustness = Robustness::of(&verdicts);
        self.results.judgement = Judgement::new(verdicts);
    }
}

impl Selection {
    /// Whether it picks the scenario called `id`, whose entry in the catalog is `scenario`.
    pub fn picks(&self, id: &str, scenario: Option<&Scenario>) -> bool {
        let mut own = scenario.into_iter().flat_map(|scenario| &scenario.tags);
        (self.scenarios.is_empty() || self.scenarios.iter().any(|name| names(name, id)))
            && (self.tags.is_empty() || own.any(|own| self.tags.iter().any(|tag| own.eq_ignore_ascii_case(tag))))
    }
}

fn names(name: &str, id: &str) -> bool {
    name == id || WildMatch::new(name).matches(id)
}
