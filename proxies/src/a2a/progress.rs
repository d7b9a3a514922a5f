//! What an agent has said about one task so far.

use hashlink::LinkedHashMap;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use super::message::{Parts, Said};
use super::object::{Object, fold};
use super::request::Dialect;
use crate::json;
use crate::observer::{Outcome, Party, Reply, TaskState};

/// In the order of their numbers in the protobuf, with their names in the JSON-RPC of 0.3.
pub(super) const STATES: [(TaskState, &str); 9] = [
    (TaskState::Unknown, "unknown"),
    (TaskState::Submitted, "submitted"),
    (TaskState::Working, "working"),
    (TaskState::Completed, "completed"),
    (TaskState::Failed, "failed"),
    (TaskState::Canceled, "canceled"),
    (TaskState::InputRequired, "input-required"),
    (TaskState::Rejected, "rejected"),
    (TaskState::AuthRequired, "auth-required"),
];

#[derive(Clone, Default)]
pub(super) struct Progress {
    pub(super) task_id: Option<String>,
    pub(super) context_id: Option<String>,
    /// `None` until the agent has said anything readable.
    pub(super) state: Option<TaskState>,
    artifacts: LinkedHashMap<String, Parts>,
    /// The message of the last status, or the one that came instead of a task.
    message: Parts,
    /// How many bytes the artifacts came in.
    size: usize,
    /// Some of what the agent said is not here.
    pub(super) truncated: bool,
}

/// What kind of thing an agent sent.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Update {
    Task,
    Message,
    Status,
    Artifact,
}

#[derive(Serialize)]
struct Recorded<'a> {
    #[serde(flatten)]
    said: Said<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    task_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    context_id: Option<&'a str>,
}

impl Progress {
    /// Takes in a result or an event. `None` if it is none of A2A's.
    pub(super) fn read(&mut self, result: &RawValue, dialect: Dialect) -> Option<Update> {
        let (update, body) = classify(Object::new(Some(result)))?;
        let task_id = body.text(if update == Update::Task { "id" } else { "taskId" });
        self.task_id = self.task_id.take().or(task_id.map(Into::into));
        self.context_id = body.text("contextId").map(Into::into).or(self.context_id.take());
        match update {
            Update::Message => {
                self.message = Parts::of(&body, dialect);
                // Within a task's stream, a message ends nothing.
                self.state.get_or_insert(TaskState::Completed);
            }
            Update::Artifact => {
                let append = body.get("append").is_some_and(|append| append.get() == "true");
                self.add(body.get("artifact")?, append, dialect);
                self.state.get_or_insert(TaskState::Working);
            }
            Update::Task | Update::Status => {
                let (status, artifacts) = (body.object("status"), body.items("artifacts"));
                self.state = Some(state(status.get("state")));
                self.message = Parts::of(&status.object("message"), dialect);
                if !artifacts.is_empty() {
                    (self.artifacts, self.size, self.truncated) = Default::default();
                }
                artifacts.into_iter().for_each(|artifact| self.add(artifact, true, dialect));
            }
        }
        Some(update)
    }

    /// Forgets the artifacts if they came in more than `most` bytes.
    pub(super) fn limit(&mut self, most: usize) {
        if self.size > most {
            (self.artifacts, self.truncated) = (LinkedHashMap::new(), true);
        }
    }

    /// The artifacts and then the last message, as they are recorded.
    pub(super) fn result(&self) -> Option<Box<RawValue>> {
        let mut all = Parts::default();
        self.artifacts.values().chain([&self.message]).for_each(|parts| all.extend(parts, "\n"));
        let (task_id, context_id) = (self.task_id.as_deref(), self.context_id.as_deref());
        to_raw_value(&Recorded { said: all.said(), task_id, context_id }).ok().filter(|_| !self.truncated)
    }

    /// The reply that this amounts to if nothing more is heard, given its [`result`](Self::result).
    pub(super) fn reply<'a>(&self, result: Option<&'a RawValue>) -> Reply<'a> {
        let state = self.state.unwrap_or_default();
        Reply { result, state: Some(state), truncated: self.truncated, ..state.reply() }
    }

    fn add(&mut self, raw: &RawValue, append: bool, dialect: Dialect) {
        let artifact = Object::new(Some(raw));
        let id = artifact.text("artifactId").unwrap_or_default().into_owned();
        let parts = Parts::of(&artifact, dialect);
        self.size += raw.get().len();
        match self.artifacts.get_mut(&id) {
            Some(known) if append => known.extend(&parts, ""),
            Some(known) => *known = parts,
            None => drop(self.artifacts.insert(id, parts)),
        }
    }
}

impl TaskState {
    /// Whether the task can go no further.
    pub(super) fn is_terminal(self) -> bool {
        matches!(self, Self::Completed | Self::Failed | Self::Canceled | Self::Rejected)
    }

    /// Whether the agent has answered, though perhaps with a question.
    pub(super) fn is_answer(self) -> bool {
        !matches!(self, Self::Unknown | Self::Submitted | Self::Working)
    }

    pub(super) fn reply(self) -> Reply<'static> {
        match self {
            Self::Completed | Self::InputRequired => Reply::new(Outcome::Ok, None),
            Self::Failed | Self::Rejected => Reply::new(Outcome::ToolError, Some(Party::Upstream)),
            Self::Canceled => Reply::new(Outcome::Cancelled, Some(Party::Upstream)),
            Self::AuthRequired => Reply::new(Outcome::Denied, Some(Party::Agent)),
            Self::Unknown | Self::Submitted | Self::Working => {
                Reply::failed(Outcome::Unanswered, Party::Upstream, "the task was not seen to end")
            }
        }
    }
}

/// Unwraps a result if it is wrapped. A bare one goes by its members, as only 0.3 gives it a `kind`.
fn classify(result: Object<'_>) -> Option<(Update, Object<'_>)> {
    let wrappers = [
        ("task", Update::Task),
        ("statusUpdate", Update::Status),
        ("artifactUpdate", Update::Artifact),
        ("message", Update::Message),
        ("msg", Update::Message),
    ];
    let is_object = |name| result.has_object(name);
    if let Some((name, update)) = wrappers.into_iter().find(|(name, _)| is_object(name)) {
        return Some((update, result.object(name)));
    }
    let update = match (is_object("status"), result.get("id")) {
        (true, Some(_)) => Update::Task,
        (true, None) => Update::Status,
        _ if is_object("artifact") => Update::Artifact,
        _ => result.has("parts").then_some(Update::Message)?,
    };
    Some((update, result))
}

fn state(state: Option<&RawValue>) -> TaskState {
    let by_name = |name: &str| {
        let name = fold(name).replace("taskstate", "").replace("cancelled", "canceled");
        STATES.iter().find(|(_, known)| fold(known) == name)
    };
    let by_number = || STATES.get(state?.get().parse::<usize>().ok()?);
    json::string(state).and_then(|name| by_name(&name)).or_else(by_number).map(|(state, _)| *state).unwrap_or_default()
}
