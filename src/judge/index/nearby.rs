//! Finds the calls of other episodes that were made at the same time, where nothing else ties two sources together.

use std::collections::BTreeSet;
use std::sync::Arc;

use seamline_catalog::Catalog;
use seamline_catalog::matcher::Truth;
use seamline_core::json::Json;
use seamline_core::record::Origin;

use super::{EpisodeIndex, Kept};
use crate::Citation;
use crate::episode::{A_MINUTE, AN_HOUR, Call, Episode};
use crate::seam::canonical;

/// How many of the functions that began before a call are tried as the one that made it.
const MOST_CANDIDATES: usize = 200;

/// A model relay's part of an episode.
pub(super) struct Conversation {
    episode: Arc<str>,
    start: i64,
    end: i64,
    /// The latest `end` of this and all that began before it.
    reach: i64,
}

impl EpisodeIndex {
    /// Gives the `readings` of a state the calls that may have made their changes.
    pub(super) fn add_nearby_calls(&self, readings: &mut Episode, catalog: &Catalog, kept: Kept<'_, '_>) {
        // The calls behind the earliest changes may have been pruned, and those behind the latest not yet read.
        let from = self.survey.horizon.map_or(i64::MIN, |horizon| horizon.saturating_add(A_MINUTE));
        let now = self.period.and_then(|period| period.now).filter(|_| !readings.live_sources.is_empty());
        readings
            .changes
            .retain(|change| change.at.time >= from && now.is_none_or(|now| change.at.time <= now.as_microsecond()));
        readings.changes.sort_by_key(|change| change.at.time);
        let (Some(first), Some(last)) = (readings.changes.first(), readings.changes.last()) else { return };
        let (from, until) = (first.at.time - AN_HOUR, last.at.time);

        let mut ids = BTreeSet::new();
        for stream in
            self.streams.iter().filter(|stream| stream.source.as_ref().is_some_and(|source| source.origin.is_relay()))
        {
            let nearby = stream.slices.values().filter(|slice| slice.start.0 <= until && slice.latest >= from);
            ids.extend(nearby.map(|slice| &*slice.episode));
        }
        for id in ids {
            let calls = self.gather(id, catalog, kept).episode.calls.into_iter();
            let is_nearby = |call: &Call| call.at.source.origin.is_relay() && (from..=until).contains(&call.at.time);
            readings.nearby_calls.extend(calls.filter(is_nearby));
        }
        readings.nearby_calls.sort_by_key(|call| call.at.time);
    }

    /// The records of those calls in `episode` that are each the work of one function in a conversation.
    ///
    /// With no trace or name, a model relay and a relay in front of tools put one action in two episodes. A call that
    /// ended otherwise than its function, or with no clear answer, is not among these: the conversation cannot tell of it.
    pub(super) fn calls_in_conversations(
        &self,
        episode: &Episode,
        catalog: &Catalog,
        kept: Kept<'_, '_>,
    ) -> BTreeSet<Citation> {
        let mut found = BTreeSet::new();
        let (Some(first), Some(last)) = (episode.calls.first(), episode.calls.last()) else { return found };
        let requests: BTreeSet<_> = episode.calls.iter().map(|call| (&call.tool, call.args())).collect();
        if requests.len() == episode.calls.len() && episode.calls.iter().all(Call::succeeded) {
            return found;
        }
        let mut functions = Vec::new();
        for id in self.conversations_between(first.at.time, last.at.time) {
            let calls = self.gather(id, catalog, kept).episode.calls.into_iter();
            functions.extend(calls.filter(|call| call.at.source.origin == Origin::Model));
        }
        functions.sort_by_key(|function| function.at.time);
        let mut taken = BTreeSet::new();
        for call in episode.calls.iter().filter(|call| call.worked() != Truth::Unknown) {
            let begun = functions.partition_point(|function| function.at.time <= call.at.time);
            let mut candidates = begun.saturating_sub(MOST_CANDIDATES)..begun;
            if let Some(place) = candidates.find(|place| !taken.contains(place) && made(&functions[*place], call)) {
                taken.insert(place);
                found.extend([&call.at].into_iter().chain(&call.closed_at).map(Citation::from));
            }
        }
        found
    }

    fn conversations_between(&self, from: i64, until: i64) -> BTreeSet<&str> {
        let all = self.conversations.get_or_init(|| self.list_conversations());
        let candidates = all[all.partition_point(|one| one.reach < from)..].iter().take_while(|one| one.start <= until);
        candidates.filter(|one| one.end >= from).map(|one| &*one.episode).collect()
    }

    fn list_conversations(&self) -> Vec<Conversation> {
        let mut all = Vec::new();
        for stream in &self.streams {
            if stream.source.as_ref().is_some_and(|source| source.origin == Origin::Model) {
                all.extend(stream.slices.values().map(|slice| Conversation {
                    episode: slice.episode.clone(),
                    start: slice.start.0,
                    end: slice.latest,
                    reach: slice.latest,
                }));
            }
        }
        all.sort_by_key(|one| one.start);
        for place in 1..all.len() {
            all[place].reach = all[place].reach.max(all[place - 1].reach);
        }
        all
    }
}

/// Whether `function` was running when `call` was made, asked for the same, and ended alike.
fn made(function: &Call, call: &Call) -> bool {
    let was_running = function.closed_at.as_ref().is_some_and(|end| call.at.time <= end.time);
    if !was_running || function.effect != call.effect || function.worked() != call.worked() {
        return false;
    }
    let values = |call: &Call| call.args().into_iter().flat_map(Json::leaves).map(canonical).collect::<BTreeSet<_>>();
    let (given, mut sent) = (values(function), values(call));
    if given.is_empty() {
        return function.bare_name() == call.tool;
    }
    let is_within = !sent.is_empty() && sent.is_subset(&given);
    sent.extend(call.tool.split('/').skip(1).map(|segment| canonical(&segment.into())));
    is_within || given.is_subset(&sent)
}
