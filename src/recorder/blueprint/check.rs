//! What can be wrong with a configuration whose every value has the right type.

use std::collections::HashSet;
use std::path::Path;

use http::Uri;
use seamline_catalog::FaultRule;
use seamline_evidence::keys::MaskKey;
use seamline_proxies::identity::Verifier;

use super::{Flaw, ValidatedConfig};
use crate::config::{Config, Protocol, Relay};
use crate::sidecar::{ACCOUNT, RUNNER};

const NOT_HTTP: &str = "this is not an http or https URL; write it like http://127.0.0.1:9000/mcp";

pub fn all(config: &Config, base: &Path) -> Result<(), Flaw> {
    demand(config.version == 1, "version", "this build reads version 1; write `version: 1`, or upgrade seamline")?;
    demand((4 << 10..=256 << 20).contains(&config.segment_bytes), "segment_bytes", "give 4096 to 268435456 bytes")?;
    addresses(config)?;
    names(config)?;
    config.relays.iter().try_for_each(|(name, spec)| relay(&format!("relays/{name}"), spec))?;
    for (name, spec) in &config.state {
        if let Err(seamline_state::Error::Spec { key, message }) =
            seamline_state::Observer::new(spec, base, MaskKey::new("unused"))
        {
            return Err(Flaw::At(format!("state/{name}/{key}"), message));
        }
    }
    for (index, peer) in config.peers.iter().enumerate() {
        demand(is_http(peer), format!("peers/{index}"), "write a peer's control URL, like http://sidecar:7400")?;
    }
    let identity = &config.identity;
    let keys = [identity.jwks.is_some(), identity.key.is_some(), identity.secret.is_some()];
    demand(
        keys.iter().filter(|given| **given).count() <= 1,
        "identity",
        "give only one of `jwks`, `key` and `secret`",
    )?;
    let pins = identity.issuer.is_some() || !identity.audience.is_empty() || !identity.algorithms.is_empty();
    demand(
        !pins || keys.contains(&true),
        "identity",
        "without a key no token is checked; add `jwks`, `key` or `secret`",
    )?;
    FaultRule::problems(&config.faults)
        .first()
        .map_or(Ok(()), |(place, message)| Err(Flaw::at(format!("faults/{place}"), message)))
}

pub fn keys(blueprint: &ValidatedConfig) -> Result<(), Flaw> {
    let tried = blueprint.keys().map(|keys| Verifier::new(blueprint.policy(), keys));
    tried.transpose().map(drop).map_err(|error| Flaw::at("identity", error))
}

fn addresses(config: &Config) -> Result<(), Flaw> {
    let mut taken = HashSet::new();
    config.addresses().try_for_each(|(place, address)| {
        let remote = format!("other hosts can reach {address}; if that is meant, pass --allow-remote");
        demand(config.allow_remote || address.ip().is_loopback(), &place, &remote)?;
        demand(
            address.port() == 0 || taken.insert(address),
            place,
            "another listener has this address; give each its own port",
        )
    })
}

fn names(config: &Config) -> Result<(), Flaw> {
    let mut taken = HashSet::from([RUNNER, ACCOUNT].map(str::to_owned));
    let relays = config.relays.keys().map(|name| ("relays", name));
    relays.chain(config.state.keys().map(|name| ("state", name))).try_for_each(|(section, name)| {
        let message = format!(
            "the name `{name}` is taken; every relay and state needs its own, other than `{RUNNER}` and `{ACCOUNT}`"
        );
        demand(taken.insert(name.as_str().to_lowercase()), format!("{section}/{name}"), &message)
    })
}

fn relay(place: &str, spec: &Relay) -> Result<(), Flaw> {
    let at = |key| format!("{place}/{key}");
    demand(
        spec.upstream.is_some() || spec.protocol == Protocol::Otlp,
        place,
        "a relay needs an `upstream`: the URL to forward to",
    )?;
    demand(spec.upstream.as_deref().is_none_or(is_http), at("upstream"), NOT_HTTP)?;
    demand(spec.advertise.as_deref().is_none_or(is_http), at("advertise"), NOT_HTTP)?;
    demand(
        spec.openapi.is_none() || spec.protocol == Protocol::Rest,
        at("openapi"),
        "only a `rest` relay reads OpenAPI; remove it",
    )?;
    demand(
        spec.from.is_none() || spec.protocol == Protocol::A2a,
        at("from"),
        "only an `a2a` relay has a sender; remove it",
    )?;
    let is_sane = |bytes| (1 << 10..=64 << 20).contains(&bytes);
    demand(
        spec.max_record_bytes.is_none_or(is_sane),
        at("max_record_bytes"),
        "give a number of bytes from 1024 to 67108864",
    )
}

fn is_http(url: &str) -> bool {
    url.parse::<Uri>().is_ok_and(|url| matches!(url.scheme_str(), Some("http" | "https")))
}

fn demand(holds: bool, place: impl Into<String>, otherwise: &str) -> Result<(), Flaw> {
    if holds { Ok(()) } else { Err(Flaw::at(place, otherwise)) }
}
