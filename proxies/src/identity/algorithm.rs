//! The algorithms that a token may be signed with.

use aws_lc_rs::signature::{ECDSA_P521_SHA512_FIXED, UnparsedPublicKey};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jsonwebtoken::{AlgorithmFamily, DecodingKey, crypto};

/// An algorithm that `jsonwebtoken` has, or ES512, which it lacks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Algorithm {
    Common(jsonwebtoken::Algorithm),
    Es512,
}

impl Algorithm {
    pub(super) fn named(name: &str) -> Option<Self> {
        if name == "ES512" { Some(Self::Es512) } else { name.parse().ok().map(Self::Common) }
    }

    /// Whether `key` made `signature`. A token must not get to use a public key as an HMAC secret.
    pub(super) fn verifies(self, key: &DecodingKey, signed: &str, signature: &str) -> bool {
        match self {
            Self::Common(algorithm) => {
                key.family() == algorithm.family()
                    && crypto::verify(signature, signed.as_bytes(), key, algorithm).unwrap_or(false)
            }
            Self::Es512 => {
                let (Ok(point), Ok(signature)) = (key.try_get_as_bytes(), URL_SAFE_NO_PAD.decode(signature)) else {
                    return false;
                };
                let public_key = UnparsedPublicKey::new(&ECDSA_P521_SHA512_FIXED, point);
                key.family() == AlgorithmFamily::Ec && public_key.verify(signed.as_bytes(), &signature).is_ok()
            }
        }
    }
}
