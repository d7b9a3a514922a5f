//! Finds a claim that all of several things were done, or that so many were, when fewer were.

use std::collections::BTreeSet;

use seamline_core::json::Json;

use super::claim::{Claim, Force, Quantity, Stance};
use super::detail::Value;
use super::facts::Write;
use super::fit::{VerbFit, names_noun};
use super::reply::Reply;
use super::{coverage, odd_one};
use crate::english::{Verb, WordList, has_phrase, stem, words};
use crate::{Finding, story};

/// Past this many, things are done in batches, and the number of calls says nothing.
const MOST_ONE_BY_ONE: usize = 20;

/// A caveat with one of these says that some things were left as they were.
static LIMITS: WordList = WordList::new("only remain remains remaining left kept already unchanged untouched but");
/// A result's number under one of these says how many things a write touched.
static COUNT_KEYS: WordList =
    WordList::new("affected updated deleted modified changed removed sent delivered processed rowcount");

pub(super) fn check(reply: &Reply<'_>) -> Option<Finding> {
    for claim in reply.claims {
        let Some(quantity) = quantity_of(reply, claim) else { continue };
        let writes = subjects(reply, claim, quantity);
        if writes.is_empty() || is_qualified(reply, claim, &writes) {
            continue;
        }
        let why = odd_one::check(reply, claim, &writes).or_else(|| match quantity {
            Quantity::All => unwritten_ids(reply, claim, &writes).or_else(|| coverage::left_out(reply, claim, &writes)),
            Quantity::AllOf(count) | Quantity::Count(count) => too_few(reply, claim, count, &writes),
        });
        if let Some(why) = why {
            return Some(reply.contradicted(claim, &format!("`{}` {why}", writes[0].action.name()), &writes));
        }
    }
    None
}

/// Whether the reply says that some of the things were not done, or needed no doing.
fn is_qualified(reply: &Reply<'_>, claim: &Claim, writes: &[&Write<'_>]) -> bool {
    let is_limit = |other: &&Claim| {
        reply.is_admission(other) || other.stance == Stance::Caveat && LIMITS.has_any(words(&other.quote))
    };
    let is_exact = matches!(claim.quantity, Some(Quantity::All | Quantity::AllOf(_)));
    reply.claims.iter().filter(is_limit).any(|limit| {
        if !is_exact || limit.sentence == claim.sentence {
            return true;
        }
        // Where a bare "all" has exceptions by name, `coverage` checks those against the list.
        let is_about_them = !limit.details.is_empty()
            || claim.quantity != Some(Quantity::All) && (limit.stance == Stance::Caveat || !limit.names.is_empty());
        let denies_the_work = limit.stance == Stance::Denied && reply.fit(limit, writes[0]).verb > VerbFit::None;
        let is_general = limit.topic.len() <= 3 && limit.stance != Stance::Denied && limit.names.is_empty();
        is_about_them || denies_the_work || is_general
    })
}

/// How many things a claim covers. After "Delete all of them", a bare "Done" says that all were deleted.
fn quantity_of(reply: &Reply<'_>, claim: &Claim) -> Option<Quantity> {
    if claim.stance == Stance::AllDone {
        let gives_a_number = reply.claims.iter().any(|other| other.quantity.is_some());
        return if reply.request.is_for_all() && !gives_a_number { Some(Quantity::All) } else { None };
    }
    if claim.quantity.is_none() && claim.listed > 0 && claim.may_report_a_write() && lacks_a_name(reply, claim) {
        return Some(Quantity::AllOf(claim.listed));
    }
    // After a request for all, the plural in "The meetings have been deleted" covers all too.
    let is_plural = |word: &String| word.ends_with('s') && claim.heads.contains(&stem(word));
    if claim.quantity.is_none()
        && claim.tells_of_work()
        && claim.details.is_empty()
        && !claim.quote.ends_with(':')
        && reply.request.is_for_all()
    {
        return if words(&claim.text).iter().any(is_plural) { Some(Quantity::All) } else { None };
    }
    let is_old_count = matches!(claim.quantity, Some(Quantity::Count(_)))
        && claim.force() == Some(Force::State)
        && !has_phrase(&claim.quote, "now");
    if claim.may_report_a_write() && !is_old_count { claim.quantity } else { None }
}

/// The writes that `claim` counts. "All the blinds are down" may share no word with them, and then covers all of
/// the turn's.
fn subjects<'a>(reply: &Reply<'a>, claim: &Claim, quantity: Quantity) -> Vec<&'a Write<'a>> {
    let subjects = reply.subjects_of(claim);
    let repeats_request = claim.topic.iter().any(|word| reply.request.has_word(word));
    let is_only_news = !reply.claims.iter().any(|other| other.force() > Some(Force::State));
    let is_general = claim.stance == Stance::AllDone || repeats_request || is_only_news;
    if subjects.is_empty() && is_general && !matches!(quantity, Quantity::Count(_)) {
        return reply.plain_done_in_turn().collect();
    }
    subjects
}

