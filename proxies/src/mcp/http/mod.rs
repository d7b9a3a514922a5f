//! Streamable HTTP and HTTP+SSE: which exchanges belong together, and when an answer can no longer come.

mod fault;

use std::sync::Arc;

use hashlink::LruCache;
use http::{Method, StatusCode, request, response};
use parking_lot::Mutex;
use percent_encoding::percent_decode_str;
use serde_json::value::RawValue;

use self::fault::Injection;
use crate::caller::Caller;
use crate::content::{Content, Extent};
use crate::fault::delayed::Outbox;
use crate::fault::reply::InjectedReply;
use crate::json;
use crate::jsonrpc::{self, Message};
use crate::mcp::ledger::Ledger;
use crate::mcp::pairing::{InjectedReplies, Pairing};
use crate::mcp::rewrite;
use crate::mcp::session::{Audience, Pending, Route, Session, Submission};
use crate::observer::{Outcome, Party, Refused, Reply};
use crate::recorder::{Recorder, Reported};
use crate::relay::sse::Event;
use crate::relay::{Addresses, End, Exchange, Held, Plan, Rewrite, is_plain_stream, is_stream};
use crate::table::Key;

/// Beyond this the least recently used is forgotten, and its calls are given up.
const MOST_SESSIONS: usize = 16 * 1024;

type SharedSession = Arc<Mutex<Session>>;

/// Leads an exchange to the others of its conversation.
pub(super) struct Directory {
    /// By `Mcp-Session-Id`, or for a broken stream without one, by its last event.
    sessions: Mutex<LruCache<Key, SharedSession>>,
    /// The open streams of HTTP+SSE and who opened them, by endpoint.
    streams: Mutex<LruCache<Key, (SharedSession, Caller)>>,
    ledger: Arc<Mutex<Ledger>>,
}

impl Default for Directory {
    fn default() -> Self {
        let (sessions, streams) = (LruCache::new(MOST_SESSIONS).into(), LruCache::new(MOST_SESSIONS).into());
        Self { sessions, streams, ledger: Arc::default() }
    }
}

impl Directory {
    /// Finds a request's session, and completes `caller` with what that knows.
    fn join(&self, request: &request::Parts, resumes: Option<Key>, caller: &mut Caller) -> (SharedSession, Link) {
        if let Some(id) = request.headers.get("mcp-session-id") {
            let key = Key::of(caller.session.insert(String::from_utf8_lossy(id.as_bytes()).into_owned()));
            let mut sessions = self.sessions.lock();
            let session = sessions.get(&key).cloned().unwrap_or_else(|| {
                let session = SharedSession::default();
                sessions.insert(key, session.clone());
                session
            });
            return (session, Link::Session(key));
        }
        let mut streams = self.streams.lock();
        if request.method == Method::POST
            && !streams.is_empty()
            && let Some(target) = request.uri.path_and_query()
            && let Some((session, opener)) = streams.get(&endpoint_key(target.as_str()))
        {
            // The endpoint is the server's choice, so a label in the client's URL is only on the GET.
            caller.inherit_labels(opener);
            caller.session.clone_from(&opener.session);
            return (session.clone(), Link::Endpoint);
        }
        drop(streams);
        (resumes.and_then(|event| self.sessions.lock().get(&event).cloned()).unwrap_or_default(), Link::None)
    }
}

/// What ties an exchange to others.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Link {
    None,
    Session(Key),
    /// It is a POST of HTTP+SSE.
    Endpoint,
    /// It is the GET of HTTP+SSE, which announced this endpoint.
    Stream(Key),
}

pub(super) struct HttpExchange {
    directory: Arc<Directory>,
    pairing: Pairing,
    link: Link,
    method: Method,
    /// The path of a GET, which an endpoint may be relative to.
    path: Option<String>,
    /// Under 2026-07-28 and later a closed reply is a cancellation, and nothing resumes.
    modern: bool,
    submission: Submission,
    /// The submission whose stream the reply is: its own, or the one that it resumes.
    continues: Submission,
    status: Option<StatusCode>,
    last_event: Option<Key>,
    /// An error that named none of the requests, and so stands for all that get no other answer.
    error: Option<Box<RawValue>>,
    /// The reply is a compressed stream, so none of its events can be changed.
    compressed: bool,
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
        let resumes = path.as_ref().and_then(|_| head.headers.get("last-event-id")).map(|id| Key::of(id.as_bytes()));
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

