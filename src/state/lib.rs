//! Read-only observers of the system of record: snapshots, the changes between two of them, and probes.
//!
//! Every kind of system is read into tables of rows, so one diff serves them all. Nothing here is masked, and so
//! nothing here is written anywhere: snapshots live in memory only.

mod diff;
mod files;
mod filter;
mod git;
mod hash;
mod http;
mod postgres;
mod probe;
mod scan;
mod snapshot;
mod spec;
mod sql;
mod sqlite;
mod table;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use seamline_core::json::Json;
use seamline_evidence::keys::MaskKey;

pub use self::diff::{Change, Changes, MAX_CHANGES};
use self::filter::Filter;
use self::hash::Hasher;
use self::scan::Scan;
pub use self::snapshot::Snapshot;
pub use self::spec::Spec;
use self::table::Blocks;

/// How long a server or a program may take over its part of one snapshot.
const SNAPSHOT_TIMEOUT: Duration = Duration::from_secs(300);

/// Reads one system of record. Clones share it, and only one of them reads at a time.
#[derive(Clone)]
pub struct StateReader(Arc<Mutex<Inner>>);

struct Inner {
    backend: Box<dyn Backend>,
    filter: Filter,
    hasher: Hasher,
    blocks: Blocks,
}

/// Reads one kind of system, such as SQLite or git. Both methods run on a thread where they may block.
trait Backend: Send {
    /// Adds to `scan` all the tables that its filter wants, or fails: a table is never given in part.
    fn read(&mut self, scan: &mut Scan<'_>) -> Result<(), Error>;

    /// Answers a query in the system's own language. The spec's filters do not apply.
    fn probe(&mut self, query: &str, hasher: &Hasher) -> Result<Json, Error>;
}

/// Why state could not be observed. The text never quotes a URL, a password or a header, but a database's own
/// message can quote data, so it is masked like any other.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The configuration is wrong.
    #[error("{message}")]
    Spec {
        /// The key of the [`Spec`] at fault, or nothing if the whole entry is.
        key: &'static str,
        /// What is wrong, and the remedy.
        message: String,
    },
    /// The system could not be read in full.
    #[error("{0}")]
    Unreadable(String),
    /// A probe was refused, or failed.
    #[error("{0}")]
    Probe(String),
}

impl StateReader {
    /// Checks `spec`, whose paths are relative to `base_dir`. The system is not contacted yet.
    pub fn new(spec: &Spec, base_dir: &Path, key: MaskKey) -> Result<Self, Error> {
        let backend = spec.backend(base_dir)?;
        let filter = Filter::new(spec)?;
        Ok(Self(Arc::new(Mutex::new(Inner { backend, filter, hasher: Hasher::new(&key), blocks: Blocks::default() }))))
    }

    /// Reads all that is observed.
    pub async fn snapshot(&self) -> Result<Snapshot, Error> {
        self.on_thread(|Inner { backend, filter, hasher, blocks }| {
            let mut scan = Scan::new(filter, hasher, blocks);
            backend.read(&mut scan)?;
            Ok(scan.finish())
        })
        .await
    }

    /// The snapshot of a system that does not exist.
    pub fn blank(&self) -> Snapshot {
        Snapshot::new(Default::default(), None, Vec::new(), self.0.lock().hasher.clone())
    }

    /// Answers a SQL query, a path or glob, a git revision or a JSONPath, depending on the kind of system.
    pub async fn probe(&self, query: &str) -> Result<Json, Error> {
        let query = query.trim().to_owned();
        self.on_thread(move |inner| inner.backend.probe(&query, &inner.hasher)).await
    }

    async fn on_thread<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Inner) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let inner = Arc::clone(&self.0);
        let done = tokio::task::spawn_blocking(move || work(&mut inner.lock())).await;
        done.map_err(|_| Error::Unreadable("the observer stopped before it had finished".into()))?
    }
}

impl Error {
    fn spec(key: &'static str, message: impl Into<String>) -> Self {
        Self::Spec { key, message: message.into() }
    }
}

/// Runs `work` on a runtime of its own, so that a million rows take no time from the one that relays traffic.
fn block_on<T>(limit: Duration, work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(|error| Error::Unreadable(format!("the observer cannot start: {error}")))?;
    let done = runtime.block_on(async { tokio::time::timeout(limit, work).await });
    runtime.shutdown_background();
    done.map_err(|_| Error::Unreadable(format!("no whole answer came within {limit:?}")))?
}
