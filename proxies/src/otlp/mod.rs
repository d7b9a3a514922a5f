//! An OTLP receiver: traces, logs and metrics, as protobuf or JSON over HTTP, or over gRPC, all on one port.

mod batch;
mod collector;
mod export;
pub(crate) mod fuzz;
mod intake;
mod render;
mod response;
mod schema;
mod sink;
mod transcode;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use http::uri::Authority;
use http::{Request, Response};
use hyper::body::Incoming;
use seamline_platform::server::{Handler, Server};
use seamline_platform::tls::Tls;

use self::collector::Collector;
use self::export::{Encoding, Export};
use self::intake::Intake;
use self::response::{Acceptance, Failure};
pub use self::sink::{Item, Sink, Span};
use crate::relay::{self, UpstreamLog};

/// The most bytes in one export, before and after inflating, unless [`Config::cap`] says otherwise.
pub const DEFAULT_CAP: usize = 64 << 20;

/// A bound listener for exporters.
pub struct Receiver {
    server: Server,
    drain_timeout: Duration,
    service: Arc<Service>,
}

/// A receiver's settings. It has no `Debug`, as the URL and the key can be secrets.
#[derive(Clone)]
pub struct Config {
    /// The receiver's name in log lines.
    pub name: String,
    /// The base URL of the OTLP/HTTP port of a collector that gets every export too.
    pub upstream: Option<String>,
    /// PEM certificates to trust for an `https` collector, besides the system's.
    pub upstream_ca: Option<Vec<u8>>,
    /// Names that exporters may use in `Host` and `Origin`, besides loopback names.
    pub allowed_hosts: Vec<String>,
    /// Serve HTTPS rather than HTTP.
    pub tls: Option<Tls>,
    /// The most bytes in one export. A larger one is refused.
    pub cap: usize,
    /// How long a shutdown waits for exports in flight.
    pub drain_timeout: Duration,
}

/// Why a receiver could not start. No message quotes the collector's URL.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The collector's URL is unusable.
    #[error("the collector's URL must be http or https, with no user name; write it like http://127.0.0.1:4318")]
    CollectorUrl,
    /// The listener or TLS could not be set up.
    #[error(transparent)]
    Setup(#[from] relay::Error),
}

impl Receiver {
    /// Checks `config` and starts to listen. The collector is not contacted until there is an export for it.
    pub async fn bind(address: SocketAddr, config: Config, sink: Arc<dyn Sink>) -> Result<Self, Error> {
        let collector = config.upstream.map(|url| Collector::new(&url, config.upstream_ca.as_deref())).transpose()?;
        let server =
            Server::bind(address, &config.allowed_hosts, config.tls.as_ref()).await.map_err(relay::Error::from)?;
        let server = server.named(&config.name).on_all_workers();
        let log = UpstreamLog::new(config.name);
        let service = Arc::new(Service { intake: Intake::new(sink), collector, cap: config.cap, log });
        Ok(Self { server, drain_timeout: config.drain_timeout, service })
    }

    /// The address that was bound, with the port filled in.
    pub fn local_addr(&self) -> SocketAddr {
        self.server.local_addr()
    }

    /// The value for `OTEL_EXPORTER_OTLP_ENDPOINT`, such as `http://127.0.0.1:4318`.
    pub fn url(&self) -> String {
        self.server.url()
    }

    /// Receives until `shutdown` resolves, then lets exports in flight finish within the drain timeout.
    pub async fn serve(self, shutdown: impl Future<Output = ()>) {
        self.server.serve(self.service, self.drain_timeout, shutdown).await;
    }
}

impl Default for Config {
    fn default() -> Self {
        Self {
            name: "otlp".to_owned(),
            upstream: None,
            upstream_ca: None,
            allowed_hosts: Vec::new(),
            tls: None,
            cap: DEFAULT_CAP,
            drain_timeout: Duration::from_secs(10),
        }
    }
}

/// What all of a receiver's connections share.
struct Service {
    intake: Intake,
    collector: Option<Collector>,
    cap: usize,
    log: UpstreamLog,
}

impl Service {
    /// Records first and forwards second, so that a collector which is down costs no evidence.
    async fn export(&self, request: Request<Incoming>) -> Result<Acceptance, Failure> {
        let export = Export::read(request, self.cap).await?;
        let recorded = self.intake.take(&export, self.cap).await?;
        let (Some(collector), Ok(payload)) = (&self.collector, &export.payload) else { return recorded };
        let forwarded = collector.forward(&export, payload).await;
        if let Err(failure) = &forwarded {
            self.log.failed(&failure.reason);
        }
        // The exporter gets one reply. A collector's request to retry comes first, then our own complaint, and then
        // whatever else the collector said.
        let must_retry = forwarded.as_ref().is_err_and(Failure::is_retried);
        let has_complaint = matches!(recorded, Ok(Acceptance::Partial { .. }) | Err(_));
        if has_complaint && !must_retry { recorded } else { forwarded }
    }
}

impl Handler for Service {
    type Body = response::Body;

    async fn handle(self: Arc<Self>, request: Request<Incoming>, _: Authority) -> Response<Self::Body> {
        let encoding = Encoding::of(request.headers()).unwrap_or(Encoding::Protobuf);
        response::respond(self.export(request).await, encoding)
    }
}
