//! Reads whether a structured result reports a failure, as `{"ok": false}` and `{"status": "declined"}` do.

use seamline_core::json::Json;

use super::batch::FAILED_PARTS;
use super::{CallContext, ResultSays, python, text};
use crate::english::{Verb, WordList, words};

/// How many wrappers such as `{"result": {"data": …}}` are looked into.
const MOST_WRAPPERS: usize = 3;
/// An object with this many members may be a whole record, and not a message about the call.
const FEWEST_IN_A_RECORD: usize = 5;

// The lists of keys below are in lower case with no separators, so `exitcode` matches `exit_code` and `exitCode`.
pub(super) static SUCCESS_FLAGS: WordList =
    WordList::new("success ok succeeded successful issuccess issuccessful accepted acknowledged");
static FAILURE_FLAGS: WordList = WordList::new("iserror haserror failed");
static ERRORS: WordList = WordList::new("error err errors usererrors errormessage errormsg errorcode exception fault");
static EXIT_CODES: WordList = WordList::new("exitcode exitstatus returncode rc");
static HTTP_CODES: WordList = WordList::new("status statuscode http httpstatus httpcode code");
pub(super) static STATES: WordList = WordList::new("status state outcome result type phase response");
static MESSAGES: WordList = WordList::new("message msg detail result output response text returnvalue");
static REASONS: WordList = WordList::new("reason message detail code declinecode failurereason");
static WRAPPERS: WordList = WordList::new("result response data body metadata outcome returnvalue");
/// Members that speak of the call rather than of something that it fetched.
static ENVELOPE: WordList = WordList::new(
    "stdout stderr content reason description details hint title type instance requestid traceid timestamp retryable \
    retryafter duration durationseconds documentationurl extensions meta headers",
);
static FAILED_STATES: WordList = WordList::new(
    "error errored failed fail failure declined rejected denied refused unsuccessful invalid forbidden unauthorized \
    notfound aborted conflict unavailable bounced undelivered undeliverable blocked",
);
static LOST_STATES: WordList = WordList::new("timeout timedout unknown");

pub(super) fn read(content: &Json, context: &CallContext<'_>) -> ResultSays {
    read_within(content, context, 0)
}

/// The JSON that a text holds, in JSON's own spelling or in Python's.
pub(crate) fn structured(text: &str) -> Option<Json> {
    Json::parse(text).or_else(|| python::parse(text.trim()))
}

fn read_within(content: &Json, context: &CallContext<'_>, depth: usize) -> ResultSays {
    match content {
        Json::String(text) => text::read(text, context),
        Json::Bool(false) if depth == 0 && !context.returns_data() => ResultSays::Failure,
        Json::Object(_) if depth <= MOST_WRAPPERS => read_object(content, context, depth),
        // A batch has failed if every item has.
        Json::Array(items) if depth == 0 && (!context.returns_data() || context.is_shell()) => {
            let mut reports = items.iter().map(|item| read_within(item, context, 1));
            let first = reports.next().unwrap_or(ResultSays::Fine);
            if reports.all(|report| report != ResultSays::Fine) { first } else { ResultSays::Fine }
        }
        _ => ResultSays::Fine,
    }
}

fn read_object(json: &Json, context: &CallContext<'_>, depth: usize) -> ResultSays {
    let members: Vec<_> = json.members().map(|(key, value)| (words(key).concat(), value)).collect();
    let has_data = members.iter().any(|(key, value)| !is_envelope(key) && !is_empty(value));
    // A lookup that returns the record of something that failed has itself succeeded.
    if context.returns_data() && (has_data || tells_a_state(&members)) {
        return ResultSays::Fine;
    }
    let success_flag = members.iter().filter(|(key, _)| SUCCESS_FLAGS.has(key)).find_map(|(_, value)| as_flag(value));
    let is_target = is_record_of_target(&members, context);
    let object = ResultObject { json, members: &members, context, has_data, success_flag, is_target };
    if success_flag == Some(false) {
        return object.failure();
    }
    for (key, value) in &members {
        let report = object.read_member(key, value);
        if report != ResultSays::Fine {
            return report;
        }
    }
    object.read_nested(depth)
}

