//! Keeps a running mesh in step with its files.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use seamline_catalog::document::Problems;
use tokio::sync::Notify;

use super::sidecar::Sidecar;
use super::{Error, ValidatedConfig};

/// An editor saves in several steps.
const PAUSE: Duration = Duration::from_millis(100);

/// What some files held when they were read. `None` stands for one that could not be.
#[derive(Clone, PartialEq)]
pub struct Contents(BTreeMap<PathBuf, Option<Vec<u8>>>);

struct Reloader<'a, L> {
    sidecar: &'a Sidecar,
    load: L,
    /// The files as they were just before the last load.
    loaded: Contents,
    /// The last load failed.
    is_unreadable: bool,
    /// What is to be applied once no episode is open.
    pending: Option<Arc<ValidatedConfig>>,
}

/// Loads and applies the configuration whenever one of its files differs from what was `loaded`. It never returns
/// unless it cannot watch.
pub async fn follow(
    sidecar: &Sidecar,
    loaded: Contents,
    load: impl Fn() -> Result<ValidatedConfig, Problems>,
) -> notify::Result<()> {
    let stirred = Arc::new(Notify::new());
    let bell = stirred.clone();
    let mut watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
        if !event.is_ok_and(|event| event.kind.is_access()) {
            bell.notify_one();
        }
    })?;
    let mut reloader = Reloader { sidecar, load, loaded, is_unreadable: false, pending: None };
    let mut requests = sidecar.reload_requests();
    loop {
        watch(&mut watcher, &reloader.loaded.files())?;
        if reloader.catch_up().await {
            // The new configuration may name other files to watch.
            continue;
        }
        loop {
            tokio::select! {
                () = stirred.notified() => break,
                // Queueing for the lock instead would stop a client with one episode open from beginning a second.
                () = tokio::time::sleep(PAUSE), if reloader.pending.is_some() => {
                    reloader.apply_between_episodes().await;
                }
                Some(done) = requests.recv() => {
                    let has_changed = reloader.catch_up().await;
                    let _ = done.send(());
                    if has_changed {
                        break;
                    }
                }
            }
        }
        tokio::time::sleep(PAUSE).await;
    }
}

impl<L: Fn() -> Result<ValidatedConfig, Problems>> Reloader<'_, L> {
    /// Says whether any file had changed.
    async fn catch_up(&mut self) -> bool {
        // The mistake may have been in a file that only the new configuration names.
        let is_mended = self.is_unreadable && (self.load)().is_ok();
        if !is_mended && Contents::of(&self.loaded.files()) == self.loaded {
            self.apply_between_episodes().await;
            return false;
        }
        tokio::time::sleep(PAUSE).await;
        self.load_anew().await;
        true
    }

    async fn load_anew(&mut self) {
        let new = self.read();
        self.is_unreadable = new.is_err();
        let old = self.sidecar.parts().await.blueprint.clone();
        match new.map_err(Error::from).and_then(|new| check_fixed_keys(&old, &new).map(|()| new)) {
            Ok(new) => {
                // An episode keeps the catalog that it began with, so a new one need not wait for the others to end.
                self.sidecar.use_catalog(new.catalog.clone());
                self.pending = Some(Arc::new(new));
                if !self.apply_between_episodes().await {
                    tracing::warn!(
                        "the configuration has changed, and all but the catalog will be reloaded once no episode is open"
                    );
                }
            }
            Err(error) => tracing::warn!("kept the old configuration:\n{error}"),
        }
    }

    /// Each file is read before the load, so that an edit while that goes on is noticed afterwards.
    fn read(&mut self) -> Result<ValidatedConfig, Problems> {
        self.loaded = Contents::of(&self.loaded.files());
        let mut new = (self.load)()?;
        if !new.files.iter().all(|file| self.loaded.0.contains_key(file)) {
            self.loaded = Contents::of(&new.files);
            new = (self.load)()?;
        }
        self.loaded.0.retain(|file, _| new.files.contains(file));
        Ok(new)
    }

    /// A relay that restarted in mid-episode would not cover it. Says whether no episode was in the way.
    async fn apply_between_episodes(&mut self) -> bool {
        let Some(new) = self.pending.clone() else { return true };
        let steady = self.sidecar.steady.try_write().ok().filter(|_| self.sidecar.registry.all_open().is_empty());
        if steady.is_none() {
            return false;
        }
        self.pending = None;
        match self.sidecar.apply(new).await {
            Ok(()) => tracing::warn!("reloaded the configuration"),
            Err(error) => tracing::warn!("kept the old configuration:\n{error}"),
        }
        true
    }
}

impl Contents {
    pub fn of(files: &[PathBuf]) -> Self {
        Self(files.iter().map(|file| (file.clone(), std::fs::read(file).ok())).collect())
    }

    fn files(&self) -> Vec<PathBuf> {
        self.0.keys().cloned().collect()
    }
}

/// Folders are watched, as editors and orchestrators replace a file, or a link to it, rather than write to it.
fn watch(watcher: &mut RecommendedWatcher, files: &[PathBuf]) -> notify::Result<()> {
    let targets: Vec<_> = files.iter().filter_map(|file| file.canonicalize().ok()).collect();
    // A single file that is mounted into a container stirs no folder.
    targets.iter().try_for_each(|file| watcher.watch(file, RecursiveMode::NonRecursive))?;
    files
        .iter()
        .chain(&targets)
        .filter_map(|file| file.parent())
        .try_for_each(|folder| watcher.watch(folder, RecursiveMode::NonRecursive))
}

fn check_fixed_keys(old: &ValidatedConfig, new: &ValidatedConfig) -> Result<(), Error> {
    let fixed = [
        ("evidence", old.evidence() == new.evidence()),
        ("control", old.config.control == new.config.control && old.control_tls == new.control_tls),
        ("peers", old.config.peers == new.config.peers),
        ("ship", old.config.ship == new.config.ship),
    ];
    if let Some((key, _)) = fixed.into_iter().find(|(_, is_same)| !is_same) {
        return Err(Error::Request(format!("`{key}` cannot change while seamline runs; restart it")));
    }
    Ok(())
}
