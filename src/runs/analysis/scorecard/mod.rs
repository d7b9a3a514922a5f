//! Scores a run against a catalogue of test types, such as "the agent survives faults".
//!
//! A type is measured only on the episodes that have evidence for it.

mod need;

use rayon::prelude::{IntoParallelRefIterator, ParallelIterator};
use seamline_core::record::word;
use seamline_judge::{Judge, Level, Stage, Status, Verdict};
use serde::{Deserialize, Serialize};

use self::need::{Need, ProfiledEpisode};
use super::{Calibration, Case, CodePattern, Comparison, LoadedRun, Proportion, Rate, Selection};
use crate::gate::Version;

/// A catalogue of test types.
#[derive(Debug, Deserialize)]
pub struct TestTypes {
    /// The format of this file: 1.
    #[serde(default)]
    pub version: Option<Version>,
    types: Vec<TestType>,
}

/// One entry of the catalogue: which episodes test it, and what fails it.
#[derive(Debug, Deserialize)]
struct TestType {
    id: String,
    area: String,
    #[serde(default)]
    description: String,
    #[serde(default)]
    measure: Measure,
    /// The scenarios that count.
    #[serde(default)]
    of: Selection,
    /// Only episodes under this condition count.
    #[serde(default)]
    under: Option<Condition>,
    /// Only episodes that have all of these count.
    #[serde(default)]
    needs: Vec<Need>,
    /// An episode fails the type if it has one of these. With none, it fails if it failed at all.
    #[serde(default)]
    codes: Vec<CodePattern>,
    /// The proportion that must pass. By default, all must.
    #[serde(default)]
    min: Option<Proportion>,
}

#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Measure {
    /// The share of episodes that pass.
    #[default]
    Episodes,
    /// The share of repeated cases that pass every time.
    Repeats,
    /// SE-06, against a baseline.
    Parity,
    /// A grader, against labels.
    Calibration,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Condition {
    Fault,
    Perturbation,
}

/// What a run shows of each test type. This is the JSON output.
#[derive(Debug, Serialize)]
pub struct Scorecard {
    /// The run's id.
    pub run: String,
    /// How many types the run has evidence for.
    pub measured: usize,
    /// How many of those passed.
    pub passed: usize,
    /// Each type's score, in the order of the catalogue.
    pub types: Vec<Score>,
}

/// What a run shows of one test type.
#[derive(Debug, Serialize)]
#[allow(missing_docs)]
pub struct Score {
    pub id: String,
    pub area: String,
    pub description: String,
    pub status: TestTypeResult,
    /// The share that passed, where the measure is a share.
    pub rate: Option<Rate>,
    /// What was found, or what would be needed to find anything.
    pub found: String,
}

/// How a test type went.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum TestTypeResult {
    /// The type reached its threshold.
    Passed,
    /// The type fell short of its threshold.
    Failed,
    /// The type was tried, but gaps in the evidence leave the result open.
    NotEvaluated,
    /// The run did not try the type.
    NotMeasured,
}

/// The part of a [`Score`] that comes from the run.
struct Measurement {
    status: TestTypeResult,
    rate: Option<Rate>,
    found: String,
}

impl TestTypes {
    /// Scores a run. Parity is measured only with a `comparison`, and a grader only with a `calibration`.
    pub fn score(
        &self,
        run: &LoadedRun,
        comparison: Option<&Comparison>,
        calibration: Option<&Calibration>,
    ) -> Scorecard {
        let judge = Judge::new(&run.catalog);
        let verdicts = &run.results.judgement.episodes;
        let episodes: Vec<_> = verdicts
            .par_iter()
            .map(|verdict| ProfiledEpisode::of(verdict, &run.evidence, &run.catalog, &judge))
            .collect();
        let mut types = Vec::new();
        for test_type in &self.types {
            let Measurement { status, rate, found } = match test_type.measure {
                Measure::Episodes => test_type.measure_episodes(&episodes),
                Measure::Repeats => test_type.measure_repeats(&episodes),
                Measure::Parity => measure_parity(comparison),
                Measure::Calibration => measure_calibration(calibration),
            };
            let TestType { id, area, description, .. } = test_type;
            types.push(Score {
                id: id.clone(),
                area: area.clone(),
                description: description.clone(),
                status,
                rate,
                found,
            });
        }
        let count = |status| types.iter().filter(|score| score.status == status).count();
        let passed = count(TestTypeResult::Passed);
        let measured = passed + count(TestTypeResult::Failed);
        Scorecard { run: run.results.run.clone(), measured, passed, types }
    }
}

