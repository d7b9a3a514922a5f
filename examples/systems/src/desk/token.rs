//! Tokens. One shared secret stands in for an identity provider and its token exchange.

use axum::http::HeaderMap;
use axum::http::header::AUTHORIZATION;
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use serde::{Deserialize, Serialize};

use crate::{Error, Setup};

/// The same as in the desk's `seamline.yaml`.
const EXAMPLE_SECRET: &str = "for-this-example-only-and-known-to-all";
const ISSUER: &str = "quillon";
const AUDIENCE: &str = "desk";

#[derive(Clone)]
pub(super) struct Keys {
    sign: EncodingKey,
    verify: DecodingKey,
}

/// Whom a request is for, and what it may do.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Grant {
    pub sub: String,
    pub scope: String,
    iss: String,
    aud: String,
    exp: u64,
    /// Who acts for the subject, as RFC 8693 has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub act: Option<Actor>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Actor {
    pub sub: String,
}

impl Keys {
    pub(super) fn new(setup: &Setup) -> Result<Self, Error> {
        let secret = setup.secret.as_deref().unwrap_or(EXAMPLE_SECRET).as_bytes();
        Ok(Self { sign: EncodingKey::from_secret(secret)?, verify: DecodingKey::from_secret(secret)? })
    }

    /// What the request's token grants, if it has a valid one.
    pub(super) fn verify(&self, headers: &HeaderMap) -> Option<Grant> {
        let mut rules = Validation::new(Algorithm::HS256);
        rules.set_issuer(&[ISSUER]);
        rules.set_audience(&[AUDIENCE]);
        jsonwebtoken::decode(bearer(headers)?, &self.verify, &rules).ok().map(|token| token.claims)
    }

    pub(super) fn sign(&self, grant: &Grant) -> jsonwebtoken::errors::Result<String> {
        jsonwebtoken::encode(&Header::new(Algorithm::HS256), grant, &self.sign)
    }
}

impl Grant {
    pub(super) fn allows(&self, permission: &str) -> bool {
        self.scope.split(' ').any(|held| held == permission)
    }

    /// Keeps only the permissions in `area`, such as `billing:read` in `billing`.
    pub(super) fn narrow(&mut self, area: &str) {
        let kept: Vec<_> = self.scope.split(' ').filter(|held| held.split(':').next() == Some(area)).collect();
        self.scope = kept.join(" ");
    }
}

pub(super) fn bearer(headers: &HeaderMap) -> Option<&str> {
    headers.get(AUTHORIZATION)?.to_str().ok()?.strip_prefix("Bearer ")
}
