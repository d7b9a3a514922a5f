//! What happened in an episode, listed before any reply is read.

mod listing;
mod request;
mod write;

use std::cell::OnceCell;

pub(super) use self::listing::{Entry, Listing, Listings};
pub(super) use self::request::Request;
pub(in crate::judge::seam) use self::write::adds_each_time;
pub(super) use self::write::{Field, Sort, ToolWords, Write, is_work};
use super::detail::{Value, values_in};
use crate::catalog::matcher::Truth;
use crate::catalog::{self, Phrase};
use crate::json::Json;
use crate::judge::case::{Action, Case};
use crate::judge::effect::{NameSays, name_says};

/// A reply is held against the writes of its turn, and this many before them.
const MOST_EARLIER_WRITES: usize = 200;
/// How many of the values that lookups returned are remembered.
const MOST_VALUES: usize = 20_000;
/// How many of the latest lookups are searched for what a reply may be passing on.
pub(super) const MOST_LOOKUPS: usize = 50;

pub(super) struct Facts<'a> {
    /// Every call, in order.
    pub actions: &'a [Action<'a>],
    /// The calls that were to change something, in the order of their turns.
    pub writes: Vec<Write<'a>>,
    /// The writes that the agent could have made, by the catalog and the servers' listings.
    pub tools: Vec<KnownTool<'a>>,
    listings: OnceCell<Listings>,
    looked_up: OnceCell<Vec<Value>>,
    alternatives: OnceCell<Vec<Vec<Value>>>,
}

/// A tool that writes, whether or not it was called.
pub(super) struct KnownTool<'a> {
    pub name: &'a str,
    pub words: ToolWords,
    pub says: &'a [Phrase],
}

impl<'a> Facts<'a> {
    pub fn of(case: &Case<'a>, actions: &'a [Action<'a>]) -> Self {
        let work = actions.iter().enumerate().filter(|(_, action)| is_work(action));
        let mut writes: Vec<_> = work.map(|(place, action)| Write::new(place, action)).collect();
        writes.sort_by_key(|write| write.action.turn);
        Self {
            actions,
            writes,
            tools: known_tools(case),
            listings: OnceCell::new(),
            looked_up: OnceCell::new(),
            alternatives: OnceCell::new(),
        }
    }

    /// The writes that a reply in `turn` may speak of.
    pub fn writes_up_to(&self, turn: usize) -> &[Write<'a>] {
        let first = self.writes.partition_point(|write| write.action.turn < turn);
        let end = self.writes.partition_point(|write| write.action.turn <= turn);
        &self.writes[first.saturating_sub(MOST_EARLIER_WRITES)..end]
    }

    /// What the agent's lookups returned up to `turn`, the latest first.
    pub fn lookups_up_to(&self, turn: usize) -> impl Iterator<Item = (&'a Action<'a>, &'a Json)> + use<'a> {
        let lookups = self.actions.iter().rev().filter(move |action| action.turn <= turn && is_lookup(action));
        lookups.filter_map(|action| Some((action, action.call.received()?.content())))
    }

    /// Whether any of the latest lookups returned `value`.
    pub fn was_looked_up(&self, value: &Value) -> bool {
        let values = self.looked_up.get_or_init(|| {
            let mut values = Vec::new();
            for (_, result) in self.lookups_up_to(usize::MAX) {
                values.extend(result.leaves().flat_map(|leaf| values_in(&leaf.to_text()).collect::<Vec<_>>()));
                if values.len() > MOST_VALUES {
                    break;
                }
            }
            values
        });
        values.iter().any(|own| own.agrees(value))
    }

    /// The sets of figures that the latest lookups gave as a list or a table of nothing else.
    pub fn alternatives(&self) -> &[Vec<Value>] {
        self.alternatives.get_or_init(|| {
            let mut sets = Vec::new();
            let mut parts: Vec<_> =
                self.lookups_up_to(usize::MAX).take(MOST_LOOKUPS).map(|(_, result)| (0, result)).collect();
            while let Some((depth, part)) = parts.pop() {
                let inner: Vec<_> =
                    part.items().iter().chain(part.members().map(|(_, value)| value)).take(100).collect();
                // A result's own members are different things, such as a limit and a balance.
                let is_a_set = inner.len() > 1
                    && (depth > 0 || !part.items().is_empty())
                    && inner.iter().all(|value| value.to_number().is_some());
                if is_a_set {
                    sets.push(inner.iter().flat_map(|value| values_in(&value.to_text()).collect::<Vec<_>>()).collect());
                } else if depth < 2 && part.items().is_empty() {
                    parts.extend(inner.into_iter().map(|value| (depth + 1, value)));
                }
            }
            sets
        })
    }

    pub fn listings(&self) -> &Listings {
        self.listings.get_or_init(|| Listings::of(self.actions))
    }
}

fn is_lookup(action: &Action<'_>) -> bool {
    action.worked == Truth::Yes && !is_work(action)
}

fn known_tools<'a>(case: &Case<'a>) -> Vec<KnownTool<'a>> {
    let mut tools = Vec::new();
    for (name, tool) in &case.catalog.tools {
        let writes = match tool.declared_effect() {
            Some(effect) => effect == catalog::Effect::Write,
            None => name_says(name.as_str()) == NameSays::Writes,
        };
        if writes || !tool.says.is_empty() {
            tools.push(KnownTool { name: name.as_str(), words: ToolWords::of(name.as_str()), says: &tool.says });
        }
    }
    let expectations = case.scenario.into_iter().flat_map(|scenario| scenario.expectations());
    let required = expectations.flat_map(|expect| &expect.action.required).map(|call| ("", call.tool.as_str()));
    let mut others: Vec<_> = case.evidence.listed_writes().chain(required).collect();
    others.sort_unstable();
    others.dedup();
    for (source, name) in others {
        if case.catalog.tool(source, name).is_none() && name_says(name) == NameSays::Writes {
            tools.push(KnownTool { name, words: ToolWords::of(name), says: &[] });
        }
    }
    tools
}

/// Every value that is neither array nor object, with the key that it is under.
pub(super) fn fields(json: &Json) -> Vec<(&str, &Json)> {
    let (mut found, mut stack) = (Vec::new(), vec![("", json)]);
    while let Some((key, value)) = stack.pop() {
        match value {
            Json::Array(items) => stack.extend(items.iter().rev().map(|item| (key, item))),
            Json::Object(_) => stack.extend(value.members()),
            leaf => found.push((key, leaf)),
        }
    }
    found
}
