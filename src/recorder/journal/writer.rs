//! A stream's writer in the form that a thread which serves traffic may hold.
//!
//! The journal reaches the log's [`Writer`] only through this file. Here a plain method never does more than a `write`.
//! All that can sync, wait for the compressor or close a file is `async`, and runs on another thread.

use seamline_evidence::log::{Log, NextSegment, Rotation, Source, WriteError, Writer};
use seamline_evidence::mask::Masked;

use crate::blocking::off_thread;

/// A [`Writer`] that never makes its caller's thread wait for a sync, for compression or for a close.
pub(super) struct ServingWriter(Writer);

/// A change of segment that has begun. The writer must not write until [`ServingWriter::end_rotation`].
pub(super) struct PendingRotation(Rotation);

impl ServingWriter {
    pub(super) async fn open(log: &Log, source: &Source, previous: Option<String>) -> Result<Self, WriteError> {
        let log = log.clone();
        let source = source.clone();
        off_thread(move || log.open_after(&source, previous.as_deref())).await.map(Self)
    }

    pub(super) async fn close(self) -> Result<(), WriteError> {
        off_thread(move || self.0.close()).await
    }

    pub(super) async fn discard(self) {
        off_thread(move || self.0.discard()).await;
    }

    /// Puts all that has been written on the disk. The future does not borrow the writer, so no lock need be held.
    pub(super) fn sync(&self) -> impl Future<Output = Result<(), WriteError>> + use<> {
        off_thread(self.0.sync_job())
    }

    pub(super) fn id(&self) -> &str {
        self.0.id()
    }

    pub(super) fn buffered(&self) -> usize {
        self.0.buffered()
    }

    pub(super) fn append(&mut self, record: &Masked) {
        self.0.append(record);
    }

    pub(super) fn seal(&mut self) {
        self.0.seal();
    }

    pub(super) fn write_buffered(&mut self) -> Result<(), WriteError> {
        self.0.write_buffered()
    }

    pub(super) fn is_segment_full(&self) -> bool {
        self.0.is_segment_full()
    }

    pub(super) fn is_rotating(&self) -> bool {
        self.0.is_rotating()
    }

    /// See [`Writer::begin_rotation`].
    pub(super) fn begin_rotation(&mut self) -> Option<PendingRotation> {
        self.0.begin_rotation().map(PendingRotation)
    }

    pub(super) fn end_rotation(&mut self, next: Option<NextSegment>) {
        self.0.end_rotation(next);
    }
}

impl PendingRotation {
    /// Makes the next segment and gives it to `switch`, which gets `None` if that fails. Then closes the old file.
    pub(super) async fn run(self, switch: impl FnOnce(Option<NextSegment>)) {
        let rotation = self.0;
        let (next, rotation) = off_thread(move || (rotation.run(), rotation)).await;
        switch(next.ok());
        // The rotation has the last handle on the old file. No call needs to wait until that is closed.
        tokio::task::spawn_blocking(move || drop(rotation));
    }
}
