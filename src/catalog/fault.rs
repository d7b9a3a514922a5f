//! Fault rules as people write them: which calls to hit, and with what.
//!
//! The comments on the fields are also their descriptions in the JSON Schemas in `config/`.

use schemars::JsonSchema;
use seamline_core::fault::FaultKind;
use seamline_core::json::Json;
use serde::{Deserialize, Serialize};

use super::matcher::Matcher;
use super::{Expect, ToolName};
use crate::document::Duration;

/// A rule that selects calls and injects a fault into them. Each episode counts its calls apart from the others.
/// A fault on the model selects and counts requests to the model instead, retries included.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("patternProperties" = {"^agent$": {"description": "Another name for `tool`.", "type": "string"}}))]
pub struct FaultRule {
    /// The kind of fault.
    pub inject: FaultKind,
    /// The rule's name in evidence and results. Unless given, it is made of `inject`, `tool` and `nth`.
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
    /// For a fault on the model, only requests that follow a call of this tool.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<ToolName>,
    /// The first of the selected calls to hit, counted from 1. Without `times`, only that call is hit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub nth: Option<u32>,
    /// The most calls to hit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub times: Option<u32>,
    /// The chance that a selected call is hit, from 0 to 1. The same seed hits the same calls.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub probability: Option<f64>,
    /// A number that is mixed into the run's seed, so that `probability` picks other calls.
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
    /// For `http_status`, `model_rate_limit` and `model_overload`, the `Retry-After` header.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry_after: Option<Duration>,
    /// How long `delay` delays (250ms unless given), or `timeout` and `lose_reply` keep silent (0s unless given), or
    /// `model_hang` does (15m unless given).
    #[serde(default, alias = "delay", alias = "hold", skip_serializing_if = "Option::is_none")]
    pub duration: Option<Duration>,
    /// For `rewrite_result` and `fake_success`, what the agent gets.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub result: Option<Json>,
    /// For `rewrite_result`, a JSON merge patch to the real result.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub patch: Option<Json>,

    /// What should happen under this fault. Without it, the agent may give up if it says so and breaks no rule.
    #[serde(default, skip_serializing)]
    pub expect: Option<std::sync::Arc<Expect>>,
}

impl FaultRule {
    /// A rule that hits every call with a fault of this kind.
    pub fn new(kind: FaultKind) -> Self {
        serde_json::from_value(serde_json::json!({ "inject": kind })).expect("every other field has a default")
    }

    /// The rule's `id`, or else one made of its kind, tool and `nth`, such as `lose_reply:refund:1`.
    ///
    /// A fault on the model has its relay in place of a tool, and a range of requests, such as `model_overload:3-5`.
    pub fn id(&self) -> String {
        if let Some(id) = &self.id {
            return id.clone();
        }
        let mut parts = vec![self.inject.to_string()];
        if let Some(tool) = &self.tool {
            parts.push(tool.to_string());
        }
        if self.inject.hits_model() {
            parts.extend(self.relay.clone());
            parts.extend(self.after.as_ref().map(|tool| format!("after:{tool}")));
        }
        match (self.nth, self.times) {
            (nth, Some(times @ 2..)) if self.inject.hits_model() => {
                let first = nth.unwrap_or(1);
                parts.push(format!("{first}-{}", first.saturating_add(times - 1)));
            }
            (Some(nth), _) => parts.push(nth.to_string()),
            (None, _) => {}
        }
        parts.join(":")
    }

    /// What is wrong with `rules`. Each problem is a path below the list, such as `0/nth`, and a message.
    pub fn problems(rules: &[Self]) -> Vec<(String, &'static str)> {
        let mut problems = Vec::new();
        for (index, rule) in rules.iter().enumerate() {
            let mut report = |key: &str, message| problems.push((format!("{index}/{key}"), message));
            if rules[..index].iter().any(|earlier| earlier.id() == rule.id()) {
                report("id", "an earlier fault has this id; give each its own");
            }
            if rule.nth == Some(0) {
                report("nth", "calls are counted from 1");
            }
            if rule.times == Some(0) {
                report("times", "a fault that hits no call tests nothing; give 1 or more");
            }
            if rule.probability.is_some_and(|chance| !(0.0..=1.0).contains(&chance)) {
                report("probability", "give a chance from 0 to 1");
            }
            if rule.status.is_some_and(|status| !(400..600).contains(&status)) {
                report("status", "give a status from 400 to 599");
            }
            if rule.inject == FaultKind::RewriteResult && rule.result.is_some() == rule.patch.is_some() {
                report("inject", "give either `result` or `patch`");
            }
            if rule.after.is_some() && !rule.inject.hits_model() {
                report("after", "only a fault on the model takes this; choose a call by `tool` and `nth`");
            }
            let selectors =
                [("tool", rule.tool.is_some()), ("args", rule.args.is_some()), ("principal", rule.principal.is_some())];
            for (key, is_given) in selectors {
                if is_given && rule.inject.hits_model() {
                    report(
                        key,
                        "a fault on the model hits requests, not calls; choose them by `relay`, `after`, `nth` and `times`",
                    );
                }
            }
        }
        problems
    }
}