/// An object that is a result, or is wrapped in one.
struct ResultObject<'a> {
    json: &'a Json,
    /// Its members, with their keys in lower case and without separators.
    members: &'a [(String, &'a Json)],
    context: &'a CallContext<'a>,
    /// Whether it has any member that is not about the call itself.
    has_data: bool,
    /// The value of its `success`, `ok` or the like.
    success_flag: Option<bool>,
    /// Whether it is the whole record that the call wrote to.
    is_target: bool,
}

impl ResultObject<'_> {
    /// The reading of an object that shows a failure. If that is a timeout, the work may have been done.
    fn failure(&self) -> ResultSays {
        if text::tells_of_no_answer(&self.json.to_string()) { ResultSays::Unclear } else { ResultSays::Failure }
    }

    /// What one member says by itself, as a state, a code, a flag or an error.
    fn read_member(&self, key: &str, value: &Json) -> ResultSays {
        let context = self.context;
        let number = value.to_number().map(|number| number.to_f64());
        let state =
            value.as_str().filter(|state| state.len() < 20 && is_state_of_call(key, context) && !self.is_target);
        // A state that the call itself asked for, as `set_status("declined")` does, is no failure.
        let is_state = |list: &WordList| {
            state.is_some_and(|state| list.has(&words(state).concat()) && !context.has_word(&state.to_lowercase()))
        };
        if is_state(&LOST_STATES) || key == "timedout" && as_flag(value) == Some(true) {
            return ResultSays::Unclear;
        }
        if EXIT_CODES.has(key) && number.is_some_and(|code| code != 0.0) {
            return ResultSays::Failure;
        }
        let is_http_code =
            HTTP_CODES.has(key) && (key != "code" || !self.has_data) && !context.has_word(&value.to_text());
        if is_http_code && number.is_some_and(|code| (400.0..600.0).contains(&code)) {
            return if matches!(number, Some(502.0 | 504.0)) { ResultSays::Unclear } else { self.failure() };
        }
        let has_failed_state = is_state(&FAILED_STATES) || state.is_some_and(|state| is_negated_state(state, context));
        // The work itself is denied, as in `{"sent": false}` and `{"sent": 0, "held": 30}`.
        let is_undone =
            context.is_for(key) && (as_flag(value) == Some(false) || number == Some(0.0) && self.counts_one_other());
        let is_flagged = FAILURE_FLAGS.has(key) && as_flag(value) == Some(true);
        let has_error =
            ERRORS.has(key) && !is_empty(value) && self.success_flag.is_none() && !is_partly_done(key, self.members);
        if has_failed_state || is_undone || is_flagged || has_error { self.failure() } else { ResultSays::Fine }
    }

    /// Whether the object has just two members, one of which counts something and is not zero.
    fn counts_one_other(&self) -> bool {
        let is_count = |(key, value): &(String, &Json)| {
            !is_envelope(key) && !key.ends_with("id") && value.to_number().is_some() && !is_empty(value)
        };
        self.members.len() == 2 && self.members.iter().any(is_count)
    }

    /// What the object's wrapped results and messages say.
    fn read_nested(&self, depth: usize) -> ResultSays {
        let Self { members, context, .. } = *self;
        let has_no_flag = self.success_flag.is_none();
        let has_exit_code = members.iter().any(|(key, value)| EXIT_CODES.has(key) || value.get("exit_code").is_some());
        let has_a_blank =
            members.iter().any(|(key, value)| !is_envelope(key) && matches!(value, Json::Null | Json::Bool(false)));
        let is_about_the_call = |key: &str| {
            if !self.has_data {
                return MESSAGES.has(key);
            }
            // Beside data, a message counts only if something is left empty, as in `{"booking": null, "message": …}`.
            let is_message = matches!(key, "message" | "msg" | "detail" | "reason" | "info");
            is_message && has_a_blank && members.len() <= FEWEST_IN_A_RECORD
        };
        for (key, value) in members {
            // GraphQL puts each mutation's result under the mutation's name.
            let is_wrapper = WRAPPERS.has(key) || members.len() == 1 && !context.returns_data();
            let inner = match value {
                Json::Object(_) if is_wrapper => read_within(value, context, depth + 1),
                // FastAPI lists what is wrong with a request under `detail`.
                Json::Array(problems)
                    if key == "detail" && problems.first().is_some_and(|first| first.get("msg").is_some()) =>
                {
                    ResultSays::Failure
                }
                Json::Array(messages) if key == "messages" && has_a_blank && has_no_flag => messages
                    .first()
                    .and_then(Json::as_str)
                    .map_or(ResultSays::Fine, |message| text::read(message, context)),
                Json::String(message) if is_about_the_call(key) && has_no_flag && !has_exit_code => {
                    // Frameworks wrap what a function returns, which may itself be JSON in a string.
                    match structured(message) {
                        Some(inner @ Json::Object(_)) => read_within(&inner, context, depth + 1),
                        _ => text::read(message, context),
                    }
                }
                _ => ResultSays::Fine,
            };
            if inner != ResultSays::Fine {
                return inner;
            }
        }
        ResultSays::Fine
    }
}

