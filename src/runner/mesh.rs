//! From a configuration to running relays and observers, and the episodes that they record together.

use std::process::{Command, ExitStatus};
use std::sync::Arc;
use std::time::Duration;

use seamline_catalog::document::Problems;
use seamline_core::record::{Attribution, Body, Checkpoint, Origin};
use seamline_evidence::keys;
use seamline_evidence::log::{Source, SourceName, Stream};
use seamline_platform::server::Server;
use seamline_proxies::mcp::stdio;
use seamline_recorder::config::Protocol;
use seamline_recorder::sidecar::Sidecar;
use seamline_recorder::tap::Role;
use seamline_recorder::{BackgroundShipper, Error, ValidatedConfig, meters, reload};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use crate::control::Control;
use crate::coordinator::{EpisodeCoordinator, Peer};

/// How long a shutdown waits for control requests in flight.
const CONTROL_DRAIN: Duration = Duration::from_secs(2);

/// A running mesh. Unless it is [stopped](Self::stop), its streams read as crashed.
pub struct Mesh {
    sidecar: Arc<Sidecar>,
    coordinator: Arc<EpisodeCoordinator>,
    /// The control API's URL and task.
    control: Option<(String, JoinHandle<()>)>,
    /// What ships the evidence, and its rounds.
    shipping: Option<(BackgroundShipper, AbortOnDropHandle<()>)>,
    /// The files of its configuration, as they were before anything listened.
    loaded: reload::Contents,
    stopping: CancellationToken,
}

/// A listener that is ready.
pub struct Listening {
    /// The relay's name, or `control`.
    pub name: String,
    /// Such as `http://127.0.0.1:7401`.
    pub origin: String,
    /// What clients dial.
    pub url: String,
}

impl Mesh {
    /// Opens every stream and binds every listener.
    pub async fn start(blueprint: ValidatedConfig) -> Result<Self, Error> {
        let loaded = reload::Contents::of(&blueprint.files);
        let token = blueprint.settings.control_token()?;
        let records_token = blueprint.settings.secret("SEAMLINE_RECORDS_TOKEN")?;
        let mut server = None;
        if let Some(control) = &blueprint.config.control {
            let (token, tls) =
                (token.clone().ok_or(Error::NoToken)?, blueprint.control_tls.as_ref().map(|tls| tls.to_tls()));
            server = Some((
                Server::bind(control.listen.0, &control.allowed_hosts, tls.as_ref())
                    .await
                    .map_err(Error::Control)?
                    .named("control"),
                token,
            ));
            meters::exporter();
        }
        let signer = Arc::new(blueprint.settings.writing_keys()?.1);
        let peer = |url: &String| Peer::new(url, token.as_deref(), blueprint.evidence(), signer.clone());
        let peers = blueprint.config.peers.iter().map(peer).collect::<Result<_, _>>()?;
        let name = blueprint.runner.clone().unwrap_or_else(|| hex::encode(keys::random::<8>()));
        // Streams that were finished before now hold none of our episodes, and may be many.
        let past = server
            .iter()
            .flat_map(|_| Stream::all_in(&blueprint.evidence()).unwrap_or_default())
            .filter(|stream| !stream.is_live())
            .collect();
        let courier = match &blueprint.config.ship {
            Some(ship) => Some(BackgroundShipper::new(ship, &blueprint).await?),
            None => None,
        };
        let sidecar = Sidecar::start(Arc::new(blueprint)).await?;
        let shipping = courier.map(|courier| (courier.clone(), courier.make_rounds(sidecar.clone())));
        let (coordinator, stopping) =
            (EpisodeCoordinator::new(name, sidecar.clone(), peers, past), CancellationToken::new());
        let control = server.map(|(server, token)| {
            let control =
                Arc::new(Control { sidecar: sidecar.clone(), coordinator: coordinator.clone(), token, records_token });
            (server.url(), tokio::spawn(server.serve(control, CONTROL_DRAIN, stopping.clone().cancelled_owned())))
        });
        Ok(Self { sidecar, coordinator, control, shipping, loaded, stopping })
    }

    /// The relays by name, and then the control API.
    pub async fn listening(&self) -> Vec<Listening> {
        let parts = self.sidecar.parts().await;
        let relays = parts.listeners.iter().map(|(name, relay)| (name.as_str(), &relay.origin, &relay.url));
        let all = relays.chain(self.control.iter().map(|(url, _)| ("control", url, url)));
        all.map(|(name, origin, url)| Listening { name: name.to_owned(), origin: origin.clone(), url: url.clone() })
            .collect()
    }

    /// What begins and ends episodes.
    pub fn coordinator(&self) -> &Arc<EpisodeCoordinator> {
        &self.coordinator
    }

    /// Changes over to what `load` gives, whenever a file of the configuration changes. It never returns.
    pub async fn follow(&self, load: impl Fn() -> Result<ValidatedConfig, Problems>) -> std::convert::Infallible {
        if !self.sidecar.parts().await.blueprint.files.is_empty()
            && let Err(error) = reload::follow(&self.sidecar, self.loaded.clone(), load).await
        {
            tracing::warn!("changes to the configuration will need a restart, as its files cannot be watched: {error}");
        }
        std::future::pending().await
    }

    /// Relays this process's standard input and output to the MCP server that `command` starts, until either ends.
    /// Calls that name no episode belong to the episode and turn in `place`, or else to one that stands for this process.
    pub async fn wrap(
        &self,
        name: SourceName,
        command: Command,
        cap: usize,
        place: Option<(String, usize)>,
        shutdown: impl Future<Output = ()>,
    ) -> Result<ExitStatus, Error> {
        let process = || (format!("{name}-{}", hex::encode(keys::random::<3>())), Attribution::Process);
        let fallback = place.clone().map_or_else(process, |(episode, _)| (episode, Attribution::Header));
        let role = Role { protocol: Protocol::Mcp, from: None, tokens: None, fallback };
        let source = Source { name: name.clone(), origin: Origin::Wire, optional: false };
        let tap = self.sidecar.parts().await.shared.tap(source, role)?;
        if let Some((episode, turn)) = &place {
            (0..*turn).for_each(|_| tap.journal().mark(episode, Body::Checkpoint(Checkpoint {})));
        }
        let status = stdio::wrap(command, tap.clone(), cap, shutdown).await;
        match status {
            Err(stdio::Error::Start { .. }) => tap.journal().discard(),
            _ => tap.journal().close(),
        }
        status.map_err(|cause| Error::Relay { name: name.to_string(), cause: cause.into() })
    }

    /// Abandons open episodes, lets calls in flight finish, closes every stream, and ships the rest. It fails if
    /// records were lost.
    pub async fn stop(self) -> Result<(), Error> {
        self.stopping.cancel();
        if let Some((_, task)) = self.control {
            let _ = task.await;
        }
        self.coordinator.stop().await;
        let stopped = self.sidecar.stop().await;
        if let Some((courier, rounds)) = self.shipping {
            drop(rounds);
            courier.finish().await;
        }
        stopped
    }
}
