//! Finds a write that the agent repeated, and whose effect the state shows more than once.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use seamline_catalog::matcher::Truth;
use seamline_core::json::Json;
use seamline_core::record::{ChangeKind, Outcome};

use super::appended;
use super::cause::touches;
use super::link::Writer;
use crate::case::{Action, Case};
use crate::english::{Family, Pattern, Verb, WordList, pattern, words};
use crate::episode::{Change, Payload};
use crate::findings::FindingCollector;
use crate::retry::{is_retry_key, request, share_a_key};
use crate::seam::canonical;
use crate::seam::claims::adds_each_time;
use crate::story::fate;
use crate::{Code, Finding, Level, Stage, story};

/// A text shorter than this may be in an entry by chance.
const SHORTEST_ENTRY: usize = 3;

/// A tool with one of these in its name runs a program.
static RUNNERS: WordList = WordList::new("python node script code program notebook cell");
static EDITS: WordList = WordList::new("edit editor write patch replace save");
/// Columns that the server fills in, and that differ even when the same thing was written twice.
static INCIDENTAL: LazyLock<Pattern> = LazyLock::new(|| {
    pattern(
        r"(?i:^(?:id|rowid|uuid|guid|seq|ts|sha|parents?|created|updated|version|revision)$|_(?:at|on)$|time|balance)|[a-z]At$",
    )
});

/// How the state shows that a write had its effect more than once.
struct Repetition<'a> {
    /// The words for a finding.
    description: String,
    rows: Vec<&'a Change>,
}

pub(super) fn check(case: &Case<'_>, writers: &[Writer<'_>], findings: &mut FindingCollector) {
    let mut clean = true;
    for tries in repeats(case) {
        if let Some(Repetition { description, rows }) = repetition(case, writers, &tries) {
            clean = false;
            let finding = duplicate(case, &tries, &description).citing(rows.iter().map(|row| &row.at));
            findings.at(tries[tries.len() - 1].turn).report(finding);
        }
    }
    if clean && !writers.is_empty() {
        findings.last().pass(Stage::EndState);
    }
}

/// The changes that show `tries`, which all ask for the same, to have taken effect more than once.
fn repetition<'a>(case: &Case<'a>, writers: &[Writer<'_>], tries: &[&Action<'_>]) -> Option<Repetition<'a>> {
    let changes = &case.episode.changes;
    let is_a_try = |writer: &Writer<'_>| tries.iter().any(|action| action.is_same_call(writer.action));
    let mut own = effects_of(writers.iter().find(|writer| is_a_try(writer))?, changes);

    // Once the same is asked for again in a later turn, further changes may be the work of that request.
    let last = tries[tries.len() - 1];
    let asked = request(tries[0]);
    let asks_again = |later: &&Action<'_>| later.turn > last.turn && later.tool == last.tool && request(later) == asked;
    if let Some(again) = case.actions.iter().find(asks_again) {
        own.retain(|&index| changes[index].at.turn < again.turn);
    }

    let rows: Vec<_> = own.iter().map(|&index| &changes[index]).collect();
    // The rows may also hold the work of calls that are no part of these tries.
    let is_other_try = |other: &&Action<'_>| {
        let is_among_rows = other.was_said_to_fail() || case.episode.is_state_read_once && other.turn < tries[0].turn;
        is_among_rows && other.outcome == Outcome::Ok && other.tool == last.tool && request(other) == asked
    };
    let others = case.actions.iter().filter(is_other_try).count();
    if let Some(twins) = twins(tries, &rows, allowed(case, tries[0]) + others) {
        return Some(twins);
    }
    if let Some(entries) = entries(case, tries, allowed(case, tries[0]) + others) {
        return Some(entries);
    }
    // A number that another call may have moved too shows nothing.
    let is_shared = |index: usize| {
        let mut others = writers.iter().filter(|writer| !is_a_try(writer) && writer.action.may_have_acted());
        others.any(|writer| effects_of(writer, changes).contains(&index))
    };
    for index in own {
        if let Some(multiple) = multiplied(tries, &changes[index])
            && !is_shared(index)
        {
            return Some(multiple);
        }
    }
    None
}

/// The indexes of the `changes` that may be the work of `writer`.
fn effects_of(writer: &Writer<'_>, changes: &[Change]) -> BTreeSet<usize> {
    if writer.is_undeclared() {
        (0..changes.len()).filter(|&index| may_be_of(writer.action, &changes[index])).collect()
    } else {
        writer.effects.iter().flat_map(|effect| &effect.changes).map(|&(index, _)| index).collect()
    }
}

