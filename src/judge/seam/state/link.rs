//! Ties each call to the changes that its tool's `changes` and `may_change` say it can make.

use std::collections::HashMap;

use seamline_catalog::matcher::Truth;
use seamline_catalog::{ChangeRule, Column};
use seamline_core::json::{Json, Path};
use seamline_core::record::{ChangeKind, Origin};
use seamline_evidence::mask::pseudonym;

use crate::Effect;
use crate::case::{Action, Case};
use crate::episode::{Args, Change};
use crate::seam::{alike, plain};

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
    /// Each by its place in the episode, and how surely it fits.
    pub changes: Vec<(usize, Truth)>,
}

impl<'a> Writer<'a> {
    pub fn all(case: &'a Case<'a>) -> Vec<Self> {
        let mut index = Index { changes: &case.episode.changes, by_column: HashMap::new() };
        let writer = |action: &'a Action<'a>| {
            let (changes, may_change) =
                action.entry.map(|tool| (&tool.changes[..], &tool.may_change[..])).unwrap_or_default();
            let mut link = |rules: &'a [ChangeRule]| rules.iter().map(|rule| index.effect(action, rule)).collect();
            Self { action, effects: link(changes), side_effects: link(may_change) }
        };
        case.actions
            .iter()
            .map(writer)
            .filter(|writer| writer.action.effect != Effect::Read || !writer.side_effects.is_empty())
            .collect()
    }

    pub fn is_undeclared(&self) -> bool {
        self.action.effect != Effect::Read && self.effects.is_empty()
    }
}

/// Whether the state shows what `action` was to do. Only its tool's `changes` can say what that is.
pub(crate) fn shows_effect(case: &Case<'_>, action: &Action<'_>) -> Truth {
    let rules = action.entry.map_or(&[][..], |tool| &tool.changes);
    let shows = |rule: &ChangeRule| {
        let is_about = |name: &str| rule.state.as_ref().is_none_or(|state| state.eq_ignore_ascii_case(name));
        let is_observed = case.episode.sources_of(Origin::State).any(|source| is_about(&source.name));
        let may_be_unseen = !is_observed
            || case.hole(Origin::State).is_some()
            || action.entry.is_some_and(|tool| tool.idempotent)
            || case
                .episode
                .changes
                .iter()
                .any(|change| change.at.mask_view().fingerprint() != action.at.mask_view().fingerprint());
        let found = Truth::any(case.episode.changes.iter().map(|change| fits(action, rule, change)));
        if may_be_unseen { found.max(Truth::Unknown) } else { found }
    };
    if rules.is_empty() { Truth::Unknown } else { Truth::all(rules.iter().map(shows)) }
}

/// Finds a call's rows without holding every call against every row.
struct Index<'a> {
    changes: &'a [Change],
    by_column: HashMap<&'a str, HashMap<String, Vec<usize>>>,
}

impl<'a> Index<'a> {
    fn effect(&mut self, action: &Action<'_>, rule: &'a ChangeRule) -> Link<'a> {
        let all = self.changes;
        let judged =
            |place: usize| Some((place, fits(action, rule, &all[place]))).filter(|&(_, truth)| truth != Truth::No);
        let mut changes: Vec<_> = self.likely(action, rule).into_iter().filter_map(judged).collect();
        // A value that is masked on one side only is under another entry.
        if changes.is_empty() {
            changes.extend((0..all.len()).filter_map(judged));
        }
        Link { rule, changes }
    }

    fn likely(&mut self, action: &Action<'_>, rule: &'a ChangeRule) -> Vec<usize> {
        let Some((name, values)) = bound(action, rule).next() else { return Vec::new() };
        let rows = self.by_column.entry(name).or_insert_with(|| {
            let mut rows = HashMap::<_, Vec<_>>::new();
            for (place, change) in self.changes.iter().enumerate() {
                cell(change, name).into_iter().for_each(|value| rows.entry(plain(value)).or_default().push(place));
            }
            rows
        });
        let mut places: Vec<_> = values.iter().filter_map(|value| rows.get(&plain(value))).flatten().copied().collect();
        places.sort_unstable();
        places.dedup();
        places
    }
}

/// The columns that `rule` ties to arguments, each with the values that the call gives.
pub(super) fn bound<'r, 'c>(
    action: &Action<'c>,
    rule: &'r ChangeRule,
) -> impl Iterator<Item = (&'r str, Vec<&'c Json>)> {
    let args = action.call.args();
    rule.columns.iter().filter_map(move |(name, column)| match column {
        Column::Argument(path) => Some((&**name, given(path, args?))).filter(|(_, values)| !values.is_empty()),
        _ => None,
    })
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

fn fits(action: &Action<'_>, rule: &ChangeRule, change: &Change) -> Truth {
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
        let values = match &action.call.args {
            Args::Whole(args) => given(path, args.json()),
            Args::Lone(value) => vec![value],
            Args::Unknown => return Truth::Unknown,
        };
        let holds = |value: &&Json| match is_part {
            true => has_part(&plain(held), &plain(value)).into(),
            false => same(value, held, change),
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

/// A value can be masked for its field's name, and so in an argument and not in its column.
fn same(given: &Json, held: &Json, change: &Change) -> Truth {
    let is_hidden = |value: &Json| value.as_str().is_some_and(|text| pseudonym::find(text).next().is_some());
    let (mask_view, (clear, hidden)) =
        (change.at.mask_view(), if is_hidden(given) { (held, given) } else { (given, held) });
    match (is_hidden(clear), is_hidden(hidden)) {
        _ if alike(given, held) => Truth::Yes,
        (false, true) if !mask_view.has_key() => Truth::Unknown,
        (false, true) => mask_view.whole(&clear.to_text()).any(|masked| alike(&masked.as_str().into(), hidden)).into(),
        _ => Truth::No,
    }
}

fn cell<'c>(change: &'c Change, name: &str) -> Option<&'c Json> {
    let mut columns = change.row().members().chain(change.key.iter().flat_map(Json::members));
    columns.find(|(column, _)| column.eq_ignore_ascii_case(name)).map(|(_, value)| value)
}
