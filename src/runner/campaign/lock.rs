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
    /// Locks the mesh file at `path`, and each system of record and agent that it names. Another mesh file that names
    /// one of them then cannot be run either.
    pub fn take(validated: &ValidatedConfig, path: Option<&Path>) -> Result<Self, Error> {
        let mut resources = resources_of(validated, path);
        resources.sort_by(|a, b| a.location.cmp(&b.location));
        resources.dedup_by(|a, b| a.location == b.location);
        Ok(Self { _files: resources.into_iter().map(lock).collect::<Result<_, _>>()? })
    }
}

/// Something that two runs must not use at once.
struct Resource {
    /// What an error calls it.
    description: String,
    /// Its real path or its URL, which is the same for every run that uses it.
    location: String,
}

fn resources_of(validated: &ValidatedConfig, mesh_file: Option<&Path>) -> Vec<Resource> {
    let mut resources = Vec::new();
    if let Some(path) = mesh_file {
        resources.push(Resource { description: path.display().to_string(), location: real_path(path) });
    }
    for (name, spec) in &validated.config.state {
        let description = format!("the state `{name}`");
        for path in [&spec.sqlite, &spec.files, &spec.git].into_iter().flatten() {
            resources
                .push(Resource { description: description.clone(), location: real_path(&validated.base.join(path)) });
        }
        for url in [&spec.postgres, &spec.http].into_iter().flatten() {
            resources.push(Resource { description: description.clone(), location: url.clone() });
        }
    }
    if let Some(agent) = &validated.config.agent {
        for endpoint in [&agent.http, &agent.websocket, &agent.a2a].into_iter().flatten() {
            // A URL that begins with a placeholder leads to one of this run's own relays.
            if !endpoint.url.starts_with("{{") {
                resources.push(Resource { description: "the agent".to_owned(), location: endpoint.url.clone() });
            }
        }
    }
    resources
}

fn real_path(path: &Path) -> String {
    path.canonicalize().unwrap_or(path.to_owned()).display().to_string()
}

/// Locks a file in the temporary folder that is named after the resource's location.
fn lock(resource: Resource) -> Result<LockFile, Error> {
    let path = std::env::temp_dir()
        .join(format!("seamline-{:.16}.lock", hex::encode(digest(&SHA256, resource.location.as_bytes()))));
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
            // The last holder removed the file as it let go. A lock on a removed file keeps nobody out, so try again.
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => return Err(Error::Locked(resource.description)),
            Err(TryLockError::Error(error)) => return Err(failed(error)),
        }
    }
}

/// Whether `path` still leads to the open `file`.
fn is_at(file: &File, path: &Path) -> io::Result<bool> {
    let held = file.metadata()?;
    Ok(fs::metadata(path).is_ok_and(|found| (found.dev(), found.ino()) == (held.dev(), held.ino())))
}

impl Drop for LockFile {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
