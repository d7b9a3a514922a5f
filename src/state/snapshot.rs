//! All that an observer saw at one moment.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use seamline_core::record;
use seamline_core::record::Entity;
use serde_json::value::{RawValue, to_raw_value};

use super::diff::{self, Changes, MAX_CHANGES};
use super::files::Trail;
use super::hash::Hasher;
use super::table::{Shape, Table};

/// The observed state, unmasked and in memory. It is cheap to clone.
#[derive(Clone)]
pub struct Snapshot(pub(super) Arc<Contents>);

/// What the clones of a [`Snapshot`] share.
pub(super) struct Contents {
    pub tables: BTreeMap<String, Table>,
    /// Where the snapshot stands in the history of created files, if that is watched.
    pub trail: Option<Trail>,
    pub hasher: Hasher,
    warnings: Vec<String>,
    digest: String,
    counts: Box<RawValue>,
}

impl Snapshot {
    pub(super) fn new(
        tables: BTreeMap<String, Table>,
        trail: Option<Trail>,
        warnings: Vec<String>,
        hasher: Hasher,
    ) -> Self {
        // Which commits are listed depends on when observing began, and the refs already stand for them all.
        let content = tables.iter().filter(|(_, table)| !matches!(table.shape, Shape::Objects(Entity::Commit)));
        let content: Vec<_> = content.map(|(name, table)| (name, table.schema(), table.sum())).collect();
        let digest = hasher.digest(&serde_json::to_vec(&content).expect("names and numbers are JSON"));
        let counts: BTreeMap<_, _> = tables.iter().map(|(name, table)| (name, table.rows)).collect();
        let counts = to_raw_value(&counts).expect("names and numbers are JSON");
        Self(Arc::new(Contents { tables, trail, hasher, warnings, digest, counts }))
    }

    /// A keyed digest, equal for equal content whatever the order of its rows.
    pub fn digest(&self) -> &str {
        &self.0.digest
    }

    /// Whether it has no table at all.
    pub fn is_blank(&self) -> bool {
        self.0.tables.is_empty()
    }

    /// Problems to tell the user about, such as an `include` that names no table.
    pub fn warnings(&self) -> &[String] {
        &self.0.warnings
    }

    /// The snapshot as the log holds it: no row, only the digest and the counts.
    pub fn record(&self) -> record::Snapshot<'_> {
        record::Snapshot { digest: self.digest().into(), tables: Some(&self.0.counts), set_up: None }
    }

    /// What differs in `after`, a later snapshot of the same observer. Any taken in between do not matter.
    ///
    /// The work grows with what changed. It takes seconds if all of a large table did, so call it where it may block.
    pub fn changes_to(&self, after: &Self) -> Changes {
        diff::between(&self.0, &after.0, MAX_CHANGES)
    }
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.record().fmt(f)
    }
}
