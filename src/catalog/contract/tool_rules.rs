//! The `process` rules that the names and order of calls decide.
//!
//! A relay applies them to each call as it comes, and `seamline check contract` applies the same code to a whole
//! session.

use std::collections::{HashMap, HashSet, VecDeque};
use std::num::NonZeroU8;

use serde::Deserialize;

use super::process::{Breach, CALLS_UNSEEN, RuleResult};
use super::{Contract, Session, TurnStep};
use crate::ToolName;

/// The rules of a contract that the names and order of calls decide.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ToolRules(Vec<ToolRule>);

#[derive(Debug, Clone, PartialEq)]
enum ToolRule {
    /// None of these tools may be called.
    Block(Vec<ToolName>),
    /// Only these tools may be called.
    Allow(Vec<ToolName>),
    /// One tool must have succeeded before another is called.
    Precede(Precedence),
    /// No sequence of `window` calls may occur more than `most` times.
    Repeat { window: usize, most: usize },
}

/// The settings of `tool_blocklist` and `tool_allowlist`.
#[derive(Debug, Clone, PartialEq, Deserialize)]
pub(super) struct ToolList {
    tools: Vec<ToolName>,
}

/// An entry of `must_precede`.
#[derive(Debug, Clone, PartialEq, Deserialize)]
pub(super) struct Precedence {
    before: ToolName,
    after: ToolName,
    #[serde(default)]
    scope: Scope,
}

/// For how long a successful call of `before` counts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Scope {
    Turn,
    #[default]
    Session,
}

/// The settings of `repetition_guard`.
#[derive(Debug, Clone, PartialEq, Deserialize)]
pub(super) struct Repetition {
    window_size: Option<NonZeroU8>,
    max_repeats: Option<usize>,
}

/// What the rules remember of a session's calls. A rule is known by its index in [`ToolRules`].
#[derive(Default)]
pub struct History {
    /// The `must_precede` rules whose `before` has succeeded.
    cleared: HashSet<usize>,
    /// What each repetition guard has seen.
    sequences: HashMap<usize, Sequences>,
}

/// The sequences of tool names that one repetition guard has seen.
#[derive(Default)]
struct Sequences {
    latest: VecDeque<String>,
    counts: HashMap<VecDeque<String>, usize>,
}

impl ToolRules {
    /// The tool rules of `contract`.
    pub fn of(contract: &Contract) -> Self {
        let mut all = Vec::new();
        for rules in contract.process() {
            if let Some(list) = &rules.tool_blocklist {
                all.push(ToolRule::Block(list.tools.clone()));
            }
            if let Some(list) = &rules.tool_allowlist {
                all.push(ToolRule::Allow(list.tools.clone()));
            }
            all.extend(rules.must_precede.iter().cloned().map(ToolRule::Precede));
            if let Some(guard) = &rules.repetition_guard {
                let window = guard.window_size.map_or(5, |size| size.get().into());
                all.push(ToolRule::Repeat { window, most: guard.max_repeats.unwrap_or(3) });
            }
        }
        Self(all)
    }

    /// Whether there is no rule.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The tools that the rules name.
    pub fn names(&self) -> impl Iterator<Item = &ToolName> {
        self.0.iter().flat_map(|rule| match rule {
            ToolRule::Block(tools) | ToolRule::Allow(tools) => tools.iter().collect(),
            ToolRule::Precede(order) => vec![&order.before, &order.after],
            ToolRule::Repeat { .. } => Vec::new(),
        })
    }

    /// Notes an attempt to call `tool`, and gives the name of the first rule that it breaks, with the reason.
    pub fn attempt(&self, history: &mut History, relay: &str, tool: &str) -> Option<(&'static str, String)> {
        let breaches = self.breaches(history, relay, tool);
        breaches.into_iter().next().map(|(index, reason)| (self.0[index].name(), reason))
    }

    /// Notes that a call of `tool` succeeded.
    pub fn succeeded(&self, history: &mut History, relay: &str, tool: &str) {
        for (index, rule) in self.0.iter().enumerate() {
            if matches!(rule, ToolRule::Precede(order) if order.before.names(relay, tool)) {
                history.cleared.insert(index);
            }
        }
    }

    /// Notes an attempt to call `tool`, and gives the index of each rule that it breaks, with the reason.
    fn breaches(&self, history: &mut History, relay: &str, tool: &str) -> Vec<(usize, String)> {
        let is_among = |tools: &[ToolName]| tools.iter().any(|name| name.names(relay, tool));
        let mut breaches = Vec::new();
        for (index, rule) in self.0.iter().enumerate() {
            let reason = match rule {
                ToolRule::Block(tools) if is_among(tools) => format!("`{tool}` is blocked"),
                ToolRule::Allow(tools) if !is_among(tools) => format!("`{tool}` is not among the allowed tools"),
                ToolRule::Precede(order) if order.after.names(relay, tool) && !history.cleared.contains(&index) => {
                    format!("`{tool}` needs a successful `{}` first", order.before)
                }
                &ToolRule::Repeat { window, most } => {
                    let sequences = history.sequences.entry(index).or_default();
                    let times = sequences.add(tool, window);
                    if sequences.latest.len() < window || times <= most {
                        continue;
                    }
                    format!("`{tool}` ends a run of {window} calls that has come more than {most} times")
                }
                _ => continue,
            };
            breaches.push((index, reason));
        }
        breaches
    }

    /// How each rule went in `session`.
    pub(super) fn results(&self, session: &Session) -> Vec<RuleResult> {
        let mut history = History::default();
        let mut first_breaches = HashMap::new();
        for (number, turn) in session.turns.iter().enumerate() {
            history.cleared.retain(|&index| !self.0[index].starts_anew_each_turn());
            for TurnStep { relay, call } in &turn.steps {
                for (index, message) in self.breaches(&mut history, relay, &call.tool) {
                    first_breaches.entry(index).or_insert(Breach { turn: number, message });
                }
                if call.succeeded() {
                    self.succeeded(&mut history, relay, &call.tool);
                }
            }
        }

        let doubt = if session.shows_calls { None } else { Some(CALLS_UNSEEN) };
        let mut results = Vec::new();
        for (index, rule) in self.0.iter().enumerate() {
            let breach = match rule {
                // The call that had to come first may be among those that the input does not show.
                ToolRule::Precede(_) if !session.shows_calls => None,
                _ => first_breaches.remove(&index),
            };
            results.push(RuleResult::new(rule.name(), breach, doubt));
        }
        results
    }
}

impl ToolRule {
    /// The rule's key in a contract.
    fn name(&self) -> &'static str {
        match self {
            Self::Block(_) => "tool_blocklist",
            Self::Allow(_) => "tool_allowlist",
            Self::Precede(_) => "must_precede",
            Self::Repeat { .. } => "repetition_guard",
        }
    }

    fn starts_anew_each_turn(&self) -> bool {
        matches!(self, Self::Precede(order) if order.scope == Scope::Turn)
    }
}

impl Sequences {
    /// Notes a call of `tool`, and gives how often the last `window` calls have now been seen in that order.
    fn add(&mut self, tool: &str, window: usize) -> usize {
        self.latest.push_back(tool.to_owned());
        if self.latest.len() > window {
            self.latest.pop_front();
        }
        let times = self.counts.entry(self.latest.clone()).or_default();
        *times += 1;
        *times
    }
}
