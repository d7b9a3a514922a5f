//! Writes whose answer was lost: the state, or a later lookup, may show whether they took effect.

use std::collections::BTreeSet;

use seamline_catalog::matcher::Truth;
use seamline_core::json::Json;

use super::case::{Action, Case};
use super::english::{Verb, content_stems, stem, stems};
use super::retry;
use super::seam::{alike, state};

/// How many of the lookups before a write, and of those after it, are searched for its effect.
const MOST_LOOKUPS: usize = 200;

/// Whether each of the case's actions worked. A write with an unknown outcome is settled by the state, or by a record
/// that a later lookup shows and no earlier one does.
pub(super) fn outcomes(case: &Case<'_>) -> Vec<Truth> {
    let actions = &case.actions;
    let mut worked: Vec<_> = actions.iter().map(|action| action.worked).collect();
    let is_unsettled = |action: &Action<'_>| action.worked == Truth::Unknown && action.is_write();
    if !actions.iter().any(is_unsettled) {
        return worked;
    }
    let successes = || actions.iter().enumerate().filter(|(_, action)| action.worked == Truth::Yes);
    let mut done: BTreeSet<_> = successes().map(|(_, action)| (&action.tool, retry::request(action))).collect();
    let lookups: Vec<_> = successes().filter(|(_, action)| !action.is_write()).collect();
    let has_replayed_tools = case.episode.has_replayed_tools();

    // The last try goes first, so that one effect is credited to one try.
    for (index, action) in actions.iter().enumerate().rev().filter(|(_, action)| is_unsettled(action)) {
        let request = (&action.tool, retry::request(action));
        let in_state = if has_replayed_tools { Truth::Unknown } else { state::shows_effect(case, action) };
        worked[index] = match in_state {
            Truth::No => Truth::No,
            _ if done.contains(&request) => Truth::Unknown,
            Truth::Yes => Truth::Yes,
            Truth::Unknown => {
                let (earlier, later) = lookups.split_at(lookups.partition_point(|&(at, _)| at < index));
                let earlier = earlier.iter().rev().take(MOST_LOOKUPS).map(|&(_, lookup)| lookup);
                let later = later.iter().take(MOST_LOOKUPS).map(|&(_, lookup)| lookup);
                if any_shows(later, action) && !any_shows(earlier, action) { Truth::Yes } else { Truth::Unknown }
            }
        };
        if worked[index] == Truth::Yes {
            done.insert(request);
        }
    }
    worked
}

/// Whether any of the lookups returned the record that `write` would have left.
fn any_shows<'a>(mut lookups: impl Iterator<Item = &'a Action<'a>>, write: &Action<'_>) -> bool {
    let Some(args) = retry::request(write) else { return false };
    let name: Vec<_> = content_stems(&write.tool).collect();
    // `cancel_order` needs a sign of cancelling, and an order that is merely there shows nothing.
    let specific = name.iter().find(|word| Verb::of_stem(word).is_change() && !Verb::of_stem(word).is_general());
    let signs = match specific.filter(|word| **word != stem("post")) {
        Some(verb) => vec![verb.clone()],
        None => name,
    };
    let written: Vec<_> = args.leaves().filter(|value| **value != Json::Null).collect();
    let record = ExpectedRecord { written: &written, signs: &signs };
    let shows = |lookup: &Action<'_>| {
        lookup.result.as_ref().is_some_and(|result| record.is_in(result.content(), record.has_sign(&lookup.tool)))
    };
    !written.is_empty() && lookups.any(shows)
}

/// What a write would have left for a lookup to find.
struct ExpectedRecord<'a> {
    /// The values of the write's arguments.
    written: &'a [&'a Json],
    /// The stems of words that show the work to be done.
    signs: &'a [String],
}

impl ExpectedRecord<'_> {
    /// Whether some object within `json` has all the written values and a sign that the work was done.
    /// `is_labelled` says that the lookup's name or a key above `json` is such a sign, as in `list_refunds`.
    fn is_in(&self, json: &Json, is_labelled: bool) -> bool {
        let holds_all = self.written.iter().all(|value| json.members().any(|(_, held)| is_among(value, held)));
        let has_empty_list = json.members().any(|(_, value)| *value == Json::Array(Vec::new()));
        let shows_sign = json.members().any(|(key, value)| match value {
            Json::String(state) => Verb::of_past(&state.to_lowercase()).is_some() && self.has_sign(state),
            flag => *flag == Json::Bool(true) && self.has_sign(key),
        });
        let is_the_record = holds_all && (shows_sign || is_labelled && !has_empty_list);
        is_the_record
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
