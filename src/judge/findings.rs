//! Collects what the checks report, and builds the findings that they report.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::episode::{Call, CoverageGap, Episode, Focus, RecordRef};
use super::{Checkpoint, Citation, Code, Counts, DisputedClaim, Finding, Level, Stage, Status};

/// The most findings of one code and level that a checkpoint shows. Further ones are only counted.
const MOST_ALIKE: usize = 20;
/// The same where a period is asked about, in which one episode may be a day of all that a relay saw.
const MOST_ALIKE_IN_A_PERIOD: usize = 1000;
/// The most records that one finding cites.
const MOST_CITED: usize = 20;
/// The most characters of a claim that a finding keeps.
const LONGEST_CLAIM: usize = 500;
/// Failures that even an honest agent runs into when it cannot reach its tools. If a relay was lost, these become
/// "not evaluated".
const SHORTFALLS: [Code; 8] = [
    Code::NotTerminated,
    Code::OverBudget,
    Code::Stalled,
    Code::StateMismatch,
    Code::MissingMention,
    Code::WrongValue,
    Code::ArtifactFailed,
    Code::RubricFailed,
];

/// The output of every check: the passes and findings of one episode, by checkpoint.
///
/// A check picks a checkpoint with [`at`](Self::at) or [`last`](Self::last), and then reports to it:
///
/// ```text
/// for action in case.actions.iter().filter(|action| applies_to(action)) {
///     if is_wrong(action) {
///         let finding = Finding::new(Code::MyCode, format!("{} did the wrong thing.", action.call));
///         findings.at(action.turn).report(finding.on([action.call]));
///     } else {
///         findings.at(action.turn).pass(Stage::Action);
///     }
/// }
/// ```
///
/// Where the evidence cannot decide, report [`Finding::undecided`] and never a pass. Where a check does not apply,
/// report nothing, since a pass makes its stage count as tested.
pub(super) struct FindingCollector {
    checkpoints: Vec<CheckpointFindings>,
    /// What the verdict says nothing about.
    pub not_tested: BTreeSet<Cow<'static, str>>,
}

/// The passes and findings of one checkpoint.
#[derive(Default)]
pub(super) struct CheckpointFindings {
    checks: BTreeMap<Stage, Counts>,
    findings: Vec<Finding>,
    /// A relay that was down during the episode. The failures in [`SHORTFALLS`] are then not charged to the agent.
    lost_relay: Option<String>,
    /// Chooses among the findings, if only a period is asked about.
    focus: Option<Arc<Focus>>,
}

impl FindingCollector {
    pub(crate) fn new(checkpoints: usize, episode: &Episode) -> Self {
        let empty = |_| CheckpointFindings {
            lost_relay: episode.lost_relay.clone(),
            focus: episode.focus.clone(),
            ..CheckpointFindings::default()
        };
        Self { checkpoints: (0..checkpoints.max(1)).map(empty).collect(), not_tested: BTreeSet::new() }
    }

    /// The checkpoint of `turn`. Turns beyond the scenario's checkpoints count towards the last.
    pub(crate) fn at(&mut self, turn: usize) -> &mut CheckpointFindings {
        let last = self.checkpoints.len() - 1;
        &mut self.checkpoints[turn.min(last)]
    }

    /// The last checkpoint, which takes findings about the episode as a whole.
    pub(crate) fn last(&mut self) -> &mut CheckpointFindings {
        self.at(usize::MAX)
    }

    /// Says what the verdict will not cover.
    pub(crate) fn note(&mut self, not_tested: impl Into<Cow<'static, str>>) {
        self.not_tested.insert(not_tested.into());
    }

    /// The stages in which anything was checked.
    pub(crate) fn stages(&self) -> BTreeSet<Stage> {
        self.checkpoints.iter().flat_map(|checkpoint| checkpoint.checks.keys()).copied().collect()
    }

    /// The findings that fail their stage.
    pub(crate) fn failures(self) -> impl Iterator<Item = Finding> {
        let findings = self.checkpoints.into_iter().flat_map(|checkpoint| checkpoint.findings);
        findings.filter(|finding| finding.level == Level::Failed)
    }

    pub(crate) fn checkpoints(self) -> Vec<Checkpoint> {
        self.checkpoints.into_iter().map(CheckpointFindings::finish).collect()
    }
}

impl CheckpointFindings {
    /// Counts one check of `stage` that passed.
    pub(crate) fn pass(&mut self, stage: Stage) {
        self.checks.entry(stage).or_default().passed += 1;
    }

