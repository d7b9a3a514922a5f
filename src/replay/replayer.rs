//! Decides for each request of a process whether a cassette, the clean episode of a sweep or the upstream answers it.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use parking_lot::Mutex;
use seamline_core::record::{Replay, ReplayOutcome};
use seamline_evidence::mask::Masker;
use seamline_proxies::replay::{Caveat, Keeper, Kind, Lookup, Reply, Request, Shape};

use crate::cassette::{Cassette, CassetteKey, StateRules};
use crate::credentials::Credentials;
use crate::entry::{Asked, Circumstances, Entry, Heading, Part, Track, TrackName, Trial};
use crate::explain;
use crate::playback::{Match, Playback};

/// How many different changes the record of one match names.
const MOST_NOTES: usize = 8;

/// What all the relays of a process record and replay.
pub struct Replayer {
    mode: Mode,
    key: CassetteKey,
    state: Mutex<State>,
}

/// What a [`Replayer`] does.
#[derive(Debug, Clone, Copy, Default)]
pub struct Mode {
    /// It keeps all replies, for a new cassette. A request that matches nothing then goes to the upstream.
    pub records: bool,
    /// It answers for models from a cassette.
    pub replays: bool,
    /// It does so for tools and other agents too.
    pub replays_tools: bool,
    /// An episode with a fault gets the model's replies of the clean episode, up to the fault.
    pub forks: bool,
}

/// Where a request comes from.
pub struct Asker<'a> {
    /// The id of its episode. It is empty if the request names none.
    pub episode: &'a str,
    /// A fault has fired in that episode.
    pub has_met_fault: bool,
    /// The relay's name.
    pub relay: &'a str,
    /// The relay stands in front of a tool or an agent, and not of a model.
    pub is_for_tool: bool,
    /// When and where the request is made.
    pub circumstances: Circumstances,
    /// What masks the reason for a miss.
    pub masker: &'a Masker,
}

struct State {
    cassette: Cassette,
    /// The track of each episode that a campaign has begun, by the episode's id.
    begun: HashMap<String, TrackName>,
    playbacks: BTreeMap<TrackName, Playback>,
    /// The first clean episode of each scenario, which is the one that a sweep is planned from.
    first_clean: Vec<Trial>,
}

impl Replayer {
    /// `cassette` is what is replayed, or else what a recording starts from.
    pub fn new(mode: Mode, cassette: Cassette, key: CassetteKey) -> Arc<Self> {
        let state = State { cassette, begun: HashMap::new(), playbacks: BTreeMap::new(), first_clean: Vec::new() };
        Arc::new(Self { mode, key, state: Mutex::new(state) })
    }

    /// What it does.
    pub fn mode(&self) -> Mode {
        self.mode
    }

    /// Whether the requests of such a relay are looked up or kept at all.
    pub fn has_use_for(&self, is_for_tool: bool) -> bool {
        self.mode.records || self.replays(is_for_tool) || self.mode.forks && !is_for_tool
    }

    /// Whether such a relay is answered from the cassette.
    pub fn replays(&self, is_for_tool: bool) -> bool {
        self.mode.replays && (self.mode.replays_tools || !is_for_tool)
    }

    /// Whether such a relay never forwards a request.
    pub fn is_offline(&self, is_for_tool: bool) -> bool {
        self.replays(is_for_tool) && !self.mode.records
    }

    /// Whether the cassette has traffic of `relay`.
    pub fn has_relay(&self, relay: &str) -> bool {
        self.state.lock().cassette.tracks.values().flatten().any(|entry| entry.asked.heading.relay == relay)
    }

    /// What the cassette says that the tools do to the state.
    pub fn state_rules(&self) -> Option<StateRules> {
        self.state.lock().cassette.state_rules.clone()
    }

    /// Has the recording say that.
    pub fn keep_state_rules(&self, rules: StateRules) {
        self.state.lock().cassette.state_rules = Some(rules);
    }

