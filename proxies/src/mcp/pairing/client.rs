//! Reads a client's messages: its calls, its questions about tasks, and its user's answers to the server.

use std::borrow::Cow;

use serde_json::value::{RawValue, to_raw_value};

use super::Pairing;
use crate::caller::episode_in;
use crate::content::Content;
use crate::json;
use crate::jsonrpc::{self, AMBIGUOUS, Id, Message, Unreadable};
use crate::mcp::ledger::{InputRequests, TaskQuestion, TrackedCall};
use crate::mcp::session::{Awaited, Pending, Route, Submission};
use crate::observer::{Call, CallId, Context, Elicitation, Http, Refused};
use crate::recorder::Reported;
use crate::table::Key;

/// The requests that do nothing on a user's behalf, and so are not recorded. Any unknown method counts as a call.
const HOUSEKEEPING: [&str; 12] = [
    "initialize",
    "ping",
    "server/discover",
    "completion/complete",
    "logging/setLevel",
    "prompts/list",
    "resources/list",
    "resources/templates/list",
    "resources/subscribe",
    "resources/unsubscribe",
    "subscriptions/listen",
    "tasks/list",
];

/// Why a message from the client could not be reported.
enum Problem {
    Unreadable(Unreadable),
    Refused,
}

/// What came of reading one request.
struct ReadRequest {
    reported: Reported,
    /// Set if the answer to the request will have to be read.
    awaited: Option<Awaited>,
}

impl Pairing {
    /// Reports the calls in a body or line. After a refusal, the transport must abandon the submission.
    pub(in crate::mcp) fn client_sent(
        &self,
        content: Content<'_>,
        submission: Submission,
        route: Route,
    ) -> Result<Reported, Refused> {
        let truncated = !content.is_whole();
        let mut reported = Reported::Nothing;
        let mut unreadable = None;
        for (position, message) in jsonrpc::read(content).enumerate() {
            match message {
                Ok(Message::Request { id, method, params }) => {
                    match self.read_request(&method, id.is_some(), params, truncated) {
                        Ok(request) => {
                            reported = reported.max(request.reported);
                            if let Some(awaited) = request.awaited {
                                let pending = Pending { id: id.map(Id::new), submission, position, route, awaited };
                                self.session.lock().expect(pending);
                            }
                        }
                        Err(Problem::Unreadable(reason)) => unreadable = unreadable.or(Some(reason)),
                        Err(Problem::Refused) => return Err(Refused),
                    }
                }
                Ok(Message::Response { id: Some(id), answer }) if !truncated => {
                    reported = reported.max(self.read_response(id, answer.ok()));
                }
                Ok(Message::Response { .. }) => {}
                Err(reason) => unreadable = unreadable.or(Some(reason)),
            }
        }
        // Even if the start of a truncated message named a call, the rest may repeat a key and so make it another.
        if truncated {
            unreadable = unreadable.or(Some(Content::TOO_LARGE));
        }
        if let Some(reason) = unreadable {
            self.recorder.opaque_request(reason, content, self.caller.context())?;
            reported = reported.max(Reported::Something);
        }
        Ok(reported)
    }

    fn read_request(
        &self,
        method: &str,
        has_id: bool,
        params: Option<&RawValue>,
        truncated: bool,
    ) -> Result<ReadRequest, Problem> {
        let param = |name| json::fields(params, [name])[0];
        let about_task = |question| self.task_key(param("taskId")).map(|task| Awaited::Task(task, question));
        if method == "tools/call" {
            self.end_listing();
        }
        let awaited = match method {
            "tools/list" => Some(Awaited::Tools { cursor: self.cursor(param("cursor")) }),
            "tasks/get" => about_task(TaskQuestion::Get),
            "tasks/result" => about_task(TaskQuestion::Result),
            "tasks/cancel" => about_task(TaskQuestion::Cancel),
            "tasks/update" => {
                let reported = self.read_task_input(param("taskId"), param("inputResponses"));
                return Ok(ReadRequest { reported, awaited: None });
            }
            "notifications/cancelled" => {
                if let Some(id) = param("requestId") {
                    self.session.lock().cancel(Id::new(id));
                }
                None
            }
            _ if HOUSEKEEPING.contains(&method) => None,
            _ if !has_id && method.starts_with("notifications/") => None,
            _ => {
                let tracked = self.report_call(method, has_id, params, truncated)?;
                let reported =
                    if tracked.call.fault().is_some() { Reported::Intervention } else { Reported::Something };
                return Ok(ReadRequest { reported, awaited: Some(Awaited::Result(tracked)) });
            }
        };
        Ok(ReadRequest { reported: Reported::Nothing, awaited })
    }

