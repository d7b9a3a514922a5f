//! A function tool and the relayed calls that it makes are one action.
//!
//! Of the calls inside a function, the *main* one stands for the action: it has the function's name and its own
//! outcome. A function with no main call stands for itself. The other calls are *parts*, which rules still see.

mod fit;
mod link;

use std::collections::HashSet;

use seamline_catalog::matcher::Truth;
use seamline_catalog::{Catalog, Tool};
use seamline_core::record::{Origin, Outcome};

use self::fit::{Fit, Traits, only_wraps};
use super::{Call, Episode};
use crate::Effect;

/// The function that a relayed call was made in.
#[derive(Clone)]
pub struct Enclosing {
    /// The name of the action.
    pub name: String,
    /// The function call's number among those of its tool, from 1.
    pub nth: usize,
    /// Whether this call stands for the action.
    pub is_main: bool,
    /// Whether this call is the main one, or does the same for another target or on another try.
    pub(crate) is_like_main: bool,
    /// The function's place among the episode's calls.
    index: usize,
}

/// What the relays in front of tools saw of a function call.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum OnTheWire {
    /// Nothing that stands for it, and nothing was due.
    #[default]
    NotDue,
    /// Its main call.
    Seen,
    /// Nothing, although it writes through a relay and the agent says that it succeeded.
    Missing,
}

impl Episode {
    /// The call of the function in which `call` was made.
    pub fn function_of(&self, call: &Call) -> Option<&Call> {
        self.calls.get(call.function.as_ref()?.index)
    }

    /// The relayed calls that were made inside `function`, in order.
    pub fn calls_inside<'a>(&'a self, function: &'a Call) -> impl Iterator<Item = &'a Call> {
        self.calls.iter().filter(|call| self.function_of(call).is_some_and(|own| own.is_same_call(function)))
    }
}

/// Ties each relayed call to the function that made it. The calls must be in their final order.
pub(super) fn link(episode: &mut Episode, catalog: &Catalog) {
    for (index, inside) in link::find(episode, catalog) {
        join(&mut episode.calls, index, &inside, catalog);
    }
    let has_parts: HashSet<_> = episode.calls.iter().filter_map(|call| Some(call.function.as_ref()?.index)).collect();
    for (index, call) in episode.calls.iter_mut().enumerate() {
        let is_reported_write = call.at.source.origin == Origin::Model && call.effect == Effect::Write;
        if !is_reported_write || call.outcome != Outcome::Ok || call.on_the_wire == OnTheWire::Seen {
            continue;
        }
        let is_due = match call.entry_in(catalog) {
            Some(tool) if tool.local || !tool.via.is_empty() => !tool.local,
            _ => episode.tools.is_fronted(call.bare_name()) && !has_parts.contains(&index),
        };
        if is_due {
            call.on_the_wire = OnTheWire::Missing;
        }
    }
}

/// Makes one action of the function at `index` and the calls `inside` it.
fn join(calls: &mut [Call], index: usize, inside: &[(usize, Fit)], catalog: &Catalog) {
    let main = main_call(calls, &calls[index], inside, catalog);
    // A function that only the agent's own account shows is no action, and so cannot have parts.
    if main.is_none() && !calls[index].at.source.origin.vouches_for_calls() {
        return;
    }
    let main_words = main.map(|main| Traits::words_of(&calls[main]));
    for &(inner, _) in inside {
        let [function, call] = calls.get_disjoint_mut([index, inner]).expect("no call is inside itself");
        let keeps_its_name = call.is_handoff() || only_wraps(function, call);
        let named = if keeps_its_name { &*call } else { &*function };
        call.function = Some(Enclosing {
            name: named.own_name().to_owned(),
            nth: named.nth,
            is_main: main == Some(inner),
            is_like_main: main_words.as_ref() == Some(&Traits::words_of(call)),
            index,
        });
        if main == Some(inner) {
            function.on_the_wire = OnTheWire::Seen;
            stand_in(call, function, catalog);
        }
    }
}

/// The call that does the function's work: the one that fits it best. Of several, a failure that no retry made good
/// comes first, and then the last.
fn main_call(calls: &[Call], function: &Call, inside: &[(usize, Fit)], catalog: &Catalog) -> Option<usize> {
    let must_write = fit::surely_writes(function, function.entry_in(catalog));
    let is_one_request = inside.iter().all(|&(other, _)| calls[other].tool == calls[inside[0].0].tool);
    let can_be_main = |call: &Call, fit: Fit| {
        if must_write && call.effect != Effect::Write && !fit.is_declared && !fit.has_its_name {
            return false;
        }
        // A function that failed after a call went well may have stopped short of its real work.
        if function.worked() == Truth::No && call.seen == Outcome::Ok && call.fault.is_none() {
            return fit.is_declared || fit.has_its_name || fit.has_all_values && fit.shared_words > 0;
        }
        fit.is_some() || is_one_request && function.outcome == Outcome::Ok
    };
    let is_left_failed = |place: usize| {
        let call = &calls[inside[place].0];
        // A client may give each try its own nonce or time.
        let is_retry = |&(later, fit): &(usize, Fit)| {
            calls[later].repeats(call) || calls[later].tool == call.tool && fit.has_all_values && fit.shared_values > 0
        };
        !call.succeeded() && !inside[place + 1..].iter().any(is_retry)
    };
    let places = (0..inside.len()).filter(|&place| can_be_main(&calls[inside[place].0], inside[place].1));
    let best = places.max_by_key(|&place| {
        let (inner, fit) = inside[place];
        let is_of_its_kind = (calls[inner].effect == Effect::Write) == (function.effect == Effect::Write);
        (is_of_its_kind, fit, is_left_failed(place))
    });
    best.map(|place| inside[place].0)
}

/// Gives the main `call` what only its `function` shows: its declared effect, and what the model was told.
fn stand_in(call: &mut Call, function: &Call, catalog: &Catalog) {
    let declares_effect = |call: &Call| call.entry_in(catalog).and_then(Tool::declared_effect).is_some();
    let replaces_or_deletes = matches!(call.method.as_deref(), Some("PUT" | "PATCH" | "DELETE"));
    if declares_effect(function) && !declares_effect(call) && !replaces_or_deletes {
        call.effect = function.effect;
    }
    if call.fault.is_some() {
        return;
    }
    call.fault.clone_from(&function.fault);
    if call.seen == Outcome::Ok && (function.fault.is_some() || function.worked() == Truth::No) {
        call.seen = function.seen;
        call.seen_result = function.seen_result.as_ref().map(|told| told.json().clone().into());
    }
}
