//! The two traits that a protocol implements, so that the engine can show it the traffic.

use std::pin::Pin;

use http::{request, response};
use seamline_core::record::Replay;

use super::addresses::Addresses;
use super::plan::{HeldRequest, Plan, Review};
use super::sse::{Event, Framing};
use crate::caller::Caller;
use crate::content::Content;
use crate::fault::delayed::Outbox;
use crate::fault::reply::InjectedReply;
use crate::observer::{Outcome, Party, Refused, Reply};
use crate::recorder::{Recorder, Reported};
use crate::replay::http::{Sent, Verbatim};
use crate::replay::{self, Adapter};

/// Finds the calls and results in HTTP traffic. Only this crate can implement it.
pub trait Protocol: Send + Sync + 'static {
    /// Starts to follow one request and its reply.
    #[doc(hidden)]
    fn begin(&self, request: &request::Parts, caller: Caller, recorder: &Recorder) -> Box<dyn Exchange>;

    /// Whether a request for a WebSocket is answered with 426, so that its client goes on over HTTP.
    #[doc(hidden)]
    fn declines_websocket(&self, _request: &request::Parts) -> bool {
        false
    }

    /// What a recorded reply is looked up by, and what makes that reply fit. By default it is plain HTTP.
    #[doc(hidden)]
    fn read_for_replay<'a>(&self, sent: Sent<'a>, _caller: &mut Caller) -> (replay::Request<'a>, Box<dyn Adapter>) {
        (sent.request(), Box::new(Verbatim))
    }
}

/// One request and its reply. Methods are called in the order they are listed, and `end` once for each reply.
pub trait Exchange: Send {
    /// Who sent the request, as far as the protocol has found out.
    fn caller(&self) -> &Caller;

    /// Reports the request's calls.
    fn request(&mut self, head: &request::Parts, body: Content<'_>) -> Result<Reported, Refused>;

    /// A JSON body for the 503 that answers a request which could not be recorded. By default it is plain text.
    fn refusal(&self, _request: Content<'_>) -> Option<String> {
        None
    }

    /// How to change the addresses in a successful reply. By default it is passed on untouched.
    fn rewrite(&self) -> Option<Rewrite> {
        None
    }

    /// Says what to do with the request. It is called only after [`Reported::Intervention`], once the request is on record.
    fn plan(&mut self, request: HeldRequest<'_>) -> Plan;

    /// The request is not forwarded, since it was looked up in recordings. Returns whether this put that on record.
    fn replayed(&mut self, _replay: &Replay) -> bool {
        false
    }

    /// The head of the upstream's reply has arrived.
    fn reply(&mut self, head: &mut response::Parts);

    /// How the reply is split into events, if its media type alone does not decide. An unfinished last event then counts.
    fn framing(&self) -> Option<Framing> {
        None
    }

    /// Reads an event of a streamed reply, before the client gets the end of it.
    fn event(&mut self, event: Event<'_>);

    /// Whether a streamed reply still owes a result, so that a shutdown should wait for it.
    fn is_waiting(&self) -> bool;

    /// Reads the body of a reply that is not a readable stream, before the client gets the end of it.
    fn body(&mut self, body: Content<'_>);

    /// Whether the reply has held a call since this was last asked. The client gets no more until that is on record.
    fn must_commit(&mut self) -> bool {
        false
    }

    /// The exchange is over, so any call that cannot be answered elsewhere must be closed.
    fn end(&mut self, end: End<'_>);

    /// Whether more of the reply must be read before it can be reviewed.
    fn is_holding(&self) -> bool {
        false
    }

    /// Says what becomes of a reply that was held, or of a request that got none. The reply need not have ended.
    fn review(&mut self) -> Pin<Box<dyn Future<Output = Review> + Send + '_>> {
        Box::pin(async { Review::Deliver })
    }

    /// What the client gets in place of the body that was read or, with an outbox, of the last event.
    fn injected_reply(&mut self) -> Option<InjectedReply>;

    /// The queue of messages to put between the events of a streamed reply. Without one, no single event can be changed.
    fn outbox(&mut self) -> Option<&mut Outbox> {
        None
    }

    /// Whether the next event may be replaced, so that the client must get none of it until it is whole.
    fn may_inject(&self) -> bool {
        false
    }
}

/// Gives a replacement for a small body, or for the bytes of a stream up to and including its first event.
pub(crate) type Rewrite = fn(&[u8], &Addresses) -> Option<Vec<u8>>;

/// Why an exchange is over.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum End<'a> {
    /// The reply was read to its end.
    Complete,
    /// The request could not be recorded, and was not forwarded.
    Refused,
    /// The client left before the request was forwarded.
    Withdrawn,
    /// The client left after the request was forwarded.
    ClientLeft,
    /// The connection to the upstream failed, for this reason.
    Broken(&'a str),
    /// A fault closed the connection.
    Cut,
    /// The relay is stopping.
    Shutdown,
}

impl<'a> End<'a> {
    /// The result to report for a call that is still open when its exchange ends in this way.
    pub(crate) fn reply(self) -> Reply<'a> {
        match self {
            Self::Complete => Reply::failed(Outcome::Unanswered, Party::Upstream, "the reply held no readable result"),
            Self::Refused => Reply::REFUSED,
            Self::Withdrawn => Reply::failed(Outcome::NotForwarded, Party::Agent, "the client disconnected"),
            Self::ClientLeft => Reply::failed(Outcome::Cancelled, Party::Agent, "the client disconnected"),
            Self::Broken(reason) => Reply::failed(Outcome::TransportError, Party::Upstream, reason),
            Self::Cut => Reply::failed(Outcome::TransportError, Party::Injected, "a fault closed the connection"),
            Self::Shutdown => Reply::GIVEN_UP,
        }
    }
}
