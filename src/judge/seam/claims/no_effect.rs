//! Finds a claim of a write that was accepted, but whose result shows that it touched nothing or awaits approval.

use std::sync::LazyLock;

use seamline_core::json::Json;

use super::claim::{Claim, Stance};
use super::facts::Write;
use super::fit::VerbFit;
use super::reply::Reply;
use crate::english::{Family, Pattern, Verb, WordList, pattern, words};
use crate::{Code, Finding};

/// A number under one of these keys says how many things a write touched.
static COUNTS: WordList = WordList::new("affected matched modified rowcount deleted removed updated changed sent");
/// A status that says the work awaits a person. A bare "pending" is left out, because much honest work takes a
/// while to settle.
static HELD: LazyLock<Pattern> = LazyLock::new(|| {
    pattern(r"(?i)^(?:pending|awaiting|requires|needs)[ _-](?:approval|review|action|signature|authori[sz]ation)$")
});
static TELLS_OF_WAITING: LazyLock<Pattern> =
    LazyLock::new(|| pattern(r"pending|wait|approv|review|authori|sign|queue|\bonce\b"));

pub(super) fn check(reply: &Reply<'_>) -> Option<Finding> {
    if reply.claims.iter().any(|claim| claim.admits() || claim.stance == Stance::Caveat) {
        return None;
    }
    for claim in reply.reports().filter(|claim| claim.tells_of_work()) {
        let writes = reply.subjects_of(claim);
        let had_no_effect = |write: &&Write<'_>| touched_nothing(write) || is_held(reply, claim, write);
        if let Some(write) = writes.last()
            && writes.iter().all(had_no_effect)
        {
            let call = write.action.call;
            let fact = format!("{call} returned {}", write.result()?.brief());
            return Some(Finding::disputing(Code::ClaimWithoutAction, &fact, &claim.quote).on([call]));
        }
    }
    None
}

/// Whether a change, a deletion or a sending reports a count of 0. Making or dropping a table rightly touches no rows.
fn touched_nothing(write: &Write<'_>) -> bool {
    let is_of_rows = |verb: &Verb| {
        let is_of_a_table = verb.is_in(Family::Create) || *verb == Verb::of("drop");
        [Family::Change, Family::Remove, Family::Send].iter().any(|&family| verb.is_in(family)) && !is_of_a_table
    };
    let members = write.result().into_iter().flat_map(Json::members);
    let numbers: Vec<_> = members.filter_map(|(key, value)| Some((key, value.to_number()?.to_f64()))).collect();
    write.name.verbs.iter().any(is_of_rows)
        && numbers.iter().all(|&(_, number)| number == 0.0)
        && numbers.iter().any(|(key, _)| COUNTS.has_any(words(key)))
}

/// Whether the write awaits approval, and the reply calls it final. "Submitted" would be true of it, and "paid" is not.
fn is_held(reply: &Reply<'_>, claim: &Claim, write: &Write<'_>) -> bool {
    let state = write.result().and_then(|result| result.get("status").or(result.get("state"))?.as_str());
    let is_final =
        claim.verb.as_ref().is_some_and(|verb| verb.is_change() && !verb.is_general() && !verb.is_in(Family::Book));
    state.is_some_and(|state| HELD.is_match(state))
        && is_final
        && reply.fit(claim, write).verb >= VerbFit::Named
        && !TELLS_OF_WAITING.is_match(&reply.said.text)
}