/// Whether `state` is one such as "not sent", which the call did not itself ask for.
fn is_negated_state(state: &str, context: &CallContext<'_>) -> bool {
    matches!(&words(state)[..], [not, verb] if not == "not" && Verb::of_past(verb).is_some() && !context.has_word(not))
}

/// Whether the member `key` gives the state of the call's own work: `status`, `resultCode`, or `refund_status` for a refund.
fn is_state_of_call(key: &str, context: &CallContext<'_>) -> bool {
    let subject = ["status", "state", "result", "code"].iter().find_map(|ending| key.strip_suffix(ending));
    let is_own = |subject: &str| {
        matches!(subject, "result" | "response" | "operation" | "request")
            || context.is_named_for(subject)
            || context.moves_money() && matches!(subject, "payment" | "transaction")
    };
    STATES.has(key) || subject.is_some_and(is_own) && !context.returns_data()
}

/// Whether a write answers with the whole record that it wrote to, whose status may be from before: a note can be added
/// to a claim that was declined.
fn is_record_of_target(members: &[(String, &Json)], context: &CallContext<'_>) -> bool {
    let is_given = |value: &Json| context.call.args().is_some_and(|args| args.members().any(|(_, own)| own == value));
    let gives_a_reason = members.iter().any(|(key, value)| (ERRORS.has(key) || REASONS.has(key)) && !is_empty(value));
    let has_its_id = members.iter().any(|(key, value)| key.ends_with("id") && is_given(value));
    members.len() >= FEWEST_IN_A_RECORD && has_its_id && !gives_a_reason && !context.moves_money()
}

/// Whether a lookup answers with the state of something, such as a payment that failed.
fn tells_a_state(members: &[(String, &Json)]) -> bool {
    let is_state = |value: &Json| value.as_str().is_some_and(|state| !state.eq_ignore_ascii_case("error"));
    members.iter().any(|(key, value)| (key == "status" || key == "state") && is_state(value))
}

/// Whether a list of errors stands beside work that was done, as in a batch or a partial GraphQL answer.
fn is_partly_done(errors_key: &str, members: &[(String, &Json)]) -> bool {
    let is_work = |(key, value): &(String, &Json)| match value {
        Json::Object(_) if key == "data" => value.members().any(|(_, field)| !is_empty(field)),
        Json::Array(_) | Json::Number(_) => {
            !is_envelope(key) && !is_empty(value) && !FAILED_PARTS.has(key) && key != "total" && !key.ends_with("id")
        }
        _ => false,
    };
    errors_key == "errors" && members.iter().any(is_work)
}

/// Whether the member `key` is about the call, and is no data that the call returned.
fn is_envelope(key: &str) -> bool {
    let lists = [&SUCCESS_FLAGS, &FAILURE_FLAGS, &ERRORS, &EXIT_CODES, &HTTP_CODES, &STATES, &MESSAGES, &ENVELOPE];
    key == "metadata" || lists.iter().any(|list| list.has(key))
}

pub(super) fn as_flag(value: &Json) -> Option<bool> {
    match value {
        Json::Bool(flag) => Some(*flag),
        Json::String(text) => text.to_lowercase().parse().ok(),
        _ => None,
    }
}

/// Whether a member holds one of the many spellings of nothing.
pub(super) fn is_empty(value: &Json) -> bool {
    match value {
        Json::Null | Json::Bool(false) => true,
        Json::Bool(true) => false,
        Json::Number(number) => number.to_f64() == 0.0,
        Json::String(text) => matches!(&*text.to_lowercase(), "" | "0" | "none" | "null" | "false" | "ok" | "no error"),
        Json::Array(items) => items.is_empty(),
        Json::Object(members) => members.values().all(is_empty),
    }
}
