//! A request's body, held back until it is on record.

use std::ops::ControlFlow;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use http::HeaderMap;
use http_body_util::BodyExt;
use hyper::body::{Body, Frame, Incoming, SizeHint};
use tokio::time::timeout;

use super::coding::Decoder;
use crate::content::{Capture, Content};

/// How long a client may send nothing in the middle of a body.
const STALL_TIMEOUT: Duration = Duration::from_secs(75);

/// The start of a body, and whatever follows it. As a [`Body`] it gives all of that again.
pub(super) struct Buffered {
    start: Bytes,
    rest: Rest,
}

enum Rest {
    Nothing,
    Trailers(Box<HeaderMap>),
    Unread(Incoming),
}

impl Buffered {
    /// Reads until the body ends or has passed `cap`. `None` if it broke off or stalled.
    pub(super) async fn read(mut body: Incoming, cap: usize) -> Option<Self> {
        let mut start = BytesMut::new();
        let rest = loop {
            if body.is_end_stream() {
                break Rest::Nothing;
            }
            if start.len() > cap {
                break Rest::Unread(body);
            }
            match timeout(STALL_TIMEOUT, body.frame()).await.ok()?.transpose().ok()?.map(Frame::into_data) {
                Some(Ok(data)) if start.is_empty() && body.is_end_stream() => {
                    return Some(Self { start: data, rest: Rest::Nothing });
                }
                Some(Ok(data)) => start.extend_from_slice(&data),
                Some(Err(frame)) => {
                    break frame.into_trailers().map_or(Rest::Nothing, |map| Rest::Trailers(map.into()));
                }
                None => break Rest::Nothing,
            }
        };
        Some(Self { start: start.freeze(), rest })
    }

    pub(super) fn whole(bytes: Bytes) -> Self {
        Self { start: bytes, rest: Rest::Nothing }
    }

    /// All of the body, if its content is whole.
    pub(super) fn start(&self) -> &Bytes {
        &self.start
    }

    /// What the body says. `copy` is filled only if that is not simply its bytes.
    pub(super) fn content<'a>(&'a self, headers: &HeaderMap, cap: usize, copy: &'a mut Option<Capture>) -> Content<'a> {
        let complete = !matches!(self.rest, Rest::Unread(_));
        let mut decoder = Decoder::new(headers);
        if self.start.is_empty() || decoder.is_identity() && self.start.len() <= cap {
            return Content::whole(&self.start);
        }
        let length = self.size_hint().exact();
        let copy = copy.insert(Capture::new(cap));
        let decoded = decoder.feed(&self.start, |piece| {
            copy.push(piece);
            if copy.is_full() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        match decoded {
            Ok(()) if copy.is_full() || !complete => copy.cut(length),
            Ok(()) if decoder.finish().is_ok() => copy.finish(),
            _ => Content::undecodable(&self.start, length),
        }
    }
}

impl Body for Buffered {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        if !self.start.is_empty() {
            return Poll::Ready(Some(Ok(Frame::data(std::mem::take(&mut self.start)))));
        }
        if let Rest::Unread(body) = &mut self.rest {
            return Pin::new(body).poll_frame(cx);
        }
        match std::mem::replace(&mut self.rest, Rest::Nothing) {
            Rest::Trailers(trailers) => Poll::Ready(Some(Ok(Frame::trailers(*trailers)))),
            _ => Poll::Ready(None),
        }
    }

    fn is_end_stream(&self) -> bool {
        self.start.is_empty() && matches!(self.rest, Rest::Nothing)
    }

    fn size_hint(&self) -> SizeHint {
        let rest = match &self.rest {
            Rest::Nothing => Some(0),
            // HTTP/1 has room for trailers only after a body of unknown length.
            Rest::Trailers(_) => None,
            Rest::Unread(body) => body.size_hint().exact(),
        };
        rest.map(|rest| SizeHint::with_exact(rest + self.start.len() as u64)).unwrap_or_default()
    }
}
