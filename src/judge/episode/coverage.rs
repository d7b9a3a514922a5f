//! Which sources were set up for an episode, and where they fail to cover it. No clock takes part.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::index::{Evidence, Filed, Part};
use super::{Episode, Hole, Place, Source};
use crate::evidence::log::Status;
use crate::evidence::mask::Lens;
use crate::evidence::record::{Ending, Expected, Origin};
use crate::judge::Code;

/// What holds for a whole folder.
#[derive(Default)]
pub(super) struct Survey {
    /// Streams that are the same as another, or an earlier copy of it.
    pub copies: BTreeSet<usize>,
    /// The first stream that cannot be trusted, and why.
    forged: Option<String>,
    relays: BTreeMap<String, Relay>,
}

/// All the streams of one relay.
struct Relay {
    source: Arc<Source>,
    optional: bool,
    has_traffic: bool,
    has_unnamed: bool,
    has_marks: bool,
    gap: Option<String>,
}

impl Survey {
    pub fn of(evidence: &Evidence) -> Self {
        let mut survey = Self::default();
        let mut longest: BTreeMap<&str, usize> = BTreeMap::new();
        for (index, stream) in evidence.streams.iter().enumerate() {
            let kept = longest.entry(&stream.integrity.stream).or_insert(index);
            if *kept != index {
                let is_longer = stream.integrity.records > evidence.streams[*kept].integrity.records;
                survey.copies.insert(if is_longer { std::mem::replace(kept, index) } else { index });
            }
            survey.forged = survey.forged.or_else(|| forgery(stream, evidence));
            let filing = &stream.filing;
            if let Some(source) = filing.source.as_ref().filter(|source| source.origin == Origin::Wire) {
                let (source, optional) = (source.clone(), filing.optional);
                let new =
                    Relay { source, optional, has_traffic: false, has_unnamed: false, has_marks: false, gap: None };
                let relay = survey.relays.entry(new.source.name.clone()).or_insert(new);
                relay.has_traffic |= filing.has_traffic;
                relay.has_unnamed |= filing.has_unnamed;
                relay.has_marks |= filing.has_marks;
                relay.gap = relay.gap.take().or_else(|| filing.gap.as_deref().map(|(_, reason)| reason.clone()));
            }
        }
        survey
    }
}

fn forgery(Filed { integrity, .. }: &Filed, evidence: &Evidence) -> Option<String> {
    let foreign = !evidence.trusted.is_empty() && integrity.signer.is_some_and(|key| !evidence.trusted.contains(&key));
    let problem = integrity.problem.as_deref().or(foreign.then_some("it is signed with a key that was not given"))?;
    Some(format!("stream {} cannot be trusted ({problem})", integrity.stream))
}

