//! Writing whole lines to a peer, some of them later.

use std::io;

use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::Mutex;

use crate::fault::delayed::{DelayedSender, Outbox};
use crate::fault::reply::InjectedReply;

/// A peer's input.
pub(super) struct Outlet<'a, W> {
    /// Held for a whole line, so that none can land inside another.
    pub(super) to: &'a Mutex<W>,
    /// For lines that wait.
    pub(super) late: DelayedSender,
}

impl<W: AsyncWrite + Unpin> Outlet<'_, W> {
    /// Sends what stands in for the line `real`, without waiting for its delay.
    pub(super) async fn inject(&self, reply: InjectedReply, real: Vec<u8>) -> io::Result<()> {
        let message = reply.framed(real, line);
        if message.delay.is_some() {
            self.late.send(message);
            return Ok(());
        }
        send(&mut *self.to.lock().await, &message.bytes.unwrap_or_default()).await
    }
}

/// Sends lines as they fall due, until none can come.
pub(super) async fn deliver(outbox: &mut Outbox, to: &Mutex<impl AsyncWrite + Unpin>) -> io::Result<()> {
    while let Some(message) = outbox.next().await {
        send(&mut *to.lock().await, &message.bytes.unwrap_or_default()).await?;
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
