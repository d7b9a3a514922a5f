//! Hands each item of an export to the sink. An item that an exporter sends again is handed over only the first time.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use aws_lc_rs::digest::{SHA256, digest};
use bytes::Bytes;
use hashlink::LruCache;
use opentelemetry_proto::tonic::common::v1::KeyValue;
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::{logs, metrics, trace};
use parking_lot::Mutex;
use prost::Message;
use tokio::task::{coop, spawn_blocking};

use super::batch::Batch;
use super::export::{Export, Signal};
use super::render::{self, ScopeAndResource};
use super::response::{Acceptance, Failure};
use super::sink::{Item, Sink, Span};
use crate::observer::{Context, Direction, Labels, Opaque, Refused};

/// How many items are remembered. Exporters retry for a minute or so.
const REMEMBERED: usize = 200_000;
/// The most bytes of resource and scope, which are stored again with every item.
const MAX_SCOPE_AND_RESOURCE: usize = 256 << 10;

const UNREADABLE: &str = "an item is not valid protobuf, or nests too deeply";
const BAD_IDS: &str = "a span needs a trace id of 16 bytes and a span id of 8, neither all zeros";
const LARGE_SCOPE_AND_RESOURCE: &str = "the attributes of a resource and its scope are over 256 KiB";

/// The sink, and the items that it has been given lately.
pub(super) struct Intake {
    sink: Arc<dyn Sink>,
    seen: Mutex<LruCache<ItemKey, ()>>,
    hasher: RandomState,
}

/// What makes two items the same.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct ItemKey {
    /// The trace id. Log records and metrics have no ids, so they use the digest of their batch.
    group: u128,
    /// The span id, or the position in the batch.
    member: u64,
    /// A hash of the episode labels. An agent that seeds its random numbers has the same ids in every episode.
    episode: u64,
}

/// One export on its way into the sink.
struct Delivery<'a> {
    intake: &'a Intake,
    export: &'a Export,
    /// Stands in for the trace id of log records and metrics. It is 0 for spans.
    digest: u128,
    /// The items that the sink has been given so far.
    reported: Vec<ItemKey>,
}

/// Why an item was not recorded.
enum Skipped {
    /// The item is invalid, for this reason. The rest of its batch is still recorded.
    Rejected(&'static str),
    /// The sink cannot keep a record, so the whole export fails.
    Refused,
}

impl Intake {
    pub(super) fn new(sink: Arc<dyn Sink>) -> Self {
        Self { sink, seen: Mutex::new(LruCache::new(REMEMBERED)), hasher: RandomState::new() }
    }

    /// Records `export`, as items or as opaque traffic, and gives the response for the exporter.
    ///
    /// The outer error means that nothing can be recorded, and so nothing may be forwarded either.
    pub(super) async fn take(&self, export: &Export, cap: usize) -> Result<Result<Acceptance, Failure>, Refused> {
        let signal = export.signal;
        let payload = export.payload.clone();
        // Inflating a large batch would hold up the relays that share this thread.
        let decoded = spawn_blocking(move || {
            let protobuf = payload?.into_protobuf(signal, cap)?;
            let digest = if signal == Signal::Traces { 0 } else { fingerprint(&protobuf) };
            Batch::read(protobuf).map(|batch| (batch, digest))
        });
        let mut delivery = Delivery { intake: self, export, digest: 0, reported: Vec::new() };
        let response = match decoded.await.map_err(|_| Refused)? {
            Ok((batch, digest)) => {
                delivery.digest = digest;
                delivery.record_batch(&batch).await.map(Ok)
            }
            Err(failure) => delivery.opaque(&failure.reason, &export.body).map(|()| Err(failure)),
        };
        // This runs after a refusal too. Items that were not committed are forgotten, so that a retry records them.
        if self.sink.committed().await.is_err() {
            let mut seen = self.seen.lock();
            for key in &delivery.reported {
                seen.remove(key);
            }
            return Err(Refused);
        }
        response
    }
}

impl Delivery<'_> {
    async fn record_batch(&mut self, batch: &Batch) -> Result<Acceptance, Refused> {
        let mut position = 0;
        let mut rejected = 0;
        let mut first_rejection = None;
        for of_resource in &batch.resources {
            let attributes = of_resource.resource.as_ref().map_or(&[][..], |resource| &resource.attributes);
            let resource = render::resource(attributes);
            let episode = episode_in(attributes);
            for of_scope in &of_resource.scopes {
                let origin = ScopeAndResource::new(&resource, of_scope.scope.as_ref());
                for item in &of_scope.items {
                    position += 1;
                    match self.record_item(item, position, &origin, episode) {
                        Ok(()) => {}
                        Err(Skipped::Refused) => return Err(Refused),
                        Err(Skipped::Rejected(reason)) => {
                            rejected += 1;
                            first_rejection.get_or_insert((reason, item));
                        }
                    }
                    coop::consume_budget().await;
                }
            }
        }
        let Some((reason, item)) = first_rejection else { return Ok(Acceptance::Accepted) };
        self.opaque(&format!("{rejected} of {position} items were rejected: {reason}"), item)?;
        Ok(Acceptance::Partial { signal: self.export.signal, rejected, reason })
    }

