//! Messages that a fault holds back.
//!
//! Many calls can share one stream or pipe. A message that has to wait is set aside in an [`Outbox`], so that it holds
//! up none of the others.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};

/// The messages of one stream that wait for their delays to end.
pub struct Outbox {
    arrivals: UnboundedReceiver<DelayedMessage>,
    waiting: Vec<DelayedMessage>,
}

/// Puts messages into an [`Outbox`] from elsewhere, such as from another request of the same session.
#[derive(Clone)]
pub(crate) struct DelayedSender(UnboundedSender<DelayedMessage>);

/// Whole events or lines for a stream, and what they wait for.
pub(crate) struct DelayedMessage {
    pub(crate) delay: Option<Delay>,
    /// `None` closes the stream.
    pub(crate) bytes: Option<Bytes>,
}

/// What must be over before a message is sent: a pause, or some other work. It does nothing until it is awaited.
pub(crate) type Delay = Pin<Box<dyn Future<Output = ()> + Send>>;

impl Outbox {
    pub(crate) fn new() -> (DelayedSender, Self) {
        let (sender, arrivals) = mpsc::unbounded_channel();
        (DelayedSender(sender), Self { arrivals, waiting: Vec::new() })
    }

    pub(crate) fn push(&mut self, message: DelayedMessage) {
        self.waiting.push(message);
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.waiting.is_empty() && self.arrivals.is_empty()
    }

    /// The first message whose delay is over. `None` once the outbox is empty and has no sender left.
    pub(crate) fn poll_next(&mut self, cx: &mut Context<'_>) -> Poll<Option<DelayedMessage>> {
        let senders_are_gone = loop {
            match self.arrivals.poll_recv(cx) {
                Poll::Ready(Some(message)) => self.waiting.push(message),
                Poll::Ready(None) => break true,
                Poll::Pending => break false,
            }
        };
        match self.waiting.iter_mut().position(|message| message.is_due(cx)) {
            Some(index) => Poll::Ready(Some(self.waiting.remove(index))),
            None if senders_are_gone && self.waiting.is_empty() => Poll::Ready(None),
            None => Poll::Pending,
        }
    }

    pub(crate) async fn next(&mut self) -> Option<DelayedMessage> {
        poll_fn(|cx| self.poll_next(cx)).await
    }

    /// Ends the delay of every message that has arrived, and accepts no more from senders.
    pub(crate) fn hurry(&mut self) {
        self.arrivals.close();
        while let Ok(message) = self.arrivals.try_recv() {
            self.waiting.push(message);
        }
        for message in &mut self.waiting {
            message.delay = None;
        }
    }
}

impl DelayedSender {
    /// Drops the message if its stream has ended.
    pub(crate) fn send(&self, message: DelayedMessage) {
        let _ = self.0.send(message);
    }
}

impl DelayedMessage {
    fn is_due(&mut self, cx: &mut Context<'_>) -> bool {
        self.delay.as_mut().is_none_or(|delay| delay.as_mut().poll(cx).is_ready())
    }
}

/// A delay that ends `wait` from now. `None` if that is no time at all.
pub(crate) fn after(wait: Duration) -> Option<Delay> {
    if wait.is_zero() { None } else { Some(Box::pin(tokio::time::sleep(wait))) }
}

/// A delay that ends once both have ended.
pub(crate) fn both(first: Option<Delay>, second: Option<Delay>) -> Option<Delay> {
    match (first, second) {
        (Some(first), Some(second)) => Some(Box::pin(async {
            first.await;
            second.await;
        })),
        (first, second) => first.or(second),
    }
}
