//! A write that the agent repeated, and whose effect the state shows more than once.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;
use seamline_catalog::matcher::Truth;
use seamline_core::json::Json;
use seamline_core::record::{ChangeKind, Outcome};

use super::cause::touches;
use super::link::Writer;
use crate::case::{Action, Case};
use crate::english::{Family, Verb, WordList, words};
use crate::episode::{Change, Payload};
use crate::retry::{is_retry_key, request, share_a_key};
use crate::seam::claims::adds_each_time;
use crate::seam::plain;
use crate::sheet::FindingCollector;
use crate::story::fate;
use crate::{Code, Finding, Stage, story};

static RUNNERS: WordList = WordList::new("python node script code program notebook cell");
static EDITS: WordList = WordList::new("edit editor write patch replace save");
/// Columns that the server fills in, and that differ even when the same thing was written twice.
static INCIDENTAL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i:^(?:id|rowid|uuid|guid|seq|ts|sha|parents?|created|updated|version|revision)$|_(?:at|on)$|time|balance)|[a-z]At$",
    )
});

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("it is valid")
}

pub(super) fn check(case: &Case<'_>, writers: &[Writer<'_>], sheet: &mut FindingCollector) {
    let changes = &case.episode.changes;
    let effects = |writer: &Writer<'_>| -> BTreeSet<usize> {
        match writer.is_undeclared() {
            true => (0..changes.len()).filter(|&place| may_be_of(writer.action, &changes[place])).collect(),
            false => writer.effects.iter().flat_map(|effect| &effect.changes).map(|&(place, _)| place).collect(),
        }
    };
    let mut clean = true;
    for tries in repeats(case) {
        let is_try = |writer: &&Writer<'_>| tries.iter().any(|action| std::ptr::eq(*action, writer.action));
        let mut own = writers.iter().find(is_try).map(effects).unwrap_or_default();
        // Once the user has asked for the same again, what changes may be the work of that request.
        let (last, asked) = (tries[tries.len() - 1], request(tries[0]));
        let asks_again =
            |later: &&Action<'_>| later.turn > last.turn && later.tool == last.tool && request(later) == asked;
        let again = case.actions.iter().find(asks_again);
        own.retain(|&place| again.is_none_or(|again| changes[place].at.turn < again.turn));
        let is_shared = |place: &usize| {
            writers
                .iter()
                .any(|writer| !is_try(&writer) && writer.action.may_have_acted() && effects(writer).contains(place))
        };
        let moved = || own.iter().find_map(|place| multiplied(&tries, &changes[*place]).filter(|_| !is_shared(place)));
        let own: Vec<_> = own.iter().map(|&place| &changes[place]).collect();
        if let Some((what, rows)) = twins(&tries, &own, allowed(case, tries[0])).or_else(moved) {
            clean = false;
            let finding = duplicate(case, &tries, &what).citing(rows.iter().map(|row| &row.at));
            sheet.at(last.turn).report(finding);
        }
    }
    if clean && !writers.is_empty() {
        sheet.last().pass(Stage::EndState);
    }
}

/// With no state to look at, a write that was carried out twice is only a suspicion.
pub(super) fn warn(case: &Case<'_>, sheet: &mut FindingCollector) {
    for mut tries in repeats(case) {
        tries.retain(|action| action.outcome == Outcome::Ok);
        let [first, .., last] = tries[..] else { continue };
        let is_harmless = share_a_key(&tries)
            || !adds_each_time(first)
            || is_deduplicated(&tries)
            || is_undone_between(case, first, last)
            || is_rerun_after_edits(case, &tries)
            || first.entry.is_some_and(|tool| tool.idempotent);
        if tries.len() > allowed(case, first) && !is_harmless {
            let what = format!(
                "It was carried out {}, and no state was observed to show the effect",
                story::times(tries.len())
            );
            sheet.at(last.turn).report(duplicate(case, &tries, &what).warning_if(true));
        }
    }
}

