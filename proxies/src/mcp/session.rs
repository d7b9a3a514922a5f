//! The requests of one client that still await an answer.

use std::collections::VecDeque;
use std::fmt;

use tokio::sync::oneshot;

use super::ledger::{TaskQuestion, Tracked};
use crate::fault::Fault;
use crate::fault::forgery::Postbox;
use crate::jsonrpc::Id;
use crate::observer::{CallId, Party, Reply};
use crate::table::{Key, Table};

/// Beyond this the oldest request is given up.
const MOST_PENDING: usize = 4096;

/// An MCP session or a pipe. Where there is neither, each HTTP exchange is one by itself.
#[derive(Default)]
pub(super) struct Session {
    pending: VecDeque<Pending>,
    turns: u64,
    /// The turn whose stream carried each recent event.
    events: Table<Turn, 256>,
    /// The way onto the stream of HTTP+SSE.
    pub(super) stream: Option<Postbox>,
}

/// One body or line from the client. Ids repeat, even concurrently, so the turn is the first key to pair by.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Turn(u64);

pub(super) struct Pending {
    pub(super) id: Option<Id>,
    pub(super) turn: Turn,
    /// Where it stood in its batch.
    pub(super) place: usize,
    pub(super) route: Route,
    pub(super) wants: Wants,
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
pub(super) enum Wants {
    Result(Tracked),
    Tools {
        cursor: Option<Key>,
    },
    Task(Key, TaskQuestion),
    /// The client never made this request: it is the second copy of a call. Dropping this says that it is over.
    Echo(oneshot::Sender<()>),
}

/// The requests that a stream may be answering.
#[derive(Clone, Copy)]
pub(super) struct Audience {
    pub(super) turn: Option<Turn>,
    pub(super) route: Route,
}

impl Session {
    pub(super) fn next_turn(&mut self) -> Turn {
        self.turns += 1;
        Turn(self.turns)
    }

    pub(super) fn expect(&mut self, pending: Pending) {
        if self.pending.len() == MOST_PENDING {
            self.pending.pop_front();
        }
        self.pending.push_back(pending);
    }

    /// Takes the request that `id` answers, and says whether the id matched only by its text.
    pub(super) fn claim(&mut self, id: Id, audience: Audience) -> Option<(Wants, bool)> {
        let index = self.best(id, |pending| audience.includes(pending), audience.turn)?;
        self.pending.remove(index).map(|pending| (pending.wants, pending.id != Some(id)))
    }

    pub(super) fn cancel(&mut self, id: Id) {
        if let Some(index) = self.best(id, Pending::is_live, None)
            && let Wants::Result(tracked) = &mut self.pending[index].wants
        {
            tracked.call.cancel(Party::Agent);
        }
    }

    /// The stream's own request first, then an exact id, then one that is still wanted, then the oldest.
    fn best(&self, id: Id, eligible: impl Fn(&Pending) -> bool, turn: Option<Turn>) -> Option<usize> {
        let candidates = self.pending.iter().enumerate();
        candidates
            .filter(|(_, pending)| pending.id.is_some_and(|own| own.text == id.text) && eligible(pending))
            .min_by_key(|(_, pending)| (Some(pending.turn) != turn, pending.id != Some(id), !pending.is_live()))
            .map(|(index, _)| index)
    }

    /// Whether any request of a turn is unanswered, even a cancelled one.
    pub(super) fn has_turn(&self, turn: Turn) -> bool {
        self.pending.iter().any(|pending| pending.turn == turn)
    }

    pub(super) fn is_waiting(&self, audience: Audience) -> bool {
        self.pending.iter().any(|pending| audience.includes(pending) && pending.is_live())
    }

    /// The faults of a turn's calls.
    pub(super) fn faults(&self, turn: Turn) -> impl Iterator<Item = &Fault> {
        self.pending.iter().filter(move |pending| pending.turn == turn).filter_map(Pending::fault)
    }

    /// One call of a turn, if it has a fault.
    pub(super) fn struck(&mut self, turn: Turn, place: usize) -> Option<(Fault, &mut Tracked, Route)> {
        let pending = self.pending.iter_mut().find(|pending| pending.turn == turn && pending.place == place)?;
        let Wants::Result(tracked) = &mut pending.wants else { return None };
        Some((tracked.call.fault()?.clone(), tracked, pending.route))
    }

    /// Whether an answer is due that the client may not get as it is.
    pub(super) fn may_forge(&self) -> bool {
        self.pending.iter().any(|pending| pending.fault().is_some() || matches!(pending.wants, Wants::Echo(_)))
    }

    /// The call that a question on this stream must belong to, if there is only one.
    pub(super) fn only_call(&self, audience: Audience) -> Option<CallId> {
        let live = self.pending.iter().filter(|pending| audience.includes(pending) && pending.is_live());
        let mut calls = live.filter_map(|pending| match &pending.wants {
            Wants::Result(tracked) => Some(tracked.call.id()),
            _ => None,
        });
        calls.next().filter(|_| calls.next().is_none())
    }

    /// Closes the requests that `ended` picks, as no answer will come for them.
    pub(super) fn abandon(&mut self, ended: impl Fn(&Pending) -> bool, reply: Reply<'_>) {
        while let Some(index) = self.pending.iter().position(&ended) {
            if let Some(Pending { wants: Wants::Result(tracked), .. }) = self.pending.remove(index) {
                tracked.abandon(reply);
            }
        }
    }

    /// Lets a turn's answers arrive on another stream, and says whether any are due.
    pub(super) fn share(&mut self, turn: Turn) -> bool {
        let own = self.pending.iter_mut().filter(|pending| pending.turn == turn);
        own.map(|pending| pending.route = Route::Shared).count() > 0
    }

    /// Notes an event that a client may resume from, and says whether it is new.
    pub(super) fn note_event(&mut self, event: Key, turn: Turn) -> bool {
        self.events.replace(event, turn).is_none()
    }

    pub(super) fn turn_of(&mut self, event: Key) -> Option<Turn> {
        self.events.get_mut(event).copied()
    }
}

impl Pending {
    fn is_live(&self) -> bool {
        match &self.wants {
            Wants::Result(tracked) => !tracked.call.is_cancelled(),
            wants => !matches!(wants, Wants::Echo(_)),
        }
    }

    fn fault(&self) -> Option<&Fault> {
        if let Wants::Result(tracked) = &self.wants { tracked.call.fault() } else { None }
    }
}

impl fmt::Display for Turn {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl Audience {
    fn includes(self, pending: &Pending) -> bool {
        Some(pending.turn) == self.turn || self.route == Route::Shared && pending.route == Route::Shared
    }
}
