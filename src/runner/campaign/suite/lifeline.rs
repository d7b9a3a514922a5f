//! Notices that a process of the test runner has died, however it did: the system then unlocks its file.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::Tests;

const INTERVAL: Duration = Duration::from_millis(200);

/// Returns once the file `owner` in `folder` is unlocked. Meanwhile it abandons the tests of workers that have died.
pub(super) async fn until_cut(folder: &Path, owner: &str, tests: &Arc<Tests>) {
    while is_locked(&folder.join(owner)) {
        for (worker, episode) in tests.in_progress() {
            if !is_locked(&folder.join(worker)) {
                tests.abandon(&episode, "the process that ran the test died").await;
            }
        }
        tokio::time::sleep(INTERVAL).await;
    }
}

fn is_locked(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}
