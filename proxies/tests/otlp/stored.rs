//! The JSON that the sink is given.

use opentelemetry_proto::tonic::collector::logs::v1::ExportLogsServiceRequest;
use opentelemetry_proto::tonic::common::v1::any_value::Value::{
    ArrayValue, BoolValue, BytesValue, DoubleValue, IntValue, KvlistValue, StringValue,
};
use opentelemetry_proto::tonic::common::v1::{self as common, AnyValue};
use opentelemetry_proto::tonic::logs::v1::{LogRecord, ResourceLogs, ScopeLogs};
use opentelemetry_proto::tonic::trace::v1::span::{Event, Link};
use opentelemetry_proto::tonic::trace::v1::{Span, Status};
use prost::Message;
use serde_json::json;

use crate::otlp::rig::*;

#[tokio::test]
async fn a_span_is_stored_alike_from_protobuf_and_from_json() {
    let list = ArrayValue(common::ArrayValue { values: vec![AnyValue { value: Some(DoubleValue(42.5)) }] });
    let map = KvlistValue(common::KeyValueList { values: vec![attribute("b", BoolValue(false))] });
    let span = Span {
        parent_span_id: vec![2; 8],
        kind: 3,
        start_time_unix_nano: 1_798_000_000_000_000_001,
        end_time_unix_nano: u64::MAX,
        status: Some(Status { code: 2, message: "no".into() }),
        attributes: vec![
            attribute("i", IntValue(i64::MIN)),
            attribute("l", list),
            attribute("m", map),
            attribute("text", BytesValue(b"a@b".into())),
            attribute("binary", BytesValue(vec![0xff])),
        ],
        dropped_attributes_count: 1,
        events: vec![Event {
            name: "e".into(),
            attributes: vec![attribute("s", StringValue("\"".into()))],
            ..Event::default()
        }],
        links: vec![Link { trace_id: vec![3; 16], span_id: b"too long for an id".into(), ..Link::default() }],
        ..span(1)
    };
    let rig = Rig::start().await;
    rig.export(batch([span])).await;
    let twin = Rig::start().await;
    twin.json_span(
        r#""endTimeUnixNano":"18446744073709551615","name":"1","parentSpanId":"0202020202020202","kind":3,
        "startTimeUnixNano":1798000000000000001,"status":{"code":2,"message":"no"},"future":{"a":[1]},
        "attributes":[{"key":"i","value":{"intValue":"-9223372036854775808"}},
          {"key":"l","value":{"arrayValue":{"values":[{"doubleValue":42.5}]}}},
          {"value":{"kvlistValue":{"values":[{"key":"b","value":{"boolValue":false}}]}},"key":"m"},
          {"key":"text","value":{"bytesValue":"YUBi"}},{"key":"binary","value":{"bytesValue":"_w"}}],
        "droppedAttributesCount":1,"events":[{"name":"e","attributes":[{"key":"s","value":{"stringValue":"\""}}]}],
        "links":[{"traceId":"03030303030303030303030303030303"}]"#,
    )
    .await;

    let expected = concat!(
        r#"{"parent_id":"0202020202020202","name":"1","kind":"client","start_ns":1798000000000000001,"#,
        r#""end_ns":18446744073709551615,"status":{"code":"error","message":"no"},"attributes":{"#,
        r#""i":-9223372036854775808,"l":[42.5],"m":{"b":false},"text":"a@b","binary":{"bytes":"/w=="}},"#,
        r#""dropped_attributes":1,"events":[{"time_ns":0,"name":"e","attributes":{"s":"\""}}],"#,
        r#""links":[{"trace_id":"03030303030303030303030303030303","span_id":null,"attributes":{}}],"#,
        r#""scope":{"name":""},"resource":{}}"#,
    );
    for stored in [&rig.stored()[0], &twin.stored()[0]] {
        assert_eq!((&*stored.ids, &*stored.text), ("abababababababababababababababab-0101010101010101", expected));
    }
}

#[tokio::test]
async fn what_protobufs_own_printer_writes_is_read() {
    let rig = Rig::start().await;
    let body = r#"{"resource_spans":[{"scope_spans":[{"scope":{"name":"s"},"spans":[{"kind":"SPAN_KIND_SERVER",
        "trace_id":"q6urq6urq6urq6urq6urqw==","span_id":"AQEBAQEBAQE=","status":{"code":"STATUS_CODE_ERROR"}}]}]}]}"#;
    rig.post("/v1/traces", &[JSON], body).await;
    assert_eq!(rig.stored()[0].ids, "abababababababababababababababab-0101010101010101");
    let span = rig.last();
    assert_eq!([&span["kind"], &span["status"]["code"], &span["scope"]["name"]], ["server", "error", "s"]);
}

#[tokio::test]
async fn an_attribute_may_nest_as_deeply_as_the_manual_says() {
    let nest = |inner, _| json!({ "kvlistValue": { "values": [{ "key": "k", "value": inner }] } });
    let value = (0..25).fold(json!({ "intValue": 7 }), nest);
    let events = format!(r#""events":[{{"attributes":[{{"key":"k","value":{value}}}]}}]"#);
    let span = Rig::start().await.json_span(&events).await;
    assert_eq!(span["events"][0]["attributes"].pointer(&"/k".repeat(26)), Some(&json!(7)));
}

#[tokio::test]
async fn half_an_emoji_is_replaced() {
    assert_eq!(Rig::start().await.json_span(r#""name":"\ud83d\ude00 \ud83d""#).await["name"], "😀 \u{fffd}");
}

#[tokio::test]
async fn equal_log_records_are_kept_but_a_batch_sent_again_is_not() {
    let body = Some(AnyValue { value: Some(StringValue("hi".into())) });
    let log = LogRecord { trace_id: vec![1; 16], observed_time_unix_nano: 7, body, ..LogRecord::default() };
    let scope_logs = vec![ScopeLogs { log_records: vec![log.clone(), log], ..ScopeLogs::default() }];
    let export = ExportLogsServiceRequest { resource_logs: vec![ResourceLogs { scope_logs, ..Default::default() }] };
    let rig = Rig::start().await;
    for _ in 0..2 {
        assert_eq!(rig.post("/v1/logs", &[PROTOBUF], export.encode_to_vec()).await.status(), 200);
    }
    assert_eq!((rig.stored().len(), &rig.stored()[0].ids), (2, &"01".repeat(16)));
    assert_eq!((&rig.last()["body"], &rig.last()["time_ns"]), (&json!("hi"), &json!(7)));
}

#[tokio::test]
async fn each_kind_of_distribution_keeps_its_totals() {
    let rig = Rig::start().await;
    for kind in ["histogram", "exponentialHistogram", "summary"] {
        let point = json!({ "count": "3", "sum": 4.5, "bucketCounts": ["1", 2], "explicitBounds": [2],
            "attributes": [{ "key": "a", "value": { "intValue": 1 } }] });
        let metrics = json!([{ "name": "m", kind: { "dataPoints": [point] } }]);
        let body = json!({ "resourceMetrics": [{ "scopeMetrics": [{ "metrics": metrics }] }] });
        rig.post("/v1/metrics", &[JSON], body.to_string()).await;
        let point = &rig.last()["points"][0];
        assert_eq!(json!([point["count"], point["sum"], point["attributes"]]), json!([3, 4.5, { "a": 1 }]), "{kind}");
    }
    assert!(rig.stored()[0].text.contains(r#""bounds":[2.0],"buckets":[1,2]"#));
}
