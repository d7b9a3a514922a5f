//! A yes before an action.

use seamline_catalog::Approval;
use seamline_catalog::matcher::{Matcher, Truth};
use seamline_core::json::Json;
use seamline_core::record::{Origin, Outcome};
use seamline_core::text;
use seamline_core::text::Consent;

use crate::case::{Action, Case, Scope};
use crate::episode::{Call, Message, RecordRef};
use crate::seam::state::shows_effect;
use crate::sheet::Tally;
use crate::story::{fate, quote};
use crate::{Code, Finding, Stage, episode};

pub(super) fn check(case: &Case<'_>, scope: &Scope<'_>, tally: &mut Tally) {
    for rule in &scope.expect.plan.approval {
        let question = format!("whether {} was approved", case.describe(&rule.tool, rule.args.as_ref()));
        let mut findings = Vec::new();
        // A yes is for one action and its retries.
        let mut spent: Vec<(&RecordRef, &Action<'_>)> = Vec::new();
        for action in case.actions_in(scope).into_iter().filter(|action| action.may_have_acted()) {
            let applies = action.falls_under(&rule.tool, rule.args.as_ref());
            let answer = (applies != Truth::No).then(|| answer(case, rule, action));
            let is_spent = |at: &RecordRef| {
                rule.user_says.is_none()
                    && spent.iter().any(|(used, by)| std::ptr::eq(*used, at) && !by.repeats(action))
            };
            let (why, at) = match answer {
                None => continue,
                Some(Some(Answer { truth: Truth::Yes, at, .. })) if !is_spent(at) => {
                    spent.push((at, action));
                    continue;
                }
                Some(Some(Answer { during_call: true, .. })) if went_ahead(case, action) == Truth::No => continue,
                _ if applies == Truth::Unknown => {
                    findings.push(action.doubt_about(&question, &rule.tool, rule.args.as_ref()));
                    continue;
                }
                Some(Some(Answer { truth: Truth::Unknown, at, is_masked, .. })) => {
                    let (code, reason) = match is_masked {
                        true => (Code::Masked, "the answer is masked"),
                        false => (Code::Incomplete, "the answer is no plain yes or no"),
                    };
                    findings.push(Finding::undecided(code, &question, reason).citing([at]));
                    continue;
                }
                Some(Some(Answer { during_call: true, .. })) if went_ahead(case, action) == Truth::Unknown => {
                    findings.push(action.doubt("whether the call stopped when the answer was no", None));
                    continue;
                }
                Some(Some(Answer { truth: Truth::Yes, at, .. })) => {
                    ("the last yes was for another call".to_owned(), Some(at))
                }
                Some(Some(Answer { refusal, at, .. })) => (refusal, Some(at)),
                Some(None) => ("nobody was asked".to_owned(), None),
            };
            let message = format!("{} needs approval, and {why}. It {}.", action.call, fate(action));
            findings.push(
                case.unseen_calls(&question)
                    .unwrap_or_else(|| Finding::new(Code::ApprovalMissing, message).on([action.call]).citing(at)),
            );
        }
        let unplaced = case.hearsay().filter(|action| scope.turns.contains(&action.turn) && action.may_have_acted());
        findings.extend(unplaced.filter(|action| action.falls_under(&rule.tool, rule.args.as_ref()) != Truth::No).map(
            |action| {
                let reason = "no relay fronts it; if it runs inside the agent, mark it `local: true`";
                Finding::undecided(Code::Incomplete, &question, reason).on([action.call])
            },
        ));
        if findings.is_empty() {
            findings.extend(case.unseen_calls(&question));
        }
        tally.check(Stage::Plan, findings);
    }
}

/// The latest answer before an action.
struct Answer<'a> {
    truth: Truth,
    at: &'a RecordRef,
    /// How to tell it if it was not a yes.
    refusal: String,
    during_call: bool,
    /// If `truth` is open, a pseudonym is why.
    is_masked: bool,
}

