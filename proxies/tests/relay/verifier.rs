//! Checking tokens against pinned keys.

use std::sync::Arc;
use std::time::UNIX_EPOCH;

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::rsa::KeySize;
use aws_lc_rs::signature::{ECDSA_P521_SHA512_FIXED_SIGNING, EcdsaKeyPair};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, EncodingKey, Header, encode};
use rcgen::{KeyPair, PKCS_ECDSA_P256_SHA256, PKCS_ED25519};
use seamline_platform::client::Client;
use seamline_proxies::identity::Validity::{Invalid, Unverified, Verified};
use seamline_proxies::identity::{ClaimPaths, Error, Keys, Policy, Validity, Verifier};
use seamline_proxies::rest::Rest;
use serde_json::{Value, json};

use crate::relay::rig::*;

struct Signer {
    header: Header,
    key: EncodingKey,
    public: String,
}

impl Signer {
    fn new(id: &str) -> Self {
        Self::with(
            Algorithm::ES256,
            id,
            &KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256).unwrap(),
            EncodingKey::from_ec_pem,
        )
    }

    fn with(
        alg: Algorithm,
        id: &str,
        pair: &KeyPair,
        read: fn(&[u8]) -> jsonwebtoken::errors::Result<EncodingKey>,
    ) -> Self {
        let header = Header { kid: Some(id.to_owned()), ..Header::new(alg) };
        Self { header, key: read(pair.serialize_pem().as_bytes()).unwrap(), public: pair.public_key_pem() }
    }

    fn secret(secret: &str) -> Self {
        Self {
            header: Header::default(),
            key: EncodingKey::from_secret(secret.as_bytes()).unwrap(),
            public: String::new(),
        }
    }

    /// An honest token, but for `changes`.
    fn token(&self, changes: Value) -> String {
        let mut claims = json!({"iss": "idp", "aud": ["other", "tools"], "sub": "u", "exp": now() + 3600});
        claims.as_object_mut().unwrap().extend(changes.as_object().cloned().unwrap_or_default());
        encode(&self.header, &claims, &self.key).unwrap()
    }

    fn jwk(&self) -> Value {
        let mut jwk = json!(Jwk::from_encoding_key(&self.key, self.header.alg).unwrap());
        jwk["kid"] = json!(self.header.kid);
        jwk.as_object_mut().unwrap().remove("alg");
        jwk
    }
}

fn now() -> u64 {
    UNIX_EPOCH.elapsed().unwrap().as_secs()
}

fn policy() -> Policy {
    Policy { issuer: Some("idp".into()), audience: vec!["tools".into()], ..Policy::default() }
}

fn set(keys: &[Value]) -> String {
    json!({"keys": keys}).to_string()
}

async fn relay(verifier: &Arc<Verifier>) -> Rig {
    Rig::new(Rest::new(None), |config| config.verifier = Some(verifier.clone())).await
}

/// Whatever its status, the token must reach the upstream.
async fn judged(rig: &mut Rig, token: &str) -> Validity {
    let bearer = format!("Bearer {token}");
    let (arrived, _) = rig.exchange(get("/").with("authorization", &bearer), ok("")).await;
    assert_eq!(arrived.headers()["authorization"], bearer);
    rig.log.identities.lock().pop().unwrap().unwrap().status
}

async fn serve_keys(issuer: &mut Rig, reply: http::Response<Payload>) {
    issuer.arrival().await.reply.send(reply).unwrap();
}

/// A verifier, and a rig whose upstream stands for its issuer.
async fn fetching(first: http::Response<Payload>) -> (Arc<Verifier>, Rig) {
    let mut issuer = Rig::mcp().await;
    let url = format!("http://{}/keys", issuer.upstream);
    let started = Verifier::fetching(policy(), &url, Client::new(None).unwrap());
    (tokio::join!(started, serve_keys(&mut issuer, first)).0.unwrap(), issuer)
}

