//! The receiver's part of [`crate::fuzz`].

use opentelemetry_proto::tonic::{logs, metrics, trace};
use prost::Message;
use serde::de::IgnoredAny;

use super::batch::Batch;
use super::export::Signal;
use super::render::{self, ScopeAndResource};
use super::transcode;

/// Checks that every item of a JSON export that is accepted is rendered as valid JSON.
pub fn otlp_json(text: &[u8]) {
    for signal in Signal::ALL {
        let Ok(batch) = transcode::protobuf(text, signal).and_then(Batch::read) else { continue };
        for of_resource in batch.resources {
            let resource = render::resource(&of_resource.resource.unwrap_or_default().attributes);
            for of_scope in of_resource.scopes {
                let origin = ScopeAndResource::new(&resource, of_scope.scope.as_ref());
                let stored = of_scope.items.into_iter().flat_map(|item| match signal {
                    Signal::Traces => trace::v1::Span::decode(item).map(|span| render::span(&span, &origin)),
                    Signal::Logs => logs::v1::LogRecord::decode(item).map(|log| render::log(&log, &origin)),
                    Signal::Metrics => metrics::v1::Metric::decode(item).map(|metric| render::metric(&metric, &origin)),
                });
                for json in stored {
                    assert!(serde_json::from_str::<IgnoredAny>(json.get()).is_ok());
                }
            }
        }
    }
}
