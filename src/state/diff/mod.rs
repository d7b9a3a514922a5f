//! The changes between two snapshots.

mod layout;
mod rows;

use std::collections::BTreeSet;

use seamline_core::json::Json;
use seamline_core::record;
use seamline_core::record::{ChangeKind, Entity};
use serde_json::value::{RawValue, to_raw_value};

use super::files;
use super::scan::object;
use super::snapshot::Contents;
use super::table::{Schema, Table};

/// The most changes that are listed between two snapshots.
pub const MAX_CHANGES: usize = 100_000;

/// What differs between two snapshots.
#[derive(Debug)]
pub struct Changes {
    /// The changes table by table: first a table's schema, then its rows by key. Transient files come last.
    pub list: Vec<Change>,
    /// Why `list` may leave something out. What it does hold is still true.
    pub incomplete: Option<String>,
}

/// One thing that differs, unmasked.
#[derive(Debug)]
pub struct Change {
    entity: Entity,
    table: String,
    op: ChangeKind,
    key: Option<Box<RawValue>>,
    before: Option<Box<RawValue>>,
    after: Option<Box<RawValue>>,
}

impl Change {
    /// The change as the log takes it, once it is masked.
    pub fn record(&self) -> record::Change<'_> {
        record::Change {
            entity: self.entity,
            table: self.table.as_str().into(),
            op: self.op,
            key: self.key.as_deref(),
            before: self.before.as_deref(),
            after: self.after.as_deref(),
        }
    }

    fn new(
        entity: Entity,
        table: &str,
        key: Option<Box<RawValue>>,
        [before, after]: [Option<Box<RawValue>>; 2],
    ) -> Self {
        let op = match (&before, &after) {
            (None, Some(_)) => ChangeKind::Insert,
            (Some(_), Some(_)) => ChangeKind::Update,
            (Some(_), None) => ChangeKind::Delete,
            (None, None) => ChangeKind::Transient,
        };
        Self { entity, table: table.to_owned(), op, key, before, after }
    }
}

/// At most `limit` of the changes from `before` to `after`.
pub(super) fn between(before: &Contents, after: &Contents, limit: usize) -> Changes {
    let mut list = Vec::new();
    let mut incomplete = None;
    for name in before.tables.keys().chain(after.tables.keys()).collect::<BTreeSet<_>>() {
        let tables = [before, after].map(|snapshot| snapshot.tables.get(name));
        let schemas = tables.map(|table| table.and_then(Table::schema));
        if schemas[0] != schemas[1] {
            let describe = |schema: &Schema| to_raw_value(schema).expect("names are JSON");
            list.push(Change::new(Entity::Schema, name, None, schemas.map(|schema| schema.map(describe))));
        }
        // One more than the limit shows that the limit was passed.
        let room = (limit + 1).saturating_sub(list.len());
        if room > 0 {
            list.extend(rows::changes(name, tables, &after.hasher, room));
        }
    }

    // A file that was created between the snapshots, and is in neither, is transient.
    if let (Some(from), Some(to)) = (&before.trail, &after.trail) {
        let mut created = from.until(to);
        for table in [before, after].iter().filter_map(|snapshot| snapshot.tables.get(files::TABLE)) {
            rows::remove_present(&mut created.paths, table);
        }
        for path in &created.paths {
            let key = Json::Object(object([("path", path.as_str().into())])).to_raw();
            list.push(Change::new(Entity::File, files::TABLE, Some(key), [None, None]));
        }
        if created.lost {
            incomplete = Some("some file events were lost, so a short-lived file may be missing".into());
        }
    }

    if list.len() > limit {
        list.truncate(limit);
        incomplete = Some(format!("there are more than {limit} changes; list bookkeeping under `ignore`"));
    }
    Changes { list, incomplete }
}
