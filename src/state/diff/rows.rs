//! The rows that differ between two versions of a table.
//!
//! Equal rows cancel out, as in a multiset. Of the rest, a row that went and a row that came are one update if they
//! are the only two with their key. So with a key that is not unique, an update shows as a delete and an insert, and
//! no change is hidden.

use std::cmp::Ordering;
use std::collections::{BTreeSet, HashMap};

use seamline_core::json::Json;
use seamline_core::record::Entity;
use serde_json::value::RawValue;

use super::Change;
use super::layout::Layout;
use crate::hash::Hasher;
use crate::table::{Block, Shape, Table, value};

const BEFORE: usize = 0;
const AFTER: usize = 1;

/// A row, reduced to what is needed to compare it and to find it again.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Fingerprint {
    /// The hash of the row's key, if it has one.
    identity: Option<std::num::NonZeroU64>,
    /// The hash of the cells that are compared.
    content: [u8; 16],
    /// The row's index among the rows of the opened blocks.
    place: usize,
}

/// The places of a row before and after. An insert has none before, and a delete none after.
type Pair = [Option<usize>; 2];

#[derive(Clone, Default)]
struct ChangedRow {
    key: Option<Box<RawValue>>,
    /// The row before and after.
    versions: [Option<Box<RawValue>>; 2],
}

/// At most `limit` changes to the table `name`, in order.
pub(super) fn changes(name: &str, tables: [Option<&Table>; 2], hasher: &Hasher, limit: usize) -> Vec<Change> {
    // A table that only one side has lends its shape to the other side, which has no rows.
    let (Some(before), Some(after)) = (tables[BEFORE].or(tables[AFTER]), tables[AFTER].or(tables[BEFORE])) else {
        return Vec::new();
    };
    let layouts = Layout::pair(&before.shape, &after.shape);
    let mut blocks = tables.map(|table| match table {
        Some(table) => table.blocks.iter().map(|block| &**block).collect(),
        None => Vec::new(),
    });
    if layouts[BEFORE].agrees_with(&layouts[AFTER]) {
        drop_shared(&mut blocks);
    }
    let pairs = pair([BEFORE, AFTER].map(|side| fingerprints(&blocks[side], &layouts[side], hasher)), limit);

    // A second pass over the blocks fetches the content of only the rows that differ.
    let mut found = vec![ChangedRow::default(); pairs.len()];
    for side in [BEFORE, AFTER] {
        let wanted: HashMap<_, _> = pairs.iter().enumerate().filter_map(|(at, pair)| Some((pair[side]?, at))).collect();
        each_row(&blocks[side], |place, cells| {
            if let Some(&at) = wanted.get(&place) {
                found[at].key = layouts[side].key(cells);
                found[at].versions[side] = Some(layouts[side].row(cells));
            }
        });
    }

    let entity = match after.shape {
        Shape::Columns(_) => Entity::Row,
        Shape::Objects(entity) => entity,
    };
    let mut changes: Vec<_> = found.into_iter().map(|row| Change::new(entity, name, row.key, row.versions)).collect();
    let text = |row: &Option<Box<RawValue>>| row.as_ref().map(|row| row.get().to_owned());
    changes.sort_by_cached_key(|change| {
        (change.key.as_deref().map(Json::from), text(&change.after), text(&change.before))
    });
    changes
}

/// Removes from `paths` those of the files in `table`.
pub(crate) fn remove_present(paths: &mut BTreeSet<String>, table: &Table) {
    for block in &table.blocks {
        if paths.is_empty() {
            return;
        }
        block.each_row(|cells| {
            if let Some(path) = value(cells[0]).get("path").and_then(Json::as_str) {
                paths.remove(path);
            }
        });
    }
}

/// Removes the blocks that both sides have, since no row in them has changed. Equal blocks cancel one for one.
fn drop_shared([before, after]: &mut [Vec<&Block>; 2]) {
    let mut unmatched = HashMap::new();
    for block in before.iter() {
        *unmatched.entry(block.sum).or_default() += 1;
    }
    after.retain(|block| !take_one(&mut unmatched, block.sum));
    before.retain(|block| take_one(&mut unmatched, block.sum));
}

/// Lowers the count of `sum`, unless it is 0. Returns whether it did.
fn take_one(counts: &mut HashMap<u128, usize>, sum: u128) -> bool {
    match counts.get_mut(&sum) {
        Some(count) if *count > 0 => {
            *count -= 1;
            true
        }
        _ => false,
    }
}

fn each_row(blocks: &[&Block], mut visit: impl FnMut(usize, &[&str])) {
    let mut place = 0;
    for block in blocks {
        block.each_row(|cells| {
            visit(place, cells);
            place += 1;
        });
    }
}

/// The fingerprint of each row, sorted so that rows with the same key are neighbours.
fn fingerprints(blocks: &[&Block], layout: &Layout<'_>, hasher: &Hasher) -> Vec<Fingerprint> {
    let mut fingerprints = Vec::new();
    each_row(blocks, |place, cells| {
        let identity = layout.identity(cells).and_then(|key| (hasher.hash(key.as_bytes()) as u64).try_into().ok());
        fingerprints.push(Fingerprint {
            identity,
            content: hasher.hash(layout.content(cells).as_bytes()).to_be_bytes(),
            place,
        });
    });
    fingerprints.sort_unstable();
    fingerprints
}

/// Merges the two sorted lists into the rows that differ.
///
/// The rows of one key are settled together before `limit` is applied, so half an update never passes for an insert.
fn pair([before, after]: [Vec<Fingerprint>; 2], limit: usize) -> Vec<Pair> {
    let mut before = before.into_iter().peekable();
    let mut after = after.into_iter().peekable();
    let mut pairs = Vec::new();
    // The unmatched rows that have the key `identity`.
    let mut group = Vec::new();
    let mut identity = None;
    while pairs.len() < limit {
        let order = match (before.peek(), after.peek()) {
            (Some(old), Some(new)) => (old.identity, old.content).cmp(&(new.identity, new.content)),
            (Some(_), None) => Ordering::Less,
            (None, Some(_)) => Ordering::Greater,
            (None, None) => break,
        };
        let old = if order.is_le() { before.next() } else { None };
        let new = if order.is_ge() { after.next() } else { None };
        let unmatched = match (old, new) {
            (Some(row), None) | (None, Some(row)) => row,
            // The row is the same on both sides.
            _ => continue,
        };
        if unmatched.identity.is_none() || unmatched.identity != identity {
            settle(&mut group, &mut pairs);
            identity = unmatched.identity;
        }
        group.push([old.map(|row| row.place), new.map(|row| row.place)]);
    }
    settle(&mut group, &mut pairs);
    pairs.truncate(limit);
    pairs
}

/// Moves the unmatched rows of one key to `pairs`. If exactly one went and one came, they become one update.
fn settle(group: &mut Vec<Pair>, pairs: &mut Vec<Pair>) {
    match group[..] {
        [[Some(old), None], [None, Some(new)]] | [[None, Some(new)], [Some(old), None]] => {
            pairs.push([Some(old), Some(new)]);
        }
        _ => pairs.extend(&*group),
    }
    group.clear();
}
