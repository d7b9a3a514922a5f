//! One episode's use of its recorded entries: which one a request gets, and which are left.

use std::cmp::Reverse;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use seamline_core::json::Json;
use seamline_evidence::mask::Masker;
use seamline_proxies::replay::{Caveat, Reply};

use crate::compare::{Change, ChangeKind, Comparison, Difference};
use crate::entry::{Asked, Entry, Track};
use crate::{carry, explain};

/// How many of the nearest entries are compared in depth. This keeps a miss quick.
const MOST_COMPARED: usize = 256;

/// The state of one episode.
#[derive(Default)]
pub(crate) struct Playback {
    /// Its own entries in the cassette.
    pub own: Track,
    /// The entries of the same scenario with no fault.
    pub clean: Track,
    /// What it has asked and been given in this run. A place is empty until the reply has ended.
    pub played: Vec<Option<Arc<Entry>>>,
    /// The addresses of the entries that it has been given.
    used: FxHashSet<usize>,
    /// The values that have changed so far. A later reply may have one that its own request does not.
    learned: Vec<Change>,
    /// The texts of the requests that it has been given entries for.
    seen: FxHashSet<Arc<str>>,
}

/// The entry that a request gets.
pub(crate) struct Match {
    pub entry: Arc<Entry>,
    /// Its reply, with the new values in it.
    pub reply: Reply,
    pub changes: Vec<Change>,
}

impl Playback {
    pub(crate) fn new(own: Track, clean: Track) -> Self {
        Self { own, clean, ..Self::default() }
    }

    /// Gives `asked` one of `entries`, and uses that up. If a live request `may_follow`, it must be valid after the reply.
    pub(crate) fn take(&mut self, asked: &Asked, entries: &[&Arc<Entry>], may_follow: bool) -> Option<Match> {
        let found = self.find(asked, entries, may_follow)?;
        self.used.insert(address(&found.entry));
        self.seen.extend(asked.values().cloned());
        for change in found.changes.iter().filter(|change| change.can_be_carried() || is_of_time(change)) {
            self.learned.retain(|known| (&known.kind, &known.old) != (&change.kind, &change.old));
            self.learned.push(change.clone());
        }
        Some(found)
    }

    /// Says why `asked` gets none of `entries`.
    pub(crate) fn why_not(&self, asked: &Asked, entries: &[&Arc<Entry>], masker: &Masker) -> String {
        let same = entries.iter().filter(|entry| self.compare(entry, asked).is_ok()).take(MOST_COMPARED);
        let (used, unused): (Vec<&&Arc<Entry>>, Vec<_>) = same.partition(|entry| self.is_used(entry));
        if let Some(entry) = unused.first()
            && let Ok(changes) = self.compare(entry, asked)
            && let Err(why) = self.carry(entry, asked, &changes)
        {
            return format!("The recorded reply {}.", masker.text(&why));
        }
        match (used.len(), unused.len()) {
            (0, 0) => {}
            (0, _) => return "It was recorded for another caller.".to_owned(),
            (1, _) => return "It was recorded once, and that reply is used up.".to_owned(),
            (count, _) => return format!("It was recorded {count} times, and those replies are used up."),
        }
        let nearest = self.nearest_first(asked, entries).into_iter().find_map(|entry| self.compare(entry, asked).err());
        nearest.map(|difference| explain::difference(&difference, masker)).unwrap_or_default()
    }

    pub(crate) fn unused(&self) -> impl Iterator<Item = &Arc<Entry>> {
        self.own.iter().filter(|entry| entry.asked.is_work() && !self.is_used(entry))
    }

    fn find(&self, asked: &Asked, entries: &[&Arc<Entry>], may_follow: bool) -> Option<Match> {
        // If the request's credential is one that was recorded, the replies to other callers are not for it.
        let holder = &asked.heading.holder;
        let is_known = entries.iter().any(|entry| entry.asked.heading.holder == *holder);
        let mut entries = entries.to_vec();
        entries.retain(|entry| !is_known || entry.asked.heading.holder == *holder);

        if let Some(entry) = self.next_of_the_same(asked, &entries) {
            let reply = self.carry(entry, asked, &[]).ok()?;
            return Some(Match { entry: entry.clone(), reply, changes: Vec::new() });
        }
        // A request that is made once too often must not take the reply to its twin with another id.
        let is_repeated = entries.iter().any(|entry| entry.asked.is_same(asked));
        entries.retain(|entry| !self.is_used(entry) && has_same_lengths(&entry.asked, asked));
        self.nearest_first(asked, &entries).into_iter().take(MOST_COMPARED).find_map(|entry| {
            let changes = self.compare(entry, asked).ok()?;
            let breaks_signature = may_follow && entry.reply.caveat == Some(Caveat::Signed) && !changes.is_empty();
            if breaks_signature || is_repeated && changes.iter().any(|change| change.kind == ChangeKind::Id) {
                return None;
            }
            Some(Match { entry: entry.clone(), reply: self.carry(entry, asked, &changes).ok()?, changes })
        })
    }

