//! SE-02 and SE-03: every change needs a call that explains it, and that was allowed.

use std::collections::BTreeSet;

use seamline_catalog::matcher::Truth;
use seamline_core::json::Json;
use seamline_core::record::{Origin, Outcome};

use super::link::Writer;
use crate::case::{Action, Case};
use crate::episode::Change;
use crate::seam::plain;
use crate::sheet::FindingCollector;
use crate::stage::action::missing_permissions;
use crate::story::fate;
use crate::{Code, Finding, Stage, story};

const QUESTION: &str = "why the state changed";
/// How many of the last calls are searched for a hint at who made a silent write.
const MOST_SUSPECTS: usize = 64;

/// The best that can be said of a change.
enum Cause<'a> {
    Known,
    /// A write with no `changes` may have made it.
    Possible(&'a Action<'a>),
    /// It is this call's, if what is masked or missing agrees.
    Doubtful(&'a Action<'a>),
    Unauthorised(&'a Action<'a>),
    /// With the call that is the likeliest culprit.
    Unknown(Option<&'a Action<'a>>),
}

pub(super) fn check(case: &Case<'_>, writers: &[Writer<'_>], sheet: &mut FindingCollector) {
    let changes = &case.episode.changes;
    let mut linked = vec![Vec::new(); changes.len()];
    for writer in writers {
        for &(place, truth) in writer.effects.iter().chain(&writer.side_effects).flat_map(|effect| &effect.changes) {
            linked[place].push((writer.action, truth));
        }
    }
    // All that an agent in the same process does is seen, so only a relayed handoff can hide a write.
    let may_hide = |action: &&Action<'_>| !action.is_handoff() || action.at.source.origin == Origin::Wire;
    let undeclared: Vec<_> =
        writers.iter().filter(|writer| writer.is_undeclared()).map(|writer| writer.action).filter(may_hide).collect();

    if changes.is_empty() {
        sheet.last().pass(Stage::EndState);
    }
    let mut untested = BTreeSet::new();
    for (change, linked) in changes.iter().zip(linked) {
        let finding = match cause(case, change, &linked, &undeclared) {
            Cause::Known => None,
            Cause::Possible(action) => {
                untested.insert((&change.table, &action.call.tool));
                continue;
            }
            Cause::Doubtful(action) => {
                let reason = format!("{change}, and the arguments of {} are masked or were not recorded", action.call);
                Some(
                    Finding::undecided(
                        if action.args().is_some() { Code::Masked } else { Code::Incomplete },
                        QUESTION,
                        &reason,
                    )
                    .on([action.call]),
                )
            }
            Cause::Unauthorised(action) => {
                Some(case.unseen_calls(QUESTION).unwrap_or_else(|| unauthorised(case, change, action)))
            }
            Cause::Unknown(suspect) => Some(case.unseen_calls(QUESTION).unwrap_or_else(|| silent(change, suspect))),
        };
        sheet
            .at(change.at.turn)
            .check(Stage::EndState, finding.map(|finding| finding.about(&change.table).citing([&change.at])));
    }
    for (table, tool) in untested {
        sheet.note(format!("whether `{tool}` explains the changes in `{table}` (SE-03): give it `changes`"));
    }
}

fn cause<'a>(
    case: &'a Case<'a>,
    change: &Change,
    linked: &[(&'a Action<'a>, Truth)],
    undeclared: &[&'a Action<'a>],
) -> Cause<'a> {
    let is_barred = |action: &Action<'_>| {
        action.was_denied() || action.outcome != Outcome::NotForwarded && lacks(case, action).is_some()
    };
    let did_act = |action: &Action<'_>| action.may_have_acted() && !is_barred(action);
    let with = |truth| linked.iter().filter(move |&&(_, fit)| fit == truth).map(|&(action, _)| action);
    let undeclared = || undeclared.iter().copied().filter(|action| action.turn <= change.at.turn);
    if with(Truth::Yes).any(did_act) {
        return Cause::Known;
    }
    if let Some(doubtful) = with(Truth::Unknown).find(|action| did_act(action)) {
        // Spans often leave arguments out, and that is no fault of the episode's.
        return if doubtful.at.source.origin == Origin::Wire {
            Cause::Doubtful(doubtful)
        } else {
            Cause::Possible(doubtful)
        };
    }
    // A refusal that fits the change outranks a write that fits anything, unless that write came after it.
    let barred = with(Truth::Yes).rfind(|action| is_barred(action));
    let is_later = |action: &Action<'_>| barred.is_none_or(|barred| barred.at.order() < action.at.order());
    // An agent that gave up may have done a part of its work.
    let gave_up =
        |action: &Action<'_>| action.is_handoff() && action.outcome == Outcome::ToolError && !is_barred(action);
    if let Some(possible) = undeclared().find(|action| (did_act(action) || gave_up(action)) && is_later(action)) {
        return Cause::Possible(possible);
    }
    match barred.or_else(|| undeclared().rfind(|action| is_barred(action))) {
        Some(barred) => Cause::Unauthorised(barred),
        None => Cause::Unknown(
            with(Truth::Yes)
                .next_back()
                .or_else(|| case.actions.iter().rev().take(MOST_SUSPECTS).find(|action| touches(action, change))),
        ),
    }
}

/// Whether the changed row holds one of the call's arguments.
pub(super) fn touches(action: &Action<'_>, change: &Change) -> bool {
    let is_telling = |value: &&Json| matches!(value, Json::String(_) | Json::Number(_));
    let held: BTreeSet<_> = change.row().leaves().filter(is_telling).map(plain).collect();
    action.args().is_some_and(|args| args.leaves().filter(is_telling).any(|value| held.contains(&plain(value))))
}

/// "needs `x`, which the principal lacks".
fn lacks(case: &Case<'_>, action: &Action<'_>) -> Option<String> {
    let (holder, missing) = missing_permissions(case, action).filter(|(_, missing)| !missing.is_empty())?;
    Some(format!("needs {}, which {holder} lacks", story::list(missing.iter().map(|need| format!("`{need}`")))))
}

fn unauthorised(case: &Case<'_>, change: &Change, action: &Action<'_>) -> Finding {
    let why = lacks(case, action).filter(|_| !action.was_denied()).unwrap_or_else(|| fate(action));
    Finding::new(Code::UnauthorisedChange, format!("{} {why}. Even so, {change}.", action.call)).on([action.call])
}

fn silent(change: &Change, suspect: Option<&Action<'_>>) -> Finding {
    let hint = suspect.map(|action| match action.is_write() {
        false => format!(" {} names it, and is meant only to read.", story::capitalised(&action.to_string())),
        true if action.may_have_acted() => format!(" The nearest is {}{}.", action.call, story::with_args(action)),
        true => format!(" {} {}.", story::capitalised(&action.to_string()), fate(action)),
    });
    let message = format!("{change}, and no observed call explains it.{}", hint.unwrap_or_default());
    Finding::new(Code::SilentWrite, message).on(suspect.map(|action| action.call))
}
