//! Reloads a sidecar's configuration when its files change.
//!
//! A new catalog is used at once. All other changes wait until no episode is open.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use parking_lot::Mutex;
use seamline_catalog::document::Problems;
use tokio::sync::{Notify, mpsc, oneshot};

use crate::{Error, Sidecar, ValidatedConfig};

/// How long to wait after a change before reading, because an editor saves in several steps.
const PAUSE: Duration = Duration::from_millis(100);

/// What some files held when they were read. `None` stands for a file that could not be read.
#[derive(Clone, PartialEq)]
pub struct FileContents(BTreeMap<PathBuf, Option<Vec<u8>>>);

/// Asks the reloader, if there is one, to look at the files now. It answers each request once it has.
#[derive(Default)]
pub(crate) struct ReloadRequests(Mutex<Option<mpsc::UnboundedSender<oneshot::Sender<()>>>>);

struct Reloader<'a, L> {
    sidecar: &'a Arc<Sidecar>,
    load: L,
    /// The files as they were just before the last load.
    loaded: FileContents,
    /// The last load failed.
    is_unreadable: bool,
    /// What is to be applied once no episode is open.
    pending: Option<Arc<ValidatedConfig>>,
}

impl Sidecar {
    /// Changes over to what `load` gives, whenever a file of the configuration differs from what was `loaded`.
    ///
    /// It returns only if there are no files, or if they cannot be watched.
    pub async fn follow_config(
        self: &Arc<Self>,
        loaded: FileContents,
        load: impl Fn() -> Result<ValidatedConfig, Problems>,
    ) {
        if loaded.0.is_empty() {
            return;
        }
        if let Err(error) = follow(self, loaded, load).await {
            tracing::warn!("changes to the configuration will need a restart, as its files cannot be watched: {error}");
        }
    }

    /// Resolves once all edits that were saved before now have been taken up, as far as open episodes allow.
    pub async fn await_reload(&self) {
        let (done, answer) = oneshot::channel();
        let was_sent = self.reload_requests.0.lock().as_ref().is_some_and(|requests| requests.send(done).is_ok());
        if was_sent {
            let _ = answer.await;
        }
    }
}

async fn follow(
    sidecar: &Arc<Sidecar>,
    loaded: FileContents,
    load: impl Fn() -> Result<ValidatedConfig, Problems>,
) -> notify::Result<()> {
    let file_changed = Arc::new(Notify::new());
    let notifier = file_changed.clone();
    let mut watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
        if !event.is_ok_and(|event| event.kind.is_access()) {
            notifier.notify_one();
        }
    })?;
    let mut reloader = Reloader { sidecar, load, loaded, is_unreadable: false, pending: None };
    let (sender, mut requests) = mpsc::unbounded_channel();
    *sidecar.reload_requests.0.lock() = Some(sender);
    loop {
        watch(&mut watcher, &reloader.loaded.files())?;
        if reloader.catch_up().await {
            // The new configuration may name other files to watch.
            continue;
        }
        loop {
            tokio::select! {
                () = file_changed.notified() => break,
                // This polls, because a reload that queued for its lock would block new episodes, and a client
                // that needs a second episode before it ends its first would wait for ever.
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
    /// Loads the configuration if a file has changed, and applies what is pending. Returns whether one had changed.
    async fn catch_up(&mut self) -> bool {
        // After a failed load, the mistake may be in an unwatched file that only the new configuration names.
        let is_mended = self.is_unreadable && (self.load)().is_ok();
        if !is_mended && FileContents::read(&self.loaded.files()) == self.loaded {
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
        let old = self.sidecar.config().await;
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

    /// Loads the configuration. Each file's content is noted first, so that an edit during the load is noticed later.
    fn read(&mut self) -> Result<ValidatedConfig, Problems> {
        self.loaded = FileContents::read(&self.loaded.files());
        let mut new = (self.load)()?;
        if !new.files.iter().all(|file| self.loaded.0.contains_key(file)) {
            self.loaded = FileContents::read(&new.files);
            new = (self.load)()?;
        }
        self.loaded.0.retain(|file, _| new.files.contains(file));
        Ok(new)
    }

    /// Applies the pending configuration, if there is one. Returns `false` if an open episode is in the way.
    async fn apply_between_episodes(&mut self) -> bool {
        let Some(new) = self.pending.clone() else { return true };
        let Some(applied) = self.sidecar.apply_between_episodes(new).await else { return false };
        self.pending = None;
        match applied {
            Ok(()) => tracing::warn!("reloaded the configuration"),
            Err(error) => tracing::warn!("kept the old configuration:\n{error}"),
        }
        true
    }
}

impl FileContents {
    /// Reads the files that `validated` was made from.
    pub fn of(validated: &ValidatedConfig) -> Self {
        Self::read(&validated.files)
    }

    fn read(files: &[PathBuf]) -> Self {
        Self(files.iter().map(|file| (file.clone(), std::fs::read(file).ok())).collect())
    }

    fn files(&self) -> Vec<PathBuf> {
        self.0.keys().cloned().collect()
    }
}

/// Watches `files` and their folders, since editors and orchestrators often replace a file, or a link to it.
fn watch(watcher: &mut RecommendedWatcher, files: &[PathBuf]) -> notify::Result<()> {
    let targets: Vec<_> = files.iter().filter_map(|file| file.canonicalize().ok()).collect();
    // When a single file is mounted into a container, a change to it raises no event for its folder.
    for file in &targets {
        watcher.watch(file, RecursiveMode::NonRecursive)?;
    }
    for file in files.iter().chain(&targets) {
        if let Some(folder) = file.parent() {
            watcher.watch(folder, RecursiveMode::NonRecursive)?;
        }
    }
    Ok(())
}

/// Fails if `new` changes anything that is set up only once, at the start.
fn check_fixed_keys(old: &ValidatedConfig, new: &ValidatedConfig) -> Result<(), Error> {
    let fixed = [
        ("evidence", old.evidence() == new.evidence()),
        ("control", old.config.control == new.config.control && old.control_tls == new.control_tls),
        ("peers", old.config.peers == new.config.peers),
        ("ship", old.config.ship == new.config.ship),
    ];
    if let Some((key, _)) = fixed.into_iter().find(|(_, is_same)| !is_same) {
        return Err(Error::NeedsRestart(key));
    }
    Ok(())
}
