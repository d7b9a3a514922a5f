//! Handoffs that wait for their task to end, whichever request brings the news.

use hashlink::LinkedHashMap;
use parking_lot::Mutex;

use super::invented::Invented;
use super::progress::Progress;
use crate::fault::Rewrite;
use crate::observer::{CallId, Party, Reply, TaskState};
use crate::recorder::OpenCall;
use crate::table::{Key, Table};

/// Beyond this the task that has waited longest is given up.
const MOST_TASKS: usize = 4096;
/// The same for the messages sent to one task.
const MOST_HANDOFFS: usize = 64;
/// The most bytes of artifacts kept for a waiting task. The poll that finds it finished brings them all again.
const MOST_KEPT: usize = 64 * 1024;

/// The observer is never called with the lock held.
#[derive(Default)]
pub(super) struct Tasks {
    waiting: Mutex<LinkedHashMap<Key, Waiting>>,
    /// What faults have told of tasks. Later questions must get the same answer.
    invented: Mutex<Table<Invented, MOST_TASKS>>,
}

/// Dropping it reports its calls with what is known.
#[derive(Default)]
struct Waiting {
    calls: Vec<OpenCall>,
    progress: Progress,
    /// The client asked for the task to be cancelled.
    recalled: bool,
}

impl Tasks {
    /// Keeps `call` open until `task` ends.
    pub(super) fn join(&self, task: &str, call: OpenCall) {
        let mut waiting = self.waiting.lock();
        let calls = &mut waiting.entry(Key::of(task)).or_insert_with(Waiting::default).calls;
        calls.push(call);
        let _surplus = (calls.len() > MOST_HANDOFFS).then(|| calls.remove(0));
        let _oldest = if waiting.len() > MOST_TASKS { waiting.pop_front() } else { None };
        drop(waiting);
    }

    /// What is known of a task that a handoff waits for.
    pub(super) fn progress(&self, task: &str) -> Option<Progress> {
        self.waiting.lock().get(&Key::of(task)).map(|waiting| waiting.progress.clone())
    }

    /// How a fault is to change the result of a task that a handoff waits for.
    pub(super) fn rewrite(&self, task: &str) -> Option<Rewrite> {
        self.waiting.lock().get(&Key::of(task))?.calls.iter().find_map(|call| call.fault()?.rewrite().cloned())
    }

    pub(super) fn invent(&self, task: Invented) {
        if let Some(key) = task.task_id.as_deref().map(Key::of) {
            self.invented.lock().replace(key, task);
        }
    }

    pub(super) fn invented(&self, task: &str) -> Option<Invented> {
        self.invented.lock().get_mut(Key::of(task)).cloned()
    }

    pub(super) fn recall(&self, task: &str) {
        if let Some(waiting) = self.waiting.lock().get_mut(&Key::of(task)) {
            waiting.recalled = true;
        }
    }

    /// Notes how far a task has got.
    pub(super) fn update(&self, progress: &Progress) {
        let Some(task) = progress.task_id.as_deref() else { return };
        if let Some(waiting) = self.waiting.lock().get_mut(&Key::of(task)) {
            waiting.progress.clone_from(progress);
            waiting.progress.limit(MOST_KEPT);
        }
    }

    /// Notes a task's state alone, which is cheap enough for every event of a stream.
    pub(super) fn update_state(&self, progress: &Progress) {
        let Some(task) = progress.task_id.as_deref() else { return };
        if let Some(Waiting { progress: known, .. }) = self.waiting.lock().get_mut(&Key::of(task)) {
            known.state = progress.state;
            known.task_id.clone_from(&progress.task_id);
            known.context_id.clone_from(&progress.context_id);
        }
    }

    /// Closes the handoffs that wait for a task.
    pub(super) fn close(&self, progress: &Progress, reply: Reply<'_>) {
        let waiting = progress.task_id.as_deref().and_then(|task| self.waiting.lock().remove(&Key::of(task)));
        if let Some(mut waiting) = waiting {
            waiting.answer(reply);
        }
    }

    pub(super) fn give_up(&self, calls: &[CallId]) {
        let mut given_up = Vec::new();
        self.waiting.lock().retain(|_, waiting| {
            let calls: Vec<_> = waiting.calls.extract_if(.., |call| calls.contains(&call.id())).collect();
            if !calls.is_empty() {
                given_up.push(Waiting { calls, progress: waiting.progress.clone(), recalled: waiting.recalled });
            }
            !waiting.calls.is_empty()
        });
    }
}

impl Waiting {
    fn answer(&mut self, reply: Reply<'_>) {
        let obeyed = self.recalled && reply.state == Some(TaskState::Canceled);
        let reply = if obeyed { Reply { blame: Some(Party::Agent), ..reply } } else { reply };
        self.calls.drain(..).for_each(|call| call.answer(reply));
    }
}

impl Drop for Waiting {
    fn drop(&mut self) {
        if !self.calls.is_empty() {
            let result = self.progress.result();
            self.answer(self.progress.reply(result.as_deref()));
        }
    }
}
