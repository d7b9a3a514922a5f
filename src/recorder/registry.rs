//! The episodes that this process has been told of, and the attribution of traffic to them.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::RwLock;
use seamline_core::record::Attribution;
use seamline_proxies::observer::Labels;

use super::episode::OpenEpisode;

/// How many ended episodes are remembered, so that their stragglers are known as such.
const REMEMBERED: usize = 4096;
/// For how long after an episode a call that names none, with none open, is taken to be late work of it.
const AFTERMATH: Duration = Duration::from_secs(30);

/// Shared by all the sources of a process.
#[derive(Default)]
pub struct EpisodeRegistry(RwLock<Known>);

#[derive(Default)]
struct Known {
    open: BTreeMap<String, Arc<OpenEpisode>>,
    ended: VecDeque<Arc<OpenEpisode>>,
    last_end: Option<Instant>,
    by_id: HashMap<String, Arc<OpenEpisode>>,
    /// `None` for what several episodes have used at once.
    by_token: HashMap<[u8; 32], Option<Arc<OpenEpisode>>>,
    by_trace: HashMap<String, Option<Arc<OpenEpisode>>>,
}

/// What a piece of traffic says about where it belongs.
#[derive(Default, Clone, Copy)]
pub struct Clues<'a> {
    /// The SHA-256 of its token.
    pub token: Option<&'a [u8; 32]>,
    pub trace: Option<&'a str>,
    pub labels: Labels<'a>,
    pub attribute: Option<&'a str>,
    /// It is telemetry, which is sent in batches and so is often late through no fault of the agent.
    pub batched: bool,
    /// By the rules of HTTP it changes nothing, as a health check does not.
    pub harmless: bool,
}

/// Where a piece of traffic belongs.
#[derive(Default)]
pub struct Placed<'a> {
    /// `None` if nothing names one.
    pub episode: Option<(Cow<'a, str>, Attribution)>,
    /// That episode, if it is open.
    pub live: Option<Arc<OpenEpisode>>,
    /// The episodes whose evidence it puts in doubt.
    pub disputed: Vec<String>,
}

impl EpisodeRegistry {
    /// Makes `live` the episode of all that bears its id, its token or its trace.
    pub fn open(&self, live: &Arc<OpenEpisode>) {
        let known = &mut *self.0.write();
        known.open.insert(live.id.clone(), live.clone());
        known.by_id.insert(live.id.clone(), live.clone());
        known.by_trace.insert(live.trace.clone(), Some(live.clone()));
        if let Some(token) = live.token {
            // An issuer may hand out one token again and again, and then it names no episode.
            known.by_token.entry(token).and_modify(|owner| *owner = None).or_insert_with(|| Some(live.clone()));
        }
    }

    /// Takes an episode off the board. Only the first call gets it.
    pub fn end(&self, id: &str) -> Option<Arc<OpenEpisode>> {
        let known = &mut *self.0.write();
        let live = known.open.remove(id)?;
        known.last_end = Some(Instant::now());
        known.ended.push_back(live.clone());
        if known.ended.len() >= 2 * REMEMBERED {
            known.forget_oldest();
        }
        Some(live)
    }

    /// The open episode called `id`.
    pub fn get(&self, id: &str) -> Option<Arc<OpenEpisode>> {
        self.0.read().open.get(id).cloned()
    }

    pub fn all_open(&self) -> Vec<Arc<OpenEpisode>> {
        self.0.read().open.values().cloned().collect()
    }

    pub fn place<'a>(&self, clues: Clues<'a>) -> Placed<'a> {
        let known = self.0.read();
        let placed = known.place(clues);
        if let (Some(live), Some(trace)) = (&placed.live, clues.trace)
            && known.is_news(trace, live)
        {
            drop(known);
            let known = &mut *self.0.write();
            let is_taken =
                matches!(known.by_trace.get(trace), Some(Some(owner)) if known.is_open(owner) && owner.id != live.id);
            known.by_trace.insert(trace.to_owned(), Some(live.clone()).filter(|_| !is_taken));
        }
        placed
    }
}

