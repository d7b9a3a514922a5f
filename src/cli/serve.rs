//! What the commands that run a mesh have in common.

use std::io;
use std::num::NonZeroUsize;

use rustix::process::{Resource, Rlimit, Signal, getrlimit, setrlimit};
use tokio::runtime::{Builder, Runtime};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

/// The `--workers` flag.
#[derive(Clone, Copy, clap::Args)]
pub(super) struct Workers {
    /// Threads that relay traffic. One is the cheapest for each call
    #[arg(long, value_name = "N", default_value = "1")]
    workers: NonZeroUsize,
}

impl Workers {
    pub fn runtime(self) -> io::Result<Runtime> {
        // Each connection takes two descriptors, and the usual soft limit is 1024. Where it stays, fewer are served.
        let limit = getrlimit(Resource::Nofile);
        let _ = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit });
        match self.workers.get() {
            1 => Builder::new_current_thread().enable_all().build(),
            workers => Builder::new_multi_thread().worker_threads(workers.min(1024)).enable_all().build(),
        }
    }
}

/// Listens for Ctrl-C and SIGTERM from now on, and resolves at the first.
pub(super) fn interruption() -> io::Result<impl Future<Output = ()>> {
    // With a handler, a write past `ulimit -f` fails as on a full disk, instead of killing the process.
    drop(signal(SignalKind::from_raw(Signal::XFSZ.as_raw()))?);
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

/// The same for a command that has no runtime, and looks at the token as it works.
pub(super) fn interruption_flag() -> io::Result<CancellationToken> {
    let (runtime, flag) = (Builder::new_current_thread().enable_all().build()?, CancellationToken::new());
    let (interrupted, raised) = (runtime.block_on(async { interruption() })?, flag.clone());
    std::thread::Builder::new().name("signals".into()).spawn(move || {
        runtime.block_on(interrupted);
        raised.cancel();
    })?;
    Ok(flag)
}
