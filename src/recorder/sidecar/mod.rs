//! A sidecar: the relays and state observers of one process, from their start to their closed streams.

mod account;
mod commands;
mod free_running;
mod listener;
mod on_demand;
mod runner_stream;
mod shared;
mod sources;
mod stdio;
mod upkeep;
mod watcher;
mod wrapper_server;
mod wrapper_streams;

use std::sync::Arc;

use parking_lot::Mutex;
use seamline_catalog::Catalog;
use seamline_evidence::keys::MaskKey;
use tokio::sync::RwLock;
use tokio_util::task::AbortOnDropHandle;

use self::free_running::FreeRunning;
pub use self::runner_stream::RunnerStream;
use self::sources::Sources;
use self::upkeep::Upkeep;
use self::wrapper_server::WrapperServer;
use self::wrapper_streams::WrapperStreams;
use crate::guard::MakeGuard;
use crate::journal::Journal;
use crate::registry::EpisodeRegistry;
use crate::reload::ReloadRequests;
use crate::ship::BackgroundShipper;
use crate::{Error, Roster, ValidatedConfig};

/// The name of the source that begins and ends episodes.
pub const RUNNER: &str = "runner";
/// The name of the source that holds the calls which the agent itself reports.
pub(crate) const ACCOUNT: &str = "account";

/// The running relays and observers of this process. Unless it is [stopped](Self::stop), its streams read as crashed.
pub struct Sidecar {
    registry: Arc<EpisodeRegistry>,
    /// A reload or a stop takes this for writing.
    sources: Arc<RwLock<Sources>>,
    /// The journals of `sources`, listed apart so that a readiness check never waits for a reload.
    journals: Mutex<Vec<Arc<Journal>>>,
    /// Each episode that this process runs holds this for reading, which keeps a reload from restarting its sources.
    no_reload: Arc<RwLock<()>>,
    /// A `Renew` holds this for writing and a `Begin` for reading, so no episode begins in a closing stream.
    no_renewal: RwLock<()>,
    /// The catalog for the next episode. While a reload waits for episodes to end, it is newer than the configuration.
    catalog: Mutex<Arc<Catalog>>,
    pub(crate) reload_requests: ReloadRequests,
    shipping: Mutex<Option<Shipping>>,
    free_running: FreeRunning,
    upkeep: Upkeep,
    wrapper_server: WrapperServer,
    wrapper_streams: WrapperStreams,
}

/// A listener that is ready for clients.
pub struct Listening {
    /// The relay's name, or `control` for the control API.
    pub name: String,
    /// Where it listens, such as `http://127.0.0.1:7401`.
    pub origin: String,
    /// What clients dial.
    pub url: String,
}

struct Shipping {
    shipper: BackgroundShipper,
    rounds: AbortOnDropHandle<()>,
}

impl Sidecar {
    /// Opens every stream, binds every relay, and starts shipping if that is configured.
    pub async fn start(validated: ValidatedConfig, make_guard: MakeGuard) -> Result<Arc<Self>, Error> {
        let shipper = match &validated.config.ship {
            Some(ship) => Some(BackgroundShipper::new(ship, &validated).await?),
            None => None,
        };
        let registry = Arc::new(EpisodeRegistry::default());
        let catalog = validated.catalog.clone();
        let sources = Sources::start(Arc::new(validated), registry.clone(), make_guard).await?;
        let sidecar = Arc::new(Self {
            registry,
            journals: Mutex::new(sources.journals().cloned().collect()),
            sources: Arc::new(RwLock::new(sources)),
            no_reload: Arc::default(),
            no_renewal: RwLock::default(),
            catalog: Mutex::new(catalog),
            reload_requests: ReloadRequests::default(),
            shipping: Mutex::default(),
            free_running: FreeRunning::default(),
            upkeep: Upkeep::default(),
            wrapper_server: WrapperServer::default(),
            wrapper_streams: WrapperStreams::default(),
        });
        if let Some(shipper) = shipper {
            let rounds = shipper.clone().start_rounds(&sidecar);
            *sidecar.shipping.lock() = Some(Shipping { shipper, rounds });
        }
        Ok(sidecar)
    }

    /// The configuration that is in force.
    pub async fn config(&self) -> Arc<ValidatedConfig> {
        self.sources.read().await.validated.clone()
    }

    /// The catalog that the next episode is to be judged by.
    pub fn catalog(&self) -> Arc<Catalog> {
        self.catalog.lock().clone()
    }

    /// The key that its evidence is masked with.
    pub async fn mask_key(&self) -> MaskKey {
        self.sources.read().await.shared.log.masker.key().clone()
    }

    /// Its relays, in the order of their names.
    pub async fn relays(&self) -> Vec<Listening> {
        let mut relays = Vec::new();
        for (name, relay) in &self.sources.read().await.listeners {
            relays.push(Listening { name: name.to_string(), origin: relay.origin.clone(), url: relay.url.clone() });
        }
        relays
    }

    /// Its sources and streams, with URLs that name no episode.
    pub async fn roster(&self) -> Roster {
        self.sources.read().await.roster(None)
    }

    /// The same, with URLs that name `lane`.
    pub async fn roster_for(&self, lane: &str) -> Roster {
        self.sources.read().await.roster(Some(lane))
    }

    /// Whether every relay and observer can write its evidence. It never waits.
    pub fn is_writable(&self) -> bool {
        self.journals.lock().iter().all(|journal| journal.is_writable())
    }

    /// Lets calls in flight finish, closes every stream, and ships the rest. It fails if any stream lost records.
    pub async fn stop(&self) -> Result<(), Error> {
        self.upkeep.finish().await;
        self.free_running.finish().await;
        self.wrapper_server.stop().await;
        for journal in self.wrapper_streams.journals() {
            journal.close().await;
        }
        let stopped = self.sources.write().await.stop().await;
        let shipping = self.shipping.lock().take();
        if let Some(Shipping { shipper, rounds }) = shipping {
            drop(rounds);
            shipper.finish().await;
        }
        stopped
    }

    pub(crate) fn use_catalog(&self, catalog: Arc<Catalog>) {
        *self.catalog.lock() = catalog;
    }

    /// Changes over to `new`, and restarts only the sources that differ. After an error the old configuration stays.
    ///
    /// Returns `None` and does nothing while an episode is open, since a relay that restarted would not cover it.
    pub(crate) async fn apply_between_episodes(
        self: &Arc<Self>,
        new: Arc<ValidatedConfig>,
    ) -> Option<Result<(), Error>> {
        let _no_episode = self.no_reload.try_write().ok()?;
        if !self.registry.all_open().is_empty() {
            return None;
        }
        let mut sources = self.sources.clone().write_owned().await;
        let sidecar = self.clone();
        // A task of its own finishes even if a shutdown cancels the caller, so no stream is left half opened or closed.
        let task = tokio::spawn(async move {
            let applied = sources.apply_or_restore(new).await;
            sidecar.use_catalog(sources.validated.catalog.clone());
            *sidecar.journals.lock() = sources.journals().cloned().collect();
            applied
        });
        Some(task.await.unwrap_or_else(|error| Err(error.into())))
    }

    /// Has every stream go on in a new segment.
    pub(crate) async fn finish_segments(&self) {
        let sources = self.sources.read().await;
        let others = sources.shared.runner.opened().into_iter().chain(self.wrapper_streams.journals());
        for journal in sources.journals_and_account().into_iter().chain(others) {
            journal.finish_segment();
        }
    }
}
