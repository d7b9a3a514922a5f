//! Which sources were set up for an episode, and where they fail to cover it. No clock takes part.

use std::sync::Arc;

use seamline_core::record::{Ending, Expected, Origin};
use seamline_evidence::mask::MaskView;

use super::stream::Gap;
use super::survey::{Relay, Survey};
use super::{EpisodeIndex, SliceView, StreamIndex};
use crate::Code;
use crate::episode::{CoverageGap, Episode, Source};

/// How many of a folder's broken streams, and of its missing ones, a verdict names.
const MOST_NAMED: usize = 5;

/// Whether no stream can add anything more to the episode that has these `slices`.
pub(super) fn is_over(index: &EpisodeIndex, slices: &[SliceView<'_>]) -> bool {
    if slices.iter().any(|view| view.slice.begun) {
        let mut live = slices.iter().filter(|view| view.stream.is_live());
        // The slice of a trace has no `end` of its own. Its stream ends it with the episode.
        let has_ended = |stream: usize| slices.iter().any(|view| view.at.stream == stream && view.slice.ended);
        return live.all(|view| view.is_sealed() && has_ended(view.at.stream));
    }
    // Nobody ends this episode. If it has a name, any relay that still runs may add to it.
    let is_named = slices.iter().any(|view| view.slice.named);
    let may_be_added_to = is_named && index.streams.iter().any(StreamIndex::is_live);
    !may_be_added_to && !slices.iter().any(|view| index.goes_on(view))
}

/// Fills in the episode's sources, and adds the gaps that no single record shows.
pub(super) fn assess(index: &EpisodeIndex, slices: &[SliceView<'_>], episode: &mut Episode) {
    let survey = &index.survey;
    for view in slices {
        if !episode.sources.iter().any(|source| Arc::ptr_eq(source, view.source)) {
            episode.sources.push(view.source.clone());
        }
        assess_slice(*view, index.period.is_some_and(|period| period.now.is_some()), episode);
    }

    let is_campaign = !episode.begin.sources.is_empty();
    for expected in episode.begin.sources.clone() {
        let began = |view: &SliceView<'_>| view.slice.begun && view.source.name == expected.name;
        if !slices.iter().any(began) {
            let reason = format!("`{}` was expected, and no stream of it has the episode's beginning", expected.name);
            episode.loses(&expected_source(episode, expected), reason);
        }
    }
    for relay in survey.relays.values().filter(|_| !slices.iter().any(|view| view.slice.is_readings)) {
        assess_relay(survey, relay, slices, is_campaign, episode);
    }

    if let Some(end) = episode.end.as_ref().filter(|end| end.ending == Ending::Abandoned) {
        let (at, why) = (end.at.clone(), end.error.as_deref().unwrap_or("nobody ended it"));
        episode.lacks(&at.source.clone(), Code::Incomplete, format!("the episode was abandoned: {why}"), Some(at.seq));
    }
    assess_losses(index, slices, episode);
    // An edited stream may have lost the records that tied it to this episode.
    if let (Some(reason), Some(source)) = (&survey.forged, episode.sources.first().cloned()) {
        episode.lacks(&source, Code::Tampered, reason.clone(), None);
    }
}

/// Adds a gap if some of the episode was pruned. Calls that nothing else goes with can be judged without those before.
pub(super) fn assess_pruning(
    index: &EpisodeIndex,
    slices: &[SliceView<'_>],
    has_scenarios: bool,
    episode: &mut Episode,
) {
    let is_parted = slices.iter().any(|view| index.survey.parted.contains(&*view.slice.episode));
    if is_parted && (has_scenarios || !super::has_only_calls(slices)) {
        episode.is_parted = true;
        let reason = "a part of the episode was in streams that have been pruned".to_owned();
        episode.lacks_elsewhere("pruning", episode.actions_from().unwrap_or(Origin::Wire), reason);
    }
}

/// Adds a gap if `relay` should have seen the episode and shows nothing of it. `is_campaign` says that a runner listed
/// the episode's sources.
fn assess_relay(survey: &Survey, relay: &Relay, slices: &[SliceView<'_>], is_campaign: bool, episode: &mut Episode) {
    let name = &relay.source.name;
    let own_slices = || slices.iter().filter(|view| view.source.name == *name);
    let takes_part = episode.sources.iter().any(|source| source.name == *name);
    let runs_freely = !is_campaign && !relay.has_marks;

    // If the relay began the episode, only those streams count. Its others may be from a day with another set-up.
    let has_traffic = if own_slices().any(|view| view.slice.begun) {
        own_slices().any(|view| view.slice.begun && survey.lines_with_traffic.contains(&survey.firsts[view.at.stream]))
    } else {
        relay.has_traffic
    };
    // Unsealed traffic in the episode is a gap already, and a truer account of what is wrong.
    let has_unsealed = own_slices().any(|view| !view.is_sealed());
    // A miss may have stopped the agent before it came to this relay.
    let is_idle = !has_traffic && !has_unsealed && !relay.optional && episode.first_miss().is_none();

    // The agent's word is no stand-in for a relay that was running and might have seen the episode.
    let might_have_seen = runs_freely && !takes_part && episode.named;
    if might_have_seen {
        episode.sources.push(relay.source.clone());
    }

    let is_on_the_wire =
        slices.iter().any(|view| view.source.origin.vouches_for_results() || view.source.origin == relay.source.origin);
    let reason = if is_idle && (takes_part || runs_freely) {
        format!("relay `{name}` saw no traffic at all, so the agent may not be pointed at it")
    } else if might_have_seen && let Some(gap) = &relay.gap {
        format!("`{name}` has a gap: {gap}")
    } else if might_have_seen && relay.has_unnamed && !is_on_the_wire {
        format!(
            "the traffic through `{name}` does not name its episode; send the `Seamline-Episode` header, \
             or put `?seamline_episode=ID` in the relay's URL"
        )
    } else {
        return;
    };
    episode.lacks(&relay.source, Code::Incomplete, reason, None);
}

/// Adds a gap for each stream that breaks off or is missing, unless the episode's own slices show that already.
fn assess_losses(index: &EpisodeIndex, slices: &[SliceView<'_>], episode: &mut Episode) {
    // A runner lists an episode's sources and has each of them end it. Without one, any stream may have held more.
    let has_runner = !episode.begin.sources.is_empty()
        || slices.iter().any(|view| view.slice.begun && view.source.origin == Origin::Runner);
    let observer = episode.actions_from().unwrap_or(Origin::Wire);

    let mut named = 0;
    for (place, how) in &index.survey.broken {
        let stream = &index.streams[*place];
        let source = stream.source.as_ref();
        if has_runner || source.is_some_and(|source| source.holds_annotations()) {
            if episode.unseen.len() < MOST_NAMED {
                episode.unseen.push(format!("what came after its last seal: {how}"));
            }
        } else if !slices.iter().any(|view| view.at.stream == *place && !view.is_ended()) {
            let name = source.map_or(&stream.integrity.stream, |source| &source.name);
            let origin = source.map_or(observer, |source| source.origin);
            episode.lacks_elsewhere(name, origin, format!("{how}, so more may have happened than the folder shows"));
            named += 1;
        }
        if named == MOST_NAMED {
            break;
        }
    }

    let missing = &index.survey.missing;
    for lost in missing.iter().filter(|missing| !missing.excused).take(MOST_NAMED) {
        episode.lacks_elsewhere(&lost.stream, observer, lost.to_string());
    }
    if missing.iter().any(|missing| missing.excused) {
        episode.unseen.push("streams that were shipped or taken out of the folder on purpose".to_owned());
    }
}

/// Adds a gap for each way in which one stream falls short of covering the episode.
fn assess_slice(view: SliceView<'_>, may_be_under_way: bool, episode: &mut Episode) {
    let SliceView { source, stream, slice, .. } = view;
    let name = &source.name;
    if !view.is_ended() {
        match stream.breaks_off() {
            Some(how) if slice.begun => episode.loses(source, format!("{how} before the episode's end")),
            Some(how) => episode.loses(source, format!("{how}, so it may lack some of the episode")),
            None if !slice.begun => {}
            None if stream.is_live() => episode.loses(source, format!("`{name}` has not ended the episode yet")),
            None => episode.loses(source, format!("`{name}` stopped before the episode's end")),
        }
    }
    // An episode that was begun and not ended has its gap already.
    let awaits_seal = may_be_under_way && stream.is_live();
    if !view.is_sealed() && !awaits_seal && (slice.ended || !slice.begun) {
        let reason = format!("stream {} has records of the episode that no seal covers", stream.integrity.stream);
        episode.lacks(source, Code::Incomplete, reason, Some(slice.last));
    }
    if let Some(Gap { seq, reason }) = slice.gap.as_deref().or(stream.gap.as_deref().filter(|_| !slice.begun)) {
        episode.lacks(source, Code::Incomplete, format!("`{name}` has a gap: {reason}"), Some(*seq));
    }
    if let Some(first) = slice.disputed {
        let reason = format!(
            "`{name}` saw traffic that may belong to this episode or another: its labels conflict, name no open \
             episode, or are missing while another is open or has overrun; give each episode's traffic the URLs or headers issued for it"
        );
        episode.lacks(source, Code::Misattributed, reason, Some(first));
    }
}

/// Stands for a source of which there is no record, so that nothing less independent takes its place.
fn expected_source(episode: &Episode, Expected { name, origin }: Expected) -> Arc<Source> {
    let known = episode.sources.iter().find(|source| source.name == name).cloned();
    let mask_view = episode.sources.first().map_or_else(MaskView::default, |source| source.mask_view.clone());
    known.unwrap_or_else(|| Arc::new(Source::new(name, origin, String::new(), mask_view)))
}

impl Episode {
    /// Adds a gap that is in none of the episode's own sources.
    fn lacks_elsewhere(&mut self, source: &str, origin: Origin, reason: String) {
        let source = source.to_owned();
        self.gaps.push(CoverageGap { code: Code::Incomplete, source, origin, fatal: true, reason, at: None });
    }

    /// Adds a gap for a source that was not there to the end.
    fn loses(&mut self, source: &Arc<Source>, reason: String) {
        if source.origin.is_relay() {
            self.lost_relay.get_or_insert_with(|| source.name.clone());
        }
        self.lacks(source, Code::Incomplete, reason, None);
    }
}
