//! The systems of record that the flags of `seamline watch` name.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use seamline_platform::path_of;
use seamline_recorder::config::{Config, State};

use crate::redirect::unused_name;

/// What SQLite adds to a database's name for its files.
const SQLITE_FILES: [&str; 4] = ["", "-journal", "-wal", "-shm"];
/// The byte of a database's header that gives its kind of journal, and the value for one that is no write-ahead log.
const JOURNAL_MODE_AT: usize = 18;
const ROLLBACK_JOURNAL: u8 = 1;

/// What is to be observed. Paths start from the current folder.
#[derive(Default)]
pub struct Observed {
    /// SQLite databases.
    pub sqlite: Vec<String>,
    /// The URLs of PostgreSQL databases.
    pub postgres: Vec<String>,
    /// Git repositories.
    pub git: Vec<String>,
    /// Folders.
    pub files: Vec<String>,
}

impl Observed {
    /// Each flag with its value.
    pub(super) fn flags(&self) -> impl Iterator<Item = (&str, &String)> {
        let lists = [
            ("--sqlite", &self.sqlite),
            ("--postgres", &self.postgres),
            ("--git", &self.git),
            ("--files", &self.files),
        ];
        lists.into_iter().flat_map(|(flag, values)| values.iter().map(move |value| (flag, value)))
    }

    /// The database, if it is all that is observed and a copy of its file restores it. With a write-ahead log, none does.
    pub(super) fn only_file(&self) -> Option<&str> {
        let path = self.sqlite.first().filter(|_| self.flags().count() == 1)?;
        let mut header = [0; JOURNAL_MODE_AT + 1];
        File::open(path).ok()?.read_exact(&mut header).ok()?;
        if header[JOURNAL_MODE_AT] == ROLLBACK_JOURNAL { Some(path) } else { None }
    }

    /// Adds an observer of each to `config`. `here` is the current folder.
    pub(super) fn add_to(&self, config: &mut Config, here: &Path) {
        let absolute = |path: &String| Some(here.join(path).display().to_string());
        let mut add = |name: &str, state: State| {
            config.state.insert(unused_name(name, config), state);
        };
        for path in &self.sqlite {
            add("db", State { sqlite: absolute(path), ..State::default() });
        }
        for url in &self.postgres {
            add("db", State { postgres: Some(url.clone()), ..State::default() });
        }
        for path in &self.git {
            add("repo", self.quietened(State { git: absolute(path), ..State::default() }, here));
        }
        for path in &self.files {
            add("files", self.quietened(State { files: absolute(path), ..State::default() }, here));
        }
    }

    /// `tree` without the files that change although the agent does nothing to them, or that are observed as databases.
    fn quietened(&self, mut tree: State, here: &Path) -> State {
        tree.ignore.push("__pycache__".to_owned());
        let databases =
            self.sqlite.iter().flat_map(|path| SQLITE_FILES.map(|suffix| here.join(format!("{path}{suffix}"))));
        // The command's output may be redirected to files.
        let logs = [path_of(io::stdout()), path_of(io::stderr())];
        for file in databases.chain(logs.into_iter().flatten()) {
            tree = tree.ignoring(&file, here);
        }
        tree
    }
}
