//! One request to an agent, and what its reply means for the handoffs that are open.

mod fault;

use std::borrow::Cow;
use std::sync::Arc;

use http::header::{IF_MODIFIED_SINCE, IF_NONE_MATCH, RANGE};
use http::{Method, StatusCode, response};
use serde_json::value::RawValue;

use crate::a2a::object::Object;
use crate::a2a::progress::{TaskProgress, Update};
use crate::a2a::request::{self, Dialect, Operation, Request};
use crate::a2a::tasks::Tasks;
use crate::a2a::{A2a, SignedCards, card, message};
use crate::caller::Caller;
use crate::content::{Content, Extent};
use crate::fault::Rewrite;
use crate::fault::reply::InjectedReply;
use crate::json;
use crate::jsonrpc::{self, Message, ResultOrError, Unreadable};
use crate::observer::{Call, Card, Http, Outcome, Party, Refused, Reply, Seen, TaskState};
use crate::recorder::{OpenCall, Recorder, Reported};
use crate::relay::sse::Event;
use crate::relay::{Addresses, End, Exchange, HeldRequest, Plan, ReplyHandling};

const WEBHOOK_REASON: &str = "the agent was asked to push updates to a webhook, past the relay";

/// One HTTP request to an agent, and its reply.
pub(super) struct A2aExchange {
    tasks: Arc<Tasks>,
    signed_cards: SignedCards,
    recorder: Recorder,
    caller: Caller,
    operation: Operation,
    dialect: Dialect,
    /// The request's call, until it is closed or left in `tasks` to wait for its task.
    call: Option<OpenCall>,
    progress: TaskProgress,
    /// The call or task is closed, so the rest of the reply is not read.
    settled: bool,
    status: StatusCode,
    /// Set if the reply may be a card.
    addresses: Option<Addresses>,
    /// The JSON-RPC id of the request, kept if the relay may have to answer it.
    id: Option<Box<RawValue>>,
    /// Set if a fault is to change the task's result.
    rewrite: Option<Rewrite>,
    /// The reply is a stream of events.
    streamed: bool,
    /// What the client gets in place of the reply: a rewritten card or result.
    replacement: Option<String>,
}

impl A2aExchange {
    pub(super) fn new(protocol: &A2a, caller: Caller, recorder: Recorder) -> Self {
        Self {
            tasks: protocol.tasks.clone(),
            signed_cards: protocol.signed_cards,
            recorder,
            caller,
            operation: Operation::Housekeeping,
            dialect: Dialect::Http,
            call: None,
            progress: TaskProgress::default(),
            settled: false,
            status: StatusCode::OK,
            addresses: None,
            id: None,
            rewrite: None,
            streamed: false,
            replacement: None,
        }
    }

    /// Reports the call that `request` makes, if any, and notes which task it asks about.
    fn report(&mut self, request: &Request<'_>, body: Content<'_>) -> Result<Reported, Refused> {
        self.operation = request.operation;
        self.dialect = request.dialect;
        match (request.operation, request.task.as_deref()) {
            (Operation::Send | Operation::Stream, _) => self.report_handoff(request, body),
            (Operation::SetPush | Operation::Unknown, _) => {
                let args = if body.is_whole() { request.params.or_else(|| json::parse(b"{}")) } else { None };
                self.open_call(&request.method, args)?;
                if request.operation == Operation::SetPush {
                    self.report_webhook();
                }
                Ok(Reported::Something)
            }
            (Operation::Card, _) => Ok(Reported::Intervention),
            (Operation::Get | Operation::Cancel | Operation::Subscribe, Some(task)) => {
                if request.operation == Operation::Cancel {
                    self.tasks.note_cancel_request(task);
                } else {
                    self.rewrite = self.tasks.rewrite(task);
                }
                self.progress = self.tasks.progress(task).unwrap_or_default();
                self.progress.task_id = Some(task.to_owned());
                let is_touched_by_fault = self.rewrite.is_some() || self.tasks.invented(task).is_some();
                Ok(if is_touched_by_fault { Reported::Intervention } else { Reported::Nothing })
            }
            _ => Ok(Reported::Nothing),
        }
    }

