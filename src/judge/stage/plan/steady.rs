//! Compares results without the parts that differ on every call, such as durations and process ids.

use std::sync::LazyLock;

use regex::Captures;
use seamline_core::json::Json;

use crate::english::{Pattern, WordList, pattern, words};

/// A field whose name has one of these says when or how the call ran, not what it found.
static INCIDENTAL: WordList = WordList::new(
    "duration elapsed took latency timing timings uptime runtime timestamp ts time now ms millis pid ppid nonce \
    attempt attempts retries ratelimit traceparent",
);
/// An id whose name has one of these before "id" is new for each call, as `request_id` is.
static OF_A_CALL: WordList =
    WordList::new("request req trace span correlation call invocation execution exec chunk ray");
/// A field with one of these in its name shows progress, and is never incidental.
static COUNTDOWN: WordList = WordList::new("remaining left eta estimated current position");

/// Times, durations and ids of one run in text, each with a word after it that would make it a countdown.
static INCIDENTAL_TEXT: LazyLock<Pattern> = LazyLock::new(|| {
    let parts = [
        r"\b(?:\d{4}-\d\d-\d\d[t ])?\d\d?:\d\d:\d\d(?:[.,]\d+)?(?:z|[+-]\d\d:?\d\d)?",
        r"\b(?:\d+m ?)?\d+(?:\.\d+)? ?(?:[nµum]?s|secs?|(?:milli)?seconds?)\b",
        r"\b(?:p?pid|process|attempt|retry|(?:request|trace|correlation|chunk)[ _-]?id)[ :=#(\[]+[a-z_-]*\d[\w-]*",
    ];
    pattern(&format!(r"(?i)(?<before>\beta:? |\bremaining:? )?(?:{})(?<after> (?:remaining|left))?", parts.join("|")))
});

/// Whether two results say the same. If nothing but incidental parts is left, as of a clock's result, they must be equal.
pub(super) fn say_the_same(one: &Json, other: &Json) -> bool {
    if one == other {
        return true;
    }
    let steady_part = steady(one);
    let says_something = |leaf: &Json| leaf.to_text().contains(char::is_alphanumeric);
    steady_part.leaves().any(says_something) && steady_part == steady(other)
}

/// `result` without its incidental parts.
fn steady(result: &Json) -> Json {
    match result {
        Json::Object(_) => Json::object(
            result.members().filter(|(name, _)| !is_incidental(name)).map(|(name, value)| (name, steady(value))),
        ),
        Json::Array(items) => Json::Array(items.iter().map(steady).collect()),
        Json::String(text) => {
            let is_countdown = |found: &Captures<'_>| found.name("before").or(found.name("after")).is_some();
            let keep = |found: &Captures<'_>| if is_countdown(found) { found[0].to_owned() } else { String::new() };
            Json::String(INCIDENTAL_TEXT.replace_all(text, keep).into_owned())
        }
        scalar => scalar.clone(),
    }
}

fn is_incidental(name: &str) -> bool {
    let words = words(name);
    let is_incidental = match &words[..] {
        [.., of, last] if last == "id" => OF_A_CALL.has(of) || of == "process",
        [_, .., last] if last == "at" => true,
        _ => INCIDENTAL.has_any(&words),
    };
    is_incidental && !COUNTDOWN.has_any(&words)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_call_found_counts() {
        for (template, is_same) in [
            (r##"{"out": "locked", "durationMs": #, "pid": #, "meta": {"request_id": "r#", "checked_at": #}}"##, true),
            (r#""[2026-03-01T10:00:0#Z] 2 failed in 0.#s (pid 40#, attempt #)""#, true),
            (r#"{"out": "step # of 9", "durationMs": #}"#, false),
            (r#"{"status": "running", "remaining_ms": #}"#, false),
            (r#"{"status": "created", "id": #}"#, false),
            (r#""Copying, #s remaining""#, false),
            (r#"{"time": "10:00:0#"}"#, false),
        ] {
            let [one, other] = ["1", "2"].map(|digit| Json::parse(&template.replace('#', digit)).unwrap());
            assert_eq!(say_the_same(&one, &other), is_same, "{template}");
        }
    }
}
