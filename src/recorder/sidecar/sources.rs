//! The sources that a configuration asks for, and how they are started, replaced on a reload, and stopped.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::Arc;

use seamline_core::record::Expected;
use seamline_evidence::log::SourceName;
use tokio_util::task::TaskTracker;

use super::listener::Listener;
use super::shared::SharedServices;
use super::watcher::StateWatcher;
use crate::guard::MakeGuard;
use crate::journal::{Journal, Losses};
use crate::registry::EpisodeRegistry;
use crate::{Error, Roster, ValidatedConfig};

/// All of a sidecar that a reload can replace.
pub(super) struct Sources {
    pub validated: Arc<ValidatedConfig>,
    pub shared: SharedServices,
    pub listeners: BTreeMap<SourceName, Listener>,
    pub watchers: BTreeMap<SourceName, StateWatcher>,
    /// Where each relay last listened, so that a relay on port 0 keeps its port when it restarts.
    ports: BTreeMap<SourceName, Port>,
}

struct Port {
    configured: SocketAddr,
    bound: SocketAddr,
}

impl Sources {
    /// Starts every source. If one fails, those that had started are closed.
    pub(super) async fn start(
        validated: Arc<ValidatedConfig>,
        registry: Arc<EpisodeRegistry>,
        make_guard: MakeGuard,
    ) -> Result<Self, Error> {
        let mut sources = Self {
            shared: SharedServices::new(&validated, registry, TaskTracker::new(), Losses::default(), make_guard)
                .await?,
            validated: validated.clone(),
            listeners: BTreeMap::new(),
            watchers: BTreeMap::new(),
            ports: BTreeMap::new(),
        };
        if let Err(error) = sources.apply(validated).await {
            sources.close_streams().await;
            return Err(error);
        }
        Ok(sources)
    }

    /// Changes over to `new`. After an error, the old configuration is applied again.
    pub(crate) async fn apply_or_restore(&mut self, new: Arc<ValidatedConfig>) -> Result<(), Error> {
        let old = self.validated.clone();
        let applied = self.apply(new).await;
        if applied.is_err() {
            self.apply(old).await?;
        }
        applied
    }

    /// Lets calls in flight finish, and closes every stream. It fails if any stream lost records.
    pub(super) async fn stop(&mut self) -> Result<(), Error> {
        let had_relays = !self.listeners.is_empty();
        self.close_streams().await;
        self.shared.warn_of_unfired_faults(had_relays);
        self.shared.losses.check()
    }

    /// The journals of the relays and the state observers.
    pub(crate) fn journals(&self) -> impl Iterator<Item = &Arc<Journal>> {
        let of_relays = self.listeners.values().map(|listener| listener.tap.journal());
        of_relays.chain(self.watchers.values().map(|watcher| &watcher.journal))
    }

    /// The same, and the journal of the agent's own account if it has been opened.
    pub(crate) fn journals_and_account(&self) -> Vec<Arc<Journal>> {
        self.journals().cloned().chain(self.shared.account.opened()).collect()
    }

    /// Lists the sources and their streams. With an `episode`, each URL names it.
    pub(super) fn roster(&self, episode: Option<&str>) -> Roster {
        let mut roster = Roster::default();
        for journal in self.journals() {
            let source = journal.source();
            roster.sources.push(Expected { name: source.name.to_string(), origin: source.origin });
        }
        for (name, relay) in &self.listeners {
            let url = match episode {
                Some(episode) => relay.url_for(episode),
                None => relay.url.clone(),
            };
            roster.urls.insert(name.to_string(), url);
        }
        roster.streams = self.journals_and_account().iter().filter_map(|journal| journal.stream_id()).collect();
        roster
    }

    async fn apply(&mut self, new: Arc<ValidatedConfig>) -> Result<(), Error> {
        let restart_all = !self.shared.can_serve(&new);
        if restart_all || !self.shared.standing.has_rules(&new.config.faults) {
            self.shared.warn_of_unfired_faults(false);
        }
        if restart_all {
            let successor = self.shared.successor(&new).await?;
            let old = std::mem::replace(&mut self.shared, successor);
            old.runner.close().await;
            old.account.close().await;
        } else if let Some(verifier) = &self.shared.verifier
            && let Some(keys) = new.token_keys()
        {
            verifier.replace_keys(keys)?;
        }
        self.shared.standing.replace(&new.config.faults);
        if let Some(memory) = &self.shared.memory {
            memory.use_catalog(new.catalog.clone());
        }

        self.stop_changed(&new, restart_all).await;
        self.start_missing(&new).await?;
        self.validated = new;
        Ok(())
    }

    /// Stops the sources that `new` changes or leaves out, or else `all` of them.
    async fn stop_changed(&mut self, new: &ValidatedConfig, all: bool) {
        let watchers: Vec<_> =
            self.watchers.extract_if(.., |name, old| all || new.config.state.get(name) != Some(&old.spec)).collect();
        for (_, watcher) in watchers {
            watcher.journal.close().await;
        }
        let listeners: Vec<_> =
            self.listeners.extract_if(.., |name, old| all || new.relays.get(name) != Some(&old.plan)).collect();
        for (_, listener) in listeners {
            listener.free_port().await;
        }
    }

    /// Starts the sources of `new` that are not running.
    async fn start_missing(&mut self, new: &ValidatedConfig) -> Result<(), Error> {
        for (name, plan) in &new.relays {
            if self.listeners.contains_key(name) {
                continue;
            }
            let configured = plan.spec.listen.0;
            let address = match self.ports.get(name) {
                Some(port) if port.configured == configured => port.bound,
                _ => configured,
            };
            let listener = Listener::start(name, plan, address, &self.shared).await?;
            self.ports.insert(name.clone(), Port { configured, bound: listener.address });
            self.listeners.insert(name.clone(), listener);
        }
        for (name, spec) in &new.config.state {
            if !self.watchers.contains_key(name) {
                let watcher = StateWatcher::start(name, spec, new, &self.shared).await?;
                self.watchers.insert(name.clone(), watcher);
            }
        }
        Ok(())
    }

    async fn close_streams(&mut self) {
        // A listener that is dropped stops, and its task then closes its stream.
        self.listeners.clear();
        self.shared.relay_tasks.close();
        self.shared.relay_tasks.wait().await;
        for watcher in std::mem::take(&mut self.watchers).into_values() {
            watcher.journal.close().await;
        }
        self.shared.account.close().await;
        // The runner's stream is closed last, so that its links to the others cover all that they hold.
        self.shared.runner.close().await;
    }
}
