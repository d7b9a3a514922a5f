//! Reads an exporter's request, and unwraps the protobuf message from its framing, compression or JSON.

use std::io::Read;
use std::time::Duration;

use bytes::Bytes;
use flate2::bufread::{MultiGzDecoder, ZlibDecoder};
use http::header::{CONTENT_ENCODING, HeaderMap, HeaderValue};
use http::{Method, Request, StatusCode, Uri};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::{Body, Incoming};
use tokio::time::timeout;

use super::response::Failure;
use super::transcode;
use crate::caller::episode_in_query;
use crate::observer::Labels;
use crate::relay::{media_type, unlabelled};

/// How long a body may take to arrive. It is far more than the ten seconds that exporters wait by default.
const BODY_TIMEOUT: Duration = Duration::from_secs(120);
/// The bytes before a gRPC message: one flag for compression, and four of length.
const GRPC_PREFIX: usize = 5;

/// One request from an exporter, read to its end.
pub(super) struct Export {
    pub signal: Signal,
    pub headers: HeaderMap,
    /// The body as it was sent. Empty if it was too large to hold.
    pub body: Bytes,
    pub payload: Result<Payload, Failure>,
    header_label: Option<String>,
    query_label: Option<String>,
}

/// An export's message as it was sent, without any gRPC framing.
#[derive(Clone)]
pub(super) struct Payload {
    pub encoding: Encoding,
    /// How `bytes` are compressed, if they are.
    pub coding: Option<HeaderValue>,
    pub bytes: Bytes,
}

/// The kind of telemetry in an export.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Signal {
    Traces,
    Logs,
    Metrics,
}

/// The wire format of an export, and so of its response.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Encoding {
    Protobuf,
    Json,
    Grpc,
}

impl Export {
    /// Fails if the request is not an export, or if its body broke off. Any other problem is kept in `payload`, so that
    /// it can be recorded.
    pub(super) async fn read(request: Request<Incoming>, cap: usize) -> Result<Self, Failure> {
        let (head, body) = request.into_parts();
        let (signal, query) = Signal::route(&head.uri)
            .ok_or_else(|| Failure::new(StatusCode::NOT_FOUND, "export to /v1/traces, /v1/logs or /v1/metrics"))?;
        if head.method != Method::POST {
            return Err(Failure::new(StatusCode::METHOD_NOT_ALLOWED, "export with POST"));
        }
        let (payload, body) = match collect(body, cap).await? {
            Some(body) => (Payload::new(&head.headers, body.clone()), body),
            None => (Err(too_large(cap)), Bytes::new()),
        };
        let header_label = head.headers.get("seamline-episode").map(|id| String::from_utf8_lossy(id.as_bytes()).into());
        let query_label = episode_in_query(query).or_else(|| unlabelled(head.uri.path()).1);
        Ok(Self { signal, headers: head.headers, body, payload, header_label, query_label })
    }

    pub(super) fn labels(&self) -> Labels<'_> {
        Labels { header: self.header_label.as_deref(), query: self.query_label.as_deref(), ..Labels::default() }
    }
}

/// Reads a whole body. `None` if it is longer than `cap`.
async fn collect(body: Incoming, cap: usize) -> Result<Option<Bytes>, Failure> {
    if body.size_hint().lower() > cap as u64 {
        return Ok(None);
    }
    match timeout(BODY_TIMEOUT, Limited::new(body, cap).collect()).await {
        Ok(Ok(body)) => Ok(Some(body.to_bytes())),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Ok(None),
        _ => Err(Failure::unavailable("the export did not arrive whole")),
    }
}

