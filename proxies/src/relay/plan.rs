//! What a protocol may ask the engine to do with a request that is on record.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::RETRY_AFTER;
use http::{Request, Response, StatusCode, request};
use http_body_util::BodyExt;
use tokio::time::timeout;

use super::canned::Canned;
use super::request::Buffered;
use super::{Addresses, Engine, headers};
use crate::content::Content;
use crate::fault::delayed::Delay;
use crate::fault::{DUPLICATE_TIMEOUT, InjectedError, Interference};

/// What becomes of a request.
pub enum Plan {
    /// The upstream never sees it.
    Answer(Answer),
    Forward {
        delay: Duration,
        /// To send in place of its own body.
        body: Option<String>,
        then: Then,
    },
}

/// What becomes of the upstream's reply.
pub enum Then {
    Pass,
    /// The exchange may replace it, or single events of it if it has an outbox.
    Replace,
    /// It is read to its end, and the client gets this.
    Withhold(Answer),
    /// It is read to its end, and the client gets half.
    Cut,
    /// It is read to its end, and waits for this.
    Await(Delay),
}

/// A reply of the relay's own.
pub struct Answer {
    pub(super) hold: Duration,
    pub(super) reply: Box<Response<Canned>>,
}

/// A request that is on record and has not been forwarded.
pub struct Held<'a> {
    pub(crate) head: &'a mut request::Parts,
    pub(crate) body: Content<'a>,
    pub(crate) addresses: &'a Addresses,
    pub(super) bytes: &'a Bytes,
    pub(super) engine: &'a Arc<Engine>,
}

impl Plan {
    pub(crate) fn forward(then: Then) -> Self {
        Self::Forward { delay: Duration::ZERO, body: None, then }
    }

    /// The plan for a request that is one call, and that a fault forwards. `write_error` writes the protocol's reply.
    pub(crate) fn interfering(
        interference: &Interference,
        request: &Held<'_>,
        write_error: impl FnOnce(&InjectedError) -> Answer,
    ) -> Self {
        match interference {
            Interference::DelayRequest(delay) => Self::Forward { delay: *delay, body: None, then: Then::Pass },
            Interference::RepeatRequest => Self::forward(Then::Await(request.repeat(None))),
            Interference::WithholdReply(error) => Self::forward(Then::Withhold(write_error(error))),
            Interference::CutReply => Self::forward(Then::Cut),
            Interference::RewriteResult(_) => Self::forward(Then::Replace),
        }
    }
}

impl Answer {
    pub(crate) fn new(status: StatusCode, content_type: &'static str, body: impl Into<Bytes>) -> Self {
        Self { hold: Duration::ZERO, reply: Box::new(Canned::reply(status, content_type, body)) }
    }

    /// The HTTP error that `error` amounts to, or a closed connection.
    pub(crate) fn failure(error: &InjectedError, json: impl Into<String>) -> Self {
        let mut answer = Self::new(error.status(), "application/json", json.into());
        if let Some(seconds) = error.retry_after() {
            answer.reply.headers_mut().insert(RETRY_AFTER, seconds.into());
        }
        if error.closes_connection() {
            *answer.reply.body_mut() = Canned::Failing;
        }
        answer.after(error.hold())
    }

    pub(crate) fn after(self, hold: Duration) -> Self {
        Self { hold, ..self }
    }
}

impl Held<'_> {
    /// Sends the request again, perhaps with another body, and discards the reply.
    pub(crate) fn repeat(&self, body: Option<String>) -> Delay {
        let mut head = self.head.clone();
        self.addresses.clone().map_request(&mut head);
        let body = body.map_or_else(|| self.bytes.clone(), |body| headers::describe(&mut head.headers, body.into()));
        // The engine may come to own this delay, through its protocol.
        let engine = Arc::downgrade(self.engine);
        let exchange = async move {
            let request = Request::from_parts(head, Buffered::whole(body));
            let (mut reply, _lease) = engine.upgrade()?.upstream.send(request, false).await.ok()?;
            loop {
                reply.frame().await?.ok()?;
            }
        };
        Box::pin(async {
            let _: Result<Option<()>, _> = timeout(DUPLICATE_TIMEOUT, exchange).await;
        })
    }
}
