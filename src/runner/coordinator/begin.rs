//! Begins an episode: picks its scenario and faults, issues its token, and tells every sidecar.

use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use aws_lc_rs::digest::{SHA256, digest};
use futures_util::future::{join_all, try_join_all};
use seamline_catalog::document::suggest;
use seamline_catalog::{Catalog, FaultRule, Scenario, document};
use seamline_core::record::{Begin, Body, Expected, Origin};
use seamline_evidence::keys;
use seamline_recorder::{EpisodeStart, RUNNER, Roster, SidecarCommand};
use tokio::sync::OwnedSemaphorePermit;

use super::{Conclusion, EpisodeCoordinator, FaultChoice, Request, RunningEpisode, SharedEpisode, Ticket, token};
use crate::Error;
use crate::grade::Leftovers;

const DEFAULT_LIFETIME: Duration = Duration::from_secs(600);
/// How much longer a peer holds an episode open, so that a runner that is alive is the one to end it.
const PEER_GRACE: Duration = Duration::from_secs(30);
/// For how long an agent that ran out of time is taken to be still at work, if nobody knows.
const LATE_CALLS: Duration = Duration::from_secs(600);
/// How long an episode waits for the one before until the user is told why.
const SILENT_WAIT: Duration = Duration::from_secs(5);
const MAX_OPEN: usize = 4096;

impl EpisodeCoordinator {
    /// Makes contact with the peers, and lists all that the mesh has.
    pub(crate) async fn roster(&self) -> Result<Roster, Error> {
        let peers = try_join_all(self.peers.iter().map(|peer| peer.roster(&self.name))).await?;
        let mut roster = self.sidecar.roster().await;
        for peer in peers {
            roster.sources.extend(peer.sources);
            roster.urls.extend(peer.urls);
        }
        Ok(roster)
    }

    /// The URLs of this process's relays that name `lane`.
    pub(crate) async fn urls_for(&self, lane: &str) -> BTreeMap<String, String> {
        self.sidecar.roster_for(lane).await.urls
    }

    /// Waits a while for any peer that has just been lost, so that a restart does not cost every episode after it.
    pub(crate) async fn await_peers(&self) {
        join_all(self.peers.iter().map(|peer| peer.await_return())).await;
    }

    /// See [`seamline_recorder::Sidecar::has_cut_a_lasting_wrapper`].
    pub(crate) fn has_cut_a_lasting_wrapper(&self) -> bool {
        self.sidecar.has_cut_a_lasting_wrapper()
    }

    /// Begins an episode. If the mesh observes state, it first waits until the previous episode has ended.
    pub(crate) async fn begin(self: &Arc<Self>, request: Request) -> Result<Ticket, Error> {
        self.sidecar.await_reload().await;
        let mut sources = self.roster().await?.sources;
        let shares_state = sources.iter().any(|source| source.origin == Origin::State);
        let mut state_access = None;
        if shares_state {
            state_access = self.await_state_access().await;
            // The configuration may have changed during the wait.
            self.sidecar.await_reload().await;
            sources = self.roster().await?.sources;
        }
        // A caller may stop waiting for its turn, but must not leave an episode half begun.
        tokio::spawn(self.clone().open(request, sources, state_access)).await?
    }

    /// Waits for the episode before to end. One that keeps others waiting for long is named, once.
    async fn await_state_access(&self) -> Option<OwnedSemaphorePermit> {
        let mut access = pin!(self.state_access.clone().acquire_owned());
        let holder = || self.open.lock().keys().next().cloned();
        loop {
            let before = holder();
            if let Ok(permit) = tokio::time::timeout(SILENT_WAIT, &mut access).await {
                return permit.ok();
            }
            if let Some(id) = holder()
                && before.as_ref() == Some(&id)
                && self.last_named.lock().replace(id.clone()).as_ref() != Some(&id)
            {
                tracing::warn!(
                    "a new episode is waiting for `{id}` to end, as they share state. If its client has gone, \
                     POST /v1/episodes/{id}/end with {{\"ending\": \"abandoned\"}}, or wait until it expires"
                );
            }
        }
    }

