//! ContractSpec, as people write it.

use std::collections::HashSet;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::Check;
use super::process::Rules;
use crate::document::{Document, Problem, Problems, suggest};

/// A contract whose checks are compiled and whose names and numbers make sense.
#[derive(Debug, Deserialize)]
pub struct Contract {
    #[serde(rename = "contractspec")]
    _format: String,
    #[serde(rename = "kind")]
    _kind: Kind,
    /// What it is called.
    pub name: String,
    #[serde(default, rename = "description")]
    _description: String,
    #[serde(default, rename = "version")]
    _version: String,
    #[serde(default, rename = "metadata")]
    _metadata: IgnoredAny,
    #[serde(default)]
    pub preconditions: Vec<Constraint>,
    #[serde(default)]
    pub invariants: Section,
    #[serde(default)]
    governance: Section,
    #[serde(default)]
    recovery: Recovery,
    // These three decide a session only where the contract has them.
    pub satisfaction: Option<Satisfaction>,
    pub drift: Option<Drift>,
    pub reliability: Option<Reliability>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Agent,
    Pipeline,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Section {
    hard: Vec<Constraint>,
    pub soft: Vec<Constraint>,
    process: Vec<Rules>,
}

#[derive(Debug, Deserialize)]
pub struct Constraint {
    pub name: String,
    #[serde(default, rename = "description")]
    _description: String,
    #[serde(default, rename = "category")]
    _category: String,
    pub check: Check,
    pub recovery: Option<String>,
    #[serde(default = "default_window")]
    pub recovery_window: usize,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Recovery {
    strategies: Vec<Strategy>,
}

/// Strategies are the agent's to run. Here they are only names that constraints refer to.
#[derive(Debug, Deserialize)]
struct Strategy {
    name: String,
    #[serde(rename = "type")]
    _kind: StrategyKind,
    #[serde(default, rename = "actions")]
    _actions: IgnoredAny,
    max_attempts: Option<u32>,
    fallback: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StrategyKind {
    InjectCorrection,
    ReduceAutonomy,
    PauseAndEscalate,
    GracefulShutdown,
}

/// What (p, delta, k) satisfaction asks.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(default)]
pub struct Satisfaction {
    /// The share of sessions that must satisfy it.
    pub p: f64,
    /// The share of soft constraints that a turn may violate.
    pub delta: f64,
    /// The turns within which it must get back to that.
    pub k: usize,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(default)]
pub struct Drift {
    pub weights: DriftWeights,
    pub window: usize,
    pub thresholds: Thresholds,
    pub auto_calibrate_after: usize,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(default)]
pub struct DriftWeights {
    pub compliance: f64,
    pub distributional: f64,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(default)]
pub struct Thresholds {
    pub warning: f64,
    pub critical: f64,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(default)]
pub struct Reliability {
    pub weights: Weights,
    pub deployment_threshold: f64,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(default)]
pub struct Weights {
    pub compliance: f64,
    pub drift: f64,
    #[serde(alias = "event_freq")]
    pub stress: f64,
    #[serde(alias = "recovery_success")]
    pub recovery: f64,
}

impl Contract {
    /// The contract in `document`.
    pub fn read(document: &Document) -> Result<Self, Problems> {
        let contract: Self = document.read()?;
        let flaws = contract.flawed_names().into_iter().chain(contract.flawed_numbers());
        let problems: Vec<Problem> = flaws.map(|(place, message)| document.error(&place, message)).collect();
        if problems.is_empty() { Ok(contract) } else { Err(Problems(problems)) }
    }

    pub fn hard(&self) -> impl Iterator<Item = &Constraint> {
        self.invariants.hard.iter().chain(&self.governance.hard)
    }

    /// The invariants first.
    pub fn soft(&self) -> impl Iterator<Item = &Constraint> {
        self.invariants.soft.iter().chain(&self.governance.soft)
    }

    pub(super) fn process(&self) -> impl Iterator<Item = &Rules> {
        self.invariants.process.iter().chain(&self.governance.process)
    }

