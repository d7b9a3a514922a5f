//! The stored form of spans, log records and metrics: plain JSON, written straight from the decoded protobuf.

use base64::prelude::{BASE64_STANDARD, Engine};
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::common::v1::{AnyValue, InstrumentationScope, KeyValue};
use opentelemetry_proto::tonic::logs::v1::LogRecord;
use opentelemetry_proto::tonic::metrics::v1::metric::Data;
use opentelemetry_proto::tonic::metrics::v1::{Metric, NumberDataPoint, number_data_point};
use opentelemetry_proto::tonic::trace::v1::Span;
use serde::{Serialize, Serializer};
use serde_json::json;
use serde_json::value::{RawValue, to_raw_value};

/// The scope and resource of many items, rendered once.
#[derive(Serialize)]
pub(super) struct ScopeAndResource<'a> {
    scope: Box<RawValue>,
    resource: &'a RawValue,
}

impl<'a> ScopeAndResource<'a> {
    pub(super) fn new(resource: &'a RawValue, scope: Option<&InstrumentationScope>) -> Self {
        let unnamed = InstrumentationScope::default();
        let InstrumentationScope { name, version, attributes, .. } = scope.unwrap_or(&unnamed);
        Self { scope: raw(&Scope { name, version, attributes: Attributes(attributes) }), resource }
    }

    pub(super) fn size(&self) -> usize {
        self.scope.get().len() + self.resource.get().len()
    }

    /// `item` as one JSON object, with `scope` and `resource` among its members.
    fn with(&self, item: impl Serialize) -> Box<RawValue> {
        #[derive(Serialize)]
        struct Whole<'a, T> {
            #[serde(flatten)]
            item: T,
            #[serde(flatten)]
            origin: &'a ScopeAndResource<'a>,
        }
        raw(&Whole { item, origin: self })
    }
}

pub(super) fn resource(attributes: &[KeyValue]) -> Box<RawValue> {
    raw(&Attributes(attributes))
}

pub(super) fn span(span: &Span, origin: &ScopeAndResource<'_>) -> Box<RawValue> {
    let (code, message) = span.status.as_ref().map_or((0, ""), |status| (status.code, &status.message));
    let events = span.events.iter().map(|event| Event {
        time_ns: event.time_unix_nano,
        name: &event.name,
        attributes: Attributes(&event.attributes),
    });
    let links = span.links.iter().map(|link| Link {
        trace_id: id(&link.trace_id, 16),
        span_id: id(&link.span_id, 8),
        attributes: Attributes(&link.attributes),
    });
    origin.with(StoredSpan {
        parent_id: id(&span.parent_span_id, 8),
        name: &span.name,
        kind: enum_name(span.kind, &["unspecified", "internal", "server", "client", "producer", "consumer"]),
        start_ns: span.start_time_unix_nano,
        end_ns: span.end_time_unix_nano,
        status: SpanStatus { code: enum_name(code, &["unset", "ok", "error"]), message },
        attributes: Attributes(&span.attributes),
        dropped_attributes: (span.dropped_attributes_count > 0).then_some(span.dropped_attributes_count),
        events: events.collect(),
        links: links.collect(),
    })
}

pub(super) fn log(log: &LogRecord, origin: &ScopeAndResource<'_>) -> Box<RawValue> {
    origin.with(StoredLog {
        span_id: id(&log.span_id, 8),
        time_ns: if log.time_unix_nano == 0 { log.observed_time_unix_nano } else { log.time_unix_nano },
        severity_number: log.severity_number,
        severity: &log.severity_text,
        name: &log.event_name,
        body: Any(log.body.as_ref()),
        attributes: Attributes(&log.attributes),
    })
}

pub(super) fn metric(metric: &Metric, origin: &ScopeAndResource<'_>) -> Box<RawValue> {
    // The kinds of point share their field names but no trait.
    macro_rules! points {
        ($data:expr, |$point:ident| { $($own:tt)* }) => {
            $data.data_points.iter().map(|$point| json!({
                "attributes": Attributes(&$point.attributes),
                "start_ns": $point.start_time_unix_nano,
                "time_ns": $point.time_unix_nano,
                $($own)*
            })).collect::<Vec<_>>()
        };
    }
    let (kind, temporality, points) = match &metric.data {
        None => ("unspecified", 0, Vec::new()),
        Some(Data::Gauge(data)) => ("gauge", 0, points!(data, |point| { "value": point_value(point) })),
        Some(Data::Sum(data)) => {
            ("sum", data.aggregation_temporality, points!(data, |point| { "value": point_value(point) }))
        }
        Some(Data::Histogram(data)) => {
            let points = points!(data, |point| {
                "count": point.count, "sum": point.sum, "min": point.min, "max": point.max,
                "bounds": point.explicit_bounds, "buckets": point.bucket_counts
            });
            ("histogram", data.aggregation_temporality, points)
        }
        Some(Data::ExponentialHistogram(data)) => {
            let points =
                points!(data, |point| { "count": point.count, "sum": point.sum, "min": point.min, "max": point.max });
            ("exponential_histogram", data.aggregation_temporality, points)
        }
        Some(Data::Summary(data)) => ("summary", 0, points!(data, |point| { "count": point.count, "sum": point.sum })),
    };
    origin.with(json!({
        "name": metric.name,
        "description": metric.description,
        "unit": metric.unit,
        "kind": kind,
        "temporality": enum_name(temporality, &["unspecified", "delta", "cumulative"]),
        "points": points,
    }))
}

