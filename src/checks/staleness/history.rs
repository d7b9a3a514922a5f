//! Holds a figure against the later reads and the observed changes of its source.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::{fmt, ptr};

use seamline_core::json::Json;
use seamline_core::record::{ChangeKind, Entity, Origin, Outcome};
use seamline_judge::canonical;
use seamline_judge::episode::{Call, CallKind, Change, Episode, RecordRef};

use super::cause::{self, Cause};
use super::figure::{Figure, Sighting, identifier_rank};
use super::reliance::{Reliance, asked_for, reads, writes};
use super::{Standing, doubt_about};
use crate::lookup::{ends_with_name, tells_of_absence};
use crate::statement::{may_precede, order_in_source};

/// Every look at a source that the evidence has.
pub(super) struct History<'a> {
    /// The reads, by what they ask for.
    reads: HashMap<String, Vec<Look<'a>>>,
    /// The changes, by the first value of their key. A file is under its name, without its folder.
    changes: HashMap<String, Vec<Look<'a>>>,
    same_episode: bool,
}

/// How a figure stands, and why.
pub(super) struct Comparison<'a> {
    pub standing: Standing,
    pub now: Option<String>,
    pub reason: String,
    pub record: Option<&'a RecordRef>,
}

/// A read or a change, which shows what a source held.
#[derive(Clone, Copy)]
struct Look<'a> {
    by: Witness<'a>,
    episode: &'a Episode,
    /// The place of its episode in the evidence.
    place: usize,
    /// Whether it is in the evidence that the user gave as later.
    is_given_as_later: bool,
}

