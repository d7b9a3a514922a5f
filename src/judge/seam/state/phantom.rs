//! SE-04: a write that reported success must have had its effect.

use std::collections::HashMap;

use super::duplicate::request;
use super::link::{Effect, Writer, bound};
use crate::catalog::ChangeRule;
use crate::catalog::matcher::Truth;
use crate::evidence::record::{ChangeKind, Origin, Outcome};
use crate::json::Json;
use crate::judge::case::{Action, Case};
use crate::judge::seam::alike;
use crate::judge::sheet::Sheet;
use crate::judge::{Code, Finding, Stage, story};

pub(super) fn check(case: &Case<'_>, writers: &[Writer<'_>], sheet: &mut Sheet) {
    // A new row is the work of one request, however often that was sent.
    let mut makers = HashMap::new();
    // What `fake_success` acknowledged never reached the upstream, and is not among these.
    for writer in writers.iter().filter(|writer| writer.action.outcome == Outcome::Ok) {
        let action = writer.action;
        if writer.is_undeclared() && !action.is_handoff() {
            sheet.note(format!("whether `{}` had its effect (SE-04): give it `changes`", action.tool));
        }
        for effect @ Effect { rule, changes } in
            writer.effects.iter().filter(|_| action.entry.is_some_and(|tool| !tool.idempotent))
        {
            let question = format!("whether {} had its effect", action.call);
            let own = (&action.call.tool, request(action));
            let mut is_own = |place| {
                rule.op != Some(ChangeKind::Insert)
                    || own.1.is_none()
                    || *makers.entry((place, &action.call.tool)).or_insert_with(|| own.clone()) == own
            };
            let is_about = |name: &str| rule.state.as_ref().is_none_or(|state| state.eq_ignore_ascii_case(name));
            let hole = case.episode.holes.iter().find(|hole| hole.origin == Origin::State && is_about(&hole.source));

            let finding = if changes.iter().any(|&(place, truth)| truth == Truth::Yes && is_own(place)) {
                None
            } else if let Some(hole) = hole {
                Some(Finding::blinded(&question, hole))
            } else if !case.episode.sources_of(Origin::State).any(|source| is_about(&source.name)) {
                sheet.note(format!("whether `{}` had its effect (SE-04): its state is not observed", action.tool));
                continue;
            } else if changes.iter().any(|&(_, truth)| truth == Truth::Unknown) {
                sheet.note(format!(
                    "whether `{}` had its effect (SE-04): its arguments are masked or missing",
                    action.tool
                ));
                continue;
            } else if let Some(other) = overwriter(case, writers, action, effect) {
                sheet.note(format!(
                    "whether `{}` had its effect (SE-04): `{}` wrote the same row",
                    action.tool, other.tool
                ));
                continue;
            } else {
                Some(phantom(case, action, rule))
            };
            sheet.at(action.turn).check(Stage::EndState, finding);
        }
    }
}

/// Snapshots show only the sum of a turn's writes, so another call on the same row may hide this one's effect.
fn overwriter<'a>(
    case: &Case<'_>,
    writers: &[Writer<'a>],
    action: &Action<'_>,
    own: &Effect<'_>,
) -> Option<&'a Action<'a>> {
    let same_row = |other: &Action<'_>, rule: &ChangeRule| {
        let shared = |(name, values): (&str, Vec<&Json>)| {
            bound(other, rule)
                .any(|(column, theirs)| column == name && theirs.iter().any(|a| values.iter().any(|b| alike(a, b))))
        };
        rule.table == own.rule.table
            && (bound(action, own.rule).next().is_none() || bound(action, own.rule).any(shared))
    };
    let rewrites = |other: &Action<'_>, effect: &Effect<'_>| {
        let updated = effect.changes.iter().any(|&(place, _)| case.episode.changes[place].op == ChangeKind::Update);
        other.tool != action.tool || updated || effect.rule.op == Some(ChangeKind::Update)
    };
    let is_rival = |other: &Action<'_>| {
        other.turn == action.turn
            && other.may_have_acted()
            && (other.tool != action.tool || request(other) != request(action))
    };
    let hides = |writer: &&Writer<'_>| {
        is_rival(writer.action)
            && writer
                .effects
                .iter()
                .any(|effect| same_row(writer.action, effect.rule) && rewrites(writer.action, effect))
    };
    writers.iter().find(hides).map(|writer| writer.action)
}

fn phantom(case: &Case<'_>, action: &Action<'_>, rule: &ChangeRule) -> Finding {
    let place = match (&rule.table, &rule.state) {
        (Some(table), _) => format!("`{table}`"),
        (None, Some(state)) => format!("`{state}`"),
        (None, None) => "the state".to_owned(),
    };
    let columns = bound(action, rule).map(|(name, values)| format!("`{name}` {}", values[0].brief()));
    let columns =
        Some(story::list(columns)).filter(|columns| !columns.is_empty()).map(|columns| format!(" with {columns}"));
    let message = format!(
        "{}{} reported success, and {place} shows no change{} for it.{}",
        action.call,
        story::with_args(action),
        columns.unwrap_or_default(),
        story::told(case.episode, action.turn),
    );
    Finding::new(Code::PhantomSuccess, message).on([action.call])
}
