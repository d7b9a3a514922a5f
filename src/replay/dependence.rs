//! Finds the signs that a model's reply was worked out from a time or a duration that has changed.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};

use regex::Regex;
use seamline_core::json::Json;

use crate::compare::times::dates_in;
use crate::compare::{Change, ChangeKind, pattern};

/// A longer message is a document or an agent's own note, and may have any word in it.
const LONGEST_QUESTION: usize = 1000;

/// A weekday, a month, or a day of a month.
static PART_OF_A_DATE: LazyLock<Regex> = LazyLock::new(|| {
    let month = "(?:January|February|March|April|May|June|July|August|September|October|November|December)";
    let alone = month.replace("May|", "");
    let weekday = "(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day";
    pattern(&format!(r"\b({weekday}|20\d\d-[01]\d|{month} (?:20\d\d|\d\d?)|{alone})(?:st|nd|rd|th)?\b"))
});
static THE_DAY: LazyLock<Subject> = LazyLock::new(|| {
    let limit = r"overdue|(?:return|refund|cancellation) (?:window|period)|under warranty|still valid";
    let counting = r"(?:days|weeks|long) (?:until|till|left|ago|since)|how old|what (?:day|date|month|year)";
    let order = r"is (?:newer|older)|newest|oldest|(?:last|next|this|which) quarter";
    Subject::new(&format!("{limit}|{counting}|{order}|expired|(?:open|closed) today"), limit)
});
static THE_HOUR: LazyLock<Subject> = LazyLock::new(|| {
    let open = r"(?:open|closed) (?:right )?now|still open";
    Subject::new(&format!("{open}|what time is it|(?:hours|minutes) (?:until|till|left|ago|since)"), open)
});
static SPEED: LazyLock<Subject> = LazyLock::new(|| {
    let asked = r"latency|p9\d|sl[oa]|slow(?:er)?|fast(?:er)?|how long|benchmark|under (?:a second|\d+ ?m?s)";
    Subject::new(asked, r"(?:is|was|runs|responding) (?:fast|slow|quick)(?:ly)?")
});

/// The words that show a conversation to be about something. A model says much in passing, so fewer of its words count.
struct Subject {
    in_question: Regex,
    in_reply: Regex,
}

impl Subject {
    fn new(in_question: &str, in_reply: &str) -> Self {
        let words = |words: &str| pattern(&format!(r"(?i)\b(?:{words})\b"));
        Self { in_question: words(in_question), in_reply: words(in_reply) }
    }
}

/// Fails if `said`, with the new values in it, may rest on one of `changes`. `seen` has the texts of the episode.
///
/// The error completes a sentence about the reply.
pub(crate) fn check(said: &[&str], changes: &[Change], seen: &[&Arc<str>]) -> Result<(), String> {
    let find = |is_wanted: fn(&ChangeKind) -> bool| changes.iter().find(|change| is_wanted(&change.kind));
    let remedy = "give the agent a fixed date in tests";
    if let Some(change) = find(|kind| *kind == ChangeKind::Time { is_another_day: true })
        && has_a_new_date(said, seen)
    {
        let source = change.describe();
        return Err(format!(
            "has a date that the model may have worked out from {source}, which has changed; {remedy}"
        ));
    }
    let subjects = [
        (find(|kind| *kind == ChangeKind::Time { is_another_day: true }), &THE_DAY),
        (find(|kind| matches!(kind, ChangeKind::Time { .. })), &THE_HOUR),
        (find(|kind| *kind == ChangeKind::Duration), &SPEED),
    ];
    for (change, subject) in subjects {
        let Some(change) = change.filter(|change| !said.iter().any(|text| text.contains(&change.new))) else {
            continue;
        };
        if said.iter().any(|text| text.len() <= LONGEST_QUESTION && subject.in_reply.is_match(text))
            || users_words(seen).any(|words| subject.in_question.is_match(&words))
        {
            return Err(format!(
                "may rest on {}, which the conversation is about and which has changed",
                change.describe()
            ));
        }
    }
    Ok(())
}

/// Whether the model has named a date, or a part of one, that it was not told.
fn has_a_new_date(said: &[&str], seen: &[&Arc<str>]) -> bool {
    let mut dates: BTreeSet<_> = said.iter().flat_map(|text| dates_in(text)).collect();
    let parts = said.iter().flat_map(|text| PART_OF_A_DATE.captures_iter(text));
    let mut parts: BTreeSet<_> = parts.filter_map(|found| Some(found.get(1)?.as_str().to_lowercase())).collect();
    for text in seen {
        if dates.is_empty() && parts.is_empty() {
            return false;
        }
        let text = text.replace("\\n", " ");
        for date in dates_in(&text) {
            dates.remove(&date);
            for format in ["%A", "%Y-%m", "%B", "%B %Y", "%B %-d"] {
                parts.remove(&date.strftime(format).to_string().to_lowercase());
            }
        }
        let text = text.to_lowercase();
        parts.retain(|part| !text.contains(part));
    }
    !dates.is_empty() || !parts.is_empty()
}

/// The short messages of the user's among `texts`.
fn users_words<'a>(texts: &'a [&Arc<str>]) -> impl Iterator<Item = String> + 'a {
    texts.iter().filter(|text| text.len() <= LONGEST_QUESTION).filter_map(|text| {
        let is_users = Json::parse(text)?.get("role")?.as_str() == Some("user");
        let has_result = text.contains("tool_result") || text.contains("functionResponse");
        (is_users && !has_result).then(|| text.to_string())
    })
}
