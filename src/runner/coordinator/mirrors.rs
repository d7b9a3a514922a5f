//! The local copies of one peer's streams. All work on their files runs off the threads that serve traffic.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use seamline_evidence::keys::SigningKey;
use seamline_evidence::log::{Excerpt, Mirror, Position, StreamId, WriteError};
use tokio::sync::Mutex;

use crate::Error;

/// The copies of one peer's streams, in the `peers` folder of the evidence.
pub(super) struct Mirrors(Arc<Mutex<Files>>);

struct Files {
    evidence: PathBuf,
    /// Signs the note that goes with each copy.
    signer: Arc<SigningKey>,
    /// Every stream that the peer has named, by id. `None` stands for one that needs no more copying.
    by_id: BTreeMap<String, Option<Mirror>>,
}

impl Mirrors {
    pub(super) fn new(evidence: PathBuf, signer: Arc<SigningKey>) -> Self {
        Self(Arc::new(Mutex::new(Files { evidence, signer, by_id: BTreeMap::new() })))
    }

    /// Starts a copy of each of the streams `ids` that is not known yet.
    pub(super) async fn add(&self, ids: Vec<StreamId>) -> Result<(), Error> {
        self.off_thread(move |files| {
            for id in ids {
                if let Err(error) = files.add(&id) {
                    tracing::warn!("{error}");
                }
            }
        })
        .await
    }

    /// The ids of the streams that are still being copied.
    pub(super) async fn unfinished(&self) -> Vec<String> {
        let files = self.0.lock().await;
        files.by_id.iter().filter(|(_, mirror)| mirror.is_some()).map(|(id, _)| id.clone()).collect()
    }

    /// Where the next excerpt of a stream begins, or `None` if its copy is finished.
    pub(super) async fn position(&self, id: &str) -> Option<Position> {
        self.0.lock().await.by_id.get(id)?.as_ref().map(Mirror::position)
    }

    /// Adds an excerpt to a copy, and closes the copy if the stream has ended with it.
    pub(super) async fn append(&self, id: &str, excerpt: Excerpt) -> Result<(), Error> {
        let id = id.to_owned();
        Ok(self.off_thread(move |files| files.append(id, &excerpt)).await??)
    }

    /// Closes every copy, and forgets them all.
    pub(super) async fn close(&self) -> Result<(), Error> {
        self.off_thread(|files| files.by_id.clear()).await
    }

    /// The job takes the lock along, so that the next user waits for it even if this caller is cancelled.
    async fn off_thread<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Files) -> T + Send + 'static,
    ) -> Result<T, Error> {
        let mut files = self.0.clone().lock_owned().await;
        Ok(tokio::task::spawn_blocking(move || job(&mut files)).await?)
    }
}

impl Files {
    fn add(&mut self, id: &StreamId) -> Result<(), WriteError> {
        if self.by_id.contains_key(id.as_str()) {
            return Ok(());
        }
        let slot = self.by_id.entry(id.as_str().to_owned()).or_default();
        // A peer on the same host may write straight to our evidence folder.
        if !self.evidence.join(id.as_str()).exists() {
            *slot = Some(Mirror::open(&self.evidence.join("peers"), id, &self.signer)?);
        }
        Ok(())
    }

    fn append(&mut self, id: String, excerpt: &Excerpt) -> Result<(), WriteError> {
        let Some(Some(mirror)) = self.by_id.get_mut(&id) else { return Ok(()) };
        mirror.append(excerpt)?;
        if !excerpt.more && !excerpt.live {
            self.by_id.insert(id, None);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn a_copy_is_opened_on_another_thread_even_if_the_caller_gives_up() {
        let folder = tempfile::tempdir().unwrap();
        let runtime = tokio::runtime::Builder::new_current_thread().max_blocking_threads(1).build().unwrap();
        runtime.block_on(async {
            let mirrors = Mirrors::new(folder.path().to_owned(), Arc::new(SigningKey::new("test")));
            let (keep_busy, released) = std::sync::mpsc::channel::<()>();
            tokio::task::spawn_blocking(move || released.recv());

            assert!(mirrors.add(vec!["tools-1".parse().unwrap()]).now_or_never().is_none());
            assert!(!folder.path().join("peers").exists());

            drop(keep_busy);
            assert_eq!(mirrors.unfinished().await, ["tools-1"]);
            assert!(folder.path().join("peers/tools-1").exists());
        });
    }
}
