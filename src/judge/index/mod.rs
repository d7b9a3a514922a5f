//! From the records of many streams to episodes: which records belong together, and what the streams lack.
//!
//! The index reads no file and holds no record. A reader shows it each record, keeps those that it is told to, and hands
//! them back when an episode is asked for.

mod answers;
mod coverage;
mod forget;
mod gather;
mod nearby;
mod stream;
mod survey;

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::io;
use std::sync::{Arc, OnceLock};

use seamline_catalog::Catalog;
use seamline_core::record::Origin;
use seamline_evidence::keys::PublicKey;
use seamline_evidence::log::Integrity;

use self::forget::RecentlyJudged;
use self::gather::Gathered;
use self::nearby::Conversation;
use self::stream::{EpisodeSlice, SharedFact};
pub use self::stream::{SliceId, StreamIndex};
use self::survey::Survey;
use crate::episode::{Episode, Focus, KnownTools, Period, Source};

/// The streams of one evidence folder, sorted by episode. It can be brought up to date while they grow.
#[derive(Default)]
pub struct EpisodeIndex {
    /// Unless this is empty, a stream that is signed by any other key counts as forged.
    trusted: Vec<PublicKey>,
    /// The names of the streams that are there, and are left unread.
    unread: HashSet<String>,
    streams: Vec<StreamIndex>,
    episodes: HashMap<Arc<str>, Vec<SliceRef>>,
    traces: HashMap<Arc<str>, TraceUse>,
    tools: Arc<KnownTools>,
    survey: Survey,
    recently_judged: RecentlyJudged,
    /// The only time that is asked about.
    period: Option<Period>,
    /// The model relays' slices by time. They are listed when they are first needed after an update.
    conversations: OnceLock<Vec<Conversation>>,
}

/// Gives the records of a slice, in stretches of whole lines.
type Kept<'a, 'k> = &'a dyn Fn(SliceRef) -> io::Result<Vec<Cow<'k, str>>>;

/// Names one stream's part of an episode.
#[derive(Clone, Copy)]
pub struct SliceRef {
    /// The stream's place in [`EpisodeIndex::streams`].
    pub stream: usize,
    /// The slice within that stream.
    pub slice: SliceId,
}

/// The named episodes that have used one trace.
struct TraceUse {
    /// The only one, or `None` if there were several.
    owner: Option<Arc<str>>,
    /// How often the slices in the index list the trace.
    mentions: usize,
}

/// A slice, with its stream at hand.
#[derive(Clone, Copy)]
struct SliceView<'a> {
    at: SliceRef,
    source: &'a Arc<Source>,
    stream: &'a StreamIndex,
    slice: &'a EpisodeSlice,
}

impl EpisodeIndex {
    /// An index with no streams. Those called `unread` exist, so they are not missed when others name them.
    pub fn new(trusted: Vec<PublicKey>, unread: HashSet<String>) -> Self {
        Self { trusted, unread, ..Self::default() }
    }

    /// Makes room for one more stream, at the end of [`streams`](Self::streams).
    pub fn add_stream(&mut self, integrity: Integrity) {
        self.streams.push(StreamIndex::new(integrity));
    }

    /// The streams, in the order in which they were added.
    pub fn streams(&self) -> &[StreamIndex] {
        &self.streams
    }

    /// The same, to add records to. [`update`](Self::update) must follow.
    pub fn streams_mut(&mut self) -> &mut [StreamIndex] {
        &mut self.streams
    }

    /// Takes in what was added to the streams. It gives the slices that came too late for their episode's verdict, whose
    /// records need not be kept.
    pub fn update(&mut self) -> Vec<SliceRef> {
        let mut too_late = Vec::new();
        for stream in 0..self.streams.len() {
            self.take_new_slices(stream, &mut too_late);
            self.take_sealed_facts(stream);
        }
        self.survey = Survey::of(self);
        self.conversations.take();
        too_late
    }

