//! The beginning of an episode.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use aws_lc_rs::digest::{SHA256, digest};
use futures_util::future::{join_all, try_join_all};
use seamline_catalog::document::suggest;
use seamline_catalog::{Catalog, FaultRule, Scenario, document};
use seamline_core::record::{Begin, Body, Expected, Origin};
use seamline_evidence::keys;
use seamline_recorder::mark::{Opening, Roster, SidecarCommand};
use seamline_recorder::sidecar::RUNNER;
use seamline_recorder::{Error, ValidatedConfig};
use tokio::sync::OwnedSemaphorePermit;

use super::{Conclusion, Episode, EpisodeCoordinator, FaultChoice, Request, Ticket, token};
use crate::grade::Leftovers;

const DEFAULT_LIFETIME: Duration = Duration::from_secs(600);
/// How much longer a peer holds an episode open, so that a runner that is alive is the one to end it.
const PEER_GRACE: Duration = Duration::from_secs(30);
/// For how long an agent that ran out of time is taken to be still at work, if nobody knows.
const LATE_CALLS: Duration = Duration::from_secs(600);
const MAX_OPEN: usize = 4096;

impl EpisodeCoordinator {
    /// Makes contact with the peers, and lists all that the mesh has.
    pub async fn roster(&self) -> Result<Roster, Error> {
        let peers = try_join_all(self.peers.iter().map(|peer| peer.roster(&self.name))).await?;
        let mut roster = self.sidecar.parts().await.roster(None);
        for peer in peers {
            roster.sources.extend(peer.sources);
            roster.urls.extend(peer.urls);
        }
        Ok(roster)
    }

    /// Waits a while for any peer that has just been lost, so that a restart does not cost every episode after it.
    pub async fn await_peers(&self) {
        join_all(self.peers.iter().map(|peer| peer.await_return())).await;
    }

    /// Begins an episode. If the mesh observes state, that is once the one before has ended.
    pub async fn begin(self: &Arc<Self>, request: Request) -> Result<Ticket, Error> {
        self.sidecar.await_reload().await;
        let mut sources = self.roster().await?.sources;
        let shares_state = sources.iter().any(|source| source.origin == Origin::State);
        let mut turn = None;
        if shares_state {
            turn = self.turnstile.clone().acquire_owned().await.ok();
            // The wait may have been long.
            self.sidecar.await_reload().await;
            sources = self.roster().await?.sources;
        }
        // A caller may stop waiting for its turn, but must not leave an episode half begun.
        tokio::spawn(self.clone().open(request, sources, turn)).await?
    }

    async fn open(
        self: Arc<Self>,
        request: Request,
        sources: Vec<Expected>,
        turnstile: Option<OwnedSemaphorePermit>,
    ) -> Result<Ticket, Error> {
        let steady = self.sidecar.steady.clone().read_owned().await;
        let (blueprint, journal) = {
            let parts = self.sidecar.parts().await;
            (parts.blueprint.clone(), parts.shared.runner.open()?)
        };
        let catalog = self.sidecar.catalog();
        let scenario = scenario(&catalog, request.scenario.as_deref())?;
        let faults = faults(scenario, request.faults)?;
        let (id, lifetime) = (new_id(), request.expires_in.map_or(DEFAULT_LIFETIME, |lifetime| lifetime.0));
        let principal = request.principal.as_ref().or(scenario.and_then(|scenario| scenario.principal.as_ref()));
        let token = token::issue(&blueprint, principal, &id, lifetime).await;
        let token = token.map_err(|why| Error::Token(journal.masker().text(&why).into_owned()))?;

        let leftovers = Leftovers::of(scenario, &blueprint.base);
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
        let episode = Episode {
            id: id.clone(),
            blueprint: blueprint.clone(),
            catalog: catalog.clone(),
            scenario,
            faults: fault_ids,
            journal: journal.clone(),
            began: Instant::now(),
            turn: 0,
            is_quiet: false,
            dialogue: Vec::new(),
            leftovers,
            expiry,
            turnstile,
            _steady: steady,
        };
        let episode = Arc::new(tokio::sync::Mutex::new(episode));
        let mut held = episode.lock().await;
        let (number, beside) = self.enrol(&id, &episode)?;
        journal.mark(&id, Body::Begin(begin.clone()));

        let follows_overrun = self.last_overrun.lock().is_some_and(|overrun| overrun.elapsed() < LATE_CALLS);
        let opening = Opening {
            id: id.clone(),
            runner: self.name.clone(),
            number,
            beside,
            late_calls: request.late_calls.unwrap_or(follows_overrun),
            begin: Begin { sources: vec![Expected { name: RUNNER.into(), origin: Origin::Runner }], ..begin },
            faults,
            seed: request.seed,
            token: token.as_ref().and_then(|token| digest(&SHA256, token.as_bytes()).as_ref().try_into().ok()),
            trace: hex::encode(keys::random::<16>()),
            span: hex::encode(keys::random::<8>()),
            expires_in: None,
        };
        let headers = headers(&blueprint, &opening, token.as_deref());
        let urls = self.announce(&held, opening, lifetime).await;
        held.began = Instant::now();
        // If it cannot be written, neither can the end, and nothing of the episode will pass.
        let _ = journal.committed().await;
        Ok(Ticket { id, urls, headers, token })
    }

