//! MCP over Streamable HTTP and HTTP+SSE.
//!
//! An answer need not come in the reply to its own request: it may come on a shared stream, or on one that the client
//! resumes. So this module decides when a call can no longer be answered.

mod directory;
mod fault;
pub(super) mod replay;

use std::sync::Arc;

use http::{Method, StatusCode, request, response};
use serde_json::value::RawValue;

pub(super) use self::directory::Directory;
use self::directory::{Link, endpoint_key};
use self::fault::Injection;
use crate::caller::Caller;
use crate::content::{Content, Extent};
use crate::fault::delayed::Outbox;
use crate::fault::reply::InjectedReply;
use crate::json;
use crate::jsonrpc::{self, Message};
use crate::mcp::pairing::{InjectedReplies, Pairing};
use crate::mcp::rewrite;
use crate::mcp::session::{Audience, Pending, Route, Submission};
use crate::observer::{Outcome, Party, Refused, Reply};
use crate::recorder::{Recorder, Reported};
use crate::relay::sse::Event;
use crate::relay::{Addresses, End, Exchange, HeldRequest, Plan, Rewrite, is_plain_stream, is_stream};
use crate::table::Key;

/// One HTTP request to an MCP server, and its reply.
pub(super) struct HttpExchange {
    directory: Arc<Directory>,
    pairing: Pairing,
    link: Link,
    method: Method,
    /// The path of a GET, which an endpoint may be relative to.
    path: Option<String>,
    /// The client speaks 2026-07-28 or later, where closing the reply cancels the request and no stream is resumed.
    modern: bool,
    submission: Submission,
    /// The submission that the reply answers: this request's own, or the earlier one whose stream it resumes.
    continues: Submission,
    status: Option<StatusCode>,
    last_event: Option<Key>,
    /// An error that named none of the requests. It stands for all of them that get no other answer.
    error: Option<Box<RawValue>>,
    /// The reply is a compressed stream, so none of its events can be changed.
    compressed: bool,
    /// Set if a fault may change the reply.
    injection: Option<Box<Injection>>,
}

impl HttpExchange {
    pub(super) fn new(
        directory: Arc<Directory>,
        head: &request::Parts,
        mut caller: Caller,
        recorder: Recorder,
    ) -> Self {
        let path = (head.method == Method::GET).then(|| head.uri.path().to_owned());
        let last_event_id = if head.method == Method::GET { head.headers.get("last-event-id") } else { None };
        let resumes = last_event_id.map(|id| Key::of(id.as_bytes()));
        let (session, link) = directory.join(head, resumes, &mut caller);
        let submission = session.lock().next_submission();
        let continues = resumes.and_then(|event| session.lock().submission_of(event)).unwrap_or(submission);
        let can_answer = link != Link::Endpoint || session.lock().stream.is_some();
        Self {
            pairing: Pairing { recorder, caller, session, ledger: directory.ledger.clone(), can_answer },
            directory,
            link,
            method: head.method.clone(),
            path,
            modern: head.headers.get("mcp-protocol-version").is_some_and(|version| version >= "2026"),
            submission,
            continues,
            status: None,
            last_event: None,
            error: None,
            compressed: false,
            injection: None,
        }
    }

    /// Reads the messages in a body or event, and notes what the client is to get in their place.
    fn read(&mut self, content: Content<'_>, route: Route) {
        let audience = Audience { submission: Some(self.continues), route };
        let mut injected = (self.injection.is_some() && !self.compressed).then(InjectedReplies::default);
        if let Some(error) = self.pairing.server_sent(content, audience, self.status.map(u16::from), injected.as_mut())
        {
            self.error = Some(error.to_owned());
        }
        if let (Some(injection), Some(injected)) = (&mut self.injection, injected) {
            injection.reply = injected.compose(content);
            injection.merge_answers(content);
        }
    }

