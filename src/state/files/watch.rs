//! Records which files are created, since a file that is removed again before the next snapshot is in none.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock, mpsc};
use std::time::{Duration, Instant};

use notify::{Config, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use parking_lot::Mutex;
use tempfile::TempDir;

use super::events::{Created, Events};
use crate::filter::Filter;

/// How long events may take to arrive.
const DELIVERY_TIMEOUT: Duration = Duration::from_secs(5);

/// Follows the system's file events under one root.
pub(super) struct Watch {
    watcher: RecommendedWatcher,
    root: PathBuf,
    events: Arc<Mutex<Events>>,
    trail: Trail,
    /// A watched folder that only this type writes to, to learn how far the delivery of events has come.
    flush_folder: TempDir,
    /// Receives the path of each event in `flush_folder`.
    flushed: mpsc::Receiver<PathBuf>,
    /// How many markers have been made in `flush_folder`.
    markers: u64,
}

/// A snapshot's place in the history of created files.
///
/// The history is a list that links forwards: a place holds the files that were created after it, and the next place.
/// So the part before the oldest snapshot is freed.
#[derive(Clone, Default)]
pub(crate) struct Trail(Arc<OnceLock<(Created, Trail)>>);

impl Watch {
    pub(super) fn new(root: &Path, filter: Filter) -> notify::Result<Self> {
        let flush_folder = TempDir::with_prefix_in("seamline-", std::env::temp_dir().canonicalize()?)?;
        let (report_flush, flushed) = mpsc::channel();
        let events = Arc::new(Mutex::new(Events::new(root, filter)));
        let handler = {
            let flush_folder = flush_folder.path().to_owned();
            let events = Arc::clone(&events);
            move |event: notify::Result<Event>| match event {
                Ok(event) if event.need_rescan() => events.lock().note_loss(),
                Ok(event) => match event.paths.iter().find(|path| path.starts_with(&flush_folder)) {
                    Some(marker) => drop(report_flush.send(marker.clone())),
                    None => events.lock().note(&event),
                },
                // A folder was removed before it could be watched.
                Err(notify::Error { kind: notify::ErrorKind::PathNotFound, .. }) => {}
                Err(_) => events.lock().note_loss(),
            }
        };
        let kinds = EventKindMask::CREATE | EventKindMask::REMOVE | EventKindMask::MODIFY_NAME;
        let config = Config::default().with_follow_symlinks(false).with_event_kinds(kinds);
        let mut watcher = RecommendedWatcher::new(handler, config)?;
        watcher.watch(flush_folder.path(), RecursiveMode::NonRecursive)?;
        Ok(Self { watcher, root: root.to_owned(), events, trail: Trail::default(), flush_folder, flushed, markers: 0 })
    }

    /// Watches the root as it is now: a reset script may have removed it and made another.
    pub(super) fn renew(&mut self) -> notify::Result<()> {
        match self.watcher.watch(&self.root, RecursiveMode::Recursive) {
            Err(notify::Error { kind: notify::ErrorKind::PathNotFound, .. }) => Ok(()),
            watched => watched,
        }
    }

    /// Waits for the events of all that has happened so far, and returns the place in history after them.
    pub(super) fn mark(&mut self) -> Trail {
        // Some systems deliver events in batches, with no order inside one. The second marker is made after the first
        // has arrived, so it is in a later batch than all that happened before the first.
        let delivered = self.flush() && self.flush();
        let mut created = self.events.lock().take();
        created.lost |= !delivered;
        if created.lost || !created.paths.is_empty() {
            let (_, next) = self.trail.0.get_or_init(|| (created, Trail::default()));
            self.trail = next.clone();
        }
        self.trail.clone()
    }

    /// Causes an event and waits for it. Returns whether it arrived in time.
    fn flush(&mut self) -> bool {
        // Each marker has its own name, so that a late event of an earlier one is not taken for it.
        self.markers += 1;
        let marker = self.flush_folder.path().join(self.markers.to_string());
        let deadline = Instant::now() + DELIVERY_TIMEOUT;
        let next = || self.flushed.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok();
        fs::create_dir(&marker).is_ok()
            && fs::remove_dir(&marker).is_ok()
            && std::iter::from_fn(next).any(|path| path == marker)
    }
}

impl Trail {
    /// What was created between this place and a `later` one.
    pub(crate) fn until(&self, later: &Self) -> Created {
        let mut all = Created::default();
        let mut place = self;
        while !Arc::ptr_eq(&place.0, &later.0)
            && let Some((created, next)) = place.0.get()
        {
            all.paths.extend(created.paths.iter().cloned());
            all.lost |= created.lost;
            place = next;
        }
        all
    }
}

impl Drop for Trail {
    /// Frees a long history in a loop, where recursion could overflow the stack.
    fn drop(&mut self) {
        let unlink = |trail: &mut Self| Arc::get_mut(&mut trail.0).and_then(OnceLock::take);
        let mut next = unlink(self);
        while let Some((_, mut trail)) = next {
            next = unlink(&mut trail);
        }
    }
}
