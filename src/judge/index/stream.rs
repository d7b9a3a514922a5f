//! Sorts the records of one stream by episode as they are read, and notes how far the stream covers each.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use seamline_core::json::Json;
use seamline_core::record::{Attribution, Body, ChangeKind, Direction, Envelope, Origin, Outcome, ReplayOutcome};
use seamline_core::telemetry::Span;
use seamline_evidence::keys::MaskKey;
use seamline_evidence::log::{Integrity, StreamStatus, VerifiedLine};
use seamline_evidence::mask::MaskView;

use super::answers::StreamAnswers;
use crate::episode::{Listing, Source, microseconds};

/// All that has been read of one stream, less the records themselves.
pub struct StreamIndex {
    /// How far the stream can be trusted. Its reader keeps this up to date.
    pub integrity: Integrity,
    /// Known from the first record on.
    pub(super) source: Option<Arc<Source>>,
    /// It is no sign of a bypass if this source sees no traffic.
    pub(super) optional: bool,
    /// The id of the stream in whose place it goes on.
    pub(super) continues: Option<String>,
    /// The time of its first record.
    pub(super) opened: i64,
    pub(super) slices: FxHashMap<SliceId, EpisodeSlice>,
    slices_made: u64,
    /// The slices that the folder's index has not been told of.
    pub(super) new_slices: Vec<SliceId>,
    by_episode: HashMap<Arc<str>, SliceId>,
    /// The calls for which a result could still count.
    by_call: HashMap<u64, SliceId>,
    called_tools: HashSet<String>,
    /// The slices that have begun, and have no sealed end.
    open: BTreeSet<SliceId>,
    unsealed_ends: Vec<SliceId>,
    /// The first thing that is missing from the stream's lifetime.
    pub(super) gap: Option<Arc<Gap>>,
    /// The first record that shows the source to have seen the agent.
    first_traffic: Option<u64>,
    /// The stream has calls that nobody put an episode's name on.
    pub(super) has_unnamed: bool,
    /// The first `begin`, which shows that the source takes part in episodes that are begun and ended.
    first_begin: Option<u64>,
    /// Facts that bear on other episodes, each after its record's number. Anybody can append a record, so they count
    /// only once they are sealed.
    pub(super) unsealed_facts: Vec<(u64, SharedFact)>,
    /// All that a stream of `seamline annotate` holds. Such a stream has no slices.
    pub(super) answers: StreamAnswers,
}

/// Names an [`EpisodeSlice`] within its stream. It is never used again.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SliceId(u64);

/// One stream's part of an episode.
#[derive(Default)]
pub(super) struct EpisodeSlice {
    pub episode: Arc<str>,
    /// The time and the number of its first record.
    pub start: (i64, u64),
    /// The number of its last record.
    pub last: u64,
    /// The latest time on any of its records.
    pub latest: i64,
    /// It holds what a state observer read at intervals, and that shows something to be gone.
    pub has_loss: bool,
    /// It holds such readings, whatever they show.
    pub is_readings: bool,
    /// Somebody named the episode.
    pub named: bool,
    /// The slice holds something that the agent did or said.
    pub substantive: bool,
    pub begun: bool,
    pub ended: bool,
    /// The slice has had no record since the last search for idle episodes.
    pub idle: bool,
    /// The first gap in the slice.
    pub gap: Option<Arc<Gap>>,
    /// The first record that may belong to this episode or to another.
    pub disputed: Option<u64>,
    /// The traces of its records. A trace is listed again if the episode comes back to it after another.
    pub traces: Vec<Arc<str>>,
    /// How many of the first `traces` the folder's index has counted.
    pub sealed_traces: usize,
}

/// Something that happened, and that the stream does not hold.
pub(super) struct Gap {
    /// The record that says so.
    pub seq: u64,
    pub reason: String,
}

/// Something that one record shows, and that bears on other episodes than its own.
pub(super) enum SharedFact {
    /// A named episode has used a trace.
    Trace { trace: Arc<str>, slice: SliceId },
    /// A relay fronts a tool.
    Tool { name: String, listing: Listing },
}

impl StreamIndex {
    pub(super) fn new(integrity: Integrity) -> Self {
        Self {
            integrity,
            source: None,
            optional: false,
            continues: None,
            opened: 0,
            slices: FxHashMap::default(),
            slices_made: 0,
            new_slices: Vec::new(),
            by_episode: HashMap::new(),
            by_call: HashMap::default(),
            called_tools: HashSet::new(),
            open: BTreeSet::new(),
            unsealed_ends: Vec::new(),
            gap: None,
            first_traffic: None,
            has_unnamed: false,
            first_begin: None,
            unsealed_facts: Vec::new(),
            answers: StreamAnswers::default(),
        }
    }

