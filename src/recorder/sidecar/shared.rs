//! What all the sources of a process share. When a reload changes any of it, they all start again.

use std::sync::Arc;

use parking_lot::Mutex;
use seamline_core::record::{Origin, TokenPolicy};
use seamline_evidence::log::{Log, Source, WriteError};
use seamline_evidence::mask::diagnostics;
use seamline_platform::client::Client;
use seamline_proxies::identity::Verifier;
use tokio_util::task::TaskTracker;

use super::{ACCOUNT, RUNNER};
use crate::config::{Identity, Mask};
use crate::faults::StandingFaults;
use crate::journal::{Journal, Losses};
use crate::policy::Policy;
use crate::registry::EpisodeRegistry;
use crate::tap::{Role, Tap};
use crate::{Error, ValidatedConfig};

pub struct SharedServices {
    pub log: Log,
    pub identity: Identity,
    pub verifier: Option<Arc<Verifier>>,
    pub standing: Arc<StandingFaults>,
    /// The relays, until each has closed its stream.
    pub tasks: TaskTracker,
    /// What the agent was given and what it said.
    pub runner: OnDemand,
    /// What the agent says that it did.
    pub account: OnDemand,
    pub losses: Losses,
    policy: Option<Arc<Policy>>,
    registry: Arc<EpisodeRegistry>,
    mask: Mask,
}

/// A source that has no stream until it has something to say.
pub struct OnDemand {
    log: Log,
    losses: Losses,
    source: Source,
    journal: Mutex<Option<Arc<Journal>>>,
}

impl SharedServices {
    pub async fn new(
        blueprint: &ValidatedConfig,
        registry: Arc<EpisodeRegistry>,
        tasks: TaskTracker,
        losses: Losses,
    ) -> Result<Self, Error> {
        let (config, (_, signer)) = (&blueprint.config, blueprint.settings.writing_keys()?);
        let log = Log {
            folder: blueprint.evidence(),
            masker: Arc::new(blueprint.masker()?),
            signer: Arc::new(signer),
            durability: config.durability,
            segment_bytes: config.segment_bytes,
        };
        diagnostics::use_masker(log.masker.clone());
        let verifier = match config.identity.jwks_url() {
            Some(url) => Some(Verifier::fetching(blueprint.policy(), url, Client::new(None)?).await?),
            None => blueprint.keys().map(|keys| Verifier::new(blueprint.policy(), keys)).transpose()?,
        };
        verifier.iter().filter_map(|verifier| verifier.problem()).for_each(|problem| tracing::warn!("{problem}"));
        let on_demand = |name, origin| OnDemand {
            log: log.clone(),
            losses: losses.clone(),
            source: Source::fixed(name, origin),
            journal: Mutex::default(),
        };
        let (runner, account) = (on_demand(RUNNER, Origin::Runner), on_demand(ACCOUNT, Origin::Agent));
        let (identity, mask) = (config.identity.clone(), config.mask.clone());
        let policy = blueprint.terms.clone().map(Policy::new);
        Ok(Self {
            log,
            identity,
            verifier,
            standing: Arc::default(),
            tasks,
            runner,
            account,
            losses,
            policy,
            registry,
            mask,
        })
    }

    /// Whether they would be the same for `blueprint`, but for the keys that tokens are checked with.
    pub fn suit(&self, ValidatedConfig { config, terms, .. }: &ValidatedConfig) -> bool {
        self.policy.as_ref().map(|policy| &policy.terms) == terms.as_ref()
            && self.identity == config.identity
            && self.mask == config.mask
            && (self.log.durability, self.log.segment_bytes) == (config.durability, config.segment_bytes)
    }

    /// Opens a relay's stream.
    pub fn tap(&self, source: Source, role: Role) -> Result<Arc<Tap>, WriteError> {
        Ok(Tap::new(
            Journal::open(&self.log, source, &self.losses)?,
            self.registry.clone(),
            self.standing.clone(),
            self.policy.clone(),
            role,
        ))
    }

    /// A rule that never fired has tested nothing. Unless calls `were_due` here, another process may have had them.
    pub fn tell_of_unfired_faults(&self, were_due: bool) {
        if !were_due && !self.standing.has_seen_calls() {
            return;
        }
        for rule in self.standing.unfired() {
            let tool = rule.tool.as_ref().map(|tool| format!(" for `{tool}`")).unwrap_or_default();
            let warning = format!("warning: the fault rule `{}`{tool} hit no call", rule.id());
            tracing::warn!("{}; check it against `seamline log episodes`", self.log.masker.text(&warning));
        }
    }

    pub fn token_policy(&self) -> Option<TokenPolicy> {
        let checked = self.verifier.as_ref().map(|_| TokenPolicy::Checked);
        self.identity.required.then_some(TokenPolicy::Required).or(checked)
    }
}

impl OnDemand {
    pub fn open(&self) -> Result<Arc<Journal>, WriteError> {
        match &mut *self.journal.lock() {
            Some(journal) => Ok(journal.clone()),
            none => Ok(none.insert(Journal::open(&self.log, self.source.clone(), &self.losses)?).clone()),
        }
    }

    pub fn opened(&self) -> Option<Arc<Journal>> {
        self.journal.lock().clone()
    }

    /// Closes the stream. Anything more goes to a new one.
    pub fn close(&self) {
        self.journal.lock().take().iter().for_each(|journal| journal.close());
    }
}

impl Drop for OnDemand {
    fn drop(&mut self) {
        self.close();
    }
}