impl Payload {
    fn new(headers: &HeaderMap, body: Bytes) -> Result<Self, Failure> {
        let encoding = Encoding::of(headers).ok_or_else(|| {
            Failure::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "send application/x-protobuf, application/json or gRPC")
        })?;
        if encoding != Encoding::Grpc {
            return Ok(Self { encoding, coding: headers.get(CONTENT_ENCODING).cloned(), bytes: body });
        }
        match body.split_first_chunk::<GRPC_PREFIX>() {
            Some((&[compressed @ (0 | 1), a, b, c, d], rest))
                if u32::from_be_bytes([a, b, c, d]) as usize == rest.len() =>
            {
                let coding = if compressed == 1 { headers.get("grpc-encoding").cloned() } else { None };
                Ok(Self { encoding, coding, bytes: body.slice(GRPC_PREFIX..) })
            }
            _ => Err(Failure::malformed("the body is not one gRPC message")),
        }
    }

    /// The message as protobuf, whichever way it came.
    pub(crate) fn into_protobuf(self, signal: Signal, cap: usize) -> Result<Bytes, Failure> {
        let coding = self.coding.map(|coding| coding.as_bytes().to_ascii_lowercase()).unwrap_or_default();
        let bytes = match &coding[..] {
            b"" | b"identity" => self.bytes,
            b"gzip" | b"x-gzip" => inflate(MultiGzDecoder::new(&self.bytes[..]), cap)?,
            b"deflate" => inflate(ZlibDecoder::new(&self.bytes[..]), cap)?,
            _ => {
                return Err(Failure::new(
                    StatusCode::UNSUPPORTED_MEDIA_TYPE,
                    "send it uncompressed, or with gzip or deflate",
                ));
            }
        };
        if self.encoding == Encoding::Json { transcode::protobuf(&bytes, signal) } else { Ok(bytes) }
    }
}

fn inflate(decoder: impl Read, cap: usize) -> Result<Bytes, Failure> {
    let mut plain = Vec::new();
    match decoder.take((cap as u64).saturating_add(1)).read_to_end(&mut plain) {
        Ok(length) if length > cap => Err(too_large(cap)),
        Ok(_) => Ok(plain.into()),
        Err(_) => Err(Failure::malformed("the compressed body is damaged")),
    }
}

fn too_large(cap: usize) -> Failure {
    Failure::new(StatusCode::PAYLOAD_TOO_LARGE, format!("the export is over {cap} bytes; send smaller batches"))
}

impl Signal {
    pub(super) const ALL: [Self; 3] = [Self::Traces, Self::Logs, Self::Metrics];

    pub(super) fn path(self) -> &'static str {
        match self {
            Self::Traces => "/v1/traces",
            Self::Logs => "/v1/logs",
            Self::Metrics => "/v1/metrics",
        }
    }

    fn grpc_path(self) -> &'static str {
        match self {
            Self::Traces => "/opentelemetry.proto.collector.trace.v1.TraceService/Export",
            Self::Logs => "/opentelemetry.proto.collector.logs.v1.LogsService/Export",
            Self::Metrics => "/opentelemetry.proto.collector.metrics.v1.MetricsService/Export",
        }
    }

    /// The signal that `target` names, and its query.
    ///
    /// Exporters append the signal's path to their base URL as text, so it may follow the query: `/?a=b/v1/traces`.
    fn route(target: &Uri) -> Option<(Self, &str)> {
        let query = target.query().unwrap_or_default();
        for signal in Self::ALL {
            if let Some(query) = query.strip_suffix(signal.path()) {
                return Some((signal, query.trim_end_matches('/')));
            }
        }
        let path = target.path().trim_end_matches('/');
        for signal in Self::ALL {
            if path.ends_with(signal.path()) || path.ends_with(signal.grpc_path()) {
                return Some((signal, query));
            }
        }
        None
    }
}

impl Encoding {
    pub(super) fn of(headers: &HeaderMap) -> Option<Self> {
        match media_type(headers).to_ascii_lowercase().as_str() {
            "application/x-protobuf" | "application/protobuf" => Some(Self::Protobuf),
            "application/json" => Some(Self::Json),
            "application/grpc" | "application/grpc+proto" => Some(Self::Grpc),
            _ => None,
        }
    }

    /// The media type of its messages over plain HTTP.
    pub(crate) fn message_type(self) -> &'static str {
        if self == Self::Json { "application/json" } else { "application/x-protobuf" }
    }
}
