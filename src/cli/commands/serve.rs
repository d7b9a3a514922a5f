//! The async runtime of the commands that run a mesh.

use std::io;
use std::num::NonZeroUsize;

use tokio::runtime::{Builder, Runtime};

/// The `--workers` flag.
#[derive(Clone, Copy, clap::Args)]
pub(super) struct Workers {
    /// Threads that relay traffic. One is the cheapest for each call
    #[arg(long, value_name = "N", default_value = "1")]
    workers: NonZeroUsize,
}

impl Workers {
    /// Builds the runtime, and raises the limit on open files, since each connection takes one.
    pub(super) fn runtime(self) -> io::Result<Runtime> {
        seamline_platform::server::raise_open_file_limit();
        match self.workers.get() {
            1 => Builder::new_current_thread().enable_all().build(),
            workers => Builder::new_multi_thread().worker_threads(workers.min(1024)).enable_all().build(),
        }
    }
}
