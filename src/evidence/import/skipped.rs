//! Counts what an import leaves out.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use seamline_core::session::{Account, Skip};
use serde::{Serialize, Serializer};

use super::{ImportError, Sink};

/// A log can name any number of unknown types. Those past this many share one count.
const MOST_KINDS: usize = 100;

/// What was left out, by kind.
#[derive(Debug, Default)]
pub struct Skipped(BTreeMap<Skip, SkippedKind>);

/// One kind of thing that was left out.
#[derive(Debug, Serialize)]
pub struct SkippedKind {
    /// Such as "a line that is not a JSON object".
    pub what: String,
    /// How often it was met.
    pub count: u64,
    /// Whether it might be a call or a result. Its episode then has an `opaque` record.
    pub may_hide_calls: bool,
    /// Where it was met first, as `FILE` or `FILE:LINE`.
    pub first: String,
}

/// A file, or a line of one.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub path: &'a Path,
    pub line: Option<usize>,
}

impl Skipped {
    /// The kinds, with those that may hide calls last.
    pub fn kinds(&self) -> impl Iterator<Item = &SkippedKind> {
        self.0.values()
    }

    pub(super) fn add(&mut self, mut skip: Skip, place: Place<'_>) {
        if self.0.len() >= MOST_KINDS && !self.0.contains_key(&skip) {
            skip.what = "something of yet another kind".to_owned();
        }
        let kind = self.0.entry(skip).or_insert_with_key(|Skip { may_hide_calls, what }| SkippedKind {
            what: what.clone(),
            count: 0,
            may_hide_calls: *may_hide_calls,
            first: place.to_string(),
        });
        kind.count += 1;
    }
}

impl Serialize for Skipped {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.kinds())
    }
}

impl Place<'_> {
    /// Gives `sink` the events that `account` has found here.
    pub(super) fn pass_on(self, account: &mut Account, sink: Sink<'_>) -> Result<(), ImportError> {
        account.take().into_iter().try_for_each(|event| sink(event, self))
    }
}

impl fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}", self.path.display()),
            None => write!(f, "{}", self.path.display()),
        }
    }
}
