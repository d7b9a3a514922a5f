//! The fields of OTLP that are stored, by their JSON names and protobuf numbers.

use self::Type::{AnyInt, Bool, Bytes, Double, Enum, Fixed64, Id, Int, List, One, Text};
use super::export::Signal;

/// A message's fields: name, number and type. Those of no use to Seamline are left out, and skipped when read.
pub(super) struct Message(pub &'static [(&'static str, u32, Type)]);

#[derive(Clone, Copy)]
pub(super) enum Type {
    Text,
    Bool,
    Int,
    /// An attribute's integer. One that does not fit in 64 bits is stored as a double.
    AnyInt,
    Fixed64,
    Double,
    Bytes,
    /// A trace or span id. JSON has these in hex, and all other bytes in base64.
    Id,
    /// An enum, with the last word of each value's name in the order of their numbers.
    Enum(&'static [&'static str]),
    One(&'static Message),
    List(&'static Type),
}

pub(super) fn request(signal: Signal) -> &'static Message {
    match signal {
        Signal::Traces => &TRACES,
        Signal::Logs => &LOGS,
        Signal::Metrics => &METRICS,
    }
}

impl Message {
    /// Whether this message only wraps the spans, log records or metrics.
    pub(super) fn is_envelope(&self) -> bool {
        self.0.iter().any(|(name, ..)| matches!(*name, "batches" | "resource" | "scope"))
    }
}

/// Before OTLP 0.15 a scope was an instrumentation library. `batches` is what Grafana Tempo writes.
macro_rules! envelope {
    ($resources:literal, $scopes:literal, $libraries:literal, $items:literal, $item:ident) => {{
        static OF_SCOPE: Message = Message(&[
            ("scope", 1, One(&SCOPE)),
            ("instrumentationLibrary", 1, One(&SCOPE)),
            ($items, 2, List(&One(&$item))),
        ]);
        static OF_RESOURCE: Message = Message(&[
            ("resource", 1, One(&RESOURCE)),
            ($scopes, 2, List(&One(&OF_SCOPE))),
            ($libraries, 1000, List(&One(&OF_SCOPE))),
        ]);
        Message(&[($resources, 1, List(&One(&OF_RESOURCE))), ("batches", 1, List(&One(&OF_RESOURCE)))])
    }};
}

static TRACES: Message = envelope!("resourceSpans", "scopeSpans", "instrumentationLibrarySpans", "spans", SPAN);
static LOGS: Message = envelope!("resourceLogs", "scopeLogs", "instrumentationLibraryLogs", "logRecords", LOG);
static METRICS: Message =
    envelope!("resourceMetrics", "scopeMetrics", "instrumentationLibraryMetrics", "metrics", METRIC);

static RESOURCE: Message = Message(&[("attributes", 1, List(&PAIR))]);
static SCOPE: Message = Message(&[("name", 1, Text), ("version", 2, Text), ("attributes", 3, List(&PAIR))]);

static PAIR: Type = One(&Message(&[("key", 1, Text), ("value", 2, One(&ANY))]));
static ANY: Message = Message(&[
    ("stringValue", 1, Text),
    ("boolValue", 2, Bool),
    ("intValue", 3, AnyInt),
    ("doubleValue", 4, Double),
    ("arrayValue", 5, One(&Message(&[("values", 1, List(&One(&ANY)))]))),
    ("kvlistValue", 6, One(&Message(&[("values", 1, List(&PAIR))]))),
    ("bytesValue", 7, Bytes),
]);

static SPAN: Message = Message(&[
    ("traceId", 1, Id),
    ("spanId", 2, Id),
    ("parentSpanId", 4, Id),
    ("name", 5, Text),
    ("kind", 6, Enum(&["UNSPECIFIED", "INTERNAL", "SERVER", "CLIENT", "PRODUCER", "CONSUMER"])),
    ("startTimeUnixNano", 7, Fixed64),
    ("endTimeUnixNano", 8, Fixed64),
    ("attributes", 9, List(&PAIR)),
    ("droppedAttributesCount", 10, Int),
    ("events", 11, List(&One(&EVENT))),
    ("links", 13, List(&One(&LINK))),
    ("status", 15, One(&STATUS)),
]);
static EVENT: Message = Message(&[("timeUnixNano", 1, Fixed64), ("name", 2, Text), ("attributes", 3, List(&PAIR))]);
static LINK: Message = Message(&[("traceId", 1, Id), ("spanId", 2, Id), ("attributes", 4, List(&PAIR))]);
static STATUS: Message = Message(&[("message", 2, Text), ("code", 3, Enum(&["UNSET", "OK", "ERROR"]))]);

static LOG: Message = Message(&[
    ("timeUnixNano", 1, Fixed64),
    ("severityNumber", 2, SEVERITY),
    ("severityText", 3, Text),
    ("body", 5, One(&ANY)),
    ("attributes", 6, List(&PAIR)),
    ("traceId", 9, Id),
    ("spanId", 10, Id),
    ("observedTimeUnixNano", 11, Fixed64),
    ("eventName", 12, Text),
]);
#[rustfmt::skip]
const SEVERITY: Type = Enum(&[
    "UNSPECIFIED",
    "TRACE", "TRACE2", "TRACE3", "TRACE4", "DEBUG", "DEBUG2", "DEBUG3", "DEBUG4", "INFO", "INFO2", "INFO3", "INFO4",
    "WARN", "WARN2", "WARN3", "WARN4", "ERROR", "ERROR2", "ERROR3", "ERROR4", "FATAL", "FATAL2", "FATAL3", "FATAL4",
]);

/// A kind of metric: its points' own fields, after the times that all points have.
macro_rules! data {
    ($($field:expr),*) => {
        Message(&[
            ("dataPoints", 1, List(&One(&Message(&[
                ("startTimeUnixNano", 2, Fixed64), ("timeUnixNano", 3, Fixed64), $($field),*
            ])))),
            ("aggregationTemporality", 2, Enum(&["UNSPECIFIED", "DELTA", "CUMULATIVE"])),
        ])
    };
}

static METRIC: Message = Message(&[
    ("name", 1, Text),
    ("description", 2, Text),
    ("unit", 3, Text),
    ("gauge", 5, One(&NUMBERS)),
    ("sum", 7, One(&NUMBERS)),
    ("histogram", 9, One(&HISTOGRAM)),
    ("exponentialHistogram", 10, One(&EXPONENTIAL)),
    ("summary", 11, One(&SUMMARY)),
]);
static NUMBERS: Message = data!(("asDouble", 4, Double), ("asInt", 6, Fixed64), ("attributes", 7, List(&PAIR)));
static SUMMARY: Message = data!(("count", 4, Fixed64), ("sum", 5, Double), ("attributes", 7, List(&PAIR)));
static HISTOGRAM: Message = data!(
    ("count", 4, Fixed64),
    ("sum", 5, Double),
    ("bucketCounts", 6, List(&Fixed64)),
    ("explicitBounds", 7, List(&Double)),
    ("attributes", 9, List(&PAIR)),
    ("min", 11, Double),
    ("max", 12, Double)
);
static EXPONENTIAL: Message = data!(
    ("attributes", 1, List(&PAIR)),
    ("count", 4, Fixed64),
    ("sum", 5, Double),
    ("min", 12, Double),
    ("max", 13, Double)
);
