//! Passing exports on to the user's collector.

use std::sync::Arc;
use std::sync::atomic::AtomicU16;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use bytes::Bytes;
use http::uri::Authority;
use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use parking_lot::Mutex;
use seamline_platform::server::{Handler, Server};
use seamline_proxies::otlp::{Config, Error, Receiver};

use crate::otlp::rig::*;

struct Collector {
    status: AtomicU16,
    got: Mutex<Vec<Request<Bytes>>>,
}

impl Handler for Collector {
    type Body = Full<Bytes>;

    async fn handle(self: Arc<Self>, request: Request<Incoming>, _: Authority) -> Response<Self::Body> {
        let (head, body) = request.into_parts();
        let body = body.collect().await.unwrap().to_bytes();
        self.got.lock().push(Request::from_parts(head, body));
        Response::builder().status(self.status.load(Relaxed)).header("retry-after", "3").body(Full::default()).unwrap()
    }
}

/// A receiver, its collector, and the task that serves that.
async fn start(path: &str) -> (Rig, Arc<Collector>, tokio::task::JoinHandle<()>) {
    let collector = Arc::new(Collector { status: 200.into(), got: Mutex::default() });
    let server = Server::bind(([127, 0, 0, 1], 0).into(), &[], None).await.unwrap();
    let upstream = Some(server.url() + path);
    let task = tokio::spawn(server.serve(collector.clone(), Duration::ZERO, std::future::pending()));
    (Rig::with(Config { upstream, ..Config::default() }).await, collector, task)
}

#[tokio::test]
async fn the_collector_gets_the_bytes_and_headers_that_were_sent() {
    let (rig, collector, _) = start("/otel/v1/traces?key=1").await;
    let body = gzip(&batch([span(1)]));
    let token = ("authorization", "Bearer t");
    assert_eq!(rig.post("/v1/traces", &[PROTOBUF, GZIP, token], body.clone()).await.status(), 200);
    assert_eq!(rig.grpc(&[("grpc-encoding", "gzip"), token], &body).await.0["grpc-status"], "0");

    let got = collector.got.lock();
    assert_eq!(got.len(), 2);
    for request in &*got {
        assert_eq!((request.uri().to_string(), &request.body()[..]), ("/otel/v1/traces?key=1".into(), &body[..]));
        assert!([PROTOBUF, GZIP, token].iter().all(|(name, value)| request.headers()[*name] == value));
        assert!(!request.headers().contains_key("grpc-encoding"));
    }
}

#[tokio::test]
async fn the_collectors_failure_is_passed_back_and_costs_no_evidence() {
    let (rig, collector, task) = start("").await;
    let export = batch([span(1)]);
    collector.status.store(429, Relaxed);
    let reply = rig.post("/v1/traces", &[PROTOBUF], export.clone()).await;
    assert_eq!((reply.status().as_u16(), reply.headers()["retry-after"].to_str().unwrap()), (429, "3"));
    assert_eq!(rig.grpc(&[], &export).await.0["grpc-status"], "14");
    collector.status.store(401, Relaxed);
    assert_eq!(rig.grpc(&[], &export).await.0["grpc-status"], "16");

    task.abort();
    assert!(task.await.is_err());
    assert_eq!(rig.export(batch([span(1), span(2)])).await, 503);
    assert_eq!(rig.names(), ["1", "2"]);
}

#[tokio::test]
async fn what_is_unreadable_is_forwarded_and_what_is_unrecorded_is_not() {
    let (rig, collector, _) = start("/").await;
    assert_eq!(rig.post("/v1/logs", &[PROTOBUF, ("content-encoding", "zstd")], "?").await.status(), 415);
    rig.sink.room.store(0, Relaxed);
    assert_eq!(rig.export(batch([span(1)])).await, 503);
    assert_eq!(collector.got.lock().iter().map(|request| request.uri().path()).collect::<Vec<_>>(), ["/v1/logs"]);
}

#[tokio::test]
async fn an_unusable_url_is_refused_at_the_start() {
    for url in ["127.0.0.1:1", "grpc://127.0.0.1:1", "http://user:password@127.0.0.1:1", ""] {
        let config = Config { upstream: Some(url.into()), ..Config::default() };
        let bound = Receiver::bind(([127, 0, 0, 1], 0).into(), config, Arc::new(Memory::default())).await;
        assert!(matches!(bound, Err(Error::CollectorUrl)), "{url}");
    }
}
