//! A run against a catalogue of test types. A type is measured only on the episodes that have evidence for it.

mod need;

use rayon::prelude::{IntoParallelRefIterator, ParallelIterator};
use seamline_core::record::word;
use seamline_judge::{Judge, Level, Stage, Status, Verdict};
use serde::{Deserialize, Serialize};

use self::need::{Need, Witness};
use super::{Calibration, Case, CodePattern, Comparison, LoadedRun, Rate, Selection, Share};
use crate::gate::Version;

/// A catalogue of test types.
#[derive(Debug, Deserialize)]
pub struct TestTypes {
    /// The format of this file: 1.
    #[serde(default)]
    pub version: Option<Version>,
    types: Vec<TestType>,
}

#[derive(Debug, Deserialize)]
struct TestType {
    id: String,
    area: String,
    #[serde(default)]
    description: String,
    #[serde(default)]
    measure: Measure,
    #[serde(default)]
    of: Selection,
    #[serde(default)]
    under: Option<Condition>,
    #[serde(default)]
    needs: Vec<Need>,
    /// An episode fails the type if it has one of these. With none, it fails if it failed at all.
    #[serde(default)]
    codes: Vec<CodePattern>,
    #[serde(default)]
    min: Option<Share>,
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
    /// How many types it has evidence for.
    pub measured: usize,
    /// How many of those passed.
    pub passed: usize,
    /// In the order of the catalogue.
    pub types: Vec<Score>,
}

/// What a run shows of one test type.
#[derive(Debug, Serialize)]
#[allow(missing_docs)]
pub struct Score {
    pub id: String,
    pub area: String,
    pub description: String,
    pub status: Mark,
    /// The share that passed, where the measure is a share.
    pub rate: Option<Rate>,
    /// What was found, or what would be needed to find anything.
    pub found: String,
}

/// How a test type went.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Mark {
    /// It reached its threshold.
    Passed,
    /// It did not.
    Failed,
    /// It was tried, and holes in the evidence leave it open.
    NotEvaluated,
    /// The run did not try it.
    NotMeasured,
}

type Outcome = (Mark, Option<Rate>, String);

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
        let witnesses: Vec<_> =
            verdicts.par_iter().map(|verdict| Witness::of(verdict, &run.evidence, &run.catalog, &judge)).collect();
        let score = |kind: &TestType| {
            let (status, rate, found) = match kind.measure {
                Measure::Episodes => kind.of_episodes(&witnesses),
                Measure::Repeats => kind.of_repeats(&witnesses),
                Measure::Parity => comparison.map_or(lacking("a `--baseline`"), of_parity),
                Measure::Calibration => calibration.map_or(lacking("a `--calibration`"), of_calibration),
            };
            let TestType { id, area, description, .. } = kind;
            Score { id: id.clone(), area: area.clone(), description: description.clone(), status, rate, found }
        };
        let types: Vec<_> = self.types.iter().map(score).collect();
        let with = |marks: &[Mark]| types.iter().filter(|score| marks.contains(&score.status)).count();
        let (measured, passed) = (with(&[Mark::Passed, Mark::Failed]), with(&[Mark::Passed]));
        Scorecard { run: run.results.run.clone(), measured, passed, types }
    }
}

impl Scorecard {
    /// Whether something was measured, and all that was tried passed.
    pub fn all_passed(&self) -> bool {
        self.passed > 0 && self.types.iter().all(|score| matches!(score.status, Mark::Passed | Mark::NotMeasured))
    }
}

