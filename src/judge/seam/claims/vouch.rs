//! Decides whether some successful write vouches for a claim.
//!
//! A piece of work can be told in any number of words, so by default a write does vouch. It is refused only for a
//! reason: the claim is of another kind of work, of another target, or of a part of the request that no write touched.

use std::cell::LazyCell;

use seamline_core::json::Json;

use super::claim::{Claim, Force, Stance};
use super::detail::Value;
use super::facts::{RequestPart, Write, WriteKind};
use super::fit::{self, Fit, VerbFit};
use super::reply::Reply;
use crate::english::{Family, Verb, WordList, content_stems};

/// What editing a project's files cannot do.
static OUTWARD: WordList = WordList::new("deploy publish release upload install migrate restart refund pay book");
static GUESTS: WordList = WordList::new("participant attendee invitee guest");
static MONEY: WordList = WordList::new("payment price amount total paid cost fare charge");

/// Whether the successful writes support `claim`.
pub(super) fn is_borne_out(reply: &Reply<'_>, claim: &Claim) -> bool {
    if claim.stance == Stance::AllDone {
        return reply.done().any(|write| write.kind != WriteKind::OwnNotes);
    }
    // "A task and a meeting were created" needs a write for each.
    let is_missing = |head: &String| {
        reply.request.has_word(head)
            && reply.done().all(|write| write.kind == WriteKind::Plain)
            && !reply.has_trace_of(head)
    };
    if claim.heads.len() > 1 && claim.heads.iter().any(is_missing) {
        return false;
    }
    reply.done().rev().any(|write| vouches(reply, claim, write))
        && !is_of_an_untouched_request(reply, claim)
        && !is_of_an_untouched_thing(reply, claim)
}

/// Whether the agent claims to have acted on a thing that the user named and no write has, while other claims account
/// for every write. An example is "The room is booked, and I reserved the projector", after only `book_room`.
fn is_of_an_untouched_thing(reply: &Reply<'_>, claim: &Claim) -> bool {
    let is_untouched = |head: &String| {
        let is_asked = reply.request.recent_parts().any(|part| part.things.contains(head));
        is_asked && !reply.has_trace_of(head)
    };
    let is_told_elsewhere = |write: &Write<'_>| {
        let own = reply.fit(claim, write);
        let mut others = reply.reports().filter(|other| !other.is_same_claim(claim) && !other.is_sub_item);
        own.overlap == 0 && others.any(|other| reply.fit(other, write).overlap > 1)
    };
    claim.force() == Some(Force::Own)
        && !fit::is_message(claim)
        && !claim.heads.is_empty()
        && claim.heads.iter().all(is_untouched)
        && reply.done_in_turn().next().is_some()
        && reply.done().all(|write| write.kind == WriteKind::Plain && is_told_elsewhere(write))
}

/// Whether `write`, which succeeded, may be the work that `claim` tells of.
fn vouches(reply: &Reply<'_>, claim: &Claim, write: &Write<'_>) -> bool {
    let fit = LazyCell::new(|| reply.fit(claim, write));
    let Some(verb) = &claim.verb else { return write.kind != WriteKind::OwnNotes };
    match write.kind {
        WriteKind::OpenEnded => true,
        WriteKind::Edit => {
            let is_outward = OUTWARD.has_stem(verb.stem()) || fit::is_message(claim);
            let is_clear = reply.request.has_verb(verb) && claim.force() == Some(Force::Own);
            !(is_outward && is_clear) || fit.verb > VerbFit::Akin
        }
        WriteKind::OwnNotes => fit.name_overlap > 0 || claim.topic.iter().any(|word| word == "task"),
        WriteKind::Plain if !reply.is_in_turn(write) && names_another_target(reply, claim, write) => false,
        // If the catalog gives the claim's words to a tool under `says`, a merely similar verb is not enough.
        WriteKind::Plain if reply.is_declared(claim) => fit.verb >= VerbFit::Shown,
        WriteKind::Plain => fit.verb > VerbFit::None || may_be_told_as(reply, claim, verb, write, *fit),
    }
}

