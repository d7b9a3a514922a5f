//! A claim with another id, amount, date or setting than its write has.
//!
//! A value that no write has shows little by itself: it may be an old value, or a sum. It is a contradiction where the
//! write has a rival: a value of the same sort that the reply leaves out.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use seamline_core::json::Json;

use super::claim::{Claim, Force, Stance};
use super::detail::{Detail, Unit, Value, details, values_in};
use super::facts::{Field, Write};
use super::fit::is_short_for;
use super::reply::Reply;
use crate::Finding;
use crate::english::{Family, WordList, content_stems, has_phrase, pattern, stem, words};
use crate::seam::alike;
use crate::story::quote;

static MONEY_KEYS: WordList = WordList::new(
    "amount price total fee rate salary budget rent cost credit value sum deposit pay wage bid charge premium limit \
    cents usd eur gbp deductible bonus",
);
static QUANTITY_KEYS: WordList = WordList::new("quantity qty count num");
/// A number under one of these picks something out, and measures nothing.
static ID_KEYS: WordList = WordList::new("id ids index slot line version ref number no code key page offset");
/// A date or a time under one of these says when a record was made, and not what it is for.
static STAMPS: WordList =
    WordList::new("created updated modified timestamp ts time logged posted processed previous old was");
/// These set an argument or its answer apart from the other, as in `preferred_time` and `granted_minutes`.
static QUALIFIERS: WordList =
    WordList::new("new preferred requested desired target granted actual applied effective approved final confirmed");
static GRANTS: WordList = WordList::new("scheduled booked granted");
static ADJUSTED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)\b(?:set|moved|changed|adjusted|capped|limited|reduced|rounded) (?:to|at) (.{1,24})")
});
static TIME_ZONES: WordList =
    WordList::new("et est edt ct cst cdt mt mst mdt pt pst pdt cet cest bst ist local eastern pacific central");

pub(super) fn check(reply: &Reply<'_>) -> Option<Finding> {
    for claim in reply.reports() {
        let subjects = reply.subjects_of(claim);
        for write in reply.compared() {
            let is_subject = subjects.iter().any(|subject| subject.place == write.place);
            let mut details = claim.details.iter().filter(|detail| tells_of_write(reply, claim, detail, is_subject));
            let why = overridden(reply, claim, write)
                .or_else(|| details.find_map(|detail| replaced(reply, claim, detail, write)));
            if let Some(why) = why {
                return Some(reply.contradicted(claim, &format!("{} {why}", write.action.call), &[write]));
            }
        }
    }
    None
}

/// Whether `detail` is given as a value of a write, and is not passed on from a lookup.
fn tells_of_write(reply: &Reply<'_>, claim: &Claim, detail: &Detail, is_subject: bool) -> bool {
    if claim.force() > Some(Force::State) || claim.continues {
        return is_subject;
    }
    let has_now = words(&claim.quote).iter().any(|word| word == "now");
    let is_news = !reply.facts.was_looked_up(&detail.value);
    let is_only_write = reply.just_done().count() == 1;
    // The one date, time or address in a reply is that of the write, even if a lookup offered it.
    let is_only_one = matches!(detail.value, Value::Time { .. } | Value::Masked { .. })
        && reply.said.values.iter().filter(|value| value.is_same_sort(&detail.value)).count() == 1
        && !reply.claims.iter().any(|other| other.admits() || other.stance == Stance::Caveat);
    let is_news = is_news
        || is_only_one
        || reply
            .just_done()
            .any(|write| write.contents().settings.iter().any(|field| is_alternative(reply, detail, field)))
        || reply.just_done().any(|write| is_named_for(write, detail));
    (is_subject || is_only_write)
        && (has_now
            || is_news
                && (is_subject
                    || reply.request.has_value(&detail.value)
                    || !detail.value.is_number()
                    || reply.facts.was_looked_up(&detail.value)))
}

