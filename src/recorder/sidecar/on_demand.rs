//! A journal that is opened only when its source has something to record.

use std::sync::Arc;

use parking_lot::Mutex;
use seamline_evidence::log::{Log, Source};

use crate::Error;
use crate::journal::{Journal, Losses};

/// The journal of a source that most processes never need, such as the runner's. Until then it leaves no stream.
pub(super) struct OnDemandJournal {
    log: Log,
    source: Source,
    losses: Losses,
    journal: Mutex<Option<Arc<Journal>>>,
    /// Held while the stream is being opened or closed, so that there are never two.
    changing: tokio::sync::Mutex<()>,
}

impl OnDemandJournal {
    pub(super) fn new(log: &Log, source: Source, losses: &Losses) -> Arc<Self> {
        Arc::new(Self {
            log: log.clone(),
            source,
            losses: losses.clone(),
            journal: Mutex::default(),
            changing: tokio::sync::Mutex::default(),
        })
    }

    /// The journal, which is opened first if need be.
    pub(super) async fn open(self: &Arc<Self>) -> Result<Arc<Journal>, Error> {
        if let Some(journal) = self.opened() {
            return Ok(journal);
        }
        // In a task of its own, because a caller that gave up halfway would leave a stream that reads as crashed.
        tokio::spawn(self.clone().open_once()).await?
    }

    /// The journal, if it is open.
    pub(super) fn opened(&self) -> Option<Arc<Journal>> {
        self.journal.lock().clone()
    }

    /// Closes the stream, if there is one. The next record opens a new stream.
    pub(super) async fn close(&self) {
        let _changing = self.changing.lock().await;
        let journal = self.journal.lock().take();
        if let Some(journal) = journal {
            journal.close().await;
        }
    }

    async fn open_once(self: Arc<Self>) -> Result<Arc<Journal>, Error> {
        let _changing = self.changing.lock().await;
        if let Some(journal) = self.opened() {
            return Ok(journal);
        }
        let journal = Journal::open(&self.log, self.source.clone(), &self.losses).await?;
        *self.journal.lock() = Some(journal.clone());
        Ok(journal)
    }
}
