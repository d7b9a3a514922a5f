//! The requests of one client that still await an answer.

use std::collections::VecDeque;
use std::fmt;

use tokio::sync::oneshot;

use super::ledger::{TaskQuestion, TrackedCall};
use crate::fault::Fault;
use crate::fault::delayed::DelayedSender;
use crate::jsonrpc::Id;
use crate::observer::{CallId, Party, Reply};
use crate::table::{Key, Table};

/// How many requests of a session may await an answer. Beyond this the oldest is given up.
const MAX_PENDING: usize = 4096;

/// The state of an MCP session or of a pipe. Where there is neither, each HTTP exchange has one of its own.
#[derive(Default)]
pub(super) struct Session {
    pending: VecDeque<Pending>,
    last_submission: u64,
    /// For each recent event id, the submission whose stream carried it. A client that resumes a stream names the
    /// event.
    events: Table<Submission, 256>,
    /// For HTTP+SSE, the way to put the relay's own messages on the session's stream.
    pub(super) stream: Option<DelayedSender>,
}

/// Numbers one body or line from the client, which holds one message or a batch.
///
/// Clients reuse request ids, even while the first is unanswered. So an answer is paired by submission before id.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Submission(u64);

/// A request that awaits an answer.
pub(super) struct Pending {
    /// `None` for a call that was sent as a notification, and so can get no answer.
    pub(super) id: Option<Id>,
    pub(super) submission: Submission,
    /// Its index in its batch.
    pub(super) position: usize,
    pub(super) route: Route,
    pub(super) awaited: Awaited,
}

/// Where an answer can arrive.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Route {
    /// Only in the reply to the request itself.
    Own,
    /// Also on a stream that many requests share.
    Shared,
}

/// What a request asked for, and so how its answer is to be read.
pub(super) enum Awaited {
    /// The result of a call.
    Result(TrackedCall),
    /// A page of `tools/list`.
    Tools { cursor: Option<Key> },
    /// News of a task.
    Task(Key, TaskQuestion),
    /// The answer to the second copy of a duplicated call, which the client must not get. Dropping the sender releases
    /// the answer to the first copy.
    Duplicate(oneshot::Sender<()>),
}

/// Which requests the answers on one body or stream may belong to.
#[derive(Clone, Copy)]
pub(super) struct Audience {
    /// The submission that the body or stream replies to, if there is one.
    pub(super) submission: Option<Submission>,
    pub(super) route: Route,
}

impl Session {
    pub(super) fn next_submission(&mut self) -> Submission {
        self.last_submission += 1;
        Submission(self.last_submission)
    }

    /// Notes a request that awaits an answer.
    pub(super) fn expect(&mut self, pending: Pending) {
        if self.pending.len() == MAX_PENDING {
            self.pending.pop_front();
        }
        self.pending.push_back(pending);
    }

    /// Takes the request that an answer with this `id` belongs to.
    pub(super) fn claim(&mut self, id: Id, audience: Audience) -> Option<Pending> {
        let index = self.best_match(id, |pending| audience.includes(pending), audience.submission)?;
        self.pending.remove(index)
    }

    /// Reports the call with this `id` as cancelled. It stays pending, since the server may answer it all the same.
    pub(super) fn cancel(&mut self, id: Id) {
        if let Some(index) = self.best_match(id, Pending::is_live, None)
            && let Awaited::Result(tracked) = &mut self.pending[index].awaited
        {
            tracked.call.cancel(Party::Agent);
        }
    }

    /// The index of the request that `id` most likely means, where several have that id.
    ///
    /// It prefers a request of `submission`, then one whose id has the same type (`2` against `"2"`), then one that is
    /// not cancelled, then the oldest.
    fn best_match(&self, id: Id, eligible: impl Fn(&Pending) -> bool, submission: Option<Submission>) -> Option<usize> {
        let candidates = self.pending.iter().enumerate();
        candidates
            .filter(|(_, pending)| pending.id.is_some_and(|own| own.text == id.text) && eligible(pending))
            .min_by_key(|(_, pending)| {
                (Some(pending.submission) != submission, pending.id != Some(id), !pending.is_live())
            })
            .map(|(index, _)| index)
    }