/// What `write` has in place of `detail`, if it contradicts that.
fn replaced(reply: &Reply<'_>, claim: &Claim, detail: &Detail, write: &Write<'_>) -> Option<String> {
    let said = &detail.value;
    // In "from 2 to 3 pm" the second time is an end, which a write may give as a duration.
    let is_a_move = claim
        .verb
        .iter()
        .chain(&write.name.verbs)
        .any(|verb| verb.is_in(Family::Change) && !verb.is_in(Family::Create));
    let is_an_end =
        matches!(said, Value::Time { .. }) && matches!(&*detail.before, "to" | "until" | "till") && !is_a_move;
    if is_an_end || reply.was_written(said) || is_derived(reply, detail) {
        return None;
    }
    let is_of_a_target = is_of_a_target(reply, detail);
    let contents = write.contents();
    // Where the agent passed no such value, the tool chose one.
    let is_left_to_the_tool =
        !said.is_number() && !contents.settings.iter().any(|field| field.value.is_same_sort(said));
    let is_chosen = |field: &&Field| match said {
        Value::Masked { .. } => true,
        Value::Id(_) => false,
        _ => {
            said.is_money()
                || is_left_to_the_tool && !STAMPS.has_any(words(&field.key).first()) && !field.key.is_empty()
        }
    };
    let candidates = contents.settings.iter().chain(contents.answers.iter().filter(is_chosen));
    let mut rivals = candidates.filter(|field| is_rival(reply, detail, field, write));

    let is_weak = matches!(said, Value::Id(_) | Value::Choice { .. })
        || claim.force() == Some(Force::State)
            && said.is_number()
            && !is_named_for(write, detail)
            && !contents.settings.iter().any(|field| is_alternative(reply, detail, field));
    if let Some(rival) = rivals.clone().find(|field| !is_said(reply, field))
        && !(is_weak && is_of_a_target)
    {
        let key = if rival.key.is_empty() { String::new() } else { format!(" for `{}`", rival.key) };
        return Some(format!("has {}{key}, not {}", quote(&rival.text), detail.text));
    }
    // "I cancelled A-1 and A-2" names one more of the things that the write was given.
    let is_target =
        |field: &Field| matches!(field.value, Value::Id(_)) && contents.has_target(&field.text.to_lowercase());
    let is_item = claim.continues && claim.details.len() == 1 && claim.topic.len() <= 4;
    let is_listed = claim.force() > Some(Force::Past) || is_item;
    (is_listed && rivals.any(is_target) && !is_of_a_target)
        .then(|| format!("is not for {}, and no other write that succeeded is", detail.text))
}

/// Whether a lookup offered the two as alternatives, as it does the slots of a day or the tiers of a plan.
fn is_alternative(reply: &Reply<'_>, detail: &Detail, field: &Field) -> bool {
    let has = |options: &[Value], wanted: &Value| options.iter().any(|option| option.agrees(wanted));
    let is_in_digits = !detail.text.starts_with(char::is_alphabetic);
    is_in_digits
        && reply.facts.alternatives().iter().any(|options| has(options, &detail.value) && has(options, &field.value))
}

/// Whether a figure stands beside a noun of the tool's name, as in "an allowance of $80" after `set_allowance`.
fn is_named_for(write: &Write<'_>, detail: &Detail) -> bool {
    detail.value.is_number() && write.name.nouns().last().is_some_and(|noun| detail.near.contains(noun))
}

/// Whether a lookup gave `detail` as a property of something that was written to.
fn is_of_a_target(reply: &Reply<'_>, detail: &Detail) -> bool {
    let touched = reply.just_done().flat_map(|done| reply.facts.listings().touched_by(done));
    let mut fields = touched.flat_map(|(listing, entry)| &listing.entries[entry].fields);
    fields.any(|(_, text)| values_in(text).any(|value| value.agrees(&detail.value)) || has_phrase(text, &detail.text))
}

fn is_rival(reply: &Reply<'_>, detail: &Detail, field: &Field, write: &Write<'_>) -> bool {
    if !field.value.is_same_sort(&detail.value) {
        return false;
    }
    match (&detail.value, &field.value) {
        (Value::Number { .. }, _) if is_alternative(reply, detail, field) => true,
        (said, _) if said.is_money() => is_rival_sum(detail, field, write),
        (Value::Number { .. }, _) => is_rival_figure(reply, detail, field, write),
        (Value::Time { minutes: said, .. }, Value::Time { minutes, is_utc, .. }) => {
            // The same moment has another hour in another time zone.
            let said_words = words(&reply.said.text);
            let names_a_zone = TIME_ZONES.has_any(&said_words)
                || said_words.windows(2).any(|pair| pair[1] == "time" && pair[0] != "same");
            let may_be_converted = *is_utc && !said_words.iter().any(|word| word == "utc") || names_a_zone;
            let is_whole_day = matches!(minutes, 0 | 1439);
            !(is_whole_day || may_be_converted && said % 30 == minutes % 30 && said.abs_diff(*minutes) != 720)
        }
        (said, _) if said.is_weekday() => {
            let is_said = |date: &Value| matches!(date, Value::Date { .. }) && reply.said.has(date);
            !values_in(&field.text).any(|value| is_said(&value))
        }
        (Value::Choice { .. }, _) => words(&field.text).len() <= 4,
        _ => true,
    }
}

