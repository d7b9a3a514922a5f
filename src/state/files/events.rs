//! Reads the system's file events into the files that were created.
//!
//! Linux tells of a rename in one event, with both names. macOS tells of each name apart, does not say which is the old
//! one, and joins the events of one name. So such renames are settled together, when the stretch of time ends.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use notify::event::{CreateKind, ModifyKind, RemoveKind, RenameMode};
use notify::{Event, EventKind};

use crate::MAX_CHANGES;
use crate::filter::Filter;

/// The files that were created in some stretch of time.
#[derive(Default)]
pub(crate) struct Created {
    pub paths: BTreeSet<String>,
    /// Whether events were lost, so that there may have been other files.
    pub lost: bool,
}

/// What the events under one root have told since they were last taken.
pub(super) struct Events {
    root: PathBuf,
    filter: Filter,
    created: Created,
    /// The names that were one side of a rename whose other side is not known, and how each was then removed, if it was.
    renamed: BTreeMap<PathBuf, Option<RemoveKind>>,
    /// Whether something was renamed to a name that is ignored. Such names are not kept, since there may be very many.
    has_ignored_arrival: bool,
}

impl Events {
    pub(super) fn new(root: &Path, filter: Filter) -> Self {
        Self {
            root: root.to_owned(),
            filter,
            created: Created::default(),
            renamed: BTreeMap::new(),
            has_ignored_arrival: false,
        }
    }

    pub(super) fn note_loss(&mut self) {
        self.created.lost = true;
    }

    pub(super) fn note(&mut self, event: &Event) {
        match (event.kind, &event.paths[..]) {
            (EventKind::Create(CreateKind::Folder), _) => {}
            (EventKind::Create(_), [path]) => self.add(path),
            // Programs save by writing a draft and renaming it. That counts as one file, under its final name.
            (EventKind::Modify(ModifyKind::Name(RenameMode::Both)), [from, to]) => {
                for inner in self.forget(from) {
                    self.add(&to.join(inner).components().collect::<PathBuf>());
                }
            }
            (EventKind::Modify(ModifyKind::Name(RenameMode::Any)), [path]) => self.note_half_of_rename(path),
            (EventKind::Remove(kind), [path]) => {
                if let Some(removal) = self.renamed.get_mut(path) {
                    *removal = Some(kind);
                }
            }
            _ => {}
        }
    }

    /// Ends the stretch of time, and returns what was created in it.
    pub(super) fn take(&mut self) -> Created {
        // A name that is still there, or was removed afterwards, is one that something was renamed to.
        let (arrivals, departures): (Vec<_>, Vec<_>) = std::mem::take(&mut self.renamed)
            .into_iter()
            .partition(|(path, removal)| removal.is_some() || path.symlink_metadata().is_ok());
        // With no arrival, the departures left the root. They were no drafts, so they still count.
        if std::mem::take(&mut self.has_ignored_arrival) || !arrivals.is_empty() {
            for (path, _) in departures {
                self.forget(&path);
            }
        }
        for (path, removal) in arrivals {
            if removal != Some(RemoveKind::Folder) && !path.is_dir() {
                self.add(&path);
            }
        }
        std::mem::take(&mut self.created)
    }

    fn note_half_of_rename(&mut self, path: &Path) {
        let Ok(name) = path.strip_prefix(&self.root) else { return };
        if self.filter.ignores_path(name) {
            self.has_ignored_arrival |= path.symlink_metadata().is_ok();
        } else if self.renamed.len() > MAX_CHANGES {
            self.note_loss();
        } else {
            self.renamed.entry(path.to_owned()).or_default();
        }
    }

    fn add(&mut self, path: &Path) {
        if self.created.paths.len() > MAX_CHANGES {
            self.note_loss();
        } else if let Ok(name) = path.strip_prefix(&self.root)
            && self.filter.wants_path(name)
        {
            self.created.paths.insert(name.to_string_lossy().into_owned());
        }
    }

    /// Forgets the created file at `path`, or those in the folder there. Returns their paths from `path`.
    fn forget(&mut self, path: &Path) -> Vec<String> {
        let Ok(name) = path.strip_prefix(&self.root).map(Path::to_string_lossy) else { return Vec::new() };
        // The files in a folder sort between `name/` and `name0`, since `0` is the character after `/`.
        let inside = self.created.paths.extract_if(format!("{name}/")..format!("{name}0"), |_| true);
        let mut forgotten: Vec<_> = inside.map(|inner| inner[name.len() + 1..].to_owned()).collect();
        if self.created.paths.remove(&*name) {
            forgotten.push(String::new());
        }
        forgotten
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CREATE: EventKind = EventKind::Create(CreateKind::File);
    const HALF_OF_RENAME: EventKind = EventKind::Modify(ModifyKind::Name(RenameMode::Any));
    const REMOVE: EventKind = EventKind::Remove(RemoveKind::File);

    /// What was created, by events as macOS gives them, if `present` is on disk at the end.
    fn created(told: &[(EventKind, &str)], present: &[&str]) -> Vec<String> {
        let root = tempfile::tempdir().unwrap();
        for path in present.iter().map(|name| root.path().join(name)) {
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, "").unwrap();
        }
        let spec = crate::Spec { ignore: vec!["*.log".into()], ..crate::Spec::default() };
        let mut events = Events::new(root.path(), Filter::new(&spec).unwrap());
        for (kind, name) in told {
            events.note(&Event::new(*kind).add_path(root.path().join(name)));
        }
        let created = events.take();
        assert!(!created.lost && events.take().paths.is_empty());
        created.paths.into_iter().collect()
    }

    #[test]
    fn a_draft_counts_under_its_final_name_in_any_order_of_events() {
        let mut told = [(CREATE, "a.tmp"), (HALF_OF_RENAME, "a.tmp"), (HALF_OF_RENAME, "a")];
        for _ in 0..2 {
            for _ in 0..told.len() {
                told.rotate_left(1);
                assert_eq!(created(&told, &["a"]), ["a"], "{told:?}");
            }
            told.reverse();
        }
    }

    #[test]
    fn drafts_of_folders_and_of_ignored_files_do_not_count() {
        assert_eq!(created(&[(CREATE, "new/x"), (HALF_OF_RENAME, "new"), (HALF_OF_RENAME, "d")], &["d/x"]), [""; 0]);
        assert_eq!(created(&[(CREATE, "a"), (HALF_OF_RENAME, "a"), (HALF_OF_RENAME, "a.log")], &["a.log"]), [""; 0]);
    }

    #[test]
    fn a_file_that_is_removed_or_moved_out_still_counts() {
        assert_eq!(created(&[(CREATE, "a"), (REMOVE, "a")], &[]), ["a"]);
        assert_eq!(created(&[(CREATE, "a"), (HALF_OF_RENAME, "a")], &[]), ["a"]);
        assert_eq!(created(&[(CREATE, "a"), (HALF_OF_RENAME, "a"), (HALF_OF_RENAME, "b"), (REMOVE, "b")], &[]), ["b"]);
    }
}
