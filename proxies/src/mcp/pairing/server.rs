//! What a server's messages mean.

use serde_json::value::RawValue;

use super::{InjectedReplies, Pairing};
use crate::content::Content;
use crate::json;
use crate::jsonrpc::{self, Answer, Id, Message, Unreadable};
use crate::mcp::ledger::{Inputs, Question, TaskQuestion, TrackedCall, reply_with_flag};
use crate::mcp::session::{Audience, Awaited, Route};
use crate::observer::{Party, Reply};

/// How an answer came.
#[derive(Clone, Copy)]
struct Arrival {
    status: Option<u16>,
    truncated: bool,
    loose_id: bool,
}

impl Arrival {
    fn mark(self, reply: Reply<'_>) -> Reply<'_> {
        let Self { status, truncated, loose_id } = self;
        Reply { result: reply.result.filter(|_| !truncated), status, truncated, loose_id, ..reply }
    }
}

impl Pairing {
    /// Reports the results in a body, event or line.
    ///
    /// Gives back an error that matched no request, which the transport may know whom to charge to.
    /// Without `injected` the client is taken to get `content` as it is.
    pub(in crate::mcp) fn server_sent<'a>(
        &self,
        content: Content<'a>,
        audience: Audience,
        status: Option<u16>,
        mut injected: Option<&mut InjectedReplies>,
    ) -> Option<&'a RawValue> {
        let truncated = !content.is_whole();
        let (mut stray, mut unreadable) = (None, None);
        for (position, message) in jsonrpc::read(content).enumerate() {
            let read = match message {
                Ok(Message::Request { .. }) if truncated => Err(Content::TOO_LARGE),
                Ok(Message::Request { id, method, params }) => {
                    self.server_request(id, &method, params, audience);
                    Ok(())
                }
                Ok(Message::Response { id, answer }) => {
                    let claimed = id.and_then(|id| self.session.lock().claim(Id::new(id), audience));
                    match claimed {
                        Some((mut awaited, loose_id)) => {
                            if let Some(injected) = &mut injected
                                && let Some(id) = id
                                && let Some(reply) = self.replace_answer(&mut awaited, id, answer, content)
                            {
                                injected.push(position, reply);
                            }
                            self.answer(awaited, answer, Arrival { status, truncated, loose_id })
                        }
                        // On a shared stream a guess could turn a write that succeeded into one that failed.
                        None if id.is_none() && audience.route == Route::Shared => Err("an answer names no request"),
                        None => {
                            stray = answer.err().filter(|_| !truncated).or(stray);
                            Ok(())
                        }
                    }
                }
                Err(reason) => Err(reason),
            };
            unreadable = unreadable.or(read.err());
        }
        if let Some(reason) = unreadable {
            self.recorder.opaque_reply(reason, content, self.caller.context());
        }
        stray
    }

    fn server_request(&self, id: Option<&RawValue>, method: &str, params: Option<&RawValue>, audience: Audience) {
        match (method, id, params) {
            ("elicitation/create", Some(id), Some(params)) => {
                let [meta] = json::fields(Some(params), ["_meta"]);
                let [related] = json::fields(meta, ["io.modelcontextprotocol/related-task"]);
                let call = match self.scoped(json::fields(related, ["taskId"])[0]) {
                    Some(task) => self.ledger.lock().task(task).map(|(call, _)| call),
                    None => self.session.lock().only_call(audience),
                };
                self.ledger.lock().questions.replace(self.question(id), Question { call, params: params.to_owned() });
            }
            ("notifications/tasks" | "notifications/tasks/status", ..) => {
                if let Some(task) = self.scoped(json::fields(params, ["taskId"])[0]) {
                    self.ledger.lock().update_task(task, params);
                }
            }
            // The id now stands for something else, whose answer is no user's approval.
            (_, Some(id), _) => drop(self.ledger.lock().questions.take(self.question(id))),
            _ => {}
        }
    }

    fn answer(&self, awaited: Awaited, answer: Answer<'_>, arrival: Arrival) -> Result<(), Unreadable> {
        match (awaited, answer) {
            (Awaited::Result(tracked), Ok(result)) => self.result(tracked, result, arrival),
            (Awaited::Result(tracked), Err(error)) => tracked.call.answer(arrival.mark(jsonrpc::rejected(error))),
            (Awaited::Task(task, TaskQuestion::Result), _) => {
                self.ledger.lock().finish_task(task, answer, |reply| arrival.mark(reply));
            }
            (Awaited::Duplicate(awaited), _) => drop(awaited),
            (_, Err(_)) => {}
            _ if arrival.truncated => return Err(Content::TOO_LARGE),
            (Awaited::Tools { cursor }, Ok(page)) => return self.tools(cursor, page),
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

    /// Closes a call, unless the result only says that there is more to come.
    fn result(&self, tracked: TrackedCall, result: &RawValue, arrival: Arrival) {
        let names = ["isError", "resultType", "requestState", "inputRequests", "taskId", "task"];
        let [is_error, kind, state, inputs, task_id, legacy_task] = json::fields(Some(result), names);
        let (task_id, handle) = match json::string(kind).as_deref() {
            Some("input_required") => return self.ledger.lock().suspend(tracked, state, Inputs::new(inputs)),
            Some("task") => (task_id, Some(result)),
            _ if tracked.as_task => (json::fields(legacy_task, ["taskId"])[0], legacy_task),
            _ => (None, None),
        };
        match self.scoped(task_id) {
            Some(task) => self.ledger.lock().start_task(task, tracked.call, handle),
            None => tracked.call.answer(arrival.mark(reply_with_flag(result, is_error))),
        }
    }
}
