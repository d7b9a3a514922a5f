//! Copies the streams in a store into a folder, where they are read and verified like any others.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::Path;

use anyhow::bail;
use rayon::prelude::{IntoParallelRefIterator, ParallelIterator};
use seamline_evidence::log::{ELSEWHERE, HEAD, is_segment};
use seamline_evidence::private;
use seamline_platform::store::{Store, is_plain};

use super::at;

/// How many objects are downloaded at once. Most segments are small, so most of the time goes in waiting.
const AT_ONCE: usize = 8;
/// The largest object that is downloaded, in bytes. It is well above the largest segment.
const MAX_OBJECT: u64 = 1 << 30;

/// Copies every stream of which `store` has a segment into `folder`. Sidecars may go on shipping meanwhile.
pub fn fetch(store: &dyn Store, folder: &Path) -> anyhow::Result<()> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(AT_ONCE).build();
    let pool = pool.map_err(io::Error::other).map_err(at(folder))?;
    let copy_all = |objects: Vec<(&String, &u64)>| {
        pool.install(|| objects.par_iter().try_for_each(|&(key, &size)| copy(store, key, size, folder)))
    };

    let before = store.list("")?;
    let segments = before.keys().map(|key| split(key)).filter(|(_, file)| is_segment(file));
    let streams: BTreeSet<_> = segments.map(|(stream, _)| stream).collect();
    let is_wanted = |key: &str| is_plain(key) && streams.contains(split(key).0);
    copy_all(before.iter().filter(|(key, _)| is_wanted(key) && matches!(split(key).1, HEAD | ELSEWHERE)).collect())?;

    // A head says how far its stream reaches. Listing the segments after the heads were copied ensures that they reach
    // at least that far.
    let after = store.list("")?;
    copy_all(after.iter().filter(|(key, _)| is_wanted(key) && is_best_form(key, &after)).collect())
}

/// Whether `key` is a segment with no compressed twin. Of the two, only the compressed one is sure to be complete.
fn is_best_form(key: &str, all: &BTreeMap<String, u64>) -> bool {
    is_segment(split(key).1) && !all.contains_key(&format!("{key}.zst"))
}

/// A key's stream and file.
fn split(key: &str) -> (&str, &str) {
    key.rsplit_once('/').unwrap_or(("", key))
}

fn copy(store: &dyn Store, key: &str, size: u64, folder: &Path) -> anyhow::Result<()> {
    if size > MAX_OBJECT {
        bail!("the object {key} is over 1 GiB, which no segment is; move it out of the prefix");
    }
    let content = store.get(key)?;
    let path = folder.join(key);
    private::create_folders(&folder.join(split(key).0)).and_then(|()| private::write(&path, content)).map_err(at(&path))
}
