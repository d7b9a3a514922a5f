//! SE-03 where the state is read at intervals: something is gone, and no call of any episode explains that.
//!
//! Other programs may write to the same state, and nothing shows whose a change is. So new and altered rows are never
//! reported, a loss is only a warning, and a table that another program evidently fills and empties is passed over.

use std::collections::{BTreeMap, BTreeSet};

use seamline_catalog::matcher::Truth;
use seamline_core::json::Json;
use seamline_core::record::{ChangeKind, Entity};

use super::link::fits;
use crate::case::{Action, Case};
use crate::english::{Verb, WordList, content_stems, words};
use crate::episode::{A_MINUTE, A_SECOND, AN_HOUR, Call, Change};
use crate::findings::FindingCollector;
use crate::seam::{canonical, under_two_keys};
use crate::{Code, Finding, Stage, effect, story};

/// A reading is recorded some time after it was taken, so a call from just before the last may have come too late for it.
const RECORDING_TIME: i64 = 2 * A_SECOND;
/// A server may acknowledge a removal, and carry it out this much later.
const LONGEST_DELAY: i64 = 5 * A_MINUTE;
/// A table that gains rows for no call in this many readings, and loses rows in as many, is another program's.
const ROUTINE: usize = 3;
/// How many levels of rows that refer to a deleted row are taken to have gone with it.
const DEEPEST_CASCADE: usize = 4;

/// A tool with one of these in its name may do anything.
static OPEN_ENDED: WordList = WordList::new(
    "python node script code program notebook shell bash command exec execute eval batch bulk sync import migrate \
    restore reset",
);
/// Words for a removal that are not among the verbs which take something away.
static REMOVALS: WordList =
    WordList::new("del rm unlink trash prune truncate expire evict cleanup clean merge move rename");
/// A column whose name ends in one of these says which thing a row is, or belongs to.
static IDENTIFIERS: WordList = WordList::new("id key uuid guid ref number code sku path slug email");

/// The changes that one reading found, and the calls since the reading before.
struct Reading<'a> {
    changes: &'a [Change],
    calls: Vec<Suspect<'a>>,
}

/// A call, with what it says of its target.
struct Suspect<'a> {
    action: Action<'a>,
    /// It had ended before the previous reading.
    is_earlier: bool,
    /// The stems of its tool's name.
    name: BTreeSet<String>,
    /// The values in its path and its arguments, and in its result if it writes, each with the name of its field.
    values: BTreeMap<String, Vec<&'a str>>,
    removes: bool,
}

pub(crate) fn check(case: &Case<'_>, findings: &mut FindingCollector) {
    let episode = case.episode;
    let records =
        episode.changes.iter().map(|change| &change.at).chain(episode.nearby_calls.iter().map(|call| &call.at));
    if let Some(undecided) = under_two_keys("whether the calls and the state agree", records) {
        return findings.last().check(Stage::EndState, [undecided]);
    }
    findings.note("who added or altered rows while nobody began episodes (SE-03): other programs may write too");
    findings.last().pass(Stage::EndState);

    let mut snapshots = episode.snapshot_times.clone();
    snapshots.sort_unstable();
    let number = |change: &Change| snapshots.partition_point(|&time| time < change.at.time);
    let all = || episode.changes.chunk_by(|a, b| number(a) == number(b));
    let read = |changes| Reading::new(case, changes, &snapshots);
    let has = |changes: &[Change], op, table: Option<&str>| {
        changes.iter().any(|change| change.op == op && table.is_none_or(|table| table == change.table))
    };

    let mut losses = BTreeMap::<&str, Vec<Finding>>::new();
    for reading in all().filter(|changes| has(changes, ChangeKind::Delete, None)).map(read) {
        let mut lost = reading.unexplained_losses();
        lost.sort_by_key(|change| &change.table);
        for rows in lost.chunk_by(|a, b| a.table == b.table) {
            losses.entry(&rows[0].table).or_default().push(reading.finding(rows));
        }
    }
    for (table, found) in losses {
        let gains = all().filter(|changes| has(changes, ChangeKind::Insert, Some(table))).map(read);
        if found.len() >= ROUTINE
            && gains.filter(|reading| reading.has_unexplained_gain(table)).nth(ROUTINE - 1).is_some()
        {
            findings.note(format!(
                "what `{table}` lost (SE-03): rows come and go there with no call, as another program's do"
            ));
            continue;
        }
        for finding in found.into_iter().rev() {
            findings.last().report(finding);
        }
    }
}

