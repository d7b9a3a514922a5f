//! What one span means. Most frameworks speak the GenAI conventions in part, so every dialect is asked.

mod adk;
mod gen_ai;
mod langsmith;
mod mcp;
mod openinference;
mod openllmetry;
mod pydantic_ai;
mod vercel;

use super::span::Span;
use crate::json::Json;
use crate::reported::Args;

/// For each fact about a span, the first dialect that knows it is believed.
const DIALECTS: &[fn(&Span) -> Option<Reading>] = &[
    adk::read,
    langsmith::read,
    openinference::read,
    openllmetry::read,
    pydantic_ai::read,
    vercel::read,
    gen_ai::read,
    mcp::read,
];

/// What dialects make of a span.
#[derive(Default)]
pub(super) struct Reading {
    pub role: Option<Role>,
    /// The tool, the agent, or the agent that a handoff goes to.
    pub name: Option<String>,
    /// The agent that a handoff comes from.
    pub from: Option<String>,
    pub call_id: Option<String>,
    pub args: Option<Args>,
    pub result: Option<Json>,
    /// The call went to an MCP server.
    pub mcp: bool,
    pub usage: Usage,
    /// What the user asked.
    pub prompt: Option<String>,
    /// What was answered, unless the answer was to call a tool.
    pub reply: Option<String>,
}

/// What a span stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Tool,
    Model,
    Agent,
    Handoff,
    /// None of these, whatever a later dialect makes of it.
    Other,
}

/// The model that a request went to, and the tokens that it took.
#[derive(Clone, Default)]
pub(super) struct Usage {
    pub model: Option<String>,
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
}

/// What all the dialects together make of `span`.
pub(super) fn read(span: &Span) -> Reading {
    let mut reading = Reading::default();
    for dialect in DIALECTS {
        if let Some(more) = dialect(span) {
            reading = reading.or(more);
        }
    }
    reading
}

impl Reading {
    fn of(role: Role) -> Self {
        Self { role: Some(role), ..Self::default() }
    }

    /// This reading, with what it lacks taken from `other`.
    fn or(self, other: Self) -> Self {
        Self {
            role: self.role.or(other.role),
            name: self.name.or(other.name),
            from: self.from.or(other.from),
            call_id: self.call_id.or(other.call_id),
            args: self.args.or(other.args),
            result: self.result.or(other.result),
            mcp: self.mcp || other.mcp,
            usage: self.usage.or(other.usage),
            prompt: self.prompt.or(other.prompt),
            reply: self.reply.or(other.reply),
        }
    }
}

impl Usage {
    /// From the attributes with these keys.
    fn at(span: &Span, model: &str, input_tokens: &str, output_tokens: &str) -> Self {
        Self {
            model: span.string(model),
            input_tokens: span.count(input_tokens),
            output_tokens: span.count(output_tokens),
        }
    }

    pub(super) fn or(self, other: Self) -> Self {
        Self {
            model: self.model.or(other.model),
            input_tokens: self.input_tokens.or(other.input_tokens),
            output_tokens: self.output_tokens.or(other.output_tokens),
        }
    }
}
