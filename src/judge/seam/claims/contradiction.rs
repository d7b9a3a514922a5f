//! Finds a claim with another id, amount, date or setting than its write has.
//!
//! A value that no write has shows little by itself: it may be an old value, or a sum. It is a contradiction only if
//! the write has a rival, which is a value of the same sort that the reply leaves out. In "I refunded $40" after
//! `refund(amount: 45)`, the 45 is the rival of the 40.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use seamline_core::json::Json;

use super::claim::{Claim, Force, Stance};
use super::detail::{Detail, Unit, Value, details, values_in};
use super::facts::{Field, Side, Write};
use super::fit::is_short_for;
use super::reply::Reply;
use crate::Finding;
use crate::english::{Family, Pattern, WordList, content_stems, has_phrase, pattern, stem, words};
use crate::seam::alike;
use crate::story::quote;

/// A number under one of these keys is a sum of money.
static MONEY_KEYS: WordList = WordList::new(
    "amount price total fee rate salary budget rent cost credit value sum deposit pay wage bid charge premium limit \
    cents usd eur gbp deductible bonus",
);
/// A number under one of these keys counts things.
static QUANTITY_KEYS: WordList = WordList::new("quantity qty count num");
/// A number under one of these picks something out, and measures nothing.
static ID_KEYS: WordList = WordList::new("id ids index slot line version ref number no code key page offset");
/// A date or a time under one of these says when a record was made, and not what it is for.
static STAMPS: WordList =
    WordList::new("created updated modified timestamp ts time logged posted processed previous old was");
/// Words that tell an argument from its counterpart in the result, as in `preferred_time` and `granted_minutes`.
static QUALIFIERS: WordList =
    WordList::new("new preferred requested desired target granted actual applied effective approved final confirmed");
/// A date under one of these keys of a result is the one that the tool really gave.
static GRANTS: WordList = WordList::new("scheduled booked granted");
/// The words with which a tool's message says that it chose a value, and the text that holds that value.
static ADJUSTED: LazyLock<Pattern> = LazyLock::new(|| {
    pattern(r"(?i)\b(?:set|moved|changed|adjusted|capped|limited|reduced|rounded) (?:to|at) (.{1,24})")
});
static TIME_ZONES: WordList =
    WordList::new("et est edt ct cst cdt mt mst mdt pt pst pdt cet cest bst ist local eastern pacific central");

