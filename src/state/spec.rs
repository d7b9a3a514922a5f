//! An entry of `state:` in `seamline.yaml`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Backend, Error, files, git, http, postgres, sqlite};

/// A system of record to observe. Give exactly one of `sqlite`, `postgres`, `files`, `git` and `http`.
// No `Debug`: it holds passwords.
#[derive(Clone, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(rename = "State")]
pub struct Spec {
    /// The path of a SQLite database.
    pub sqlite: Option<String>,
    /// The URL of a PostgreSQL database.
    pub postgres: Option<String>,
    /// The path of a folder.
    pub files: Option<String>,
    /// The path of a git repository.
    pub git: Option<String>,
    /// The URL of a JSON resource.
    pub http: Option<String>,
    /// Globs for the only tables or paths to observe. By default, all are.
    pub include: Vec<String>,
    /// Globs for tables or paths to leave out, such as `checkpoint*`.
    pub ignore: Vec<String>,
    /// Columns to leave out, as `updated_at` or `orders.updated_at`.
    pub ignore_columns: Vec<String>,
    /// For each table, the columns that identify a row, in place of its primary key or `id`.
    pub keys: BTreeMap<String, Vec<String>>,
    /// Headers to send with each request of `http`.
    pub headers: BTreeMap<String, String>,
    /// `false` says that the first answer of `http` is all that is to be observed, whatever it says of other pages.
    pub paged: Option<bool>,
}

/// Makes a backend from the value of its key, the whole entry and the folder that paths start from.
type Open = fn(&str, &Spec, &Path) -> Result<Box<dyn Backend>, Error>;

impl Spec {
    /// A copy that also ignores `folder`, if that lies within the observed tree.
    pub fn ignoring(&self, folder: &Path, base_dir: &Path) -> Self {
        let mut spec = self.clone();
        if let Some(pattern) = self.pattern_for(folder, base_dir) {
            spec.ignore.push(pattern);
        }
        spec
    }

    /// The file or folder that it observes, if it is one.
    pub fn path(&self, base_dir: &Path) -> Option<PathBuf> {
        Some(base_dir.join(self.sqlite.as_ref().or(self.files.as_ref()).or(self.git.as_ref())?.trim()))
    }

    /// The glob that matches exactly `folder`, if that lies within the observed tree.
    fn pattern_for(&self, folder: &Path, base_dir: &Path) -> Option<String> {
        let root = self.files.as_ref().or(self.git.as_ref())?;
        let root = base_dir.join(root.trim()).canonicalize().ok()?;
        // A file that is yet to be made has a real path through its parent.
        let folder = folder
            .canonicalize()
            .ok()
            .or_else(|| Some(folder.parent()?.canonicalize().ok()?.join(folder.file_name()?)))?;
        let relative = folder.strip_prefix(root).ok()?.to_str()?;
        Some(format!("/{}", globset::escape(relative)))
    }

    /// Checks the entry, and makes the backend for the one kind of system that it names.
    pub(super) fn backend(&self, base_dir: &Path) -> Result<Box<dyn Backend>, Error> {
        let backends: [(_, _, Open); _] = [
            ("sqlite", &self.sqlite, sqlite::open),
            ("postgres", &self.postgres, postgres::open),
            ("files", &self.files, files::open),
            ("git", &self.git, git::open),
            ("http", &self.http, http::open),
        ];
        let mut given = backends.iter().filter_map(|&(key, place, open)| Some((key, place.as_deref()?.trim(), open)));
        let Some((key, place, open)) = given.next() else {
            let keys = backends.map(|(key, ..)| key).join("`, `");
            return Err(Error::spec("", format!("nothing is observed; give one of `{keys}`")));
        };
        if let Some((second, ..)) = given.next() {
            return Err(Error::spec(second, format!("both `{key}` and `{second}` are given; give each its own entry")));
        }
        if place.is_empty() {
            return Err(Error::spec(key, format!("`{key}` is empty; say where the state is")));
        }
        if self.http.is_none() && !self.headers.is_empty() {
            return Err(Error::spec("headers", "`headers` are sent only by `http`; remove them"));
        }
        if self.http.is_none() && self.paged.is_some() {
            return Err(Error::spec("paged", "only `http` has pages; remove `paged`"));
        }
        if (self.files.is_some() || self.git.is_some()) && !self.keys.is_empty() {
            return Err(Error::spec("keys", "a file is always known by its path; remove `keys`"));
        }
        open(place, self, base_dir)
    }
}
