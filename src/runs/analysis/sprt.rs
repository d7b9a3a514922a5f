//! Wald's sequential probability ratio test, which stops a run as soon as its pass rate is clearly good or bad.

use std::collections::BTreeMap;
use std::str::FromStr;

use seamline_judge::{Status, Verdict};
use serde::{Deserialize, Serialize};

use super::tally::is_zero;

/// A test of "the pass rate is at most p0" against "it is at least p1".
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Sprt {
    /// A rate that is not good enough.
    pub p0: f64,
    /// A rate that is good enough.
    pub p1: f64,
    /// The chance of accepting at p0.
    pub alpha: f64,
    /// The chance of rejecting at p1.
    pub beta: f64,
}

/// Where a test stands.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Certificate {
    /// The test.
    #[serde(flatten)]
    pub test: Sprt,
    /// What the test says so far. Any decision but `Continue` is final.
    pub decision: Decision,
    /// How many episodes the decision rests on.
    pub sessions_used: usize,
    /// How many of them passed.
    pub passed: usize,
    /// How many episodes were left out, because a replay is no independent try.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub replayed: usize,
    /// The log of the likelihood ratio.
    pub llr: f64,
    /// How many episodes a test of fixed size would take to measure the rate within p1 - p0.
    pub fixed_sample: u64,
}

/// What the test says.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    /// The rate is above p0. That does not show that it reaches p1.
    Accept,
    /// The rate is below p1.
    Reject,
    /// The test needs more episodes.
    Continue,
}

impl Sprt {
    /// A test with these numbers, or the advice to give if they are out of range.
    pub fn new(p0: f64, p1: f64, alpha: f64, beta: f64) -> Result<Self, &'static str> {
        if !(0.0 < p0 && p0 < p1 && p1 < 1.0) {
            return Err("give rates with 0 < p0 < p1 < 1, such as 0.85 and 0.95");
        }
        if !(alpha > 0.0 && beta > 0.0 && alpha + beta < 1.0) {
            return Err("give an alpha and a beta above 0 whose sum is under 1, such as 0.05 and 0.1");
        }
        Ok(Self { p0, p1, alpha, beta })
    }

    /// Takes `rounds` of passes and failures until one ends with a decision.
    pub fn run(self, rounds: impl IntoIterator<Item = impl IntoIterator<Item = bool>>) -> Certificate {
        let Self { p0, p1, alpha, beta } = self;
        let weight_of_pass = (p1 / p0).ln();
        let weight_of_failure = ((1.0 - p1) / (1.0 - p0)).ln();
        let accept_at = ((1.0 - beta) / alpha).ln();
        let reject_at = (beta / (1.0 - alpha)).ln();
        let mut certificate = Certificate {
            test: self,
            decision: Decision::Continue,
            sessions_used: 0,
            passed: 0,
            replayed: 0,
            llr: 0.0,
            fixed_sample: fixed_sample(alpha, p1 - p0),
        };
        for round in rounds {
            for passed in round {
                certificate.sessions_used += 1;
                certificate.passed += usize::from(passed);
                certificate.llr += if passed { weight_of_pass } else { weight_of_failure };
            }
            if certificate.llr >= accept_at {
                certificate.decision = Decision::Accept;
                break;
            }
            if certificate.llr <= reject_at {
                certificate.decision = Decision::Reject;
                break;
            }
        }
        certificate
    }

    /// Runs the test on `verdicts`, a whole repeat at a time, so that no scenario is left out of the decision.
    pub fn judge(self, verdicts: &[Verdict]) -> Certificate {
        let mut rounds = BTreeMap::<_, Vec<_>>::new();
        for (index, verdict) in verdicts.iter().filter(|verdict| !verdict.is_replayed()).enumerate() {
            // A verdict that is no repeat is a round of its own, after the repeats.
            rounds.entry(verdict.repeat.ok_or(index)).or_default().push(verdict.passed);
        }
        let replayed = verdicts.iter().filter(|verdict| verdict.is_replayed()).count();
        Certificate { replayed, ..self.run(rounds.into_values()) }
    }
}

impl FromStr for Sprt {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.split(',').map(|number| number.trim().parse()).collect::<Result<Vec<f64>, _>>().as_deref() {
            Ok(&[p0, p1]) => Self::new(p0, p1, 0.05, 0.1),
            Ok(&[p0, p1, alpha, beta]) => Self::new(p0, p1, alpha, beta),
            _ => Err("write P0,P1 or P0,P1,ALPHA,BETA, such as 0.85,0.95"),
        }
    }
}

impl Decision {
    /// Only an acceptance passes.
    pub fn status(self) -> Status {
        match self {
            Self::Accept => Status::Passed,
            Self::Reject => Status::Failed,
            Self::Continue => Status::NotEvaluated,
        }
    }
}

/// Hoeffding's sample size: how many episodes measure a rate to within `epsilon`, with an error chance of `alpha`.
pub fn fixed_sample(alpha: f64, epsilon: f64) -> u64 {
    ((2.0 / alpha).ln() / (2.0 * epsilon * epsilon)).ceil() as u64
}