#[tokio::test]
async fn each_defect_of_a_token_is_named() {
    let (signer, none) = (Signer::secret("k"), Value::Null);
    let pinned = Policy { algorithms: vec!["hs256".into()], ..policy() };
    let mut rig = relay(&Verifier::new(pinned, Keys::Secret(b"k")).unwrap()).await;
    let headed = |header| Signer { header, ..Signer::secret("k") }.token(Value::Null);
    for (token, expected) in [
        (signer.token(json!({"aud": "tools", "nbf": now()})), Verified),
        (signer.token(json!({"iss": "else"})), Invalid("wrong issuer")),
        (signer.token(json!({"iss": none})), Invalid("wrong issuer")),
        (signer.token(json!({"aud": "else"})), Invalid("wrong audience")),
        (signer.token(json!({"aud": none})), Invalid("wrong audience")),
        (signer.token(json!({"exp": now() - 30})), Invalid("expired")),
        (signer.token(json!({"exp": none})), Invalid("no expiry")),
        (signer.token(json!({"nbf": now() + 600})), Invalid("not yet valid")),
        (Signer::secret("other").token(json!({})), Invalid("bad signature")),
        (headed(Header::new(Algorithm::HS512)), Invalid("algorithm not allowed")),
        (headed(Header { crit: Some(vec!["x".into()]), ..Header::default() }), Invalid("unknown critical header")),
        ("opaque".to_owned(), Validity::Opaque),
    ] {
        assert_eq!(judged(&mut rig, &token).await, expected);
    }
}

#[tokio::test]
async fn a_public_key_verifies_its_own_family_and_is_no_secret() {
    let rsa = aws_lc_rs::rsa::KeyPair::generate(KeySize::Rsa2048).unwrap();
    let rsa = KeyPair::try_from(aws_lc_rs::encoding::AsDer::as_der(&rsa).unwrap().as_ref()).unwrap();
    for signer in [
        Signer::new("a"),
        Signer::with(Algorithm::RS256, "a", &rsa, EncodingKey::from_rsa_pem),
        Signer::with(Algorithm::EdDSA, "a", &KeyPair::generate_for(&PKCS_ED25519).unwrap(), EncodingKey::from_ed_pem),
    ] {
        let saved = format!("\u{feff}{}", signer.public.replace('\n', "\r\n"));
        let mut rig = relay(&Verifier::new(Policy::default(), Keys::Pem(saved.as_bytes())).unwrap()).await;
        assert_eq!(judged(&mut rig, &signer.token(json!({}))).await, Verified);
        assert_eq!(judged(&mut rig, &Signer::secret(&signer.public).token(json!({}))).await, Invalid("bad signature"));
    }
}

#[tokio::test]
async fn replaced_keys_apply_to_tokens_that_were_seen_before() {
    let (old, new) = (Signer::new("old"), Signer::new("new"));
    let mut for_encryption = new.jwk();
    for_encryption["use"] = json!("enc");
    let first = set(&[json!({"kty": "future"}), for_encryption, old.jwk()]);
    let verifier = Verifier::new(policy(), Keys::Jwks(first.as_bytes())).unwrap();
    let (mut rig, tokens) = (relay(&verifier).await, [old.token(json!({})), new.token(json!({}))]);
    assert_eq!(verifier.replace_keys(Keys::Jwks(b"{\n\"keys\": [")), Err(Error::Jwks(2)));
    assert_eq!(
        [judged(&mut rig, &tokens[0]).await, judged(&mut rig, &tokens[1]).await],
        [Verified, Invalid("unknown key")]
    );
    verifier.replace_keys(Keys::Jwks(set(&[new.jwk()]).as_bytes())).unwrap();
    assert_eq!(
        [judged(&mut rig, &tokens[0]).await, judged(&mut rig, &tokens[1]).await],
        [Invalid("unknown key"), Verified]
    );
}

