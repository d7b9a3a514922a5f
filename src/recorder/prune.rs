//! Prunes an evidence folder, and keeps whatever is meant for a store and has not reached it.

use std::path::Path;
use std::time::SystemTime;
use std::{fs, io};

use seamline_evidence::log::{PruneError, Pruned, Pruning, Retention, Stream};
use seamline_evidence::settings::{Settings, SettingsError};
use seamline_platform::store::Address;

use crate::ship::{DESTINATION, Shipper};

/// Why a folder could not be pruned.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The key that signs the notes cannot be had.
    #[error(transparent)]
    Settings(#[from] SettingsError),
    /// The folder cannot be read or changed.
    #[error(transparent)]
    Folder(#[from] PruneError),
}

/// Deletes the streams of `folder` that are past the limits of `retention`. A dry run only says which those are.
pub fn prune(folder: &Path, retention: Retention, is_dry_run: bool, settings: &Settings) -> Result<Pruned, Error> {
    let (_, key) = settings.writing_keys()?;
    let mut shipper = None;
    let objection = |stream: &Stream| {
        let shipper = shipper.get_or_insert_with(|| shipper_of(folder, settings));
        let why = match shipper.as_ref().map(|shipper| shipper.as_ref().map(|shipper| shipper.has_whole(stream))) {
            Ok(None | Some(Ok(true))) => return None,
            Ok(Some(Ok(false))) => "it has not been shipped; run `seamline log ship`".to_owned(),
            Ok(Some(Err(error))) => {
                // A store that is down would be waited for once for each stream.
                *shipper = Err(error.to_string());
                format!("it may not have been shipped: {error}")
            }
            Err(error) => format!("it may not have been shipped: {error}"),
        };
        Some(format!("{why}. If the folder is no longer shipped, delete {}", folder.join(DESTINATION).display()))
    };
    Ok(Pruning { folder, retention, now: SystemTime::now(), key: &key, is_dry_run }.run(objection)?)
}

/// A shipper for the store that a sidecar ships `folder` to, if one does.
fn shipper_of(folder: &Path, settings: &Settings) -> Result<Option<Shipper>, String> {
    let address: Address = match fs::read_to_string(folder.join(DESTINATION)) {
        Ok(text) => text.parse()?,
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        Err(error) => return Err(error.to_string()),
    };
    let store = address.open(&settings.variables()).map_err(|error| error.to_string())?;
    Ok(Some(Shipper::new(folder.to_owned(), store)))
}
