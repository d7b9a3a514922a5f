//! Where evidence and results are kept, and how they travel.

#[cfg(feature = "parquet")]
mod export;
mod fetch;
mod location;
mod run;
mod shard;
mod shelf;
mod ship;
mod store;

use std::io;
use std::path::{Path, PathBuf};

#[cfg(feature = "parquet")]
pub use self::export::export;
pub use self::fetch::fetch;
pub use self::location::{Folder, Location};
pub use self::run::{JudgeBuild, Manifest, Run};
pub use self::shard::{MergeError, Part, Shard, Whole};
pub use self::shelf::Shelf;
pub use self::ship::{Afterwards, Shipment, Shipper};
pub use self::store::{Address, Store, StoreError};
use crate::evidence::log::ReadError;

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
    Catalog(#[from] crate::document::Problems),
    /// There is no such run, or it has no verdicts.
    #[error("{0}")]
    Missing(String),
    /// The mask key cannot be had.
    #[error(transparent)]
    Settings(#[from] crate::settings::SettingsError),
    /// A store cannot be used.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// Evidence cannot be read.
    #[error(transparent)]
    Evidence(#[from] ReadError),
    /// A file and its copy in the store are not the same.
    #[error("{} is not what the store has, so both are kept; `seamline log verify` shows which is damaged", .0.display())]
    Differs(PathBuf),
    /// An object has a segment's name, and cannot be one.
    #[error("the object {0} is over 1 GiB, which no segment is; move it out of the prefix")]
    Oversized(String),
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
pub fn export(_: &crate::judge::Evidence, _: &crate::judge::Judge<'_>, _: &Path) -> Result<Exported, Error> {
    Err(Error::NoParquet)
}

fn at(path: &Path) -> impl FnOnce(io::Error) -> Error {
    |cause| Error::Io { path: path.to_owned(), cause }
}
