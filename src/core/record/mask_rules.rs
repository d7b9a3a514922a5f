//! How a stream was masked, so that a reader with the key can mask a catalog's values in the same way.

use serde::{Deserialize, Serialize};

/// Rules as an `open` record holds them.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct StoredRules {
    /// The fingerprint of the mask key.
    pub key: String,
    /// The user's own patterns.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<StoredRule>,
    /// The paths of values that are never masked.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub keep: Vec<String>,
}

/// The pattern is encrypted, since one such as `Ada Lovelace|Alan Turing` is itself personal data.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct StoredRule {
    /// The word that its pseudonyms begin with.
    pub label: String,
    /// The regular expression, encrypted with the mask key.
    pub pattern: String,
}
