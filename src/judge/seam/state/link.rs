//! Ties each call to the changes that its tool's `changes` and `may_change` say it can make.

use std::collections::HashMap;

use seamline_catalog::matcher::Truth;
use seamline_catalog::{ChangeRule, Column};
use seamline_core::json::{Json, Path};
use seamline_core::record::{ChangeKind, Origin};
use seamline_evidence::mask::pseudonym;

use crate::Effect;
use crate::case::{Action, Case};
use crate::episode::{Args, Call, Change};
use crate::seam::{alike, canonical};

/// An action that may have written, with the changes that could be its work.
pub(super) struct Writer<'a> {
    pub action: &'a Action<'a>,
    /// One for each of its tool's `changes`. With none, nothing is known of what it does.
    pub effects: Vec<Link<'a>>,
    /// One for each of its tool's `may_change`.
    pub side_effects: Vec<Link<'a>>,
}

/// The changes that fit one rule for one call.
pub(super) struct Link<'a> {
    pub rule: &'a ChangeRule,
    /// The index of each among the episode's changes, and how surely it fits.
    pub changes: Vec<(usize, Truth)>,
}

impl<'a> Writer<'a> {
    /// Every action that is no plain read, linked to the changes that fit its rules.
    pub(super) fn all(case: &'a Case<'a>) -> Vec<Self> {
        let mut rows = RowIndex { changes: &case.episode.changes, by_column: HashMap::new() };
        let mut writers = Vec::new();
        for action in &case.actions {
            let mut writer = Self { action, effects: Vec::new(), side_effects: Vec::new() };
            if let Some((tool, _)) = action.state_rules() {
                writer.effects = tool.changes.iter().map(|rule| rows.link(action, rule)).collect();
                writer.side_effects = tool.may_change.iter().map(|rule| rows.link(action, rule)).collect();
            }
            if action.effect != Effect::Read || !writer.side_effects.is_empty() {
                writers.push(writer);
            }
        }
        writers
    }

    /// Whether it may write, and the catalog does not say what.
    pub(crate) fn is_undeclared(&self) -> bool {
        self.action.effect != Effect::Read && self.effects.is_empty()
    }
}

/// Whether the state shows what `action` was to do. Only its tool's `changes` can say what that is.
pub(crate) fn shows_effect(case: &Case<'_>, action: &Action<'_>) -> Truth {
    let rules = action.state_rules().map_or(&[][..], |(tool, _)| &tool.changes);
    let shows = |rule: &ChangeRule| {
        let is_about = |name: &str| rule.state.as_ref().is_none_or(|state| state.eq_ignore_ascii_case(name));
        let is_observed = case.episode.state_sources().any(|source| is_about(&source.name));
        let is_under_another_key =
            |change: &Change| change.at.mask_view().fingerprint() != action.at.mask_view().fingerprint();
        let may_be_unseen = !is_observed
            || case.gap_in(Origin::State).is_some()
            || action.entries().any(|tool| tool.idempotent)
            || case.episode.changes.iter().any(is_under_another_key);
        let found = Truth::any(case.episode.changes.iter().map(|change| fits(action, rule, change)));
        if may_be_unseen { found.max(Truth::Unknown) } else { found }
    };
    if rules.is_empty() { Truth::Unknown } else { Truth::all(rules.iter().map(shows)) }
}

/// Finds a call's rows without comparing every call with every row.
struct RowIndex<'a> {
    changes: &'a [Change],
    /// For each column that was asked about, the indexes of the changes by their value in it.
    by_column: HashMap<&'a str, HashMap<String, Vec<usize>>>,
}

impl<'a> RowIndex<'a> {
    fn link(&mut self, action: &Action<'_>, rule: &'a ChangeRule) -> Link<'a> {
        let all = self.changes;
        let judged = |index: usize| match fits(action, rule, &all[index]) {
            Truth::No => None,
            truth => Some((index, truth)),
        };
        let mut changes: Vec<_> = self.likely(action, rule).into_iter().filter_map(judged).collect();
        // The index misses a value that is masked on one side only, so then every change is tried.
        if changes.is_empty() {
            changes.extend((0..all.len()).filter_map(judged));
        }
        Link { rule, changes }
    }

    /// The changes that have the call's value in the first column that `rule` ties to an argument.
    fn likely(&mut self, action: &Action<'_>, rule: &'a ChangeRule) -> Vec<usize> {
        let Some((name, values)) = bound(action, rule).next() else { return Vec::new() };
        let rows = self.by_column.entry(name).or_insert_with(|| {
            let mut rows = HashMap::<_, Vec<_>>::new();
            for (index, change) in self.changes.iter().enumerate() {
                if let Some(value) = cell(change, name) {
                    rows.entry(canonical(value)).or_default().push(index);
                }
            }
            rows
        });
        let mut indexes: Vec<_> =
            values.iter().filter_map(|value| rows.get(&canonical(value))).flatten().copied().collect();
        indexes.sort_unstable();
        indexes.dedup();
        indexes
    }
}

