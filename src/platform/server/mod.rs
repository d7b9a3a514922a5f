//! The HTTP server behind each of Seamline's ports: relays, the OTLP receiver, the control API and the console.
//!
//! It speaks HTTP/1 and HTTP/2, with or without TLS. It checks `Host` and `Origin` before a [`Handler`] sees a request,
//! and lets requests in flight finish when it stops.

mod connection;
mod guard;
mod log;
mod tasks;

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
use tokio::net::TcpListener;
use tokio::runtime::Handle;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;

use self::guard::Guard;
pub use self::guard::is_loopback;
use self::log::ListenerLog;
pub use self::tasks::Tasks;
use crate::runtime;
use crate::tls::{self, Tls};

/// How long to wait before accepting again when the process is short of descriptors or memory.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

/// Answers the requests that the guard lets in.
pub trait Handler: Send + Sync + 'static {
    /// The body of its replies.
    type Body: Body<Data = Bytes, Error: Into<Box<dyn StdError + Send + Sync>>> + Send + 'static;

    /// Answers one request. `dialled` is the host and port that the client used. The future is dropped if the client leaves.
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
    /// The runtimes that serve its connections.
    workers: Vec<Handle>,
    state: ListenerState,
}

/// What all of a listener's connections share.
struct ListenerState {
    tls: Option<TlsAcceptor>,
    guard: Guard,
    tasks: Tasks,
    log: ListenerLog,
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
        let tls = tls.map(tls::acceptor).transpose().map_err(ListenError::Tls)?;
        let guard = Guard::new(address.ip(), allowed_hosts)?;
        let failed = |source| ListenError::Bind { address, source };
        let listener = TcpListener::bind(address).await.map_err(failed)?;
        let address = listener.local_addr().map_err(failed)?;
        let log = ListenerLog::new(address.to_string());
        let state = ListenerState { tls, guard, tasks: Tasks::default(), log };
        Ok(Self { listener, address, workers: vec![Handle::current()], state })
    }

    /// Shares the connections out among all the workers of the process.
    pub fn on_all_workers(self) -> Self {
        Self { workers: runtime::workers(), ..self }
    }

    /// Sets the name that the listener has in log lines. By default it is the address.
    pub fn named(mut self, name: &str) -> Self {
        name.clone_into(&mut self.state.log.name);
        self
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
        if self.state.tls.is_some() { Scheme::HTTPS } else { Scheme::HTTP }
    }

    /// The tasks that a shutdown waits for.
    pub fn tasks(&self) -> Tasks {
        self.state.tasks.clone()
    }

    /// Serves until `shutdown` resolves, lets requests finish within `drain`, and drops the rest.
    pub async fn serve(self, handler: Arc<impl Handler>, drain: Duration, shutdown: impl Future<Output = ()>) {
        let Self { listener, address, workers, state } = self;
        let state = Arc::new(state);
        tracing::info!(listener = %state.log.name, %address, "accepting connections");
        // A guard, so that the connections are also dropped if this future is.
        let stop = state.tasks.stopped.clone().drop_guard();
        tokio::select! {
            () = accept(listener, workers, &state, &handler) => {}
            () = shutdown => {}
        }
        state.tasks.draining.cancel();
        let drained = timeout(drain, state.tasks.finished()).await.is_ok();
        drop(stop);
        state.tasks.finished().await;
        tracing::info!(listener = %state.log.name, drained, "stopped");
    }
}

async fn accept(listener: TcpListener, workers: Vec<Handle>, state: &Arc<ListenerState>, handler: &Arc<impl Handler>) {
    // Each open connection holds a copy of its worker's handle, so the counts tell which worker has the fewest.
    let workers: Vec<_> = workers.into_iter().map(Arc::new).collect();
    loop {
        match listener.accept().await.and_then(|(socket, client)| Ok((socket.into_std()?, client))) {
            Ok((socket, client)) => {
                let Some(worker) = workers.iter().min_by_key(|worker| Arc::strong_count(worker)) else { return };
                let (serving, place) =
                    (connection::serve(socket, client, state.clone(), handler.clone()), worker.clone());
                state.tasks.spawn_on(worker, async move {
                    serving.await;
                    drop(place);
                });
            }
            // The client left while its connection was waiting to be accepted.
            Err(error) if matches!(error.kind(), ErrorKind::ConnectionAborted | ErrorKind::ConnectionReset) => {}
            Err(error) => {
                state.log.accept_failed(&error);
                sleep(ACCEPT_PAUSE).await;
            }
        }
    }
}

/// A reply with `status` and a body that is whole in memory.
pub fn reply(status: StatusCode, content_type: &'static str, body: impl Into<Bytes>) -> Response<Full<Bytes>> {
    let mut reply = Response::new(Full::new(body.into()));
    *reply.status_mut() = status;
    reply.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    reply
}

/// A reply whose body is one line of plain text.
pub fn text(status: StatusCode, message: &str) -> Response<Full<Bytes>> {
    reply(status, "text/plain; charset=utf-8", format!("{message}\n"))
}
