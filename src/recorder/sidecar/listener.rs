//! Starts and stops one relay: opens its stream, binds its port, and serves until it is dropped.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use seamline_core::record::{Attribution, Origin};
use seamline_evidence::log::{Source, SourceName};
use seamline_platform::tunnel::Tunnel;
use seamline_proxies::a2a::{A2a, OpenHandoffs};
use seamline_proxies::identity::ClaimPaths;
use seamline_proxies::mcp::Mcp;
use seamline_proxies::model::{self, Model};
use seamline_proxies::otlp::{self, Receiver};
use seamline_proxies::relay::{self, Relay, labelled_url};
use seamline_proxies::rest::{OpenApi, Rest};
use tokio_util::sync::CancellationToken;

use super::shared::SharedServices;
use crate::Error;
use crate::config::Protocol;
use crate::tap::{Role, Tap};
use crate::validated::{Certificate, RelayPlan};

/// How long a relay that has been told to stop may take to give up its port.
const PORT_RELEASE_TIME: Duration = Duration::from_millis(20);

/// A running relay. Dropping it lets its calls finish, and closes its stream.
pub(super) struct Listener {
    pub plan: RelayPlan,
    pub tap: Arc<Tap>,
    pub address: SocketAddr,
    /// Such as `http://127.0.0.1:7401`.
    pub origin: String,
    /// What clients dial.
    pub url: String,
    handoffs: Option<OpenHandoffs>,
    stop: CancellationToken,
}

/// A relay that has its port, and serves once `serving` is polled.
struct Bound {
    address: SocketAddr,
    origin: String,
    url: String,
    handoffs: Option<OpenHandoffs>,
    serving: BoxFuture<'static, ()>,
}

impl Listener {
    /// Opens the relay's stream and binds its port.
    ///
    /// An `async fn` is compiled in the crate that polls it. The box keeps the engine here, where it is optimised.
    pub(super) fn start<'a>(
        name: &'a SourceName,
        plan: &'a RelayPlan,
        address: SocketAddr,
        shared: &'a SharedServices,
    ) -> BoxFuture<'a, Result<Self, Error>> {
        Self::open(name, plan, address, shared).boxed()
    }

    async fn open(
        name: &SourceName,
        plan: &RelayPlan,
        address: SocketAddr,
        shared: &SharedServices,
    ) -> Result<Self, Error> {
        let spec = &plan.spec;
        let origin = match spec.protocol {
            Protocol::Mcp | Protocol::Rest | Protocol::A2a => Origin::Wire,
            Protocol::Otlp => Origin::Telemetry,
            Protocol::Model => Origin::Model,
        };
        let fallback = (name.to_string(), Attribution::Source);
        let contract = plan.contract.as_ref().map(|contract| contract.compiled.clone());
        let guard = spec.guard.is_on().then(|| (shared.make_guard)(contract));
        let tokens = shared.token_policy();
        let role = Role { protocol: spec.protocol, from: spec.from.clone(), tokens, fallback, guard };
        let tap = shared.open_tap(Source { name: name.clone(), origin, optional: spec.optional }, role).await?;

        let stop = CancellationToken::new();
        let bound = bind(name, plan, address, shared, &tap, stop.clone()).await;
        let Bound { address, origin, url, handoffs, serving } = match bound {
            Ok(bound) => bound,
            Err(cause) => {
                tap.journal().discard().await;
                return Err(Error::Relay { name: name.to_string(), cause });
            }
        };
        let journal = tap.journal().clone();
        shared.relay_tasks.spawn(async move {
            serving.await;
            journal.close().await;
        });
        Ok(Self { plan: plan.clone(), tap, address, origin, url, handoffs, stop })
    }

    /// Stops the relay, and waits until another can bind its port. Calls in flight go on meanwhile.
    pub(super) async fn free_port(self) {
        drop(self);
        tokio::time::sleep(PORT_RELEASE_TIME).await;
    }

    /// The URL that names `episode`. Clients that take a base URL drop its query, so there the name is in the path.
    pub(crate) fn url_for(&self, episode: &str) -> String {
        match self.plan.spec.protocol {
            // Some clients cannot send a query that follows the host directly.
            Protocol::Mcp if self.url.matches('/').count() == 2 => format!("{}/?seamline_episode={episode}", self.url),
            Protocol::Mcp => format!("{}?seamline_episode={episode}", self.url),
            _ => labelled_url(&self.url, episode),
        }
    }

    /// Closes the handoffs of `episode` whose task nobody has followed to its end.
    pub(crate) fn give_up_handoffs(&self, episode: &str) {
        if let Some(handoffs) = &self.handoffs {
            handoffs.give_up(&|receipt| Tap::is_in(episode, receipt));
        }
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.stop.cancel();
    }
}

