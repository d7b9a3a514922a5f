//! Writes whole lines to a peer, either at once or after a delay.

use std::io;

use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::Mutex;

use crate::fault::delayed::{DelayedSender, Outbox};
use crate::fault::reply::InjectedReply;

/// The input of the client or of the server.
pub(super) struct Outlet<'a, W> {
    /// The lock is held for a whole line, so that no line can land inside another.
    pub(super) to: &'a Mutex<W>,
    /// Takes the lines that must wait. [`deliver`] writes them when they are due.
    pub(super) delayed: DelayedSender,
}

impl<W: AsyncWrite + Unpin> Outlet<'_, W> {
    /// Sends what stands in for the line `real`. If it has a delay, it is set aside and this returns at once.
    pub(super) async fn inject(&self, reply: InjectedReply, real: Vec<u8>) -> io::Result<()> {
        let message = reply.framed(real, line);
        if message.delay.is_some() {
            self.delayed.send(message);
            return Ok(());
        }
        send(&mut *self.to.lock().await, &message.bytes.unwrap_or_default()).await
    }
}

/// Writes the lines of `outbox` as they fall due, until no more can come.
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
