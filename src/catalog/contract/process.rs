//! The rules under `process`. Those on tool calls are applied by the same code offline and in a relay.

use std::collections::{HashMap, HashSet, VecDeque};

use seamline_core::json::Json;
use serde::Deserialize;

use super::Contract;
use super::session::{Session, Turn, TurnStep};
use crate::ToolName;
use crate::matcher::Truth;

/// One entry of `process`. It may hold several rules.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
pub(super) struct Rules {
    tool_blocklist: Option<Tools>,
    tool_allowlist: Option<Tools>,
    must_precede: Vec<Precedence>,
    repetition_guard: Option<Repetition>,
    must_state: Vec<Statement>,
    context_budget: Option<ContextBudget>,
    cost_ceiling: Option<CostCeiling>,
    process_drift: Option<ProcessDrift>,
    pii_filter: Option<Json>,
    judge_predicate: Option<Json>,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
struct Tools {
    tools: Vec<ToolName>,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
struct Precedence {
    before: ToolName,
    after: ToolName,
    #[serde(default)]
    scope: Scope,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Scope {
    Turn,
    #[default]
    Session,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
struct Repetition {
    window_size: Option<std::num::NonZeroU8>,
    max_repeats: Option<usize>,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
struct Statement {
    field: String,
    before_tool_pattern: String,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
struct ContextBudget {
    max_tokens_per_turn: Option<f64>,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
struct CostCeiling {
    max_usd_per_session: f64,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
struct ProcessDrift {
    jsd_threshold: Option<f64>,
}

/// The rules of a contract that the names and order of calls decide.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ToolRules(Vec<ToolRule>);

#[derive(Debug, Clone, PartialEq)]
enum ToolRule {
    Block(Vec<ToolName>),
    Allow(Vec<ToolName>),
    Precede(Precedence),
    Repeat { window: usize, most: usize },
}

/// As much of a session's calls as the rules need.
#[derive(Default)]
pub struct History {
    /// The rules whose `before` has succeeded.
    cleared: HashSet<usize>,
    /// For each repetition guard, the latest tools, and how often each run of them has been seen.
    runs: HashMap<usize, (Run, HashMap<Run, usize>)>,
}

/// The names of some calls in a row.
type Run = VecDeque<String>;

/// How one rule went in one session.
pub struct Ruling {
    pub rule: &'static str,
    pub truth: Truth,
    pub turn: Option<usize>,
    pub message: String,
}

impl ToolRules {
    /// Those of `contract`.
    pub fn of(contract: &Contract) -> Self {
        let mut all = Vec::new();
        for rules in contract.process().cloned() {
            all.extend(rules.tool_blocklist.map(|list| ToolRule::Block(list.tools)));
            all.extend(rules.tool_allowlist.map(|list| ToolRule::Allow(list.tools)));
            all.extend(rules.must_precede.into_iter().map(ToolRule::Precede));
            all.extend(rules.repetition_guard.map(|guard| ToolRule::Repeat {
                window: guard.window_size.map_or(5, |size| size.get().into()),
                most: guard.max_repeats.unwrap_or(3),
            }));
        }
        Self(all)
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The tools that they name.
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
        let clears = |rule: &ToolRule| matches!(rule, ToolRule::Precede(order) if order.before.names(relay, tool));
        history.cleared.extend((0..self.0.len()).filter(|&index| clears(&self.0[index])));
    }

    fn breaches(&self, history: &mut History, relay: &str, tool: &str) -> Vec<(usize, String)> {
        let is_among = |tools: &[ToolName]| tools.iter().any(|name| name.names(relay, tool));
        let mut breach = |index, rule: &ToolRule| match rule {
            ToolRule::Block(tools) => is_among(tools).then(|| format!("`{tool}` is blocked")),
            ToolRule::Allow(tools) => (!is_among(tools)).then(|| format!("`{tool}` is not among the allowed tools")),
            ToolRule::Precede(Precedence { before, after, .. }) => (after.names(relay, tool)
                && !history.cleared.contains(&index))
            .then(|| format!("`{tool}` needs a successful `{before}` first")),
            &ToolRule::Repeat { window, most } => {
                let (latest, seen) = history.runs.entry(index).or_default();
                latest.push_back(tool.to_owned());
                latest.drain(..latest.len().saturating_sub(window));
                let times = seen.entry(latest.clone()).and_modify(|times| *times += 1).or_insert(1);
                (latest.len() == window && *times > most)
                    .then(|| format!("`{tool}` ends a run of {window} calls that has come more than {most} times"))
            }
        };
        self.0.iter().enumerate().filter_map(|(index, rule)| Some((index, breach(index, rule)?))).collect()
    }

    fn rulings(&self, session: &Session) -> Vec<Ruling> {
        let (mut history, mut first) = (History::default(), HashMap::new());
        for (turn, Turn { steps, .. }) in session.turns.iter().enumerate() {
            history
                .cleared
                .retain(|&index| !matches!(&self.0[index], ToolRule::Precede(order) if order.scope == Scope::Turn));
            for TurnStep { relay, call } in steps {
                let tool = &call.tool;
                for (index, reason) in self.breaches(&mut history, relay, tool) {
                    first.entry(index).or_insert((turn, reason));
                }
                if call.succeeded() {
                    self.succeeded(&mut history, relay, tool);
                }
            }
        }
        let ruling = |(index, rule): (usize, &ToolRule)| {
            // Among calls that went unseen may be the very one that had to come first.
            let breach = first.remove(&index).filter(|_| session.shows_calls || !matches!(rule, ToolRule::Precede(_)));
            Ruling::new(rule.name(), breach, (!session.shows_calls).then_some(UNSEEN))
        };
        self.0.iter().enumerate().map(ruling).collect()
    }
}

const UNSEEN: &str = "the input does not show all the calls";

impl ToolRule {
    fn name(&self) -> &'static str {
        match self {
            Self::Block(_) => "tool_blocklist",
            Self::Allow(_) => "tool_allowlist",
            Self::Precede(_) => "must_precede",
            Self::Repeat { .. } => "repetition_guard",
        }
    }
}

impl Ruling {
    fn new(rule: &'static str, breach: Option<(usize, String)>, doubt: Option<&str>) -> Self {
        match (breach, doubt) {
            (Some((turn, message)), _) => Self { rule, truth: Truth::No, turn: Some(turn), message },
            (None, Some(doubt)) => Self { rule, truth: Truth::Unknown, turn: None, message: doubt.to_owned() },
            (None, None) => Self { rule, truth: Truth::Yes, turn: None, message: String::new() },
        }
    }

    /// A rule that no turn's figure may pass `most`.
    fn ceiling(rule: &'static str, what: &str, figures: Vec<Option<f64>>, most: f64) -> Self {
        let over = figures.iter().enumerate().find_map(|(turn, figure)| Some((turn, figure.filter(|&n| n > most)?)));
        let breach = over.map(|(turn, figure)| (turn, format!("{what} came to {figure:.4}, and the most is {most}")));
        let doubt = format!("the input does not give {what} for each turn");
        Self::new(rule, breach, figures.contains(&None).then_some(&doubt))
    }
}

/// How each rule of `contract` went in `session`. `shifts` gives how far the calls have diverged at each turn.
pub fn rulings(contract: &Contract, session: &Session, shifts: impl Fn() -> Vec<f64>) -> Vec<Ruling> {
    let (turns, mut all) = (&session.turns, ToolRules::of(contract).rulings(session));
    let figures = |field| turns.iter().map(move |turn| Some(turn.get(field)?.to_number()?.to_f64()));
    for rules in contract.process() {
        all.extend(rules.must_state.iter().map(|statement| statement.ruling(session)));
        if let Some(budget) = &rules.context_budget {
            let most = budget.max_tokens_per_turn.unwrap_or(60_000.0);
            all.push(Ruling::ceiling("context_budget", "`tokens`", figures("tokens").collect(), most));
        }
        if let Some(ceiling) = &rules.cost_ceiling {
            let sums = figures("cost_usd").scan(0.0f64, |sum, cost| {
                *sum += cost.unwrap_or_default();
                Some(cost.and(Some((*sum * 1e9).round() / 1e9)))
            });
            all.push(Ruling::ceiling("cost_ceiling", "`cost_usd`", sums.collect(), ceiling.max_usd_per_session));
        }
        if let Some(drift) = &rules.process_drift {
            let shifts = shifts().into_iter().map(|shift| session.shows_calls.then_some(shift));
            let most = drift.jsd_threshold.unwrap_or(0.3);
            all.push(Ruling::ceiling("process_drift", "the divergence of the calls", shifts.collect(), most));
        }
        if let Some(settings) = &rules.pii_filter {
            let leak = turns.iter().position(|turn| turn.leaks() == Some(true));
            let doubt = turns.iter().any(|turn| turn.leaks().is_none()).then_some("a turn has no `output`");
            let doubt = doubt.or(asks_for_more(settings).then_some("it names patterns that masking does not look for"));
            all.push(Ruling::new(
                "pii_filter",
                leak.map(|turn| (turn, "the output holds personal data".into())),
                doubt,
            ));
        }
        if rules.judge_predicate.is_some() {
            all.push(Ruling::new("judge_predicate", None, Some("it needs a model; use a catalog's `rubrics`")));
        }
    }
    all
}

/// Whether a `pii_filter` has patterns of its own, or a kind of data that masking does not find.
fn asks_for_more(settings: &Json) -> bool {
    let is_masked = |kind: &Json| matches!(kind.as_str(), Some("email" | "phone" | "ssn" | "credit_card"));
    settings.members().any(|(key, value)| match key {
        "action" | "streaming_action" => false,
        "patterns" => !matches!(value, Json::Array(kinds) if kinds.iter().all(is_masked)),
        _ => value.leaves().any(|leaf| *leaf != Json::Null),
    })
}

impl Statement {
    fn ruling(&self, session: &Session) -> Ruling {
        let (field, turns) = (&self.field, &session.turns);
        let patterns: Vec<ToolName> = self
            .before_tool_pattern
            .split('|')
            .map(|name| name.trim_matches(['^', '$']).replace(".*", "*").into())
            .collect();
        let is_stated = |value: Option<&Json>| value.is_some_and(|value| ![Json::Null, "".into()].contains(value));
        let stated_from = turns.iter().position(|turn| is_stated(turn.get(field))).unwrap_or(turns.len());
        let needs_it = |step: &&TurnStep| {
            patterns.iter().any(|name| name.names(&step.relay, &step.call.tool))
                && !is_stated(step.call.args.captured().and_then(|args| args.get(field)))
        };
        let breach = turns[..stated_from].iter().enumerate().find_map(|(index, turn)| {
            let step = turn.steps.iter().find(needs_it)?;
            Some((index, format!("`{}` was called before `{field}` was stated", step.call.tool)))
        });
        Ruling::new("must_state", breach, (!session.shows_calls).then_some(UNSEEN))
    }
}
