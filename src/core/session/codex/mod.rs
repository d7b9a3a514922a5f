//! Codex's rollouts. They tell a session twice: as the items that the model saw, and as events for the screen.
//!
//! The calls are taken from the items, so they are those that the model made. The events give the exit codes, and the
//! calls that were made inside a script.

mod ending;
mod output;

use self::ending::{Ending, Work};
use super::account::hash;
use super::open_calls::OpenCalls;
use super::{
    Account, ForkPoint, Header, LineFormat, LineReader, Voice, is_set, label, member, text, whole_number,
    without_media, words_in,
};
use crate::chat::{Message, Part, Role};
use crate::json::Json;
use crate::record::Outcome;
use crate::reported::ReportedCall;
use crate::script;

/// The types of line, event and item that hold nothing new. `compacted` repeats the history.
const BOOKKEEPING: [&str; 41] = [
    "compacted",
    "inter_agent_communication_metadata",
    "token_usage_record",
    "turn_context",
    "world_state",
    "agent_reasoning",
    "agent_reasoning_raw_content",
    "context_compacted",
    "entered_review_mode",
    "error",
    "exec_command_begin",
    "exited_review_mode",
    "item_started",
    "mcp_tool_call_begin",
    "patch_apply_begin",
    "task_complete",
    "task_started",
    "thread_goal_updated",
    "thread_name_updated",
    "thread_rolled_back",
    "thread_settings_applied",
    "token_count",
    "turn_aborted",
    "turn_diff",
    "web_search_end",
    "additional_tools",
    "compaction",
    "compaction_summary",
    "configuration_update",
    "context_compaction",
    "ghost_snapshot",
    "reasoning",
    "ContextCompaction",
    "EnteredReviewMode",
    "ExitedReviewMode",
    "HookPrompt",
    "ImageGeneration",
    "ImageView",
    "Plan",
    "Reasoning",
    "WebSearch",
];

pub(super) fn header(line: &Json, name: &str) -> Option<Header> {
    let meta = match text(line, "type") {
        "session_meta" => member(line, "payload"),
        // The earliest logs have no wrapping: their first line is the header, and the others are bare items.
        "" if line.get("instructions").is_some() && line.get("timestamp").is_some() => line,
        // A log whose first line is damaged or cut off is known by its items.
        "response_item" if line.get("payload").is_some() => {
            return Some(Header { format: LineFormat::Codex, id: name.to_owned(), parent: None, forked_from: None });
        }
        _ => return None,
    };
    let spawn = member(member(member(meta, "source"), "subagent"), "thread_spawn");
    let base = member(meta, "history_base");
    let forked_from = label(base, "thread_id").zip(whole_number(member(base, "end_ordinal_exclusive")));
    Some(Header {
        format: LineFormat::Codex,
        id: label(meta, "id")?,
        parent: label(meta, "parent_thread_id").or_else(|| label(spawn, "parent_thread_id")),
        forked_from: forked_from.map(|(id, end)| ForkPoint { id, end }),
    })
}

pub(super) struct Reader {
    voice: Voice,
    calls: OpenCalls,
    /// The open scripts that do just one thing, by their call's id. The event for that thing is the script's result.
    simple_scripts: Vec<(String, Work)>,
    /// The ordinal of a subagent's first line of its own. Those before it are a copy of its parent's history.
    first_own_line: u64,
    /// Whether the log has an event for each call inside a script, and for each subagent.
    has_inner_calls: bool,
    /// The latest message, until its twin in the other layer has been seen.
    unpaired: Option<Said>,
}

/// Which of the two tellings a line belongs to.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Layer {
    Items,
    Events,
}

/// What a message is known by in the other layer.
struct Said {
    layer: Layer,
    id: Option<String>,
    words: u64,
}

impl Reader {
    pub(super) fn new(voice: Voice) -> Self {
        Self {
            voice,
            calls: OpenCalls::default(),
            simple_scripts: Vec::new(),
            first_own_line: 0,
            has_inner_calls: false,
            unpaired: None,
        }
    }

    fn read_item(&mut self, item: &Json, account: &mut Account) {
        let words = || words_in(member(item, "content"));
        match (text(item, "type"), text(item, "role")) {
            ("message", "assistant") => self.say(Layer::Items, Role::Assistant, item, &words(), account),
            ("message", "user") if is_typed(item) => self.say(Layer::Items, Role::User, item, &words(), account),
            ("message", "user") | ("agent_message", _) => account.context(self.voice, &words()),
            ("message", _) => account.skip_bookkeeping(),
            ("function_call_output" | "custom_tool_call_output", _) => self.read_output(item, account),
            (kind, _) if BOOKKEEPING.contains(&kind) => account.skip_bookkeeping(),
            (kind, _) => match Message::read(item) {
                Ok(Message { parts, .. }) if !parts.is_empty() => self.read_parts(parts, account),
                Ok(_) => account.skip_unknown(kind, item),
                Err(_) => account.cannot_read("an item of the model's that is not understood"),
            },
        }
    }

    fn read_parts(&mut self, parts: Vec<Part>, account: &mut Account) {
        for part in parts {
            match part {
                Part::Call(part) => self.add_call(part.call, account),
                Part::Result(result) => {
                    self.calls.close(&result.id.unwrap_or_default(), result.content, result.outcome, account);
                }
                _ => account.cannot_read("an item of the model's that is not understood"),
            }
        }
    }