impl Known {
    fn place<'a>(&self, clues: Clues<'a>) -> Placed<'a> {
        let by_token = clues.token.and_then(|token| self.by_token.get(token)?.as_ref());
        let by_trace = clues.trace.and_then(|trace| self.by_trace.get(trace)?.as_ref());
        let issued = by_trace.filter(|live| Some(&*live.trace) == clues.trace);
        let names = [
            (by_token.map(|live| Cow::Owned(live.id.clone())), Attribution::Token),
            (issued.map(|live| Cow::Owned(live.id.clone())), Attribution::KnownTrace),
            (clues.labels.header.map(Cow::Borrowed), Attribution::Header),
            (clues.labels.query.map(Cow::Borrowed), Attribution::Query),
            (clues.labels.baggage.map(Cow::Borrowed), Attribution::Baggage),
            (clues.attribute.map(Cow::Borrowed), Attribution::Attribute),
        ];
        let mut names = names.into_iter().filter_map(|(name, by)| Some((name?, by)));
        match names.next() {
            Some(first) => self.named(first, names.map(|(name, _)| name), clues.batched),
            // A long-lived trace outlasts its first episode, so only a straggling span follows it to one that ended.
            None => self.unnamed(by_trace.filter(|live| clues.batched || self.is_open(live)), clues),
        }
    }

    fn named<'a>(
        &self,
        (name, by): (Cow<'a, str>, Attribution),
        others: impl Iterator<Item = Cow<'a, str>>,
        batched: bool,
    ) -> Placed<'a> {
        let live = self.open.get(&*name).cloned();
        let was_begun = |name: &str| self.by_id.contains_key(name);
        let mut disputed: Vec<_> = others.filter(|other| *other != name).map(Cow::into_owned).collect();
        let is_astray = live.is_none() && !(batched && was_begun(&name));
        if is_astray {
            disputed.extend(self.open.keys().cloned());
        }
        if is_astray || !disputed.is_empty() {
            disputed.push(name.to_string());
            disputed.retain(|name| was_begun(name));
            disputed.sort();
            disputed.dedup();
        }
        Placed { episode: Some((name, by)), live, disputed }
    }

    fn unnamed<'a>(&self, by_trace: Option<&Arc<OpenEpisode>>, clues: Clues<'_>) -> Placed<'a> {
        // An agent that is still at work on an ended episode counts as another that is open.
        let only_open = self.open.values().next().filter(|live| self.open.len() == 1 && !live.late_calls);
        let found = by_trace.map(|live| (live, Attribution::KnownTrace));
        match found.or(only_open.map(|live| (live, Attribution::OnlyOpen))) {
            Some((live, by)) => Placed {
                episode: Some((live.id.clone().into(), by)),
                live: Some(live.clone()).filter(|live| self.is_open(live)),
                disputed: Vec::new(),
            },
            // The judge joins a trace to the episode that turns out to have used it.
            None if clues.batched => Placed::default(),
            None if self.open.is_empty() => {
                let is_late = !clues.harmless && self.last_end.is_some_and(|end| end.elapsed() < AFTERMATH);
                Placed {
                    disputed: self.ended.back().filter(|_| is_late).map(|live| live.id.clone()).into_iter().collect(),
                    ..Placed::default()
                }
            }
            None => Placed { disputed: self.open.keys().cloned().collect(), ..Placed::default() },
        }
    }

    fn is_open(&self, live: &OpenEpisode) -> bool {
        self.open.contains_key(&live.id)
    }

    /// Whether it is yet to be noted that `live` uses `trace`.
    fn is_news(&self, trace: &str, live: &OpenEpisode) -> bool {
        let passes_on = |owner: &Arc<OpenEpisode>| owner.id != live.id && owner.trace != trace;
        self.by_trace.get(trace).is_none_or(|owner| owner.as_ref().is_some_and(passes_on))
    }

    fn forget_oldest(&mut self) {
        for live in self.ended.drain(..REMEMBERED) {
            self.by_id.remove(&live.id);
        }
        let is_kept =
            |owner: &Option<Arc<OpenEpisode>>| owner.as_ref().is_some_and(|live| self.by_id.contains_key(&live.id));
        self.by_token.retain(|_, owner| is_kept(owner));
        self.by_trace.retain(|_, owner| is_kept(owner));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::EpisodeStart;

    fn registry(open: &[&str], ended: &[&str]) -> EpisodeRegistry {
        let registry = EpisodeRegistry::default();
        for id in open.iter().chain(ended) {
            registry.open(&OpenEpisode::new(&EpisodeStart {
                id: id.to_string(),
                trace: format!("trace-{id}"),
                ..EpisodeStart::default()
            }));
        }
        ended.iter().for_each(|id| drop(registry.end(id)));
        registry
    }

    fn header(name: &str) -> Clues<'_> {
        Clues { labels: Labels { header: Some(name), ..Labels::default() }, ..Clues::default() }
    }

    fn verdict(registry: &EpisodeRegistry, clues: Clues<'_>) -> (Option<String>, Vec<String>) {
        let placed = registry.place(clues);
        (placed.episode.map(|(name, _)| name.into_owned()), placed.disputed)
    }

    #[test]
    fn outside_a_campaign_any_name_is_taken_at_its_word() {
        assert_eq!(verdict(&registry(&[], &[]), header("mine")), (Some("mine".into()), vec![]));
        assert_eq!(verdict(&registry(&[], &[]), Clues::default()), (None, vec![]));
    }

    #[test]
    fn unlabelled_traffic_goes_to_the_only_open_episode_and_else_disputes_them_all() {
        assert_eq!(verdict(&registry(&["a"], &["z"]), Clues::default()), (Some("a".into()), vec![]));
        assert_eq!(verdict(&registry(&["a", "b"], &[]), Clues::default()), (None, vec!["a".into(), "b".into()]));
    }

    #[test]
    fn a_call_between_episodes_disputes_the_last_unless_it_is_harmless() {
        assert_eq!(verdict(&registry(&[], &["y", "z"]), Clues::default()), (None, vec!["z".into()]));
        assert_eq!(verdict(&registry(&[], &["z"]), Clues { harmless: true, ..Clues::default() }), (None, vec![]));
    }

    #[test]
    fn an_issued_trace_outranks_a_header_and_their_conflict_is_on_both() {
        let clues = Clues { trace: Some("trace-a"), ..header("b") };
        assert_eq!(verdict(&registry(&["a", "b", "c"], &[]), clues), (Some("a".into()), vec!["a".into(), "b".into()]));
    }

    #[test]
    fn a_call_for_an_ended_or_unknown_episode_is_disputed_and_a_late_span_is_not() {
        let registry = registry(&["b"], &["a"]);
        assert_eq!(verdict(&registry, header("a")).1, ["a", "b"]);
        assert_eq!(verdict(&registry, header("typo")).1, ["b"]);
        assert_eq!(verdict(&registry, Clues { batched: true, ..header("a") }), (Some("a".into()), vec![]));
    }

    #[test]
    fn a_trace_follows_the_one_episode_that_used_it() {
        let registry = registry(&["a", "b"], &[]);
        let span = Clues { trace: Some("own"), batched: true, ..Clues::default() };
        registry.place(Clues { trace: Some("own"), ..header("a") });
        assert_eq!(verdict(&registry, span).0.as_deref(), Some("a"));

        registry.place(Clues { trace: Some("own"), ..header("b") });
        assert_eq!(verdict(&registry, span).0, None);
    }
}
