//! The properties that the targets in `fuzz/` check. Each function takes any bytes, and panics if its property fails.
//!
//! This file drives the protocols from above, as the tests do. Nothing in the crate uses it.

use std::sync::Arc;

use http::{Request, Response};
use parking_lot::Mutex;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::a2a::{A2a, SignedCards};
use crate::caller::Caller;
use crate::content::{Capture, Content};
use crate::mcp::Mcp;
use crate::observer::{
    Admitted, Call, CallId, Card, Commit, Context, Elicitation, Observer, Opaque, Receipt, Refused, Reply, Treatment,
};
pub use crate::otlp::fuzz::otlp_json;
use crate::recorder::{Recorder, Reported};
use crate::relay::{End, Protocol, sse};

/// The recording cap. It is small, so that short inputs exceed it too.
const CAP: usize = 400;

/// The events of a stream do not depend on how it is cut into pieces.
pub fn sse(stream: &[u8]) {
    let events = |size| {
        let mut parser = sse::Parser::new(CAP / 10);
        let mut events = Vec::new();
        for piece in stream.chunks(size) {
            parser.feed(piece, |event| events.push(format!("{event:?}")));
        }
        events
    };
    assert_eq!(events(1 + stream.len() % 7), events(usize::MAX));
}

/// `lines` are a request and its reply in turn. No call is forwarded unreported, and each that is reported is closed.
pub fn json_rpc(lines: &[u8]) {
    converse(Mcp::new(), "tools/call", lines);
    converse(A2a::new(SignedCards::default()), "SendMessage", lines);
}

fn converse(protocol: impl Protocol, method: &str, lines: &[u8]) {
    let calls = Arc::new(ClosedCalls::default());
    let recorder = Recorder { observer: calls.clone(), cap: CAP };
    let request = Request::post("/").header("mcp-session-id", "s").header("content-type", "application/json").body(());
    let (head, ()) = request.expect("it is valid").into_parts();
    let mut lines = lines.split(|&byte| byte == b'\n');
    while let Some(request) = lines.next() {
        let mut exchange = protocol.begin(&head, Caller::default(), &recorder);
        let reported = captured(request, |content| exchange.request(&head, content));
        let is_call = serde_json::from_slice::<Value>(request).is_ok_and(|request| request["method"] == method);
        assert!(!is_call || reported != Ok(Reported::Nothing));
        exchange.reply(&mut Response::new(()).into_parts().0);
        captured(lines.next().unwrap_or_default(), |content| exchange.body(content));
        exchange.end(End::Complete);
    }
    drop(protocol);
    assert!(calls.0.lock().iter().all(|is_closed| *is_closed));
}

fn captured<T>(bytes: &[u8], read: impl FnOnce(Content<'_>) -> T) -> T {
    let mut capture = Capture::new(CAP);
    capture.push(bytes);
    read(capture.finish())
}

/// An observer that keeps, for each call, whether it has had a result.
#[derive(Default)]
struct ClosedCalls(Mutex<Vec<bool>>);

impl Observer for ClosedCalls {
    fn call(&self, _: &Call<'_>) -> Result<Admitted, Refused> {
        let mut calls = self.0.lock();
        calls.push(false);
        Ok(Admitted { id: CallId(calls.len() as u64 - 1), treatment: Treatment::Relay, receipt: None })
    }

    fn result(&self, CallId(id): CallId, _: Option<Receipt>, reply: &Reply<'_>) {
        let was_closed = std::mem::replace(&mut self.0.lock()[id as usize], true);
        assert!(!was_closed || reply.late);
    }

    fn opaque(&self, _: &Opaque<'_>) -> Result<(), Refused> {
        Ok(())
    }

    fn tools(&self, _: &Context<'_>, _: &RawValue) {}

    fn elicited(&self, _: &Elicitation<'_>) {}

    fn card(&self, _: &Card<'_>) {}

    fn committed(&self) -> Commit<'_> {
        Box::pin(async { Ok(()) })
    }
}
