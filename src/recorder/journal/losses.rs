//! Remembers which sources lost records, so that the process can end with an error.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;
use seamline_evidence::log::Source;

use crate::Error;

/// The names of the sources that have lost records. Clones share one list.
#[derive(Clone, Default)]
pub(crate) struct Losses(Arc<Mutex<BTreeSet<String>>>);

impl Losses {
    /// Fails if any source has lost records.
    pub(crate) fn check(&self) -> Result<(), Error> {
        let sources: Vec<_> = self.0.lock().iter().map(|name| format!("`{name}`")).collect();
        if sources.is_empty() { Ok(()) } else { Err(Error::Lost(sources.join(", "))) }
    }

    pub(super) fn add(&self, source: &Source) {
        self.0.lock().insert(source.name.to_string());
    }
}
