//! Whom a call was made for.

use serde::{Deserialize, Serialize};

/// A token's claims, never the token.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Identity {
    /// How far the token could be read and trusted.
    pub status: TokenStatus,
    /// What the relay was configured to demand of tokens.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy: Option<TokenPolicy>,
    /// Why the token is invalid.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The party acted for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    /// Who issued the token.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub issuer: Option<String>,
    /// The application that obtained the token.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client: Option<String>,
    /// The `act` chain, the current actor first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub actors: Vec<String>,
    /// Whom the token is meant for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub audience: Vec<String>,
    /// All that the token grants: its `permissions`, scopes and roles.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub permissions: Vec<String>,
    /// The part of `permissions` that came as OAuth scopes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub scopes: Vec<String>,
    /// The part of `permissions` that came as roles or groups.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub roles: Vec<String>,
    /// The token's expiry, in seconds since the Unix epoch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires: Option<i64>,
    /// A keyed digest of the token.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
}

/// What a relay was configured to demand of tokens.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TokenPolicy {
    /// The relay has keys to check tokens with.
    Checked,
    /// Every call must have a token.
    Required,
}

/// How far a token could be read and trusted.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TokenStatus {
    /// The token's signature and claims were checked.
    Verified,
    /// The token was read, and nobody asked for a check.
    Unverified,
    /// The token cannot be accepted.
    Invalid,
    /// The token is not a readable JWT.
    Opaque,
    /// There was no token.
    #[default]
    Absent,
}