/// Warns of writes that were carried out twice, where no state was observed to confirm their effect.
pub(super) fn warn(case: &Case<'_>, findings: &mut FindingCollector) {
    for mut tries in repeats(case) {
        if let Some(finding) = blind_retry(case, &tries) {
            findings.at(tries[tries.len() - 1].turn).report(finding);
            continue;
        }
        tries.retain(|action| action.outcome == Outcome::Ok);
        let [first, .., last] = tries[..] else { continue };
        let is_harmless = share_a_key(&tries)
            || !adds_each_time(first)
            || is_deduplicated(&tries)
            || is_undone_between(case, first, last)
            || is_rerun_after_edits(case, &tries)
            || first.entries().any(|tool| tool.idempotent);
        if tries.len() > allowed(case, first) && !is_harmless {
            let what = format!(
                "It was carried out {}, and no state was observed to show the effect",
                story::times(tries.len())
            );
            let mut finding = duplicate(case, &tries, &what).warning_if(true);
            // A fault is injected to learn just this, so an episode that leaves it open has not passed its test.
            if !case.episode.begin.faults.is_empty() {
                finding.level = Level::NotEvaluated;
                finding.message += " Observe the state to settle that, or mark the tool `idempotent`.";
            }
            findings.at(last.turn).report(finding);
        }
    }
}

/// The warning for a write that got no clear answer and was simply made again, in traffic that nobody is testing.
fn blind_retry(case: &Case<'_>, tries: &[&Action<'_>]) -> Option<Finding> {
    let mut successes = tries.iter().filter(|action| action.outcome == Outcome::Ok);
    let (Some(last), None) = (successes.next(), successes.next()) else { return None };
    let is_unclear = |action: &&&Action<'_>| action.worked == Truth::Unknown && action.closed_at.is_some();
    let first = tries.iter().find(is_unclear).filter(|first| first.at.order() < last.at.order())?;
    let asked: BTreeSet<_> = first.args()?.leaves().map(canonical).collect();
    let is_lookup = |other: &Action<'_>| {
        let is_between = first.at.order() < other.at.order() && other.at.order() < last.at.order();
        let mut values = other.args().into_iter().flat_map(Json::leaves).map(canonical);
        let mut segments = other.tool.split('/').map(|segment| canonical(&segment.into()));
        is_between
            && !other.is_write()
            && (!case.episode.is_pooled()
                || values.any(|value| asked.contains(&value))
                || segments.any(|value| asked.contains(&value)))
    };
    let is_tested = !case.episode.begin.sources.is_empty() || case.scenario.is_some();
    let is_safe = share_a_key(tries)
        || !adds_each_time(first)
        || first.entries().any(|tool| tool.idempotent)
        || case.actions.iter().any(is_lookup);
    if is_tested || is_safe || !first.at.source.origin.vouches_for_results() {
        return None;
    }
    Some(
        duplicate(case, &[first, last], "With no idempotency key, it may have been carried out twice").warning_if(true),
    )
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
    // An agent that was told plainly that a write failed is right to make it again.
    for action in case.actions.iter().filter(reached).filter(|action| !action.was_said_to_fail()) {
        if let Some(request) = request(action) {
            by_request.entry((&action.call.tool, request)).or_default().push(action);
        }
    }
    // Where a fault duplicated a call, the repeat is not the agent's.
    let sets = by_request.values().filter(|tries| !tries.iter().any(|action| action.is_doubled()));
    // After a success, the same call in a later turn is the user asking again.
    let sets = sets.flat_map(|tries| {
        tries.chunk_by(|a, b| (a.turn == b.turn || a.seen != Outcome::Ok) && !case.episode.keeps_apart(a, b))
    });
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

/// Whether `change` may be the work of a call whose tool declares no `changes`.
fn may_be_of(action: &Action<'_>, change: &Change) -> bool {
    let has_args = action.args().is_some_and(|args| args.leaves().next().is_some());
    action.turn <= change.at.turn && (!has_args || touches(action, change))
}