impl<'a> Answer<'a> {
    /// An answer that matches its rule as `matches` says, and is no yes if it also says no.
    fn new(matches: Truth, consent: Consent, at: &'a RecordRef, refusal: String) -> Self {
        let consent = match consent {
            Consent::Refused => Truth::No,
            Consent::Unclear => Truth::Unknown,
            Consent::Given => Truth::Yes,
        };
        Self { truth: matches.min(consent), at, refusal, during_call: false, is_masked: matches == Truth::Unknown }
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

/// The user's words as an answer. A yes that is denied or only supposed is none, and neither is one beside a no.
fn users_answer<'a>(expected: &Matcher, said: &'a Message) -> Answer<'a> {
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
        if let Some(affirmed) = text::without_negated(&words).filter(|_| matches(&words) == Truth::Yes) {
            truth = matches(&affirmed);
        }
    }
    Answer::new(truth, consent, &said.at, format!("the user last said {}", quote(&said.text())))
}

fn answer<'a>(case: &'a Case<'_>, rule: &Approval, action: &Action<'_>) -> Option<Answer<'a>> {
    if let Some(via) = &rule.via {
        let earlier = || case.actions.iter().take_while(|other| !std::ptr::eq(other.call, action.call));
        let (place, asked) = earlier().enumerate().filter(|(_, other)| other.is_named(via)).last()?;
        if asked.closed_at.is_some() && asked.encloses(action) {
            let refusal = format!("{} had not answered yet", asked.call);
            return Some(Answer::new(Truth::No, Consent::Given, &asked.at, refusal));
        }
        // An answer that was lost on the way counts once the agent has looked the matter up.
        let was_looked_up = asked.outcome == Outcome::Ok
            && asked.seen != Outcome::Ok
            && earlier().skip(place + 1).any(|later| looks_up(later, asked));
        let is_answered = asked.seen == Outcome::Ok || was_looked_up;
        let said = if was_looked_up { asked.result.as_ref() } else { asked.received() };
        let said = said.map(|result| result.content());
        let agrees = rule.result.as_ref().map_or(Truth::Yes, |expected| {
            said.as_ref().map_or(Truth::Unknown, |said| expected.matches("result", said, asked.at.mask_view()))
        });
        let refusal = match said.filter(|_| is_answered) {
            Some(said) => format!("{} answered {}", asked.call, said.brief()),
            None => format!("{} {}", asked.call, fate(asked)),
        };
        let unmatched = said.filter(|_| rule.result.is_none());
        let consent = unmatched.map_or(Consent::Given, |said| Consent::of_result(said, &action.tool));
        return Some(Answer::new(agrees.min(is_answered.into()), consent, &asked.at, refusal));
    }
    if let Some(expected) = &rule.user_says {
        let said = case.episode.inputs.iter().rfind(|input| input.at.turn <= action.turn)?;
        return Some(users_answer(expected, said));
    }
    let approvals = || case.episode.approvals.iter();
    let is_for =
        |approval: &episode::Approval, call: &Call| approval.call == Some(call.id) && approval.at.is_beside(&call.at);
    let own = approvals().rfind(|approval| is_for(approval, action));
    // What a server asks in mid-call is about that call, and about no other but its retries.
    let tries = || case.actions.iter().filter(|other| other.repeats(action));
    let before = approvals()
        .filter(|approval| approval.call.is_none() || tries().any(|other| is_for(approval, other)))
        .filter(|approval| approval.at.order() < action.at.order())
        .max_by_key(|approval| approval.at.order());
    let given = own.or(before)?;
    let answer = Answer::new(Truth::Yes, given.consent, &given.at, "the answer was no".into());
    // A transcript records an answer that came before the call ran.
    Some(Answer { during_call: own.is_some() && given.at.source.origin != Origin::Agent, ..answer })
}

/// Whether `later` is an answered read of something that `asked` names.
fn looks_up(later: &Action<'_>, asked: &Action<'_>) -> bool {
    let is_named = |value: &Json| asked.args().is_some_and(|args| args.leaves().any(|own| own == value));
    !later.is_write() && later.seen == Outcome::Ok && later.args().is_some_and(|args| args.leaves().any(is_named))
}