    fn report_handoff(&mut self, request: &Request<'_>, body: Content<'_>) -> Result<Reported, Refused> {
        let params = Object::new(request.params);
        let sent = if body.is_whole() { message::sent(&params) } else { None };
        let args = sent.and_then(|sent| message::args(&params, sent, self.dialect));
        self.open_call(&request.method, args.as_deref())?;
        if params.is_ambiguous() || Object::new(sent).is_ambiguous() {
            self.recorder.opaque_request("a key is spelt in two ways", body, self.caller.context())?;
        } else if sent.is_none() && body.is_whole() {
            self.recorder.opaque_request("a handoff has no readable message", body, self.caller.context())?;
        }
        let configuration = params.object("configuration");
        let webhooks = ["taskPushNotificationConfig", "pushNotificationConfig", "pushNotification"];
        if webhooks.iter().any(|name| configuration.object(name).text("url").is_some()) {
            self.report_webhook();
        }
        let has_fault = self.call.as_ref().is_some_and(|call| call.fault().is_some());
        Ok(if has_fault { Reported::Intervention } else { Reported::Something })
    }

    fn open_call(&mut self, method: &str, args: Option<&RawValue>) -> Result<(), Refused> {
        let handoff = self.is_handoff();
        let context = self.caller.context();
        self.call = Some(self.recorder.call(&Call {
            method,
            tool: method,
            handoff,
            args,
            truncated: args.is_none(),
            faultable: handoff && args.is_some(),
            context,
            http: Http::default(),
        })?);
        Ok(())
    }

    fn is_handoff(&self) -> bool {
        matches!(self.operation, Operation::Send | Operation::Stream)
    }

    /// Records that updates will go to a webhook, where the relay cannot see them.
    fn report_webhook(&self) {
        self.recorder.opaque_reply(
            WEBHOOK_REASON,
            Content { length: None, ..Content::whole(&[]) },
            self.caller.context(),
        );
    }

    /// Reads the body of a successful reply, or an event. `is_error` is set for an event named `error`.
    fn read(&mut self, content: Content<'_>, is_error: bool) {
        if self.settled || self.operation == Operation::Housekeeping {
            return;
        }
        let read = match self.answer_in(content, is_error) {
            Ok(Ok(result)) => self.read_result(result),
            Ok(Err(error)) => return self.fail(jsonrpc::rejected(error)),
            Err(reason) => Err(reason),
        };
        if let Err(reason) = read {
            self.progress.truncated |= !content.is_whole();
            self.recorder.opaque_reply(reason, content, self.caller.context());
        }
    }

