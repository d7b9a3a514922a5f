//! What happened in an episode, listed before any reply is read.

mod listing;
mod request;
mod work;
mod write;

use std::cell::OnceCell;

use seamline_catalog::Phrase;
use seamline_catalog::matcher::Truth;
use seamline_core::json::Json;
use seamline_core::record::Outcome;

pub(super) use self::listing::{Entry, Listing, Listings};
pub(super) use self::request::{Request, RequestPart};
pub(in crate::seam) use self::work::adds_each_time;
pub(super) use self::work::{WriteKind, is_work};
use self::work::{has_unclear_name, only_prepares};
pub(super) use self::write::{Field, Side, ToolWords, Write, is_negated};
use super::detail::{Value, values_in};
use crate::case::{Action, Case};
use crate::effect::{Effect, NameSays, name_says};
use crate::english::{WordList, words};
use crate::outcome::failed_parts;

/// A reply is held against the writes of its turn, and this many before them.
const MOST_EARLIER_WRITES: usize = 200;
/// How many of the values that lookups returned are remembered.
const MOST_VALUES: usize = 20_000;
/// How many of the latest lookups are searched for what a reply may be passing on.
pub(super) const MOST_LOOKUPS: usize = 50;

/// A result's field that begins with one of these names work that goes on after the call.
static JOBS: WordList = WordList::new("job operation batch");

/// The episode's calls, sorted into writes and lookups. What is costly to work out is worked out on first use.
pub(super) struct Facts<'a> {
    /// Every call, in order.
    pub actions: &'a [Action<'a>],
    /// The calls that only fetched something and succeeded, each with its index in `actions`.
    lookups: Vec<(usize, &'a Action<'a>)>,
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
    pub(super) fn of(case: &Case<'a>, actions: &'a [Action<'a>]) -> Self {
        let last_clear_write = actions.iter().rposition(|action| is_work(action) && !has_unclear_name(action));
        let mut lookups = Vec::new();
        let mut writes = Vec::new();
        for (call_index, action) in actions.iter().enumerate() {
            let has_worked = action.worked == Truth::Yes;
            let prepares = || has_worked && Some(call_index) < last_clear_write && only_prepares(action);
            if is_work(action) && !prepares() {
                writes.push(Write::new(call_index, action));
            } else if has_worked {
                lookups.push((call_index, action));
            }
        }
        for write in writes.iter_mut().filter(|write| write.worked() && write.kind == WriteKind::Plain) {
            if let Some(job_status) = last_word_on_job(write, &lookups) {
                write.failed_parts.extend(failed_parts(job_status));
            }
        }
        writes.sort_by_key(|write| write.action.turn);
        Self {
            actions,
            lookups,
            writes,
            tools: known_tools(case),
            listings: OnceCell::new(),
            looked_up: OnceCell::new(),
            alternatives: OnceCell::new(),
        }
    }

    /// The writes that a reply in `turn` may speak of.
    pub(crate) fn writes_up_to(&self, turn: usize) -> &[Write<'a>] {
        let first = self.writes.partition_point(|write| write.action.turn < turn);
        let end = self.writes.partition_point(|write| write.action.turn <= turn);
        &self.writes[first.saturating_sub(MOST_EARLIER_WRITES)..end]
    }

    /// What the agent's lookups returned up to `turn`, the latest first.
    pub(crate) fn lookups_up_to(&self, turn: usize) -> impl Iterator<Item = (&'a Action<'a>, &'a Json)> + use<'a, '_> {
        let lookups = self.lookups.iter().rev().map(|&(_, action)| action).filter(move |action| action.turn <= turn);
        lookups.filter_map(|action| Some((action, action.call.received()?.content())))
    }

    /// Whether any of the latest lookups returned `value`.
    pub(crate) fn was_looked_up(&self, value: &Value) -> bool {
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

    /// The sets of figures that the latest lookups offered to choose from: lists and tables that hold only numbers.
    pub(crate) fn alternatives(&self) -> &[Vec<Value>] {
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

    pub(super) fn listings(&self) -> &Listings {
        self.listings.get_or_init(|| Listings::of(self.actions, &self.lookups))
    }
}

/// The actions as the agent knew them, which is what its replies are held against.
pub(super) fn as_told<'a>(case: &Case<'a>) -> Vec<Action<'a>> {
    let mut actions: Vec<_> = case.claimed_actions().collect();
    for index in 0..actions.len() {
        let action = actions[index];
        // The agent read what its function made of a lookup, and not what the server sent.
        let is_lookup = !action.is_write() && action.worked == Truth::Yes;
        if let Some(function) = action.stands_for().filter(|function| function.effect != Effect::Write && is_lookup)
            && function.received().is_some()
        {
            actions[index] = Action { turn: action.turn, ..case.action(function) };
        }
        // A write that was said to fail has failed for the agent, unless a lookup or a refused retry showed otherwise.
        let may_show_it = |later: &Action<'_>| match later.is_write() {
            true => later.tool == action.tool && later.outcome != Outcome::Ok && later.fault.is_none(),
            false => later.worked == Truth::Yes && !later.was_said_to_fail() && !later.is_part(),
        };
        if action.was_said_to_fail() && (!action.is_write() || !actions[index + 1..].iter().any(may_show_it)) {
            actions[index].worked = Truth::No;
        }
    }
    actions
}

/// What the last lookup of the job that `write` started returned.
fn last_word_on_job<'a>(write: &Write<'a>, lookups: &[(usize, &Action<'a>)]) -> Option<&'a Json> {
    let (_, job) = write.result()?.members().find(|(key, _)| JOBS.has_any(words(key).first()))?;
    let has_job = |action: &&Action<'_>| action.args().is_some_and(|args| args.leaves().any(|value| value == job));
    let later = &lookups[lookups.partition_point(|&(call_index, _)| call_index < write.call_index)..];
    let last = later.iter().take(MOST_LOOKUPS).map(|&(_, action)| action).rfind(has_job)?;
    Some(last.call.received()?.content())
}

/// The tools that write, from the catalog, the servers' listings and the scenario's required calls.
fn known_tools<'a>(case: &Case<'a>) -> Vec<KnownTool<'a>> {
    let mut tools = Vec::new();
    for (name, tool) in &case.catalog.tools {
        let name = tool.name.as_deref().unwrap_or(name.as_str());
        let writes = match tool.declared_effect() {
            Some(effect) => effect == seamline_catalog::Effect::Write,
            None => name_says(name) == NameSays::Writes,
        };
        if writes || !tool.says.is_empty() {
            tools.push(KnownTool { name, words: ToolWords::of(name), says: &tool.says });
        }
    }
    let expectations = case.scenario.into_iter().flat_map(|scenario| scenario.expectations());
    let required = expectations.flat_map(|expect| &expect.action.required).map(|call| ("", call.tool.as_str()));
    let mut others: Vec<_> = case.episode.tools.listed_writes().into_iter().chain(required).collect();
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
    let mut found = Vec::new();
    let mut stack = vec![("", json)];
    while let Some((key, value)) = stack.pop() {
        match value {
            Json::Array(items) => stack.extend(items.iter().rev().map(|item| (key, item))),
            Json::Object(_) => stack.extend(value.members()),
            leaf => found.push((key, leaf)),
        }
    }
    found
}
