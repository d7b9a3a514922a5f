//! Keeps a reply from the client until the exchange has reviewed it, and sends the request again if it asks for that.

use http::{Request, Response, StatusCode, request};
use http_body_util::{BodyExt, Either};

use super::active::ActiveExchange;
use super::canned::Canned;
use super::phases::{ClientResponse, Unanswered, forward, text};
use super::plan::Review;
use super::request::RequestBody;
use super::tee::Tee;
use super::{Addresses, headers};

/// A reply of which the client has got nothing yet.
struct Held {
    reply: Response<Tee>,
    /// The body so far, as the upstream sent it.
    bytes: Vec<u8>,
    has_broken_off: bool,
}

/// Forwards a request that is on record, as often as the exchange asks.
pub(super) async fn relay(
    mut head: request::Parts,
    mut body: RequestBody,
    mut active: ActiveExchange,
    addresses: Addresses,
) -> ClientResponse {
    let engine = &active.engine.clone();
    loop {
        let request = Request::from_parts(head.clone(), body);
        let mut attempt = match forward(request, active, addresses.clone(), None, engine).await {
            Ok(reply) => Ok(Held::read(reply, engine.recorder.cap).await),
            Err(unanswered) => Err(unanswered),
        };
        let reviewer = match &mut attempt {
            Ok(held) => &mut held.reply.body_mut().active,
            Err(unanswered) => &mut unanswered.active,
        };
        let next_body = match reviewer.exchange.review().await {
            Review::Deliver => return attempt.map_or_else(Unanswered::into_response, Held::deliver),
            Review::Respond(local) => return (*local.reply).map(Either::Right),
            Review::AskAgain(next_body) => next_body,
        };
        active = attempt.map_or_else(|unanswered| unanswered.active, |held| held.reply.into_body().active);
        active.restart();
        if let Err(refused) = engine.recorder.observer.committed().await {
            return text(StatusCode::SERVICE_UNAVAILABLE, &refused.to_string());
        }
        // With the first request's key, a gateway would give the first reply again.
        head.headers.remove("idempotency-key");
        body = RequestBody::whole(headers::describe_new_body(&mut head.headers, next_body.into()));
    }
}

impl Held {
    /// Reads for as long as the exchange holds the reply, and no further than `cap` bytes.
    async fn read(reply: Response<Tee>, cap: usize) -> Self {
        let mut held = Self { reply, bytes: Vec::new(), has_broken_off: false };
        let tee = held.reply.body_mut();
        while tee.active.exchange.is_holding() && held.bytes.len() <= cap && !held.has_broken_off {
            match tee.frame().await {
                Some(Ok(frame)) => held.bytes.extend_from_slice(&frame.into_data().unwrap_or_default()),
                Some(Err(_)) => held.has_broken_off = true,
                None => break,
            }
        }
        held
    }

    fn deliver(mut self) -> ClientResponse {
        if self.has_broken_off {
            return self.reply.map(|_| Either::Right(Canned::Broken(self.bytes.into())));
        }
        self.reply.body_mut().put_back(self.bytes.into());
        self.reply.map(Either::Left)
    }
}
