//! The `identity:` section.

use std::path::PathBuf;

use schemars::JsonSchema;
use seamline_catalog::document::Duration;
use serde::Deserialize;

/// How tokens are read, checked and issued. Without `jwks`, `key` or `secret` they are read and not checked.
#[derive(Clone, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Identity {
    /// The issuer's key set: a file, or a URL that is fetched again as keys rotate.
    pub jwks: Option<String>,
    /// A PEM file with the issuer's public key.
    pub key: Option<PathBuf>,
    /// An HMAC secret, such as `${JWT_SECRET}`. Episodes get their principal's token signed with it.
    pub secret: Option<String>,
    /// The `iss` that tokens must have.
    pub issuer: Option<String>,
    /// A token's `aud` must hold one of these.
    pub audience: Vec<String>,
    /// The algorithms that tokens may use. By default, any that suits the key.
    pub algorithms: Vec<String>,
    /// How far the issuer's clock may be from ours. 5s unless given.
    pub leeway: Option<Duration>,
    /// Every call and handoff must have a valid token.
    pub required: bool,
    /// The header that holds the token, instead of `Authorization`.
    pub header: Option<String>,
    /// Where tokens keep their subject and permissions, if not in the usual claims.
    pub claims: Claims,
    /// A shell command that prints a token for `$SEAMLINE_SUBJECT` with `$SEAMLINE_PERMISSIONS`.
    pub token_command: Option<String>,
}

/// Claims by name, or by names joined with dots.
#[derive(Clone, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Claims {
    /// The party acted for.
    pub subject: Option<String>,
    /// What they may do.
    pub permissions: Option<String>,
}

impl Identity {
    /// The URL that keys are fetched from, if they are.
    pub(crate) fn jwks_url(&self) -> Option<&str> {
        self.jwks.as_deref().filter(|place| place.contains("://"))
    }
}
