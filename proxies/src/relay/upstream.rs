//! Connections to the one server that a relay talks to.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use http::header::{HOST, HeaderValue, TRANSFER_ENCODING};
use http::uri::Scheme;
use http::{Request, Response, Uri, Version};
use hyper::body::{Body, Incoming};
use hyper::client::conn::{http1, http2};
use hyper_util::rt::{TokioExecutor, TokioIo};
use parking_lot::Mutex;
use seamline_platform::tls;
use seamline_platform::tunnel::Tunnel;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::request::RequestBody;
use super::url::BaseUrl;
use super::{Error, headers};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// How long an idle connection is reused. uvicorn, Node and Apache hang up after five seconds, and a request that is
/// sent at that moment fails and cannot safely be retried.
const IDLE_TIMEOUT: Duration = Duration::from_secs(4);
const MOST_IDLE: usize = 1024;

pub(super) type Failure = Box<dyn std::error::Error + Send + Sync>;

/// The upstream's address, and a pool of connections to it.
pub(super) struct Upstream {
    pub(super) url: Arc<BaseUrl>,
    tls: Option<tls::Connector>,
    /// Speak HTTP/2 although there is no TLS.
    h2c: bool,
    tunnel: Option<Tunnel>,
    pool: Mutex<Pool>,
}

#[derive(Default)]
struct Pool {
    /// HTTP/1 connections, each with the time since which it has been idle. The oldest is first.
    idle: VecDeque<(Lease, Instant)>,
    /// The HTTP/2 connection that all requests share, if there is one.
    multiplexed: Option<http2::SendRequest<RequestBody>>,
}

/// An HTTP/1 connection, to be released once its reply has been read to the end.
pub(super) struct Lease(http1::SendRequest<RequestBody>);

enum Connection {
    Http1(Lease),
    Http2(http2::SendRequest<RequestBody>),
}

impl Upstream {
    pub(super) fn new(
        url: BaseUrl,
        extra_roots: Option<&[u8]>,
        h2c: bool,
        tunnel: Option<Tunnel>,
    ) -> Result<Self, Error> {
        let tls = if url.scheme == Scheme::HTTPS { Some(tls::Connector::new(url.host(), extra_roots)?) } else { None };
        Ok(Self { url: Arc::new(url), tls, h2c, tunnel, pool: Mutex::default() })
    }

    /// Sends a request at most once. It moves to another connection only if hyper hands it back unwritten.
    pub(super) async fn send(
        &self,
        mut request: Request<RequestBody>,
        websocket: bool,
    ) -> Result<(Response<Incoming>, Option<Lease>), Failure> {
        loop {
            let pooled = if websocket { None } else { self.checkout() };
            let reused = pooled.is_some();
            let connection = match pooled {
                Some(connection) => connection,
                None => Box::pin(timeout(CONNECT_TIMEOUT, self.connect(websocket)))
                    .await
                    .map_err(|_| "connecting timed out")??,
            };
            let (sent, lease) = match connection {
                Connection::Http1(mut lease) => {
                    self.address_http1(&mut request, websocket);
                    (lease.0.try_send_request(request).await, Some(lease))
                }
                Connection::Http2(mut sender) => {
                    self.address_http2(&mut request)?;
                    (sender.try_send_request(request).await, None)
                }
            };
            match sent {
                Ok(response) => return Ok((response, lease)),
                Err(mut error) => match error.take_message() {
                    Some(unsent) if reused => request = unsent,
                    _ => return Err(error.into_error().into()),
                },
            }
        }
    }

    /// Puts a connection back in the pool.
    pub(super) fn release(&self, lease: Lease) {
        let idle = &mut self.pool.lock().idle;
        if idle.len() == MOST_IDLE {
            idle.pop_front();
        }
        idle.push_back((lease, Instant::now()));
    }

    /// Takes an open connection from the pool, if it has one.
    fn checkout(&self) -> Option<Connection> {
        let mut pool = self.pool.lock();
        pool.multiplexed.take_if(|sender| sender.is_closed());
        if let Some(sender) = &pool.multiplexed {
            return Some(Connection::Http2(sender.clone()));
        }
        while let Some((lease, since)) = pool.idle.front()
            && (lease.0.is_closed() || since.elapsed() > IDLE_TIMEOUT)
        {
            pool.idle.pop_front();
        }
        // A connection that is not ready is closed, or is still sending a request that was answered early.
        let newest = pool.idle.iter().rposition(|(lease, _)| lease.0.is_ready())?;
        pool.idle.remove(newest).map(|(lease, _)| Connection::Http1(lease))
    }

    async fn connect(&self, http1_only: bool) -> Result<Connection, Failure> {
        let socket = match &self.tunnel {
            Some(tunnel) => tunnel.connect().await?,
            None => TcpStream::connect((self.url.host(), self.url.port())).await?,
        };
        socket.set_nodelay(true)?;
        let Some(tls) = &self.tls else { return self.handshake(socket, self.h2c && !http1_only).await };
        let stream = tls.connect(socket, http1_only).await?;
        let multiplexed = stream.get_ref().1.alpn_protocol() == Some(tls::HTTP2);
        self.handshake(stream, multiplexed).await
    }

    /// Starts HTTP on `stream`, and spawns the task that drives the connection.
    ///
    /// That task ends when its sender and replies are dropped. Its errors reach the requests that they concern.
    async fn handshake(
        &self,
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        multiplexed: bool,
    ) -> Result<Connection, Failure> {
        if multiplexed {
            let (sender, connection) = http2::handshake(TokioExecutor::new(), TokioIo::new(stream)).await?;
            tokio::spawn(connection);
            self.pool.lock().multiplexed = Some(sender.clone());
            Ok(Connection::Http2(sender))
        } else {
            let (sender, connection) = http1::Builder::new().writev(false).handshake(TokioIo::new(stream)).await?;
            tokio::spawn(connection.with_upgrades());
            Ok(Connection::Http1(Lease(sender)))
        }
    }

    /// Gives a request the form that HTTP/1.1 needs, whichever version the client spoke.
    fn address_http1(&self, request: &mut Request<RequestBody>, websocket: bool) {
        if std::mem::replace(request.version_mut(), Version::HTTP_11) == Version::HTTP_2 {
            headers::join_cookies(request.headers_mut());
        }
        if request.uri().authority().is_some() {
            *request.uri_mut() = request.uri().path_and_query().cloned().map(Uri::from).unwrap_or_default();
        }
        if request.body().size_hint().exact().is_none() {
            // Left to itself, hyper takes a GET of unknown length to have no body.
            request.headers_mut().insert(TRANSFER_ENCODING, HeaderValue::from_static("chunked"));
        }
        if websocket {
            headers::upgrade_to_websocket(request.headers_mut());
        }
        request.headers_mut().insert(HOST, self.url.host_header.clone());
    }

    /// Gives a request the form that HTTP/2 needs, whichever version the client spoke.
    fn address_http2(&self, request: &mut Request<RequestBody>) -> Result<(), Failure> {
        let mut target = std::mem::take(request.uri_mut()).into_parts();
        target.scheme = Some(self.url.scheme.clone());
        target.authority = Some(self.url.authority.clone());
        *request.uri_mut() = Uri::from_parts(target)?;
        *request.version_mut() = Version::HTTP_2;
        request.headers_mut().remove(HOST);
        Ok(())
    }
}
