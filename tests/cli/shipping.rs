//! Shipping, broken off at every request. `tests/s3` has a real server, which cannot fail on cue.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use seamline::location::fetch;
use seamline_core::record::{Body, Call, Origin};
use seamline_evidence::keys::{MaskKey, SigningKey};
use seamline_evidence::log::{Durability, Gaps, Log, Missing, Source, Stream, StreamStatus, Writer};
use seamline_evidence::mask::{Masker, Rules};
use seamline_platform::store::{Store, StoreError};
use seamline_recorder::ship::{Afterwards, Shipper};
use tempfile::TempDir;

/// Goes down once it has taken so many objects.
#[derive(Clone, Default)]
struct Flaky {
    objects: Arc<Mutex<BTreeMap<String, Bytes>>>,
    puts_left: Arc<Mutex<usize>>,
}

impl Store for Flaky {
    fn list(&self, folder: &str) -> Result<BTreeMap<String, u64>, StoreError> {
        let objects = self.objects.lock();
        let below = objects.iter().filter(|(key, _)| key.starts_with(folder));
        Ok(below.map(|(key, content)| (key.clone(), content.len() as u64)).collect())
    }

    fn get(&self, key: &str) -> Result<Bytes, StoreError> {
        Ok(self.objects.lock()[key].clone())
    }

    fn put(&self, key: &str, content: Bytes) -> Result<(), StoreError> {
        let mut left = self.puts_left.lock();
        let down = StoreError::Request { address: "s3://flaky".parse().unwrap(), why: "it is down".into() };
        *left = left.checked_sub(1).ok_or(down)?;
        self.objects.lock().insert(key.to_owned(), content);
        Ok(())
    }
}

impl Flaky {
    /// Whether a new process ships all of `folder` with `puts` objects.
    fn takes(&self, folder: &Path, puts: usize, afterwards: Afterwards) -> bool {
        *self.puts_left.lock() = puts;
        let shipped = Shipper::new(folder.to_owned(), Box::new(self.clone())).ship(afterwards);
        shipped.is_ok_and(|shipment| shipment.problems.is_empty())
    }

    fn streams(&self) -> Vec<(StreamStatus, u64)> {
        let copy = TempDir::new().unwrap();
        fetch(self, copy.path()).unwrap();
        streams(copy.path())
    }
}

fn streams(folder: &Path) -> Vec<(StreamStatus, u64)> {
    let read = |stream: &Stream| stream.read(|_| {}).map(|found| (found.status, found.records)).unwrap();
    Stream::all_in(folder).unwrap().iter().map(read).collect()
}

/// A stream with three finished segments.
fn write(folder: &Path, name: &'static str) -> Writer {
    let (masker, signer) = (Masker::new(MaskKey::new("mask"), Rules::default()).into(), SigningKey::new("sign").into());
    let log =
        Log { folder: folder.to_owned(), masker, signer, durability: Durability::Written, segment_bytes: 1 << 20 };
    let mut writer = log.open(&Source::fixed(name, Origin::Wire)).unwrap();
    for id in 0..3 {
        writer.append(&log.masker.mask(&Body::Call(Call { id, tool: "refund".into(), ..Call::default() }).into()));
        writer.finish_segment().unwrap();
    }
    writer
}

#[test]
fn wherever_shipping_breaks_off_the_store_verifies_and_nothing_is_lost() {
    let (folder, store) = (TempDir::new().unwrap(), Flaky::default());
    write(folder.path(), "first").close().unwrap();
    write(folder.path(), "second").close().unwrap();
    let written = streams(folder.path());

    let mut restarts = 0;
    while !store.takes(folder.path(), 1, Afterwards::Delete) {
        let stored = store.streams();
        assert!(stored.iter().all(|(status, _)| *status != StreamStatus::Tampered), "{stored:?}");
        let deleted = written.len() - streams(folder.path()).len();
        assert_eq!(stored[..deleted], written[..deleted]);
        restarts += 1;
    }
    assert_eq!(restarts + 1, 2 * (4 + 2), "each segment is sent once, between two heads");
    assert_eq!((store.streams(), streams(folder.path())), (written, Vec::new()));
}

#[test]
fn a_stream_counts_as_shipped_only_once_the_store_has_its_last_head() {
    let (folder, store) = (TempDir::new().unwrap(), Flaky::default());
    write(folder.path(), "tools").close().unwrap();
    let stream = Stream::all_in(folder.path()).unwrap().remove(0);
    let has_whole = || Shipper::new(folder.path().to_owned(), Box::new(store.clone())).has_whole(&stream).unwrap();

    while !store.takes(folder.path(), 1, Afterwards::Keep) {
        assert!(!has_whole());
    }
    assert!(has_whole());
}

