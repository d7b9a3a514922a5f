//! Each fault on each protocol: what the upstream got, what the client got, and what was recorded.

mod a2a;
mod mcp;
mod rest;
mod shared;

use std::time::Duration;

use http_body_util::BodyExt;
use hyper::body::Incoming;
use seamline_proxies::fault::{Fault, Rewrite};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::relay::rig::soon;

/// Longer than any test, so only a shutdown ends it.
const FOR_EVER: Duration = Duration::from_secs(3600);
const A_MOMENT: Duration = Duration::from_millis(20);

const TOOL_ERROR: Fault = Fault::ToolError { message: None };
const PROTOCOL_ERROR: Fault = Fault::ProtocolError { code: None, message: None };
const TIMEOUT: Fault = Fault::Timeout { hold: Duration::ZERO };
const LOSE_REPLY: Fault = Fault::LoseReply { hold: Duration::ZERO };
const FAKE_SUCCESS: Fault = Fault::FakeSuccess { result: None };
const DENY: Fault = Fault::Deny { message: None };
const THROTTLE: Fault =
    Fault::HttpStatus { status: Some(429), retry_after: Some(Duration::from_millis(1500)), message: None };

fn raw(json: &str) -> Box<RawValue> {
    RawValue::from_string(json.to_owned()).unwrap()
}

fn replace(json: &str) -> Fault {
    Fault::RewriteResult(Rewrite::Replace(raw(json)))
}

fn patch(json: &str) -> Fault {
    Fault::RewriteResult(Rewrite::Patch(raw(json)))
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