    /// Reads the `endpoint` event, which shows that this exchange is the stream of an HTTP+SSE session.
    fn read_endpoint(&mut self, endpoint: &[u8]) {
        if self.link != Link::None {
            return;
        }
        let Some(path) = &self.path else { return };
        let Ok(endpoint) = str::from_utf8(endpoint) else { return };
        let endpoint = resolve(endpoint.trim(), path);
        let key = endpoint_key(&endpoint);
        self.pairing.caller.session = Some(endpoint);
        self.link = Link::Stream(key);
        if !self.compressed {
            let (sender, outbox) = Outbox::new();
            self.pairing.session.lock().stream = Some(sender);
            self.injection = Some(Injection::for_stream(outbox));
        }
        self.directory.open_stream(key, &self.pairing.session, &self.pairing.caller);
    }

    /// Whether the answers that this exchange did not bring may still arrive on another.
    fn may_be_answered_elsewhere(&self, end: End<'_>) -> bool {
        let accepted = self.status == Some(StatusCode::ACCEPTED);
        match self.link {
            Link::Endpoint => self.status.is_some() || end == End::ClientLeft,
            _ if self.modern => false,
            Link::Session(_) => accepted || self.last_event.is_some(),
            Link::None | Link::Stream(_) => self.last_event.is_some(),
        }
    }

    /// Closes this exchange's own calls, or leaves them open if another stream may bring their answers.
    fn close_own_calls(&self, end: End<'_>) {
        let status = self.status.map(u16::from);
        let failure = match self.status {
            Some(status) if !status.is_success() => {
                Some(Reply { result: self.error.as_deref(), ..Reply::rejected(status.into(), Outcome::ProtocolError) })
            }
            _ => self.error.as_deref().map(jsonrpc::rejected),
        };
        let reply = match failure {
            Some(failure) => failure,
            // In legacy MCP, hanging up does not cancel a request.
            None if end == End::ClientLeft && !self.modern => Reply { outcome: Outcome::Unanswered, ..end.reply() },
            None => end.reply(),
        };
        let stays_open = failure.is_none() && self.may_be_answered_elsewhere(end);
        let has_ended = |pending: &Pending| {
            let can_still_be_answered = stays_open && pending.id.is_some();
            pending.submission == self.submission && !can_still_be_answered
        };

        let mut session = self.pairing.session.lock();
        session.abandon(has_ended, Reply { status, ..reply });
        let has_open_requests = session.share(self.continues);
        drop(session);
        if has_open_requests
            && self.link == Link::None
            && let Some(event) = self.last_event
        {
            self.directory.keep_for_resuming(event, &self.pairing.session);
        }
    }

    /// If this exchange ended its session, closes the calls that waited for a shared stream.
    fn close_session_if_ended(&self, end: End<'_>) {
        let ended_by = |blame| Reply::failed(Outcome::Unanswered, blame, "the session ended before an answer came");
        let reply = match (self.link, &self.method, self.status) {
            (Link::Stream(endpoint), ..) => {
                self.directory.close_stream(endpoint, &self.pairing.session);
                match end {
                    End::Complete => ended_by(Party::Upstream),
                    End::ClientLeft => ended_by(Party::Agent),
                    _ => end.reply(),
                }
            }
            (Link::Session(_), &Method::POST, Some(StatusCode::NOT_FOUND)) => ended_by(Party::Upstream),
            (Link::Session(key), &Method::DELETE, Some(status)) if status.is_success() => {
                self.directory.end_session(key);
                ended_by(Party::Agent)
            }
            _ => return,
        };
        self.pairing.session.lock().abandon(|pending| pending.route == Route::Shared, reply);
    }
}

impl Exchange for HttpExchange {
    fn caller(&self) -> &Caller {
        &self.pairing.caller
    }

    fn request(&mut self, _: &request::Parts, body: Content<'_>) -> Result<Reported, Refused> {
        // On HTTP+SSE the answer comes on the shared stream, and may arrive before the 202 does.
        let route = if self.link == Link::Endpoint { Route::Shared } else { Route::Own };
        let reported = self.pairing.client_sent(body, self.submission, route)?;
        let resumes_a_fault =
            self.continues != self.submission && self.pairing.session.lock().faults(self.continues).next().is_some();
        Ok(if resumes_a_fault { Reported::Intervention } else { reported })
    }