fn is_rival_sum(detail: &Detail, field: &Field, write: &Write<'_>) -> bool {
    let key = words(&field.key);
    let is_asked = write.contents().settings.iter().any(|setting| setting.value == field.value);
    let is_the_answer =
        key.last().is_some_and(|last| key.len() == 1 && (last == "amount" || last == "total") || last == "price")
            && write.result().is_some_and(|result| result.get(&field.key).is_some());
    let is_balance = key.iter().any(|word| word == "balance") || detail.near.iter().any(|word| word == "balanc");
    let is_sum = field.value.is_money()
        || MONEY_KEYS.has_any(key.last())
        || MONEY_KEYS.has_any(key.first()) && key[0] != "total" && !ID_KEYS.has_any(key.last());
    (is_asked && is_sum || is_the_answer) && !is_balance
}

fn is_rival_figure(reply: &Reply<'_>, detail: &Detail, field: &Field, write: &Write<'_>) -> bool {
    let Value::Number { size, unit } = detail.value else { return false };
    let is_vague = matches!(&*detail.text.to_lowercase(), "one" | "a" | "an");
    let figures = write.contents().settings.iter().filter(|other| other.text.parse::<f64>().is_ok()).count();
    let is_one_of_many = figures > 1 && !detail.text.starts_with(|first: char| first.is_ascii_digit());
    if is_vague || is_one_of_many || field.text.parse::<f64>().is_err() || ID_KEYS.has(&field.key) {
        return false;
    }
    if content_stems(&field.key).any(|word| detail.near.iter().any(|near| *near == word || is_short_for(near, &word))) {
        return true;
    }
    if field.key == "amount"
        && detail
            .near
            .last()
            .into_iter()
            .chain(detail.near.iter().rev().nth(1))
            .any(|unit| write.contents().targets.iter().any(|(_, target)| stem(target) == *unit))
    {
        return true;
    }
    if QUANTITY_KEYS.has_any(words(&field.key)) && write.name.nouns().any(|noun| detail.near.contains(noun)) {
        return true;
    }
    let touched = reply.facts.listings().touched_by(write);
    let is_listed = touched
        .iter()
        .any(|(listing, entry)| listing.entries[*entry].unique.iter().any(|(_, value)| *value == field.text));
    let is_id = ID_KEYS.has_any(words(&field.key).last()) || is_listed && field.text.len() >= 4;
    let has_time = write.contents().settings.iter().any(|field| matches!(field.value, Value::Time { .. }));
    let may_be_an_hour = has_time && unit == Unit::None && size <= 24.0;
    let is_setting = matches!(&*detail.before, "to" | "at") || unit == Unit::Percent;
    // A figure that the user gave for something else is no stand-in for this one.
    let is_wanted = reply.request.has_value(&detail.value)
        && !reply.request.has_value(&field.value)
        && !matches!(unit, Unit::Period(_));
    let is_in_digits = detail.text.starts_with(|first: char| first.is_ascii_digit());
    !is_id && !may_be_an_hour && is_in_digits && (is_setting || is_wanted)
}

fn is_said(reply: &Reply<'_>, field: &Field) -> bool {
    let is_date = matches!(field.value, Value::Date { .. }) || field.value.is_weekday();
    let has_relative_day =
        ["today", "tomorrow", "tonight", "yesterday"].iter().any(|day| reply.said.text.contains(day));
    is_date && has_relative_day || reply.said.has(&field.value)
}

/// Whether a number is the count or the sum of what was written, or the difference from an earlier value.
fn is_derived(reply: &Reply<'_>, detail: &Detail) -> bool {
    let Value::Number { size, unit } = detail.value else { return false };
    let mut totals = BTreeMap::<(bool, &str), (f64, f64)>::new();
    let settings = reply.just_done().flat_map(|write| &write.contents().settings).map(|field| (true, field));
    let answers = reply.just_done().flat_map(|write| &write.contents().answers);
    // The figures in one message are different things, and have no sum.
    let answers =
        answers.filter(|field| !field.key.is_empty() || reply.just_done().count() > 1).map(|field| (false, field));
    for (is_argument, field) in settings.chain(answers) {
        let (count, sum) = totals.entry((is_argument, &field.key)).or_default();
        *count += 1.0;
        if let Value::Number { size, .. } = field.value {
            *sum += size;
        }
    }
    let is_total = |&(count, sum): &(f64, f64)| {
        unit == Unit::None && count == size || detail.value.agrees(&Value::Number { size: sum, unit: Unit::None })
    };
    let is_a_difference = matches!(&*detail.before, "by" | "extra" | "additional" | "saving" | "saves");
    let is_written_as_one = reply
        .just_done()
        .any(|write| write.contents().settings.iter().any(|field| is_alternative(reply, detail, field)));
    totals.values().any(is_total) || is_a_difference && !is_written_as_one
}

