//! The state that outlives one request and its answer: calls in several rounds, tasks, the server's questions, and the
//! pages of a list of tools.

use serde_json::value::RawValue;

use crate::caller::Caller;
use crate::fault::delayed::Delay;
use crate::json;
use crate::jsonrpc::{self, ResultOrError};
use crate::observer::{CallId, Outcome, Party, Reply};
use crate::recorder::{OpenCall, Recorder};
use crate::table::{Key, Table};

/// How many entries each of the larger tables keeps. Beyond this the oldest is dropped, which closes its call.
const CAPACITY: usize = 4096;

/// The long-lived state of one relay. Modern MCP has no session to keep it in, so each key includes its own scope.
#[derive(Default)]
pub(super) struct Ledger {
    /// The calls that the server answered with `input_required`, until the client sends them again with the input.
    rounds: Table<(TrackedCall, InputRequests), CAPACITY>,
    /// The calls that the server turned into tasks, until those end.
    tasks: Table<Task, CAPACITY>,
    /// The questions that a legacy server has put to the user, by the id of the server's request.
    pub(super) questions: Table<Question, CAPACITY>,
    /// The tool definitions listed so far, by the cursor of the next page.
    pub(super) pages: Table<String, 64>,
    /// The lists of tools whose last page had an empty cursor, by that cursor.
    pub(super) doubtful_lists: Table<DoubtfulList, 64>,
    /// The last whole list of tool definitions.
    pub(super) tools: Option<Box<RawValue>>,
}

/// A list of tools that may be complete: its last page had an empty cursor, which some servers write for none.
///
/// Dropping it reports the list. If another page follows after all, `definitions` is cleared first.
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

/// An open call, with what is needed to recognise its later rounds and to carry out its fault.
pub(super) struct TrackedCall {
    pub(super) call: OpenCall,
    /// A hash of the caller, method, tool and arguments. A later round must have the same, so that it cannot smuggle in
    /// another call.
    pub(super) fingerprint: Key,
    /// The client asked, in the legacy way, for the call to run as a task.
    pub(super) asked_for_task: bool,
    /// An earlier round has reached the upstream.
    pub(super) continued: bool,
    /// A hash of the tool's name.
    pub(super) tool: Key,
    /// Set if a fault duplicates the call. Awaiting it sends the second copy, and waits for that to be answered.
    pub(super) duplicate: Option<Delay>,
}

impl TrackedCall {
    /// Closes the call for want of an answer. If an earlier round reached the upstream, it cannot count as not
    /// forwarded.
    pub(super) fn abandon(self, reply: Reply<'_>) {
        let was_forwarded_before = self.continued && reply.outcome == Outcome::NotForwarded;
        self.call.abandon(if was_forwarded_before { Reply { outcome: Outcome::Unanswered, ..reply } } else { reply });
    }
}

/// A question that the server put to the user, and the call that it belongs to, if that is known.
pub(super) struct Question {
    pub(super) call: Option<CallId>,
    pub(super) params: Box<RawValue>,
}

/// The `inputRequests` of a result, by key. Each question to the user keeps its `params` until it is answered.
#[derive(Default)]
pub(super) struct InputRequests(Vec<(String, Option<Box<RawValue>>)>);

impl InputRequests {
    pub(super) fn new(requests: Option<&RawValue>) -> Self {
        let requests = requests.and_then(json::members).unwrap_or_default().into_iter();
        let inputs = requests.map(|(key, request)| {
            let [method, params] = json::fields(Some(request), ["method", "params"]);
            let elicits = json::string(method).is_some_and(|method| method == "elicitation/create");
            (key, if elicits { params.map(RawValue::to_owned) } else { None })
        });
        Self(inputs.collect())
    }

