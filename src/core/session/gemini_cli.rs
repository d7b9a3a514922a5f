//! Gemini CLI's chats. A message is written again, whole, each time that it changes, and its calls hold their results.
//!
//! Lines that rewind or replace the history take nothing away here, since the calls were made all the same.

use std::collections::HashSet;

use super::account::{hash, new_call};
use super::open_calls::OpenCalls;
use super::{Account, Header, LineFormat, LineReader, Voice, label, member, text, words_in};
use crate::json::Json;
use crate::record::Outcome;

const SHELL: &str = "run_shell_command";
/// How the texts begin that the program itself sends in the user's place.
const OWN_TEXTS: [&str; 2] = ["<session_context>", "<hook_context>"];

pub(super) fn header(line: &Json, folder: &str) -> Option<Header> {
    line.get("projectHash")?;
    // Only its folder says whose subagent it is.
    let parent = Some(folder.to_owned()).filter(|_| text(line, "kind") == "subagent");
    Some(Header { format: LineFormat::GeminiCli, id: label(line, "sessionId")?, parent, forked_from: None })
}

/// The id of a chat of an earlier release, which is one JSON document.
pub fn id(chat: &Json) -> Option<String> {
    label(chat, "sessionId")
}

/// Reads such a chat.
pub fn read(chat: &Json, account: &mut Account) {
    let mut reader = Reader::new(Voice::Main);
    reader.read(chat, account);
    reader.finish(account);
}

pub(super) struct Reader {
    voice: Voice,
    calls: OpenCalls,
    /// A hash of each text that has been read, both alone and with its message's id.
    said: HashSet<u64>,
}

impl Reader {
    pub(super) fn new(voice: Voice) -> Self {
        Self { voice, calls: OpenCalls::default(), said: HashSet::new() }
    }

    /// `is_replayed` is set for a message in a rewritten history, where an old one may have a new id.
    fn read_message(&mut self, message: &Json, is_replayed: bool, account: &mut Account) {
        let kind = text(message, "type");
        match kind {
            "user" | "gemini" => {}
            "info" | "warning" | "error" => return account.skip_bookkeeping(),
            _ => return account.skip_unknown(kind, message),
        }
        let content = member(message, "content");
        let words = words_in(content);
        let is_new_text = self.said.insert(hash(&words));
        let is_new = self.said.insert(hash((text(message, "id"), &words))) && (is_new_text || !is_replayed);
        if !is_new || words.contains("<state_snapshot>") {
            account.skip_repeat();
        } else if kind == "gemini" {
            account.reply(self.voice, &words);
        } else if OWN_TEXTS.iter().any(|own| words.trim_start().starts_with(own)) {
            account.context(self.voice, &words);
        } else {
            account.prompt(self.voice, &words);
        }
        for (call, index) in member(message, "toolCalls").items().iter().zip(0..) {
            let id = label(call, "id").unwrap_or_else(|| format!("{}#{index}", text(message, "id")));
            self.add_call(&id, call, account);
            self.answer(&id, text(call, "status"), member(call, "result"), account);
        }
        // The content may have the same calls and results in the API's form. With no id they cannot be told from those.
        for part in content.items() {
            if let Some(id) = label(member(part, "functionCall"), "id") {
                self.add_call(&id, member(part, "functionCall"), account);
            } else if let Some(id) = label(member(part, "functionResponse"), "id") {
                self.answer(&id, "success", part, account);
            } else if is_new && part.get("functionCall").is_some() && message.get("toolCalls").is_none() {
                account.cannot_read("a call with no id");
            }
        }
    }

    fn add_call(&mut self, id: &str, call: &Json, account: &mut Account) {
        if !self.calls.knows(id) {
            let call = new_call(Some(id.to_owned()), text(call, "name"), member(call, "args"));
            self.calls.add(self.voice, call, account);
        }
    }

    /// Gives an open call its `result`, which is one or more of the API's parts, if `status` says that it has ended.
    fn answer(&mut self, id: &str, status: &str, result: &Json, account: &mut Account) {
        let Some(tool) = self.calls.tool(id) else { return };
        let parts = if let Json::Array(parts) = result { &parts[..] } else { std::slice::from_ref(result) };
        let response = parts.iter().find_map(|part| part.get("functionResponse")?.get("response"));
        let error = response.and_then(|response| response.get("error")).filter(|error| **error != Json::Null);
        let content = match response {
            Some(response) => error.or(response.get("output")).unwrap_or(response).clone(),
            None => Json::String(words_in(result)),
        };
        let words = content.as_str().unwrap_or_default();
        let outcome = match status {
            "cancelled" if words.contains("User denied") || words.contains("did not allow") => Outcome::Denied,
            "cancelled" => Outcome::Cancelled,
            "error" => Outcome::ToolError,
            "success" if error.is_some() => Outcome::ToolError,
            "success" if tool == SHELL => shell_outcome(words),
            "success" => Outcome::Ok,
            _ => return,
        };
        self.calls.close(id, content, outcome, account);
    }
}

impl LineReader for Reader {
    fn read(&mut self, line: &Json, account: &mut Account) {
        let update = line.get("$set");
        let is_header = line.get("sessionId").is_some();
        if update.is_none() && !is_header && line.get("$rewindTo").is_none() {
            return self.read_message(line, false, account);
        }
        let messages = member(update.unwrap_or(line), "messages").items();
        if messages.is_empty() {
            account.skip_bookkeeping();
        }
        for message in messages {
            self.read_message(message, update.is_some(), account);
        }
    }

    fn finish(&mut self, account: &mut Account) {
        self.calls.finish(account);
    }
}

/// A command's call succeeds whatever the command did. The last lines of its output tell that.
fn shell_outcome(output: &str) -> Outcome {
    const TRAILER_LINES: usize = 6;
    let trailer = |name: &str| output.lines().rev().take(TRAILER_LINES).find_map(|line| line.strip_prefix(name));
    let is_nothing = |value: &str| matches!(value.trim(), "0" | "(none)");
    let was_cancelled =
        output.lines().take(2).any(|line| line.starts_with("Command was") && line.contains("cancelled"));
    if was_cancelled || trailer("Signal: ").is_some_and(|signal| !is_nothing(signal)) {
        Outcome::Cancelled
    } else if trailer("Exit Code: ").is_some_and(|code| !is_nothing(code)) {
        Outcome::ToolError
    } else {
        Outcome::Ok
    }
}
