//! A ContractSpec file as people write it, and the checks that it makes sense.
//!
//! Fields that begin with `_` are part of the format. They are accepted and not used.

use std::collections::HashSet;

use seamline_core::json::Json;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::Check;
use super::process::ProcessRules;
use super::session::RECORDED_FIELDS;
use crate::document::{Document, Problem, Problems, suggest};

/// A contract whose checks are compiled and whose names and numbers make sense.
#[derive(Debug, Deserialize)]
pub struct Contract {
    #[serde(rename = "contractspec")]
    _format: String,
    #[serde(rename = "kind")]
    _kind: Kind,
    /// The contract's name.
    pub name: String,
    #[serde(default, rename = "description")]
    _description: String,
    #[serde(default, rename = "version")]
    _version: String,
    #[serde(default, rename = "metadata")]
    _metadata: IgnoredAny,
    /// What must hold in the first turn of a session.
    #[serde(default)]
    pub preconditions: Vec<Constraint>,
    /// What must hold in every turn.
    #[serde(default)]
    pub invariants: Section,
    /// More that must hold in every turn. Its soft constraints do not count towards soft compliance.
    #[serde(default)]
    governance: Section,
    #[serde(default)]
    recovery: Recovery,
    /// How far soft compliance may fall, and for how long. Unless given, it cannot fail a session.
    pub satisfaction: Option<Satisfaction>,
    /// How drift is measured. Unless given, it cannot fail a session.
    pub drift: Option<Drift>,
    /// How the reliability index is weighed. Unless given, it cannot fail a session.
    pub reliability: Option<Reliability>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Agent,
    Pipeline,
}

/// The `invariants` or the `governance` of a contract.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Section {
    /// Constraints that no turn may violate.
    hard: Vec<Constraint>,
    /// Constraints that may be violated, if they hold again within their recovery window.
    pub soft: Vec<Constraint>,
    process: Vec<ProcessRules>,
}

/// A check with a name.
#[derive(Debug, Deserialize)]
pub struct Constraint {
    /// Unique in its contract.
    pub name: String,
    /// What it asks for, in words.
    #[serde(default)]
    pub description: String,
    #[serde(default, rename = "category")]
    _category: String,
    /// What must be true of a turn.
    pub check: Check,
    /// The name of the strategy by which a guard recovers from a violation.
    pub recovery: Option<String>,
    /// The turns within which a soft constraint must hold again.
    #[serde(default = "default_window")]
    pub recovery_window: usize,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Recovery {
    strategies: Vec<Strategy>,
}

/// What a guard does about a reply that violates a constraint.
#[derive(Debug, Deserialize)]
pub struct Strategy {
    /// Unique in its contract.
    pub name: String,
    /// What is done.
    #[serde(rename = "type")]
    pub kind: StrategyKind,
    /// What the model or the user is told to do: a list of sentences.
    pub actions: Option<Json>,
    /// How often it is tried before its fallback. Once, unless given.
    pub max_attempts: Option<u32>,
    /// The name of the strategy that follows.
    pub fallback: Option<String>,
}

/// The ways to recover from a violation.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StrategyKind {
    /// The model is told of the violation, and asked again.
    InjectCorrection,
    /// The same, and it may call no tool.
    ReduceAutonomy,
    /// The reply is withheld, and a person is asked to look.
    PauseAndEscalate,
    /// The reply is withheld, and the session is ended.
    GracefulShutdown,
}

/// (p, delta, k) satisfaction: in a share `p` of sessions, soft compliance never stays under 1 - `delta` past `k`
/// turns.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(default)]
pub struct Satisfaction {
    /// The share of sessions that must satisfy it.
    pub p: f64,
    /// The share of soft constraints that a turn may violate.
    pub delta: f64,
    /// The turns within which a session must get back within `delta`.
    pub k: usize,
}

/// How a session's drift is measured. Drift rises as checks fail and as the agent's actions change.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(default)]
pub struct Drift {
    /// The weight of each of the two causes.
    pub weights: DriftWeights,
    /// How many of the latest actions are compared with the first ones.
    pub window: usize,
    /// The levels of drift that matter.
    pub thresholds: Thresholds,
    /// How many of a session's first actions make up its baseline.
    pub auto_calibrate_after: usize,
}

