//! Chat messages, as the model APIs and agent frameworks write them, reduced to what was said and called.
//!
//! The dialect is told block by block, since frameworks mix them in one message. What might be a call is read or
//! refused, and never passed over. This module does no I/O and knows nothing of the log.

mod block;
mod conversation;
mod dialect;
mod fields;
mod message;
mod suspect;

pub use self::conversation::{Step, Unreadable, read};
pub use self::message::wrapped_result;
use crate::json::Json;
use crate::record::Outcome;

/// One message, or one item of OpenAI's Responses API.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Message {
    /// Whose it is.
    pub role: Role,
    /// What it holds, in order, less reasoning and media.
    pub parts: Vec<Part>,
}

/// Whom a message is from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// The system or developer prompt.
    System,
    /// The user.
    User,
    /// The model.
    Assistant,
    /// The code that ran a tool.
    Tool,
}

/// Something that a message says or does.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Part {
    /// Text, or a structured reply.
    Said(Json),
    /// A tool is called.
    Call(Call),
    /// A tool answers an earlier call.
    Result(ToolResult),
    /// An earlier call waits for the user's yes.
    ApprovalRequest {
        /// What the answer will name.
        id: String,
        /// The id of the call.
        call: String,
    },
    /// The user answers such a request.
    ApprovalAnswer {
        /// The id of the request.
        request: String,
        /// Whether the answer is yes.
        granted: bool,
    },
}

/// A call of a tool.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Call {
    /// What its result will name. Ids may be missing, and may repeat.
    pub id: Option<String>,
    /// The tool's name.
    pub tool: String,
    /// `None` if they were left out or cut short.
    pub args: Option<Json>,
    /// The approval request that announced this call.
    pub request: Option<String>,
    /// The user's answer, where the call's own block holds it.
    pub granted: Option<bool>,
    /// The result, where the call's own block holds it.
    pub result: Option<ToolResult>,
}

/// What a tool answered.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ToolResult {
    /// The id of the call.
    pub id: Option<String>,
    /// The tool's name, by which a result with no id finds its call.
    pub tool: Option<String>,
    /// The answer, out of the dialect's wrapping.
    pub content: Json,
    /// How the dialect marks it. The judge reads the content for itself.
    pub outcome: Outcome,
    /// A later result for the same call takes this one's place.
    pub is_interim: bool,
}

impl ToolResult {
    /// A last result that names no call.
    fn new(content: Json, outcome: Outcome) -> Self {
        Self { id: None, tool: None, content, outcome, is_interim: false }
    }

    /// The result of a call that the user did not allow.
    fn declined() -> Self {
        Self::new("the user declined the call".into(), Outcome::Denied)
    }

    /// The result of a call that the user has yet to allow.
    fn awaiting_approval() -> Self {
        Self::new("the call awaits the user's approval".into(), Outcome::NotForwarded)
    }

    fn interim(self) -> Self {
        Self { is_interim: true, ..self }
    }
}

#[cfg(test)]
mod tests;
