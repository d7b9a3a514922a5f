//! An entry of `state:` in `seamline.yaml`.

use std::collections::BTreeMap;
use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Error, Source, files, git, http, postgres, sqlite};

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

/// Makes a source from the value of its key, the whole entry and the folder that paths start from.
type Open = fn(&str, &Spec, &Path) -> Result<Box<dyn Source>, Error>;

impl Spec {
    /// The same with `folder` left out, if that lies within the tree that it observes.
    pub fn ignoring(&self, folder: &Path, base_dir: &Path) -> Self {
        let pattern = || {
            let root = base_dir.join(self.files.as_ref().or(self.git.as_ref())?.trim()).canonicalize().ok()?;
            Some(format!("/{}", globset::escape(folder.canonicalize().ok()?.strip_prefix(root).ok()?.to_str()?)))
        };
        Self { ignore: self.ignore.iter().cloned().chain(pattern()).collect(), ..self.clone() }
    }

    pub(super) fn source(&self, base_dir: &Path) -> Result<Box<dyn Source>, Error> {
        let sources: [(_, _, Open); _] = [
            ("sqlite", &self.sqlite, sqlite::open),
            ("postgres", &self.postgres, postgres::open),
            ("files", &self.files, files::open),
            ("git", &self.git, git::open),
            ("http", &self.http, http::open),
        ];
        let mut given = sources.iter().filter_map(|&(key, place, open)| Some((key, place.as_deref()?.trim(), open)));
        match (given.next(), given.next()) {
            (None, _) => {
                let keys = sources.map(|(key, ..)| key).join("`, `");
                Err(Error::spec("", format!("nothing is observed; give one of `{keys}`")))
            }
            (Some((first, ..)), Some((second, ..))) => {
                Err(Error::spec(second, format!("both `{first}` and `{second}` are given; give each its own entry")))
            }
            (Some((key, "", _)), None) => Err(Error::spec(key, format!("`{key}` is empty; say where the state is"))),
            _ if self.http.is_none() && !self.headers.is_empty() => {
                Err(Error::spec("headers", "`headers` are sent only by `http`; remove them"))
            }
            _ if self.http.is_none() && self.paged.is_some() => {
                Err(Error::spec("paged", "only `http` has pages; remove `paged`"))
            }
            _ if self.files.is_some() | self.git.is_some() && !self.keys.is_empty() => {
                Err(Error::spec("keys", "a file is always known by its path; remove `keys`"))
            }
            (Some((_, place, open)), None) => open(place, self, base_dir),
        }
    }
}
