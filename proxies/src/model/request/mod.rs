//! Reads a request of any of the APIs: its instructions, its tools, and its history with each result beside its call.
//!
//! This file says what a message means. `body` goes through the request, and passes over the stretches that `repeats`
//! knows from an earlier one.

mod body;
mod repeats;

use seamline_core::chat::{Message, Part, Role, ToolResult};
use seamline_core::json::Json;
use seamline_core::record::Outcome;
use seamline_core::reported::ReportedCall;
use serde_json::value::RawValue;

pub(super) use self::repeats::{Digest, Repeats};
use super::api::{at, items, text};
use super::history::Entry;
use super::{smolagents, tools};
use crate::table::Key;

/// Coding agents put notes of their own into the user's messages between these tags.
const NOTE_TAGS: (&str, &str) = ("<system-reminder>", "</system-reminder>");

/// What a request says.
#[derive(Default)]
pub(super) struct Request<'a> {
    body: &'a str,
    pub model: Option<String>,
    pub asks_for_stream: bool,
    /// The system prompt's blocks, and whatever else the agent's own code tells the model.
    pub instructions: Vec<Json>,
    /// The definitions of the tools, in MCP's shape.
    pub tools: Vec<Json>,
    /// The provider keeps a prompt for it, which may offer tools.
    pub has_stored_prompt: bool,
    /// The reply that it goes on from, where the provider keeps the history.
    pub previous_reply: Option<Key>,
    /// The conversation that it goes on with, where the provider keeps the history.
    pub stored_conversation: Option<Key>,
    pub items: Vec<Item>,
    /// For each item, what is remembered of it.
    pub entries: Vec<Entry>,
    /// The stretches that hold instructions, tools or messages that are not understood.
    pub settings: Vec<Setting>,
    pub answers: Vec<Answer<'a>>,
    /// The messages that may hold a call, and are not understood.
    pub unread: Vec<&'a str>,
    /// For each message that adds items, the first of them, and the slice of the body where it begins. A reply begins
    /// with its reasoning, which may be a message of its own.
    pub beginnings: Vec<(usize, &'a str)>,
    /// The first of the model's latest messages, if they have added no item so far.
    silent_since: Option<&'a str>,
    /// The calls among `items` that have no result so far.
    waiting: Vec<usize>,
    /// The calls that the model's last message lists as text.
    listed: Vec<usize>,
    /// The first item of the latest calls that were made together.
    batch: usize,
    /// The last thing that was read is the model's, so more of its text or calls belong with it.
    is_models_turn: bool,
}

/// A stretch of a request that must be reported once in each episode.
pub(super) struct Setting {
    pub digest: Digest,
    pub has_tools: bool,
    /// What it holds is missing from the request's other fields.
    pub was_skipped: bool,
}

/// A step of a conversation that is the same in every request that repeats it. Results are not, as agents shorten them.
pub(super) enum Item {
    Input(Json),
    Output(String),
    Call(Box<ReportedCall>),
    /// It is in a stretch that was passed over, so only this is known of it.
    Skipped(Entry),
    /// A message that is not understood.
    Unread,
    /// Something of the model's that only the provider keeps.
    StoredOutput(Key),
    /// A call that is known only from its result.
    StoredCall {
        id: Option<String>,
        tool: Option<String>,
    },
}

/// What a request says became of a call.
pub(super) struct Answer<'a> {
    /// The call's index in the request's items.
    pub call: usize,
    pub kind: AnswerKind<'a>,
}

pub(super) enum AnswerKind<'a> {
    Result {
        result: ToolResult,
        /// The message that holds it, as a slice of the body.
        message: &'a RawValue,
        place: Place,
    },
    Approval(bool),
}

/// Where a result is in its message.
#[derive(Clone, Copy)]
pub(super) enum Place {
    /// It is this one of the message's results, counting from 0.
    Nth(usize),
    /// It starts at this byte of the message's text.
    InText(usize),
}

impl<'a> Request<'a> {
    /// Whether the model is offered any tool.
    pub(super) fn has_tools(&self) -> bool {
        !self.tools.is_empty() || self.settings.iter().any(|setting| setting.has_tools)
    }

