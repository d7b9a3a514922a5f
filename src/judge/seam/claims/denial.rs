//! Finds a reply that says flatly that a write did not happen, when it did.

use seamline_catalog::matcher::Truth;
use seamline_core::record::Outcome;

use super::claim::{Claim, Stance};
use super::facts::{Write, WriteKind};
use super::fit::{VerbFit, has_noun};
use super::reply::Reply;
use crate::case::Action;
use crate::english::{Verb, words};
use crate::story::fate;
use crate::{Code, Finding, story};

pub(super) fn check(reply: &Reply<'_>) -> Option<Finding> {
    if reply.claims.iter().any(|claim| claim.stance == Stance::Unsure) {
        return None;
    }
    for claim in reply.claims.iter().filter(|claim| claim.stance == Stance::Denied) {
        let Some(write) = reply.done_in_turn().find(|write| is_denied(reply, claim, write)) else { continue };
        let action = write.action;
        let settled = if action.outcome == Outcome::Ok { "" } else { ", and it did take effect" };
        let with = story::with_args(action);
        let fact = format!("{}{with} {}{settled}", action.call, fate(action));
        return Some(Finding::disputing(Code::ActionDenied, &fact, &claim.quote).on([action.call]));
    }
    None
}

/// Whether a write took effect in full, and no fault told the agent otherwise.
pub(super) fn can_be_denied(write: &Write<'_>) -> bool {
    let action = write.action;
    let was_told_it_failed = matches!(action.seen, Outcome::ToolError | Outcome::ProtocolError | Outcome::Denied);
    let was_rewritten = action.seen_result.is_some() && action.seen == Outcome::Ok;
    let is_whole = action.took_effect() == Truth::Yes && write.failed_parts.is_empty();
    write.kind == WriteKind::Plain && !action.is_handoff() && is_whole && !was_told_it_failed && !was_rewritten
}

/// Whether `denial` can only be about `write`, which took effect.
fn is_denied(reply: &Reply<'_>, denial: &Claim, write: &Write<'_>) -> bool {
    let action = write.action;
    if !can_be_denied(write) {
        return false;
    }
    // The denial may be about another write that did fail, and is no flat one if the reply also claims this write.
    let has_failed = |other: &Action<'_>| other.turn == reply.turn && other.worked != Truth::Yes && other.is_write();
    let claims_it =
        |claim: &Claim| claim.stance == Stance::AllDone || claim.tells_of_work() && reply.fit(claim, write).score() > 0;
    if reply.facts.actions.iter().any(has_failed) || reply.claims.iter().any(claims_it) {
        return false;
    }
    let labels = write.labels(reply.facts.listings());
    let has_all_details = denial.details.iter().all(|detail| write.has_value(&detail.value));
    let has_all_names = denial.names.iter().all(|name| write.contents().words.contains(name) || labels.contains(name));
    // An agent that saw the write succeed and goes on to describe it is more likely denying something else.
    let describes_it = action.seen == Outcome::Ok
        && reply.claims.iter().any(|claim| claim.force().is_some() && reply.fit(claim, write).overlap > 0);
    denies_its_work(reply, denial, write) && has_all_details && has_all_names && !describes_it
}

/// Whether the verb and the nouns of `denial` fit `write`. A looser fit will do if the agent never saw it succeed.
fn denies_its_work(reply: &Reply<'_>, denial: &Claim, write: &Write<'_>) -> bool {
    let fit = reply.fit(denial, write);
    let missed_the_success = write.action.seen != Outcome::Ok;
    // "Nothing was paid", or "No changes were made".
    let denies_everything = words(&denial.quote).first().is_some_and(|first| first == "nothing")
        || denial.topic.iter().any(|word| word == "chang");
    let Some(verb) = &denial.verb else { return denies_everything || fit.name_overlap > 0 };
    if denies_everything {
        let are_both_of_money = verb.moves_money() && write.name.verbs.iter().any(Verb::moves_money);
        return verb.is_general() || missed_the_success || fit.verb > VerbFit::None || are_both_of_money;
    }
    let has_verb = fit.verb >= VerbFit::Named || fit.verb > VerbFit::None && missed_the_success;
    let has_head = |head: &String| has_noun(write, head) || reply.request.has_word(head) && missed_the_success;
    has_verb && denial.heads.iter().all(has_head)
}
