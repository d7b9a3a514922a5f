//! The forms in which a client can ask for a model's reply, and the bodies that they have.

use seamline_core::json::Json;

use crate::model::api::Api;
use crate::model::damage::{Piece, body_of};
use crate::relay::sse::{Framing, Parser};
use crate::replay::Reply;
use crate::skim;

/// How a reply is to be delivered.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::model) enum Form {
    Whole,
    Events,
    /// Chat's events, with a last one that counts the tokens.
    EventsWithUsage,
    /// Ollama's stream.
    Lines,
    /// Gemini's stream, unless events are asked for.
    Array,
}

impl Form {
    pub(in crate::model) fn asked_for(path: &str, query: &str, body: &str) -> Self {
        let member = |object, wanted| skim::members(object).find(|(name, _)| name == wanted).map(|(_, value)| value);
        if path.ends_with("streamGenerateContent") {
            return if query.split('&').any(|pair| pair == "alt=sse") { Self::Events } else { Self::Array };
        }
        match member(body, "stream") {
            Some("false") => Self::Whole,
            _ if path.ends_with("/api/chat") => Self::Lines,
            Some("true") => match member(body, "stream_options").and_then(|options| member(options, "include_usage")) {
                Some("true") => Self::EventsWithUsage,
                _ => Self::Events,
            },
            _ => Self::Whole,
        }
    }

    /// The word that a cassette has for it.
    pub(in crate::model) fn name(self) -> &'static str {
        match self {
            Self::Whole => "whole",
            Self::Events => "events",
            Self::EventsWithUsage => "events with usage",
            Self::Lines => "lines",
            Self::Array => "array",
        }
    }

    /// The whole reply that a stream in this form amounts to. `None` if `reply` is no stream, or not all of one.
    pub(in crate::model) fn joined(self, api: &dyn Api, reply: &Reply) -> Option<Json> {
        let mut pieces = Vec::new();
        let framing = match self {
            Self::Whole => return None,
            Self::Events | Self::EventsWithUsage => Framing::Events,
            Self::Lines => Framing::Lines,
            Self::Array => {
                let chunks = Json::parse(str::from_utf8(&reply.body).ok()?)?;
                let piece = |chunk: &Json| Piece { name: String::new(), data: chunk.to_string() };
                return api.join(&chunks.items().iter().map(piece).collect::<Vec<_>>());
            }
        };
        let mut parser = Parser::with_framing(reply.body.len(), framing);
        // The line breaks end a last event that lacks its own.
        for input in [&reply.body[..], b"\r\r"] {
            parser.feed(input, |event| {
                let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
                pieces.push(Piece { name: text(event.name), data: text(event.data.bytes) });
            });
        }
        api.join(&pieces)
    }

    /// The content type and the body that deliver `whole` in this form.
    pub(in crate::model) fn write(self, api: &dyn Api, whole: &Json) -> Option<(&'static str, String)> {
        let stream = |framing| Some(body_of(&api.split(whole, self == Self::EventsWithUsage)?, Some(framing)));
        Some(match self {
            Self::Whole => ("application/json", whole.to_string()),
            Self::Array => ("application/json", format!("[{whole}]")),
            Self::Events | Self::EventsWithUsage => ("text/event-stream", stream(Framing::Events)?),
            Self::Lines => ("application/x-ndjson", stream(Framing::Lines)?),
        })
    }
}
