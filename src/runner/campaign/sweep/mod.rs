//! The fault sweep: tries faults on each call of a clean episode and on its model, and says how the agent took them.
//!
//! [`trials`] plans the episodes to play, with the faults that `calls` and `model` choose. Once they are judged,
//! [`cell`] turns each verdict into an entry of the report's grid.

mod behaviour;
mod calls;
mod model;
mod named;

use std::collections::{BTreeSet, HashMap};

use seamline_catalog::{Catalog, FaultRule};
use seamline_core::fault::FaultKind;
use seamline_core::json::Json;
use seamline_judge::{Judge, Verdict};
use seamline_runs::EpisodeReader;
use seamline_runs::analysis::SweepCell;

pub(super) use self::behaviour::behaviour;
pub(super) use self::model::rule as model_rule;
pub(super) use self::named::after;
pub use self::named::faults_on;
use super::plan::{Plan, Trial};

/// What a swept fault is aimed at, as the grid names it.
#[derive(Clone)]
pub(super) struct Target {
    /// The action's name, or `model`. A rule may know the same call by the name that its relay has for it.
    name: String,
    /// Which call of that action, or which request to the model, from 1.
    nth: u32,
}

impl Target {
    /// What `rule` is aimed at, as far as the rule itself says.
    pub(super) fn of(rule: &FaultRule) -> Self {
        let unnamed = if rule.inject.hits_model() { "model" } else { "*" };
        Self { name: rule.tool.as_ref().map_or(unnamed.to_owned(), ToString::to_string), nth: rule.nth.unwrap_or(1) }
    }
}

/// The trials of a sweep. `played` has the trials that have run so far, each with the id of its episode.
///
/// The first plain episode of a scenario shows what there is to hit. Every plain trial of that scenario is then played
/// again, once for each fault.
pub(super) fn trials(
    played: &[(Trial, String)],
    plan: &Plan,
    catalog: &Catalog,
    evidence: &EpisodeReader,
) -> Vec<Trial> {
    let plain: Vec<_> = played.iter().filter(|(trial, _)| trial.variant == plan.variant).collect();
    let mut faults_by_scenario = HashMap::new();
    for (trial, episode) in &plain {
        if trial.repeat == 1 {
            let episode = evidence.episode_under(catalog, episode);
            faults_by_scenario.insert(&trial.scenario, [calls::faults(&episode), model::faults(&episode)].concat());
        }
    }
    let mut swept = Vec::new();
    for (trial, _) in &plain {
        let Some(faults) = faults_by_scenario.get(&trial.scenario) else { continue };
        for (rule, target) in faults {
            swept.push(Trial { faults: vec![rule.clone()], swept: Some(target.clone()), ..trial.clone() });
        }
    }
    swept
}

/// A rule for a fault on calls, with the settings that a sweep gives it.
pub(super) fn rule(kind: FaultKind, tool: Option<&str>, nth: Option<u32>) -> FaultRule {
    let mut rule = FaultRule { tool: tool.map(|tool| tool.to_owned().into()), nth, ..FaultRule::new(kind) };
    if kind == FaultKind::RewriteResult {
        rule.result = Some(Json::object([]));
    }
    rule
}

/// A note that names the `scenarios` that have no cell in the grid. `None` if all have one.
pub(super) fn left_out<'a>(cells: &[SweepCell], scenarios: impl Iterator<Item = &'a String>) -> Option<String> {
    let swept: BTreeSet<_> = cells.iter().map(|cell| &cell.scenario).collect();
    let names: Vec<_> = scenarios.filter(|id| !swept.contains(id)).map(|id| format!("`{id}`")).collect();
    if names.is_empty() {
        return None;
    }
    Some(format!("faults in {}: no call through a relay was swept", names.join(", ")))
}

/// The grid's entry for `trial`. `None` if the trial is not part of a sweep.
pub(super) fn cell(trial: &Trial, verdict: &Verdict, judge: &Judge<'_>, evidence: &EpisodeReader) -> Option<SweepCell> {
    let Target { name, nth } = trial.swept.clone()?;
    Some(SweepCell {
        episode: verdict.id.clone(),
        scenario: verdict.scenario.clone()?,
        tool: name,
        nth,
        inject: trial.faults.first()?.inject,
        behaviour: behaviour(verdict, judge, evidence),
    })
}
