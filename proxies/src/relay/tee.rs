//! A reply's body: passed on as it comes, while the exchange reads a copy.

use std::future::poll_fn;
use std::io;
use std::ops::ControlFlow;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use http::header::CONTENT_LENGTH;
use http::{StatusCode, response};
use hyper::body::{Body, Frame, Incoming, SizeHint};
use seamline_platform::client::explain;
use tokio_util::sync::WaitForCancellationFutureOwned;

use super::coding::Decoder;
use super::phases::Flight;
use super::protocol::{End, Rewrite};
use super::splice::{self, Splice};
use super::upstream::Lease;
use super::{Addresses, headers, sse};
use crate::content::{Capture, Content};
use crate::fault::delayed::Outbox;

/// A document that grows past this is passed on as it is.
const MAX_HELD_BYTES: usize = 256 * 1024;

pub(super) struct Tee {
    source: Source,
    pub(super) flight: Flight,
    lease: Option<Lease>,
    decoder: Decoder,
    reader: Reader,
    held: Option<Box<Held>>,
    splice: Splice,
    /// Injected replies may change the length of the stream, and outlast it.
    has_outbox: bool,
    /// What [`read_ahead`](Self::read_ahead) got.
    ahead: Option<io::Result<Frame<Bytes>>>,
    /// Set for event streams, which would otherwise keep a shutdown waiting.
    draining: Option<Pin<Box<WaitForCancellationFutureOwned>>>,
}

enum Source {
    Open(Incoming),
    /// Only the trailers are left to give, if there were any.
    Ended(Option<Box<Frame<Bytes>>>),
}

enum Reader {
    /// No byte has come, so there is nothing to decode.
    Empty,
    Whole(Capture),
    Events(Box<sse::Parser>),
    Done,
}

/// Bytes kept back until the addresses in them can be rewritten.
struct Held {
    bytes: Vec<u8>,
    rewrite: Rewrite,
    addresses: Addresses,
}

impl Tee {
    pub(super) fn new(
        head: &mut response::Parts,
        body: Incoming,
        mut flight: Flight,
        lease: Option<Lease>,
        rewrite: Option<(Rewrite, Addresses)>,
    ) -> Self {
        let decoder = Decoder::new(&head.headers);
        let streams = headers::is_stream(&head.headers);
        let draining = streams.then(|| Box::pin(flight.engine.tasks.draining.clone().cancelled_owned()));
        let held = rewrite.filter(|_| head.status == StatusCode::OK && decoder.is_identity());
        let held = held.map(|(rewrite, addresses)| Box::new(Held { bytes: Vec::new(), rewrite, addresses }));
        let has_outbox = flight.exchange.outbox().is_some();
        if held.is_some() || has_outbox {
            head.headers.remove(CONTENT_LENGTH);
        }
        let bodiless = body.is_end_stream() || matches!(head.status, StatusCode::NO_CONTENT | StatusCode::NOT_MODIFIED);
        let mut tee = Self {
            source: Source::Open(body),
            flight,
            lease,
            decoder,
            reader: Reader::Empty,
            held,
            splice: Splice::default(),
            has_outbox,
            ahead: None,
            draining,
        };
        // hyper does not poll such a body.
        if bodiless {
            tee.complete();
            tee.source = Source::Ended(None);
        }
        tee
    }

    /// Has the exchange read the first piece, if that is here already.
    pub(super) async fn read_ahead(&mut self) {
        if let Poll::Ready(first) = poll_fn(|cx| Poll::Ready(Pin::new(&mut *self).poll_frame(cx))).await {
            self.ahead = first;
        }
    }

    /// Shows a piece to the exchange, and gives what the client may have now.
    fn take(&mut self, piece: Bytes) -> io::Result<Bytes> {
        if matches!(self.reader, Reader::Empty) && !piece.is_empty() {
            let cap = self.flight.engine.recorder.cap;
            self.reader = match self.draining {
                Some(_) => Reader::Events(Box::new(sse::Parser::new(cap))),
                None => Reader::Whole(Capture::new(cap)),
            };
        }
        if let Reader::Events(parser) = &mut self.reader
            && (self.splice.is_holding() || self.flight.exchange.may_inject())
        {
            let passed = self.splice.feed(&piece, parser, &mut *self.flight.exchange)?;
            return Ok(self.pass(passed, true));
        }
        let finished_event = self.read(&piece);
        Ok(self.pass(piece, finished_event))
    }