    fn take_new_slices(&mut self, place: usize, too_late: &mut Vec<SliceRef>) {
        let stream = &mut self.streams[place];
        let too_late_before = too_late.len();
        for id in std::mem::take(&mut stream.new_slices) {
            let (slice, at) = (&stream.slices[&id], SliceRef { stream: place, slice: id });
            // A `begin` starts a new episode, even under a name that was used before.
            if slice.begun {
                self.recently_judged.remove(&slice.episode);
            }
            if self.recently_judged.contains(&slice.episode) {
                stream.remove_slice(id);
                too_late.push(at);
            } else {
                self.episodes.entry(slice.episode.clone()).or_default().push(at);
            }
        }
        if too_late.len() > too_late_before {
            stream.drop_stale_calls();
        }
    }

    fn take_sealed_facts(&mut self, place: usize) {
        let stream = &mut self.streams[place];
        let Some(source) = &stream.source else { return };
        let sealed = stream.integrity.sealed();
        for (_, fact) in stream.unsealed_facts.extract_if(.., |(seq, _)| *seq < sealed) {
            match fact {
                SharedFact::Trace { trace, slice } => {
                    let Some(EpisodeSlice { episode, sealed_traces, .. }) = stream.slices.get_mut(&slice) else {
                        continue;
                    };
                    *sealed_traces += 1;
                    let first_use = TraceUse { owner: Some(episode.clone()), mentions: 0 };
                    let trace_use = self.traces.entry(trace).or_insert(first_use);
                    trace_use.mentions += 1;
                    if trace_use.owner.as_ref() != Some(episode) {
                        trace_use.owner = None;
                    }
                }
                SharedFact::Tool { name, listing } => Arc::make_mut(&mut self.tools).add(source, name, listing),
            }
        }
    }

    /// Whether a stream names another that the index lacks, and nothing excuses that.
    pub fn misses_a_stream(&self) -> bool {
        self.survey.missing.iter().any(|missing| !missing.excused)
    }

    /// The tools behind the relays.
    pub fn tools(&self) -> &KnownTools {
        &self.tools
    }

    /// From now on, lists only the episodes that reach into `period`, and gives each its [`Focus`].
    pub fn focus_on(&mut self, period: Period) {
        self.period = Some(period);
    }

    /// The ids of the episodes, the earliest first.
    pub fn ids(&self) -> Vec<&str> {
        self.ids_with(|slice| slice.substantive)
    }

    /// The ids under which [`episode`](Self::episode) gives the readings of each state that lost something while nobody
    /// began episodes. There are none if no relay could have seen why.
    pub fn ids_of_readings(&self) -> Vec<&str> {
        self.ids_with(|slice| slice.has_loss && !self.survey.relays.is_empty())
    }

    fn ids_with(&self, counts: impl Fn(&EpisodeSlice) -> bool) -> Vec<&str> {
        let is_in_period = |id| {
            let overlaps = |period: Period, slice: &EpisodeSlice| period.overlaps(slice.start.0, slice.latest);
            self.period.is_none_or(|period| self.slices(id).iter().any(|view| overlaps(period, view.slice)))
        };
        let mut started = Vec::new();
        for id in self.episodes.keys() {
            let starts = self.own_slices(id).filter(|view| counts(view.slice)).map(|view| view.slice.start);
            if let Some(start) = starts.min()
                && !self.is_absorbed(id)
                && is_in_period(id)
            {
                started.push((start, &**id));
            }
        }
        started.sort_unstable();
        started.into_iter().map(|(_, id)| id).collect()
    }

    /// Whether every source has ended the episode, or can add nothing more to it.
    pub fn is_over(&self, id: &str) -> bool {
        coverage::is_over(self, &self.slices(id))
    }

    /// The places of the streams that hold records of the episode which no seal covers.
    pub fn unsealed_streams(&self, id: &str) -> Vec<usize> {
        self.slices(id).iter().filter(|view| !view.is_sealed()).map(|view| view.at.stream).collect()
    }

