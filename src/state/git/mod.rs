//! A git repository: its refs, its new commits, what is staged, its settings and its working tree.
//!
//! A submodule, or any other repository in the working tree, is read in the same way and into the same tables.

mod command;
mod history;
mod index;
mod settings;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use seamline_core::json::Json;
use seamline_core::record::Entity;

use self::command::Repository;
use self::index::Index;
use super::hash::Hasher;
use super::scan::{Object, Scan};
use super::{Backend, Error, Spec, files};

struct Git {
    root: PathBuf,
    /// Where each repository's refs pointed when it was first seen. The history behind them is never read.
    old_tips: HashMap<PathBuf, BTreeSet<String>>,
}

/// What has been read from the repositories so far. Paths start at the outermost one.
#[derive(Default)]
struct Found {
    refs: Vec<Object>,
    commits: Vec<Object>,
    staged: Vec<Object>,
    settings: Vec<Object>,
    ignored: HashSet<PathBuf>,
    unread_repositories: Vec<PathBuf>,
}

pub(crate) fn open(root: &str, _: &Spec, base_dir: &Path) -> Result<Box<dyn Backend>, Error> {
    Ok(Box::new(Git { root: base_dir.join(root), old_tips: HashMap::new() }))
}

impl Backend for Git {
    fn read(&mut self, scan: &mut Scan<'_>) -> Result<(), Error> {
        let outermost = Repository::open(&self.root, Path::new(""))?;
        let has_working_tree = outermost.line("rev-parse --is-bare-repository", None)?.as_deref() != Some("true");
        let mut found = Found::default();
        self.read_history(&outermost, scan, &mut found)?;
        found.settings.extend(settings::read(&outermost, scan)?);
        if has_working_tree {
            read_working_tree(&outermost, scan, &mut found)?;
        }
        while let Some(folder) = found.unread_repositories.pop() {
            let inner = Repository::open(&self.root, &folder)?;
            if scan.filter.wants_path(&folder) {
                self.read_history(&inner, scan, &mut found)?;
            }
            found.settings.extend(settings::read(&inner, scan)?);
            read_working_tree(&inner, scan, &mut found)?;
        }

        scan.objects("refs", Entity::Ref, &["name"], found.refs.into_iter().map(Ok))?;
        scan.objects("commits", Entity::Commit, &["commit"], found.commits.into_iter().map(Ok))?;
        scan.objects("settings", Entity::Row, &["name"], found.settings.into_iter().map(Ok))?;
        if has_working_tree {
            scan.objects("index", Entity::Row, &["path"], found.staged.into_iter().map(Ok))?;
            files::read_tree(scan, &self.root, |path| path.ends_with(".git") || found.ignored.contains(path))?;
        }
        Ok(())
    }

    fn probe(&mut self, revision: &str, _: &Hasher) -> Result<Json, Error> {
        if revision.is_empty() || revision.starts_with(['-', '^']) || revision.contains("..") {
            return Err(Error::Probe("give one revision, such as `HEAD`, `main~1` or a tag".into()));
        }
        let repository = Repository::open(&self.root, Path::new(""))?;
        // The revision is resolved first by itself, since in `:/text` the suffix would become a part of the text.
        let Some(id) = repository.resolve(revision)? else { return Ok(Json::Null) };
        let Some(id) = repository.resolve(&format!("{id}^{{commit}}"))? else { return Ok(Json::Null) };
        Ok(history::commits(&repository, "--max-count=1", &id)?.pop().map_or(Json::Null, Json::Object))
    }
}

impl Git {
    /// Reads the refs, and the commits that are new since the repository was first seen.
    fn read_history(&mut self, repository: &Repository, scan: &Scan<'_>, found: &mut Found) -> Result<(), Error> {
        let refs = history::refs(repository, |name| !scan.filter.ignores_path(Path::new(name)))?;
        let tips: BTreeSet<_> = refs.iter().filter_map(|found| Some(found.get("commit")?.to_text())).collect();
        let old_tips = self.old_tips.entry(repository.folder.clone()).or_insert_with(|| tips.clone());
        let new: String = tips.difference(old_tips).map(|tip| format!("{tip}\n")).collect();
        let old: String = old_tips.iter().map(|tip| format!("^{tip}\n")).collect();
        if !new.is_empty() {
            found.commits.extend(history::commits(repository, "", &(new + &old))?);
        }
        found.refs.extend(refs);
        Ok(())
    }
}

/// Reads what is staged, what git ignores and which repositories lie inside.
fn read_working_tree(repository: &Repository, scan: &Scan<'_>, found: &mut Found) -> Result<(), Error> {
    let index = Index::read(repository)?;
    if !scan.filter.ignores_path(Path::new(".git/index")) {
        found.staged.extend(index.differences_from_head(repository, |path| scan.filter.wants_path(path))?);
    }
    let ignored = repository.paths("--work-tree=. ls-files -z --others --ignored --exclude-standard --directory")?;
    found.ignored.extend(ignored.iter().map(|path| repository.folder.join(path)));

    // Git lists an untracked repository as one path, and does not enter it.
    let untracked = repository.paths("--work-tree=. ls-files -z --others --exclude-standard")?;
    for path in index.submodules().chain(untracked.iter().map(PathBuf::as_path)) {
        if !repository.holds_repository_at(path) {
            continue;
        }
        // Collecting the components drops the slash that git puts after a folder.
        let folder: PathBuf = repository.folder.join(path).components().collect();
        if !scan.filter.ignores_path(&folder) {
            found.unread_repositories.push(folder);
        }
    }
    Ok(())
}
