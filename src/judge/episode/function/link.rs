//! Finds the function in which each relayed call was made.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

use seamline_catalog::matcher::Truth;
use seamline_catalog::{Catalog, Tool};
use seamline_core::record::{Origin, Outcome};

use super::fit::{Fit, Traits, surely_writes};
use crate::Effect;
use crate::episode::{Call, CallKind, Episode};
use crate::seam::account::agrees;

/// How many functions before a call, or on each side of the last one that was linked, may have made it.
const MOST_CANDIDATES: usize = 200;

/// A function call, with the relayed calls that were found inside it so far.
struct Function<'a> {
    /// Its place among the episode's calls.
    index: usize,
    call: &'a Call,
    entry: Option<&'a Tool>,
    traits: Traits,
    inside: Vec<(usize, Fit)>,
}

/// A call that a relay in front of tools saw.
struct Relayed<'a> {
    index: usize,
    call: &'a Call,
    traits: Traits,
    /// The innermost tool span that the call came from.
    span: Option<&'a Call>,
}

/// Each function that has calls inside it, with those calls in order. All are given by their places in the episode.
pub(super) fn find(episode: &Episode, catalog: &Catalog) -> Vec<(usize, Vec<(usize, Fit)>)> {
    let calls = &episode.calls;
    // The calls are sorted by origin, so the relayed ones come first, and then those of the best account.
    let relayed_count = calls.partition_point(|call| call.at.source.origin.vouches_for_results());
    let Some(account) = calls.get(relayed_count).map(|call| call.at.source.origin) else { return Vec::new() };
    let of_account = || calls.iter().enumerate().filter(|(_, call)| call.at.source.origin == account);
    // SE-01 compares what spans or a transcript say of a relayed tool with the relay's own record of it.
    let is_for_se_01 = |name: &str| !account.vouches_for_calls() && episode.tools.is_fronted(name);
    let reported: HashSet<_> =
        of_account().map(|(_, call)| call.bare_name()).filter(|name| is_for_se_01(name)).collect();
    let mut to_place: Vec<_> = calls[..relayed_count].iter().enumerate().collect();
    to_place.retain(|(_, call)| !reported.contains(&*call.tool));
    if to_place.is_empty() {
        return Vec::new();
    }

    let mut functions = Vec::new();
    for (index, call) in of_account().filter(|(_, call)| !call.is_handoff() && !reported.contains(call.bare_name())) {
        let entry = call.entry_in(catalog);
        functions.push(Function { index, call, entry, traits: Traits::of(call), inside: Vec::new() });
    }
    let spans = innermost_spans(calls);
    let handoffs: Vec<_> = calls[..relayed_count].iter().filter(|call| call.is_handoff()).collect();

    let mut unplaced = Vec::new();
    for (index, call) in to_place {
        let span = call.spans.first().and_then(|id| spans.get(id.as_str()).copied());
        let relayed = Relayed { index, call, traits: Traits::of(call), span };
        let found = if account == Origin::Model { by_time(&functions, &relayed, &handoffs, calls) } else { None };
        match found {
            Some((place, fit)) => functions[place].inside.push((index, fit)),
            None => unplaced.push(relayed),
        }
    }
    let mut latest = 0;
    for relayed in unplaced.iter().filter(|relayed| !relayed.call.is_handoff()) {
        let traced = relayed.span.and_then(|span| functions.iter().position(|own| own.call.is_same_call(span)));
        let around = traced.unwrap_or(latest);
        let nearby = around.saturating_sub(MOST_CANDIDATES)..functions.len().min(around + MOST_CANDIDATES);
        if let Some((place, fit)) = by_order(&functions, nearby, relayed, calls) {
            functions[place].inside.push((relayed.index, fit));
            functions[place].inside.sort_unstable();
            latest = place;
        }
    }
    functions.retain(|function| !function.inside.is_empty());
    functions.into_iter().map(|function| (function.index, function.inside)).collect()
}

/// For each span, the innermost tool call that it is part of.
fn innermost_spans(calls: &[Call]) -> HashMap<&str, &Call> {
    let is_tool_span = |call: &&Call| call.at.source.origin == Origin::Telemetry && !call.is_handoff();
    let mut tools: Vec<_> = calls.iter().filter(is_tool_span).collect();
    tools.sort_by_key(|call| Reverse(call.spans.len()));
    tools.into_iter().flat_map(|call| call.spans.iter().map(move |id| (id.as_str(), call))).collect()
}

