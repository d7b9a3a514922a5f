//! Records an MCP server that speaks over standard input and output.

use std::process::{Command, ExitStatus};
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use seamline_core::record::{Attribution, Origin};
use seamline_evidence::keys;
use seamline_evidence::log::{Source, SourceName};
use seamline_proxies::mcp::stdio;
use seamline_proxies::replay::Recordings;

use super::Sidecar;
use crate::Error;
use crate::config::Protocol;
use crate::tap::{Role, Tap};

impl Sidecar {
    /// Relays this process's standard input and output to the MCP server that `command` starts, until either ends.
    ///
    /// Calls that name no episode belong to `episode`, or else to an episode that stands for this process. At most
    /// `max_record_bytes` of each message are recorded.
    pub async fn wrap_stdio(
        &self,
        name: SourceName,
        command: Command,
        max_record_bytes: usize,
        episode: Option<String>,
        shutdown: impl Future<Output = ()>,
    ) -> Result<ExitStatus, Error> {
        let fallback = match episode {
            Some(episode) => (episode, Attribution::Header),
            None => (format!("{name}-{}", hex::encode(keys::random::<3>())), Attribution::Process),
        };
        let role = Role { protocol: Protocol::Mcp, from: None, tokens: None, fallback, guard: None };
        let source = Source { name: name.clone(), origin: Origin::Wire, optional: false };
        let tap = self.sources.read().await.shared.open_tap(source, role).await?;
        let recordings = self.sources.read().await.shared.recordings_for(&tap);
        let status = relay(command, tap.clone(), recordings, max_record_bytes, shutdown.boxed_local()).await;
        if matches!(status, Err(stdio::Error::Start { .. })) {
            tap.journal().discard().await;
        } else {
            tap.journal().close().await;
        }
        status.map_err(|cause| Error::Relay { name: name.to_string(), cause: cause.into() })
    }
}

/// An `async fn` is compiled in the crate that polls it. The box keeps the relay here, where it is optimised.
fn relay(
    command: Command,
    tap: Arc<Tap>,
    recordings: Option<Arc<dyn Recordings>>,
    max_record_bytes: usize,
    shutdown: LocalBoxFuture<'_, ()>,
) -> LocalBoxFuture<'_, Result<ExitStatus, stdio::Error>> {
    stdio::wrap(command, tap, recordings, max_record_bytes, shutdown).boxed_local()
}