    async fn open(
        self: Arc<Self>,
        request: Request,
        sources: Vec<Expected>,
        state_access: Option<OwnedSemaphorePermit>,
    ) -> Result<Ticket, Error> {
        let id = new_id();
        let stream = self.sidecar.runner_stream(&id).await?;
        let catalog = request.catalog.unwrap_or_else(|| self.sidecar.catalog());
        let scenario = find_scenario(&catalog, request.scenario.as_deref())?;
        let faults = resolve_faults(scenario, request.faults)?;
        let lifetime = request.expires_in.map_or(DEFAULT_LIFETIME, |lifetime| lifetime.0);
        let principal = request.principal.as_ref().or(scenario.and_then(|scenario| scenario.principal.as_ref()));
        let token = token::issue(stream.config(), principal, &id, lifetime).await;
        let token = token.map_err(|why| Error::Token(stream.masker().text(&why).into_owned()))?;

        let leftovers = Leftovers::of(scenario, &stream.config().base);
        let scenario = scenario.map(|scenario| scenario.id.clone()).or(request.scenario);
        let fault_ids: Vec<_> = faults.iter().map(FaultRule::id).collect();
        let begin = Begin {
            scenario: scenario.clone(),
            faults: fault_ids.clone(),
            variant: request.variant,
            repeat: request.repeat,
            sources,
        };
        let expiry = tokio::spawn(expire(Arc::downgrade(&self), id.clone(), lifetime)).abort_handle();
        let episode = RunningEpisode {
            id: id.clone(),
            stream,
            catalog: catalog.clone(),
            scenario,
            faults: fault_ids,

            began: Instant::now(),
            turn: 0,
            is_quiet: false,
            dialogue: Vec::new(),
            leftovers,
            expiry,
            state_access,
        };
        let episode = Arc::new(tokio::sync::Mutex::new(episode));
        let mut held = episode.lock().await;
        let (number, beside) = self.register(&id, &episode)?;
        held.stream.record(Body::Begin(begin.clone()));

        let follows_overrun = self.last_overrun.lock().is_some_and(|overrun| overrun.elapsed() < LATE_CALLS);
        let start = EpisodeStart {
            id: id.clone(),
            runner: self.name.clone(),
            number,
            beside,
            late_calls: request.late_calls.unwrap_or(follows_overrun),
            lane: request.lane,
            begin: Begin { sources: vec![Expected { name: RUNNER.into(), origin: Origin::Runner }], ..begin },
            faults,
            seed: request.seed,
            token: token.as_ref().and_then(|token| digest(&SHA256, token.as_bytes()).as_ref().try_into().ok()),
            trace: hex::encode(keys::random::<16>()),
            span: hex::encode(keys::random::<8>()),
            expires_in: None,
        };
        let headers = headers(&start, token.as_deref(), held.stream.config().config.identity.header.as_deref());
        let urls = self.announce(&held, start, lifetime).await;
        held.began = Instant::now();
        // If the beginning cannot be written, neither can the end, and nothing of the episode will pass.
        let _ = held.stream.committed().await;
        Ok(Ticket { id, urls, headers, token })
    }

    /// Lists the episode as open. Returns its number, and the ids of those that were open already.
    fn register(&self, id: &str, episode: &SharedEpisode) -> Result<(u64, Vec<String>), Error> {
        let mut open = self.open.lock();
        if open.len() >= MAX_OPEN {
            return Err(Error::Request(format!("{MAX_OPEN} episodes are open; end some first")));
        }
        let beside = open.keys().cloned().collect();
        open.insert(id.to_owned(), episode.clone());
        Ok((self.begun.fetch_add(1, Ordering::Relaxed), beside))
    }