#[tokio::test]
async fn a_rotated_key_is_fetched_before_the_call_is_recorded() {
    let (old, new) = (Signer::new("old"), Signer::new("new"));
    let (verifier, mut issuer) = fetching(ok(set(&[old.jwk()]))).await;
    let mut rig = relay(&verifier).await;
    assert_eq!(judged(&mut rig, &old.token(json!({}))).await, Verified);
    for (signer, expected) in [(&new, Verified), (&Signer::new("forged"), Invalid("unknown key"))] {
        let token = signer.token(json!({}));
        assert_eq!(tokio::join!(judged(&mut rig, &token), serve_keys(&mut issuer, ok(set(&[new.jwk()])))).0, expected);
    }
}

#[tokio::test]
async fn without_its_issuer_a_token_is_unverified_unless_it_is_wrong_anyway() {
    let (verifier, _issuer) = fetching(status(503, "")).await;
    assert!(verifier.problem().unwrap().to_string().contains("503"));
    let (mut rig, signer) = (relay(&verifier).await, Signer::new("a"));
    assert_eq!(judged(&mut rig, &signer.token(json!({}))).await, Unverified);
    assert_eq!(judged(&mut rig, &signer.token(json!({"exp": 1}))).await, Invalid("expired"));
}

#[test]
fn unusable_settings_are_refused() {
    let pair = KeyPair::generate().unwrap();
    for (keys, expected) in [
        (Keys::Secret(b""), Error::EmptySecret),
        (Keys::Secret(pair.public_key_pem().as_bytes()), Error::PemAsSecret),
        (Keys::Pem(pair.serialize_pem().as_bytes()), Error::Pem),
        (Keys::Jwks(br#"{"issuer":"idp","jwks_uri":"/keys"}"#), Error::NoSigningKey),
    ] {
        assert_eq!(Verifier::new(policy(), keys).err(), Some(expected));
    }
    let unsigned = Policy { algorithms: vec!["none".into()], ..policy() };
    assert_eq!(Verifier::new(unsigned, Keys::Secret(b"k")).err(), Some(Error::Algorithm("none".into())));
}

#[tokio::test]
async fn claim_paths_may_go_through_names_with_dots() {
    let paths = ClaimPaths { subject: Some("https://a.test/user.id".into()), permissions: Some("$.ext.may".into()) };
    let mut rig = Rig::new(Rest::new(None), |config| config.claims = paths).await;
    let token = Signer::secret("k").token(json!({"https://a.test/user": {"id": 7}, "ext": {"may": "read write"}}));
    rig.exchange(get("/").with("authorization", &token), ok("")).await;
    let identity = rig.log.identities.lock().pop().unwrap().unwrap();
    assert_eq!((identity.subject.unwrap(), identity.permissions.join("+")), ("7".into(), "read+write".into()));
}

#[tokio::test]
async fn es512_is_verified_by_a_key_set_and_by_a_pem_key() {
    let pair = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P521_SHA512).unwrap();
    let signer = EcdsaKeyPair::from_pkcs8(&ECDSA_P521_SHA512_FIXED_SIGNING, &pair.serialize_der()).unwrap();
    let signed = |subject| {
        let claims = json!({"iss": "idp", "aud": "tools", "sub": subject, "exp": now() + 3600});
        [json!({"alg": "ES512"}), claims].map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".")
    };
    let (honest, forged) = (signed("ada"), signed("bob"));
    let signature = URL_SAFE_NO_PAD.encode(signer.sign(&SystemRandom::new(), honest.as_bytes()).unwrap());

    let (x, y) = pair.public_key_raw()[1..].split_at(66);
    let [x, y] = [x, y].map(|coordinate| URL_SAFE_NO_PAD.encode(coordinate));
    let (jwks, pem) =
        (set(&[json!({"kty": "EC", "crv": "P-521", "alg": "ES512", "x": x, "y": y})]), pair.public_key_pem());
    for keys in [Keys::Jwks(jwks.as_bytes()), Keys::Pem(pem.as_bytes())] {
        let mut rig =
            relay(&Verifier::new(Policy { algorithms: vec!["es512".into()], ..policy() }, keys).unwrap()).await;
        assert_eq!(judged(&mut rig, &format!("{honest}.{signature}")).await, Verified);
        assert_eq!(judged(&mut rig, &format!("{forged}.{signature}")).await, Invalid("bad signature"));
    }
}
