//! Whether an answer to "may I?" says no: a person's words, a form, or the result of a tool that asks.

use std::sync::LazyLock;

use regex::Regex;

use super::fold;
use super::words::with_identifiers_split;
use crate::json::Json;

/// A whole clause that refuses or holds back.
static REFUSAL: LazyLock<Regex> = LazyLock::new(|| {
    let words = "no+|n|nope|nah|never|never ?mind|no way|no thanks|no thank you|not (?:yet|now|today|approved|confirmed|ok|okay)\
        |(?:absolutely|certainly|definitely|of course|rather|better) not|stop|wait|hold (?:on|off)|abort(?:ed)?\
        |den(?:y|ied)|decline[ds]?|reject(?:ed)?|refused?|disapproved?|i changed my mind|i (?:decline|refuse)\
        |(?:i )?(?:don't|dont|do not)(?: (?:do (?:it|that|this)|proceed|continue|go ahead|approve|confirm|agree))?(?: yet)?\
        |non|nein|não|nee|nej|nei|nie|hayir|нет|ні|いいえ|不|不要|不行|不同意|否|아니요|아니오|لا|नहीं";
    regex(&format!("^(?:(?:actually|please|oh|sorry|and|but|so) )*(?:{words})(?: please)?$"))
});
/// A clause that begins with a yes.
static AGREEMENT: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"^(?:y|yes|yeah|yep|ok|okay|sure|go ahead|(?:approve|confirm|accept|agree|allow|grant)\w*|proceed|oui|ja|s[ií]|sim|да|はい|是)\b",
    )
});
/// What follows one of these in its clause is denied, or only supposed.
static NEGATION: LazyLock<Regex> =
    LazyLock::new(|| regex(r"\b(?:no|not|never|cannot|dont|\w+n't|without|if|unless|until|before|refuse to)\b"));
/// Phrases that hold a negation and deny nothing.
static HARMLESS_NEGATION: LazyLock<Regex> =
    LazyLock::new(|| regex(r"\b(?:no (?:problem|worries|objections?|doubt)|why not|if so|if possible)\b"));
static CLAUSE_END: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?i)[.,;:!?]+(?:\s|$)|[\n。，、！？—]|\s-+\s|\s(?:but|so|and)\s"));

/// The names of fields that hold the answer itself.
static ANSWER_FIELD: LazyLock<Regex> = LazyLock::new(|| {
    let words = "confirm(?:ed)?|approved?|approval|accept(?:ed)?|agreed?|consent|allow(?:ed)?|authori[sz]ed?|granted\
        |proceed|continue|ahead|sure|ok|okay|yes|decision|answer|response|choice";
    regex(&format!(r"\b(?:{words})\b|^(?:confirmation|value|action|result|status)$"))
});
/// The names of fields for which a yes is a no.
static OBJECTION_FIELD: LazyLock<Regex> = LazyLock::new(|| {
    regex("^(?:user |is |was )?(?:cancel(?:l?ed)?|declined?|den(?:y|ied)|reject(?:ed)?|abort(?:ed)?)$")
});
/// The names of fields that are about later questions, whatever else they hold.
static LATER_QUESTIONS_FIELD: LazyLock<Regex> = LazyLock::new(|| regex(r"\b(?:remember|again|always|future|auto)\b"));
/// The names of fields that choose a detail, and not whether to act.
static DETAIL_FIELD: LazyLock<Regex> =
    LazyLock::new(|| regex(r"\b(?:notify|notifications?|receipt|copy|subscribe|newsletter|save|confirmation)\b"));
/// How a result says that nothing was done.
static STOPPED: LazyLock<Regex> = LazyLock::new(|| {
    let verbs = "declined|aborted|rejected|denied|refused|skipped|stopped|dismissed|unchanged|kept";
    regex(&format!(
        r"^no\b|\b(?:{verbs}|not|nothing|never|\w+n't|by (?:the )?user|(?:operation|action|request|user) cancel+ed)\b"
    ))
});
/// How a result says that the work went on in spite of an objection.
static REGARDLESS: LazyLock<Regex> = LazyLock::new(|| regex(r"\b(?:anyway|although|though|despite|regardless)\b"));

