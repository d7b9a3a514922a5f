//! Takes episodes out of the index, so that a reader that runs for weeks holds only those that are open.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use super::{EpisodeIndex, SliceRef};

/// How many names of judged episodes and their traces are remembered.
const MOST_REMEMBERED: usize = 8192;

/// The latest episodes to have had their verdict. A straggling span or call of theirs must not start a new episode.
#[derive(Default)]
pub(super) struct RecentlyJudged {
    names: HashSet<Arc<str>>,
    oldest_first: VecDeque<Arc<str>>,
}

impl EpisodeIndex {
    /// Forgets episodes that have had their verdict. It gives their slices, whose records need not be kept any longer.
    pub fn forget_judged(&mut self, ids: &[&str]) -> Vec<SliceRef> {
        let mut removed = Vec::new();
        for id in ids {
            for name in self.remove_episode(id, &mut removed) {
                self.recently_judged.insert(name);
            }
        }
        self.drop_stale_calls(&removed);
        removed
    }

    /// Forgets what has had no record since the last call of this, unless it is an episode that was begun and is open.
    /// With `keep_episodes`, only traffic that makes no episode goes, such as the traces of a web server.
    pub fn forget_idle(&mut self, keep_episodes: bool) -> Vec<SliceRef> {
        let mut idle = Vec::new();
        for id in self.episodes.keys().filter(|id| !self.is_absorbed(id)) {
            let slices = self.slices(id);
            let is_open = slices.iter().any(|view| view.slice.begun && !view.slice.ended && view.stream.is_live());
            let is_episode = slices.iter().any(|view| view.slice.substantive);
            // A gap or a dispute must still count if the episode that it names has traffic later.
            let has_doubt = slices.iter().any(|view| view.slice.gap.is_some() || view.slice.disputed.is_some());
            let is_wanted = is_open || keep_episodes && (is_episode || has_doubt);
            // Readings of the state never end, and the calls that explain them are forgotten.
            if !is_wanted && slices.iter().all(|view| view.slice.idle || view.slice.is_readings) {
                idle.push(id.clone());
            }
        }
        let mut removed = Vec::new();
        for id in idle {
            self.remove_episode(&id, &mut removed);
        }
        self.drop_stale_calls(&removed);
        for stream in &mut self.streams {
            for slice in stream.slices.values_mut() {
                slice.idle = true;
            }
        }
        removed
    }

    /// Removes an episode with the traces that it absorbs, and gives the names of all of these.
    fn remove_episode(&mut self, id: &str, removed: &mut Vec<SliceRef>) -> Vec<Arc<str>> {
        let mut names = vec![Arc::from(id)];
        for trace in self.remove_slices(id, removed) {
            let is_absorbed = self.is_absorbed(&trace);
            let Some(trace_use) = self.traces.get_mut(&trace) else { continue };
            trace_use.mentions -= 1;
            if trace_use.mentions > 0 {
                continue;
            }
            self.traces.remove(&trace);
            if is_absorbed {
                self.remove_slices(&trace, removed);
                names.push(trace);
            }
        }
        names
    }

    /// Removes the slices that stand under `id`, and gives their traces as often as those were counted.
    fn remove_slices(&mut self, id: &str, removed: &mut Vec<SliceRef>) -> Vec<Arc<str>> {
        let mut traces = Vec::new();
        for at in self.episodes.remove(id).unwrap_or_default() {
            if let Some(mut slice) = self.streams[at.stream].remove_slice(at.slice) {
                slice.traces.truncate(slice.sealed_traces);
                traces.append(&mut slice.traces);
            }
            removed.push(at);
        }
        traces
    }

    fn drop_stale_calls(&mut self, removed: &[SliceRef]) {
        for stream in removed.iter().map(|at| at.stream).collect::<HashSet<_>>() {
            self.streams[stream].drop_stale_calls();
        }
    }
}

impl RecentlyJudged {
    pub(super) fn contains(&self, name: &str) -> bool {
        self.names.contains(name)
    }

    pub(super) fn remove(&mut self, name: &str) {
        if self.names.remove(name) {
            self.oldest_first.retain(|known| **known != *name);
        }
    }

    fn insert(&mut self, name: Arc<str>) {
        if self.names.insert(name.clone()) {
            self.oldest_first.push_back(name);
        }
        if self.oldest_first.len() > MOST_REMEMBERED
            && let Some(oldest) = self.oldest_first.pop_front()
        {
            self.names.remove(&oldest);
        }
    }
}
