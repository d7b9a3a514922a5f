//! What the sources of one process share about an open episode.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;
use seamline_core::telemetry::Span;
use tokio::sync::watch;

use super::faults::Schedule;
use super::mark::Opening;

/// An episode between its `begin` and its `end`.
pub struct OpenEpisode {
    pub id: String,
    /// The process that began it.
    pub runner: String,
    /// Its place among that runner's episodes.
    pub number: u64,
    /// The SHA-256 of the token that was issued for it.
    pub token: Option<[u8; 32]>,
    /// The trace id that was issued for it.
    pub trace: String,
    /// Calls of an episode that has ended may still come while it is open.
    pub late_calls: bool,
    pub faults: Mutex<Schedule>,
    /// How many of its calls have no result yet.
    pub in_flight: watch::Sender<usize>,
    pub spans: watch::Sender<Spans>,
    pub turns: Mutex<Turns>,
}

/// How much of an episode's span trees has arrived.
#[derive(Default)]
pub struct Spans {
    /// Those that have, and the runner's own, which is never exported.
    known: HashSet<String>,
    /// Parents that are still to come, with their traces. A parent ends after its children, so it is exported last.
    awaited: HashMap<String, String>,
    /// The traces that show the agent at work, unlike that of a health check.
    of_agent: HashSet<String>,
    /// Some of its work has come in this turn.
    pub any: bool,
}

/// How far an episode has got.
#[derive(Default)]
pub struct Turns {
    /// The checkpoints so far.
    pub passed: usize,
    /// The agent has given an account of itself, so that stream has the episode's marks too.
    pub has_account: bool,
    /// The wait for spans has run out at some point.
    pub lacks_spans: bool,
}

impl OpenEpisode {
    pub fn new(opening: &Opening) -> Arc<Self> {
        Arc::new(Self {
            id: opening.id.clone(),
            runner: opening.runner.clone(),
            number: opening.number,
            token: opening.token,
            trace: opening.trace.clone(),
            late_calls: opening.late_calls,
            faults: Mutex::new(Schedule::new(opening.faults.clone().into(), opening.seed)),
            in_flight: watch::Sender::new(0),
            spans: watch::Sender::new(Spans { known: [opening.span.clone()].into(), ..Spans::default() }),
            turns: Mutex::default(),
        })
    }
}

impl Spans {
    pub fn add(&mut self, span: Span) {
        if span.is_of_agent() {
            self.any = true;
            self.of_agent.insert(span.trace_id.clone());
        }
        self.awaited.remove(&span.span_id);
        self.known.insert(span.span_id);
        self.awaited
            .extend(span.parent_id.filter(|parent| !self.known.contains(parent)).map(|parent| (parent, span.trace_id)));
    }

    /// Whether each of the agent's trees that has begun to arrive is there up to its root.
    pub fn are_whole(&self) -> bool {
        !self.awaited.values().any(|trace| self.of_agent.contains(trace))
    }
}
