//! What a peer gets in place of a real body, event or line, once a protocol has written it out.

use bytes::Bytes;

use super::delayed::{Delay, DelayedMessage};

/// The most bytes of a reply that are held back so that it can be replaced.
pub(crate) const MAX_HELD_BYTES: usize = 64 << 20;

/// What stands in for a real body, event or line, and when it may be sent.
pub struct InjectedReply {
    pub(crate) delay: Option<Delay>,
    pub(crate) content: Replacement,
}

/// The content of an [`InjectedReply`].
pub(crate) enum Replacement {
    /// The real message is sent, perhaps later.
    Unchanged,
    /// This text is sent.
    Text(String),
    /// The start of the real message is sent. Clients skip a message that they cannot parse, so on a stream an
    /// `error` follows to end their wait.
    Broken { fragment: String, error: String },
    /// This text is sent as the start of a body, and then the connection is closed.
    TextThenBreak(String),
    /// Nothing is sent.
    Nothing,
}

impl InjectedReply {
    /// `text`, to be sent at once.
    pub(crate) fn text(text: impl Into<String>) -> Self {
        Self { delay: None, content: Replacement::Text(text.into()) }
    }

    /// The bytes to put on a stream in place of `real`. `frame` makes a text into one event or line of that stream.
    pub(crate) fn framed(self, real: Vec<u8>, frame: fn(&str) -> String) -> DelayedMessage {
        let bytes = match self.content {
            Replacement::Unchanged => real.into(),
            Replacement::Text(text) | Replacement::TextThenBreak(text) => frame(&text).into(),
            Replacement::Broken { fragment, error } => (frame(&fragment) + &frame(&error)).into(),
            Replacement::Nothing => Bytes::new(),
        };
        DelayedMessage { delay: self.delay, bytes: Some(bytes) }
    }
}
