//! smolagents has its model make real calls, and then sends them back as plain text: the calls as a message of the
//! model's, and their results as one of the user's.

use std::ops::Range;

use seamline_core::json::Json;
use serde_json::value::RawValue;

use super::call::Shown;

const CALLS: &str = "Calling tools:\n[";
const ID: &str = "{'id': '";
const RESULTS: &str = "Observation:\n";
const ERROR: &str = "Error:\n";
const AFTER_ERROR: &str = "\nNow let's retry: take care not to repeat previous errors!";

/// What a message of the user's tells of calls. Each range is a place in its text.
pub(super) struct Report<'a> {
    /// What comes before all that, which is the user's own.
    pub words: &'a str,
    /// The results of the calls in the model's last message.
    pub results: Option<Range<usize>>,
    /// The errors that tools raised, each with its tool if it names one. The model's message is dropped for these.
    pub errors: Vec<(Option<&'a str>, Range<usize>)>,
}

/// The model's own words in `text`, and the ids of the calls that it lists after them.
pub(super) fn calls(text: &str) -> Option<(&str, Vec<&str>)> {
    let (words, list) = text.split_once(CALLS)?;
    let entries = list.split(ID).skip(1).filter_map(|entry| entry.split_once("', 'type': 'function'"));
    Some((words, entries.map(|(id, _)| id).collect()))
}

/// Reads a message of the user's. `follows_calls` says that the one before it listed calls.
pub(super) fn report(text: &str, follows_calls: bool) -> Report<'_> {
    let mut errors = Vec::new();
    let mut from = 0;
    for (end, _) in text.match_indices(AFTER_ERROR) {
        let starts_a_line = |&at: &usize| at == 0 || text[..at].ends_with('\n');
        if let Some(start) = text[from..end].match_indices(ERROR).map(|(at, _)| from + at).find(starts_a_line) {
            let named = text[start..end].split_once("tool '").and_then(|(_, rest)| rest.split_once('\''));
            errors.push((named.map(|(tool, _)| tool), start..end));
        }
        from = end;
    }
    let before_errors = text[..errors.first().map_or(text.len(), |(_, place)| place.start)].trim_end();
    if follows_calls && before_errors.starts_with(RESULTS.trim_end()) {
        let start = RESULTS.len().min(before_errors.len());
        return Report { words: "", results: text.get(start..).map(|_| start..before_errors.len()), errors };
    }
    Report { words: before_errors, results: None, errors }
}

/// The place of each of `count` results within `all`. They are a line each, unless one has several: then each gets all.
pub(super) fn split(text: &str, all: Range<usize>, count: usize) -> Vec<Range<usize>> {
    let mut start = all.start;
    let mut lines = Vec::new();
    for line in text[all.clone()].split('\n') {
        lines.push(start..start + line.len());
        start += line.len() + 1;
    }
    if lines.len() == count { lines } else { vec![all; count] }
}

/// `message` with `shown` in place of the result `real`, which starts at `start` in its text.
pub(super) fn show(message: &RawValue, start: usize, real: &str, shown: &Shown) -> Box<RawValue> {
    let mut message = Json::from(message);
    replace(&mut message, start..start + real.len(), real, &shown.content.to_text());
    message.to_raw()
}

fn replace(value: &mut Json, place: Range<usize>, real: &str, shown: &str) {
    match value {
        Json::String(text) if text.get(place.clone()) == Some(real) => text.replace_range(place, shown),
        Json::Array(items) => items.iter_mut().for_each(|item| replace(item, place.clone(), real, shown)),
        Json::Object(members) => members.values_mut().for_each(|member| replace(member, place.clone(), real, shown)),
        _ => {}
    }
}
