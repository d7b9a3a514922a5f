//! Drafts: streams that are written under a hidden name and then renamed, so readers see them whole or not at all.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use super::{Log, Source, WriteError, Writer, segment};
use crate::private;

/// Readers pass over a folder whose name begins with this.
pub(super) const PREFIX: &str = ".draft-";

/// The sole right to add drafts to an evidence folder. The operating system takes it back if the process dies.
pub struct DraftLock {
    log: Log,
    _lock: File,
}

/// Removes a draft's folder when dropped. After the rename there is nothing left to remove.
struct Cleanup(PathBuf);

impl DraftLock {
    /// Takes the lock, and waits if another process has it.
    pub fn take(log: Log) -> Result<Self, WriteError> {
        let lock = private::create_folders(&log.folder).and_then(|()| File::open(&log.folder));
        let lock = lock.and_then(|lock| lock.lock().map(|()| lock));
        Ok(Self { _lock: lock.map_err(|cause| WriteError::new(&log.folder, cause))?, log })
    }

    /// Adds a closed stream with all that `fill` appends. After an error, or a kill, the folder reads as it did before.
    pub fn write_whole<E: From<WriteError>>(
        &self,
        source: &Source,
        fill: impl FnOnce(&mut Writer) -> Result<(), E>,
    ) -> Result<(), E> {
        let evidence = &self.log.folder;
        remove_leftovers(evidence, source);
        let mut writer = self.log.open_draft(source, None)?;
        let draft = Cleanup(folder_for(evidence, writer.id()));
        let folder = evidence.join(writer.id());
        fill(&mut writer)?;
        writer.close()?;
        let published = segment::sync_folder(&draft.0).and_then(|()| fs::rename(&draft.0, folder));
        published.map_err(|cause| WriteError::new(evidence, cause))?;
        // The stream is already visible, and an error would wrongly tell the caller that nothing was added.
        let _ = segment::sync_folder(evidence);
        Ok(())
    }
}

pub(super) fn folder_for(evidence: &Path, id: &str) -> PathBuf {
    evidence.join(format!("{PREFIX}{id}"))
}

/// Removes the drafts of `source`. The caller holds the lock, so they are from processes that were killed.
fn remove_leftovers(evidence: &Path, source: &Source) {
    let start = format!("{PREFIX}{}-", source.name);
    let Ok(entries) = fs::read_dir(evidence) else { return };
    for entry in entries.flatten() {
        if entry.file_name().to_string_lossy().starts_with(&start) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

impl Drop for Cleanup {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}
