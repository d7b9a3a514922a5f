//! Writes whose answer was lost: the state, or a later lookup, may show whether they took effect.

use super::case::{Action, Case};
use super::english::{Verb, content_stems, stem, stems};
use super::retry;
use super::seam::{alike, state};
use crate::catalog::matcher::Truth;
use crate::json::Json;

/// Whether each of the case's actions worked, now that all the evidence is at hand.
pub(super) fn outcomes(case: &Case<'_>) -> Vec<Truth> {
    let actions = &case.actions;
    let mut worked: Vec<_> = actions.iter().map(|action| action.worked).collect();
    // The last try goes first, so that one effect is credited to one try.
    for (place, action) in actions.iter().enumerate().rev() {
        if worked[place] != Truth::Unknown || !action.is_write() {
            continue;
        }
        let is_done_by_another_try = (actions.iter().zip(&worked))
            .any(|(other, &worked)| worked == Truth::Yes && retry::is_same_request(action, other));
        worked[place] = match state::shows_effect(case, action) {
            Truth::No => Truth::No,
            _ if is_done_by_another_try => Truth::Unknown,
            Truth::Yes => Truth::Yes,
            Truth::Unknown => {
                let (earlier, later) = actions.split_at(place);
                let shows = |lookups: &[Action<'_>]| lookups.iter().any(|lookup| lookup_shows(lookup, action));
                if shows(later) && !shows(earlier) { Truth::Yes } else { Truth::Unknown }
            }
        };
    }
    worked
}

fn lookup_shows(lookup: &Action<'_>, write: &Action<'_>) -> bool {
    let (Some(result), Some(args)) = (&lookup.result, retry::request(write)) else { return false };
    if lookup.is_write() || lookup.worked != Truth::Yes {
        return false;
    }
    let name: Vec<_> = content_stems(&write.tool).collect();
    // `cancel_order` needs a sign of cancelling, and an order that is merely there shows nothing.
    let specific = name.iter().find(|word| Verb::of_stem(word).is_change() && !Verb::of_stem(word).is_general());
    let signs = match specific.filter(|word| **word != stem("post")) {
        Some(verb) => vec![verb.clone()],
        None => name,
    };
    let written: Vec<_> = args.leaves().filter(|value| **value != Json::Null).collect();
    let record = Record { written: &written, signs: &signs };
    !written.is_empty() && record.is_in(result.content(), record.has_sign(&lookup.tool))
}

/// What a write would have left for a lookup to find.
struct Record<'a> {
    written: &'a [&'a Json],
    /// The stems of words that show the work to be done.
    signs: &'a [String],
}

impl Record<'_> {
    /// `is_labelled` says that the lookup's name, or a key above `json`, has a sign.
    fn is_in(&self, json: &Json, is_labelled: bool) -> bool {
        let holds_all = self.written.iter().all(|value| json.members().any(|(_, held)| is_among(value, held)));
        let has_nothing = json.members().any(|(_, value)| *value == Json::Array(Vec::new()));
        let shows_sign = json.members().any(|(key, value)| match value {
            Json::String(state) => Verb::of_past(&state.to_lowercase()).is_some() && self.has_sign(state),
            flag => *flag == Json::Bool(true) && self.has_sign(key),
        });
        holds_all && (shows_sign || is_labelled && !has_nothing)
            || json.items().iter().any(|item| self.is_in(item, is_labelled))
            || json.members().any(|(key, value)| self.is_in(value, is_labelled || self.has_sign(key)))
    }

    fn has_sign(&self, text: &str) -> bool {
        stems(text).any(|word| self.signs.contains(&word))
    }
}

fn is_among(value: &Json, held: &Json) -> bool {
    alike(value, held) || held.items().iter().any(|item| alike(value, item))
}
