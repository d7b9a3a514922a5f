//! A receiver on a free port, a sink that remembers, and exporters for each transport.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, Request, Response};
use http_body_util::{BodyExt, Full};
use hyper_util::rt::{TokioExecutor, TokioIo};
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::{AnyValue, KeyValue, any_value};
use opentelemetry_proto::tonic::trace::v1 as trace;
use parking_lot::Mutex;
use prost::Message;
use seamline_platform::client::Client;
use seamline_proxies::observer::{Commit, Opaque, Refused};
use seamline_proxies::otlp::{Config, Item, Receiver, Sink, Span};
use serde_json::{Value, json};
use tokio::net::TcpStream;

pub const PROTOBUF: (&str, &str) = ("content-type", "application/x-protobuf");
pub const JSON: (&str, &str) = ("content-type", "application/json");
pub const GZIP: (&str, &str) = ("content-encoding", "gzip");
pub const IDS: &str = r#""traceId":"ABABABABABABABABABABABABABABABAB","spanId":"0101010101010101""#;

pub struct Rig {
    pub url: String,
    pub sink: Arc<Memory>,
}

#[derive(Default)]
pub struct Memory {
    items: Mutex<Vec<Stored>>,
    pub opaque: Mutex<Vec<String>>,
    /// Refuses every item past this many.
    pub room: AtomicUsize,
    /// Commits fail, and lose all that was reported.
    pub broken: AtomicBool,
    /// Commits wait for it.
    pub disk: tokio::sync::Mutex<()>,
}

#[derive(Clone)]
pub struct Stored {
    pub ids: String,
    pub text: String,
    /// By header, query and attribute.
    pub episode: Value,
}

impl Rig {
    pub async fn start() -> Self {
        Self::with(Config::default()).await
    }

    pub async fn with(config: Config) -> Self {
        let sink = Arc::new(Memory { room: usize::MAX.into(), ..Memory::default() });
        let receiver = Receiver::bind(([127, 0, 0, 1], 0).into(), config, sink.clone()).await.unwrap();
        let url = receiver.url();
        tokio::spawn(receiver.serve(std::future::pending()));
        Self { url, sink }
    }

    pub async fn post(&self, target: &str, headers: &[(&str, &str)], body: impl Into<Bytes>) -> Response<Bytes> {
        let request = self.request(target, headers).body(body.into()).unwrap();
        Client::new(None).unwrap().send(request, Duration::from_secs(30)).await.unwrap()
    }

    /// Exports spans as protobuf, and gives the status.
    pub async fn export(&self, body: impl Into<Bytes>) -> u16 {
        self.post("/v1/traces", &[PROTOBUF], body).await.status().as_u16()
    }

    /// Exports one span with these JSON members besides its ids, and gives what was stored.
    pub async fn json_span(&self, members: &str) -> Value {
        let reply = self.post("/v1/traces", &[JSON], json_batch(&format!("{{{IDS},{members}}}"))).await;
        assert_eq!((reply.status().as_u16(), &reply.body()[..]), (200, &b"{}"[..]));
        self.last()
    }

    /// Gives the reply's headers and trailers together, and its body.
    pub async fn grpc(&self, headers: &[(&str, &str)], message: &[u8]) -> (HeaderMap, Bytes) {
        let socket = TcpStream::connect(self.url.trim_start_matches("http://")).await.unwrap();
        let handshake = hyper::client::conn::http2::handshake(TokioExecutor::new(), TokioIo::new(socket));
        let (mut sender, connection) = handshake.await.unwrap();
        tokio::spawn(connection);
        let compressed = headers.iter().any(|(name, _)| *name == "grpc-encoding");
        let framed = [&[u8::from(compressed)][..], &(message.len() as u32).to_be_bytes(), message].concat();
        let request = self.request("/opentelemetry.proto.collector.trace.v1.TraceService/Export", headers);
        let request = request.header("content-type", "application/grpc").body(Full::new(Bytes::from(framed)));
        let (mut head, body) = sender.send_request(request.unwrap()).await.unwrap().into_parts();
        let body = body.collect().await.unwrap();
        head.headers.extend(body.trailers().cloned().unwrap_or_default());
        (head.headers, body.to_bytes())
    }

    pub fn stored(&self) -> Vec<Stored> {
        self.sink.items.lock().clone()
    }

    pub fn last(&self) -> Value {
        serde_json::from_str(&self.stored().last().unwrap().text).unwrap()
    }

    pub fn names(&self) -> Vec<String> {
        let name = |item: &Stored| serde_json::from_str::<Value>(&item.text).unwrap()["name"].as_str().map(Into::into);
        self.stored().iter().filter_map(name).collect()
    }

    fn request(&self, target: &str, headers: &[(&str, &str)]) -> http::request::Builder {
        let request = Request::post(format!("{}{target}", self.url));
        headers.iter().fold(request, |request, (name, value)| request.header(*name, *value))
    }
}

impl Memory {
    fn keep(&self, ids: String, item: &Item<'_>) -> Result<(), Refused> {
        let mut items = self.items.lock();
        if items.len() >= self.room.load(Ordering::Relaxed) {
            return Err(Refused);
        }
        let episode = json!([item.labels.header, item.labels.query, item.episode]);
        items.push(Stored { ids, text: item.json.get().to_owned(), episode });
        Ok(())
    }
}

impl Sink for Memory {
    fn span(&self, span: &Span<'_>) -> Result<(), Refused> {
        self.keep(format!("{}-{}", span.trace_id, span.span_id), &span.item)
    }

    fn log(&self, trace_id: Option<&str>, log: &Item<'_>) -> Result<(), Refused> {
        self.keep(trace_id.unwrap_or_default().to_owned(), log)
    }

    fn metric(&self, metric: &Item<'_>) -> Result<(), Refused> {
        self.keep(String::new(), metric)
    }

    fn opaque(&self, traffic: &Opaque<'_>) -> Result<(), Refused> {
        self.opaque.lock().push(traffic.reason.to_owned());
        Ok(())
    }

    fn committed(&self) -> Commit<'_> {
        Box::pin(async {
            drop(self.disk.lock().await);
            if self.broken.load(Ordering::Relaxed) {
                self.items.lock().clear();
                return Err(Refused);
            }
            Ok(())
        })
    }
}

/// A span that is named by its number.
pub fn span(number: u8) -> trace::Span {
    trace::Span { trace_id: vec![0xab; 16], span_id: vec![number; 8], name: number.to_string(), ..Default::default() }
}

pub fn attribute(key: &str, value: any_value::Value) -> KeyValue {
    KeyValue { key: key.into(), value: Some(AnyValue { value: Some(value) }), ..KeyValue::default() }
}

pub fn batch(spans: impl IntoIterator<Item = trace::Span>) -> Vec<u8> {
    let scope_spans = vec![trace::ScopeSpans { spans: spans.into_iter().collect(), ..Default::default() }];
    let resource_spans = vec![trace::ResourceSpans { scope_spans, ..Default::default() }];
    ExportTraceServiceRequest { resource_spans }.encode_to_vec()
}

pub fn json_batch(spans: &str) -> String {
    format!(r#"{{"resourceSpans":[{{"scopeSpans":[{{"spans":[{spans}]}}]}}]}}"#)
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}
