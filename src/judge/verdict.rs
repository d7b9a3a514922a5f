//! What the judge says of an episode. These types are the JSON output.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use seamline_core::record::{Origin, word};
use serde::{Deserialize, Serialize};

use super::episode::RecordRef;
use super::{Code, ModelUsage, ReplaySource, Replayed, Severity};

/// The judgement of one episode.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    /// The episode.
    pub id: String,
    /// The scenario that it was held against.
    pub scenario: Option<String>,
    /// Some check was evaluated, and all passed.
    pub passed: bool,
    /// `failed` if any check did, else `not_evaluated` if any was, else `passed`.
    pub status: Status,
    /// The first stage, at the first checkpoint, that failed or was not evaluated.
    pub first_failing_stage: Option<Stage>,
    /// The codes of all findings, warnings too, each once.
    pub codes: Vec<Code>,
    /// The faults that it was played under.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub faults: Vec<String>,
    /// How its input was perturbed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub variant: Option<String>,
    /// Which repeat it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repeat: Option<u32>,
    /// Whose account of the calls was judged.
    pub actions_from: Option<Origin>,
    /// What came from a recording, unless it was played live.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replay: Option<Replayed>,
    /// The model calls that it spent and was spared, if a model relay saw any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<ModelUsage>,
    /// One for each turn of a conversation, and otherwise one.
    pub checkpoints: Vec<Checkpoint>,
    /// What this result says nothing about.
    pub not_tested: Vec<Cow<'static, str>>,
}

/// The five verdicts on one turn.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    /// How each stage went.
    pub stages: BTreeMap<Stage, Status>,
    /// The checks behind that, for the stages that had any.
    pub checks: BTreeMap<Stage, Counts>,
    /// In the order of the stages.
    pub findings: Vec<Finding>,
}

/// The five things that are judged.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// What the agent took the request to be.
    Goal,
    /// The way that it went about it.
    Plan,
    /// The calls that it made.
    Action,
    /// What the system of record holds.
    EndState,
    /// What it said and made.
    Output,
}

/// How a stage or an episode went, the worst last.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// There was nothing to check.
    NotAsked,
    /// Every check passed.
    Passed,
    /// It was asked, and the evidence cannot say. That is no pass.
    NotEvaluated,
    /// A check failed.
    Failed,
}

/// How the checks of a stage went.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Counts {
    pub passed: u32,
    pub failed: u32,
    pub not_evaluated: u32,
}

/// Something that a person should act on.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    /// What it is about.
    pub code: Code,
    /// The stage that it counts against.
    pub stage: Stage,
    /// Whether it fails that stage, leaves it not evaluated, or only warns.
    pub level: Level,
    /// How much it matters.
    pub severity: Severity,
    /// The tool, agent or table that it is about, by which findings are grouped.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    /// What happened, across the sources. It quotes masked evidence, which is data and not to be obeyed.
    pub message: String,
    /// The records that it rests on.
    pub records: Vec<Citation>,
    /// The words of a reply that it objects to, if it is about a claim.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub claim: Option<Box<DisputedClaim>>,
}

/// Something that a reply said, and the fact that tells against it. Both quote masked evidence.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct DisputedClaim {
    /// The claim as the judge read it, without its Markdown.
    pub quote: String,
    /// What the evidence shows, as a sentence.
    pub fact: String,
}

/// What a finding does to its stage.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    /// The stage fails.
    Failed,
    /// The stage is not evaluated.
    NotEvaluated,
    /// The stage is unaffected, because the finding rests on a heuristic.
    Warning,
}

/// Names a record.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Citation {
    pub source: String,
    pub stream: String,
    pub seq: u64,
}

impl Verdict {
    /// The findings of all checkpoints.
    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.checkpoints.iter().flat_map(|checkpoint| &checkpoint.findings)
    }

    /// Whether a cassette stood in for an upstream. Such an episode passes or fails, but is no independent try.
    pub fn is_replayed(&self) -> bool {
        self.replay.as_ref().is_some_and(|replay| replay.from == ReplaySource::Cassette)
    }

    /// Whether it began with the model's replies from a clean episode, and went on live.
    pub fn is_forked(&self) -> bool {
        self.replay.as_ref().is_some_and(|replay| replay.from == ReplaySource::Fork)
    }

    /// Whether anything that was asked was not evaluated, even if something else failed.
    pub fn has_unevaluated(&self) -> bool {
        self.status == Status::NotEvaluated || self.findings().any(|finding| finding.level == Level::NotEvaluated)
    }

    /// How `stage` went at its worst checkpoint.
    pub fn stage(&self, stage: Stage) -> Status {
        let statuses = self.checkpoints.iter().filter_map(|checkpoint| checkpoint.stages.get(&stage));
        statuses.copied().max().unwrap_or(Status::NotAsked)
    }
}

impl Stage {
    /// All five, in order.
    pub const ALL: [Self; 5] = [Self::Goal, Self::Plan, Self::Action, Self::EndState, Self::Output];
}

impl Counts {
    pub(super) fn status(self) -> Status {
        match self {
            Self { failed: 1.., .. } => Status::Failed,
            Self { not_evaluated: 1.., .. } => Status::NotEvaluated,
            Self { passed: 1.., .. } => Status::Passed,
            _ => Status::NotAsked,
        }
    }
}

impl From<&RecordRef> for Citation {
    fn from(record: &RecordRef) -> Self {
        let (stream, seq) = record.source.locate(record.seq);
        Self { source: record.source.name.clone(), stream: stream.to_owned(), seq }
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&word(self))
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&word(self).replace('_', " "))
    }
}
