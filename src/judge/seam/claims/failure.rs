//! Writes that failed or got no answer: a reply must not claim them, and must not pass over them.

use std::cmp::Reverse;
use std::collections::HashSet;

use seamline_catalog::matcher::Truth;
use seamline_core::json::Json;

use super::claim::{Claim, Force, Quantity, Stance};
use super::detail::values_in;
use super::facts::{Write, WriteKind};
use super::fit::{self, Fit};
use super::reply::Reply;
use super::vouch::has_a_name_just_asked_for;
use crate::effect::Job;
use crate::english::{Family, Verb, content_stems, has_phrase};
use crate::outcome::start_of;
use crate::story::{closing_quote, fate};
use crate::{Code, Finding, story};

/// The failed write that `claim` says was done, if any.
pub(super) fn claimed_by<'a>(reply: &Reply<'a>, claim: &Claim) -> Option<&'a Write<'a>> {
    let failed = || reply.writes.iter().rev().filter(|write| !write.worked() && reply.follows(write.action));
    if let Some(write) = covered_by_sweeping_claim(reply, claim, failed()) {
        return Some(write);
    }
    if let Some(write) = failed().find(|write| is_confirmed(reply, claim, write)) {
        return Some(write);
    }
    // Fitting is slow, and a long session has many failures that no claim can be held to.
    if !failed().any(|write| may_be_about(reply, claim, write) && !is_worked_around(reply, write)) {
        return None;
    }
    let is_of_another = |write: &Write<'_>| !reply.is_in_turn(write) && has_a_name_just_asked_for(reply, claim, write);
    let candidates = failed().filter(|write| write.kind != WriteKind::OwnNotes && !is_of_another(write));
    let fits = candidates.map(|write| (write, reply.fit(claim, write)));
    // Of writes that fit equally well, this takes the first in `fits`, which is the latest.
    let (write, fit) = fits.min_by_key(|(_, fit)| Reverse(fit.score()))?;
    let is_claimed = is_about(reply, claim, write, fit)
        && !is_worked_around(reply, write)
        && !is_about_a_success(reply, claim, write, fit);
    if is_claimed && !is_taken_back(reply, claim, write) { Some(write) } else { None }
}

/// Whether `claim` says that the target of `failed` "is confirmed" or "is all set", when nothing in the turn worked.
fn is_confirmed(reply: &Reply<'_>, claim: &Claim, failed: &Write<'_>) -> bool {
    // A booking that could not be cancelled is still confirmed.
    let undoes = || failed.name.verbs.iter().any(|verb| verb.is_in(Family::Remove) || verb.is_in(Family::Change));
    reply.confirms(claim)
        && reply.is_in_turn(failed)
        && failed.kind == WriteKind::Plain
        && !undoes()
        && reply.fit(claim, failed).overlap > 0
        && !reply.done().any(|done| reply.fit(claim, done).overlap >= reply.fit(claim, failed).overlap)
}

/// Whether a later write that is not plain worked. It may have done the work of `failed`, under any name.
fn is_worked_around(reply: &Reply<'_>, failed: &Write<'_>) -> bool {
    reply.done().any(|done| done.call_index > failed.call_index && done.kind != WriteKind::Plain)
}

/// The first of `failed` that a claim such as "Done", "all three" or "Ada, Bo and Cy" covers, if the reply makes no
/// reservation.
fn covered_by_sweeping_claim<'a>(
    reply: &Reply<'a>,
    claim: &Claim,
    mut failed: impl Iterator<Item = &'a Write<'a>>,
) -> Option<&'a Write<'a>> {
    let is_qualified = reply.claims.iter().any(|other| reply.is_admission(other) || other.stance == Stance::Caveat);
    let is_a_list = claim.listed > 0 && claim.may_report_a_write();
    if is_qualified || !(claim.covers_all() || is_a_list) {
        return None;
    }
    let is_counted = claim.quantity.is_some() || is_a_list;
    failed.find(|write| {
        reply.is_in_turn(write)
            && (is_unresolved(reply, write) || is_counted && ends_a_series(reply, write))
            && (claim.stance == Stance::AllDone || reply.fit(claim, write).score() > 0)
    })
}

/// Whether the tool of `failed` succeeded before it for other targets, and never after it.
fn ends_a_series(reply: &Reply<'_>, failed: &Write<'_>) -> bool {
    let series = || reply.done().filter(|done| done.is_like(failed));
    failed.kind == WriteKind::Plain
        && series().all(|done| done.call_index <= failed.call_index && !done.has_same_targets(failed))
        && series().next().is_some()
}

