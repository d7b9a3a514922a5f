//! The episodes that this process has been told of, and the rules that attribute traffic to them.
//!
//! Traffic can name its episode in several ways. The strongest wins: the token or trace that the runner issued, and
//! then a header, a query, baggage or a span's attribute. Traffic that names none goes to the only open episode. Where
//! the owner is in doubt, the traffic *disputes* each episode that it may belong to, and the judge is told.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::RwLock;
use seamline_core::record::Attribution;
use seamline_proxies::observer::Labels;

use crate::episode::OpenEpisode;
use crate::set_up::SetUp;

/// How the name of a lane begins. A lane stands for whichever of its episodes is open, so that a client which outlives
/// them, as in a process that runs one test after another, can keep one URL.
pub const LANE_PREFIX: &str = "seamline-lane-";
/// The episode of traffic in a lane that has none open. It is other work of the same process, and disputes nothing.
const BETWEEN_EPISODES: &str = "outside-any-test";
/// How many ended episodes are remembered at least, so that their late traffic is recognised.
const REMEMBERED: usize = 4096;
/// For how long after an episode's end a call that names none, with none open, is suspected to be its late work.
const LATE_WORK_WINDOW: Duration = Duration::from_secs(30);

/// The open and the recently ended episodes. All the sources of a process share one.
#[derive(Default)]
pub(crate) struct EpisodeRegistry {
    episodes: RwLock<Episodes>,
    pub set_up: SetUp,
}

#[derive(Default)]
struct Episodes {
    open: BTreeMap<String, Arc<OpenEpisode>>,
    /// The oldest comes first.
    ended: VecDeque<Arc<OpenEpisode>>,
    last_end: Option<Instant>,
    /// Both the open and the ended episodes.
    by_id: HashMap<String, Arc<OpenEpisode>>,
    /// The episode of each token's SHA-256, or `None` if several episodes have had the token.
    by_token: HashMap<[u8; 32], Option<Arc<OpenEpisode>>>,
    /// The episode of each trace, or `None` if several episodes have used the trace at once.
    by_trace: HashMap<String, Option<Arc<OpenEpisode>>>,
}

/// What a piece of traffic says about where it belongs.
#[derive(Default, Clone, Copy)]
pub(crate) struct Clues<'a> {
    /// The SHA-256 of its token.
    pub token: Option<&'a [u8; 32]>,
    pub trace: Option<&'a str>,
    pub labels: Labels<'a>,
    /// The episode that an attribute of a span, log or metric names.
    pub attribute: Option<&'a str>,
    /// It is telemetry, which is sent in batches and so is often late through no fault of the agent.
    pub batched: bool,
    /// By the rules of HTTP it changes nothing. A health check is an example.
    pub harmless: bool,
}

/// Where a piece of traffic belongs.
#[derive(Default)]
pub(crate) struct Placement<'a> {
    /// The episode's id and how it was found, or `None` if nothing points to one.
    pub episode: Option<(Cow<'a, str>, Attribution)>,
    /// That episode, if it is open.
    pub open_episode: Option<Arc<OpenEpisode>>,
    /// The episodes whose evidence the traffic puts in doubt.
    pub disputed: Vec<String>,
}

impl EpisodeRegistry {
    /// From now on, attributes to `episode` all traffic that bears its id, its token or its trace.
    pub(crate) fn open(&self, episode: &Arc<OpenEpisode>) {
        let episodes = &mut *self.episodes.write();
        episodes.open.insert(episode.id.clone(), episode.clone());
        episodes.by_id.insert(episode.id.clone(), episode.clone());
        episodes.by_trace.insert(episode.trace.clone(), Some(episode.clone()));
        if let Some(token) = episode.token {
            // An issuer may hand out one token again and again, and then the token identifies no episode.
            let owner = if episodes.by_token.contains_key(&token) { None } else { Some(episode.clone()) };
            episodes.by_token.insert(token, owner);
        }
    }

