//! The source of a stream: the relay, state observer or runner that writes it.

use std::fmt;
use std::str::FromStr;

use seamline_core::record::Origin;
use serde::Deserialize;

/// A relay, observer or runner, as its streams describe it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Source {
    /// The name that its streams' ids begin with, such as `tools`.
    pub name: SourceName,
    /// Where its knowledge comes from, such as the wire or the agent's own word.
    pub origin: Origin,
    /// An agent may never need it, so it is no sign of a bypass if it sees no traffic.
    pub optional: bool,
}

/// The name of a source. It is part of a folder's name and is stored unmasked.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize, schemars::JsonSchema)]
#[serde(try_from = "String")]
pub struct SourceName(String);

impl Source {
    /// A source that has the same name everywhere.
    pub fn fixed(name: &'static str, origin: Origin) -> Self {
        Self { name: SourceName::fixed(name), origin, optional: false }
    }
}

impl SourceName {
    /// A name of Seamline's own choosing.
    pub fn fixed(name: &'static str) -> Self {
        Self(name.to_owned())
    }

    /// The name as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for SourceName {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        let fits = name.len() <= 64 && is_plain_name(&name);
        if !fits {
            return Err("a name is up to 64 letters, digits, `.`, `_` or `-`, such as `tools`");
        }
        Ok(Self(name))
    }
}

/// Whether `name` is safe in a path and in JSON as it is.
pub(super) fn is_plain_name(name: &str) -> bool {
    name.starts_with(char::is_alphanumeric) && name.chars().all(|c| c.is_alphanumeric() || "._-".contains(c))
}

impl FromStr for SourceName {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        name.to_owned().try_into()
    }
}

impl fmt::Display for SourceName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
