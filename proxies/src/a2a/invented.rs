//! Tasks that a fault makes up, written in the caller's dialect.

use std::collections::BTreeMap;

use aws_lc_rs::digest::{SHA256, digest};
use serde_json::value::RawValue;

use super::progress::{STATES, TaskProgress};
use super::request::Dialect;
use crate::json;
use crate::observer::TaskState;

/// A task, or a plain message, that a fault makes an agent seem to send.
#[derive(Clone)]
pub(super) struct InventedTask {
    /// `None` for a plain message.
    pub(super) task_id: Option<String>,
    pub(super) context_id: Option<String>,
    pub(super) state: TaskState,
    text: String,
    data: Option<Box<RawValue>>,
}

/// An id in the form of a UUID. The same `seed` gives the same id.
pub(super) fn id(seed: &str) -> String {
    let digits = hex::encode(digest(&SHA256, seed.as_bytes()));
    [0..8, 8..12, 12..16, 16..20, 20..32].map(|group| &digits[group]).join("-")
}

impl InventedTask {
    /// A task in `state`, with the ids of `real`. `said` is a string, an object with `text` or `data`, or else the
    /// data.
    pub(super) fn new(real: &TaskProgress, state: TaskState, said: &RawValue) -> Self {
        let (text, data) = match json::fields(Some(said), ["text", "data"]) {
            _ if said.get().starts_with('"') => (Some(said), None),
            [None, None] => (None, Some(said)),
            [text, data] => (text, data),
        };
        let text = json::string(text).unwrap_or_default().into_owned();
        // In 0.3 a data part must be an object.
        let is_object = |data: &RawValue| data.get().starts_with('{');
        let data =
            data.map(|data| if is_object(data) { data.to_owned() } else { object([("result", data.to_owned())]) });
        Self { task_id: real.task_id.clone(), context_id: real.context_id.clone(), state, text, data }
    }

    /// The task as a handoff's result is recorded.
    pub(super) fn recorded(&self) -> Box<RawValue> {
        let said = object([("text", json::raw(&self.text)), ("data", json::raw(&self.data))]);
        json::with(&said, present_strings([("task_id", &self.task_id), ("context_id", &self.context_id)]))
    }

    /// The result of a request that sent a message.
    pub(super) fn result(&self, dialect: Dialect) -> Box<RawValue> {
        match self.task_id {
            Some(_) => wrap("task", self.task(dialect), dialect),
            None => wrap("message", self.message(dialect), dialect),
        }
    }

    /// The events of a stream: the task at work, its artifact, and its end.
    pub(super) fn events(&self, dialect: Dialect) -> Vec<Box<RawValue>> {
        if self.task_id.is_none() {
            return vec![self.result(dialect)];
        }
        let update = |kind, name, value| json::with(&self.ids(kind, "taskId", dialect), [(name, value)]);
        let begun = Self { state: TaskState::Working, text: String::new(), data: None, ..self.clone() };
        let mut events = vec![begun.result(dialect)];
        if let Some(artifact) = self.artifact(dialect) {
            events.push(wrap("artifactUpdate", update("artifact-update", "artifact", artifact), dialect));
        }
        let mut end = update("status-update", "status", self.status(dialect));
        if matches!(dialect, Dialect::OldRpc | Dialect::OldHttp) {
            end = json::with(&end, [("final", RawValue::TRUE)]);
        }
        events.push(wrap("statusUpdate", end, dialect));
        events
    }

    /// The result of a poll.
    pub(super) fn task(&self, dialect: Dialect) -> Box<RawValue> {
        let mut members = vec![("status", self.status(dialect))];
        if let Some(artifact) = self.artifact(dialect) {
            members.push(("artifacts", json::raw(&[artifact])));
        }
        json::with(&self.ids("task", "id", dialect), members)
    }

    /// Only a completed task has an artifact. Any other has its text and data in the message of its status.
    fn artifact(&self, dialect: Dialect) -> Option<Box<RawValue>> {
        if self.state != TaskState::Completed {
            return None;
        }
        Some(object([("artifactId", json::raw(&self.own_id("artifact"))), ("parts", self.parts(dialect))]))
    }

    fn status(&self, dialect: Dialect) -> Box<RawValue> {
        let name = STATES.iter().find(|(state, _)| *state == self.state).map_or("unknown", |(_, name)| name);
        let state = match dialect {
            Dialect::OldRpc => name.to_owned(),
            _ => format!("TASK_STATE_{}", name.replace('-', "_").to_ascii_uppercase()),
        };
        let mut members = vec![("state", json::raw(&state))];
        if !matches!(self.state, TaskState::Working | TaskState::Completed) {
            members.push(("message", self.message(dialect)));
        }
        object(members)
    }

    fn message(&self, dialect: Dialect) -> Box<RawValue> {
        let members = [
            ("messageId", json::raw(&self.own_id("message"))),
            ("role", json::raw(if dialect == Dialect::OldRpc { "agent" } else { "ROLE_AGENT" })),
            (if dialect == Dialect::OldHttp { "content" } else { "parts" }, self.parts(dialect)),
        ];
        json::with(&self.ids("message", "taskId", dialect), members)
    }

    fn parts(&self, dialect: Dialect) -> Box<RawValue> {
        let part = |kind, value: Box<RawValue>| json::with(&of_kind(kind, dialect), [(kind, value)]);
        let mut parts = Vec::new();
        if !self.text.is_empty() || self.data.is_none() {
            parts.push(part("text", json::raw(&self.text)));
        }
        if let Some(data) = self.data.clone() {
            // The HTTP+JSON of 0.3 wraps data in a second `data`.
            parts.push(part("data", if dialect == Dialect::OldHttp { object([("data", data)]) } else { data }));
        }
        json::raw(&parts)
    }

    /// An object of some `kind` that has the task's id under `name`, and the id of its context.
    fn ids(&self, kind: &str, name: &str, dialect: Dialect) -> Box<RawValue> {
        json::with(&of_kind(kind, dialect), present_strings([(name, &self.task_id), ("contextId", &self.context_id)]))
    }

    /// An id for the task's message or artifact. It is the same each time that the task is written.
    fn own_id(&self, of: &str) -> String {
        id(&format!("{of} {}", self.recorded()))
    }
}

/// An object that has nothing but its `kind`. Only the JSON-RPC of 0.3 has that member.
fn of_kind(kind: &str, dialect: Dialect) -> Box<RawValue> {
    if dialect == Dialect::OldRpc { object([("kind", json::raw(kind))]) } else { object([]) }
}

/// `value` as `{name: value}`. That is how every dialect but the JSON-RPC of 0.3 tells what a result is.
fn wrap(name: &str, value: Box<RawValue>, dialect: Dialect) -> Box<RawValue> {
    if dialect == Dialect::OldRpc { value } else { object([(name, value)]) }
}

fn object<'a>(members: impl IntoIterator<Item = (&'a str, Box<RawValue>)>) -> Box<RawValue> {
    json::raw(&BTreeMap::from_iter(members))
}

/// Those of `members` that have a value, as JSON strings.
fn present_strings<'a>(members: [(&'a str, &Option<String>); 2]) -> impl Iterator<Item = (&'a str, Box<RawValue>)> {
    members.into_iter().filter_map(|(name, text)| Some((name, json::raw(text.as_ref()?))))
}
