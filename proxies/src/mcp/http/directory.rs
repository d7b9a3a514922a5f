//! Finds the session that an HTTP exchange belongs to.
//!
//! Streamable HTTP names a session in the `Mcp-Session-Id` header. In HTTP+SSE, a session is one GET stream together
//! with the POSTs to the endpoint that this stream announced.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use hashlink::LruCache;
use http::{Method, request};
use parking_lot::Mutex;
use percent_encoding::percent_decode_str;

use crate::caller::Caller;
use crate::mcp::ledger::Ledger;
use crate::mcp::session::Session;
use crate::table::Key;

/// How many sessions are kept. Beyond this the least recently used is forgotten, and its calls are given up.
const MAX_SESSIONS: usize = 16 * 1024;

type SharedSession = Arc<Mutex<Session>>;

/// The sessions of one relay.
pub(in crate::mcp) struct Directory {
    /// By `Mcp-Session-Id`. A broken stream that had no such id is kept by the id of its last event.
    sessions: Mutex<LruCache<Key, SharedSession>>,
    /// The open streams of HTTP+SSE and who opened them, by endpoint.
    streams: Mutex<LruCache<Key, (SharedSession, Caller)>>,
    /// Most relays never have such a stream, and their calls then take no lock that is shared.
    has_had_stream: AtomicBool,
    pub(super) ledger: Arc<Mutex<Ledger>>,
}

/// What ties an exchange to the others of its session.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Link {
    None,
    /// The request has this `Mcp-Session-Id`.
    Session(Key),
    /// The request is a POST of HTTP+SSE.
    Endpoint,
    /// The request is the GET of HTTP+SSE, whose stream announced this endpoint.
    Stream(Key),
}

impl Default for Directory {
    fn default() -> Self {
        Self {
            sessions: LruCache::new(MAX_SESSIONS).into(),
            streams: LruCache::new(MAX_SESSIONS).into(),
            has_had_stream: false.into(),
            ledger: Arc::default(),
        }
    }
}

impl Directory {
    /// Finds or starts the session of `request`, and completes `caller` with what is known of that session.
    ///
    /// `resumes` is the request's `Last-Event-ID`.
    pub(super) fn join(
        &self,
        request: &request::Parts,
        resumes: Option<Key>,
        caller: &mut Caller,
    ) -> (SharedSession, Link) {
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
        if request.method == Method::POST
            && self.has_had_stream.load(Ordering::Acquire)
            && let Some(target) = request.uri.path_and_query()
            && let Some((session, opener)) = self.streams.lock().get(&endpoint_key(target.as_str()))
        {
            // The server chooses the endpoint, so an episode's label in the client's URL is only on the GET.
            caller.inherit_labels(opener);
            caller.session.clone_from(&opener.session);
            return (session.clone(), Link::Endpoint);
        }
        let resumed = resumes.and_then(|event| self.sessions.lock().get(&event).cloned());
        (resumed.unwrap_or_default(), Link::None)
    }

    /// Keeps a session that has no id, so that a client can resume its stream from `event`.
    pub(super) fn keep_for_resuming(&self, event: Key, session: &SharedSession) {
        self.sessions.lock().insert(event, session.clone());
    }

    pub(super) fn end_session(&self, id: Key) {
        self.sessions.lock().remove(&id);
    }

    /// Leads the POSTs to `endpoint` to `session`.
    pub(super) fn open_stream(&self, endpoint: Key, session: &SharedSession, opener: &Caller) {
        self.streams.lock().insert(endpoint, (session.clone(), opener.clone()));
        self.has_had_stream.store(true, Ordering::Release);
    }

    /// Forgets `endpoint`, unless the stream of another session has announced it since.
    pub(super) fn close_stream(&self, endpoint: Key, session: &SharedSession) {
        let mut streams = self.streams.lock();
        if streams.peek(&endpoint).is_some_and(|(current, _)| Arc::ptr_eq(current, session)) {
            streams.remove(&endpoint);
        }
    }
}

/// The key of an endpoint's path and query. They are decoded first, since clients differ in what they percent-encode.
pub(super) fn endpoint_key(target: &str) -> Key {
    Key::of(percent_decode_str(target).decode_utf8_lossy())
}
