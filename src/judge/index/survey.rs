//! What holds for a whole folder: its copies, forgeries and losses, and what each relay has seen.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use seamline_evidence::keys::PublicKey;
use seamline_evidence::log::{Missing, Note};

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
    /// For each stream, the place of the first in its line of continuations.
    pub firsts: Vec<usize>,
    /// Those of `firsts` whose line is still being written.
    pub live_lines: HashSet<usize>,
    /// Those of `firsts` whose line has seen the agent, or may have in a stream that is gone.
    pub lines_with_traffic: HashSet<usize>,
    /// The episodes and traces that have lost records to pruning.
    pub parted: HashSet<String>,
    /// The time before which calls may be in streams that were taken away on purpose.
    pub horizon: Option<i64>,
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
        survey.follow_continuations(&index.streams);
        survey.allow_for_pruning(index);
        survey
    }

    fn follow_continuations(&mut self, streams: &[StreamIndex]) {
        let originals = streams.iter().enumerate().filter(|(place, _)| !self.copies.contains(place));
        let places: HashMap<_, _> = originals.map(|(place, stream)| (&stream.integrity.stream, place)).collect();
        // Ids sort by time, so each stream comes after the one that it continues.
        let mut in_order: Vec<_> = (0..streams.len()).collect();
        in_order.sort_by_key(|&place| &streams[place].integrity.stream);
        self.firsts = (0..streams.len()).collect();
        for place in in_order {
            let stream = &streams[place];
            let writer =
                |stream: &StreamIndex| stream.source.as_ref().map(|source| (source.name.clone(), source.origin));
            if let Some(&earlier) = stream.continues.as_ref().and_then(|id| places.get(id))
                && writer(&streams[earlier]) == writer(stream)
            {
                self.firsts[place] = self.firsts[earlier];
            }
            let has_lost_its_start = stream.continues.as_ref().is_some_and(|id| !places.contains_key(id));
            if stream.has_traffic() || has_lost_its_start {
                self.lines_with_traffic.insert(self.firsts[place]);
                if let Some(relay) = stream.source.as_ref().and_then(|source| self.relays.get_mut(&source.name)) {
                    relay.has_traffic = true;
                }
            }
            if stream.is_live() {
                self.live_lines.insert(self.firsts[place]);
            }
        }
    }

    fn allow_for_pruning(&mut self, index: &EpisodeIndex) {
        let notes = index.streams.iter().flat_map(|stream| &stream.integrity.notes);
        self.parted = notes.filter(|note| note.is_trusted(&index.trusted)).flat_map(Note::parted).cloned().collect();
        for gone in self.missing.iter().filter(|missing| missing.excused) {
            let is_successor = |stream: &&StreamIndex| {
                stream.integrity.stream > gone.stream
                    && stream.source.as_ref().is_some_and(|source| source.name == gone.source())
            };
            let witness = index.streams.iter().find(|stream| stream.integrity.stream == gone.named_by);
            let successor = index.streams.iter().filter(is_successor).min_by_key(|stream| stream.opened);
            if successor.is_none_or(|stream| stream.source.as_ref().is_some_and(|source| source.origin.is_relay())) {
                self.horizon = self.horizon.max(successor.or(witness).map(|stream| stream.opened));
            }
        }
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
