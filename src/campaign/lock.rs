//! Keeps two runs on one machine from using one agent or one database at once.

use std::fs::{File, TryLockError};
use std::path::Path;

use aws_lc_rs::digest::{SHA256, digest};

use super::Error;
use crate::mesh::Blueprint;

/// Held for as long as a run lasts. The operating system lets go of it if the process dies.
pub struct Lock {
    _files: Vec<File>,
}

impl Lock {
    /// Locks all that `blueprint`, which was read from `path`, shares with any other mesh file that names it too.
    pub fn take(blueprint: &Blueprint, path: &Path) -> Result<Self, Error> {
        let place = |path: &Path| path.canonicalize().unwrap_or(path.to_owned()).display().to_string();
        let mut shared = vec![(path.display().to_string(), place(path))];
        for (name, spec) in &blueprint.config.state {
            let local = [&spec.sqlite, &spec.files, &spec.git]
                .into_iter()
                .flatten()
                .map(|path| place(&blueprint.base.join(path)));
            let remote = [&spec.postgres, &spec.http].into_iter().flatten().cloned();
            shared.extend(local.chain(remote).map(|place| (format!("the state `{name}`"), place)));
        }
        let endpoints =
            blueprint.config.agent.iter().flat_map(|agent| [&agent.http, &agent.websocket, &agent.a2a]).flatten();
        shared.extend(
            endpoints
                .filter(|endpoint| !endpoint.url.starts_with("{{"))
                .map(|endpoint| ("the agent".to_owned(), endpoint.url.clone())),
        );
        shared.sort_by(|a, b| a.1.cmp(&b.1));
        shared.dedup_by(|a, b| a.1 == b.1);
        Ok(Self { _files: shared.into_iter().map(|(what, place)| lock(what, &place)).collect::<Result<_, _>>()? })
    }
}

fn lock(what: String, place: &str) -> Result<File, Error> {
    let path =
        std::env::temp_dir().join(format!("seamline-{:.16}.lock", hex::encode(digest(&SHA256, place.as_bytes()))));
    let failed = |error| {
        Error::Environment(format!(
            "cannot lock {}: {error}; set TMPDIR to a folder that can be written",
            path.display()
        ))
    };
    // Reading is enough to lock a file that another user made.
    let file = File::create_new(&path).or_else(|_| File::open(&path)).map_err(failed)?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => Err(Error::Locked(what)),
        Err(TryLockError::Error(error)) => Err(failed(error)),
    }
}
