//! The keys that tokens are checked against. They come from the settings, and never from a token.

use jsonwebtoken::DecodingKey;
use jsonwebtoken::jwk::Jwk;
use serde_json::Value;

use super::Error;
use super::algorithm::Algorithm;
use crate::json;

/// Key material as a user has it. It has no `Debug`, as it can be a secret.
#[derive(Clone, Copy)]
pub enum Keys<'a> {
    /// A shared secret for HMAC.
    Secret(&'a [u8]),
    /// An RSA, ECDSA or Ed25519 public key.
    Pem(&'a [u8]),
    /// A JSON Web Key Set, or one key of such a set.
    Jwks(&'a [u8]),
}

/// The keys of one issuer, parsed.
#[derive(Default)]
pub(super) struct KeySet(Vec<Key>);

struct Key {
    id: Option<String>,
    /// The only algorithm that the key may be used with, if its issuer named one.
    algorithm: Option<Algorithm>,
    material: DecodingKey,
}

/// The result of checking a signature against a set of keys.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Signature {
    /// A key in the set made the signature.
    Good,
    /// The key that the token names did not make it.
    Bad,
    /// None of the keys made it, but one that is not in the set may have.
    Unknown,
}

impl KeySet {
    pub(super) fn new(keys: Keys<'_>) -> Result<Self, Error> {
        let only = |material| Self(vec![Key { id: None, algorithm: None, material }]);
        match keys {
            // If a public key served as the HMAC secret, anyone who has that key could sign.
            Keys::Secret(secret) if json::unpadded(secret).starts_with(b"-----BEGIN") => Err(Error::PemAsSecret),
            Keys::Secret(secret) => DecodingKey::from_secret(secret).map(only).map_err(|_| Error::EmptySecret),
            Keys::Pem(pem) if memchr::memmem::find(pem, b"PRIVATE KEY-----").is_some() => Err(Error::Pem),
            Keys::Pem(pem) => {
                let readers = [DecodingKey::from_rsa_pem, DecodingKey::from_ec_pem, DecodingKey::from_ed_pem];
                readers.iter().find_map(|read| read(json::unpadded(pem)).ok()).map(only).ok_or(Error::Pem)
            }
            Keys::Jwks(text) => {
                let set: Value =
                    serde_json::from_slice(json::unpadded(text)).map_err(|error| Error::Jwks(error.line()))?;
                let listed = set["keys"].as_array().map_or(std::slice::from_ref(&set), Vec::as_slice);
                let usable: Vec<_> = listed.iter().filter_map(Key::from_jwk).collect();
                if usable.is_empty() { Err(Error::NoSigningKey) } else { Ok(Self(usable)) }
            }
        }
    }

    /// Checks `signature` over `signed`, which is the token up to its last dot. `id` is the token's `kid`.
    pub(super) fn check(&self, id: Option<&str>, algorithm: Algorithm, signed: &str, signature: &str) -> Signature {
        // A key is ruled out only if both it and the token have an id, and the two differ.
        let mut candidates = self.0.iter().filter(|key| id.is_none() || key.id.is_none() || key.id.as_deref() == id);
        if candidates.clone().any(|key| key.made(algorithm, signed, signature)) {
            Signature::Good
        } else if candidates.any(|key| id.is_some() && key.id.is_some()) {
            Signature::Bad
        } else {
            Signature::Unknown
        }
    }

    /// Whether a token's `kid` says anything about these keys.
    pub(super) fn has_ids(&self) -> bool {
        self.0.iter().any(|key| key.id.is_some())
    }
}

impl Key {
    /// `None` for a key that is not for signatures or not of a known kind, which must not spoil the rest of its set.
    fn from_jwk(jwk: &Value) -> Option<Self> {
        let signs = jwk["use"].as_str().is_none_or(|purpose| purpose == "sig")
            && jwk["key_ops"].as_array().is_none_or(|operations| operations.iter().any(|name| name == "verify"));
        let algorithm = match jwk["alg"].as_str() {
            Some(name) => Some(Algorithm::named(name)?),
            None => None,
        };
        let material = DecodingKey::from_jwk(&serde_json::from_value::<Jwk>(jwk.clone()).ok()?).ok()?;
        if !signs {
            return None;
        }
        Some(Self { id: jwk["kid"].as_str().map(str::to_owned), algorithm, material })
    }

    fn made(&self, algorithm: Algorithm, signed: &str, signature: &str) -> bool {
        self.algorithm.is_none_or(|only| only == algorithm) && algorithm.verifies(&self.material, signed, signature)
    }
}
