//! The slow part of going from one segment to the next, in a form that can run apart from the writer.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::segment::Segment;
use super::{Durability, WriteError};

/// A change of segment that [`Writer::begin_rotation`](super::Writer::begin_rotation) has begun.
///
/// The writer writes nothing until it has ended, because readers take a segment to be complete as soon as the next
/// one exists. If this is dropped after that, it is what closes the old file.
pub struct Rotation {
    old_file: Arc<File>,
    folder: PathBuf,
    next_number: u32,
    durability: Durability,
}

/// The empty segment that a [`Rotation`] has made.
pub struct NextSegment(pub(super) Segment);

impl Rotation {
    pub(super) fn after(old: &Segment, folder: &Path, durability: Durability) -> Self {
        Self { old_file: old.file.clone(), folder: folder.to_owned(), next_number: old.number + 1, durability }
    }

    /// Makes the next segment. This waits for the disk.
    pub fn run(&self) -> Result<NextSegment, WriteError> {
        self.create_next().map(NextSegment).map_err(|cause| WriteError::new(&self.folder, cause))
    }

    fn create_next(&self) -> io::Result<Segment> {
        // Otherwise a loss of power could leave a hole before the new segment, which would read as tampering.
        if self.durability == Durability::Synced {
            self.old_file.sync_data()?;
        }
        Segment::create(&self.folder, self.next_number, self.durability)
    }
}
