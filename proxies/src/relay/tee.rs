//! Passes a reply's body on to the client as it comes, while the exchange reads a copy.
//!
//! The exchange reads each piece before the client gets it, so a result is reported before the client can act on it.

use std::future::poll_fn;
use std::io;
use std::ops::ControlFlow;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use http::header::CONTENT_LENGTH;
use http::{StatusCode, response};
use hyper::body::{Body, Frame, SizeHint};
use seamline_platform::Guest;
use seamline_platform::client::explain;

use super::active::ActiveExchange;
use super::coding::Decoder;
use super::protocol::{End, Rewrite};
use super::source::ReplyBody;
use super::splice::{self, EventSplicer};
use super::upstream::Failure;
use super::{Addresses, headers, sse};
use crate::content::{Capture, Content};
use crate::observer::Commit;

/// A body that grows past this while it waits for a rewrite is passed on without waiting for the rest.
const MAX_HELD_BYTES: usize = 256 * 1024;

/// The body of the upstream's reply, as hyper sends it to the client.
pub(super) struct Tee {
    upstream: UpstreamBody,
    pub(super) active: ActiveExchange,
    decoder: Decoder,
    reader: Reader,
    rewriting: Option<Box<PendingRewrite>>,
    splicer: EventSplicer,
    /// A fault may add events, which changes the stream's length and may go on after the upstream has ended.
    has_outbox: bool,
    /// What has been read and not yet given out: by [`read_ahead`](Self::read_ahead), or during a commit.
    ahead: Option<io::Result<Frame<Bytes>>>,
    /// The wait until the calls in the reply are on record.
    committing: Option<Commit<'static>>,
    /// Resolves when a shutdown begins. Only an event stream has one, since it might otherwise never end.
    draining: Option<Guest>,
}

enum UpstreamBody {
    Open(ReplyBody),
    /// Only the trailers are left to give, if there were any.
    Ended(Option<Box<Frame<Bytes>>>),
}

/// How the exchange's copy of the body is read.
enum Reader {
    /// No byte has come, so there is nothing to decode.
    Empty,
    Whole(Capture),
    Events(Box<sse::Parser>),
    Done,
}

/// Bytes kept back until the addresses in them can be rewritten.
struct PendingRewrite {
    bytes: Vec<u8>,
    rewrite: Rewrite,
    addresses: Addresses,
}

impl Tee {
    pub(super) fn new(
        head: &mut response::Parts,
        body: ReplyBody,
        mut active: ActiveExchange,
        rewrite: Option<(Rewrite, Addresses)>,
    ) -> Self {
        let decoder = Decoder::new(&head.headers);
        let draining = if headers::is_stream(&head.headers) {
            Some(Guest::new(active.engine.tasks.draining.clone().cancelled_owned()))
        } else {
            None
        };
        let rewriting = match rewrite {
            Some((rewrite, addresses)) if head.status == StatusCode::OK && decoder.is_identity() => {
                Some(Box::new(PendingRewrite { bytes: Vec::new(), rewrite, addresses }))
            }
            _ => None,
        };
        let has_outbox = active.exchange.outbox().is_some();
        if rewriting.is_some() || has_outbox {
            head.headers.remove(CONTENT_LENGTH);
        }
        let bodiless = body.is_end_stream() || matches!(head.status, StatusCode::NO_CONTENT | StatusCode::NOT_MODIFIED);
        let mut tee = Self {
            upstream: UpstreamBody::Open(body),
            active,
            decoder,
            reader: Reader::Empty,
            rewriting,
            splicer: EventSplicer::default(),
            has_outbox,
            ahead: None,
            committing: None,
            draining,
        };
        // hyper never polls a body that it knows to be empty, so the exchange is ended here.
        if bodiless {
            tee.complete();
            tee.upstream = UpstreamBody::Ended(None);
        }
        tee
    }

    /// Lets the exchange read the first piece, if that has arrived. It never waits.
    pub(super) async fn read_ahead(&mut self) {
        if let Poll::Ready(first) = poll_fn(|cx| Poll::Ready(Pin::new(&mut *self).poll_frame(cx))).await {
            self.ahead = first;
        }
    }

    /// Has the body begin again with `bytes`, which are all that it has given so far.
    pub(super) fn put_back(&mut self, bytes: Bytes) {
        if !bytes.is_empty() {
            self.ahead = Some(Ok(Frame::data(bytes)));
        }
    }