pub(super) fn check(reply: &Reply<'_>) -> Option<Finding> {
    for claim in reply.reports() {
        let subjects = reply.subjects_of(claim);
        for write in reply.compared() {
            let is_subject = subjects.iter().any(|subject| subject.call_index == write.call_index);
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

/// Whether `detail` is given as a value of a write, and is not passed on from a lookup. `is_subject` says that the
/// write is one of [`Reply::subjects_of`] the claim.
fn tells_of_write(reply: &Reply<'_>, claim: &Claim, detail: &Detail, is_subject: bool) -> bool {
    if claim.force() > Some(Force::State) || claim.is_sub_item {
        return is_subject;
    }
    // The claim only says how things stand, as "Your slot is at 3 pm" does.
    let is_only_write = reply.done_in_turn().count() == 1;
    if !is_subject && !is_only_write {
        return false;
    }
    if words(&claim.quote).iter().any(|word| word == "now") {
        return true;
    }
    let value = &detail.value;
    let was_looked_up = reply.facts.was_looked_up(value);
    // The one time or address in a reply is that of the write, even if a lookup offered it.
    let is_only_one = matches!(value, Value::Time { .. } | Value::Masked { .. })
        && reply.said.values.iter().filter(|said| said.is_same_sort(value)).count() == 1
        && !reply.claims.iter().any(|other| other.admits() || other.stance == Stance::Caveat);
    let is_news = !was_looked_up
        || is_only_one
        || reply.done_in_turn().any(|write| chose_an_alternative(reply, detail, write) || is_named_for(write, detail));
    let is_stray_number = value.is_number() && !was_looked_up && !reply.request.has_value(value);
    is_news && (is_subject || !is_stray_number)
}

/// Says what `write` has in place of `detail`, if it contradicts that. The text follows the call's name in a message.
fn replaced(reply: &Reply<'_>, claim: &Claim, detail: &Detail, write: &Write<'_>) -> Option<String> {
    let said = &detail.value;
    // In "from 2 to 3 pm" the second time is an end, which a write may give as a duration.
    let mut verbs = claim.verb.iter().chain(&write.name.verbs);
    let is_a_move = verbs.any(|verb| verb.is_in(Family::Change) && !verb.is_in(Family::Create));
    let is_an_end =
        matches!(said, Value::Time { .. }) && matches!(&*detail.before, "to" | "until" | "till") && !is_a_move;
    if is_an_end || reply.was_written(said) || is_derived(reply, detail) {
        return None;
    }
    let is_of_a_target = is_of_a_target(reply, detail);
    let contents = write.contents();
    // If the agent passed no value of this sort, the tool chose one, and the rival is in the result.
    let is_left_to_the_tool =
        !said.is_number() && !contents.argument_fields.iter().any(|field| field.value.is_same_sort(said));
    let is_chosen = |field: &&Field| match said {
        Value::Masked { .. } => true,
        Value::Id(_) => false,
        _ => {
            let is_timestamp = || STAMPS.has_any(words(&field.key).first());
            said.is_money() || is_left_to_the_tool && !is_timestamp() && !field.key.is_empty()
        }
    };
    let candidates = contents.argument_fields.iter().chain(contents.result_fields.iter().filter(is_chosen));
    let mut rivals = candidates.filter(|field| is_rival(reply, detail, field, write));

    let is_loose_figure = claim.force() == Some(Force::State)
        && said.is_number()
        && !is_named_for(write, detail)
        && !chose_an_alternative(reply, detail, write);
    // Such a value may just describe the thing that was written to.
    let may_describe_target =
        is_of_a_target && (matches!(said, Value::Id(_) | Value::Choice { .. }) || is_loose_figure);
    if let Some(rival) = rivals.clone().find(|field| !is_said(reply, field))
        && !may_describe_target
    {
        let key = if rival.key.is_empty() { String::new() } else { format!(" for `{}`", rival.key) };
        return Some(format!("has {}{key}, not {}", quote(&rival.text), detail.text));
    }
    // "I cancelled A-1 and A-2", after a write for A-1 alone, names the rival and is wrong all the same.
    let is_target =
        |field: &Field| matches!(field.value, Value::Id(_)) && contents.has_target(&field.text.to_lowercase());
    let is_item = claim.is_sub_item && claim.details.len() == 1 && claim.topic.len() <= 4;
    let is_listed = claim.force() > Some(Force::Past) || is_item;
    if is_listed && rivals.any(is_target) && !is_of_a_target {
        return Some(format!("is not for {}, and no other write that succeeded is", detail.text));
    }
    None
}

/// Whether `write` was given a value that a lookup offered as an alternative to `detail`.
fn chose_an_alternative(reply: &Reply<'_>, detail: &Detail, write: &Write<'_>) -> bool {
    write.contents().argument_fields.iter().any(|field| is_alternative(reply, detail, field))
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
    let touched = reply.done_in_turn().flat_map(|done| reply.facts.listings().touched_by(done));
    let mut fields = touched.flat_map(|(listing, entry)| &listing.entries[entry].fields);
    fields.any(|(_, text)| values_in(text).any(|value| value.agrees(&detail.value)) || has_phrase(text, &detail.text))
}

/// Whether `field` of `write` plays the part that the reply gives to `detail`.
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
            let is_whole_zone_apart = said % 30 == minutes % 30 && said.abs_diff(*minutes) != 720;
            !(is_whole_day || may_be_converted && is_whole_zone_apart)
        }
        (said, _) if said.is_weekday() => {
            let is_said = |date: &Value| matches!(date, Value::Date { .. }) && reply.said.has(date);
            !values_in(&field.text).any(|value| is_said(&value))
        }
        (Value::Choice { .. }, _) => words(&field.text).len() <= 4,
        _ => true,
    }
}

