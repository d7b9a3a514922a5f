//! Connections to the one server that a relay talks to.

use std::sync::Arc;
use std::time::Duration;

use http::header::{HOST, HeaderValue, TRANSFER_ENCODING};
use http::uri::Scheme;
use http::{Request, Response, Uri, Version};
use hyper::body::Body;
use hyper::client::conn::{http1, http2};
use hyper_util::rt::{TokioExecutor, TokioIo};
use parking_lot::Mutex;
use seamline_platform::runtime::PerWorker;
use seamline_platform::tunnel::Tunnel;
use seamline_platform::{Guest, tls};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};

use super::early_answer::EarlyAnswer;
use super::pool::{Connection, IDLE_TIMEOUT, Lease, LiveBody, Pool};
use super::request::RequestBody;
use super::url::BaseUrl;
use super::{Error, headers};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) type Failure = Box<dyn std::error::Error + Send + Sync>;

/// The upstream's address, and each worker's pool of connections to it.
pub(super) struct Upstream {
    pub(super) url: Arc<BaseUrl>,
    tls: Option<tls::Connector>,
    /// Speak HTTP/2 although there is no TLS.
    h2c: bool,
    tunnel: Option<Tunnel>,
    pools: PerWorker<Mutex<Pool>>,
}

impl Upstream {
    pub(super) fn new(
        url: BaseUrl,
        extra_roots: Option<&[u8]>,
        h2c: bool,
        tunnel: Option<Tunnel>,
    ) -> Result<Self, Error> {
        let tls = if url.scheme == Scheme::HTTPS { Some(tls::Connector::new(url.host(), extra_roots)?) } else { None };
        Ok(Self { url: Arc::new(url), tls, h2c, tunnel, pools: PerWorker::default() })
    }

    /// Sends a request at most once. It moves to another connection only if hyper hands it back unwritten.
    pub(super) async fn send(
        &self,
        mut request: Request<RequestBody>,
        websocket: bool,
    ) -> Result<Response<LiveBody>, Failure> {
        loop {
            let pooled = if websocket { None } else { self.pools.own().lock().take() };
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
                    (lease.send(request).await, Some(lease))
                }
                Connection::Http2(mut sender) => {
                    self.address_http2(&mut request)?;
                    (sender.try_send_request(request).await, None)
                }
            };
            match sent {
                Ok(response) => return Ok(response.map(|body| LiveBody { body, lease })),
                Err(mut error) => match error.take_message() {
                    Some(unsent) if reused => request = unsent,
                    _ => return Err(error.into_error().into()),
                },
            }
        }
    }

    /// Puts a connection back in the pool, once its reply has been read to the end.
    pub(super) fn release(&self, lease: Lease) {
        self.pools.own().lock().put_back(lease);
    }

    /// Closes the connections that have been idle for too long. It never ends.
    pub(super) async fn close_idle_connections(&self) {
        loop {
            sleep(IDLE_TIMEOUT).await;
            self.pools.all().for_each(|pool| pool.lock().drop_stale());
        }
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

    /// Starts HTTP on `stream`. The connection's errors reach the requests that they concern.
    async fn handshake(
        &self,
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        multiplexed: bool,
    ) -> Result<Connection, Failure> {
        if multiplexed {
            let (sender, connection) = http2::handshake(TokioExecutor::new(), TokioIo::new(stream)).await?;
            tokio::spawn(connection);
            self.pools.own().lock().multiplexed = Some(sender.clone());
            Ok(Connection::Http2(sender))
        } else {
            let stream = TokioIo::new(EarlyAnswer::new(stream));
            let (sender, connection) = http1::Builder::new().writev(false).handshake(stream).await?;
            Ok(Connection::Http1(Lease::new(sender, Guest::new(connection.with_upgrades()))))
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
