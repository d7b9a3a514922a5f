//! A relay's settings, and what can be wrong with them.

use std::sync::Arc;
use std::time::Duration;

use seamline_platform::server::ListenError;
use seamline_platform::tls::{ConnectorError, Tls};
use seamline_platform::tunnel::Tunnel;

use crate::identity::{ClaimPaths, Verifier};
use crate::replay::Recordings;

/// How much of one message is recorded unless [`Config::cap`] says otherwise.
pub const DEFAULT_CAP: usize = 8 * 1024 * 1024;

/// A relay's settings. It has no `Debug`, as the URL and the key can be secrets.
#[derive(Clone)]
pub struct Config {
    /// The relay's name in log lines.
    pub name: String,
    /// The `http` or `https` URL of the upstream. Its query parameters are added to each request that lacks them.
    pub upstream: String,
    /// The URL that clients reach the relay at, if that is not the one in their `Host`. Its host is allowed.
    /// A path in it stands for the upstream URL's path; without one, paths are kept.
    pub advertise: Option<String>,
    /// Names that clients may use in `Host` and `Origin`, besides loopback names. Ports are ignored.
    pub allowed_hosts: Vec<String>,
    /// Serve HTTPS rather than HTTP.
    pub tls: Option<Tls>,
    /// PEM certificates to trust for an `https` upstream, besides the system's.
    pub upstream_ca: Option<Vec<u8>>,
    /// Speak HTTP/2 to an `http` upstream. Over TLS the two sides agree by themselves.
    pub upstream_h2c: bool,
    /// The way to the upstream, if that is through a proxy.
    pub tunnel: Option<Tunnel>,
    /// What is asked for each reply before the upstream is, and is given the upstream's.
    pub recordings: Option<Arc<dyn Recordings>>,
    /// The header that holds the caller's token, instead of `Authorization`.
    pub identity_header: Option<String>,
    /// Checks tokens. A bad one is recorded as invalid and still forwarded.
    pub verifier: Option<Arc<Verifier>>,
    /// Where tokens keep their subject and permissions.
    pub claims: ClaimPaths,
    /// The most bytes of one message that are held and recorded. Larger messages are still relayed.
    pub cap: usize,
    /// How long a shutdown waits for calls in flight.
    pub drain_timeout: Duration,
}

impl Config {
    /// The default settings for a relay in front of `upstream`.
    pub fn new(upstream: impl Into<String>) -> Self {
        Self {
            name: "relay".to_owned(),
            upstream: upstream.into(),
            advertise: None,
            allowed_hosts: Vec::new(),
            tls: None,
            upstream_ca: None,
            upstream_h2c: false,
            tunnel: None,
            recordings: None,
            identity_header: None,
            verifier: None,
            claims: ClaimPaths::default(),
            cap: DEFAULT_CAP,
            drain_timeout: Duration::from_secs(10),
        }
    }
}

/// Why a relay could not start. No message quotes the upstream URL or a key.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The upstream URL is unusable.
    #[error("the upstream URL {0}; write it like http://127.0.0.1:9000/mcp")]
    UpstreamUrl(&'static str),
    /// The advertised URL is unusable.
    #[error("the advertised URL {0}; write it like https://agents.example/billing")]
    AdvertisedUrl(&'static str),
    /// The identity header's name is not valid.
    #[error("`{0}` is not a header name; write it like X-Forwarded-Access-Token")]
    IdentityHeader(String),
    /// No certificate of the upstream could be trusted.
    #[error("cannot verify the upstream: {0}; give its certificate authority as PEM")]
    UpstreamTls(String),
    /// The listener could not start.
    #[error(transparent)]
    Listen(#[from] ListenError),
}

impl From<ConnectorError> for Error {
    fn from(error: ConnectorError) -> Self {
        match error {
            ConnectorError::InvalidHost => Self::UpstreamUrl("has an invalid host"),
            ConnectorError::Certificates(why) => Self::UpstreamTls(why),
        }
    }
}
