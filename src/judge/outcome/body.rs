//! Failure in a structured result.

use seamline_core::json::Json;

use super::batch::FAILED_PARTS;
use super::{Asked, Report, python, text};
use crate::english::{Verb, WordList, words};

/// How many wrappers such as `{"result": {"data": …}}` are looked into.
const MOST_WRAPPERS: usize = 3;
const FEWEST_IN_A_RECORD: usize = 5;

pub(super) static SUCCESS_FLAGS: WordList =
    WordList::new("success ok succeeded successful issuccess issuccessful accepted acknowledged");
static FAILURE_FLAGS: WordList = WordList::new("iserror haserror failed");
static ERRORS: WordList = WordList::new("error err errors usererrors errormessage errormsg errorcode exception fault");
static EXIT_CODES: WordList = WordList::new("exitcode exitstatus returncode rc");
static HTTP_CODES: WordList = WordList::new("status statuscode http httpstatus httpcode code");
pub(super) static STATES: WordList = WordList::new("status state outcome result type phase response");
static MESSAGES: WordList = WordList::new("message msg detail result output response text");
static REASONS: WordList = WordList::new("reason message detail code declinecode failurereason");
static WRAPPERS: WordList = WordList::new("result response data body metadata outcome");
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

pub(super) fn read(content: &Json, asked: &Asked<'_>) -> Report {
    read_within(content, asked, 0)
}

/// The JSON that a text holds, in JSON's own spelling or in Python's.
pub(crate) fn structured(text: &str) -> Option<Json> {
    Json::parse(text).or_else(|| python::parse(text.trim()))
}

fn read_within(content: &Json, asked: &Asked<'_>, depth: usize) -> Report {
    match content {
        Json::String(text) => text::read(text, asked),
        Json::Bool(false) if depth == 0 && !asked.returns_data() => Report::Failure,
        Json::Object(_) if depth <= MOST_WRAPPERS => read_object(content, asked, depth),
        // A batch has failed if every item has.
        Json::Array(items) if depth == 0 && (!asked.returns_data() || asked.is_shell()) => {
            let mut reports = items.iter().map(|item| read_within(item, asked, 1));
            let first = reports.next().unwrap_or(Report::Fine);
            if reports.all(|report| report != Report::Fine) { first } else { Report::Fine }
        }
        _ => Report::Fine,
    }
}

