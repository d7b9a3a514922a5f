//! SE-04: a write that reported success must have had its effect.

use std::collections::HashMap;

use seamline_catalog::ChangeRule;
use seamline_catalog::matcher::Truth;
use seamline_core::json::Json;
use seamline_core::record::{ChangeKind, Origin, Outcome};

use super::link::{Link, Writer, bound};
use crate::case::{Action, Case};
use crate::effect::name_words;
use crate::english::{Family, Verb, stem, stems};
use crate::episode::CallKind;
use crate::findings::FindingCollector;
use crate::retry::request;
use crate::seam::alike;
use crate::seam::claims::adds_each_time;
use crate::{Code, Finding, Stage, story};

pub(super) fn check(case: &Case<'_>, writers: &[Writer<'_>], findings: &mut FindingCollector) {
    // The request that each new row is credited to. One row cannot be the effect of two different requests.
    let mut makers = HashMap::new();
    // What `fake_success` acknowledged never reached the upstream, and is not among these.
    for writer in writers.iter().filter(|writer| writer.action.outcome == Outcome::Ok) {
        let action = writer.action;
        let asked = request(action);
        let untested = |why: &str| format!("the effect of `{}` (SE-04): {why}", action.name());
        if writer.is_undeclared() && action.is_write() && !action.is_handoff() {
            match empty_namesake(case, action) {
                Some(finding) => findings.at(action.turn).check(Stage::EndState, [finding]),
                None => findings.note(super::undeclared(action.name())),
            }
        }
        // An idempotent write may rightly change nothing.
        if action.entries().any(|tool| tool.idempotent) {
            continue;
        }
        for effect in &writer.effects {
            let may_share = effect.rule.op != Some(ChangeKind::Insert) || asked.is_none();
            let mut is_own = |index| {
                may_share || *makers.entry((index, &action.call.tool)).or_insert_with(|| asked.clone()) == asked
            };
            if effect.changes.iter().any(|&(index, truth)| truth == Truth::Yes && is_own(index)) {
                findings.at(action.turn).pass(Stage::EndState);
                continue;
            }
            match absence(case, writers, action, effect) {
                Absence::Found(finding) => findings.at(action.turn).check(Stage::EndState, [finding]),
                Absence::Untestable(why) => findings.note(untested(&why)),
            }
        }
    }
}

/// The finding for a function with no `changes` that says it made something, where the table that is named after that
/// thing is empty and nothing at all changed. A table with rows shows nothing, since the thing may have been there.
fn empty_namesake(case: &Case<'_>, action: &Action<'_>) -> Option<Finding> {
    let episode = case.episode;
    let is_function = action.at.source.origin == Origin::Model && action.kind == CallKind::Tool { remote: false };
    // Another write may have taken the row away again.
    let may_undo = |other: &Action<'_>| {
        other.is_write() && other.may_have_acted() && other.tool != action.tool && !adds_each_time(other)
    };
    if !is_function
        || !episode.changes.is_empty()
        || case.gap_in(Origin::State).is_some()
        || action.entries().any(|tool| tool.idempotent)
        || !adds_each_time(action)
        || case.actions.iter().any(may_undo)
    {
        return None;
    }
    let name: Vec<_> = name_words(action.bare_name()).iter().map(|word| stem(word)).collect();
    let verb = Verb::of_stem(name.first()?);
    let makes = (verb.is_in(Family::Create) || verb.is_light()) && !verb.is_in(Family::Send);
    let is_namesake = |table: &str| {
        let thing: Vec<_> = stems(table.rsplit('.').next().unwrap_or(table)).collect();
        // `refund_order` makes a refund, and so does `issue_refund`.
        let is_named = thing == name[..1] && !verb.is_in(Family::Send) || makes && thing == name[1..];
        is_named && !thing.is_empty() && !matches!(table, "files" | "refs" | "commits")
    };
    let (at, table) = episode.empty_tables.iter().find(|(_, table)| is_namesake(table))?;
    let message = format!(
        "{}{} reported success, and nothing changed: `{table}` in `{}` is empty.{}",
        action.call,
        story::with_args(action),
        at.source.name,
        story::told(episode, action.turn),
    );
    Some(Finding::new(Code::PhantomSuccess, message).on([action.call]).citing([at]))
}

/// What to report when no change shows a call's effect.
enum Absence {
    /// A phantom success, or a "cannot tell".
    Found(Finding),
    /// Only a note, with this reason, on what was not tested.
    Untestable(String),
}

fn absence(case: &Case<'_>, writers: &[Writer<'_>], action: &Action<'_>, effect: &Link<'_>) -> Absence {
    let question = format!("whether {} had its effect", action.call);
    let is_about = |name: &str| effect.rule.state.as_ref().is_none_or(|state| state.eq_ignore_ascii_case(name));
    if let Some(gap) = case.episode.gaps.iter().find(|gap| gap.origin.vouches_for_state() && is_about(&gap.source)) {
        return Absence::Found(Finding::blinded(&question, gap));
    }
    if !case.episode.state_sources().any(|source| is_about(&source.name)) {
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
        Some(other) => Absence::Untestable(format!("`{}` wrote the same row", other.name())),
        None => Absence::Found(phantom(case, action, effect.rule)),
    }
}

/// Another call on the same row in the same turn. Snapshots show only the sum of a turn's writes, so it may have
/// hidden the effect of `action`.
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
        let updated = effect.changes.iter().any(|&(index, _)| case.episode.changes[index].op == ChangeKind::Update);
        other.tool != action.tool || updated || effect.rule.op == Some(ChangeKind::Update)
    };
    let is_rival = |other: &Action<'_>| {
        (other.turn == action.turn || case.episode.is_state_read_once)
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
    let target = match (&rule.table, &rule.state) {
        (Some(table), _) => format!("`{table}`"),
        (None, Some(state)) => format!("`{state}`"),
        (None, None) => "the state".to_owned(),
    };
    let columns = story::list(bound(action, rule).map(|(name, values)| format!("`{name}` {}", values[0].brief())));
    let with_columns = if columns.is_empty() { String::new() } else { format!(" with {columns}") };
    let message = format!(
        "{}{} reported success, and {target} shows no change{with_columns} for it.{}",
        action.call,
        story::with_args(action),
        story::told(case.episode, action.turn),
    );
    Finding::new(Code::PhantomSuccess, message).on([action.call])
}
