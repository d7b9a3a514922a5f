//! A key set that an issuer publishes at a URL.

use std::time::Duration;

use bytes::Bytes;
use http::header::{ACCEPT, HeaderValue, USER_AGENT};
use http::{Request, Uri};
use seamline_platform::client::Client;
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep_until};

use super::Error;

/// A call may wait for a fetch, and A2A clients give up after five seconds.
const TIMEOUT: Duration = Duration::from_secs(3);
/// The least time from one fetch to the next, however many unknown keys are named.
const SPACING: Duration = Duration::from_secs(1);
/// How long after a failed fetch no call waits for another.
const BACKOFF: Duration = Duration::from_secs(5);

pub(super) struct Remote {
    url: Uri,
    client: Client,
    /// Held during a fetch, so that those who need one share it.
    last: Mutex<Option<Attempt>>,
    /// The text that was last accepted.
    known: parking_lot::Mutex<Option<Bytes>>,
    /// Why the last fetch failed.
    pub(super) problem: parking_lot::Mutex<Option<Error>>,
}

#[derive(Clone, Copy)]
struct Attempt {
    began: Instant,
    /// `None` if it was dropped half way.
    ended: Option<Result<(), Instant>>,
}

impl Remote {
    pub(super) fn new(url: &str, client: Client) -> Result<Self, Error> {
        let url = url.parse().ok().filter(|url: &Uri| matches!(url.scheme_str(), Some("http" | "https")));
        Ok(Self {
            url: url.ok_or(Error::Url)?,
            client,
            last: Mutex::default(),
            known: Default::default(),
            problem: Default::default(),
        })
    }

    /// Sees to it that `accept` has had what the issuer publishes as of now. `false` if that is not to be had.
    pub(super) async fn refresh(&self, accept: impl FnOnce(&[u8]) -> Result<(), Error>) -> bool {
        let asked = Instant::now();
        let mut last = self.last.lock().await;
        match *last {
            Some(Attempt { began, ended: Some(Ok(())) }) if began > asked => return true,
            Some(Attempt { ended: Some(Err(failed)), .. }) if failed.elapsed() < BACKOFF => return false,
            // Waiting, where most verifiers refuse, means that an honest token is never taken for a forged one.
            Some(Attempt { began, .. }) => sleep_until(began + SPACING).await,
            None => {}
        }
        let attempt = last.insert(Attempt { began: Instant::now(), ended: None });
        let fetched = self.fetch().await.and_then(|text| {
            let mut known = self.known.lock();
            if known.as_ref() != Some(&text) {
                accept(&text)?;
                *known = Some(text);
            }
            Ok(())
        });
        let fresh = fetched.is_ok();
        attempt.ended = Some(if fresh { Ok(()) } else { Err(Instant::now()) });
        *self.problem.lock() = fetched.err();
        fresh
    }

    async fn fetch(&self) -> Result<Bytes, Error> {
        let mut request = Request::new(Bytes::new());
        *request.uri_mut() = self.url.clone();
        request.headers_mut().insert(ACCEPT, HeaderValue::from_static("application/jwk-set+json, application/json"));
        // Firewalls in front of some issuers refuse a request without one.
        request.headers_mut().insert(USER_AGENT, HeaderValue::from_static("seamline"));
        let reply = self.client.send(request, TIMEOUT).await.map_err(|error| Error::Fetch(error.to_string()))?;
        match reply.status() {
            status if status.is_success() => Ok(reply.into_body()),
            status => Err(Error::Fetch(format!("the answer was {status}"))),
        }
    }
}
