//! Holds back a request's body until it is on record, and then sends it to the upstream.

use std::ops::ControlFlow;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use http::HeaderMap;
use http_body_util::BodyExt;
use hyper::body::{Body, Frame, Incoming, SizeHint};
use tokio::time::{Instant, timeout_at};

use super::coding::Decoder;
use super::room::{Room, SMALL};
use crate::content::{Capture, Content};

/// How long a client may send nothing in the middle of a body.
const STALL_TIMEOUT: Duration = Duration::from_secs(75);
/// How long a large body keeps its place while it arrives. A slower one gives way, and queues again once it is whole.
const TURN: Duration = Duration::from_millis(500);

/// A body that has been read up to the recording cap. As a [`Body`] it gives those bytes again, and then the rest.
pub(super) struct RequestBody {
    start: Bytes,
    rest: Rest,
}

/// What follows the bytes that were read.
enum Rest {
    Nothing,
    Trailers(Box<HeaderMap>),
    Unread(Incoming),
}

impl RequestBody {
    /// Reads until the body ends or has passed `cap`. A large one waits for `room`. `None` if it broke off or stalled.
    pub(super) async fn read(mut body: Incoming, cap: usize, room: &Room) -> Option<Self> {
        let mut start = BytesMut::new();
        let announced = body.size_hint().exact().map(|length| length.min(cap as u64) as usize);
        // The place that it has while it arrives, and until when.
        let mut turn = None;
        let mut has_had_turn = false;
        let rest = loop {
            if body.is_end_stream() {
                break Rest::Nothing;
            }
            if start.len() > cap {
                break Rest::Unread(body);
            }
            if start.len() > SMALL && !std::mem::replace(&mut has_had_turn, true) {
                turn = Some((Box::pin(room.wait_for(announced.unwrap_or(cap))).await, Instant::now() + TURN));
            }
            let deadline = turn.as_ref().map_or_else(|| Instant::now() + STALL_TIMEOUT, |(_, end)| *end);
            let Ok(next) = timeout_at(deadline, body.frame()).await else {
                turn.take()?;
                continue;
            };
            match next.transpose().ok()?.map(Frame::into_data) {
                // Most bodies come in one piece, which needs no copy.
                Some(Ok(data)) if start.is_empty() && body.is_end_stream() => {
                    return Some(Self { start: data, rest: Rest::Nothing });
                }
                Some(Ok(data)) => {
                    // A body that reserved its memory before its turn could not reuse that of those before it.
                    let needed = announced.filter(|&length| length <= SMALL || has_had_turn).unwrap_or(0);
                    start.reserve(needed.saturating_sub(start.len()));
                    start.extend_from_slice(&data);
                }
                Some(Err(frame)) => {
                    break frame.into_trailers().map_or(Rest::Nothing, |map| Rest::Trailers(map.into()));
                }
                None => break Rest::Nothing,
            }
        };
        let start = match turn {
            Some((place, _)) => place.house(start.freeze()),
            None if start.len() > SMALL => Box::pin(room.wait_for(start.len())).await.house(start.freeze()),
            None => start.freeze(),
        };
        Some(Self { start, rest })
    }

    pub(super) fn whole(bytes: Bytes) -> Self {
        Self { start: bytes, rest: Rest::Nothing }
    }

    /// The bytes that were read. They are the whole body unless it passed the cap.
    pub(super) fn start(&self) -> &Bytes {
        &self.start
    }

    /// The decoded body, up to `cap`. `copy` holds it if it had to be decoded or cut, and is otherwise left empty.
    pub(super) fn content<'a>(&'a self, headers: &HeaderMap, cap: usize, copy: &'a mut Option<Capture>) -> Content<'a> {
        let complete = !matches!(self.rest, Rest::Unread(_));
        let mut decoder = Decoder::new(headers);
        let is_usable_as_is = decoder.is_identity() && self.start.len() <= cap;
        if self.start.is_empty() || is_usable_as_is {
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

impl Body for RequestBody {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        // hyper copies each frame into the connection's buffer, which would keep the size of the largest.
        if self.start.len() > SMALL {
            return Poll::Ready(Some(Ok(Frame::data(self.start.split_to(SMALL)))));
        }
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
