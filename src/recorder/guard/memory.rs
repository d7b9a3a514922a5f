//! Keeps the masked records of the latest episodes, so that a guard need not read the log back.

use std::collections::BTreeMap;
use std::sync::Arc;

use hashlink::LruCache;
use parking_lot::Mutex;
use seamline_catalog::Catalog;
use seamline_core::record::{Attribution, Body, Entry, GuardOutcome, Origin};
use seamline_evidence::mask::Masked;

use super::{Circumstances, Held, Remembered, Writer};

/// Beyond this, an episode is forgotten.
const MAX_EPISODE_BYTES: usize = 32 << 20;
/// Beyond this, the episode that has been idle for longest is.
const MAX_BYTES: usize = 256 << 20;
/// What a record costs besides its text.
const OVERHEAD: usize = 256;
/// How many episodes are known to have been forgotten or stopped. It is far more than the conversations that are followed.
const MAX_CLOSED: usize = 65_536;

/// The records of all the relays of a process.
pub(crate) struct Memory {
    catalog: Mutex<Arc<Catalog>>,
    state: Mutex<State>,
}

/// One relay's way into a [`Memory`].
pub(crate) struct Remembering {
    pub memory: Arc<Memory>,
    pub writer: Arc<Writer>,
}

struct State {
    episodes: LruCache<String, Episode>,
    closed: LruCache<String, Closed>,
    listings: BTreeMap<String, Arc<Remembered>>,
    bytes: usize,
    count: u64,
}

#[derive(Default)]
struct Episode {
    records: Vec<Arc<Remembered>>,
    bytes: usize,
    has_model_traffic: bool,
}

/// Why nothing more is kept of an episode.
enum Closed {
    /// On a part of the facts, a true reply would look false.
    Forgotten,
    /// A guard stopped it, with this notice.
    Stopped(String),
}

impl Memory {
    pub(crate) fn new(catalog: Arc<Catalog>) -> Arc<Self> {
        let (episodes, closed) = (LruCache::new_unbounded(), LruCache::new(MAX_CLOSED));
        let state = State { episodes, closed, listings: BTreeMap::new(), bytes: 0, count: 0 };
        Arc::new(Self { catalog: catalog.into(), state: state.into() })
    }

    pub(crate) fn use_catalog(&self, catalog: Arc<Catalog>) {
        *self.catalog.lock() = catalog;
    }

    /// The notice with which a guard stopped `episode`, if one did.
    pub(crate) fn stop_notice(&self, episode: &str) -> Option<String> {
        match self.state.lock().closed.get(episode)? {
            Closed::Stopped(notice) => Some(notice.clone()),
            Closed::Forgotten => None,
        }
    }
}

impl Remembering {
    /// Keeps `masked`, which is `entry` as the log has it, if it can bear on a reply.
    pub(crate) fn add(&self, entry: &Entry<'_>, masked: &Masked) {
        let state = &mut *self.memory.state.lock();
        state.count += 1;
        let number = state.count;
        let remembered = || Arc::new(Remembered { writer: self.writer.clone(), number, entry: masked.clone() });
        let Some(episode) = entry.episode.as_deref() else { return };
        match &entry.body {
            Body::Tools(_) if self.writer.origin == Origin::Wire => {
                state.listings.insert(self.writer.name.clone(), remembered());
            }
            // The name may be given to another episode later.
            Body::End(_) => {
                state.forget(episode);
                state.closed.remove(episode);
            }
            Body::Guard(guard) if guard.outcome == GuardOutcome::Stopped => {
                state.forget(episode);
                state.closed.insert(episode.to_owned(), Closed::Stopped(guard.text.to_string()));
            }
            Body::Begin(_) | Body::Checkpoint(_) | Body::Replay(_) | Body::Gap(_) => {}
            // No conversation is part of a relay's leftover traffic.
            _ if entry.attributed_by == Some(Attribution::Source) || state.closed.get(episode).is_some() => {}
            _ => state.keep(episode, remembered()),
        }
    }

    /// The last reply of `conversation`, with its episode. `None` if some of that has been forgotten.
    pub(crate) fn held(&self, episode: &str, conversation: u64, circumstances: Circumstances) -> Option<Held> {
        let catalog = self.memory.catalog.lock().clone();
        let state = &mut *self.memory.state.lock();
        let records = state.episodes.get(episode)?.records.clone();
        let listings = state.listings.values().cloned().collect();
        Some(Held { relay: self.writer.name.clone(), conversation, circumstances, records, listings, catalog })
    }
}

impl State {
    fn keep(&mut self, name: &str, record: Arc<Remembered>) {
        let bytes = record.entry.as_str().len() + OVERHEAD;
        let (name, mut episode) = self.episodes.remove_entry(name).unwrap_or_else(|| (name.into(), Episode::default()));
        episode.has_model_traffic |= record.writer.origin == Origin::Model;
        episode.records.push(record);
        episode.bytes += bytes;
        self.bytes += bytes;
        if episode.bytes > MAX_EPISODE_BYTES {
            self.give_up(name, &episode);
        } else {
            self.episodes.insert(name, episode);
        }
        while self.bytes > MAX_BYTES
            && let Some((name, idle)) = self.episodes.remove_lru()
        {
            self.give_up(name, &idle);
        }
    }

    fn give_up(&mut self, name: String, episode: &Episode) {
        self.bytes -= episode.bytes;
        if episode.has_model_traffic {
            self.closed.insert(name, Closed::Forgotten);
        }
    }

    fn forget(&mut self, name: &str) {
        self.bytes -= self.episodes.remove(name).map_or(0, |episode| episode.bytes);
    }
}

#[cfg(test)]
mod tests {
    use seamline_core::record::{End, Message};
    use seamline_evidence::keys::MaskKey;
    use seamline_evidence::mask::{Masker, Rules};

    use super::*;

    #[test]
    fn an_episode_that_outgrows_its_room_is_never_shown_in_part() {
        let masker = Masker::new(MaskKey::new("key"), Rules::default());
        let writer = Arc::new(Writer { name: "llm".into(), origin: Origin::Model, mask_view: masker.mask_view() });
        let relay = Remembering { memory: Memory::new(Arc::default()), writer };
        let content = serde_json::value::to_raw_value(&" ".repeat(MAX_EPISODE_BYTES / 1000)).unwrap();
        let said = |episode| Entry::marked(episode, Body::Output(Message::new(&content)));
        let masked = masker.mask(&said("any"));
        let circumstances = Circumstances { offers_tools: true, can_ask_again: true };
        let remembered = |episode| relay.held(episode, 1, circumstances).map(|held| held.records.len());

        relay.add(&said("short"), &masked);
        for _ in 0..1001 {
            relay.add(&said("long"), &masked);
        }
        assert_eq!((remembered("short"), remembered("long")), (Some(1), None));

        relay.add(&Entry::marked("long", Body::End(End::default())), &masked);
        relay.add(&said("long"), &masked);
        assert_eq!(remembered("long"), Some(1));
    }
}