    /// Tells every sidecar of the episode, and returns the relays' URLs for it.
    async fn announce(
        &self,
        episode: &RunningEpisode,
        start: EpisodeStart,
        lifetime: Duration,
    ) -> BTreeMap<String, String> {
        let expires_in = Some(document::Duration(lifetime + PEER_GRACE));
        let for_peers = SidecarCommand::Begin(Box::new(EpisodeStart { expires_in, ..start.clone() }));
        let rosters = self.tell(episode, &SidecarCommand::Begin(Box::new(start)), &for_peers).await;
        rosters.into_iter().flat_map(|roster| roster.urls).collect()
    }
}

async fn expire(coordinator: Weak<EpisodeCoordinator>, id: String, lifetime: Duration) {
    tokio::time::sleep(lifetime).await;
    if let Some(coordinator) = coordinator.upgrade() {
        // Ending an episode aborts this task, so that must happen in another.
        tokio::spawn(
            async move { coordinator.end(&id, Conclusion::abandoned("nobody ended it before it expired")).await },
        );
    }
}

/// The scenario called `id`, or the catalog's only one. An empty catalog accepts any id.
fn find_scenario<'a>(catalog: &'a Catalog, id: Option<&str>) -> Result<Option<&'a Scenario>, Error> {
    match (id, &catalog.scenarios[..]) {
        (None, [only]) => Ok(Some(only)),
        (None, _) | (_, []) => Ok(None),
        (Some(id), all) => catalog.scenario(id).map(Some).ok_or_else(|| {
            Error::Request(format!(
                "there is no scenario `{id}`; {}",
                suggest(id, all.iter().map(|scenario| &*scenario.id))
            ))
        }),
    }
}

fn resolve_faults(scenario: Option<&Scenario>, choices: Vec<FaultChoice>) -> Result<Vec<FaultRule>, Error> {
    let listed = scenario.map_or(&[][..], |scenario| &scenario.faults);
    let mut rules = Vec::new();
    for choice in choices {
        rules.push(match choice {
            FaultChoice::Rule(rule) => *rule,
            FaultChoice::Listed(id) => find_fault(listed, &id)?.clone(),
        });
    }
    if let Some((place, message)) = FaultRule::problems(&rules).pop() {
        return Err(Error::Request(format!("faults/{place}: {message}")));
    }
    Ok(rules)
}

fn find_fault<'a>(listed: &'a [FaultRule], id: &str) -> Result<&'a FaultRule, Error> {
    if let Some(rule) = listed.iter().find(|rule| rule.id() == id) {
        return Ok(rule);
    }
    let ids: Vec<_> = listed.iter().map(FaultRule::id).collect();
    let hint = suggest(id, ids.iter().map(String::as_str));
    Err(Error::Request(format!("the scenario has no fault `{id}`; {hint}")))
}

/// A random episode id. It has no digits, so that no mask rule takes it for a phone or card number.
fn new_id() -> String {
    const LETTERS: &[u8; 16] = b"bcdfghjkmnpqrstv";
    "ep-".chars().chain(keys::random::<12>().map(|byte| char::from(LETTERS[usize::from(byte % 16)]))).collect()
}

/// The headers that tie a request to the episode. The token goes in `token_header`, or else in `Authorization`.
fn headers(start: &EpisodeStart, token: Option<&str>, token_header: Option<&str>) -> BTreeMap<String, String> {
    let EpisodeStart { id, trace, span, .. } = start;
    let mut headers = BTreeMap::from([
        ("Seamline-Episode".to_owned(), id.clone()),
        ("baggage".to_owned(), format!("seamline.episode={id}")),
        ("traceparent".to_owned(), format!("00-{trace}-{span}-01")),
    ]);
    if let Some(token) = token {
        match token_header {
            Some(name) => headers.insert(name.to_owned(), token.to_owned()),
            None => headers.insert("Authorization".to_owned(), format!("Bearer {token}")),
        };
    }
    headers
}
