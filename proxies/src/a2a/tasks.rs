//! Keeps handoffs open until their task ends. The news may come on any later request, such as a poll.

use hashlink::LinkedHashMap;
use parking_lot::Mutex;

use super::invented::InventedTask;
use super::progress::TaskProgress;
use crate::fault::Rewrite;
use crate::observer::{Party, Receipt, Reply, TaskState};
use crate::recorder::OpenCall;
use crate::table::{Key, Table};

/// How many tasks are kept. Beyond this the one that has waited longest is given up.
const MAX_TASKS: usize = 4096;
/// How many handoffs may wait for one task. Beyond this the oldest is given up.
const MAX_HANDOFFS: usize = 64;
/// The most bytes of artifacts kept for a waiting task. The poll that finds it finished brings them all again.
const MAX_KEPT_BYTES: usize = 64 * 1024;

/// The tasks that one relay knows of. The observer is never called with a lock held.
#[derive(Default)]
pub(super) struct Tasks {
    waiting: Mutex<LinkedHashMap<Key, Waiting>>,
    /// The tasks whose end a fault made up. Later requests about them must get the same answer.
    invented: Mutex<Table<InventedTask, MAX_TASKS>>,
}

/// The handoffs that wait for one task. Dropping it reports them with what is known so far.
#[derive(Default)]
struct Waiting {
    calls: Vec<OpenCall>,
    progress: TaskProgress,
    /// The client asked for the task to be cancelled.
    cancel_requested: bool,
}

impl Tasks {
    /// Keeps `call` open until `task` ends.
    pub(super) fn join(&self, task: &str, call: OpenCall) {
        let mut waiting = self.waiting.lock();
        let calls = &mut waiting.entry(Key::of(task)).or_insert_with(Waiting::default).calls;
        calls.push(call);
        // Dropping a call reports it, so what is evicted here is kept until the lock is released.
        let _surplus = if calls.len() > MAX_HANDOFFS { Some(calls.remove(0)) } else { None };
        let _oldest = if waiting.len() > MAX_TASKS { waiting.pop_front() } else { None };
        drop(waiting);
    }

    /// What is known of a task that a handoff waits for.
    pub(super) fn progress(&self, task: &str) -> Option<TaskProgress> {
        self.waiting.lock().get(&Key::of(task)).map(|waiting| waiting.progress.clone())
    }

    /// How a fault is to change the result of a task that a handoff waits for.
    pub(super) fn rewrite(&self, task: &str) -> Option<Rewrite> {
        self.waiting.lock().get(&Key::of(task))?.calls.iter().find_map(|call| call.fault()?.rewrite().cloned())
    }

    /// Remembers a task whose end a fault made up.
    pub(super) fn invent(&self, task: InventedTask) {
        if let Some(key) = task.task_id.as_deref().map(Key::of) {
            self.invented.lock().replace(key, task);
        }
    }

    pub(super) fn invented(&self, task: &str) -> Option<InventedTask> {
        self.invented.lock().get_mut(Key::of(task)).cloned()
    }

    pub(super) fn note_cancel_request(&self, task: &str) {
        if let Some(waiting) = self.waiting.lock().get_mut(&Key::of(task)) {
            waiting.cancel_requested = true;
        }
    }

    /// Notes how far a task has got.
    pub(super) fn update(&self, progress: &TaskProgress) {
        let Some(task) = progress.task_id.as_deref() else { return };
        if let Some(waiting) = self.waiting.lock().get_mut(&Key::of(task)) {
            waiting.progress.clone_from(progress);
            waiting.progress.limit(MAX_KEPT_BYTES);
        }
    }

    /// Notes a task's state alone, which is cheap enough for every event of a stream.
    pub(super) fn update_state(&self, progress: &TaskProgress) {
        let Some(task) = progress.task_id.as_deref() else { return };
        if let Some(Waiting { progress: known, .. }) = self.waiting.lock().get_mut(&Key::of(task)) {
            known.state = progress.state;
            known.task_id.clone_from(&progress.task_id);
            known.context_id.clone_from(&progress.context_id);
        }
    }

    /// Closes the handoffs that wait for a task.
    pub(super) fn close(&self, progress: &TaskProgress, reply: Reply<'_>) {
        let waiting = progress.task_id.as_deref().and_then(|task| self.waiting.lock().remove(&Key::of(task)));
        if let Some(mut waiting) = waiting {
            waiting.answer(reply);
        }
    }

    /// Closes those of `calls` that still wait, with the last that was heard of their task.
    pub(super) fn give_up(&self, picks: &dyn Fn(&Receipt) -> bool) {
        // Dropping these reports their calls, which happens once the lock is released.
        let mut given_up = Vec::new();
        self.waiting.lock().retain(|_, waiting| {
            let calls: Vec<_> = waiting.calls.extract_if(.., |call| call.receipt().is_some_and(picks)).collect();
            if !calls.is_empty() {
                given_up.push(Waiting {
                    calls,
                    progress: waiting.progress.clone(),
                    cancel_requested: waiting.cancel_requested,
                });
            }
            !waiting.calls.is_empty()
        });
    }
}

impl Waiting {
    fn answer(&mut self, reply: Reply<'_>) {
        let caller_cancelled = self.cancel_requested && reply.state == Some(TaskState::Canceled);
        let reply = if caller_cancelled { Reply { blame: Some(Party::Agent), ..reply } } else { reply };
        for call in self.calls.drain(..) {
            call.answer(reply);
        }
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
