//! Shows on which thread a journal's work runs. Each runtime here has one thread for blocking work, and a test keeps
//! that thread busy. What still gets done ran on the serving thread, and what waits did not.

use std::path::Path;
use std::pin::{Pin, pin};
use std::sync::mpsc;

use seamline_core::record::Origin;
use seamline_evidence::keys::{MaskKey, SigningKey};
use seamline_evidence::log::{Stream, StreamStatus};
use seamline_evidence::mask::Rules;

use super::*;

fn run(test: impl AsyncFnOnce(&Path)) {
    let folder = tempfile::tempdir().unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().max_blocking_threads(1).build().unwrap();
    runtime.block_on(test(folder.path()));
}

/// Keeps the thread for blocking work busy until the returned value is dropped.
fn stall_the_disk() -> mpsc::Sender<()> {
    let (stall, released) = mpsc::channel();
    tokio::task::spawn_blocking(move || released.recv());
    stall
}

/// Whether `future` is still waiting after the serving thread has done all that it can.
async fn waits(mut future: Pin<&mut impl Future>) -> bool {
    for _ in 0..20 {
        if std::future::poll_fn(|context| future.as_mut().poll(context).is_ready().into()).await {
            return false;
        }
        tokio::task::yield_now().await;
    }
    true
}

async fn open(folder: &Path, durability: Durability) -> Arc<Journal> {
    let log = Log {
        folder: folder.to_owned(),
        masker: Arc::new(Masker::new(MaskKey::new("test"), Rules::default())),
        signer: Arc::new(SigningKey::new("test")),
        durability,
        segment_bytes: 1 << 16,
    };
    Journal::open(&log, Source::fixed("tools", Origin::Wire), &Losses::default()).await.unwrap()
}

fn admit(journal: &Journal, text: &str) {
    let entry = Body::Gap(Gap { reason: text.into() }).into();
    assert!(journal.admit(&journal.masker().mask(&entry)).is_ok());
}

fn is_written(folder: &Path, text: &str) -> bool {
    let mut is_found = false;
    for stream in Stream::all_in(folder).unwrap() {
        stream.read(|line| is_found |= line.text.contains(text)).unwrap();
    }
    is_found
}

fn statuses(folder: &Path) -> Vec<StreamStatus> {
    Stream::all_in(folder).unwrap().iter().map(|stream| stream.read(|_| {}).unwrap().status).collect()
}

#[test]
fn a_stream_is_opened_closed_and_discarded_on_another_thread() {
    run(async |folder| {
        let stall = stall_the_disk();
        let mut opening = pin!(open(folder, Durability::Synced));
        assert!(waits(opening.as_mut()).await);
        assert_eq!(statuses(folder), []);
        drop(stall);
        let closed = opening.await;
        let discarded = open(folder, Durability::Synced).await;

        let stall = stall_the_disk();
        let mut ending = pin!(async { tokio::join!(closed.close(), discarded.discard()) });
        assert!(waits(ending.as_mut()).await);
        assert_eq!(statuses(folder), [StreamStatus::Open; 2]);
        assert!(closed.is_writable(), "the state is not locked meanwhile");
        drop(stall);
        ending.await;
        assert_eq!(statuses(folder), [StreamStatus::Closed]);
    });
}

#[test]
fn a_call_is_written_by_the_serving_thread_and_synced_by_another() {
    for durability in [Durability::Written, Durability::Synced] {
        run(async |folder| {
            let journal = open(folder, durability).await;
            let _stall = stall_the_disk();
            admit(&journal, "the call");
            assert_eq!(waits(pin!(journal.committed())).await, durability == Durability::Synced);
            assert!(is_written(folder, "the call"));
        });
    }
}

#[test]
fn a_call_waits_for_a_rotation_that_runs_on_another_thread() {
    for durability in [Durability::Written, Durability::Synced] {
        run(async |folder| {
            let journal = open(folder, durability).await;
            let other = open(folder, Durability::Written).await;
            let second_segment = folder.join(journal.stream_id().unwrap()).join("000001.jsonl");

            let stall = stall_the_disk();
            admit(&journal, &"filler ".repeat(10_000));
            assert!(journal.flush(u64::MAX).await.is_ok());
            assert!(waits(pin!(std::future::pending::<()>())).await, "the keeper gets its turn");
            admit(&journal, "the late call");
            let mut commit = pin!(journal.committed());
            assert!(waits(commit.as_mut()).await);
            assert!(!second_segment.exists());

            admit(&other, "another relay's call");
            assert!(!waits(pin!(other.committed())).await);

            drop(stall);
            assert!(commit.await.is_ok());
            assert!(std::fs::read_to_string(second_segment).unwrap().contains("the late call"));
            tokio::join!(journal.close(), other.close());
            assert_eq!(statuses(folder), [StreamStatus::Closed; 2]);
        });
    }
}

#[test]
fn calls_on_both_sides_of_a_renewal_are_written_while_the_old_stream_closes() {
    run(async |folder| {
        let journal = open(folder, Durability::Written).await;
        let renewal = journal.prepare_renewal().await.unwrap();
        let stall = stall_the_disk();
        admit(&journal, "before the switch");
        let mut closing = pin!(renewal.switch());
        admit(&journal, "after the switch");

        assert!(waits(closing.as_mut()).await);
        assert!(!waits(pin!(journal.committed())).await);
        assert!(is_written(folder, "before the switch") && is_written(folder, "after the switch"));
        drop(stall);
        closing.await.unwrap();
        assert!(statuses(folder).contains(&StreamStatus::Closed));
    });
}
