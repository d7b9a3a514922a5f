//! Records which files are created, since a file that is removed again before the next snapshot is in none.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock, mpsc};
use std::time::Duration;

use notify::event::{CreateKind, ModifyKind, RenameMode};
use notify::{Config, Event, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use parking_lot::Mutex;
use tempfile::TempDir;

use crate::MAX_CHANGES;
use crate::filter::Filter;

/// How long events may take to arrive.
const DELIVERY_TIMEOUT: Duration = Duration::from_secs(5);

/// Follows the system's file events under one root.
pub(super) struct Watch {
    watcher: RecommendedWatcher,
    root: PathBuf,
    created: Arc<Mutex<Created>>,
    trail: Trail,
    /// A watched folder that only this type writes to. Events keep their order, so once an event from here has
    /// arrived, so have all earlier ones.
    flush_folder: TempDir,
    /// Receives a message for each creation in `flush_folder`.
    flushed: mpsc::Receiver<()>,
}

/// The files that were created in some stretch of time.
#[derive(Default)]
pub(crate) struct Created {
    pub paths: BTreeSet<String>,
    /// Whether events were lost, so that there may have been other files.
    pub lost: bool,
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
        let created = Arc::new(Mutex::new(Created::default()));
        let handler = {
            let root = root.to_owned();
            let flush_folder = flush_folder.path().to_owned();
            let created = Arc::clone(&created);
            move |event: notify::Result<Event>| match event {
                Ok(event) if event.paths.iter().any(|path| path.starts_with(&flush_folder)) => {
                    if event.kind.is_create() {
                        report_flush.send(()).ok();
                    }
                }
                Ok(event) if !event.need_rescan() => created.lock().note(&event, &root, &filter),
                // A folder was removed before it could be watched.
                Err(notify::Error { kind: notify::ErrorKind::PathNotFound, .. }) => {}
                _ => created.lock().lost = true,
            }
        };
        let kinds = EventKindMask::CREATE | EventKindMask::REMOVE | EventKindMask::MODIFY_NAME;
        let config = Config::default().with_follow_symlinks(false).with_event_kinds(kinds);
        let mut watcher = RecommendedWatcher::new(handler, config)?;
        watcher.watch(flush_folder.path(), RecursiveMode::NonRecursive)?;
        Ok(Self { watcher, root: root.to_owned(), created, trail: Trail::default(), flush_folder, flushed })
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
        let delivered = self.flush();
        let mut created = std::mem::take(&mut *self.created.lock());
        created.lost |= !delivered;
        if created.lost || !created.paths.is_empty() {
            let (_, next) = self.trail.0.get_or_init(|| (created, Trail::default()));
            self.trail = next.clone();
        }
        self.trail.clone()
    }

    /// Causes an event and waits for it. Returns whether it arrived in time.
    fn flush(&self) -> bool {
        // Messages from earlier flushes that timed out must not be taken for this one's.
        while self.flushed.try_recv().is_ok() {}
        let marker = self.flush_folder.path().join("flush");
        fs::create_dir(&marker).is_ok()
            && fs::remove_dir(&marker).is_ok()
            && self.flushed.recv_timeout(DELIVERY_TIMEOUT).is_ok()
    }
}

impl Created {
    fn note(&mut self, event: &Event, root: &Path, filter: &Filter) {
        let name = |path: &Path| {
            let path = path.strip_prefix(root).ok().filter(|path| filter.wants_path(path))?;
            Some(path.to_string_lossy().into_owned())
        };
        match (event.kind, &event.paths[..]) {
            (EventKind::Create(CreateKind::Folder), _) => {}
            (EventKind::Create(_), [_]) if self.paths.len() > MAX_CHANGES => self.lost = true,
            (EventKind::Create(_), [path]) => {
                if let Some(name) = name(path) {
                    self.paths.insert(name);
                }
            }
            // Programs save by writing a draft and renaming it. That counts as one file, under its final name.
            (EventKind::Modify(ModifyKind::Name(RenameMode::Both)), [from, to]) => {
                let Ok(from) = from.strip_prefix(root).map(Path::to_string_lossy) else { return };
                // If `from` is a folder, the files in it move too. They sort between `from/` and `from0`, since `0` is
                // the character after `/`.
                let inside = self.paths.extract_if(format!("{from}/")..format!("{from}0"), |_| true);
                let inside: Vec<_> = inside.filter_map(|path| name(&to.join(&path[from.len() + 1..]))).collect();
                self.paths.extend(inside);
                if self.paths.remove(&*from)
                    && let Some(name) = name(to)
                {
                    self.paths.insert(name);
                }
            }
            _ => {}
        }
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
