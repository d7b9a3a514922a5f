//! Reads a JWT's claims into an [`Identity`]. Keycloak, Entra ID, Auth0 and Okta each have their own names for them.

use std::borrow::Cow;
use std::iter::successors;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use hashlink::LinkedHashSet;
use seamline_core::json::{Json, Path};
use serde_json::Value;

use super::{ClaimPaths, Identity, Validity};

const MOST_ACTORS: usize = 16;

/// A JWT taken apart, and not checked in any way.
pub(super) struct Jwt<'a> {
    pub(super) header: Value,
    /// The payload. It is null if it could not be read.
    pub(super) claims: Value,
    /// The text that the signature is over.
    pub(super) signed: &'a str,
    pub(super) signature: &'a str,
}

impl<'a> Jwt<'a> {
    /// `None` if the token is not a JWT, or is encrypted.
    pub(super) fn parse(token: &'a [u8]) -> Option<Self> {
        let (signed, signature) = str::from_utf8(token).ok()?.rsplit_once('.')?;
        let (header, payload) = signed.split_once('.').filter(|(_, payload)| !payload.contains('.'))?;
        Some(Self {
            header: decode_object(header)?,
            claims: decode_object(payload).unwrap_or_default(),
            signed,
            signature,
        })
    }

    /// Who the token says it is for.
    pub(super) fn identity(&self, paths: &ClaimPaths) -> Identity {
        let Self { header, claims, signature, .. } = self;
        if claims.is_null() {
            return Identity { status: Validity::Invalid("unreadable claims"), ..Identity::default() };
        }
        let unsigned =
            signature.is_empty() || header["alg"].as_str().is_some_and(|alg| alg.eq_ignore_ascii_case("none"));
        let mut identity =
            normalise(claims, if unsigned { Validity::Invalid("not signed") } else { Validity::Unverified });
        if let Some(path) = &paths.subject {
            identity.subject = find(claims, path).as_deref().and_then(text);
        }
        if let Some(path) = &paths.permissions {
            identity.permissions = match find(claims, path).as_deref() {
                Some(Value::String(words)) => distinct(words.split_whitespace().map(str::to_owned)),
                claim => list(claim),
            };
        }
        identity
    }
}

/// The claim at `path`, which is names joined with dots or a `$.` path.
fn find<'a>(claims: &'a Value, path: &str) -> Option<Cow<'a, Value>> {
    if let Some(claim) = find_dotted(claims, path) {
        return Some(Cow::Borrowed(claim));
    }
    // A path of plain names has been tried already, so the claims are converted only for one with more in it.
    if !path.contains(['[', '*']) {
        return None;
    }
    let picked = path.parse::<Path>().ok()?.pick(&Json::parse(&claims.to_string())?)?;
    serde_json::from_str(picked.to_raw().get()).ok().map(Cow::Owned)
}

/// Follows names joined with dots. A name may hold dots itself, as URLs do, so the longest that fits is taken.
fn find_dotted<'a>(claims: &'a Value, path: &str) -> Option<&'a Value> {
    let path = path.strip_prefix("$.").unwrap_or(path);
    if let Some(claim) = claims.get(path) {
        return Some(claim);
    }
    for (dot, _) in path.rmatch_indices('.') {
        if let Some(parent) = claims.get(&path[..dot])
            && let Some(claim) = find_dotted(parent, &path[dot + 1..])
        {
            return Some(claim);
        }
    }
    None
}

/// Decodes the header or the payload of a JWT.
fn decode_object(segment: &str) -> Option<Value> {
    let json = URL_SAFE_NO_PAD.decode(segment.trim_end_matches('=')).ok()?;
    serde_json::from_slice(&json).ok().filter(Value::is_object)
}

fn normalise(claims: &Value, status: Validity) -> Identity {
    // Entra's `sub` differs from one application to the next; `oid` is the user in all of them.
    let entra_user = if claims.get("tid").is_some() { text(&claims["oid"]) } else { None };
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

/// The text of the first of the claims `names` that has any.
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
pub(super) fn list<'a>(claims: impl IntoIterator<Item = &'a Value>) -> Vec<String> {
    let items = |claim: &'a Value| claim.as_array().map_or(std::slice::from_ref(claim), Vec::as_slice);
    distinct(claims.into_iter().flat_map(items).filter_map(text))
}

/// `items` without repeats, in their order.
fn distinct(items: impl Iterator<Item = String>) -> Vec<String> {
    let mut seen = LinkedHashSet::new();
    for item in items {
        seen.replace(item);
    }
    seen.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_claim_is_found_by_any_path() {
        let claims = json!({"a": {"b c": ["p", "q"], "d.e": "r"}, "list": [{"b": "t"}, {"b": "v"}]});
        for (path, expected) in
            [("$.a['b c'][0]", "p"), ("$.a['b c']", "pq"), ("$.a['d.e']", "r"), ("$.list[*].b", "tv"), ("$.a['*']", "")]
        {
            assert_eq!(list(find(&claims, path).as_deref()).concat(), expected, "{path}");
        }
    }
}
