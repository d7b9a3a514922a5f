//! What the sources of one process share about an open episode.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use parking_lot::Mutex;
use seamline_core::telemetry::Span;
use tokio::sync::watch;

use crate::EpisodeStart;
use crate::faults::Schedule;

/// An episode between its `begin` and its `end`.
pub(crate) struct OpenEpisode {
    pub id: String,
    /// The name of the process that began it.
    pub runner: String,
    /// Its place among that runner's episodes.
    pub number: u64,
    /// The SHA-256 of the token that was issued for it.
    pub token: Option<[u8; 32]>,
    /// The trace id that was issued for it.
    pub trace: String,
    /// Calls of an earlier episode may still come while this one is open.
    pub late_calls: bool,
    /// Its second name while it is open.
    pub lane: Option<String>,
    pub faults: Mutex<Schedule>,
    /// One of those faults has fired.
    pub has_met_fault: AtomicBool,
    /// How many of its calls have no result yet.
    pub in_flight: watch::Sender<usize>,
    pub spans: watch::Sender<ArrivedSpans>,
    pub progress: Mutex<EpisodeProgress>,
}

/// How much of an episode's span trees has arrived.
#[derive(Default)]
pub(crate) struct ArrivedSpans {
    /// The ids of the spans that have arrived, and of the runner's own span, which is never exported.
    known: HashSet<String>,
    /// The parents that are still to come, each with its trace. A parent ends after its children, so it comes last.
    awaited: HashMap<String, String>,
    /// The traces that show the agent at work, unlike the trace of a health check.
    agent_traces: HashSet<String>,
    /// A span of the agent's work has arrived in this turn.
    pub any_in_this_turn: bool,
}

/// How far an episode has got.
#[derive(Default)]
pub(crate) struct EpisodeProgress {
    /// How many turns have ended.
    pub turns_ended: usize,
    /// The agent has reported its own calls, so the `account` stream needs the episode's checkpoints and end too.
    pub has_account: bool,
    /// The wait for spans ran out in some turn.
    pub lacks_spans: bool,
}

impl OpenEpisode {
    pub(crate) fn new(start: &EpisodeStart) -> Arc<Self> {
        Arc::new(Self {
            id: start.id.clone(),
            runner: start.runner.clone(),
            number: start.number,
            token: start.token,
            trace: start.trace.clone(),
            late_calls: start.late_calls,
            lane: start.lane.clone(),
            faults: Mutex::new(Schedule::new(start.faults.clone().into(), start.seed)),
            has_met_fault: AtomicBool::new(false),
            in_flight: watch::Sender::new(0),
            spans: watch::Sender::new(ArrivedSpans { known: [start.span.clone()].into(), ..ArrivedSpans::default() }),
            progress: Mutex::default(),
        })
    }
}

impl ArrivedSpans {
    pub(crate) fn add(&mut self, span: Span) {
        if span.is_of_agent() {
            self.any_in_this_turn = true;
            self.agent_traces.insert(span.trace_id.clone());
        }
        self.awaited.remove(&span.span_id);
        self.known.insert(span.span_id);
        if let Some(parent) = span.parent_id
            && !self.known.contains(&parent)
        {
            self.awaited.insert(parent, span.trace_id);
        }
    }

    /// Whether each of the agent's trees that has begun to arrive is there up to its root.
    pub(crate) fn are_whole(&self) -> bool {
        !self.awaited.values().any(|trace| self.agent_traces.contains(trace))
    }
}
