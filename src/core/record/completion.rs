//! One request to a model, and how it ended.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::{Injected, ReplayOutcome, is_false};

/// The fields of a `completion`. What the model said and asked for is in the records just before it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Completion<'a> {
    /// The conversation that the request went on with. It is unique within its stream.
    pub conversation: u64,
    /// The model's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<Cow<'a, str>>,
    /// The request offered the model no tool.
    #[serde(skip_serializing_if = "is_false")]
    pub toolless: bool,
    /// The client said that a subagent sent the request.
    #[serde(skip_serializing_if = "is_false")]
    pub delegated: bool,
    /// The tokens that the model read, cached ones included.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input_tokens: Option<u64>,
    /// The tokens that it wrote, reasoning included.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_tokens: Option<u64>,
    /// Microseconds from the request to the end of the reply.
    pub duration_us: u64,
    /// The HTTP status, unless it was 200.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    /// Why the agent got no whole reply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Cow<'a, str>>,
    /// The fault that was carried out on the request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fault: Option<Injected>,
    /// Set if the request was looked up in a recording, and never reached the model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replay: Option<ReplayOutcome>,
}

impl Completion<'_> {
    /// Input and output tokens together, if the provider counted any.
    pub fn tokens(&self) -> Option<u64> {
        [self.input_tokens, self.output_tokens].into_iter().flatten().reduce(u64::saturating_add)
    }
}
