//! The envelope that all three signals share. Its items stay encoded, so that a bad one does not spoil the others.

use bytes::Bytes;
use opentelemetry_proto::tonic::common::v1::InstrumentationScope;
use opentelemetry_proto::tonic::resource::v1::Resource;
use prost::Message;

use super::response::Failure;

/// The most spans, log records or metrics in one export. SDKs send 512, and the Collector 8,192.
const MAX_ITEMS: usize = 1_000_000;

/// An `ExportTraceServiceRequest`, or the equivalent for logs or metrics.
#[derive(Message)]
pub(super) struct Batch {
    #[prost(message, repeated, tag = "1")]
    pub resources: Vec<ResourceItems>,
}

/// The items of one resource, such as `ResourceSpans`.
#[derive(Message)]
pub(super) struct ResourceItems {
    #[prost(message, optional, tag = "1")]
    pub resource: Option<Resource>,
    #[prost(message, repeated, tag = "2")]
    pub scopes: Vec<ScopeItems>,
    /// The scopes under their old name. A sender that fills both fields repeats the same items, so only one is read.
    #[prost(message, repeated, tag = "1000")]
    libraries: Vec<ScopeItems>,
}

/// The items of one instrumentation scope, such as `ScopeSpans`.
#[derive(Message)]
pub(super) struct ScopeItems {
    #[prost(message, optional, tag = "1")]
    pub scope: Option<InstrumentationScope>,
    #[prost(bytes = "bytes", repeated, tag = "2")]
    pub items: Vec<Bytes>,
}

impl Batch {
    pub(super) fn read(protobuf: Bytes) -> Result<Self, Failure> {
        let mut batch = Self::decode(protobuf).map_err(|_| Failure::malformed("the body is not an OTLP export"))?;
        for of_resource in batch.resources.iter_mut().filter(|of_resource| of_resource.scopes.is_empty()) {
            of_resource.scopes = std::mem::take(&mut of_resource.libraries);
        }
        let scopes = batch.resources.iter().flat_map(|of_resource| &of_resource.scopes);
        let items: usize = scopes.map(|of_scope| of_scope.items.len()).sum();
        if items > MAX_ITEMS {
            let reason = format!("the export has over {MAX_ITEMS} items; send smaller batches");
            return Err(Failure::new(http::StatusCode::PAYLOAD_TOO_LARGE, reason));
        }
        Ok(batch)
    }
}
