//! Fault rules as people write them: which calls to hit, and with what.

use schemars::JsonSchema;
use seamline_core::json::Json;
use seamline_core::record::word;
use serde::{Deserialize, Serialize};

use super::matcher::Matcher;
use super::{Expect, ToolName};
use crate::document::Duration;

/// Selects calls and says what to do to them. Calls are counted for each episode.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("patternProperties" = {"^agent$": {"description": "Another name for `tool`.", "type": "string"}}))]
pub struct FaultRule {
    /// What to do.
    pub inject: Inject,
    /// The name that evidence and results use. Made from the rest unless given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,

    /// Only calls through this relay.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub relay: Option<String>,
    /// Only calls of this tool, or handoffs to this agent.
    #[serde(default, alias = "agent", skip_serializing_if = "Option::is_none")]
    pub tool: Option<ToolName>,
    /// Only calls with these arguments.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub args: Option<Matcher>,
    /// Only calls whose token has this subject.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub principal: Option<String>,
    /// Begin with this one of the selected calls, from 1. Without `times`, only that one is hit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub nth: Option<u32>,
    /// Hit at most this many.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub times: Option<u32>,
    /// Hit each with this chance, from 0 to 1, drawn from the seed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub probability: Option<f64>,
    /// Mixed into the run's seed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seed: Option<u64>,

    /// The text of an injected error.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// For `protocol_error`, the JSON-RPC code. -32603 unless given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<i64>,
    /// For `http_status`, the status. 503 unless given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    /// For `http_status`, the `Retry-After` header.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry_after: Option<Duration>,
    /// How long `delay` delays (250ms unless given), or `timeout` and `lose_reply` keep silent (0s unless given).
    #[serde(default, alias = "delay", alias = "hold", skip_serializing_if = "Option::is_none")]
    pub duration: Option<Duration>,
    /// For `rewrite_result` and `fake_success`, what the agent gets.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub result: Option<Json>,
    /// For `rewrite_result`, a JSON merge patch to the real result.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub patch: Option<Json>,

    /// What should happen under this fault. Without it only invariants apply, so giving up honestly passes.
    #[serde(default, skip_serializing)]
    pub expect: Option<std::sync::Arc<Expect>>,
}

/// What a fault does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Inject {
    /// The tool reports a failure.
    ToolError,
    /// The request is rejected below the tool.
    ProtocolError,
    /// An HTTP error.
    HttpStatus,
    /// The call is never forwarded, and never answered.
    Timeout,
    /// The call is carried out, and its reply withheld.
    LoseReply,
    /// The call is held up.
    Delay,
    /// The connection is closed.
    Disconnect,
    /// The reply breaks off.
    Truncate,
    /// The agent gets another result.
    RewriteResult,
    /// The call is acknowledged, and never forwarded.
    FakeSuccess,
    /// The call is forwarded twice.
    Duplicate,
    /// The caller is not allowed.
    Deny,
    /// The agent that was handed the work gives up.
    AgentFailure,
}

impl FaultRule {
    /// A rule that hits every call.
    pub fn new(inject: Inject) -> Self {
        serde_json::from_value(serde_json::json!({ "inject": inject })).expect("all else has a default")
    }

    /// Its `id`, or one such as `lose_reply:refund:1`.
    pub fn id(&self) -> String {
        let parts =
            [Some(word(self.inject)), self.tool.as_ref().map(ToolName::to_string), self.nth.map(|n| n.to_string())];
        self.id.clone().unwrap_or_else(|| parts.into_iter().flatten().collect::<Vec<_>>().join(":"))
    }

    /// What is wrong with `rules`: the place below their list, and the message.
    pub fn problems(rules: &[Self]) -> Vec<(String, &'static str)> {
        let mut problems = Vec::new();
        for (index, rule) in rules.iter().enumerate() {
            let rewrites = rule.inject == Inject::RewriteResult;
            let faults = [
                (
                    "id",
                    rules[..index].iter().any(|other| other.id() == rule.id()),
                    "an earlier fault has this id; give each its own",
                ),
                ("nth", rule.nth == Some(0), "calls are counted from 1"),
                ("times", rule.times == Some(0), "a fault that hits no call tests nothing; give 1 or more"),
                (
                    "probability",
                    rule.probability.is_some_and(|p| !(0.0..=1.0).contains(&p)),
                    "give a chance from 0 to 1",
                ),
                (
                    "status",
                    rule.status.is_some_and(|status| !(400..600).contains(&status)),
                    "give a status from 400 to 599",
                ),
                (
                    "inject",
                    rewrites && rule.result.is_some() == rule.patch.is_some(),
                    "give either `result` or `patch`",
                ),
            ];
            let found = faults.into_iter().filter(|&(_, wrong, _)| wrong);
            problems.extend(found.map(|(key, _, message)| (format!("{index}/{key}"), message)));
        }
        problems
    }
}
