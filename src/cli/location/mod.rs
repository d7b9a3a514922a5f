//! Where evidence is read from: a folder or a store.

mod fetch;

use std::ffi::OsString;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::{env, fmt};

use anyhow::anyhow;
use seamline_evidence::settings::Settings;
use seamline_platform::store::{Address, after_scheme};
use tempfile::TempDir;

pub use self::fetch::fetch;

/// Where evidence is: a folder, or the address of a store such as `s3://BUCKET/PREFIX`.
#[derive(Debug, Clone, Default)]
pub struct Location(PathBuf);

/// The evidence of a [`Location`], on this machine for as long as this lives.
pub enum Folder {
    /// The folder that the user named.
    Local(PathBuf),
    /// A temporary copy of what a store had, which is deleted on drop.
    Fetched(TempDir),
}

impl Location {
    /// Gives the folder of the evidence, after downloading it if it is in a store.
    pub fn open(&self, settings: &Settings) -> anyhow::Result<Folder> {
        let Some(address) = self.address() else { return Ok(Folder::Local(self.0.clone())) };
        let address: Address = address.parse().map_err(|remedy| anyhow!("{self}: {remedy}"))?;
        let store = address.open(&settings.variables())?;
        let copy = TempDir::with_prefix("seamline-").map_err(at(&env::temp_dir()))?;
        fetch(&*store, copy.path())?;
        Ok(Folder::Fetched(copy))
    }

    /// Whether it names a store.
    pub fn is_remote(&self) -> bool {
        self.address().is_some()
    }

    fn address(&self) -> Option<&str> {
        self.0.to_str().filter(|text| after_scheme(text).is_some())
    }
}

impl From<OsString> for Location {
    fn from(text: OsString) -> Self {
        Self(text.into())
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.display().fmt(f)
    }
}

impl Deref for Folder {
    type Target = Path;

    fn deref(&self) -> &Path {
        match self {
            Self::Local(path) => path,
            Self::Fetched(copy) => copy.path(),
        }
    }
}

/// Turns an I/O error into one that names `path`.
fn at(path: &Path) -> impl FnOnce(std::io::Error) -> anyhow::Error {
    move |cause| anyhow!("{}: {cause}; check the folder's rights and free space", path.display())
}
