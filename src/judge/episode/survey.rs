//! What holds for a whole folder: its copies, forgeries and losses, and what each relay has seen.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use seamline_core::record::Origin;
use seamline_evidence::log::Missing;

use super::Source;
use super::index::{Evidence, Filed};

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
    pub fn of(evidence: &Evidence) -> Self {
        let mut survey = Self::default();
        let mut longest: BTreeMap<&str, usize> = BTreeMap::new();
        for (index, stream) in evidence.streams.iter().enumerate() {
            let kept = longest.entry(&stream.integrity.stream).or_insert(index);
            if *kept != index {
                let length = |stream: &Filed| (stream.integrity.sealed(), stream.integrity.records);
                let is_longer = length(stream) > length(&evidence.streams[*kept]);
                survey.copies.insert(if is_longer { std::mem::replace(kept, index) } else { index });
            }
            survey.forged = survey.forged.or_else(|| forgery(stream, evidence));
            let filing = &stream.filing;
            if let Some(source) = filing.source.as_ref().filter(|source| source.origin == Origin::Wire) {
                let (source, optional) = (source.clone(), filing.optional);
                let new =
                    Relay { source, optional, has_traffic: false, has_unnamed: false, has_marks: false, gap: None };
                let relay = survey.relays.entry(new.source.name.clone()).or_insert(new);
                relay.has_traffic |= stream.has_traffic();
                relay.has_unnamed |= filing.has_unnamed;
                relay.has_marks |= stream.has_marks();
                relay.gap = relay.gap.take().or_else(|| filing.gap.as_deref().map(|(_, reason)| reason.clone()));
            }
        }
        for (index, stream) in evidence.streams.iter().enumerate() {
            if !survey.copies.contains(&index) {
                survey.broken.extend(stream.breaks_off().map(|how| (index, how)));
            }
        }
        survey.missing = Missing::among(evidence.streams.iter().map(|stream| &stream.integrity), &evidence.trusted);
        survey.missing.retain(|missing| !evidence.unread.contains(&missing.stream));
        survey
    }
}

fn forgery(Filed { integrity, .. }: &Filed, evidence: &Evidence) -> Option<String> {
    let foreign = !evidence.trusted.is_empty() && integrity.signer.is_some_and(|key| !evidence.trusted.contains(&key));
    let problem = integrity.problem.as_deref().or(foreign.then_some("it is signed with a key that was not given"))?;
    Some(format!("stream {} cannot be trusted ({problem})", integrity.stream))
}