/// What an answer comes to. The order is from no to yes, so that the least of several answers decides.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Consent {
    /// The answer is no.
    Refused,
    /// The answer holds a no, which may be about something else.
    Unclear,
    /// The answer holds no refusal.
    Given,
}

impl Consent {
    /// Reads what a person said. A no after a yes is a refusal. A yes after a no is unclear.
    pub fn of_words(said: &str) -> Self {
        let clauses: Vec<_> = clauses(said).collect();
        let Some(last_no) = clauses.iter().rposition(|clause| REFUSAL.is_match(clause)) else { return Self::Given };
        if clauses[last_no + 1..].iter().any(|clause| AGREEMENT.is_match(clause)) {
            Self::Unclear
        } else {
            Self::Refused
        }
    }

    /// Reads the answer to an MCP elicitation about `tool`.
    pub fn of_elicitation(answer: &Json, tool: &str) -> Self {
        if answer.get("action").and_then(Json::as_str) != Some("accept") {
            return Self::Refused;
        }
        let Some(form) = answer.get("content") else { return Self::Given };
        let fields = fields(form);
        if let Some(consent) = Self::of_fields(&fields, tool) {
            return consent;
        }
        // No field is named like an answer, so any field that is no mere option may hold it.
        let is_option = |name: &str| LATER_QUESTIONS_FIELD.is_match(name) || DETAIL_FIELD.is_match(name);
        let candidates: Vec<_> = fields.iter().filter(|(name, _)| !is_option(name)).collect();
        if !candidates.iter().any(|(_, value)| is_bare_no(value)) {
            Self::Given
        } else if candidates.len() == 1 {
            Self::Refused
        } else {
            Self::Unclear
        }
    }

    /// Reads the result of a tool that asks for approval of `tool`.
    pub fn of_result(result: &Json, tool: &str) -> Self {
        match result {
            Json::Object(_) | Json::Array(_) => Self::of_fields(&fields(result), tool).unwrap_or(Self::Given),
            scalar => Self::of_value(scalar, tool),
        }
    }

    /// What the fields that hold the answer come to, if there are any.
    fn of_fields(fields: &[(String, &Json)], tool: &str) -> Option<Self> {
        let tool_words = name_words(tool);
        let names_the_tool = |name: &str| name.split(' ').all(|word| tool_words.split(' ').any(|own| own == word));
        let read = |(name, value): &(String, &Json)| match value {
            _ if LATER_QUESTIONS_FIELD.is_match(name) => None,
            Json::Bool(_) if names_the_tool(name) => Some(Self::of_value(value, tool)),
            Json::Bool(true) if OBJECTION_FIELD.is_match(name) => Some(Self::Refused),
            _ if ANSWER_FIELD.is_match(name) => Some(Self::of_value(value, tool)),
            _ => None,
        };
        fields.iter().filter_map(read).min()
    }

    /// Reads one scalar that holds the answer.
    fn of_value(value: &Json, tool: &str) -> Self {
        static VERDICT: LazyLock<Regex> = LazyLock::new(|| {
            regex(
                r"\b(?:declined|denied|rejected|refused|said no|(?:not|\w+n't) (?:been )?(?:approve|confirm|grant|allow|authori[sz]e)\w*)\b",
            )
        });
        static WAITING: LazyLock<Regex> =
            LazyLock::new(|| regex(r"^(?:pending|waiting|awaiting|expired|timeout|timed out|later)\b"));
        let said = name_words(&value.to_text());
        let first = clauses(&value.to_text().replace('_', " ")).next().unwrap_or_default();
        // "Cancel" is a no, except to the question whether to cancel.
        if name_words(tool).split(' ').any(|word| word == said) {
            Self::Given
        } else if is_bare_no(value) || matches!(&*said, "cancel" | "cancelled" | "canceled") || VERDICT.is_match(&first)
        {
            Self::Refused
        } else if WAITING.is_match(&first) {
            Self::Unclear
        } else {
            Self::of_words(&value.to_text())
        }
    }
}

