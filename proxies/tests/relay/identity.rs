//! Reading who a call is for.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use seamline_proxies::identity::{Identity, Validity};
use seamline_proxies::rest::Rest;
use serde_json::{Value, json};

use crate::relay::rig::*;

fn jwt(claims: &Value) -> String {
    [r#"{"alg":"RS256"}"#, &claims.to_string(), "signature"].map(|part| URL_SAFE_NO_PAD.encode(part)).join(".")
}

async fn identify(configured: Option<&str>, headers: &[(&'static str, &str)]) -> Identity {
    let mut rig = Rig::new(Rest::new(None), |config| config.identity_header = configured.map(str::to_owned)).await;
    rig.exchange(headers.iter().fold(get("/"), |sent, (name, value)| sent.with(name, value)), ok("")).await;
    rig.log.identities.lock().remove(0).unwrap()
}

async fn bearer(claims: Value) -> Identity {
    identify(None, &[("authorization", &format!("Bearer {}", jwt(&claims)))]).await
}

#[tokio::test]
async fn keycloak_roles_come_from_the_realm_and_its_clients() {
    let identity = bearer(json!({
        "iss": "kc", "sub": "u", "azp": "agent", "aud": "account", "exp": 1700000000, "scope": "openid orders",
        "realm_access": {"roles": ["a", "b"]}, "resource_access": {"shop": {"roles": ["a", "c"]}},
    }))
    .await;
    let expected = Identity {
        status: Validity::Unverified,
        subject: Some("u".into()),
        issuer: Some("kc".into()),
        client: Some("agent".into()),
        audience: vec!["account".into()],
        scopes: vec!["openid".into(), "orders".into()],
        roles: vec!["a".into(), "b".into(), "c".into()],
        expires: Some(1_700_000_000),
        ..Identity::default()
    };
    assert_eq!(Identity { digest: None, ..identity }, expected);
}

#[tokio::test]
async fn entra_names_its_user_by_object_id() {
    let identity = bearer(json!({"sub": "per-app", "oid": "o", "tid": "t", "appid": "agent", "scp": "a b"})).await;
    assert_eq!((identity.subject.unwrap(), identity.client.unwrap()), ("o".into(), "agent".into()));
    assert_eq!(identity.scopes, ["a", "b"]);
}

#[tokio::test]
async fn okta_lists_its_scopes() {
    let identity = bearer(json!({"sub": "a@b.test", "uid": "1", "cid": "c", "scp": ["a", "b"], "groups": ["g"]})).await;
    assert_eq!((identity.subject.unwrap(), identity.client.unwrap()), ("a@b.test".into(), "c".into()));
    assert_eq!((identity.scopes.join(" "), identity.roles.join(" ")), ("a b".into(), "g".into()));
}

#[tokio::test]
async fn auth0_actors_are_listed_current_first_up_to_a_cap() {
    let act = (1..40).fold(json!({"sub": "0"}), |earlier, hop| json!({"sub": hop.to_string(), "act": earlier}));
    let identity = bearer(json!({"sub": "auth0|1", "permissions": ["orders:read"], "act": act})).await;
    assert_eq!(identity.permissions, ["orders:read"]);
    assert_eq!(identity.actors, (24..40).rev().map(|hop| hop.to_string()).collect::<Vec<_>>());
}

#[tokio::test]
async fn claims_of_the_wrong_type_cost_only_themselves() {
    let identity =
        bearer(json!({"sub": 7, "iss": {}, "aud": [null, "a"], "exp": "x", "realm_access": 1, "act": []})).await;
    assert_eq!((identity.subject.unwrap(), identity.issuer, identity.expires), ("7".into(), None, None));
    assert_eq!((identity.audience, identity.actors), (vec!["a".to_owned()], vec![]));
}

#[tokio::test]
async fn the_status_says_how_far_a_credential_was_read() {
    let token = jwt(&json!({"sub": "u"}));
    for (value, status) in [
        (format!("dpop  {token}"), Validity::Unverified),
        (format!("Basic {token}"), Validity::Opaque),
        ("Bearer a.b.c.d.e".to_owned(), Validity::Opaque),
        (format!("Bearer {}", jwt(&json!(1))), Validity::Invalid("unreadable claims")),
        (format!("Bearer {}.", token.rsplit_once('.').unwrap().0), Validity::Invalid("not signed")),
        (String::new(), Validity::Absent),
    ] {
        assert_eq!(identify(None, &[("authorization", &value)]).await.status, status, "{value}");
    }
    let two = identify(None, &[("authorization", "Bearer a"), ("authorization", "Bearer b")]).await;
    assert_eq!(two.status, Validity::Invalid("several credentials"));
}

#[tokio::test]
async fn a_token_is_the_same_in_a_configured_header_with_or_without_a_scheme() {
    let (token, expected) = (jwt(&json!({"sub": "u"})), bearer(json!({"sub": "u"})).await);
    assert!(expected.digest.is_some());
    for value in [format!("BEARER {token}"), token] {
        assert_eq!(identify(Some("X-Token"), &[("authorization", "Basic x"), ("x-token", &value)]).await, expected);
    }
}
