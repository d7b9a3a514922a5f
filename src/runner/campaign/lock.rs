//! Keeps two runs on one machine from using one agent or one database at once.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use aws_lc_rs::digest::{SHA256, digest};
use seamline_recorder::ValidatedConfig;

use super::Error;

/// Held for as long as a run lasts. The operating system lets go of it if the process dies.
pub struct Lock {
    _files: Vec<LockFile>,
}

/// A locked file, which is removed just before it is unlocked. The next run takes over one that a kill left behind.
struct LockFile {
    _file: File,
    path: PathBuf,
}

impl Lock {
    /// Locks all that `validated`, which was read from `path`, shares with any other mesh file that names it too.
    pub fn take(validated: &ValidatedConfig, path: &Path) -> Result<Self, Error> {
        let place = |path: &Path| path.canonicalize().unwrap_or(path.to_owned()).display().to_string();
        let mut shared = vec![(path.display().to_string(), place(path))];
        for (name, spec) in &validated.config.state {
            let local = [&spec.sqlite, &spec.files, &spec.git]
                .into_iter()
                .flatten()
                .map(|path| place(&validated.base.join(path)));
            let remote = [&spec.postgres, &spec.http].into_iter().flatten().cloned();
            shared.extend(local.chain(remote).map(|place| (format!("the state `{name}`"), place)));
        }
        let endpoints =
            validated.config.agent.iter().flat_map(|agent| [&agent.http, &agent.websocket, &agent.a2a]).flatten();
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

fn lock(what: String, place: &str) -> Result<LockFile, Error> {
    let path =
        std::env::temp_dir().join(format!("seamline-{:.16}.lock", hex::encode(digest(&SHA256, place.as_bytes()))));
    let failed = |error: io::Error| {
        Error::Environment(format!(
            "cannot lock {}: {error}; set TMPDIR to a folder that can be written",
            path.display()
        ))
    };
    loop {
        // Reading is enough to lock a file that another user made.
        let file = match File::create_new(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => match File::open(&path) {
                Err(error) if error.kind() == ErrorKind::NotFound && !path.is_symlink() => continue,
                opened => opened,
            },
            created => created,
        };
        let file = file.map_err(failed)?;
        match file.try_lock() {
            Ok(()) if is_at(&file, &path).map_err(failed)? => return Ok(LockFile { _file: file, path }),
            // Its last holder removed it as it let go, so this lock keeps nobody out.
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => return Err(Error::Locked(what)),
            Err(TryLockError::Error(error)) => return Err(failed(error)),
        }
    }
}

fn is_at(file: &File, path: &Path) -> io::Result<bool> {
    let held = file.metadata()?;
    Ok(fs::metadata(path).is_ok_and(|found| (found.dev(), found.ino()) == (held.dev(), held.ino())))
}

impl Drop for LockFile {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
