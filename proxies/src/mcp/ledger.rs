//! What outlives a request and its answer: calls in several rounds, tasks, questions and pages.

use serde_json::value::RawValue;

use crate::caller::Caller;
use crate::fault::delayed::Delay;
use crate::json;
use crate::jsonrpc::{self, Answer};
use crate::observer::{CallId, Outcome, Party, Reply};
use crate::recorder::{OpenCall, Recorder};
use crate::table::{Key, Table};

const CAPACITY: usize = 4096;

/// Modern MCP has no session to keep these in, so there is one ledger for a relay, and keys name their scope.
#[derive(Default)]
pub(super) struct Ledger {
    rounds: Table<(TrackedCall, Inputs), CAPACITY>,
    tasks: Table<Task, CAPACITY>,
    /// Legacy elicitations, by the id that the server gave them.
    pub(super) questions: Table<Question, CAPACITY>,
    /// The definitions listed so far, by the cursor of the next page.
    pub(super) pages: Table<String, 64>,
    /// The lists whose last page had an empty cursor, by that cursor. Dropping one reports it.
    pub(super) doubtful_lists: Table<DoubtfulList, 64>,
    /// The last whole list of definitions.
    pub(super) tools: Option<Box<RawValue>>,
}

/// A list of tools that is whole if its server writes an empty cursor for none. It is reported unless it goes on.
pub(super) struct DoubtfulList {
    pub(super) recorder: Recorder,
    pub(super) caller: Caller,
    pub(super) definitions: Option<Box<RawValue>>,
}

impl Drop for DoubtfulList {
    fn drop(&mut self) {
        if let Some(definitions) = &self.definitions {
            self.recorder.observer.tools(&self.caller.context(), definitions);
        }
    }
}

/// A call, and what it takes to know it again.
pub(super) struct TrackedCall {
    pub(super) call: OpenCall,
    /// The caller, method, name and arguments. A continuation must have the same, so nothing can hide in one.
    pub(super) fingerprint: Key,
    /// The client asked for a legacy task.
    pub(super) as_task: bool,
    /// An earlier round has reached the upstream.
    pub(super) continued: bool,
    /// The tool's name.
    pub(super) tool: Key,
    /// Has the call carried out a second time.
    pub(super) duplicate: Option<Delay>,
}

impl TrackedCall {
    pub(super) fn abandon(self, reply: Reply<'_>) {
        let seen = self.continued && reply.outcome == Outcome::NotForwarded;
        self.call.abandon(if seen { Reply { outcome: Outcome::Unanswered, ..reply } } else { reply });
    }
}

pub(super) struct Question {
    pub(super) call: Option<CallId>,
    pub(super) params: Box<RawValue>,
}

/// The `inputRequests` of a result, by key. Those that are elicitations keep their `params`.
#[derive(Default)]
pub(super) struct Inputs(Vec<(String, Option<Box<RawValue>>)>);

impl Inputs {
    pub(super) fn new(requests: Option<&RawValue>) -> Self {
        let requests = requests.and_then(json::members).unwrap_or_default().into_iter();
        let inputs = requests.map(|(key, request)| {
            let [method, params] = json::fields(Some(request), ["method", "params"]);
            let elicits = json::string(method).is_some_and(|method| method == "elicitation/create");
            (key, params.filter(|_| elicits).map(RawValue::to_owned))
        });
        Self(inputs.collect())
    }

    /// Takes the elicitations that `responses` answers, each with its answer.
    pub(super) fn answered<'a>(&mut self, responses: Option<&'a RawValue>) -> Vec<(Box<RawValue>, &'a RawValue)> {
        let responses = responses.and_then(json::members).unwrap_or_default();
        let pairs = self.0.iter_mut().filter_map(|(key, question)| Some((*responses.get(key)?, question.take()?)));
        pairs.map(|(answer, question)| (question, answer)).collect()
    }

    fn share_a_key_with(&self, responses: Option<&RawValue>) -> bool {
        let responses = responses.and_then(json::members).unwrap_or_default();
        self.0.iter().any(|(key, _)| responses.contains_key(key))
    }
}

/// A request about a task.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TaskQuestion {
    Get,
    Result,
    Cancel,
}