    /// Shows a piece to the exchange, and gives what the client may have now.
    fn take(&mut self, piece: Bytes) -> io::Result<Bytes> {
        if matches!(self.reader, Reader::Empty) && !piece.is_empty() {
            let cap = self.active.engine.recorder.cap;
            self.reader = match self.active.exchange.framing() {
                Some(framing) => Reader::Events(Box::new(sse::Parser::with_framing(cap, framing))),
                None if self.is_event_stream() => Reader::Events(Box::new(sse::Parser::new(cap))),
                None => Reader::Whole(Capture::new(cap)),
            };
        }
        if let Reader::Events(parser) = &mut self.reader
            && (self.splicer.is_holding() || self.active.exchange.may_inject())
        {
            let passed = self.splicer.feed(&piece, parser, &mut *self.active.exchange)?;
            return Ok(self.pass(passed, true));
        }
        let finished_event = self.read(&piece);
        Ok(self.pass(piece, finished_event))
    }

    /// Decodes `piece` into the exchange's copy, and returns whether it finished an event.
    fn read(&mut self, piece: &[u8]) -> bool {
        let mut finished_event = false;
        let decoded = match &mut self.reader {
            Reader::Whole(capture) => self.decoder.feed(piece, |piece| {
                capture.push(piece);
                ControlFlow::Continue(())
            }),
            Reader::Events(parser) => self.decoder.feed(piece, |piece| {
                parser.feed(piece, |event| {
                    finished_event = true;
                    self.active.exchange.event(event);
                });
                ControlFlow::Continue(())
            }),
            Reader::Empty | Reader::Done => Ok(()),
        };
        if decoded.is_err() {
            self.reader = Reader::Done;
            self.active.exchange.body(Content::undecodable(piece, None));
        }
        finished_event
    }

    /// Ends the exchange after the last piece, and frees the connection. Calling this again does nothing.
    fn complete(&mut self) {
        let exchange = &mut self.active.exchange;
        match std::mem::replace(&mut self.reader, Reader::Done) {
            Reader::Whole(mut capture) => {
                let content = capture.finish();
                let intact = self.decoder.finish().is_ok();
                exchange.body(if intact { content } else { Content::undecodable(content.bytes, None) });
            }
            Reader::Events(mut parser) if exchange.framing().is_some() => {
                parser.feed(b"\r\r", |event| exchange.event(event));
            }
            Reader::Events(_) | Reader::Empty | Reader::Done => {}
        }
        self.active.end(End::Complete);
        if let UpstreamBody::Open(body) = &mut self.upstream
            && let Some(lease) = body.take_lease()
        {
            self.active.engine.upstream.release(lease);
        }
    }

    /// What the client may have now, which is `piece` itself unless a rewrite is due.
    fn pass(&mut self, piece: Bytes, finished_event: bool) -> Bytes {
        let Some(rewriting) = &mut self.rewriting else { return piece };
        rewriting.bytes.extend_from_slice(&piece);
        match &self.reader {
            _ if finished_event || rewriting.bytes.len() > MAX_HELD_BYTES => self.release(),
            // Comments keep a stream alive, so they do not wait for the first event.
            Reader::Events(parser) if parser.is_between_events() => std::mem::take(&mut rewriting.bytes).into(),
            _ => Bytes::new(),
        }
    }

    /// Gives up the bytes that were held back, with their addresses rewritten.
    fn release(&mut self) -> Bytes {
        let Some(pending) = self.rewriting.take() else { return Bytes::new() };
        (pending.rewrite)(&pending.bytes, &pending.addresses).unwrap_or(pending.bytes).into()
    }

    /// Ends an idle stream, and any wait for a delayed message, if the relay is stopping.
    fn heed_shutdown(&mut self, cx: &mut Context<'_>) {
        if self.draining.as_mut().is_some_and(|draining| Pin::new(draining).poll(cx).is_ready()) {
            if let Some(outbox) = self.active.exchange.outbox() {
                outbox.hurry();
            }
            if !self.active.exchange.is_waiting() && matches!(self.upstream, UpstreamBody::Open(_)) {
                self.active.end(End::Shutdown);
                self.upstream = UpstreamBody::Ended(None);
            }
        }
    }

    /// Whether a whole event can be put into what the client has got so far.
    fn is_at_boundary(&self) -> bool {
        match &self.reader {
            // While the splicer holds an event back, the client has got none of it.
            Reader::Events(parser) => self.splicer.is_holding() || parser.is_between_events(),
            Reader::Empty | Reader::Whole(_) | Reader::Done => true,
        }
    }

    fn is_event_stream(&self) -> bool {
        self.draining.is_some()
    }

    /// Whether `last` is the whole body, and needs no copy to be read. That is so for most replies.
    fn can_read_in_place(&self, last: &[u8]) -> bool {
        let is_plain = self.decoder.is_identity() && self.rewriting.is_none();
        let is_stream = self.is_event_stream() || self.active.exchange.framing().is_some();
        let fits = (1..=self.active.engine.recorder.cap).contains(&last.len());
        matches!(self.reader, Reader::Empty) && is_plain && !is_stream && fits
    }

