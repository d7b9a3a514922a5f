//! Inputs on which other receivers have failed.

use opentelemetry_proto::tonic::trace::v1::Span;
use seamline_proxies::otlp::Config;
use serde_json::{Value, json};

use crate::otlp::rig::*;

/// What an attribute with this `AnyValue` is stored as.
async fn stored(value: &str) -> Value {
    let span = Rig::start().await.json_span(&format!(r#""attributes":[{{"key":"k","value":{value}}}]"#)).await;
    span["attributes"].get("k").unwrap().clone()
}

/// <https://github.com/open-telemetry/opentelemetry-rust/issues/1905>
#[tokio::test]
async fn an_integer_is_read_with_or_without_quotes() {
    assert_eq!(stored(r#"{"intValue":5893}"#).await, 5893);
    assert_eq!(stored(r#"{"intValue":"5893"}"#).await, 5893);
    assert_eq!(stored(r#"{"intValue":1e21}"#).await, 1e21);
}

/// <https://github.com/openobserve/openobserve/issues/3150>
#[tokio::test]
async fn an_events_time_keeps_its_digits_in_both_forms_and_a_bad_one_is_refused() {
    let rig = Rig::start().await;
    let span =
        rig.json_span(r#""events":[{"timeUnixNano":"1712000000000000001"},{"timeUnixNano":1712000000000000003}]"#);
    let events = &span.await["events"];
    assert_eq!([&events[0]["time_ns"], &events[1]["time_ns"]], [1712000000000000001_u64, 1712000000000000003]);
    let bad = json_batch(r#"{"events":[{"timeUnixNano":"soon"}]}"#);
    assert_eq!(rig.post("/v1/traces", &[JSON], bad).await.status(), 400);
}

/// <https://github.com/open-telemetry/opentelemetry-rust/issues/3598>
#[tokio::test]
async fn empty_values_are_legal() {
    let rig = Rig::start().await;
    let body = r#"{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"eventName":"e","body":{}}]}]}]}"#;
    rig.post("/v1/logs", &[JSON], body).await;
    assert_eq!((rig.names(), rig.last().get("body")), (vec!["e".to_owned()], Some(&Value::Null)));
    assert_eq!(stored(r#"{"arrayValue":{}}"#).await, json!([]));
    assert_eq!(stored(r#"{"kvlistValue":{}}"#).await, json!({}));
}

/// <https://github.com/open-telemetry/opentelemetry-rust/pull/3682>
#[tokio::test]
async fn null_is_unset_and_a_double_may_be_a_word() {
    assert_eq!(stored(r#"{"doubleValue":null}"#).await, Value::Null);
    assert_eq!(stored(r#"{"doubleValue":"NaN"}"#).await, "NaN");
    assert_eq!(stored(r#"{"doubleValue":"-Infinity"}"#).await, "-Infinity");
    assert_eq!(stored(r#"{"doubleValue":"1.5"}"#).await, 1.5);
    let span = Rig::start().await.json_span(r#""parentSpanId":null,"attributes":null,"flags":"1","status":null"#).await;
    assert_eq!((span.get("parent_id"), &span["attributes"]), (None, &json!({})));
}

/// <https://github.com/open-telemetry/opentelemetry-rust/issues/3527>
#[tokio::test]
async fn a_points_value_is_kept() {
    let rig = Rig::start().await;
    let body = r#"{"resourceMetrics":[{"scopeMetrics":[{"metrics":[{"name":"m",
        "sum":{"aggregationTemporality":2,"dataPoints":[{"asInt":"7"},{"asInt":-7},{"asDouble":0.5}]}}]}]}]}"#;
    rig.post("/v1/metrics", &[JSON], body).await;
    let values: Value = rig.last()["points"].as_array().unwrap().iter().map(|point| point["value"].clone()).collect();
    assert_eq!((values, &rig.last()["temporality"]), (json!([7, -7, 0.5]), &json!("cumulative")));
}

/// <https://github.com/NOFireAI/ravel/issues/115>
#[tokio::test]
async fn every_gzip_member_is_inflated_within_the_cap() {
    let rig = Rig::with(Config { cap: 10_000, ..Config::default() }).await;
    let members = [gzip(&batch([span(1)])), gzip(&batch([span(2)]))].concat();
    assert_eq!(rig.post("/v1/traces", &[PROTOBUF, GZIP], members).await.status(), 200);

    let large = gzip(&batch([Span { name: "a".repeat(100_000), ..span(3) }]));
    assert!(large.len() < 10_000);
    assert_eq!(rig.post("/v1/traces", &[PROTOBUF, GZIP], large).await.status(), 413);
    assert_eq!(rig.post("/v1/traces", &[PROTOBUF, ("content-encoding", "br")], batch([span(4)])).await.status(), 415);
    assert_eq!(rig.names(), ["1", "2"]);
}

#[tokio::test]
async fn spans_under_old_keys_are_stored_and_under_unknown_ones_refused() {
    let spans = json!([{"traceId": "ab".repeat(16), "spanId": "cd".repeat(8), "name": "s"}]);
    let library = json!({"instrumentationLibrary": {"name": "old"}, "spans": spans});
    for export in [
        json!({"batches": [{"scopeSpans": [library]}]}),
        json!({"resource_spans": [{"instrumentation_library_spans": [library]}], "future": [{}]}),
        json!({"resourceSpans": [{"scopeSpans": [library], "instrumentationLibrarySpans": [library]}]}),
    ] {
        let rig = Rig::start().await;
        assert_eq!(rig.post("/v1/traces", &[JSON], export.to_string()).await.status(), 200);
        assert_eq!((rig.names(), &rig.last()["scope"]["name"]), (vec!["s".to_owned()], &json!("old")));
    }
    for (export, status) in [
        (json!({"data": [{"spans": spans}]}), 400),
        (json!({"resourceSpans": [{"spans": spans}]}), 400),
        (json!({"resourceSpans": [{"resource": {}, "schemaUrl": "{}"}]}), 200),
    ] {
        assert_eq!(Rig::start().await.post("/v1/traces", &[JSON], export.to_string()).await.status(), status);
    }
}