    /// Begins the episode `id`.
    pub fn begin(&self, id: &str, trial: Trial) {
        let state = &mut *self.state.lock();
        let is_offline = self.is_offline(false);
        let own = if self.mode.replays { state.cassette.track_for(&trial, is_offline) } else { None };
        let plain = trial.without_faults();
        let first = state.first_clean.iter().find(|first| first.is_repeat_of(&plain)).cloned().map(TrackName::Trial);
        let clean = match first.as_ref().and_then(|name| state.playbacks.get(name)) {
            _ if trial.faults.is_empty() || is_offline && own.is_some() => Track::new(),
            Some(first) if self.mode.forks && !is_offline => first.played.iter().flatten().cloned().collect(),
            _ if self.mode.replays || self.mode.forks => state.cassette.track_for(&plain, true).unwrap_or_default(),
            _ => Track::new(),
        };
        if trial.faults.is_empty() && first.is_none() {
            state.first_clean.push(trial.clone());
        }
        let name = TrackName::Trial(trial);
        state.playbacks.insert(name.clone(), Playback::new(own.unwrap_or_default(), clean));
        state.begun.insert(id.to_owned(), name);
    }

    /// Ends the episode `id`. Returns the recorded requests that it never made, by their relay.
    pub fn end(&self, id: &str, masker: &Masker) -> BTreeMap<String, Vec<String>> {
        let state = &mut *self.state.lock();
        let Some(name) = state.begun.remove(id) else { return BTreeMap::new() };
        let unused = state.playbacks.get(&name).map(|playback| self.unused(playback, masker)).unwrap_or_default();
        if !self.keeps(state, &name) {
            state.playbacks.remove(&name);
        }
        unused
    }

    /// The recorded requests outside a campaign's episodes that have not been made.
    pub fn unused_outside(&self, masker: &Masker) -> Vec<String> {
        let state = self.state.lock();
        let mut unused = Vec::new();
        for (name, track) in state.cassette.tracks.iter().filter(|(name, _)| matches!(name, TrackName::Label(_))) {
            let untouched = Playback::new(track.clone(), Track::new());
            let playback = state.playbacks.get(name).unwrap_or(&untouched);
            unused.extend(self.unused(playback, masker).into_values().flatten());
        }
        unused
    }

    /// Says who answers `request`.
    pub fn look_up(self: &Arc<Self>, asker: &Asker<'_>, request: &Request<'_>) -> Lookup {
        let state = &mut *self.state.lock();
        let name =
            state.begun.get(asker.episode).cloned().unwrap_or_else(|| TrackName::Label(asker.episode.to_owned()));
        let is_kept = self.keeps(state, &name) && (self.mode.records || request.kind == Kind::Completion);
        let is_offline = self.is_offline(asker.is_for_tool);
        let mut credentials = Credentials::new(&request.credentials);
        let asked = self.asked(asker, request, &credentials, state, is_kept);
        let miss =
            |why: &str| Lookup::Miss(format!("{} has no recorded reply. {why}", explain::name(&asked, asker.masker)));
        if let Some(flaw) = request.flaw {
            return if is_offline {
                miss(&format!("It cannot be replayed, as {flaw}."))
            } else {
                Lookup::Forward(None)
            };
        }
        let State { cassette, playbacks, .. } = state;
        let own = cassette.tracks.get(&name).filter(|_| self.mode.replays);
        let mut unknown = Playback::default();
        let playback = match playbacks.get_mut(&name) {
            Some(playback) => playback,
            None if own.is_none() && !is_kept => &mut unknown,
            None => {
                playbacks.entry(name.clone()).or_insert(Playback::new(own.cloned().unwrap_or_default(), Track::new()))
            }
        };

        let mut entries = self.entries_for(asker, &asked, playback);
        let mut found = playback.take(&asked, &entries.iter().collect::<Vec<_>>(), !is_offline);
        if found.is_none() && is_offline && !asked.is_work() {
            // A client that outlives an episode sets itself up in whichever one comes first, and may do so again.
            entries = cassette.tracks.values().flatten().filter(|entry| is_like(entry, &asked)).cloned().collect();
            found = Playback::default().take(&asked, &entries.iter().collect::<Vec<_>>(), false);
        }
        match found {
            Some(Match { reply: Reply { caveat: Some(Caveat::Unusable(why)), .. }, .. }) => {
                miss(&format!("It could not be recorded: {why}."))
            }
            Some(found) => serve(found, asked, playback, is_kept, !is_offline, asker.masker),
            None if !is_offline => Lookup::Forward(is_kept.then(|| {
                credentials.add_those_in(&request.parts);
                self.keeper(name, playback, asked, credentials)
            })),
            None if request.kind == Kind::Notice => Lookup::Unanswered,
            None if entries.is_empty() => miss(&cassette.why_empty(&name, &asked)),
            None => {
                let why = playback.why_not(&asked, &entries.iter().collect::<Vec<_>>(), asker.masker);
                let is_new_fault = playback.own.is_empty() && asker.has_met_fault;
                miss(if is_new_fault { "The cassette has no episode with this fault." } else { &why })
            }
        }
    }