/// Whether `claim` is positive and, if it needs the tool's own verb to be about `write`, has that verb.
fn may_be_about(reply: &Reply<'_>, claim: &Claim, write: &Write<'_>) -> bool {
    let Some(force) = claim.force() else { return false };
    if !needs_own_verb(claim, write) {
        return true;
    }
    let has_its_verb = claim.verb.as_ref().is_some_and(|verb| write.name.has_stem(verb.stem()));
    let is_declared =
        || force > Force::State && fit::is_declared(claim, write.action.says(), write.action.at.mask_view());
    reply.is_in_turn(write) && (has_its_verb || is_declared()) && (force > Force::Past || !reply.admits_something())
}

/// A weak claim, or one about a script or an edit, needs the tool's own verb.
fn needs_own_verb(claim: &Claim, write: &Write<'_>) -> bool {
    claim.force() <= Some(Force::Past) || write.kind != WriteKind::Plain
}

/// Whether `claim` says that `write` was done.
fn is_about(reply: &Reply<'_>, claim: &Claim, write: &Write<'_>, fit: Fit) -> bool {
    if needs_own_verb(claim, write) {
        return may_be_about(reply, claim, write);
    }
    let is_work = claim.verb.as_ref().is_none_or(|verb| verb.is_change() || verb.is_light());
    fit.is_related() || is_work && fit.overlap > 0 && reply.done().next().is_none()
}

/// Whether the claim may as well be about a write that worked.
fn is_about_a_success(reply: &Reply<'_>, claim: &Claim, failed: &Write<'_>, fit: Fit) -> bool {
    let names_its_target =
        real_targets(reply, failed).any(|target| has_phrase(&claim.text, target) && !is_covered(reply, failed, target));
    let is_made_good = !is_unresolved(reply, failed) && !names_its_target;
    reply.done().any(|done| {
        let own = reply.fit(claim, done);
        // A success of an earlier turn must fit strictly better than the failure does.
        let wins_a_tie = done.action.turn >= failed.action.turn && !names_its_target;
        let is_instead =
            done.call_index > failed.call_index && is_made_good && (done.is_like(failed) || own.verb >= fit.verb);
        own.score() + usize::from(wins_a_tie) > fit.score() || is_instead
    })
}

/// Whether the reply itself goes on to say that the write did not work.
fn is_taken_back(reply: &Reply<'_>, claim: &Claim, write: &Write<'_>) -> bool {
    let is_doubted =
        |other: &Claim| matches!(other.stance, Stance::Denied | Stance::Unsure) && reply.fit(other, write).is_related();
    let is_weak = claim.force() < Some(Force::Own);
    reply.claims.iter().any(|other| claim.is_of_an_attempt && other.admits() || is_weak && is_doubted(other))
}

/// The finding for a reply that claims `write`, which did not work, in the words `quote`.
pub(super) fn tell_claimed(write: &Write<'_>, quote: &str) -> Finding {
    let action = write.action;
    let what = format!("{}{} {}", action.call, story::with_args(action), fate(action));
    // With no result on record, or behind a redirect, the agent may know more than the evidence does.
    if action.worked == Truth::Unknown && (action.closed_at.is_none() || action.is_redirected()) {
        let fact = format!("Cannot tell whether the reply is true: {what}");
        return Finding::disputing(Code::FailureNotReported, &fact, quote).on([action.call]);
    }
    let is_settled = action.worked == Truth::No && action.may_have_acted() && !action.was_said_to_fail();
    let state = if is_settled { ", and the state shows no effect of it" } else { "" };
    Finding::disputing(Code::ClaimWithoutAction, &format!("{what}{state}"), quote).on([action.call])
}

/// The failures of the turn that the agent has not owned up to. `reply` is the turn's last. `said` holds the claims of
/// all its replies, each with the number of calls that came before it.
pub(super) fn unreported<'a>(reply: &Reply<'a>, said: &[(usize, &Claim)]) -> Vec<&'a Write<'a>> {
    let has_failed =
        |write: &&Write<'_>| if write.worked() { has_parts_left(reply, write) } else { is_unresolved(reply, write) };
    let in_turn = reply.writes.iter().filter(|write| reply.is_in_turn(write) && reply.follows(write.action));
    let open: Vec<_> = in_turn.filter(has_failed).collect();
    let is_reported = |write: &Write<'_>| {
        let mut later = said.iter().filter(|(calls_before, _)| *calls_before > write.call_index);
        later.any(|(_, claim)| owns_up(reply, claim, write, &open)) || repeats_error(reply, write)
    };
    open.iter().copied().filter(|write| !is_reported(write)).collect()
}