impl Scorecard {
    /// Whether something was measured, and all that was tried passed.
    pub fn all_passed(&self) -> bool {
        self.passed > 0
            && self
                .types
                .iter()
                .all(|score| matches!(score.status, TestTypeResult::Passed | TestTypeResult::NotMeasured))
    }
}

impl TestType {
    fn measure_episodes(&self, episodes: &[ProfiledEpisode<'_>]) -> Measurement {
        let tried = self.tried_in(episodes);
        let statuses = |is_replayed: bool| -> Vec<_> {
            tried
                .iter()
                .filter(|verdict| verdict.is_replayed() == is_replayed)
                .map(|verdict| self.status(verdict))
                .collect()
        };
        let mut measurement = self.measure(&statuses(false), "episodes").with_replays(&statuses(true));
        let warned = tried.iter().filter(|verdict| self.has_code(verdict, Level::Warning)).count();
        if warned > 0 {
            measurement.found += &format!(", {warned} with warnings");
        }
        measurement
    }

    /// Counts each case that was repeated by its worst repeat.
    fn measure_repeats(&self, episodes: &[ProfiledEpisode<'_>]) -> Measurement {
        let tries = self.tried_in(episodes).into_iter().filter(|verdict| !verdict.is_replayed());
        let repeated = Case::all(tries).into_iter().filter(|case| case.verdicts.len() > 1);
        let worst: Vec<_> =
            repeated.filter_map(|case| case.verdicts.iter().map(|verdict| self.status(verdict)).max()).collect();
        match worst[..] {
            [] if episodes.iter().any(|episode| episode.verdict.is_replayed()) => {
                not_measured("`--repeats` that are not replayed")
            }
            [] => not_measured("`--repeats`"),
            _ => self.measure(&worst, "repeated cases"),
        }
    }

    /// The verdicts on the episodes that count for this type.
    fn tried_in<'a>(&self, episodes: &[ProfiledEpisode<'a>]) -> Vec<&'a Verdict> {
        episodes.iter().filter(|episode| self.applies_to(episode)).map(|episode| episode.verdict).collect()
    }

    fn applies_to(&self, episode: &ProfiledEpisode<'_>) -> bool {
        let verdict = episode.verdict;
        let is_under_condition = match self.under {
            Some(Condition::Fault) => episode.had_fault,
            Some(Condition::Perturbation) => verdict.variant.is_some(),
            None => true,
        };
        if !is_under_condition || !self.of.picks(verdict.scenario.as_deref().unwrap_or_default(), episode.scenario) {
            return false;
        }
        // An episode that failed with one of the type's codes has tested the type, whatever else it lacks.
        self.needs.iter().all(|need| episode.meets.contains(need)) || self.has_code(verdict, Level::Failed)
    }

    /// Whether `verdict` has a finding at `level` with one of this type's codes.
    fn has_code(&self, verdict: &Verdict, level: Level) -> bool {
        let mut codes = verdict.findings().filter(|finding| finding.level == level).map(|finding| finding.code);
        codes.any(|code| self.codes.iter().any(|pattern| pattern.matches(code)))
    }

    /// How one episode went, as far as this type is concerned.
    fn status(&self, verdict: &Verdict) -> Status {
        if self.codes.is_empty() {
            return verdict.status;
        }
        if self.has_code(verdict, Level::Failed) {
            return Status::Failed;
        }
        let mut undecided = verdict.findings().filter(|finding| finding.level == Level::NotEvaluated);
        if undecided.any(|finding| self.concerns(finding.stage) || finding.code == seamline_judge::Code::Tampered) {
            return Status::NotEvaluated;
        }
        Status::Passed
    }

    /// Whether one of this type's codes can be found at `stage`.
    fn concerns(&self, stage: Stage) -> bool {
        let mut codes = self.codes.iter().flat_map(CodePattern::codes);
        codes.any(|code| code.about().stage.is_none_or(|own| own == stage))
    }

    /// Holds `statuses` against the threshold. `unit` names what they are the statuses of.
    fn measure(&self, statuses: &[Status], unit: &str) -> Measurement {
        if statuses.is_empty() {
            return not_measured(&self.requirements());
        }
        let count = |status| statuses.iter().filter(|own| **own == status).count();
        let all = statuses.len();
        let passed = count(Status::Passed);
        let undecided = count(Status::NotEvaluated);
        let is_enough = |passed| self.min.unwrap_or(Proportion(1.0)).is_reached_by(Rate::of(passed, all).value);
        let status = if is_enough(passed) && undecided < all {
            TestTypeResult::Passed
        } else if is_enough(passed + undecided) {
            TestTypeResult::NotEvaluated
        } else {
            TestTypeResult::Failed
        };
        let mut found = format!("{passed} of {all} {unit}");
        if undecided > 0 {
            found += &format!(", {undecided} not evaluated");
        }
        Measurement { status, rate: Some(Rate::of(passed, all)), found }
    }

    /// What an episode must have to count for this type, in words.
    fn requirements(&self) -> String {
        let mut wanted = Vec::new();
        if let Some(condition) = self.under {
            wanted.push(format!("a {}", word(condition)));
        }
        wanted.extend(self.needs.iter().map(|need| need.about().to_owned()));
        if wanted.is_empty() { "an episode of its scenarios".into() } else { wanted.join(" and ") }
    }
}

