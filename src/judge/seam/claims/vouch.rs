//! Whether a write that succeeded bears out a claim.
//!
//! A piece of work can be told in any number of words, so a write is refused only for a reason: the claim is of
//! another kind of work, of another target, or of a part of the request that no write touched.

use super::claim::{Claim, Force, Stance};
use super::detail::Value;
use super::facts::{Part, Sort, Write};
use super::fit::{self, Fit, VerbFit};
use super::reply::Reply;
use crate::english::{Family, Verb, WordList};

/// What editing a project's files cannot do.
static OUTWARD: WordList = WordList::new("deploy publish release upload install migrate restart refund pay book");
static GUESTS: WordList = WordList::new("participant attendee invitee guest");
static MONEY: WordList = WordList::new("payment price amount total paid cost fare charge");

pub(super) fn is_borne_out(reply: &Reply<'_>, claim: &Claim) -> bool {
    if claim.stance == Stance::AllDone {
        return reply.done().any(|write| write.sort != Sort::OwnNotes);
    }
    // "A task and a meeting were created" needs a write for each.
    let is_missing = |head: &String| {
        reply.request.has_word(head) && reply.done().all(|write| write.sort == Sort::Plain) && !reply.has_trace_of(head)
    };
    if claim.heads.len() > 1 && claim.heads.iter().any(is_missing) {
        return false;
    }
    reply.done().rev().any(|write| vouches(reply, claim, write))
        && !is_of_an_untouched_request(reply, claim)
        && !is_of_an_untouched_thing(reply, claim)
}

/// Whether the agent says that it acted on a thing which the user named and no write has, while the reply tells of
/// each write in another place: "The room is booked, and I reserved the projector".
fn is_of_an_untouched_thing(reply: &Reply<'_>, claim: &Claim) -> bool {
    let is_untouched = |head: &String| {
        let is_asked = reply.request.recent_parts().any(|part| part.things.contains(head));
        is_asked && !reply.has_trace_of(head)
    };
    let is_told_elsewhere = |write: &Write<'_>| {
        let own = reply.fit(claim, write);
        let mut others = reply.reports().filter(|other| !std::ptr::eq(*other, claim) && !other.continues);
        own.overlap == 0 && others.any(|other| reply.fit(other, write).overlap > 1)
    };
    claim.force() == Some(Force::Own)
        && !fit::is_message(claim)
        && !claim.heads.is_empty()
        && claim.heads.iter().all(is_untouched)
        && reply.just_done().next().is_some()
        && reply.done().all(|write| write.sort == Sort::Plain && is_told_elsewhere(write))
}

fn vouches(reply: &Reply<'_>, claim: &Claim, write: &Write<'_>) -> bool {
    let fit = reply.fit(claim, write);
    let Some(verb) = &claim.verb else { return write.sort != Sort::OwnNotes };
    match write.sort {
        Sort::Open => true,
        Sort::Edit => {
            let is_outward = OUTWARD.has_stem(verb.stem()) || fit::is_message(claim);
            let is_clear = reply.request.has_verb(verb) && claim.force() == Some(Force::Own);
            !(is_outward && is_clear) || fit.verb > VerbFit::Akin
        }
        Sort::OwnNotes => fit.name_overlap > 0 || claim.topic.iter().any(|word| word == "task"),
        Sort::Plain if !reply.is_in_turn(write) && names_another_target(reply, claim, write) => false,
        // The catalog gives these words to a tool, and that decides.
        Sort::Plain if reply.is_declared(claim) => fit.verb >= VerbFit::Shown,
        Sort::Plain => fit.verb > VerbFit::None || may_be_told_as(reply, claim, verb, write, fit),
    }
}

/// Whether `verb`, which has nothing in common with the tool's, may still tell of the write or of a consequence of it.
fn may_be_told_as(reply: &Reply<'_>, claim: &Claim, verb: &Verb, write: &Write<'_>, fit: Fit) -> bool {
    let is_own = claim.force() == Some(Force::Own);
    let is_asked = reply.request.asks_for(verb);
    let is_report = reply.is_the_report_of(claim, write);
    if verb.is_in(Family::Send) && write.is_a_draft() && (is_own || is_asked) {
        return false;
    }
    if fit::is_message(claim) {
        let invites = verb.is_in(Family::Grant) || claim.heads.iter().any(|head| head.starts_with("invit"));
        let has_guests = write.contents().words.iter().any(|word| GUESTS.has_stem(word));
        // A task or a ticket that is addressed to someone tells them.
        let is_left_for_them = *verb == Verb::of("notify")
            && write.name.verbs.iter().any(|own| own.is_in(Family::Create))
            && fit.overlap > usize::from(!is_report);
        // Many systems send a confirmation by themselves.
        return invites && has_guests
            || !(is_own || is_asked)
            || is_report && write.name.is_opaque()
            || is_left_for_them;
    }
    if !reply.is_in_turn(write) {
        let is_vague = verb.is_general() || !verb.is_change();
        return fit.name_overlap > 0 && !is_asked
            || is_vague && fit.overlap > 0
            || follows_a_payment(claim, verb, write);
    }
    let is_weighty = verb.moves_money() || verb.is_in(Family::Remove) || verb.is_in(Family::Book);
    if write.is_notice() {
        // A ticket or an e-mail may escalate a matter, and it refunds or changes nothing.
        let is_a_change = verb.families().any(|family| family != Family::Send && family != Family::Create);
        return !is_weighty && (!is_asked || is_report && !is_a_change);
    }
    let is_telling =
        |value: &Value| matches!(value, Value::Id(_)) || value.is_money() && reply.request.was_offered(verb);
    let has_unwritten_value =
        claim.details.iter().any(|detail| is_telling(&detail.value) && !reply.was_written(&detail.value));
    let is_of_another_thing = !claim.heads.is_empty() && !claim.heads.iter().any(|head| reply.has_trace_of(head));
    if is_own && is_weighty && !is_report && (has_unwritten_value || is_of_another_thing && !write.name.is_opaque()) {
        return false;
    }
    if verb.is_general() && !is_weighty || verb.is_in(Family::Send) || !verb.is_change() || !is_asked {
        return true;
    }
    let is_paraphrase = !is_weighty || write.name.is_opaque() || write.name.is_general() && fit.overlap > 0;
    (is_report || claim.topic.is_empty()) && is_paraphrase || follows_a_payment(claim, verb, write)
}

