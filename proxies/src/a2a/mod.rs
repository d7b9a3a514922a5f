//! The Agent2Agent protocol: versions 0.3 and 1.0, over JSON-RPC and HTTP+JSON.
//!
//! A message to an agent is recorded as a handoff. The agent may answer with a task that ends much later, so a handoff
//! stays open in `tasks` until a stream or a poll shows that task's end.
//!
//! The version and binding are told from the form of each request, since one URL may serve them all.

mod card;
mod exchange;
mod invented;
mod message;
mod object;
mod progress;
mod request;
mod tasks;

use std::sync::{Arc, Weak};

use self::exchange::A2aExchange;
use self::tasks::Tasks;
use crate::caller::Caller;
use crate::observer::Receipt;
pub use crate::observer::SignedCards;
use crate::recorder::Recorder;
use crate::relay::{Exchange, Protocol};
use crate::replay::http::{Sent, Verbatim};
use crate::replay::{self, Adapter, Kind, rpc};

/// Reads each message to an agent as a handoff, and keeps the agent's card pointing at the relay.
#[derive(Default)]
pub struct A2a {
    signed_cards: SignedCards,
    tasks: Arc<Tasks>,
}

/// A handle on the handoffs whose task has not been seen to end. Once the relay is gone, it does nothing.
#[derive(Clone)]
pub struct OpenHandoffs(Weak<Tasks>);

impl A2a {
    /// A reader that knows of no task yet.
    pub fn new(signed_cards: SignedCards) -> Self {
        Self { signed_cards, tasks: Arc::default() }
    }

    /// A handle to keep when the reader is given to a relay.
    pub fn open_handoffs(&self) -> OpenHandoffs {
        OpenHandoffs(Arc::downgrade(&self.tasks))
    }
}

impl OpenHandoffs {
    /// Reports calls that still wait for their task as unanswered, with the last state that was seen, if it `picks` them.
    pub fn give_up(&self, picks: &dyn Fn(&Receipt) -> bool) {
        if let Some(tasks) = self.0.upgrade() {
            tasks.give_up(picks);
        }
    }
}

impl Protocol for A2a {
    fn begin(&self, _: &http::request::Parts, caller: Caller, recorder: &Recorder) -> Box<dyn Exchange> {
        Box::new(A2aExchange::new(self, caller, recorder.clone()))
    }

    fn read_for_replay<'a>(&self, sent: Sent<'a>, caller: &mut Caller) -> (replay::Request<'a>, Box<dyn Adapter>) {
        let kind = if sent.path.contains("/.well-known/") { Kind::SetUp } else { Kind::Call };
        rpc::over_http(&sent, caller)
            .unwrap_or_else(|| (replay::Request { kind, ..sent.request() }, Box::new(Verbatim)))
    }
}
