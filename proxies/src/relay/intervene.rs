//! Carries out a protocol's [`Plan`] for a request that is not simply relayed: a call with a fault, or an agent card
//! that must be rewritten.

use bytes::Bytes;
use http::header::{CONTENT_LENGTH, CONTENT_TYPE, HeaderValue};
use http::{Request, Response, StatusCode, request, response};
use http_body_util::{BodyExt, Either};

use super::active::ActiveExchange;
use super::canned::Canned;
use super::phases::{ClientResponse, forward, text};
use super::plan::{HeldRequest, LocalReply, Plan, ReplyHandling};
use super::protocol::End;
use super::request::RequestBody;
use super::tee::Tee;
use super::{Addresses, Engine, headers, review, sse};
use crate::fault::delayed::{self, Delay};
use crate::fault::reply::{InjectedReply, MAX_HELD_BYTES, Replacement};

/// Asks the exchange for its plan, and follows it. The request is on record already.
pub(super) async fn relay(
    mut head: request::Parts,
    body: RequestBody,
    mut active: ActiveExchange,
    addresses: Addresses,
) -> ClientResponse {
    let engine = &active.engine.clone();
    let mut decoded = None;
    let content = body.content(&head.headers, engine.recorder.cap, &mut decoded);
    let caller = active.exchange.caller().clone();
    let held =
        HeldRequest { head: &mut head, body: content, addresses: &addresses, bytes: body.start(), engine, caller };
    let (delay, edited, then) = match active.exchange.plan(held) {
        Plan::Forward { delay, body, then } => (delay, body, then),
        Plan::Respond(local) => {
            active.end(End::Complete);
            return respond_with(local, engine).await;
        }
    };

    let accepts_stream = headers::accepts_stream(&head.headers);
    wait(delayed::after(delay), engine).await;
    let body = match edited {
        Some(edited) => RequestBody::whole(headers::describe_new_body(&mut head.headers, edited.into())),
        None => body,
    };
    if matches!(then, ReplyHandling::Review) {
        return review::relay(head, body, active, addresses).await;
    }
    let (mut head, mut tee) = match forward(Request::from_parts(head, body), active, addresses, None, engine).await {
        Ok(reply) => reply.into_parts(),
        Err(unanswered) => return unanswered.into_response(),
    };
    // With an outbox the reply is changed event by event as it streams. Any other change needs all of it first.
    if matches!(then, ReplyHandling::Pass) || tee.active.exchange.outbox().is_some() {
        return Response::from_parts(head, Either::Left(tee));
    }

    let Some(real) = read_whole(&mut tee, &head).await else {
        return text(StatusCode::BAD_GATEWAY, "the reply broke off or was too large to hold");
    };
    let injected = match then {
        ReplyHandling::Withhold(local) => return respond_with(local, engine).await,
        ReplyHandling::Cut => return cut(head, &real),
        ReplyHandling::Await(delay) => Some(InjectedReply { delay: Some(delay), content: Replacement::Unchanged }),
        ReplyHandling::Pass | ReplyHandling::Replace | ReplyHandling::Review => tee.active.exchange.injected_reply(),
    };
    let InjectedReply { delay, content } =
        injected.unwrap_or(InjectedReply { delay: None, content: Replacement::Unchanged });
    wait(delay, engine).await;
    let body = match content {
        Replacement::Unchanged | Replacement::Nothing => real,
        Replacement::Text(text) => replace_body(&mut head, text),
        Replacement::TextThenBreak(text) => {
            let start = replace_body(&mut head, text);
            head.headers.remove(CONTENT_LENGTH);
            return Response::from_parts(head, Either::Right(Canned::Broken(start)));
        }
        // A broken body leaves MCP's clients waiting, or ends their session. A stream has room for the error too.
        Replacement::Broken { fragment, error } if accepts_stream => {
            head.headers.insert(CONTENT_TYPE, HeaderValue::from_static("text/event-stream"));
            replace_body(&mut head, sse::message(&fragment) + &sse::message(&error))
        }
        Replacement::Broken { .. } => return cut(head, &real),
    };
    Response::from_parts(head, Either::Right(Canned::Whole(body)))
}

/// Waits for `delay`, unless the relay is stopping.
async fn wait(delay: Option<Delay>, engine: &Engine) {
    if let Some(delay) = delay {
        engine.tasks.draining.run_until_cancelled(delay).await;
    }
}

async fn respond_with(LocalReply { hold, reply }: LocalReply, engine: &Engine) -> ClientResponse {
    wait(delayed::after(hold), engine).await;
    (*reply).map(Either::Right)
}

/// Reads a reply to its end, or an uncompressed event stream until its last result. `None` if it broke off or is too large.
async fn read_whole(tee: &mut Tee, head: &response::Parts) -> Option<Bytes> {
    let mut real = Vec::new();
    while let Some(frame) = tee.frame().await {
        real.extend_from_slice(&frame.ok()?.into_data().unwrap_or_default());
        if real.len() > MAX_HELD_BYTES {
            return None;
        }
        if headers::is_plain_stream(&head.headers) && !tee.active.exchange.is_waiting() {
            tee.active.end(End::Complete);
            break;
        }
    }
    Some(real.into())
}

/// A response that breaks off half way through `real`.
fn cut(mut head: response::Parts, real: &Bytes) -> ClientResponse {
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

/// Changes the head of a reply to fit `body`, and gives the bytes to send.
fn replace_body(head: &mut response::Parts, body: String) -> Bytes {
    if head.status == StatusCode::NO_CONTENT {
        head.status = StatusCode::OK;
    }
    head.headers.entry(CONTENT_TYPE).or_insert(HeaderValue::from_static("application/json"));
    headers::describe_new_body(&mut head.headers, body.into())
}
