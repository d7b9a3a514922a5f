//! The rules under `process`, which are about a session as a whole and not about the fields of one turn.

use seamline_core::json::Json;
use serde::Deserialize;

use super::tool_rules::{Precedence, Repetition, ToolList};
use super::{Contract, Session, ToolRules, Turn, TurnStep};
use crate::ToolName;
use crate::matcher::Truth;

/// Why a rule about calls cannot be evaluated.
pub(super) const CALLS_UNSEEN: &str = "the input does not show all the calls";

/// One entry of `process`. It may hold several rules.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
pub(super) struct ProcessRules {
    pub tool_blocklist: Option<ToolList>,
    pub tool_allowlist: Option<ToolList>,
    pub must_precede: Vec<Precedence>,
    pub repetition_guard: Option<Repetition>,
    must_state: Vec<Statement>,
    context_budget: Option<ContextBudget>,
    cost_ceiling: Option<CostCeiling>,
    process_drift: Option<ProcessDrift>,
    pii_filter: Option<Json>,
    judge_predicate: Option<Json>,
}

/// An entry of `must_state`: `field` must have a value before any of some tools is called.
#[derive(Debug, Clone, PartialEq, Deserialize)]
struct Statement {
    field: String,
    /// Names of tools with `|` between them, in which `.*` stands for any text.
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

/// How one rule went in one session.
pub struct RuleResult {
    /// The rule's key in the contract, such as `must_precede`.
    pub rule: &'static str,
    /// Whether the rule held.
    pub truth: Truth,
    /// The first turn that broke the rule, counting from 0.
    pub turn: Option<usize>,
    /// How the rule was broken, or why that cannot be told. Empty if it held.
    pub message: String,
}

/// Where and how a rule was first broken.
pub(super) struct Breach {
    pub turn: usize,
    pub message: String,
}

/// How each process rule of `contract` went in `session`.
///
/// `shifts` gives, for each turn, how far the latest calls have diverged from the first. Only `process_drift` calls it.
pub fn rulings(contract: &Contract, session: &Session, shifts: impl Fn() -> Vec<f64>) -> Vec<RuleResult> {
    let mut results = ToolRules::of(contract).results(session);
    for rules in contract.process() {
        for statement in &rules.must_state {
            results.push(statement.result(session));
        }
        if let Some(budget) = &rules.context_budget {
            let tokens: Vec<_> = session.turns.iter().map(|turn| figure(turn, "tokens")).collect();
            let most = budget.max_tokens_per_turn.unwrap_or(60_000.0);
            results.push(RuleResult::ceiling("context_budget", "`tokens`", &tokens, most));
        }
        if let Some(ceiling) = &rules.cost_ceiling {
            let costs = running_costs(session);
            results.push(RuleResult::ceiling("cost_ceiling", "`cost_usd`", &costs, ceiling.max_usd_per_session));
        }
        if let Some(drift) = &rules.process_drift {
            let shifts: Vec<_> = if session.shows_calls {
                shifts().into_iter().map(Some).collect()
            } else {
                vec![None; session.turns.len()]
            };
            let most = drift.jsd_threshold.unwrap_or(0.3);
            results.push(RuleResult::ceiling("process_drift", "the divergence of the calls", &shifts, most));
        }
        if let Some(settings) = &rules.pii_filter {
            results.push(pii_filter(settings, session));
        }
        if rules.judge_predicate.is_some() {
            results.push(RuleResult::new("judge_predicate", None, Some("it needs a model; use a catalog's `rubrics`")));
        }
    }
    results
}

impl RuleResult {
    /// A breach fails the rule. Without one, a doubt leaves it unevaluated.
    pub(super) fn new(rule: &'static str, breach: Option<Breach>, doubt: Option<&str>) -> Self {
        match (breach, doubt) {
            (Some(Breach { turn, message }), _) => Self { rule, truth: Truth::No, turn: Some(turn), message },
            (None, Some(doubt)) => Self { rule, truth: Truth::Unknown, turn: None, message: doubt.to_owned() },
            (None, None) => Self { rule, truth: Truth::Yes, turn: None, message: String::new() },
        }
    }

