//! Lets the other ready tasks of a thread run first, so that tasks at the same step run together on warm caches.

use std::future::poll_fn;
use std::task::Poll;

/// Moves the calling task to the back of the run queue.
///
/// Tokio's own `yield_now` would poll the sockets first, which costs more than it saves.
pub async fn let_others_run() {
    let mut waited = false;
    let wait_once = |context: &mut std::task::Context<'_>| {
        if waited {
            return Poll::Ready(());
        }
        waited = true;
        context.waker().wake_by_ref();
        Poll::Pending
    };
    poll_fn(wait_once).await;
}
