//! Drafts each tool's `changes` and `may_change`, by finding the call that most likely made each change.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};

use seamline_core::json::Json;
use seamline_core::record::{ChangeKind, Entity, Origin, word};
use seamline_judge::episode::{Call, Change, Episode};

use super::yaml::YamlName;
use super::{Effect, is_write, successes};

/// Each change is compared with each call of its episode. Beyond this many pairs, no changes are drafted.
const MOST_PAIRS: usize = 200_000;

/// The rules of one tool. It displays as the keys of the tool's entry.
#[derive(Default)]
pub(super) struct ToolChanges(BTreeMap<Place, Rule>);

/// What a rule is about.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    /// The state source, where there are several.
    state: Option<String>,
    table: String,
    /// `None` where a write may as well create the thing as replace it.
    op: Option<ChangeKind>,
}

/// What the changes of one tool in one place have in common.
struct Rule {
    ties: Ties,
    /// How many changes it stands for.
    count: usize,
    /// Every successful call had such a change, and no other tool is as likely to have made it.
    is_certain: bool,
    /// The same call again would change the state again. One that only sets a value would not.
    adds_each_time: bool,
}

/// Columns that hold an argument, each with the path of that argument.
type Ties = BTreeSet<(String, String)>;

/// The rules of each tool that changed the state in `episodes`.
pub(super) fn of(episodes: &[&Episode], tools: &BTreeMap<String, Effect>) -> BTreeMap<String, ToolChanges> {
    let mut all = BTreeMap::<String, ToolChanges>::new();
    if episodes.iter().map(|episode| episode.calls.len() * episode.changes.len()).sum::<usize>() > MOST_PAIRS {
        return all;
    }
    for episode in episodes {
        for change in &episode.changes {
            let suspects = suspects(episode, change, tools);
            for &call in &suspects {
                let place = Place::of(change, call, episode);
                let is_certain = suspects.len() == 1
                    && matches!(change.entity, Entity::Row | Entity::File)
                    && change.op != ChangeKind::Transient
                    && tools.get(call.name()) != Some(&Effect::ByCall);
                let adds_each_time = place.op == Some(ChangeKind::Insert) || moves_a_number(call, change);
                let seen = Rule { ties: ties(call, change), count: 1, is_certain, adds_each_time };
                all.entry(call.name().to_owned()).or_default().add(place, seen);
            }
        }
    }
    for (tool, changes) in &mut all {
        for (place, rule) in &mut changes.0 {
            rule.is_certain &= follows_every_call(episodes, tool, place, rule);
        }
    }
    all
}

/// The calls that most likely made `change`, with one call of each tool.
fn suspects<'a>(episode: &'a Episode, change: &Change, tools: &BTreeMap<String, Effect>) -> Vec<&'a Call> {
    let mut calls: Vec<_> = successes(episode).filter(|call| is_write(call, tools)).collect();
    if calls.is_empty() {
        // The state outranks a guess from a name, as when `check_in` changes the very row that it was given.
        let may_write = |call: &&Call| tools.get(call.name()) == Some(&Effect::SoundsLikeRead);
        calls.extend(successes(episode).filter(may_write).filter(|call| !ties(call, change).is_empty()));
    }
    let table = change.table.to_lowercase();
    let likelihood = |call: &Call| {
        let names_the_table = call.name().to_lowercase().contains(table.trim_end_matches('s'));
        (ties(call, change).len(), names_the_table)
    };
    let best = calls.iter().map(|call| likelihood(call)).max();
    let mut names = BTreeSet::new();
    calls.into_iter().filter(|call| Some(likelihood(call)) == best && names.insert(call.name())).collect()
}

/// Whether each successful call of `tool` has a change of its own that fits `rule`.
fn follows_every_call(episodes: &[&Episode], tool: &str, place: &Place, rule: &Rule) -> bool {
    let mut count = 0;
    for episode in episodes {
        for call in successes(episode).filter(|call| call.name() == tool) {
            count += 1;
            let fits = |change: &Change| {
                Place::of(change, call, episode) == *place && rule.ties.is_subset(&ties(call, change))
            };
            if !episode.changes.iter().any(fits) {
                return false;
            }
        }
    }
    count <= rule.count || place.op != Some(ChangeKind::Insert)
}

