//! The claims that a model found in each reply. These types are the JSON output of `seamline annotate`.

use seamline_judge::episode::QuotedClaim;
use seamline_judge::{Code, Status, Verdict};
use serde::Serialize;

/// One model's readings of a folder or a run.
#[derive(Debug, Serialize)]
pub struct Readings {
    /// The model's name.
    pub model: String,
    /// How many questions the model answered in this invocation.
    pub asked: usize,
    /// How many replies have a usable answer from the model, new or stored.
    pub read: usize,
    /// How many replies have only an unusable answer.
    pub unusable: usize,
    /// How many replies have no answer.
    pub unread: usize,
    /// Why the model could not be asked about some replies.
    pub error: Option<String>,
    /// Every reply.
    pub replies: Vec<ReplyReading>,
    /// What became of the run's verdicts, if a run was annotated.
    pub run: Option<Revision>,
}

/// One reply, and what the model made of it.
#[derive(Debug, Serialize)]
pub struct ReplyReading {
    /// The id of the reply's episode.
    pub episode: String,
    /// The reply's turn, from 0.
    pub turn: usize,
    /// The model's answer about the reply.
    #[serde(flatten)]
    pub reading: Reading,
}

/// What a model made of a reply.
#[derive(Debug, Clone, Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Reading {
    /// The model listed the claims, and each quote is in the reply.
    Read { claims: Vec<QuotedClaim> },
    /// The model's answer says nothing about the reply.
    Unusable { reason: String },
    /// The model has not answered.
    Unread,
}

/// How a run's verdicts changed when it was judged again.
#[derive(Debug, Serialize)]
pub struct Revision {
    /// The run's id.
    pub id: String,
    /// The episodes whose status or codes are different now.
    pub changed: Vec<ChangedVerdict>,
    /// The file in the run's folder that keeps the verdicts as they were, if they were replaced.
    pub earlier_verdicts: Option<String>,
}

/// An episode whose verdict is different now.
#[derive(Debug, Serialize)]
pub struct ChangedVerdict {
    /// The episode's id.
    pub episode: String,
    /// The earlier status.
    pub was: Status,
    /// The new status.
    pub now: Status,
    /// The new codes.
    pub codes: Vec<Code>,
}

impl Readings {
    /// Counts `replies`.
    pub fn of(model: String, asked: usize, replies: Vec<ReplyReading>, error: Option<String>) -> Self {
        let mut read = 0;
        let mut unusable = 0;
        let mut unread = 0;
        for reply in &replies {
            match reply.reading {
                Reading::Read { .. } => read += 1,
                Reading::Unusable { .. } => unusable += 1,
                Reading::Unread => unread += 1,
            }
        }
        Self { model, asked, read, unusable, unread, error, replies, run: None }
    }

    /// Whether there was a reply to read, and each has a usable answer.
    pub fn are_complete(&self) -> bool {
        self.read > 0 && self.read == self.replies.len()
    }
}

impl ChangedVerdict {
    /// The differences between two lists of verdicts on the same episodes, in the same order.
    pub fn between(earlier: &[Verdict], later: &[Verdict]) -> Vec<Self> {
        let mut changed = Vec::new();
        for (was, now) in earlier.iter().zip(later) {
            if was.status != now.status || was.codes != now.codes {
                changed.push(Self {
                    episode: now.id.clone(),
                    was: was.status,
                    now: now.status,
                    codes: now.codes.clone(),
                });
            }
        }
        changed
    }
}