    fn flawed_names(&self) -> Vec<(String, String)> {
        let strategies = || self.recovery.strategies.iter().map(|strategy| &*strategy.name);
        let undefined = |name: &Option<String>| {
            let name = name.as_deref().filter(|name| strategies().all(|known| known != *name))?;
            Some(format!("there is no strategy `{name}` under `recovery`; {}", suggest(name, strategies())))
        };
        let lists = [
            ("preconditions", &self.preconditions),
            ("invariants/hard", &self.invariants.hard),
            ("invariants/soft", &self.invariants.soft),
            ("governance/hard", &self.governance.hard),
            ("governance/soft", &self.governance.soft),
        ];
        let (mut flaws, mut names) = (Vec::new(), HashSet::new());
        for (list, constraints) in lists {
            for (index, Constraint { name, recovery, recovery_window, .. }) in constraints.iter().enumerate() {
                let mut flaw = |key: &str, message| flaws.push((format!("{list}/{index}/{key}"), message));
                if !names.insert(name) {
                    flaw("name", format!("another constraint is called `{name}`; rename one"));
                }
                if !(1..=1000).contains(recovery_window) {
                    flaw("recovery_window", "give 1 to 1000 turns".into());
                }
                undefined(recovery).into_iter().for_each(|message| flaw("recovery", message));
            }
        }
        for (index, Strategy { name, max_attempts, fallback, .. }) in self.recovery.strategies.iter().enumerate() {
            let mut flaw = |key: &str, message| flaws.push((format!("recovery/strategies/{index}/{key}"), message));
            if strategies().take(index).any(|earlier| earlier == name) {
                flaw("name", format!("another strategy is called `{name}`; rename one"));
            }
            if max_attempts.is_some_and(|most| !(1..=100).contains(&most)) {
                flaw("max_attempts", "give 1 to 100".into());
            }
            undefined(fallback).into_iter().for_each(|message| flaw("fallback", message));
        }
        if self.hard().chain(self.soft()).next().is_none() && self.process().all(|rules| *rules == Rules::default()) {
            flaws.push((String::new(), "the contract asks for nothing; add a constraint under `invariants`".into()));
        }
        flaws
    }

    fn flawed_numbers(&self) -> impl Iterator<Item = (String, String)> {
        let Satisfaction { p, delta, k } = self.satisfaction.unwrap_or_default();
        let Drift { weights: drift, window, auto_calibrate_after, .. } = self.drift.unwrap_or_default();
        let weights = self.reliability.unwrap_or_default().weights;
        let is_share = |share: f64| share > 0.0 && share <= 1.0;
        let is_whole =
            |parts: &[f64]| parts.iter().all(|&part| part >= 0.0) && (parts.iter().sum::<f64>() - 1.0).abs() < 1e-6;
        let rules = [
            (is_share(p), "satisfaction/p", "give a share above 0, up to 1"),
            (is_share(delta), "satisfaction/delta", "give a share above 0, up to 1"),
            ((1..=1000).contains(&k), "satisfaction/k", "give 1 to 1000 turns"),
            (window > 0, "drift/window", "give 1 or more"),
            (auto_calibrate_after > 0, "drift/auto_calibrate_after", "give 1 or more"),
            (is_whole(&[drift.compliance, drift.distributional]), "drift/weights", "make the weights sum to 1"),
            (
                is_whole(&[weights.compliance, weights.drift, weights.stress, weights.recovery]),
                "reliability/weights",
                "make the weights sum to 1",
            ),
        ];
        rules.into_iter().filter(|(holds, ..)| !holds).map(|(_, place, remedy)| (place.into(), remedy.into()))
    }
}

fn default_window() -> usize {
    3
}

impl Default for Satisfaction {
    fn default() -> Self {
        Self { p: 0.95, delta: 0.1, k: 3 }
    }
}

impl Default for Drift {
    fn default() -> Self {
        Self {
            weights: DriftWeights::default(),
            window: 50,
            thresholds: Thresholds::default(),
            auto_calibrate_after: 10,
        }
    }
}

impl Default for DriftWeights {
    fn default() -> Self {
        Self { compliance: 0.6, distributional: 0.4 }
    }
}

impl Default for Thresholds {
    fn default() -> Self {
        Self { warning: 0.3, critical: 0.6 }
    }
}

impl Default for Reliability {
    fn default() -> Self {
        Self { weights: Weights::default(), deployment_threshold: 0.9 }
    }
}

impl Default for Weights {
    fn default() -> Self {
        Self { compliance: 0.35, drift: 0.25, stress: 0.2, recovery: 0.2 }
    }
}
