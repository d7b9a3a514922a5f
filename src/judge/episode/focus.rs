//! The period that the judge is asked about, and which findings of an episode belong to it.
//!
//! An episode that straddles an edge is not cut there, since half of a double write is no finding and half of a
//! conversation is a false one. It is judged across the edge, and only its findings are chosen by their time.

use std::collections::{BTreeSet, HashMap};

use jiff::Timestamp;

use super::AN_HOUR;
use crate::{Citation, Code, Finding};

/// What an episode that is still under way may yet put right, or only seems to lack.
const PREMATURE: [Code; 15] = [
    Code::Order,
    Code::NotTerminated,
    Code::HandoffMissing,
    Code::Missing,
    Code::WrongArgs,
    Code::NeverFired,
    Code::CallOmitted,
    Code::StateMismatch,
    Code::PhantomSuccess,
    Code::MissingMention,
    Code::WrongValue,
    Code::ArtifactFailed,
    Code::GoalMismatch,
    Code::NothingChecked,
    Code::Incomplete,
];
/// What a conversation's own verdict says of its calls, and says better, since it has the turns and the replies.
const TOLD_BY_A_CONVERSATION: [Code; 3] = [Code::FailureNotReported, Code::DuplicateEffect, Code::Stalled];

/// A stretch of time, by the clocks of the writers.
#[derive(Debug, Clone, Copy, Default)]
pub struct Period {
    /// Its first moment, if it has one.
    pub since: Option<Timestamp>,
    /// The first moment after it, if it ends.
    pub until: Option<Timestamp>,
    /// When the evidence was read. With it, work that is under way is excused, so a verdict no longer supports a pass.
    pub now: Option<Timestamp>,
}

/// How one episode lies in a period.
pub struct Focus {
    /// The period.
    pub period: Period,
    /// For each stream, the number and the time of each of the episode's records, in order.
    pub(crate) times: HashMap<String, Vec<(u64, i64)>>,
    /// Somebody began and ended the episode, so it is one piece of work whatever its length.
    pub(crate) is_whole: bool,
    /// It had not come to an end at the period's `now`.
    pub(crate) is_under_way: bool,
    /// The relayed calls, with their results, that a conversation in another episode has as its functions.
    pub(crate) in_conversations: BTreeSet<Citation>,
}

impl Period {
    /// Whether it holds a time that is given in microseconds.
    pub fn contains(&self, time: i64) -> bool {
        self.overlaps(time, time)
    }

    pub(crate) fn overlaps(&self, first: i64, last: i64) -> bool {
        self.since.is_none_or(|since| since.as_microsecond() <= last)
            && self.until.is_none_or(|until| first < until.as_microsecond())
    }

    /// Whether a record at `time` can bear on a call or a change within it, where nothing but time ties the two.
    pub(crate) fn is_near(&self, time: i64) -> bool {
        self.overlaps(time.saturating_sub(AN_HOUR), time.saturating_add(AN_HOUR))
    }
}

impl Focus {
    /// When a record of the episode was written, in microseconds.
    pub fn time_of(&self, record: &Citation) -> Option<i64> {
        let times = self.times.get(&record.stream)?;
        times.binary_search_by_key(&record.seq, |&(seq, _)| seq).ok().map(|place| times[place].1)
    }

    /// The time of the episode's latest record within the period.
    pub fn latest(&self) -> Option<i64> {
        self.times.values().flatten().map(|&(_, time)| time).filter(|&time| self.period.contains(time)).max()
    }

    /// Whether the episode had not come to an end when it was read.
    pub fn is_under_way(&self) -> bool {
        self.is_under_way
    }

    /// Whether what happened at `time` counts.
    pub fn covers(&self, time: i64) -> bool {
        self.is_whole || self.period.contains(time)
    }

    /// Whether some of the episode lies outside the period, and is not reported on.
    pub(crate) fn hides_something(&self) -> bool {
        self.times.values().flatten().any(|&(_, time)| !self.covers(time))
    }

    /// Whether `finding` is about another time, is premature, or is given in another episode.
    pub(crate) fn leaves_out(&self, finding: &Finding) -> bool {
        let all_records =
            |test: &dyn Fn(&Citation) -> bool| !finding.records.is_empty() && finding.records.iter().all(test);
        // A gap spoils the whole episode, wherever its record stands.
        let is_of_evidence = finding.records.len() == 1 && finding.code.is_of_evidence();
        !is_of_evidence && all_records(&|record| self.time_of(record).is_some_and(|time| !self.covers(time)))
            || self.is_under_way && PREMATURE.contains(&finding.code)
            || TOLD_BY_A_CONVERSATION.contains(&finding.code)
                && all_records(&|record| self.in_conversations.contains(record))
    }
}