    fn refusal(&self, request: Content<'_>) -> Option<String> {
        let error = jsonrpc::refused();
        Some(jsonrpc::errors(request, &error).unwrap_or_else(|| jsonrpc::response(RawValue::NULL, Err(&error))))
    }

    fn rewrite(&self) -> Option<Rewrite> {
        if self.path.as_ref()?.contains("/.well-known/oauth-protected-resource") {
            return Some(rewrite::resource);
        }
        if self.link == Link::None { Some(rewrite::endpoint) } else { None }
    }

    fn plan(&mut self, request: HeldRequest<'_>) -> Plan {
        self.plan_faults(request)
    }

    fn reply(&mut self, head: &mut response::Parts) {
        self.status = Some(head.status);
        self.compressed = is_stream(&head.headers) && !is_plain_stream(&head.headers);
        self.prepare_injection(head);
    }

    fn event(&mut self, event: Event<'_>) {
        self.last_event = event.id.map(Key::of).or(self.last_event);
        let is_new = event.id.is_none_or(|id| self.pairing.session.lock().note_event(Key::of(id), self.continues));
        // A replayed answer must not close a later call that has the same id.
        let shared = self.method == Method::GET && (is_new || matches!(self.link, Link::Stream(_)));
        match event.name {
            b"" | b"message" => self.read(event.data, if shared { Route::Shared } else { Route::Own }),
            b"endpoint" => self.read_endpoint(event.data.bytes),
            _ => {}
        }
    }

    fn is_waiting(&self) -> bool {
        let route = if matches!(self.link, Link::Stream(_)) { Route::Shared } else { Route::Own };
        self.pairing.session.lock().is_waiting(Audience { submission: Some(self.continues), route })
    }

    fn body(&mut self, body: Content<'_>) {
        if self.status.is_some_and(|status| !status.is_success()) {
            self.error = if body.is_whole() { error_in(body) } else { None };
            return;
        }
        // A body is not read if no request awaits it, or if it is a plain "Accepted".
        let acknowledges = self.link == Link::Endpoint || self.status == Some(StatusCode::ACCEPTED);
        let is_due = self.pairing.session.lock().has_submission(self.continues);
        let may_hold_answers = is_due && (!acknowledges || jsonrpc::read(body).all(|message| message.is_ok()));
        if may_hold_answers || body.extent == Extent::Undecodable {
            self.read(body, Route::Own);
        }
    }

    fn end(&mut self, end: End<'_>) {
        self.close_own_calls(end);
        self.close_session_if_ended(end);
    }

    fn injected_reply(&mut self) -> Option<InjectedReply> {
        self.injection.as_mut()?.reply.take()
    }

    fn outbox(&mut self) -> Option<&mut Outbox> {
        self.injection.as_mut()?.outbox.as_mut()
    }

    fn may_inject(&self) -> bool {
        self.injection.as_ref().is_some_and(|injection| injection.outbox.is_some())
            && self.pairing.session.lock().may_inject()
    }
}

/// The JSON-RPC error in the body of a failed request, or else the body itself.
fn error_in(body: Content<'_>) -> Option<Box<RawValue>> {
    match jsonrpc::read(body).next()? {
        Ok(Message::Response { answer: Err(error), .. }) if error.get().starts_with('{') => Some(error.to_owned()),
        _ => json::or_text(body.bytes).map(|body| body.into_owned()),
    }
}

/// The target that a client will POST to, given an `endpoint` event on the stream at `path`.
fn resolve(endpoint: &str, path: &str) -> String {
    let endpoint = Addresses::local_part(endpoint);
    let base = match endpoint.bytes().next() {
        Some(b'/') => "",
        Some(b'?') | None => path,
        Some(_) => path.trim_end_matches(|letter| letter != '/'),
    };
    [base, endpoint.trim_start_matches("./")].concat()
}