async fn bind(
    name: &SourceName,
    plan: &RelayPlan,
    address: SocketAddr,
    shared: &SharedServices,
    tap: &Arc<Tap>,
    stop: CancellationToken,
) -> Result<Bound, Box<dyn std::error::Error + Send + Sync>> {
    let spec = plan.spec.clone();
    let identity = shared.identity.clone();
    let stopped = stop.cancelled_owned();
    let mut config = relay::Config {
        name: name.to_string(),
        advertise: spec.advertise.clone(),
        allowed_hosts: spec.allowed_hosts,
        tls: plan.tls.as_ref().map(Certificate::to_tls),
        upstream_ca: plan.upstream_ca.clone().map(Into::into),
        upstream_h2c: spec.upstream_h2c,
        recordings: shared.recordings_for(tap),
        identity_header: identity.header,
        verifier: shared.verifier.clone(),
        claims: ClaimPaths { subject: identity.claims.subject, permissions: identity.claims.permissions },
        cap: spec.max_record_bytes.unwrap_or(relay::DEFAULT_CAP),
        ..relay::Config::new(spec.upstream.clone().unwrap_or_default())
    };
    let mut handoffs = None;
    let relay = match spec.protocol {
        Protocol::Mcp => Relay::bind(address, config, Mcp::new(), tap.clone()).await?,
        Protocol::Rest => {
            for warning in plan.openapi.iter().flat_map(OpenApi::warnings) {
                tracing::warn!("{warning}. Checks on the arguments that it describes are not evaluated");
            }
            Relay::bind(address, config, Rest::new(plan.openapi.clone()), tap.clone()).await?
        }
        Protocol::A2a => {
            let a2a = A2a::new(spec.signed_cards);
            handoffs = Some(a2a.open_handoffs());
            Relay::bind(address, config, a2a, tap.clone()).await?
        }
        Protocol::Model => {
            config.cap = spec.max_record_bytes.unwrap_or(model::DEFAULT_CAP);
            // The credential is an API key, which no verifier of tokens should be shown.
            config.verifier = None;
            config.tunnel = Tunnel::from_environment(&config.upstream);
            Relay::bind(address, config, Model::new(tap.clone(), shared.conversations.clone()), tap.clone()).await?
        }
        Protocol::Otlp => {
            if let Some(host) = spec.advertise.as_deref().and_then(host_of) {
                config.allowed_hosts.push(host);
            }
            let relay::Config { name, allowed_hosts, tls, upstream_ca, drain_timeout, .. } = config;
            let cap = spec.max_record_bytes.unwrap_or(otlp::DEFAULT_CAP);
            let config =
                otlp::Config { name, upstream: spec.upstream, upstream_ca, allowed_hosts, tls, cap, drain_timeout };
            let receiver = Receiver::bind(address, config, tap.clone()).await?;
            return Ok(Bound {
                address: receiver.local_addr(),
                origin: receiver.url(),
                url: spec.advertise.map_or(receiver.url(), |url| url.trim_end_matches('/').to_owned()),
                handoffs,
                serving: receiver.serve(stopped).boxed(),
            });
        }
    };
    Ok(Bound {
        address: relay.local_addr(),
        origin: relay.url(),
        url: relay.client_url(),
        handoffs,
        serving: relay.serve(stopped).boxed(),
    })
}

fn host_of(url: &str) -> Option<String> {
    Some(url.parse::<http::Uri>().ok()?.host()?.to_owned())
}