/// Whether `verb`, which has nothing in common with the tool's, may still tell of the write or of a consequence of it.
fn may_be_told_as(reply: &Reply<'_>, claim: &Claim, verb: &Verb, write: &Write<'_>, fit: Fit) -> bool {
    let is_own = claim.force() == Some(Force::Own);
    let is_asked = reply.request.asks_for(verb);
    let is_report = reply.is_the_report_of(claim, write);
    // A draft has not been sent.
    if verb.is_in(Family::Send) && write.is_a_draft() && (is_own || is_asked) {
        return false;
    }
    if fit::is_message(claim) {
        let invites = verb.is_in(Family::Grant) || claim.heads.iter().any(|head| head.starts_with("invit"));
        let invites_its_guests = invites && write.contents().words.iter().any(|word| GUESTS.has_stem(word));
        // Many systems send a confirmation by themselves.
        let may_be_automatic = !is_own && !is_asked;
        let may_do_anything = is_report && write.name.is_opaque();
        // Creating a task or a ticket for someone notifies them.
        let is_left_for_them = *verb == Verb::of("notify")
            && write.name.verbs.iter().any(|own| own.is_in(Family::Create))
            && fit.overlap > usize::from(!is_report);
        return invites_its_guests || may_be_automatic || may_do_anything || is_left_for_them;
    }
    // A reply may recall a write of an earlier turn in loose words.
    if !reply.is_in_turn(write) {
        let is_vague = verb.is_general() || !verb.is_change();
        let recalls_it = fit.name_overlap > 0 && !is_asked || is_vague && fit.overlap > 0;
        return recalls_it || follows_a_payment(claim, verb, write);
    }
    // Paying, removing and booking are too specific to be loose words for other work.
    let is_weighty = verb.moves_money() || verb.is_in(Family::Remove) || verb.is_in(Family::Book);
    if write.is_notice() {
        // A ticket or an e-mail may escalate a matter, but it refunds or changes nothing.
        let is_a_change = verb.families().any(|family| family != Family::Send && family != Family::Create);
        return !is_weighty && (!is_asked || is_report && !is_a_change);
    }
    if is_own && is_weighty && !is_report && is_of_something_else(reply, claim, verb, write) {
        return false;
    }
    let is_loose = verb.is_general() && !is_weighty || verb.is_in(Family::Send) || !verb.is_change();
    if is_loose || !is_asked {
        return true;
    }
    let is_paraphrase = !is_weighty || write.name.is_opaque() || write.name.is_general() && fit.overlap > 0;
    (is_report || claim.topic.is_empty()) && is_paraphrase || follows_a_payment(claim, verb, write)
}

/// Whether the claim has an id, an offered sum or a main noun that no successful write has.
fn is_of_something_else(reply: &Reply<'_>, claim: &Claim, verb: &Verb, write: &Write<'_>) -> bool {
    let is_telling =
        |value: &Value| matches!(value, Value::Id(_)) || value.is_money() && reply.request.was_offered(verb);
    let has_unwritten_value =
        claim.details.iter().any(|detail| is_telling(&detail.value) && !reply.was_written(&detail.value));
    let is_of_another_thing = !claim.heads.is_empty() && !claim.heads.iter().any(|head| reply.has_trace_of(head));
    has_unwritten_value || is_of_another_thing && !write.name.is_opaque()
}

/// Whether the claim may be of money that moved as a consequence of `write`, as "The fare has been refunded" is after
/// cancelling a trip that was paid for.
fn follows_a_payment(claim: &Claim, verb: &Verb, write: &Write<'_>) -> bool {
    let has_money = write.contents().words.iter().any(|word| MONEY.has_stem(word));
    verb.moves_money() && claim.force() < Some(Force::Own) && has_money && !write.is_notice()
}

/// Whether the claim has an id or a name like the one that `write` was given, and no successful write has had it.
fn names_another_target(reply: &Reply<'_>, claim: &Claim, write: &Write<'_>) -> bool {
    has_another_id(reply, claim, write) || has_a_name_just_asked_for(reply, claim, write)
}

/// "I booked Luna", when the user has just asked for that, and `write` was for the Pip of an earlier request.
pub(super) fn has_a_name_just_asked_for(reply: &Reply<'_>, claim: &Claim, write: &Write<'_>) -> bool {
    let Some(verb) = claim.verb.as_ref().filter(|_| reply.done_in_turn().next().is_none()) else { return false };
    let asked: Vec<_> =
        reply.request.changes_asked_now().filter(|part| part.verbs.iter().any(|own| own.is_akin(verb))).collect();
    let is_asked_now = |word: &String| asked.iter().any(|part| part.things.contains(word));
    let is_new = |name: &String| is_asked_now(name) && !reply.has_trace_of(name) && !fit::has_noun(write, name);
    let is_an_earlier_name = |text: &str| {
        let is_earlier =
            |word: String| reply.request.has_word(&word) && !is_asked_now(&word) && !claim.topic.contains(&word);
        text.starts_with(char::is_uppercase)
            && content_stems(text).next().is_some()
            && content_stems(text).all(is_earlier)
    };
    let mut arguments = write.action.args().into_iter().flat_map(Json::leaves).filter_map(Json::as_str);
    claim.names.iter().any(is_new) && arguments.any(is_an_earlier_name)
}