fn point_value(point: &NumberDataPoint) -> Option<serde_json::Value> {
    point.value.map(|value| match value {
        number_data_point::Value::AsInt(value) => value.into(),
        number_data_point::Value::AsDouble(value) => value.into(),
    })
}

#[derive(Serialize)]
struct StoredSpan<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    parent_id: Option<String>,
    name: &'a str,
    kind: &'static str,
    start_ns: u64,
    end_ns: u64,
    status: SpanStatus<'a>,
    attributes: Attributes<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    dropped_attributes: Option<u32>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    events: Vec<Event<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    links: Vec<Link<'a>>,
}

#[derive(Serialize)]
struct SpanStatus<'a> {
    code: &'static str,
    #[serde(skip_serializing_if = "str::is_empty")]
    message: &'a str,
}

#[derive(Serialize)]
struct Event<'a> {
    time_ns: u64,
    name: &'a str,
    attributes: Attributes<'a>,
}

#[derive(Serialize)]
struct Link<'a> {
    trace_id: Option<String>,
    span_id: Option<String>,
    attributes: Attributes<'a>,
}

#[derive(Serialize)]
struct StoredLog<'a> {
    span_id: Option<String>,
    time_ns: u64,
    severity_number: i32,
    severity: &'a str,
    name: &'a str,
    body: Any<'a>,
    attributes: Attributes<'a>,
}

#[derive(Serialize)]
struct Scope<'a> {
    name: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    version: &'a str,
    #[serde(skip_serializing_if = "Attributes::is_empty")]
    attributes: Attributes<'a>,
}

/// Attributes, written as an object rather than a list of pairs, so that the masker sees each value under its name.
struct Attributes<'a>(&'a [KeyValue]);

impl Attributes<'_> {
    fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Serialize for Attributes<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_map(self.0.iter().map(|pair| (&pair.key, Any(pair.value.as_ref()))))
    }
}

/// An attribute's value or a log's body, written as the plain JSON value.
struct Any<'a>(Option<&'a AnyValue>);

impl Serialize for Any<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self.0.and_then(|any| any.value.as_ref()) {
            // Only profiles have the table that a string index points into.
            None | Some(Value::StringValueStrindex(_)) => out.serialize_unit(),
            Some(Value::StringValue(text)) => out.serialize_str(text),
            Some(Value::BoolValue(flag)) => out.serialize_bool(*flag),
            Some(Value::IntValue(number)) => out.serialize_i64(*number),
            Some(Value::DoubleValue(number)) if number.is_finite() => out.serialize_f64(*number),
            Some(Value::DoubleValue(number)) => out.serialize_str(&number.to_string().replace("inf", "Infinity")),
            Some(Value::ArrayValue(array)) => out.collect_seq(array.values.iter().map(|item| Any(Some(item)))),
            Some(Value::KvlistValue(list)) => Attributes(&list.values).serialize(out),
            // Text stays text, since base64 would hide it from masking.
            Some(Value::BytesValue(bytes)) => match str::from_utf8(bytes) {
                Ok(text) => out.serialize_str(text),
                Err(_) => out.collect_map([("bytes", BASE64_STANDARD.encode(bytes))]),
            },
        }
    }
}

/// A trace or span id in hex, if it is valid. Ids are stored unmasked, so other bytes must not pass for one.
fn id(bytes: &[u8], length: usize) -> Option<String> {
    (bytes.len() == length && bytes.iter().any(|&byte| byte != 0)).then(|| hex::encode(bytes))
}

/// The name of an enum's value. A value from a later release of OTLP gets the first name.
fn enum_name(value: i32, words: &[&'static str]) -> &'static str {
    usize::try_from(value).ok().and_then(|index| words.get(index)).unwrap_or(&words[0])
}

fn raw(value: &impl Serialize) -> Box<RawValue> {
    to_raw_value(value).expect("every key is a string")
}
