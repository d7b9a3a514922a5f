//! TLS, HTTP/2, WebSocket and the connection pool.

use std::sync::Arc;

use http::{HeaderMap, Response, Version};
use http_body_util::BodyExt;
use hyper::client::conn::http2;
use hyper_util::rt::{TokioExecutor, TokioIo};
use rcgen::{CertifiedKey, KeyPair};
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::PrivateKeyDer;
use rustls::{ClientConfig, RootCertStore, ServerConfig};
use seamline_platform::tls::Tls;
use seamline_proxies::mcp::Mcp;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::{TlsAcceptor, TlsConnector};

use crate::relay::rig::*;

fn certificate() -> CertifiedKey<KeyPair> {
    rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap()
}

fn acceptor(own: &CertifiedKey<KeyPair>) -> Option<TlsAcceptor> {
    let key = PrivateKeyDer::try_from(own.signing_key.serialize_der()).unwrap();
    let builder = ServerConfig::builder_with_provider(default_provider().into()).with_safe_default_protocol_versions();
    let mut config =
        builder.unwrap().with_no_client_auth().with_single_cert(vec![own.cert.der().clone()], key).unwrap();
    config.alpn_protocols = vec![b"h2".to_vec()];
    Some(Arc::new(config).into())
}

async fn http2(stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) -> http2::SendRequest<Payload> {
    let (sender, connection) = http2::handshake(TokioExecutor::new(), TokioIo::new(stream)).await.unwrap();
    tokio::spawn(connection);
    sender
}

#[tokio::test]
async fn tls_on_both_sides_agrees_on_http2() {
    let (ours, theirs) = (certificate(), certificate());
    let mut rig = Rig::with_upstream_tls(Mcp::new(), acceptor(&theirs), |config| {
        config.tls = Some(Tls { certificates: ours.cert.pem().into(), key: ours.signing_key.serialize_pem().into() });
        config.upstream_ca = Some(theirs.cert.pem().into());
    })
    .await;
    let mut roots = RootCertStore::empty();
    roots.add(ours.cert.der().clone()).unwrap();
    let builder = ClientConfig::builder_with_provider(default_provider().into()).with_safe_default_protocol_versions();
    let mut config = builder.unwrap().with_root_certificates(roots).with_no_client_auth();
    config.alpn_protocols = vec![b"h2".to_vec()];
    let socket = TcpStream::connect(rig.address).await.unwrap();
    let stream = TlsConnector::from(Arc::new(config)).connect(rig.address.ip().into(), socket).await.unwrap();
    assert_eq!(stream.get_ref().1.alpn_protocol(), Some(&b"h2"[..]));

    let sent = http2(stream).await.send_request(request("POST", &format!("https://{}/mcp", rig.address), call(1, "a")));
    let arrival = rig.arrival().await;
    assert_eq!(arrival.request.version(), Version::HTTP_2);
    assert_eq!(arrival.request.uri().to_string(), format!("https://{}/mcp", rig.upstream));
    arrival.reply.send(ok(result(1, "{}"))).unwrap();
    assert_eq!(sent.await.unwrap().collect().await.unwrap().to_bytes(), result(1, "{}"));
    assert_eq!(rig.stop().await, ["call 1 a {}", "result 1 Ok {}"]);
}

#[tokio::test]
async fn an_upstream_with_an_unknown_certificate_gets_nothing() {
    let trusted = Some(certificate().cert.pem().into());
    let mut rig =
        Rig::with_upstream_tls(Mcp::new(), acceptor(&certificate()), |config| config.upstream_ca = trusted).await;
    let got = rig.turned_away(post(call(1, "a"))).await;
    assert_eq!(got.status(), 502);
    assert!(String::from_utf8_lossy(got.body()).contains("certificate"));
}

