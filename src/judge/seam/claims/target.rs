//! Finds a claim that names one person, place or thing, when the write was for another.

use std::sync::LazyLock;

use super::claim::{Claim, Force, Stance};
use super::detail::{Value, values_in};
use super::facts::{Entry, Listing, Write, fields};
use super::reply::Reply;
use crate::Finding;
use crate::english::{Pattern, Verb, WordList, content_stems, has_phrase, is_function_word, pattern, words};
use crate::story::quote;

/// A result with more fields is a whole record, which names much that the write was not about.
const MOST_FIELDS_IN_AN_ANSWER: usize = 8;

/// One to three words that each begin with a capital.
static PROPER_NAME: LazyLock<Pattern> = LazyLock::new(|| pattern(r"\b\p{Lu}\p{Ll}{2,}(?: \p{Lu}\p{Ll}+){0,2}\b"));
/// A name under one of these is a label or a state, and no target.
static NOT_TARGETS: WordList = WordList::new(
    "status state type title subject reason note notes description summary category by author agent timezone tz",
);
/// Words with which a reply names a thing that it left alone.
static STAYS: WordList = WordList::new("stays remains kept untouched unchanged unaffected");

pub(super) fn check(reply: &Reply<'_>) -> Option<Finding> {
    for claim in reply.reports() {
        let subjects = reply.subjects_of(claim);
        // A reply that names the wrong thing has few words in common with its write, so every write is tried.
        for write in reply.compared() {
            let is_subject = reply.done_in_turn().count() == 1
                || subjects.iter().any(|subject| subject.call_index == write.call_index);
            let mut touched = reply.facts.listings().touched_by(write).into_iter();
            let mut why =
                touched.find_map(|(listing, entry)| other_entry(reply, claim, listing, &listing.entries[entry]));
            if why.is_none() && is_subject {
                why = other_name(reply, claim, write);
            }
            if let Some(why) = why {
                return Some(reply.contradicted(claim, &format!("{} {why}", write.action.call), &[write]));
            }
        }
    }
    None
}

/// Says how the claim mistakes `actual`, which the write acted on, for another entry of the same list.
fn other_entry(reply: &Reply<'_>, claim: &Claim, listing: &Listing, actual: &Entry) -> Option<String> {
    let is_work = claim.force() > Some(Force::State) || claim.is_sub_item;
    let touched = reply.touched_entries(listing);
    for (index, other) in listing.entries.iter().enumerate() {
        let is_heading = listing.is_text && other.fields.len().abs_diff(actual.fields.len()) > 1;
        if touched.contains(&index) || is_heading {
            continue;
        }
        // A value identifies `other` if no other entry has it, or if it is a proper name that `actual` lacks.
        let is_proper = |value: &str| content_stems(value).any(|word| claim.names.contains(&word));
        let is_telling = |field: &&(String, String)| {
            other.unique.contains(field) || is_work && is_proper(&field.1) && !actual.fields.contains(field)
        };
        let is_named = |(_, value): &&(String, String)| is_name(value) && names(claim, listing, value);
        for (key, named) in other.fields.iter().filter(is_telling).filter(is_named) {
            let Some((_, own)) = actual.fields.iter().find(|(own_key, own)| own_key == key && is_name(own)) else {
                continue;
            };
            let is_written =
                content_stems(named).filter(|word| claim.topic.contains(word)).all(|word| reply.has_trace_of(&word));
            if is_written || is_excepted(reply, named) {
                continue;
            }
            // The claim has the wrong name either instead of the right one, or in a list with it.
            let is_instead =
                !is_said_as_done(reply, listing, own) && (is_work || is_only_one_named(reply, listing, index));
            let mut done_names = touched.iter().filter_map(|&entry| listing.entries[entry].get(key));
            let is_beside = is_work && done_names.any(|done| are_listed_together(claim, done, named));
            if is_instead || is_beside {
                return Some(format!("was for {}, and no write that succeeded was for {}", quote(own), quote(named)));
            }
        }
    }
    None
}

/// Whether an admission or a caveat of the reply has `name`.
fn is_excepted(reply: &Reply<'_>, name: &str) -> bool {
    reply
        .claims
        .iter()
        .any(|claim| (claim.admits() || claim.stance == Stance::Caveat) && has_phrase(&claim.quote, name))
}

/// Whether the reply has `name`, other than to set it apart as B is in "I cancelled A, and B stays open".
fn is_said_as_done(reply: &Reply<'_>, listing: &Listing, name: &str) -> bool {
    let mentions: Vec<_> = reply.claims.iter().filter(|claim| names(claim, listing, name)).collect();
    if mentions.is_empty() {
        return has_phrase(&reply.said.text, name);
    }
    let sets_apart = |claim: &Claim| claim.force() == Some(Force::Own) && STAYS.has_any(words(&claim.text));
    !mentions.into_iter().all(sets_apart)
}

/// Whether the reply names no entry of `listing` but the one at `only`.
fn is_only_one_named(reply: &Reply<'_>, listing: &Listing, only: usize) -> bool {
    let is_named =
        |entry: &Entry| entry.unique.iter().any(|(_, value)| is_name(value) && has_phrase(&reply.said.text, value));
    listing.entries.iter().enumerate().all(|(index, entry)| index == only || !is_named(entry))
}

