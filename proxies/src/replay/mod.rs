//! How a relay asks for a recorded reply in place of its upstream's, and hands over the replies that it gets.
//!
//! A protocol cuts each request into the [`Part`]s that a reply could depend on. Comparing those is left to whoever
//! implements [`Recordings`]. `http.rs` does this for any HTTP request, and `rpc.rs` for JSON-RPC.

pub(crate) mod http;
pub(crate) mod rpc;

use std::borrow::Cow;

use seamline_core::json::Json;
use seamline_core::record::{Replay, ReplayOutcome};

use crate::observer::Context;

/// The recorded replies for one relay. All that passes through it is unmasked.
pub trait Recordings: Send + Sync + 'static {
    /// Says who is to answer a request. For a fault that changes requests, this is what the upstream would get.
    fn look_up(&self, context: &Context<'_>, request: &Request<'_>) -> Lookup;

    /// Puts the outcome of a lookup on record.
    fn note(&self, context: &Context<'_>, replay: Replay);

    /// Whether no request will ever be forwarded, so that a stdio server need not be started.
    fn is_offline(&self) -> bool;
}

/// Who answers a request.
pub enum Lookup {
    /// The upstream does. If there is a keeper, it is to be given the reply.
    Forward(Option<Keeper>),
    /// A recording does. The record is `None` if this is no part of the agent's work.
    Recorded(Reply, Option<Replay>),
    /// Nobody does, for this reason, which has been masked.
    Miss(String),
    /// Nobody does, and as the request is a [`Kind::Notice`], that is no failure.
    Unanswered,
}

/// Takes the upstream's reply, once that has ended.
pub type Keeper = Box<dyn FnOnce(Reply) + Send + Sync>;

/// A request, without what no reply depends on.
pub struct Request<'a> {
    /// What the request is for.
    pub kind: Kind,
    /// A few words that name it in messages, such as `POST /orders`.
    pub title: String,
    /// The parts, each name once.
    pub parts: Vec<Part<'a>>,
    /// The credentials in its headers and its URL. They are in no part, and must not be stored.
    pub credentials: Vec<String>,
    /// Why it cannot be compared with another, if so.
    pub flaw: Option<&'static str>,
}

/// What a request is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// It asks a model for a reply.
    Completion,
    /// It asks for anything else that may be answered differently each time.
    Call,
    /// It opens a session, or asks what a server offers. A client may do that at any time, and again.
    SetUp,
    /// As `SetUp`, and the client can do without the answer.
    Notice,
}

/// One member of a request: a JSON value, or the items of a list.
pub struct Part<'a> {
    /// The member's name. One that is not of the body has a space in it.
    pub name: Cow<'a, str>,
    /// The JSON text of the value, or of each item.
    pub values: Vec<Cow<'a, str>>,
    /// How the values are to be read.
    pub shape: Shape,
}

/// How the values of a [`Part`] are to be read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shape {
    /// The messages of a conversation. Each request repeats the earlier ones.
    Messages,
    /// A system prompt.
    Instructions,
    /// The definitions of tools.
    Tools,
    /// A value that must be equal, such as a model's name.
    Setting,
    /// What a tool is sent.
    Arguments,
    /// A value that must be equal, and may be a secret.
    Private,
}

/// An upstream's reply.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Reply {
    /// `None` if no reply came.
    pub status: Option<u16>,
    /// The headers, less those that describe one connection or hold a secret.
    pub headers: Vec<(String, String)>,
    /// The body, with no content coding.
    pub body: Vec<u8>,
    /// The body broke off.
    pub is_cut: bool,
    /// For a model's stream, the whole reply that it amounts to. With no `body`, the stream is made anew from this.
    pub whole: Option<String>,
    /// The form in which a model's reply was asked for.
    pub form: Option<String>,
    /// What limits its use.
    pub caveat: Option<Caveat>,
}

/// Why a recorded reply cannot always stand in for a live one.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Caveat {
    /// Its reasoning is signed together with the request. The model refuses it after any other.
    Signed,
    /// The provider ran a tool for it, which a replay does not run again.
    RanTools,
    /// It is part of a conversation that the upstream keeps, so no live request can follow it.
    KeptByProvider,
    /// It cannot be served, for this reason.
    Unusable(String),
}

/// What a protocol does for the reply to one request.
pub trait Adapter: Send + Sync {
    /// Makes the upstream's reply ready to be stored.
    fn keep(&self, reply: Reply) -> Reply {
        reply
    }

    /// Makes a recorded reply fit the request.
    fn serve(&self, reply: Reply) -> Reply {
        reply
    }

    /// The error that answers a request which nothing matches.
    fn refuse(&self, why: &str) -> Reply {
        Reply::refusal(&Json::object([("error", why.into())]).to_string())
    }

    /// The answer to a [`Kind::Notice`] that was not recorded.
    fn acknowledge(&self) -> Reply {
        Reply { status: Some(202), ..Reply::default() }
    }

    /// A body to forward in place of the request's, if that relies on replies which the upstream never gave.
    fn live_body(&self) -> Option<String> {
        None
    }
}

/// What came of a lookup, for the transport to carry out.
pub(crate) enum Answer {
    Live { keeper: Option<Keeper>, body: Option<String> },
    Local(Reply, Option<Replay>),
}

/// Looks `request` up, and has `adapter` shape what comes of that.
pub(crate) fn answer(
    recordings: &dyn Recordings,
    context: &Context<'_>,
    request: &Request<'_>,
    adapter: Box<dyn Adapter>,
) -> Answer {
    match recordings.look_up(context, request) {
        Lookup::Forward(keeper) => {
            let body = adapter.live_body();
            let keeper = keeper.map(|keeper| -> Keeper { Box::new(move |reply| keeper(adapter.keep(reply))) });
            Answer::Live { keeper, body }
        }
        Lookup::Recorded(reply, record) => Answer::Local(adapter.serve(reply), record),
        Lookup::Unanswered => Answer::Local(adapter.acknowledge(), None),
        Lookup::Miss(why) => {
            let refusal = adapter.refuse(&format!("REPLAY.MISS: {why}"));
            Answer::Local(refusal, Some(Replay { outcome: ReplayOutcome::Miss, notes: vec![why] }))
        }
    }
}

impl<'a> Part<'a> {
    pub(crate) fn new(name: impl Into<Cow<'a, str>>, shape: Shape, json: impl Into<Cow<'a, str>>) -> Self {
        Self { name: name.into(), values: vec![json.into()], shape }
    }
}

impl Reply {
    pub(crate) fn json(status: u16, body: impl Into<Vec<u8>>) -> Self {
        let mut reply = Self { status: Some(status), body: body.into(), ..Self::default() };
        reply.set_content_type("application/json");
        reply
    }

    /// An error that no SDK tries again.
    pub(crate) fn refusal(json: &str) -> Self {
        let mut reply = Self::json(400, json);
        reply.headers.push(("x-should-retry".into(), "false".into()));
        reply
    }

    /// Whether its status is one of success.
    pub fn is_success(&self) -> bool {
        self.status.is_some_and(|status| (200..300).contains(&status))
    }

    pub(crate) fn content_type(&self) -> String {
        let header = self.headers.iter().find(|(name, _)| name == "content-type");
        header.map(|(_, value)| value.to_ascii_lowercase()).unwrap_or_default()
    }

    pub(crate) fn set_content_type(&mut self, value: &str) {
        self.headers.retain(|(name, _)| name != "content-type");
        self.headers.push(("content-type".into(), value.into()));
    }
}