    /// Takes the stream's next record. If an episode will need it, this says under which slice the caller must keep it.
    pub fn add(&mut self, line: &VerifiedLine<'_>, key: Option<&MaskKey>) -> Option<SliceId> {
        let record = &line.envelope;
        self.learn_source(line, key);
        if let Some(source) = self.source.as_ref().filter(|source| source.holds_annotations()) {
            self.answers.take(source, line);
            return None;
        }
        match (&line.body, &*record.kind) {
            (Some(Body::Seal(_)), _) => self.seal(),
            (Some(Body::Gap(gap)), _) => self.add_gap(record, gap.reason.to_string()),
            (Some(Body::Unknown(kind)), _) => {
                self.add_gap(record, format!("it has a `{kind}` record, which only a later seamline can read"));
            }
            (Some(Body::Tools(listing)), _) => {
                self.add_listing(record, &listing.tools.into());
                // The listing is in the index now, but it also shows that the relay took part in a named episode.
                if is_named(record) {
                    self.add_to_episode(line);
                }
            }
            (Some(_), _) | (None, "log" | "metric") => {}
            (None, "change" | "snapshot") if record.episode.is_none() => return Some(self.add_reading(line)),
            (None, "result") => return self.add_result(record),
            (None, _) => return Some(self.add_to_episode(line)),
        }
        None
    }

    /// A damaged stream may lack its `open`, and is still read.
    fn learn_source(&mut self, line: &VerifiedLine<'_>, key: Option<&MaskKey>) {
        if self.source.is_some() {
            return;
        }
        let (name, origin) = (line.envelope.source.to_string(), line.envelope.origin);
        let mut source = Source::new(name.clone(), origin, name, MaskView::default());
        self.opened = microseconds(&line.envelope.time);
        if let Some(Body::Open(open)) = &line.body {
            self.optional = open.optional;
            self.continues.clone_from(&open.continues);
            source.stream.clone_from(&open.stream);
            source.mask_view = MaskView::new(&open.mask, key);
        }
        self.source = Some(Arc::new(source));
    }

    /// A result belongs to the episode of its call.
    fn add_result(&mut self, record: &Envelope<'_>) -> Option<SliceId> {
        let Some(call) = record.closed_call() else {
            self.add_gap(record, "it has a `result` that names no call".to_owned());
            return None;
        };
        let id = match self.by_call.get(&call) {
            Some(&id) => id,
            // The call may be in the stream before.
            None if self.continues.is_some() => self.slice_of(record.episode.as_deref()?, record).0,
            None => return None,
        };
        // After a failure or a cancellation, a second result may still come.
        if record.outcome() == Some(Outcome::Ok) {
            self.by_call.remove(&call);
        }
        let slice = self.slices.get_mut(&id)?;
        slice.extend_to(record);
        Some(id)
    }

    /// Nothing says whose work a reading at intervals shows, so a source's readings are kept apart from all episodes.
    fn add_reading(&mut self, line: &VerifiedLine<'_>) -> SliceId {
        let record = &line.envelope;
        let (id, slice) = self.slice_of(&format!("{}/readings", record.source), record);
        slice.extend_to(record);
        slice.is_readings = true;
        slice.has_loss = slice.has_loss
            || matches!(Body::parse(&record.kind, line.text), Ok(Body::Change(change)) if change.op == ChangeKind::Delete);
        id
    }

    fn add_to_episode(&mut self, line: &VerifiedLine<'_>) -> SliceId {
        let record = &line.envelope;
        for episode in &record.disputed {
            self.slice_of(episode, record).1.disputed.get_or_insert(record.seq);
        }
        let (id, slice) = self.slice_of(record.episode.as_deref().unwrap_or(&record.source), record);
        slice.extend_to(record);
        slice.named |= is_named(record);
        slice.substantive = slice.substantive || is_substantive(line);
        match &*record.kind {
            "begin" => {
                slice.begun = true;
                slice.ended = false;
                self.first_begin.get_or_insert(record.seq);
                self.open.insert(id);
            }
            "end" => self.unsealed_ends.push(id),
            "call" | "handoff" => {
                self.add_traffic(record, id);
                self.add_call(record, id);
            }
            "completion" | "opaque" | "span" => self.add_traffic(record, id),
            _ => {}
        }
        id
    }

    fn add_traffic(&mut self, record: &Envelope<'_>, id: SliceId) {
        self.first_traffic.get_or_insert(record.seq);
        if !is_named(record) {
            self.has_unnamed = true;
        } else if let Some(trace) = record.trace_id()
            && let Some(slice) = self.slices.get_mut(&id)
            && slice.traces.last().is_none_or(|last| **last != *trace)
        {
            let trace = Arc::<str>::from(trace);
            slice.traces.push(trace.clone());
            self.unsealed_facts.push((record.seq, SharedFact::Trace { trace, slice: id }));
        }
    }

    fn add_call(&mut self, record: &Envelope<'_>, id: SliceId) {
        if let Some(call) = record.call_id() {
            self.by_call.insert(call, id);
        }
        if record.origin.vouches_for_results()
            && let Some(name) = record.tool()
            && !self.called_tools.contains(&name)
        {
            self.called_tools.insert(name.clone());
            self.unsealed_facts.push((record.seq, SharedFact::Tool { name, listing: Listing::Unlisted }));
        }
    }

