//! Faults as a plain HTTP API shows them.

use std::borrow::Cow;

use http::StatusCode;
use serde_json::json;
use serde_json::value::RawValue;

use crate::fault::Fault;
use crate::json;
use crate::observer::{Outcome, Reply, Seen};
use crate::recorder::OpenCall;
use crate::relay::{Answer, Held, Plan};

/// Takes `call` and closes it, unless its fault forwards it.
pub(super) fn plan(call: &mut Option<OpenCall>, request: &Held<'_>) -> Option<Plan> {
    let fault = call.as_ref()?.fault()?.clone();
    let error = json::raw(&json!({ "error": fault.message() }));
    if let Some(plan) = Plan::forwarding(&fault, request, || Answer::failure(&fault, error.get())) {
        return Some(plan);
    }
    let acknowledgement = json::raw(&json!({ "ok": true }));
    let (answer, seen) = match &fault {
        Fault::FakeSuccess { result } => {
            let result = result.as_deref().unwrap_or(&acknowledgement);
            let kind = if result.get().starts_with('"') { "text/plain; charset=utf-8" } else { "application/json" };
            (Answer::new(StatusCode::OK, kind, body(result).into_owned()), fault.seen(Some(result)))
        }
        _ => {
            let seen = fault.seen(Some(&error));
            // HTTP has no layer below the tool.
            let outcome = if seen.outcome == Outcome::ProtocolError { Outcome::ToolError } else { seen.outcome };
            (Answer::failure(&fault, error.get()), Seen { outcome, ..seen })
        }
    };
    call.take()?.answer(Reply::injected(seen));
    Some(Plan::Answer(answer))
}

/// The body that is recorded as `result`: a string stands for its text.
pub(super) fn body(result: &RawValue) -> Cow<'_, str> {
    json::string(Some(result)).unwrap_or(result.get().into())
}
