//! Sorts the records of one stream by episode as they are read, and notes how far the stream covers each.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use seamline_core::json::Json;
use seamline_core::record::{Attribution, Body, Direction, Entry, Origin, Outcome, Record};
use seamline_core::telemetry::Span;
use seamline_evidence::keys::MaskKey;
use seamline_evidence::log::Line;
use seamline_evidence::mask::MaskView;

use super::annotation::StreamAnswers;
use super::spool::{Lines, Spooler};
use super::{Source, microseconds};

/// All that has been read of one stream.
#[derive(Default)]
pub(super) struct StreamIndex {
    /// Known from the first record on.
    pub source: Option<Arc<Source>>,
    pub optional: bool,
    pub shares: Vec<Share>,
    by_episode: HashMap<Arc<str>, usize>,
    /// The calls for which a result could still count.
    by_call: HashMap<u64, usize>,
    called: HashSet<String>,
    /// Begun, and not ended by a sealed mark.
    open: BTreeSet<usize>,
    unsealed_ends: Vec<usize>,
    /// The first thing that is missing from the stream's lifetime, and at which record.
    pub gap: Option<Arc<(u64, String)>>,
    /// The first record that shows it to have seen the agent.
    pub first_traffic: Option<u64>,
    /// It has calls that nobody put an episode's name on.
    pub has_unnamed: bool,
    /// The first `begin`, which shows that it takes part in episodes that are begun and ended.
    pub first_mark: Option<u64>,
    /// What the index has not been told yet, each after its record's number. It bears on other episodes, so it waits
    /// for a seal.
    pub news: Vec<(u64, News)>,
    /// How many of the shares it knows.
    pub indexed: usize,
    /// All that a stream of `seamline annotate` holds. Such a stream has no shares.
    pub answers: StreamAnswers,
}

/// One stream's part of an episode.
#[derive(Default)]
pub(super) struct Share {
    pub episode: Arc<str>,
    pub lines: Lines,
    /// The time and number of the first.
    pub start: (i64, u64),
    /// The number of the last.
    pub last: u64,
    pub named: bool,
    /// It holds something that the agent did or said.
    pub substantive: bool,
    pub begun: bool,
    pub ended: bool,
    /// The first gap in it.
    pub gap: Option<Arc<(u64, String)>>,
    /// The first record that may or may not be its own.
    pub disputed: Option<u64>,
    /// One that is returned to is here again.
    pub traces: Vec<Arc<str>>,
}

pub(super) enum News {
    /// A named episode has used a trace.
    Trace { trace: Arc<str>, share: usize },
    /// A relay fronts a tool.
    Tool { name: String, listing: Listing },
}

/// What a relay's listings say of a tool. The later outranks the earlier, so a tool that was ever a write stays one.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Listing {
    /// It was only seen to be called.
    #[default]
    Unlisted,
    ReadOnly,
    WithoutHint,
    Writes,
}

