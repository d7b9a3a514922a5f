//! What a client's messages mean.

use std::borrow::Cow;

use serde_json::value::{RawValue, to_raw_value};

use super::Pairing;
use crate::caller::episode_in;
use crate::content::Content;
use crate::json;
use crate::jsonrpc::{self, AMBIGUOUS, Id, Message, Unreadable};
use crate::mcp::ledger::{Inputs, TaskQuestion, TrackedCall};
use crate::mcp::session::{Awaited, Pending, Route, Submission};
use crate::observer::{Call, CallId, Context, Elicitation, Http, Refused};
use crate::recorder::Reported;
use crate::table::Key;

/// Requests that do nothing on a user's behalf. Any method that is not known here is taken for a call.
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

enum Problem {
    Unreadable(Unreadable),
    Refused,
}

impl Pairing {
    /// Reports the calls in a body or line. After a refusal, the transport abandons the submission.
    pub(in crate::mcp) fn client_sent(
        &self,
        content: Content<'_>,
        submission: Submission,
        route: Route,
    ) -> Result<Reported, Refused> {
        let truncated = !content.is_whole();
        let (mut reported, mut unreadable) = (Reported::Nothing, None);
        for (position, message) in jsonrpc::read(content).enumerate() {
            let read = match message {
                Ok(Message::Request { id, method, params }) => {
                    self.request(&method, id.is_some(), params, truncated).map(|(reported, awaited)| {
                        if let Some(awaited) = awaited {
                            self.session.lock().expect(Pending {
                                id: id.map(Id::new),
                                submission,
                                position,
                                route,
                                awaited,
                            });
                        }
                        reported
                    })
                }
                Ok(Message::Response { id: Some(id), answer }) if !truncated => Ok(self.response(id, answer.ok())),
                Ok(Message::Response { .. }) => Ok(Reported::Nothing),
                Err(reason) => Err(Problem::Unreadable(reason)),
            };
            match read {
                Ok(now) => reported = reported.max(now),
                Err(Problem::Unreadable(reason)) => unreadable = unreadable.or(Some(reason)),
                Err(Problem::Refused) => return Err(Refused),
            }
        }
        // Even if its start named a call, the rest may repeat a key and so make it another.
        match unreadable.or(truncated.then_some(Content::TOO_LARGE)) {
            Some(reason) => self
                .recorder
                .opaque_request(reason, content, self.caller.context())
                .map(|()| reported.max(Reported::Something)),
            None => Ok(reported),
        }
    }

    fn request(
        &self,
        method: &str,
        has_id: bool,
        params: Option<&RawValue>,
        truncated: bool,
    ) -> Result<(Reported, Option<Awaited>), Problem> {
        let param = |name| json::fields(params, [name])[0];
        let about_task = |question| self.scoped(param("taskId")).map(|task| Awaited::Task(task, question));
        if method == "tools/call" {
            self.end_listing();
        }
        let awaited = match method {
            "tools/list" => Some(Awaited::Tools { cursor: self.cursor(param("cursor")) }),
            "tasks/get" => about_task(TaskQuestion::Get),
            "tasks/result" => about_task(TaskQuestion::Result),
            "tasks/cancel" => about_task(TaskQuestion::Cancel),
            "tasks/update" => return Ok((self.task_input(param("taskId"), param("inputResponses")), None)),
            "notifications/cancelled" => {
                if let Some(id) = param("requestId") {
                    self.session.lock().cancel(Id::new(id));
                }
                None
            }
            _ if HOUSEKEEPING.contains(&method) || !has_id && method.starts_with("notifications/") => None,
            _ => {
                let tracked = self.call(method, has_id, params, truncated)?;
                let reported =
                    if tracked.call.fault().is_some() { Reported::Intervention } else { Reported::Something };
                return Ok((reported, Some(Awaited::Result(tracked))));
            }
        };
        Ok((Reported::Nothing, awaited))
    }

    /// Reports a call, unless this is a further round of one.
    fn call(
        &self,
        method: &str,
        has_id: bool,
        params: Option<&RawValue>,
        truncated: bool,
    ) -> Result<TrackedCall, Problem> {
        let names = ["name", "arguments", "_meta", "task", "requestState", "inputResponses"];
        let json::Picked { values, ambiguous } = json::pick_in(params, names);
        let [name, arguments, meta, task, state, responses] = values.map(json::non_null);

        let (tool, args, essence) = match method {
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
        let fingerprint = Key::of((principal, context.session, method, &tool, essence.as_deref().map(RawValue::get)));
        let continues = state.is_some() || responses.is_some();
        if !truncated && continues {
            let resumed = self.ledger.lock().resume(fingerprint, state, responses);
            if let Some((tracked, mut inputs)) = resumed {
                self.elicited(tracked.call.id(), &mut inputs, responses, context);
                return Ok(tracked);
            }
        }

        let args = args.as_deref().or_else(|| json::parse(b"{}")).filter(|_| !truncated);
        // One that asks for a task must be answered with one, which only the server can keep.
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
            as_task: task.is_some(),
            continued: false,
            tool: Key::of(&tool),
            duplicate: None,
        })
    }

    /// The client answered a request that the server made.
    fn response(&self, id: &RawValue, result: Option<&RawValue>) -> Reported {
        let question = self.ledger.lock().questions.take(self.question(id));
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

    fn task_input(&self, task: Option<&RawValue>, responses: Option<&RawValue>) -> Reported {
        let mut ledger = self.ledger.lock();
        let Some((call, inputs)) = self.scoped(task).and_then(|task| ledger.task(task)) else {
            return Reported::Nothing;
        };
        self.elicited(call, inputs, responses, self.caller.context());
        Reported::Something
    }

    fn elicited(&self, call: CallId, inputs: &mut Inputs, responses: Option<&RawValue>, context: Context<'_>) {
        for (question, answer) in inputs.answered(responses) {
            self.recorder.observer.elicited(&Elicitation { call: Some(call), question: &question, answer, context });
        }
    }
}

/// `params` less some members, or as it is if it is not an object.
fn without<'a>(params: &'a RawValue, names: &[&str]) -> Cow<'a, RawValue> {
    let kept = json::members(params).and_then(|mut members| {
        members.retain(|name, _| !names.contains(&name.as_str()));
        to_raw_value(&members).ok()
    });
    kept.map_or(Cow::Borrowed(params), Cow::Owned)
}
