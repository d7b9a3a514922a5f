//! SE-04: a write that reported success must have had its effect.

use std::collections::HashMap;

use seamline_catalog::ChangeRule;
use seamline_catalog::matcher::Truth;
use seamline_core::json::Json;
use seamline_core::record::{ChangeKind, Origin, Outcome};

use super::link::{Link, Writer, bound};
use crate::case::{Action, Case};
use crate::retry::request;
use crate::seam::alike;
use crate::sheet::FindingCollector;
use crate::{Code, Finding, Stage, story};

pub(super) fn check(case: &Case<'_>, writers: &[Writer<'_>], sheet: &mut FindingCollector) {
    // A new row is the work of one request, however often that was sent.
    let mut makers = HashMap::new();
    // What `fake_success` acknowledged never reached the upstream, and is not among these.
    for writer in writers.iter().filter(|writer| writer.action.outcome == Outcome::Ok) {
        let (action, asked) = (writer.action, request(writer.action));
        let untested = |why: &str| format!("whether `{}` had its effect (SE-04): {why}", action.tool);
        if writer.is_undeclared() && action.is_write() && !action.is_handoff() {
            sheet.note(untested("give it `changes`"));
        }
        for effect in writer.effects.iter().filter(|_| action.entry.is_some_and(|tool| !tool.idempotent)) {
            let may_share = effect.rule.op != Some(ChangeKind::Insert) || asked.is_none();
            let mut is_own = |place| {
                may_share || *makers.entry((place, &action.call.tool)).or_insert_with(|| asked.clone()) == asked
            };
            if effect.changes.iter().any(|&(place, truth)| truth == Truth::Yes && is_own(place)) {
                sheet.at(action.turn).pass(Stage::EndState);
                continue;
            }
            match absence(case, writers, action, effect) {
                Absence::Found(finding) => sheet.at(action.turn).check(Stage::EndState, [finding]),
                Absence::Untestable(why) => sheet.note(untested(&why)),
            }
        }
    }
}

/// What it means that no change shows an effect.
enum Absence {
    Found(Finding),
    Untestable(String),
}

fn absence(case: &Case<'_>, writers: &[Writer<'_>], action: &Action<'_>, effect: &Link<'_>) -> Absence {
    let question = format!("whether {} had its effect", action.call);
    let is_about = |name: &str| effect.rule.state.as_ref().is_none_or(|state| state.eq_ignore_ascii_case(name));
    if let Some(hole) = case.episode.gaps.iter().find(|hole| hole.origin == Origin::State && is_about(&hole.source)) {
        return Absence::Found(Finding::blinded(&question, hole));
    }
    if !case.episode.sources_of(Origin::State).any(|source| is_about(&source.name)) {
        return Absence::Untestable("its state is not observed".to_owned());
    }
    if effect.changes.iter().any(|&(_, truth)| truth == Truth::Unknown) {
        return match action.args() {
            Some(_) => {
                Absence::Found(Finding::undecided(Code::Masked, &question, "a value is masked").on([action.call]))
            }
            None => Absence::Untestable("its arguments were not recorded".to_owned()),
        };
    }
    match overwriter(case, writers, action, effect) {
        Some(other) => Absence::Untestable(format!("`{}` wrote the same row", other.tool)),
        None => Absence::Found(phantom(case, action, effect.rule)),
    }
}

/// Snapshots show only the sum of a turn's writes, so another call on the same row may hide this one's effect.
fn overwriter<'a>(
    case: &Case<'_>,
    writers: &[Writer<'a>],
    action: &Action<'_>,
    own: &Link<'_>,
) -> Option<&'a Action<'a>> {
    let same_row = |other: &Action<'_>, rule: &ChangeRule| {
        let shared = |(name, values): (&str, Vec<&Json>)| {
            bound(other, rule)
                .any(|(column, theirs)| column == name && theirs.iter().any(|a| values.iter().any(|b| alike(a, b))))
        };
        rule.table == own.rule.table
            && (bound(action, own.rule).next().is_none() || bound(action, own.rule).any(shared))
    };
    let rewrites = |other: &Action<'_>, effect: &Link<'_>| {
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
