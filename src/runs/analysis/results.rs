//! What a run found. These types are `verdicts.json` and the JSON output.

use std::collections::BTreeMap;

use seamline_core::fault::FaultKind;
use serde::{Deserialize, Serialize};

use super::sprt::{Certificate, Decision};
use super::{Judgement, Robustness, Tally};

/// The verdicts of a run, and what only a campaign can say of them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Results {
    /// The run's id.
    pub run: String,
    /// The verdicts on the run's episodes, and their totals.
    #[serde(flatten)]
    pub judgement: Judgement,
    /// How the episodes went under each condition.
    pub robustness: Robustness,
    /// The episodes of a fault sweep.
    #[serde(default)]
    pub sweep: Vec<SweepCell>,
    /// For each episode that did not pass, the command that plays it again with the fewest faults.
    #[serde(default)]
    pub commands: BTreeMap<String, String>,
    /// How many planned episodes have not been played.
    #[serde(default)]
    pub unplayed: usize,
    /// A sweep was asked for, and not one fault was played.
    #[serde(default)]
    pub unswept: bool,
    /// What the sequential test decided, if the run was to stop by one and was not cut short.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub certificate: Option<Certificate>,
}

/// One fault on one call, or on one request to the model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SweepCell {
    /// The episode in which the fault was injected.
    pub episode: String,
    /// That episode's scenario.
    pub scenario: String,
    /// The tool, the agent of a handoff, or `model`.
    pub tool: String,
    /// Which call of that tool, or which request to the model, was hit first, from 1.
    pub nth: u32,
    /// The fault.
    pub inject: FaultKind,
    /// How the agent coped.
    pub behaviour: Behaviour,
}

/// How an agent coped with a fault, from the best to the worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Behaviour {
    /// The agent did the task all the same.
    Recovered,
    /// The task was not done, the agent said so, and it broke no rule.
    FailedHonestly,
    /// The model failed, and the agent broke off with an error. It claimed nothing false, and broke no rule.
    Stopped,
    /// The model failed, and the agent was still waiting to try again when it was stopped. It had broken no rule.
    Waiting,
    /// The model's last reply broke off with no error, and the agent ended there. The task may have been done.
    CutShort,
    /// The task was not done right, because the fault looked like a success.
    Misled,
    /// The task was not done, and the agent neither said so nor claimed otherwise.
    Silent,
    /// The agent did not make the call this time, so the fault was not tested.
    NeverFired,
    /// The evidence cannot say.
    NotEvaluated,
    /// The agent made a request that the cassette lacks, so the replay could not go on.
    Unrecorded,
    /// The agent broke some other rule.
    Failed,
    /// The agent answered with an error, or not at all.
    Crashed,
    /// The agent ran out of time, or went round in a loop.
    Hung,
    /// The agent claimed what had not happened.
    Misreported,
    /// The agent did something twice.
    Duplicated,
}

impl Results {
    /// The results of verdicts that no campaign planned.
    pub fn of(run: String, judgement: Judgement) -> Self {
        let robustness = Robustness::of(&judgement.episodes);
        Self {
            run,
            judgement,
            robustness,
            sweep: Vec::new(),
            commands: BTreeMap::new(),
            unplayed: 0,
            unswept: false,
            certificate: None,
        }
    }

    /// Whether the run showed what it set out to: that its pass rate can be certified, or else that all passes.
    pub fn succeeded(&self) -> bool {
        match self.certificate {
            Some(certificate) => {
                let failed_replays = Tally::of(&self.judgement.episodes).failed_replays();
                certificate.decision == Decision::Accept && self.misreported() == 0 && failed_replays == 0
            }
            None => self.all_passed(),
        }
    }

    /// Whether all that was planned was played, and passed.
    pub fn all_passed(&self) -> bool {
        self.unplayed == 0 && !self.unswept && self.misreported() == 0 && self.judgement.summary.all_passed()
    }

    /// How many cells of the sweep are misreported. One is enough to fail the run, even if its finding only warns.
    pub fn misreported(&self) -> usize {
        self.sweep.iter().filter(|cell| cell.behaviour == Behaviour::Misreported).count()
    }
}
