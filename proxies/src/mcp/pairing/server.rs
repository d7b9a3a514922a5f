//! Reads a server's messages: the results of calls, lists of tools, news of tasks, and questions to the user.

use serde_json::value::RawValue;

use super::{InjectedReplies, Pairing};
use crate::content::Content;
use crate::json;
use crate::jsonrpc::{self, Id, Message, ResultOrError, Unreadable};
use crate::mcp::ledger::{InputRequests, Question, TaskQuestion, TrackedCall, reply_with_flag};
use crate::mcp::session::{Audience, Awaited, Pending, Route};
use crate::observer::{Party, Reply};

/// The details of how an answer came, which are recorded with the result.
#[derive(Clone, Copy)]
struct Arrival {
    status: Option<u16>,
    truncated: bool,
    /// The id matched the request's only by its text, as `"2"` does `2`.
    loose_id: bool,
}

impl Arrival {
    fn add_to(self, reply: Reply<'_>) -> Reply<'_> {
        let Self { status, truncated, loose_id } = self;
        let result = if truncated { None } else { reply.result };
        Reply { result, status, truncated, loose_id, ..reply }
    }
}

impl Pairing {
    /// Reports the results in a body, event or line.
    ///
    /// Returns an error that matched no request, since the transport may know which requests it stands for. What faults
    /// put in place of answers is added to `injected`. Without that, the client is taken to get `content` as it is.
    pub(in crate::mcp) fn server_sent<'a>(
        &self,
        content: Content<'a>,
        audience: Audience,
        status: Option<u16>,
        mut injected: Option<&mut InjectedReplies>,
    ) -> Option<&'a RawValue> {
        let truncated = !content.is_whole();
        let mut stray_error = None;
        let mut unreadable = None;
        for (position, message) in jsonrpc::read(content).enumerate() {
            let read = match message {
                Ok(Message::Request { .. }) if truncated => Err(Content::TOO_LARGE),
                Ok(Message::Request { id, method, params }) => {
                    self.read_server_request(id, &method, params, audience);
                    Ok(())
                }
                // On a shared stream a guess could turn a write that succeeded into one that failed.
                Ok(Message::Response { id: None, .. }) if audience.route == Route::Shared => {
                    Err("an answer names no request")
                }
                Ok(Message::Response { id, answer }) => {
                    if let Some(written_id) = id
                        && let id = Id::new(written_id)
                        && let Some(mut pending) = self.claim(id, audience)
                    {
                        if let Some(injected) = &mut injected
                            && let Some(reply) = self.replace_answer(&mut pending.awaited, written_id, answer, content)
                        {
                            injected.push(position, reply);
                        }
                        let arrival = Arrival { status, truncated, loose_id: pending.id != Some(id) };
                        self.read_answer(pending.awaited, answer, arrival)
                    } else {
                        if !truncated && let Err(error) = answer {
                            stray_error = Some(error);
                        }
                        Ok(())
                    }
                }
                Err(reason) => Err(reason),
            };
            unreadable = unreadable.or(read.err());
        }
        if let Some(reason) = unreadable {
            self.recorder.opaque_reply(reason, content, self.caller.context());
        }
        stray_error
    }

    /// Takes the request that an answer belongs to, and releases the session's lock before the answer is read.
    fn claim(&self, id: Id, audience: Audience) -> Option<Pending> {
        self.session.lock().claim(id, audience)
    }

    fn read_server_request(&self, id: Option<&RawValue>, method: &str, params: Option<&RawValue>, audience: Audience) {
        match (method, id, params) {
            ("elicitation/create", Some(id), Some(params)) => {
                let [meta] = json::fields(Some(params), ["_meta"]);
                let [related] = json::fields(meta, ["io.modelcontextprotocol/related-task"]);
                let call = match self.task_key(json::fields(related, ["taskId"])[0]) {
                    Some(task) => self.ledger.lock().task(task).map(|(call, _)| call),
                    None => self.session.lock().only_call(audience),
                };
                self.ledger
                    .lock()
                    .questions
                    .replace(self.question_key(id), Question { call, params: params.to_owned() });
            }
            ("notifications/tasks" | "notifications/tasks/status", ..) => {
                if let Some(task) = self.task_key(json::fields(params, ["taskId"])[0]) {
                    self.ledger.lock().update_task(task, params);
                }
            }
            // The server has reused the id for another request, so an answer with that id is not the user's approval.
            (_, Some(id), _) => drop(self.ledger.lock().questions.take(self.question_key(id))),
            _ => {}
        }
    }

    fn read_answer(&self, awaited: Awaited, answer: ResultOrError<'_>, arrival: Arrival) -> Result<(), Unreadable> {
        match (awaited, answer) {
            (Awaited::Result(tracked), Ok(result)) => self.read_result(tracked, result, arrival),
            (Awaited::Result(tracked), Err(error)) => tracked.call.answer(arrival.add_to(jsonrpc::rejected(error))),
            (Awaited::Task(task, TaskQuestion::Result), _) => {
                self.ledger.lock().finish_task(task, answer, |reply| arrival.add_to(reply));
            }
            (Awaited::Duplicate(on_answer), _) => drop(on_answer),
            (_, Err(_)) => {}
            _ if arrival.truncated => return Err(Content::TOO_LARGE),
            (Awaited::Tools { cursor }, Ok(page)) => return self.read_tools_page(cursor, page),
            (Awaited::Task(task, question), Ok(state)) => {
                let mut ledger = self.ledger.lock();
                if question == TaskQuestion::Cancel {
                    ledger.cancel_task(task, Party::Agent);
                }
                ledger.update_task(task, Some(state));
            }
        }
        Ok(())
    }

    /// Closes a call with its result, unless that only asks for input or announces a task.
    fn read_result(&self, tracked: TrackedCall, result: &RawValue, arrival: Arrival) {
        let names = ["isError", "resultType", "requestState", "inputRequests", "taskId", "task"];
        let [is_error, result_type, state, inputs, task_id, legacy_task] = json::fields(Some(result), names);
        let (task_id, handle) = match json::string(result_type).as_deref() {
            Some("input_required") => return self.ledger.lock().suspend(tracked, state, InputRequests::new(inputs)),
            Some("task") => (task_id, Some(result)),
            _ if tracked.asked_for_task => (json::fields(legacy_task, ["taskId"])[0], legacy_task),
            _ => (None, None),
        };
        match self.task_key(task_id) {
            Some(task) => self.ledger.lock().start_task(task, tracked.call, handle),
            None => tracked.call.answer(arrival.add_to(reply_with_flag(result, is_error))),
        }
    }
}
