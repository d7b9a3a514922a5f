//! What the sources of one process share about an open episode.

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::watch;

use super::faults::Schedule;
use super::mark::Opening;

/// An episode between its `begin` and its `end`.
pub struct Live {
    pub id: String,
    /// The process that began it.
    pub runner: String,
    /// The SHA-256 of the token that was issued for it.
    pub token: Option<[u8; 32]>,
    /// The trace id that was issued for it.
    pub trace: String,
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
    /// Parents that are still to come. A parent ends after its children, so it is exported last.
    awaited: HashSet<String>,
    /// Some have come in this turn.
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

impl Live {
    pub fn new(opening: &Opening) -> Arc<Self> {
        Arc::new(Self {
            id: opening.id.clone(),
            runner: opening.runner.clone(),
            token: opening.token,
            trace: opening.trace.clone(),
            faults: Mutex::new(Schedule::new(opening.faults.clone().into(), opening.seed)),
            in_flight: watch::Sender::new(0),
            spans: watch::Sender::new(Spans { known: [opening.span.clone()].into(), ..Spans::default() }),
            turns: Mutex::default(),
        })
    }
}

impl Spans {
    pub fn add(&mut self, span: &str, parent: Option<&str>) {
        self.any = true;
        self.awaited.remove(span);
        self.known.insert(span.to_owned());
        self.awaited.extend(parent.filter(|parent| !self.known.contains(*parent)).map(str::to_owned));
    }

    /// Whether every tree that has begun to arrive is there up to its root.
    pub fn are_whole(&self) -> bool {
        self.awaited.is_empty()
    }
}
