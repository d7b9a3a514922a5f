//! The traits by which a model relay reports to the rest of Seamline. All that passes through them is unmasked.

use std::sync::Arc;

use seamline_core::record::{Completion, Replay};
use serde_json::value::RawValue;

use super::{ModelFault, ReplyGuard};
use crate::fault::Fault;
use crate::observer::{Context, Opaque, Reply};

/// Is told of each request to a model.
///
/// The relay awaits [`Observer::committed`](crate::Observer::committed) before it forwards a request, and before the
/// agent gets the end of a call.
pub trait ModelObserver: Send + Sync + 'static {
    /// A key for the episode of a request. `None` if nothing names one, so that its conversation stands for one.
    fn episode_of(&self, context: &Context<'_>) -> Option<String>;

    /// A request is about to be forwarded.
    fn request(self: Arc<Self>, context: &Context<'_>, conversation: &Conversation) -> Box<dyn RequestObserver>;
}

/// Is told what is new in one request and its reply. It is dropped when the reply has ended.
pub trait RequestObserver: Send {
    /// Something was said.
    fn said(&self, speech: Speech, content: &RawValue);

    /// The model was offered these tools: a JSON array of definitions in MCP's shape.
    fn tools(&self, definitions: &RawValue);

    /// The model asked for a call. The fault, if any, is for its result.
    fn call(&self, call: &ModelCall<'_>) -> (Box<dyn CallObserver>, Option<Fault>);

    /// A part of the request or its reply could not be read.
    fn opaque(&self, traffic: &Opaque<'_>);

    /// The fault for this request, if any. It is asked once.
    fn fault(&mut self) -> Option<ModelFault>;

    /// What checks the reply before the agent gets it, if anything does.
    fn guard(&self) -> Option<&dyn ReplyGuard> {
        None
    }

    /// The request was looked up in recordings, and does not go to the model.
    fn replayed(&self, replay: &Replay);

    /// A reply has ended. There is another if a guard asks again. `was_hit` says whether the fault changed what the agent got.
    fn completed(&mut self, completion: Completion<'_>, was_hit: bool);
}

/// Is told how one call went. The result may never come.
pub trait CallObserver: Send {
    /// The user said whether the call may be made.
    fn approval(&self, granted: bool);

    /// The agent told the model the call's result, or the provider did.
    fn result(&self, reply: &Reply<'_>);
}

/// A series of requests, each of which goes on from an earlier one.
#[derive(Debug, Clone, Default)]
pub struct Conversation {
    /// It counts up from 1.
    pub number: u64,
    /// The W3C `traceparent` of its first request.
    pub traceparent: Option<Arc<str>>,
}

/// What a message is to the episode.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Speech {
    /// A system prompt, or history that the relay did not see happen.
    Instructions,
    /// The user's words.
    Input,
    /// The model's words.
    Output,
}

/// A call as the model's traffic shows it.
#[derive(Debug, Clone, Copy)]
pub struct ModelCall<'a> {
    /// How it came to be seen: one of the words in [`seamline_core::record::protocol`].
    pub protocol: &'static str,
    /// The tool's name.
    pub tool: &'a str,
    /// `None` if they were cut short.
    pub args: Option<&'a RawValue>,
    /// The call's result is plain text or JSON, which a fault can replace.
    pub faultable: bool,
    /// The request's fault has made the arguments malformed.
    pub is_spoilt: bool,
}
