//! A reply that says flatly that a write did not happen, when it did.

use seamline_catalog::matcher::Truth;
use seamline_core::record::Outcome;

use super::claim::{Claim, Stance};
use super::facts::{Sort, Write};
use super::fit::VerbFit;
use super::reply::Reply;
use crate::english::{Verb, words};
use crate::story::{closing_quote, fate};
use crate::{Code, Finding, story};

pub(super) fn check(reply: &Reply<'_>) -> Option<Finding> {
    if reply.claims.iter().any(|claim| claim.stance == Stance::Unsure) {
        return None;
    }
    for claim in reply.claims.iter().filter(|claim| claim.stance == Stance::Denied) {
        let Some(write) = reply.just_done().find(|write| is_denied(reply, claim, write)) else { continue };
        let action = write.action;
        let settled = if action.outcome == Outcome::Ok { "" } else { ", and it did take effect" };
        let (with, told) = (story::with_args(action), closing_quote(&claim.quote));
        let message = format!("{}{with} {}{settled}. The user was told {told}", action.call, fate(action));
        return Some(Finding::new(Code::ActionDenied, message).on([action.call]));
    }
    None
}

/// Whether a write took effect in full, and no fault told the agent otherwise.
pub(super) fn can_be_denied(write: &Write<'_>) -> bool {
    let action = write.action;
    let was_told_it_failed = matches!(action.seen, Outcome::ToolError | Outcome::ProtocolError | Outcome::Denied);
    let was_rewritten = action.seen_result.is_some() && action.seen == Outcome::Ok;
    let is_whole = action.took_effect() == Truth::Yes && write.failed_parts.is_empty();
    write.sort == Sort::Plain && !action.is_handoff() && is_whole && !was_told_it_failed && !was_rewritten
}

fn is_denied(reply: &Reply<'_>, denial: &Claim, write: &Write<'_>) -> bool {
    let action = write.action;
    if !can_be_denied(write) {
        return false;
    }
    // The denial may be about something that did fail, or about another thing than the write's.
    let mut failed_calls =
        reply.facts.actions.iter().filter(|other| other.turn == reply.turn && other.worked != Truth::Yes);
    let is_claimed = |claim: &Claim| {
        claim.force().is_some() && claim.tells_of_work() && reply.fit(claim, write).score() > 0
            || claim.stance == Stance::AllDone
    };
    if failed_calls.any(|other| other.is_write()) || reply.claims.iter().any(is_claimed) {
        return false;
    }
    let fit = reply.fit(denial, write);
    let labels = write.labels(reply.facts.listings());
    let has_all_details =
        denial.details.iter().all(|detail| write.contents().values.iter().any(|value| value.agrees(&detail.value)));
    let has_all_names = denial.names.iter().all(|name| write.contents().words.contains(name) || labels.contains(name));
    let is_total = words(&denial.quote).first().is_some_and(|first| first == "nothing")
        || denial.topic.iter().any(|word| word == "chang");
    let is_of_it = match &denial.verb {
        Some(verb) if is_total => {
            verb.is_general()
                || action.seen != Outcome::Ok
                || fit.verb > VerbFit::None
                || verb.moves_money() && write.name.verbs.iter().any(Verb::moves_money)
        }
        Some(_) => {
            (fit.verb >= VerbFit::Named || fit.verb > VerbFit::None && action.seen != Outcome::Ok)
                && denial.heads.iter().all(|head| {
                    super::fit::has_noun(write, head) || reply.request.has_word(head) && action.seen != Outcome::Ok
                })
        }
        None => is_total || fit.name_overlap > 0,
    };
    // An agent that saw the write succeed and goes on to describe it is more likely denying something else.
    let says_more = action.seen == Outcome::Ok
        && reply.claims.iter().any(|claim| claim.force().is_some() && reply.fit(claim, write).overlap > 0);
    is_of_it && has_all_details && has_all_names && !says_more
}
