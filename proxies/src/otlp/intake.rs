//! Hands each item of an export to the sink, once.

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

use super::answer::{Answer, Failure};
use super::batch::Batch;
use super::export::{Export, Signal};
use super::render::{self, Origin};
use super::sink::{Item, Sink, Span};
use crate::observer::{Context, Direction, Labels, Opaque, Refused};

/// How many items are remembered. Exporters retry for a minute or so.
const REMEMBERED: usize = 200_000;
/// The most bytes of resource and scope, which are stored again with every item.
const MAX_ORIGIN: usize = 256 << 10;

const UNREADABLE: &str = "an item is not valid protobuf, or nests too deeply";
const BAD_IDS: &str = "a span needs a trace id of 16 bytes and a span id of 8, neither all zeros";
const LARGE_ORIGIN: &str = "the attributes of a resource and its scope are over 256 KiB";

pub(super) struct Intake {
    sink: Arc<dyn Sink>,
    seen: Mutex<LruCache<Key, ()>>,
    hasher: RandomState,
}

/// What makes two items the same.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    /// The trace id. Log records and metrics have no ids, so they go by the digest of their batch.
    group: u128,
    /// The span id, or the place in the batch.
    member: u64,
    /// A hash of the episode's names. An agent that seeds its random numbers has the same ids in every episode.
    episode: u64,
}

/// One export on its way into the sink.
struct Pass<'a> {
    intake: &'a Intake,
    export: &'a Export,
    digest: u128,
    reported: Vec<Key>,
}

/// Why an item was not recorded.
enum Skipped {
    Rejected(&'static str),
    Refused,
}

impl Intake {
    pub fn new(sink: Arc<dyn Sink>) -> Self {
        Self { sink, seen: Mutex::new(LruCache::new(REMEMBERED)), hasher: RandomState::new() }
    }

    /// Records `export`, as items or as opaque traffic, and gives the answer that it has earned.
    pub async fn take(&self, export: &Export, cap: usize) -> Result<Result<Answer, Failure>, Refused> {
        let (signal, payload) = (export.signal, export.payload.clone());
        // Inflating a large batch would hold up the relays that share this thread.
        let decoded = spawn_blocking(move || {
            let protobuf = payload?.into_protobuf(signal, cap)?;
            let digest = if signal == Signal::Traces { 0 } else { fingerprint(&protobuf) };
            Batch::read(protobuf).map(|batch| (batch, digest))
        });
        let mut pass = Pass { intake: self, export, digest: 0, reported: Vec::new() };
        let answer = match decoded.await.map_err(|_| Refused)? {
            Ok((batch, digest)) => {
                pass.digest = digest;
                pass.batch(&batch).await.map(Ok)
            }
            Err(failure) => pass.opaque(&failure.reason, &export.body).map(|()| Err(failure)),
        };
        // Also after a refusal: what went before it counts as seen only if it was kept.
        if self.sink.committed().await.is_err() {
            let mut seen = self.seen.lock();
            for key in &pass.reported {
                seen.remove(key);
            }
            return Err(Refused);
        }
        answer
    }
}

impl Pass<'_> {
    async fn batch(&mut self, batch: &Batch) -> Result<Answer, Refused> {
        let (mut place, mut rejected, mut first) = (0, 0, None);
        for of_resource in &batch.resources {
            let attributes = of_resource.resource.as_ref().map_or(&[][..], |resource| &resource.attributes);
            let (resource, episode) = (render::resource(attributes), episode_in(attributes));
            for of_scope in &of_resource.scopes {
                let origin = Origin::new(&resource, of_scope.scope.as_ref());
                for item in &of_scope.items {
                    place += 1;
                    match self.item(item, place, &origin, episode) {
                        Ok(()) => {}
                        Err(Skipped::Refused) => return Err(Refused),
                        Err(Skipped::Rejected(reason)) => {
                            rejected += 1;
                            first.get_or_insert((reason, item));
                        }
                    }
                    coop::consume_budget().await;
                }
            }
        }
        let Some((reason, item)) = first else { return Ok(Answer::Accepted) };
        self.opaque(&format!("{rejected} of {place} items were rejected: {reason}"), item)?;
        Ok(Answer::Partial { signal: self.export.signal, rejected, reason })
    }

    fn item(&mut self, item: &[u8], place: u64, origin: &Origin<'_>, episode: Option<&str>) -> Result<(), Skipped> {
        if origin.size() > MAX_ORIGIN {
            return Err(Skipped::Rejected(LARGE_ORIGIN));
        }
        let (sink, labels) = (&*self.intake.sink, self.export.labels());
        match self.export.signal {
            Signal::Traces => {
                let span: trace::v1::Span = decode(item)?;
                let trace_id = id(&span.trace_id).map(u128::from_be_bytes).ok_or(Skipped::Rejected(BAD_IDS))?;
                let span_id = id(&span.span_id).map(u64::from_be_bytes).ok_or(Skipped::Rejected(BAD_IDS))?;
                let episode = episode_in(&span.attributes).or(episode);
                self.once(trace_id, span_id, episode, || {
                    let item = Item { json: &render::span(&span, origin), labels, episode };
                    sink.span(&Span {
                        trace_id: &format!("{trace_id:032x}"),
                        span_id: &format!("{span_id:016x}"),
                        item,
                    })
                })
            }
            Signal::Logs => {
                let log: logs::v1::LogRecord = decode(item)?;
                let episode = episode_in(&log.attributes).or(episode);
                self.once(self.digest, place, episode, || {
                    let trace_id = id::<16>(&log.trace_id).map(hex::encode);
                    sink.log(trace_id.as_deref(), &Item { json: &render::log(&log, origin), labels, episode })
                })
            }
            Signal::Metrics => {
                let metric: metrics::v1::Metric = decode(item)?;
                self.once(self.digest, place, episode, || {
                    sink.metric(&Item { json: &render::metric(&metric, origin), labels, episode })
                })
            }
        }
    }

    /// An item is marked only after the sink has it. Twins that race may both be stored, but neither is lost.
    fn once(
        &mut self,
        group: u128,
        member: u64,
        episode: Option<&str>,
        report: impl FnOnce() -> Result<(), Refused>,
    ) -> Result<(), Skipped> {
        let Labels { header, query, .. } = self.export.labels();
        let key = Key { group, member, episode: self.intake.hasher.hash_one((header, query, episode)) };
        if !self.intake.seen.lock().contains_key(&key) {
            report().map_err(|Refused| Skipped::Refused)?;
            self.intake.seen.lock().insert(key, ());
            self.reported.push(key);
        }
        Ok(())
    }

    fn opaque(&self, reason: &str, bytes: &Bytes) -> Result<(), Refused> {
        let context = Context { labels: self.export.labels(), ..Context::default() };
        let length = (!bytes.is_empty()).then_some(bytes.len() as u64);
        self.intake.sink.opaque(&Opaque { direction: Direction::Request, reason, bytes, length, context })
    }
}

fn decode<M: Message + Default>(item: &[u8]) -> Result<M, Skipped> {
    M::decode(item).map_err(|_| Skipped::Rejected(UNREADABLE))
}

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
