//! Tells an id that is made anew in each run from one that somebody chose.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::text::{Divergence, Value, pattern};
use super::{ChangeKind, Zone};

/// A shorter id may turn up in a text by chance, so it is not carried into a reply.
const SHORTEST_ID: usize = 6;
const LONG_ID: usize = 16;
const ULID_LENGTH: usize = 26;

static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"[0-9A-Za-z]+(?:[-_]+[0-9A-Za-z]+)*"));
static UUID: LazyLock<Regex> = LazyLock::new(|| pattern(r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"));
static ADDRESS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:127\.0\.0\.1|localhost)(?::|', port=)\d{5}|at 0x[0-9a-f]{8,}|\bep-[b-v]{12}\b"));
static NAMES_AN_ATTEMPT: LazyLock<Regex> = LazyLock::new(|| {
    let attempt = r"request|chunk|trace|span|session|correlation|idempotency|\brun|conversation|context";
    pattern(&format!(r"(?:(?:{attempt})[ _-]?(?:id|key|token)|\bmessageid|document\(id|nonce|\bcch)(?: is)?\W{{1,6}}$"))
});
static NAMES_AN_ID: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"([a-z]*?)[ _]?(?:id|uuid|number|ref|reference|code|#)(?: is)?\W{0,6}$"));
/// Codex gives the size of a command's output, which changes with the folders in it.
static NAMES_A_SIZE: LazyLock<Regex> = LazyLock::new(|| pattern(r"original[ _]token[ _]count\W{1,4}$"));
static NAMES_A_PROCESS: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b(?:pid|process(?:[ _]id)?)\W{1,4}$"));

pub(super) fn explain<'a>(at: &Divergence<'a>) -> Option<(ChangeKind, Value<'a>)> {
    if let Some(address) = at.value(&ADDRESS) {
        return Some((ChangeKind::Address, address));
    }
    let word = at.value(&WORD)?;
    let lead = at.lead(word.start);
    if NAMES_A_SIZE.is_match(&lead) {
        return Some((ChangeKind::Incidental, word));
    }
    let owner = NAMES_AN_ID.captures(&lead).map(|words| words[1].to_owned());
    let is_of_attempt = NAMES_AN_ATTEMPT.is_match(&lead);
    // An id in the user's words, or in a request to a tool, says what the task is about.
    if is_of_attempt || matches!(at.place.zone, Zone::Instructions | Zone::Result | Zone::Tools) {
        if let Some(uuid) = at.value(&UUID) {
            return (is_varied(uuid.old) && is_varied(uuid.new)).then_some((ChangeKind::Id, uuid));
        }
        let is_named = owner.is_some() || is_of_attempt;
        if let Some(id) = random_part(&word, is_named) {
            return Some((ChangeKind::Id, id));
        }
        // A random id may have hyphens of its own, or end a name whose last part was drawn too.
        let is_long = is_named
            && word.old.len() >= LONG_ID
            && [char::is_lowercase, char::is_uppercase].iter().all(|case| word.old.contains(*case));
        let is_last_part =
            at.follows_a_change() && at.texts[1].starts_with('-') && word.start == 1 && word.old.len() > 4;
        if (is_long || is_last_part && word.old.contains(char::is_lowercase)) && looks_drawn(word.old, word.new) {
            return Some((ChangeKind::Id, word));
        }
    }
    if is_of_attempt && looks_drawn(word.old, word.new) {
        return Some((if word.old.len() >= SHORTEST_ID { ChangeKind::Id } else { ChangeKind::Incidental }, word));
    }
    let [old_prefix, new_prefix] = [word.old, word.new].map(|id| id.trim_end_matches(|it: char| it.is_ascii_digit()));
    if old_prefix != new_prefix || old_prefix == word.old || new_prefix == word.new || at.place.zone != Zone::Result {
        return None;
    }
    let thing = if NAMES_A_PROCESS.is_match(&lead) { "pid".to_owned() } else { at.call()?.has_made(&owner?)? };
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
        let is_hex = letters().all(|letter| letter.is_ascii_hexdigit());
        let shortest = match (is_hex, letters().any(char::is_lowercase), is_named || start > word.start) {
            (true, _, true) => SHORTEST_ID,
            (true, _, false) => 7,
            (false, true, true) => 8,
            (false, true, false) => 12,
            (false, false, _) if is_named => SHORTEST_ID,
            // An account's number or a product's code has only capitals and digits too.
            (false, false, _) => ULID_LENGTH,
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
    old.len() == new.len()
        && 2 * differing >= old.len()
        && (has_digit(old) || has_digit(new))
        && is_varied(old)
        && is_varied(new)
}

/// A long id of one or two different digits, such as the nil UUID, was not drawn, and means something.
fn is_varied(id: &str) -> bool {
    id.len() < 8 || id.bytes().filter(u8::is_ascii_alphanumeric).collect::<BTreeSet<_>>().len() > 2
}