impl StreamIndex {
    pub fn file(&mut self, Line { text, record }: Line<'_>, spooler: &mut Spooler, key: Option<&MaskKey>) {
        let Entry { body, episode, attributed_by, disputed } = &record.entry;
        let named = attributed_by.is_none_or(Attribution::is_named) && episode.is_some();
        self.introduce(&record, key);
        if let (Some(source), Some(hints)) = (&self.source, &record.hints) {
            source.mask_view.learn(hints);
        }
        if let Some(source) = self.source.as_ref().filter(|source| source.holds_annotations()) {
            return self.answers.take(source, &record);
        }
        match body {
            Body::Open(_) | Body::Close(_) | Body::Metric(_) | Body::Log(_) => return,
            Body::Seal(_) => return self.seal(),
            Body::Gap(gap) => return self.gap(&record, gap.reason.to_string()),
            Body::Unknown(kind) => {
                return self.gap(&record, format!("it has a `{kind}` record, which only a later seamline can read"));
            }
            Body::Tools(listing) => {
                // One with no episode was carried over from the stream before.
                if episode.is_some() {
                    self.first_traffic.get_or_insert(record.seq);
                }
                self.list(record.seq, &listing.tools.into());
                if !named {
                    return;
                }
            }
            Body::Result(result) => {
                if let Some(&share) = self.by_call.get(&result.call) {
                    spooler.push(text, &mut self.shares[share].lines);
                    self.shares[share].last = record.seq;
                }
                if result.outcome == Outcome::Ok {
                    self.by_call.remove(&result.call);
                }
                return;
            }
            _ => {}
        }

        for episode in disputed {
            let share = self.share(episode, &record);
            self.shares[share].disputed.get_or_insert(record.seq);
        }
        let episode = episode.as_deref().unwrap_or(&record.source);
        let index = self.share(episode, &record);
        let share = &mut self.shares[index];
        spooler.push(text, &mut share.lines);
        share.last = record.seq;
        share.named |= named;
        let is_traffic = matches!(body, Body::Call(_) | Body::Handoff(_) | Body::Opaque(_) | Body::Span(_));
        share.substantive = share.substantive
            || match body {
                Body::Opaque(opaque) => opaque.direction == Direction::Request,
                // An application traces much besides its agent, and each such trace would be an episode.
                Body::Span(span) if !named => Span::parse(span).is_none_or(|span| span.is_of_agent()),
                _ => true,
            };
        if is_traffic {
            self.first_traffic.get_or_insert(record.seq);
        }
        self.has_unnamed |= is_traffic && !named;

        let (id, trace) = match body {
            Body::Call(call) => (Some(call.id), call.trace_id.as_deref()),
            Body::Handoff(handoff) => (Some(handoff.id), handoff.trace_id.as_deref()),
            Body::Span(span) => (None, Some(&*span.trace_id)),
            _ => (None, None),
        };
        self.by_call.extend(id.map(|id| (id, index)));
        if let Some(trace) = trace.filter(|trace| named && share.traces.last().is_none_or(|last| **last != **trace)) {
            let trace = Arc::<str>::from(trace);
            share.traces.push(trace.clone());
            self.news.push((record.seq, News::Trace { trace, share: index }));
        }
        match body {
            Body::Begin(_) => {
                (share.begun, share.ended) = (true, false);
                self.first_mark.get_or_insert(record.seq);
                self.open.insert(index);
            }
            Body::End(_) => self.unsealed_ends.push(index),
            Body::Call(call) if record.origin == Origin::Wire && !self.called.contains(&*call.tool) => {
                self.called.insert(call.tool.to_string());
                self.news.push((record.seq, News::Tool { name: call.tool.to_string(), listing: Listing::Unlisted }));
            }
            _ => {}
        }
    }

    /// A damaged stream may lack its `open`, and is still read.
    fn introduce(&mut self, record: &Record<'_>, key: Option<&MaskKey>) {
        if self.source.is_none() {
            let (stream, mask_view) = match &record.entry.body {
                Body::Open(open) => {
                    self.optional = open.optional;
                    (open.stream.clone(), MaskView::new(&open.mask, key))
                }
                _ => (record.source.to_string(), MaskView::default()),
            };
            self.source =
                Some(Arc::new(Source { name: record.source.to_string(), origin: record.origin, stream, mask_view }));
        }
    }

    fn share(&mut self, episode: &str, record: &Record<'_>) -> usize {
        if let Some(&share) = self.by_episode.get(episode) {
            return share;
        }
        let (share, episode) = (self.shares.len(), Arc::<str>::from(episode));
        self.by_episode.insert(episode.clone(), share);
        self.shares.push(Share { episode, start: (microseconds(&record.time), record.seq), ..Share::default() });
        share
    }

    fn seal(&mut self) {
        for share in self.unsealed_ends.drain(..) {
            self.shares[share].ended = true;
            self.open.remove(&share);
        }
    }

    /// A gap that names no episode is in all that are open, and in all traffic that has no marks.
    fn gap(&mut self, record: &Record<'_>, reason: String) {
        let gap = Arc::new((record.seq, reason));
        let hit = match &record.entry.episode {
            Some(episode) => [self.share(episode, record)].into(),
            None => {
                self.gap.get_or_insert_with(|| gap.clone());
                self.open.clone()
            }
        };
        for share in hit {
            self.shares[share].gap.get_or_insert_with(|| gap.clone());
        }
    }

    fn list(&mut self, seq: u64, definitions: &Json) {
        for tool in definitions.items() {
            let hint = tool.get("annotations").and_then(|annotations| annotations.get("readOnlyHint"));
            let listing = match hint {
                Some(Json::Bool(true)) => Listing::ReadOnly,
                Some(Json::Bool(false)) => Listing::Writes,
                _ => Listing::WithoutHint,
            };
            self.news.extend(tool.get("name").map(|name| (seq, News::Tool { name: name.to_text(), listing })));
        }
    }
}
