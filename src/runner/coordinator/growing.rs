//! Reads the evidence folder while the mesh is still writing to it, for verdicts and for the rubric grader.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use seamline_evidence::keys::MaskKey;
use seamline_evidence::log::Stream;
use seamline_runs::EpisodeReader;

use crate::Error;

/// A reader of the evidence that is kept between uses, so that each use reads only what is new.
pub(super) struct GrowingEvidence {
    /// The streams that hold none of this process's episodes.
    past: Vec<Stream>,
    /// `None` until the first use.
    evidence: Mutex<Option<EpisodeReader>>,
}

impl GrowingEvidence {
    pub(super) fn without(past: Vec<Stream>) -> Arc<Self> {
        Arc::new(Self { past, evidence: Mutex::new(None) })
    }

    /// Reads what has been written to `folder` since the last time, and then runs `job` on a thread that may block.
    pub(crate) async fn with_latest<T: Send + 'static>(
        self: &Arc<Self>,
        folder: PathBuf,
        key: MaskKey,
        job: impl FnOnce(&mut EpisodeReader) -> T + Send + 'static,
    ) -> Result<T, Error> {
        let this = self.clone();
        let read_and_run = move || {
            let mut kept = this.evidence.lock();
            // Refreshing fails if a stream has been shipped and deleted meanwhile. Then reading starts afresh.
            kept.take_if(|evidence| evidence.refresh().is_err());
            let evidence = match &mut *kept {
                Some(evidence) => evidence,
                none => none.insert(EpisodeReader::read_without(&this.past, &folder, Some(key), Vec::new())?),
            };
            Ok(job(evidence))
        };
        tokio::task::spawn_blocking(read_and_run).await?
    }
}
