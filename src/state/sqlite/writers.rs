//! Interrupts a read of SQLite when another process wants to write.
//!
//! Outside WAL mode a reader blocks every commit. An agent whose write timed out would then fail because it was
//! observed. So a read stops as soon as a writer is waiting, and starts again afterwards.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rusqlite::Connection;
use rustix::process::{Flock, FlockOffsetType, FlockType, fcntl_getlk};

use super::INSTRUCTIONS;

/// The byte that a writer locks while it waits for readers to leave, as SQLite's file format fixes it.
const PENDING_BYTE: u64 = 1 << 30;

/// Tells whether a connection's read was interrupted for a writer.
pub(super) struct Writers(Arc<AtomicBool>);

impl Writers {
    /// Makes the statements of `connection` fail while another process waits to commit to `path`.
    pub(crate) fn give_way(connection: &mut Connection, path: &Path) -> Result<Self, Box<dyn std::error::Error>> {
        let interrupted = Arc::new(AtomicBool::new(false));
        if connection.query_row("pragma journal_mode", [], |row| row.get::<_, String>(0))? != "wal" {
            // Closing any handle of a file drops the process's locks on it, so this one lives as long as the connection.
            let file = File::open(path)?;
            let interrupted = Arc::clone(&interrupted);
            let check = move || {
                interrupted.fetch_or(is_waiting(&file), Ordering::Relaxed);
                interrupted.load(Ordering::Relaxed)
            };
            connection.progress_handler(INSTRUCTIONS, Some(check))?;
        }
        Ok(Self(interrupted))
    }

    pub(super) fn interrupted(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

fn is_waiting(file: &File) -> bool {
    let pending = Flock {
        start: PENDING_BYTE,
        length: 1,
        pid: None,
        typ: FlockType::ReadLock,
        offset_type: FlockOffsetType::Set,
    };
    matches!(fcntl_getlk(file, &pending), Ok(Some(_)))
}