    /// Says whether `piece` finished an event.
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
                    self.flight.exchange.event(event);
                });
                ControlFlow::Continue(())
            }),
            Reader::Empty | Reader::Done => Ok(()),
        };
        if decoded.is_err() {
            self.reader = Reader::Done;
            self.flight.exchange.body(Content::undecodable(piece, None));
        }
        finished_event
    }

    /// The reply has been read to its end. Calling this again does nothing.
    fn complete(&mut self) {
        if let Reader::Whole(mut capture) = std::mem::replace(&mut self.reader, Reader::Done) {
            let content = capture.finish();
            let intact = self.decoder.finish().is_ok();
            self.flight.exchange.body(if intact { content } else { Content::undecodable(content.bytes, None) });
        }
        self.flight.end(End::Complete);
        if let Some(lease) = self.lease.take() {
            self.flight.engine.upstream.release(lease);
        }
    }

    /// What the client may have now, which is `piece` itself unless a rewrite is due.
    fn pass(&mut self, piece: Bytes, finished_event: bool) -> Bytes {
        let Some(held) = &mut self.held else { return piece };
        held.bytes.extend_from_slice(&piece);
        match &self.reader {
            _ if finished_event || held.bytes.len() > MAX_HELD_BYTES => self.release(),
            // Comments keep a stream alive, so they do not wait for the first event.
            Reader::Events(parser) if parser.is_between_events() => std::mem::take(&mut held.bytes).into(),
            _ => Bytes::new(),
        }
    }

    fn release(&mut self) -> Bytes {
        let rewritten = |held: Box<Held>| (held.rewrite)(&held.bytes, &held.addresses).unwrap_or(held.bytes);
        self.held.take().map(rewritten).unwrap_or_default().into()
    }

    /// Ends an idle stream, and any wait for a delayed message, if the relay is stopping.
    fn heed_shutdown(&mut self, cx: &mut Context<'_>) {
        if self.draining.as_mut().is_some_and(|draining| draining.as_mut().poll(cx).is_ready()) {
            self.flight.exchange.outbox().into_iter().for_each(Outbox::hurry);
            if !self.flight.exchange.is_waiting() && matches!(self.source, Source::Open(_)) {
                self.flight.end(End::Shutdown);
                self.source = Source::Ended(None);
            }
        }
    }

    /// Whether a whole event can be put into what the client has got so far.
    fn is_at_boundary(&self) -> bool {
        self.splice.is_holding() || !matches!(&self.reader, Reader::Events(parser) if !parser.is_between_events())
    }
}

impl Body for Tee {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        let tee = self.get_mut();
        if tee.ahead.is_some() {
            return Poll::Ready(tee.ahead.take());
        }
        loop {
            tee.heed_shutdown(cx);
            if tee.draining.is_some() && tee.is_at_boundary() {
                match splice::poll_outbox(&mut *tee.flight.exchange, cx) {
                    Poll::Ready(Some(Ok(message))) if message.is_empty() => continue,
                    Poll::Ready(Some(message)) => {
                        return Poll::Ready(Some(message.map(Frame::data).inspect_err(|_| tee.flight.end(End::Cut))));
                    }
                    Poll::Pending if matches!(tee.source, Source::Ended(_)) => return Poll::Pending,
                    Poll::Pending | Poll::Ready(None) => {}
                }
            }
            let body = match &mut tee.source {
                Source::Open(body) => body,
                Source::Ended(trailers) => return Poll::Ready(trailers.take().map(|trailers| Ok(*trailers))),
            };
            let data = match ready!(Pin::new(&mut *body).poll_frame(cx)).transpose() {
                Ok(frame) => match frame.map(Frame::into_data) {
                    Some(Ok(data)) => {
                        // With a known length the client needs no end marker, so the result cannot wait for one.
                        let last = body.size_hint().exact() == Some(0);
                        let data = tee.take(data).inspect_err(|_| tee.flight.end(End::Cut))?;
                        if last {
                            tee.complete();
                        }
                        data
                    }
                    end => {
                        tee.complete();
                        tee.source = Source::Ended(end.and_then(Result::err).map(Box::new));
                        tee.release()
                    }
                },
                Err(error) => {
                    tee.flight.end(End::Broken(&explain("the reply broke off", &error)));
                    return Poll::Ready(Some(Err(io::Error::other(error))));
                }
            };
            if !data.is_empty() {
                return Poll::Ready(Some(Ok(Frame::data(data))));
            }
        }
    }

    fn is_end_stream(&self) -> bool {
        match &self.source {
            _ if self.has_outbox || self.ahead.is_some() => false,
            Source::Open(body) => self.held.is_none() && body.is_end_stream(),
            Source::Ended(trailers) => trailers.is_none(),
        }
    }

    fn size_hint(&self) -> SizeHint {
        let ahead = self.ahead.iter().flatten().filter_map(Frame::data_ref).map(|data| data.len() as u64).sum::<u64>();
        match &self.source {
            Source::Open(body) if self.held.is_none() && !self.has_outbox => {
                body.size_hint().exact().map(|rest| SizeHint::with_exact(rest + ahead)).unwrap_or_default()
            }
            _ => SizeHint::default(),
        }
    }
}
