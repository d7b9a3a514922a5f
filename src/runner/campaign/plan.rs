//! What a run is asked to play, and the trials that come of it.

use std::path::PathBuf;

use seamline_catalog::document::suggest;
use seamline_catalog::{Catalog, FaultRule, Scenario};
use seamline_core::fault::FaultKind;
use seamline_core::record::word;
use seamline_runs::analysis::sprt::Sprt;
use serde::{Deserialize, Serialize};

use super::{Error, Perturbation, perturb, sweep};

/// Shrinking tries the subsets of a trial's faults.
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
    /// Each gives a trial besides the plain one.
    pub perturbations: Vec<Perturbation>,
    /// The faults that each give a trial besides the plain one.
    pub faults: Faults,
    /// Applied to the plain trial itself.
    pub variant: Option<Perturbation>,
    /// Injected, all together, into the plain trial itself.
    pub fault: Vec<String>,
    /// The first repeat's seed. Each later one has the next number.
    pub seed: u64,
    /// The test that ends the run, after the repeat that decides it.
    pub certify: Option<Sprt>,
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
    /// Every kind, on each call of a clean episode
    Sweep,
}

/// One episode that is to be played.
#[derive(Clone)]
pub(super) struct Trial {
    pub scenario: String,
    pub variant: Option<Perturbation>,
    pub faults: Vec<FaultRule>,
    /// From 1.
    pub repeat: u32,
    pub seed: u64,
    pub is_swept: bool,
}

impl Plan {
    /// Whether the plan can be played with `catalog`.
    pub fn check(&self, catalog: &Catalog) -> Result<(), Error> {
        self.trials(catalog).map(drop)
    }

    /// The trials that are known before any is played. Each round of repeats is whole before the next.
    pub(super) fn trials(&self, catalog: &Catalog) -> Result<Vec<Trial>, Error> {
        if self.fault.len() > MAX_FAULTS_AT_ONCE {
            return Err(Error::Plan(format!("one episode takes at most {MAX_FAULTS_AT_ONCE} faults; give fewer")));
        }
        if self.certify.is_some() && self.faults == Faults::Sweep {
            return Err(Error::Plan(
                "a sweep is no sample of a pass rate; leave out --certify or --faults sweep".into(),
            ));
        }
        let (scenarios, mut trials) = (self.select(catalog)?, Vec::new());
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
        words.iter().map(|word| shlex::try_quote(word).unwrap_or_default()).collect::<Vec<_>>().join(" ")
    }

    /// The seed of a repeat, which is counted from 1.
    pub(super) fn seed_of(&self, repeat: u32) -> u64 {
        self.seed.wrapping_add(repeat.saturating_sub(1).into())
    }

    fn select<'a>(&self, catalog: &'a Catalog) -> Result<Vec<&'a Scenario>, Error> {
        let all = || catalog.scenarios.iter();
        let is_named = |scenario: &Scenario, name: &String| {
            scenario.id == *name || wildmatch::WildMatch::new(name).matches(&scenario.id)
        };
        let is_tagged =
            |scenario: &Scenario, tag: &String| scenario.tags.iter().any(|own| own.eq_ignore_ascii_case(tag));
        if let Some(name) = self.scenarios.iter().find(|name| !all().any(|scenario| is_named(scenario, name))) {
            return Err(Error::Plan(format!(
                "there is no scenario `{name}`; {}",
                suggest(name, all().map(|scenario| &*scenario.id))
            )));
        }
        if let Some(tag) = self.tags.iter().find(|tag| !all().any(|scenario| is_tagged(scenario, tag))) {
            let tags: std::collections::BTreeSet<_> =
                all().flat_map(|scenario| &scenario.tags).map(String::as_str).collect();
            return Err(Error::Plan(format!("no scenario has the tag `{tag}`; {}", suggest(tag, tags))));
        }
        let is_chosen = |scenario: &&Scenario| {
            (self.scenarios.is_empty() || self.scenarios.iter().any(|name| is_named(scenario, name)))
                && (self.tags.is_empty() || self.tags.iter().any(|tag| is_tagged(scenario, tag)))
        };
        let chosen: Vec<_> = all().filter(is_chosen).collect();
        match chosen.iter().find(|scenario| perturb::inputs(scenario, None, 0).is_none()) {
            Some(scenario) => Err(Error::Plan(format!(
                "scenario `{}` has nothing to send; give it a `task`, an `event`, or a `prompt` at each checkpoint",
                scenario.id
            ))),
            None if chosen.is_empty() => {
                Err(Error::Plan("no scenario is selected; add one to the catalog, or choose others".into()))
            }
            None => Ok(chosen),
        }
    }

    fn trials_of(&self, scenario: &Scenario, repeat: u32) -> Result<Vec<Trial>, Error> {
        let faults = self.fault.iter().map(|name| fault_called(name, scenario)).collect::<Result<_, _>>()?;
        let seed = self.seed_of(repeat);
        let plain =
            Trial { scenario: scenario.id.clone(), variant: self.variant, faults, repeat, seed, is_swept: false };
        // A perturbation that finds nothing to change would only count the plain trial twice.
        let changes = |variant: &&Perturbation| {
            perturb::inputs(scenario, Some(**variant), seed) != perturb::inputs(scenario, None, seed)
        };
        let perturbed =
            self.perturbations.iter().filter(changes).map(|&variant| Trial { variant: Some(variant), ..plain.clone() });
        let listed = scenario.faults.iter().filter(|_| self.faults == Faults::All);
        let faulty = listed.map(|rule| Trial { faults: vec![rule.clone()], ..plain.clone() });
        Ok([plain.clone()].into_iter().chain(perturbed).chain(faulty).collect())
    }
}

impl Trial {
    /// What tells it from the others of its run.
    pub fn name(&self) -> String {
        let faults: Vec<_> = self.faults.iter().map(FaultRule::id).collect();
        serde_json::json!([self.scenario, self.variant, faults, self.repeat]).to_string()
    }
}

/// One of the scenario's faults by its id, or any other as `inject[:tool[:nth]]`.
fn fault_called(name: &str, scenario: &Scenario) -> Result<FaultRule, Error> {
    let spelled_out = || {
        let (inject, call) = name.split_once(':').unwrap_or((name, ""));
        let counted =
            call.rsplit_once(':').and_then(|(tool, nth)| Some((tool, Some(nth.parse().ok().filter(|nth| *nth > 0)?))));
        let (tool, nth) = counted.unwrap_or((call, None));
        let inject = *FaultKind::ALL.iter().find(|kind| kind.as_str().eq_ignore_ascii_case(inject))?;
        Some(sweep::rule(inject, Some(tool).filter(|tool| !tool.is_empty()), nth))
    };
    scenario.faults.iter().find(|rule| rule.id() == name).cloned().or_else(spelled_out).ok_or_else(|| {
        let known: Vec<_> =
            scenario.faults.iter().map(FaultRule::id).chain(FaultKind::ALL.iter().map(FaultKind::to_string)).collect();
        let hint = suggest(name.split(':').next().unwrap_or(name), known.iter().map(String::as_str));
        Error::Plan(format!(
            "`{name}` is neither a fault of `{}` nor one like lose_reply:refund:1; {hint}",
            scenario.id
        ))
    })
}
