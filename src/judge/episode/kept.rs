//! A record between the moment it is read and the moment its episode is judged.
//!
//! It is kept as one line of text, so that a reader may hold it in memory or in a file. What the envelope said stands in
//! front of the stored line, so that only the body is left to parse.

use std::fmt::Write;

use seamline_core::record::Envelope;
use seamline_evidence::mask::Masked;
use serde::Deserialize;

use super::microseconds;

/// A record whose body has not been parsed.
#[derive(Clone, Copy)]
pub struct KeptRecord<'a> {
    pub(crate) seq: u64,
    /// Microseconds by its writer's clock.
    pub(crate) time: i64,
    pub(crate) kind: &'a str,
    pub(crate) hints: &'a str,
    /// The stored line.
    pub(crate) json: &'a str,
}

/// What stands in a masked entry besides its body.
#[derive(Deserialize)]
struct EntryHead<'a> {
    kind: &'a str,
    #[serde(default)]
    hints: &'a str,
}

impl<'a> KeptRecord<'a> {
    /// An entry that has never left memory, with its number and its time.
    pub fn in_memory(seq: u64, time: i64, entry: &'a Masked) -> Self {
        let EntryHead { kind, hints } = serde_json::from_str(entry.as_str()).expect("the masker writes a `kind`");
        Self { seq, time, kind, hints, json: entry.as_str() }
    }

    /// Appends the stored line `json`, whose envelope is `envelope`, to `kept`. Its kind must be one that is known.
    pub fn write(envelope: &Envelope<'_>, json: &str, kept: &mut String) {
        // No masker writes a hint with a tab or a line end, and one that was forged must not shift the fields.
        let hints = envelope.hints.as_deref().filter(|hints| !hints.contains(['\t', '\n'])).unwrap_or_default();
        let _ =
            writeln!(kept, "{}\t{}\t{}\t{hints}\t{json}", envelope.seq, microseconds(&envelope.time), envelope.kind);
    }

    /// Reads a line that [`write`](Self::write) made.
    pub(crate) fn read(line: &'a str) -> Option<Self> {
        let mut fields = line.splitn(5, '\t');
        Some(Self {
            seq: fields.next()?.parse().ok()?,
            time: fields.next()?.parse().ok()?,
            kind: fields.next()?,
            hints: fields.next()?,
            json: fields.next()?,
        })
    }
}