    fn announce(&mut self, endpoint: &[u8]) {
        let (Some(path), Ok(endpoint), Link::None) = (&self.path, str::from_utf8(endpoint), self.link) else { return };
        let endpoint = resolve(endpoint.trim(), path);
        let key = endpoint_key(&endpoint);
        self.pairing.caller.session = Some(endpoint);
        self.link = Link::Stream(key);
        if !self.compressed {
            let (sender, outbox) = Outbox::new();
            self.pairing.session.lock().stream = Some(sender);
            self.injection = Some(Injection::for_stream(outbox));
        }
        self.directory.streams.lock().insert(key, (self.pairing.session.clone(), self.pairing.caller.clone()));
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

    /// Closes this exchange's own calls, or leaves them for another stream.
    fn settle(&self, end: End<'_>) {
        let status = self.status.map(u16::from);
        let refused = self.status.filter(|status| !status.is_success());
        let failure = match (refused, self.error.as_deref()) {
            (Some(status), result) => Some(Reply { result, ..Reply::rejected(status.into(), Outcome::ProtocolError) }),
            (None, error) => error.map(jsonrpc::rejected),
        };
        let reply = failure.unwrap_or(match end {
            End::ClientLeft if !self.modern => Reply { outcome: Outcome::Unanswered, ..end.reply() },
            _ => end.reply(),
        });
        let stays_open = failure.is_none() && self.may_be_answered_elsewhere(end);
        let mut session = self.pairing.session.lock();
        let ended = |pending: &Pending| pending.submission == self.submission && !(stays_open && pending.id.is_some());
        session.abandon(ended, Reply { status, ..reply });
        let resumable = session.share(self.continues);
        drop(session);
        if let (true, Link::None, Some(event)) = (resumable, self.link, self.last_event) {
            self.directory.sessions.lock().insert(event, self.pairing.session.clone());
        }
    }

    /// If this exchange ended its session, closes the calls that waited for a shared stream.
    fn leave(&self, end: End<'_>) {
        let over = |blame| Reply::failed(Outcome::Unanswered, blame, "the session ended before an answer came");
        let reply = match (self.link, &self.method, self.status) {
            (Link::Stream(endpoint), ..) => {
                let mut streams = self.directory.streams.lock();
                if streams.peek(&endpoint).is_some_and(|(session, _)| Arc::ptr_eq(session, &self.pairing.session)) {
                    streams.remove(&endpoint);
                }
                match end {
                    End::Complete => over(Party::Upstream),
                    End::ClientLeft => over(Party::Agent),
                    _ => end.reply(),
                }
            }
            (Link::Session(_), &Method::POST, Some(StatusCode::NOT_FOUND)) => over(Party::Upstream),
            (Link::Session(key), &Method::DELETE, Some(status)) if status.is_success() => {
                self.directory.sessions.lock().remove(&key);
                over(Party::Agent)
            }
            _ => return,
        };
        self.pairing.session.lock().abandon(|pending| pending.route == Route::Shared, reply);
    }
}

impl Exchange for HttpExchange {
    fn request(&mut self, _: &request::Parts, body: Content<'_>) -> Result<Reported, Refused> {
        // On HTTP+SSE the answer can overtake the 202.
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
        (self.link == Link::None).then_some(rewrite::endpoint)
    }

    fn plan(&mut self, request: Held<'_>) -> Plan {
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
            b"endpoint" => self.announce(event.data.bytes),
            _ => {}
        }
    }

    fn is_waiting(&self) -> bool {
        let route = if matches!(self.link, Link::Stream(_)) { Route::Shared } else { Route::Own };
        self.pairing.session.lock().is_waiting(Audience { submission: Some(self.continues), route })
    }

    fn body(&mut self, body: Content<'_>) {
        if self.status.is_some_and(|status| !status.is_success()) {
            self.error = body.is_whole().then(|| error_in(body)).flatten();
            return;
        }
        // Other bodies are housekeeping, a plain "Accepted", or no MCP at all.
        let acknowledges = self.link == Link::Endpoint || self.status == Some(StatusCode::ACCEPTED);
        let is_due = self.pairing.session.lock().has_submission(self.continues);
        if is_due && (!acknowledges || jsonrpc::read(body).all(|message| message.is_ok()))
            || body.extent == Extent::Undecodable
        {
            self.read(body, Route::Own);
        }
    }

    fn end(&mut self, end: End<'_>) {
        self.settle(end);
        self.leave(end);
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

/// Clients differ in what they percent-encode.
fn endpoint_key(target: &str) -> Key {
    Key::of(percent_decode_str(target).decode_utf8_lossy())
}
