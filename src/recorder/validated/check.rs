//! The checks on a configuration that its types cannot make, such as that no two listeners share a port.

use std::collections::HashSet;
use std::path::Path;

use http::Uri;
use seamline_evidence::keys::MaskKey;
use seamline_proxies::identity::Verifier;

use super::{Flaw, ValidatedConfig};
use crate::config::{Config, Identity, Protocol, Relay};
use crate::sidecar::{ACCOUNT, RUNNER};

const NOT_HTTP: &str = "this is not an http or https URL; write it like http://127.0.0.1:9000/mcp";

/// Finds the first flaw in `config`, without reading the files that it names.
pub(super) fn all(config: &Config, base: &Path) -> Result<(), Flaw> {
    demand(config.version == 1, "version", "this build reads version 1; write `version: 1`, or upgrade seamline")?;
    demand((4 << 10..=256 << 20).contains(&config.segment_bytes), "segment_bytes", "give 4096 to 268435456 bytes")?;
    addresses(config)?;
    names(config)?;
    for (name, spec) in &config.relays {
        relay(&format!("relays/{name}"), spec)?;
    }
    for (name, spec) in &config.state {
        if let Err(seamline_state::Error::Spec { key, message }) =
            seamline_state::StateReader::new(spec, base, MaskKey::new("unused"))
        {
            return Err(Flaw::At(format!("state/{name}/{key}"), message));
        }
    }
    for (index, peer) in config.peers.iter().enumerate() {
        demand(is_http(peer), format!("peers/{index}"), "write a peer's control URL, like http://sidecar:7400")?;
    }
    identity(&config.identity)?;
    if let Some((place, message)) = config.fault_problem(&config.faults) {
        return Err(Flaw::at(format!("faults/{place}"), message));
    }
    Ok(())
}

/// Checks that tokens can be verified with the keys that were read.
pub(super) fn keys(validated: &ValidatedConfig) -> Result<(), Flaw> {
    if let Some(keys) = validated.token_keys() {
        Verifier::new(validated.token_rules(), keys).map_err(|error| Flaw::at("identity", error))?;
    }
    Ok(())
}

fn identity(identity: &Identity) -> Result<(), Flaw> {
    let are_given = [identity.jwks.is_some(), identity.key.is_some(), identity.secret.is_some()];
    let keys = are_given.iter().filter(|is_given| **is_given).count();
    demand(keys <= 1, "identity", "give only one of `jwks`, `key` and `secret`")?;
    for (key, claim) in [("subject", &identity.claims.subject), ("permissions", &identity.claims.permissions)] {
        // A claim's own name may hold any character, so only one that is written as a path with brackets is checked.
        if let Some(claim) = claim
            && claim.starts_with('$')
            && claim.contains('[')
            && let Err(error) = claim.parse::<seamline_core::json::Path>()
        {
            return Err(Flaw::at(format!("identity/claims/{key}"), error.to_string()));
        }
    }
    let has_demands = identity.issuer.is_some() || !identity.audience.is_empty() || !identity.algorithms.is_empty();
    demand(!has_demands || keys == 1, "identity", "without a key no token is checked; add `jwks`, `key` or `secret`")
}

fn addresses(config: &Config) -> Result<(), Flaw> {
    let mut taken = HashSet::new();
    for (place, address) in config.addresses() {
        let remote = format!("other hosts can reach {address}; if that is meant, pass --allow-remote");
        demand(config.allow_remote || address.ip().is_loopback(), &place, &remote)?;
        let is_free = address.port() == 0 || taken.insert(address);
        demand(is_free, place, "another listener has this address; give each its own port")?;
    }
    Ok(())
}

fn names(config: &Config) -> Result<(), Flaw> {
    let mut taken = HashSet::from([RUNNER, ACCOUNT].map(str::to_owned));
    let relays = config.relays.keys().map(|name| ("relays", name));
    let states = config.state.keys().map(|name| ("state", name));
    for (section, name) in relays.chain(states) {
        let message = format!(
            "the name `{name}` is taken; every relay and state needs its own, other than `{RUNNER}` and `{ACCOUNT}`"
        );
        demand(taken.insert(name.as_str().to_lowercase()), format!("{section}/{name}"), &message)?;
    }
    Ok(())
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
    demand(
        !spec.guard.is_on() || spec.protocol == Protocol::Model,
        at("guard"),
        "only a `model` relay sees the replies; put the guard there",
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

/// Fails with the message `otherwise` at `place`, unless the condition `holds`.
fn demand(holds: bool, place: impl Into<String>, otherwise: &str) -> Result<(), Flaw> {
    if holds { Ok(()) } else { Err(Flaw::at(place, otherwise)) }
}
