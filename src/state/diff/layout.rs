//! Which cells of a row are compared, and which identify it, when the table's columns may have changed.

use seamline_core::json::Json;
use serde_json::value::RawValue;

use crate::table::{Schema, Shape, value};

/// How the rows of one side of a diff are read.
pub struct Layout<'a> {
    shape: &'a Shape,
    /// `None` stands for a column that this side lacks, which counts as null.
    compared: Vec<Option<usize>>,
    key: Vec<usize>,
}

impl<'a> Layout<'a> {
    /// The layouts of `before` and `after`, under which equal rows have equal content.
    pub fn pair(before: &'a Shape, after: &'a Shape) -> [Self; 2] {
        let (Shape::Columns(old), Shape::Columns(new)) = (before, after) else {
            return [before, after].map(|shape| Self { shape, compared: vec![Some(1)], key: vec![0] });
        };
        // A column that is dropped, or added with a default, changes the schema and not each row.
        let columns = new.columns.iter().enumerate().map(|(at, column)| (former(old, new, at), at, column));
        let columns = columns.filter(|(was, _, column)| was.is_some() || !column.has_default);
        let (old_compared, new_compared) = columns.map(|(was, at, _)| (was, Some(at))).unzip();
        let key = new.key.iter().map(|name| new.position(name).and_then(|at| Some((former(old, new, at)?, at))));
        let (old_key, new_key) = key.collect::<Option<_>>().unwrap_or_default();
        [
            Self { shape: before, compared: old_compared, key: old_key },
            Self { shape: after, compared: new_compared, key: new_key },
        ]
    }

    /// Whether rows that are stored alike on both sides are also compared alike.
    pub fn agrees_with(&self, other: &Self) -> bool {
        self.compared == other.compared
    }

    /// The text that is equal for rows that have not changed.
    pub fn content(&self, cells: &[&str]) -> String {
        self.compared.iter().flat_map(|at| [at.map_or("null", |at| cells[at]), ","]).collect()
    }

    /// The text that is equal for two versions of a row, if it has a key.
    pub fn identity(&self, cells: &[&str]) -> Option<String> {
        let keyed = self.key.first().is_some_and(|&first| !cells[first].is_empty());
        keyed.then(|| self.key.iter().flat_map(|&at| [cells[at], ","]).collect())
    }

    /// The key of a row, as an object.
    pub fn key(&self, cells: &[&str]) -> Option<Box<RawValue>> {
        self.identity(cells).map(|_| self.object(cells, self.key.iter().copied(), 0))
    }

    /// A whole row, as an object.
    pub fn row(&self, cells: &[&str]) -> Box<RawValue> {
        self.object(cells, 0..cells.len(), 1)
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

/// Where the column at `at` in `new` was in `old`. One that took a vanished column's place and type was renamed.
fn former(old: &Schema, new: &Schema, at: usize) -> Option<usize> {
    let column = &new.columns[at];
    let renamed =
        || old.columns.get(at).is_some_and(|was| was.kind == column.kind && new.position(&was.name).is_none());
    old.position(&column.name).or_else(|| renamed().then_some(at))
}