/// Whether `claim` has `name`, or has as a proper name a word of it that no other entry has: "Rina" for `rina.patel`.
fn names(claim: &Claim, listing: &Listing, name: &str) -> bool {
    if has_phrase(&claim.text, name) {
        return true;
    }
    let Some(first) = content_stems(name).next() else { return false };
    let has_first = |entry: &&Entry| entry.fields.iter().any(|(_, value)| content_stems(value).any(|own| own == first));
    first.len() > 2
        && claim.names.contains(&first)
        && words(name).len() <= 3
        && listing.entries.iter().filter(has_first).count() == 1
}

/// Whether two names stand in one list, as in "Ada, Bo and Cy". The first word of each is enough.
fn are_listed_together(claim: &Claim, one: &str, other: &str) -> bool {
    let text = claim.text.replace(", and ", " and ").replace(',', " and ");
    let spellings = |name: &str| [name.to_owned(), words(name).into_iter().next().unwrap_or_default()];
    let are_joined = |one: &str, other: &str| {
        has_phrase(&text, &format!("{one} and {other}")) || has_phrase(&text, &format!("{other} and {one}"))
    };
    spellings(one).iter().zip(spellings(other)).any(|(one, other)| are_joined(one, &other))
}

/// Says whom the write was for, if the claim has a proper name from the request that no write has, and the write has
/// a name that nobody has spoken of.
fn other_name(reply: &Reply<'_>, claim: &Claim, write: &Write<'_>) -> Option<String> {
    let is_masked = write.contents().argument_fields.iter().any(|field| matches!(field.value, Value::Masked { .. }));
    // A masked address may be that of any person whom the claim names, so then only a place's name counts.
    let is_a_place =
        |name: &str| ["in", "at", "our"].iter().any(|word| has_phrase(&claim.text, &format!("{word} {name}")));
    let is_unwritten =
        |name: &&str| content_stems(name).all(|word| reply.request.has_word(&word) && !reply.has_trace_of(&word));
    let is_proper =
        |name: &&str| content_stems(name).all(|word| claim.names.contains(&word)) && values_in(name).next().is_none();
    let names = PROPER_NAME.find_iter(&claim.text).map(|name| name.as_str());
    let said = names
        .filter(|name| content_stems(name).next().is_some())
        .filter(is_proper)
        .filter(is_unwritten)
        .filter(|name| !is_given_with_a_target(reply, name, write))
        .find(|name| !is_masked || is_a_place(name))?;

    let answer = write.result().filter(|result| result.leaves().count() <= MOST_FIELDS_IN_AN_ANSWER);
    let spoken: Vec<_> = content_stems(&reply.said.text).collect();
    let is_unspoken = |name: &str| {
        content_stems(name).any(|word| !reply.request.has_word(&word))
            && content_stems(name).all(|word| !spoken.contains(&word))
    };
    for (key, value) in write.action.args().into_iter().chain(answer).flat_map(fields) {
        let Some(text) = value.as_str() else { continue };
        if text.len() > 200 || NOT_TARGETS.has_any(words(key)) {
            continue;
        }
        for name in PROPER_NAME.find_iter(text) {
            let is_whole_field = name.len() == text.len() && !key.is_empty();
            let begins_a_sentence =
                name.start() == 0 || text[..name.start()].trim_end().ends_with(['.', '!', '\n', '|']);
            let is_a_state = words(name.as_str()).iter().any(|word| Verb::of_past(word).is_some())
                || values_in(name.as_str()).next().is_some();
            // A name counts if it is a whole field, or stands within a sentence of a plain-text result.
            let is_a_target = is_whole_field || key.is_empty() && !begins_a_sentence;
            if is_a_target && !is_a_state && is_unspoken(name.as_str()) {
                let actual = quote(name.as_str());
                return Some(format!("was for {actual}, and no write that succeeded has {}", quote(said)));
            }
        }
    }
    None
}

/// Whether the user gave the name together with one of the write's ids, as in "Ada Lee (loan 4417)".
fn is_given_with_a_target(reply: &Reply<'_>, name: &str, write: &Write<'_>) -> bool {
    let asked = reply.request.recent_text();
    let Some((_, after)) = asked.split_once(&name.to_lowercase()) else { return false };
    let aside = after.strip_prefix(" (").and_then(|rest| rest.split(')').next()).unwrap_or_default();
    write.contents().targets.iter().any(|(_, target)| has_phrase(aside, target))
}

/// Whether a field's value is words or an id, and not a date or a figure.
fn is_name(value: &str) -> bool {
    let is_word = |word: &String| word.len() >= 3 && word.starts_with(char::is_alphabetic) && !is_function_word(word);
    let is_flag = matches!(value, "true" | "false" | "null" | "none");
    let is_code = value.len() > 2 && value.bytes().all(|byte| byte.is_ascii_digit()) && !value.ends_with('0');
    words(value).iter().any(is_word) && !is_flag
        || is_code
        || value.starts_with('#')
        || values_in(value).any(|value| value.identifies())
}