/// The call asked for one value, its result has another, and the claim gives the one that was asked for.
fn overridden(reply: &Reply<'_>, claim: &Claim, write: &Write<'_>) -> Option<String> {
    let (args, result) = (write.action.args()?, write.result()?);
    if let Some(message) = result.as_str() {
        return adjusted(reply, claim, write, message);
    }
    let answers = result.members().flat_map(|(key, value)| [(key, value)].into_iter().chain(value.members()));
    for (key, actual) in answers {
        let is_its_answer = |name: &str, asked: &Json| is_same_field(name, key) || is_granted_for(key, actual, asked);
        let Some((_, asked)) = args.members().find(|(name, asked)| is_its_answer(name, asked)) else { continue };
        let came_true = || {
            let mut answers = reply.done().filter_map(|other| other.result()?.get(key));
            answers.any(|value| alike(value, asked))
        };
        if differs(asked, actual) && gives(&claim.text, asked) && !gives(&reply.said.text, actual) && !came_true() {
            return Some(format!("returned {} for `{key}`, not {}", actual.brief(), asked.brief()));
        }
    }
    None
}

/// The same, where the result is a message such as "Notice applies, end date set to 2025-04-30".
fn adjusted(reply: &Reply<'_>, claim: &Claim, write: &Write<'_>, message: &str) -> Option<String> {
    let actual = ADJUSTED.captures(message).and_then(|found| details(&found[1]).into_iter().next())?;
    let is_asked = |said: &Value| write.contents().settings.iter().any(|field| field.value.agrees(said));
    let is_refused = |said: &Value| is_asked(said) && !values_in(message).any(|value| value.agrees(said));
    let said = claim.details.iter().find(|said| said.value.is_same_sort(&actual.value) && is_refused(&said.value))?;
    (!reply.said.has(&actual.value) && !is_asked(&actual.value))
        .then(|| format!("returned {}, not {}", actual.text, said.text))
}

/// `endsAt` answers `ends_at`, and `time` answers `preferred_time`.
fn is_same_field(argument: &str, answer: &str) -> bool {
    let bare = |key: &str| words(key).into_iter().filter(|word| !QUALIFIERS.has(word)).collect::<Vec<_>>();
    let is_a_wish =
        words(argument).first().is_some_and(|first| matches!(&**first, "preferred" | "requested" | "desired"));
    let is_alike = bare(argument) == bare(answer)
        || is_a_wish && bare(answer).ends_with(&bare(argument)) && !STAMPS.has_any(words(answer).first());
    is_alike && !bare(argument).is_empty() && !answer.to_lowercase().contains("request")
}

/// `scheduled: 2025-07-17` answers whichever argument is a date.
fn is_granted_for(key: &str, answer: &Json, asked: &Json) -> bool {
    let is_date = |json: &Json| matches!(values_in(&json.to_text()).next(), Some(Value::Date { .. }));
    GRANTS.has_any(words(key).first()) && is_date(answer) && is_date(asked)
}

/// Whether an answer is another value than the argument, and not the same one respelt.
fn differs(asked: &Json, actual: &Json) -> bool {
    let is_scalar = |value: &Json| matches!(value, Json::String(_) | Json::Number(_));
    let (one, other) = (asked.to_text(), actual.to_text());
    let has_figures = values_in(&one).any(|value| !matches!(value, Value::Choice { .. }));
    let has_same_figures = values_in(&one).all(|one| values_in(&other).any(|other| one.agrees(&other)));
    let is_in_cents = asked
        .to_number()
        .zip(actual.to_number())
        .is_some_and(|(one, other)| (one.to_f64() * 100.0 - other.to_f64()).abs() < 0.5);
    let is_reworded = asked.to_number().is_none() && (has_phrase(&one, &other) || has_phrase(&other, &one));
    is_scalar(asked) && is_scalar(actual) && !(has_figures && has_same_figures) && !is_in_cents && !is_reworded
}

/// Whether `text` gives `value`. Of a date with a time, the time is what tells.
fn gives(text: &str, value: &Json) -> bool {
    let spelt = value.to_text();
    let is_moment = |value: &Value| matches!(value, Value::Time { .. } | Value::Date { .. });
    let telling = values_in(&spelt).filter(|own| is_moment(own) || matches!(value, Json::Number(_))).last();
    match telling {
        Some(telling) => values_in(text).any(|said| telling.agrees(&said)),
        None => has_phrase(text, &spelt),
    }
}
