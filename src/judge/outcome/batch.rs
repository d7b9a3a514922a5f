//! Finds the parts that were not done in a result that succeeded as a whole, as in `{"sent": 8, "failed": 2}`.

use seamline_core::json::Json;

use super::body::{STATES, SUCCESS_FLAGS, as_flag, is_empty};
use super::text;
use crate::english::{Verb, WordList, words};

const MOST_NESTING: usize = 3;
/// How many items of a list are compared with each other.
const MOST_COMPARED: usize = 100;

/// Members that hold the items of a batch that were not done.
pub(super) static FAILED_PARTS: WordList = WordList::new(
    "failed failures failure errors error errored unsuccessful rejected skipped bounced unprocessed invalid \
    unreachable undelivered denied declined conflicts undeliverable",
);
/// Members that hold undone items if they are lists. On a single thing, they may be just its state.
static HELD_PARTS: WordList = WordList::new("held blocked locked exceptions unchanged excluded");

/// A short description of each part of `content` that was not done.
pub(crate) fn failed_parts(content: &Json) -> Vec<String> {
    let mut parts = content.as_str().map(text::failed_lines).unwrap_or_default();
    collect(content, 0, &mut parts);
    parts
}

fn collect(content: &Json, depth: usize, parts: &mut Vec<String>) {
    if depth > MOST_NESTING {
        return;
    }
    parts.extend(odd_ones_out(content));
    parts.extend(shortfall(content));
    for item in content.items() {
        collect(item, depth + 1, parts);
    }
    for (key, value) in content.members() {
        if depth > 0 && marks_a_failed_item(key, value) {
            parts.push(content.brief());
        } else if holds_undone_items(content, key, value) && !is_empty(value) {
            parts.push(format!("`{key}`: {}", value.brief()));
        } else {
            collect(value, depth + 1, parts);
        }
    }
}

/// Whether a member such as `status: "failed"` or `ok: false` says that its item failed.
fn marks_a_failed_item(key: &str, value: &Json) -> bool {
    match value {
        Json::String(state) => STATES.has(key) && FAILED_PARTS.has_any(words(state).first()),
        Json::Number(code) => STATES.has(key) && (400.0..600.0).contains(&code.to_f64()),
        flag => SUCCESS_FLAGS.has(key) && as_flag(flag) == Some(false),
    }
}

/// Whether the member `key` of `result` lists or counts items that were not done.
fn holds_undone_items(result: &Json, key: &str, value: &Json) -> bool {
    let key_words = words(key);
    let is_list = !value.items().is_empty();
    let is_the_rest = key == "has_more"
        || is_list && key_words.first().is_some_and(|first| first == "remaining") && key_words.len() > 1
        || key == "remaining" && result.members().any(|(key, _)| key == "processed" || key.starts_with("next"));
    let is_negated = key_words.first().is_some_and(|first| first == "not" || first == "no" && is_list);

    // Of two lists, the one whose items need a reason holds those that were set aside.
    let gives_reason = |item: &Json| item.get("reason").or(item.get("why")).is_some();
    let has_plain_list =
        || result.members().any(|(_, list)| list.items().first().is_some_and(|item| !gives_reason(item)));
    let may_be_set_aside = || if Verb::of_past(key).is_some() { has_plain_list() } else { !key.ends_with('s') };
    FAILED_PARTS.has_any(&key_words)
        || is_the_rest
        || is_negated
        || is_list && (HELD_PARTS.has(key) || value.items().iter().all(gives_reason) && may_be_set_aside())
}

/// The items that differ from their neighbours by `renewed: false`, say, or by a state that names an obstacle.
fn odd_ones_out(content: &Json) -> Vec<String> {
    let items = &content.items()[..content.items().len().min(MOST_COMPARED)];
    let is_done_to_others = |key: &str| items.iter().any(|other| other.get(key) == Some(&Json::Bool(true)));
    let is_undone = |(key, value): (&str, &Json)| {
        *value == Json::Bool(false) && Verb::of_past(key).is_some_and(|verb| verb.is_change()) && is_done_to_others(key)
    };
    let mut odd: Vec<_> = items.iter().filter(|item| item.members().any(is_undone)).map(Json::brief).collect();

    // The states are those of a list's items, or the values under a map's ids.
    let mut states = Vec::new();
    for (id, value) in content.members().filter(|(id, _)| id.contains(char::is_numeric)).take(MOST_COMPARED) {
        if let Some(state) = value.as_str() {
            states.push((state, format!("{id}: {}", value.brief())));
        }
    }
    for item in items {
        if let Some((_, Json::String(state))) = item.members().find(|(key, _)| STATES.has(key)) {
            states.push((state, item.brief()));
        }
    }
    let is_held = |state: &str| HELD_PARTS.has(&state.to_lowercase()) || text::names_an_obstacle(state);
    if states.iter().any(|(state, _)| !is_held(state)) {
        odd.extend(states.into_iter().filter(|(state, _)| is_held(state)).map(|(_, item)| item));
    }
    odd
}

/// Describes a result that counts fewer things done than requested, as `{"requested": 6, "ordered": 4}` does.
fn shortfall(content: &Json) -> Option<String> {
    let size = |value: &Json| value.to_number().map(|number| number.to_f64());
    let wanted = size(content.get("requested")?)?;
    let done = content.members().filter(|(key, _)| Verb::of_past(key).is_some_and(|verb| verb.is_change()));
    let done: Vec<_> = done.filter_map(|(_, value)| size(value)).collect();
    if !done.is_empty() && done.iter().sum::<f64>() < wanted { Some(content.brief()) } else { None }
}