#[tokio::test]
async fn trailers_pass_both_ways_over_h2c() {
    let mut rig = Rig::new(Mcp::new(), |config| config.upstream_h2c = true).await;
    let trailers = HeaderMap::from_iter([("grpc-status".parse().unwrap(), 0.into())]);
    let trailed = |body: Payload| body.with_trailers(std::future::ready(Some(Ok(trailers.clone())))).boxed();
    let sent = request("POST", &format!("http://{}/mcp", rig.address), call(1, "a")).with("te", "trailers");
    let sent = http2(TcpStream::connect(rig.address).await.unwrap()).await.send_request(sent.map(trailed));

    let arrival = rig.arrival().await;
    assert_eq!(arrival.request.headers()["te"], "trailers");
    assert_eq!(arrival.trailers.as_ref(), Some(&trailers));
    arrival.reply.send(Response::new(trailed(payload(result(1, "{}"))))).unwrap();
    assert_eq!(sent.await.unwrap().collect().await.unwrap().trailers(), Some(&trailers));
    assert_eq!(rig.log.lines(), ["call 1 a {}", "result 1 Ok {}"]);
}

#[tokio::test]
async fn an_http2_request_reaches_an_http1_upstream_in_its_form() {
    let mut rig = Rig::mcp().await;
    let sent = get(&format!("http://{}/a?b", rig.address)).with("cookie", "a=1").with("cookie", "b=2");
    let _sent = http2(TcpStream::connect(rig.address).await.unwrap()).await.send_request(sent);
    let seen = rig.arrival().await.request;
    assert_eq!((seen.version(), seen.uri().to_string()), (Version::HTTP_11, "/a?b".to_owned()));
    assert_eq!(seen.headers()["cookie"], "a=1; b=2");
}

#[tokio::test]
async fn a_websocket_is_reported_as_opaque_and_then_tunnelled() {
    let mut rig = Rig::mcp().await;
    let sent = rig.send(get("/ws").with("connection", "Upgrade").with("upgrade", "websocket"));
    let Arrival { request, reply, .. } = rig.arrival().await;
    assert_eq!(rig.log.lines(), ["opaque Request: a WebSocket upgrade"]);
    reply.send(status(101, "").with("connection", "Upgrade").with("upgrade", "websocket")).unwrap();

    let mut client = TokioIo::new(hyper::upgrade::on(sent.await.unwrap()).await.unwrap());
    let mut server = TokioIo::new(hyper::upgrade::on(request).await.unwrap());
    client.write_u8(1).await.unwrap();
    server.write_u8(2).await.unwrap();
    assert_eq!((soon(server.read_u8()).await.unwrap(), soon(client.read_u8()).await.unwrap()), (1, 2));
}

#[tokio::test]
async fn a_connection_is_reused_and_a_request_lost_on_it_is_not_sent_again() {
    let mut rig = Rig::mcp().await;
    let sent = rig.send(post(call(1, "a")));
    let first = rig.arrival().await;
    first.reply.send(ok(result(1, "{}"))).unwrap();
    receive(sent).await;

    let sent = rig.send(post(call(2, "b")));
    assert_eq!(rig.arrival().await.peer, first.peer);
    assert_eq!(receive(sent).await.status(), 502);
    assert_eq!(rig.exchange(get("/next"), ok("")).await.0.uri(), "/next");
}

#[tokio::test]
async fn a_pooled_connection_that_was_closed_fails_no_call() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let rig =
        Rig::new(Mcp::new(), |config| config.upstream = format!("http://{}", listener.local_addr().unwrap())).await;
    for _ in 0..3 {
        let sent = rig.send(get("/"));
        let (mut socket, _) = soon(listener.accept()).await.unwrap();
        socket.read_u8().await.unwrap();
        socket.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nhi").await.unwrap();
        assert_eq!(receive(sent).await.body(), "hi");
        socket.shutdown().await.unwrap();
        soon(socket.read_to_end(&mut Vec::new())).await.unwrap();
    }
}