    /// Handles the upstream's next frame, or its end, and gives what the client may have now.
    fn receive(&mut self, frame: Option<Frame<Bytes>>, is_last: bool) -> io::Result<Bytes> {
        let trailers = match frame.map(Frame::into_data) {
            Some(Ok(data)) if is_last && self.can_read_in_place(&data) => {
                self.reader = Reader::Done;
                self.active.exchange.body(Content::whole(&data));
                self.complete();
                return Ok(data);
            }
            Some(Ok(data)) => {
                let passed = self.take(data).inspect_err(|_| self.active.end(End::Cut))?;
                if is_last {
                    self.complete();
                }
                return Ok(passed);
            }
            Some(Err(trailers)) => Some(Box::new(trailers)),
            None => None,
        };
        self.complete();
        self.upstream = UpstreamBody::Ended(trailers);
        Ok(self.release())
    }

    /// Waits for a commit that is under way. If that fails, the client must not get the call.
    fn poll_commit(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let Some(commit) = &mut self.committing else { return Poll::Ready(Ok(())) };
        let committed = ready!(commit.as_mut().poll(cx));
        self.committing = None;
        if committed.is_err() {
            self.ahead = None;
            self.active.end(End::Refused);
        }
        Poll::Ready(committed.map_err(io::Error::other))
    }

    /// Ends the exchange after the upstream's body has failed, and gives the error that closes the client's connection.
    fn break_off(&mut self, error: Failure) -> io::Error {
        let reason = explain("the reply broke off", &*error);
        self.active.engine.log.reply_broke_off(&reason);
        self.active.end(End::Broken(&reason));
        io::Error::other(error)
    }
}

impl Body for Tee {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        let tee = self.get_mut();
        loop {
            ready!(tee.poll_commit(cx))?;
            if tee.ahead.is_some() {
                return Poll::Ready(tee.ahead.take());
            }
            tee.heed_shutdown(cx);
            // A fault's messages go first, but only between two events.
            if tee.is_event_stream() && tee.is_at_boundary() {
                match splice::poll_outbox(&mut *tee.active.exchange, cx) {
                    Poll::Ready(Some(Ok(message))) if message.is_empty() => continue,
                    Poll::Ready(Some(Ok(message))) => return Poll::Ready(Some(Ok(Frame::data(message)))),
                    Poll::Ready(Some(Err(error))) => {
                        tee.active.end(End::Cut);
                        return Poll::Ready(Some(Err(error)));
                    }
                    Poll::Pending if matches!(tee.upstream, UpstreamBody::Ended(_)) => return Poll::Pending,
                    Poll::Pending | Poll::Ready(None) => {}
                }
            }
            let body = match &mut tee.upstream {
                UpstreamBody::Open(body) => body,
                UpstreamBody::Ended(trailers) => return Poll::Ready(trailers.take().map(|trailers| Ok(*trailers))),
            };
            let frame = match ready!(Pin::new(&mut *body).poll_frame(cx)).transpose() {
                Ok(frame) => frame,
                Err(error) => return Poll::Ready(Some(Err(tee.break_off(error)))),
            };
            // A client that knows the length acts on the last byte, so the result cannot wait for the end of the body.
            let is_last = body.size_hint().exact() == Some(0);
            let data = tee.receive(frame, is_last)?;
            if !data.is_empty() {
                tee.ahead = Some(Ok(Frame::data(data)));
            }
            if tee.active.exchange.must_commit() {
                let observer = tee.active.engine.recorder.observer.clone();
                tee.committing = Some(Box::pin(async move { observer.committed().await }));
            }
        }
    }

    fn is_end_stream(&self) -> bool {
        match &self.upstream {
            _ if self.has_outbox || self.ahead.is_some() || self.committing.is_some() => false,
            UpstreamBody::Open(body) => self.rewriting.is_none() && body.is_end_stream(),
            UpstreamBody::Ended(trailers) => trailers.is_none(),
        }
    }

    fn size_hint(&self) -> SizeHint {
        let ahead = match &self.ahead {
            Some(Ok(frame)) => frame.data_ref().map_or(0, |data| data.len() as u64),
            _ => 0,
        };
        match &self.upstream {
            UpstreamBody::Open(body) if self.rewriting.is_none() && !self.has_outbox => {
                body.size_hint().exact().map(|rest| SizeHint::with_exact(rest + ahead)).unwrap_or_default()
            }
            _ => SizeHint::default(),
        }
    }
}
