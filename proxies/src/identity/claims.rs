//! The claim shapes of Keycloak, Entra ID, Auth0 and Okta, brought into one.

use std::iter::successors;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use hashlink::LinkedHashSet;
use serde_json::Value;

use super::{Identity, Status};

const MOST_ACTORS: usize = 16;

/// Reads a JWT without checking its signature. `None` if the token is not one, or is encrypted.
pub(super) fn read(token: &[u8]) -> Option<Identity> {
    let segments: Vec<&str> = str::from_utf8(token).ok()?.split('.').collect();
    let [header, payload, signature] = segments[..] else { return None };
    let header = object(header)?;
    let Some(claims) = object(payload) else {
        return Some(Identity { status: Status::Invalid("unreadable claims"), ..Identity::default() });
    };
    let unsigned = signature.is_empty() || header["alg"].as_str().is_some_and(|alg| alg.eq_ignore_ascii_case("none"));
    Some(normalise(&claims, if unsigned { Status::Invalid("not signed") } else { Status::Unverified }))
}

fn object(segment: &str) -> Option<Value> {
    let json = URL_SAFE_NO_PAD.decode(segment.trim_end_matches('=')).ok()?;
    serde_json::from_slice(&json).ok().filter(Value::is_object)
}

fn normalise(claims: &Value, status: Status) -> Identity {
    // Entra's `sub` differs from one application to the next; `oid` is the user in all of them.
    let entra_user = claims.get("tid").and_then(|_| text(&claims["oid"]));
    let client_roles = claims["resource_access"].as_object().into_iter().flatten().map(|(_, client)| &client["roles"]);
    let roles = [&claims["roles"], &claims["realm_access"]["roles"], &claims["groups"]].into_iter().chain(client_roles);
    let scopes = list([&claims["scope"], &claims["scp"]]);
    Identity {
        status,
        subject: entra_user.or_else(|| first(claims, &["sub", "uid", "preferred_username"])),
        issuer: text(&claims["iss"]),
        client: first(claims, &["client_id", "azp", "appid", "cid"]),
        actors: successors(claims.get("act"), |actor| actor.get("act"))
            .take(MOST_ACTORS)
            .filter_map(|actor| first(actor, &["sub", "client_id"]).or_else(|| text(actor)))
            .collect(),
        audience: list([&claims["aud"]]),
        scopes: distinct(scopes.iter().flat_map(|scopes| scopes.split_whitespace()).map(str::to_owned)),
        roles: list(roles),
        permissions: list([&claims["permissions"]]),
        expires: text(&claims["exp"]).and_then(|seconds| seconds.parse::<f64>().ok()).map(|seconds| seconds as i64),
        digest: None,
    }
}

fn first(claims: &Value, names: &[&str]) -> Option<String> {
    names.iter().find_map(|name| text(&claims[name]))
}

fn text(claim: &Value) -> Option<String> {
    match claim {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

/// The items of claims that are each an array or a single value.
fn list<'a>(claims: impl IntoIterator<Item = &'a Value>) -> Vec<String> {
    let items = |claim: &'a Value| claim.as_array().map_or(std::slice::from_ref(claim), Vec::as_slice);
    distinct(claims.into_iter().flat_map(items).filter_map(text))
}

fn distinct(items: impl Iterator<Item = String>) -> Vec<String> {
    let mut seen = LinkedHashSet::new();
    for item in items {
        seen.replace(item);
    }
    seen.into_iter().collect()
}
