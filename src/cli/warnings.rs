//! Warnings about a command's input, which are printed on standard error and change no result.

use std::path::Path;

use seamline_catalog::Catalog;
use seamline_catalog::document::{Document, Problems};
use seamline_evidence::keys::PublicKey;
use seamline_evidence::log::StreamStatus;
use seamline_runs::EpisodeReader;

use crate::location::Location;
use crate::output::say;

/// Reads the catalog at `path` and prints its warnings. Without a path, the catalog is empty.
pub fn read_catalog(path: Option<&Path>) -> Result<Catalog, Problems> {
    let Some(path) = path else { return Ok(Catalog::default()) };
    let (catalog, warnings) = Catalog::read(&Document::open(path)?)?;
    for warning in &warnings {
        say(warning);
    }
    Ok(catalog)
}

/// Warns of streams in a store that have no end. From the store alone, a writer that died looks the same as one that
/// has more to ship.
pub(crate) fn warn_of_unshipped(location: &Location, evidence: &EpisodeReader) {
    if !location.is_remote() {
        return;
    }
    let mut unclosed = evidence.integrity().filter(|read| read.status == StreamStatus::Crashed);
    let Some(first) = unclosed.next() else { return };
    let streams = match unclosed.count() {
        0 => first.stream.to_string(),
        more => format!("{} and {more} more", first.stream),
    };
    say(format_args!("warning: the store has no end for {streams}; a sidecar was killed, or has more to ship"));
}

/// Points out a stream that was not signed with the user's own key. Anybody can sign a stream again with a key of their
/// own, and only the user knows whose keys to trust.
pub(crate) fn warn_of_other_signers(evidence: &EpisodeReader, own_key: Option<PublicKey>) {
    let Some(own_key) = own_key else { return };
    if let Some(foreign) = evidence.integrity().find(|read| read.signer.is_some_and(|signer| signer != own_key)) {
        let stream = &foreign.stream;
        say(format_args!("note: {stream} was signed with another key than yours; give --key to say whose you trust"));
    }
}
