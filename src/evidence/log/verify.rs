//! Decides, line by line, whether a stream is as its writer left it.

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

use seamline_core::record::{Body, Envelope, Link, ParseError, Record};
use serde::Serialize;

use super::Note;
use super::cursor::{Bodies, VerifiedLine};
use super::seal::{self, Chain};
use crate::keys::PublicKey;

const ADDED: &str = "something was added after the stream was closed";

/// How far a stream can be trusted, as found by reading it.
#[derive(Debug, Clone, Serialize)]
pub struct Integrity {
    /// The stream's id.
    pub stream: String,
    /// How it ended.
    pub status: StreamStatus,
    /// How many records could be read.
    pub records: u64,
    /// How many of the last records no seal covers.
    pub unsealed: u64,
    /// The last line is incomplete, as when a write was cut short. It is not counted as a record.
    pub torn: bool,
    /// The first sign of tampering, with its file and line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
    /// The key that the stream says it is signed with. Whether to trust it is the caller's decision.
    #[serde(skip)]
    pub signer: Option<PublicKey>,
    /// Its writer is running, and holds records that the disk will not take.
    #[serde(skip)]
    pub stalled: bool,
    /// The other streams that it names.
    #[serde(skip)]
    pub links: Vec<Link>,
    /// The notes that excuse the absence of any of those streams.
    #[serde(skip)]
    pub notes: Vec<Note>,
}

impl Integrity {
    /// How many of its first records are vouched for. Anybody could have added the rest.
    pub fn sealed(&self) -> u64 {
        self.records - self.unsealed
    }
}

/// How a stream ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum StreamStatus {
    /// Its writer closed it.
    Closed,
    /// Its writer is running.
    Open,
    /// Its writer died.
    Crashed,
    /// It is not what its writer wrote.
    Tampered,
}

/// As much of a line as can be read without the lines before it.
pub(super) struct Parsed<'a> {
    stored: &'a [u8],
    /// The line without its line end.
    text: &'a str,
    /// The same without a byte order mark or carriage return, which an editor may have added.
    bare: &'a str,
    record: Result<(Envelope<'a>, Option<Body<'a>>), ParseError>,
}

impl<'a> Parsed<'a> {
    /// `stored` has its line end.
    pub(super) fn new(stored: &'a [u8], bodies: Bodies) -> Self {
        let text = str::from_utf8(&stored[..stored.len() - 1]).unwrap_or_default();
        let bare = text.trim_start_matches('\u{feff}').trim_end_matches('\r');
        Self { stored, text, bare, record: parse(bare, bodies) }
    }
}

fn parse(line: &str, bodies: Bodies) -> Result<(Envelope<'_>, Option<Body<'_>>), ParseError> {
    let envelope = Envelope::parse(line)?;
    let body = if bodies.includes(&envelope.kind) { Some(Body::parse(&envelope.kind, line)?) } else { None };
    Ok((envelope, body))
}

/// Is given a stream's lines in order, and checks their numbers, the hash chain and the signature.
#[derive(Clone)]
pub(super) struct Verifier {
    found: Integrity,
    chain: Chain,
    /// A `close` has been met, sealed or not.
    closed: bool,
    /// The newest seal, and where it stands. Its chain covers all before it, so no other signature needs checking.
    newest_seal: Option<(String, FileLine)>,
    at: FileLine,
}

#[derive(Clone, Default)]
struct FileLine {
    file: Arc<str>,
    line: u64,
}

impl Verifier {
    pub(super) fn new(stream: String) -> Self {
        let found = Integrity {
            stream,
            status: StreamStatus::Crashed,
            records: 0,
            unsealed: 0,
            torn: false,
            problem: None,
            signer: None,
            stalled: false,
            links: Vec::new(),
            notes: Vec::new(),
        };
        Self { found, chain: Chain::new(), closed: false, newest_seal: None, at: FileLine::default() }
    }

    /// Moves on to the next segment. `torn` is whether the one before it ended within a line.
    pub(super) fn enter(&mut self, segment: &Path, torn: bool) {
        if torn {
            self.damage("the last line is cut short, and the stream goes on");
        }
        self.at = FileLine { file: segment.file_name().unwrap_or_default().to_string_lossy().into(), line: 0 };
    }

