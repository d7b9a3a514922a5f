//! The servers that a system is made of.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use axum::serve::ListenerExt;
use rmcp::ServerHandler;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::net::TcpListener;

use crate::{Error, Setup};

/// An agent or a tool server. Parts share nothing but sockets, so each can run on a host of its own.
pub struct Part {
    /// Its name, and that of the relay in front of it.
    pub name: &'static str,
    /// The port that it listens on unless told otherwise.
    pub port: u16,
    pub(crate) app: fn(&Setup) -> Result<Router, Error>,
}

/// A part that listens.
pub struct Server {
    /// Where it listens.
    pub address: SocketAddr,
    listener: TcpListener,
    app: Router,
}

impl Part {
    /// Gets ready and only then listens, so that an open port means a part that works.
    pub async fn listen(&self, address: SocketAddr, setup: &Setup) -> Result<Server, Error> {
        let app = (self.app)(setup)?;
        let bind = async {
            let listener = TcpListener::bind(address).await?;
            Ok(Server { address: listener.local_addr()?, listener, app })
        };
        bind.await.map_err(|error| Error::Listen(address, error))
    }
}

impl Server {
    /// Answers requests until it is dropped.
    pub async fn serve(self) -> io::Result<()> {
        axum::serve(self.listener.tap_io(|stream| _ = stream.set_nodelay(true)), self.app).await
    }
}

/// Serves `tools` at `/mcp`.
pub(crate) fn mcp(tools: impl ServerHandler + Clone, setup: &Setup) -> Router {
    let config = StreamableHttpServerConfig::default().with_legacy_session_mode(false).with_json_response(true);
    let config = if setup.allow_remote { config.disable_allowed_hosts() } else { config };
    let sessions = Arc::new(NeverSessionManager::default());
    Router::new().route_service("/mcp", StreamableHttpService::new(move || Ok(tools.clone()), sessions, config))
}
