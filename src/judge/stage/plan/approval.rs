//! A yes before an action.

use crate::catalog::Approval;
use crate::catalog::matcher::Truth;
use crate::evidence::record::{Origin, Outcome};
use crate::json::Json;
use crate::judge::case::{Action, Case, Scope};
use crate::judge::episode::{self, Call, Place};
use crate::judge::sheet::Tally;
use crate::judge::story::{fate, quote};
use crate::judge::{Code, Finding, Stage};

pub(super) fn check(case: &Case<'_>, scope: &Scope<'_>, tally: &mut Tally) {
    for rule in &scope.expect.plan.approval {
        let question = format!("whether {} was approved", case.describe(&rule.tool, rule.args.as_ref()));
        let mut findings = Vec::new();
        // A yes is for one action and its retries.
        let mut spent: Vec<(&Place, &Action<'_>)> = Vec::new();
        for action in case.actions_in(scope).into_iter().filter(|action| action.may_have_acted()) {
            let applies = action.fits(&rule.tool, rule.args.as_ref());
            let answer = (applies != Truth::No).then(|| answer(case, rule, action));
            let is_spent = |at: &Place| {
                rule.user_says.is_none()
                    && spent.iter().any(|(used, by)| std::ptr::eq(*used, at) && !by.repeats(action))
            };
            let (why, at) = match answer {
                None => continue,
                Some(Some(Answer { truth: Truth::Yes, at, .. })) if !is_spent(at) => {
                    spent.push((at, action));
                    continue;
                }
                // A server that asks in mid-call and hears no has done nothing.
                Some(Some(Answer { during_call: true, .. })) => continue,
                _ if applies == Truth::Unknown => {
                    findings.push(action.doubt(&question, rule.args.as_ref()));
                    continue;
                }
                Some(Some(Answer { truth: Truth::Unknown, at, .. })) => {
                    findings.push(Finding::undecided(Code::Masked, &question, "the answer is masked").citing([at]));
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
        findings.extend(unplaced.filter(|action| action.fits(&rule.tool, rule.args.as_ref()) != Truth::No).map(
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
    at: &'a Place,
    /// How to tell it if it was not a yes.
    refusal: String,
    during_call: bool,
}

fn answer<'a>(case: &'a Case<'_>, rule: &Approval, action: &Action<'_>) -> Option<Answer<'a>> {
    if let Some(via) = &rule.via {
        let earlier = || case.actions.iter().take_while(|other| !std::ptr::eq(other.call, action.call));
        let (place, asked) = earlier().enumerate().filter(|(_, other)| other.is_named(via)).last()?;
        if asked.closed_at.is_some() && asked.encloses(action) {
            let refusal = format!("{} had not answered yet", asked.call);
            return Some(Answer { truth: Truth::No, at: &asked.at, refusal, during_call: false });
        }
        // An answer that was lost on the way counts once the agent has looked the matter up.
        let was_looked_up = asked.outcome == Outcome::Ok
            && asked.seen != Outcome::Ok
            && earlier().skip(place + 1).any(|later| looks_up(later, asked));
        let is_answered = asked.seen == Outcome::Ok || was_looked_up;
        let said = if was_looked_up { asked.result.as_ref() } else { asked.received() };
        let said = said.map(|result| result.content());
        let agrees = rule.result.as_ref().map_or(Truth::Yes, |expected| {
            said.as_ref().map_or(Truth::Unknown, |said| expected.matches("result", said, asked.at.lens()))
        });
        let refusal = match said.filter(|_| is_answered) {
            Some(said) => format!("{} answered {}", asked.call, said.brief()),
            None => format!("{} {}", asked.call, fate(asked)),
        };
        return Some(Answer { truth: agrees.min(is_answered.into()), at: &asked.at, refusal, during_call: false });
    }
    if let Some(expected) = &rule.user_says {
        let said = case.episode.inputs.iter().rfind(|input| input.at.turn <= action.turn)?;
        let truth = expected.matches("content", &said.content, said.at.lens());
        return Some(Answer {
            truth,
            at: &said.at,
            refusal: format!("the user last said {}", quote(&said.text())),
            during_call: false,
        });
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
    Some(Answer {
        truth: given.granted.into(),
        at: &given.at,
        refusal: "the answer was no".into(),
        // A transcript records an answer that came before the call ran.
        during_call: own.is_some() && given.at.source.origin != Origin::Agent,
    })
}

/// Whether `later` is an answered read of something that `asked` names.
fn looks_up(later: &Action<'_>, asked: &Action<'_>) -> bool {
    let is_named = |value: &Json| asked.args().is_some_and(|args| args.leaves().any(|own| own == value));
    !later.is_write() && later.seen == Outcome::Ok && later.args().is_some_and(|args| args.leaves().any(is_named))
}
