//! Tools: how they are named, and what calling one does.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use wildmatch::WildMatch;

use super::matcher::Matcher;
use super::{ChangeRule, Phrase};
use crate::evidence::mask::Lens;

/// What the judge should know of a tool.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Tool {
    /// Whether it changes anything.
    pub effect: Option<Effect>,
    /// The permissions that a caller must have.
    pub needs: Vec<String>,
    /// What a successful call does to the state.
    pub changes: Vec<ChangeRule>,
    /// What it may do besides, by a trigger for instance.
    pub may_change: Vec<ChangeRule>,
    /// How a reply claims that it was done, such as `refunded`. Derived from its name unless given.
    pub says: Vec<Phrase>,
    /// A result that matches this is a failure, whatever else it says.
    pub fails_when: Option<Matcher>,
    /// A result is a success if it matches this, and a failure if it does not.
    pub succeeds_when: Option<Matcher>,
    /// It reports success also when the state was as asked already.
    pub idempotent: bool,
    /// It runs inside the agent and no relay fronts it, so the agent's word is taken for its calls.
    pub local: bool,
    /// A successful call ends the agent's work, as passing the user to a person does, so no reply need follow.
    /// Its arguments are read as a reply.
    pub ends: bool,
}

impl Tool {
    /// The effect that its entry gives it. A tool with `changes` is a write.
    pub fn declared_effect(&self) -> Option<Effect> {
        self.effect.or((!self.changes.is_empty()).then_some(Effect::Write))
    }
}

/// Whether a tool changes anything.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    /// It changes nothing.
    Read,
    /// It may change something. A tool that nothing is known of counts as this.
    Write,
}

/// A tool's name in any case. `relay/tool` picks one relay's tool, and `*` stands for any text.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct ToolName(#[serde(deserialize_with = "trimmed")] String);

impl ToolName {
    /// The name as written.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether this names `tool` at the relay called `source`.
    pub fn names(&self, source: &str, tool: &str) -> bool {
        let fits = |name: &str| {
            name.eq_ignore_ascii_case(tool) || name.contains('*') && WildMatch::new_case_insensitive(name).matches(tool)
        };
        fits(&self.0)
            || self.0.split_once('/').is_some_and(|(relay, name)| relay.eq_ignore_ascii_case(source) && fits(name))
    }

    /// The name as a stream would hold it. A REST call is named by its path, which can hold personal data.
    pub fn masked(&self, lens: &Lens) -> Self {
        Self(lens.text(&self.0))
    }

    /// The one of `tools` that this is probably a slip for, unless it names one of them.
    pub fn near_miss<'a>(&self, tools: impl Iterator<Item = &'a str> + Clone) -> Option<&'a str> {
        let bare = |name: &str| name.rsplit('/').next().unwrap_or_default().to_lowercase();
        let own = bare(&self.0);
        let is_near = |tool: &&str| strsim::normalized_damerau_levenshtein(&bare(tool), &own) > 0.85;
        tools.clone().filter(is_near).min().filter(|_| !own.contains('*') && tools.map(bare).all(|tool| tool != own))
    }

    /// Whether it looks like a list that lost its brackets or dashes, or like a name in a word processor's quotes.
    pub(super) fn is_garbled(&self) -> bool {
        let is_list = self.0.contains(", ") || self.0.contains(' ') && self.0.split(' ').all(|word| word.contains('_'));
        is_list || self.0.starts_with(['-', '“', '‘', '„'])
    }

    pub(super) fn specificity(&self) -> impl Ord + use<> {
        (!self.0.contains('*'), self.0.len())
    }
}

fn trimmed<'de, D: Deserializer<'de>>(written: D) -> Result<String, D::Error> {
    Ok(String::deserialize(written)?.trim().to_owned())
}

impl From<String> for ToolName {
    fn from(name: String) -> Self {
        Self(name)
    }
}

impl fmt::Display for ToolName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