    fn add_call(&mut self, call: ReportedCall, account: &mut Account) {
        let inner = call.args.captured().and_then(|args| script::calls(&call.tool, args));
        match inner.as_deref().map(Work::of_script) {
            Some(Some(work)) => self.simple_scripts.push((call.id.clone().unwrap_or_default(), work)),
            Some(None) if self.has_inner_calls => return self.calls.add_outer(self.voice, call, account),
            None if self.has_inner_calls && call.tool == "spawn_agent" => {
                return self.calls.add_outer(self.voice, call, account);
            }
            _ => {}
        }
        self.calls.add(self.voice, call, account);
    }

    fn read_output(&mut self, item: &Json, account: &mut Account) {
        let id = text(item, "call_id");
        let content = without_media(member(item, "output"));
        let is_simple_script = self.simple_scripts.iter().any(|(script, _)| script == id);
        let outcome = output::outcome(self.calls.tool(id).unwrap_or_default(), &content.to_text());
        let Some(outcome) = outcome else { return self.calls.start(id, content, account) };
        // The event for a command that was interrupted comes after the script's output.
        if is_simple_script && outcome != Outcome::Cancelled {
            self.simple_scripts.retain(|(script, _)| script != id);
        }
        self.calls.close(id, content, outcome, account);
    }

    fn read_event(&mut self, event: &Json, account: &mut Account) {
        let said = || words_in(event.get("content").unwrap_or(member(event, "message")));
        match text(event, "type") {
            "item_completed" => {
                self.has_inner_calls = true;
                self.read_event(member(event, "item"), account);
            }
            "UserMessage" | "user_message" => self.say(Layer::Events, Role::User, event, &said(), account),
            "AgentMessage" | "agent_message" => self.say(Layer::Events, Role::Assistant, event, &said(), account),
            "SubAgentActivity" | "CollabAgentToolCall" | "collab_agent_spawn_end" => {
                if text(event, "kind") == "started" {
                    account.expect_subagent(text(event, "agent_thread_id"));
                }
                account.expect_subagent(text(event, "new_thread_id"));
                for id in member(event, "receiver_thread_ids").items() {
                    account.expect_subagent(&id.to_text());
                }
                account.skip_bookkeeping();
            }
            kind if BOOKKEEPING.contains(&kind) => account.skip_bookkeeping(),
            kind => match Ending::read(event) {
                Some(ending) => self.end_call(ending, account),
                None if self.calls.knows(ending::id(event)) => account.skip_repeat(),
                None => account.skip_unknown(kind, event),
            },
        }
    }

    /// Gives an ending to the call that the model made for it. One that has no such call is a call of its own.
    fn end_call(&mut self, ending: Ending, account: &mut Account) {
        let mut id = ending.call.id.clone().unwrap_or_default();
        if !self.calls.knows(&id) {
            match self.simple_scripts.iter().rposition(|(_, work)| Some(work) == ending.work.as_ref()) {
                Some(index) => id = self.simple_scripts.remove(index).0,
                None => return self.calls.add(self.voice, ending.call, account),
            }
        }
        if ending.call.outcome == Outcome::Cancelled && self.calls.is_running(&id) {
            return self.calls.leave_running(&id, account);
        }
        self.calls.close(&id, ending.call.result.unwrap_or(Json::Null), ending.call.outcome, account);
    }

    /// Adds a message, unless the other layer has just told it.
    fn say(&mut self, layer: Layer, role: Role, message: &Json, words: &str, account: &mut Account) {
        let said = Said { layer, id: label(message, "id"), words: hash((role == Role::User, words.trim())) };
        let is_twin = |other: &Said| {
            other.layer != layer && (other.words == said.words || other.id.is_some() && other.id == said.id)
        };
        if self.unpaired.take().is_some_and(|other| is_twin(&other)) {
            return account.skip_repeat();
        }
        self.unpaired = Some(said);
        match role {
            Role::User => account.prompt(self.voice, words),
            _ => account.reply(self.voice, words),
        }
    }
}

impl LineReader for Reader {
    fn is_harmless(&self, start: &str) -> bool {
        start.split_once(r#""payload""#).is_some_and(|(head, _)| head.contains(r#""type":"compacted""#))
    }

    fn read(&mut self, line: &Json, account: &mut Account) {
        let is_copy = whole_number(member(line, "ordinal")).is_some_and(|ordinal: u64| ordinal < self.first_own_line);
        if is_copy || self.voice == Voice::Subagent && is_set(member(line, "metadata"), "inherited_user_message") {
            return account.skip_repeat();
        }
        let payload = member(line, "payload");
        match text(line, "type") {
            "response_item" => self.read_item(payload, account),
            "event_msg" => self.read_event(payload, account),
            "session_meta" => {
                let start = whole_number(member(payload, "subagent_history_start_ordinal"));
                self.first_own_line = start.unwrap_or(self.first_own_line);
                self.has_inner_calls |= text(payload, "history_mode") == "paginated";
                account.skip_bookkeeping();
            }
            kind if BOOKKEEPING.contains(&kind) => account.skip_bookkeeping(),
            "" if line.get("instructions").is_some() || line.get("record_type").is_some() => account.skip_bookkeeping(),
            kind if kind.is_empty() || *payload != Json::Null => account.skip_unknown(kind, line),
            _ => self.read_item(line, account),
        }
    }

    fn finish(&mut self, account: &mut Account) {
        self.calls.finish(account);
    }
}

/// Whether the user wrote a message that has the user's role. Codex also sends its own notes in that role.
fn is_typed(message: &Json) -> bool {
    let kinds = member(member(message, "internal_chat_message_metadata_passthrough"), "content_item_kinds").items();
    if kinds.iter().filter_map(Json::as_str).any(|kind| kind.starts_with("user.")) {
        return true;
    }
    let words = words_in(member(message, "content"));
    let words = words.trim();
    let is_in_tags = words.starts_with('<') && words.ends_with('>');
    !is_in_tags && !words.starts_with("# AGENTS.md instructions")
}