    /// Whether nothing that has been read bears on how the next message is.
    fn is_at_rest(&self) -> bool {
        self.waiting.is_empty() && self.listed.is_empty() && !self.is_models_turn && self.silent_since.is_none()
    }

    /// Adds a system prompt. Its blocks are kept apart, as often only one of them changes between requests.
    fn instruct(&mut self, prompt: &Json) {
        let blocks = at(prompt, &["parts"]).or_else(|| at(prompt, &["content"])).unwrap_or(prompt);
        let blocks = if blocks.items().is_empty() { std::slice::from_ref(blocks) } else { blocks.items() };
        let texts = blocks.iter().filter_map(|block| block.as_str().or_else(|| text(block, &["text"])));
        self.instructions.extend(texts.filter(|text| !text.trim().is_empty()).map(Json::from));
    }

    fn add_message(&mut self, raw: &'a RawValue) {
        let written = raw.get();
        let message = Json::from(raw);
        let is_models = matches!(text(&message, &["role"]), Some("assistant" | "model"))
            || matches!(text(&message, &["type"]), Some("reasoning" | "item_reference"));
        let (first_item, beginning) = (self.items.len(), self.silent_since.take().unwrap_or(written));
        self.read_message(message, raw);
        if self.items.len() > first_item {
            self.beginnings.push((first_item, beginning));
        } else if is_models {
            self.silent_since = Some(beginning);
        }
    }

    fn read_message(&mut self, mut message: Json, raw: &'a RawValue) {
        let written = raw.get();
        if let Json::Object(members) = &mut message
            && members.contains_key("parts")
            && members.get("role").is_none_or(|role| role.as_str().is_none_or(str::is_empty))
        {
            // Gemini takes a message with no role for the user's.
            members.insert("role".into(), "user".into());
        }
        match text(&message, &["type"]) {
            _ if message.as_str().is_some() => return self.add_input(message),
            Some("additional_tools") => {
                return tools::read(at(&message, &["tools"]).unwrap_or(&Json::Null), &mut self.tools);
            }
            Some("item_reference" | "compaction") if !is_stored_reasoning(&message) => {
                return self.items.push(Item::StoredOutput(Key::of(written)));
            }
            _ if is_from_the_agents_code(&message) => {
                self.is_models_turn = false;
                return self.instruct(&message);
            }
            _ => {}
        }
        let Ok(Message { role, parts }) = Message::read(&message) else {
            self.items.push(Item::Unread);
            return self.unread.push(written);
        };
        self.is_models_turn &= role == Role::Assistant;
        let mut results = 0;
        for part in parts {
            match part {
                Part::Said(said) => match role {
                    Role::Assistant if self.has_tools() => self.add_calls_in_text(&said.to_text()),
                    Role::Assistant => self.add_output(&said.to_text()),
                    Role::User if self.has_tools() => self.add_results_in_text(said, raw),
                    Role::User => self.add_input(said),
                    Role::System | Role::Tool => self.instructions.push(said),
                },
                Part::Call(part) => self.add_call(part.call),
                Part::Result(result) => {
                    if !result.is_interim {
                        let call = self.take_waiting(result.id.as_deref(), result.tool.as_deref());
                        self.answers.push(Answer {
                            call,
                            kind: AnswerKind::Result { result, message: raw, place: Place::Nth(results) },
                        });
                    }
                    self.is_models_turn = false;
                    results += 1;
                }
                Part::ApprovalAnswer { request, granted } => {
                    let call = self.take_waiting(Some(&request), None);
                    self.answers.push(Answer { call, kind: AnswerKind::Approval(granted) });
                }
                Part::ApprovalRequest { .. } => {}
            }
        }
    }

    /// Adds a text of the model's, in which the agent may have listed its calls.
    fn add_calls_in_text(&mut self, text: &str) {
        let (words, ids) = smolagents::calls(text).unwrap_or((text, Vec::new()));
        if !words.trim().is_empty() {
            self.add_output(words);
        }
        for id in ids {
            self.listed.push(self.items.len());
            self.items.push(Item::StoredCall { id: Some(id.to_owned()), tool: None });
        }
    }