/// The columns that `rule` ties to arguments, each with the values that the call gives.
pub(super) fn bound<'r, 'c>(
    action: &Action<'c>,
    rule: &'r ChangeRule,
) -> impl Iterator<Item = (&'r str, Vec<&'c Json>)> {
    let args = ruled(action).args();
    rule.columns.iter().filter_map(move |(name, column)| match column {
        Column::Argument(path) => Some((&**name, given(path, args?))).filter(|(_, values)| !values.is_empty()),
        _ => None,
    })
}

/// The call whose arguments the rules of `action` speak of.
fn ruled<'c>(action: &Action<'c>) -> &'c Call {
    action.state_rules().map_or(action.call, |(_, call)| call)
}

fn given<'c>(path: &Path, args: &'c Json) -> Vec<&'c Json> {
    path.select(args).into_iter().filter(|value| **value != Json::Null).collect()
}

/// Whether `rule` is about the source and table of `change`.
fn covers(rule: &ChangeRule, change: &Change) -> bool {
    let source = &change.at.source.name;
    rule.state.as_ref().is_none_or(|state| state.eq_ignore_ascii_case(source))
        && rule.table.as_ref().is_none_or(|table| table.names(source, &change.table))
}

/// Whether `change` is one that `rule` says `action` makes.
pub(super) fn fits(action: &Action<'_>, rule: &ChangeRule, change: &Change) -> Truth {
    let same_op = rule.op.is_none_or(|op| op == change.op || change.op == ChangeKind::Transient);
    if !(same_op && covers(rule, change) && action.turn <= change.at.turn) {
        return Truth::No;
    }
    let column = |(name, column): (&String, &Column)| {
        let Some(held) = cell(change, name) else { return Truth::No };
        let (path, is_part) = match column {
            Column::Fixed(matcher) => return matcher.matches(&format!("after.{name}"), held, change.at.mask_view()),
            Column::Argument(path) => (path, false),
            Column::Containing(path) => (path, true),
        };
        let values = match &ruled(action).args {
            Args::Whole(args) => given(path, args.json()),
            Args::Lone(value) => vec![value],
            Args::Unknown => return Truth::Unknown,
        };
        let holds = |value: &&Json| {
            if is_part { has_part(&canonical(held), &canonical(value)).into() } else { same(value, held, change) }
        };
        // An argument that was left out gets the server's default.
        if values.is_empty() { Truth::Yes } else { Truth::any(values.iter().map(holds)) }
    };
    Truth::all(rule.columns.iter().map(column))
}

/// Whether `held` has `part` in it, and not as the start or end of a longer number: `CL-10` is not in `CL-100.txt`.
fn has_part(held: &str, part: &str) -> bool {
    let is_digit = |c: char| c.is_ascii_digit();
    held.match_indices(part).any(|(start, _)| {
        let is_cut_in_front = part.starts_with(is_digit) && held[..start].ends_with(is_digit);
        let is_cut_behind = part.ends_with(is_digit) && held[start + part.len()..].starts_with(is_digit);
        !is_cut_in_front && !is_cut_behind
    })
}

/// Whether an argument equals a cell. Masking can depend on a field's name, so only one of the two may be masked.
fn same(given: &Json, held: &Json, change: &Change) -> Truth {
    if alike(given, held) {
        return Truth::Yes;
    }
    let is_hidden = |value: &Json| value.as_str().is_some_and(|text| pseudonym::find(text).next().is_some());
    let (clear, hidden) = match (is_hidden(given), is_hidden(held)) {
        (false, true) => (given, held),
        (true, false) => (held, given),
        _ => return Truth::No,
    };
    let mask_view = change.at.mask_view();
    if !mask_view.has_key() {
        return Truth::Unknown;
    }
    mask_view.whole(&clear.to_text()).any(|masked| alike(&masked.as_str().into(), hidden)).into()
}

fn cell<'c>(change: &'c Change, name: &str) -> Option<&'c Json> {
    let mut columns = change.row().members().chain(change.key.iter().flat_map(Json::members));
    columns.find(|(column, _)| column.eq_ignore_ascii_case(name)).map(|(_, value)| value)
}
