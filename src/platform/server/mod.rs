//! A listener with what all of Seamline's have in common: HTTP/1 and 2, TLS, the `Host` guard and a draining stop.

mod connection;
mod guard;

use std::error::Error as StdError;
use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::{CONTENT_TYPE, HeaderValue};
use http::uri::{Authority, Scheme};
use http::{Request, Response, StatusCode};
use http_body_util::Full;
use hyper::body::{Body, Incoming};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::TcpListener;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;

pub use self::connection::Tasks;
use self::guard::Guard;
pub use self::guard::is_loopback;
use crate::tls;
use crate::tls::Tls;

/// How long to leave the listener alone when the process is short of descriptors or memory.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

/// Answers the requests that the guard lets in.
pub trait Handler: Send + Sync + 'static {
    /// The body of its replies.
    type Body: Body<Data = Bytes, Error: Into<Box<dyn StdError + Send + Sync>>> + Send + 'static;

    /// `dialled` is the host and port that the client used. The future is dropped if the client leaves.
    fn handle(
        self: Arc<Self>,
        request: Request<Incoming>,
        dialled: Authority,
    ) -> impl Future<Output = Response<Self::Body>> + Send + 'static;
}

/// A bound listener.
pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    door: Arc<Door>,
}

/// What all of a listener's connections share.
struct Door {
    tls: Option<TlsAcceptor>,
    guard: Guard,
    tasks: Tasks,
}

/// Why a listener could not start. No message quotes a key.
#[derive(Debug, thiserror::Error)]
pub enum ListenError {
    /// An allowed host is not a host name.
    #[error("the allowed host `{0}` is not a host name; write it like sidecar.internal, with no scheme or wildcard")]
    AllowedHost(String),
    /// The listener's certificate or key is unusable.
    #[error("cannot serve TLS: {0}; give a PEM certificate chain and its unencrypted PEM key")]
    Tls(String),
    /// The address could not be bound.
    #[error("cannot listen on {address}; choose another address, or port 0 for any free port")]
    Bind {
        /// The address that was asked for.
        address: SocketAddr,
        /// What the operating system said.
        source: io::Error,
    },
}

impl Server {
    /// Starts to listen. Clients may use loopback names, addresses and `allowed_hosts` in `Host` and `Origin`.
    pub async fn bind(address: SocketAddr, allowed_hosts: &[String], tls: Option<&Tls>) -> Result<Self, ListenError> {
        let (tls, guard) =
            (tls.map(tls::acceptor).transpose().map_err(ListenError::Tls)?, Guard::new(address.ip(), allowed_hosts)?);
        let failed = |source| ListenError::Bind { address, source };
        let listener = TcpListener::bind(address).await.map_err(failed)?;
        let address = listener.local_addr().map_err(failed)?;
        Ok(Self { listener, address, door: Arc::new(Door { tls, guard, tasks: Tasks::default() }) })
    }

    /// The address that was bound, with the port filled in.
    pub fn local_addr(&self) -> SocketAddr {
        self.address
    }

    /// The listener's origin, such as `http://127.0.0.1:7401`.
    pub fn url(&self) -> String {
        format!("{}://{}", self.scheme(), self.address)
    }

    /// `http` or `https`.
    pub fn scheme(&self) -> Scheme {
        if self.door.tls.is_some() { Scheme::HTTPS } else { Scheme::HTTP }
    }

    /// The tasks that a shutdown waits for.
    pub fn tasks(&self) -> Tasks {
        self.door.tasks.clone()
    }

    /// Serves until `shutdown` resolves, lets requests finish within `drain`, and drops the rest.
    pub async fn serve(self, handler: Arc<impl Handler>, drain: Duration, shutdown: impl Future<Output = ()>) {
        let Self { listener, door, .. } = self;
        let stop = door.tasks.stopped.clone().drop_guard();
        tokio::select! {
            () = accept(listener, &door, &handler) => {}
            () = shutdown => {}
        }
        door.tasks.draining.cancel();
        let _ = timeout(drain, door.tasks.finished()).await;
        drop(stop);
        door.tasks.finished().await;
    }
}

async fn accept(listener: TcpListener, door: &Arc<Door>, handler: &Arc<impl Handler>) {
    loop {
        match listener.accept().await {
            Ok((socket, _)) => door.tasks.spawn(connection::serve(socket, door.clone(), handler.clone())),
            Err(error) if matches!(error.kind(), ErrorKind::ConnectionAborted | ErrorKind::ConnectionReset) => {}
            Err(_) => sleep(ACCEPT_PAUSE).await,
        }
    }
}

/// A reply of our own making.
pub fn reply(status: StatusCode, content_type: &'static str, body: impl Into<Bytes>) -> Response<Full<Bytes>> {
    let mut reply = Response::new(Full::new(body.into()));
    *reply.status_mut() = status;
    reply.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    reply
}

/// A reply of one plain line.
pub fn text(status: StatusCode, message: &str) -> Response<Full<Bytes>> {
    reply(status, "text/plain; charset=utf-8", format!("{message}\n"))
}

/// Lets the process open as many files as the system allows.
///
/// A relayed connection takes two descriptors, and the usual soft limit is 1024. If the limit cannot be raised, fewer
/// connections are served.
pub fn raise_open_file_limit() {
    let limit = getrlimit(Resource::Nofile);
    let _ = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit });
}
