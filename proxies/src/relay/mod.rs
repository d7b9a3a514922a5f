//! One engine for every HTTP protocol: it forwards to a single upstream and lets a [`Protocol`] read a copy.

mod addresses;
mod coding;
mod config;
mod connection;
mod guard;
mod headers;
mod phases;
mod protocol;
mod request;
pub(crate) mod sse;
mod tee;
mod tls;
mod upstream;

use std::io::ErrorKind;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use http::HeaderName;
use http::uri::Scheme;
use tokio::net::TcpListener;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;

pub(crate) use self::addresses::Addresses;
use self::addresses::UpstreamUrl;
pub use self::config::{Config, DEFAULT_CAP, Error, Tls};
use self::connection::Tasks;
use self::guard::Guard;
pub(crate) use self::headers::media_type;
pub use self::protocol::Protocol;
pub(crate) use self::protocol::{End, Exchange, Rewrite};
use self::upstream::Upstream;
use crate::recorder::Recorder;
use crate::{Observer, identity};

/// How long to leave the listener alone when the process is short of descriptors or memory.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

/// A bound listener in front of one upstream.
pub struct Relay {
    listener: TcpListener,
    address: SocketAddr,
    drain_timeout: Duration,
    engine: Arc<Engine>,
}

/// What all of a relay's connections share.
struct Engine {
    tls: Option<TlsAcceptor>,
    guard: Guard,
    identities: identity::Reader,
    protocol: Box<dyn Protocol>,
    recorder: Recorder,
    upstream: Upstream,
    tasks: Tasks,
}

impl Relay {
    /// Checks `config` and starts to listen. The upstream is not contacted until a request needs it.
    pub async fn bind(
        address: SocketAddr,
        config: Config,
        protocol: impl Protocol,
        observer: Arc<dyn Observer>,
    ) -> Result<Self, Error> {
        let header = |name: String| HeaderName::try_from(&name).map_err(|_| Error::IdentityHeader(name));
        let url = UpstreamUrl::parse(&config.upstream)?;
        let engine = Arc::new(Engine {
            tls: config.tls.as_ref().map(tls::acceptor).transpose()?,
            guard: Guard::new(address.ip(), &config.allowed_hosts)?,
            identities: identity::Reader::new(config.identity_header.map(header).transpose()?),
            protocol: Box::new(protocol),
            recorder: Recorder { observer, cap: config.cap },
            upstream: Upstream::new(url, config.upstream_ca.as_deref(), config.upstream_h2c)?,
            tasks: Tasks::default(),
        });
        let failed = |source| Error::Bind { address, source };
        let listener = TcpListener::bind(address).await.map_err(failed)?;
        let address = listener.local_addr().map_err(failed)?;
        Ok(Self { listener, address, drain_timeout: config.drain_timeout, engine })
    }

    /// The address that was bound, with the port filled in.
    pub fn local_addr(&self) -> SocketAddr {
        self.address
    }

    /// The relay's origin, such as `http://127.0.0.1:7401`.
    pub fn url(&self) -> String {
        format!("{}://{}", self.engine.scheme(), self.address)
    }

    /// What clients dial instead of the upstream URL: the relay's origin with the upstream's path.
    pub fn client_url(&self) -> String {
        self.url() + self.engine.upstream.url.path()
    }

    /// Relays until `shutdown` resolves, then lets calls in flight finish within the drain timeout.
    ///
    /// When it returns, every call that was reported has a result.
    pub async fn serve(self, shutdown: impl Future<Output = ()>) {
        let Self { listener, drain_timeout, engine, .. } = self;
        let stop = engine.tasks.stopped.clone().drop_guard();
        tokio::select! {
            () = accept(listener, &engine) => {}
            () = shutdown => {}
        }
        engine.tasks.draining.cancel();
        let _ = timeout(drain_timeout, engine.tasks.finished()).await;
        drop(stop);
        engine.tasks.finished().await;
        // This is the last reference, so the protocol goes too and closes the calls that outlived their exchange.
        drop(engine);
    }
}

impl Engine {
    fn scheme(&self) -> Scheme {
        if self.tls.is_some() { Scheme::HTTPS } else { Scheme::HTTP }
    }
}

async fn accept(listener: TcpListener, engine: &Arc<Engine>) {
    loop {
        match listener.accept().await {
            Ok((socket, _)) => engine.tasks.spawn(connection::serve(socket, engine.clone())),
            Err(error) if matches!(error.kind(), ErrorKind::ConnectionAborted | ErrorKind::ConnectionReset) => {}
            Err(_) => sleep(ACCEPT_PAUSE).await,
        }
    }
}
