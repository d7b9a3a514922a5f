//! Runs a future inside another's task.
//!
//! Two tasks that serve one request wake each other at every step, and each wake is a trip through the scheduler. A
//! guest has a waker of its own instead. So its host polls it only when it has work, and is not woken for work that it
//! is doing already.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};
use std::task::{Context, Poll, Wake, Waker};

use futures_util::task::AtomicWaker;

/// A guest that keeps waking itself gets this many polls before other tasks have their turn.
const MOST_POLLS: usize = 16;

/// Nobody waits for the guest, so a wake is only noted.
const UNATTENDED: u8 = 0;
const WOKEN: u8 = 1;
/// The host waits, and must hear of a wake.
const AWAITED: u8 = 2;

/// A future that makes progress only while its host polls it. As a future itself, it ends when that one does.
pub struct Guest {
    /// `None` once it has ended.
    future: Option<Pin<Box<dyn Future<Output = ()> + Send>>>,
    bell: Arc<Bell>,
    waker: Waker,
}

struct Bell {
    state: AtomicU8,
    host: AtomicWaker,
}

impl Guest {
    /// Takes in `future`, whose output is dropped.
    pub fn new<T>(future: impl Future<Output = T> + Send + 'static) -> Self {
        let bell = Arc::new(Bell { state: WOKEN.into(), host: AtomicWaker::new() });
        Self { future: Some(Box::pin(async { drop(future.await) })), waker: bell.clone().into(), bell }
    }

    /// Runs the guest until `job` is ready. The job is one that the guest works for, and shares its waker.
    pub fn run_for<T>(&mut self, host: &Context<'_>, mut job: impl FnMut(&mut Context<'_>) -> Poll<T>) -> Poll<T> {
        for _ in 0..MOST_POLLS {
            self.catch_up();
            if let ready @ Poll::Ready(_) = job(&mut Context::from_waker(&self.waker)) {
                return ready;
            }
            if self.leave_to_wait(host) {
                return Poll::Pending;
            }
        }
        host.waker().wake_by_ref();
        Poll::Pending
    }

    /// Polls the guest if it has been woken. Until the next wait, no wake reaches a host.
    pub fn catch_up(&mut self) {
        if self.bell.state.swap(UNATTENDED, Ordering::AcqRel) == WOKEN
            && let Some(future) = &mut self.future
            && future.as_mut().poll(&mut Context::from_waker(&self.waker)).is_ready()
        {
            self.future = None;
        }
    }

    /// Has the next wake reach `host`. It fails if one has come meanwhile.
    fn leave_to_wait(&self, host: &Context<'_>) -> bool {
        self.bell.host.register(host.waker());
        self.bell.state.compare_exchange(UNATTENDED, AWAITED, Ordering::AcqRel, Ordering::Acquire).is_ok()
    }
}

impl Future for Guest {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, host: &mut Context<'_>) -> Poll<()> {
        self.catch_up();
        if self.future.is_none() {
            return Poll::Ready(());
        }
        if !self.leave_to_wait(host) {
            host.waker().wake_by_ref();
        }
        Poll::Pending
    }
}

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        if self.state.swap(WOKEN, Ordering::AcqRel) == AWAITED {
            self.host.wake();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::future::poll_fn;
    use std::sync::atomic::AtomicUsize;

    use tokio::sync::mpsc;

    use super::*;

    #[derive(Default)]
    struct Wakes(AtomicUsize);

    impl Wake for Wakes {
        fn wake(self: Arc<Self>) {
            self.0.fetch_add(1, Ordering::Relaxed);
        }
    }

    #[test]
    fn the_host_is_woken_only_while_it_waits() {
        let ((orders, mut inbox), (outbox, mut doubled)) = (mpsc::unbounded_channel(), mpsc::unbounded_channel());
        let mut guest = Guest::new(async move {
            while let Some(number) = inbox.recv().await {
                outbox.send(2 * number).unwrap();
            }
        });
        let wakes = Arc::new(Wakes::default());
        let waker = wakes.clone().into();
        let mut next = || {
            let polled = guest.run_for(&Context::from_waker(&waker), |cx| doubled.poll_recv(cx));
            (polled, wakes.0.load(Ordering::Relaxed))
        };
        assert_eq!(next(), (Poll::Pending, 0));
        orders.send(1).unwrap();
        assert_eq!(next(), (Poll::Ready(Some(2)), 1));
        orders.send(2).unwrap();
        assert_eq!(next(), (Poll::Ready(Some(4)), 1));
        drop(orders);
        assert_eq!(next(), (Poll::Ready(None), 1));
    }

    #[test]
    fn a_guest_that_never_rests_lets_other_tasks_run() {
        let mut guest = Guest::new(poll_fn(|cx| {
            cx.waker().wake_by_ref();
            Poll::<()>::Pending
        }));
        let wakes = Arc::new(Wakes::default());
        assert!(guest.run_for(&Context::from_waker(&wakes.clone().into()), |_| Poll::<()>::Pending).is_pending());
        assert_eq!(wakes.0.load(Ordering::Relaxed), 1);
    }
}
