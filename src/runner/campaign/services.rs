//! The agent's processes: started if the mesh file says how, waited for, and started again if they die or hang.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use http::Uri;
use seamline_platform::shell::Service;
use tokio::net::TcpStream;
use tokio::sync::Mutex;

use super::driver::url_variable;
use crate::shell::user_command;

/// How long an agent that the run has started may take to listen.
const START_TIMEOUT: Duration = Duration::from_secs(120);
/// The same for one that somebody else has, perhaps a moment ago.
const REACH_TIMEOUT: Duration = Duration::from_secs(5);
/// How long killed processes may take to give up their ports.
const EXIT_TIMEOUT: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(20);

/// Errors can quote the agent's output, unmasked.
pub struct Services {
    /// `agent.start`.
    pub command: Option<String>,
    pub base: PathBuf,
    /// Where the agent listens.
    pub doors: Vec<String>,
    /// Where the servers behind the relays do.
    pub upstreams: Vec<String>,
    /// The relays' URLs, by name.
    pub urls: BTreeMap<String, String>,
    pub running: Mutex<Option<Service>>,
}

impl Services {
    pub async fn start(&self) -> anyhow::Result<()> {
        if self.command.is_some() && !all_are(false, &self.doors, EXIT_TIMEOUT).await {
            bail!(
                "something listens at {} already, and would be tested in place of what `agent.start` starts; stop it, or remove `agent.start`",
                self.doors.join(" or ")
            );
        }
        self.launch(&mut *self.running.lock().await).await
    }

    /// Sees to it that the next episode has an agent, after one that it did not finish. With `anew`, an agent of the
    /// run's own is replaced even if it listens, so that its unfinished work is not taken for the next episode's.
    pub async fn recover(&self, anew: bool) -> anyhow::Result<Option<String>> {
        let mut running = self.running.lock().await;
        if !(anew && running.is_some()) && all_are(true, &self.doors, EXIT_TIMEOUT).await {
            return Ok(None);
        }
        let last_words = running.take().map(|service| service.last_words());
        if last_words.is_some() {
            all_are(false, &self.doors, EXIT_TIMEOUT).await;
        }
        self.launch(&mut running).await.map(|()| last_words)
    }

    async fn launch(&self, running: &mut Option<Service>) -> anyhow::Result<()> {
        let Some(command) = &self.command else {
            return reach(&self.doors, REACH_TIMEOUT, "start the agent, or give the command as `agent.start`").await;
        };
        let shell = user_command(command, &self.base, Duration::MAX);
        let shell = self.urls.iter().fold(shell, |shell, (name, url)| shell.env(&url_variable(name), url));
        let service = running.insert(shell.serve().context("`agent.start`")?);
        let all = async {
            reach(&self.doors, START_TIMEOUT, "see that `agent.start` has the agent listen there").await?;
            reach(&self.upstreams, START_TIMEOUT, "start the server that a relay has for its `upstream`").await
        };
        tokio::select! {
            error = service.failure() => Err(error).context("`agent.start`"),
            reached = all => reached,
        }
    }
}

async fn reach(addresses: &[String], patience: Duration, remedy: &str) -> anyhow::Result<()> {
    for address in addresses {
        let listens = |patience| all_are(true, std::slice::from_ref(address), patience);
        if listens(REACH_TIMEOUT).await {
            continue;
        }
        if patience > REACH_TIMEOUT {
            tracing::warn!("waiting up to {} s for {address} to listen", patience.as_secs());
        }
        ensure!(listens(patience - REACH_TIMEOUT).await, "nothing listens at {address}; {remedy}");
    }
    Ok(())
}

/// Whether, within `patience`, each of `addresses` is found `listening`, or found not to be.
async fn all_are(listening: bool, addresses: &[String], patience: Duration) -> bool {
    let wait = async {
        for address in addresses {
            while TcpStream::connect(address).await.is_ok() != listening {
                tokio::time::sleep(POLL).await;
            }
        }
    };
    tokio::time::timeout(patience, wait).await.is_ok()
}

/// `None` where the host is itself a placeholder.
pub fn address_of(url: &str) -> Option<String> {
    let origin: Uri = url.splitn(4, '/').take(3).collect::<Vec<_>>().join("/").parse().ok()?;
    let default = if matches!(origin.scheme_str()?, "https" | "wss") { 443 } else { 80 };
    Some(format!("{}:{}", origin.host()?, origin.port_u16().unwrap_or(default)))
}
