//! Transports, answers, retries and limits.

use std::io::Write;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceResponse;
use opentelemetry_proto::tonic::common::v1::{AnyValue, ArrayValue, any_value};
use opentelemetry_proto::tonic::trace::v1::Span;
use prost::Message;
use seamline_proxies::otlp::Config;
use serde_json::{Value, json};

use crate::otlp::rig::*;

#[tokio::test]
async fn every_transport_delivers() {
    let rig = Rig::start().await;
    let reply = rig.post("/v1/traces", &[PROTOBUF], batch([span(1)])).await;
    assert_eq!((reply.headers()["content-type"].to_str().unwrap(), reply.body().len()), (PROTOBUF.1, 0));

    let mut deflated = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    deflated.write_all(&batch([span(2)])).unwrap();
    rig.post("/v1/traces", &[PROTOBUF, ("content-encoding", "Deflate")], deflated.finish().unwrap()).await;

    let (trailers, body) = rig.grpc(&[], &batch([span(3)])).await;
    assert_eq!((trailers["grpc-status"].to_str().unwrap(), &body[..]), ("0", &[0; 5][..]));
    rig.grpc(&[("grpc-encoding", "gzip")], &gzip(&batch([span(4)]))).await;

    let saved = format!("\u{feff}{}\r\n", json_batch(&format!("{{{},\r\n\"name\":\"5\"}}", IDS.replace("01", "05"))));
    rig.post("/v1/traces", &[("content-type", "Application/JSON; charset=utf-8")], saved).await;
    assert_eq!(rig.names(), ["1", "2", "3", "4", "5"]);
}

#[tokio::test]
async fn an_empty_export_succeeds() {
    let rig = Rig::start().await;
    assert_eq!(rig.export("").await, 200);
    assert_eq!(rig.post("/v1/logs", &[JSON], "{}").await.status(), 200);
    assert!(rig.stored().is_empty() && rig.sink.opaque.lock().is_empty());
}

#[tokio::test]
async fn the_path_is_found_wherever_the_exporter_appended_it() {
    let rig = Rig::start().await;
    let targets = [
        "/v1/traces?seamline_episode=e%201",
        "/?seamline_episode=e%201/v1/traces",
        "/?a=b&seamline_episode=e%201//v1/traces",
        "/otel//v1/traces/?seamline_episode=e%201",
        "/seamline-episode/e%201/v1/traces",
    ];
    for (number, target) in (1..).zip(targets) {
        assert_eq!(rig.post(target, &[PROTOBUF], batch([span(number)])).await.status(), 200, "{target}");
        assert_eq!(rig.stored()[usize::from(number) - 1].episode, json!([null, "e 1", null]), "{target}");
    }
    assert_eq!(rig.post("/v1/profiles", &[PROTOBUF], "").await.status(), 404);
}

