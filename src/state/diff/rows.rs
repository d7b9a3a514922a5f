//! The rows that differ between two versions of a table.
//!
//! Equal rows cancel out, as in a multiset. Of the rest, a row that went and a row that came are one update if they
//! are the only two with their key; so a key that is not unique costs an update its name, and never hides a change.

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
    /// Absent if the row has no key.
    identity: Option<std::num::NonZeroU64>,
    content: [u8; 16],
    /// Its place among the rows of the opened blocks.
    place: usize,
}

/// The places of a row before and after.
type Pair = [Option<usize>; 2];

/// At most `limit` changes to the table `name`, in order.
pub fn changes(name: &str, tables: [Option<&Table>; 2], hasher: &Hasher, limit: usize) -> Vec<Change> {
    let (Some(before), Some(after)) = (tables[BEFORE].or(tables[AFTER]), tables[AFTER].or(tables[BEFORE])) else {
        return Vec::new();
    };
    let layouts = Layout::pair(&before.shape, &after.shape);
    let mut blocks = tables.map(|table| table.iter().flat_map(|table| &table.blocks).map(|block| &**block).collect());
    if layouts[BEFORE].agrees_with(&layouts[AFTER]) {
        drop_shared(&mut blocks);
    }
    let pairs = pair([BEFORE, AFTER].map(|side| marks(&blocks[side], &layouts[side], hasher)), limit);

    let mut found: Vec<(_, [Option<Box<RawValue>>; 2])> = vec![(None, [None, None]); pairs.len()];
    for side in [BEFORE, AFTER] {
        let wanted: HashMap<_, _> = pairs.iter().enumerate().filter_map(|(at, pair)| Some((pair[side]?, at))).collect();
        each_row(&blocks[side], |place, cells| {
            if let Some(&at) = wanted.get(&place) {
                found[at].0 = layouts[side].key(cells);
                found[at].1[side] = Some(layouts[side].row(cells));
            }
        });
    }

    let entity = match after.shape {
        Shape::Columns(_) => Entity::Row,
        Shape::Objects(entity) => entity,
    };
    let mut changes: Vec<_> = found.into_iter().map(|(key, rows)| Change::new(entity, name, key, rows)).collect();
    let text = |row: &Option<Box<RawValue>>| row.as_ref().map(|row| row.get().to_owned());
    changes.sort_by_cached_key(|change| {
        (change.key.as_deref().map(Json::from), text(&change.after), text(&change.before))
    });
    changes
}

/// Removes from `paths` those of the files in `table`.
pub fn remove_present(paths: &mut BTreeSet<String>, table: &Table) {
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

fn drop_shared([before, after]: &mut [Vec<&Block>; 2]) {
    let mut unmatched = HashMap::<_, usize>::new();
    before.iter().for_each(|block| *unmatched.entry(block.sum).or_default() += 1);
    let mut take = |block: &Block| unmatched.get_mut(&block.sum).filter(|left| **left > 0).map(|left| *left -= 1);
    after.retain(|block| take(block).is_none());
    before.retain(|block| take(block).is_some());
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

/// Sorted, so that the versions of a row are neighbours.
fn marks(blocks: &[&Block], layout: &Layout<'_>, hasher: &Hasher) -> Vec<Fingerprint> {
    let mut marks = Vec::new();
    each_row(blocks, |place, cells| {
        let identity = layout.identity(cells).and_then(|key| (hasher.hash(key.as_bytes()) as u64).try_into().ok());
        marks.push(Fingerprint {
            identity,
            content: hasher.hash(layout.content(cells).as_bytes()).to_be_bytes(),
            place,
        });
    });
    marks.sort_unstable();
    marks
}

/// Pairs whole groups before it stops at `limit`, so that half an update is never passed off as an insert.
fn pair([before, after]: [Vec<Fingerprint>; 2], limit: usize) -> Vec<Pair> {
    let (mut before, mut after) = (before.into_iter().peekable(), after.into_iter().peekable());
    let mut pairs = Vec::new();
    let (mut identity, mut group) = (None, Vec::new());
    while pairs.len() < limit {
        let order = match (before.peek(), after.peek()) {
            (Some(old), Some(new)) => (old.identity, old.content).cmp(&(new.identity, new.content)),
            (Some(_), None) => Ordering::Less,
            (None, Some(_)) => Ordering::Greater,
            (None, None) => break,
        };
        let taken = [before.next_if(|_| order.is_le()), after.next_if(|_| order.is_ge())];
        let ([Some(mark), None] | [None, Some(mark)]) = taken else { continue };
        if mark.identity.is_none() || mark.identity != identity {
            settle(&mut group, &mut pairs);
            identity = mark.identity;
        }
        group.push(taken.map(|mark| mark.map(|mark| mark.place)));
    }
    settle(&mut group, &mut pairs);
    pairs.truncate(limit);
    pairs
}

/// Moves the unmatched rows of one key to `pairs`.
fn settle(group: &mut Vec<Pair>, pairs: &mut Vec<Pair>) {
    match group[..] {
        [[Some(old), None], [None, Some(new)]] | [[None, Some(new)], [Some(old), None]] => {
            pairs.push([Some(old), Some(new)]);
        }
        _ => pairs.extend(&*group),
    }
    group.clear();
}
