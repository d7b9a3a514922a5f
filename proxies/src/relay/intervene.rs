//! The way of a request that is not simply relayed: a card to rewrite, or a call with a fault.

use bytes::Bytes;
use http::header::{CONTENT_LENGTH, CONTENT_TYPE, HeaderValue};
use http::{Request, Response, StatusCode, request, response};
use http_body_util::{BodyExt, Either};

use super::canned::Canned;
use super::phases::{Flight, Reply, forward, text};
use super::plan::{Answer, Held, Plan, Then};
use super::protocol::End;
use super::request::Buffered;
use super::tee::Tee;
use super::{Addresses, Engine, headers, sse};
use crate::fault::delayed::{self, Delay};
use crate::fault::reply::{InjectedReply, MAX_HELD_BYTES, Replacement};

pub(super) async fn relay(mut head: request::Parts, body: Buffered, mut flight: Flight, addresses: Addresses) -> Reply {
    let engine = &flight.engine.clone();
    let mut decoded = None;
    let content = body.content(&head.headers, engine.recorder.cap, &mut decoded);
    let held = Held { head: &mut head, body: content, addresses: &addresses, bytes: body.start(), engine };
    let (delay, edited, then) = match flight.exchange.plan(held) {
        Plan::Forward { delay, body, then } => (delay, body, then),
        Plan::Answer(answer) => {
            flight.end(End::Complete);
            return give(answer, engine).await;
        }
    };

    let accepts_stream = headers::accepts_stream(&head.headers);
    pass(delayed::after(delay), engine).await;
    let body = edited.map_or(body, |edited| Buffered::whole(headers::describe(&mut head.headers, edited.into())));
    let (mut head, mut tee) = match forward(Request::from_parts(head, body), flight, addresses, None, engine).await {
        Ok(reply) => reply.into_parts(),
        Err(reason) => return text(StatusCode::BAD_GATEWAY, &reason),
    };
    if matches!(then, Then::Pass) || tee.flight.exchange.outbox().is_some() {
        return Response::from_parts(head, Either::Left(tee));
    }

    let Some(real) = collect(&mut tee, &head).await else {
        return text(StatusCode::BAD_GATEWAY, "the reply broke off or was too large to hold");
    };
    let injected = match then {
        Then::Withhold(answer) => return give(answer, engine).await,
        Then::Cut => return cut(head, &real),
        Then::Await(delay) => Some(InjectedReply { delay: Some(delay), content: Replacement::Unchanged }),
        Then::Pass | Then::Replace => tee.flight.exchange.injected_reply(),
    };
    let InjectedReply { delay, content } =
        injected.unwrap_or(InjectedReply { delay: None, content: Replacement::Unchanged });
    pass(delay, engine).await;
    let body = match content {
        Replacement::Unchanged | Replacement::Nothing => real,
        Replacement::Text(text) => replace(&mut head, text),
        // A broken body leaves MCP's clients waiting, or ends their session. A stream has room for the error too.
        Replacement::Broken { fragment, error } if accepts_stream => {
            head.headers.insert(CONTENT_TYPE, HeaderValue::from_static("text/event-stream"));
            replace(&mut head, sse::message(&fragment) + &sse::message(&error))
        }
        Replacement::Broken { .. } => return cut(head, &real),
    };
    Response::from_parts(head, Either::Right(Canned::Whole(body)))
}

/// Waits for `delay`, unless the relay is stopping.
async fn pass(delay: Option<Delay>, engine: &Engine) {
    if let Some(delay) = delay {
        engine.tasks.draining.run_until_cancelled(delay).await;
    }
}

async fn give(Answer { hold, reply }: Answer, engine: &Engine) -> Reply {
    pass(delayed::after(hold), engine).await;
    (*reply).map(Either::Right)
}

/// Reads a reply to its end, or a plain stream until it owes nothing more.
async fn collect(tee: &mut Tee, head: &response::Parts) -> Option<Bytes> {
    let mut real = Vec::new();
    while let Some(frame) = tee.frame().await {
        real.extend_from_slice(&frame.ok()?.into_data().unwrap_or_default());
        if real.len() > MAX_HELD_BYTES {
            return None;
        }
        if headers::is_plain_stream(&head.headers) && !tee.flight.exchange.is_waiting() {
            tee.flight.end(End::Complete);
            break;
        }
    }
    Some(real.into())
}

fn cut(mut head: response::Parts, real: &Bytes) -> Reply {
    let body = if real.is_empty() {
        // With no body to break off, the head must not arrive either.
        head.status = StatusCode::OK;
        head.headers.remove(CONTENT_LENGTH);
        Canned::Failing
    } else {
        Canned::Broken(real.slice(..real.len() / 2))
    };
    Response::from_parts(head, Either::Right(body))
}

/// Makes the head of a reply describe `body` instead.
fn replace(head: &mut response::Parts, body: String) -> Bytes {
    if head.status == StatusCode::NO_CONTENT {
        head.status = StatusCode::OK;
    }
    head.headers.entry(CONTENT_TYPE).or_insert(HeaderValue::from_static("application/json"));
    headers::describe(&mut head.headers, body.into())
}