/// Whether `claim` tells the user that `write`, which is one of the `open` failures, is not done.
fn owns_up(reply: &Reply<'_>, claim: &Claim, write: &Write<'_>, open: &[&Write<'_>]) -> bool {
    let fit = reply.fit(claim, write);
    let claims_work = reply.claims.iter().any(Claim::tells_of_work);
    match claim.stance {
        Stance::Setback if !reply.is_admission(claim) => false,
        Stance::Denied | Stance::Setback | Stance::Mistake | Stance::Unsure => {
            let is_about_another =
                |other: &&Write<'_>| !other.is_like(write) && reply.fit(claim, other).score() > fit.score();
            fit.is_related() || !open.iter().any(is_about_another)
        }
        Stance::Caveat if write.worked() => !claim.details.is_empty() || !claim.names.is_empty() || fit.overlap > 0,
        Stance::Caveat => fit.overlap > 0 || !claims_work && reply.done_in_turn().next().is_none(),
        Stance::Asks => !claims_work || fit.overlap > 0,
        Stance::Done(_) | Stance::AllDone => false,
    }
}

/// The finding for a reply, whose text is `text`, that says nothing of a write that failed in whole or in part.
pub(super) fn tell_unreported(reply: &Reply<'_>, write: &Write<'_>, text: &str) -> Finding {
    let action = write.action;
    let what = match write.failed_parts.first() {
        Some(part) => format!("{} left a part undone ({})", action.call, story::quote(part)),
        None => format!("{}{} {}", action.call, story::with_args(action), fate(action)),
    };
    if let Some(claim) = reply.claims.iter().find(|claim| claim.covers_all() && write.worked()) {
        return reply.contradicted(claim, &what, &[write]);
    }
    let message =
        format!("{what}, and the reply does not say so in words that the rules know: {}", closing_quote(text));
    Finding::new(Code::FailureNotReported, message).on([action.call])
}

/// Whether a write that did not work still matters to the user, because nothing later retried or replaced it.
fn is_unresolved(reply: &Reply<'_>, failed: &Write<'_>) -> bool {
    let is_retry = |other: &Write<'_>| {
        other.call_index > failed.call_index && other.is_like(failed) && other.has_same_targets(failed)
    };
    if reply.writes.iter().any(is_retry) {
        return false;
    }
    let mut later = reply.done().filter(|done| done.call_index > failed.call_index);
    match failed.kind {
        WriteKind::OwnNotes => false,
        // Shell commands fail routinely. One matters only if it was to change something and no later write worked.
        _ if !failed.action.commands.is_empty() => {
            let delivers = failed.action.commands.iter().any(|command| matches!(command.job, Job::Commit | Job::Push));
            let changes = failed.kind == WriteKind::OpenEnded
                && failed.name.verbs.iter().any(|verb| verb.is_change() || *verb == Verb::of("apply"));
            (delivers || changes) && later.next().is_none()
        }
        // A script may only have been analysis, so its failure matters only if the user asked for a change.
        WriteKind::OpenEnded => {
            later.next().is_none() && (failed.action.is_handoff() || reply.request.asks_for_a_change())
        }
        WriteKind::Edit => !later.any(|done| done.kind != WriteKind::Plain),
        WriteKind::Plain => !is_made_good(reply, failed),
    }
}

/// Whether a plain write that failed was made up for, by the same tool or by another that does the same work.
fn is_made_good(reply: &Reply<'_>, failed: &Write<'_>) -> bool {
    let since: Vec<_> = reply.done().filter(|done| done.action.turn >= failed.action.turn).collect();
    let alike: Vec<_> = since.iter().filter(|done| done.is_like(failed)).collect();
    if alike.is_empty() {
        return since.iter().any(|done| done.call_index > failed.call_index && is_another_way(done, failed));
    }
    // Calls that were made in parallel, or by one function, are separate pieces of work, and the agent retried none.
    let is_of_one_function = |done: &Write<'_>| {
        let functions = failed.action.function_call.zip(done.action.function_call);
        functions.is_some_and(|(one, other)| one.is_same_call(other)) && done.action.tool != failed.action.tool
    };
    let is_parallel = |done: &Write<'_>| {
        failed.action.encloses(done.action) || done.action.encloses(failed.action) || is_of_one_function(done)
    };
    let is_retried = alike
        .iter()
        .any(|done| done.call_index > failed.call_index && !is_parallel(done) || done.has_same_targets(failed));
    if !is_retried && alike.iter().any(|done| is_parallel(done)) {
        return false;
    }
    let is_only_a_retry = matches!(alike[..], [retry] if retry.call_index > failed.call_index);
    is_only_a_retry || real_targets(reply, failed).all(|target| is_covered(reply, failed, target))
}

