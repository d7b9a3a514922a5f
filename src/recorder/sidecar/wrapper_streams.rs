//! The streams of the stdio wrappers that have joined a run.
//!
//! Wrappers with the same flags share a stream, which lasts until the run ends. So an agent that starts its server anew
//! for each task leaves one stream, and a wrapper that is killed leaves none that is cut short.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use parking_lot::Mutex;
use seamline_core::record::{Attribution, Begin, Body, Checkpoint, End, Origin};
use seamline_evidence::log::{Source, SourceName};

use super::Sources;
use crate::config::{Config, Enforce, Protocol};
use crate::handover::WrapperFlags;
use crate::journal::Journal;
use crate::tap::{Role, Tap};
use crate::{Flaw, ValidatedConfig};

/// Each stream holds files open, and takes part in every later episode.
const MAX_STREAMS: usize = 256;

/// The wrappers' streams, and what a stream that opens in mid-episode has missed.
#[derive(Default)]
pub(super) struct WrapperStreams {
    /// By the wrapper's flags as JSON. It is held while a stream opens, so that there are never two for the same.
    taps: tokio::sync::Mutex<HashMap<String, Arc<Tap>>>,
    marks: Mutex<Marks>,
}

/// One lock holds both, so that each stream gets each mark exactly once.
#[derive(Default)]
struct Marks {
    journals: Vec<Arc<Journal>>,
    /// The beginning of each open episode, and how many of its turns have ended.
    open: BTreeMap<String, (Begin, usize)>,
}

impl WrapperStreams {
    /// The tap for a wrapper with these `flags`, whose stream is opened if need be. The error is for the wrapper.
    pub(super) async fn tap_for(&self, flags: &WrapperFlags, sources: &Sources) -> Result<Arc<Tap>, String> {
        let key = serde_json::to_string(flags).map_err(|error| error.to_string())?;
        let mut taps = self.taps.lock().await;
        if let Some(tap) = taps.get(&key) {
            return Ok(tap.clone());
        }
        if taps.len() >= MAX_STREAMS {
            return Err(format!("it has {MAX_STREAMS} different wrappers; give a server the same `--name` each time"));
        }
        let name: SourceName = flags.name.parse().map_err(|_| "its `--name` is not valid")?;
        let own = configuration(flags, &sources.validated)?;
        let fallback = (name.to_string(), Attribution::Source);
        let role = Role { protocol: Protocol::Mcp, from: None, tokens: None, fallback, guard: None };
        // The agent has started the wrapper itself, so no traffic is no sign that it goes round it.
        let source = Source { name, origin: Origin::Wire, optional: true };
        let tap = sources.shared.open_tap_with(&own, source, role).await.map_err(|error| error.to_string())?;
        self.catch_up(tap.journal());
        taps.insert(key, tap.clone());
        Ok(tap)
    }

    pub(super) fn journals(&self) -> Vec<Arc<Journal>> {
        self.marks.lock().journals.clone()
    }

    pub(super) fn begin(&self, episode: &str, begin: &Begin) {
        let mut marks = self.marks.lock();
        marks.open.insert(episode.to_owned(), (begin.clone(), 0));
        marks.record(episode, || Body::Begin(begin.clone()));
    }

    pub(super) fn checkpoint(&self, episode: &str) {
        let mut marks = self.marks.lock();
        if let Some((_, turns_ended)) = marks.open.get_mut(episode) {
            *turns_ended += 1;
        }
        marks.record(episode, || Body::Checkpoint(Checkpoint {}));
    }

    pub(super) fn end(&self, episode: &str) {
        let mut marks = self.marks.lock();
        marks.open.remove(episode);
        marks.record(episode, || Body::End(End::default()));
    }

    /// Gives a new stream the marks of the open episodes. The judge finds a call's turn by the checkpoints before it.
    fn catch_up(&self, journal: &Arc<Journal>) {
        let mut marks = self.marks.lock();
        for (episode, (begin, turns_ended)) in &marks.open {
            journal.record_in(episode, Body::Begin(begin.clone()));
            for _ in 0..*turns_ended {
                journal.record_in(episode, Body::Checkpoint(Checkpoint {}));
            }
        }
        marks.journals.push(journal.clone());
    }
}

impl Marks {
    fn record(&self, episode: &str, body: impl Fn() -> Body<'static>) {
        for journal in &self.journals {
            journal.record_in(episode, body());
        }
    }
}

/// The run's masking with the wrapper's added, and the faults and limits that are the wrapper's alone.
fn configuration(flags: &WrapperFlags, run: &ValidatedConfig) -> Result<ValidatedConfig, String> {
    let mut mask = run.config.mask.clone();
    for (label, pattern) in &flags.mask.rules {
        let either = |other: &mut String| *other = format!("(?:{other})|(?:{pattern})");
        if mask.rules.get(label) != Some(pattern) {
            mask.rules.entry(label.clone()).and_modify(either).or_insert_with(|| pattern.clone());
        }
    }
    mask.keep.extend(flags.mask.keep.clone());

    let Enforce { max_calls, max_time, contract } = flags.enforce.clone();
    let mut enforce = Enforce::default();
    if max_calls.is_some() || max_time.is_some() || contract.is_some() {
        let of_run = run.config.enforce.clone();
        enforce.max_calls = max_calls.or(of_run.max_calls);
        enforce.max_time = max_time.or(of_run.max_time);
        enforce.contract = contract.or(of_run.contract);
    }
    let config = Config { mask, enforce, faults: flags.faults.clone(), ..Config::default() };
    ValidatedConfig::new(config, &run.base, run.settings.clone()).map_err(|flaw| match flaw {
        Flaw::At(place, message) => format!("{place}: {message}"),
        Flaw::In(problems) => problems.to_string(),
    })
}
