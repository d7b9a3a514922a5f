//! Remembers what stretches of requests held, by a digest of their bytes.
//!
//! A client sends its whole history with each request, so nearly all of one has been read before. A *stretch* is a
//! system prompt, a list of tools, or a run of messages that means the same wherever it stands, such as some calls with
//! their results. No text is kept.

use std::sync::Arc;

use aws_lc_rs::aead::{AES_128_GCM, Aad, LessSafeKey, Nonce, UnboundKey};
use hashlink::LruCache;
use parking_lot::Mutex;

use crate::model::history::Entry;
use crate::table::Key;

const MOST_STRETCHES: usize = 32_768;
/// A stretch with more steps than this is read each time.
const MOST_ENTRIES: usize = 64;
/// A stretch is looked up by its place and so many of its first bytes, since its end is not known yet.
const CLUE_BYTES: usize = 128;
/// Conversations that run side by side often have stretches with one clue. So many of their lengths are tried.
const MOST_LENGTHS: usize = 32;

/// Stands for the bytes of a stretch.
pub(in crate::model) type Digest = [u8; 16];

/// The stretches that one relay has read lately.
pub(in crate::model) struct Repeats {
    key: LessSafeKey,
    /// For each clue, the lengths of its stretches, the latest first.
    lengths: Mutex<LruCache<Key, Arc<[usize]>>>,
    stretches: Mutex<LruCache<(Key, Digest), Arc<Stretch>>>,
}

/// What reading some bytes added to a request.
pub(super) struct Stretch {
    pub length: usize,
    pub digest: Digest,
    pub messages: usize,
    pub entries: Vec<Entry>,
    /// Tools had been offered before it. Calls are then also looked for in text.
    pub follows_tools: bool,
    pub has_tools: bool,
    /// It holds instructions, tools, or a message that is not understood.
    pub has_setting: bool,
}

impl Stretch {
    /// Whether `text` ends as a stretch must. A number could be the start of a longer one.
    pub(super) fn may_be(text: &str) -> bool {
        text.ends_with(['}', ']', '"'])
    }
}

impl Default for Repeats {
    fn default() -> Self {
        let mut secret = [0; 16];
        getrandom::fill(&mut secret).expect("the system has a random generator");
        let key = LessSafeKey::new(UnboundKey::new(&AES_128_GCM, &secret).expect("the key has 128 bits"));
        Self { key, lengths: LruCache::new(MOST_STRETCHES).into(), stretches: LruCache::new(MOST_STRETCHES).into() }
    }
}

impl Repeats {
    /// What the stretch that `rest` begins with is filed under. `place` is its member's name, or its first message's index.
    pub(super) fn clue(place: impl std::hash::Hash, rest: &str) -> Key {
        Key::of((place, &rest.as_bytes()[..rest.len().min(CLUE_BYTES)]))
    }

    /// The stretch that `rest` begins with, if those very bytes have been read before.
    pub(super) fn find(&self, clue: Key, rest: &str) -> Option<Arc<Stretch>> {
        let lengths = self.lengths.lock().get(&clue)?.clone();
        let mut starts = lengths.iter().filter_map(|&length| rest.get(..length)).filter(|start| Stretch::may_be(start));
        starts.find_map(|start| {
            let digest = self.digest(start);
            self.stretches.lock().get(&(clue, digest)).cloned()
        })
    }

    pub(super) fn remember(&self, clue: Key, stretch: Stretch) {
        if stretch.entries.len() > MOST_ENTRIES {
            return;
        }
        let mut lengths = self.lengths.lock();
        let known = lengths.remove(&clue).unwrap_or_default();
        let others = known.iter().copied().filter(|&length| length != stretch.length);
        lengths.insert(clue, [stretch.length].into_iter().chain(others).take(MOST_LENGTHS).collect());
        self.stretches.lock().insert((clue, stretch.digest), Arc::new(stretch));
    }

    /// GMAC, which processors compute at many gigabytes a second. Neither its key nor a tag ever leaves the process, so
    /// one nonce serves, and an agent cannot hide a message behind another's digest.
    pub(super) fn digest(&self, text: &str) -> Digest {
        let tag = self.key.seal_in_place_separate_tag(Nonce::assume_unique_for_key([0; 12]), Aad::from(text), &mut []);
        *tag.expect("no body is too long for it").as_ref().first_chunk().expect("a tag has 16 bytes")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stretches_that_begin_alike_are_each_found_by_all_their_bytes() {
        let repeats = Repeats::default();
        let text = |ending: &str| format!("\"{}{ending}\"", "same ".repeat(CLUE_BYTES));
        let clue = Repeats::clue(0, &text(""));
        for (messages, text) in ["a", "b", "longer"].map(text).iter().enumerate() {
            let (length, digest, entries) = (text.len(), repeats.digest(text), Vec::new());
            let (follows_tools, has_tools, has_setting) = Default::default();
            repeats
                .remember(clue, Stretch { length, digest, messages, entries, follows_tools, has_tools, has_setting });
        }
        let find = |ending| repeats.find(clue, &(text(ending) + ",\"more\"]")).map(|stretch| stretch.messages);
        assert_eq!(["a", "b", "longer", "c", ""].map(find), [Some(0), Some(1), Some(2), None, None]);
    }
}