    /// The cassette that this run has recorded. It keeps what the old one had and this run had no use for.
    pub fn recorded(&self) -> Cassette {
        let state = self.state.lock();
        let Cassette { tracks, state_rules, .. } = &state.cassette;
        let mut cassette = Cassette { tracks: tracks.clone(), state_rules: state_rules.clone(), ..Cassette::default() };
        for (name, playback) in &state.playbacks {
            let is_of_use =
                |entry: &&Arc<Entry>| self.replays(entry.asked.heading.is_for_tool) && may_precede_live(entry);
            let mut track: Track = playback.played.iter().flatten().cloned().collect();
            let set_ups =
                playback.own.iter().filter(|entry| entry.asked.heading.kind == Kind::SetUp && !has_same(&track, entry));
            let kept: Track = playback.unused().chain(set_ups).filter(is_of_use).cloned().collect();
            track.extend(kept);
            cassette.tracks.insert(name.clone(), track);
        }
        cassette
    }

    /// Whether this run has recorded anything that its cassette lacks. A tool that is not replayed is always live.
    pub fn has_news(&self) -> bool {
        let state = self.state.lock();
        let is_new = |entry: &Arc<Entry>| {
            // What sets a client up is asked live each time, so it is new only if the cassette lacks it.
            let is_new_set_up = || {
                entry.asked.heading.kind == Kind::SetUp
                    && !state.cassette.tracks.values().any(|track| has_same(track, entry))
            };
            !entry.is_from_cassette
                && self.replays(entry.asked.heading.is_for_tool)
                && (entry.asked.is_work() || is_new_set_up())
        };
        let has_news = |(name, playback): (&TrackName, &Playback)| {
            !playback.played.is_empty() && !state.cassette.tracks.contains_key(name)
                || playback.played.iter().flatten().any(is_new)
        };
        state.playbacks.iter().any(has_news)
    }

    /// Whether the model was out of reach, or refused the key, when an episode of this run last asked it.
    pub fn has_lost_the_model(&self) -> bool {
        let ended_so = |playback: &Playback| {
            let last = playback.played.iter().flatten().rfind(|entry| entry.asked.heading.kind == Kind::Completion);
            let is_lost = |status: u16| matches!(status, 401..=403 | 408 | 429 | 500..);
            last.is_some_and(|entry| !entry.is_from_cassette && entry.reply.status.is_none_or(is_lost))
        };
        self.state.lock().playbacks.values().any(ended_so)
    }

    fn keeps(&self, state: &State, name: &TrackName) -> bool {
        let is_first_clean = matches!(name, TrackName::Trial(trial) if state.first_clean.contains(trial));
        self.mode.records || self.mode.forks && is_first_clean && !self.is_offline(false)
    }

    fn asked(
        &self,
        asker: &Asker<'_>,
        request: &Request<'_>,
        credentials: &Credentials,
        state: &mut State,
        is_kept: bool,
    ) -> Asked {
        let key = self.key.for_digests();
        let mut parts = Vec::new();
        for part in &request.parts {
            let values = part.values.iter().map(|value| credentials.out_of_part(value, part, key));
            let values = values.map(|value| state.cassette.texts.share(&value, is_kept)).collect();
            parts.push(Part { name: part.name.to_string(), shape: part.shape, values });
        }
        // A conversation is compared in the order in which the model reads it, since later values repeat earlier ones.
        let rank =
            |part: &Part| [Shape::Tools, Shape::Instructions, Shape::Messages].iter().position(|it| *it == part.shape);
        parts.sort_by_cached_key(|part| (rank(part), part.name != "the path", part.name.clone()));
        let heading = Heading {
            relay: asker.relay.to_owned(),
            is_for_tool: asker.is_for_tool,
            kind: request.kind,
            title: credentials.out_of(&request.title).into_owned(),
            holder: asker.is_for_tool.then(|| key.digest(request.credentials.join("\n").as_bytes())),
            circumstances: asker.circumstances.clone(),
        };
        Asked { heading, parts }
    }

