//! What a run is asked to play, and the trials that come of it.

use std::collections::BTreeSet;
use std::num::NonZeroU32;
use std::path::PathBuf;

use seamline_catalog::document::suggest;
use seamline_catalog::{Catalog, FaultRule, Scenario};
use seamline_core::fault::FaultKind;
use seamline_core::record::word;
use seamline_runs::analysis::sprt::Sprt;
use serde::{Deserialize, Serialize};

use super::{Error, Perturbation, perturb, sweep};
use crate::Cassettes;
use crate::watch::Invocation;

/// Shrinking may play every subset of a trial's faults, so there must be few.
const MAX_FAULTS_AT_ONCE: usize = 8;
const MAX_TRIALS: usize = 1_000_000;

/// All that decides which episodes a run has.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Plan {
    /// The catalog, as it was named.
    pub catalog: PathBuf,
    /// The mesh file, likewise.
    pub config: PathBuf,
    /// Only the scenarios whose ids fit one of these globs.
    pub scenarios: Vec<String>,
    /// Only the scenarios that have one of these tags.
    pub tags: Vec<String>,
    /// How often to play each trial.
    pub repeats: u32,
    /// Each of these gives a trial besides the plain one.
    pub perturbations: Vec<Perturbation>,
    /// The faults that each give a trial besides the plain one.
    pub faults: Faults,
    /// A perturbation that is applied to the plain trial itself.
    pub variant: Option<Perturbation>,
    /// Faults that are injected, all together, into the plain trial itself.
    pub fault: Vec<String>,
    /// The first repeat's seed. Each later one has the next number.
    pub seed: u64,
    /// The test that ends the run, after the repeat that decides it.
    pub certify: Option<Sprt>,
    /// What is recorded and replayed.
    #[serde(skip_serializing_if = "Cassettes::is_empty")]
    pub cassettes: Cassettes,
    /// Each episode of a sweep asks the model from the start.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub no_fork: bool,
    /// How `seamline watch` was called, if that made the plan.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub watch: Option<Invocation>,
    /// The rules of a `--faults` file, which are injected as those of `fault` are.
    #[serde(skip)]
    pub rules: Vec<FaultRule>,
}

/// Which faults get trials of their own.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Faults {
    /// No fault
    #[default]
    None,
    /// Each that its scenario lists
    All,
    /// Every kind, on each call of a clean episode and on its model
    Sweep,
}

/// One episode that is to be played.
#[derive(Clone)]
pub(super) struct Trial {
    pub scenario: String,
    pub variant: Option<Perturbation>,
    pub faults: Vec<FaultRule>,
    /// Counted from 1.
    pub repeat: u32,
    pub seed: u64,
    /// What its fault is aimed at, if a sweep chose that.
    pub swept: Option<sweep::Target>,
}

impl Plan {
    /// Whether the plan can be played with `catalog`.
    pub fn check(&self, catalog: &Catalog) -> Result<(), Error> {
        self.trials(catalog).map(drop)
    }

    /// Whether the episodes of its sweep take the model's replies before their fault from the clean episode.
    pub fn forks(&self) -> bool {
        self.faults == Faults::Sweep && !self.no_fork
    }

    /// The trials that are known before any is played. All trials of one repeat come before those of the next.
    pub(super) fn trials(&self, catalog: &Catalog) -> Result<Vec<Trial>, Error> {
        if self.fault.len() > MAX_FAULTS_AT_ONCE {
            return Err(Error::Plan(format!("one episode takes at most {MAX_FAULTS_AT_ONCE} faults; give fewer")));
        }
        if self.certify.is_some() && self.faults == Faults::Sweep {
            return Err(Error::Plan(
                "a sweep is no sample of a pass rate; leave out --certify or --faults sweep".into(),
            ));
        }
        if self.certify.is_some() && self.cassettes.replay.is_some() {
            return Err(Error::Plan("a replay is no sample of a pass rate; leave out --certify or --replay".into()));
        }
        let scenarios = self.select(catalog)?;
        let mut trials = Vec::new();
        for repeat in 1..=self.repeats {
            for scenario in &scenarios {
                trials.extend(self.trials_of(scenario, repeat)?);
            }
            if trials.len() > MAX_TRIALS {
                return Err(Error::Plan(format!(
                    "the plan has more than {MAX_TRIALS} episodes; ask for fewer repeats"
                )));
            }
        }
        Ok(trials)
    }

    /// The command that plays `trial` and nothing else.
    pub(super) fn command(&self, trial: &Trial) -> String {
        let faults = trial.faults.iter().map(FaultRule::id).collect();
        self.command_with(&trial.scenario, trial.variant.map(word), faults, trial.seed)
    }

