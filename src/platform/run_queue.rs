//! Keeping like work together on one thread.

use std::future::poll_fn;
use std::task::Poll;

/// Goes to the back of the run queue. Tokio's own `yield_now` would poll the sockets first, which costs more than it saves.
pub async fn let_others_run() {
    let mut waited = false;
    let wait_once = |context: &mut std::task::Context<'_>| {
        if std::mem::replace(&mut waited, true) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    };
    poll_fn(wait_once).await;
}
