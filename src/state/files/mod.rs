//! Reads a tree of files as one table.

mod events;
mod tree;
mod watch;

use std::path::{Component, Path, PathBuf};

use seamline_core::json::Json;
use seamline_core::record::Entity;

pub(crate) use self::tree::{describe, list};
pub(crate) use self::watch::Trail;
use self::watch::Watch;
use super::filter::Pattern;
use super::hash::Hasher;
use super::probe::ProbeResult;
use super::scan::Scan;
use super::{Backend, Error, Spec};

/// The table that files are in.
pub(crate) const TABLE: &str = "files";

struct Files {
    root: PathBuf,
    /// Whether the root has ever existed. If not, its absence is an error; if so, it was removed with all its files.
    has_seen_root: bool,
    watch: Option<Watch>,
}

pub(crate) fn open(root: &str, _: &Spec, base_dir: &Path) -> Result<Box<dyn Backend>, Error> {
    Ok(Box::new(Files { root: base_dir.join(root), has_seen_root: false, watch: None }))
}

impl Backend for Files {
    fn read(&mut self, scan: &mut Scan<'_>) -> Result<(), Error> {
        self.find_root()?;
        match self.watch_and_mark(scan) {
            Ok(trail) => scan.trail = Some(trail),
            Err(error) => {
                scan.warnings.insert(format!("files that are written and removed again will not be seen: {error}"));
                scan.trail = self.watch.as_mut().map(Watch::mark);
            }
        }
        read_tree(scan, &self.root, |_| false)
    }

    fn probe(&mut self, query: &str, hasher: &Hasher) -> Result<Json, Error> {
        self.find_root()?;
        let parts = Path::new(query).components().filter(|part| *part != Component::CurDir);
        let wanted: PathBuf = parts.collect();
        if query.is_empty() || !wanted.components().all(|part| matches!(part, Component::Normal(_))) {
            return Err(Error::Probe(
                "give a path or a glob that starts in the observed folder and has no `..`".into(),
            ));
        }
        let pattern = Pattern::new(&format!("./{}", wanted.display())).map_err(|why| Error::Probe(why.to_string()))?;
        let is_plain = |part: &Component<'_>| !part.as_os_str().to_string_lossy().contains(['*', '?', '[', '{', '\\']);
        let folder: PathBuf = wanted.components().take_while(is_plain).collect();

        // Nothing is opened by the name that was given, so no link in it can lead outside.
        let mut answer = ProbeResult::default();
        for path in list(&self.root, |path| !folder.starts_with(path) && !path.starts_with(&folder))? {
            if (path.starts_with(&wanted) || pattern.covers(&path))
                && let Some(file) = describe(&self.root, &path, hasher)?
            {
                answer.push(Json::Object(file))?;
            }
        }
        Ok(answer.finish())
    }
}

impl Files {
    fn find_root(&mut self) -> Result<(), Error> {
        if !self.has_seen_root {
            // Resolved once, so that a link put in its place later is not followed.
            match self.root.canonicalize() {
                Ok(root) if root.is_dir() => self.root = root,
                _ => {
                    let root = self.root.display();
                    return Err(Error::Unreadable(format!(
                        "{root} is not a folder; check the path, or create it first"
                    )));
                }
            }
            self.has_seen_root = true;
        }
        if self.root.is_symlink() {
            return Err(Error::Unreadable(format!("{} has been replaced by a link", self.root.display())));
        }
        Ok(())
    }

    /// Watches the root for created files, if that has not begun, and returns the present place in their history.
    fn watch_and_mark(&mut self, scan: &Scan<'_>) -> notify::Result<Trail> {
        let watch = match &mut self.watch {
            Some(watch) => watch,
            none => none.insert(Watch::new(&self.root, scan.filter.clone())?),
        };
        watch.renew()?;
        Ok(watch.mark())
    }
}

/// Adds the table of the files under `root`, less those that the filter or `skip` leaves out.
pub(crate) fn read_tree(scan: &mut Scan<'_>, root: &Path, skip: impl Fn(&Path) -> bool) -> Result<(), Error> {
    let filter = scan.filter;
    let hasher = scan.hasher;
    let mut paths = list(root, |path| skip(path) || filter.ignores_path(path))?;
    paths.retain(|path| filter.wants_path(path));
    for unused in filter.include.iter().filter(|pattern| !paths.iter().any(|path| pattern.covers(path))) {
        scan.warnings.insert(format!("`include` names `{}`, but there is no such file", unused.text));
    }
    let files = paths.iter().filter_map(|path| describe(root, path, hasher).transpose());
    scan.objects(TABLE, Entity::File, &["path"], files)
}
