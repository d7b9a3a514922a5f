//! Faults as an agent shows them.

use std::borrow::Cow;

use http::StatusCode;
use serde_json::json;
use serde_json::value::RawValue;

use super::A2aExchange;
use crate::a2a::invented::{self, Invented};
use crate::a2a::message;
use crate::a2a::object::Object;
use crate::a2a::request::{self, Dialect, Operation};
use crate::fault::{Fault, Rewrite};
use crate::observer::{Outcome, Reply, TaskState};
use crate::relay::{Answer, Held, Plan, Then, sse};
use crate::{json, jsonrpc};

impl A2aExchange {
    /// The plan for a handoff with a fault, or for a question about a task that one has touched.
    pub(super) fn inject(&mut self, held: &Held<'_>) -> Option<Plan> {
        let request = request::read(held.head, held.body).ok()??;
        self.id = request.id.map(RawValue::to_owned);
        let Some(fault) = self.call.as_ref().and_then(|call| call.fault()).cloned() else {
            let task = self.tasks.invented(request.task.as_deref().filter(|_| self.operation != Operation::Card)?);
            return Some(task.map_or(Plan::forward(Then::Forge), |task| Plan::Answer(self.recall(&task))));
        };
        if let Some(plan) = Plan::forwarding(&fault, held, || self.failure(&fault).0) {
            self.rewrite = if let Fault::RewriteResult(rewrite) = fault { Some(rewrite) } else { None };
            return Some(plan);
        }

        let call = self.call.take()?;
        let (state, said) = match &fault {
            Fault::ToolError { .. } | Fault::AgentFailure { .. } => (TaskState::Failed, json::raw(fault.message())),
            Fault::FakeSuccess { result } => {
                (TaskState::Completed, result.clone().unwrap_or_else(|| json::raw("Done")))
            }
            _ => {
                let (answer, error) = self.failure(&fault);
                call.answer(Reply::injected(fault.seen(Some(&error))));
                return Some(Plan::Answer(answer));
            }
        };
        let message = Object::new(message::sent(&Object::new(request.params)));
        let seed = format!("{} {}", call.id().0, message.text("messageId").unwrap_or_default());
        let id = |name| message.text(name).map_or_else(|| invented::id(&format!("{name} {seed}")), Cow::into_owned);
        (self.progress.task_id, self.progress.context_id) = (Some(id("taskId")), Some(id("contextId")));
        let task = Invented::new(&self.progress, state, &said);
        call.answer(Reply::injected(fault.seen(Some(&task.recorded()))));
        // A task that the message names is real, and the agent can go on answering for it.
        if message.text("taskId").is_none() {
            self.tasks.invent(task.clone());
        }
        Some(Plan::Answer(self.success(self.tell(&task, self.streams()))))
    }

    /// If the task's `real` result is to be rewritten, forges the reply that brought it.
    pub(super) fn forge(&mut self, real: Option<&RawValue>) -> Option<Box<RawValue>> {
        let state = self.progress.state.filter(|state| state.reply().outcome == Outcome::Ok)?;
        let said = match self.rewrite.take()? {
            Rewrite::Replace(said) => said,
            Rewrite::Patch(patch) => match json::fields(Some(&patch), ["text", "data"]) {
                [None, None] => {
                    let [data] = json::fields(real, ["data"]);
                    json::with(real?, [("data", json::patched(data, &patch))])
                }
                _ => json::patched(Some(real?), &patch),
            },
        };
        let task = Invented::new(&self.progress, state, &said);
        self.forgery = Some(self.tell(&task, self.streamed));
        let seen = task.recorded();
        if state.is_terminal() {
            self.tasks.invent(task);
        }
        Some(seen)
    }

    /// Answers for a task that the agent does not know, or knows otherwise.
    fn recall(&self, task: &Invented) -> Answer {
        if self.operation != Operation::Cancel {
            return self.success(self.tell(task, self.streams()));
        }
        let message = "Task cannot be canceled";
        let details = json!([{
            "@type": "type.googleapis.com/google.rpc.ErrorInfo",
            "reason": "TASK_NOT_CANCELABLE",
            "domain": "a2a-protocol.org",
        }]);
        if self.dialect.is_rpc() {
            return self.success(self.respond(Err(&json::raw(&json!({ "code": -32002, "message": message })))));
        }
        let error = json!({ "code": 400, "status": "FAILED_PRECONDITION", "message": message, "details": details });
        Answer::new(StatusCode::BAD_REQUEST, "application/json", json!({ "error": error }).to_string())
    }

    /// The reply to a request that fails below the agent, and the error in it.
    fn failure(&self, fault: &Fault) -> (Answer, Box<RawValue>) {
        if self.dialect.is_rpc() && matches!(fault, Fault::ProtocolError { .. }) {
            let error = fault.rpc_error();
            let response = self.respond(Err(&error));
            return (self.success(if self.streams() { sse::unnamed(&response) } else { response }), error);
        }
        // Never JSON-RPC: a client that finds such an error in the body does not tell of the status.
        let status = fault.status();
        let error = json!({ "code": status.as_u16(), "status": name_of(status), "message": fault.message() });
        (Answer::failure(fault, json!({ "error": error }).to_string()), json::raw(&error))
    }

    /// The body that tells this request of `task`.
    fn tell(&self, task: &Invented, as_stream: bool) -> String {
        match self.operation {
            _ if as_stream => {
                task.events(self.dialect).iter().map(|event| sse::unnamed(&self.respond(Ok(event)))).collect()
            }
            Operation::Get => self.respond(Ok(&task.task(self.dialect))),
            _ => self.respond(Ok(&task.result(self.dialect))),
        }
    }

    fn respond(&self, answer: jsonrpc::Answer<'_>) -> String {
        match answer {
            Ok(result) if !self.dialect.is_rpc() => result.get().to_owned(),
            _ => jsonrpc::response(self.id.as_deref().unwrap_or(RawValue::NULL), answer),
        }
    }

    fn success(&self, body: String) -> Answer {
        let content_type = match self.dialect {
            _ if self.streams() => "text/event-stream",
            Dialect::Http => "application/a2a+json",
            _ => "application/json",
        };
        Answer::new(StatusCode::OK, content_type, body)
    }

    fn streams(&self) -> bool {
        matches!(self.operation, Operation::Stream | Operation::Subscribe)
    }
}

/// The name of a status in `google.rpc.Code`.
fn name_of(status: StatusCode) -> &'static str {
    match status.as_u16() {
        400 => "INVALID_ARGUMENT",
        401 => "UNAUTHENTICATED",
        403 => "PERMISSION_DENIED",
        404 => "NOT_FOUND",
        429 => "RESOURCE_EXHAUSTED",
        500 => "INTERNAL",
        503 => "UNAVAILABLE",
        504 => "DEADLINE_EXCEEDED",
        _ => "UNKNOWN",
    }
}
