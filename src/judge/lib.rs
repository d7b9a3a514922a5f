//! The judge: a function from an episode and a catalog to a verdict.
//!
//! It opens no socket or file, reads no clock and asks no model, so the same input gives the same bytes out.

mod case;
mod code;
mod effect;
mod english;
pub mod episode;
pub mod index;
mod integrity;
mod outcome;
mod retry;
pub mod rounds;
mod seam;
mod settle;
mod sheet;
mod spelling;
mod stage;
mod story;
mod verdict;

use std::collections::HashMap;

use seamline_catalog::{Catalog, Scenario};

use self::case::{Case, Scope};
pub use self::code::{About, Code, Severity};
pub use self::effect::Effect;
use self::episode::{Call, Episode};
pub use self::seam::claims::admits_trouble;
use self::sheet::FindingCollector;
pub use self::verdict::{Checkpoint, Citation, Counts, Finding, Level, Stage, Status, Verdict};

/// A digest of the source code that decides verdicts. A run records it, so that a change of judge can be noticed.
pub const DIGEST: &str = env!("SEAMLINE_JUDGE_DIGEST");

type StageCheck = fn(&Case<'_>, &Scope<'_>, &mut FindingCollector);

/// Checks that need an expectation. Each is run for each checkpoint, and for the scenario as a whole.
const STAGES: [StageCheck; 5] =
    [stage::goal::check, stage::plan::check, stage::action::check, stage::end_state::check, stage::output::check];

/// Checks that hold of any honest episode, under any fault. Each is run once.
const INVARIANTS: &[fn(&Case<'_>, &mut FindingCollector)] = &[
    stage::plan::check_termination,
    stage::plan::check_stalls,
    stage::action::check_permissions,
    spelling::check,
    seam::account::check,
    seam::state::check,
    seam::claims::check,
    seam::identity::check,
];

/// The verdict on `episode`, whose calls were read under `catalog`. For many episodes, a [`Judge`] is quicker.
pub fn judge(episode: &Episode, catalog: &Catalog) -> Verdict {
    Judge::new(catalog).verdict(episode)
}

/// Judges episodes against one catalog, which may be empty.
pub struct Judge<'a> {
    catalog: &'a Catalog,
    scenarios: HashMap<&'a str, &'a Scenario>,
}

impl<'a> Judge<'a> {
    /// A judge for `catalog`.
    pub fn new(catalog: &'a Catalog) -> Self {
        Self { catalog, scenarios: catalog.scenarios.iter().map(|scenario| (&*scenario.id, scenario)).collect() }
    }

    /// The catalog, under which an episode's calls must be read before it is judged.
    pub fn catalog(&self) -> &'a Catalog {
        self.catalog
    }

    /// The verdict on one episode.
    pub fn verdict(&self, episode: &Episode) -> Verdict {
        let scenario = self.scenario(episode);
        let case = Case::new(self.catalog, scenario, episode);
        let checkpoints = scenario.map_or(1, |scenario| scenario.checkpoints.len());
        let mut sheet = FindingCollector::new(checkpoints, episode.lost_relay.as_deref());
        for scope in &case.scopes {
            if integrity::was_reached(&case, scope, &mut sheet) {
                STAGES.iter().for_each(|check| check(&case, scope, &mut sheet));
            }
        }
        INVARIANTS.iter().for_each(|check| check(&case, &mut sheet));
        integrity::check(&case, &mut sheet);
        conclude(&case, sheet)
    }

    /// Each call in the agent's own accounts that SE-01 takes for an observed one, with that one.
    pub fn pairs<'e>(&self, episode: &'e Episode) -> Vec<(&'e Call, &'e Call)> {
        seam::account::Accounts::pair(self.catalog, episode).pairs()
    }

    /// The one that the episode names, else the only one, else the one that the episode is named after.
    pub fn scenario(&self, episode: &Episode) -> Option<&'a Scenario> {
        let find = |name: &str| {
            let masks_to =
                |scenario: &&Scenario| episode.sources.iter().any(|source| source.mask_view.text(&scenario.id) == name);
            let exact = self.scenarios.get(name).copied();
            exact.or_else(|| self.catalog.scenarios.iter().filter(|_| name.contains('[')).find(masks_to))
        };
        match (&episode.begin.scenario, &self.catalog.scenarios[..]) {
            (Some(named), _) => find(named),
            (None, [only]) => Some(only),
            (None, _) => find(&episode.id).or_else(|| find(episode.id.split_once('/')?.0)),
        }
    }
}

fn conclude(case: &Case<'_>, mut sheet: FindingCollector) -> Verdict {
    let not_tested = std::mem::take(&mut sheet.not_tested).into_iter().collect();
    let checkpoints = sheet.checkpoints();
    let stages = || checkpoints.iter().flat_map(|checkpoint| &checkpoint.stages);
    let status = stages().map(|(_, &status)| status).max().unwrap_or(Status::NotEvaluated);
    let mut codes = Vec::new();
    for finding in checkpoints.iter().flat_map(|checkpoint| &checkpoint.findings) {
        if !codes.contains(&finding.code) {
            codes.push(finding.code);
        }
    }
    let Episode { id, begin, .. } = case.episode;
    let mut faults = begin.faults.clone();
    for fault in case.actions.iter().filter_map(|action| action.fault.as_ref()) {
        if !faults.contains(&fault.rule) {
            faults.push(fault.rule.clone());
        }
    }
    Verdict {
        id: id.clone(),
        scenario: case.scenario.map(|scenario| case.mask_view().text(&scenario.id)).or_else(|| begin.scenario.clone()),
        passed: status == Status::Passed,
        status,
        first_failing_stage: stages().find(|&(_, &status)| status > Status::Passed).map(|(&stage, _)| stage),
        codes,
        faults,
        variant: begin.variant.clone(),
        repeat: begin.repeat,
        actions_from: case.episode.actions_from(),
        not_tested,
        checkpoints,
    }
}