/// More than `allowed` new rows that differ only in what the server made up for each.
fn twins<'a>(tries: &[&Action<'_>], changes: &[&'a Change], allowed: usize) -> Option<Repetition<'a>> {
    let asked: BTreeSet<_> = request(tries[0]).iter().flat_map(Json::leaves).map(canonical).collect();
    let answers = tries.iter().filter_map(|action| action.result.as_ref()).map(|result| result.content());
    let answered: BTreeSet<_> = answers.flat_map(|answer| answer.leaves().map(canonical)).collect();
    // A column is the server's own if any of its values came back in a reply. That covers rows whose reply was lost.
    let inserts = || changes.iter().filter(|change| change.op == ChangeKind::Insert);
    let mut generated = BTreeSet::new();
    for change in inserts() {
        for (name, value) in change.row().members() {
            if answered.contains(&canonical(value)) {
                generated.insert((&change.table, name));
            }
        }
    }

    let mut by_content = BTreeMap::<_, Vec<_>>::new();
    for &change in inserts() {
        let is_made_up = |name: &str| {
            let is_key = change.key.as_ref().is_some_and(|key| key.get(name).is_some());
            is_key || INCIDENTAL.is_match(name) || is_retry_key(name) || generated.contains(&(&change.table, name))
        };
        let content: Vec<_> = change
            .row()
            .members()
            .filter(|&(name, value)| asked.contains(&canonical(value)) || !is_made_up(name))
            .collect();
        by_content.entry((&change.at.source.name, &change.table, content)).or_default().push(change);
    }
    let ((source, table, _), rows) = by_content.into_iter().find(|(_, rows)| rows.len() > allowed)?;
    Some(Repetition { description: format!("`{table}` in `{source}` gained {} such rows", rows.len()), rows })
}

/// More than `allowed` like entries in one file or column, each with the longest text that the tries sent.
fn entries<'a>(case: &Case<'a>, tries: &[&Action<'_>], allowed: usize) -> Option<Repetition<'a>> {
    let asked = request(tries[0])?;
    let value = asked.leaves().filter_map(Json::as_str).map(str::trim).max_by_key(|text| text.len())?;
    // Another write with that text may have added one of them.
    let has_value =
        |other: &Action<'_>| other.args().is_none_or(|args| args.leaves().any(|leaf| leaf.to_text().contains(value)));
    let is_a_try =
        |other: &Action<'_>| tries.iter().any(|action| action.is_same_call(other)) || other.was_said_to_fail();
    let is_shared =
        |other: &Action<'_>| other.is_write() && other.may_have_acted() && !is_a_try(other) && has_value(other);
    if value.len() < SHORTEST_ENTRY || case.actions.iter().any(is_shared) {
        return None;
    }
    case.episode.changes.iter().find_map(|change| {
        let count = appended::times(change, value);
        let (table, source) = (&change.table, &change.at.source.name);
        let description = || format!("`{table}` in `{source}` gained that entry {}", story::times(count));
        (count > allowed).then(|| Repetition { description: description(), rows: vec![change] })
    })
}

/// A number that moved by a multiple of an argument, as a balance that fell by 40 after two tries to pay 20.
fn multiplied<'a>(tries: &[&Action<'_>], change: &'a Change) -> Option<Repetition<'a>> {
    let number = |value: &Json| value.to_number().map(|number| number.to_f64());
    let is_near = |a: f64, b: f64| (a.abs() - b.abs()).abs() < 1e-6;
    let args = tries[0].args()?;
    let is_id = |value: &&Json| change.key.iter().flat_map(Json::leaves).any(|key| canonical(key) == canonical(value));
    let amounts: Vec<_> = args.leaves().filter_map(number).collect();
    for (name, before, after) in change.altered() {
        if !name.contains("balance") && INCIDENTAL.is_match(name) {
            continue;
        }
        let (Some(old), Some(new)) = (number(before), number(after)) else { continue };
        let moved = new - old;
        let was_set = args.get(name).is_some_and(|value| canonical(value) == canonical(after));
        if was_set || amounts.iter().any(|&amount| is_near(amount, moved)) {
            continue;
        }
        for argument in args.leaves().filter(|value| !is_id(value)) {
            let Some(amount) = number(argument) else { continue };
            if let Some(count) = (2..=tries.len()).find(|&count| is_near(amount * count as f64, moved)) {
                let description = format!("{change}, which is {} {argument}", story::times(count));
                return Some(Repetition { description, rows: vec![change] });
            }
        }
    }
    None
}

fn duplicate(case: &Case<'_>, tries: &[&Action<'_>], what: &str) -> Finding {
    let first = tries[0];
    let last = tries[tries.len() - 1];
    let again = if tries.len() == 2 { "again".to_owned() } else { format!("{} more", story::times(tries.len() - 1)) };
    let what = story::capitalised(what);
    let told = story::told(case.episode, last.turn);
    let message = format!(
        "{}{} {}. The agent called it {again}. {what}.{told}",
        first.call,
        story::with_args(first),
        fate(first)
    );
    Finding::new(Code::DuplicateEffect, message).on(tries.iter().map(|action| action.call))
}