    /// Gives the episode's number, and the ids of those that were open already.
    fn enrol(&self, id: &str, episode: &Arc<tokio::sync::Mutex<Episode>>) -> Result<(u64, Vec<String>), Error> {
        let mut open = self.open.lock();
        if open.len() >= MAX_OPEN {
            return Err(Error::Request(format!("{MAX_OPEN} episodes are open; end some first")));
        }
        let beside = open.keys().cloned().collect();
        open.insert(id.to_owned(), episode.clone());
        Ok((self.begun.fetch_add(1, Ordering::Relaxed), beside))
    }

    /// Gives the relays' URLs for the episode.
    async fn announce(&self, episode: &Episode, opening: Opening, lifetime: Duration) -> BTreeMap<String, String> {
        let leased = SidecarCommand::Begin(Box::new(Opening {
            expires_in: Some(document::Duration(lifetime + PEER_GRACE)),
            ..opening.clone()
        }));
        let own = SidecarCommand::Begin(opening.into());
        let (own, peers) =
            tokio::join!(self.sidecar.take(&own), join_all(self.peers.iter().map(|peer| peer.tell(&leased))));
        let note = |error: &Error| episode.journal.gap(&episode.id, &error.to_string());
        peers
            .into_iter()
            .chain([own])
            .filter_map(|roster| roster.inspect_err(note).ok())
            .flat_map(|roster| roster.urls)
            .collect()
    }
}

async fn expire(coordinator: Weak<EpisodeCoordinator>, id: String, lifetime: Duration) {
    tokio::time::sleep(lifetime).await;
    if let Some(coordinator) = coordinator.upgrade() {
        // In a task of its own, as ending an episode stops this one.
        tokio::spawn(
            async move { coordinator.end(&id, Conclusion::abandoned("nobody ended it before it expired")).await },
        );
    }
}

fn scenario<'a>(catalog: &'a Catalog, id: Option<&str>) -> Result<Option<&'a Scenario>, Error> {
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

fn faults(scenario: Option<&Scenario>, choices: Vec<FaultChoice>) -> Result<Vec<FaultRule>, Error> {
    let listed = scenario.map_or(&[][..], |scenario| &scenario.faults);
    let resolve = |choice| match choice {
        FaultChoice::Rule(rule) => Ok(*rule),
        FaultChoice::Listed(id) => listed.iter().find(|rule| rule.id() == id).cloned().ok_or_else(|| {
            let ids: Vec<_> = listed.iter().map(FaultRule::id).collect();
            Error::Request(format!(
                "the scenario has no fault `{id}`; {}",
                suggest(&id, ids.iter().map(String::as_str))
            ))
        }),
    };
    let rules = choices.into_iter().map(resolve).collect::<Result<Vec<_>, _>>()?;
    FaultRule::problems(&rules)
        .pop()
        .map_or(Ok(rules), |(place, message)| Err(Error::Request(format!("faults/{place}: {message}"))))
}

/// Letters only, so that no mask rule for numbers takes it for one.
fn new_id() -> String {
    const LETTERS: &[u8; 16] = b"bcdfghjkmnpqrstv";
    "ep-".chars().chain(keys::random::<12>().map(|byte| char::from(LETTERS[usize::from(byte % 16)]))).collect()
}

fn headers(
    blueprint: &ValidatedConfig,
    Opening { id, trace, span, .. }: &Opening,
    token: Option<&str>,
) -> BTreeMap<String, String> {
    let bearer = token.map(|token| match &blueprint.config.identity.header {
        Some(header) => (header.clone(), token.to_owned()),
        None => ("Authorization".to_owned(), format!("Bearer {token}")),
    });
    let labels = [
        ("Seamline-Episode", id.clone()),
        ("baggage", format!("seamline.episode={id}")),
        ("traceparent", format!("00-{trace}-{span}-01")),
    ];
    labels.into_iter().map(|(name, value)| (name.to_owned(), value)).chain(bearer).collect()
}