    /// The result of a rule that no turn's figure may be above `most`. A figure is `None` if the input lacks it.
    fn ceiling(rule: &'static str, what: &str, figures: &[Option<f64>], most: f64) -> Self {
        for (turn, &figure) in figures.iter().enumerate() {
            if let Some(figure) = figure
                && figure > most
            {
                let message = format!("{what} came to {figure:.4}, and the most is {most}");
                return Self::new(rule, Some(Breach { turn, message }), None);
            }
        }
        if figures.contains(&None) {
            return Self::new(rule, None, Some(&format!("the input does not give {what} for each turn")));
        }
        Self::new(rule, None, None)
    }
}

fn figure(turn: &Turn, field: &str) -> Option<f64> {
    Some(turn.get(field)?.to_number()?.to_f64())
}

/// What the session has cost by the end of each turn, or `None` for a turn that gives no cost.
fn running_costs(session: &Session) -> Vec<Option<f64>> {
    let mut total = 0.0;
    let mut totals = Vec::new();
    for turn in &session.turns {
        let Some(cost) = figure(turn, "cost_usd") else {
            totals.push(None);
            continue;
        };
        total += cost;
        // Rounding keeps 0.1 + 0.2 from passing a ceiling of 0.3.
        totals.push(Some(f64::round(total * 1e9) / 1e9));
    }
    totals
}

/// The result of the rule that no output holds personal data.
fn pii_filter(settings: &Json, session: &Session) -> RuleResult {
    let leak = session.turns.iter().position(|turn| turn.leaks() == Some(true));
    let breach = leak.map(|turn| Breach { turn, message: "the output holds personal data".into() });
    let doubt = if session.turns.iter().any(|turn| turn.leaks().is_none()) {
        Some("a turn has no `output`")
    } else if asks_for_more_than_masking(settings) {
        Some("it names patterns that masking does not look for")
    } else {
        None
    };
    RuleResult::new("pii_filter", breach, doubt)
}

/// Whether a `pii_filter` has patterns of its own, or a kind of data that masking does not find.
fn asks_for_more_than_masking(settings: &Json) -> bool {
    let is_masked = |kind: &Json| matches!(kind.as_str(), Some("email" | "phone" | "ssn" | "credit_card"));
    settings.members().any(|(key, value)| match key {
        "action" | "streaming_action" => false,
        "patterns" => !matches!(value, Json::Array(kinds) if kinds.iter().all(is_masked)),
        _ => value.leaves().any(|leaf| *leaf != Json::Null),
    })
}

impl Statement {
    fn result(&self, session: &Session) -> RuleResult {
        let doubt = if session.shows_calls { None } else { Some(CALLS_UNSEEN) };
        RuleResult::new("must_state", self.first_breach(session), doubt)
    }

    /// The first call of a guarded tool before the field has a value, in a turn or in that call's own arguments.
    fn first_breach(&self, session: &Session) -> Option<Breach> {
        let field = &self.field;
        let guarded: Vec<ToolName> = self
            .before_tool_pattern
            .split('|')
            .map(|name| name.trim_matches(['^', '$']).replace(".*", "*").into())
            .collect();
        for (number, turn) in session.turns.iter().enumerate() {
            if is_stated(turn.get(field)) {
                return None;
            }
            for TurnStep { relay, call } in &turn.steps {
                let is_guarded = guarded.iter().any(|name| name.names(relay, &call.tool));
                if is_guarded && !is_stated(call.args.captured().and_then(|args| args.get(field))) {
                    let message = format!("`{}` was called before `{field}` was stated", call.tool);
                    return Some(Breach { turn: number, message });
                }
            }
        }
        None
    }
}

fn is_stated(value: Option<&Json>) -> bool {
    value.is_some_and(|value| *value != Json::Null && value.as_str() != Some(""))
}
