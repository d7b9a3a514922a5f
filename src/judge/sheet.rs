//! Where checks write down how they went.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use super::episode::{Call, CoverageGap, RecordRef};
use super::{Checkpoint, Citation, Code, Counts, Finding, Level, Stage, Status};

/// More findings of one code at one checkpoint are counted, and not shown.
const MOST_ALIKE: usize = 20;
const MOST_CITED: usize = 20;
/// What an honest agent comes to when it cannot reach its tools. What it did wrong regardless is not among them.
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

/// The score sheet of one episode.
pub(super) struct FindingCollector {
    tallies: Vec<Tally>,
    pub not_tested: BTreeSet<Cow<'static, str>>,
}

/// The checks of one checkpoint.
#[derive(Default)]
pub(super) struct Tally {
    checks: BTreeMap<Stage, Counts>,
    findings: Vec<Finding>,
    /// Our own failure is never charged to the agent.
    lost_relay: Option<String>,
}

impl FindingCollector {
    pub fn new(checkpoints: usize, lost_relay: Option<&str>) -> Self {
        let tally = |_| Tally { lost_relay: lost_relay.map(str::to_owned), ..Tally::default() };
        Self { tallies: (0..checkpoints.max(1)).map(tally).collect(), not_tested: BTreeSet::new() }
    }

    /// Turns beyond the scenario's checkpoints count towards the last.
    pub fn at(&mut self, turn: usize) -> &mut Tally {
        let last = self.tallies.len() - 1;
        &mut self.tallies[turn.min(last)]
    }

    pub fn last(&mut self) -> &mut Tally {
        self.at(usize::MAX)
    }

    /// Says what the verdict will not cover.
    pub fn note(&mut self, not_tested: impl Into<Cow<'static, str>>) {
        self.not_tested.insert(not_tested.into());
    }

    /// The stages in which anything was checked.
    pub fn stages(&self) -> BTreeSet<Stage> {
        self.tallies.iter().flat_map(|tally| tally.checks.keys()).copied().collect()
    }

    pub fn checkpoints(self) -> Vec<Checkpoint> {
        self.tallies.into_iter().map(Tally::finish).collect()
    }
}

impl Tally {
    pub fn pass(&mut self, stage: Stage) {
        self.checks.entry(stage).or_default().passed += 1;
    }

    pub fn report(&mut self, finding: Finding) {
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
        if alike.count() < MOST_ALIKE && !self.findings.contains(&finding) {
            self.findings.push(finding);
        }
    }

    /// One check, which passed unless it has a finding that counts.
    pub fn check(&mut self, stage: Stage, findings: impl IntoIterator<Item = Finding>) {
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
        self.findings.sort_by_key(|finding| (finding.stage, finding.level));
        let status = |stage| (stage, self.checks.get(&stage).map_or(Status::NotAsked, |counts| counts.status()));
        Checkpoint { stages: Stage::ALL.map(status).into(), checks: self.checks, findings: self.findings }
    }
}

impl Finding {
    /// A finding at its code's stage. [`Tally::check`] gives the others theirs.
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
        }
    }

    /// `question` continues "Cannot tell", as in "whether `refund` was called".
    pub(super) fn undecided(code: Code, question: &str, reason: &str) -> Self {
        Self::new(code, format!("Cannot tell {question}: {reason}."))
    }

    /// The hole keeps `question` from being answered.
    pub(super) fn blinded(question: &str, hole: &CoverageGap) -> Self {
        Self::undecided(hole.code, question, &hole.reason).citing(&hole.at)
    }

    fn excused(self, relay: &str) -> Self {
        let message = format!("{} The relay `{relay}` was lost, which may be why.", self.message);
        Self { stage: self.stage, records: self.records, ..Self::new(Code::Incomplete, message).about(relay) }
    }

    pub(super) fn citing<'a>(mut self, places: impl IntoIterator<Item = &'a RecordRef>) -> Self {
        let room = MOST_CITED.saturating_sub(self.records.len());
        self.records.extend(places.into_iter().take(room).map(Citation::from));
        self
    }

    /// Cites the calls and their results. The first names the finding's subject.
    pub(super) fn on<'a>(self, calls: impl IntoIterator<Item = &'a Call>) -> Self {
        calls.into_iter().take(MOST_CITED).fold(self, |mut finding, call| {
            finding.subject.get_or_insert_with(|| call.tool.clone());
            finding.citing([&call.at].into_iter().chain(&call.closed_at))
        })
    }

    pub(super) fn about(self, subject: impl ToString) -> Self {
        Self { subject: Some(subject.to_string()), ..self }
    }

    pub(super) fn warning_if(self, heuristic: bool) -> Self {
        if heuristic { Self { level: Level::Warning, ..self } } else { self }
    }
}