    fn add_listing(&mut self, record: &Envelope<'_>, definitions: &Json) {
        // A listing with no episode was carried over from the stream before, and is no sign of traffic.
        if record.episode.is_some() {
            self.first_traffic.get_or_insert(record.seq);
        }
        for (name, listing) in Listing::all_in(definitions) {
            self.unsealed_facts.push((record.seq, SharedFact::Tool { name, listing }));
        }
    }

    /// A gap that names no episode is in all that are open, and in all traffic that nobody begins and ends.
    fn add_gap(&mut self, record: &Envelope<'_>, reason: String) {
        let gap = Arc::new(Gap { seq: record.seq, reason });
        if let Some(episode) = &record.episode {
            self.slice_of(episode, record).1.gap.get_or_insert(gap);
            return;
        }
        for id in &self.open {
            if let Some(slice) = self.slices.get_mut(id) {
                slice.gap.get_or_insert_with(|| gap.clone());
            }
        }
        self.gap.get_or_insert(gap);
    }

    fn seal(&mut self) {
        for id in self.unsealed_ends.drain(..) {
            self.open.remove(&id);
            if let Some(slice) = self.slices.get_mut(&id) {
                slice.ended = true;
            }
        }
    }

    /// The slice of `episode`, which starts at `record` if there was none.
    fn slice_of(&mut self, episode: &str, record: &Envelope<'_>) -> (SliceId, &mut EpisodeSlice) {
        if let Some(&id) = self.by_episode.get(episode) {
            return (id, self.slices.entry(id).or_default());
        }
        self.slices_made += 1;
        let (id, episode) = (SliceId(self.slices_made), Arc::<str>::from(episode));
        self.by_episode.insert(episode.clone(), id);
        self.new_slices.push(id);
        let start = (microseconds(&record.time), record.seq);
        (
            id,
            self.slices.entry(id).or_insert(EpisodeSlice {
                episode,
                start,
                latest: start.0,
                ..EpisodeSlice::default()
            }),
        )
    }

    pub(super) fn remove_slice(&mut self, id: SliceId) -> Option<EpisodeSlice> {
        let slice = self.slices.remove(&id)?;
        self.by_episode.remove(&slice.episode);
        self.open.remove(&id);
        Some(slice)
    }

    /// Stops waiting for results to the calls of slices that were removed.
    pub(super) fn drop_stale_calls(&mut self) {
        self.by_call.retain(|_, id| self.slices.contains_key(id));
    }

    /// Whether its writer is running.
    pub fn is_live(&self) -> bool {
        self.integrity.status == StreamStatus::Open
    }

    /// Whether a sealed record shows that the source has seen the agent.
    pub(super) fn has_traffic(&self) -> bool {
        self.first_traffic.is_some_and(|seq| seq < self.integrity.sealed())
    }

    /// Whether a sealed record shows that the source takes part in episodes that are begun and ended.
    pub(super) fn has_marks(&self) -> bool {
        self.first_begin.is_some_and(|seq| seq < self.integrity.sealed())
    }

    /// Why more may have happened after its last record. A stream that was cut back to a seal looks like a crash.
    pub(super) fn breaks_off(&self) -> Option<String> {
        let stream = &self.integrity.stream;
        match self.integrity.status {
            StreamStatus::Crashed => Some(format!("stream {stream} crashed or was cut short")),
            StreamStatus::Open if self.integrity.stalled => Some(format!("stream {stream} cannot be written")),
            _ => None,
        }
    }
}

impl EpisodeSlice {
    fn extend_to(&mut self, record: &Envelope<'_>) {
        self.last = record.seq;
        self.latest = self.latest.max(microseconds(&record.time));
        self.idle = false;
    }
}

/// Whether somebody named the record's episode, rather than Seamline grouping traffic into one.
fn is_named(record: &Envelope<'_>) -> bool {
    record.episode.is_some() && record.attributed_by.is_none_or(Attribution::is_named)
}

/// Whether the record is enough to make an episode of its slice.
fn is_substantive(line: &VerifiedLine<'_>) -> bool {
    match &*line.envelope.kind {
        "replay" => {
            !matches!(Body::parse("replay", line.text), Ok(Body::Replay(replay)) if matches!(replay.outcome, ReplayOutcome::Unused | ReplayOutcome::Offline))
        }
        "opaque" => line.envelope.origin == Origin::Model || line.envelope.direction() != Some(Direction::Reply),
        // An application traces much besides its agent, and each such trace would otherwise be an episode. Only the
        // attributes can tell, so this body is read early, until the trace has shown one span of an agent.
        "span" if !is_named(&line.envelope) => match Body::parse("span", line.text) {
            Ok(Body::Span(span)) => Span::parse(&span).is_none_or(|span| span.is_of_agent()),
            _ => true,
        },
        _ => true,
    }
}
