//! The envelope that all three signals share. Its items stay encoded, so that a bad one costs only itself.

use bytes::Bytes;
use opentelemetry_proto::tonic::common::v1::InstrumentationScope;
use opentelemetry_proto::tonic::resource::v1::Resource;
use prost::Message;

use super::answer::Failure;

/// The most spans, log records or metrics in one export. SDKs send 512, and the Collector 8,192.
const MAX_ITEMS: usize = 1_000_000;

/// An `ExportTraceServiceRequest`, or its like for logs or metrics.
#[derive(Message)]
pub(super) struct Batch {
    #[prost(message, repeated, tag = "1")]
    pub resources: Vec<OfResource>,
}

#[derive(Message)]
pub(super) struct OfResource {
    #[prost(message, optional, tag = "1")]
    pub resource: Option<Resource>,
    #[prost(message, repeated, tag = "2")]
    pub scopes: Vec<OfScope>,
    /// The scopes under their old name. A sender that gives both gives the same items twice.
    #[prost(message, repeated, tag = "1000")]
    libraries: Vec<OfScope>,
}

#[derive(Message)]
pub(super) struct OfScope {
    #[prost(message, optional, tag = "1")]
    pub scope: Option<InstrumentationScope>,
    #[prost(bytes = "bytes", repeated, tag = "2")]
    pub items: Vec<Bytes>,
}

impl Batch {
    pub fn read(protobuf: Bytes) -> Result<Self, Failure> {
        let mut batch = Self::decode(protobuf).map_err(|_| Failure::malformed("the body is not an OTLP export"))?;
        for of_resource in batch.resources.iter_mut().filter(|of_resource| of_resource.scopes.is_empty()) {
            of_resource.scopes = std::mem::take(&mut of_resource.libraries);
        }
        let items: usize = batch.resources.iter().flat_map(|of| &of.scopes).map(|of| of.items.len()).sum();
        if items > MAX_ITEMS {
            let reason = format!("the export has over {MAX_ITEMS} items; send smaller batches");
            return Err(Failure::new(http::StatusCode::PAYLOAD_TOO_LARGE, reason));
        }
        Ok(batch)
    }
}
