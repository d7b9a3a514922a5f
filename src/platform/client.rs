//! An HTTP client for Seamline's own small requests: key sets, peers, state resources and agents under test.

use std::error::Error as StdError;
use std::time::Duration;

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::{BodyExt, Full, Limited};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};

use crate::tls;

/// The largest reply, in bytes.
const MAX_REPLY: usize = 64 << 20;
/// How long an unused connection is kept. It is less than the five seconds after which common servers hang up.
const IDLE_TIMEOUT: Duration = Duration::from_secs(4);

/// A pool of connections. It follows no redirect and uses no proxy, so it reaches only the host that it is given.
#[derive(Clone)]
pub struct Client(legacy::Client<HttpsConnector<HttpConnector>, Full<Bytes>>);

/// Why a request got no whole reply. No message quotes the URL or a header.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The whole reply did not arrive within this time.
    #[error("no reply came within {0:?}")]
    Timeout(Duration),
    /// The request failed in any other way, for this reason.
    #[error("{0}")]
    Failed(String),
}

impl Client {
    /// A client that trusts the system's certificates and those in the PEM `extra_roots`.
    pub fn new(extra_roots: Option<&[u8]>) -> Result<Self, Error> {
        let tls = tls::client_config(extra_roots).map_err(|error| Error::Failed(error.to_string()))?;
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        let connector = HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http().enable_http1();
        let mut pool = legacy::Client::builder(TokioExecutor::new());
        pool.pool_timer(TokioTimer::new()).pool_idle_timeout(IDLE_TIMEOUT);
        Ok(Self(pool.build(connector.wrap_connector(tcp))))
    }

    /// Sends `request` and reads the whole reply, all within `timeout`.
    pub async fn send(&self, request: Request<Bytes>, timeout: Duration) -> Result<Response<Bytes>, Error> {
        let exchange = async {
            let (head, body) = self.0.request(request.map(Full::new)).await?.into_parts();
            Ok(Response::from_parts(head, Limited::new(body, MAX_REPLY).collect().await?.to_bytes()))
        };
        let reply: Result<_, Box<dyn StdError + Send + Sync>> =
            tokio::time::timeout(timeout, exchange).await.map_err(|_| Error::Timeout(timeout))?;
        reply.map_err(|error| Error::Failed(explain("the request failed", &*error)))
    }
}

/// Writes `what`, `error` and its causes on one line, with colons between them.
///
/// The errors of hyper, rustls and sockets quote neither URLs nor headers, so the line is safe to show.
pub fn explain(what: &str, error: &(dyn StdError + 'static)) -> String {
    let mut text = what.to_owned();
    let mut next = Some(error);
    while let Some(cause) = next {
        text = format!("{text}: {cause}");
        next = cause.source();
    }
    text
}
