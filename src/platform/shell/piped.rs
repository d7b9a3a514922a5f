//! Keeps what is piped to this process, so that one program after another can be given all of it.

use std::io::{self, Read};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::AsyncWriteExt;
use tokio::process::ChildStdin;
use tokio::sync::mpsc;

/// How much piped input is kept. A program can be given more than this only once.
pub const MAX_PIPED: usize = 64 << 20;

/// This process's standard input. It is passed on as it comes, since the pipe may stay open for ever.
pub struct PipedInput {
    /// All that has come so far, or `None` once that is too much to keep.
    kept: Mutex<Option<Vec<u8>>>,
    unread: tokio::sync::Mutex<mpsc::Receiver<Vec<u8>>>,
}

impl PipedInput {
    /// Starts reading. The thread is not the runtime's, whose end would wait for a read that may never return.
    pub fn start() -> io::Result<Self> {
        let (sender, unread) = mpsc::channel(1);
        std::thread::Builder::new().name("stdin".into()).spawn(move || {
            let mut buffer = vec![0; 64 << 10];
            loop {
                match io::stdin().read(&mut buffer) {
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                    Ok(length @ 1..) if sender.blocking_send(buffer[..length].to_vec()).is_ok() => {}
                    _ => break,
                }
            }
        })?;
        Ok(Self { kept: Mutex::new(Some(Vec::new())), unread: unread.into() })
    }

    /// All that has come so far, or `None` if that is more than [`MAX_PIPED`].
    pub fn so_far(&self) -> Option<Vec<u8>> {
        self.kept.lock().clone()
    }

    /// Whether anything has come, or comes within `patience`.
    pub async fn has_any(&self, patience: Duration) -> bool {
        let has_kept = self.kept.lock().as_ref().is_none_or(|kept| !kept.is_empty());
        has_kept || matches!(tokio::time::timeout(patience, self.next()).await, Ok(Some(_)))
    }

    /// Writes what has come so far to `program`, and then the rest as it comes.
    pub(super) async fn copy_to(&self, program: &mut ChildStdin) -> io::Result<()> {
        program.write_all(&self.so_far().unwrap_or_default()).await?;
        while let Some(chunk) = self.next().await {
            program.write_all(&chunk).await?;
        }
        Ok(())
    }

    async fn next(&self) -> Option<Vec<u8>> {
        let chunk = self.unread.lock().await.recv().await?;
        let mut kept = self.kept.lock();
        kept.take_if(|kept| kept.len() + chunk.len() > MAX_PIPED);
        if let Some(kept) = &mut *kept {
            kept.extend(&chunk);
        }
        Some(chunk)
    }
}
