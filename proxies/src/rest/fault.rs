//! How the replies that faults make up are written for a plain HTTP API.

use std::borrow::Cow;

use http::StatusCode;
use serde_json::json;
use serde_json::value::RawValue;

use crate::fault::{Fault, InjectedError, ReplyShape};
use crate::json;
use crate::observer::{Outcome, Reply};
use crate::recorder::OpenCall;
use crate::relay::{HeldRequest, LocalReply, Plan};

/// The plan for `call`, if it has a fault. A call that the fault keeps from the upstream is taken and closed.
pub(super) fn plan(call: &mut Option<OpenCall>, request: &HeldRequest<'_>) -> Option<Plan> {
    let shape = match call.as_ref()?.fault()? {
        Fault::Forward(interference) => {
            return Some(Plan::interfering(interference, request, |error| failure(error).0));
        }
        Fault::Intercept(shape) => shape.clone(),
    };
    let (answer, written) = match &shape {
        ReplyShape::Success { result } => success(result.clone()),
        ReplyShape::ToolFailure { message } => {
            failure(&InjectedError::http(StatusCode::INTERNAL_SERVER_ERROR, message.clone()))
        }
        ReplyShape::Error(error) => failure(error),
    };
    let mut seen = shape.seen(&written);
    // A plain HTTP API has no protocol below the tool, so any error status is the tool's own.
    if seen.outcome == Outcome::ProtocolError {
        seen.outcome = Outcome::ToolError;
    }
    call.take()?.answer(Reply::injected(seen));
    Some(Plan::Respond(answer))
}

/// The body that would be recorded as `result`. A JSON string stands for its plain text.
pub(super) fn body(result: &RawValue) -> Cow<'_, str> {
    json::string(Some(result)).unwrap_or(result.get().into())
}

/// A 200, and its body as it is recorded.
fn success(result: Option<Box<RawValue>>) -> (LocalReply, Box<RawValue>) {
    let result = result.unwrap_or_else(|| json::raw(&json!({ "ok": true })));
    let content_type = if result.get().starts_with('"') { "text/plain; charset=utf-8" } else { "application/json" };
    (LocalReply::new(StatusCode::OK, content_type, body(&result).into_owned()), result)
}

/// The reply that tells of `error`, and its body as it is recorded.
fn failure(error: &InjectedError) -> (LocalReply, Box<RawValue>) {
    let body = json::raw(&json!({ "error": error.message }));
    (LocalReply::failure(error, body.get()), body)
}
