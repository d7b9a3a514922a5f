//! The world around a campaign: the agent's processes, their reset, and a mesh that is up already.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use http::Request;
use seamline_core::record::{Expected, Origin};
use seamline_evidence::log::SourceName;
use seamline_evidence::mask::Masker;
use seamline_platform::client::Client;
use seamline_recorder::ValidatedConfig;
use seamline_recorder::config::{Config, Protocol};
use tokio::net::TcpStream;

use super::Error;
use super::driver::Driver;
use super::services::{Services, address_of};
use crate::redirect::Redirects;
use crate::shell::user_command;
use crate::{Cassettes, Mesh};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
const RESET_TIMEOUT: Duration = Duration::from_secs(300);

/// The agent under test, and the means to start, reach and reset it.
pub(super) struct Environment {
    pub driver: Arc<Driver>,
    /// How long the agent may take over one turn.
    pub timeout: Duration,
    /// `agent.reset`: a shell command, or a URL to post to.
    reset: Option<String>,
    services: Services,
    client: Client,
    masker: Arc<Masker>,
}

/// If `seamline up` is serving the same file, the run uses it as a peer instead of starting the same relays again.
///
/// Returns the names of the sources that are left to that process. Those in `kept` are not in the file.
pub(super) async fn attach(validated: &mut ValidatedConfig, kept: &[SourceName]) -> Vec<String> {
    let Config { control: Some(control), relays, state, .. } = &validated.config else { return Vec::new() };
    let address = control.listen.0;
    let scheme = if control.tls.is_some() { "https" } else { "http" };
    if address.port() != 0 && TcpStream::connect(address).await.is_ok() {
        let deferred =
            relays.keys().chain(state.keys()).filter(|name| !kept.contains(name)).map(ToString::to_string).collect();
        validated.defer_to(format!("{scheme}://{address}").replace("0.0.0.0", "127.0.0.1"), kept);
        return deferred;
    }
    // A run needs no control API of its own, so a missing token is no reason to fail.
    if matches!(validated.settings.control_token(), Ok(None)) {
        validated.config.control = None;
    }
    Vec::new()
}

/// Refuses a `seamline up` that lacks any of the `deferred` sources, as it is serving some other file.
///
/// It also refuses a relay in another process that would have to use the `cassettes`, which are this one's.
pub(crate) async fn check_peers(mesh: &Mesh, deferred: &[String], cassettes: &Cassettes) -> Result<(), Error> {
    let sources = mesh.coordinator().roster().await?.sources;
    let own = mesh.listening().await;
    for Expected { name, origin } in sources.iter().filter(|source| own.iter().all(|own| own.name != source.name)) {
        if !cassettes.is_empty() && (*origin == Origin::Model || *origin == Origin::Wire && cassettes.replay_tools) {
            return Err(Error::Plan(format!(
                "`{name}` runs in another process, where it cannot be recorded or replayed; stop the `seamline up` \
                 that serves it, and put it in this run's mesh file"
            )));
        }
    }
    if cassettes.replay.is_some() && !cassettes.replay_tools && sources.iter().all(|it| it.origin != Origin::Model) {
        return Err(Error::Plan("the mesh has no model relay to replay; add one, or give --replay-tools".into()));
    }
    for name in deferred {
        if !sources.iter().any(|source| source.name == *name) {
            let remedy = "stop it, or give this file another `control.listen`";
            return Err(Error::Plan(format!("the `seamline up` on the control port has no `{name}`; {remedy}")));
        }
    }
    Ok(())
}

impl Environment {
    pub(super) fn new(validated: &ValidatedConfig, redirects: Redirects, masker: Arc<Masker>) -> Result<Self, Error> {
        let agent = validated.config.agent.clone().unwrap_or_default();
        let client = Client::new(None).map_err(crate::Error::from)?;
        let driver = Arc::new(Driver::new(&agent, validated, redirects.clone(), client.clone())?);
        let has_servers = !validated.replayer.as_ref().is_some_and(|replayer| replayer.is_offline(true));
        let servers = validated.config.relays.values().filter(|relay| {
            !matches!(relay.protocol, Protocol::Otlp | Protocol::Model) && !relay.optional && has_servers
        });
        let services = Services {
            command: agent.start,
            base: validated.base.clone(),
            agent_addresses: driver.urls().filter_map(|url| address_of(url)).collect(),
            upstreams: servers.filter_map(|relay| address_of(relay.upstream.as_deref()?)).collect(),
            urls: Default::default(),
            redirects,
            running: None.into(),
        };
        let timeout = agent.timeout.map_or(DEFAULT_TIMEOUT, |timeout| timeout.0);
        Ok(Self { driver, timeout, reset: agent.reset, services, client, masker })
    }

    /// Whether there is a reset to run before each episode.
    pub(super) fn resets(&self) -> bool {
        self.reset.is_some()
    }

    /// Runs `agent.start` with the relays' `urls`, and waits until the agent listens.
    pub(super) async fn start(&mut self, urls: BTreeMap<String, String>) -> Result<(), Error> {
        self.services.urls = urls;
        self.services.start().await.map_err(|error| self.error(&error.to_string()))
    }

    /// See [`Services::recover`]. Returns whether the agent was started again.
    pub(crate) async fn recover(&self, force_restart: bool) -> Result<bool, Error> {
        let restarted = self.services.recover(force_restart).await.map_err(|error| self.error(&error.to_string()))?;
        if let Some(last_words) = &restarted {
            tracing::warn!(
                "the agent was started again. Before that, it last said: {:?}",
                self.masker.text(last_words)
            );
        }
        Ok(restarted.is_some())
    }

    /// Starts the agent again for a reason that is not its own doing. Returns `false` if the run did not start it.
    pub(super) async fn restart(&self) -> Result<bool, Error> {
        Ok(self.services.recover(true).await.map_err(|error| self.error(&error.to_string()))?.is_some())
    }

    /// Runs `agent.reset`, if there is one.
    pub(super) async fn reset(&self) -> Result<(), Error> {
        let done = match self.reset.as_deref() {
            None => Ok(()),
            Some(url) if url.starts_with("http://") || url.starts_with("https://") => self.post(url).await,
            Some(command) => user_command(command, &self.services.base, RESET_TIMEOUT)
                .run()
                .await
                .map(drop)
                .map_err(|error| error.to_string()),
        };
        done.map_err(|error| self.error(&format!("the reset failed, so no more episodes were played: {error}")))
    }

    /// An error with `text`, which is masked because it may quote the agent's output.
    pub(super) fn error(&self, text: &str) -> Error {
        Error::Environment(self.masker.text(text).into_owned())
    }

    /// Posts an empty body to `url`. The error says why that did not succeed.
    async fn post(&self, url: &str) -> Result<(), String> {
        let request = Request::post(url).body(Default::default()).map_err(|error| error.to_string())?;
        let status = self.client.send(request, RESET_TIMEOUT).await.map_err(|error| error.to_string())?.status();
        if status.is_success() { Ok(()) } else { Err(format!("it answered {status}")) }
    }
}