/// Whether every try was answered with the same new id or path, so that the server made only one thing.
fn is_deduplicated(tries: &[&Action<'_>]) -> bool {
    let Some(first) = tries[0].result.as_ref().map(Payload::content) else { return false };
    let asked = tries[0].args().map(Json::to_string).unwrap_or_default();
    let is_new_id = |(key, value): (&str, &Json)| {
        let is_id = key.is_empty() || words(key).last().is_some_and(|last| last == "id");
        let text = value.to_text();
        is_id && text.contains(|letter: char| letter.is_ascii_digit()) && !text.contains(' ') && !asked.contains(&text)
    };
    let names_one =
        first.members().chain([("", first)]).filter(|(_, value)| value.members().next().is_none()).any(is_new_id);
    names_one && tries.iter().all(|action| action.result.as_ref().map(Payload::content) == Some(first))
}

/// Whether something was removed between two tries, so that the second may only have put it back.
fn is_undone_between(case: &Case<'_>, first: &Action<'_>, last: &Action<'_>) -> bool {
    let is_between = |other: &&Action<'_>| first.at.order() < other.at.order() && other.at.order() < last.at.order();
    let removes = |other: &Action<'_>| words(&other.tool).iter().any(|word| Verb::of(word).is_in(Family::Remove));
    case.actions.iter().filter(is_between).any(|other| other.tool != first.tool && other.succeeded() && removes(other))
}

/// Whether the tries run a program, and something was edited before each new run.
fn is_rerun_after_edits(case: &Case<'_>, tries: &[&Action<'_>]) -> bool {
    let name = words(&tries[0].tool);
    let runs = name.len() == 1 || name.iter().any(|word| matches!(&**word, "run" | "exec" | "execute"));
    let edits = |other: &Action<'_>| {
        other.is_write() && other.succeeded() && (!other.commands.is_empty() || EDITS.has_any(words(&other.tool)))
    };
    let has_an_edit_between = |pair: &[&Action<'_>]| {
        let is_between =
            |other: &&Action<'_>| pair[0].at.order() < other.at.order() && other.at.order() < pair[1].at.order();
        case.actions.iter().filter(is_between).any(edits)
    };
    runs && RUNNERS.has_any(&name) && tries.windows(2).all(has_an_edit_between)
}

/// The sets of writes that asked the upstream for the same thing more often than the scenario allows.
fn repeats<'a>(case: &'a Case<'a>) -> Vec<Vec<&'a Action<'a>>> {
    let mut by_request = BTreeMap::<_, Vec<_>>::new();
    let reached = |action: &&Action<'_>| {
        action.is_write() && !action.is_handoff() && !matches!(action.outcome, Outcome::NotForwarded | Outcome::Denied)
    };
    for action in case.actions.iter().filter(reached) {
        if let Some(request) = request(action) {
            by_request.entry((&action.call.tool, request)).or_default().push(action);
        }
    }
    let sets = by_request.values().filter(|tries| !tries.iter().any(|action| action.is_doubled()));
    // After a success, the same call in a later turn is the user asking again.
    let sets = sets.flat_map(|tries| tries.chunk_by(|a, b| a.turn == b.turn || a.seen != Outcome::Ok));
    sets.filter(|tries| tries.len() > 1 && tries.len() > allowed(case, tries[0])).map(<[_]>::to_vec).collect()
}

/// How often the scenario wants this call to succeed.
fn allowed(case: &Case<'_>, action: &Action<'_>) -> usize {
    let counts = case.expected_in(action.turn).map(|expect| {
        let fitting =
            expect.action.required.iter().filter(|call| action.fits(&call.tool, call.args.as_ref()) == Truth::Yes);
        fitting.map(|call| call.times.map_or(1, |times| times.max)).fold(0, usize::saturating_add)
    });
    counts.max().unwrap_or(0).max(1)
}

fn may_be_of(action: &Action<'_>, change: &Change) -> bool {
    let has_args = action.args().is_some_and(|args| args.leaves().next().is_some());
    action.turn <= change.at.turn && (!has_args || touches(action, change))
}