    /// The episode called `id`, with each call read as `catalog` says. If there is none, it has no sources.
    ///
    /// `kept` gives the records of a slice as [`KeptRecord::write`](crate::episode::KeptRecord::write) made them, in stretches of whole lines.
    pub fn episode<'k>(
        &self,
        id: &str,
        catalog: &Catalog,
        kept: impl Fn(SliceRef) -> io::Result<Vec<Cow<'k, str>>>,
    ) -> Episode {
        let Gathered { mut episode, slices, sources, times } = self.gather(id, catalog, &kept);
        let slices: Vec<_> = slices.iter().zip(&sources).map(|(view, source)| SliceView { source, ..*view }).collect();
        episode.is_readings = slices.iter().any(|view| view.slice.is_readings);
        if episode.is_readings {
            self.add_nearby_calls(&mut episode, catalog, &kept);
        }
        coverage::assess(self, &slices, &mut episode);
        coverage::assess_pruning(self, &slices, !catalog.scenarios.is_empty(), &mut episode);
        episode.annotations = self.annotations_for(&episode);
        if let Some(period) = self.period {
            let is_whole = slices.iter().any(|view| view.slice.begun);
            let mut focus = Focus { period, times, is_whole, is_under_way: false, in_conversations: BTreeSet::new() };
            if !episode.named && has_only_calls(&slices) {
                focus.in_conversations = self.calls_in_conversations(&episode, catalog, &kept);
            }
            if period.now.is_some() {
                let is_open = |view: &SliceView<'_>| view.slice.begun && !view.slice.ended && view.stream.is_live();
                // Whether a turn is still going on depends on the time, which the episode takes from its focus.
                episode.focus =
                    Some(Arc::new(Focus { times: HashMap::new(), in_conversations: BTreeSet::new(), ..focus }));
                focus.is_under_way = slices.iter().any(is_open) || !is_whole && episode.awaits_reply();
            }
            episode.focus = Some(Arc::new(focus));
        }
        episode
    }

    /// Whether the stream of a slice is still being written, or one that continues it.
    fn goes_on(&self, view: &SliceView<'_>) -> bool {
        self.survey.live_lines.contains(&self.survey.firsts[view.at.stream])
    }

    /// Spans seldom carry an episode's name, so a trace belongs to the one named episode that used it.
    fn is_absorbed(&self, trace: &str) -> bool {
        let owner = self.traces.get(trace).and_then(|trace_use| trace_use.owner.as_deref());
        owner.is_some_and(|owner| owner != trace)
    }

    /// The slices of the episode, and those of the traces that it absorbs.
    fn slices(&self, id: &str) -> Vec<SliceView<'_>> {
        let mut slices: Vec<_> = self.own_slices(id).collect();
        let traces: BTreeSet<_> = slices.iter().flat_map(|view| &view.slice.traces).collect();
        for trace in traces {
            if self.is_absorbed(trace) {
                slices.extend(self.own_slices(trace));
            }
        }
        slices.sort_by_key(|view| (view.source.origin, &view.source.stream, view.slice.start.1));
        slices
    }

    fn own_slices(&self, id: &str) -> impl Iterator<Item = SliceView<'_>> + use<'_> {
        let all = self.episodes.get(id).into_iter().flatten();
        all.filter(|at| !self.survey.copies.contains(&at.stream)).filter_map(|&at| {
            let stream = &self.streams[at.stream];
            Some(SliceView { at, source: stream.source.as_ref()?, stream, slice: stream.slices.get(&at.slice)? })
        })
    }
}

impl SliceView<'_> {
    fn is_sealed(&self) -> bool {
        self.slice.last < self.stream.integrity.sealed()
    }

    fn is_ended(&self) -> bool {
        self.slice.begun && self.slice.ended
    }
}

/// Whether the slices hold only what relays in front of tools saw, and nobody began their episode.
fn has_only_calls(slices: &[SliceView<'_>]) -> bool {
    slices.iter().all(|view| view.source.origin == Origin::Wire && !view.slice.begun)
}
