//! Claude Code's logs. Each line of type `user` or `assistant` holds a piece of one of Anthropic's messages.
//!
//! The lines are read in the file's order. Their `parentUuid` links leave out the results of parallel calls, and the
//! turns that the user rewound, whose calls were made all the same.

use std::collections::HashSet;

use super::account::{hash, new_call};
use super::notice::{self, Notice, within};
use super::open_calls::OpenCalls;
use super::{Account, Header, LineFormat, LineReader, Voice, is_set, label, member, text, without_media, words_in};
use crate::chat::{Message, Part, ToolResult};
use crate::json::Json;
use crate::record::Outcome;
use crate::reported::ReportedCall;

/// The types of line that hold nothing new. Some, such as `progress`, repeat calls that other lines have.
const BOOKKEEPING: [&str; 21] = [
    "agent-name",
    "ai-title",
    "api-request",
    "api-request-blob",
    "api-request-route",
    "api-request-shape",
    "atis-latch",
    "cost-state",
    "custom-title",
    "file-history-delta",
    "file-history-snapshot",
    "last-prompt",
    "mode",
    "permission-mode",
    "pr-link",
    "progress",
    "queue-operation",
    "summary",
    "system",
    "tag",
    "tools-used",
];
/// The attachments from which the model may learn a value that it later states.
const INFORMING: [&str; 9] = [
    "date",
    "diagnostics",
    "directory",
    "environment",
    "file",
    "hook_additional_context",
    "nested_memory",
    "selected_lines_in_ide",
    "session_context",
];
/// How the texts begin that the program itself sends in the user's place.
const OWN_TEXTS: [&str; 6] =
    ["<local-command-", "<bash-", "<system-reminder>", "<ide_", "<teammate-message", "[Request interrupted by user"];
/// How the results of refused calls begin, in logs that have no `toolDenialKind`.
const REFUSALS: [&str; 3] =
    ["The user doesn't want to proceed", "Claude requested permissions to", "Permission to use"];
const UUID_LENGTH: usize = 36;

pub(super) fn header(line: &Json, name: &str) -> Option<Header> {
    let session = label(line, "sessionId")?;
    let is_message = matches!(text(line, "type"), "user" | "assistant") && line.get("message").is_some();
    if !is_message {
        return None;
    }
    let (id, parent) = match label(line, "agentId") {
        Some(agent) if is_set(line, "isSidechain") => (agent, Some(session)),
        // Earlier releases begin a resumed session's file with lines that keep the old session's id.
        _ if name.len() == UUID_LENGTH && name.matches('-').count() == 4 => (name.to_owned(), None),
        _ => (session, None),
    };
    Some(Header { format: LineFormat::ClaudeCode, id, parent, forked_from: None })
}

pub(super) struct Reader {
    voice: Voice,
    calls: OpenCalls,
    /// A hash of the `uuid` of each line that has been read.
    seen: HashSet<u64>,
    /// Calls that have begun to run, and whose own line has not been written yet.
    started: Vec<ReportedCall>,
    /// A slash command, which is a prompt only if the model answers it.
    command: Option<String>,
    /// Whether the file is a subagent's own, as opposed to a session's with a subagent's lines among its own.
    is_sidechain_file: Option<bool>,
    /// Whose words the model's latest line held. It is `None` before the first.
    latest: Option<Voice>,
}

impl Reader {
    pub(super) fn new(voice: Voice) -> Self {
        Self {
            voice,
            calls: OpenCalls::default(),
            seen: HashSet::new(),
            started: Vec::new(),
            command: None,
            is_sidechain_file: None,
            latest: None,
        }
    }

    fn voice_of(&mut self, line: &Json) -> Voice {
        let is_sidechain = is_set(line, "isSidechain");
        let is_sidechain_file = *self.is_sidechain_file.get_or_insert(is_sidechain);
        let is_copied = line.get("forkedFrom").is_some()
            || label(line, "requestSessionId").is_some_and(|first| first != text(line, "sessionId"));
        match self.voice {
            Voice::Main if is_sidechain && !is_sidechain_file => Voice::Subagent,
            Voice::Main if is_copied => Voice::Inherited,
            voice => voice,
        }
    }

    fn read_message(&mut self, line: &Json, account: &mut Account) {
        if label(line, "uuid").is_some_and(|uuid| !self.seen.insert(hash(uuid))) {
            return account.skip_repeat();
        }
        let voice = self.voice_of(line);
        let message = member(line, "message");
        let content = member(message, "content");
        if text(line, "type") == "user" {
            self.read_user(line, content, voice, account);
        } else if is_set(line, "isApiErrorMessage") || text(message, "model") == "<synthetic>" {
            account.skip_bookkeeping();
        } else {
            self.read_assistant(content, voice, account);
        }
    }

    fn read_assistant(&mut self, content: &Json, voice: Voice, account: &mut Account) {
        self.latest = Some(voice);
        if let Some(command) = self.command.take() {
            account.prompt(voice, &command);
        }
        let message = Json::object([("role", "assistant".into()), ("content", content.clone())]);
        let Ok(Message { parts, .. }) = Message::read(&message) else {
            return account.cannot_read("a block of the model's that is not understood");
        };
        for part in parts {
            match part {
                Part::Said(words) => account.reply(voice, &words.to_text()),
                Part::Call(part) => {
                    self.started.retain(|started| started.id != part.call.id);
                    // A fork does not copy the logs of subagents, so there the call has to stand for their work.
                    if voice != Voice::Inherited && starts_a_subagent(&part.call) {
                        self.calls.add_outer(voice, part.call, account);
                    } else {
                        self.calls.add(voice, part.call, account);
                    }
                }
                Part::Result(ToolResult { id, content, outcome, .. }) => {
                    self.calls.close(&id.unwrap_or_default(), content, outcome, account);
                }
                Part::ApprovalRequest { .. } | Part::ApprovalAnswer { .. } => account.skip_bookkeeping(),
            }
        }
    }