/// The weights in drift, which sum to 1.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(default)]
pub struct DriftWeights {
    /// The weight of the share of a turn's checks that failed.
    pub compliance: f64,
    /// The weight of how far the latest actions are from the baseline.
    pub distributional: f64,
}

/// Levels of drift, from 0 to 1.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(default)]
pub struct Thresholds {
    /// Drift from this level on is remarked on.
    pub warning: f64,
    /// Drift from this level on fails the session.
    pub critical: f64,
}

/// How the reliability index, Theta, is made, and what it must reach.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(default)]
pub struct Reliability {
    /// The weight of each part of the index.
    pub weights: Weights,
    /// The lowest index at which a session passes.
    pub deployment_threshold: f64,
}

/// The weights in the reliability index, which sum to 1.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(default)]
pub struct Weights {
    /// The weight of the mean of hard and soft compliance.
    pub compliance: f64,
    /// The weight of 1 minus the mean drift.
    pub drift: f64,
    /// The weight of how seldom violations occur.
    #[serde(alias = "event_freq")]
    pub stress: f64,
    /// The weight of the share of soft violations that were made good in time.
    #[serde(alias = "recovery_success")]
    pub recovery: f64,
}

impl Contract {
    /// The contract in `document`.
    pub fn read(document: &Document) -> Result<Self, Problems> {
        let contract: Self = document.read()?;
        let mut flaws = Flaws { document, problems: Vec::new() };
        contract.check_constraints(&mut flaws);
        contract.check_strategies(&mut flaws);
        if contract.asks_nothing() {
            flaws.add("", "the contract asks for nothing; add a constraint under `invariants`");
        }
        contract.check_numbers(&mut flaws);
        let problems = flaws.problems;
        if problems.is_empty() { Ok(contract) } else { Err(Problems(problems)) }
    }

    /// The same for a guard, which refuses a constraint that no evidence has the field of. It would never step in.
    pub fn read_for_a_guard(document: &Document) -> Result<Self, Problems> {
        let contract = Self::read(document)?;
        let mut flaws = Flaws { document, problems: Vec::new() };
        if contract.hard().chain(contract.soft()).next().is_none() {
            let remedy = "add one under `hard` or `soft`, or give this file to `enforce.contract`";
            flaws.add("invariants", format!("a guard has no constraint to uphold; {remedy}"));
        }
        for (list, constraints) in contract.lists().into_iter().filter(|(list, _)| *list != "preconditions") {
            for (index, constraint) in constraints.iter().enumerate() {
                let (field, known) = (constraint.check.field(), RECORDED_FIELDS.split_whitespace());
                let root = field.split('.').next().unwrap_or(field);
                if !known.clone().any(|name| name == root) {
                    let message = format!("a guard never sees `{field}`; {}", suggest(root, known));
                    flaws.add(&format!("{list}/{index}/check/field"), message);
                }
            }
        }
        let problems = flaws.problems;
        if problems.is_empty() { Ok(contract) } else { Err(Problems(problems)) }
    }

    /// All the hard constraints, the invariants first.
    pub fn hard(&self) -> impl Iterator<Item = &Constraint> {
        self.invariants.hard.iter().chain(&self.governance.hard)
    }

    /// All the soft constraints, the invariants first.
    pub fn soft(&self) -> impl Iterator<Item = &Constraint> {
        self.invariants.soft.iter().chain(&self.governance.soft)
    }

    /// The recovery strategy called `name`.
    pub fn strategy(&self, name: &str) -> Option<&Strategy> {
        self.recovery.strategies.iter().find(|strategy| strategy.name == name)
    }

    pub(super) fn process(&self) -> impl Iterator<Item = &ProcessRules> {
        self.invariants.process.iter().chain(&self.governance.process)
    }

    fn asks_nothing(&self) -> bool {
        self.hard().chain(self.soft()).next().is_none() && self.process().all(|rules| *rules == ProcessRules::default())
    }

