//! What holds for a whole folder: its copies, forgeries and losses, and what each relay has seen.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use seamline_core::record::Origin;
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

/// All the streams of one relay.
pub(super) struct Relay {
    pub source: Arc<Source>,
    pub optional: bool,
    pub has_traffic: bool,
    pub has_unnamed: bool,
    pub has_marks: bool,
    pub gap: Option<String>,
}

impl Survey {
    pub fn of(index: &EpisodeIndex) -> Self {
        let mut survey = Self::default();
        let mut longest: BTreeMap<&str, usize> = BTreeMap::new();
        for (place, stream) in index.streams.iter().enumerate() {
            let kept = longest.entry(&stream.integrity.stream).or_insert(place);
            if *kept != place {
                let length = |stream: &StreamIndex| (stream.integrity.sealed(), stream.integrity.records);
                let is_longer = length(stream) > length(&index.streams[*kept]);
                survey.copies.insert(if is_longer { std::mem::replace(kept, place) } else { place });
            }
            survey.forged = survey.forged.or_else(|| forgery(stream, index));
            if let Some(source) = stream.source.as_ref().filter(|source| source.origin == Origin::Wire) {
                let (source, optional) = (source.clone(), stream.optional);
                let new =
                    Relay { source, optional, has_traffic: false, has_unnamed: false, has_marks: false, gap: None };
                let relay = survey.relays.entry(new.source.name.clone()).or_insert(new);
                relay.has_traffic |= stream.has_traffic();
                relay.has_unnamed |= stream.has_unnamed;
                relay.has_marks |= stream.has_marks();
                relay.gap = relay.gap.take().or_else(|| stream.gap.as_deref().map(|gap| gap.reason.clone()));
            }
        }
        for (place, stream) in index.streams.iter().enumerate() {
            if !survey.copies.contains(&place) {
                survey.broken.extend(stream.breaks_off().map(|how| (place, how)));
            }
        }
        survey.missing = Missing::among(index.streams.iter().map(|stream| &stream.integrity), &index.trusted);
        survey.missing.retain(|missing| !index.unread.contains(&missing.stream));
        survey
    }
}

fn forgery(StreamIndex { integrity, .. }: &StreamIndex, index: &EpisodeIndex) -> Option<String> {
    let foreign = !index.trusted.is_empty() && integrity.signer.is_some_and(|key| !index.trusted.contains(&key));
    let problem = integrity.problem.as_deref().or(foreign.then_some("it is signed with a key that was not given"))?;
    Some(format!("stream {} cannot be trusted ({problem})", integrity.stream))
}
