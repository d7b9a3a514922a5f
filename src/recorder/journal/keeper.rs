//! The background task of a journal. It writes records that no call waits for, seals them, and rotates segments.

use std::sync::{Arc, Weak};
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::MissedTickBehavior;

use super::Journal;
use super::writer::PendingRotation;

/// Half of the second within which every record is promised to be sealed.
const SEAL_EVERY: Duration = Duration::from_millis(500);
/// How long a record that no call waits for, such as a result, waits for a call's write to take it along.
const LINGER: Duration = Duration::from_millis(5);

/// Runs until the journal is dropped.
pub(super) async fn run(journal: Weak<Journal>, wake: Arc<Notify>) {
    let mut ticks = tokio::time::interval(SEAL_EVERY);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        let is_time_to_seal = tokio::select! {
            _ = ticks.tick() => true,
            () = wake.notified() => {
                if journal.upgrade().is_some_and(|journal| !journal.state.lock().is_rotation_due) {
                    tokio::time::sleep(LINGER).await;
                }
                false
            }
        };
        let Some(journal) = journal.upgrade() else { return };
        journal.state.lock().is_write_due = false;
        if is_time_to_seal && let Some(writer) = &mut journal.state.lock().writer {
            writer.seal();
        }
        // A failure is kept in the journal's state, where the next call meets it.
        let _ = journal.flush(u64::MAX).await;
        let is_rotation_due = journal.state.lock().is_rotation_due;
        if is_rotation_due {
            journal.rotate().await;
        }
    }
}

impl Journal {
    /// Goes on in a new segment. Only the keeper calls this, since a caller that was cancelled halfway would leave
    /// the writer unable to write.
    async fn rotate(&self) {
        let _disk = self.disk.lock().await;
        let Some(rotation) = self.begin_rotation() else { return };
        rotation
            .run(|next| {
                let mut state = self.state.lock();
                // If no new file can be made, the full one serves, and the keeper tries again when it next wakes.
                state.is_rotation_due = next.is_none();
                if let Some(writer) = &mut state.writer {
                    writer.end_rotation(next);
                }
            })
            .await;
    }

    /// Seals the segment and writes it out. Returns `None` if that fails, or if the segment is empty.
    fn begin_rotation(&self) -> Option<PendingRotation> {
        let mut state = self.state.lock();
        state.writer.as_mut()?.seal();
        state.write_buffered().ok()?;
        let rotation = state.writer.as_mut()?.begin_rotation();
        state.is_rotation_due = rotation.is_some();
        rotation
    }
}
