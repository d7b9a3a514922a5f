//! The threads and the allocator of a process that serves traffic.
//!
//! Each worker is a thread with a runtime of its own, and a connection stays on the worker that it was given to. So no
//! task moves between cores, and nothing is woken across them for a plain call. The first worker is the main thread,
//! which also does all that is not a relayed connection.

use std::cell::{Cell, RefCell};
use std::io;
use std::num::NonZeroUsize;
use std::pin::{Pin, pin};
use std::thread::{self, Scope};
use std::time::Duration;

use tokio::runtime::{Builder, Handle};
use tokio_util::sync::CancellationToken;

use crate::open_files;

const MOST_WORKERS: usize = 1024;
/// How long the end waits for blocking work that has been given up, such as the reading of a database that hangs.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(2);

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

thread_local! {
    /// On the main thread, the runtimes of the other workers.
    static OTHERS: RefCell<Vec<Handle>> = const { RefCell::new(Vec::new()) };
    static NUMBER: Cell<usize> = const { Cell::new(0) };
}

/// Runs `work` to its end, with so many workers for the connections that it accepts.
pub fn serve_on<T>(workers: NonZeroUsize, work: impl Future<Output = T>) -> io::Result<T> {
    let mut output = None;
    block_on(workers, pin!(async { output = Some(work.await) }))?;
    Ok(output.expect("the work has ended"))
}

/// This is not generic, so that the event loop is compiled here and optimised, and not with the caller's flags.
fn block_on(workers: NonZeroUsize, work: Pin<&mut dyn Future<Output = ()>>) -> io::Result<()> {
    open_files::raise_limit();
    let ended = CancellationToken::new();
    thread::scope(|scope| {
        let _end = ended.clone().drop_guard();
        let others = (1..workers.get().min(MOST_WORKERS)).map(|number| start_worker(scope, number, ended.clone()));
        OTHERS.set(others.collect::<io::Result<_>>()?);
        let runtime = Builder::new_current_thread().enable_all().build()?;
        runtime.block_on(work);
        OTHERS.take();
        runtime.shutdown_timeout(SHUTDOWN_GRACE);
        Ok(())
    })
}

fn start_worker<'a>(scope: &'a Scope<'a, '_>, number: usize, ended: CancellationToken) -> io::Result<Handle> {
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let handle = runtime.handle().clone();
    thread::Builder::new().name(format!("worker-{number}")).spawn_scoped(scope, move || {
        NUMBER.set(number);
        runtime.block_on(ended.cancelled());
        runtime.shutdown_timeout(SHUTDOWN_GRACE);
    })?;
    Ok(handle)
}

/// The runtimes that a listener on this thread gives its connections to. The first is this thread's own.
pub(crate) fn workers() -> Vec<Handle> {
    OTHERS.with_borrow(|others| [Handle::current()].into_iter().chain(others.iter().cloned()).collect())
}

/// A value of which each worker has its own, so that a lock around it is never contended.
pub struct PerWorker<T>(Box<[Apart<T>]>);

/// Two workers that wrote to one cache line would slow each other.
#[repr(align(128))]
struct Apart<T>(T);

impl<T> PerWorker<T> {
    /// Makes the values. It is called where the listener is bound.
    pub fn new(mut make: impl FnMut() -> T) -> Self {
        Self((0..=OTHERS.with_borrow(Vec::len)).map(|_| Apart(make())).collect())
    }

    /// The calling worker's value.
    pub fn own(&self) -> &T {
        &self.0.get(NUMBER.get()).unwrap_or(&self.0[0]).0
    }

    /// The values of all workers.
    pub fn all(&self) -> impl Iterator<Item = &T> {
        self.0.iter().map(|Apart(value)| value)
    }
}

impl<T: Default> Default for PerWorker<T> {
    fn default() -> Self {
        Self::new(T::default)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use parking_lot::Mutex;

    use super::*;

    #[test]
    fn each_worker_has_a_thread_and_a_value_of_its_own() {
        let threads = serve_on(NonZeroUsize::new(3).unwrap(), async {
            let seen = Arc::new(PerWorker::<Mutex<Vec<_>>>::default());
            for worker in workers().iter().cycle().take(6) {
                let seen = seen.clone();
                worker.spawn(async move { seen.own().lock().push(thread::current().id()) }).await.unwrap();
            }
            seen.all().map(|threads| threads.lock().clone()).collect::<Vec<_>>()
        });
        let [main, second, third] = &threads.unwrap()[..] else { panic!("there are three workers") };
        assert_eq!(*main, [thread::current().id(); 2]);
        assert!(*second == [second[0]; 2] && *third == [third[0]; 2] && second != third && second != main);
    }
}