impl<'a> Reading<'a> {
    fn new(case: &Case<'a>, changes: &'a [Change], snapshots: &[i64]) -> Self {
        let (first, last) = (changes[0].at.time, changes[changes.len() - 1].at.time);
        let previous = snapshots[..snapshots.partition_point(|&time| time < first)].last().copied().unwrap_or(i64::MIN);
        let start = previous.max(first - AN_HOUR) - RECORDING_TIME;
        let calls = &case.episode.nearby_calls;
        let [from, until] =
            [start - LONGEST_DELAY, last].map(|time| calls.partition_point(|call| call.at.time <= time));
        let suspect = |call: &'a Call| {
            let action = Action {
                call,
                function_call: None,
                entry: call.entry_in(case.catalog),
                function_entry: None,
                worked: call.worked(),
                turn: 0,
            };
            Suspect::new(
                action,
                call.closed_at.as_ref().is_some_and(|end| end.time < start) && call.worked() != Truth::Unknown,
            )
        };
        Self { changes, calls: calls[from..until].iter().map(suspect).collect() }
    }

    fn unexplained_losses(&self) -> Vec<&'a Change> {
        let actors: Vec<_> = self.calls.iter().filter(|call| call.action.may_have_acted()).collect();
        // A removal that names no particular thing, and none of the changes, may have taken anything.
        let sweeps = |call: &&Suspect<'_>| {
            let is_aimless = || call.names_nothing() && !self.changes.iter().any(|change| call.names(change));
            call.removes && !call.is_earlier && call.is_undeclared() && is_aimless()
        };
        if actors.iter().any(sweeps) {
            return Vec::new();
        }
        let is_explained = |change: &&Change| actors.iter().any(|call| call.explains(change));
        let (mut explained, mut open): (Vec<_>, Vec<_>) =
            self.changes.iter().filter(|change| change.op == ChangeKind::Delete).partition(is_explained);
        for _ in 0..DEEPEST_CASCADE {
            let mut owners = BTreeMap::<_, BTreeSet<_>>::new();
            for change in &explained {
                for value in change.key.iter().flat_map(Json::leaves) {
                    owners.entry(canonical(value)).or_default().extend(content_stems(&change.table));
                }
            }
            let refers = |(column, value): (&str, &Json)| {
                owners.get(&canonical(value)).is_some_and(|table| {
                    is_identifier(column) && is_distinctive(&canonical(value))
                        || content_stems(column).any(|word| table.contains(&word))
                })
            };
            (explained, open) = open.into_iter().partition(|change| change.row().members().any(refers));
        }
        open
    }

    fn has_unexplained_gain(&self, table: &str) -> bool {
        let made = |call: &Suspect<'_>, change: &Change| {
            call.action.may_have_acted()
                && (call.explains(change) || call.action.is_write() && !call.is_earlier && call.is_about(change))
        };
        let mut gains = self.changes.iter().filter(|change| change.op == ChangeKind::Insert && change.table == table);
        gains.any(|change| !self.calls.iter().any(|call| made(call, change)))
    }

    /// The finding for `rows`, which are of one table.
    fn finding(&self, rows: &[&Change]) -> Finding {
        let more = if rows.len() > 1 { format!(" and {} more", rows.len() - 1) } else { String::new() };
        let hint = match self.calls.iter().rfind(|call| !call.is_earlier && call.names(rows[0])) {
            Some(Suspect { action, .. }) if !action.is_write() => {
                format!("`{}` named it just before, and is meant only to read", action.name())
            }
            Some(Suspect { action, .. }) => {
                format!("`{}` named it just before, and {}", action.name(), story::fate(action))
            }
            None => "It was done past the relays, by an agent or by another program".to_owned(),
        };
        let message = format!("{}{more}, and no recorded call explains it. {hint}.", rows[0]);
        Finding::new(Code::SilentWrite, message)
            .about(&rows[0].table)
            .citing(rows.iter().map(|row| &row.at))
            .warning_if(true)
    }
}

