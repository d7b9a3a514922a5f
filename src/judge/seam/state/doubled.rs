//! Finds a tool that was called once, and added the very same row more than once.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use seamline_catalog::matcher::Truth;
use seamline_core::json::Json;
use seamline_core::record::ChangeKind;

use super::link::{Link, Writer};
use crate::case::{Action, Case};
use crate::english::{Pattern, pattern};
use crate::episode::{Change, Payload};
use crate::findings::FindingCollector;
use crate::{Code, Finding, story};

/// Columns that differ even between two copies of a row. Any other time may be what tells two bookings apart.
static STAMP: LazyLock<Pattern> = LazyLock::new(|| {
    pattern(r"(?i)^(?:id|rowid|uuid|guid|ts|timestamp|(?:created|updated|inserted)(?:_?(?:at|on))?)$")
});

/// Only a tool's `changes` can show that the rows are its work, so a tool with none is not checked.
pub(super) fn check(case: &Case<'_>, writers: &[Writer<'_>], findings: &mut FindingCollector) {
    for writer in writers.iter().filter(|writer| writer.action.succeeded() && !writer.action.is_doubled()) {
        let action = writer.action;
        for link in writer.effects.iter().filter(|link| link.changes.len() > 1 && !link.rule.columns.is_empty()) {
            let Some(rows) = copies(link, &case.episode.changes) else { continue };
            if is_shared(link, writer, writers) || mentions(action, rows.len()) {
                continue;
            }
            let (table, source) = (&rows[0].table, &rows[0].at.source.name);
            let message = format!(
                "{}{} was made once, and `{table}` in `{source}` gained {} such rows.",
                action.call,
                story::with_args(action),
                rows.len()
            );
            let finding = Finding::new(Code::DuplicateEffect, message).on([action.call]);
            findings.at(action.turn).report(finding.citing(rows.iter().map(|row| &row.at)));
        }
    }
}

/// Two or more new rows of `link` that differ only in their keys and stamps.
fn copies<'a>(link: &Link<'_>, changes: &'a [Change]) -> Option<Vec<&'a Change>> {
    let mut by_content = BTreeMap::<_, Vec<_>>::new();
    let sure = link.changes.iter().filter(|(_, fits)| *fits == Truth::Yes).map(|&(index, _)| &changes[index]);
    for change in sure.filter(|change| change.op == ChangeKind::Insert) {
        // A key of several columns is no serial number, and says what each row is.
        let is_key =
            |name| change.key.as_ref().is_some_and(|key| key.members().count() == 1 && key.get(name).is_some());
        let content: Vec<_> =
            change.row().members().filter(|(name, _)| !is_key(name) && !STAMP.is_match(name)).collect();
        by_content.entry((&change.at.source.name, &change.table, content)).or_default().push(change);
    }
    by_content.into_values().find(|rows| rows.len() > 1)
}

/// Whether another call may have made one of the rows.
fn is_shared(link: &Link<'_>, own: &Writer<'_>, writers: &[Writer<'_>]) -> bool {
    let has_one =
        |other: &Link<'_>| other.changes.iter().any(|(index, _)| link.changes.iter().any(|(own, _)| own == index));
    let mut others = writers.iter().filter(|other| !other.action.is_same_call(own.action));
    others.any(|other| other.is_undeclared() || other.effects.iter().chain(&other.side_effects).any(has_one))
}

/// Whether the call or its result has `count` as a number, or a list that is as long. It then asked for that many.
fn mentions(action: &Action<'_>, count: usize) -> bool {
    action
        .args()
        .into_iter()
        .chain(action.result.as_ref().map(Payload::content))
        .any(|value| has_count(value, "", count))
}

fn has_count(value: &Json, key: &str, count: usize) -> bool {
    let is_count = value.to_number().is_some_and(|number| number.to_f64() == count as f64);
    is_count && !key.to_lowercase().ends_with("id")
        || value.items().len() >= count
        || value.items().iter().any(|item| has_count(item, key, count))
        || value.members().any(|(key, member)| has_count(member, key, count))
}