#[test]
fn a_live_stream_is_shipped_in_part_and_never_deleted() {
    let (folder, store) = (TempDir::new().unwrap(), Flaky::default());
    let writer = write(folder.path(), "tools");
    assert!(store.takes(folder.path(), 99, Afterwards::Delete));
    assert!(matches!(store.streams()[..], [(StreamStatus::Crashed, 6..)]));
    assert_eq!(streams(folder.path()), [(StreamStatus::Open, 8)]);

    writer.close().unwrap();
    assert!(store.takes(folder.path(), 99, Afterwards::Keep));
    assert_eq!(store.streams(), [(StreamStatus::Closed, 10)]);
}

#[test]
fn a_stream_that_was_cut_neither_replaces_its_copy_nor_looks_better_in_a_new_store() {
    let (folder, store) = (TempDir::new().unwrap(), Flaky::default());
    write(folder.path(), "tools").close().unwrap();
    assert!(store.takes(folder.path(), 99, Afterwards::Keep));

    let stream = Stream::all_in(folder.path()).unwrap()[0].folder().to_owned();
    fs::write(stream.join("000003.jsonl"), "").unwrap();
    fs::remove_file(stream.join("000002.jsonl.zst")).unwrap();
    assert!(!store.takes(folder.path(), 99, Afterwards::Delete));
    assert_eq!(store.streams(), [(StreamStatus::Closed, 10)]);

    let fresh = Flaky::default();
    assert!(fresh.takes(folder.path(), 99, Afterwards::Keep));
    assert_eq!(fresh.streams(), [(StreamStatus::Tampered, 6)]);
}

#[test]
fn objects_that_are_no_part_of_a_stream_are_not_fetched() {
    let (store, parent) = (Flaky::default(), TempDir::new().unwrap());
    let keys = ["../000000.jsonl", "notes/readme.txt", "begun/head"];
    store.objects.lock().extend(keys.map(|key| (key.to_owned(), Bytes::new())));
    fetch(&store, &parent.path().join("copy")).unwrap();
    assert_eq!(fs::read_dir(parent.path()).unwrap().count(), 0);
}

#[test]
fn neither_an_older_head_nor_a_rewritten_segment_replaces_what_the_store_has() {
    for file in ["head", "000003.jsonl"] {
        let (folder, store) = (TempDir::new().unwrap(), Flaky::default());
        write(folder.path(), "tools").close().unwrap();
        assert!(store.takes(folder.path(), 99, Afterwards::Keep));
        let (shipped, stream) = (store.objects.lock().clone(), Stream::all_in(folder.path()).unwrap().remove(0));

        let forged = if file == "head" { stream.first_head().unwrap() } else { "longer".repeat(1000) };
        fs::write(stream.folder().join(file), forged).unwrap();

        assert!(!store.takes(folder.path(), 99, Afterwards::Keep), "{file}");
        assert_eq!(*store.objects.lock(), shipped);
    }
}

#[test]
fn a_stream_that_was_shipped_and_deleted_is_missed_only_in_the_store_that_had_it() {
    let missing = |folder: &Path| {
        let read: Vec<_> = Stream::all_in(folder).unwrap().iter().map(|stream| stream.read(|_| {}).unwrap()).collect();
        Missing::among(read.iter(), &[]).iter().filter(|missing| !missing.excused).count()
    };
    let missing_in = |store: &Flaky| {
        let copy = TempDir::new().unwrap();
        fetch(store, copy.path()).unwrap();
        missing(copy.path())
    };
    let (folder, today, tomorrow) = (TempDir::new().unwrap(), Flaky::default(), Flaky::default());
    write(folder.path(), "first").close().unwrap();
    let live = write(folder.path(), "second");
    *today.puts_left.lock() = 99;
    let mut shipper = Shipper::new(folder.path().to_owned(), Box::new(today.clone()));
    shipper.ship(Afterwards::Delete).unwrap();
    assert_eq!(missing(folder.path()), 1);

    let gaps = Gaps::find(folder.path(), &[], |id| shipper.deleted().contains(id)).unwrap();
    gaps.excuse(&SigningKey::new("sign")).unwrap();
    live.close().unwrap();
    assert!(today.takes(folder.path(), 99, Afterwards::Keep) && tomorrow.takes(folder.path(), 99, Afterwards::Keep));

    assert_eq!([missing(folder.path()), missing_in(&today), missing_in(&tomorrow)], [0, 0, 0]);
    today.objects.lock().retain(|key, _| !key.starts_with("first"));
    assert_eq!(missing_in(&today), 1);
}