    /// The result or the error in a body or event.
    fn answer_in<'a>(&self, content: Content<'a>, is_error: bool) -> Result<ResultOrError<'a>, Unreadable> {
        match content.extent {
            Extent::Whole => {}
            Extent::Truncated { .. } => return Err(Content::TOO_LARGE),
            Extent::Undecodable => return Err(Content::UNDECODABLE),
        }
        let whole = || json::parse(content.bytes).ok_or("not valid JSON");
        match jsonrpc::read(content).next() {
            Some(Ok(Message::Response { answer, .. })) if self.dialect.is_rpc() || answer.is_err() => Ok(answer),
            _ if is_error => whole().map(Err),
            _ if self.dialect.is_rpc() => whole().and(Err("not a JSON-RPC response")),
            _ => whole().map(Ok),
        }
    }

    fn read_result(&mut self, result: &RawValue) -> Result<(), Unreadable> {
        match self.operation {
            Operation::Card | Operation::Housekeeping => {}
            Operation::SetPush | Operation::Unknown => {
                self.close(Reply { result: Some(result), ..Reply::new(Outcome::Ok, None) })
            }
            Operation::List => self.read_listing(result),
            _ => {
                let update = self.progress.read(result, self.dialect).ok_or("neither a task nor a message")?;
                self.progress.limit(self.recorder.cap);
                // Only a status update counts as a question, since a stream may open with the task as it stood when the
                // last question was asked. A wait for credentials ends nothing, since the stream may outlast it.
                let asks = update == Update::Status && self.progress.state == Some(TaskState::InputRequired);
                if asks || self.progress.state.is_some_and(TaskState::is_terminal) {
                    self.conclude();
                } else {
                    self.wait_for_task();
                }
            }
        }
        Ok(())
    }

    /// Reads a list of tasks, and closes the handoffs of those that have ended.
    ///
    /// A list leaves out artifacts unless they are asked for. A task without them waits for a poll that brings them.
    fn read_listing(&self, listing: &RawValue) {
        for task in Object::new(Some(listing)).items("tasks") {
            let mut progress = TaskProgress::default();
            if progress.read(task, self.dialect).is_some() && progress.state.is_some_and(TaskState::is_terminal) {
                if Object::new(Some(task)).items("artifacts").is_empty() {
                    self.tasks.update_state(&progress);
                } else {
                    self.tasks.close(&progress, progress.reply(progress.result().as_deref()));
                }
            }
        }
    }

    /// Leaves the call open until its task ends, whichever request shows that.
    fn wait_for_task(&mut self) {
        if let Some(task) = &self.progress.task_id
            && let Some(call) = self.call.take()
        {
            self.tasks.join(task, call);
        }
        self.tasks.update_state(&self.progress);
    }

    /// Closes the handoffs of the task with what the agent has said.
    fn conclude(&mut self) {
        let result = self.progress.result();
        let rewritten = self.rewrite_result(result.as_deref());
        let seen = rewritten.as_deref().map(|rewritten| Seen { outcome: Outcome::Ok, result: Some(rewritten) });
        self.close(Reply { seen, ..self.progress.reply(result.as_deref()) });
    }

    /// Closes the call with an error. An error in reply to a poll says nothing about the task, and closes nothing.
    fn fail(&mut self, reply: Reply<'_>) {
        if self.call.is_some() || self.is_handoff() {
            self.close(Reply { state: self.progress.state, ..reply });
        }
        self.settled = true;
    }

    /// Closes this request's call, and every handoff that waits for the same task.
    fn close(&mut self, reply: Reply<'_>) {
        let reply = Reply { status: Some(self.status.as_u16()), ..reply };
        self.settled = true;
        self.tasks.close(&self.progress, reply);
        if let Some(call) = self.call.take() {
            call.answer(reply);
        }
    }

    /// Reads a successful reply that may be a card. If a card was asked for and cannot be read, that is recorded.
    fn read_card(&mut self, body: Content<'_>) {
        let is_card = self.rewrite_card(body).is_some();
        if is_card || self.operation != Operation::Card {
            return;
        }
        let is_error = matches!(self.answer_in(body, false), Ok(Err(_)));
        if !is_error {
            let reason = "an agent card could not be read, so it was not rewritten";
            self.recorder.opaque_reply(reason, body, self.caller.context());
        }
    }

    /// Rewrites and reports the card in `body`. `None` if it holds no card.
    fn rewrite_card(&mut self, body: Content<'_>) -> Option<()> {
        let raw = self.answer_in(body, false).ok()?.ok()?;
        let object = Object::new(Some(raw));
        // At a path of the agent's own choosing, a `url` alone does not make a card.
        let looks_like_card = object.get("skills").is_some() || object.get("capabilities").is_some();
        if self.operation != Operation::Card && !looks_like_card {
            return None;
        }
        let card::Rewritten { card, name, removed, signature } =
            card::rewrite(raw, self.addresses.as_ref()?, self.signed_cards)?;
        let context = self.caller.context();
        self.recorder.observer.card(&Card { name: name.as_deref(), removed: &removed, signature, context });
        let card = if self.dialect.is_rpc() {
            card.and_then(|card| card::in_response(json::parse(body.bytes)?, card))
        } else {
            card
        };
        self.replacement = card.map(|card| card.get().to_owned());
        Some(())
    }
}

