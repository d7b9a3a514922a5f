//! What all the sources of a process share. When a reload changes any of it, they all start again.

use std::sync::Arc;

use seamline_core::record::{Origin, TokenPolicy};
use seamline_evidence::log::{Log, Source, WriteError};
use seamline_evidence::mask::diagnostics;
use seamline_platform::client::Client;
use seamline_proxies::identity::Verifier;
use seamline_proxies::model::Conversations;
use seamline_proxies::replay::Recordings;
use seamline_replay::Replayer;
use tokio_util::task::TaskTracker;

use super::on_demand::OnDemandJournal;
use super::{ACCOUNT, RUNNER};
use crate::blocking::off_thread;
use crate::config::{Identity, Mask};
use crate::faults::StandingFaults;
use crate::guard::{MakeGuard, Memory};
use crate::journal::{Journal, Losses};
use crate::policy::Policy;
use crate::registry::EpisodeRegistry;
use crate::tap::{LaunchedTap, Role, Tap};
use crate::{Error, ValidatedConfig};

/// The log, the token checks, the faults and the policy that every source of a process uses.
pub(super) struct SharedServices {
    pub log: Log,
    pub identity: Identity,
    pub verifier: Option<Arc<Verifier>>,
    pub standing: Arc<StandingFaults>,
    /// The conversations that the model relays follow.
    pub conversations: Arc<Conversations>,
    pub replayer: Option<Arc<Replayer>>,
    /// A task for each relay, which ends once the relay has closed its stream.
    pub relay_tasks: TaskTracker,
    /// What the agent was given and what it said.
    pub runner: Arc<OnDemandJournal>,
    /// What the agent says that it did.
    pub account: Arc<OnDemandJournal>,
    pub losses: Losses,
    pub make_guard: MakeGuard,
    /// The relays' latest records, if any relay has a guard.
    pub memory: Option<Arc<Memory>>,
    policy: Option<Arc<Policy>>,
    registry: Arc<EpisodeRegistry>,
    mask: Mask,
}

impl SharedServices {
    pub(super) async fn new(
        validated: &Arc<ValidatedConfig>,
        registry: Arc<EpisodeRegistry>,
        relay_tasks: TaskTracker,
        losses: Losses,
        make_guard: MakeGuard,
    ) -> Result<Self, Error> {
        let config = &validated.config;
        let for_log = validated.clone();
        // Keys that are missing are made, and synced to the disk.
        let log = off_thread(move || log_for(&for_log)).await?;
        diagnostics::use_masker(log.masker.clone());
        let verifier = match config.identity.jwks_url() {
            Some(url) => Some(Verifier::fetching(validated.token_rules(), url, Client::new(None)?).await?),
            None => validated.token_keys().map(|keys| Verifier::new(validated.token_rules(), keys)).transpose()?,
        };
        Ok(Self {
            runner: OnDemandJournal::new(&log, Source::fixed(RUNNER, Origin::Runner), &losses),
            account: OnDemandJournal::new(&log, Source::fixed(ACCOUNT, Origin::Agent), &losses),
            log,
            identity: config.identity.clone(),
            verifier,
            standing: Arc::default(),
            conversations: Arc::default(),
            replayer: validated.replayer.clone(),
            relay_tasks,
            losses,
            make_guard,
            memory: config.has_guard().then(|| Memory::new(validated.catalog.clone())),
            policy: validated.terms.clone().map(Policy::new),
            registry,
            mask: config.mask.clone(),
        })
    }

    /// The services for a new configuration of the same process.
    pub(super) async fn successor(&self, new: &Arc<ValidatedConfig>) -> Result<Self, Error> {
        Self::new(new, self.registry.clone(), self.relay_tasks.clone(), self.losses.clone(), self.make_guard).await
    }

    /// Whether `new` asks for these same services. The keys that tokens are checked with may differ.
    pub(crate) fn can_serve(&self, new: &ValidatedConfig) -> bool {
        self.policy.as_ref().map(|policy| &policy.terms) == new.terms.as_ref()
            && self.memory.is_some() == new.config.has_guard()
            && self.identity == new.config.identity
            && self.mask == new.config.mask
            && self.log.durability == new.config.durability
            && self.log.segment_bytes == new.config.segment_bytes
    }

    /// Opens a relay's stream, and returns the tap that writes to it.
    pub(crate) async fn open_tap(&self, source: Source, role: Role) -> Result<Arc<Tap>, WriteError> {
        let journal = self.open_journal(&self.log, source).await?;
        Ok(Tap::new(journal, self.registry.clone(), self.standing.clone(), self.policy.clone(), role))
    }

    /// The same for a relay with the masking of `own`. Its faults follow the process's, and its limits replace them.
    pub(crate) async fn open_tap_with(
        &self,
        own: &ValidatedConfig,
        source: Source,
        role: Role,
    ) -> Result<Arc<Tap>, Error> {
        let mut log = self.log.clone();
        if own.config.mask != self.mask {
            log.masker = Arc::new(own.masker()?);
        }
        let policy = own.terms.clone().map(Policy::new).or_else(|| self.policy.clone());
        let journal = self.open_journal(&log, source).await?;
        Ok(Tap::new(journal, self.registry.clone(), self.standing.followed_by(&own.config.faults), policy, role))
    }

    async fn open_journal(&self, log: &Log, source: Source) -> Result<Arc<Journal>, WriteError> {
        let journal = Journal::open(log, source, &self.losses).await?;
        if let Some(memory) = self.memory.as_ref().filter(|_| journal.source().origin.is_relay()) {
            journal.share_with(memory.clone());
        }
        Ok(journal)
    }

    /// What the relay of `tap` asks for replies, if anything.
    pub(crate) fn recordings_for(&self, tap: &Arc<Tap>) -> Option<Arc<dyn Recordings>> {
        LaunchedTap { tap: tap.clone(), episode: None }.recordings(self.replayer.as_ref())
    }

    /// Warns of each fault rule that hit no call, since such a rule has tested nothing.
    ///
    /// It says nothing if no call was seen and none was expected here, as another process may have had the calls.
    pub(crate) fn warn_of_unfired_faults(&self, calls_were_expected: bool) {
        if !calls_were_expected && !self.standing.has_seen_calls() {
            return;
        }
        for rule in self.standing.unfired() {
            let tool = rule.tool.as_ref().map(|tool| format!(" for `{tool}`")).unwrap_or_default();
            let warning = format!("warning: the fault rule `{}`{tool} hit no call", rule.id());
            tracing::warn!("{}; check it against `seamline log episodes`", self.log.masker.text(&warning));
        }
    }

    /// What the relays demand of tokens, or `None` if they only read them.
    pub(crate) fn token_policy(&self) -> Option<TokenPolicy> {
        if self.identity.required {
            Some(TokenPolicy::Required)
        } else if self.verifier.is_some() {
            Some(TokenPolicy::Checked)
        } else {
            None
        }
    }
}

fn log_for(validated: &ValidatedConfig) -> Result<Log, Error> {
    let (_, signer) = validated.settings.writing_keys()?;
    Ok(Log {
        folder: validated.evidence(),
        masker: Arc::new(validated.masker()?),
        signer: Arc::new(signer),
        durability: validated.config.durability,
        segment_bytes: validated.config.segment_bytes,
    })
}
