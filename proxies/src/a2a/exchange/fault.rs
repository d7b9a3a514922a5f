//! How the replies that faults make up are written for A2A: as a task that completed or failed, or as an error.

use std::borrow::Cow;

use http::StatusCode;
use serde_json::json;
use serde_json::value::RawValue;

use super::A2aExchange;
use crate::a2a::invented::{self, InventedTask};
use crate::a2a::message;
use crate::a2a::object::Object;
use crate::a2a::request::{self, Dialect, Operation, Request};
use crate::fault::{ErrorCause, Fault, InjectedError, ReplyShape, Rewrite};
use crate::observer::{Outcome, Reply, TaskState};
use crate::recorder::OpenCall;
use crate::relay::{HeldRequest, LocalReply, Plan, ReplyHandling, sse};
use crate::{json, jsonrpc};

impl A2aExchange {
    /// The plan for a handoff with a fault, or for a request about a task that a fault has touched.
    ///
    /// `None` if the request is neither, as when it asks for a card.
    pub(super) fn plan_faults(&mut self, held: &HeldRequest<'_>) -> Option<Plan> {
        let request = request::read(held.head, held.body).ok()??;
        self.id = request.id.map(RawValue::to_owned);
        let fault = self.call.as_ref().and_then(OpenCall::fault).cloned();
        if let Some(fault) = &fault {
            self.rewrite = fault.rewrite().cloned();
        }
        match fault {
            Some(Fault::Forward(interference)) => {
                Some(Plan::interfering(&interference, held, |error| self.failure(error).0))
            }
            Some(Fault::Intercept(shape)) => self.intercept(&request, &shape).map(Plan::Respond),
            None if self.operation == Operation::Card => None,
            None => Some(match self.tasks.invented(request.task.as_deref()?) {
                Some(task) => Plan::Respond(self.answer_for_invented(&task)),
                None => Plan::forward(ReplyHandling::Replace),
            }),
        }
    }

    /// Closes the handoff without forwarding it, and gives the relay's own reply to it.
    fn intercept(&mut self, request: &Request<'_>, shape: &ReplyShape) -> Option<LocalReply> {
        let call = self.call.take()?;
        let (state, said) = match shape {
            ReplyShape::Success { result } => {
                (TaskState::Completed, result.clone().unwrap_or_else(|| json::raw("Done")))
            }
            ReplyShape::ToolFailure { message } => (TaskState::Failed, json::raw(message)),
            ReplyShape::Error(error) => {
                let (answer, written) = self.failure(error);
                call.answer(Reply::injected(shape.seen(&written)));
                return Some(answer);
            }
        };

        // The task keeps the ids that the message names. Any that it lacks are made up.
        let message = Object::new(message::sent(&Object::new(request.params)));
        let seed = format!("{} {}", call.id().0, message.text("messageId").unwrap_or_default());
        let id = |name| message.text(name).map_or_else(|| invented::id(&format!("{name} {seed}")), Cow::into_owned);
        self.progress.task_id = Some(id("taskId"));
        self.progress.context_id = Some(id("contextId"));
        let task = InventedTask::new(&self.progress, state, &said);
        call.answer(Reply::injected(shape.seen(&task.recorded())));
        // A task that the message names is real, so later questions about it go to the upstream agent.
        if message.text("taskId").is_none() {
            self.tasks.invent(task.clone());
        }
        Some(self.http_200(self.body_for(&task, self.asks_for_stream())))
    }

    /// If a fault rewrites the task's `real` result, replaces the reply that brought it and gives the new result.
    pub(super) fn rewrite_result(&mut self, real: Option<&RawValue>) -> Option<Box<RawValue>> {
        let state = self.progress.state.filter(|state| state.reply().outcome == Outcome::Ok)?;
        let said = match self.rewrite.take()? {
            Rewrite::Replace(said) => said,
            Rewrite::Patch(patch) => match json::fields(Some(&patch), ["text", "data"]) {
                // A patch that names neither is a patch to the data.
                [None, None] => {
                    let [data] = json::fields(real, ["data"]);
                    json::with(real?, [("data", json::patched(data, &patch))])
                }
                _ => json::patched(Some(real?), &patch),
            },
        };
        let task = InventedTask::new(&self.progress, state, &said);
        self.replacement = Some(self.body_for(&task, self.streamed));
        let seen = task.recorded();
        if state.is_terminal() {
            self.tasks.invent(task);
        }
        Some(seen)
    }

    /// Answers a request about a task whose end a fault made up, and which the real agent would contradict.
    fn answer_for_invented(&self, task: &InventedTask) -> LocalReply {
        if self.operation != Operation::Cancel {
            return self.http_200(self.body_for(task, self.asks_for_stream()));
        }
        let message = "Task cannot be canceled";
        let details = json!([{
            "@type": "type.googleapis.com/google.rpc.ErrorInfo",
            "reason": "TASK_NOT_CANCELABLE",
            "domain": "a2a-protocol.org",
        }]);
        if self.dialect.is_rpc() {
            return self.http_200(self.respond(Err(&json::raw(&json!({ "code": -32002, "message": message })))));
        }
        let error = json!({ "code": 400, "status": "FAILED_PRECONDITION", "message": message, "details": details });
        LocalReply::new(StatusCode::BAD_REQUEST, "application/json", json!({ "error": error }).to_string())
    }

    /// The reply that tells of `error`, and the error as it is written in that reply.
    fn failure(&self, error: &InjectedError) -> (LocalReply, Box<RawValue>) {
        if self.dialect.is_rpc() && matches!(error.cause, ErrorCause::Protocol { .. }) {
            let written = error.rpc_error();
            let response = self.respond(Err(&written));
            return (self.http_200(if self.asks_for_stream() { sse::unnamed(&response) } else { response }), written);
        }
        // This is never a JSON-RPC response, since a client that finds one in the body does not report the status.
        let status = error.status();
        let written = json!({ "code": status.as_u16(), "status": name_of(status), "message": error.message });
        (LocalReply::failure(error, json!({ "error": written }).to_string()), json::raw(&written))
    }

    /// The body that shows `task` in the form that this request expects.
    fn body_for(&self, task: &InventedTask, as_stream: bool) -> String {
        match self.operation {
            _ if as_stream => {
                task.events(self.dialect).iter().map(|event| sse::unnamed(&self.respond(Ok(event)))).collect()
            }
            Operation::Get => self.respond(Ok(&task.task(self.dialect))),
            _ => self.respond(Ok(&task.result(self.dialect))),
        }
    }

    /// `answer` as this request's binding writes it: in a JSON-RPC response, or bare.
    fn respond(&self, answer: jsonrpc::ResultOrError<'_>) -> String {
        match answer {
            Ok(result) if !self.dialect.is_rpc() => result.get().to_owned(),
            _ => jsonrpc::response(self.id.as_deref().unwrap_or(RawValue::NULL), answer),
        }
    }

    /// JSON-RPC sends its errors with this status too.
    fn http_200(&self, body: String) -> LocalReply {
        let content_type = match self.dialect {
            _ if self.asks_for_stream() => "text/event-stream",
            Dialect::Http => "application/a2a+json",
            _ => "application/json",
        };
        LocalReply::new(StatusCode::OK, content_type, body)
    }

    fn asks_for_stream(&self) -> bool {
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