    /// The unused entry with the very same request that is due.
    ///
    /// A tool's answer depends on the calls before it, as a balance does on a payment. So it is the one that has most of
    /// the calls made so far before it, and most of the others after it.
    fn next_of_the_same<'e>(&self, asked: &Asked, entries: &[&'e Arc<Entry>]) -> Option<&'e Arc<Entry>> {
        let mut best: Option<(isize, &Arc<Entry>)> = None;
        let mut fit = 0;
        for &entry in entries {
            match (entry.asked.is_same(asked), self.is_used(entry)) {
                (true, false) if best.is_none_or(|(best, _)| fit > best) => best = Some((fit, entry)),
                (false, is_used) if asked.heading.is_for_tool => fit += if is_used { 1 } else { -1 },
                _ => {}
            }
        }
        best.map(|(_, entry)| entry)
    }

    fn nearest_first<'e>(&self, asked: &Asked, entries: &[&'e Arc<Entry>]) -> Vec<&'e Arc<Entry>> {
        let mut entries = entries.to_vec();
        entries.sort_by_cached_key(|entry| {
            let is_other_call = entry.asked.heading.title != asked.heading.title;
            let lengths = entry.asked.values().count().abs_diff(asked.values().count());
            (is_other_call, Reverse(entry.asked.shared_with(asked)), lengths, self.is_used(entry))
        });
        entries
    }

    fn compare(&self, entry: &Entry, asked: &Asked) -> Result<Vec<Change>, Box<Difference>> {
        Comparison::new(&entry.asked, asked, &self.learned, &|id| self.find_call(id, asked)).run()
    }

    fn carry(&self, entry: &Entry, asked: &Asked, changes: &[Change]) -> Result<Reply, String> {
        // An id that this very request still has was not renamed for it, whatever another conversation has shown.
        let learned =
            self.learned.iter().rev().filter(|known| known.kind != ChangeKind::Id || !asked.has_text(&known.old));
        let changes: Vec<_> = changes.iter().chain(learned).cloned().collect();
        let seen: Vec<_> = if changes.is_empty() { Vec::new() } else { asked.values().chain(&self.seen).collect() };
        carry::reply(entry, &changes, &seen)
    }

    /// The call with this `id`: in the request, or in an earlier reply if the provider keeps the history.
    fn find_call(&self, id: &str, asked: &Asked) -> Option<Json> {
        let replies = self.own.iter().chain(&self.clean).map(|entry| &entry.reply);
        let replies = replies.filter_map(|reply| reply.whole.as_deref().or(str::from_utf8(&reply.body).ok()));
        let mut texts = asked.values().map(|value| &**value).chain(replies).filter(|text| text.contains(id));
        texts.find_map(|text| call_in(&Json::parse(text)?, id).cloned())
    }

    fn is_used(&self, entry: &Arc<Entry>) -> bool {
        self.used.contains(&address(entry))
    }
}

fn address(entry: &Arc<Entry>) -> usize {
    Arc::as_ptr(entry).addr()
}

fn is_of_time(change: &Change) -> bool {
    matches!(change.kind, ChangeKind::Time { .. })
}

fn has_same_lengths(one: &Asked, other: &Asked) -> bool {
    one.values().count() == other.values().count()
}

fn call_in<'a>(value: &'a Json, id: &str) -> Option<&'a Json> {
    let has_id = ["id", "call_id"].iter().any(|key| value.get(key).and_then(Json::as_str) == Some(id));
    if has_id && (value.get("name").is_some() || value.get("function").is_some()) {
        return Some(value);
    }
    value.items().iter().chain(value.members().map(|(_, member)| member)).find_map(|inner| call_in(inner, id))
}
