//! The APIs of language models. Their traffic holds each call that the model asks for, each result that the agent
//! reports, and the reply.
//!
//! `exchange.rs` follows one HTTP request, and is the place to begin. `request/` and `api/` read the two bodies.
//! `history/` finds the conversation that a request goes on with, and `round.rs` reports what is new in it.
//! `guard/` holds a final reply, and has it put right.

mod api;
mod call;
mod cut;
mod damage;
mod edit;
mod exchange;
mod fault;
mod forms;
mod guard;
mod history;
mod observer;
mod replay;
mod reply;
mod request;
mod round;
mod route;
mod session;
mod smolagents;
mod tools;

use std::sync::Arc;

use http::request::Parts;

use self::exchange::ModelExchange;
pub use self::fault::{Damage, ModelFault};
pub use self::guard::{Circumstances, Objection, ReplyGuard};
pub use self::history::Conversations;
pub use self::observer::{CallObserver, Conversation, ModelCall, ModelObserver, RequestObserver, Speech};
use self::replay::StoredHistories;
use self::request::Repeats;
use crate::caller::Caller;
use crate::recorder::Recorder;
use crate::relay::{Exchange, Protocol};
use crate::replay::http::Sent;
use crate::replay::{Adapter, Request};

/// How much of one request or reply is read unless the relay's cap says otherwise. Requests carry images and files.
pub const DEFAULT_CAP: usize = 64 * 1024 * 1024;

/// Reads requests to OpenAI, Anthropic, Gemini, Ollama, and servers that are compatible with one of them.
#[derive(Clone)]
pub struct Model {
    observer: Arc<dyn ModelObserver>,
    conversations: Arc<Conversations>,
    repeats: Arc<Repeats>,
    histories: Arc<StoredHistories>,
}

impl Model {
    /// Relays that share their `conversations` can follow one that moves from one provider to another.
    pub fn new(observer: Arc<dyn ModelObserver>, conversations: Arc<Conversations>) -> Self {
        Self { observer, conversations, repeats: Arc::default(), histories: Arc::default() }
    }
}

impl Protocol for Model {
    fn begin(&self, _request: &Parts, caller: Caller, recorder: &Recorder) -> Box<dyn Exchange> {
        Box::new(ModelExchange::new(self.clone(), caller, recorder.clone()))
    }

    /// A client that is refused the Responses API's WebSocket mode goes on over HTTP, which can be read.
    fn declines_websocket(&self, request: &Parts) -> bool {
        request.uri.path().trim_end_matches('/').ends_with("/responses")
    }

    fn read_for_replay<'a>(&self, sent: Sent<'a>, caller: &mut Caller) -> (Request<'a>, Box<dyn Adapter>) {
        replay::read(sent, caller, &self.histories)
    }
}