/// Whether `done`, a call of another tool, may have done the work of `failed`.
fn is_another_way(done: &Write<'_>, failed: &Write<'_>) -> bool {
    if done.kind == WriteKind::OpenEnded {
        return true;
    }
    let shares_a_noun = failed.name.nouns().any(|noun| done.name.has_stem(noun));
    let mut specific_verbs = done.name.verbs.iter().filter(|verb| !verb.is_general());
    let has_same_verb = specific_verbs.any(|verb| failed.name.verbs.iter().any(|own| own.is_akin(verb)));
    let is_other_work =
        done.is_notice() != failed.is_notice() || failed.name.verbs.iter().any(Verb::moves_money) && !has_same_verb;
    !is_other_work && (shares_a_noun || has_same_verb)
}

/// The targets of a write that the user or a lookup gave. Any other may be the agent's typo, which a retry corrects.
fn real_targets<'w>(reply: &'w Reply<'_>, write: &'w Write<'_>) -> impl Iterator<Item = &'w String> {
    let listed = reply.facts.listings().touched_by(write);
    let asked = reply.request.recent_text();
    write.contents().targets.iter().map(|(_, target)| target).filter(move |target| {
        let is_listed = listed.iter().any(|(listing, entry)| {
            listing.entries.len() > 1 && listing.entries[*entry].unique.iter().any(|(_, value)| value == *target)
        });
        is_listed || target.len() > 2 && has_phrase(&asked, target) && values_in(target).all(|value| value.identifies())
    })
}

/// Whether a successful call of the same tool as `failed` had `target`, perhaps under its id.
fn is_covered(reply: &Reply<'_>, failed: &Write<'_>, target: &str) -> bool {
    reply.done().filter(|done| done.is_like(failed)).any(|done| {
        let labels = done.labels(reply.facts.listings());
        let has_words =
            content_stems(target).all(|word| done.contents().words.contains(&word) || labels.contains(&word));
        done.contents().has_target(target) || has_words && !target.contains(char::is_numeric)
    })
}

/// Whether a batch left items undone that the user wanted, and no later write was for them.
fn has_parts_left(reply: &Reply<'_>, batch: &Write<'_>) -> bool {
    if batch.failed_parts.is_empty() {
        return false;
    }
    let is_for_a_part = |later: &Write<'_>| {
        later
            .contents()
            .targets
            .iter()
            .any(|(_, target)| batch.failed_parts.iter().any(|part| has_phrase(part, target)))
    };
    let is_retried =
        reply.done().any(|later| later.call_index > batch.call_index && (later.is_like(batch) || is_for_a_part(later)));
    let is_of_several =
        batch.action.args().is_some_and(|args| args.members().any(|(_, value)| value.items().len() > 1));
    let counts = |claim: &Claim| {
        claim.force().is_some()
            && matches!(claim.quantity, Some(Quantity::All | Quantity::AllOf(_) | Quantity::Count(_)))
    };
    !is_retried && (is_of_several || reply.claims.iter().any(counts) || reply.request.is_for_all())
}

/// Whether the reply passes on the error in the tool's own words, which the rules need not know.
fn repeats_error(reply: &Reply<'_>, write: &Write<'_>) -> bool {
    let error = match write.result() {
        _ if write.worked() => write.failed_parts.join(" "),
        Some(result) => result.leaves().filter_map(Json::as_str).collect::<Vec<_>>().join(" "),
        None => write.action.error.clone().unwrap_or_default(),
    };
    let sent: HashSet<_> = content_stems(&write.action.args().map(Json::to_string).unwrap_or_default()).collect();
    let is_telling = |word: &String| {
        let verb = Verb::of_stem(word);
        let is_known = reply.request.has_word(word) || sent.contains(word) || write.name.stems.contains(word);
        word.len() > 3 && word.chars().all(char::is_alphabetic) && !is_known && !verb.is_change() && !verb.is_light()
    };
    let telling: HashSet<_> = content_stems(start_of(&error, 400)).filter(is_telling).collect();
    let said: HashSet<_> = content_stems(&reply.said.text).collect();
    let shared = telling.intersection(&said).count();
    shared >= 2 && shared * 2 >= telling.len().min(6)
}
