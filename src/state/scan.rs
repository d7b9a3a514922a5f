//! A snapshot while a backend is filling it. The user's filters are applied here, in the same way for every backend.

use std::collections::{BTreeMap, BTreeSet};

use seamline_catalog::document::suggest;
use seamline_core::json::Json;
use seamline_core::record::Entity;

use super::files::Trail;
use super::filter::Filter;
use super::hash::Hasher;
use super::table::{Blocks, Cell, Column, Row, Schema, Shape, Table, TableWriter};
use super::{Error, Snapshot};

/// The members of a JSON object.
pub(crate) type Object = BTreeMap<String, Json>;

/// The tables of one snapshot so far, and what is needed to add more.
pub(crate) struct Scan<'a> {
    pub filter: &'a Filter,
    pub hasher: &'a Hasher,
    pub warnings: BTreeSet<String>,
    pub trail: Option<Trail>,
    blocks: &'a mut Blocks,
    tables: BTreeMap<String, Table>,
}

impl<'a> Scan<'a> {
    pub(crate) fn new(filter: &'a Filter, hasher: &'a Hasher, blocks: &'a mut Blocks) -> Self {
        blocks.forget_unused();
        Self { filter, hasher, blocks, warnings: BTreeSet::new(), trail: None, tables: BTreeMap::new() }
    }

    /// Forgets the tables that were read so far.
    pub(crate) fn restart(&mut self) {
        self.tables.clear();
    }

    /// Warns of settings that fit none of the existing tables in `names`. A typing error there would observe nothing.
    pub(crate) fn check_names(&mut self, names: &[&str]) {
        let mut warn = |setting: &str, word: &str| {
            let hint = suggest(word, names.iter().copied());
            self.warnings.insert(format!("`{setting}` names `{word}`, but there is no such table; {hint}"));
        };
        for pattern in &self.filter.include {
            if !names.iter().any(|name| pattern.matches_name(name)) {
                warn("include", &pattern.text);
            }
        }
        for table in self.filter.keys.keys() {
            if !names.iter().any(|name| name.eq_ignore_ascii_case(table)) {
                warn("keys", table);
            }
        }
        if !names.iter().any(|name| self.filter.wants_table(name)) {
            self.warnings.insert("there is no table to observe".into());
        }
    }

    /// Starts a database table. `columns` are those that the filter wants, and each row has a cell for each.
    pub(crate) fn table(
        &mut self,
        name: &str,
        columns: Vec<Column>,
        primary_key: &[String],
    ) -> Result<TableWriter<'_>, Error> {
        let find = |wanted: &String| {
            let names = || columns.iter().map(|column| &column.name);
            names().find(|name| *name == wanted).or_else(|| names().find(|name| name.eq_ignore_ascii_case(wanted)))
        };
        let given = self.filter.key(name);
        if let Some(missing) = given.unwrap_or_default().iter().find(|wanted| find(wanted).is_none()) {
            let hint = suggest(missing, columns.iter().map(|column| &*column.name));
            self.warnings.insert(format!("`keys` names `{missing}`, which is no observed column of `{name}`; {hint}"));
        }
        // The user's key outranks the primary key. A key counts only if all its columns are observed.
        let resolve = |key: &[String]| key.iter().map(|wanted| find(wanted).cloned()).collect::<Option<Vec<_>>>();
        let key = given.and_then(resolve).or_else(|| resolve(primary_key)).unwrap_or_default();
        self.start(name, Shape::Columns(Schema { columns, key }))
    }

    /// Adds a table of objects, each known by the members that `key` names, if it has them all.
    pub(crate) fn objects(
        &mut self,
        name: &str,
        entity: Entity,
        key: &[impl AsRef<str>],
        objects: impl IntoIterator<Item = Result<Object, Error>>,
    ) -> Result<(), Error> {
        let filter = self.filter;
        let hasher = self.hasher;
        let mut rows = self.start(name, Shape::Objects(entity))?;
        let mut row = Row::default();
        for object in objects {
            let mut object = object?;
            object.retain(|member, _| filter.wants_column(name, member));
            let member = |name: &str| Some((name.to_owned(), object.get(name)?.clone()));
            let key: Option<Object> = key.iter().map(|name| member(name.as_ref())).collect();
            row.clear();
            row.push(Cell::Json(&key.map(|key| Json::Object(key).to_string()).unwrap_or_default()), hasher);
            row.push(Cell::Json(Json::Object(object).to_raw().get()), hasher);
            rows.push(&row)?;
        }
        Ok(())
    }

    pub(crate) fn finish(self) -> Snapshot {
        Snapshot::new(self.tables, self.trail, self.warnings.into_iter().collect(), self.hasher.clone())
    }

    fn start(&mut self, name: &str, shape: Shape) -> Result<TableWriter<'_>, Error> {
        if self.tables.contains_key(name) {
            return Err(Error::Unreadable(format!("two tables are both called `{name}`; rename one, or ignore both")));
        }
        let table = self.tables.entry(name.to_owned()).or_insert(Table::new(shape));
        Ok(TableWriter::new(table, self.hasher, self.blocks))
    }
}

/// An object from its members.
pub(crate) fn object<const N: usize>(members: [(&str, Json); N]) -> Object {
    members.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}
