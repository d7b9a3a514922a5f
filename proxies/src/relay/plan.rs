//! What a protocol may ask the engine to do with a request that is on record.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::RETRY_AFTER;
use http::{HeaderValue, Request, Response, StatusCode, request};
use http_body_util::BodyExt;
use tokio::time::timeout;

use super::canned::Canned;
use super::request::RequestBody;
use super::{Addresses, Engine, headers};
use crate::caller::Caller;
use crate::content::Content;
use crate::fault::delayed::Delay;
use crate::fault::{DUPLICATE_TIMEOUT, InjectedError, Interference};

/// What becomes of a request.
pub enum Plan {
    /// The relay replies by itself, and the upstream never sees the request.
    Respond(LocalReply),
    /// The request goes to the upstream after `delay`.
    Forward {
        delay: Duration,
        /// A body to send in place of the request's own.
        body: Option<String>,
        then: ReplyHandling,
    },
}

/// What becomes of the upstream's reply.
pub enum ReplyHandling {
    /// The client gets the reply as it comes.
    Pass,
    /// The exchange may replace the reply, or single events of it if it has an outbox.
    Replace,
    /// The reply is read to its end, and the client gets this one instead.
    Withhold(LocalReply),
    /// The reply is read to its end, and the client gets only the first half.
    Cut,
    /// The reply is read to its end, and the client gets it once this delay is over.
    Await(Delay),
    /// The client gets nothing while the exchange holds the reply, and then what its [`Review`] says.
    Review,
}

/// What becomes of a reply that was held.
pub enum Review {
    /// The client gets it as it came.
    Deliver,
    /// The client gets this one instead.
    Respond(LocalReply),
    /// The request is sent again with this body, and the new reply is held in its turn.
    AskAgain(String),
}

/// A reply that the relay makes itself, in place of the upstream's.
pub struct LocalReply {
    /// How long the client waits for the reply.
    pub(super) hold: Duration,
    pub(super) reply: Box<Response<Canned>>,
}

/// A request that is on record and has not been forwarded.
pub struct HeldRequest<'a> {
    pub(crate) head: &'a mut request::Parts,
    pub(crate) body: Content<'a>,
    pub(crate) addresses: &'a Addresses,
    /// The body as it was sent, which may be compressed.
    pub(super) bytes: &'a Bytes,
    pub(super) engine: &'a Arc<Engine>,
    pub(super) caller: Caller,
}

impl Plan {
    pub(crate) fn forward(then: ReplyHandling) -> Self {
        Self::Forward { delay: Duration::ZERO, body: None, then }
    }

    /// The plan for a request that is one call, and that a fault forwards. `write_error` writes the protocol's reply.
    pub(crate) fn interfering(
        interference: &Interference,
        request: &HeldRequest<'_>,
        write_error: impl FnOnce(&InjectedError) -> LocalReply,
    ) -> Self {
        match interference {
            Interference::DelayRequest(delay) => Self::Forward { delay: *delay, body: None, then: ReplyHandling::Pass },
            Interference::RepeatRequest => Self::forward(ReplyHandling::Await(request.repeat(None))),
            Interference::WithholdReply(error) => Self::forward(ReplyHandling::Withhold(write_error(error))),
            Interference::CutReply => Self::forward(ReplyHandling::Cut),
            Interference::RewriteResult(_) => Self::forward(ReplyHandling::Replace),
        }
    }
}

impl LocalReply {
    pub(crate) fn new(status: StatusCode, content_type: &'static str, body: impl Into<Bytes>) -> Self {
        Self { hold: Duration::ZERO, reply: Box::new(Canned::reply(status, content_type, body)) }
    }

    /// The HTTP error that `error` amounts to, or a closed connection.
    pub(crate) fn failure(error: &InjectedError, json: impl Into<String>) -> Self {
        let mut local = Self::new(error.status(), "application/json", json.into());
        if let Some(seconds) = error.retry_after() {
            local.reply.headers_mut().insert(RETRY_AFTER, seconds.into());
        }
        if error.closes_connection() {
            *local.reply.body_mut() = Canned::Failing;
        }
        local.after(error.hold())
    }

    pub(crate) fn with_status(mut self, status: StatusCode) -> Self {
        *self.reply.status_mut() = status;
        self
    }

    pub(crate) fn with_header(mut self, name: &'static str, value: impl Into<HeaderValue>) -> Self {
        self.reply.headers_mut().insert(name, value.into());
        self
    }

    pub(crate) fn after(self, hold: Duration) -> Self {
        Self { hold, ..self }
    }
}

impl HeldRequest<'_> {
    /// Sends the request again, perhaps with another body, and discards the reply.
    pub(crate) fn repeat(&self, body: Option<String>) -> Delay {
        let mut head = self.head.clone();
        self.addresses.clone().map_request(&mut head);
        let body = match body {
            Some(body) => headers::describe_new_body(&mut head.headers, body.into()),
            None => self.bytes.clone(),
        };
        // A weak reference, since the protocol may keep this future, and the engine owns the protocol.
        let engine = Arc::downgrade(self.engine);
        let caller = self.caller.clone();
        let exchange = async move {
            let request = Request::from_parts(head, RequestBody::whole(body));
            let engine = engine.upgrade()?;
            let sent = match &engine.recordings {
                Some(recordings) => engine.send_or_replay(&**recordings, request, false, caller, |_| false).await,
                None => engine.send_live(request, false).await,
            };
            drop(engine);
            let mut reply = sent.ok()?;
            // Reads until the reply ends or fails.
            loop {
                reply.frame().await?.ok()?;
            }
        };
        Box::pin(async {
            let _: Result<Option<()>, _> = timeout(DUPLICATE_TIMEOUT, exchange).await;
        })
    }
}
