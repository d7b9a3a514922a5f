//! What a client gets in place of a real message, and when.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};

/// The largest reply that is held back whole, in bytes.
pub(crate) const MOST_HELD: usize = 64 << 20;
/// How long an answer waits for the second copy of its request to be carried out.
pub(crate) const TWIN_PATIENCE: Duration = Duration::from_secs(30);

/// What must be over before a message goes on its way. It does nothing until it is awaited.
pub type Gate = Pin<Box<dyn Future<Output = ()> + Send>>;

/// A gate that opens after `wait`, if that is any time at all.
pub(crate) fn after(wait: Duration) -> Option<Gate> {
    (!wait.is_zero()).then(|| Box::pin(tokio::time::sleep(wait)) as Gate)
}

/// A gate that opens once both have.
pub(crate) fn both(first: Option<Gate>, second: Option<Gate>) -> Option<Gate> {
    match (first, second) {
        (Some(first), Some(second)) => Some(Box::pin(async {
            first.await;
            second.await;
        })),
        (first, second) => first.or(second),
    }
}

/// What stands in for a body, an event or a line.
pub struct Forgery {
    pub(crate) gate: Option<Gate>,
    pub(crate) content: Forged,
}

pub(crate) enum Forged {
    /// The same, only later.
    Real,
    Text(String),
    /// Clients skip a message that they cannot parse, so on a stream an `error` follows to end their wait.
    Broken {
        fragment: String,
        error: String,
    },
    Nothing,
}

impl Forgery {
    pub(crate) fn text(text: impl Into<String>) -> Self {
        Self { gate: None, content: Forged::Text(text.into()) }
    }

    /// As bytes of a stream whose messages `frame` writes. `real` is what it stands in for.
    pub(crate) fn framed(self, real: Vec<u8>, frame: fn(&str) -> String) -> Parcel {
        let bytes = match self.content {
            Forged::Real => real.into(),
            Forged::Text(text) => frame(&text).into(),
            Forged::Broken { fragment, error } => (frame(&fragment) + &frame(&error)).into(),
            Forged::Nothing => Bytes::new(),
        };
        Parcel { gate: self.gate, bytes: Some(bytes) }
    }
}

/// Whole messages for a stream.
pub(crate) struct Parcel {
    pub(crate) gate: Option<Gate>,
    /// `None` hangs up.
    pub(crate) bytes: Option<Bytes>,
}

/// Parcels that wait for their gates, so that no other message on their stream has to.
pub struct Outbox {
    arrivals: UnboundedReceiver<Parcel>,
    waiting: Vec<Parcel>,
}

/// Where parcels are handed in. Those for a stream that has ended are dropped.
#[derive(Clone)]
pub(crate) struct Postbox(UnboundedSender<Parcel>);

impl Postbox {
    pub(crate) fn post(&self, parcel: Parcel) {
        let _ = self.0.send(parcel);
    }
}

impl Outbox {
    pub(crate) fn new() -> (Postbox, Self) {
        let (sender, arrivals) = mpsc::unbounded_channel();
        (Postbox(sender), Self { arrivals, waiting: Vec::new() })
    }

    pub(crate) fn push(&mut self, parcel: Parcel) {
        self.waiting.push(parcel);
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.waiting.is_empty() && self.arrivals.is_empty()
    }

    /// The first parcel that is due. `None` once it is empty and has no postbox left.
    pub(crate) fn poll_next(&mut self, cx: &mut Context<'_>) -> Poll<Option<Parcel>> {
        let closed = loop {
            match self.arrivals.poll_recv(cx) {
                Poll::Ready(Some(parcel)) => self.waiting.push(parcel),
                polled => break polled.is_ready(),
            }
        };
        let is_due = |parcel: &mut Parcel| parcel.gate.as_mut().is_none_or(|gate| gate.as_mut().poll(cx).is_ready());
        match self.waiting.iter_mut().position(is_due) {
            Some(index) => Poll::Ready(Some(self.waiting.remove(index))),
            None if closed && self.waiting.is_empty() => Poll::Ready(None),
            None => Poll::Pending,
        }
    }

    pub(crate) async fn next(&mut self) -> Option<Parcel> {
        poll_fn(|cx| self.poll_next(cx)).await
    }

    /// Makes all that is here due, and takes no more.
    pub(crate) fn hurry(&mut self) {
        self.arrivals.close();
        self.waiting.extend(std::iter::from_fn(|| self.arrivals.try_recv().ok()));
        self.waiting.iter_mut().for_each(|parcel| parcel.gate = None);
    }
}