    /// Reports a new call. If the request is a further round of an open call, gives that one instead.
    fn report_call(
        &self,
        method: &str,
        has_id: bool,
        params: Option<&RawValue>,
        truncated: bool,
    ) -> Result<TrackedCall, Problem> {
        let names = ["name", "arguments", "_meta", "task", "requestState", "inputResponses"];
        let json::Picked { values, ambiguous } = json::pick_in(params, names);
        let [name, arguments, meta, task, state, responses] = values.map(json::non_null);

        // `stable_args` is the part of the request that stays the same in every round of a call.
        let (tool, args, stable_args) = match method {
            "tools/call" if ambiguous => return Err(Problem::Unreadable(AMBIGUOUS)),
            "tools/call" => {
                let reason = if truncated { Content::TOO_LARGE } else { "a tools/call names no tool" };
                let args = arguments.map(Cow::Borrowed);
                (json::string(name).ok_or(Problem::Unreadable(reason))?, args.clone(), args)
            }
            _ => {
                let without = |names: &[&str]| params.map(|params| without(params, names));
                (Cow::Borrowed(method), without(&["_meta"]), without(&["_meta", "requestState", "inputResponses"]))
            }
        };

        let [traceparent, baggage] = json::fields(meta, ["traceparent", "baggage"]).map(json::string);
        let episode = baggage.as_deref().and_then(episode_in);
        let mut context = self.caller.context();
        context.traceparent = traceparent.as_deref().or(context.traceparent);
        context.labels.baggage = episode.as_deref().or(context.labels.baggage);

        let principal = context.identity.map(|identity| (&identity.issuer, &identity.subject));
        let fingerprint =
            Key::of((principal, context.session, method, &tool, stable_args.as_deref().map(RawValue::get)));
        let continues = state.is_some() || responses.is_some();
        if !truncated && continues {
            let resumed = self.ledger.lock().resume(fingerprint, state, responses);
            if let Some((tracked, mut inputs)) = resumed {
                self.report_answers(tracked.call.id(), &mut inputs, responses, context);
                return Ok(tracked);
            }
        }

        let args = if truncated { None } else { args.as_deref().or_else(|| json::parse(b"{}")) };
        // A call that asks for a task must be answered with a task, and only the server can keep one.
        let can_be_answered = has_id && task.is_none() && self.can_answer;
        let faultable = method == "tools/call" && can_be_answered && !truncated && !continues;
        let call = self.recorder.call(&Call {
            method,
            tool: &tool,
            handoff: false,
            args,
            truncated,
            faultable,
            context,
            http: Http::default(),
        });
        Ok(TrackedCall {
            call: call.map_err(|Refused| Problem::Refused)?,
            fingerprint,
            asked_for_task: task.is_some(),
            continued: false,
            tool: Key::of(&tool),
            duplicate: None,
        })
    }

    /// Reads the client's answer to a request of the server, and reports it if that was a question to the user.
    fn read_response(&self, id: &RawValue, result: Option<&RawValue>) -> Reported {
        let question = self.ledger.lock().questions.take(self.question_key(id));
        let (Some(question), Some(answer)) = (question, result) else { return Reported::Nothing };
        let context = self.caller.context();
        self.recorder.observer.elicited(&Elicitation {
            call: question.call,
            question: &question.params,
            answer,
            context,
        });
        Reported::Something
    }

    /// Reads `tasks/update`, which brings the user's answers to a task's questions.
    fn read_task_input(&self, task: Option<&RawValue>, responses: Option<&RawValue>) -> Reported {
        let mut ledger = self.ledger.lock();
        let Some((call, inputs)) = self.task_key(task).and_then(|task| ledger.task(task)) else {
            return Reported::Nothing;
        };
        self.report_answers(call, inputs, responses, self.caller.context());
        Reported::Something
    }

    /// Reports each question of `inputs` that `responses` answers.
    fn report_answers(
        &self,
        call: CallId,
        inputs: &mut InputRequests,
        responses: Option<&RawValue>,
        context: Context<'_>,
    ) {
        for (question, answer) in inputs.answered(responses) {
            self.recorder.observer.elicited(&Elicitation { call: Some(call), question: &question, answer, context });
        }
    }
}

/// `params` without the members called `names`. Anything but an object stays as it is.
fn without<'a>(params: &'a RawValue, names: &[&str]) -> Cow<'a, RawValue> {
    let kept = json::members(params).and_then(|mut members| {
        members.retain(|name, _| !names.contains(&name.as_str()));
        to_raw_value(&members).ok()
    });
    kept.map_or(Cow::Borrowed(params), Cow::Owned)
}