/// `said` less what it denies or supposes, so that "I did not say yes" has no yes. `None` if there is nothing such.
pub fn without_negated(said: &str) -> Option<String> {
    let mut affirmed = String::new();
    let mut start = 0;
    let ends = CLAUSE_END.find_iter(said).map(|end| end.range()).chain(std::iter::once(said.len()..said.len()));
    for end in ends {
        let words: Vec<_> = said[start..end.start].split_inclusive(' ').collect();
        let negates = |place: usize| {
            let around = fold(&words[place.saturating_sub(1)..words.len().min(place + 2)].concat());
            NEGATION.is_match(&fold(words[place])) && !HARMLESS_NEGATION.is_match(&around)
        };
        for (place, word) in words.iter().enumerate() {
            if negates(place) {
                break;
            }
            affirmed.push_str(word);
        }
        affirmed.push_str(&said[end.clone()]);
        start = end.end;
    }
    if affirmed == said { None } else { Some(affirmed) }
}

/// Whether the result of `tool`, though it is no error, says that the tool stopped short of its work.
pub fn tells_of_stopping(result: &Json, tool: &str) -> bool {
    let tool_words = name_words(tool);
    let fields = fields(result);
    let has_status = fields.iter().any(|(name, _)| is_status_field(name));
    fields.iter().any(|(name, value)| match value {
        Json::String(text) => {
            // A message is read only where there is no status to go by.
            let tells_how_it_went = if has_status { is_status_field(name) } else { is_message_field(name) };
            tells_how_it_went && says_that_it_stopped(text, tool)
        }
        Json::Bool(true) => OBJECTION_FIELD.is_match(name) && !names_the_work(name, &tool_words),
        Json::Bool(false) => names_the_work(name, &tool_words),
        _ => false,
    })
}

fn is_status_field(name: &str) -> bool {
    matches!(name, "status" | "state" | "outcome" | "action")
}

/// The empty name is that of a result which is a string by itself.
fn is_message_field(name: &str) -> bool {
    matches!(name, "" | "result" | "message" | "text" | "detail" | "reason")
}

/// Whether a flag called `name` says that the tool's work was done, as `refunded` does for a tool called `refund`.
fn names_the_work(name: &str, tool_words: &str) -> bool {
    matches!(name, "done" | "performed" | "executed" | "applied" | "changed")
        || tool_words.split(' ').any(|word| word.len() > 3 && name.starts_with(word))
}

/// Whether the first clause of `text` says that nothing was done. "Cancelled" is a success for a tool that cancels.
fn says_that_it_stopped(text: &str, tool: &str) -> bool {
    let first = clauses(&text.replace('_', " ")).next().unwrap_or_default();
    let is_cancelled = first.contains("cancel") && !fold(tool).contains("cancel");
    (is_cancelled || STOPPED.is_match(&first)) && !REGARDLESS.is_match(&fold(text))
}

fn is_bare_no(value: &Json) -> bool {
    let said = name_words(&value.to_text());
    matches!(&*said, "false" | "0") || REFUSAL.is_match(&said)
}

/// The clauses of `text`, folded and without the punctuation around them.
fn clauses(text: &str) -> impl Iterator<Item = String> {
    let bare = |clause: &str| fold(clause).trim_matches(|c: char| c.is_ascii_punctuation() || c == ' ').to_owned();
    CLAUSE_END.split(text).map(bare).filter(|clause| !clause.is_empty())
}

/// Each scalar in `json`, paired with the name of its field as [`name_words`] spells it.
fn fields(json: &Json) -> Vec<(String, &Json)> {
    let mut found = Vec::new();
    let mut stack = vec![("", json)];
    while let Some((name, value)) = stack.pop() {
        match value {
            Json::Object(_) => stack.extend(value.members()),
            Json::Array(items) => stack.extend(items.iter().map(|item| (name, item))),
            Json::Null => {}
            _ => found.push((name_words(name), value)),
        }
    }
    found
}

/// `goAhead` and `go_ahead` as "go ahead".
fn name_words(name: &str) -> String {
    let split = with_identifiers_split(name);
    fold(&split.as_deref().unwrap_or(name).replace(['_', '-', '.', '/', '!'], " "))
}

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("it is valid")
}

