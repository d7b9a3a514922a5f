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

/// Beyond this the oldest request is given up.
const MOST_PENDING: usize = 4096;

/// An MCP session or a pipe. Where there is neither, each HTTP exchange is one by itself.
#[derive(Default)]
pub(super) struct Session {
    pending: VecDeque<Pending>,
    submissions: u64,
    /// The submission whose stream carried each recent event.
    events: Table<Submission, 256>,
    /// The way onto the stream of HTTP+SSE.
    pub(super) stream: Option<DelayedSender>,
}

/// One body or line from the client. Ids repeat, even concurrently, so the submission is the first key to pair by.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Submission(u64);

pub(super) struct Pending {
    pub(super) id: Option<Id>,
    pub(super) submission: Submission,
    /// Where it stood in its batch.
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

/// What an answer will be read for.
pub(super) enum Awaited {
    Result(TrackedCall),
    Tools {
        cursor: Option<Key>,
    },
    Task(Key, TaskQuestion),
    /// The client never made this request: it is the second copy of a call. Dropping this says that it is over.
    Duplicate(oneshot::Sender<()>),
}

/// The requests that a stream may be answering.
#[derive(Clone, Copy)]
pub(super) struct Audience {
    pub(super) submission: Option<Submission>,
    pub(super) route: Route,
}

impl Session {
    pub(super) fn next_submission(&mut self) -> Submission {
        self.submissions += 1;
        Submission(self.submissions)
    }

    pub(super) fn expect(&mut self, pending: Pending) {
        if self.pending.len() == MOST_PENDING {
            self.pending.pop_front();
        }
        self.pending.push_back(pending);
    }

    /// Takes the request that `id` answers, and says whether the id matched only by its text.
    pub(super) fn claim(&mut self, id: Id, audience: Audience) -> Option<(Awaited, bool)> {
        let index = self.best(id, |pending| audience.includes(pending), audience.submission)?;
        self.pending.remove(index).map(|pending| (pending.awaited, pending.id != Some(id)))
    }

    pub(super) fn cancel(&mut self, id: Id) {
        if let Some(index) = self.best(id, Pending::is_live, None)
            && let Awaited::Result(tracked) = &mut self.pending[index].awaited
        {
            tracked.call.cancel(Party::Agent);
        }
    }

    /// The stream's own request first, then an exact id, then one that is still wanted, then the oldest.
    fn best(&self, id: Id, eligible: impl Fn(&Pending) -> bool, submission: Option<Submission>) -> Option<usize> {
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

    /// Whether an answer is due that the client may not get as it is.
    pub(super) fn may_inject(&self) -> bool {
        self.pending.iter().any(|pending| pending.fault().is_some() || matches!(pending.awaited, Awaited::Duplicate(_)))
    }

    /// The call that a question on this stream must belong to, if there is only one.
    pub(super) fn only_call(&self, audience: Audience) -> Option<CallId> {
        let live = self.pending.iter().filter(|pending| audience.includes(pending) && pending.is_live());
        let mut calls = live.filter_map(|pending| match &pending.awaited {
            Awaited::Result(tracked) => Some(tracked.call.id()),
            _ => None,
        });
        calls.next().filter(|_| calls.next().is_none())
    }

    /// Closes the requests that `ended` picks, as no answer will come for them.
    pub(super) fn abandon(&mut self, ended: impl Fn(&Pending) -> bool, reply: Reply<'_>) {
        while let Some(index) = self.pending.iter().position(&ended) {
            if let Some(Pending { awaited: Awaited::Result(tracked), .. }) = self.pending.remove(index) {
                tracked.abandon(reply);
            }
        }
    }

    /// Lets a submission's answers arrive on another stream, and says whether any are due.
    pub(super) fn share(&mut self, submission: Submission) -> bool {
        let own = self.pending.iter_mut().filter(|pending| pending.submission == submission);
        own.map(|pending| pending.route = Route::Shared).count() > 0
    }

    /// Notes an event that a client may resume from, and says whether it is new.
    pub(super) fn note_event(&mut self, event: Key, submission: Submission) -> bool {
        self.events.replace(event, submission).is_none()
    }

    pub(super) fn submission_of(&mut self, event: Key) -> Option<Submission> {
        self.events.get_mut(event).copied()
    }
}

impl Pending {
    fn is_live(&self) -> bool {
        match &self.awaited {
            Awaited::Result(tracked) => !tracked.call.is_cancelled(),
            awaited => !matches!(awaited, Awaited::Duplicate(_)),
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
        Some(pending.submission) == self.submission || self.route == Route::Shared && pending.route == Route::Shared
    }
}
