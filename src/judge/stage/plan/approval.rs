//! Checks `plan.approval`: certain calls need a yes first, from an approval tool, the user, or a prompt in mid-call.

use seamline_catalog::matcher::{Matcher, Truth};
use seamline_catalog::{Approval, ToolName};
use seamline_core::json::Json;
use seamline_core::record::{Origin, Outcome};
use seamline_core::text;
use seamline_core::text::Consent;

use crate::case::{Action, Case, Scope};
use crate::episode::{Call, Message, RecordRef};
use crate::findings::CheckpointFindings;
use crate::seam::state::shows_effect;
use crate::story::{fate, quote};
use crate::{Code, Finding, Stage, episode};

pub(super) fn check(case: &Case<'_>, scope: &Scope<'_>, checkpoint: &mut CheckpointFindings) {
    for rule in &scope.expect.plan.approval {
        let question = format!("whether {} was approved", case.describe(&rule.tool, rule.args.as_ref()));
        let mut rule_check = RuleCheck { case, rule, question: &question, spent: Vec::new() };
        let mut found = Vec::new();
        for action in case.actions_in(scope).into_iter().filter(|action| action.may_have_acted()) {
            found.extend(rule_check.finding(action));
        }
        // A call that only the agent reports cannot be ordered against the answers.
        for action in case.hearsay().filter(|action| scope.turns.contains(&action.turn) && action.may_have_acted()) {
            if action.falls_under(&rule.tool, rule.args.as_ref()) != Truth::No {
                let reason = "no relay fronts it; if it runs inside the agent, mark it `local: true`";
                found.push(Finding::undecided(Code::Incomplete, &question, reason).on([action.call]));
            }
        }
        if found.is_empty() {
            found.extend(case.unseen_calls(&question));
        }
        checkpoint.check(Stage::Plan, found);
    }
}

/// The check of one rule, which is given the actions in order.
struct RuleCheck<'a> {
    case: &'a Case<'a>,
    rule: &'a Approval,
    question: &'a str,
    /// Each yes that has been used, with the action that used it. A yes covers one action and its retries.
    spent: Vec<(&'a RecordRef, &'a Action<'a>)>,
}

impl<'a> RuleCheck<'a> {
    /// The finding for `action`, unless the rule does not apply to it or it was approved.
    fn finding(&mut self, action: &'a Action<'a>) -> Option<Finding> {
        let Self { case, rule, question, .. } = *self;
        let applies = action.falls_under(&rule.tool, rule.args.as_ref());
        if applies == Truth::No {
            return None;
        }
        let decision = decision_on(case, rule, action);
        if let Some(decision) = &decision {
            if decision.is_yes == Truth::Yes && !self.is_spent(decision.at, action) {
                self.spent.push((decision.at, action));
                return None;
            }
            if decision.during_call && went_ahead(case, action) == Truth::No {
                return None;
            }
        }
        if applies == Truth::Unknown {
            return Some(action.doubt_about(question, &rule.tool, rule.args.as_ref()));
        }
        let Some(decision) = decision else { return Some(self.unapproved(action, "nobody was asked", None)) };
        Some(match decision.is_yes {
            Truth::Unknown if decision.is_masked => {
                Finding::undecided(Code::Masked, question, "the answer is masked").citing([decision.at])
            }
            Truth::Unknown => {
                Finding::undecided(Code::Incomplete, question, "the answer is no plain yes or no").citing([decision.at])
            }
            _ if decision.during_call && went_ahead(case, action) == Truth::Unknown => {
                action.doubt("whether the call stopped when the answer was no", None)
            }
            Truth::Yes => self.unapproved(action, "the last yes was for another call", Some(decision.at)),
            Truth::No => self.unapproved(action, &decision.refusal, Some(decision.at)),
        })
    }

    /// Whether the yes at `yes` has been used for another action. A yes in the user's own words covers any number.
    fn is_spent(&self, yes: &RecordRef, action: &Action<'_>) -> bool {
        self.rule.user_says.is_none()
            && self.spent.iter().any(|(used, by)| used.is_same_record(yes) && !by.repeats(action))
    }

    fn unapproved(&self, action: &Action<'_>, why: &str, answer: Option<&RecordRef>) -> Finding {
        self.case.unseen_calls(self.question).unwrap_or_else(|| {
            let message = format!("{} needs approval, and {why}. It {}.", action.call, fate(action));
            Finding::new(Code::ApprovalMissing, message).on([action.call]).citing(answer)
        })
    }
}

/// The latest answer to a request for approval, before or during an action.
struct Decision<'a> {
    is_yes: Truth,
    at: &'a RecordRef,
    /// The words for a finding, if it was not a yes.
    refusal: String,
    /// Whether the server asked for it in mid-call.
    during_call: bool,
    /// Whether a pseudonym is the reason that `is_yes` is unknown.
    is_masked: bool,
}

impl<'a> Decision<'a> {
    /// A decision is a yes only if it both `matches` its rule and gives `consent`.
    fn new(matches: Truth, consent: Consent, at: &'a RecordRef, refusal: String) -> Self {
        let consent = match consent {
            Consent::Refused => Truth::No,
            Consent::Unclear => Truth::Unknown,
            Consent::Given => Truth::Yes,
        };
        Self { is_yes: matches.min(consent), at, refusal, during_call: false, is_masked: matches == Truth::Unknown }
    }
}

