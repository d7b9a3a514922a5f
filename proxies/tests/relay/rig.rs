//! A relay, a client for it, and an upstream whose every answer comes from the test.

use std::io::{self, Write};
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, HeaderName, Request, Response};
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Collected, Full};
use hyper::body::{Body, Frame, Incoming};
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use seamline_proxies::mcp::Mcp;
use seamline_proxies::relay::{Config, Protocol, Relay};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;

use crate::relay::log::Log;

pub type Payload = BoxBody<Bytes, io::Error>;

pub struct Rig {
    pub log: Arc<Log>,
    pub address: SocketAddr,
    pub upstream: SocketAddr,
    pub shutdown: CancellationToken,
    served: JoinHandle<()>,
    arrivals: mpsc::UnboundedReceiver<Arrival>,
}

/// A request as the upstream got it. Dropping it breaks the connection.
pub struct Arrival {
    pub request: Request<Bytes>,
    pub trailers: Option<HeaderMap>,
    pub peer: SocketAddr,
    pub reply: oneshot::Sender<Response<Payload>>,
}

impl Rig {
    pub async fn mcp() -> Self {
        Self::new(Mcp::new(), |_| {}).await
    }

    pub async fn new(protocol: impl Protocol, adjust: impl FnOnce(&mut Config)) -> Self {
        Self::with_upstream_tls(protocol, None, adjust).await
    }

    pub async fn with_upstream_tls(
        protocol: impl Protocol,
        tls: Option<TlsAcceptor>,
        adjust: impl FnOnce(&mut Config),
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let upstream = listener.local_addr().unwrap();
        let mut config = Config::new(format!("{}://{upstream}/mcp", if tls.is_some() { "https" } else { "http" }));
        adjust(&mut config);
        let (arrived, arrivals) = mpsc::unbounded_channel();
        tokio::spawn(async move {
            while let Ok((socket, peer)) = listener.accept().await {
                match &tls {
                    None => serve(socket, peer, arrived.clone()),
                    Some(tls) => tls.accept(socket).await.into_iter().for_each(|tls| serve(tls, peer, arrived.clone())),
                }
            }
        });
        let (log, shutdown) = (Arc::<Log>::default(), CancellationToken::new());
        let relay = Relay::bind(([127, 0, 0, 1], 0).into(), config, protocol, log.clone()).await.unwrap();
        let address = relay.local_addr();
        let served = tokio::spawn(relay.serve(shutdown.clone().cancelled_owned()));
        Self { log, address, upstream, shutdown, served, arrivals }
    }

    /// Sends a request over a new HTTP/1.1 connection. Aborting the task hangs up.
    pub fn send(&self, request: Request<Payload>) -> JoinHandle<Response<Incoming>> {
        let attempt = self.attempt(request);
        tokio::spawn(async { attempt.await.unwrap() })
    }

    /// The same for a request that may get no reply at all.
    pub fn attempt(
        &self,
        mut request: Request<Payload>,
    ) -> impl Future<Output = hyper::Result<Response<Incoming>>> + use<> {
        let address = self.address;
        request.headers_mut().entry("host").or_insert(address.to_string().parse().unwrap());
        async move {
            let socket = TokioIo::new(TcpStream::connect(address).await.unwrap());
            let (mut sender, connection) = hyper::client::conn::http1::handshake(socket).await.unwrap();
            tokio::spawn(connection.with_upgrades());
            sender.send_request(request).await
        }
    }

    pub fn upstream_is_idle(&self) -> bool {
        self.arrivals.is_empty()
    }

    pub async fn arrival(&mut self) -> Arrival {
        soon(self.arrivals.recv()).await.unwrap()
    }

    /// What the upstream and then the client got.
    pub async fn exchange(
        &mut self,
        request: Request<Payload>,
        reply: Response<Payload>,
    ) -> (Request<Bytes>, Response<Bytes>) {
        let sent = self.send(request);
        let arrival = self.arrival().await;
        arrival.reply.send(reply).unwrap();
        (arrival.request, receive(sent).await)
    }

    /// The relay's own answer to a request that must not reach the upstream.
    pub async fn turned_away(&mut self, request: Request<Payload>) -> Response<Bytes> {
        let response = receive(self.send(request)).await;
        assert!(self.upstream_is_idle());
        response
    }

    /// Answers a request with the head of an event stream.
    pub async fn stream(&mut self, request: Request<Payload>) -> Stream {
        self.stream_with(request, |reply| reply).await
    }

    pub async fn stream_with(
        &mut self,
        request: Request<Payload>,
        adjust: impl FnOnce(Response<Payload>) -> Response<Payload>,
    ) -> Stream {
        let sent = self.send(request);
        let (feed, frames) = mpsc::unbounded_channel();
        let reply = Response::new(Fed(frames).boxed()).with("content-type", "text/event-stream");
        self.arrival().await.reply.send(adjust(reply)).unwrap();
        Stream { feed, client: soon(sent).await.unwrap().into_body() }
    }

    /// Shuts the relay down, and gives the whole log.
    pub async fn stop(self) -> Vec<String> {
        self.shutdown.cancel();
        soon(self.served).await.unwrap();
        self.log.lines()
    }
}

