//! Release gates: checks a policy's rules against a run. A rule that the run cannot decide is not met.

mod baseline;
mod count;
mod pack;
mod rate;
mod whole;

use seamline_catalog::document::{Document, Problems};
use seamline_judge::Status;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use self::pack::{Pack, Packs};
use crate::analysis::{Comparison, LoadedRun, Severities};

const NO_RULE: &str = "there is no rule; add one, such as `rules: [pass_rate: { min: 1 }]`";

/// Declares each kind of rule once. Its key in a policy is the variant's name in snake case.
macro_rules! rules {
    ($($variant:ident($rule:ty),)*) => {
        #[derive(Debug, Deserialize)]
        #[serde(rename_all = "snake_case")]
        enum Rule { $($variant($rule),)* }

        impl Rule {
            fn check(&self, facts: &Facts<'_>) -> Vec<RuleResult> {
                match self { $(Self::$variant(rule) => rule.check(facts),)* }
            }
        }
    };
}

// A new kind of rule is a type with `fn check(&self, &Facts) -> Vec<RuleResult>`, and a line here.
rules! {
    Codes(count::Codes),
    Severity(count::Severe),
    PassRate(rate::PassRate),
    LowerBound(rate::LowerBound),
    PassHatK(rate::PassHatK),
    Regressions(baseline::Regressions),
    Parity(baseline::Parity),
}

/// What a run must show to be released. `Check` is the type of its `checks`, which `seamline-checks` defines and runs.
#[derive(Debug, Deserialize)]
pub struct Policy<Check> {
    /// The format of this file: 1.
    #[serde(default)]
    pub version: Option<Version>,
    /// Severities that replace those in the table of codes.
    #[serde(default)]
    pub severities: Severities,
    /// The checks that the run must pass, beside the rules.
    #[serde(default = "Vec::new")]
    pub checks: Vec<Check>,
    #[serde(default)]
    rules: Rules,
}

/// The `version` of a file. Reading it fails unless it is 1.
#[derive(Debug, Deserialize)]
#[serde(try_from = "u32")]
pub struct Version;

/// A list of rules. A written list must not be empty, since a gate with no rule would let anything through.
#[derive(Debug, Default, Deserialize)]
#[serde(try_from = "Vec<Rule>")]
struct Rules(Vec<Rule>);

/// All that a rule may look at.
struct Facts<'a> {
    run: &'a LoadedRun,
    comparison: Option<&'a Comparison>,
    severities: &'a Severities,
}

/// What a policy says of a run. This is the JSON output.
#[derive(Debug, Serialize)]
pub struct Gate {
    /// The run's id.
    pub run: String,
    /// Whether every rule is met.
    pub passed: bool,
    /// How each rule went, in the order of the policy. A rule about each scenario has a result for each.
    pub rules: Vec<RuleResult>,
}

/// How one rule went.
#[derive(Debug, Serialize)]
pub struct RuleResult {
    /// What was asked.
    pub rule: String,
    /// Whether the rule is met, is broken, or cannot be decided by this run.
    pub status: Status,
    /// What was found.
    pub found: String,
    /// The fewest further episodes that could meet the rule, if the run has too few.
    pub more_episodes: Option<usize>,
}

impl<Check: DeserializeOwned> Policy<Check> {
    /// Reads a policy, which must ask for something.
    pub fn read(document: &Document) -> Result<Self, Problems> {
        let policy: Self = document.read()?;
        if policy.rules.0.is_empty() && policy.checks.is_empty() {
            return Err(document.error("rules", NO_RULE).into());
        }
        Ok(policy)
    }

    /// Checks the rules against `run`. `comparison` compares it with a baseline, if there is one, and `checked` is how
    /// the policy's `checks` went.
    pub fn apply(&self, run: &LoadedRun, comparison: Option<&Comparison>, checked: Vec<RuleResult>) -> Gate {
        self.rules.apply(&Facts { run, comparison, severities: &self.severities }, checked)
    }
}

impl Rules {
    /// Checks these rules, after the one that every gate has and the results in `earlier`.
    fn apply(&self, facts: &Facts<'_>, earlier: impl IntoIterator<Item = RuleResult>) -> Gate {
        let mut rules = vec![whole::check(facts.run)];
        rules.extend(earlier);
        for rule in &self.0 {
            rules.extend(rule.check(facts));
        }
        let passed = rules.iter().all(|result| result.status == Status::Passed);
        Gate { run: facts.run.results.run.clone(), passed, rules }
    }
}

impl RuleResult {
    fn met_if(is_met: bool, rule: String, found: String) -> Self {
        Self { rule, status: if is_met { Status::Passed } else { Status::Failed }, found, more_episodes: None }
    }

    fn undecided(rule: String, found: String) -> Self {
        Self { rule, status: Status::NotEvaluated, found, more_episodes: None }
    }

    /// An undecided result for a run that needs `more` episodes.
    fn short_of(more: usize, rule: String, found: String) -> Self {
        let runs = if more == 1 { "run is" } else { "runs are" };
        Self {
            more_episodes: Some(more),
            ..Self::undecided(rule, format!("{found}; at least {more} more {runs} needed"))
        }
    }
}

impl TryFrom<Vec<Rule>> for Rules {
    type Error = &'static str;

    fn try_from(rules: Vec<Rule>) -> Result<Self, Self::Error> {
        if rules.is_empty() { Err(NO_RULE) } else { Ok(Self(rules)) }
    }
}

impl TryFrom<u32> for Version {
    type Error = &'static str;

    fn try_from(version: u32) -> Result<Self, Self::Error> {
        if version == 1 { Ok(Self) } else { Err("this seamline reads version 1; upgrade it, or write `version: 1`") }
    }
}

/// The first few of `names`, to end a sentence with: ``: `a`, `b`, `c` and 2 more``. It is empty if there are none.
fn such_as(names: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    let mut names = names.into_iter();
    let named: Vec<_> = names.by_ref().take(3).map(|name| format!("`{name}`")).collect();
    match names.count() {
        _ if named.is_empty() => String::new(),
        0 => format!(": {}", named.join(", ")),
        more => format!(": {} and {more} more", named.join(", ")),
    }
}
