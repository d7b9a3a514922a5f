//! Tells an id that is made anew in each run from one that somebody chose.

use std::sync::LazyLock;

use regex::Regex;
use seamline_core::json::Json;

use super::place::call_id_of;
use super::text::{Divergence, Value, pattern};
use super::{ChangeKind, Zone};

/// A shorter id may turn up in a text by chance, so it is not carried into a reply.
const SHORTEST_ID: usize = 6;
const ULID_LENGTH: usize = 26;
/// A tool whose name has one of these words returns the ids of things that were there before.
const FINDING: [&str; 18] = [
    "get", "list", "find", "search", "read", "look", "lookup", "fetch", "query", "show", "check", "view", "select",
    "update", "edit", "set", "delete", "cancel",
];
const MAKING: [&str; 10] = ["create", "add", "new", "insert", "open", "book", "place", "submit", "send", "post"];

static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"[0-9A-Za-z]+(?:[-_]+[0-9A-Za-z]+)*"));
static UUID: LazyLock<Regex> = LazyLock::new(|| pattern(r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"));
static ADDRESS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:127\.0\.0\.1|localhost)(?::|', port=)\d{5}|at 0x[0-9a-f]{8,}|\bep-[b-v]{12}\b"));
static NAMES_AN_ATTEMPT: LazyLock<Regex> = LazyLock::new(|| {
    let attempt = r"request|chunk|trace|span|session|correlation|idempotency|\brun|conversation|context";
    pattern(&format!(r"(?:(?:{attempt})[ _-]?(?:id|key|token)|\bmessageid|nonce|\bcch)(?: is)?\W{{1,6}}$"))
});
static NAMES_AN_ID: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"([a-z]*?)[ _]?(?:id|uuid|number|ref|reference|code|#)(?: is)?\W{0,6}$"));

pub(super) fn explain<'a>(
    at: &Divergence<'a>,
    find_call: &dyn Fn(&str) -> Option<Json>,
) -> Option<(ChangeKind, Value<'a>)> {
    if let Some(address) = at.value(&ADDRESS) {
        return Some((ChangeKind::Incidental, address));
    }
    let word = at.value(&WORD)?;
    let lead = at.lead(word.start);
    let owner = NAMES_AN_ID.captures(&lead).map(|words| words[1].to_owned());
    let is_of_attempt = NAMES_AN_ATTEMPT.is_match(&lead);
    // An id in the user's words, or in a request to a tool, says what the task is about.
    let may_be_new = is_of_attempt || matches!(at.place.zone, Zone::Instructions | Zone::Result | Zone::Tools);
    if may_be_new && let Some(id) = at.value(&UUID).or_else(|| random_part(&word, owner.is_some() || is_of_attempt)) {
        return Some((ChangeKind::Id, id));
    }
    if is_of_attempt && looks_drawn(word.old, word.new) {
        let is_long = word.old.len() >= SHORTEST_ID && word.new.len() >= SHORTEST_ID;
        return Some((if is_long { ChangeKind::Id } else { ChangeKind::Incidental }, word));
    }
    let [old_prefix, new_prefix] = [word.old, word.new].map(|id| id.trim_end_matches(|it: char| it.is_ascii_digit()));
    if old_prefix != new_prefix || old_prefix == word.old || new_prefix == word.new {
        return None;
    }
    let result = at.place.result?;
    let call = call_id_of(result).and_then(Json::as_str).and_then(find_call);
    let thing = made_by(call.as_ref().unwrap_or(result), &owner?)?;
    Some((ChangeKind::Counter { thing }, word))
}

/// The segment of `word` that differs, if it was drawn at random. `re_3NfX9kQ2` has two segments.
fn random_part<'a>(word: &Value<'a>, is_named: bool) -> Option<Value<'a>> {
    let mut start = word.start;
    for (old, new) in word.old.split(['-', '_']).zip(word.new.split(['-', '_'])) {
        if old == new {
            start += old.len() + 1;
            continue;
        }
        let letters = || old.chars().chain(new.chars());
        let is_marked = is_named || start > word.start;
        let shortest = match letters().all(|letter| letter.is_ascii_hexdigit()) {
            true if is_marked => SHORTEST_ID,
            true => 7,
            false if letters().any(char::is_lowercase) => {
                if is_marked {
                    8
                } else {
                    12
                }
            }
            false if is_named => SHORTEST_ID,
            // An account's number or a product's code has only capitals and digits too.
            false => ULID_LENGTH,
        };
        let has_both = letters().any(char::is_alphabetic) && letters().any(|letter| letter.is_ascii_digit());
        return (old.len() >= shortest && has_both && looks_drawn(old, new)).then_some(Value { start, old, new });
    }
    None
}

/// Whether the two are as unlike as two draws are, and not one id and an edit of it.
fn looks_drawn(old: &str, new: &str) -> bool {
    let differing = old.bytes().zip(new.bytes()).filter(|(old, new)| old != new).count();
    let has_digit = |id: &str| id.contains(|letter: char| letter.is_ascii_digit());
    old.len() == new.len() && 2 * differing >= old.len() && (has_digit(old) || has_digit(new))
}

/// What `call` has made, if the id of `owner` in its result is of that. The name of its tool must say so.
fn made_by(call: &Json, owner: &str) -> Option<String> {
    let name = ["name", "tool_name"].iter().find_map(|key| call.get("function").unwrap_or(call).get(key)?.as_str())?;
    let mut spaced = String::new();
    for letter in name.chars() {
        spaced.extend(letter.is_uppercase().then_some(' ').into_iter().chain(letter.to_lowercase()));
    }
    let words: Vec<_> = spaced.split(|letter: char| !letter.is_alphabetic()).filter(|word| !word.is_empty()).collect();
    let arguments = ["arguments", "input"].iter().find_map(|key| call.get("function").unwrap_or(call).get(key));
    let was_given = arguments.is_some_and(|arguments| {
        arguments.to_text().to_lowercase().replace('_', "").contains(&format!("\"{owner}id\""))
    });
    if was_given || words.iter().any(|word| FINDING.contains(word)) {
        return None;
    }
    if !owner.is_empty() && words.iter().any(|word| owner.starts_with(word) || word.starts_with(owner)) {
        return Some(owner.to_owned());
    }
    let is_unowned = ["", "confirmation", "row", "new"].contains(&owner);
    (is_unowned && words.iter().any(|word| MAKING.contains(word))).then(|| words.last().map(|word| word.to_string()))?
}
