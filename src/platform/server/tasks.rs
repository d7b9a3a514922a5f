//! The tasks of one listener, and the two steps by which they are stopped.

use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::Guest;

/// The tasks that a shutdown waits for: one for each connection, and one for each HTTP/2 stream.
#[derive(Clone, Default)]
pub struct Tasks {
    tracker: TaskTracker,
    /// Cancelled when a shutdown begins. Requests in flight go on, and no new ones are taken.
    pub draining: CancellationToken,
    /// Cancelled when the time for draining is over. Tasks that still run are then dropped.
    pub stopped: CancellationToken,
}

impl Tasks {
    /// Runs `task` until it ends or the listener stops.
    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.spawn_on(&Handle::current(), task);
    }

    pub(super) fn spawn_on(&self, worker: &Handle, task: impl Future<Output = ()> + Send + 'static) {
        // To look at the token takes a lock that all connections share, and a guest is looked at only when it is woken.
        let stopped = Guest::new(self.stopped.clone().cancelled_owned());
        let until_stopped = async {
            tokio::select! {
                biased;
                () = task => {}
                () = stopped => {}
            }
        };
        self.tracker.spawn_on(until_stopped, worker);
    }

    /// Waits until every task has ended.
    pub(super) async fn finished(&self) {
        self.tracker.close();
        self.tracker.wait().await;
    }
}

impl<F: Future<Output = ()> + Send + 'static> hyper::rt::Executor<F> for Tasks {
    fn execute(&self, task: F) {
        self.spawn(task);
    }
}