    /// Whether any request of a submission is unanswered, even a cancelled one.
    pub(super) fn has_submission(&self, submission: Submission) -> bool {
        self.pending.iter().any(|pending| pending.submission == submission)
    }

    /// Whether the client still waits for an answer that may come to this audience.
    pub(super) fn is_waiting(&self, audience: Audience) -> bool {
        self.pending.iter().any(|pending| audience.includes(pending) && pending.is_live())
    }

    /// The faults of a submission's calls.
    pub(super) fn faults(&self, submission: Submission) -> impl Iterator<Item = &Fault> {
        self.pending.iter().filter(move |pending| pending.submission == submission).filter_map(Pending::fault)
    }

    /// The call at `position` in a submission, and where its answer can arrive. `None` if that message is no call.
    pub(super) fn call_at(&mut self, submission: Submission, position: usize) -> Option<(&mut TrackedCall, Route)> {
        let pending =
            self.pending.iter_mut().find(|pending| pending.submission == submission && pending.position == position)?;
        let Awaited::Result(tracked) = &mut pending.awaited else { return None };
        Some((tracked, pending.route))
    }

    /// Whether a fault may replace or drop one of the answers that are due.
    pub(super) fn may_inject(&self) -> bool {
        self.pending.iter().any(|pending| pending.fault().is_some() || matches!(pending.awaited, Awaited::Duplicate(_)))
    }

    /// The audience's open call, if it has exactly one. A question from the server must then belong to that call.
    pub(super) fn only_call(&self, audience: Audience) -> Option<CallId> {
        let live = self.pending.iter().filter(|pending| audience.includes(pending) && pending.is_live());
        let mut calls = live.filter_map(|pending| match &pending.awaited {
            Awaited::Result(tracked) => Some(tracked.call.id()),
            _ => None,
        });
        match (calls.next(), calls.next()) {
            (Some(only), None) => Some(only),
            _ => None,
        }
    }

    /// Closes the requests that `ended` picks, as no answer will come for them.
    pub(super) fn abandon(&mut self, ended: impl Fn(&Pending) -> bool, reply: Reply<'_>) {
        while let Some(index) = self.pending.iter().position(&ended) {
            if let Some(Pending { awaited: Awaited::Result(tracked), .. }) = self.pending.remove(index) {
                tracked.abandon(reply);
            }
        }
    }

    /// Lets a submission's answers arrive on another stream. Returns whether any of its requests is unanswered.
    pub(super) fn share(&mut self, submission: Submission) -> bool {
        let mut any_pending = false;
        for pending in self.pending.iter_mut().filter(|pending| pending.submission == submission) {
            pending.route = Route::Shared;
            any_pending = true;
        }
        any_pending
    }

    /// Notes an event that a client may resume from. Returns whether it is new, and so not a replay.
    pub(super) fn note_event(&mut self, event: Key, submission: Submission) -> bool {
        self.events.replace(event, submission).is_none()
    }

    pub(super) fn submission_of(&mut self, event: Key) -> Option<Submission> {
        self.events.get_mut(event).copied()
    }
}

impl Pending {
    /// Whether the client is waiting for the answer.
    fn is_live(&self) -> bool {
        match &self.awaited {
            Awaited::Result(tracked) => !tracked.call.is_cancelled(),
            Awaited::Tools { .. } | Awaited::Task(..) => true,
            Awaited::Duplicate(_) => false,
        }
    }

    fn fault(&self) -> Option<&Fault> {
        if let Awaited::Result(tracked) = &self.awaited { tracked.call.fault() } else { None }
    }
}

impl fmt::Display for Submission {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl Audience {
    fn includes(self, pending: &Pending) -> bool {
        let is_own = Some(pending.submission) == self.submission;
        let both_are_shared = self.route == Route::Shared && pending.route == Route::Shared;
        is_own || both_are_shared
    }
}