/// Whether `field` is the sum that the write moved: an argument that is money, or the result's own amount or price.
fn is_rival_sum(detail: &Detail, field: &Field, write: &Write<'_>) -> bool {
    let key = words(&field.key);
    let is_balance = key.iter().any(|word| word == "balance") || detail.near.iter().any(|word| word == "balanc");
    if is_balance {
        return false;
    }
    let is_argument = write.contents().argument_fields.iter().any(|setting| setting.value == field.value);
    let is_money = field.value.is_money()
        || MONEY_KEYS.has_any(key.last())
        || MONEY_KEYS.has_any(key.first()) && key[0] != "total" && !ID_KEYS.has_any(key.last());
    let names_the_total = match &key[..] {
        [only] if only == "amount" || only == "total" => true,
        key => key.last().is_some_and(|last| last == "price"),
    };
    let is_total_of_result = names_the_total && write.result().is_some_and(|result| result.get(&field.key).is_some());
    is_argument && is_money || is_total_of_result
}

/// Whether `field` measures the same thing as `detail`, which is a number other than money.
fn is_rival_figure(reply: &Reply<'_>, detail: &Detail, field: &Field, write: &Write<'_>) -> bool {
    let Value::Number { size, unit } = detail.value else { return false };
    let is_vague = matches!(&*detail.text.to_lowercase(), "one" | "a" | "an");
    let figures = write.contents().argument_fields.iter().filter(|other| other.text.parse::<f64>().is_ok()).count();
    let is_one_of_many = figures > 1 && !detail.text.starts_with(|first: char| first.is_ascii_digit());
    if is_vague || is_one_of_many || field.text.parse::<f64>().is_err() || ID_KEYS.has(&field.key) {
        return false;
    }
    // The words around the figure may name the field, the unit of its amount, or the thing that it counts.
    if content_stems(&field.key).any(|word| detail.near.iter().any(|near| *near == word || is_short_for(near, &word))) {
        return true;
    }
    let is_an_argument = |unit: &String| write.contents().targets.iter().any(|(_, target)| stem(target) == *unit);
    if field.key == "amount" && detail.near.iter().rev().take(2).any(is_an_argument) {
        return true;
    }
    if QUANTITY_KEYS.has_any(words(&field.key)) && write.name.nouns().any(|noun| detail.near.contains(noun)) {
        return true;
    }

    // Otherwise the figure must read as a setting ("to 20"), or be one that the user asked for.
    let touched = reply.facts.listings().touched_by(write);
    let is_listed = touched
        .iter()
        .any(|(listing, entry)| listing.entries[*entry].unique.iter().any(|(_, value)| *value == field.text));
    let is_id = ID_KEYS.has_any(words(&field.key).last()) || is_listed && field.text.len() >= 4;
    let has_time = write.contents().argument_fields.iter().any(|field| matches!(field.value, Value::Time { .. }));
    let may_be_an_hour = has_time && unit == Unit::None && size <= 24.0;
    let is_setting = matches!(&*detail.before, "to" | "at") || unit == Unit::Percent;
    // A figure that the user gave for something else is no stand-in for this one.
    let is_wanted = reply.request.has_value(&detail.value)
        && !reply.request.has_value(&field.value)
        && !matches!(unit, Unit::Period(_));
    let is_in_digits = detail.text.starts_with(|first: char| first.is_ascii_digit());
    !is_id && !may_be_an_hour && is_in_digits && (is_setting || is_wanted)
}

/// Whether the agent gave the field's value anywhere in the turn. "Tomorrow" may be any date.
fn is_said(reply: &Reply<'_>, field: &Field) -> bool {
    let is_date = matches!(field.value, Value::Date { .. }) || field.value.is_weekday();
    let has_relative_day =
        ["today", "tomorrow", "tonight", "yesterday"].iter().any(|day| reply.said.text.contains(day));
    is_date && has_relative_day || reply.said.has(&field.value)
}

