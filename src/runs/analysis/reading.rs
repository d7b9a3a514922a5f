//! What a model made of each reply. These types are the JSON output of `seamline annotate`.

use seamline_judge::episode::QuotedClaim;
use seamline_judge::{Code, Status, Verdict};
use serde::Serialize;

/// One model's readings of a folder or a run.
#[derive(Debug, Serialize)]
pub struct Readings {
    /// The model's name.
    pub model: String,
    /// How many questions it answered this time.
    pub asked: usize,
    /// How many replies have a usable answer from it, new or old.
    pub read: usize,
    /// How many have only an unusable one.
    pub unusable: usize,
    /// How many have none.
    pub unread: usize,
    /// Why some could not be asked about.
    pub error: Option<String>,
    /// Every reply.
    pub replies: Vec<ReplyReading>,
    /// What became of the run's verdicts, if a run was annotated.
    pub run: Option<Revision>,
}

/// One reply, and what the model made of it.
#[derive(Debug, Serialize)]
pub struct ReplyReading {
    /// Its episode.
    pub episode: String,
    /// Its turn, from 0.
    pub turn: usize,
    /// What the model made of it.
    #[serde(flatten)]
    pub reading: Reading,
}

/// What a model made of a reply.
#[derive(Debug, Clone, Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Reading {
    /// It listed the claims, and each quote is in the reply.
    Read { claims: Vec<QuotedClaim> },
    /// Its answer says nothing about the reply.
    Unusable { reason: String },
    /// It has not answered.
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
    /// Its id.
    pub episode: String,
    /// Its status before.
    pub was: Status,
    /// Its status now.
    pub now: Status,
    /// Its codes now.
    pub codes: Vec<Code>,
}

impl Readings {
    /// Counts `replies`.
    pub fn of(model: String, asked: usize, replies: Vec<ReplyReading>, error: Option<String>) -> Self {
        let (mut read, mut unusable, mut unread) = (0, 0, 0);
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