#[derive(Clone, Copy)]
enum Witness<'a> {
    Read(&'a Call),
    Change(&'a Change),
}

impl<'a> History<'a> {
    pub(super) fn new(own: &'a [Episode], later: &'a [Episode], same_episode: bool) -> Self {
        let mut history = Self { reads: HashMap::new(), changes: HashMap::new(), same_episode };
        for (place, episode) in own.iter().chain(later).enumerate() {
            let look = |by| Look { by, episode, place, is_given_as_later: place >= own.len() };
            for read in reads(episode).filter(|read| !is_replayed(read, episode)) {
                if let Some(question) = question(read) {
                    history.reads.entry(question).or_default().push(look(Witness::Read(read)));
                }
            }
            for change in &episode.changes {
                if let Some(key) = change.key.iter().flat_map(Json::leaves).next() {
                    history.changes.entry(short_key(key)).or_default().push(look(Witness::Change(change)));
                }
            }
        }
        history
    }

    /// The first later look that differs decides. If none does, any that agrees makes the figure current.
    pub(super) fn compare(&self, episode: &'a Episode, reliance: &Reliance<'_>) -> Comparison<'a> {
        let figure = &reliance.figure;
        let (standing, reason) = match reliance.was_read_twice {
            true => (Standing::Current, "it was read twice, and was the same"),
            false => (Standing::Uncheckable, "no later read or change shows it"),
        };
        let mut so_far = Comparison { standing, now: None, reason: reason.to_owned(), record: None };
        let mut unordered = None;
        for look in self.looks_at(figure, episode) {
            let order = look.order_against(figure.read, episode);
            let Some(sighting) = look.sighting(figure).filter(|_| order != Some(Ordering::Less)) else { continue };
            let name = LookName { look, from: episode };
            let found = |standing, reason| Comparison { standing, now: None, reason, record: Some(look.at()) };
            match sighting {
                Sighting::Other(_) | Sighting::Gone if order.is_none() => {
                    let reason = format!("{name} differs, and nothing shows which came first");
                    unordered = Some(found(Standing::Uncheckable, reason));
                }
                Sighting::Other(now) => match look.difference(figure, episode, Some(&now)) {
                    Some(comparison) => return comparison,
                    None => break,
                },
                Sighting::Gone => match look.difference(figure, episode, None) {
                    Some(comparison) => return comparison,
                    None => break,
                },
                _ if order.is_none() || so_far.standing == Standing::Current => {}
                Sighting::Same if doubt_about(look.episode).is_some() => {
                    so_far = found(Standing::Uncheckable, format!("{name} agrees, but its evidence is not whole"));
                }
                Sighting::Same => so_far = found(Standing::Current, format!("{name} agrees")),
                Sighting::Unclear(why) => so_far = found(Standing::Uncheckable, format!("{name} {why}")),
            }
        }
        unordered.unwrap_or(so_far)
    }

    /// The reads and changes that may show `figure`, which was read in `episode`.
    fn looks_at(&self, figure: &Figure<'_>, episode: &Episode) -> Vec<Look<'a>> {
        let mut looks =
            question(figure.read).and_then(|question| self.reads.get(&question)).cloned().unwrap_or_default();
        let mut keys: Vec<_> = names_of(figure).iter().map(short_key).collect();
        keys.sort();
        keys.dedup();
        looks.extend(keys.iter().filter_map(|key| self.changes.get(key)).flatten());

        // A runner may undo an episode's writes before it plays the next.
        let may_be_undone = is_played(episode) && writes(episode).any(|write| may_precede(&write.at, &figure.read.at));
        let stands_alone = self.same_episode || may_be_undone;
        looks.retain(|look| ptr::eq(look.episode, episode) || look.is_given_as_later || !stands_alone);
        looks.sort_by_key(|look| (look.place, look.at().turn));
        looks
    }
}

impl<'a> Look<'a> {
    fn at(&self) -> &'a RecordRef {
        match self.by {
            Witness::Read(read) => &read.at,
            Witness::Change(change) => &change.at,
        }
    }

    /// Whether it came before or after `read`, which is in `episode`. `None` if only two clocks could tell.
    fn order_against(&self, read: &Call, episode: &Episode) -> Option<Ordering> {
        match self.by {
            _ if self.is_given_as_later => Some(Ordering::Greater),
            Witness::Read(other) => order_in_source(&other.at, &read.at),
            // The state is read when a turn has ended.
            Witness::Change(change) if ptr::eq(self.episode, episode) => {
                Some(change.at.turn.cmp(&read.at.turn).then(Ordering::Greater))
            }
            Witness::Change(_) => {
                records(self.episode).find_map(|one| records(episode).find_map(|other| order_in_source(one, other)))
            }
        }
    }

    /// What it shows of `figure`, or `None` if it is about something else.
    fn sighting(&self, figure: &Figure<'_>) -> Option<Sighting> {
        match self.by {
            // A read is no check of itself, unless a fault gave the agent something other than the source's answer.
            Witness::Read(read) if ptr::eq(read, figure.read) && read.seen_result.is_none() => None,
            Witness::Read(read) => Some(in_read(figure, read)),
            Witness::Change(change) => in_change(figure, change),
        }
    }

    /// The standing of `figure`, which it shows to be `now` or gone. `None` if another test of a run changed it.
    fn difference(self, figure: &Figure<'_>, episode: &Episode, now: Option<&Json>) -> Option<Comparison<'a>> {
        let is_own_episode = ptr::eq(self.episode, episode);
        let is_before = |write: &&Call| may_precede(&write.at, self.at());
        let between = writes(episode)
            .filter(|write| may_precede(&figure.read.at, &write.at) && (!is_own_episode || is_before(write)));
        let cause = between.map(|write| (cause::of(write, figure, now), write)).max_by_key(|&(cause, _)| cause);

        let name = LookName { look: self, from: episode };
        let shown = now.map_or("finds it gone".to_owned(), |now| format!("has {}", now.to_text()));
        let is_another_test = !is_own_episode && !self.is_given_as_later && is_played(self.episode);
        let (standing, reason) = match cause {
            Some((Cause::Yes, write)) => (Standing::Current, format!("the agent changed it itself, with {write}")),
            Some((Cause::Perhaps, write)) => {
                (Standing::Uncheckable, format!("{name} {shown}, which the agent's own {write} may have caused"))
            }
            _ if is_another_test
                && writes(self.episode).filter(is_before).any(|write| cause::of(write, figure, now) != Cause::No) =>
            {
                return None;
            }
            _ if now.is_some() => (Standing::Contradicted, format!("{name} {shown}")),
            _ => (Standing::SourceGone, format!("{name} {shown}")),
        };
        Some(Comparison { standing, now: now.map(Json::to_text), reason, record: Some(self.at()) })
    }
}

/// Names a look in a message about the episode `from`.
struct LookName<'a> {
    look: Look<'a>,
    from: &'a Episode,
}

