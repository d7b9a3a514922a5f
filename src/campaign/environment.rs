//! The world around a campaign: the agent's processes, their reset, and a mesh that is up already.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use http::{Request, Uri};
use seamline_proxies::client::Client;
use tokio::net::TcpStream;
use tokio_util::task::AbortOnDropHandle;

use super::Error;
use super::driver::{Driver, url_variable};
use crate::evidence::mask::Masker;
use crate::mesh::config::{Agent, Protocol};
use crate::mesh::{Blueprint, Mesh};
use crate::shell::{self, Shell};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
const RESET_TIMEOUT: Duration = Duration::from_secs(300);
/// How long an agent that the run has started may take to listen.
const START_TIMEOUT: Duration = Duration::from_secs(120);
/// The same for one that somebody else has, perhaps a moment ago.
const REACH_TIMEOUT: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(20);

pub struct Environment {
    pub driver: Driver,
    /// For one turn of the agent's.
    pub timeout: Duration,
    agent: Agent,
    /// The servers behind the relays.
    upstreams: Vec<String>,
    base: PathBuf,
    client: Client,
    masker: Arc<Masker>,
}

/// The processes of `agent.start`. They are killed when this is dropped.
pub type Services = AbortOnDropHandle<Result<String, shell::Error>>;

/// If `seamline up` is serving the same file, the run uses it as a peer instead of starting the same relays again.
pub async fn attach(blueprint: &mut Blueprint) {
    let Some(control) = &blueprint.config.control else { return };
    let (address, scheme) = (control.listen.0, if control.tls.is_some() { "https" } else { "http" });
    if address.port() != 0 && TcpStream::connect(address).await.is_ok() {
        blueprint.defer_to(format!("{scheme}://{address}").replace("0.0.0.0", "127.0.0.1"));
    } else if matches!(blueprint.settings.control_token(), Ok(None)) {
        blueprint.config.control = None;
    }
}

impl Environment {
    pub fn new(blueprint: &Blueprint, masker: Arc<Masker>) -> Result<Self, Error> {
        let (agent, client) =
            (blueprint.config.agent.clone().unwrap_or_default(), Client::new(None).map_err(crate::mesh::Error::from)?);
        let driver = Driver::new(&agent, blueprint, client.clone())?;
        let servers =
            blueprint.config.relays.values().filter(|relay| relay.protocol != Protocol::Otlp && !relay.optional);
        let upstreams = servers.filter_map(|relay| relay.upstream.clone()).collect();
        let timeout = agent.timeout.map_or(DEFAULT_TIMEOUT, |timeout| timeout.0);
        Ok(Self { driver, timeout, agent, upstreams, base: blueprint.base.clone(), client, masker })
    }

    pub fn resets(&self) -> bool {
        self.agent.reset.is_some()
    }

    /// Runs `agent.start`, and waits until the agent listens.
    pub async fn start(&self, mesh: &Mesh) -> Result<Option<Services>, Error> {
        let Some(command) = &self.agent.start else {
            return self.reach(self.driver.urls(), REACH_TIMEOUT).await.map(|()| None);
        };
        let urls = mesh.conductor().roster().await?.urls;
        let shell = urls
            .iter()
            .fold(self.shell(command, Duration::MAX), |shell, (name, url)| shell.env(&url_variable(name), url));
        let mut services = AbortOnDropHandle::new(tokio::spawn(shell.run()));
        let failed = async {
            match (&mut services).await {
                Ok(Err(error)) => self.error(&format!("`agent.start`: {error}")),
                // It has left its servers running in the background.
                _ => std::future::pending().await,
            }
        };
        tokio::select! {
            error = failed => return Err(error),
            reached = self.reach(self.driver.urls().chain(&self.upstreams), START_TIMEOUT) => reached?,
        }
        Ok(Some(services))
    }

    pub async fn reset(&self) -> Result<(), Error> {
        let done = match self.agent.reset.as_deref() {
            None => Ok(()),
            Some(url) if url.starts_with("http://") || url.starts_with("https://") => self.post(url).await,
            Some(command) => self.shell(command, RESET_TIMEOUT).run().await.map(drop).map_err(Into::into),
        };
        done.map_err(|error: anyhow::Error| {
            self.error(&format!("`agent.reset` failed, so no more episodes were played: {error}"))
        })
    }

    /// An error whose text may quote the agent's programs.
    pub fn error(&self, text: &str) -> Error {
        Error::Environment(self.masker.text(text).into_owned())
    }

    fn shell(&self, command: &str, limit: Duration) -> Shell {
        Shell::new(command, &self.base, limit)
    }

    async fn post(&self, url: &str) -> anyhow::Result<()> {
        let status = self.client.send(Request::post(url).body(Default::default())?, RESET_TIMEOUT).await?.status();
        anyhow::ensure!(status.is_success(), "it answered {status}");
        Ok(())
    }

    async fn reach(&self, urls: impl Iterator<Item = &String>, patience: Duration) -> Result<(), Error> {
        for address in urls.filter_map(|url| address_of(url)) {
            let connect = async {
                while TcpStream::connect(&address).await.is_err() {
                    tokio::time::sleep(POLL).await;
                }
            };
            let absent = |_| {
                self.error(&format!(
                    "nothing listens at {address}; start the agent, or give the command as `agent.start`"
                ))
            };
            tokio::time::timeout(patience, connect).await.map_err(absent)?;
        }
        Ok(())
    }
}

/// `None` where the host is itself a placeholder.
fn address_of(url: &str) -> Option<String> {
    let origin: Uri = url.splitn(4, '/').take(3).collect::<Vec<_>>().join("/").parse().ok()?;
    let default = if matches!(origin.scheme_str()?, "https" | "wss") { 443 } else { 80 };
    Some(format!("{}:{}", origin.host()?, origin.port_u16().unwrap_or(default)))
}
