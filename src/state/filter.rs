//! What `include`, `ignore`, `ignore_columns` and `keys` select.

use std::collections::BTreeMap;
use std::path::Path;

use globset::{GlobBuilder, GlobMatcher};

use super::{Error, Spec};

/// The settings of one [`Spec`] that choose tables, paths and columns, compiled.
#[derive(Clone)]
pub(crate) struct Filter {
    pub include: Vec<Pattern>,
    ignore: Vec<Pattern>,
    ignore_columns: Vec<Pattern>,
    pub keys: BTreeMap<String, Vec<String>>,
}

/// A glob for names or paths.
#[derive(Clone)]
pub(crate) struct Pattern {
    pub text: String,
    name: GlobMatcher,
    path: GlobMatcher,
}

impl Filter {
    pub(crate) fn new(spec: &Spec) -> Result<Self, Error> {
        let compile = |key, texts: &[String]| -> Result<Vec<_>, _> {
            texts.iter().map(|text| Pattern::new(text).map_err(|error| Error::spec(key, error.to_string()))).collect()
        };
        Ok(Self {
            include: compile("include", &spec.include)?,
            ignore: compile("ignore", &spec.ignore)?,
            ignore_columns: compile("ignore_columns", &spec.ignore_columns)?,
            keys: spec.keys.clone(),
        })
    }

    pub(crate) fn wants_table(&self, name: &str) -> bool {
        self.wants(|pattern| pattern.matches_name(name))
    }

    pub(crate) fn wants_path(&self, path: &Path) -> bool {
        self.wants(|pattern| pattern.covers(path))
    }

    pub(crate) fn ignores_path(&self, path: &Path) -> bool {
        self.ignore.iter().any(|pattern| pattern.covers(path))
    }

    pub(crate) fn wants_column(&self, table: &str, column: &str) -> bool {
        !self.ignore_columns.iter().any(|pattern| {
            let names_table_too = pattern.text.contains('.');
            if names_table_too {
                pattern.matches_name(&format!("{table}.{column}"))
            } else {
                pattern.matches_name(column)
            }
        })
    }

    /// The key that the user gave for `table`.
    pub(crate) fn key(&self, table: &str) -> Option<&[String]> {
        self.keys.iter().find(|(name, _)| name.eq_ignore_ascii_case(table)).map(|(_, columns)| &columns[..])
    }

    fn wants(&self, fits: impl Fn(&Pattern) -> bool) -> bool {
        (self.include.is_empty() || self.include.iter().any(&fits)) && !self.ignore.iter().any(fits)
    }
}

impl Pattern {
    pub(crate) fn new(text: &str) -> Result<Self, globset::Error> {
        // As in `.gitignore`, a pattern with no slash in it applies at any depth.
        let path = match text.trim_end_matches('/') {
            path if path.contains('/') => path.trim_start_matches("./").trim_start_matches('/').to_owned(),
            name => format!("**/{name}"),
        };
        Ok(Self {
            text: text.to_owned(),
            name: GlobBuilder::new(text).case_insensitive(true).build()?.compile_matcher(),
            path: GlobBuilder::new(&path).literal_separator(true).build()?.compile_matcher(),
        })
    }

    /// Whether the pattern matches the name of a table or a column, in upper or lower case.
    pub(crate) fn matches_name(&self, name: &str) -> bool {
        self.text == name || self.name.is_match(name)
    }

    /// Whether the pattern matches `path` or a folder that holds it.
    pub(crate) fn covers(&self, path: &Path) -> bool {
        path.ancestors().any(|path| self.path.is_match(path))
    }
}
