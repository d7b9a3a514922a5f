//! Each fault on each protocol: what the upstream got, what the client got, and what was recorded.

mod a2a;
mod mcp;
mod rest;
mod shared;

use std::time::Duration;

use http_body_util::BodyExt;
use hyper::body::Incoming;
use seamline_core::fault::FaultKind::{self, *};
use seamline_proxies::fault::{Fault, FaultSettings};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::relay::rig::soon;

/// Longer than any test, so only a shutdown ends it.
const FOR_EVER: Duration = Duration::from_secs(3600);
const A_MOMENT: Duration = Duration::from_millis(20);

fn fault_with(kind: FaultKind, settings: FaultSettings) -> Fault {
    Fault::new(kind, settings).unwrap()
}

/// A fault with its default settings.
fn plain(kind: FaultKind) -> Fault {
    fault_with(kind, FaultSettings::default())
}

fn saying(kind: FaultKind, message: &str) -> Fault {
    fault_with(kind, FaultSettings { message: Some(message.into()), ..Default::default() })
}

fn lasting(kind: FaultKind, duration: Duration) -> Fault {
    fault_with(kind, FaultSettings { duration: Some(duration), ..Default::default() })
}

fn throttle() -> Fault {
    let retry_after = Some(Duration::from_millis(1500));
    fault_with(HttpStatus, FaultSettings { status: Some(429), retry_after, ..Default::default() })
}

fn raw(json: &str) -> Box<RawValue> {
    RawValue::from_string(json.to_owned()).unwrap()
}

fn replace(json: &str) -> Fault {
    fault_with(RewriteResult, FaultSettings { result: Some(raw(json)), ..Default::default() })
}

fn patch(json: &str) -> Fault {
    fault_with(RewriteResult, FaultSettings { patch: Some(raw(json)), ..Default::default() })
}

fn parsed(bytes: impl AsRef<[u8]>) -> Value {
    serde_json::from_slice(bytes.as_ref()).unwrap()
}

/// The JSON-RPC error that a fault answers with.
fn error(id: u32, message: &str) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{{"code":-32603,"message":"{message}"}}}}"#)
}

fn event(json: &str) -> String {
    format!("event: message\ndata: {json}\n\n")
}

/// What arrived of a body before its connection broke.
async fn until_broken(mut body: Incoming) -> String {
    let mut got = Vec::new();
    while let Ok(frame) = soon(body.frame()).await.expect("the body ended well") {
        got.extend(frame.into_data().unwrap());
    }
    String::from_utf8(got).unwrap()
}
