//! Writing whole lines to a peer, some of them later.

use std::io;

use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::Mutex;

use crate::fault::forgery::{Forgery, Outbox, Postbox};

/// A peer's input.
pub(super) struct Outlet<'a, W> {
    /// Held for a whole line, so that none can land inside another.
    pub(super) to: &'a Mutex<W>,
    /// For lines that wait.
    pub(super) late: Postbox,
}

impl<W: AsyncWrite + Unpin> Outlet<'_, W> {
    /// Sends what stands in for the line `real`, without waiting for its gate.
    pub(super) async fn forge(&self, forgery: Forgery, real: Vec<u8>) -> io::Result<()> {
        let parcel = forgery.framed(real, line);
        if parcel.gate.is_some() {
            self.late.post(parcel);
            return Ok(());
        }
        send(&mut *self.to.lock().await, &parcel.bytes.unwrap_or_default()).await
    }
}

/// Sends lines as they fall due, until none can come.
pub(super) async fn deliver(outbox: &mut Outbox, to: &Mutex<impl AsyncWrite + Unpin>) -> io::Result<()> {
    while let Some(parcel) = outbox.next().await {
        send(&mut *to.lock().await, &parcel.bytes.unwrap_or_default()).await?;
    }
    Ok(())
}

pub(super) async fn send(to: &mut (impl AsyncWrite + Unpin), bytes: &[u8]) -> io::Result<()> {
    to.write_all(bytes).await?;
    to.flush().await
}

pub(super) fn line(text: &str) -> String {
    format!("{text}\n")
}
