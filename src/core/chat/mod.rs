//! Chat messages, as the model APIs and agent frameworks write them, reduced to what was said and called.
//!
//! The dialect is recognised block by block, since frameworks mix dialects in one message. Anything that might be a
//! call is either read or refused with an error, because a call that was skipped could hide a failure.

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
use crate::reported::ReportedCall;

/// One message, or one item of OpenAI's Responses API.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Message {
    /// Whom the message is from.
    pub role: Role,
    /// What the message holds, in order, without reasoning and media.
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
    Call(CallPart),
    /// A tool answers an earlier call.
    Result(ToolResult),
    /// An earlier call waits for the user's yes.
    ApprovalRequest {
        /// The id of this request, which the answer will name.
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

/// A call as a message holds it. Some dialects put its approval and its result in the same block.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct CallPart {
    /// The call. It has a result only if its own block holds one.
    pub call: ReportedCall,
    /// A later result for the same call takes the place of the one in `call`.
    pub has_interim_result: bool,
    /// The id of the approval request that announced the call.
    pub request: Option<String>,
    /// The user's answer on whether the call may be made, if its own block holds one.
    pub granted: Option<bool>,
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
    /// How the dialect marks the result. The judge reads the content for itself.
    pub outcome: Outcome,
    /// A later result for the same call takes this one's place.
    pub is_interim: bool,
}

/// Whether `record`, of the unknown type `kind`, might be a call or a result, or hold one.
pub(crate) fn may_hold_a_call(kind: &str, record: &Json) -> bool {
    suspect::speaks_of_a_call(kind) || suspect::holds_a_call(record, &|_| false)
}

impl CallPart {
    /// A call with no result. `args` is `None` if they were left out or cut short.
    fn new(id: Option<String>, tool: String, args: Option<Json>) -> Self {
        Self { call: ReportedCall { id, tool, args: args.into(), ..ReportedCall::default() }, ..Self::default() }
    }

    /// The same call, with the result that its own block holds.
    fn with_result(mut self, result: ToolResult) -> Self {
        self.set_result(result);
        self
    }

    fn set_result(&mut self, result: ToolResult) {
        self.call.result = Some(result.content);
        self.call.outcome = result.outcome;
        self.has_interim_result = result.is_interim;
    }

    /// Takes the result out of the call, which is then unanswered.
    fn take_result(&mut self) -> Option<ToolResult> {
        let content = self.call.result.take()?;
        let outcome = std::mem::replace(&mut self.call.outcome, Outcome::Unanswered);
        Some(ToolResult { is_interim: self.has_interim_result, ..ToolResult::new(content, outcome) })
    }
}

impl ToolResult {
    /// A final result that does not say which call it answers.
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

    /// The same result, marked as one that a later result replaces.
    fn interim(self) -> Self {
        Self { is_interim: true, ..self }
    }
}

#[cfg(test)]
mod tests;
