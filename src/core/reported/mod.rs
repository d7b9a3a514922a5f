//! A call as somebody reports it: in a transcript, a span, the trace in an agent's reply, or a labelled set.
//!
//! Seamline has three other views of a call. A relay observes one while it happens, the log stores it as a
//! [`record::Call`](crate::record::Call), and the judge assembles one from that record and its result.

mod trace;

use serde::Deserialize;

pub use self::trace::episode_named_by;
use crate::json::Json;
use crate::record::Outcome;

/// A tool call or a handoff, and what came of it, as far as the report says.
///
/// A user's file gives one as `tool`, `args`, `result` and `error`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
pub struct ReportedCall {
    /// The id that the model gave the call. Ids may be missing, and may repeat.
    #[serde(skip)]
    pub id: Option<String>,
    /// Whether a tool was called, or work was handed to an agent.
    #[serde(skip)]
    pub kind: ReportedKind,
    /// The tool that was called, or the agent that a handoff went to.
    pub tool: String,
    /// The arguments of a tool, or the message of a handoff.
    #[serde(default)]
    pub args: Args,
    /// What the call returned, without the wrapping of the framework that reported it.
    pub result: Option<Json>,
    /// Why the call failed, where the report says so apart from the result.
    pub error: Option<String>,
    /// How the report marks the call. The judge also reads the result for itself.
    #[serde(skip)]
    pub outcome: Outcome,
}

/// What a [`ReportedCall`] went to.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum ReportedKind {
    /// A tool was called.
    #[default]
    Tool,
    /// Work was handed to another agent.
    Handoff {
        /// The agent that handed it over, if the report names one.
        from: Option<String>,
    },
}

/// A call's arguments, as far as the report holds them.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(from = "Option<Json>")]
pub enum Args {
    /// All the arguments.
    Captured(Json),
    /// The value of the only argument. Some frameworks leave its name out of their spans.
    Lone(Json),
    /// The arguments were left out or cut short, which does not mean that there were none.
    #[default]
    NotCaptured,
}

impl ReportedCall {
    /// Whether the report says that the call worked.
    pub fn succeeded(&self) -> bool {
        self.outcome == Outcome::Ok
    }
}

impl Args {
    /// The arguments, if the report holds all of them.
    pub fn captured(&self) -> Option<&Json> {
        match self {
            Self::Captured(args) => Some(args),
            Self::Lone(_) | Self::NotCaptured => None,
        }
    }
}

impl From<Option<Json>> for Args {
    fn from(args: Option<Json>) -> Self {
        args.map_or(Self::NotCaptured, Self::Captured)
    }
}