/// The columns of the changed row that hold one of the call's arguments.
fn ties(call: &Call, change: &Change) -> Ties {
    let arguments = call.args().map(|args| arguments("$", args)).unwrap_or_default();
    let mut ties = Ties::new();
    for (column, held) in change.row().members() {
        let is_new_key = change.op == ChangeKind::Insert && is_key(change, column);
        let lower = column.to_lowercase();
        let holds = |(path, value): &&(String, &Json)| {
            let name = path.rsplit('.').next().unwrap_or_default().to_lowercase();
            match (held.to_number(), value.to_number()) {
                // Numbers agree by chance all the time, so the names must agree too.
                (Some(held), Some(value)) => {
                    let is_akin = !is_new_key && (name.ends_with(&lower) || lower.ends_with(&name));
                    held.canonical() == value.canonical() && (name == lower || is_akin)
                }
                _ => held == *value && held.as_str().is_some_and(|text| !text.is_empty()),
            }
        };
        if let Some((path, _)) = arguments.iter().find(holds) {
            ties.insert((column.to_owned(), path.clone()));
        }
    }
    ties
}

/// The values within the object `args`, each with its path. Names that a path would have to quote are left out.
fn arguments<'a>(path: &str, args: &'a Json) -> Vec<(String, &'a Json)> {
    let is_word = |name: &str| {
        name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    let mut found = Vec::new();
    for (name, value) in args.members().filter(|(name, _)| is_word(name)) {
        let path = format!("{path}.{name}");
        match value {
            Json::Object(_) => found.extend(arguments(&path, value)),
            _ => found.push((path, value)),
        }
    }
    found
}

fn is_key(change: &Change, column: &str) -> bool {
    change.key.as_ref().is_some_and(|key| key.get(column).is_some())
}

/// Whether a column went up or down by an argument, as a balance does.
fn moves_a_number(call: &Call, change: &Change) -> bool {
    let number = |value: &Json| value.to_number().map(|number| number.to_f64());
    let (Some(args), Some(before), Some(after)) = (call.args(), &change.before, &change.after) else { return false };
    let amounts: Vec<_> = args.leaves().filter_map(number).collect();
    after.members().any(|(column, new)| {
        let (Some(old), Some(new)) = (before.get(column).and_then(number), number(new)) else { return false };
        // A number that ends up as the argument may just have been set to it.
        let has_moved_by = |amount: &f64| ((new - old).abs() - amount.abs()).abs() < 1e-6 && new != *amount;
        old != new && amounts.iter().any(has_moved_by)
    })
}

impl Place {
    fn of(change: &Change, call: &Call, episode: &Episode) -> Self {
        let has_several_states = episode.sources_of(Origin::State).nth(1).is_some();
        let is_named_by_call = || {
            let ties = ties(call, change);
            let is_tied = |(column, _): (&str, _)| ties.iter().any(|(tied, _)| tied == column);
            change.key.as_ref().is_some_and(|key| key.members().all(is_tied))
        };
        let op = match (change.entity, change.op) {
            (Entity::Row, ChangeKind::Insert) if is_named_by_call() => None,
            (Entity::Row, op) | (_, op @ ChangeKind::Delete) => Some(op),
            _ => None,
        };
        let state = has_several_states.then(|| change.at.source.name.clone());
        Self { state, table: change.table.clone(), op }
    }
}

impl ToolChanges {
    fn add(&mut self, place: Place, seen: Rule) {
        let Some(rule) = self.0.get_mut(&place) else {
            self.0.insert(place, seen);
            return;
        };
        rule.ties.retain(|tie| seen.ties.contains(tie));
        rule.count += seen.count;
        rule.is_certain &= seen.is_certain;
        rule.adds_each_time &= seen.adds_each_time;
    }
}

impl Display for ToolChanges {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Unless the state is reset, the next episode finds a value already set. So such a change cannot be demanded.
        let adds = self.0.values().any(|rule| rule.is_certain && rule.adds_each_time);
        let (certain, possible): (Vec<_>, Vec<_>) =
            self.0.iter().partition(|(_, rule)| rule.is_certain && (rule.adds_each_time || !adds));
        if !adds && !certain.is_empty() {
            writeln!(f, "    idempotent: true   # remove this if every successful call must change something")?;
        }
        for (key, rules) in [("changes", certain), ("may_change", possible)] {
            if !rules.is_empty() {
                writeln!(f, "    {key}:")?;
            }
            for (place, rule) in rules {
                writeln!(f, "      - {{ {} }}", members(place, &rule.ties).join(", "))?;
            }
        }
        Ok(())
    }
}

/// The members of a rule, as YAML.
fn members(place: &Place, ties: &Ties) -> Vec<String> {
    let mut members = Vec::from_iter(place.state.as_ref().map(|state| format!("state: {}", YamlName(state))));
    members.push(format!("table: {}", YamlName(&place.table)));
    members.extend(place.op.map(|op| format!("op: {}", word(op))));
    if !ties.is_empty() {
        let columns: Vec<_> = ties.iter().map(|(column, path)| format!("{}: {path}", YamlName(column))).collect();
        members.push(format!("match: {{ {} }}", columns.join(", ")));
    }
    members
}