    /// The command that plays one scenario under one condition.
    pub(super) fn command_with(
        &self,
        scenario: &str,
        variant: Option<String>,
        faults: Vec<String>,
        seed: u64,
    ) -> String {
        if let Some(watch) = &self.watch {
            let is_from_file = |id: &String| self.rules.iter().any(|rule| rule.id() == *id);
            let faults = faults.into_iter().filter(|id| !is_from_file(id));
            return watch.repeating(scenario, faults, seed, &self.cassettes.flags_to_repeat());
        }
        let mut words = vec!["seamline".to_owned(), "run".into(), self.catalog.display().to_string()];
        let mut flag = |flag: &str, value: String| words.extend([flag.to_owned(), value]);
        if self.config.as_os_str() != "seamline.yaml" {
            flag("-c", self.config.display().to_string());
        }
        flag("--scenario", scenario.to_owned());
        if let Some(variant) = variant {
            flag("--variant", variant);
        }
        for fault in faults {
            flag("--fault", fault);
        }
        if seed != 0 {
            flag("--seed", seed.to_string());
        }
        words.extend(self.cassettes.flags_to_repeat());
        words.iter().map(|word| shlex::try_quote(word).unwrap_or_default()).collect::<Vec<_>>().join(" ")
    }

    /// The seed of a repeat, which is counted from 1.
    pub(super) fn seed_of(&self, repeat: u32) -> u64 {
        self.seed.wrapping_add(repeat.saturating_sub(1).into())
    }

    /// The scenarios that the plan's globs and tags choose. A glob or tag that matches none is an error.
    fn select<'a>(&self, catalog: &'a Catalog) -> Result<Vec<&'a Scenario>, Error> {
        let all = &catalog.scenarios;
        for name in &self.scenarios {
            if !all.iter().any(|scenario| is_named(scenario, name)) {
                let hint = suggest(name, all.iter().map(|scenario| scenario.id.as_str()));
                return Err(Error::Plan(format!("there is no scenario `{name}`; {hint}")));
            }
        }
        for tag in &self.tags {
            if !all.iter().any(|scenario| is_tagged(scenario, tag)) {
                let tags: BTreeSet<_> = all.iter().flat_map(|scenario| &scenario.tags).map(String::as_str).collect();
                return Err(Error::Plan(format!("no scenario has the tag `{tag}`; {}", suggest(tag, tags))));
            }
        }
        let chosen: Vec<_> = all.iter().filter(|scenario| self.chooses(scenario)).collect();
        if chosen.is_empty() {
            return Err(Error::Plan("no scenario is selected; add one to the catalog, or choose others".into()));
        }
        // A watched command may have its task in its code or its arguments.
        if self.watch.is_none()
            && let Some(scenario) = chosen.iter().find(|scenario| perturb::inputs(scenario, None, 0).is_none())
        {
            return Err(Error::Plan(format!(
                "scenario `{}` has nothing to send; give it a `task`, an `event`, or a `prompt` at each checkpoint",
                scenario.id
            )));
        }
        Ok(chosen)
    }

    fn chooses(&self, scenario: &Scenario) -> bool {
        let by_name = self.scenarios.is_empty() || self.scenarios.iter().any(|name| is_named(scenario, name));
        let by_tag = self.tags.is_empty() || self.tags.iter().any(|tag| is_tagged(scenario, tag));
        by_name && by_tag
    }

    /// One repeat of a scenario: the plain trial, one for each perturbation, and one for each listed fault.
    fn trials_of(&self, scenario: &Scenario, repeat: u32) -> Result<Vec<Trial>, Error> {
        let mut faults = self.rules.clone();
        for name in &self.fault {
            faults.push(fault_called(name, scenario)?);
        }
        let seed = self.seed_of(repeat);
        let plain = Trial { scenario: scenario.id.clone(), variant: self.variant, faults, repeat, seed, swept: None };
        let mut trials = vec![plain.clone()];
        for &variant in &self.perturbations {
            // A perturbation that finds nothing to change would only count the plain trial twice.
            if perturb::inputs(scenario, Some(variant), seed) != perturb::inputs(scenario, None, seed) {
                trials.push(Trial { variant: Some(variant), ..plain.clone() });
            }
        }
        if self.faults == Faults::All {
            for rule in &scenario.faults {
                trials.push(Trial { faults: vec![rule.clone()], ..plain.clone() });
            }
        }
        Ok(trials)
    }
}

