//! Tasks that a fault makes up, written in the caller's dialect.

use std::collections::BTreeMap;

use aws_lc_rs::digest::{SHA256, digest};
use serde_json::json;
use serde_json::value::RawValue;

use super::progress::{Progress, STATES};
use super::request::Dialect;
use crate::json;
use crate::observer::TaskState;

/// What an agent is made to say.
#[derive(Clone)]
pub(super) struct Invented {
    /// `None` for a plain message.
    pub(super) task_id: Option<String>,
    pub(super) context_id: Option<String>,
    pub(super) state: TaskState,
    text: String,
    data: Option<Box<RawValue>>,
}

/// An id in the form that agents use, and the same for the same `seed`.
pub(super) fn id(seed: &str) -> String {
    let digits = hex::encode(digest(&SHA256, seed.as_bytes()));
    [0..8, 8..12, 12..16, 16..20, 20..32].map(|group| &digits[group]).join("-")
}

impl Invented {
    /// Has the ids of `real`. `said` is a text, an object of `text` and `data`, or else the data.
    pub(super) fn new(real: &Progress, state: TaskState, said: &RawValue) -> Self {
        let (text, data) = match json::fields(Some(said), ["text", "data"]) {
            _ if said.get().starts_with('"') => (Some(said), None),
            [None, None] => (None, Some(said)),
            [text, data] => (text, data),
        };
        let text = json::string(text).unwrap_or_default().into_owned();
        // 0.3 takes only an object for data.
        let is_object = |data: &RawValue| data.get().starts_with('{');
        let data =
            data.map(|data| if is_object(data) { data.to_owned() } else { object([("result", data.to_owned())]) });
        Self { task_id: real.task_id.clone(), context_id: real.context_id.clone(), state, text, data }
    }

    /// As a handoff's result is recorded.
    pub(super) fn recorded(&self) -> Box<RawValue> {
        let said = object([("text", json::raw(&self.text)), ("data", json::raw(&self.data))]);
        json::with(&said, texts([("task_id", &self.task_id), ("context_id", &self.context_id)]))
    }

    /// The result of a send.
    pub(super) fn result(&self, dialect: Dialect) -> Box<RawValue> {
        match self.task_id {
            Some(_) => wrap("task", self.task(dialect), dialect),
            None => wrap("message", self.message(dialect), dialect),
        }
    }

    /// The results of a stream: the task at work, its artifact, and its end.
    pub(super) fn events(&self, dialect: Dialect) -> Vec<Box<RawValue>> {
        if self.task_id.is_none() {
            return vec![self.result(dialect)];
        }
        let update = |kind, name, value| json::with(&self.ids(kind, "taskId", dialect), [(name, value)]);
        let begun = Self { state: TaskState::Working, text: String::new(), data: None, ..self.clone() };
        let artifact = self.artifact(dialect).map(|artifact| update("artifact-update", "artifact", artifact));
        let is_old = matches!(dialect, Dialect::OldRpc | Dialect::OldHttp);
        let end = update("status-update", "status", self.status(dialect));
        let end = json::with(&end, is_old.then_some(("final", RawValue::TRUE)));
        let artifact = artifact.map(|artifact| wrap("artifactUpdate", artifact, dialect));
        [Some(begun.result(dialect)), artifact, Some(wrap("statusUpdate", end, dialect))]
            .into_iter()
            .flatten()
            .collect()
    }

    /// The result of a poll.
    pub(super) fn task(&self, dialect: Dialect) -> Box<RawValue> {
        let artifacts = self.artifact(dialect).map(|artifact| ("artifacts", json::raw(&[artifact])));
        json::with(&self.ids("task", "id", dialect), artifacts.into_iter().chain([("status", self.status(dialect))]))
    }

    /// Work that was done is an artifact. Anything else is said in the status.
    fn artifact(&self, dialect: Dialect) -> Option<Box<RawValue>> {
        let artifact = || object([("artifactId", json::raw(&self.own_id("artifact"))), ("parts", self.parts(dialect))]);
        (self.state == TaskState::Completed).then(artifact)
    }

    fn status(&self, dialect: Dialect) -> Box<RawValue> {
        let name = STATES.iter().find(|(state, _)| *state == self.state).map_or("unknown", |(_, name)| name);
        let state = match dialect {
            Dialect::OldRpc => name.to_owned(),
            _ => format!("TASK_STATE_{}", name.replace('-', "_").to_ascii_uppercase()),
        };
        let speaks = !matches!(self.state, TaskState::Working | TaskState::Completed);
        json::with(&json::raw(&json!({ "state": state })), speaks.then(|| ("message", self.message(dialect))))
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
        let text = (!self.text.is_empty() || self.data.is_none()).then(|| ("text", json::raw(&self.text)));
        let data =
            self.data.clone().map(|data| if dialect == Dialect::OldHttp { object([("data", data)]) } else { data });
        let parts = text.into_iter().chain(data.map(|data| ("data", data)));
        json::raw(&parts.map(|part| json::with(&of_kind(part.0, dialect), [part])).collect::<Vec<_>>())
    }

    /// An object of some `kind` that has the task's id under `name`, and the context's.
    fn ids(&self, kind: &str, name: &str, dialect: Dialect) -> Box<RawValue> {
        json::with(&of_kind(kind, dialect), texts([(name, &self.task_id), ("contextId", &self.context_id)]))
    }

    fn own_id(&self, of: &str) -> String {
        id(&format!("{of} {}", self.recorded()))
    }
}

/// The JSON-RPC of 0.3 tells objects apart by their `kind`, and the others by what they are wrapped in.
fn of_kind(kind: &str, dialect: Dialect) -> Box<RawValue> {
    object((dialect == Dialect::OldRpc).then(|| ("kind", json::raw(kind))))
}

fn wrap(name: &str, value: Box<RawValue>, dialect: Dialect) -> Box<RawValue> {
    if dialect == Dialect::OldRpc { value } else { object([(name, value)]) }
}

fn object<'a>(members: impl IntoIterator<Item = (&'a str, Box<RawValue>)>) -> Box<RawValue> {
    json::raw(&BTreeMap::from_iter(members))
}

fn texts<'a>(members: [(&'a str, &Option<String>); 2]) -> impl Iterator<Item = (&'a str, Box<RawValue>)> {
    members.into_iter().filter_map(|(name, text)| Some((name, json::raw(text.as_ref()?))))
}