pub(super) fn is_over(evidence: &Evidence, parts: &[Part<'_>]) -> bool {
    let is_live = |stream: &Filed| stream.integrity.status == Status::Open;
    if parts.iter().any(|part| part.share.begun) {
        parts.iter().all(|part| part.share.ended || !is_live(part.stream))
    } else {
        // Any relay that still runs may add to a named episode.
        parts.iter().all(|part| !(is_live(part.stream) || part.share.named && evidence.streams.iter().any(is_live)))
    }
}

/// Fills in the episode's sources, and adds the holes that no single record shows.
pub(super) fn assess(evidence: &Evidence, parts: &[Part<'_>], episode: &mut Episode) {
    let survey = &evidence.survey;
    for part in parts {
        if !episode.sources.iter().any(|source| Arc::ptr_eq(source, part.source)) {
            episode.sources.push(part.source.clone());
        }
        assess_part(*part, episode);
    }

    let is_campaign = !episode.begin.sources.is_empty();
    for expected in episode.begin.sources.clone() {
        let began = |part: &Part<'_>| part.share.begun && part.source.name == expected.name;
        if !parts.iter().any(began) {
            let reason = format!("`{}` was expected, and no stream of it has the episode's beginning", expected.name);
            episode.loses(&expected_source(episode, expected), reason);
        }
    }
    for (name, relay) in &survey.relays {
        let takes_part = episode.sources.iter().any(|source| source.name == *name);
        // Traffic in some other stream of the relay's may be from a day when the agent was set up otherwise.
        let marked: Vec<_> = parts.iter().filter(|part| part.share.begun && part.source.name == *name).collect();
        let has_traffic = if marked.is_empty() {
            relay.has_traffic
        } else {
            marked.iter().any(|part| part.stream.filing.has_traffic)
        };
        let idle = !has_traffic && !relay.optional;
        // The agent's word is no stand-in for a relay that was running and might have seen the episode.
        let might_have_seen = !is_campaign && !takes_part && !relay.has_marks && episode.named;
        let on_the_wire = parts.iter().any(|part| part.source.origin == Origin::Wire);
        let reason = match &relay.gap {
            _ if idle && (takes_part || !is_campaign && !relay.has_marks) => {
                Some(format!("relay `{name}` saw no traffic at all, so the agent may not be pointed at it"))
            }
            Some(gap) if might_have_seen => Some(format!("`{name}` has a gap: {gap}")),
            _ if might_have_seen && relay.has_unnamed && !on_the_wire => Some(format!(
                "the traffic through `{name}` does not name its episode; send the `Seamline-Episode` header, \
                 or put `?seamline_episode=ID` in the relay's URL"
            )),
            _ => None,
        };
        if might_have_seen {
            episode.sources.push(relay.source.clone());
        }
        reason.into_iter().for_each(|reason| episode.lacks(&relay.source, Code::Incomplete, reason, None));
    }

    if let Some(end) = episode.end.as_ref().filter(|end| end.ending == Ending::Abandoned) {
        let (at, why) = (end.at.clone(), end.error.as_deref().unwrap_or("nobody ended it"));
        episode.lacks(&at.source.clone(), Code::Incomplete, format!("the episode was abandoned: {why}"), Some(at.seq));
    }
    // An edited stream may have lost the records that tied it to this episode.
    if let (Some(reason), Some(source)) = (&survey.forged, episode.sources.first().cloned()) {
        episode.lacks(&source, Code::Tampered, reason.clone(), None);
    }
}

fn assess_part(Part { source, stream, share }: Part<'_>, episode: &mut Episode) {
    let name = &source.name;
    if share.begun && !share.ended {
        let reason = match stream.integrity.status {
            Status::Open => format!("`{name}` has not ended the episode yet"),
            _ => format!("`{name}` stopped before the episode's end"),
        };
        episode.loses(source, reason);
    }
    if let Some((seq, reason)) = share.gap.as_deref().or(stream.filing.gap.as_deref().filter(|_| !share.begun)) {
        episode.lacks(source, Code::Incomplete, format!("`{name}` has a gap: {reason}"), Some(*seq));
    }
    if let Some(first) = share.disputed {
        let reason = format!(
            "`{name}` saw traffic that may belong to this episode or another: its labels conflict, name no open \
             episode, or are missing while several are open; give each episode's traffic the URLs or headers issued for it"
        );
        episode.lacks(source, Code::Misattributed, reason, Some(first));
    }
}

/// Stands for a source of which there is no record, so that nothing less independent takes its place.
fn expected_source(episode: &Episode, Expected { name, origin }: Expected) -> Arc<Source> {
    let known = episode.sources.iter().find(|source| source.name == name).cloned();
    let lens = episode.sources.first().map_or_else(Lens::default, |source| source.lens.clone());
    known.unwrap_or_else(|| Arc::new(Source { name, origin, stream: String::new(), lens }))
}

impl Episode {
    fn loses(&mut self, source: &Arc<Source>, reason: String) {
        if source.origin == Origin::Wire {
            self.lost_relay.get_or_insert_with(|| source.name.clone());
        }
        self.lacks(source, Code::Incomplete, reason, None);
    }

    pub(super) fn lacks(&mut self, source: &Arc<Source>, code: Code, reason: String, seq: Option<u64>) {
        if code == Code::Incomplete && !self.sources.iter().any(|known| known.name == source.name) {
            self.sources.push(source.clone());
        }
        let at = seq.map(|seq| Place { source: source.clone(), seq, time: 0, turn: 0 });
        self.holes.push(Hole { code, source: source.name.clone(), origin: source.origin, fatal: true, reason, at });
    }
}
