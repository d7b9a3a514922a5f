//! Follows conversations from one request to the next, so that each message and each result is reported once.
//!
//! Most clients send no key for a conversation. They send its whole history each time, so a request is compared with the
//! *threads* that have been seen: each is the history of one request, and the reply to it. A request that goes on from
//! a thread's end takes its place. One that goes on from an earlier point, as a retry or a subagent may, starts another.

mod entry;
mod fit;

use std::collections::{HashMap, VecDeque};

use hashlink::LruCache;
use parking_lot::Mutex;

pub(super) use self::entry::Entry;
use self::fit::Fit;
use super::observer::Conversation;
use crate::table::Key;

/// Beyond either of these limits, the thread that has been idle for longest is forgotten.
const MAX_THREADS: usize = 4096;
const MAX_ENTRIES: usize = 1_000_000;
/// How many prompts and lists of tools are remembered as reported.
const MAX_REPORTED: usize = 65_536;
/// Without an episode, an anchor less sure than this may be another user's, such as a reply of "Done".
const SURE_ANCHOR: usize = 3;

/// The conversations that the model relays of one process have seen.
pub struct Conversations {
    threads: Mutex<Threads>,
    reported: Mutex<LruCache<Key, ()>>,
}

#[derive(Default)]
struct Threads {
    /// The one that was used last is at the back.
    list: VecDeque<Thread>,
    entries: usize,
    requests: u64,
    conversations: u64,
}

struct Thread {
    /// The number of the request that made it what it is.
    request: u64,
    sender: Sender,
    conversation: Conversation,
    entries: Vec<Entry>,
    state: State,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Asked,
    Answered,
    /// The agent got no reply, or not all of one.
    Failed,
}

/// Whom a request is from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Sender {
    /// `None` where each conversation is an episode of its own.
    pub episode: Option<Key>,
    pub subagent: Option<Key>,
}

/// Where a request stands among the conversations.
pub(super) struct Placed {
    /// The number by which its reply finds its thread.
    pub request: u64,
    pub conversation: Conversation,
    /// The request's own entries, with what is known of them.
    pub entries: Vec<Entry>,
    /// For each of them, whether it has been reported.
    pub is_known: Vec<bool>,
    /// How many of them come before the point that the conversation had reached.
    pub reach: usize,
    /// The reply before it broke off, so the agent may have got calls from it that were not reported.
    pub follows_failure: bool,
    /// The stored history that it names was found.
    pub has_stored_history: bool,
}

impl Default for Conversations {
    fn default() -> Self {
        Self { threads: Mutex::default(), reported: Mutex::new(LruCache::new(MAX_REPORTED)) }
    }
}

impl Conversations {
    /// Places a request whose history is what the provider keeps as `stored`, and then `own`.
    pub(super) fn place(
        &self,
        sender: Sender,
        stored: Option<Key>,
        own: Vec<Entry>,
        traceparent: Option<&str>,
    ) -> Placed {
        let threads = &mut *self.threads.lock();
        let mut entries = stored.and_then(|name| threads.stored_history(sender, name)).unwrap_or_default();
        let own_start = entries.len();
        entries.extend(own);

        let mut is_known = vec![false; entries.len()];
        let (mut conversation, mut reach, mut follows_failure) = (None, 0, false);
        if let Some((place, fit)) = threads.best_fit(sender, &entries, own_start > 0) {
            let thread = &threads.list[place];
            let goes_on = thread.goes_on_with(sender, &entries, fit);
            if goes_on || sender.episode.is_some() {
                fit.apply(&thread.entries, &mut entries, &mut is_known);
                reach = fit.reach;
            }
            if goes_on {
                conversation = Some(thread.conversation.clone());
                follows_failure = fit.is_at_end && thread.state == State::Failed;
                if fit.is_at_end && thread.state != State::Asked {
                    threads.remove(place);
                }
            }
        }
        threads.find_moved_calls(sender, &mut entries, &mut is_known);

        let conversation = conversation.unwrap_or_else(|| {
            threads.conversations += 1;
            Conversation { number: threads.conversations, traceparent: traceparent.map(Into::into) }
        });
        threads.requests += 1;
        let placed = Placed {
            request: threads.requests,
            conversation: conversation.clone(),
            entries: entries[own_start..].to_vec(),
            is_known: is_known.split_off(own_start),
            reach: reach.saturating_sub(own_start),
            follows_failure,
            has_stored_history: own_start > 0,
        };
        threads.push(Thread { request: placed.request, sender, conversation, entries, state: State::Asked });
        placed
    }

    /// Adds the reply to the thread of `request`. The provider may keep the history so far under the names `stored_as`.
    pub(super) fn add_reply(&self, request: u64, reply: Vec<Entry>, stored_as: Vec<Key>, is_whole: bool) {
        let threads = &mut *self.threads.lock();
        let place = threads.list.iter().rposition(|thread| thread.request == request);
        let Some(mut thread) = place.and_then(|place| threads.remove(place)) else { return };
        thread.entries.extend(reply.into_iter().map(Entry::into_reply));
        if let Some(last) = thread.entries.last_mut() {
            last.stored_as.extend(stored_as);
        }
        thread.state = if is_whole { State::Answered } else { State::Failed };
        threads.push(thread);
    }

