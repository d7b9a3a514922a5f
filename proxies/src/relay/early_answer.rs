//! Hears the answer of an upstream that hangs up before it has read a whole request, as one does with a 413.
//!
//! hyper gives up at the first write that fails, though the answer may be waiting to be read. The agent would get a 502
//! in place of a final refusal, and try again.

use std::io::{self, ErrorKind};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

/// A stream that drops what its peer will no longer take, until all that the peer sent has been read.
pub(super) struct EarlyAnswer<S> {
    stream: S,
    is_read_out: bool,
}

impl<S> EarlyAnswer<S> {
    pub(super) fn new(stream: S) -> Self {
        Self { stream, is_read_out: false }
    }

    /// Gives `dropped` in place of the error for a peer that has hung up.
    fn excuse<T>(&self, written: io::Result<T>, dropped: T) -> Poll<io::Result<T>> {
        let has_hung_up = |kind| matches!(kind, ErrorKind::BrokenPipe | ErrorKind::ConnectionReset);
        Poll::Ready(match written {
            Err(error) if has_hung_up(error.kind()) && !self.is_read_out => Ok(dropped),
            written => written,
        })
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for EarlyAnswer<S> {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        let read = ready!(Pin::new(&mut self.stream).poll_read(cx, buffer));
        self.is_read_out = buffer.filled().len() == before;
        Poll::Ready(read)
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for EarlyAnswer<S> {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let written = ready!(Pin::new(&mut self.stream).poll_write(cx, bytes));
        self.excuse(written, bytes.len())
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let flushed = ready!(Pin::new(&mut self.stream).poll_flush(cx));
        self.excuse(flushed, ())
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt, duplex};

    use super::*;

    #[tokio::test]
    async fn writing_fails_only_once_the_answer_has_been_read() {
        let (own, mut peer) = duplex(64);
        peer.write_all(b"413").await.unwrap();
        drop(peer);
        let (mut stream, mut answer) = (EarlyAnswer::new(own), String::new());
        stream.write_all(b"the rest").await.unwrap();
        stream.read_to_string(&mut answer).await.unwrap();
        assert_eq!(answer, "413");
        assert_eq!(stream.write_all(b"more").await.unwrap_err().kind(), ErrorKind::BrokenPipe);
    }
}
