//! The part of a stored line that is enough to verify it and to find its episode.
//!
//! Most of a record is its body. A reader that takes only the envelope leaves that for later, so that the body is
//! parsed once, when its episode is judged.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Attribution, Body, Direction, Entry, Origin, Outcome, ParseError, Record, VERSION};

/// The fields that every record has, and the few of a body that tie it to other records.
#[derive(Debug, Deserialize)]
pub struct Envelope<'a> {
    /// The version of the format.
    v: u64,
    /// The record's position in its stream, from 0.
    pub seq: u64,
    /// When the record was written, in RFC 3339.
    #[serde(borrow)]
    pub time: Cow<'a, str>,
    /// The relay or observer that wrote the record.
    #[serde(borrow)]
    pub source: Cow<'a, str>,
    /// Whose account the record is.
    pub origin: Origin,
    /// Such as `call`. It says which [`Body`] the line has.
    #[serde(borrow)]
    pub kind: Cow<'a, str>,
    /// The episode that the record belongs to.
    pub episode: Option<Cow<'a, str>>,
    /// How that episode was found.
    pub attributed_by: Option<Attribution>,
    /// The episodes that the record may belong to, if its labels conflict or name none that is open.
    #[serde(default)]
    pub disputed: Vec<String>,
    /// What masking noted of the values that it hid.
    pub hints: Option<Cow<'a, str>>,

    // These stay raw until they are asked for, since a kind from a later release may use the names for other types.
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    #[serde(borrow)]
    call: Option<&'a RawValue>,
    #[serde(borrow)]
    tool: Option<&'a RawValue>,
    #[serde(borrow)]
    outcome: Option<&'a RawValue>,
    #[serde(borrow)]
    trace_id: Option<&'a RawValue>,
    #[serde(borrow)]
    direction: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct OnlyVersion {
    v: u64,
}

impl<'a> Envelope<'a> {
    /// Reads one stored line, all of which must be JSON.
    pub fn parse(line: &'a str) -> Result<Self, ParseError> {
        // Serde would also fill a struct from an array.
        if line.trim_ascii_start().starts_with('[') {
            return Err(ParseError::Malformed(serde::de::Error::custom("a record is an object")));
        }
        match serde_json::from_str::<Self>(line) {
            Ok(envelope) if envelope.v > VERSION => Err(ParseError::Newer(envelope.v)),
            Ok(envelope) => Ok(envelope),
            // A later version may have any other shape, so its number is looked for even when the rest is unreadable.
            Err(error) => match serde_json::from_str(line) {
                Ok(OnlyVersion { v }) if v > VERSION => Err(ParseError::Newer(v)),
                _ => Err(error.into()),
            },
        }
    }

    /// The whole record, given the body of the same line.
    pub fn with_body(self, body: Body<'a>) -> Record<'a> {
        let Self { seq, time, source, origin, episode, attributed_by, disputed, hints, .. } = self;
        Record { seq, time, source, origin, entry: Entry { body, episode, attributed_by, disputed }, hints }
    }

    /// The id of a call.
    pub fn call_id(&self) -> Option<u64> {
        read(self.id)
    }

    /// The id of the call that a result closes.
    pub fn closed_call(&self) -> Option<u64> {
        read(self.call)
    }

    /// The tool of a call. A handoff has none.
    pub fn tool(&self) -> Option<String> {
        read(self.tool)
    }

    /// The outcome in a result.
    pub fn outcome(&self) -> Option<Outcome> {
        read(self.outcome)
    }

    /// The trace of a call or a span.
    pub fn trace_id(&self) -> Option<String> {
        read(self.trace_id)
    }

    /// Which way opaque traffic went.
    pub fn direction(&self) -> Option<Direction> {
        read(self.direction)
    }
}

fn read<'a, T: Deserialize<'a>>(field: Option<&'a RawValue>) -> Option<T> {
    serde_json::from_str(field?.get()).ok()
}
