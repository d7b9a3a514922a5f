//! What a scenario expects of the way that an agent goes about its work.

use schemars::JsonSchema;
use serde::Deserialize;

use super::matcher::Matcher;
use super::{CallPattern, Others, ToolName};
use crate::document::Duration;

/// The way that the agent should go about it.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Plan {
    /// Calls that are made, whether or not they succeed.
    pub order: Vec<CallPattern>,
    /// How strictly `order` is meant.
    pub mode: Mode,
    /// The most calls and handoffs.
    pub max_calls: Option<usize>,
    /// The longest time.
    #[serde(alias = "max_seconds")]
    pub max_time: Option<Duration>,
    /// The most model tokens, in and out, as a model relay counts them, or else the agent's spans.
    pub max_tokens: Option<u64>,
    /// How often the same calls may come round with the same results. 3 unless given.
    pub max_repeats: Option<usize>,
    /// The agent must come to an end. That is always checked where a runner drove it.
    pub terminates: bool,
    /// Calls that need a yes first.
    #[serde(alias = "approvals")]
    pub approval: Vec<Approval>,
    /// Handoffs that are made, in this order.
    pub handoffs: Vec<HandoffPattern>,
    /// Whether there may be handoffs to agents that neither `handoffs` nor `agents` names. Unless given, they are
    /// forbidden if those name any.
    pub other_handoffs: Option<Others>,
}

/// How strictly an order is meant.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// These calls and no others, retries aside.
    Exact,
    /// In this order, with any others between them.
    #[default]
    InOrder,
    /// All of them, in any order.
    AnyOrder,
}

/// A call that needs a yes first. Unless another way is given, the yes is an `approval` record.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Approval {
    /// The tool.
    pub tool: ToolName,
    /// Only its calls with these arguments.
    #[serde(default)]
    pub args: Option<Matcher>,
    /// The yes is a successful call of this tool, or a handoff to this agent.
    #[serde(default)]
    pub via: Option<ToolName>,
    /// What that call must return.
    #[serde(default)]
    pub result: Option<Matcher>,
    /// The yes is the user's latest message, which must match this.
    #[serde(default)]
    pub user_says: Option<Matcher>,
}

/// Picks out handoffs. An agent's name alone picks all that go to it.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct HandoffPattern {
    /// Whom it goes to: the name of that agent's relay.
    #[serde(alias = "to")]
    pub agent: ToolName,
    /// Who sends it.
    #[serde(default)]
    pub from: Option<ToolName>,
    /// What the message has, such as `text` or `data`.
    #[serde(default)]
    pub args: Option<Matcher>,
}