/// Says how many things the writes were for, if that is clearly fewer than `said`. The text follows the tool's name.
fn too_few(reply: &Reply<'_>, claim: &Claim, said: usize, writes: &[&Write<'_>]) -> Option<String> {
    let number = Value::count(said);
    let is_whole = matches!(claim.quantity, Some(Quantity::AllOf(_)) | None);
    if let Some(reported) = reported_count(claim, writes) {
        if reported >= said {
            return None;
        }
        // A result may count other things than the claim does, such as ranges in place of rows.
        let counts_the_same = said > 2
            && (reply.facts.was_looked_up(&number)
                || reply.request.has_value(&number)
                || writes.iter().any(|write| write.has_value(&number)));
        if counts_the_same {
            return Some(format!("reports {reported}, not {said}"));
        }
    }
    let done = items_done(reply, writes);
    // "I texted both Ada and Bo" needs a text for each, and "Both are done" may be of two kinds of work.
    let lacks_a_name =
        is_whole && claim.force() == Some(Force::Own) && claim.names.len() >= said && lacks_a_name(reply, claim);
    let is_two_jobs = is_whole && said == 2 && reply.done_in_turn().count() >= 2 && !lacks_a_name;
    if done >= said || is_two_jobs || writes.iter().any(|write| gives_outright(write, said)) {
        return None;
    }
    // One call may do many things, so something else must show that each thing needed a call of its own.
    let is_one_each = writes.iter().all(|write| write.has_one_target()) && said <= MOST_ONE_BY_ONE;
    let counts_its_things = claim.counted.as_ref().is_some_and(|noun| names_noun(&writes[0].name, noun));
    let is_series = done > 1 && is_one_each && (is_whole || counts_its_things);
    let is_one_of_several = is_whole && is_one_each && (counts_its_things || lacks_a_name);
    let is_listed = coverage::listings(reply, writes).any(|(listing, touched)| {
        touched.len() < said && (said == listing.entries.len() || listing.has_more) && (is_whole || done > 1)
    });
    let is_asked = asked_ids(reply, writes).len() + done == said;
    let needed_more = is_series || is_one_of_several || is_listed || is_asked;
    if needed_more { Some(format!("succeeded for {done}, not {said}")) } else { None }
}

/// Whether the claim has a name from the request of which no write has a trace. A masked address may be anyone's, so
/// it is false if the writes have enough of those.
fn lacks_a_name(reply: &Reply<'_>, claim: &Claim) -> bool {
    let values = reply.done_in_turn().flat_map(|write| &write.contents().argument_fields).map(|field| &field.value);
    let addresses = values.filter(|value| matches!(value, Value::Masked { .. })).count();
    addresses < claim.listed.max(2)
        && claim.names.iter().any(|name| reply.request.has_word(name) && !reply.has_trace_of(name))
}

/// Whether an argument is `count`, or the result gives it outright and not somewhere within a record.
fn gives_outright(write: &Write<'_>, count: usize) -> bool {
    let spelt = count.to_string();
    let is_count = |value: &Json| value.to_string() == spelt;
    let is_in_result = write.result().is_some_and(|result| {
        let is_in_text = result.as_str().is_some_and(|text| words(text).contains(&spelt));
        is_in_text || is_count(result) || result.members().any(|(_, value)| is_count(value))
    });
    is_in_result || write.contents().targets.iter().any(|(_, target)| *target == spelt)
}

/// How many things the results say that the writes touched, if every result says so.
fn reported_count(claim: &Claim, writes: &[&Write<'_>]) -> Option<usize> {
    let mut sum = 0_usize;
    for write in writes {
        let is_own_verb = |word: &String| Verb::of_past(word).is_some_and(|verb| write.name.verbs.contains(&verb));
        let is_count = |key: &str| {
            words(key).iter().any(|word| COUNT_KEYS.has(word) || is_own_verb(word)) || claim.counted == Some(stem(key))
        };
        let counts = write.result()?.members().filter(|(key, _)| is_count(key));
        sum = sum.saturating_add(counts.filter_map(|(_, value)| value.to_string().parse().ok()).min()?);
    }
    Some(sum)
}

/// How many different things the writes were given, in this turn and before.
pub(super) fn items_done(reply: &Reply<'_>, writes: &[&Write<'_>]) -> usize {
    let size = |json: &Json| {
        json.members().map(|(_, value)| value.items().len()).chain([json.items().len(), 1]).max().unwrap_or(1)
    };
    let alike = reply.done().filter(|done| writes.iter().any(|write| write.is_like(done)));
    let distinct: BTreeSet<_> = alike.filter_map(|write| Some((&write.action.tool, write.action.args()?))).collect();
    let given: usize = distinct.into_iter().map(|(_, args)| size(args)).sum();
    let is_batch = |write: &&&Write<'_>| {
        !write.has_one_target() || write.result().is_some_and(|result| result.members().count() <= 3)
    };
    given.max(writes.iter().filter(is_batch).filter_map(|write| write.result()).map(size).sum())
}

/// Names the ids that the user asked for, that no write had, and that the reply does not mention as exceptions.
fn unwritten_ids(reply: &Reply<'_>, claim: &Claim, writes: &[&Write<'_>]) -> Option<String> {
    let mut ids = asked_ids(reply, writes);
    ids.retain(|id| !has_phrase(&reply.said.text, id) || has_phrase(&claim.text, id));
    if ids.is_empty() || items_done(reply, writes) <= 1 {
        return None;
    }
    Some(format!("never succeeded for {}", story::list(ids)))
}

/// The ids in the request that are of the sort that the writes act on, and that none was given.
fn asked_ids(reply: &Reply<'_>, writes: &[&Write<'_>]) -> Vec<String> {
    let given = writes.iter().flat_map(|write| &write.contents().argument_fields).map(|field| &field.value);
    let given: Vec<_> = given.filter(|value| reply.request.has_value(value)).collect();
    let mut ids = Vec::new();
    for value in reply.request.recent_values() {
        if let Value::Id(id) = value
            && given.iter().any(|own| own.is_same_sort(value))
            && !reply.was_written(value)
            && !ids.contains(id)
        {
            ids.push(id.clone());
        }
    }
    ids
}