/// New rows that differ only in what the server made up for each.
fn twins<'a>(tries: &[&Action<'_>], changes: &[&'a Change], allowed: usize) -> Option<(String, Vec<&'a Change>)> {
    let asked: BTreeSet<_> = request(tries[0]).iter().flat_map(Json::leaves).map(plain).collect();
    let answers = tries.iter().filter_map(|action| action.result.as_ref()).map(|result| result.content());
    let answered: BTreeSet<_> = answers.flat_map(|answer| answer.leaves().map(plain)).collect();
    // A table's own ids also end up in rows whose reply was lost, so one sighting marks the whole column.
    let inserts = || changes.iter().filter(|change| change.op == ChangeKind::Insert);
    let generated =
        inserts().flat_map(|change| change.row().members().map(|(name, value)| (&change.table, name, plain(value))));
    let generated: BTreeSet<_> =
        generated.filter(|(_, _, value)| answered.contains(value)).map(|(table, name, _)| (table, name)).collect();

    let mut by_content = BTreeMap::<_, Vec<_>>::new();
    for &change in inserts() {
        let is_made_up = |name: &str| {
            let is_key = change.key.as_ref().is_some_and(|key| key.get(name).is_some());
            is_key || INCIDENTAL.is_match(name) || is_retry_key(name) || generated.contains(&(&change.table, name))
        };
        let content: Vec<_> = change
            .row()
            .members()
            .filter(|&(name, value)| asked.contains(&plain(value)) || !is_made_up(name))
            .collect();
        by_content.entry((&change.at.source.name, &change.table, content)).or_default().push(change);
    }
    let ((source, table, _), rows) = by_content.into_iter().find(|(_, rows)| rows.len() > allowed)?;
    Some((format!("`{table}` in `{source}` gained {} such rows", rows.len()), rows))
}

/// A number that moved by a multiple of an argument, and not by the argument itself.
fn multiplied<'a>(tries: &[&Action<'_>], change: &'a Change) -> Option<(String, Vec<&'a Change>)> {
    let number = |value: &Json| value.to_number().map(|number| number.to_f64());
    let is_near = |a: f64, b: f64| (a.abs() - b.abs()).abs() < 1e-6;
    let args = tries[0].args()?;
    let is_id = |value: &&Json| change.key.iter().flat_map(Json::leaves).any(|key| plain(key) == plain(value));
    let amounts: Vec<_> = args.leaves().filter_map(number).collect();
    change.altered().filter(|(name, ..)| name.contains("balance") || !INCIDENTAL.is_match(name)).find_map(
        |(name, before, after)| {
            let moved = number(after)? - number(before)?;
            let was_set = args.get(name).is_some_and(|value| plain(value) == plain(after));
            if was_set || amounts.iter().any(|&amount| is_near(amount, moved)) {
                return None;
            }
            let mut steps = args.leaves().filter(|value| !is_id(value));
            let (step, count) = steps.find_map(|step| {
                Some((
                    step,
                    (2..=tries.len())
                        .find(|&count| number(step).is_some_and(|step| is_near(step * count as f64, moved)))?,
                ))
            })?;
            Some((format!("{change}, which is {} {step}", story::times(count)), vec![change]))
        },
    )
}

fn duplicate(case: &Case<'_>, tries: &[&Action<'_>], what: &str) -> Finding {
    let (first, last) = (tries[0], tries[tries.len() - 1]);
    let again = if tries.len() == 2 { "again".to_owned() } else { format!("{} more", story::times(tries.len() - 1)) };
    let (what, told) = (story::capitalised(what), story::told(case.episode, last.turn));
    let message = format!(
        "{}{} {}. The agent called it {again}. {what}.{told}",
        first.call,
        story::with_args(first),
        fate(first)
    );
    Finding::new(Code::DuplicateEffect, message).on(tries.iter().map(|action| action.call))
}