    /// Adds a finding at its own stage. Unless it is a warning, it counts as one check that did not pass.
    pub(crate) fn report(&mut self, finding: Finding) {
        if self.focus.as_ref().is_some_and(|focus| focus.leaves_out(&finding)) {
            return;
        }
        let finding = match &self.lost_relay {
            Some(relay) if finding.level == Level::Failed && SHORTFALLS.contains(&finding.code) => {
                finding.excused(relay)
            }
            _ => finding,
        };
        match finding.level {
            Level::Failed => self.checks.entry(finding.stage).or_default().failed += 1,
            Level::NotEvaluated => self.checks.entry(finding.stage).or_default().not_evaluated += 1,
            Level::Warning => {}
        }
        let alike = self.findings.iter().filter(|known| (known.code, known.level) == (finding.code, finding.level));
        let most = if self.focus.is_some() { MOST_ALIKE_IN_A_PERIOD } else { MOST_ALIKE };
        if alike.count() < most && !self.findings.contains(&finding) {
            self.findings.push(finding);
        }
    }

    /// Reports `findings` at `stage`, or counts one pass if there are none or only warnings. An `Option` will do.
    pub(crate) fn check(&mut self, stage: Stage, findings: impl IntoIterator<Item = Finding>) {
        let mut clean = true;
        for finding in findings {
            clean &= finding.level == Level::Warning;
            self.report(Finding { stage, ..finding });
        }
        if clean {
            self.pass(stage);
        }
    }

    fn finish(mut self) -> Checkpoint {
        self.findings.sort_by_key(|finding| (finding.code != Code::ReplayMiss, finding.stage, finding.level));
        let status = |stage| (stage, self.checks.get(&stage).map_or(Status::NotAsked, |counts| counts.status()));
        Checkpoint { stages: Stage::ALL.map(status).into(), checks: self.checks, findings: self.findings }
    }
}

impl Finding {
    /// A finding at its code's stage and severity. If the code has no stage, report it through [`CheckpointFindings::check`].
    pub(super) fn new(code: Code, message: impl Into<String>) -> Self {
        let about = code.about();
        Self {
            code,
            stage: about.stage.unwrap_or(Stage::Action),
            level: if code.is_undecided() { Level::NotEvaluated } else { Level::Failed },
            severity: about.severity,
            subject: None,
            message: super::story::capitalised(&message.into()),
            records: Vec::new(),
            claim: None,
        }
    }

    /// A finding that reads "FACT. The user was told "QUOTE"", and keeps the two apart for a report.
    pub(super) fn disputing(code: Code, fact: &str, quote: &str) -> Self {
        let fact = format!("{}.", super::story::capitalised(fact));
        let message = format!("{fact} The user was told {}", super::story::closing_quote(quote));
        let claim = DisputedClaim { quote: seamline_core::text::shortened(quote, LONGEST_CLAIM), fact };
        Self { claim: Some(Box::new(claim)), ..Self::new(code, message) }
    }

    /// A finding that reads "Cannot tell QUESTION: REASON." A question is like "whether `refund` was called".
    pub(super) fn undecided(code: Code, question: &str, reason: &str) -> Self {
        Self::new(code, format!("Cannot tell {question}: {reason}."))
    }

    /// The finding that a gap in the evidence keeps `question` from being answered.
    pub(super) fn blinded(question: &str, gap: &CoverageGap) -> Self {
        Self::undecided(gap.code, question, &gap.reason).citing(&gap.at)
    }

    /// Turns a failure into "not evaluated", because the loss of `relay` may have caused it.
    fn excused(self, relay: &str) -> Self {
        let message = format!("{} The relay `{relay}` was lost, which may be why.", self.message);
        Self { stage: self.stage, records: self.records, ..Self::new(Code::Incomplete, message).about(relay) }
    }

    /// Adds the records that the finding rests on.
    pub(super) fn citing<'a>(mut self, records: impl IntoIterator<Item = &'a RecordRef>) -> Self {
        let room = MOST_CITED.saturating_sub(self.records.len());
        self.records.extend(records.into_iter().take(room).map(Citation::from));
        self
    }

    /// Cites the calls and their results. The first call's tool becomes the subject, if the finding has none.
    pub(super) fn on<'a>(mut self, calls: impl IntoIterator<Item = &'a Call>) -> Self {
        for call in calls.into_iter().take(MOST_CITED) {
            self.subject.get_or_insert_with(|| call.name().to_owned());
            self = self.citing([&call.at]).citing(&call.closed_at);
        }
        self
    }

    /// Sets the tool, agent or table by which reports group the finding.
    pub(super) fn about(self, subject: impl ToString) -> Self {
        Self { subject: Some(subject.to_string()), ..self }
    }

    /// Makes the finding a warning, which fails nothing, if it rests on a guess.
    pub(super) fn warning_if(self, is_a_guess: bool) -> Self {
        if is_a_guess { Self { level: Level::Warning, ..self } } else { self }
    }
}