/// The best of the functions that were running when the call was made. A model relay records a function before it
/// runs, and its result afterwards.
fn by_time(
    functions: &[Function<'_>],
    relayed: &Relayed<'_>,
    handoffs: &[&Call],
    calls: &[Call],
) -> Option<(usize, Fit)> {
    let call = relayed.call;
    // What another agent does for a handoff is no part of the function that made the handoff.
    let handoff = handoffs.iter().rfind(|handoff| handoff.encloses(call));
    let end = functions.partition_point(|function| function.call.at.order() < call.at.order());
    let mut running = Vec::new();
    for (place, function) in functions.iter().enumerate().take(end).skip(end.saturating_sub(MOST_CANDIDATES)) {
        let is_of_same_agent = handoff.is_none_or(|handoff| handoff.encloses(function.call));
        if function.call.encloses(call)
            && is_of_same_agent
            && let Some(fit) = function.fit(relayed)
            // A function whose result never came may have ended long ago.
            && (fit.is_some() || function.call.closed_at.is_some())
        {
            running.push((place, fit));
        }
    }
    let is_alone = running.len() == 1;
    best(running, functions, relayed, calls).filter(|(_, fit)| fit.is_some() || is_alone)
}

/// The best of the `nearby` functions for which more speaks than the time of the call.
fn by_order(
    functions: &[Function<'_>],
    nearby: Range<usize>,
    relayed: &Relayed<'_>,
    calls: &[Call],
) -> Option<(usize, Fit)> {
    let mut fitting = Vec::new();
    for place in nearby {
        let function = &functions[place];
        let Some(fit) = function.fit(relayed) else { continue };
        let is_retried =
            |&(inner, _): &(usize, Fit)| calls[inner].seen != Outcome::Ok && calls[inner].repeats(relayed.call);
        let has_room = function.inside.iter().all(is_retried);
        if fit.is_traced
            || fit.is_declared
            || has_room && (fit.has_its_name && function.is_of_model() || function.resembles(relayed, fit))
        {
            fitting.push((place, fit));
        }
    }
    best(fitting, functions, relayed, calls)
}

/// Of functions that fit equally well, this takes one that has made no such call yet, then one that ended as the call
/// did, and then the first.
fn best(
    candidates: Vec<(usize, Fit)>,
    functions: &[Function<'_>],
    relayed: &Relayed<'_>,
    calls: &[Call],
) -> Option<(usize, Fit)> {
    candidates.into_iter().max_by_key(|&(place, fit)| {
        let function = &functions[place];
        let has_made_one = function.inside.iter().any(|&(inner, _)| calls[inner].tool == relayed.call.tool);
        let ends_alike = (function.call.outcome == Outcome::Ok) == (relayed.call.seen == Outcome::Ok);
        (fit, !has_made_one, ends_alike, Reverse(place))
    })
}

impl Function<'_> {
    /// How well the call fits, or `None` if the function's `via` rules it out.
    fn fit(&self, relayed: &Relayed<'_>) -> Option<Fit> {
        let call = relayed.call;
        let via = self.entry.map_or(&[][..], |tool| &tool.via);
        let is_declared = via.iter().any(|name| call.is_named_by(name) == Truth::Yes);
        if !via.is_empty() && !is_declared {
            return None;
        }
        let is_traced = relayed.span.is_some_and(|span| {
            span.is_same_call(self.call)
                || self.is_of_model() && span.bare_name() == self.call.bare_name() && agrees(span, self.call)
        });
        Some(Fit { is_traced, is_declared, ..Fit::between(self.call, &self.traits, call, &relayed.traits) })
    }

    fn is_of_model(&self) -> bool {
        self.call.at.source.origin == Origin::Model
    }

    /// Whether the HTTP request has so much in common with the function that it must be its work. An MCP call has a name
    /// by which the agent should have reported it.
    fn resembles(&self, relayed: &Relayed<'_>, fit: Fit) -> bool {
        let is_of_its_kind = match relayed.call.effect {
            Effect::Write => self.call.effect == Effect::Write,
            Effect::Read | Effect::Check => !surely_writes(self.call, self.entry),
        };
        let by_values = fit.shared_values > 1 && fit.has_all_values;
        let by_name = fit.shared_words > 0 && (fit.shared_values > 0 || self.traits.has_no_values());
        matches!(relayed.call.kind, CallKind::Http { .. }) && is_of_its_kind && (by_values || by_name)
    }
}
