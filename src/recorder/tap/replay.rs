//! A tap as the way from its relay to the process's cassette.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use parking_lot::Mutex;
use seamline_core::record::{Body, Replay};
use seamline_proxies::observer::Context;
use seamline_proxies::replay::{Lookup, Recordings, Request};
use seamline_replay::{Asker, Circumstances, Replayer};

use super::{LaunchedTap, convert};
use crate::config::Protocol;

const MOST_LOGGED: usize = 20;

struct TapRecordings {
    source: LaunchedTap,
    replayer: Arc<Replayer>,
    is_for_tool: bool,
    /// The inexact matches that have been logged. A verdict lists those of an episode that was begun.
    logged: Mutex<HashSet<String>>,
}

impl LaunchedTap {
    /// What its relay asks for replies. `None` if the relay has nothing to record or replay.
    pub(crate) fn recordings(self, replayer: Option<&Arc<Replayer>>) -> Option<Arc<dyn Recordings>> {
        let is_for_tool = self.tap.role.protocol != Protocol::Model;
        let replayer = replayer.filter(|replayer| replayer.has_use_for(is_for_tool))?.clone();
        Some(Arc::new(TapRecordings { source: self, replayer, is_for_tool, logged: Mutex::default() }))
    }
}

impl TapRecordings {
    fn log(&self, lookup: &Lookup) {
        match lookup {
            Lookup::Miss(why) => tracing::warn!("REPLAY.MISS: {why}"),
            Lookup::Recorded(_, Some(Replay { notes, .. })) => {
                let mut logged = self.logged.lock();
                for note in notes {
                    if logged.len() < MOST_LOGGED && logged.insert(note.clone()) {
                        tracing::warn!("an inexact match: {note}");
                    }
                }
            }
            _ => {}
        }
    }
}

impl Recordings for TapRecordings {
    fn look_up(&self, context: &Context<'_>, request: &Request<'_>) -> Lookup {
        let tap = &self.source.tap;
        let address = tap.address(convert::clues(&self.source.labelled(*context)), None);
        let open_episode = address.open_episode.as_deref();
        let asker = Asker {
            // An episode that only stands in for a trace or a process has another name in each run.
            episode: if address.by.is_named() { &address.episode } else { "" },
            has_met_fault: open_episode.is_some_and(|episode| episode.has_met_fault.load(Ordering::Relaxed)),
            relay: tap.name(),
            is_for_tool: self.is_for_tool,
            circumstances: Circumstances::now(),
            masker: tap.journal.masker(),
        };
        let lookup = self.replayer.look_up(&asker, request);
        if open_episode.is_none() {
            self.log(&lookup);
        }
        lookup
    }

    fn note(&self, context: &Context<'_>, replay: Replay) {
        self.source.tap.note(&self.source.labelled(*context), Body::Replay(replay));
    }

    fn is_offline(&self) -> bool {
        self.replayer.is_offline(self.is_for_tool)
    }
}
