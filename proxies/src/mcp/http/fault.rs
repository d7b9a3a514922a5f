//! How the messages that a fault makes up reach a client over HTTP.
//!
//! With Streamable HTTP they go in the reply to the POST, which is a JSON body or a stream of events. With HTTP+SSE
//! they go on the session's one stream, which belongs to another exchange.

use std::time::Duration;

use http::header::{ACCEPT_ENCODING, CONTENT_TYPE, HeaderValue};
use http::{StatusCode, response};

use super::{HttpExchange, Link};
use crate::content::Content;
use crate::fault::delayed::{self, DelayedMessage, Outbox};
use crate::fault::reply::{InjectedReply, Replacement};
use crate::fault::{ErrorCause, InjectedError};
use crate::jsonrpc;
use crate::mcp::pairing::{FaultEffect, Remainder};
use crate::relay::{HeldRequest, LocalReply, Plan, ReplyHandling, is_plain_stream, sse};

/// The state of an exchange whose reply a fault may change.
#[derive(Default)]
pub(super) struct Injection {
    /// Set if the reply is a stream.
    pub(super) outbox: Option<Outbox>,
    /// What stands in for the body or event that was read last.
    pub(super) reply: Option<InjectedReply>,
    /// The relay's own responses to the calls of a batch that the server did not get.
    answers: Option<InjectedReply>,
}

impl Injection {
    pub(super) fn for_stream(outbox: Outbox) -> Box<Self> {
        Box::new(Self { outbox: Some(outbox), ..Self::default() })
    }

    /// Joins the relay's own responses and the server's, which are in `body`, into one batch.
    pub(super) fn merge_answers(&mut self, body: Content<'_>) {
        let Some(InjectedReply { delay, content: Replacement::Text(own) }) = self.answers.take() else { return };
        let replaced = self.reply.take().unwrap_or(InjectedReply { delay: None, content: Replacement::Unchanged });
        let servers = match &replaced.content {
            Replacement::Text(text) | Replacement::TextThenBreak(text) | Replacement::Broken { error: text, .. } => {
                text.as_bytes()
            }
            Replacement::Unchanged | Replacement::Nothing => body.bytes,
        };
        let all: Vec<_> = [own.as_bytes(), servers].into_iter().flat_map(jsonrpc::split).map(|raw| raw.get()).collect();
        let content = Replacement::Text(format!("[{}]", all.join(",")));
        self.reply = Some(InjectedReply { delay: delayed::both(delay, replaced.delay), content });
    }
}

impl HttpExchange {
    /// The plan for a request with a fault on one of its calls, or for one that resumes the stream of such a call.
    pub(super) fn plan_faults(&mut self, request: HeldRequest<'_>) -> Plan {
        if let Some((error, responses)) = self.pairing.reject_all(request.body, self.submission, fails_whole_request) {
            // A client of HTTP+SSE only logs a POST that fails, and goes on waiting for its stream.
            let bytes = if error.closes_connection() { None } else { Some(sse::message(&responses).into()) };
            self.send_on_session_stream(DelayedMessage { delay: None, bytes });
            return Plan::Respond(LocalReply::failure(&error, responses));
        }

        let FaultEffect { remainder, delay, hold, answers } =
            self.pairing.apply_faults(request.body, self.submission, |copy| request.repeat(Some(copy)));
        let held_back = |text| InjectedReply { delay: delayed::after(hold), content: Replacement::Text(text) };
        if self.link == Link::Endpoint {
            if let Some(answers) = answers {
                self.send_on_session_stream(held_back(answers).framed(Vec::new(), sse::message));
            }
            return forward(remainder, delay, ReplyHandling::Pass)
                .unwrap_or_else(|| Plan::Respond(LocalReply::new(StatusCode::ACCEPTED, "text/plain", "Accepted")));
        }
        let Some(plan) = forward(remainder, delay, ReplyHandling::Replace) else {
            let answer = LocalReply::new(StatusCode::OK, "application/json", answers.unwrap_or_default());
            return Plan::Respond(answer.after(hold));
        };
        // A compressed stream cannot be changed event by event.
        request.head.headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        self.injection = Some(Box::new(Injection { answers: answers.map(held_back), ..Injection::default() }));
        plan
    }

    /// Gets ready to change the reply that `head` begins.
    pub(super) fn prepare_injection(&mut self, head: &mut response::Parts) {
        let Some(injection) = &mut self.injection else { return };
        if is_plain_stream(&head.headers) {
            let (_, mut outbox) = Outbox::new();
            if let Some(answers) = injection.answers.take() {
                outbox.push(answers.framed(Vec::new(), sse::message));
            }
            injection.outbox = Some(outbox);
        } else if head.status == StatusCode::ACCEPTED && injection.answers.is_some() {
            // Only notifications were left of the batch, so the server sent no body to add the responses to.
            head.status = StatusCode::OK;
            head.headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
            injection.reply = injection.answers.take();
        }
    }

    /// Does nothing unless this exchange is a POST of HTTP+SSE.
    fn send_on_session_stream(&self, message: DelayedMessage) {
        if let Some(stream) = &self.pairing.session.lock().stream {
            stream.send(message);
        }
    }
}

/// An HTTP error or a closed connection cannot be confined to one call of a batch.
fn fails_whole_request(error: &InjectedError) -> bool {
    match error.cause {
        ErrorCause::Http { .. } | ErrorCause::Disconnect => true,
        ErrorCause::Protocol { .. } | ErrorCause::Timeout { .. } => false,
    }
}

/// The plan that forwards `remainder`. `None` if nothing remains.
fn forward(remainder: Remainder, delay: Duration, then: ReplyHandling) -> Option<Plan> {
    match remainder {
        Remainder::All => Some(Plan::Forward { delay, body: None, then }),
        Remainder::Part(part) => Some(Plan::Forward { delay, body: Some(part), then }),
        Remainder::Nothing => None,
    }
}
