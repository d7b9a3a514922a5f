//! How rows are held in memory.
//!
//! A row is the JSON of its cells, and rows are compressed in blocks. A block ends where a row's own hash says so,
//! which leaves all other blocks as they were when a row comes or goes. Snapshots share the blocks that they have in
//! common, so a second snapshot costs only what changed, and the diff opens only what is not shared.

use std::collections::HashMap;
use std::io::Write;
use std::sync::{Arc, Weak};

use seamline_core::json::Json;
use seamline_core::record::Entity;
use serde::Serialize;

use super::Error;
use super::hash::Hasher;

/// JSON cannot hold these two characters unescaped.
const CELL_END: char = '\x1f';
const ROW_END: char = '\x1e';
/// The mean length of a block.
const ROWS_PER_BLOCK: u128 = 256;
const MAX_BLOCK_BYTES: usize = 1 << 20;
/// The most that one table may take, compressed.
const MAX_TABLE_BYTES: usize = 4 << 30;

/// One table of a snapshot.
pub(crate) struct Table {
    pub shape: Shape,
    pub blocks: Vec<Arc<Block>>,
    pub rows: u64,
}

/// What the cells of a row mean.
pub(crate) enum Shape {
    /// One cell for each column.
    Columns(Schema),
    /// Two cells: the key, which may be empty, and the whole object.
    Objects(Entity),
}

/// The observed columns of a database table, and the names of those that identify a row.
#[derive(PartialEq, Serialize)]
pub(crate) struct Schema {
    pub columns: Vec<Column>,
    pub key: Vec<String>,
}

#[derive(Clone, PartialEq, Serialize)]
pub(crate) struct Column {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: String,
    /// Whether the database fills the column when an insert does not.
    pub has_default: bool,
}

/// Consecutive rows, compressed.
pub(crate) struct Block {
    /// The sum of the rows' hashes, which does not depend on their order.
    pub sum: u128,
    compressed: Box<[u8]>,
}

/// The blocks that some snapshot still holds, by their sums.
#[derive(Default)]
pub(crate) struct Blocks(HashMap<u128, Weak<Block>>);

/// Adds rows to a table. The last block is closed when this is dropped.
pub(crate) struct TableWriter<'a> {
    table: &'a mut Table,
    hasher: &'a Hasher,
    known: &'a mut Blocks,
    /// The rows of the block that is being filled.
    open: Row,
    /// The sum of the hashes of the rows in `open`.
    sum: u128,
    /// The compressed size of the closed blocks.
    bytes: usize,
}

/// A value in a database.
pub(crate) enum Cell<'a> {
    Null,
    Integer(i64),
    Real(f64),
    Text(&'a str),
    /// Text that is known to be JSON.
    Json(&'a str),
    Blob(&'a [u8]),
}

/// Encoded cells.
#[derive(Default)]
pub(crate) struct Row(Vec<u8>);

impl Table {
    pub(crate) fn new(shape: Shape) -> Self {
        Self { shape, blocks: Vec::new(), rows: 0 }
    }

    /// A hash of the table's rows that does not depend on their order.
    pub(crate) fn sum(&self) -> u128 {
        self.blocks.iter().fold(0, |sum, block| sum.wrapping_add(block.sum))
    }

    pub(crate) fn schema(&self) -> Option<&Schema> {
        match &self.shape {
            Shape::Columns(schema) => Some(schema),
            Shape::Objects(_) => None,
        }
    }
}

impl Schema {
    pub(crate) fn position(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column.name == name)
    }
}

impl Block {
    /// Calls `visit` with the cells of each row.
    pub(crate) fn each_row(&self, mut visit: impl FnMut(&[&str])) {
        let bytes = zstd::decode_all(&*self.compressed).expect("we compressed it");
        let text = String::from_utf8(bytes).expect("JSON is UTF-8");
        let mut cells = Vec::new();
        for row in text.split_terminator(ROW_END) {
            cells.clear();
            cells.extend(row.split_terminator(CELL_END));
            visit(&cells);
        }
    }
}

impl Blocks {
    pub(crate) fn forget_unused(&mut self) {
        self.0.retain(|_, block| block.strong_count() > 0);
    }

    /// The block of `rows`, whose hashes add up to `sum`. If a snapshot holds such a block already, it is shared.
    fn share(&mut self, sum: u128, rows: &[u8]) -> Arc<Block> {
        if let Some(block) = self.0.get(&sum).and_then(Weak::upgrade) {
            return block;
        }
        let compressed = zstd::bulk::compress(rows, 1).expect("any bytes can be compressed");
        // A copy of the exact size: shrinking the buffer in place would leave unused memory after every block.
        let block = Arc::new(Block { sum, compressed: compressed[..].into() });
        self.0.insert(sum, Arc::downgrade(&block));
        block
    }
}

impl<'a> TableWriter<'a> {
    pub(crate) fn new(table: &'a mut Table, hasher: &'a Hasher, known: &'a mut Blocks) -> Self {
        Self { table, hasher, known, open: Row::default(), sum: 0, bytes: 0 }
    }

    pub(crate) fn push(&mut self, row: &Row) -> Result<(), Error> {
        let hash = self.hasher.hash(&row.0);
        self.open.0.extend(&row.0);
        self.open.0.push(ROW_END as u8);
        self.sum = self.sum.wrapping_add(hash);
        self.table.rows += 1;
        if hash.is_multiple_of(ROWS_PER_BLOCK) || self.open.0.len() > MAX_BLOCK_BYTES {
            self.close_block();
        }
        if self.bytes > MAX_TABLE_BYTES {
            let limit = MAX_TABLE_BYTES >> 30;
            return Err(Error::Unreadable(format!("a table takes over {limit} GiB of memory; list it under `ignore`")));
        }
        Ok(())
    }

    fn close_block(&mut self) {
        if !self.open.0.is_empty() {
            let block = self.known.share(std::mem::take(&mut self.sum), &self.open.0);
            self.bytes += block.compressed.len();
            self.table.blocks.push(block);
            self.open.clear();
        }
    }
}

impl Drop for TableWriter<'_> {
    fn drop(&mut self) {
        self.close_block();
    }
}

impl Row {
    pub(crate) fn clear(&mut self) {
        self.0.clear();
    }

    pub(crate) fn push(&mut self, cell: Cell<'_>, hasher: &Hasher) {
        let out = &mut self.0;
        let written = match cell {
            Cell::Null => out.write_all(b"null"),
            Cell::Json(json) => out.write_all(json.as_bytes()),
            Cell::Integer(number) => serde_json::to_writer(out, &number).map_err(Into::into),
            Cell::Real(f64::INFINITY) => out.write_all(br#""Infinity""#),
            Cell::Real(f64::NEG_INFINITY) => out.write_all(br#""-Infinity""#),
            Cell::Real(number) => serde_json::to_writer(out, &number).map_err(Into::into),
            Cell::Text(text) => serde_json::to_writer(out, text).map_err(Into::into),
            Cell::Blob(bytes) => write!(out, r#"{{"digest":"{}","size":{}}}"#, hasher.digest(bytes), bytes.len()),
        };
        written.expect("memory can be written to");
        self.0.push(CELL_END as u8);
    }

    pub(crate) fn values(&self) -> Vec<Json> {
        String::from_utf8_lossy(&self.0).split_terminator(CELL_END).map(value).collect()
    }
}

/// The value of an encoded cell.
pub(crate) fn value(cell: &str) -> Json {
    Json::parse(cell).unwrap_or_else(|| cell.into())
}
