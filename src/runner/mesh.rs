//! A running mesh: this process's sidecar, the coordinator of its episodes, and the control API.

use std::convert::Infallible;
use std::net::Ipv4Addr;
use std::process::{Command, ExitStatus};
use std::sync::Arc;
use std::time::Duration;

use seamline_catalog::document::Problems;
use seamline_evidence::keys;
use seamline_evidence::log::{SourceName, Stream};
use seamline_platform::server::Server;
use seamline_recorder::{FileContents, Listening, Sidecar, ValidatedConfig};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::campaign::suite::Tests;
use crate::control::Control;
use crate::coordinator::{EpisodeCoordinator, Peer};
use crate::{Error, guard};

/// How long a shutdown waits for control requests in flight.
const CONTROL_DRAIN: Duration = Duration::from_secs(2);

/// A running mesh. Unless it is [stopped](Self::stop), its streams read as crashed.
pub struct Mesh {
    sidecar: Arc<Sidecar>,
    coordinator: Arc<EpisodeCoordinator>,
    control: Option<RunningControl>,
    /// A second control API, for a test runner.
    suite_control: Option<RunningControl>,
    /// The files of its configuration, as they were before anything listened.
    loaded: FileContents,
}

/// The control API with its port, before it serves.
struct BoundControl {
    server: Server,
    token: String,
    records_token: Option<String>,
}

struct RunningControl {
    url: String,
    stop: CancellationToken,
    task: JoinHandle<()>,
}

impl Mesh {
    /// Opens every stream and binds every listener.
    pub async fn start(validated: ValidatedConfig) -> Result<Self, Error> {
        let loaded = FileContents::of(&validated);
        let token = validated.settings.control_token()?;
        let control = BoundControl::bind(&validated, token.as_deref()).await?;
        let peers = peers_of(&validated, token.as_deref())?;
        let name = validated.runner.clone().unwrap_or_else(|| hex::encode(keys::random::<8>()));
        // The control API reads the folder for each verdict. Streams that have already ended hold none of its
        // episodes, and there may be many.
        let mut past = Vec::new();
        if control.is_some() {
            seamline_recorder::enable_metrics();
            past = Stream::all_in(&validated.evidence()).unwrap_or_default();
            past.retain(|stream| !stream.is_live());
        }
        let sidecar = Sidecar::start(validated, guard::new).await?;
        let coordinator = EpisodeCoordinator::new(name, sidecar.clone(), peers, past);
        let control = control.map(|control| control.serve(sidecar.clone(), coordinator.clone(), None));
        Ok(Self { sidecar, coordinator, control, suite_control: None, loaded })
    }

    /// The relays by name, and then the control API.
    pub async fn listening(&self) -> Vec<Listening> {
        let mut listening = self.sidecar.relays().await;
        if let Some(RunningControl { url, .. }) = &self.control {
            listening.push(Listening { name: "control".to_owned(), origin: url.clone(), url: url.clone() });
        }
        listening
    }

    /// What begins and ends episodes.
    pub(crate) fn coordinator(&self) -> &Arc<EpisodeCoordinator> {
        &self.coordinator
    }

    /// Serves `tests` on a free port of loopback, to whoever has `token`. Returns the URL.
    pub(crate) async fn serve_suite(&mut self, tests: Arc<Tests>, token: String) -> Result<String, Error> {
        let server = Server::bind((Ipv4Addr::LOCALHOST, 0).into(), &[], None).await.map_err(Error::Control)?;
        let bound = BoundControl { server: server.named("control"), token, records_token: None };
        let running = bound.serve(self.sidecar.clone(), self.coordinator.clone(), Some(tests));
        Ok(self.suite_control.insert(running).url.clone())
    }

    /// From now on, records the stdio wrappers that are started under this process.
    pub(crate) fn accept_wrappers(&self) {
        self.sidecar.accept_wrappers();
    }

    /// Reads the state at intervals, until somebody begins an episode.
    pub async fn read_state_at_intervals(&self) {
        self.sidecar.read_state_at_intervals().await;
    }

    /// Renews its streams and prunes its folder from now on, as a process must that may run for weeks.
    pub fn keep_evidence_in_bounds(&self) {
        self.sidecar.keep_evidence_in_bounds();
    }

    /// Changes over to what `load` gives, whenever a file of the configuration changes. It never returns.
    pub async fn follow(&self, load: impl Fn() -> Result<ValidatedConfig, Problems>) -> Infallible {
        self.sidecar.follow_config(self.loaded.clone(), load).await;
        std::future::pending().await
    }

    /// Records the stdio MCP server that `command` starts. See [`Sidecar::wrap_stdio`].
    pub async fn wrap(
        &self,
        name: SourceName,
        command: Command,
        max_record_bytes: usize,
        episode: Option<String>,
        shutdown: impl Future<Output = ()>,
    ) -> Result<ExitStatus, Error> {
        Ok(self.sidecar.wrap_stdio(name, command, max_record_bytes, episode, shutdown).await?)
    }

    /// Abandons open episodes, lets calls in flight finish, closes every stream, and ships the rest. It fails if
    /// records were lost.
    pub async fn stop(self) -> Result<(), Error> {
        for control in self.control.into_iter().chain(self.suite_control) {
            control.stop.cancel();
            let _ = control.task.await;
        }
        self.coordinator.stop().await;
        Ok(self.sidecar.stop().await?)
    }
}

impl BoundControl {
    /// Returns `None` if the configuration has no control API.
    async fn bind(validated: &ValidatedConfig, token: Option<&str>) -> Result<Option<Self>, Error> {
        let records_token = validated.settings.secret("SEAMLINE_RECORDS_TOKEN")?;
        let Some(control) = &validated.config.control else { return Ok(None) };
        let token = token.ok_or(Error::NoToken)?.to_owned();
        let tls = validated.control_tls();
        let server = Server::bind(control.listen.0, &control.allowed_hosts, tls.as_ref()).await;
        Ok(Some(Self { server: server.map_err(Error::Control)?.named("control"), token, records_token }))
    }

    fn serve(
        self,
        sidecar: Arc<Sidecar>,
        coordinator: Arc<EpisodeCoordinator>,
        tests: Option<Arc<Tests>>,
    ) -> RunningControl {
        let Self { server, token, records_token } = self;
        let control = Arc::new(Control { sidecar, coordinator, token, records_token, tests });
        let url = server.url();
        let stop = CancellationToken::new();
        let task = tokio::spawn(server.serve(control, CONTROL_DRAIN, stop.clone().cancelled_owned()));
        RunningControl { url, stop, task }
    }
}

fn peers_of(validated: &ValidatedConfig, token: Option<&str>) -> Result<Vec<Peer>, Error> {
    let (_, signer) = validated.settings.writing_keys()?;
    let signer = Arc::new(signer);
    validated.config.peers.iter().map(|url| Peer::new(url, token, validated.evidence(), signer.clone())).collect()
}
