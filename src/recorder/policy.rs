//! Which calls a relay refuses, when it is asked to enforce ceilings or a contract's tool-call rules.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use seamline_catalog::contract::{History, ToolRules};
use seamline_catalog::document::Duration;
use seamline_core::record::{CallResult, Outcome, Party, Refusal};
use seamline_proxies::fault::{Fault, InjectedError, ReplyShape};
use seamline_proxies::observer::Call;

use super::faults::Target;

/// For how many episodes at once count is kept. Past it, the half that has been idle longest is forgotten.
const MAX_COUNTED: usize = 100_000;
const TOOL_CALL: &str = "tools/call";

/// What is enforced.
#[derive(Clone, Default, PartialEq)]
pub struct Terms {
    pub max_calls: Option<usize>,
    pub max_time: Option<Duration>,
    pub rules: ToolRules,
}

/// Terms, and how far each episode has got. All the relays of a process share one.
pub struct Policy {
    pub terms: Terms,
    episodes: Mutex<HashMap<String, Usage>>,
}

struct Usage {
    first: Instant,
    latest: Instant,
    calls: usize,
    history: History,
}

/// What a policy made of a call, kept until its result.
pub enum Ruling {
    Refused(Refusal),
    Allowed { policy: Arc<Policy>, episode: String, relay: String, tool: String },
}

impl Policy {
    pub fn new(terms: Terms) -> Arc<Self> {
        Arc::new(Self { terms, episodes: Mutex::default() })
    }

    /// Counts the call, whether or not it is allowed. `None` for a request that is no tool call or handoff.
    pub fn rule_on(
        self: &Arc<Self>,
        episode: &str,
        &Target { relay, name, call, .. }: &Target<'_>,
    ) -> Option<Box<Ruling>> {
        let is_http = call.method.bytes().all(|byte| byte.is_ascii_uppercase());
        (call.handoff || call.method == TOOL_CALL || is_http).then_some(())?;
        let (Terms { max_calls, max_time, rules }, now) = (&self.terms, Instant::now());
        let mut episodes = self.episodes.lock();
        if episodes.len() >= MAX_COUNTED {
            let mut times: Vec<_> = episodes.values().map(|usage| usage.latest).collect();
            let middle = *times.select_nth_unstable(MAX_COUNTED / 2).1;
            episodes.retain(|_, usage| usage.latest > middle);
        }
        let fresh = || Usage { first: now, latest: now, calls: 0, history: History::default() };
        let usage = episodes.entry(episode.to_owned()).or_insert_with(fresh);
        (usage.calls, usage.latest) = (usage.calls + 1, now);

        let many = max_calls.filter(|&most| usage.calls > most);
        let late = max_time.filter(|most| now - usage.first > most.0);
        let breach = (many.map(|most| ("max_calls", format!("the episode has had its {most} calls"))))
            .or_else(|| late.map(|most| ("max_time", format!("the episode has had its {most}"))))
            .or_else(|| rules.attempt(&mut usage.history, relay, name));
        Some(Box::new(match breach {
            Some((rule, reason)) => Ruling::Refused(Refusal { rule: rule.into(), reason }),
            None => Ruling::Allowed {
                policy: self.clone(),
                episode: episode.into(),
                relay: relay.into(),
                tool: name.into(),
            },
        }))
    }
}

impl Ruling {
    pub fn refusal(&self) -> Option<&Refusal> {
        if let Self::Refused(refusal) = self { Some(refusal) } else { None }
    }

    /// Takes note of the call's result, and corrects it: the relay takes any answer of its own for an injected fault.
    pub fn settle(&self, result: &mut CallResult<'_>) {
        match self {
            Self::Refused(_) => result.blame = Some(Party::Policy),
            Self::Allowed { policy, episode, relay, tool } => {
                let has_succeeded = result.outcome == Outcome::Ok
                    || result.seen.as_ref().is_some_and(|seen| seen.outcome == Outcome::Ok);
                if has_succeeded && let Some(usage) = policy.episodes.lock().get_mut(episode) {
                    policy.terms.rules.succeeded(&mut usage.history, relay, tool);
                }
            }
        }
    }
}

/// What the agent gets. A model can read a tool's error, whereas a 403 ends some MCP clients' sessions.
pub fn answer(refusal: &Refusal, call: &Call<'_>) -> Fault {
    let message = format!("Refused by policy: {}.", refusal.reason);
    Fault::Intercept(if call.method == TOOL_CALL {
        ReplyShape::ToolFailure { message }
    } else {
        ReplyShape::Error(InjectedError::forbidden(message))
    })
}
