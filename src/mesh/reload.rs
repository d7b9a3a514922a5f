//! Keeps a running mesh in step with its files.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::{Notify, RwLockWriteGuard};

use super::site::Site;
use super::{Blueprint, Error};
use crate::document::Problems;

/// An editor saves in several steps.
const PAUSE: Duration = Duration::from_millis(100);

/// Loads and applies the configuration whenever one of its files has changed. It never returns unless it cannot watch.
pub async fn follow(site: &Site, load: impl Fn() -> Result<Blueprint, Problems>) -> notify::Result<()> {
    let stirred = Arc::new(Notify::new());
    let bell = stirred.clone();
    let mut watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
        if !event.is_ok_and(|event| event.kind.is_access()) {
            bell.notify_one();
        }
    })?;
    let mut files = site.parts().await.blueprint.files.clone();
    let mut loaded = contents(&files);
    let mut is_unreadable = false;
    loop {
        watch(&mut watcher, &files)?;
        while contents(&files) == loaded {
            stirred.notified().await;
            tokio::time::sleep(PAUSE).await;
            // The mistake may be in a file that only the new configuration names.
            if is_unreadable && load().is_ok() {
                break;
            }
        }
        let _steady = between_episodes(site).await;
        // Read first, so that an edit while the load goes on is noticed afterwards.
        loaded = contents(&files);
        let new = load();
        is_unreadable = new.is_err();
        let applied = apply(site, new).await;
        let named = site.parts().await.blueprint.files.clone();
        if named != files {
            (loaded, files) = (contents(&named), named);
        }
        match applied {
            Ok(()) => notice!("reloaded the configuration"),
            Err(error) => notice!("kept the old configuration:\n{error}"),
        }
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

fn contents(files: &[PathBuf]) -> Vec<Option<Vec<u8>>> {
    files.iter().map(|file| std::fs::read(file).ok()).collect()
}

/// A relay that restarted in mid-episode would not cover it. This polls, as queueing for the lock would stop a client
/// with one episode open from beginning a second.
async fn between_episodes(site: &Site) -> RwLockWriteGuard<'_, ()> {
    let attempt = || site.steady.try_write().ok().filter(|_| site.board.all_open().is_empty());
    if attempt().is_none() {
        notice!("the configuration has changed, and will be reloaded once no episode is open");
    }
    loop {
        match attempt() {
            Some(steady) => return steady,
            None => tokio::time::sleep(PAUSE).await,
        }
    }
}

async fn apply(site: &Site, new: Result<Blueprint, Problems>) -> Result<(), Error> {
    let (old, new) = (site.parts().await.blueprint.clone(), new?);
    let fixed = [
        ("evidence", old.evidence() == new.evidence()),
        ("control", old.config.control == new.config.control && old.control_tls == new.control_tls),
        ("peers", old.config.peers == new.config.peers),
        ("ship", old.config.ship == new.config.ship),
    ];
    if let Some((key, _)) = fixed.into_iter().find(|(_, is_same)| !is_same) {
        return Err(Error::Request(format!("`{key}` cannot change while seamline runs; restart it")));
    }
    site.apply(Arc::new(new)).await
}
