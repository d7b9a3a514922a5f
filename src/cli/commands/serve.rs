//! The async runtime of the commands that run a mesh.

use std::num::NonZeroUsize;

/// The `--workers` flag.
#[derive(Clone, Copy, clap::Args)]
pub(super) struct Workers {
    /// Threads that relay traffic. Each connection stays on one of them
    #[arg(long, value_name = "N", default_value = "1")]
    workers: NonZeroUsize,
}

impl Workers {
    /// Runs `work` on that many threads.
    pub(super) fn block_on<T>(self, work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
        seamline_platform::runtime::serve_on(self.workers, work)?
    }
}
