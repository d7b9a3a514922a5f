//! The engine behind every HTTP relay. It forwards requests to one upstream, and lets a [`Protocol`] read a copy.
//!
//! `phases.rs` follows one request from start to end, and is the place to begin. `protocol.rs` is what a protocol must
//! provide. `tee.rs` passes a reply on while the protocol reads it, and `intervene.rs` carries out faults.
//! `source.rs` puts recordings in front of the upstream, and `review.rs` holds a reply for a guard.

mod active;
mod addresses;
mod canned;
mod coding;
mod config;
mod early_answer;
mod headers;
mod intervene;
mod log;
mod phases;
mod plan;
mod pool;
mod protocol;
mod request;
mod review;
mod room;
mod source;
mod splice;
pub(crate) mod sse;
mod tee;
mod upstream;
mod url;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use http::HeaderName;
use http::uri::Scheme;
use seamline_platform::server::{Server, Tasks};

pub use self::addresses::labelled_url;
pub(crate) use self::addresses::{Addresses, unlabelled};
pub use self::config::{Config, DEFAULT_CAP, Error};
pub(crate) use self::headers::{is_plain_stream, is_stream, media_type};
pub(crate) use self::log::UpstreamLog;
pub(crate) use self::plan::{HeldRequest, LocalReply, Plan, ReplyHandling, Review};
pub use self::protocol::Protocol;
pub(crate) use self::protocol::{End, Exchange, Rewrite};
use self::room::Room;
use self::upstream::Upstream;
use self::url::BaseUrl;
use crate::recorder::Recorder;
use crate::replay::Recordings;
use crate::{Observer, identity};

/// A bound listener in front of one upstream.
pub struct Relay {
    server: Server,
    drain_timeout: Duration,
    engine: Arc<Engine>,
}

/// What all of a relay's connections share.
struct Engine {
    scheme: Scheme,
    advertised: Option<Arc<BaseUrl>>,
    identities: identity::Reader,
    protocol: Box<dyn Protocol>,
    recorder: Recorder,
    room: Room,
    upstream: Upstream,
    recordings: Option<Arc<dyn Recordings>>,
    tasks: Tasks,
    log: UpstreamLog,
}

impl Relay {
    /// Checks `config` and starts to listen. The upstream is not contacted until a request needs it.
    pub async fn bind(
        address: SocketAddr,
        mut config: Config,
        protocol: impl Protocol,
        observer: Arc<dyn Observer>,
    ) -> Result<Self, Error> {
        let url = BaseUrl::parse(&config.upstream).map_err(Error::UpstreamUrl)?;
        let advertised = config.advertise.as_deref().map(BaseUrl::parse).transpose().map_err(Error::AdvertisedUrl)?;
        if let Some(url) = &advertised {
            config.allowed_hosts.push(url.authority.to_string());
        }
        let identity_header = match config.identity_header {
            Some(name) => Some(HeaderName::try_from(&name).map_err(|_| Error::IdentityHeader(name))?),
            None => None,
        };
        let identities = identity::Reader::new(identity_header, config.claims, config.verifier);
        let upstream = Upstream::new(url, config.upstream_ca.as_deref(), config.upstream_h2c, config.tunnel)?;
        let server = Server::bind(address, &config.allowed_hosts, config.tls.as_ref()).await?;
        let server = server.named(&config.name).on_all_workers();
        let engine = Arc::new(Engine {
            scheme: server.scheme(),
            advertised: advertised.map(Arc::new),
            identities,
            protocol: Box::new(protocol),
            recorder: Recorder { observer, cap: config.cap },
            room: Room::default(),
            upstream,
            recordings: config.recordings,
            tasks: server.tasks(),
            log: UpstreamLog::new(config.name),
        });
        Ok(Self { server, drain_timeout: config.drain_timeout, engine })
    }

    /// The address that was bound, with the port filled in.
    pub fn local_addr(&self) -> SocketAddr {
        self.server.local_addr()
    }

    /// The relay's origin, such as `http://127.0.0.1:7401`.
    pub fn url(&self) -> String {
        self.server.url()
    }

    /// What clients dial instead of the upstream URL: the advertised URL or the relay's origin, with the upstream's
    /// path unless one is advertised. The root has no slash, so that a client can add `/path`.
    pub fn client_url(&self) -> String {
        let upstream = &self.engine.upstream.url;
        let own = if upstream.prefix().is_empty() { "" } else { upstream.path() };
        let Some(url) = &self.engine.advertised else { return self.url() + own };
        format!("{}://{}{}", url.scheme, url.authority, if url.prefix().is_empty() { own } else { url.path() })
    }

    /// Relays until `shutdown` resolves, then lets calls in flight finish within the drain timeout.
    ///
    /// When it returns, every call that was reported has a result. The engine is dropped with the last connection,
    /// and its protocol then closes any call that outlived its exchange.
    pub async fn serve(self, shutdown: impl Future<Output = ()>) {
        tokio::select! {
            () = self.server.serve(self.engine.clone(), self.drain_timeout, shutdown) => {}
            () = self.engine.upstream.close_idle_connections() => {}
        }
    }
}