fn read_object(object: &Json, asked: &Asked<'_>, depth: usize) -> Report {
    let members: Vec<_> = object.members().map(|(key, value)| (words(key).concat(), value)).collect();
    let has_data = members.iter().any(|(key, value)| !is_envelope(key) && !is_empty(value));
    if asked.returns_data() && (has_data || tells_a_state(&members)) {
        return Report::Fine;
    }
    let flag = members.iter().find(|(key, value)| SUCCESS_FLAGS.has(key) && as_flag(value).is_some());
    let flag = flag.and_then(|(_, value)| as_flag(value));
    let failure = || if text::tells_of_no_answer(&object.to_string()) { Report::Unclear } else { Report::Failure };
    if flag == Some(false) {
        return failure();
    }

    let is_its_target = is_record_of_target(&members, asked);
    for (key, value) in &members {
        let number = value.to_number().map(|number| number.to_f64());
        let state = value.as_str().filter(|state| state.len() < 20 && is_state_of_call(key, asked) && !is_its_target);
        let is_state = |list: &WordList| {
            state.is_some_and(|state| list.has(&words(state).concat()) && !asked.has_word(&state.to_lowercase()))
        };
        let is_negated_state = state.is_some_and(|state| matches!(&words(state)[..], [not, verb] if not == "not" && Verb::of_past(verb).is_some() && !asked.has_word(not)));
        if is_state(&LOST_STATES) || key == "timedout" && as_flag(value) == Some(true) {
            return Report::Unclear;
        }
        let is_http_code = HTTP_CODES.has(key) && (key != "code" || !has_data) && !asked.has_word(&value.to_text());
        // So says `{"sent": false}`, and `{"sent": 0, "held": 30}`.
        let counts_others = || {
            members.iter().any(|(key, value)| {
                !is_envelope(key) && !key.ends_with("id") && value.to_number().is_some() && !is_empty(value)
            })
        };
        let is_undone = asked.is_for(key)
            && (as_flag(value) == Some(false) || number == Some(0.0) && members.len() == 2 && counts_others());
        if EXIT_CODES.has(key) && number.is_some_and(|code| code != 0.0) {
            return Report::Failure;
        }
        if is_http_code && number.is_some_and(|code| (400.0..600.0).contains(&code)) {
            return if matches!(number, Some(502.0 | 504.0)) { Report::Unclear } else { failure() };
        }
        if is_state(&FAILED_STATES)
            || is_negated_state
            || is_undone
            || FAILURE_FLAGS.has(key) && as_flag(value) == Some(true)
        {
            return failure();
        }
        if ERRORS.has(key) && !is_empty(value) && flag.is_none() && !is_partly_done(key, &members) {
            return failure();
        }
    }

    let has_exit_code = members.iter().any(|(key, value)| EXIT_CODES.has(key) || value.get("exit_code").is_some());
    // Beside data, a message is about the call only if something is left empty, as in `{"booking": null, "message": …}`.
    let has_a_blank =
        members.iter().any(|(key, value)| !is_envelope(key) && matches!(value, Json::Null | Json::Bool(false)));
    let is_about_the_call = |key: &str| match has_data {
        true => {
            has_a_blank
                && matches!(key, "message" | "msg" | "detail" | "reason" | "info")
                && members.len() < FEWEST_IN_A_RECORD + 1
        }
        false => MESSAGES.has(key),
    };
    for (key, value) in &members {
        // GraphQL puts each mutation's result under the mutation's name.
        let is_wrapper = WRAPPERS.has(key) || members.len() == 1 && !asked.returns_data();
        let inner = match value {
            Json::Object(_) if is_wrapper => read_within(value, asked, depth + 1),
            // FastAPI lists what is wrong with a request under `detail`.
            Json::Array(problems)
                if key == "detail" && problems.first().is_some_and(|first| first.get("msg").is_some()) =>
            {
                Report::Failure
            }
            Json::Array(messages) if key == "messages" && has_a_blank && flag.is_none() => {
                messages.first().and_then(Json::as_str).map_or(Report::Fine, |message| text::read(message, asked))
            }
            Json::String(message) if is_about_the_call(key) && flag.is_none() && !has_exit_code => {
                text::read(message, asked)
            }
            _ => Report::Fine,
        };
        if inner != Report::Fine {
            return inner;
        }
    }
    Report::Fine
}

/// Whether the member `key` gives the state of the call's own work: `status`, `resultCode`, or `refund_status` for a refund.
fn is_state_of_call(key: &str, asked: &Asked<'_>) -> bool {
    let subject = ["status", "state", "result", "code"].iter().find_map(|ending| key.strip_suffix(ending));
    let is_own = |subject: &str| {
        matches!(subject, "result" | "response" | "operation" | "request")
            || asked.is_named_for(subject)
            || asked.moves_money() && matches!(subject, "payment" | "transaction")
    };
    STATES.has(key) || subject.is_some_and(is_own) && !asked.returns_data()
}

/// Whether a write answers with the whole record that it wrote to, whose status may be from before: a note can be added
/// to a claim that was declined.
fn is_record_of_target(members: &[(String, &Json)], asked: &Asked<'_>) -> bool {
    let is_given = |value: &Json| asked.call.args().is_some_and(|args| args.members().any(|(_, own)| own == value));
    let gives_a_reason = members.iter().any(|(key, value)| (ERRORS.has(key) || REASONS.has(key)) && !is_empty(value));
    let has_its_id = members.iter().any(|(key, value)| key.ends_with("id") && is_given(value));
    members.len() >= FEWEST_IN_A_RECORD && has_its_id && !gives_a_reason && !asked.moves_money()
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