    /// The latest call with this id in the history of `request`.
    pub(super) fn find_call(&self, request: u64, id: Key) -> Option<Entry> {
        let threads = self.threads.lock();
        let thread = threads.list.iter().rfind(|thread| thread.request == request)?;
        thread.entries.iter().rfind(|entry| entry.id == Some(id)).cloned()
    }

    /// Whether `key` has been given to [`is_new`](Self::is_new).
    pub(super) fn has_seen(&self, key: Key) -> bool {
        self.reported.lock().get(&key).is_some()
    }

    /// Whether `key` is given for the first time.
    pub(super) fn is_new(&self, key: Key) -> bool {
        self.reported.lock().insert(key, ()).is_none()
    }
}

impl Threads {
    /// The threads that a request of `sender` may go on from, with their places. The latest comes first.
    fn of(&self, sender: Sender) -> impl Iterator<Item = (usize, &Thread)> {
        self.list.iter().enumerate().rev().filter(move |(_, thread)| thread.sender.episode == sender.episode)
    }

    fn stored_history(&self, sender: Sender, name: Key) -> Option<Vec<Entry>> {
        self.of(sender).find_map(|(_, thread)| {
            let last = thread.entries.iter().rposition(|entry| entry.stored_as.contains(&name))?;
            Some(thread.entries[..=last].to_vec())
        })
    }

    /// The place of the thread that explains most of `request`. `is_intact` says that nothing can have rewritten it.
    fn best_fit(&self, sender: Sender, request: &[Entry], is_intact: bool) -> Option<(usize, Fit)> {
        let best = |fit_of: &dyn Fn(&[Entry]) -> Fit| {
            let fits = self.of(sender).map(|(place, thread)| (place, fit_of(&thread.entries)));
            fits.filter(|(_, fit)| fit.reach > 0).max_by_key(|&(place, fit)| {
                let thread = &self.list[place];
                let is_free = fit.is_at_end && thread.state != State::Asked;
                (fit.reach, thread.sender == sender, fit.likeness, is_free, place)
            })
        };
        let from_start = best(&|known| Fit::from_start(known, request));
        let explained = from_start.map_or(0, |(_, fit)| fit.reach);
        if is_intact || request[explained..].iter().all(|entry| entry.is_input) {
            return from_start;
        }
        best(&|known| {
            let fit = Fit::from_start(known, request);
            let is_sure = |anchored: &Fit| sender.episode.is_some() || anchored.likeness >= SURE_ANCHOR;
            fit.by_anchor(known, request).filter(is_sure).unwrap_or(fit)
        })
    }

    /// Looks up the calls that are still unknown, since an agent may copy a call from one conversation to another.
    fn find_moved_calls(&self, sender: Sender, entries: &mut [Entry], is_known: &mut [bool]) {
        let is_unknown_call = |&place: &usize| !is_known[place] && entries[place].call.is_some();
        let unknown: Vec<usize> = (0..entries.len()).filter(is_unknown_call).collect();
        if unknown.is_empty() {
            return;
        }
        let others = self.of(sender).filter(|_| sender.episode.is_some());
        let seen = entries.iter().rev().chain(others.flat_map(|(_, thread)| thread.entries.iter().rev()));
        let mut calls = HashMap::new();
        for entry in seen.filter(|entry| entry.is_reply && entry.call.is_some()) {
            calls.entry((entry.id, Some(entry.content))).or_insert(entry);
            calls.entry((entry.id, None)).or_insert(entry);
        }
        let twin_of = |place: usize| Some((place, (*calls.get(&entries[place].sure_clue()?)?).clone()));
        let twins: Vec<_> = unknown.into_iter().filter_map(twin_of).collect();
        for (place, twin) in twins {
            entries[place].adopt(&twin);
            is_known[place] = true;
        }
    }

    fn remove(&mut self, place: usize) -> Option<Thread> {
        self.list.remove(place).inspect(|thread| self.entries -= thread.entries.len())
    }

    fn push(&mut self, thread: Thread) {
        self.entries += thread.entries.len();
        self.list.push_back(thread);
        while self.list.len() > MAX_THREADS || self.entries > MAX_ENTRIES {
            self.remove(0);
        }
    }
}

impl Thread {
    /// Whether a request with this fit is part of the same conversation. Many conversations begin with the same words.
    fn goes_on_with(&self, sender: Sender, request: &[Entry], fit: Fit) -> bool {
        let shares_a_reply = fit.is_anchored() || self.entries[..fit.shared].iter().any(|entry| entry.is_reply);
        let rewrites_the_reply = self.entries.get(fit.shared).is_some_and(|entry| entry.is_reply)
            && request.get(fit.shared).is_some_and(|entry| !entry.is_input);
        let starts_over = fit.shared == request.len() && sender.episode.is_some();
        let tries_again = self.state == State::Failed && (fit.shared == request.len() || fit.is_at_end);
        self.sender == sender && (shares_a_reply || rewrites_the_reply || starts_over || tries_again)
    }
}
