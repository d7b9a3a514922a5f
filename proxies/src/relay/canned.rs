//! The body of a reply that the relay makes itself. A fault can have it break off.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::Bytes;
use http::{Response, StatusCode};
use hyper::body::{Body, Frame, SizeHint};
use seamline_platform::server;

/// A body that is in memory. A broken one goes from `Broken` through `Flushing` to `Failing` as hyper polls it.
pub(super) enum Canned {
    /// These bytes, and then the end of the body.
    Whole(Bytes),
    /// These bytes, and then the connection is closed.
    Broken(Bytes),
    /// Yields once, so that hyper writes the bytes so far. It would drop them if the body failed at once.
    Flushing,
    /// Fails. At the start of a body, this closes an HTTP/1 connection before even the head is sent.
    Failing,
}

impl Canned {
    pub(super) fn reply(status: StatusCode, content_type: &'static str, body: impl Into<Bytes>) -> Response<Self> {
        server::reply(status, content_type, "").map(|_| Self::Whole(body.into()))
    }
}

impl Body for Canned {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        let (bytes, next) = match std::mem::replace(&mut *self, Self::Failing) {
            Self::Whole(bytes) => (Some(bytes).filter(|bytes| !bytes.is_empty()), Self::Whole(Bytes::new())),
            Self::Broken(bytes) => (Some(bytes), Self::Flushing),
            Self::Flushing => {
                cx.waker().wake_by_ref();
                return Poll::Pending;
            }
            Self::Failing => return Poll::Ready(Some(Err(io::ErrorKind::ConnectionAborted.into()))),
        };
        *self = next;
        Poll::Ready(bytes.map(|bytes| Ok(Frame::data(bytes))))
    }

    fn is_end_stream(&self) -> bool {
        matches!(self, Self::Whole(bytes) if bytes.is_empty())
    }

    fn size_hint(&self) -> SizeHint {
        if let Self::Whole(bytes) = self { SizeHint::with_exact(bytes.len() as u64) } else { SizeHint::default() }
    }
}
