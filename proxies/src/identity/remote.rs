//! Fetches the key set that an issuer publishes at a URL, without letting unknown tokens flood the issuer.

use std::time::Duration;

use bytes::Bytes;
use http::header::{ACCEPT, HeaderValue, USER_AGENT};
use http::{Request, Uri};
use seamline_platform::client::Client;
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep_until};

use super::Error;

/// How long a fetch may take. A call may be waiting for it, and A2A clients give up after five seconds.
const TIMEOUT: Duration = Duration::from_secs(3);
/// The least time from one fetch to the next, however many unknown keys are named.
const SPACING: Duration = Duration::from_secs(1);
/// How long after a failed fetch no call waits for another.
const BACKOFF: Duration = Duration::from_secs(5);

/// The URL of an issuer's key set, and how the latest fetch from it went.
pub(super) struct PublishedKeys {
    url: Uri,
    client: Client,
    /// The latest fetch. The lock is held while it runs, so that callers who arrive together share one fetch.
    last: Mutex<Option<Attempt>>,
    /// The text that was last accepted.
    accepted: parking_lot::Mutex<Option<Bytes>>,
    /// Why the last fetch failed.
    pub(super) problem: parking_lot::Mutex<Option<Error>>,
}

#[derive(Clone, Copy)]
struct Attempt {
    began: Instant,
    state: AttemptState,
}

#[derive(Clone, Copy)]
enum AttemptState {
    /// The fetch is running, or its caller left before it ended.
    Unfinished,
    Succeeded,
    FailedAt(Instant),
}

impl PublishedKeys {
    pub(super) fn new(url: &str, client: Client) -> Result<Self, Error> {
        let url = url.parse().ok().filter(|url: &Uri| matches!(url.scheme_str(), Some("http" | "https")));
        Ok(Self {
            url: url.ok_or(Error::Url)?,
            client,
            last: Mutex::default(),
            accepted: Default::default(),
            problem: Default::default(),
        })
    }

    /// Fetches the key set, and gives it to `accept` if it has changed. Returns whether the keys are up to date.
    pub(super) async fn refresh(&self, accept: impl FnOnce(&[u8]) -> Result<(), Error>) -> bool {
        let asked = Instant::now();
        let mut last = self.last.lock().await;
        match *last {
            Some(Attempt { began, state: AttemptState::Succeeded }) if began > asked => return true,
            Some(Attempt { state: AttemptState::FailedAt(failed), .. }) if failed.elapsed() < BACKOFF => return false,
            // Most verifiers refuse the token at this point. Waiting means that an honest one is never taken for forged.
            Some(Attempt { began, .. }) => sleep_until(began + SPACING).await,
            None => {}
        }
        let attempt = last.insert(Attempt { began: Instant::now(), state: AttemptState::Unfinished });
        let fetched = self.fetch().await.and_then(|text| {
            let mut accepted = self.accepted.lock();
            if accepted.as_ref() != Some(&text) {
                accept(&text)?;
                *accepted = Some(text);
            }
            Ok(())
        });
        let fresh = fetched.is_ok();
        attempt.state = if fresh { AttemptState::Succeeded } else { AttemptState::FailedAt(Instant::now()) };
        let mut problem = self.problem.lock();
        // An outage is logged once, when it begins.
        if let Err(error) = &fetched
            && problem.is_none()
        {
            tracing::warn!("{error}");
        }
        *problem = fetched.err();
        fresh
    }

    async fn fetch(&self) -> Result<Bytes, Error> {
        let mut request = Request::new(Bytes::new());
        *request.uri_mut() = self.url.clone();
        request.headers_mut().insert(ACCEPT, HeaderValue::from_static("application/jwk-set+json, application/json"));
        // Firewalls in front of some issuers refuse a request without a `User-Agent`.
        request.headers_mut().insert(USER_AGENT, HeaderValue::from_static("seamline"));
        let reply = self.client.send(request, TIMEOUT).await.map_err(|error| Error::Fetch(error.to_string()))?;
        match reply.status() {
            status if status.is_success() => Ok(reply.into_body()),
            status => Err(Error::Fetch(format!("the answer was {status}"))),
        }
    }
}