    /// Marks an episode as ended, and returns it. Returns `None` if it was not open.
    pub(crate) fn end(&self, id: &str) -> Option<Arc<OpenEpisode>> {
        let episodes = &mut *self.episodes.write();
        let episode = episodes.open.remove(id)?;
        episodes.last_end = Some(Instant::now());
        episodes.ended.push_back(episode.clone());
        if episodes.ended.len() >= 2 * REMEMBERED {
            episodes.forget_oldest();
        }
        Some(episode)
    }

    /// The open episode called `id`.
    pub(crate) fn get(&self, id: &str) -> Option<Arc<OpenEpisode>> {
        self.episodes.read().open.get(id).cloned()
    }

    pub(crate) fn all_open(&self) -> Vec<Arc<OpenEpisode>> {
        self.episodes.read().open.values().cloned().collect()
    }

    /// Finds the episode of a piece of traffic. It also learns that the episode uses the traffic's trace.
    pub(crate) fn place<'a>(&self, clues: Clues<'a>) -> Placement<'a> {
        let episodes = self.episodes.read();
        let placement = episodes.place(clues);
        if let Some(episode) = &placement.open_episode
            && let Some(trace) = clues.trace
            && episodes.must_learn(trace, episode)
        {
            drop(episodes);
            self.episodes.write().learn(trace, episode);
        }
        placement
    }
}