    fn read_user(&mut self, line: &Json, content: &Json, voice: Voice, account: &mut Account) {
        if is_set(line, "isCompactSummary") {
            // A summary is the model's own words. It stands for the history only in a fork that has nothing else.
            return match self.latest {
                None => account.prompt(voice, &words_in(content)),
                Some(_) => account.skip_repeat(),
            };
        }
        let blocks = if let Json::Array(blocks) = content { &blocks[..] } else { std::slice::from_ref(content) };
        let mut typed = Vec::new();
        for block in blocks {
            let words = words_in(block);
            let start = words.trim_start();
            if text(block, "type") == "tool_result" {
                self.read_result(line, block, account);
            } else if start.starts_with(notice::START) {
                self.read_notices(&words, voice, account);
            } else if start.starts_with("<command-") {
                let [name, args] = ["command-name", "command-args"].map(|tag| within(tag, &words));
                self.command = Some(format!("{name} {args}").trim_end().to_owned());
            } else if is_set(line, "isMeta") || OWN_TEXTS.iter().any(|own| start.starts_with(own)) {
                // A command whose output is shown here was run by the program, and not given to the model.
                self.command.take_if(|_| start.starts_with("<local-command-std"));
                account.context(voice, &words);
            } else if !words.is_empty() {
                typed.push(words);
            }
        }
        if !typed.is_empty() {
            self.command = None;
            account.prompt(voice, &typed.join("\n"));
        }
    }

    fn read_result(&mut self, line: &Json, block: &Json, account: &mut Account) {
        let id = text(block, "tool_use_id");
        let content = without_media(member(block, "content"));
        let details = member(line, "toolUseResult");
        if self.latest != Some(Voice::Inherited) && matches!(self.calls.tool(id), Some("Agent" | "Task")) {
            account.expect_subagent(text(details, "agentId"));
        }
        let goes_on = label(details, "backgroundTaskId").is_some() || text(details, "status") == "async_launched";
        match outcome(line, block, content.as_str().unwrap_or_default()) {
            Outcome::Ok if goes_on => self.calls.start(id, content, account),
            outcome => self.calls.close(id, content, outcome, account),
        }
    }

    /// Reads the notices that work in the background has ended. Each is the result of the call that began that work.
    fn read_notices(&mut self, words: &str, voice: Voice, account: &mut Account) {
        for notice in Notice::all_in(words) {
            match notice.outcome().filter(|_| self.calls.is_running(notice.call_id())) {
                Some(outcome) => self.calls.close(notice.call_id(), Json::String(notice.report()), outcome, account),
                None => account.context(voice, notice.0),
            }
        }
    }

    fn read_attachment(&mut self, line: &Json, account: &mut Account) {
        let attachment = member(line, "attachment");
        let kind = text(attachment, "type");
        if kind != "queued_command" && !INFORMING.contains(&kind) {
            return account.skip_bookkeeping();
        }
        if label(line, "uuid").is_some_and(|uuid| !self.seen.insert(hash(uuid))) {
            return account.skip_repeat();
        }
        let voice = self.voice_of(line);
        if kind == "queued_command" {
            return self.read_user(attachment, member(attachment, "prompt"), voice, account);
        }
        let shown = member(attachment, "content");
        if matches!(text(shown, "type"), "image" | "pdf") {
            return account.skip_bookkeeping();
        }
        let texts: Vec<_> = attachment.leaves().filter_map(Json::as_str).collect();
        account.context(voice, &texts.join("\n"));
    }
}

impl LineReader for Reader {
    /// Other lines are written ahead of their place in the conversation.
    fn time<'a>(&self, line: &'a Json) -> Option<&'a str> {
        line.get("message").and(line.get("timestamp"))?.as_str()
    }

    fn read(&mut self, line: &Json, account: &mut Account) {
        match text(line, "type") {
            "user" | "assistant" => self.read_message(line, account),
            "attachment" => self.read_attachment(line, account),
            "call-started" if self.calls.knows(text(line, "toolUseId")) => account.skip_repeat(),
            "call-started" => {
                self.started.push(new_call(label(line, "toolUseId"), text(line, "name"), member(line, "input")));
            }
            kind if BOOKKEEPING.contains(&kind) => account.skip_bookkeeping(),
            kind => account.skip_unknown(kind, line),
        }
    }

    fn finish(&mut self, account: &mut Account) {
        self.calls.finish(account);
        for call in self.started.drain(..) {
            self.calls.add(self.voice, call, account);
        }
    }
}

/// Whether `call` starts a subagent that keeps its log on this machine.
fn starts_a_subagent(call: &ReportedCall) -> bool {
    let is_remote = call.args.captured().is_some_and(|args| text(args, "isolation") == "remote");
    matches!(call.tool.as_str(), "Agent" | "Task") && !is_remote
}

/// How the call ended that `block` answers with `words`.
fn outcome(line: &Json, block: &Json, words: &str) -> Outcome {
    // A call that was stopped while it ran is also worded as a refusal, although it may have had its effect.
    let was_interrupted = text(line, "toolCallEnded") == "stopped_during_run"
        || is_set(member(line, "toolUseResult"), "interrupted")
        || words.starts_with("[Request interrupted by user");
    let was_refused = label(line, "toolDenialKind").is_some() || REFUSALS.iter().any(|start| words.starts_with(start));
    match Outcome::marked_on(block) {
        _ if was_interrupted => Outcome::Cancelled,
        Outcome::ToolError if was_refused => Outcome::Denied,
        marked => marked,
    }
}