impl Trial {
    /// What the trial is played under, in a few words for a progress display.
    pub(super) fn condition(&self) -> String {
        let mut words: Vec<_> = self.variant.iter().map(word).chain(self.faults.iter().map(FaultRule::id)).collect();
        if words.is_empty() {
            words.push("no fault".to_owned());
        }
        if self.repeat > 1 {
            words.push(format!("repeat {}", self.repeat));
        }
        words.join(", ")
    }

    /// A text that tells this trial from the others of its run.
    pub(super) fn name(&self) -> String {
        let faults: Vec<_> = self.faults.iter().map(FaultRule::id).collect();
        serde_json::json!([self.scenario, self.variant, faults, self.repeat]).to_string()
    }
}

fn is_named(scenario: &Scenario, glob: &str) -> bool {
    scenario.id == glob || wildmatch::WildMatch::new(glob).matches(&scenario.id)
}

fn is_tagged(scenario: &Scenario, tag: &str) -> bool {
    scenario.tags.iter().any(|own| own.eq_ignore_ascii_case(tag))
}

/// The fault that `--fault` names: one of the scenario's by its id, or any other that is spelled out.
pub(super) fn fault_called(name: &str, scenario: &Scenario) -> Result<FaultRule, Error> {
    if let Some(rule) = scenario.faults.iter().find(|rule| rule.id() == name) {
        return Ok(rule.clone());
    }
    if let Some(rule) = parse_fault(name) {
        return Ok(rule);
    }
    let known: Vec<_> =
        scenario.faults.iter().map(FaultRule::id).chain(FaultKind::ALL.iter().map(FaultKind::to_string)).collect();
    let hint = suggest(name.split(':').next().unwrap_or(name), known.iter().map(String::as_str));
    Err(Error::Plan(format!(
        "`{name}` is neither a fault of `{}` nor one like lose_reply:refund:1 or model_overload:2-4; {hint}",
        scenario.id
    )))
}

/// Reads `KIND[:TOOL[:NTH]]`, such as `lose_reply:refund:1`. A tool's name may itself hold a colon.
fn parse_fault(text: &str) -> Option<FaultRule> {
    let (kind, mut tool) = text.split_once(':').unwrap_or((text, ""));
    let kind = *FaultKind::ALL.iter().find(|known| known.as_str().eq_ignore_ascii_case(kind))?;
    if kind.hits_model() {
        return parse_model_fault(kind, tool);
    }
    let mut nth = None;
    if let Some((name, number)) = tool.rsplit_once(':')
        && let Ok(number @ 1..) = number.parse::<u32>()
    {
        tool = name;
        nth = Some(number);
    }
    let tool = if tool.is_empty() { None } else { Some(tool) };
    Some(sweep::rule(kind, tool, nth))
}

/// Reads what follows the kind in `KIND[:RELAY][:FIRST[-LAST]]`, such as `model_overload:2-4`, or in
/// `KIND:after:TOOL[:FIRST[-LAST]]`.
fn parse_model_fault(kind: FaultKind, text: &str) -> Option<FaultRule> {
    if let Some(rest) = text.strip_prefix("after:") {
        let numbered = rest.rsplit_once(':').filter(|(_, range)| !range.contains(char::is_alphabetic));
        let (tool, range) = numbered.unwrap_or((rest, ""));
        return sweep::after(tool, parse_model_fault(kind, range)?);
    }
    let (relay, range) = match text.split_once(':') {
        Some(parts) => parts,
        None if text.contains(char::is_alphabetic) => (text, ""),
        None => ("", text),
    };
    let mut requests = None;
    if !range.is_empty() {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let first = first.parse::<NonZeroU32>().ok()?.get();
        requests = Some((first, last.parse::<u32>().ok()?.checked_sub(first)? + 1));
    }
    Some(sweep::model_rule(kind, Some(relay).filter(|relay| !relay.is_empty()), requests))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spelt_out_fault_is_read_back_from_its_id() {
        for (id, relay, nth, times) in [
            ("model_overload", None, None, None),
            ("model_overload:3-5", None, Some(3), Some(3)),
            ("model_hang:2", None, Some(2), Some(1)),
            ("model_hang:open-ai", Some("open-ai"), None, None),
            ("model_rate_limit:open-ai:1-6", Some("open-ai"), Some(1), Some(6)),
            ("lose_reply:refund:1", None, Some(1), None),
        ] {
            let rule = parse_fault(id).unwrap();
            assert_eq!((&*rule.id(), rule.relay.as_deref(), rule.nth, rule.times), (id, relay, nth, times));
        }
        for id in ["model_hang:0", "model_hang:3-2", "model_hang:1-", "model_hang:a:b", "model_hang:1-4294967296"] {
            assert!(parse_fault(id).is_none(), "{id}");
        }
    }
}
