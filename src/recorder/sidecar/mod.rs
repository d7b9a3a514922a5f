//! The relays and observers of this process.

mod account;
mod listener;
mod marks;
mod shared;
mod watcher;

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::Arc;

use parking_lot::Mutex;
use seamline_catalog::Catalog;
use seamline_evidence::log::SourceName;
use tokio::sync::{RwLock, RwLockReadGuard, mpsc, oneshot};
use tokio_util::task::TaskTracker;

use self::listener::Listener;
use self::shared::SharedServices;
use self::watcher::Watcher;
use super::journal::{Journal, Losses};
use super::registry::EpisodeRegistry;
use super::{Error, ValidatedConfig};

/// The name of the source that begins and ends episodes.
pub const RUNNER: &str = "runner";
/// The name of the source that holds the agent's own account.
pub const ACCOUNT: &str = "account";

pub struct Sidecar {
    pub registry: Arc<EpisodeRegistry>,
    /// Read by each episode that this process runs, from before its `begin` until after its `end`.
    pub steady: Arc<RwLock<()>>,
    parts: RwLock<Parts>,
    /// What the next episode is to be judged by. It is ahead of the blueprint's while a reload waits.
    catalog: Mutex<Arc<Catalog>>,
    /// Asks whatever follows the configuration's files to look at them now.
    reloader: Mutex<Option<mpsc::UnboundedSender<oneshot::Sender<()>>>>,
    tasks: TaskTracker,
    losses: Losses,
}

/// What a reload can replace.
pub struct Parts {
    pub blueprint: Arc<ValidatedConfig>,
    pub shared: SharedServices,
    pub listeners: BTreeMap<SourceName, Listener>,
    watchers: BTreeMap<SourceName, Watcher>,
    /// Where each relay was last asked to listen and where it did, so that one on port 0 keeps its port.
    ports: BTreeMap<SourceName, (SocketAddr, SocketAddr)>,
}

impl Sidecar {
    pub async fn start(blueprint: Arc<ValidatedConfig>) -> Result<Arc<Self>, Error> {
        let (registry, tasks) = (Arc::<EpisodeRegistry>::default(), TaskTracker::new());
        let (catalog, losses) = (Mutex::new(blueprint.catalog.clone()), Losses::default());
        let shared = SharedServices::new(&blueprint, registry.clone(), tasks.clone(), losses.clone()).await?;
        let (listeners, watchers, ports) = Default::default();
        let parts = RwLock::new(Parts { blueprint: blueprint.clone(), shared, listeners, watchers, ports });
        let sidecar = Arc::new(Self {
            registry,
            steady: Arc::default(),
            parts,
            catalog,
            reloader: Mutex::default(),
            tasks,
            losses,
        });
        let started = sidecar.arrange(&mut *sidecar.parts.write().await, blueprint).await;
        if started.is_err() {
            sidecar.close_streams().await;
        }
        started.map(|()| sidecar)
    }

    pub async fn parts(&self) -> RwLockReadGuard<'_, Parts> {
        self.parts.read().await
    }

    pub fn catalog(&self) -> Arc<Catalog> {
        self.catalog.lock().clone()
    }

    pub fn use_catalog(&self, catalog: Arc<Catalog>) {
        *self.catalog.lock() = catalog;
    }

    /// The requests of [`await_reload`](Self::await_reload), each to be answered once it has been met.
    pub fn reload_requests(&self) -> mpsc::UnboundedReceiver<oneshot::Sender<()>> {
        let (sender, requests) = mpsc::unbounded_channel();
        *self.reloader.lock() = Some(sender);
        requests
    }

    /// Resolves once all edits that were saved before now have been taken up, as far as open episodes allow.
    pub async fn await_reload(&self) {
        let (done, answer) = oneshot::channel();
        if self.reloader.lock().as_ref().is_some_and(|reloader| reloader.send(done).is_ok()) {
            let _ = answer.await;
        }
    }

    /// Changes over to `blueprint`, restarting only what differs. After an error the old one is in force.
    pub async fn apply(&self, blueprint: Arc<ValidatedConfig>) -> Result<(), Error> {
        let parts = &mut *self.parts.write().await;
        let old = parts.blueprint.clone();
        let applied = self.arrange(parts, blueprint).await;
        self.use_catalog(parts.blueprint.catalog.clone());
        if applied.is_err() {
            self.arrange(parts, old).await?;
        }
        applied
    }

    /// Lets calls in flight finish, and closes every stream. It fails if any stream of this process lost records.
    pub async fn stop(&self) -> Result<(), Error> {
        let has_relays = !self.parts().await.listeners.is_empty();
        self.close_streams().await;
        self.parts().await.shared.tell_of_unfired_faults(has_relays);
        self.losses.check()
    }

    async fn close_streams(&self) {
        let parts = &mut *self.parts.write().await;
        parts.listeners.clear();
        self.tasks.close();
        self.tasks.wait().await;
        parts.watchers.clear();
        parts.shared.account.close();
        // The runner's stream is the last, so that it names the others as they ended.
        parts.shared.runner.close();
    }

    async fn arrange(&self, parts: &mut Parts, blueprint: Arc<ValidatedConfig>) -> Result<(), Error> {
        let Parts { shared, listeners, watchers, ports, .. } = parts;
        let all_differ = !shared.suit(&blueprint);
        if all_differ || !shared.standing.has_rules(&blueprint.config.faults) {
            shared.tell_of_unfired_faults(false);
        }
        if all_differ {
            *shared =
                SharedServices::new(&blueprint, self.registry.clone(), self.tasks.clone(), self.losses.clone()).await?;
        } else if let Some((verifier, keys)) = shared.verifier.as_ref().zip(blueprint.keys()) {
            verifier.replace_keys(keys)?;
        }
        shared.standing.replace(&blueprint.config.faults);

        watchers.retain(|name, old| !all_differ && blueprint.config.state.get(name) == Some(&old.spec));
        let differs =
            |name: &SourceName, old: &mut Listener| all_differ || blueprint.relays.get(name) != Some(&old.plan);
        for (_, old) in listeners.extract_if(.., differs).collect::<Vec<_>>() {
            old.make_way().await;
        }
        for (name, plan) in &blueprint.relays {
            if !listeners.contains_key(name) {
                let asked = plan.spec.listen.0;
                let address = ports.get(name).filter(|(before, _)| *before == asked).map_or(asked, |(_, bound)| *bound);
                let listener = Listener::start(name, plan, address, shared).await?;
                ports.insert(name.clone(), (asked, listener.address));
                listeners.insert(name.clone(), listener);
            }
        }
        for (name, spec) in &blueprint.config.state {
            if !watchers.contains_key(name) {
                watchers.insert(name.clone(), Watcher::start(name, spec, &blueprint.base, shared)?);
            }
        }
        parts.blueprint = blueprint;
        Ok(())
    }
}

impl Parts {
    /// The streams of the relays and the state.
    pub fn journals(&self) -> impl Iterator<Item = &Journal> {
        let relays = self.listeners.values().map(|listener| listener.tap.journal());
        relays.chain(self.watchers.values().map(|watcher| &*watcher.journal))
    }
}