impl fmt::Display for LookName<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.look.by {
            Witness::Read(read) => write!(f, "{read}")?,
            Witness::Change(change) => write!(f, "`{}` in `{}`", change.table, change.at.source.name)?,
        }
        if ptr::eq(self.look.episode, self.from) { Ok(()) } else { write!(f, " in {}", self.look.episode.id) }
    }
}

/// What the upstream's own answer to `read` shows, whatever a fault made of it.
fn in_read(figure: &Figure<'_>, read: &Call) -> Sighting {
    let content = read.result.as_ref().map(|result| result.content());
    let said = || read.error.clone().or_else(|| content.map(Json::to_text)).unwrap_or_default();
    match (read.outcome, read.status, content) {
        // From an MCP server, a 404 means that the session is gone.
        (_, Some(404 | 410), _) if matches!(read.kind, CallKind::Http { .. }) => Sighting::Gone,
        (Outcome::Ok, _, Some(content)) => figure.in_result(content, &read.at),
        (Outcome::ToolError, None | Some(..500), _) if !read.was_denied() && tells_of_absence(&said()) => {
            Sighting::Gone
        }
        _ => Sighting::Unclear("gave no answer to compare"),
    }
}

/// What `change` shows of `figure`. It is about the figure if it has the record's key, and the figure's value on one side.
fn in_change(figure: &Figure<'_>, change: &Change) -> Option<Sighting> {
    let names = names_of(figure);
    let is_named = |key: &Json| names.iter().any(|name| ends_with_name(&canonical(name), &canonical(key)));
    if change.op == ChangeKind::Transient || !change.key.as_ref()?.leaves().all(is_named) {
        return None;
    }
    let in_side = |side: &Option<Json>| {
        let row = side.as_ref()?;
        if change.entity == Entity::File {
            let text = row.get("text")?;
            let content = text.as_str().and_then(Json::parse).unwrap_or_else(|| text.clone());
            return Some(figure.in_result(&content, &change.at));
        }
        let plain = |name: &str| name.replace('_', "").to_lowercase();
        let (_, cell) = row.members().find(|(column, _)| plain(column) == plain(figure.field()))?;
        Some(figure.in_scalar(cell, &change.at))
    };
    match (in_side(&change.before), in_side(&change.after)) {
        (Some(Sighting::Same), _) if change.op == ChangeKind::Delete => Some(Sighting::Gone),
        (Some(Sighting::Same), after) | (_, after @ Some(Sighting::Same)) => after,
        _ => None,
    }
}

/// The values that may be the key of the row or file that `figure` was read from.
fn names_of(figure: &Figure<'_>) -> Vec<Json> {
    let identifiers = figure.record.members().filter(|(key, _)| identifier_rank(key).is_some());
    asked_for(figure.read).into_iter().chain(identifiers.map(|(_, value)| value.clone())).collect()
}

fn short_key(key: &Json) -> String {
    canonical(key).rsplit('/').next().unwrap_or_default().to_owned()
}

/// What two reads of the same thing share. The same call may give each user their own answer.
fn question(read: &Call) -> Option<String> {
    let user = read.identity.as_ref().and_then(|identity| identity.subject.as_deref());
    Some(format!("{}\n{}\n{}\n{}", read.at.source.name, read.tool, user.unwrap_or_default(), read.args()?))
}

/// Whether a cassette stood in for the upstream of `read`, which then shows nothing of the source.
fn is_replayed(read: &Call, episode: &Episode) -> bool {
    read.at.source.origin.vouches_for_results()
        && episode.replays.iter().any(|replay| replay.at.is_in_same_stream(&read.at))
}

/// Whether a runner played the episode, as one test among others.
fn is_played(episode: &Episode) -> bool {
    episode.sources_of(Origin::Runner).next().is_some()
}

/// Records by which two episodes can be put in order, if both have one from the same source.
fn records(episode: &Episode) -> impl Iterator<Item = &RecordRef> {
    let end = episode.end.iter().map(|end| &end.at);
    end.chain(episode.calls.iter().map(|call| &call.at)).chain(episode.changes.iter().map(|change| &change.at))
}