    /// Each list of constraints, with its place in the file.
    fn lists(&self) -> [(&'static str, &[Constraint]); 5] {
        [
            ("preconditions", &self.preconditions),
            ("invariants/hard", &self.invariants.hard),
            ("invariants/soft", &self.invariants.soft),
            ("governance/hard", &self.governance.hard),
            ("governance/soft", &self.governance.soft),
        ]
    }

    fn check_constraints(&self, flaws: &mut Flaws<'_>) {
        let mut names = HashSet::new();
        for (list, constraints) in self.lists() {
            for (index, Constraint { name, recovery, recovery_window, .. }) in constraints.iter().enumerate() {
                let at = format!("{list}/{index}");
                if !names.insert(name) {
                    flaws.add(&format!("{at}/name"), format!("another constraint is called `{name}`; rename one"));
                }
                if !(1..=1000).contains(recovery_window) {
                    flaws.add(&format!("{at}/recovery_window"), "give 1 to 1000 turns");
                }
                if let Some(strategy) = recovery {
                    self.check_strategy_exists(strategy, &format!("{at}/recovery"), flaws);
                }
            }
        }
    }

    fn check_strategies(&self, flaws: &mut Flaws<'_>) {
        let mut names = HashSet::new();
        for (index, Strategy { name, max_attempts, fallback, .. }) in self.recovery.strategies.iter().enumerate() {
            let at = format!("recovery/strategies/{index}");
            if !names.insert(name) {
                flaws.add(&format!("{at}/name"), format!("another strategy is called `{name}`; rename one"));
            }
            if max_attempts.is_some_and(|most| !(1..=100).contains(&most)) {
                flaws.add(&format!("{at}/max_attempts"), "give 1 to 100");
            }
            if let Some(strategy) = fallback {
                self.check_strategy_exists(strategy, &format!("{at}/fallback"), flaws);
            }
        }
    }

    fn check_strategy_exists(&self, name: &str, at: &str, flaws: &mut Flaws<'_>) {
        let known: Vec<_> = self.recovery.strategies.iter().map(|strategy| strategy.name.as_str()).collect();
        if !known.contains(&name) {
            flaws.add(at, format!("there is no strategy `{name}` under `recovery`; {}", suggest(name, known)));
        }
    }

    fn check_numbers(&self, flaws: &mut Flaws<'_>) {
        let Satisfaction { p, delta, k } = self.satisfaction.unwrap_or_default();
        if !is_share(p) {
            flaws.add("satisfaction/p", "give a share above 0, up to 1");
        }
        if !is_share(delta) {
            flaws.add("satisfaction/delta", "give a share above 0, up to 1");
        }
        if !(1..=1000).contains(&k) {
            flaws.add("satisfaction/k", "give 1 to 1000 turns");
        }
        let drift = self.drift.unwrap_or_default();
        if drift.window == 0 {
            flaws.add("drift/window", "give 1 or more");
        }
        if drift.auto_calibrate_after == 0 {
            flaws.add("drift/auto_calibrate_after", "give 1 or more");
        }
        if !sum_to_one(&[drift.weights.compliance, drift.weights.distributional]) {
            flaws.add("drift/weights", "make the weights sum to 1");
        }
        let weights = self.reliability.unwrap_or_default().weights;
        if !sum_to_one(&[weights.compliance, weights.drift, weights.stress, weights.recovery]) {
            flaws.add("reliability/weights", "make the weights sum to 1");
        }
    }
}

/// The errors found so far in a contract.
struct Flaws<'a> {
    document: &'a Document,
    problems: Vec<Problem>,
}

impl Flaws<'_> {
    fn add(&mut self, at: &str, message: impl Into<String>) {
        self.problems.push(self.document.error(at, message));
    }
}

fn is_share(share: f64) -> bool {
    share > 0.0 && share <= 1.0
}

fn sum_to_one(weights: &[f64]) -> bool {
    weights.iter().all(|&weight| weight >= 0.0) && (weights.iter().sum::<f64>() - 1.0).abs() < 1e-6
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