    /// Adds a text of the user's, in which the agent may have reported results.
    fn add_results_in_text(&mut self, said: Json, message: &'a RawValue) {
        let Some(text) = said.as_str() else { return self.add_input(said) };
        let listed = std::mem::take(&mut self.listed);
        let report = smolagents::report(text, !listed.is_empty());
        self.add_input(report.words.into());
        let places = report.results.map(|all| smolagents::split(text, all, listed.len())).unwrap_or_default();
        let mut found: Vec<_> =
            listed.into_iter().zip(places).map(|(call, place)| (call, place, Outcome::Ok)).collect();
        for (tool, place) in report.errors {
            let Some(tool) = tool else {
                self.instructions.push(text[place].into());
                continue;
            };
            found.push((self.items.len(), place, Outcome::ToolError));
            self.items.push(Item::StoredCall { id: None, tool: Some(tool.to_owned()) });
        }
        for (call, place, outcome) in found {
            let result =
                ToolResult { id: None, tool: None, content: text[place.clone()].into(), outcome, is_interim: false };
            self.answers
                .push(Answer { call, kind: AnswerKind::Result { result, message, place: Place::InText(place.start) } });
        }
    }

    fn add_input(&mut self, said: Json) {
        self.is_models_turn = false;
        let Some(mut rest) = said.as_str() else { return self.items.push(Item::Input(said)) };
        let mut own_words = String::new();
        while let Some((before, tagged)) = rest.split_once(NOTE_TAGS.0)
            && let Some((note, after)) = tagged.split_once(NOTE_TAGS.1)
        {
            own_words.push_str(before);
            self.instruct(&note.trim().into());
            rest = after;
        }
        own_words.push_str(rest);
        if !own_words.trim().is_empty() {
            self.items.push(Item::Input(own_words.trim().into()));
        }
    }

    /// Adds the model's text. Clients keep a streamed reply as one message for each chunk, so neighbours are joined.
    fn add_output(&mut self, said: &str) {
        match self.items.last_mut() {
            Some(Item::Output(text)) if self.is_models_turn => text.push_str(said),
            _ => {
                self.begin_models_turn();
                self.items.push(Item::Output(said.to_owned()));
            }
        }
    }

    fn add_call(&mut self, call: ReportedCall) {
        self.begin_models_turn();
        if call.result.is_none() {
            self.waiting.push(self.items.len());
        }
        self.items.push(Item::Call(Box::new(call)));
    }

    fn begin_models_turn(&mut self) {
        if !std::mem::replace(&mut self.is_models_turn, true) {
            self.batch = self.items.len();
        }
    }

    /// The call that a result answers: by its id, or else by its tool and the order. Ids may be missing, or repeat.
    fn take_waiting(&mut self, id: Option<&str>, tool: Option<&str>) -> usize {
        let find = |fits: &dyn Fn(&ReportedCall) -> bool| {
            let fits = |&item: &usize| matches!(&self.items[item], Item::Call(call) if fits(call));
            let (earlier, latest) = self.waiting.split_at(self.waiting.partition_point(|&item| item < self.batch));
            latest.iter().position(fits).map(|place| earlier.len() + place).or_else(|| earlier.iter().rposition(fits))
        };
        let by_id = || find(&|call| id.is_some() && call.id.as_deref() == id);
        let by_tool = || find(&|call| (id.is_none() || call.id.is_none()) && tool.is_none_or(|tool| tool == call.tool));
        if let Some(place) = by_id().or_else(by_tool) {
            return self.waiting.remove(place);
        }
        self.items.push(Item::StoredCall { id: id.map(str::to_owned), tool: tool.map(str::to_owned) });
        self.items.len() - 1
    }
}

fn is_stored_reasoning(item: &Json) -> bool {
    text(item, &["id"]).is_some_and(|id| id.starts_with("rs_"))
}

/// Whether a message is neither the user's nor the model's. Codex labels what its users have typed.
fn is_from_the_agents_code(message: &Json) -> bool {
    let labels = items(message, &["internal_chat_message_metadata_passthrough", "content_item_kinds"]);
    let is_typed = |label: &Json| label.as_str().is_some_and(|label| label.starts_with("user."));
    match text(message, &["role"]) {
        Some("system" | "developer") => true,
        Some("user") => !labels.is_empty() && !labels.iter().any(is_typed),
        _ => text(message, &["type"]) == Some("agent_message"),
    }
}
