//! The agent's processes: started if the mesh file says how, waited for, and started again if they die or hang.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use http::Uri;
use seamline_platform::shell::{self, Service};
use seamline_recorder::Handover;
use tokio::net::TcpStream;
use tokio::sync::Mutex;

use super::driver::url_variable;
use crate::redirect::Redirects;
use crate::shell::user_command;

/// How long an agent that the run has started may take to listen.
const START_TIMEOUT: Duration = Duration::from_secs(120);
/// The same for an agent that somebody else has started, perhaps only a moment ago.
const REACH_TIMEOUT: Duration = Duration::from_secs(5);
/// How long killed processes may take to give up their ports.
const EXIT_TIMEOUT: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(20);

/// The agent and the servers behind the relays. Errors can quote the agent's output, so the caller must mask them.
pub(super) struct Services {
    /// `agent.start`.
    pub command: Option<String>,
    pub base: PathBuf,
    /// Where the agent listens.
    pub agent_addresses: Vec<String>,
    /// Where the servers behind the relays listen.
    pub upstreams: Vec<String>,
    /// The relays' URLs, by name.
    pub urls: BTreeMap<String, String>,
    /// The variables that lead the agent to its model relays.
    pub redirects: Redirects,
    /// The processes that `command` has started.
    pub running: Mutex<Option<Service>>,
}

/// Why the agent or a server behind a relay is not there.
#[derive(Debug, thiserror::Error)]
pub(super) enum ServiceError {
    #[error(
        "something listens at {0} already, and would be tested in place of what `agent.start` starts; \
         stop it, or remove `agent.start`"
    )]
    AddressTaken(String),
    #[error("`agent.start`: {0}")]
    Spawn(std::io::Error),
    #[error("`agent.start`: {0}")]
    Ended(shell::Error),
    #[error("nothing listens at {address}; {remedy}")]
    NotListening { address: String, remedy: &'static str },
}

impl Services {
    /// Starts the agent if there is a command for that, and waits until it listens.
    pub(super) async fn start(&self) -> Result<(), ServiceError> {
        if self.command.is_some() && !all_are(Port::Closed, &self.agent_addresses, EXIT_TIMEOUT).await {
            return Err(ServiceError::AddressTaken(self.agent_addresses.join(" or ")));
        }
        self.launch(&mut *self.running.lock().await).await
    }

    /// Makes sure that the next episode has an agent, after an episode that the agent did not finish.
    ///
    /// With `force_restart`, an agent that the run started is replaced even if it still listens, so that its unfinished
    /// work is not taken for the next episode's. If an agent was replaced, this returns its last output.
    pub(crate) async fn recover(&self, force_restart: bool) -> Result<Option<String>, ServiceError> {
        let mut running = self.running.lock().await;
        let must_restart = force_restart && running.is_some();
        if !must_restart && all_are(Port::Open, &self.agent_addresses, EXIT_TIMEOUT).await {
            return Ok(None);
        }
        // Dropping the service kills its processes.
        let last_words = running.take().map(|service| service.last_words());
        if last_words.is_some() {
            all_are(Port::Closed, &self.agent_addresses, EXIT_TIMEOUT).await;
        }
        self.launch(&mut running).await.map(|()| last_words)
    }

    async fn launch(&self, running: &mut Option<Service>) -> Result<(), ServiceError> {
        let Some(command) = &self.command else {
            return reach(
                &self.agent_addresses,
                REACH_TIMEOUT,
                "start the agent, or give the command as `agent.start`",
            )
            .await;
        };
        let mut shell = user_command(command, &self.base, Duration::MAX);
        shell = shell.env(Handover::VARIABLE, Handover::to_this_run(None).to_string());
        for (name, url) in &self.urls {
            shell = shell.env(&url_variable(name), url);
        }
        for (variable, url) in self.redirects.variables(&self.urls) {
            shell = shell.env(&variable, url);
        }
        let service = running.insert(shell.serve().map_err(ServiceError::Spawn)?);
        let all = async {
            reach(&self.agent_addresses, START_TIMEOUT, "see that `agent.start` has the agent listen there").await?;
            reach(&self.upstreams, START_TIMEOUT, "start the server that a relay has for its `upstream`").await
        };
        tokio::select! {
            error = service.failure() => Err(ServiceError::Ended(error)),
            reached = all => reached,
        }
    }
}

/// Waits up to `patience` for each of `addresses` to listen. The error ends with `remedy`.
async fn reach(addresses: &[String], patience: Duration, remedy: &'static str) -> Result<(), ServiceError> {
    for address in addresses {
        let listens = |patience| all_are(Port::Open, std::slice::from_ref(address), patience);
        if listens(REACH_TIMEOUT).await {
            continue;
        }
        if patience > REACH_TIMEOUT {
            tracing::warn!("waiting up to {} s for {address} to listen", patience.as_secs());
        }
        if !listens(patience - REACH_TIMEOUT).await {
            return Err(ServiceError::NotListening { address: address.clone(), remedy });
        }
    }
    Ok(())
}

/// Whether something listens at an address.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Port {
    Open,
    Closed,
}

/// Waits until each of `addresses` is in the state `wanted`. Returns `false` if that takes longer than `patience`.
async fn all_are(wanted: Port, addresses: &[String], patience: Duration) -> bool {
    let wait = async {
        for address in addresses {
            while TcpStream::connect(address).await.is_ok() != (wanted == Port::Open) {
                tokio::time::sleep(POLL).await;
            }
        }
    };
    tokio::time::timeout(patience, wait).await.is_ok()
}

/// The `host:port` of a URL, whose path may hold placeholders. It is `None` if the host is itself a placeholder.
pub(crate) fn address_of(url: &str) -> Option<String> {
    let origin: Uri = url.splitn(4, '/').take(3).collect::<Vec<_>>().join("/").parse().ok()?;
    let default = if matches!(origin.scheme_str()?, "https" | "wss") { 443 } else { 80 };
    Some(format!("{}:{}", origin.host()?, origin.port_u16().unwrap_or(default)))
}
