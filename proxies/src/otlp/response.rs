//! Builds the response to an export, in the encoding that the exporter used: protobuf, JSON or gRPC.

use std::convert::Infallible;
use std::future::ready;

use bytes::Bytes;
use http::header::{ALLOW, HeaderMap, HeaderValue, RETRY_AFTER};
use http::{Response, StatusCode};
use http_body_util::BodyExt;
use http_body_util::combinators::BoxBody;
use opentelemetry_proto::tonic::collector::trace::v1::{ExportTracePartialSuccess, ExportTraceServiceResponse};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use prost::Message;
use seamline_platform::server::reply;
use serde_json::json;

use super::export::{Encoding, Signal};
use crate::observer::Refused;

pub(super) type Body = BoxBody<Bytes, Infallible>;

const GRPC: &str = "application/grpc";
/// The characters that are percent-encoded in a `grpc-message` header.
const GRPC_MESSAGE: &AsciiSet = &CONTROLS.add(b'%');

/// The response to an export that need not be sent again.
pub(super) enum Acceptance {
    /// All of it was taken.
    Accepted,
    /// Some items were rejected. `reason` is that of the first.
    Partial { signal: Signal, rejected: i64, reason: &'static str },
    /// The collector's own response message.
    Relayed(Bytes),
}

/// The response to an export that was not accepted. The reason quotes nothing from the export.
#[derive(Clone)]
pub(super) struct Failure {
    pub status: StatusCode,
    pub reason: String,
    pub retry_after: Option<HeaderValue>,
}

/// `google.rpc.Status`, without its details.
#[derive(Message)]
struct RpcStatus {
    #[prost(int32, tag = "1")]
    code: i32,
    #[prost(string, tag = "2")]
    message: String,
}

pub(super) fn respond(result: Result<Acceptance, Failure>, encoding: Encoding) -> Response<Body> {
    match (result, encoding) {
        (Ok(acceptance), Encoding::Grpc) => {
            let message = acceptance.message(encoding);
            // A gRPC message has a flag for compression and its length in front.
            let framed = [&[0][..], &(message.len() as u32).to_be_bytes(), &message].concat();
            let mut trailers = HeaderMap::new();
            trailers.insert("grpc-status", 0.into());
            reply(StatusCode::OK, GRPC, framed).map(|body| body.with_trailers(ready(Some(Ok(trailers)))).boxed())
        }
        (Ok(acceptance), _) => {
            reply(StatusCode::OK, encoding.message_type(), acceptance.message(encoding)).map(BoxBody::new)
        }
        (Err(failure), Encoding::Grpc) => failure.over_grpc(),
        (Err(failure), _) => failure.over_http(encoding),
    }
}

impl Acceptance {
    fn message(self, encoding: Encoding) -> Bytes {
        match (self, encoding) {
            (Self::Relayed(message), _) => message,
            (Self::Accepted, Encoding::Json) => "{}".into(),
            (Self::Accepted, _) => Bytes::new(),
            (Self::Partial { signal, rejected, reason }, Encoding::Json) => {
                let count = match signal {
                    Signal::Traces => "rejectedSpans",
                    Signal::Logs => "rejectedLogRecords",
                    Signal::Metrics => "rejectedDataPoints",
                };
                json!({ "partialSuccess": { count: rejected.to_string(), "errorMessage": reason } }).to_string().into()
            }
            // The responses of all three signals are alike on the wire.
            (Self::Partial { rejected, reason, .. }, _) => {
                let partial = ExportTracePartialSuccess { rejected_spans: rejected, error_message: reason.into() };
                ExportTraceServiceResponse { partial_success: Some(partial) }.encode_to_vec().into()
            }
        }
    }
}

impl Failure {
    pub(super) fn new(status: StatusCode, reason: impl Into<String>) -> Self {
        Self { status, reason: reason.into(), retry_after: None }
    }

    pub(super) fn malformed(reason: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, reason)
    }

    /// A 503, after which an exporter tries again. After a 500 it would throw the batch away.
    pub(super) fn unavailable(reason: impl Into<String>) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, reason)
    }

    /// Whether an exporter sends the batch again after this failure.
    pub(super) fn is_retried(&self) -> bool {
        matches!(self.status.as_u16(), 429 | 502..=504)
    }

    /// The gRPC code that an exporter treats as it would the HTTP status.
    fn code(&self) -> i32 {
        match self.status.as_u16() {
            _ if self.is_retried() => 14, // UNAVAILABLE
            400 => 3,                     // INVALID_ARGUMENT
            401 => 16,                    // UNAUTHENTICATED
            403 => 7,                     // PERMISSION_DENIED
            404 | 405 | 415 => 12,        // UNIMPLEMENTED
            413 => 8,                     // RESOURCE_EXHAUSTED
            _ => 13,                      // INTERNAL
        }
    }

    fn over_http(self, encoding: Encoding) -> Response<Body> {
        let status = RpcStatus { code: self.code(), message: self.reason };
        let body = match encoding {
            Encoding::Json => json!({ "code": status.code, "message": status.message }).to_string().into_bytes(),
            _ => status.encode_to_vec(),
        };
        let mut response = reply(self.status, encoding.message_type(), body).map(BoxBody::new);
        if let Some(wait) = self.retry_after {
            response.headers_mut().insert(RETRY_AFTER, wait);
        }
        if self.status == StatusCode::METHOD_NOT_ALLOWED {
            response.headers_mut().insert(ALLOW, HeaderValue::from_static("POST"));
        }
        response
    }

    /// With no message to send, gRPC puts its trailers in the head.
    fn over_grpc(self) -> Response<Body> {
        let mut response = reply(StatusCode::OK, GRPC, Bytes::new()).map(BoxBody::new);
        let headers = response.headers_mut();
        headers.insert("grpc-status", self.code().into());
        headers.insert("grpc-accept-encoding", HeaderValue::from_static("identity,gzip,deflate"));
        if let Ok(message) = utf8_percent_encode(&self.reason, GRPC_MESSAGE).to_string().try_into() {
            headers.insert("grpc-message", message);
        }
        response
    }
}

impl From<Refused> for Failure {
    fn from(Refused: Refused) -> Self {
        Self::unavailable("seamline could not record the export; send it again")
    }
}
