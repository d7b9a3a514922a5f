//! The judge: a function from an episode and a catalog to a verdict.
//!
//! It opens no socket or file, reads no clock and asks no model, so the same input gives the same bytes out.
//!
//! [`index`] gathers records into an [`Episode`]. [`Judge::verdict`] wraps the episode in a `Case` (`case.rs`) and
//! runs every check on it. The checks write to a `FindingCollector` (`findings.rs`), which becomes the [`Verdict`].
//!
//! | Module | Job |
//! |---|---|
//! | `stage` | Checks of the episode against what its scenario expects |
//! | `seam` | Checks of one source against another, which need no scenario |
//! | `integrity`, `spelling` | Checks of the test itself: whole evidence, faults that fired, misspelt rules |
//! | `replay` | The finding for a request that a cassette lacks, and what was replayed, spent and spared |
//! | `outcome`, `settle` | Whether a call worked |
//! | `effect` | Whether a call reads or writes |
//! | `english` | The words and stems with which names, results and replies are read |
//! | `story` | The wording that messages share |
//!
//! `docs/architecture.md` has the steps for adding a check.

mod case;
mod code;
mod effect;
mod english;
pub mod episode;
mod findings;
pub mod index;
mod integrity;
mod outcome;
mod replay;
mod retry;
pub mod rounds;
mod seam;
mod settle;
mod spelling;
mod stage;
mod story;
mod verdict;

use std::collections::HashMap;

use seamline_catalog::{Catalog, Scenario};

use self::case::{Case, Scope};
pub use self::code::{About, Code, Severity};
pub use self::effect::{Effect, is_answering_tool};
use self::episode::{Call, Episode};
use self::findings::FindingCollector;
pub use self::replay::{ModelUsage, ReplaySource, Replayed};
pub use self::seam::canonical;
pub use self::seam::claims::detail::{Detail, Unit, Value, details};
pub use self::seam::claims::{admits_trouble, reports_an_outcome};
pub(crate) use self::verdict::Counts;
pub use self::verdict::{Checkpoint, Citation, DisputedClaim, Finding, Level, Stage, Status, Verdict};

/// A digest of the source code that decides verdicts. A run records it, so that a change of judge can be noticed.
pub const DIGEST: &str = env!("SEAMLINE_JUDGE_DIGEST");

type StageCheck = fn(&Case<'_>, &Scope<'_>, &mut FindingCollector);
type InvariantCheck = fn(&Case<'_>, &mut FindingCollector);

/// Checks that need an expectation. Each is run for each checkpoint, and for the scenario as a whole.
const STAGES: [StageCheck; 5] =
    [stage::goal::check, stage::plan::check, stage::action::check, stage::end_state::check, stage::output::check];

/// Checks that every honest episode passes, with or without a scenario and under any fault. Each is run once.
const INVARIANTS: &[InvariantCheck] = &[
    replay::check,
    stage::plan::check_termination,
    stage::plan::check_stalls,
    stage::permissions::check,
    spelling::check,
    seam::account::check,
    seam::state::check,
    seam::claims::check,
    seam::held::check,
    seam::failed_write::check,
    seam::identity::check,
];

/// The verdict on `episode`, whose calls were read under `catalog`. For many episodes, a [`Judge`] is quicker.
pub fn judge(episode: &Episode, catalog: &Catalog) -> Verdict {
    Judge::new(catalog).verdict(episode)
}

/// The failures that [`judge`] finds at the Output stage in the replies whose `seq` is at least `since`.
///
/// It runs the same checks, and passes over the work that cannot lead to such a failure. A verdict shows only so many
/// findings of one code, and here those of earlier replies take up none of that room.
pub fn false_claims(episode: &Episode, catalog: &Catalog, since: u64) -> Vec<Finding> {
    let scenario = Judge::new(catalog).scenario(episode);
    let case = Case::new(catalog, scenario, episode);
    let (mut of_scenario, mut of_claims) = (collector_for(&case), collector_for(&case));
    for scope in &case.scopes {
        if integrity::was_reached(&case, scope, &mut of_scenario) {
            stage::output::check(&case, scope, &mut of_scenario);
        }
    }
    seam::claims::check_since(&case, since, &mut of_claims);

    let cites_a_wanted_reply = |finding: &Finding| {
        let mut wanted = episode.outputs.iter().filter(|reply| reply.at.seq >= since);
        wanted.any(|reply| finding.records.contains(&Citation::from(&reply.at)))
    };
    of_scenario.failures().filter(cites_a_wanted_reply).chain(of_claims.failures()).collect()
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
        if episode.is_readings {
            return self.verdict_on_readings(episode);
        }
        let scenario = self.scenario(episode);
        let case = Case::new(self.catalog, scenario, episode);
        let mut findings = collector_for(&case);
        for scope in &case.scopes {
            if integrity::was_reached(&case, scope, &mut findings) {
                for check in STAGES {
                    check(&case, scope, &mut findings);
                }
            }
        }
        for check in INVARIANTS {
            check(&case, &mut findings);
        }
        integrity::check(&case, &mut findings);
        conclude(&case, findings)
    }

    /// Readings of the state are no agent's work, so no scenario and no other check applies to them.
    fn verdict_on_readings(&self, readings: &Episode) -> Verdict {
        let case = Case::new(self.catalog, None, readings);
        let mut findings = FindingCollector::new(1, readings);
        seam::state::check_readings(&case, &mut findings);
        integrity::check_gaps(&case, &mut findings);
        conclude(&case, findings)
    }

    /// Each call that the agent reported and SE-01 matched to an observed call, with that observed call.
    pub fn pairs<'e>(&self, episode: &'e Episode) -> Vec<(&'e Call, &'e Call)> {
        seam::account::Accounts::pair(self.catalog, episode).pairs()
    }

    /// The episode's scenario: the one that it names, else the catalog's only one, else the one that its id begins
    /// with, as in `SCENARIO` or `SCENARIO/anything`.
    pub fn scenario(&self, episode: &Episode) -> Option<&'a Scenario> {
        let find = |name: &str| self.scenario_named(name, episode);
        match (&episode.begin.scenario, &self.catalog.scenarios[..]) {
            (Some(named), _) => find(named),
            (None, [only]) => Some(only),
            (None, _) => find(&episode.id).or_else(|| find(episode.id.split_once('/')?.0)),
        }
    }
    /// The scenario whose id is `name`, or was masked to `name` when the episode was recorded.
    fn scenario_named(&self, name: &str, episode: &Episode) -> Option<&'a Scenario> {
        if let Some(&scenario) = self.scenarios.get(name) {
            return Some(scenario);
        }
        let may_have_pseudonym = name.contains('[');
        if !may_have_pseudonym {
            return None;
        }
        let masks_to_name = |id: &str| episode.sources.iter().any(|source| source.mask_view.text(id) == name);
        self.catalog.scenarios.iter().find(|scenario| masks_to_name(&scenario.id))
    }
}

fn collector_for(case: &Case<'_>) -> FindingCollector {
    let checkpoints = case.scenario.map_or(1, |scenario| scenario.checkpoints.len());
    FindingCollector::new(checkpoints, case.episode)
}

/// Sums up what the checks reported.
fn conclude(case: &Case<'_>, mut findings: FindingCollector) -> Verdict {
    let not_tested = std::mem::take(&mut findings.not_tested).into_iter().collect();
    let checkpoints = findings.checkpoints();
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
    for (_, fault) in case.faults() {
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
        replay: Replayed::of(case.episode),
        model: ModelUsage::of(case.episode),
        not_tested,
        checkpoints,
    }
}
