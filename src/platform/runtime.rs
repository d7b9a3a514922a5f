//! The threads and the allocator of a process that serves traffic.

use std::io;
use std::num::NonZeroUsize;
use std::pin::{Pin, pin};
use std::time::Duration;

use tokio::runtime::Builder;

use crate::open_files;

const MOST_WORKERS: usize = 1024;
/// How long the end waits for blocking work that has been given up, such as the reading of a database that hangs.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(2);

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Runs `work` to its end on a runtime with so many threads. One thread is the cheapest for each call.
pub fn serve_on<T>(workers: NonZeroUsize, work: impl Future<Output = T>) -> io::Result<T> {
    let mut output = None;
    block_on(workers, pin!(async { output = Some(work.await) }))?;
    Ok(output.expect("the work has ended"))
}

/// This is not generic, so that the event loop is compiled here and optimised, and not with the caller's flags.
fn block_on(workers: NonZeroUsize, work: Pin<&mut dyn Future<Output = ()>>) -> io::Result<()> {
    open_files::raise_limit();
    let runtime = match workers.get() {
        1 => Builder::new_current_thread().enable_all().build()?,
        workers => Builder::new_multi_thread().worker_threads(workers.min(MOST_WORKERS)).enable_all().build()?,
    };
    runtime.block_on(work);
    runtime.shutdown_timeout(SHUTDOWN_GRACE);
    Ok(())
}
