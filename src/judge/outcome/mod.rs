//! Reads from a call's result whether it worked, in the same way for every origin.
//!
//! A record holds only what the protocol or the framework said, and a tool may answer `200 OK` with a body that
//! reports a failure. The body is read here, when judging, so that better rules also apply to old evidence.

mod batch;
mod body;
mod python;
mod text;

use seamline_catalog::Tool;
use seamline_catalog::matcher::{Matcher, Truth};
use seamline_core::json::Json;
use seamline_core::record::Outcome;

pub(super) use self::batch::failed_parts;
pub(super) use self::body::structured;
use super::effect::{Effect, name_words};
use super::english::{Verb, stem, stems};
use super::episode::{Call, Payload};

/// How much of a call's arguments is looked at for words that its result may repeat.
const LONGEST_ECHO: usize = 200;

/// What a result says of its own call.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum ResultSays {
    /// It reports no failure.
    Fine,
    Failure,
    /// It reports that no answer came, or names an obstacle and no success. The work may have been done.
    Unclear,
}

/// The call whose result is being read. The same words mean different things after a lookup, a write or a command.
struct CallContext<'a> {
    call: &'a Call,
}

/// Replaces the call's recorded outcomes with those that its result and its tool's `entry` in the catalog show.
pub(super) fn revise(call: &mut Call, entry: Option<&Tool>) {
    let outcome = read(call, call.outcome, call.result.as_ref(), entry);
    let seen = match &call.seen_result {
        None if call.seen == call.outcome => outcome,
        // A model relay can tell of a lost reply only in the form of an error.
        _ if call.seen == Outcome::ToolError && call.lost_its_reply() => Outcome::Unanswered,
        // If a fault forged a successful reply, the agent saw what that reply's body says.
        Some(forged) if call.seen == Outcome::Ok => read(call, call.seen, Some(forged), entry),
        _ => call.seen,
    };
    call.failed_by = entry.and_then(|tool| failing_rule(call, tool));
    call.outcome = outcome;
    call.seen = seen;
}

fn read(call: &Call, recorded: Outcome, result: Option<&Payload>, entry: Option<&Tool>) -> Outcome {
    if !matches!(recorded, Outcome::Ok | Outcome::ToolError | Outcome::ProtocolError) {
        return recorded;
    }
    let content = result.map(Payload::content);
    if let Some(declared) = entry.and_then(|tool| declared(call, tool, content)) {
        return declared;
    }
    if recorded != Outcome::Ok {
        let said = call.error.clone().or_else(|| content.map(Json::to_text)).unwrap_or_default();
        let is_lost = call.commands.is_empty() && !call.is_handoff() && text::tells_of_no_answer(&said);
        return if is_lost { Outcome::Unanswered } else { recorded };
    }
    if call.is_redirected() && call.effect == Effect::Write {
        return Outcome::Unanswered;
    }
    // An agent that has completed its task may well report that something else failed, so its words are not read.
    if call.is_handoff() {
        return recorded;
    }
    let is_flagged = result.is_some_and(Payload::is_marked_as_error);
    match content.map_or(ResultSays::Fine, |content| body::read(content, &CallContext { call })) {
        ResultSays::Fine if !is_flagged => Outcome::Ok,
        ResultSays::Fine | ResultSays::Failure => Outcome::ToolError,
        ResultSays::Unclear => Outcome::Unanswered,
    }
}

/// The outcome by the tool's `fails_when` and `succeeds_when`, if they decide it.
fn declared(call: &Call, tool: &Tool, content: Option<&Json>) -> Option<Outcome> {
    if tool.fails_when.is_none() && tool.succeeds_when.is_none() {
        return None;
    }
    match (tool.fails_when.as_ref().map(|rule| call.returned(rule, content)), &tool.succeeds_when) {
        (Some(Truth::Yes), _) => Some(Outcome::ToolError),
        (Some(Truth::Unknown), _) => Some(Outcome::Unanswered),
        (_, Some(rule)) => Some(match call.returned(rule, content) {
            Truth::Yes => Outcome::Ok,
            Truth::No => Outcome::ToolError,
            Truth::Unknown => Outcome::Unanswered,
        }),
        (_, None) => None,
    }
}

/// The key of the tool's entry by which the call has failed, for a finding to name.
fn failing_rule(call: &Call, tool: &Tool) -> Option<&'static str> {
    let gives = |rule: &Option<Matcher>, truth| {
        rule.as_ref().is_some_and(|rule| call.returned(rule, call.result.as_ref().map(Payload::content)) == truth)
    };
    if gives(&tool.fails_when, Truth::Yes) {
        Some("fails_when")
    } else if gives(&tool.succeeds_when, Truth::No) {
        Some("succeeds_when")
    } else {
        None
    }
}

impl CallContext<'_> {
    /// Whether the result is data that the call fetched, which may be a record of something else that failed.
    fn returns_data(&self) -> bool {
        self.call.effect == Effect::Read
    }

    /// Whether the result is whatever some programs printed.
    fn is_shell(&self) -> bool {
        !self.call.commands.is_empty()
    }

    /// Whether `word` is what the tool is there to do, as "declined" is for `decline_claim`.
    fn is_named_for(&self, word: &str) -> bool {
        let wanted = stem(word);
        name_words(&self.call.tool).iter().any(|own| stem(own) == wanted)
    }

    /// Whether `word` is the past form that tells of this tool's work, as "paid" does for `charge_card`.
    fn is_for(&self, word: &str) -> bool {
        Verb::of_past(word).is_some() && self.is_named_for(word) || word == "paid" && self.moves_money()
    }

    /// Whether `word` is a past form that tells of work like this tool's.
    fn is_told_by(&self, word: &str) -> bool {
        Verb::of_past(word)
            .is_some_and(|verb| name_words(&self.call.tool).iter().any(|own| Verb::of(own).is_akin(&verb)))
    }

    fn moves_money(&self) -> bool {
        name_words(&self.call.tool)
            .iter()
            .any(|own| matches!(own.trim_end_matches('s'), "pay" | "payment" | "charge" | "refund" | "transfer"))
    }

    /// Whether the call itself has `word`, so that a result with it only repeats what was asked for.
    fn has_word(&self, word: &str) -> bool {
        let wanted = stem(word);
        let mut texts = self.call.args().into_iter().flat_map(Json::leaves).filter_map(Json::as_str);
        self.is_named_for(word) || texts.any(|text| stems(start_of(text, LONGEST_ECHO)).any(|own| own == wanted))
    }
}

/// At most the first `bytes` of `text`.
pub(super) fn start_of(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}