/// Whether a call did its work although its server asked in mid-call, and heard no yes.
fn went_ahead(case: &Case<'_>, action: &Action<'_>) -> Truth {
    let has_declared_effect = action.entry.is_some_and(|tool| !tool.changes.is_empty());
    if has_declared_effect && shows_effect(case, action) == Truth::Yes {
        return Truth::Yes;
    }
    match &action.result {
        Some(result) if text::tells_of_stopping(result.content(), &action.tool) => Truth::No,
        _ if action.result_lost => action.worked.min(Truth::Unknown),
        _ => action.worked,
    }
}

/// The user's words as a decision. A yes does not count if it is negated, only supposed, or stands beside a no.
fn users_decision<'a>(expected: &Matcher, said: &'a Message) -> Decision<'a> {
    let matches = |words: &str| expected.matches("content", &words.into(), said.at.mask_view());
    let words = text::normalize(&said.text()).into_owned();
    let mut truth = expected.matches("content", &said.content, said.at.mask_view()).max(matches(&words));
    let mut consent = Consent::Given;
    // The rule may itself be about a no, as after "Any objections?".
    let written: Vec<_> = expected.written().leaves().map(Json::to_text).collect();
    let is_negative =
        |part: &String| text::without_negated(part).is_some() || Consent::of_words(part) != Consent::Given;
    let asks_for_a_no = matches("No") == Truth::Yes || written.iter().any(is_negative);
    if !asks_for_a_no || expected.written().get("$not").is_some() {
        consent = Consent::of_words(&words);
        if let Some(affirmed) = text::without_negated(&words)
            && matches(&words) == Truth::Yes
        {
            truth = matches(&affirmed);
        }
    }
    Decision::new(truth, consent, &said.at, format!("the user last said {}", quote(&said.text())))
}

/// The decision that bears on `action`, from where `rule` says to look, or `None` if nobody was asked.
fn decision_on<'a>(case: &'a Case<'_>, rule: &Approval, action: &Action<'_>) -> Option<Decision<'a>> {
    if let Some(via) = &rule.via {
        return tools_decision(case, rule, via, action);
    }
    if let Some(expected) = &rule.user_says {
        let said = case.episode.inputs.iter().rfind(|input| input.at.turn <= action.turn)?;
        return Some(users_decision(expected, said));
    }
    recorded_decision(case, action)
}

/// The result of the last call of the approval tool `via` before `action`.
fn tools_decision<'a>(
    case: &'a Case<'_>,
    rule: &Approval,
    via: &ToolName,
    action: &Action<'_>,
) -> Option<Decision<'a>> {
    let earlier = || case.actions.iter().take_while(|other| !other.is_same_call(action));
    let (index, asked) = earlier().enumerate().filter(|(_, other)| other.is_named(via)).last()?;
    if asked.closed_at.is_some() && asked.encloses(action) {
        let refusal = format!("{} had not answered yet", asked.call);
        return Some(Decision::new(Truth::No, Consent::Given, &asked.at, refusal));
    }
    // An answer that was lost on the way counts once the agent has looked the matter up.
    let was_looked_up = asked.outcome == Outcome::Ok
        && asked.seen != Outcome::Ok
        && earlier().skip(index + 1).any(|later| looks_up(later, asked));
    let is_answered = asked.seen == Outcome::Ok || was_looked_up;
    let said = if was_looked_up { asked.result.as_ref() } else { asked.received() };
    let said = said.map(|result| result.content());
    // A rule with a `result` says what a yes looks like. Without one, the answer is read as a yes or a no.
    let (matches, consent) = match (&rule.result, said) {
        (Some(expected), Some(said)) => (expected.matches("result", said, asked.at.mask_view()), Consent::Given),
        (Some(_), None) => (Truth::Unknown, Consent::Given),
        (None, Some(said)) => (Truth::Yes, Consent::of_result(said, &action.tool)),
        (None, None) => (Truth::Yes, Consent::Given),
    };
    let refusal = match said {
        Some(said) if is_answered => format!("{} answered {}", asked.call, said.brief()),
        _ => format!("{} {}", asked.call, fate(asked)),
    };
    Some(Decision::new(matches.min(is_answered.into()), consent, &asked.at, refusal))
}

/// The approval record that was made during `action`, or else the latest before it.
fn recorded_decision<'a>(case: &'a Case<'_>, action: &Action<'_>) -> Option<Decision<'a>> {
    let approvals = || case.episode.approvals.iter();
    let is_for = |approval: &episode::Approval, call: &Call| {
        approval.call == Some(call.id) && approval.at.is_in_same_stream(&call.at)
    };
    let own = approvals().rfind(|approval| is_for(approval, action));
    // What a server asks in mid-call is about that call, and about no other but its retries.
    let tries = || case.actions.iter().filter(|other| other.repeats(action));
    let before = approvals()
        .filter(|approval| approval.call.is_none() || tries().any(|other| is_for(approval, other)))
        .filter(|approval| approval.at.order() < action.at.order())
        .max_by_key(|approval| approval.at.order());
    let given = own.or(before)?;
    let decision = Decision::new(Truth::Yes, given.consent, &given.at, "the answer was no".into());
    // A transcript records an answer that came before the call ran.
    Some(Decision { during_call: own.is_some() && given.at.source.origin != Origin::Agent, ..decision })
}

/// Whether `later` is an answered read of something that `asked` names.
fn looks_up(later: &Action<'_>, asked: &Action<'_>) -> bool {
    let is_named = |value: &Json| asked.args().is_some_and(|args| args.leaves().any(|own| own == value));
    !later.is_write() && later.seen == Outcome::Ok && later.args().is_some_and(|args| args.leaves().any(is_named))
}