    fn record_item(
        &mut self,
        item: &[u8],
        position: u64,
        origin: &ScopeAndResource<'_>,
        episode: Option<&str>,
    ) -> Result<(), Skipped> {
        if origin.size() > MAX_SCOPE_AND_RESOURCE {
            return Err(Skipped::Rejected(LARGE_SCOPE_AND_RESOURCE));
        }
        let sink = &*self.intake.sink;
        let labels = self.export.labels();
        match self.export.signal {
            Signal::Traces => {
                let span: trace::v1::Span = decode(item)?;
                let trace_id = id(&span.trace_id).map(u128::from_be_bytes).ok_or(Skipped::Rejected(BAD_IDS))?;
                let span_id = id(&span.span_id).map(u64::from_be_bytes).ok_or(Skipped::Rejected(BAD_IDS))?;
                let episode = episode_in(&span.attributes).or(episode);
                self.report_once(trace_id, span_id, episode, || {
                    let item = Item { json: &render::span(&span, origin), labels, episode };
                    sink.span(&Span {
                        trace_id: &hex::encode(&span.trace_id),
                        span_id: &hex::encode(&span.span_id),
                        item,
                    })
                })
            }
            Signal::Logs => {
                let log: logs::v1::LogRecord = decode(item)?;
                let episode = episode_in(&log.attributes).or(episode);
                self.report_once(self.digest, position, episode, || {
                    let trace_id = id::<16>(&log.trace_id).map(hex::encode);
                    sink.log(trace_id.as_deref(), &Item { json: &render::log(&log, origin), labels, episode })
                })
            }
            Signal::Metrics => {
                let metric: metrics::v1::Metric = decode(item)?;
                self.report_once(self.digest, position, episode, || {
                    sink.metric(&Item { json: &render::metric(&metric, origin), labels, episode })
                })
            }
        }
    }

    /// Calls `report` unless the item has been seen.
    ///
    /// An item counts as seen only once the sink has it. Two copies that arrive together may both be stored, but
    /// neither is lost.
    fn report_once(
        &mut self,
        group: u128,
        member: u64,
        episode: Option<&str>,
        report: impl FnOnce() -> Result<(), Refused>,
    ) -> Result<(), Skipped> {
        let Labels { header, query, .. } = self.export.labels();
        let key = ItemKey { group, member, episode: self.intake.hasher.hash_one((header, query, episode)) };
        if !self.intake.seen.lock().contains_key(&key) {
            report().map_err(|Refused| Skipped::Refused)?;
            self.intake.seen.lock().insert(key, ());
            self.reported.push(key);
        }
        Ok(())
    }

    fn opaque(&self, reason: &str, bytes: &Bytes) -> Result<(), Refused> {
        let context = Context { labels: self.export.labels(), ..Context::default() };
        // An export that was too large to hold has no bytes, and its length is unknown.
        let length = if bytes.is_empty() { None } else { Some(bytes.len() as u64) };
        self.intake.sink.opaque(&Opaque { direction: Direction::Request, reason, bytes, length, context })
    }
}

fn decode<M: Message + Default>(item: &[u8]) -> Result<M, Skipped> {
    M::decode(item).map_err(|_| Skipped::Rejected(UNREADABLE))
}

/// A trace or span id, if it has the right length and is not all zeros.
fn id<const N: usize>(bytes: &[u8]) -> Option<[u8; N]> {
    bytes.try_into().ok().filter(|id| *id != [0; N])
}

fn fingerprint(bytes: &[u8]) -> u128 {
    digest(&SHA256, bytes).as_ref().first_chunk().copied().map_or(0, u128::from_be_bytes)
}

fn episode_in(attributes: &[KeyValue]) -> Option<&str> {
    match &attributes.iter().find(|attribute| attribute.key == "seamline.episode")?.value.as_ref()?.value {
        Some(Value::StringValue(episode)) if !episode.is_empty() => Some(episode),
        _ => None,
    }
}