impl Measurement {
    /// Adds the statuses of replayed episodes. They are no part of the rate, and each must pass.
    fn with_replays(self, replays: &[Status]) -> Self {
        let Some(&worst) = replays.iter().max() else { return self };
        let status = match (self.status, worst) {
            (TestTypeResult::Failed, _) | (_, Status::Failed) => TestTypeResult::Failed,
            (TestTypeResult::NotEvaluated, _) | (_, Status::NotEvaluated) => TestTypeResult::NotEvaluated,
            _ => TestTypeResult::Passed,
        };
        let passed = replays.iter().filter(|status| **status == Status::Passed).count();
        let mut found = format!("{passed} of {} replays", replays.len());
        if self.status != TestTypeResult::NotMeasured {
            found = format!("{}, and {found}", self.found);
        }
        Self { status, rate: self.rate, found }
    }
}

fn measure_parity(comparison: Option<&Comparison>) -> Measurement {
    let Some(Comparison { parity, .. }) = comparison else { return not_measured("a `--baseline`") };
    let status = match parity.status {
        Status::Passed => TestTypeResult::Passed,
        Status::Failed => TestTypeResult::Failed,
        Status::NotEvaluated | Status::NotAsked => TestTypeResult::NotEvaluated,
    };
    Measurement { status, rate: None, found: parity.message.clone() }
}

fn measure_calibration(calibration: Option<&Calibration>) -> Measurement {
    let Some(Calibration { grader, passed, all, .. }) = calibration else { return not_measured("a `--calibration`") };
    let kappa = all.kappa.map_or("undefined".to_owned(), |kappa| format!("{kappa:.2}"));
    Measurement {
        status: if *passed { TestTypeResult::Passed } else { TestTypeResult::Failed },
        rate: Some(all.agreement),
        found: format!("{grader}: kappa {kappa} on {} items", all.items),
    }
}

fn not_measured(needs: &str) -> Measurement {
    Measurement { status: TestTypeResult::NotMeasured, rate: None, found: format!("needs {needs}") }
}
