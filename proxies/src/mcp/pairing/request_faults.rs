//! What faults do to a client's messages before the server gets them.

use std::time::Duration;

use serde_json::Value;
use serde_json::value::RawValue;
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::Pairing;
use crate::content::Content;
use crate::fault::delayed::Delay;
use crate::fault::{DUPLICATE_TIMEOUT, Fault, InjectedError, Interference, ReplyShape};
use crate::json;
use crate::jsonrpc::{self, Id};
use crate::mcp::ledger::TrackedCall;
use crate::mcp::session::{Awaited, Pending, Route, Submission};
use crate::mcp::shape;
use crate::observer::Reply;
use crate::table::Key;

/// What the transport must do with a body or line whose calls have faults. In a batch, each fault hits only its call.
pub(in crate::mcp) struct FaultEffect {
    /// What the server gets.
    pub(in crate::mcp) remainder: Remainder,
    /// How long to wait before the remainder is forwarded.
    pub(in crate::mcp) delay: Duration,
    /// The relay's own responses to the calls that were taken out.
    pub(in crate::mcp) answers: Option<String>,
    /// How long to wait before those responses are sent.
    pub(in crate::mcp) hold: Duration,
}

/// What is left of a body or line for the server, once the intercepted calls have been taken out.
pub(in crate::mcp) enum Remainder {
    All,
    Part(String),
    Nothing,
}

impl Pairing {
    /// Closes every call of `submission` if one of them has an error that `fails_all`, as a closed connection does.
    ///
    /// Gives that error, and a JSON-RPC error response for each request in `content`.
    pub(in crate::mcp) fn reject_all(
        &self,
        content: Content<'_>,
        submission: Submission,
        fails_all: fn(&InjectedError) -> bool,
    ) -> Option<(InjectedError, String)> {
        let mut session = self.session.lock();
        let error = session.faults(submission).find_map(|fault| match fault {
            Fault::Intercept(ReplyShape::Error(error)) if fails_all(error) => Some(error.clone()),
            _ => None,
        })?;
        let rpc_error = error.rpc_error();
        session.abandon(|pending| pending.submission == submission, Reply::injected(error.seen(Some(&rpc_error))));
        Some((error, jsonrpc::errors(content, &rpc_error).unwrap_or_default()))
    }

    /// Applies the faults that hit single calls of `submission`.
    ///
    /// `send_copy` is given the second copy of a duplicated call. It returns a delay that sends it when awaited.
    pub(in crate::mcp) fn apply_faults(
        &self,
        content: Content<'_>,
        submission: Submission,
        send_copy: impl Fn(String) -> Delay,
    ) -> FaultEffect {
        let mut kept = Vec::new();
        let mut answers = Vec::new();
        let mut delay = Duration::ZERO;
        let mut hold = Duration::ZERO;
        for (position, message) in jsonrpc::split(content.bytes).into_iter().enumerate() {
            let mut session = self.session.lock();
            let Some((tracked, route)) = session.call_at(submission, position) else {
                kept.push(message.get());
                continue;
            };
            match tracked.call.fault().cloned() {
                Some(Fault::Intercept(shape)) => {
                    let tool = tracked.tool;
                    drop(session);
                    answers.push(self.intercept(message, &shape, tool, submission, position));
                    if let ReplyShape::Error(error) = &shape {
                        hold = hold.max(error.hold());
                    }
                    continue;
                }
                // A call in several rounds is delayed only in its first.
                Some(Fault::Forward(Interference::DelayRequest(_))) if tracked.continued => {}
                Some(Fault::Forward(Interference::DelayRequest(wait))) => delay = delay.max(wait),
                Some(Fault::Forward(Interference::RepeatRequest)) => {
                    // A session may use an id only once.
                    let id = json::raw(&format!("duplicate-{}-{submission}", tracked.call.id().0));
                    let copy = send_copy(json::with(message, [("id", &*id)]).get().to_owned());
                    if let Some(awaited) = attach_duplicate(tracked, copy, route) {
                        session.expect(Pending { id: Some(Id::new(&id)), submission, position, route, awaited });
                    }
                }
                // These change only the reply.
                Some(Fault::Forward(
                    Interference::WithholdReply(_) | Interference::CutReply | Interference::RewriteResult(_),
                ))
                | None => {}
            }
            kept.push(message.get());
        }
        let remainder = if answers.is_empty() {
            Remainder::All
        } else {
            jsonrpc::join(content, &kept).map_or(Remainder::Nothing, Remainder::Part)
        };
        FaultEffect { remainder, delay, answers: jsonrpc::join(content, &answers), hold }
    }

    /// Closes the call that `request` makes without forwarding it, and gives the relay's own response to it.
    fn intercept(
        &self,
        request: &RawValue,
        shape: &ReplyShape,
        tool: Key,
        submission: Submission,
        position: usize,
    ) -> String {
        let answer = shape::write(shape, self.output_schema(tool).as_ref());
        let (Ok(written) | Err(written)) = &answer;
        let is_this_call = |pending: &Pending| pending.submission == submission && pending.position == position;
        self.session.lock().abandon(is_this_call, Reply::injected(shape.seen(written)));
        let [id] = json::fields(Some(request), ["id"]);
        jsonrpc::response(id.unwrap_or(RawValue::NULL), answer.as_deref().map_err(Box::as_ref))
    }

    /// The `outputSchema` of a tool, as the server last listed it.
    pub(super) fn output_schema(&self, tool: Key) -> Option<Value> {
        let ledger = self.ledger.lock();
        for definition in jsonrpc::split(ledger.tools.as_ref()?.get().as_bytes()) {
            let [name, schema] = json::fields(Some(definition), ["name", "outputSchema"]);
            if json::string(name).is_some_and(|name| Key::of(name) == tool)
                && let Some(schema) = schema
                && let Ok(schema) = serde_json::from_str(schema.get())
            {
                return Some(schema);
            }
        }
        None
    }
}

/// Makes the reply to `tracked` wait until its second copy has been sent and answered.
///
/// On a shared stream the copy's answer arrives among the others. The session must then expect it, as returned here.
fn attach_duplicate(tracked: &mut TrackedCall, send_copy: Delay, route: Route) -> Option<Awaited> {
    if route == Route::Own {
        tracked.duplicate = Some(send_copy);
        return None;
    }
    let (on_answer, answered) = oneshot::channel();
    tracked.duplicate = Some(Box::pin(async {
        send_copy.await;
        let _ = timeout(DUPLICATE_TIMEOUT, answered).await;
    }));
    Some(Awaited::Duplicate(on_answer))
}
