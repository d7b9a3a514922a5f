//! One request to an agent, and what its reply means for the handoffs that are open.

mod fault;

use std::borrow::Cow;
use std::sync::Arc;

use http::header::{IF_MODIFIED_SINCE, IF_NONE_MATCH, RANGE};
use http::{Method, StatusCode, response};
use serde_json::value::RawValue;

use crate::a2a::object::Object;
use crate::a2a::progress::{Progress, Update};
use crate::a2a::request::{self, Dialect, Operation, Request};
use crate::a2a::tasks::Tasks;
use crate::a2a::{A2a, SignedCards, card, message};
use crate::caller::Caller;
use crate::content::{Content, Extent};
use crate::fault::Rewrite;
use crate::fault::reply::InjectedReply;
use crate::json;
use crate::jsonrpc::{self, Answer, Message, Unreadable};
use crate::observer::{Call, Card, Http, Outcome, Party, Refused, Reply, Seen, TaskState};
use crate::recorder::{OpenCall, Recorder, Reported};
use crate::relay::sse::Event;
use crate::relay::{Addresses, End, Exchange, Held, Plan, Then};

const PUSHED: &str = "the agent was asked to push updates to a webhook, past the relay";

pub(super) struct A2aExchange {
    tasks: Arc<Tasks>,
    signed_cards: SignedCards,
    recorder: Recorder,
    caller: Caller,
    operation: Operation,
    dialect: Dialect,
    /// The request's call, until it is closed or has joined its task.
    call: Option<OpenCall>,
    progress: Progress,
    /// The reply has nothing more to tell.
    settled: bool,
    status: StatusCode,
    /// Set if the reply may be a card.
    addresses: Option<Addresses>,
    /// The JSON-RPC id, kept if the relay may have to answer.
    id: Option<Box<RawValue>>,
    rewrite: Option<Rewrite>,
    streamed: bool,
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
            progress: Progress::default(),
            settled: false,
            status: StatusCode::OK,
            addresses: None,
            id: None,
            rewrite: None,
            streamed: false,
            replacement: None,
        }
    }

    fn report(&mut self, request: &Request<'_>, body: Content<'_>) -> Result<Reported, Refused> {
        (self.operation, self.dialect) = (request.operation, request.dialect);
        match (request.operation, request.task.as_deref()) {
            (Operation::Send | Operation::Stream, _) => self.handoff(request, body),
            (Operation::SetPush | Operation::Unknown, _) => {
                let args = request.params.or_else(|| json::parse(b"{}")).filter(|_| body.is_whole());
                self.open(&request.method, args)?;
                if request.operation == Operation::SetPush {
                    self.unobserved();
                }
                Ok(Reported::Something)
            }
            (Operation::Card, _) => Ok(Reported::Intervention),
            (Operation::Get | Operation::Cancel | Operation::Subscribe, Some(task)) => {
                if request.operation == Operation::Cancel {
                    self.tasks.recall(task);
                }
                self.progress = self.tasks.progress(task).unwrap_or_default();
                self.progress.task_id = Some(task.to_owned());
                self.rewrite = self.tasks.rewrite(task).filter(|_| request.operation != Operation::Cancel);
                let is_touched = self.rewrite.is_some() || self.tasks.invented(task).is_some();
                Ok(if is_touched { Reported::Intervention } else { Reported::Nothing })
            }
            _ => Ok(Reported::Nothing),
        }
    }

    fn handoff(&mut self, request: &Request<'_>, body: Content<'_>) -> Result<Reported, Refused> {
        let params = Object::new(request.params);
        let sent = message::sent(&params).filter(|_| body.is_whole());
        let args = sent.and_then(|sent| message::args(&params, sent, self.dialect));
        self.open(&request.method, args.as_deref())?;
        if params.is_ambiguous() || Object::new(sent).is_ambiguous() {
            self.recorder.opaque_request("a key is spelt in two ways", body, self.caller.context())?;
        } else if sent.is_none() && body.is_whole() {
            self.recorder.opaque_request("a handoff has no readable message", body, self.caller.context())?;
        }
        let configuration = params.object("configuration");
        let webhooks = ["taskPushNotificationConfig", "pushNotificationConfig", "pushNotification"];
        if webhooks.iter().any(|name| configuration.object(name).text("url").is_some()) {
            self.unobserved();
        }
        let has_fault = self.call.as_ref().is_some_and(|call| call.fault().is_some());
        Ok(if has_fault { Reported::Intervention } else { Reported::Something })
    }

    fn open(&mut self, method: &str, args: Option<&RawValue>) -> Result<(), Refused> {
        let (handoff, context) = (self.is_handoff(), self.caller.context());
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

    fn unobserved(&self) {
        self.recorder.opaque_reply(PUSHED, Content { length: None, ..Content::whole(&[]) }, self.caller.context());
    }

    /// Reads a successful body, or an event.
    fn read(&mut self, content: Content<'_>, is_error: bool) {
        if self.settled || self.operation == Operation::Housekeeping {
            return;
        }
        let read = self.answer_in(content, is_error).and_then(|answer| match answer {
            Err(error) => {
                self.fail(jsonrpc::rejected(error));
                Ok(())
            }
            Ok(result) => self.result(result),
        });
        if let Err(reason) = read {
            self.progress.truncated |= !content.is_whole();
            self.recorder.opaque_reply(reason, content, self.caller.context());
        }
    }

    fn answer_in<'a>(&self, content: Content<'a>, is_error: bool) -> Result<Answer<'a>, Unreadable> {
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

    fn result(&mut self, result: &RawValue) -> Result<(), Unreadable> {
        match self.operation {
            Operation::Card | Operation::Housekeeping => {}
            Operation::SetPush | Operation::Unknown => {
                self.close(Reply { result: Some(result), ..Reply::new(Outcome::Ok, None) })
            }
            Operation::List => self.listed(result),
            _ => {
                let update = self.progress.read(result, self.dialect).ok_or("neither a task nor a message")?;
                self.progress.limit(self.recorder.cap);
                // A stream may open with the question that it answers, and may outlast a wait for credentials.
                let asks = update == Update::Status && self.progress.state == Some(TaskState::InputRequired);
                if asks || self.progress.state.is_some_and(TaskState::is_terminal) {
                    self.conclude();
                } else {
                    self.wait();
                }
            }
        }
        Ok(())
    }

    /// A listing leaves out artifacts unless asked, and a task without them waits for a poll that brings them.
    fn listed(&self, listing: &RawValue) {
        for task in Object::new(Some(listing)).items("tasks") {
            let mut progress = Progress::default();
            if progress.read(task, self.dialect).is_some() && progress.state.is_some_and(TaskState::is_terminal) {
                if Object::new(Some(task)).items("artifacts").is_empty() {
                    self.tasks.update_state(&progress);
                } else {
                    self.tasks.close(&progress, progress.reply(progress.result().as_deref()));
                }
            }
        }
    }

    fn wait(&mut self) {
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

    /// An error answers the request that got it. That of a poll says nothing about the task.
    fn fail(&mut self, reply: Reply<'_>) {
        if self.call.is_some() || self.is_handoff() {
            self.close(Reply { state: self.progress.state, ..reply });
        }
        self.settled = true;
    }

    fn close(&mut self, reply: Reply<'_>) {
        let reply = Reply { status: Some(self.status.as_u16()), ..reply };
        self.settled = true;
        self.tasks.close(&self.progress, reply);
        if let Some(call) = self.call.take() {
            call.answer(reply);
        }
    }

    /// Rewrites `body` if it is a card, and says whether it was.
    fn card(&mut self, body: Content<'_>) -> Option<()> {
        let raw = self.answer_in(body, false).ok()?.ok()?;
        let object = Object::new(Some(raw));
        // At a path of the agent's own choosing, a `url` alone does not make a card.
        if self.operation != Operation::Card && object.get("skills").or_else(|| object.get("capabilities")).is_none() {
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
    fn request(&mut self, head: &http::request::Parts, body: Content<'_>) -> Result<Reported, Refused> {
        let (reported, unreadable) = match request::read(head, body) {
            Ok(Some(request)) => (self.report(&request, body)?, (!body.is_whole()).then_some(Content::TOO_LARGE)),
            // A card may be served at any path.
            Ok(None) if head.method == Method::GET && head.uri.path().ends_with(".json") => {
                (Reported::Intervention, None)
            }
            Ok(None) if head.method == Method::GET => (Reported::Nothing, None),
            Ok(None) => (Reported::Nothing, Some("not an A2A request")),
            Err(reason) => (Reported::Nothing, Some(reason)),
        };
        let Some(reason) = unreadable else { return Ok(reported) };
        self.recorder.opaque_request(reason, body, self.caller.context())?;
        Ok(reported.max(Reported::Something))
    }

    fn refusal(&self, request: Content<'_>) -> Option<String> {
        jsonrpc::errors(request, &jsonrpc::refused())
    }

    fn plan(&mut self, request: Held<'_>) -> Plan {
        if let Some(plan) = self.plan_faults(&request) {
            return plan;
        }
        // The upstream's validators do not describe the card that the client has, and a part cannot be rewritten.
        for condition in [IF_NONE_MATCH, IF_MODIFIED_SINCE, RANGE] {
            request.head.headers.remove(condition);
        }
        let addresses = self.addresses.insert(request.addresses.clone());
        addresses.episode = self.caller.context().labels.query.map(str::to_owned);
        Plan::forward(Then::Replace)
    }

    fn reply(&mut self, head: &mut response::Parts) {
        self.status = head.status;
        self.call.iter_mut().for_each(OpenCall::reply_begins);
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
                _ => json::or_text(body.bytes).filter(|_| body.is_whole()),
            };
            self.fail(Reply {
                result: result.as_deref(),
                ..Reply::rejected(self.status.into(), Outcome::ProtocolError)
            });
        } else if self.addresses.is_none() {
            self.read(body, false);
        } else if self.card(body).is_none()
            && self.operation == Operation::Card
            && !matches!(self.answer_in(body, false), Ok(Err(_)))
        {
            self.recorder.opaque_reply(
                "an agent card could not be read, so it was not rewritten",
                body,
                self.caller.context(),
            );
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
