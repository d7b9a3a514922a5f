//! Decides which calls a relay refuses, when it is asked to enforce ceilings or a contract's rules on tool calls.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use seamline_catalog::contract::{History, ToolRules};
use seamline_catalog::document::Duration;
use seamline_core::record::{CallResult, Outcome, Refusal};
use seamline_proxies::fault::{InjectedError, ReplyShape};
use seamline_proxies::observer::Call;

use super::faults::Target;

/// How many episodes counts are kept for. Beyond this, the half that has been idle longest is forgotten.
const MAX_COUNTED: usize = 100_000;
const TOOL_CALL: &str = "tools/call";

/// The limits that are enforced, and how much of them each episode has used. All the relays of a process share one.
pub(crate) struct Policy {
    pub terms: Terms,
    episodes: Mutex<HashMap<String, Usage>>,
}

/// The limits of a [`Policy`], which apply to each episode.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Terms {
    /// How many calls an episode may make.
    pub max_calls: Option<usize>,
    /// For how long after its first call an episode may make more.
    pub max_time: Option<Duration>,
    /// A contract's rules on which tools may be called, and in what order.
    pub rules: ToolRules,
}

/// What one episode has done so far.
struct Usage {
    first_call: Instant,
    latest_call: Instant,
    calls: usize,
    history: History,
}

/// Whether a policy lets a call through.
pub(crate) enum Decision {
    Refused(Refusal),
    Allowed(Box<AllowedCall>),
}

/// A call that a policy let through. It is kept until its result, since some rules depend on what has succeeded.
pub(crate) struct AllowedCall {
    policy: Arc<Policy>,
    episode: String,
    relay: String,
    tool: String,
}

impl Policy {
    pub(crate) fn new(terms: Terms) -> Arc<Self> {
        Arc::new(Self { terms, episodes: Mutex::default() })
    }

    /// Decides on a call, and counts it either way. `None` for a request that is no tool call or handoff.
    pub(crate) fn decide(self: &Arc<Self>, episode: &str, target: &Target<'_>) -> Option<Decision> {
        if !is_subject_to_policy(target.call) {
            return None;
        }
        let now = Instant::now();
        let mut episodes = self.episodes.lock();
        if episodes.len() >= MAX_COUNTED {
            forget_idle_half(&mut episodes);
        }
        let usage = episodes.entry(episode.to_owned()).or_insert_with(|| Usage {
            first_call: now,
            latest_call: now,
            calls: 0,
            history: History::default(),
        });
        usage.calls += 1;
        usage.latest_call = now;

        Some(match self.terms.breach(usage, target) {
            Some(refusal) => Decision::Refused(refusal),
            None => Decision::Allowed(Box::new(AllowedCall {
                policy: self.clone(),
                episode: episode.into(),
                relay: target.relay.into(),
                tool: target.name.into(),
            })),
        })
    }
}

impl Terms {
    /// The first limit that the latest call breaks. `usage` already counts that call.
    fn breach(&self, usage: &mut Usage, target: &Target<'_>) -> Option<Refusal> {
        if let Some(max_calls) = self.max_calls
            && usage.calls > max_calls
        {
            let reason = format!("the episode has had its {max_calls} calls");
            return Some(Refusal { rule: "max_calls".into(), reason });
        }
        if let Some(max_time) = self.max_time
            && usage.latest_call - usage.first_call > max_time.0
        {
            return Some(Refusal { rule: "max_time".into(), reason: format!("the episode has had its {max_time}") });
        }
        let (rule, reason) = self.rules.attempt(&mut usage.history, target.relay, target.name)?;
        Some(Refusal { rule: rule.into(), reason })
    }
}

impl AllowedCall {
    /// Tells the policy of the call's result. A success that a fault made up counts, since the agent saw one.
    pub(crate) fn note_result(&self, result: &CallResult<'_>) {
        let seemed_to_succeed = result.seen.as_ref().is_some_and(|seen| seen.outcome == Outcome::Ok);
        if (result.outcome == Outcome::Ok || seemed_to_succeed)
            && let Some(usage) = self.policy.episodes.lock().get_mut(&self.episode)
        {
            self.policy.terms.rules.succeeded(&mut usage.history, &self.relay, &self.tool);
        }
    }
}

/// What the agent gets for a refused call.
///
/// Over MCP it is the tool's own error, which a model can read. A 403 would end the session of some clients.
pub(crate) fn refusal_reply(refusal: &Refusal, call: &Call<'_>) -> ReplyShape {
    let message = format!("Refused by policy: {}.", refusal.reason);
    if call.method == TOOL_CALL {
        ReplyShape::ToolFailure { message }
    } else {
        ReplyShape::Error(InjectedError::forbidden(message))
    }
}

/// A policy covers handoffs, MCP tool calls and REST requests. It ignores others, such as `resources/read`.
fn is_subject_to_policy(call: &Call<'_>) -> bool {
    let is_http_method = call.method.bytes().all(|byte| byte.is_ascii_uppercase());
    call.handoff || call.method == TOOL_CALL || is_http_method
}

fn forget_idle_half(episodes: &mut HashMap<String, Usage>) {
    let mut latest_calls: Vec<_> = episodes.values().map(|usage| usage.latest_call).collect();
    let (_, &mut median, _) = latest_calls.select_nth_unstable(MAX_COUNTED / 2);
    episodes.retain(|_, usage| usage.latest_call > median);
}