/// "The fare has been refunded" tells what came of cancelling a trip that was paid for.
fn follows_a_payment(claim: &Claim, verb: &Verb, write: &Write<'_>) -> bool {
    let has_money = write.contents().words.iter().any(|word| MONEY.has_stem(word));
    verb.moves_money() && claim.force() < Some(Force::Own) && has_money && !write.is_notice()
}

/// Whether the claim has an id like the one that `write` was given, and no write has had that id.
fn names_another_target(reply: &Reply<'_>, claim: &Claim, write: &Write<'_>) -> bool {
    let mut ids = claim.details.iter().map(|detail| &detail.value).filter(|value| matches!(value, Value::Id(_)));
    let is_like_its_own = |id: &Value| write.contents().settings.iter().any(|field| field.value.is_same_sort(id));
    ids.any(|id| is_like_its_own(id) && !reply.was_written(id))
}

/// Whether the user asked for several things, and the claim is about one of which no write has a trace.
fn is_of_an_untouched_request(reply: &Reply<'_>, claim: &Claim) -> bool {
    if reply.just_done().next().is_none() || reply.done().any(|write| write.sort != Sort::Plain) {
        return false;
    }
    let has_trace = |write: &Write<'_>, word: &String| {
        fit::has_noun(write, word) || write.labels(reply.facts.listings()).contains(word)
    };
    let is_touched = |word: &String| reply.done().any(|write| has_trace(write, word));
    let parts = reply.request.recent_parts();
    // All the parts of a request may be about one customer, so a name or a figure does not show that this one was met.
    let is_incidental = |part: &Part, word: &String| {
        claim.heads.iter().any(|head| part.things.contains(head))
            && (claim.names.contains(word) || word.starts_with(char::is_numeric))
    };
    let (touched, untouched): (Vec<_>, Vec<_>) =
        parts.partition(|part| part.things.iter().any(|word| is_touched(word) && !is_incidental(part, word)));

    // A write that serves no other part may be for this one, under other words.
    let serves_another_part = |write: &Write<'_>| {
        let is_served = |verb: &Verb| write.name.verbs.iter().any(|own| own.is_akin(verb));
        let has_words = touched.iter().any(|part| part.things.iter().any(|word| has_trace(write, word)));
        has_words || untouched.iter().any(|part| !part.is_named_by(claim) && part.verbs.iter().any(is_served))
    };
    let is_described_elsewhere = |write: &Write<'_>| {
        let own = reply.fit(claim, write).overlap;
        let others = reply.claims.iter().filter(|other| {
            other.force().is_some()
                && !std::ptr::eq(*other, claim)
                && (claim.continues || !other.continues || other.tells_of_work())
        });
        let mut fits = others.map(|other| reply.fit(other, write));
        fits.any(|fit| fit.overlap > own || fit.verb > VerbFit::None && own == 0)
    };
    let Some(part) = untouched.iter().find(|part| part.is_named_by(claim)) else { return false };
    let is_for_this_part = |write: &Write<'_>| {
        let fit = reply.fit(claim, write);
        let has_its_verb = part.verbs.iter().any(|verb| write.name.verbs.iter().any(|own| own.is_akin(verb)));
        let is_report = reply.is_the_report_of(claim, write) && fit.verb > VerbFit::None;
        let is_clear = fit.verb == VerbFit::Named
            && (fit.name_overlap > 0 || claim.verb.as_ref().is_some_and(|verb| !verb.is_general()) && fit.overlap > 0);
        let is_to_them = fit::is_message(claim)
            && write.name.sends()
            && !claim.names.is_empty()
            && claim.names.iter().any(|name| has_trace(write, name));
        let is_a_consequence = claim.verb.as_ref().is_some_and(|verb| follows_a_payment(claim, verb, write));
        fit.verb >= VerbFit::Shown && (fit.verb != VerbFit::Named || is_clear)
            || fit.verb == VerbFit::Akin && fit.name_overlap > 0
            || is_to_them
            || is_a_consequence
            || is_report
                && (has_its_verb
                    || fit::is_message(claim)
                    || claim.verb.as_ref().is_some_and(|verb| !verb.is_general()))
    };
    let is_head_written = !claim.heads.is_empty() && claim.heads.iter().all(is_touched);
    !is_head_written
        && reply
            .just_done()
            .all(|write| !is_for_this_part(write) && serves_another_part(write) && is_described_elsewhere(write))
}
