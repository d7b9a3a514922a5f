//! Stored runs, the shards of a judgement, and the export to Parquet.

#[cfg(feature = "parquet")]
mod export;
mod run;
mod shard;
mod store;

use std::io;
use std::path::{Path, PathBuf};

use seamline_evidence::log::ReadError;

#[cfg(feature = "parquet")]
pub use self::export::export;
pub use self::run::{JudgeBuild, Manifest, Run};
pub use self::shard::{MergeError, Shard, ShardResult, ShardedJob};
pub use self::store::RunStore;

/// Why something could not be stored or opened.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file could not be read or written.
    #[error("{}: {cause}; check the folder's rights and free space", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// The system's error.
        cause: io::Error,
    },
    /// A file is not what a run holds.
    #[error("{}: it is damaged ({cause}); judge the run's `evidence` folder again with --save", path.display())]
    Damaged {
        /// The file.
        path: PathBuf,
        /// Where the file could not be parsed, and why.
        cause: serde_json::Error,
    },
    /// A run's evidence no longer supports its verdicts.
    #[error("run {0}: {1}")]
    Unsound(String, crate::analysis::Damage),
    /// A run is in a later format.
    #[error("run {0} is in format {1}, which only a later seamline can read; upgrade it")]
    Newer(String, u32),
    /// A run's catalog cannot be read.
    #[error(transparent)]
    Catalog(#[from] seamline_catalog::document::Problems),
    /// There is no such run, or it has no verdicts.
    #[error("{0}")]
    Missing(String),
    /// The mask key cannot be read or made.
    #[error(transparent)]
    Settings(#[from] seamline_evidence::settings::SettingsError),
    /// Evidence cannot be read.
    #[error(transparent)]
    Evidence(#[from] ReadError),
    /// This build lacks the `parquet` feature.
    #[error("this seamline was built without Parquet; use the image, or build with `--features parquet`")]
    NoParquet,
}

/// How many rows each table of an export has.
#[derive(Debug, Clone, Copy, serde::Serialize)]
#[allow(missing_docs)]
pub struct Exported {
    pub calls: i64,
    pub verdicts: i64,
}

/// Always fails, with an error that says how to get a build that can export.
#[cfg(not(feature = "parquet"))]
pub fn export(_: &crate::EpisodeReader, _: &seamline_judge::Judge<'_>, _: &Path) -> Result<Exported, Error> {
    Err(Error::NoParquet)
}

/// Adds `path` to an I/O error, for use with `map_err`.
fn at(path: &Path) -> impl FnOnce(io::Error) -> Error {
    |cause| Error::Io { path: path.to_owned(), cause }
}