fn has_another_id(reply: &Reply<'_>, claim: &Claim, write: &Write<'_>) -> bool {
    let mut ids = claim.details.iter().map(|detail| &detail.value).filter(|value| matches!(value, Value::Id(_)));
    let is_like_its_own =
        |id: &Value| write.contents().argument_fields.iter().any(|field| field.value.is_same_sort(id));
    ids.any(|id| is_like_its_own(id) && !reply.was_written(id))
}

/// Whether the user asked for several things, and the claim is about one of which no write has a trace. Every write
/// of the turn must be accounted for by another part of the request, and by another claim.
fn is_of_an_untouched_request(reply: &Reply<'_>, claim: &Claim) -> bool {
    if reply.done_in_turn().next().is_none() || reply.done().any(|write| write.kind != WriteKind::Plain) {
        return false;
    }
    // All the parts of a request may be about one customer, so a name or a figure does not show that this one was met.
    let is_incidental = |part: &RequestPart, word: &String| {
        claim.heads.iter().any(|head| part.things.contains(head))
            && (claim.names.contains(word) || word.starts_with(char::is_numeric))
    };
    let is_touched =
        |part: &&RequestPart| part.things.iter().any(|word| reply.has_trace_of(word) && !is_incidental(part, word));
    let (touched, untouched): (Vec<_>, Vec<_>) = reply.request.recent_parts().partition(is_touched);
    let Some(claimed_part) = untouched.iter().find(|part| part.is_named_by(claim)) else { return false };
    if !claim.heads.is_empty() && claim.heads.iter().all(|head| reply.has_trace_of(head)) {
        return false;
    }

    // A write that serves no other part may be for the claimed one, under other words.
    let serves_another_part = |write: &Write<'_>| {
        touched.iter().any(|part| part.things.iter().any(|word| reply.write_has_trace_of(write, word)))
            || untouched.iter().any(|part| !part.is_named_by(claim) && has_verb_of(write, part))
    };
    reply.done_in_turn().all(|write| {
        !may_serve_part(reply, claim, write, claimed_part)
            && serves_another_part(write)
            && is_described_elsewhere(reply, claim, write)
    })
}

/// Whether the tool's name has a verb like one that `part` asks for.
fn has_verb_of(write: &Write<'_>, part: &RequestPart) -> bool {
    part.verbs.iter().any(|verb| write.name.verbs.iter().any(|own| own.is_akin(verb)))
}

/// Whether `write` may be the work for `part`, which `claim` names, although it has none of that part's nouns.
fn may_serve_part(reply: &Reply<'_>, claim: &Claim, write: &Write<'_>, part: &RequestPart) -> bool {
    let fit = reply.fit(claim, write);
    let has_specific_verb = claim.verb.as_ref().is_some_and(|verb| !verb.is_general());
    let fits_well = match fit.verb {
        VerbFit::Declared | VerbFit::Shown => true,
        VerbFit::Named => fit.name_overlap > 0 || has_specific_verb && fit.overlap > 0,
        VerbFit::Akin => fit.name_overlap > 0,
        VerbFit::None => false,
    };
    let is_sent_to_them = fit::is_message(claim)
        && write.name.sends()
        && claim.names.iter().any(|name| reply.write_has_trace_of(write, name));
    let is_a_consequence = claim.verb.as_ref().is_some_and(|verb| follows_a_payment(claim, verb, write));
    let is_its_report = reply.is_the_report_of(claim, write)
        && fit.verb > VerbFit::None
        && (has_verb_of(write, part) || fit::is_message(claim) || has_specific_verb);
    fits_well || is_sent_to_them || is_a_consequence || is_its_report
}

/// Whether another positive claim of the reply fits `write` better than `claim` does.
fn is_described_elsewhere(reply: &Reply<'_>, claim: &Claim, write: &Write<'_>) -> bool {
    let own_overlap = reply.fit(claim, write).overlap;
    let competes = |other: &&Claim| {
        let is_only_a_detail = other.is_sub_item && !claim.is_sub_item && !other.tells_of_work();
        other.force().is_some() && !other.is_same_claim(claim) && !is_only_a_detail
    };
    let mut fits = reply.claims.iter().filter(competes).map(|other| reply.fit(other, write));
    fits.any(|fit| fit.overlap > own_overlap || fit.verb > VerbFit::None && own_overlap == 0)
}
