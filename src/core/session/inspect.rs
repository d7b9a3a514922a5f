//! The samples of an Inspect AI log. `messages` is the main conversation. `events` adds the exit codes of commands, and
//! the calls that the conversation does not show, such as a subagent's.

use std::collections::{HashMap, VecDeque};

use super::account::new_call;
use super::open_calls::OpenCalls;
use super::{Account, Voice, label, member, text, whole_number, without_media, words_in};
use crate::json::Json;
use crate::record::Outcome;
use crate::reported::ReportedCall;

/// The tools whose work is the one program that they run in the sandbox.
const PROCESS_TOOLS: [&str; 2] = ["bash", "python"];
/// How much of a task's random id is enough to tell its runs apart.
const TASK_ID_LENGTH: usize = 8;

/// An id for `sample`, from the log whose header has `eval`.
pub fn id(eval: &Json, sample: &Json) -> String {
    let run: String = text(eval, "task_id").chars().take(TASK_ID_LENGTH).collect();
    let [id, epoch] = ["id", "epoch"].map(|key| member(sample, key).to_text());
    format!("{}.{run}.{id}.{epoch}", text(eval, "task"))
}

/// Reads one sample.
pub fn read(sample: &Json, account: &mut Account) {
    let messages = member(sample, "messages").items();
    let mut reader = Reader { sample, runs: tool_runs(sample), calls: OpenCalls::default(), account };
    for call in messages.iter().flat_map(|message| member(message, "tool_calls").items()) {
        let is_its_run = |run: &&mut ToolRun<'_>| !run.is_listed && text(run.event, "id") == text(call, "id");
        if let Some(run) = reader.runs.iter_mut().find(is_its_run) {
            run.is_listed = true;
        }
    }
    for message in messages {
        reader.read_message(message);
    }
    reader.add_unlisted_runs();
}

/// The event of one call.
struct ToolRun<'a> {
    event: &'a Json,
    exit_code: Option<i64>,
    /// Whether the main conversation has the call.
    is_listed: bool,
}

struct Reader<'a> {
    sample: &'a Json,
    /// The calls in the events that have not been answered yet, in order.
    runs: VecDeque<ToolRun<'a>>,
    calls: OpenCalls,
    account: &'a mut Account,
}

impl Reader<'_> {
    fn read_message(&mut self, message: &Json) {
        let content = self.resolved(member(message, "content"));
        match text(message, "role") {
            "system" => self.account.context(Voice::Main, &words_in(&content)),
            "user" => self.account.prompt(Voice::Main, &words_in(&content)),
            "assistant" => self.read_reply(message, &content),
            "tool" => {
                let id = text(message, "tool_call_id");
                let index = self.runs.iter().position(|run| run.is_listed && text(run.event, "id") == id);
                let exit_code = index.and_then(|index| self.runs.remove(index)).and_then(|run| run.exit_code);
                self.add_unlisted_runs();
                let (content, outcome) = answer(message, &content, exit_code);
                self.calls.close(id, content, outcome, self.account);
            }
            role => self.account.skip_unknown(role, message),
        }
    }

    fn read_reply(&mut self, message: &Json, content: &Json) {
        self.add_unlisted_runs();
        // These are the tools that the provider ran before it replied.
        for block in content.items().iter().filter(|block| text(block, "type") == "tool_use") {
            let args = Json::parse(text(block, "arguments")).unwrap_or_else(|| member(block, "arguments").clone());
            let (result, outcome) = answer(block, member(block, "result"), None);
            let call = ReportedCall { result: Some(result), outcome, ..new_call(None, text(block, "name"), &args) };
            self.calls.add(Voice::Main, call, self.account);
        }
        self.account.reply(Voice::Main, &words_in(content));
        for call in member(message, "tool_calls").items() {
            let call = self.call(call);
            self.calls.add(Voice::Main, call, self.account);
        }
    }

    /// Adds the calls that only the events have, up to the next one that the conversation has.
    fn add_unlisted_runs(&mut self) {
        while let Some(ToolRun { event, exit_code, .. }) = self.runs.pop_front_if(|run| !run.is_listed) {
            let number = self.account.call(Voice::Main, self.call(event));
            if *member(event, "pending") != Json::Bool(true) {
                let (content, outcome) = answer(event, &self.resolved(member(event, "result")), exit_code);
                self.account.result(number, content, outcome);
            }
        }
    }

    fn call(&self, call: &Json) -> ReportedCall {
        new_call(label(call, "id"), text(call, "function"), &self.resolved(member(call, "arguments")))
    }

    /// `value` with the long texts put back that the log keeps apart, as attachments.
    fn resolved(&self, value: &Json) -> Json {
        match value {
            Json::String(text) => {
                let attached =
                    text.strip_prefix("attachment://").and_then(|key| self.sample.get("attachments")?.get(key));
                attached.unwrap_or(value).clone()
            }
            Json::Array(items) => Json::Array(items.iter().map(|item| self.resolved(item)).collect()),
            Json::Object(_) => Json::object(value.members().map(|(key, member)| (key, self.resolved(member)))),
            _ => value.clone(),
        }
    }
}

/// The result and outcome of a call, from its message or event and what it returned.
fn answer(report: &Json, returned: &Json, exit_code: Option<i64>) -> (Json, Outcome) {
    let error = member(report, "error");
    let outcome = match text(error, "type") {
        "approval" => Outcome::Denied,
        "timeout" | "cancelled" => Outcome::Cancelled,
        _ if *error != Json::Null || exit_code.is_some_and(|code| code != 0) => Outcome::ToolError,
        _ => Outcome::Ok,
    };
    match error {
        Json::Null => (without_media(returned), outcome),
        _ => (error.get("message").unwrap_or(error).clone(), outcome),
    }
}

/// The calls in a sample's events, but for those that its scorers made.
fn tool_runs(sample: &Json) -> VecDeque<ToolRun<'_>> {
    let mut events = Vec::new();
    flatten(member(sample, "events"), &mut events);
    let begins_scoring = |event: &Json| matches!(text(event, "type"), "scorers" | "scorer");
    let mut runs = VecDeque::new();
    // A tool's span begins just before its event. What it runs in the sandbox has that span.
    let mut latest_span = "";
    let mut run_of_span = HashMap::new();
    for event in events.into_iter().take_while(|event| !begins_scoring(event)) {
        match text(event, "event") {
            "span_begin" if text(event, "type") == "tool" => latest_span = text(event, "id"),
            "tool" => {
                run_of_span.insert(latest_span, runs.len());
                runs.push_back(ToolRun { event, exit_code: None, is_listed: false });
            }
            "sandbox" if text(event, "action") == "exec" => {
                let run = run_of_span.get(text(event, "span_id")).map(|&index| &mut runs[index]);
                if let Some(run) = run.filter(|run| PROCESS_TOOLS.contains(&text(run.event, "function"))) {
                    run.exit_code = whole_number(member(event, "result"));
                }
            }
            _ => {}
        }
    }
    runs
}

/// Earlier releases put what happened during an event inside it.
fn flatten<'a>(events: &'a Json, all: &mut Vec<&'a Json>) {
    for event in events.items() {
        all.push(event);
        flatten(member(event, "events"), all);
    }
}
