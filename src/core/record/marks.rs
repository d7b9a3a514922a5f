//! The bounds of an episode, which every source writes into its own stream.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::{Origin, is_false};

/// The fields of a `begin`.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Begin {
    /// The scenario that the episode plays.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scenario: Option<String>,
    /// The ids of the fault rules that are meant to fire.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub faults: Vec<String>,
    /// How the scenario's input was perturbed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub variant: Option<String>,
    /// Which repeat this is, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repeat: Option<u32>,
    /// Sources that must cover the episode. The runner lists them all, and each of them lists the runner.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<Expected>,
}

/// A source that must cover an episode.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Expected {
    /// The source's name.
    pub name: String,
    /// Whose account it gives.
    pub origin: Origin,
}

/// The fields of a `checkpoint`.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Checkpoint {}

/// The fields of an `end`.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct End<'a> {
    /// How the agent's work ended. Only the runner knows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ending: Option<Ending>,
    /// What went wrong, if the agent did not finish.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Cow<'a, str>>,
    /// How long the agent took.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub elapsed_ms: Option<u64>,
    /// The source stopped waiting for spans that it knew were still to come.
    #[serde(skip_serializing_if = "is_false")]
    pub partial: bool,
    /// A keyed digest of what was read from an agent's log, by which a later import knows the session.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<Cow<'a, str>>,
}

/// How an agent's work on an episode ended.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// The agent gave its answer.
    #[default]
    Finished,
    /// The agent's time ran out.
    Timeout,
    /// The agent was stopped while it waited to try its model again.
    Waiting,
    /// The agent crashed, or answered with an error.
    Error,
    /// Nobody ended the episode, or the run was interrupted. That says nothing of the agent.
    Abandoned,
}
