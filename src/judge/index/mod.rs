//! From the records of many streams to episodes: which records belong together, and what the streams lack.
//!
//! The index reads no file and holds no record. A reader shows it each record, keeps those that it is told to, and hands
//! them back when an episode is asked for.

mod answers;
mod coverage;
mod forget;
mod stream;
mod survey;

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::io;
use std::sync::Arc;

use seamline_catalog::Catalog;
use seamline_evidence::keys::PublicKey;
use seamline_evidence::log::Integrity;

use self::forget::RecentlyJudged;
use self::stream::{EpisodeSlice, SharedFact};
pub use self::stream::{SliceId, StreamIndex};
use self::survey::Survey;
use crate::Code;
use crate::episode::{Assembler, Episode, KeptRecord, KnownTools, Source};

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
}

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

    /// The ids of the episodes, the earliest first.
    pub fn ids(&self) -> Vec<&str> {
        let mut started = Vec::new();
        for id in self.episodes.keys() {
            let starts = self.own_slices(id).filter(|view| view.slice.substantive).map(|view| view.slice.start);
            if let Some(start) = starts.min()
                && !self.is_absorbed(id)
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
    /// `kept` gives the records of a slice as [`KeptRecord::write`] made them, in stretches of whole lines.
    pub fn episode<'k>(
        &self,
        id: &str,
        catalog: &Catalog,
        kept: impl Fn(SliceRef) -> io::Result<Vec<Cow<'k, str>>>,
    ) -> Episode {
        let slices = self.slices(id);
        // The episode gets sources of its own, so that the masking hints of its records go when it does.
        let mut sources: Vec<(usize, Arc<Source>)> = Vec::new();
        for view in &slices {
            if sources.iter().all(|(stream, _)| *stream != view.at.stream) {
                sources.push((view.at.stream, Arc::new(view.source.without_hints())));
            }
        }
        let mut slices = slices;
        for view in &mut slices {
            if let Some((_, source)) = sources.iter().find(|(stream, _)| *stream == view.at.stream) {
                view.source = source;
            }
        }

        let mut assembler = Assembler::new(id, slices.iter().any(|view| view.slice.named), self.tools.clone());
        for view in &slices {
            match kept(view.at) {
                Ok(stretches) => {
                    let lines = stretches.iter().flat_map(|stretch| stretch.lines());
                    assembler.add(view.source, &lines.filter_map(KeptRecord::read).collect::<Vec<_>>());
                }
                Err(error) => {
                    let reason = format!("the records of `{}` could not be read back ({error})", view.source.name);
                    assembler.episode.lacks(view.source, Code::Incomplete, reason, None);
                }
            }
        }
        let mut episode = assembler.finish(catalog);
        coverage::assess(self, &slices, &mut episode);
        episode.annotations = self.annotations_for(&episode);
        episode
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