    /// The entries that may answer `asked`, the episode's own first.
    fn entries_for(&self, asker: &Asker<'_>, asked: &Asked, playback: &Playback) -> Track {
        let own = playback.own.iter().filter(|_| self.replays(asker.is_for_tool));
        let entries: Vec<_> = if self.is_offline(asker.is_for_tool) {
            // After a fault a tool's state is not that of the clean episode. A model has only what it is sent.
            own.chain(playback.clean.iter().filter(|_| !asker.is_for_tool || !asker.has_met_fault)).collect()
        } else {
            let may_fork = asked.heading.kind == Kind::Completion && !asker.has_met_fault;
            let clean = playback.clean.iter().filter(|entry| may_fork && entry.reply.caveat != Some(Caveat::RanTools));
            // A live call needs a real session, so nothing that sets one up is replayed.
            own.chain(clean).filter(|entry| asked.is_work() && may_precede_live(entry)).collect()
        };
        entries.into_iter().filter(|entry| is_like(entry, asked)).cloned().collect()
    }

    /// Keeps the place of a request in its track, and gives what fills that when the reply has ended.
    fn keeper(
        self: &Arc<Self>,
        name: TrackName,
        playback: &mut Playback,
        asked: Asked,
        credentials: Credentials,
    ) -> Keeper {
        let (replayer, place) = (self.clone(), playback.played.len());
        playback.played.push(None);
        Box::new(move |reply| {
            let entry = Entry { asked, reply: credentials.out_of_reply(reply), is_from_cassette: false };
            if let Some(kept) = replayer.state.lock().playbacks.get_mut(&name).and_then(|it| it.played.get_mut(place)) {
                kept.get_or_insert(Arc::new(entry));
            }
        })
    }

    fn unused(&self, playback: &Playback, masker: &Masker) -> BTreeMap<String, Vec<String>> {
        let mut unused = BTreeMap::<_, Vec<_>>::new();
        for entry in playback.unused().filter(|entry| self.replays(entry.asked.heading.is_for_tool)) {
            unused.entry(entry.asked.heading.relay.clone()).or_default().push(explain::name(&entry.asked, masker));
        }
        unused
    }
}

fn serve(found: Match, asked: Asked, playback: &mut Playback, is_kept: bool, is_live: bool, masker: &Masker) -> Lookup {
    let Match { entry, reply, changes } = found;
    // What follows a reply of the clean episode is live, wherever that episode had the reply from.
    let is_fork = is_live && !playback.own.iter().any(|own| Arc::ptr_eq(own, &entry));
    let outcome = if is_fork { ReplayOutcome::Fork } else { ReplayOutcome::Cassette };
    let mut notes = Vec::new();
    for note in changes.iter().map(|change| change.describe()) {
        if notes.len() < MOST_NOTES && !notes.contains(&note) {
            notes.push(note);
        }
    }
    let notes = notes.iter().map(|note| explain::bare(&masker.text(note))).collect();
    let record = asked.is_work().then_some(Replay { outcome, notes });
    if is_kept {
        // The live requests that follow have this run's ids, so the new track must have those throughout.
        let is_unchanged = changes.is_empty() && reply == entry.reply;
        let renewed = || Arc::new(Entry { asked, reply: reply.clone(), is_from_cassette: entry.is_from_cassette });
        playback.played.push(Some(if is_unchanged { entry.clone() } else { renewed() }));
    }
    Lookup::Recorded(reply, record)
}

fn is_like(entry: &Entry, asked: &Asked) -> bool {
    entry.asked.heading.relay == asked.heading.relay && entry.asked.heading.kind == asked.heading.kind
}

/// Whether `track` has an entry for the very request that `entry` has.
fn has_same(track: &Track, entry: &Entry) -> bool {
    track.iter().any(|other| is_like(other, &entry.asked) && other.asked.is_same(&entry.asked))
}

/// Whether an entry is served where the upstream could be asked instead. A model's failure is worth another try.
fn may_precede_live(entry: &Entry) -> bool {
    let has_failed = !entry.asked.heading.is_for_tool && (!entry.reply.is_success() || entry.reply.is_cut);
    !has_failed && !matches!(entry.reply.caveat, Some(Caveat::KeptByProvider | Caveat::Unusable(_)))
}