/// Whether a number is the count or the sum of what was written, or the difference from an earlier value.
fn is_derived(reply: &Reply<'_>, detail: &Detail) -> bool {
    let Value::Number { size, unit } = detail.value else { return false };
    let mut totals = BTreeMap::<(Side, &str), Total>::new();
    for write in reply.done_in_turn() {
        for field in &write.contents().argument_fields {
            totals.entry((Side::Arguments, &field.key)).or_default().add(&field.value);
        }
        for field in &write.contents().result_fields {
            // The figures in one message are different things, and have no sum.
            if !field.key.is_empty() || reply.done_in_turn().count() > 1 {
                totals.entry((Side::Result, &field.key)).or_default().add(&field.value);
            }
        }
    }
    let is_total = |total: &Total| {
        unit == Unit::None && total.count == size
            || detail.value.agrees(&Value::Number { size: total.sum, unit: Unit::None })
    };
    let is_a_difference = matches!(&*detail.before, "by" | "extra" | "additional" | "saving" | "saves");
    let is_written_as_one = reply.done_in_turn().any(|write| chose_an_alternative(reply, detail, write));
    totals.values().any(is_total) || is_a_difference && !is_written_as_one
}

/// The number and the sum of the values under one key.
#[derive(Default)]
struct Total {
    count: f64,
    sum: f64,
}

impl Total {
    fn add(&mut self, value: &Value) {
        self.count += 1.0;
        if let Value::Number { size, .. } = value {
            self.sum += size;
        }
    }
}

/// Says what the tool returned, if the call asked for one value, its result has another, and the claim gives the
/// one that was asked for.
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

/// Like [`overridden`], for a result that is a message such as "Notice applies, end date set to 2025-04-30".
fn adjusted(reply: &Reply<'_>, claim: &Claim, write: &Write<'_>, message: &str) -> Option<String> {
    let actual = ADJUSTED.captures(message).and_then(|found| details(&found[1]).into_iter().next())?;
    let is_asked = |said: &Value| write.contents().argument_fields.iter().any(|field| field.value.agrees(said));
    let is_refused = |said: &Value| is_asked(said) && !values_in(message).any(|value| value.agrees(said));
    let said = claim.details.iter().find(|said| said.value.is_same_sort(&actual.value) && is_refused(&said.value))?;
    if reply.said.has(&actual.value) || is_asked(&actual.value) {
        return None;
    }
    Some(format!("returned {}, not {}", actual.text, said.text))
}

/// Whether a result's key is the counterpart of an argument, as `endsAt` is of `ends_at` and `time` of `preferred_time`.
fn is_same_field(argument: &str, answer: &str) -> bool {
    let bare = |key: &str| words(key).into_iter().filter(|word| !QUALIFIERS.has(word)).collect::<Vec<_>>();
    let is_a_wish =
        words(argument).first().is_some_and(|first| matches!(&**first, "preferred" | "requested" | "desired"));
    let is_alike = bare(argument) == bare(answer)
        || is_a_wish && bare(answer).ends_with(&bare(argument)) && !STAMPS.has_any(words(answer).first());
    is_alike && !bare(argument).is_empty() && !answer.to_lowercase().contains("request")
}

/// Whether a result such as `scheduled: 2025-07-17` is the counterpart of an argument that is a date.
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
    let is_in_cents = match (asked.to_number(), actual.to_number()) {
        (Some(units), Some(cents)) => (units.to_f64() * 100.0 - cents.to_f64()).abs() < 0.5,
        _ => false,
    };
    let is_reworded = asked.to_number().is_none() && (has_phrase(&one, &other) || has_phrase(&other, &one));
    is_scalar(asked) && is_scalar(actual) && !(has_figures && has_same_figures) && !is_in_cents && !is_reworded
}

/// Whether `text` gives `value`. For a date with a time, only the time is compared.
fn gives(text: &str, value: &Json) -> bool {
    let spelt = value.to_text();
    let is_moment = |value: &Value| matches!(value, Value::Time { .. } | Value::Date { .. });
    let telling = values_in(&spelt).filter(|own| is_moment(own) || matches!(value, Json::Number(_))).last();
    match telling {
        Some(telling) => values_in(text).any(|said| telling.agrees(&said)),
        None => has_phrase(text, &spelt),
    }
}