    /// Takes the questions that `responses` answers, each with its answer.
    pub(super) fn answered<'a>(&mut self, responses: Option<&'a RawValue>) -> Vec<(Box<RawValue>, &'a RawValue)> {
        let responses = responses.and_then(json::members).unwrap_or_default();
        let mut answered = Vec::new();
        for (key, question) in &mut self.0 {
            if let Some(&answer) = responses.get(key)
                && let Some(question) = question.take()
            {
                answered.push((question, answer));
            }
        }
        answered
    }

    fn shares_a_key_with(&self, responses: Option<&RawValue>) -> bool {
        let responses = responses.and_then(json::members).unwrap_or_default();
        self.0.iter().any(|(key, _)| responses.contains_key(key))
    }
}

/// Which request about a task the client made: `tasks/get`, `tasks/result` or `tasks/cancel`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TaskQuestion {
    Get,
    Result,
    Cancel,
}

/// A call that the server runs as a task.
struct Task {
    /// Taken when the task is closed.
    call: Option<OpenCall>,
    inputs: InputRequests,
    /// How a legacy task ended, by its status alone. This is reported if the client never fetches the result.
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
    pub(super) fn suspend(&mut self, tracked: TrackedCall, state: Option<&RawValue>, inputs: InputRequests) {
        let key = Key::of((tracked.fingerprint, json::string(state)));
        self.rounds.push(key, (TrackedCall { continued: true, ..tracked }, inputs));
    }

    /// Takes the suspended call that a request with this `requestState` and these `inputResponses` continues.
    pub(super) fn resume(
        &mut self,
        fingerprint: Key,
        state: Option<&RawValue>,
        responses: Option<&RawValue>,
    ) -> Option<(TrackedCall, InputRequests)> {
        let state = json::string(state);
        let key = Key::of((fingerprint, &state));
        self.rounds.take_if(key, |(_, inputs)| state.is_some() || inputs.shares_a_key_with(responses))
    }

    /// Keeps a call open until its task ends. `handle` is the task's first state, which may say that it has ended.
    pub(super) fn start_task(&mut self, task: Key, call: OpenCall, handle: Option<&RawValue>) {
        self.tasks.replace(task, Task { call: Some(call), inputs: InputRequests::default(), ended: None });
        self.update_task(task, handle);
    }

    /// A running task's call, and what the task has asked the client.
    pub(super) fn task(&mut self, task: Key) -> Option<(CallId, &mut InputRequests)> {
        let task = self.tasks.get_mut(task)?;
        Some((task.call.as_ref()?.id(), &mut task.inputs))
    }

    /// Reads the answer to `tasks/get` or `tasks/cancel`, or a task's notification.
    pub(super) fn update_task(&mut self, key: Key, state: Option<&RawValue>) {
        let Some(task) = self.tasks.get_mut(key) else { return };
        let [status, result, error, inputs] = json::fields(state, ["status", "result", "error", "inputRequests"]);
        let answer = error.map(Err).or(result.map(Ok));
        match (json::string(status).as_deref(), answer) {
            (Some("completed" | "failed"), Some(answer)) => self.finish_task(key, answer, |reply| reply),
            (Some("completed"), None) => task.ended = Some(Reply::new(Outcome::Ok, None)),
            (Some("failed"), None) => {
                task.ended = Some(Reply::failed(Outcome::ToolError, Party::Upstream, "task failed"))
            }
            (Some("cancelled"), _) => self.cancel_task(key, Party::Upstream),
            (Some("input_required"), _) => task.inputs = InputRequests::new(inputs),
            _ => {}
        }
    }

    pub(super) fn cancel_task(&mut self, task: Key, by: Party) {
        if let Some(call) = self.tasks.get_mut(task).and_then(|task| task.call.as_mut()) {
            call.cancel(by);
        }
    }

    /// Closes a task's call. `arrived` adds the details of how the answer came, such as its HTTP status.
    pub(super) fn finish_task<'a>(
        &mut self,
        task: Key,
        answer: ResultOrError<'a>,
        arrived: impl Fn(Reply<'a>) -> Reply<'a>,
    ) {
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