struct Task {
    /// Taken when the task is closed.
    call: Option<OpenCall>,
    inputs: Inputs,
    /// How a legacy task ended. It stands if the client never fetches the result.
    ended: Option<Reply<'static>>,
}

impl Drop for Task {
    fn drop(&mut self) {
        if let (Some(call), Some(reply)) = (self.call.take(), self.ended) {
            call.answer(reply);
        }
    }
}

impl Ledger {
    /// Keeps a call open until the client comes back with the input that the server asked for.
    pub(super) fn suspend(&mut self, tracked: TrackedCall, state: Option<&RawValue>, inputs: Inputs) {
        let key = Key::of((tracked.fingerprint, json::string(state)));
        self.rounds.push(key, (TrackedCall { continued: true, ..tracked }, inputs));
    }

    pub(super) fn resume(
        &mut self,
        fingerprint: Key,
        state: Option<&RawValue>,
        responses: Option<&RawValue>,
    ) -> Option<(TrackedCall, Inputs)> {
        let state = json::string(state);
        let key = Key::of((fingerprint, &state));
        self.rounds.take_if(key, |(_, inputs)| state.is_some() || inputs.share_a_key_with(responses))
    }

    /// Keeps a call open until its task ends, which `handle` may say that it already has.
    pub(super) fn start_task(&mut self, task: Key, call: OpenCall, handle: Option<&RawValue>) {
        self.tasks.replace(task, Task { call: Some(call), inputs: Inputs::default(), ended: None });
        self.update_task(task, handle);
    }

    /// A running task's call, and what the task has asked the client.
    pub(super) fn task(&mut self, task: Key) -> Option<(CallId, &mut Inputs)> {
        let task = self.tasks.get_mut(task)?;
        Some((task.call.as_ref()?.id(), &mut task.inputs))
    }

    /// Reads the answer to `tasks/get` or `tasks/cancel`, or a task's notification.
    pub(super) fn update_task(&mut self, key: Key, state: Option<&RawValue>) {
        let Some(task) = self.tasks.get_mut(key) else { return };
        let [status, result, error, inputs] = json::fields(state, ["status", "result", "error", "inputRequests"]);
        match (json::string(status).as_deref(), error.map(Err).or(result.map(Ok))) {
            (Some("completed" | "failed"), Some(answer)) => self.finish_task(key, answer, |reply| reply),
            (Some("completed"), None) => task.ended = Some(Reply::new(Outcome::Ok, None)),
            (Some("failed"), None) => {
                task.ended = Some(Reply::failed(Outcome::ToolError, Party::Upstream, "task failed"))
            }
            (Some("cancelled"), _) => self.cancel_task(key, Party::Upstream),
            (Some("input_required"), _) => task.inputs = Inputs::new(inputs),
            _ => {}
        }
    }

    pub(super) fn cancel_task(&mut self, task: Key, by: Party) {
        if let Some(call) = self.tasks.get_mut(task).and_then(|task| task.call.as_mut()) {
            call.cancel(by);
        }
    }

    /// Closes a task's call. `arrived` adds how the answer came.
    pub(super) fn finish_task<'a>(&mut self, task: Key, answer: Answer<'a>, arrived: impl Fn(Reply<'a>) -> Reply<'a>) {
        if let Some(call) = self.tasks.take(task).and_then(|mut task| task.call.take()) {
            call.answer(arrived(answer.map_or_else(jsonrpc::rejected, reply_for)));
        }
    }
}

/// How a call ended, given its result.
pub(super) fn reply_for(result: &RawValue) -> Reply<'_> {
    let [is_error] = json::fields(Some(result), ["isError"]);
    reply_with_flag(result, is_error)
}

/// The same as [`reply_for`], for a caller that has already read the result's `isError` member.
pub(super) fn reply_with_flag<'a>(result: &'a RawValue, is_error: Option<&RawValue>) -> Reply<'a> {
    let reply = match is_error.map(RawValue::get) {
        Some("true") => Reply::new(Outcome::ToolError, Some(Party::Upstream)),
        _ => Reply::new(Outcome::Ok, None),
    };
    Reply { result: Some(result), ..reply }
}
