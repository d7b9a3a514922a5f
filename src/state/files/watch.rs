//! Notes the files that are created, since one that is removed again is in no snapshot.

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

pub struct Watch {
    watcher: RecommendedWatcher,
    root: PathBuf,
    created: Arc<Mutex<Created>>,
    trail: Trail,
    /// A folder of our own. Events keep their order, so when one from here arrives, all earlier ones have.
    bell: TempDir,
    rung: mpsc::Receiver<()>,
}

/// The files that were created in some stretch of time.
#[derive(Default)]
pub struct Created {
    pub paths: BTreeSet<String>,
    /// Whether there may have been others.
    pub lost: bool,
}

/// A snapshot's place in the history of creations. It links forwards, so history is freed with the oldest snapshot.
#[derive(Clone, Default)]
pub struct Trail(Arc<OnceLock<(Created, Trail)>>);

impl Watch {
    pub fn new(root: &Path, filter: Filter) -> notify::Result<Self> {
        let bell = TempDir::with_prefix_in("seamline-", std::env::temp_dir().canonicalize()?)?;
        let (ring, rung) = mpsc::channel();
        let created = Arc::new(Mutex::new(Created::default()));
        let handler = {
            let (root, bell, created) = (root.to_owned(), bell.path().to_owned(), Arc::clone(&created));
            move |event: notify::Result<Event>| match event {
                Ok(event) if event.paths.iter().any(|path| path.starts_with(&bell)) => {
                    if event.kind.is_create() {
                        ring.send(()).ok();
                    }
                }
                Ok(event) if !event.need_rescan() => created.lock().note(&event, &root, &filter),
                // A folder that went before it could be watched.
                Err(notify::Error { kind: notify::ErrorKind::PathNotFound, .. }) => {}
                _ => created.lock().lost = true,
            }
        };
        let kinds = EventKindMask::CREATE | EventKindMask::REMOVE | EventKindMask::MODIFY_NAME;
        let config = Config::default().with_follow_symlinks(false).with_event_kinds(kinds);
        let mut watcher = RecommendedWatcher::new(handler, config)?;
        watcher.watch(bell.path(), RecursiveMode::NonRecursive)?;
        Ok(Self { watcher, root: root.to_owned(), created, trail: Trail::default(), bell, rung })
    }

    /// Watches the root as it is now: a reset script may have removed it and made another.
    pub fn renew(&mut self) -> notify::Result<()> {
        match self.watcher.watch(&self.root, RecursiveMode::Recursive) {
            Err(notify::Error { kind: notify::ErrorKind::PathNotFound, .. }) => Ok(()),
            watched => watched,
        }
    }

    /// The place in history that follows all that has happened so far.
    pub fn mark(&mut self) -> Trail {
        self.rung.try_iter().for_each(drop);
        let clapper = self.bell.path().join("ring");
        let rang = fs::create_dir(&clapper).and_then(|()| fs::remove_dir(&clapper)).is_ok();
        let delivered = rang && self.rung.recv_timeout(DELIVERY_TIMEOUT).is_ok();
        let mut created = std::mem::take(&mut *self.created.lock());
        created.lost |= !delivered;
        if created.lost || !created.paths.is_empty() {
            self.trail = self.trail.0.get_or_init(|| (created, Trail::default())).1.clone();
        }
        self.trail.clone()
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
            (EventKind::Create(_), [path]) => self.paths.extend(name(path)),
            // Programs save by writing a draft and renaming it. That is one file, known by its last name.
            (EventKind::Modify(ModifyKind::Name(RenameMode::Both)), [from, to]) => {
                let Ok(from) = from.strip_prefix(root).map(Path::to_string_lossy) else { return };
                let inside = self.paths.extract_if(format!("{from}/")..format!("{from}0"), |_| true);
                let inside: Vec<_> = inside.filter_map(|path| name(&to.join(&path[from.len() + 1..]))).collect();
                self.paths.extend(inside);
                if self.paths.remove(&*from) {
                    self.paths.extend(name(to));
                }
            }
            _ => {}
        }
    }
}

impl Trail {
    /// What was created between this place and a `later` one.
    pub fn until(&self, later: &Self) -> Created {
        let (mut all, mut place) = (Created::default(), self);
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
