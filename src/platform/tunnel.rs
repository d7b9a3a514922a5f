//! Reaches an `https` server through the proxy that the environment names, as a model's own clients do.

use std::error::Error;

use http::Uri;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy;
use hyper_util::client::proxy::matcher::Matcher;
use tokio::net::TcpStream;
use tower_service::Service;

use crate::server::is_loopback;

/// The way to one server through a proxy.
#[derive(Clone)]
pub struct Tunnel {
    proxy: proxy::Tunnel<HttpConnector>,
    server: Uri,
}

impl Tunnel {
    /// The tunnel to `url` that `HTTPS_PROXY`, `ALL_PROXY` and `NO_PROXY` ask for, if they name a plain HTTP proxy.
    pub fn from_environment(url: &str) -> Option<Self> {
        let server: Uri = url.parse().ok()?;
        if server.scheme_str() != Some("https") || is_loopback(server.host()?) {
            return None;
        }
        let found = Matcher::from_env().intercept(&server).filter(|found| found.uri().scheme_str() == Some("http"))?;
        let mut proxy = proxy::Tunnel::new(found.uri().clone(), HttpConnector::new());
        if let Some(credentials) = found.basic_auth() {
            proxy = proxy.with_auth(credentials.clone());
        }
        Some(Self { proxy, server })
    }

    /// A connection to the server, on which TLS is yet to begin.
    pub async fn connect(&self) -> Result<TcpStream, Box<dyn Error + Send + Sync>> {
        Ok(self.proxy.clone().call(self.server.clone()).await?.into_inner())
    }
}
