//! What holds for a whole folder: its copies, forgeries and losses, and what each relay has seen.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use seamline_evidence::keys::PublicKey;
use seamline_evidence::log::Missing;

use super::{EpisodeIndex, StreamIndex};
use crate::episode::Source;

#[derive(Default)]
pub(super) struct Survey {
    /// Streams that are the same as another, or an earlier copy of it.
    pub copies: BTreeSet<usize>,
    /// The first stream that cannot be trusted, and why.
    pub forged: Option<String>,
    /// Streams that others name, and that the folder lacks.
    pub missing: Vec<Missing>,
    /// Streams that break off, and how.
    pub broken: Vec<(usize, String)>,
    pub relays: BTreeMap<String, Relay>,
}

/// What all the streams of one relay show together.
pub(super) struct Relay {
    pub source: Arc<Source>,
    /// It is no sign of a bypass if the relay sees no traffic.
    pub optional: bool,
    pub has_traffic: bool,
    /// It saw calls that nobody put an episode's name on.
    pub has_unnamed: bool,
    /// It takes part in episodes that are begun and ended.
    pub has_marks: bool,
    /// The reason for its first gap.
    pub gap: Option<String>,
}

impl Survey {
    pub(super) fn of(index: &EpisodeIndex) -> Self {
        let mut survey = Self { copies: copies_among(&index.streams), ..Self::default() };
        for (place, stream) in index.streams.iter().enumerate() {
            if survey.forged.is_none() {
                survey.forged = forgery(stream, &index.trusted);
            }
            if !survey.copies.contains(&place)
                && let Some(how) = stream.breaks_off()
            {
                survey.broken.push((place, how));
            }
            if let Some(source) = &stream.source
                && source.origin.is_relay()
            {
                survey.add_to_relay(source, stream);
            }
        }
        survey.missing = Missing::among(index.streams.iter().map(|stream| &stream.integrity), &index.trusted);
        survey.missing.retain(|missing| !index.unread.contains(&missing.stream));
        survey
    }

    fn add_to_relay(&mut self, source: &Arc<Source>, stream: &StreamIndex) {
        let relay = self.relays.entry(source.name.clone()).or_insert_with(|| Relay {
            source: source.clone(),
            optional: stream.optional,
            has_traffic: false,
            has_unnamed: false,
            has_marks: false,
            gap: None,
        });
        relay.has_traffic |= stream.has_traffic();
        relay.has_unnamed |= stream.has_unnamed;
        relay.has_marks |= stream.has_marks();
        if relay.gap.is_none() {
            relay.gap = stream.gap.as_ref().map(|gap| gap.reason.clone());
        }
    }
}

/// Of the streams that share an id, the longest counts. This gives the places of the others.
fn copies_among(streams: &[StreamIndex]) -> BTreeSet<usize> {
    let length = |place: usize| (streams[place].integrity.sealed(), streams[place].integrity.records);
    let mut copies = BTreeSet::new();
    let mut longest = BTreeMap::new();
    for (place, stream) in streams.iter().enumerate() {
        let kept = longest.entry(&stream.integrity.stream).or_insert(place);
        if length(place) > length(*kept) {
            copies.insert(*kept);
            *kept = place;
        } else if *kept != place {
            copies.insert(place);
        }
    }
    copies
}

/// Why `stream` cannot be trusted, if it cannot.
fn forgery(stream: &StreamIndex, trusted: &[PublicKey]) -> Option<String> {
    let integrity = &stream.integrity;
    let is_foreign = !trusted.is_empty() && integrity.signer.is_some_and(|key| !trusted.contains(&key));
    let problem = match &integrity.problem {
        Some(problem) => problem,
        None if is_foreign => "it is signed with a key that was not given",
        None => return None,
    };
    Some(format!("stream {} cannot be trusted ({problem})", integrity.stream))
}
