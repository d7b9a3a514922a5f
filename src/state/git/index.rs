//! Reads what is staged. Only what differs from `HEAD` is a row, so staging a file and committing it leaves none.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use seamline_core::json::Json;

use super::command::Repository;
use crate::Error;
use crate::scan::{Object, object};

const SUBMODULE_MODE: &str = "160000";

/// The entries of each path. A path in conflict has one for each side.
pub(super) struct Index(BTreeMap<PathBuf, Vec<Entry>>);

struct Entry {
    mode: String,
    object: String,
    /// The mark that makes git overlook changes to the file, if it has one.
    flag: Option<&'static str>,
    is_in_conflict: bool,
}

impl Index {
    pub(super) fn read(repository: &Repository) -> Result<Self, Error> {
        let mut entries = BTreeMap::<_, Vec<_>>::new();
        for ([tag, mode, object, stage], path) in lines(&repository.run("ls-files -z --stage -v", None, "")?) {
            let flag = match &*tag {
                "S" | "s" => Some("skip-worktree"),
                "h" => Some("assume-unchanged"),
                _ => None,
            };
            entries.entry(path).or_default().push(Entry { mode, object, flag, is_in_conflict: stage != "0" });
        }
        Ok(Self(entries))
    }

    pub(crate) fn submodules(&self) -> impl Iterator<Item = &Path> {
        let submodules = self.0.iter().filter(|(_, entries)| entries.iter().any(|entry| entry.mode == SUBMODULE_MODE));
        submodules.map(|(path, _)| path.as_path())
    }

    /// A row for each `wanted` path whose entry is not as the last commit has it.
    pub(crate) fn differences_from_head(
        &self,
        repository: &Repository,
        wanted: impl Fn(&Path) -> bool,
    ) -> Result<Vec<Object>, Error> {
        let tree = match repository.resolve("HEAD")? {
            Some(head) => repository.run("ls-tree -r -z --full-tree", Some(&head), "")?,
            None => Vec::new(),
        };
        let committed: BTreeMap<_, _> = lines(&tree).map(|([mode, _, object], path)| (path, (mode, object))).collect();

        let mut rows = Vec::new();
        for path in self.0.keys().chain(committed.keys()).collect::<BTreeSet<_>>() {
            let entries = self.0.get(path).map_or(&[][..], Vec::as_slice);
            let status = match (entries.first(), committed.get(path)) {
                (None, _) => "deleted",
                (Some(entry), _) if entry.is_in_conflict => "unmerged",
                (Some(_), None) => "added",
                (Some(entry), Some((mode, object))) if entry.mode != *mode || entry.object != *object => "modified",
                (Some(entry), Some(_)) if entry.flag.is_some() => "unchanged",
                (Some(_), Some(_)) => continue,
            };
            let path = repository.folder.join(path);
            if wanted(&path) {
                rows.push(row(&path, status, entries));
            }
        }
        Ok(rows)
    }
}

fn row(path: &Path, status: &str, entries: &[Entry]) -> Object {
    let mut row = object([("path", Json::String(path.display().to_string())), ("status", status.into())]);
    if let Some(first) = entries.first() {
        let objects: Vec<_> = entries.iter().map(|entry| entry.object.as_str()).collect();
        row.extend(object([("mode", first.mode.as_str().into()), ("object", Json::String(objects.join(" ")))]));
        if let Some(flag) = first.flag {
            row.insert("flag".to_owned(), flag.into());
        }
    }
    row
}

/// Reads lines that end in NUL, each of `N` fields between spaces, a tab and a path.
fn lines<const N: usize>(listed: &[u8]) -> impl Iterator<Item = ([String; N], PathBuf)> {
    listed.split(|&byte| byte == 0).filter_map(|line| {
        let tab = memchr::memchr(b'\t', line)?;
        let fields: Vec<_> = String::from_utf8_lossy(&line[..tab]).split(' ').map(str::to_owned).collect();
        Some((fields.try_into().ok()?, OsStr::from_bytes(&line[tab + 1..]).into()))
    })
}
