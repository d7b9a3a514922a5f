//! What a guard did about a model's reply.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

/// The fields of a `guard`. It is about the last reply of its conversation, which the agent did not get as it was.
#[derive(Debug, Serialize, Deserialize)]
pub struct Guard<'a> {
    /// The conversation that the reply was part of.
    pub conversation: u64,
    /// What became of the reply.
    pub outcome: GuardOutcome,
    /// The contract's recovery strategy that called for this, if one did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub strategy: Option<Cow<'a, str>>,
    /// The names of the contract's hard constraints that the reply broke.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hard: Vec<String>,
    /// The same for its soft constraints.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub soft: Vec<String>,
    /// The guard's words: to the model if that was asked again, and otherwise to the user.
    pub text: Cow<'a, str>,
}

/// What a guard can do with a reply that it objects to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GuardOutcome {
    /// The model was given the facts, and asked for another reply.
    AskedAgain,
    /// The same, and it was not let call a tool.
    Restricted,
    /// The agent got the reply with the facts added.
    Annotated,
    /// The agent got a notice in its place, which asks for a person.
    Paused,
    /// The agent got a notice in its place, and the episode's later requests were refused.
    Stopped,
}

impl GuardOutcome {
    /// Whether the model is asked for another reply.
    pub fn asks_again(self) -> bool {
        matches!(self, Self::AskedAgain | Self::Restricted)
    }
}
