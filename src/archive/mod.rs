//! Where results are kept.

mod run;
mod shelf;

use std::io;
use std::path::{Path, PathBuf};

pub use self::run::{JudgeBuild, Manifest, Run};
pub use self::shelf::Shelf;

/// Why a run could not be stored or opened.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file could not be read or written.
    #[error("{}: {cause}; check the folder's rights and free space", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// Why.
        cause: io::Error,
    },
    /// A file is not what a run holds.
    #[error("{}: it is damaged ({cause}); judge the run's `evidence` folder again with --save", path.display())]
    Damaged {
        /// The file.
        path: PathBuf,
        /// Where, and how.
        cause: serde_json::Error,
    },
    /// A run is in a later format.
    #[error("run {0} is in format {1}, which only a later seamline can read; upgrade it")]
    Newer(String, u32),
    /// Its evidence cannot be read.
    #[error(transparent)]
    Evidence(#[from] crate::evidence::log::ReadError),
    /// Its catalog cannot be read.
    #[error(transparent)]
    Catalog(#[from] crate::document::Problems),
    /// There is no such run, or it has no verdicts.
    #[error("{0}")]
    Missing(String),
}

fn at(path: &Path) -> impl FnOnce(io::Error) -> Error {
    |cause| Error::Io { path: path.to_owned(), cause }
}