    /// Takes the next line. It fails, with the line's number, only on a later format.
    pub(super) fn line<'a>(&mut self, line: Parsed<'a>) -> Result<Option<VerifiedLine<'a>>, (u64, ParseError)> {
        let Parsed { stored, text, bare, record } = line;
        self.at.line += 1;
        if self.is_closed() {
            self.damage(ADDED);
        }
        // An editor's changes are named, and the records are still shown.
        if bare.len() < text.len() {
            self.damage("it was saved with CRLF line ends or a byte order mark; restore the bytes as written");
        }
        match record {
            Ok((envelope, body)) => {
                self.record(envelope.seq, body.as_ref(), text);
                self.chain.update(stored);
                return Ok(Some(VerifiedLine { text: bare, envelope, body }));
            }
            Err(newer @ ParseError::Newer(_)) => return Err((self.at.line, newer)),
            Err(_) if stored.trim_ascii().is_empty() => self.damage("a blank line was added"),
            Err(malformed) => self.damage(malformed),
        }
        Ok(None)
    }

    fn record(&mut self, seq: u64, body: Option<&Body<'_>>, text: &str) {
        let expected = self.found.records;
        if seq != expected {
            self.damage(format_args!("record {seq} stands where record {expected} should"));
        }
        self.found.records += 1;
        self.found.unsealed += 1;
        match (body, expected) {
            (Some(Body::Open(open)), 0) => {
                self.found.signer = open.signer.parse().ok();
                self.found.stream.clone_from(&open.stream);
                self.found.links.clone_from(&open.beside);
            }
            (Some(Body::Open(_)), _) | (_, 0) => self.damage("a stream has one `open`, and it comes first"),
            (Some(Body::Seal(seal)), _) => {
                let first = expected - (self.found.unsealed - 1);
                self.newest_seal = Some((text.to_owned(), self.at.clone()));
                if seal.chain != self.chain.finish() {
                    self.damage(format_args!("one of records {first} to {} was changed", expected - 1));
                }
                self.found.unsealed = 0;
            }
            (Some(Body::Close(close)), _) => {
                self.closed = true;
                self.found.links.extend_from_slice(&close.beside);
            }
            _ => {}
        }
    }

    /// Concludes after the last line.
    ///
    /// `live` is whether a writer holds the lock on `head`, and `torn` whether the stream ends within a line.
    pub(super) fn finish(mut self, head: Option<String>, live: bool, torn: bool) -> Integrity {
        if let Some((seal, at)) = self.newest_seal.take()
            && !self.is_signed(&seal)
        {
            self.at = at;
            self.damage("the seal's signature is wrong, so it or something before it was changed");
        }
        let status = match (self.is_closed(), live) {
            (true, _) => StreamStatus::Closed,
            (false, true) => StreamStatus::Open,
            (false, false) => StreamStatus::Crashed,
        };
        match status {
            StreamStatus::Closed if torn => self.damage(ADDED),
            StreamStatus::Crashed => self.check_head(head.as_deref().map(str::trim_end)),
            _ => {}
        }
        // A writer is free to be in the middle of a line.
        self.found.torn = torn && !live;
        self.found.status = if self.found.problem.is_some() { StreamStatus::Tampered } else { status };
        self.found
    }

    fn is_closed(&self) -> bool {
        self.closed && self.found.unsealed == 0
    }

    /// A crash loses nothing that was sealed. If the head vouches for more than is here, the stream was cut.
    fn check_head(&mut self, head: Option<&str>) {
        let Some(head) = head else {
            return self.damage("the stream is not closed and its `head` file is missing, so it may have been cut");
        };
        // A writer that died before its first seal had not begun to relay.
        if head.is_empty() && self.found.records <= 2 {
            return;
        }
        let head_record = match Record::parse(head) {
            Ok(record) if self.is_signed(head) => record,
            _ => return self.damage("the stream is not closed and its `head` file is not one of its seals"),
        };
        let seq = head_record.seq;
        if seq < self.found.sealed() {
            return;
        }
        match head_record.entry.body {
            // Only the seal's own line is gone, and the head is a copy of it.
            Body::Seal(seal) if seal.chain == self.chain.finish() => self.found.unsealed = 0,
            _ => self.damage(format_args!("the stream ends here, but {seq} records had been sealed")),
        }
    }

    fn is_signed(&self, seal: &str) -> bool {
        self.found.signer.is_some_and(|signer| seal::is_signed(seal, &signer))
    }

    /// Notes a sign of tampering at the current line. Only the first is kept.
    pub(super) fn damage(&mut self, what: impl Display) {
        let FileLine { file, line } = &self.at;
        let place = if file.is_empty() { String::new() } else { format!("{file}:{line}: ") };
        self.found.problem.get_or_insert_with(|| format!("{place}{what}"));
    }
}
