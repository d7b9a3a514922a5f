//! Where evidence and results are kept, and how they travel.

#[cfg(feature = "parquet")]
mod export;
mod run;
mod shard;
mod shelf;

use std::io;
use std::path::{Path, PathBuf};

use seamline_evidence::log::ReadError;

#[cfg(feature = "parquet")]
pub use self::export::export;
pub use self::run::{JudgeBuild, Manifest, Run};
pub use self::shard::{MergeError, Part, Shard, Whole};
pub use self::shelf::RunStore;

/// Why something could not be stored or opened.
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
    /// A run's verdicts no longer stand.
    #[error("run {0}: {1}")]
    Unsound(String, crate::analysis::Damage),
    /// A run is in a later format.
    #[error("run {0} is in format {1}, which only a later seamline can read; upgrade it")]
    Newer(String, u32),
    /// Its catalog cannot be read.
    #[error(transparent)]
    Catalog(#[from] seamline_catalog::document::Problems),
    /// There is no such run, or it has no verdicts.
    #[error("{0}")]
    Missing(String),
    /// The mask key cannot be had.
    #[error(transparent)]
    Settings(#[from] seamline_evidence::settings::SettingsError),
    /// Evidence cannot be read.
    #[error(transparent)]
    Evidence(#[from] ReadError),
    /// The feature is off.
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

/// Says which build can export.
#[cfg(not(feature = "parquet"))]
pub fn export(_: &crate::EpisodeReader, _: &seamline_judge::Judge<'_>, _: &Path) -> Result<Exported, Error> {
    Err(Error::NoParquet)
}

fn at(path: &Path) -> impl FnOnce(io::Error) -> Error {
    |cause| Error::Io { path: path.to_owned(), cause }
}
