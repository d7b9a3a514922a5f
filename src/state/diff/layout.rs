//! Which cells of a row are compared, and which identify it, when the table's columns may have changed.

use seamline_core::json::Json;
use serde_json::value::RawValue;

use crate::table::{Schema, Shape, value};

/// How the rows of one side of a diff are read.
pub(super) struct Layout<'a> {
    shape: &'a Shape,
    /// The indices of the cells that are compared. `None` is a column that this side lacks, which counts as null.
    compared: Vec<Option<usize>>,
    /// The indices of the cells that identify a row.
    key: Vec<usize>,
}

/// The two cells of a row in a table of objects.
const KEY_CELL: usize = 0;
const OBJECT_CELL: usize = 1;

impl<'a> Layout<'a> {
    /// The layouts of `before` and `after`, under which equal rows have equal content.
    pub(super) fn pair(before: &'a Shape, after: &'a Shape) -> [Self; 2] {
        let (Shape::Columns(old), Shape::Columns(new)) = (before, after) else {
            return [before, after].map(|shape| Self { shape, compared: vec![Some(OBJECT_CELL)], key: vec![KEY_CELL] });
        };
        // A column that is dropped, or added with a default, changes the schema and not each row.
        let mut old_compared = Vec::new();
        let mut new_compared = Vec::new();
        for (at, column) in new.columns.iter().enumerate() {
            let was = former(old, new, at);
            if was.is_some() || !column.has_default {
                old_compared.push(was);
                new_compared.push(Some(at));
            }
        }
        // The key is used only if both sides have all its columns.
        let key = new.key.iter().map(|name| new.position(name).and_then(|at| Some((former(old, new, at)?, at))));
        let (old_key, new_key) = key.collect::<Option<_>>().unwrap_or_default();
        [
            Self { shape: before, compared: old_compared, key: old_key },
            Self { shape: after, compared: new_compared, key: new_key },
        ]
    }

    /// Whether rows that are stored alike on both sides are also compared alike.
    pub(crate) fn agrees_with(&self, other: &Self) -> bool {
        self.compared == other.compared
    }

    /// The text that is equal for rows that have not changed.
    pub(super) fn content(&self, cells: &[&str]) -> String {
        self.compared.iter().flat_map(|at| [at.map_or("null", |at| cells[at]), ","]).collect()
    }

    /// The text that is equal for two versions of a row, if it has a key.
    pub(super) fn identity(&self, cells: &[&str]) -> Option<String> {
        let first = *self.key.first()?;
        if cells[first].is_empty() {
            return None;
        }
        Some(self.key.iter().flat_map(|&at| [cells[at], ","]).collect())
    }

    /// The key of a row, as an object.
    pub(super) fn key(&self, cells: &[&str]) -> Option<Box<RawValue>> {
        self.identity(cells)?;
        Some(self.object(cells, self.key.iter().copied(), KEY_CELL))
    }

    /// A whole row, as an object.
    pub(super) fn row(&self, cells: &[&str]) -> Box<RawValue> {
        self.object(cells, 0..cells.len(), OBJECT_CELL)
    }

    /// The `columns` of a row of cells, or the cell `stored` of a row that is an object already.
    fn object(&self, cells: &[&str], columns: impl Iterator<Item = usize>, stored: usize) -> Box<RawValue> {
        match self.shape {
            Shape::Objects(_) => value(cells[stored]).to_raw(),
            Shape::Columns(schema) => {
                Json::Object(columns.map(|at| (schema.columns[at].name.clone(), value(cells[at]))).collect()).to_raw()
            }
        }
    }
}

/// Where the column at `at` in `new` was in `old`. A column with the place and type of a vanished one counts as renamed.
fn former(old: &Schema, new: &Schema, at: usize) -> Option<usize> {
    let column = &new.columns[at];
    if let Some(same_name) = old.position(&column.name) {
        return Some(same_name);
    }
    let was = old.columns.get(at)?;
    let is_renamed = was.kind == column.kind && new.position(&was.name).is_none();
    if is_renamed { Some(at) } else { None }
}
