//! Writes log lines to standard error from a thread of its own, so that a full pipe never holds up traffic.
//!
//! The thread starts with the first line. While standard error takes nothing, lines wait in a bounded queue, and those
//! that do not fit are dropped.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

const MOST_QUEUED_LINES: usize = 1024;
/// How long standard error may take over the queued lines before it counts as stalled.
const PATIENCE: Duration = Duration::from_millis(250);
/// The same when the process ends, and lines that are still queued would be lost.
const PATIENCE_AT_EXIT: Duration = Duration::from_secs(2);

static QUEUE: Mutex<Queue> =
    Mutex::new(Queue { lines: VecDeque::new(), has_thread: false, is_writing: false, is_stalled: false });
/// Notified when a line is queued, and when one has been written.
static CHANGED: Condvar = Condvar::new();

struct Queue {
    lines: VecDeque<String>,
    has_thread: bool,
    /// The thread has taken a line from the queue, and has not finished writing it.
    is_writing: bool,
    /// A wait for the thread timed out, and the queue has not been empty since.
    is_stalled: bool,
}

impl Queue {
    fn has_unwritten_lines(&self) -> bool {
        self.has_thread && (self.is_writing || !self.lines.is_empty())
    }
}

/// Queues `line`, and returns at once.
pub(super) fn send(line: String) {
    let mut queue = QUEUE.lock();
    if !queue.has_thread {
        queue.has_thread = std::thread::Builder::new().name("log".into()).spawn(write_lines).is_ok();
    }
    if queue.lines.len() < MOST_QUEUED_LINES {
        queue.lines.push_back(line);
        CHANGED.notify_all();
    }
}

/// Waits briefly for the queued lines, so that they come before whatever the command prints next.
///
/// A standard error that is stalled costs one such wait, and no more until it has caught up.
pub(super) fn keep_order() {
    let mut queue = QUEUE.lock();
    if !queue.is_stalled {
        CHANGED.wait_while_for(&mut queue, |queue| queue.has_unwritten_lines(), PATIENCE);
        queue.is_stalled = queue.has_unwritten_lines();
    }
}

/// Gives the queued lines a last chance to be written. Call it before the process exits.
pub fn flush() {
    CHANGED.wait_while_for(&mut QUEUE.lock(), |queue| queue.has_unwritten_lines(), PATIENCE_AT_EXIT);
}

fn write_lines() {
    loop {
        let line = next_line();
        // If standard error is closed, there is nobody to tell.
        let _ = io::stderr().write_all(line.as_bytes());
        QUEUE.lock().is_writing = false;
        CHANGED.notify_all();
    }
}

fn next_line() -> String {
    let mut queue = QUEUE.lock();
    loop {
        if let Some(line) = queue.lines.pop_front() {
            queue.is_writing = true;
            return line;
        }
        queue.is_stalled = false;
        CHANGED.wait(&mut queue);
    }
}
