//! Where the messages that a fault makes up travel over HTTP.

use std::time::Duration;

use http::header::{ACCEPT_ENCODING, CONTENT_TYPE, HeaderValue};
use http::{StatusCode, response};

use super::{HttpExchange, Link};
use crate::content::Content;
use crate::fault::Fault;
use crate::fault::forgery::{self, Forged, Forgery, Outbox, Parcel};
use crate::jsonrpc;
use crate::mcp::pairing::{Rest, Strike};
use crate::relay::{Answer, Held, Plan, Then, is_plain_stream, sse};

/// What an exchange has in hand while its reply may be changed.
#[derive(Default)]
pub(super) struct Forging {
    /// Set if the reply is a stream.
    pub(super) outbox: Option<Outbox>,
    /// For the body or event that was read last.
    pub(super) forgery: Option<Forgery>,
    /// For calls of a batch that the server did not get.
    answers: Option<Forgery>,
}

impl Forging {
    pub(super) fn with(outbox: Outbox) -> Box<Self> {
        Box::new(Self { outbox: Some(outbox), ..Self::default() })
    }

    /// Adds the relay's answers to the server's.
    pub(super) fn merge(&mut self, body: Content<'_>) {
        let Some(Forgery { gate, content: Forged::Text(own) }) = self.answers.take() else { return };
        let (forged_gate, forged) = self.forgery.take().map(|forgery| (forgery.gate, forgery.content)).unzip();
        let theirs = match &forged {
            Some(Forged::Text(text) | Forged::Broken { error: text, .. }) => text.as_bytes(),
            _ => body.bytes,
        };
        let all: Vec<_> = [own.as_bytes(), theirs].into_iter().flat_map(jsonrpc::split).map(|raw| raw.get()).collect();
        let content = Forged::Text(format!("[{}]", all.join(",")));
        self.forgery = Some(Forgery { gate: forgery::both(gate, forged_gate.flatten()), content });
    }
}

impl HttpExchange {
    pub(super) fn inject(&mut self, request: Held<'_>) -> Plan {
        let fails_all =
            |fault: &Fault| matches!(fault, Fault::HttpStatus { .. } | Fault::Deny { .. } | Fault::Disconnect);
        if let Some((fault, errors)) = self.pairing.reject(request.body, self.turn, fails_all) {
            // A client of HTTP+SSE only logs a POST that fails, and goes on waiting for its stream.
            let bytes = (!matches!(fault, Fault::Disconnect)).then(|| sse::message(&errors).into());
            self.post(Parcel { gate: None, bytes });
            return Plan::Answer(Answer::failure(&fault, errors));
        }

        let Strike { rest, delay, hold, answers } =
            self.pairing.strike(request.body, self.turn, |twin| request.repeat(Some(twin)));
        let late = |text| Forgery { gate: forgery::after(hold), content: Forged::Text(text) };
        if self.link == Link::Endpoint {
            answers.into_iter().for_each(|text| self.post(late(text).framed(Vec::new(), sse::message)));
            return forward(rest, delay, Then::Pass)
                .unwrap_or_else(|| Plan::Answer(Answer::new(StatusCode::ACCEPTED, "text/plain", "Accepted")));
        }
        let Some(plan) = forward(rest, delay, Then::Forge) else {
            return Plan::Answer(
                Answer::new(StatusCode::OK, "application/json", answers.unwrap_or_default()).after(hold),
            );
        };
        // A compressed stream cannot be changed event by event.
        request.head.headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        self.forging = Some(Box::new(Forging { answers: answers.map(late), ..Forging::default() }));
        plan
    }

    /// Gets ready to change the reply that `head` begins.
    pub(super) fn prepare(&mut self, head: &mut response::Parts) {
        let Some(forging) = &mut self.forging else { return };
        if is_plain_stream(&head.headers) {
            let outbox = forging.outbox.insert(Outbox::new().1);
            forging.answers.take().into_iter().for_each(|own| outbox.push(own.framed(Vec::new(), sse::message)));
        } else if head.status == StatusCode::ACCEPTED && forging.answers.is_some() {
            // Only notifications were left of the batch.
            head.status = StatusCode::OK;
            head.headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
            forging.forgery = forging.answers.take();
        }
    }

    /// Puts a parcel on the stream of HTTP+SSE, if this is one of its POSTs.
    fn post(&self, parcel: Parcel) {
        if let Some(stream) = &self.pairing.session.lock().stream {
            stream.post(parcel);
        }
    }
}

fn forward(rest: Rest, delay: Duration, then: Then) -> Option<Plan> {
    match rest {
        Rest::All => Some(Plan::Forward { delay, body: None, then }),
        Rest::Part(part) => Some(Plan::Forward { delay, body: Some(part), then }),
        Rest::Nothing => None,
    }
}