impl Episodes {
    fn place<'a>(&self, clues: Clues<'a>) -> Placement<'a> {
        let by_token = clues.token.and_then(|token| self.by_token.get(token)?.as_ref());
        let by_trace = clues.trace.and_then(|trace| self.by_trace.get(trace)?.as_ref());
        let by_issued_trace = by_trace.filter(|episode| Some(&*episode.trace) == clues.trace);
        // The strongest comes first.
        let names = [
            (by_token.map(|episode| Cow::Owned(episode.id.clone())), Attribution::Token),
            (by_issued_trace.map(|episode| Cow::Owned(episode.id.clone())), Attribution::KnownTrace),
            (clues.labels.header.map(Cow::Borrowed), Attribution::Header),
            (clues.labels.query.map(Cow::Borrowed), Attribution::Query),
            (clues.labels.baggage.map(Cow::Borrowed), Attribution::Baggage),
            (clues.attribute.map(Cow::Borrowed), Attribution::Attribute),
        ];
        // A late span belongs with its trace, and not with the episode that has its lane by now.
        let follows_trace = clues.batched && by_trace.is_some();
        let mut names = names.into_iter().filter_map(|(name, by)| match name? {
            lane if lane.starts_with(LANE_PREFIX) => (!follows_trace).then(|| (self.open_in(&lane), by)),
            name => Some((name, by)),
        });
        match names.next() {
            Some((name, by)) => self.place_named(name, by, names.map(|(name, _)| name), clues.batched),
            None => {
                // An agent's trace can outlast an episode. So only a late span follows it to an episode that has ended.
                let by_trace = by_trace.filter(|episode| clues.batched || self.is_open(episode));
                self.place_unnamed(by_trace, clues)
            }
        }
    }

    /// The id of the episode that is open in `lane`.
    fn open_in<'a>(&self, lane: &str) -> Cow<'a, str> {
        let open = self.open.values().find(|episode| episode.lane.as_deref() == Some(lane));
        open.map_or(Cow::Borrowed(BETWEEN_EPISODES), |episode| Cow::Owned(episode.id.clone()))
    }

    /// Places traffic whose strongest clue gives `name`, and whose weaker clues give `other_names`.
    fn place_named<'a>(
        &self,
        name: Cow<'a, str>,
        by: Attribution,
        other_names: impl Iterator<Item = Cow<'a, str>>,
        is_batched: bool,
    ) -> Placement<'a> {
        let open_episode = self.open.get(&*name).cloned();
        let mut disputed: Vec<_> = other_names.filter(|other| *other != name).map(Cow::into_owned).collect();
        // Traffic that names no open episode may be a mislabelled call of any of them, unless it is just a late span.
        let is_astray = open_episode.is_none() && name != BETWEEN_EPISODES && !(is_batched && self.was_begun(&name));
        if is_astray {
            disputed.extend(self.open.keys().cloned());
        }
        if is_astray || !disputed.is_empty() {
            disputed.push(name.to_string());
            disputed.retain(|name| self.was_begun(name));
            disputed.sort();
            disputed.dedup();
        }
        Placement { episode: Some((name, by)), open_episode, disputed }
    }

    /// Places traffic that names no episode. `by_trace` is the episode that has been seen to use its trace.
    fn place_unnamed<'a>(&self, by_trace: Option<&Arc<OpenEpisode>>, clues: Clues<'_>) -> Placement<'a> {
        if let Some(episode) = by_trace {
            return self.place_in(episode, Attribution::KnownTrace);
        }
        if let Some(episode) = self.only_open() {
            return self.place_in(episode, Attribution::OnlyOpen);
        }
        if clues.batched {
            // The judge joins a trace to the episode that turns out to have used it.
            return Placement::default();
        }
        let mut disputed: Vec<_> = self.open.keys().cloned().collect();
        if disputed.is_empty()
            && !clues.harmless
            && let Some(episode) = self.just_ended()
        {
            disputed.push(episode.id.clone());
        }
        Placement { disputed, ..Placement::default() }
    }

    fn place_in<'a>(&self, episode: &Arc<OpenEpisode>, by: Attribution) -> Placement<'a> {
        let open_episode = if self.is_open(episode) { Some(episode.clone()) } else { None };
        Placement { episode: Some((episode.id.clone().into(), by)), open_episode, disputed: Vec::new() }
    }

    /// The one open episode. There is none if an agent may still be at work on an episode that has ended.
    fn only_open(&self) -> Option<&Arc<OpenEpisode>> {
        let first = self.open.values().next()?;
        if self.open.len() == 1 && !first.late_calls { Some(first) } else { None }
    }

    fn just_ended(&self) -> Option<&Arc<OpenEpisode>> {
        if self.last_end?.elapsed() < LATE_WORK_WINDOW { self.ended.back() } else { None }
    }

    fn is_open(&self, episode: &OpenEpisode) -> bool {
        self.open.contains_key(&episode.id)
    }

    fn was_begun(&self, id: &str) -> bool {
        self.by_id.contains_key(id)
    }

    /// Whether `by_trace` would change on learning that `episode` uses `trace`. Asking first saves a write lock.
    fn must_learn(&self, trace: &str, episode: &OpenEpisode) -> bool {
        match self.by_trace.get(trace) {
            None => true,
            // A trace that was shared stays shared.
            Some(None) => false,
            // A trace that was issued for an episode stays that episode's.
            Some(Some(owner)) => owner.id != episode.id && owner.trace != trace,
        }
    }

    /// Notes that `episode` uses `trace`. If another open episode does too, the trace identifies neither.
    fn learn(&mut self, trace: &str, episode: &Arc<OpenEpisode>) {
        let owner = match self.by_trace.get(trace) {
            Some(Some(other)) if self.is_open(other) && other.id != episode.id => None,
            _ => Some(episode.clone()),
        };
        self.by_trace.insert(trace.to_owned(), owner);
    }

    fn forget_oldest(&mut self) {
        for episode in self.ended.drain(..REMEMBERED) {
            self.by_id.remove(&episode.id);
        }
        let is_remembered = |owner: &Option<Arc<OpenEpisode>>| {
            owner.as_ref().is_some_and(|episode| self.by_id.contains_key(&episode.id))
        };
        self.by_token.retain(|_, owner| is_remembered(owner));
        self.by_trace.retain(|_, owner| is_remembered(owner));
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
                lane: Some(format!("{LANE_PREFIX}{id}")),
                ..EpisodeStart::default()
            }));
        }
        for id in ended {
            registry.end(id);
        }
        registry
    }

    fn header(name: &str) -> Clues<'_> {
        Clues { labels: Labels { header: Some(name), ..Labels::default() }, ..Clues::default() }
    }

    fn episode_and_disputed(registry: &EpisodeRegistry, clues: Clues<'_>) -> (Option<String>, Vec<String>) {
        let placed = registry.place(clues);
        (placed.episode.map(|(name, _)| name.into_owned()), placed.disputed)
    }

    #[test]
    fn outside_a_campaign_any_name_is_taken_at_its_word() {
        assert_eq!(episode_and_disputed(&registry(&[], &[]), header("mine")), (Some("mine".into()), vec![]));
        assert_eq!(episode_and_disputed(&registry(&[], &[]), Clues::default()), (None, vec![]));
    }

    #[test]
    fn unlabelled_traffic_goes_to_the_only_open_episode_and_else_disputes_them_all() {
        assert_eq!(episode_and_disputed(&registry(&["a"], &["z"]), Clues::default()), (Some("a".into()), vec![]));
        assert_eq!(
            episode_and_disputed(&registry(&["a", "b"], &[]), Clues::default()),
            (None, vec!["a".into(), "b".into()])
        );
    }

    #[test]
    fn a_call_between_episodes_disputes_the_last_unless_it_is_harmless() {
        assert_eq!(episode_and_disputed(&registry(&[], &["y", "z"]), Clues::default()), (None, vec!["z".into()]));
        assert_eq!(
            episode_and_disputed(&registry(&[], &["z"]), Clues { harmless: true, ..Clues::default() }),
            (None, vec![])
        );
    }

    #[test]
    fn an_issued_trace_outranks_a_header_and_their_conflict_is_on_both() {
        let clues = Clues { trace: Some("trace-a"), ..header("b") };
        assert_eq!(
            episode_and_disputed(&registry(&["a", "b", "c"], &[]), clues),
            (Some("a".into()), vec!["a".into(), "b".into()])
        );
    }

    #[test]
    fn a_call_for_an_ended_or_unknown_episode_is_disputed_and_a_late_span_is_not() {
        let registry = registry(&["b"], &["a"]);
        assert_eq!(episode_and_disputed(&registry, header("a")).1, ["a", "b"]);
        assert_eq!(episode_and_disputed(&registry, header("typo")).1, ["b"]);
        assert_eq!(episode_and_disputed(&registry, Clues { batched: true, ..header("a") }), (Some("a".into()), vec![]));
    }

    #[test]
    fn a_lane_leads_to_its_open_episode_and_to_no_other() {
        let registry = registry(&["a", "b"], &["z"]);
        assert_eq!(episode_and_disputed(&registry, header("seamline-lane-b")), (Some("b".into()), vec![]));
        assert_eq!(episode_and_disputed(&registry, header("seamline-lane-z")), (Some(BETWEEN_EPISODES.into()), vec![]));
        let late_span = Clues { trace: Some("trace-z"), batched: true, ..header("seamline-lane-b") };
        assert_eq!(episode_and_disputed(&registry, late_span), (Some("z".into()), vec![]));
    }

    #[test]
    fn a_trace_follows_the_one_episode_that_used_it() {
        let registry = registry(&["a", "b"], &[]);
        let span = Clues { trace: Some("own"), batched: true, ..Clues::default() };
        registry.place(Clues { trace: Some("own"), ..header("a") });
        assert_eq!(episode_and_disputed(&registry, span).0.as_deref(), Some("a"));

        registry.place(Clues { trace: Some("own"), ..header("b") });
        assert_eq!(episode_and_disputed(&registry, span).0, None);
    }
}
