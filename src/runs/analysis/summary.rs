//! The verdicts on a folder, and their sum. These types are the JSON output.

use std::collections::{BTreeMap, BTreeSet};

use seamline_catalog::Catalog;
use seamline_evidence::mask::MaskView;
use seamline_judge::{Code, ModelUsage, Stage, Status, Verdict};
use serde::{Deserialize, Serialize};

use super::tally::{is_zero, rate_in_words};
use super::{CaseKey, Rate, Tally, pass_hat_k};

const MOST_NAMED: usize = 10;

/// All that the judge says of some episodes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Judgement {
    /// The verdict on each episode, the earliest first.
    pub episodes: Vec<Verdict>,
    /// The totals of those verdicts.
    pub summary: Summary,
}

/// The totals of some verdicts.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// How many episodes were judged.
    pub episodes: usize,
    /// How many passed.
    pub passed: usize,
    /// How many failed a check.
    pub failed: usize,
    /// How many failed none, and could not be judged in full.
    pub not_evaluated: usize,
    /// How many were replayed from a cassette. They are no independent tries, so the rates leave them out.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub replayed: usize,
    /// The share of the others that passed. `None` if all were replayed.
    pub pass_rate: Option<Rate>,
    /// For k from 1, the chance that k repeats of a case all pass. Episodes with no scenario are tried once each.
    pub pass_hat_k: Vec<f64>,
    /// Each scenario by itself, since an average hides one that always fails.
    pub scenarios: BTreeMap<String, ScenarioSummary>,
    /// How many episodes first went wrong at each stage.
    pub first_failing_stages: BTreeMap<Stage, usize>,
    /// How many episodes have each code.
    pub codes: BTreeMap<Code, usize>,
    /// The model calls that were spent and spared, if a model relay saw any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<ModelUsage>,
    /// The things that at least one verdict left untested.
    pub not_tested: BTreeSet<String>,
}

/// How the episodes of one scenario went.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct ScenarioSummary {
    pub episodes: usize,
    pub passed: usize,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub replayed: usize,
    pub pass_rate: Option<Rate>,
}

/// A [`Summary`] that is added up verdict by verdict. It grows with the number of cases, and not of episodes.
#[derive(Default)]
pub struct RunningSummary {
    all: Tally,
    failed: usize,
    scenarios: BTreeMap<String, Tally>,
    cases: BTreeMap<CaseKey, Tally>,
    without_scenario: Tally,
    first_failing_stages: BTreeMap<Stage, usize>,
    codes: BTreeMap<Code, usize>,
    model: Option<ModelUsage>,
    not_tested: BTreeSet<String>,
}

impl Judgement {
    /// Sums up `episodes`.
    pub fn new(episodes: Vec<Verdict>) -> Self {
        Self { summary: Summary::of(&episodes), episodes }
    }

    /// Notes under `not_tested` the scenarios of `catalog` that no episode played.
    pub fn against(self, catalog: &Catalog) -> Self {
        self.among(catalog.scenarios.iter().map(|scenario| &*scenario.id))
    }

    /// Like [`against`](Self::against), given the ids of the scenarios.
    pub fn among<'a>(mut self, scenarios: impl Iterator<Item = &'a str>) -> Self {
        // An id may hold personal data, and results are masked like the evidence.
        let mask_view = MaskView::default();
        let played = &self.summary.scenarios;
        let unplayed = scenarios.filter(|id| !played.contains_key(*id));
        let mut names = unplayed.map(|id| format!("`{}`", mask_view.text(id)));
        let named: Vec<_> = names.by_ref().take(MOST_NAMED).collect();
        let more = names.count();
        if !named.is_empty() {
            let mut note = format!("scenarios with no episode: {}", named.join(", "));
            if more > 0 {
                note += &format!(" and {more} more");
            }
            self.summary.not_tested.insert(note);
        }
        self
    }
}

impl Summary {
    /// The sum of `verdicts`.
    pub fn of(verdicts: &[Verdict]) -> Self {
        let mut running = RunningSummary::default();
        for verdict in verdicts {
            running.add(verdict);
        }
        running.finish()
    }

    /// The pass rate with its range, or why there is none.
    pub fn rate_in_words(&self) -> String {
        rate_in_words(self.pass_rate, self.replayed)
    }

    /// Whether there was something to judge, and all of it passed.
    pub fn all_passed(&self) -> bool {
        self.episodes > 0 && self.passed == self.episodes
    }
}

impl ScenarioSummary {
    pub(crate) fn of(tally: Tally) -> Self {
        Self { episodes: tally.episodes, passed: tally.passed, replayed: tally.replays(), pass_rate: tally.rate() }
    }

    pub(crate) fn rate_in_words(&self) -> String {
        rate_in_words(self.pass_rate, self.replayed)
    }
}

impl RunningSummary {
    /// Counts one more verdict.
    pub fn add(&mut self, verdict: &Verdict) {
        self.all.add(verdict, verdict.passed);
        if verdict.status == Status::Failed {
            self.failed += 1;
        }
        if let Some(scenario) = &verdict.scenario {
            self.scenarios.entry(scenario.clone()).or_default().add(verdict, verdict.passed);
            self.cases.entry(CaseKey::of(verdict)).or_default().add(verdict, verdict.passed);
        } else {
            self.without_scenario.add(verdict, verdict.passed);
        }
        if let Some(stage) = verdict.first_failing_stage {
            *self.first_failing_stages.entry(stage).or_default() += 1;
        }
        for code in &verdict.codes {
            *self.codes.entry(*code).or_default() += 1;
        }
        if let Some(usage) = verdict.model {
            self.model.get_or_insert_default().add(usage);
        }
        self.not_tested.extend(verdict.not_tested.iter().map(|note| note.to_string()));
    }

    /// The sum of all that was added.
    pub fn finish(self) -> Summary {
        let scenarios = self.scenarios.iter().map(|(id, tally)| (id.clone(), ScenarioSummary::of(*tally))).collect();
        let Tally { episodes, passed, .. } = self.all;
        Summary {
            episodes,
            passed,
            failed: self.failed,
            not_evaluated: episodes - passed - self.failed,
            replayed: self.all.replays(),
            pass_rate: self.all.rate(),
            pass_hat_k: self.pass_hat_k(),
            scenarios,
            first_failing_stages: self.first_failing_stages,
            codes: self.codes,
            model: self.model,
            not_tested: self.not_tested,
        }
    }

    fn pass_hat_k(&self) -> Vec<f64> {
        let cases: Vec<_> =
            self.cases.values().filter(|case| case.tries > 0).map(|case| (case.passed_tries, case.tries)).collect();
        let Tally { passed_tries: passed, tries: tried, .. } = self.without_scenario;
        if tried == 0 {
            return pass_hat_k(&cases);
        }
        // An episode with no scenario is a case that was tried once, so only pass^1 is known.
        let sum_of_rates: f64 = cases.iter().map(|&(passed, tried)| passed as f64 / tried as f64).sum();
        vec![(sum_of_rates + passed as f64) / (cases.len() + tried) as f64]
    }
}