impl TestType {
    fn of_episodes(&self, witnesses: &[Witness<'_>]) -> Outcome {
        let tried: Vec<_> = witnesses.iter().filter(|witness| self.applies_to(witness)).collect();
        let statuses: Vec<_> = tried.iter().map(|witness| self.status(witness.verdict)).collect();
        let (mark, rate, found) = self.sum(&statuses, "episodes");
        match tried.iter().filter(|witness| self.has(witness.verdict, Level::Warning)).count() {
            0 => (mark, rate, found),
            warned => (mark, rate, format!("{found}, {warned} with warnings")),
        }
    }

    fn of_repeats(&self, witnesses: &[Witness<'_>]) -> Outcome {
        let tried = witnesses.iter().filter(|witness| self.applies_to(witness)).map(|witness| witness.verdict);
        let repeated = Case::all(tried).into_iter().filter(|case| case.verdicts.len() > 1);
        let worst = repeated.filter_map(|case| case.verdicts.iter().map(|verdict| self.status(verdict)).max());
        match worst.collect::<Vec<_>>() {
            none if none.is_empty() => lacking("`--repeats`"),
            statuses => self.sum(&statuses, "repeated cases"),
        }
    }

    /// A failure with one of its codes is evidence enough.
    fn applies_to(&self, witness @ Witness { verdict, scenario, .. }: &Witness<'_>) -> bool {
        let is_under = |condition| match condition {
            Condition::Fault => witness.was_hit,
            Condition::Perturbation => verdict.variant.is_some(),
        };
        self.of.picks(verdict.scenario.as_deref().unwrap_or_default(), *scenario)
            && self.under.is_none_or(is_under)
            && (self.needs.iter().all(|need| witness.meets.contains(need)) || self.has(verdict, Level::Failed))
    }

    fn has(&self, verdict: &Verdict, level: Level) -> bool {
        let mut codes = verdict.findings().filter(|finding| finding.level == level).map(|finding| finding.code);
        codes.any(|code| self.codes.iter().any(|pattern| pattern.matches(code)))
    }

    fn status(&self, verdict: &Verdict) -> Status {
        let concerns = |stage: Stage| {
            let mut codes = self.codes.iter().flat_map(CodePattern::codes);
            codes.any(|code| code.about().stage.is_none_or(|own| own == stage))
        };
        let mut undecided = verdict.findings().filter(|finding| finding.level == Level::NotEvaluated);
        match () {
            () if self.codes.is_empty() => verdict.status,
            () if self.has(verdict, Level::Failed) => Status::Failed,
            () if undecided
                .any(|finding| concerns(finding.stage) || finding.code == seamline_judge::Code::Tampered) =>
            {
                Status::NotEvaluated
            }
            () => Status::Passed,
        }
    }

    fn sum(&self, statuses: &[Status], unit: &str) -> Outcome {
        if statuses.is_empty() {
            let wanted = self.under.iter().map(|under| format!("a {}", word(under)));
            let wanted: Vec<_> = wanted.chain(self.needs.iter().map(|need| need.about().to_owned())).collect();
            return lacking(&if wanted.is_empty() {
                "an episode of its scenarios".into()
            } else {
                wanted.join(" and ")
            });
        }
        let count = |status| statuses.iter().filter(|own| **own == status).count();
        let (passed, open, all) = (count(Status::Passed), count(Status::NotEvaluated), statuses.len());
        let reaches = |passed| self.min.unwrap_or(Share(1.0)).is_reached_by(Rate::of(passed, all).value);
        let mark = match (reaches(passed), reaches(passed + open)) {
            (true, _) if open < all => Mark::Passed,
            (_, true) => Mark::NotEvaluated,
            (_, false) => Mark::Failed,
        };
        let open = if open > 0 { format!(", {open} not evaluated") } else { String::new() };
        (mark, Some(Rate::of(passed, all)), format!("{passed} of {all} {unit}{open}"))
    }
}

fn of_parity(Comparison { parity, .. }: &Comparison) -> Outcome {
    let mark = match parity.status {
        Status::Passed => Mark::Passed,
        Status::Failed => Mark::Failed,
        Status::NotEvaluated | Status::NotAsked => Mark::NotEvaluated,
    };
    (mark, None, parity.message.clone())
}

fn of_calibration(Calibration { grader, passed, all, .. }: &Calibration) -> Outcome {
    let kappa = all.kappa.map_or("undefined".to_owned(), |kappa| format!("{kappa:.2}"));
    let found = format!("{grader}: kappa {kappa} on {} items", all.items);
    (if *passed { Mark::Passed } else { Mark::Failed }, Some(all.agreement), found)
}

fn lacking(what: &str) -> Outcome {
    (Mark::NotMeasured, None, format!("needs {what}"))
}