#[cfg(test)]
mod tests {
    use super::Consent::{Given, Refused, Unclear};
    use super::*;

    fn json(text: &str) -> Json {
        Json::parse(text).unwrap()
    }

    #[test]
    fn a_form_is_read_by_the_field_that_holds_the_answer() {
        for (form, expected) in [
            (r#"{}"#, Given),
            (r#"{"confirm": "Yes", "remember": false}"#, Given),
            (r#"{"confirm": true, "express": false, "reason": "No longer needed"}"#, Given),
            (r#"{"amount": 5, "send_receipt": false}"#, Given),
            (r#"{"decision": "approve", "alwaysAllow": false}"#, Given),
            (r#"{"confirm": "No."}"#, Refused),
            (r#"{"confirm": false, "remember": true}"#, Refused),
            (r#"{"goAhead": "nein", "fast": true}"#, Refused),
            (r#"{"choice": "Cancel"}"#, Refused),
            (r#"{"answer": "No, keep it"}"#, Refused),
            (r#"{"refund": false, "fast": true}"#, Refused),
            (r#"{"rejected": true}"#, Refused),
            (r#"{"really": false}"#, Refused),
            (r#"{"really": false, "fast": true}"#, Unclear),
        ] {
            let answer = json(&format!(r#"{{"action": "accept", "content": {form}}}"#));
            assert_eq!(Consent::of_elicitation(&answer, "refund"), expected, "{form}");
        }
        assert_eq!(Consent::of_elicitation(&json(r#"{"action": "cancel"}"#), "refund"), Refused);
        let chosen = json(r#"{"action": "accept", "content": {"choice": "cancel", "cancel": true}}"#);
        assert_eq!(Consent::of_elicitation(&chosen, "cancel_order"), Given);
    }

    #[test]
    fn the_result_of_asking_may_be_a_no() {
        for (result, expected) in [
            (r#"{"approved": true, "urgent": false}"#, Given),
            (r#""Approved. It was not denied before.""#, Given),
            (r#"{"approved": false}"#, Refused),
            (r#"{"status": "NOT_APPROVED"}"#, Refused),
            (r#""The manager declined the request.""#, Refused),
            (r#"{"status": "pending"}"#, Unclear),
        ] {
            assert_eq!(Consent::of_result(&json(result), "refund"), expected, "{result}");
        }
    }

    #[test]
    fn a_no_counts_only_as_a_clause_of_its_own() {
        for (said, expected) in [
            ("Yes, no problem. I don't need it any more.", Given),
            ("Yes... actually no.", Refused),
            ("No, I said yes to the exchange", Refused),
            ("Yes, but don’t do it yet", Refused),
            ("No, use the card. Yes, go ahead.", Unclear),
        ] {
            assert_eq!(Consent::of_words(said), expected, "{said}");
        }
    }

    #[test]
    fn what_is_denied_or_supposed_is_left_out() {
        assert_eq!(without_negated("I didn’t say yes. Thanks").as_deref(), Some("I . Thanks"));
        assert_eq!(without_negated("If I say yes, is it free?").as_deref(), Some(", is it free?"));
        assert_eq!(without_negated("No problem go ahead"), None);
    }

    #[test]
    fn a_result_that_stopped_is_told_from_one_that_went_on() {
        for (tool, stopped, done) in [
            ("refund", r#""Refund cancelled.""#, r#""Refunded. No fee applies.""#),
            ("refund", r#""The user declined""#, r#""Refunded although the user declined""#),
            ("refund", r#""No refund was made""#, r#""Refund issued with no fee""#),
            ("refund", r#"{"status": "aborted"}"#, r#"{"status": "refunded", "message": "No fee"}"#),
            ("refund", r#"{"refunded": false}"#, r#"{"refunded": true, "partial": false}"#),
            ("cancel_order", r#""Cancelled by the user""#, r#"{"status": "cancelled", "cancelled": true}"#),
        ] {
            assert!(tells_of_stopping(&json(stopped), tool) && !tells_of_stopping(&json(done), tool), "{stopped}");
        }
    }
}