impl<'a> Suspect<'a> {
    fn new(action: Action<'a>, is_earlier: bool) -> Self {
        let call = action.call;
        let segments = call.tool.split('/').skip(1).map(|segment| (canonical(&segment.into()), Vec::new()));
        let mut values: BTreeMap<_, _> = segments.collect();
        let result = call.result.as_ref().filter(|_| action.is_write()).map(|result| result.content());
        for json in call.args().into_iter().chain(result) {
            add_fields(json, "", &mut values);
        }
        let is_removal = |word: &str| REMOVALS.has(word) || Verb::of(word).takes_away();
        // `manage_order` with `action: delete` removes too.
        let settings = call.args().into_iter().flat_map(Json::leaves).filter_map(Json::as_str);
        let removes = action.is_write()
            && (words(&call.tool).iter().any(|word| is_removal(word))
                || settings.map(str::to_lowercase).any(|word| is_removal(&word)));
        Self { action, is_earlier, name: content_stems(&call.tool).collect(), values, removes }
    }

    /// Whether it can have made `change`, by the catalog's rules or by what it names.
    fn explains(&self, change: &Change) -> bool {
        let action = &self.action;
        let mut rules = action.entries().flat_map(|tool| tool.changes.iter().chain(&tool.may_change));
        if (!self.is_earlier || self.removes) && rules.any(|rule| fits(action, rule, change) != Truth::No) {
            return true;
        }
        if !action.is_write() || !self.is_undeclared() {
            return false;
        }
        if self.is_earlier { self.removes && self.names(change) } else { self.may_do_anything() || self.names(change) }
    }

    fn is_undeclared(&self) -> bool {
        self.action.entries().all(|tool| tool.changes.is_empty())
    }

    fn may_do_anything(&self) -> bool {
        let action = &self.action;
        action.is_handoff()
            || action.args().is_none()
            || !action.commands.is_empty()
            || effect::statement(action).is_some()
            || OPEN_ENDED.has_any(words(&action.tool))
    }

    /// Whether it has a value that tells the changed row from others.
    fn names(&self, change: &Change) -> bool {
        let key = || change.key.iter().flat_map(Json::members);
        key().chain(change.row().members()).any(|(column, value)| {
            let value = canonical(value);
            let is_key = key().any(|(name, _)| name == column);
            let Some(fields) = self.values.get(&value) else {
                // A call may give a file's whole path, or the folder that it is in.
                let has_path =
                    |given: &String| given.ends_with(&format!("/{value}")) || value.starts_with(&format!("{given}/"));
                return is_key && change.entity == Entity::File && self.values.keys().any(has_path);
            };
            if is_distinctive(&value) {
                return is_key || is_identifier(column) || self.removes && self.is_about(change);
            }
            // A number may be any thing's, so the call must also say of what.
            let things = content_stems(column).chain(content_stems(if is_key { &change.table } else { "" }));
            let is_said = |thing: &String| {
                self.name.contains(thing) || fields.iter().any(|field| content_stems(field).any(|word| word == *thing))
            };
            (is_key || is_identifier(column)) && things.filter(|thing| thing != "id").any(|thing| is_said(&thing))
        })
    }

    /// Whether its name has a word of the changed table's.
    fn is_about(&self, change: &Change) -> bool {
        content_stems(&change.table).any(|word| self.name.contains(&word))
    }

    /// Whether it gives nothing that looks like an id, as a call that clears out whatever has expired does.
    fn names_nothing(&self) -> bool {
        let is_of_one_thing =
            self.action.args().into_iter().flat_map(Json::members).any(|(name, _)| is_identifier(name));
        !is_of_one_thing && !self.action.tool.rsplit('/').next().is_some_and(|last| last.contains(char::is_numeric))
    }
}

fn add_fields<'a>(json: &'a Json, field: &'a str, values: &mut BTreeMap<String, Vec<&'a str>>) {
    match json {
        Json::Object(_) => json.members().for_each(|(name, value)| add_fields(value, name, values)),
        Json::Array(items) => items.iter().for_each(|item| add_fields(item, field, values)),
        Json::String(_) | Json::Number(_) => values.entry(canonical(json)).or_default().push(field),
        _ => {}
    }
}

fn is_identifier(name: &str) -> bool {
    words(name).last().is_some_and(|last| IDENTIFIERS.has(last.strip_suffix('s').unwrap_or(last)))
}

/// Whether a value is unlikely to stand for two things. A small number often does.
fn is_distinctive(value: &str) -> bool {
    value.len() >= if value.parse::<f64>().is_ok() { 6 } else { 3 }
}
