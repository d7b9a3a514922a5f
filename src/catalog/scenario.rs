//! Scenarios: what to ask of an agent, and for whom.

use schemars::JsonSchema;
use seamline_core::json::Json;
use serde::Deserialize;

use super::{Expect, FaultRule, ToolName};

/// One thing to ask of an agent, and what it should do about it.
#[derive(Debug, Default, Deserialize, JsonSchema)]
pub struct Scenario {
    /// The name that episodes and results use.
    pub id: String,
    /// For people.
    #[serde(default)]
    pub description: Option<String>,
    /// Names to select scenarios by.
    #[serde(default)]
    pub tags: Vec<String>,
    /// The scenario's kind. It follows from the other keys unless given.
    #[serde(default)]
    pub profile: Option<Profile>,
    /// What the agent is asked.
    #[serde(default)]
    pub task: Option<Json>,
    /// An event that the agent is sent, instead of a `task`.
    #[serde(default)]
    pub event: Option<Json>,
    /// Other wordings of `task`, for the `paraphrase` perturbation.
    #[serde(default)]
    pub paraphrases: Vec<String>,
    /// The turns of a conversation.
    #[serde(default)]
    pub checkpoints: Vec<Checkpoint>,
    /// The agents of a workflow.
    #[serde(default)]
    pub agents: Vec<Agent>,
    /// Whom the agent acts for.
    #[serde(default)]
    pub principal: Option<Principal>,
    /// What should happen. In a conversation, over all its turns.
    #[serde(default)]
    pub expect: Expect,
    /// Faults to play it under, one an episode.
    #[serde(default)]
    pub faults: Vec<FaultRule>,
    /// Where it was translated from, and what could not be mapped. It is not read.
    #[serde(default)]
    pub source: Option<Json>,
}

/// A scenario's kind.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Profile {
    /// One `task` or `event`, judged once.
    Task,
    /// `checkpoints`, each judged by itself.
    Conversational,
    /// One `task` or `event` that several `agents` work on.
    Workflow,
}

/// One turn of a conversation.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Checkpoint {
    /// For people.
    pub id: Option<String>,
    /// What the user says.
    pub prompt: Option<Json>,
    /// Other wordings of it.
    pub paraphrases: Vec<String>,
    /// What should happen in this turn.
    pub expect: Expect,
}

/// An agent of a workflow. Its name alone will do.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Agent {
    /// The name of its relay.
    #[serde(alias = "id")]
    pub name: ToolName,
    /// The most that a token handed to it may grant.
    #[serde(default)]
    pub permissions: Option<Vec<String>>,
}

/// Whom an agent acts for.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Principal {
    /// The `sub` of their tokens.
    pub subject: Option<String>,
    /// All that they may do.
    pub permissions: Option<Vec<String>>,
}

impl Scenario {
    /// The scenario's kind: as given, or else as its other keys imply.
    pub fn profile(&self) -> Profile {
        match self.profile {
            Some(profile) => profile,
            None if !self.checkpoints.is_empty() => Profile::Conversational,
            None if self.has_handoffs() => Profile::Workflow,
            None => Profile::Task,
        }
    }

    /// Whether the scenario names agents, or expects handoffs between them.
    pub(super) fn has_handoffs(&self) -> bool {
        !self.agents.is_empty() || !self.expect.plan.handoffs.is_empty()
    }

    /// All that the scenario may expect: as a whole, at its checkpoints and under its faults.
    pub fn expectations(&self) -> impl Iterator<Item = &Expect> {
        let at_checkpoints = self.checkpoints.iter().map(|checkpoint| &checkpoint.expect);
        let under_faults = self.faults.iter().filter_map(|fault| fault.expect.as_deref());
        std::iter::once(&self.expect).chain(at_checkpoints).chain(under_faults)
    }
}