#[tokio::test]
async fn a_span_names_its_episode_before_its_resource_does() {
    let rig = Rig::start().await;
    let named = |id| format!(r#""attributes":[{{"key":"seamline.episode","value":{{"stringValue":"{id}"}}}}]"#);
    let spans = format!(r#"{{{IDS},{}}},{{{}}}"#, named("own"), IDS.replace("01", "02"));
    let body = json_batch(&spans).replacen("[{", &format!(r#"[{{"resource":{{{}}},"#, named("shared")), 1);
    rig.post("/v1/traces", &[JSON, ("Seamline-Episode", "head")], body).await;
    let episodes: Value = rig.stored().into_iter().map(|span| span.episode).collect();
    assert_eq!(episodes, json!([["head", null, "own"], ["head", null, "shared"]]));
}

#[tokio::test]
async fn a_duplicate_is_dropped_unless_it_is_of_another_episode() {
    let rig = Rig::start().await;
    assert_eq!(rig.export(batch([span(1), span(1)])).await, 200);
    assert_eq!(rig.export(batch([span(1), span(2), Span { trace_id: vec![1; 16], ..span(1) }])).await, 200);
    rig.post("/v1/traces?seamline_episode=next", &[PROTOBUF], batch([span(2)])).await;
    assert_eq!(rig.names(), ["1", "2", "1", "2"]);
}

#[tokio::test]
async fn a_refused_span_is_asked_for_again_and_then_stored_once() {
    let rig = Rig::start().await;
    let export = batch([span(1), span(2)]);
    rig.sink.room.store(1, Relaxed);
    assert_eq!(rig.export(export.clone()).await, 503);
    assert_eq!(rig.grpc(&[], &export).await.0["grpc-status"], "14");
    rig.sink.room.store(9, Relaxed);
    assert_eq!(rig.export(export).await, 200);
    assert_eq!(rig.names(), ["1", "2"]);
}

#[tokio::test]
async fn spans_of_a_failed_commit_do_not_count_as_seen() {
    let rig = Rig::start().await;
    rig.sink.broken.store(true, Relaxed);
    assert_eq!(rig.export(batch([span(1)])).await, 503);
    rig.sink.broken.store(false, Relaxed);
    assert_eq!(rig.export(batch([span(1)])).await, 200);
    assert_eq!(rig.names(), ["1"]);
}

#[tokio::test]
async fn success_waits_for_the_commit() {
    let rig = Rig::start().await;
    let slow_disk = rig.sink.disk.lock().await;
    let mut export = std::pin::pin!(rig.export(batch([span(1)])));
    assert!(tokio::time::timeout(Duration::from_millis(300), &mut export).await.is_err());
    drop(slow_disk);
    assert_eq!(export.await, 200);
}

#[tokio::test]
async fn a_bad_span_costs_only_itself() {
    let rig = Rig::start().await;
    let nest = |inner, _| any_value::Value::ArrayValue(ArrayValue { values: vec![AnyValue { value: Some(inner) }] });
    let deep = attribute("deep", (0..60).fold(any_value::Value::IntValue(1), nest));
    let spans =
        [Span { trace_id: vec![1, 2], ..span(1) }, span(0), Span { attributes: vec![deep], ..span(2) }, span(3)];
    let reply = rig.post("/v1/traces", &[PROTOBUF], batch(spans)).await;
    let partial = ExportTraceServiceResponse::decode(reply.into_body()).unwrap().partial_success.unwrap();
    assert_eq!((partial.rejected_spans, rig.names()), (3, vec!["3".to_owned()]));
    assert!(rig.sink.opaque.lock()[0].starts_with("3 of 4 items were rejected"));

    let reply = rig.post("/v1/traces", &[JSON], json_batch(r#"{"traceId":"xyz","spanId":"0101010101010101"}"#)).await;
    assert_eq!(serde_json::from_slice::<Value>(reply.body()).unwrap()["partialSuccess"]["rejectedSpans"], "1");
}

#[tokio::test]
async fn what_cannot_be_read_is_reported_without_being_quoted() {
    let rig = Rig::start().await;
    let deep = r#"{"arrayValue":{"values":["#.repeat(10_000);
    let deep = json_batch(&format!(r#"{{"attributes":[{{"value":{deep}"#));
    for (headers, body, status) in [
        (&[PROTOBUF][..], "ada@example.com", 400),
        (&[JSON], r#"{"resourceSpans":"ada@example.com"}"#, 400),
        (&[JSON], &deep, 400),
        (&[PROTOBUF, GZIP], "ada@example.com", 400),
        (&[("content-type", "text/plain")], "ada@example.com", 415),
    ] {
        assert_eq!(rig.post("/v1/traces", headers, body.to_owned()).await.status(), status);
        assert!(!rig.sink.opaque.lock().pop().unwrap().contains("ada"));
    }
    let status: Value = serde_json::from_slice(rig.post("/v1/logs", &[JSON], "{\n[").await.body()).unwrap();
    assert!(status["code"] == 3 && status["message"].as_str().unwrap().contains("line 2"), "{status}");
    assert_eq!(rig.grpc(&[], b"\xff").await.0["grpc-status"], "3");
    assert_eq!(rig.grpc(&[("grpc-encoding", "snappy")], b"").await.0["grpc-status"], "12");
}

#[tokio::test]
async fn an_export_may_reach_the_cap_and_not_pass_it() {
    let export = batch([span(1)]);
    let rig = Rig::with(Config { cap: export.len(), ..Config::default() }).await;
    assert_eq!(rig.export(export).await, 200);
    assert_eq!(rig.export(batch([span(10)])).await, 413);
    assert_eq!(rig.grpc(&[], &batch([span(10)])).await.0["grpc-status"], "8");
    assert_eq!((rig.stored().len(), rig.sink.opaque.lock().len()), (1, 2));
}
