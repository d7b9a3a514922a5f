//! A body of the relay's own making, which may break off.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::Bytes;
use http::{Response, StatusCode};
use hyper::body::{Body, Frame, SizeHint};
use seamline_platform::server;

pub(super) enum Canned {
    Whole(Bytes),
    /// These bytes, and then the connection is closed.
    Broken(Bytes),
    /// hyper drops what it has not written when a body fails, so it gets one turn to write.
    Flushing,
    /// At the start of a body, this closes an HTTP/1 connection before even the head is sent.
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
