//! Whom a call was made for.

use serde::{Deserialize, Serialize};

/// A token's claims, never the token.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Identity {
    /// How far the token could be read and trusted.
    pub status: TokenStatus,
    /// What the relay was told of tokens.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy: Option<TokenPolicy>,
    /// Why it is invalid.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The party acted for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    /// Who issued it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub issuer: Option<String>,
    /// The application that obtained it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client: Option<String>,
    /// The `act` chain, the current actor first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub actors: Vec<String>,
    /// Whom it is meant for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub audience: Vec<String>,
    /// All that it grants: its `permissions`, scopes and roles.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub permissions: Vec<String>,
    /// The part of `permissions` that came as OAuth scopes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub scopes: Vec<String>,
    /// The part of `permissions` that came as roles or groups.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub roles: Vec<String>,
    /// Its expiry, in seconds since the Unix epoch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires: Option<i64>,
    /// A keyed digest of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
}

/// What a relay was told of tokens.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TokenPolicy {
    /// It has keys to check them with.
    Checked,
    /// Every call must have one.
    Required,
}

/// How far a token could be read and trusted.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TokenStatus {
    /// Its signature and claims were checked.
    Verified,
    /// It was read, and nobody asked for a check.
    Unverified,
    /// It cannot be accepted.
    Invalid,
    /// It is not a readable JWT.
    Opaque,
    /// There was none.
    #[default]
    Absent,
}