impl Exchange for A2aExchange {
    fn caller(&self) -> &Caller {
        &self.caller
    }

    fn request(&mut self, head: &http::request::Parts, body: Content<'_>) -> Result<Reported, Refused> {
        let mut reported = Reported::Nothing;
        let unreadable = match request::read(head, body) {
            Ok(Some(request)) => {
                reported = self.report(&request, body)?;
                if body.is_whole() {
                    return Ok(reported);
                }
                Content::TOO_LARGE
            }
            // A card may be served at any path, so any JSON file may have to be rewritten.
            Ok(None) if head.method == Method::GET && head.uri.path().ends_with(".json") => {
                return Ok(Reported::Intervention);
            }
            Ok(None) if head.method == Method::GET => return Ok(Reported::Nothing),
            Ok(None) => "not an A2A request",
            Err(reason) => reason,
        };
        self.recorder.opaque_request(unreadable, body, self.caller.context())?;
        Ok(reported.max(Reported::Something))
    }

    fn refusal(&self, request: Content<'_>) -> Option<String> {
        jsonrpc::errors(request, &jsonrpc::refused())
    }

    fn plan(&mut self, request: HeldRequest<'_>) -> Plan {
        if let Some(plan) = self.plan_faults(&request) {
            return plan;
        }
        // The request is for a card. The client has a rewritten copy, which the upstream's validators do not describe,
        // and a part of a card cannot be rewritten. So ask for the whole card.
        for condition in [IF_NONE_MATCH, IF_MODIFIED_SINCE, RANGE] {
            request.head.headers.remove(condition);
        }
        let addresses = self.addresses.insert(request.addresses.clone());
        addresses.episode = self.caller.context().labels.query.map(str::to_owned);
        Plan::forward(ReplyHandling::Replace)
    }

    fn reply(&mut self, head: &mut response::Parts) {
        self.status = head.status;
        if let Some(call) = &mut self.call {
            call.reply_begins();
        }
    }

    fn event(&mut self, event: Event<'_>) {
        self.streamed = true;
        if !event.data.bytes.is_empty() {
            self.read(event.data, event.name == b"error");
        }
    }

    fn is_waiting(&self) -> bool {
        !self.settled && (self.operation != Operation::Subscribe || self.rewrite.is_some())
    }

    fn body(&mut self, body: Content<'_>) {
        if !self.status.is_success() {
            let result = match self.answer_in(body, true) {
                Ok(Err(error)) => Some(Cow::Borrowed(error)),
                _ if body.is_whole() => json::or_text(body.bytes),
                _ => None,
            };
            self.fail(Reply {
                result: result.as_deref(),
                ..Reply::rejected(self.status.into(), Outcome::ProtocolError)
            });
        } else if self.addresses.is_none() {
            self.read(body, false);
        } else {
            self.read_card(body);
        }
    }

    fn end(&mut self, end: End<'_>) {
        match self.progress.state {
            _ if self.settled => {}
            _ if !self.status.is_success() => self.fail(Reply::rejected(self.status.into(), Outcome::ProtocolError)),
            Some(state) if state.is_answer() => self.conclude(),
            state => {
                self.tasks.update(&self.progress);
                if let Some(call) = self.call.take() {
                    let reply = match end {
                        // Hanging up does not cancel a task.
                        End::ClientLeft => Reply::failed(Outcome::Unanswered, Party::Agent, "the client disconnected"),
                        _ => end.reply(),
                    };
                    call.abandon(Reply { state, truncated: self.progress.truncated, ..reply });
                }
            }
        }
    }

    fn injected_reply(&mut self) -> Option<InjectedReply> {
        self.replacement.take().map(InjectedReply::text)
    }
}
