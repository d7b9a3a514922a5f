//! Finds the figures that an episode's replies and writes took from its reads.

use std::collections::{HashMap, HashSet};
use std::fmt;

use seamline_core::json::Json;
use seamline_core::record::Outcome;
use seamline_judge::episode::{Call, Episode, RecordRef};
use seamline_judge::{Effect, canonical};

use super::figure::{Figure, Sighting, identity};
use crate::statement::{Statement, may_precede};

/// A reply, or the arguments of a write.
pub(super) struct Use<'a> {
    pub at: &'a RecordRef,
    write: Option<&'a Call>,
    statement: Statement,
}

/// A figure, with the first use that relied on it.
pub(super) struct Reliance<'a> {
    pub figure: Figure<'a>,
    pub used: &'a Use<'a>,
    /// Whether the read that gave it only repeated what the one before had said.
    pub was_read_twice: bool,
}

/// The writes of `episode`, and then its replies.
pub(super) fn uses(episode: &Episode) -> Vec<Use<'_>> {
    let mut uses = Vec::new();
    for write in writes(episode) {
        if let Some(args) = write.args() {
            uses.push(Use { at: &write.at, write: Some(write), statement: Statement::of(args) });
        }
    }
    for reply in &episode.outputs {
        uses.push(Use { at: &reply.at, write: None, statement: Statement::new(reply.text()) });
    }
    uses
}

/// The writes and handoffs that were carried out, or may have been.
pub(super) fn writes(episode: &Episode) -> impl Iterator<Item = &Call> {
    episode.observed_in_full().filter(|call| call.effect == Effect::Write && call.may_have_acted())
}

pub(super) fn reads(episode: &Episode) -> impl Iterator<Item = &Call> {
    episode.observed_in_full().filter(|call| call.effect == Effect::Read)
}

/// Each figure of the episode's reads that one of its `uses` relied on, once.
pub(super) fn all<'a>(episode: &'a Episode, uses: &'a [Use<'a>]) -> Vec<Reliance<'a>> {
    let answers: Vec<_> = reads(episode)
        .filter(|read| read.seen == Outcome::Ok)
        .filter_map(|read| Some((read, read.received()?.content())))
        .collect();
    let mut figures = Vec::new();
    for &(read, content) in &answers {
        // What the agent asked for did not come from the source.
        let asked: HashSet<_> = asked_for(read).iter().map(canonical).collect();
        let is_given = |figure: &Figure<'_>| !figure.is_identifier() && !asked.contains(&canonical(figure.scalar));
        figures.extend(Figure::all(read, content).into_iter().filter(is_given));
    }

    let mut reliances = Vec::new();
    let mut reported = HashSet::new();
    for used in uses {
        let stated =
            figures.iter().filter(|figure| may_precede(&figure.read.at, used.at) && figure.is_in(&used.statement));
        for figure in best_named(stated.collect(), used) {
            let repeats =
                answers.iter().filter(|(read, _)| read.repeats(figure.read) && may_precede(&read.at, used.at));
            let (mut was_read_twice, mut is_replaced) = (false, false);
            for (read, content) in repeats.filter(|(read, _)| !std::ptr::eq(*read, figure.read)) {
                let sighting = figure.in_result(content, &read.at);
                if may_precede(&read.at, &figure.read.at) {
                    was_read_twice = sighting == Sighting::Same;
                    continue;
                }
                // The use rests on the newer read if that has the figure too, or if it says "it was 5, and is now 3".
                is_replaced |= match sighting {
                    Sighting::Same => true,
                    Sighting::Other(now) => used.write.is_none() && used.statement.has_scalar(&now),
                    Sighting::Gone | Sighting::Unclear(_) => false,
                };
            }
            if !is_replaced && reported.insert((std::ptr::from_ref(figure.scalar), figure.text())) {
                reliances.push(Reliance { figure: figure.clone(), used, was_read_twice });
            }
        }
    }
    reliances
}

/// The values in the arguments of `call`, and the last part of its path if it is a REST request.
pub(super) fn asked_for(call: &Call) -> Vec<Json> {
    let in_path =
        call.routes.iter().chain([&call.tool]).filter_map(|name| name.rsplit_once('/')).map(|(_, last)| last.into());
    call.args().into_iter().flat_map(Json::leaves).cloned().chain(in_path).collect()
}

/// Where several records have one value, keeps the figures of those that `used` names, if it names any.
fn best_named<'f, 'a>(stated: Vec<&'f Figure<'a>>, used: &Use<'_>) -> Vec<&'f Figure<'a>> {
    let is_named = |figure: &Figure<'_>| {
        let names = identity(figure.record).map(|(_, value)| value).into_iter().chain(figure.record.get("name"));
        names.chain(figure.record.get("title")).any(|name| used.statement.has_scalar(name))
    };
    let mut has_named_record = HashMap::<_, bool>::new();
    for figure in &stated {
        *has_named_record.entry(figure.text()).or_default() |= is_named(figure);
    }
    stated.into_iter().filter(|figure| is_named(figure) || !has_named_record[&figure.text()]).collect()
}

impl fmt::Display for Use<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.write {
            Some(write) => write.fmt(f),
            None => f.write_str("the reply"),
        }
    }
}