fn serve(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    peer: SocketAddr,
    arrived: mpsc::UnboundedSender<Arrival>,
) {
    let service = service_fn(move |request: Request<Incoming>| {
        let arrived = arrived.clone();
        async move {
            let (head, body) = request.into_parts();
            let body = body.collect().await.map_err(io::Error::other)?;
            let (trailers, (reply, answer)) = (body.trailers().cloned(), oneshot::channel());
            let arrival = Arrival { request: Request::from_parts(head, body.to_bytes()), trailers, peer, reply };
            arrived.send(arrival).ok();
            answer.await.map_err(io::Error::other)
        }
    });
    tokio::spawn(async move {
        auto::Builder::new(TokioExecutor::new()).serve_connection_with_upgrades(TokioIo::new(stream), service).await
    });
}

/// Both ends of a reply that is under way.
pub struct Stream {
    pub feed: mpsc::UnboundedSender<io::Result<Bytes>>,
    pub client: Incoming,
}

impl Stream {
    /// Has the upstream write `sent`, and waits until the client has read `expected`.
    pub async fn turns(&mut self, sent: impl AsRef<[u8]>, expected: impl AsRef<[u8]>) {
        self.feed.send(Ok(Bytes::copy_from_slice(sent.as_ref()))).unwrap();
        let mut got = Vec::new();
        while got.len() < expected.as_ref().len() {
            got.extend(soon(self.client.frame()).await.unwrap().unwrap().into_data().unwrap());
        }
        assert_eq!(got.escape_ascii().to_string(), expected.as_ref().escape_ascii().to_string());
    }

    pub async fn passes(&mut self, bytes: impl AsRef<[u8]>) {
        self.turns(&bytes, &bytes).await;
    }

    pub async fn message(&mut self, json: &str) {
        self.passes(format!("event: message\ndata: {json}\n\n")).await;
    }

    pub async fn end(self) {
        drop(self.feed);
        assert_eq!(soon(self.client.collect()).await.unwrap().to_bytes(), "");
    }

    /// Hangs up as the client, and waits until the upstream has noticed.
    pub async fn hang_up(self) {
        drop(self.client);
        soon(self.feed.closed()).await;
    }
}

struct Fed(mpsc::UnboundedReceiver<io::Result<Bytes>>);

impl Body for Fed {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        self.0.poll_recv(cx).map_ok(Frame::data)
    }
}

/// Turns a hang into a failure. No test depends on how long anything takes.
pub async fn soon<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(60), future).await.expect("the test hangs")
}

pub async fn receive(sent: JoinHandle<Response<Incoming>>) -> Response<Bytes> {
    let (head, body) = soon(sent).await.unwrap().into_parts();
    Response::from_parts(head, soon(body.collect()).await.map(Collected::to_bytes).unwrap())
}

pub fn payload(bytes: impl AsRef<[u8]>) -> Payload {
    Full::from(bytes.as_ref().to_vec()).map_err(io::Error::other).boxed()
}

pub fn request(method: &str, target: &str, body: impl AsRef<[u8]>) -> Request<Payload> {
    Request::builder().method(method).uri(target).body(payload(body)).unwrap()
}

pub fn post(body: impl AsRef<[u8]>) -> Request<Payload> {
    request("POST", "/mcp", body)
}

pub fn get(target: &str) -> Request<Payload> {
    request("GET", target, "")
}

pub fn status(status: u16, body: impl AsRef<[u8]>) -> Response<Payload> {
    Response::builder().status(status).body(payload(body)).unwrap()
}

pub fn ok(body: impl AsRef<[u8]>) -> Response<Payload> {
    status(200, body)
}

pub fn accepted() -> Response<Payload> {
    status(202, "Accepted")
}

pub fn rpc(id: impl std::fmt::Display, method: &str, params: &str) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":{params}}}"#)
}

pub fn call(id: impl std::fmt::Display, tool: &str) -> String {
    rpc(id, "tools/call", &format!(r#"{{"name":"{tool}"}}"#))
}

pub fn result(id: impl std::fmt::Display, result: &str) -> String {
    format!(r#"{{"result":{result},"jsonrpc":"2.0","id":{id}}}"#)
}

pub fn cancel(id: u32) -> String {
    format!(r#"{{"jsonrpc":"2.0","method":"notifications/cancelled","params":{{"requestId":{id}}}}}"#)
}

pub fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

pub trait WithHeader: Sized {
    fn map(&mut self) -> &mut HeaderMap;

    fn with(mut self, name: &'static str, value: &str) -> Self {
        self.map().append(HeaderName::from_static(name), value.parse().unwrap());
        self
    }

    fn in_session(self) -> Self {
        self.with("mcp-session-id", "s1")
    }
}

impl<B> WithHeader for Request<B> {
    fn map(&mut self) -> &mut HeaderMap {
        self.headers_mut()
    }
}

impl<B> WithHeader for Response<B> {
    fn map(&mut self) -> &mut HeaderMap {
        self.headers_mut()
    }
}
