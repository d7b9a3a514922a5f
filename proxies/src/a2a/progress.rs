//! Puts together what an agent has said about one task, from replies, polls and streamed events.

use hashlink::LinkedHashMap;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use super::message::{Parts, RecordedParts};
use super::object::{Object, fold};
use super::request::Dialect;
use crate::json;
use crate::observer::{Outcome, Party, Reply, TaskState};

/// The states of a task, in the order of their numbers in the protobuf, with their names in the JSON-RPC of 0.3.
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

/// What an agent has said about one task so far.
#[derive(Clone, Default)]
pub(super) struct TaskProgress {
    pub(super) task_id: Option<String>,
    pub(super) context_id: Option<String>,
    /// `None` until the agent has said anything readable.
    pub(super) state: Option<TaskState>,
    artifacts: LinkedHashMap<String, Parts>,
    /// The message of the last status, or the one that came instead of a task.
    message: Parts,
    /// How many bytes the artifacts came in.
    size: usize,
    /// Some of what the agent said was too large to keep.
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

/// The result of a handoff, as it is recorded.
#[derive(Serialize)]
struct RecordedResult<'a> {
    #[serde(flatten)]
    parts: RecordedParts<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    task_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    context_id: Option<&'a str>,
}

impl TaskProgress {
    /// Takes in a result or an event, and says what kind it was. `None` if it is no kind that A2A has.
    pub(super) fn read(&mut self, result: &RawValue, dialect: Dialect) -> Option<Update> {
        let (update, body) = classify(Object::new(Some(result)))?;
        let task_id = body.text(if update == Update::Task { "id" } else { "taskId" });
        self.task_id = self.task_id.take().or(task_id.map(Into::into));
        self.context_id = body.text("contextId").map(Into::into).or(self.context_id.take());
        match update {
            Update::Message => {
                self.message = Parts::of(&body, dialect);
                // A message that comes in place of a task completes the handoff. Within a task it changes no state.
                self.state.get_or_insert(TaskState::Completed);
            }
            Update::Artifact => {
                let append = body.get("append").is_some_and(|append| append.get() == "true");
                self.add_artifact(body.get("artifact")?, append, dialect);
                self.state.get_or_insert(TaskState::Working);
            }
            Update::Task | Update::Status => {
                let status = body.object("status");
                let artifacts = body.items("artifacts");
                self.state = Some(read_state(status.get("state")));
                self.message = Parts::of(&status.object("message"), dialect);
                // A task that lists artifacts lists them all, so they replace those that came before.
                if !artifacts.is_empty() {
                    self.artifacts = LinkedHashMap::new();
                    self.size = 0;
                    self.truncated = false;
                }
                for artifact in artifacts {
                    self.add_artifact(artifact, true, dialect);
                }
            }
        }
        Some(update)
    }

    /// Forgets the artifacts if they came in more than `max_bytes` bytes.
    pub(super) fn limit(&mut self, max_bytes: usize) {
        if self.size > max_bytes {
            self.artifacts = LinkedHashMap::new();
            self.truncated = true;
        }
    }

    /// The artifacts and then the last message, as they are recorded. `None` if some of that was not kept.
    pub(super) fn result(&self) -> Option<Box<RawValue>> {
        if self.truncated {
            return None;
        }
        let mut all = Parts::default();
        for parts in self.artifacts.values().chain([&self.message]) {
            all.extend(parts, "\n");
        }
        let result = RecordedResult {
            parts: all.recorded(),
            task_id: self.task_id.as_deref(),
            context_id: self.context_id.as_deref(),
        };
        to_raw_value(&result).ok()
    }

    /// How the handoff ends if nothing more is heard. `result` is what [`Self::result`] gave.
    pub(super) fn reply<'a>(&self, result: Option<&'a RawValue>) -> Reply<'a> {
        let state = self.state.unwrap_or_default();
        Reply { result, state: Some(state), truncated: self.truncated, ..state.reply() }
    }

    fn add_artifact(&mut self, raw: &RawValue, append: bool, dialect: Dialect) {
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

    /// How a handoff ends whose task is left in this state.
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

/// What kind of update `result` is, and its body.
///
/// It is wrapped, as in `{"task": …}`, or else bare. A bare one is told by its members, since only 0.3 gives it a
/// `kind`.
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
        _ if result.has("parts") => Update::Message,
        _ => return None,
    };
    Some((update, result))
}

/// Reads a state by its number, or by its name in any version: `input-required` or `TASK_STATE_INPUT_REQUIRED`.
fn read_state(written: Option<&RawValue>) -> TaskState {
    let known = if let Some(name) = json::string(written) {
        let name = fold(&name).replace("taskstate", "").replace("cancelled", "canceled");
        STATES.iter().find(|(_, known)| fold(known) == name)
    } else {
        written.and_then(|number| STATES.get(number.get().parse::<usize>().ok()?))
    };
    known.map_or(TaskState::Unknown, |(state, _)| *state)
}
