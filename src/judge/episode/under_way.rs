//! Tells work that is still going on, in a log that is being written, from work that has stopped short.

use std::sync::Arc;

use seamline_core::record::Origin;

use super::{A_MINUTE, A_SECOND, Call, Episode, RecordRef};

/// After so long with no record, a call or a conversation is taken to have stopped.
const LONGEST_WAIT: i64 = 10 * A_MINUTE;

impl Episode {
    /// Whether the result of `call` may yet come.
    pub fn is_in_flight(&self, call: &Call) -> bool {
        let may_be_answered = call.at.source.origin == Origin::Wire || self.awaits_reply();
        call.closed_at.is_none() && self.is_recent(&call.at, LONGEST_WAIT) && may_be_answered
    }

    /// Whether a conversation with a model is in the middle of a turn.
    pub(crate) fn awaits_reply(&self) -> bool {
        let calls = self.calls.iter().map(|call| call.closed_at.as_ref().unwrap_or(&call.at));
        let steps =
            calls.chain(self.inputs.iter().map(|input| &input.at)).filter(|at| at.source.origin == Origin::Model);
        steps.max_by_key(|at| at.order()).is_some_and(|last| {
            self.is_recent(last, LONGEST_WAIT)
                && self.outputs.last().is_none_or(|reply| reply.at.order() < last.order())
        })
    }

    /// Whether the series of `count` calls from `first` to `last` goes on at its own pace, as far as is known.
    pub(crate) fn keeps_pace(&self, first: &Call, last: &Call, count: usize) -> bool {
        let pace = (last.at.time - first.at.time) / count.max(1) as i64;
        self.now().is_some() && self.is_recent(&last.at, A_SECOND + 4 * pace)
    }

    /// Whether the writer of a record still runs, and wrote it at most `wait` microseconds ago if the time is known.
    fn is_recent(&self, at: &RecordRef, wait: i64) -> bool {
        self.live_sources.iter().any(|source| Arc::ptr_eq(source, &at.source))
            && self.now().is_none_or(|now| now - at.time <= wait)
    }

    fn now(&self) -> Option<i64> {
        Some(self.focus.as_ref()?.period.now?.as_microsecond())
    }
}
