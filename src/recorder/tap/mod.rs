//! Turns what a relay sees into evidence.
//!
//! For each call, a tap finds the episode, decides on a refusal or a fault, masks the record, and appends it to the
//! relay's journal. `wire` does this for MCP, REST and A2A relays, `model` for model relays, and `spans` for an OTLP
//! receiver.

mod convert;
mod identities;
mod launched;
mod model;
mod replay;
mod spans;
mod wire;

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use parking_lot::Mutex;
use seamline_core::record;
use seamline_core::record::{Attribution, Body, Entry, TokenPolicy};
use seamline_evidence::log::WriteError;
use seamline_evidence::mask::Masked;
use seamline_proxies::observer::{Opaque, Receipt, Refused};
use serde_json::value::RawValue;

use self::identities::Identities;
pub(crate) use self::launched::LaunchedTap;
use super::config::Protocol;
use super::episode::OpenEpisode;
use super::faults::StandingFaults;
use super::guard::Guard;
use super::journal::{Journal, Renewal};
use super::meters::Meters;
use super::policy::{AllowedCall, Policy};
use super::registry::{Clues, EpisodeRegistry, Placement};

/// The observer of one relay.
pub(crate) struct Tap {
    journal: Arc<Journal>,
    registry: Arc<EpisodeRegistry>,
    standing_faults: Arc<StandingFaults>,
    policy: Option<Arc<Policy>>,
    role: Role,
    meters: Meters,
    identities: Identities,
    next_id: AtomicU64,
    /// How many calls have no result yet.
    pending: AtomicUsize,
    /// The latest tool definitions, which a renewed stream needs again.
    latest_tools: Mutex<Option<Box<RawValue>>>,
}

/// What a tap knows of its relay.
pub(crate) struct Role {
    pub protocol: Protocol,
    /// The agent that sends handoffs through the relay.
    pub from: Option<String>,
    /// What the relay demands of tokens, if it checks them.
    pub tokens: Option<TokenPolicy>,
    /// The episode of traffic that names none and has no trace or session.
    pub fallback: (String, Attribution),
    /// What checks a model's final replies, if anything does.
    pub guard: Option<Arc<dyn Guard>>,
}

/// What is kept of a call until its result, which goes to the same episode.
struct PendingCall {
    episode: String,
    by: Attribution,
    open_episode: Option<Arc<OpenEpisode>>,
    /// Set if a policy let the call through, and must hear of its result.
    allowed: Option<Box<AllowedCall>>,
}

/// Where a record goes. Unlike [`Placement`], it always has an episode.
struct Address<'a> {
    episode: Cow<'a, str>,
    by: Attribution,
    open_episode: Option<Arc<OpenEpisode>>,
    disputed: Vec<String>,
}

impl Tap {
    pub(crate) fn new(
        journal: Arc<Journal>,
        registry: Arc<EpisodeRegistry>,
        standing_faults: Arc<StandingFaults>,
        policy: Option<Arc<Policy>>,
        role: Role,
    ) -> Arc<Self> {
        let meters = Meters::new(journal.source().name.as_str());

        Arc::new(Self {
            journal,
            registry,
            standing_faults,
            policy,
            role,
            meters,
            identities: Identities::default(),
            next_id: AtomicU64::new(1),
            pending: AtomicUsize::new(0),
            latest_tools: Mutex::default(),
        })
    }

    pub(crate) fn journal(&self) -> &Arc<Journal> {
        &self.journal
    }

    /// Whether the call that has this `receipt` belongs to `episode`.
    pub(crate) fn is_in(episode: &str, receipt: &Receipt) -> bool {
        receipt.downcast_ref::<PendingCall>().is_some_and(|call| call.episode == episode)
    }

    /// Goes on in a new stream, unless that would part a call from its result.
    pub(crate) async fn renew(&self) -> Result<(), WriteError> {
        if self.has_pending_calls() {
            return Ok(());
        }
        let renewal = self.journal.prepare_renewal().await?;
        // A call may have come while the new stream was being opened.
        if self.has_pending_calls() {
            renewal.cancel().await;
            return Ok(());
        }
        self.switch_to(renewal).await
    }

    /// Sends records to the new stream, which is given the tools' definitions again.
    pub(crate) async fn switch_to(&self, renewal: Renewal<'_>) -> Result<(), WriteError> {
        let closing = renewal.switch();
        if let Some(tools) = self.latest_tools.lock().as_deref() {
            self.journal.record(&Body::Tools(record::Tools { tools }).into());
        }
        closing.await
    }

    /// Whether it knows the tools' definitions.
    pub(crate) fn has_tools(&self) -> bool {
        self.latest_tools.lock().is_some()
    }

    fn has_pending_calls(&self) -> bool {
        self.pending.load(Ordering::SeqCst) > 0
    }

    fn name(&self) -> &str {
        self.journal.source().name.as_str()
    }

    /// Finds the episode for a record. `session` is the digest of the MCP session's id.
    fn address<'a>(&'a self, clues: Clues<'a>, session: Option<&str>) -> Address<'a> {
        let Placement { episode, open_episode, disputed } = self.registry.place(clues);
        let (episode, by) = episode.unwrap_or_else(|| self.fallback_episode(clues.trace, session));
        Address { episode, by, open_episode, disputed }
    }

    /// The episode of traffic that the registry cannot place: the one that the user named for this relay, or else
    /// one for the trace, one for the session, or one for the whole relay.
    fn fallback_episode<'a>(&'a self, trace: Option<&'a str>, session: Option<&str>) -> (Cow<'a, str>, Attribution) {
        let (fallback, by) = &self.role.fallback;
        if by.is_named() {
            return (fallback.into(), *by);
        }
        if let Some(trace) = trace {
            return (trace.into(), Attribution::Trace);
        }
        if let Some(session) = session {
            return (format!("session-{session:.16}").into(), Attribution::Session);
        }
        (fallback.into(), *by)
    }

    /// A keyed digest, which can be stored where the content itself must not be.
    fn digest(&self, content: &[u8]) -> String {
        self.journal.masker().key().digest(content)
    }

    fn admit(&self, entry: &Entry<'_>) -> Result<(), Refused> {
        self.admit_masked(entry, &self.journal.masker().mask(entry))
    }

    fn admit_masked(&self, entry: &Entry<'_>, masked: &Masked) -> Result<(), Refused> {
        self.journal.admit(masked).inspect_err(|_| self.meters.refused.increment(1))?;
        if let Some(remembering) = self.journal.remembering() {
            remembering.add(entry, masked);
        }
        Ok(())
    }

    /// Records traffic that the relay could not parse. A request may hide a call, so it is admitted like one.
    fn record_opaque(&self, traffic: &Opaque<'_>) -> Result<(), Refused> {
        let session = traffic.context.session.map(|id| self.digest(id.as_bytes()));
        let mut address = self.address(convert::clues(&traffic.context), session.as_deref());
        let record = convert::opaque(traffic, self.digest(traffic.bytes));
        self.meters.opaque.increment(1);
        if record.direction == record::Direction::Request {
            return self.admit(&address.entry(Body::Opaque(record)));
        }
        // A reply cannot hide a call, so it puts no episode in doubt.
        address.disputed.clear();
        self.journal.record(&address.entry(Body::Opaque(record)));
        Ok(())
    }
}

impl Address<'_> {
    fn entry<'a>(&'a self, body: Body<'a>) -> Entry<'a> {
        Entry {
            body,
            episode: Some((*self.episode).into()),
            attributed_by: Some(self.by),
            disputed: self.disputed.clone(),
        }
    }
}
