//! How many spans the OTLP receiver stores in a second of CPU.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::path::Path;

use anyhow::ensure;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::common::v1::{AnyValue, InstrumentationScope, KeyValue};
use opentelemetry_proto::tonic::resource::v1::Resource;
use opentelemetry_proto::tonic::trace::v1::{ResourceSpans, ScopeSpans, Span};
use prost::Message;
use seamline_core::record::Body;
use seamline_evidence::keys::random;
use serde_json::json;

use crate::endurance::read_through;
use crate::load::PROSE;
use crate::proxy::{Kind, Proxy};

/// As the SDKs send them.
const BATCH: usize = 512;
const BATCHES: usize = 1000;

pub(crate) fn export(folder: &Path, _: u16) -> anyhow::Result<String> {
    let receiver = Proxy::start(Kind::Seamline("otlp"), folder, 0)?;
    let mut socket = BufReader::new(TcpStream::connect(("127.0.0.1", receiver.port))?);
    let (before, mut bytes) = (receiver.cpu_time()?, 0);
    for number in 0..BATCHES {
        let (body, mut status) = (batch(number).encode_to_vec(), String::new());
        let head = format!("content-type: application/x-protobuf\r\ncontent-length: {}", body.len());
        let head = format!("POST /v1/traces HTTP/1.1\r\nhost: localhost\r\n{head}\r\n\r\n");
        socket.get_mut().write_all(&[head.as_bytes(), &body].concat())?;
        socket.read_line(&mut status)?;
        ensure!(status.contains("200"), "{status}");
        read_through(&mut socket, "\r\n\r\n")?;
        bytes += body.len();
    }
    let (seconds, peak) = ((receiver.cpu_time()? - before).as_secs_f64(), receiver.mebibytes("VmHWM")?);
    let mut spans = 0;
    receiver.stop(|line| {
        spans += usize::from(matches!(line.record.entry.body, Body::Span(_)) && line.text.contains("[email:"));
    })?;
    ensure!(spans == BATCH * BATCHES, "{spans} spans were recorded");
    Ok(format!("{:.0} spans of {} bytes a CPU second, in {peak:.1} MiB", spans as f64 / seconds, bytes / spans))
}

fn batch(number: usize) -> ExportTraceServiceRequest {
    let scope = InstrumentationScope { name: "support.tools".into(), ..Default::default() };
    let spans = (number * BATCH..).take(BATCH).map(span).collect();
    let resource = Resource { attributes: vec![attribute("service.name", "support-agent")], ..Default::default() };
    let scope_spans = vec![ScopeSpans { scope: Some(scope), spans, ..Default::default() }];
    ExportTraceServiceRequest {
        resource_spans: vec![ResourceSpans { resource: Some(resource), scope_spans, ..Default::default() }],
    }
}

/// A tool call in the GenAI conventions, with one e-mail address in the JSON of its arguments.
fn span(n: usize) -> Span {
    let args = json!({ "order_id": format!("A-{n}"), "amount": 42.5, "email": format!("customer.{n}@example.com") });
    let start = 1_790_000_000_000_000_000 + n as u64 * 1_000_000;
    Span {
        trace_id: random::<16>().into(),
        span_id: random::<8>().into(),
        parent_span_id: random::<8>().into(),
        name: "execute_tool refund".into(),
        start_time_unix_nano: start,
        end_time_unix_nano: start + 250_000,
        attributes: vec![
            attribute("gen_ai.operation.name", "execute_tool"),
            attribute("gen_ai.tool.name", "refund"),
            attribute("gen_ai.tool.call.id", &format!("call_{}", hex::encode(random::<8>()))),
            attribute("gen_ai.tool.call.arguments", &args.to_string()),
            attribute("gen_ai.tool.call.result", &PROSE.repeat(5)[n % 40..][..690]),
        ],
        ..Default::default()
    }
}

fn attribute(key: &str, text: &str) -> KeyValue {
    KeyValue {
        key: key.into(),
        value: Some(AnyValue { value: Some(Value::StringValue(text.into())) }),
        ..Default::default()
    }
}
