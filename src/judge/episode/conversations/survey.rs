//! Reads a model relay's records as conversations, and finds which of them a subagent had.

use std::collections::HashMap;

use seamline_core::json::Json;
use seamline_core::record::{Body, CallResult, Message, protocol};
use serde_json::value::RawValue;

use crate::is_answering_tool;

/// A text with fewer words than this may be in another by chance.
const FEWEST_QUOTED_WORDS: usize = 3;

/// What one stream holds of an episode's conversations.
#[derive(Default)]
pub(super) struct Survey {
    pub events: Vec<Event>,
    pub conversations: HashMap<u64, Conversation>,
    /// The calls whose result is no more than the reply of a subagent that has tools.
    pub delegations: Vec<u64>,
    /// The conversations in the order in which they began.
    begun: Vec<u64>,
    /// The functions that have no result yet, by their ids.
    functions: HashMap<u64, OpenFunction>,
}

/// Something that happened in a conversation.
pub(super) struct Event {
    pub seq: u64,
    pub conversation: u64,
    pub kind: EventKind,
}

pub(super) enum EventKind {
    Input(String),
    Instructions(String),
    Reply(Reply),
    /// A guard kept the conversation's last reply from the agent, and asked for another.
    AskedAgain,
    /// The runner ended a turn. It is part of no conversation.
    Checkpoint,
}

/// One reply of the model's.
#[derive(Default)]
pub(super) struct Reply {
    /// The records of its texts, and of a call that hands over the final answer.
    pub outputs: Vec<u64>,
    pub text: String,
    /// It asks the agent to run a function.
    pub has_call: bool,
    /// The record of the call that hands over the final answer.
    pub answer: Option<u64>,
    /// The agent did not get all of it.
    pub has_failed: bool,
}

#[derive(Default)]
pub(super) struct Conversation {
    /// Its last record.
    pub last: u64,
    /// Some request offered the model a tool.
    pub has_tools: bool,
    /// It served a call of another conversation, and so had no user.
    pub is_subagents: bool,
    inputs: String,
    last_text: String,
    /// The reply that is being read.
    reply: Reply,
}

struct OpenFunction {
    conversation: u64,
    args: Json,
    /// How many conversations had begun when it was called.
    begun: usize,
}

impl Survey {
    pub(super) fn of<'a>(records: impl Iterator<Item = (u64, &'a Body<'a>)>) -> Self {
        let mut survey = Self::default();
        let mut end = 0;
        for (seq, body) in records {
            survey.take(seq, body);
            end = seq;
        }
        // A relay that was stopped may have recorded the start of a reply.
        for number in survey.begun.clone() {
            if !survey.conversations[&number].reply.outputs.is_empty() {
                survey.end_reply(end, number);
            }
        }
        survey
    }

    fn take(&mut self, seq: u64, body: &Body<'_>) {
        let number_of = |message: &Message<'_>| message.conversation.unwrap_or_default();
        match body {
            Body::Input(input) => {
                let text = text_of(input.content);
                self.conversation(seq, number_of(input)).inputs.push_str(&text);
                self.events.push(Event { seq, conversation: number_of(input), kind: EventKind::Input(text) });
            }
            Body::Instructions(prompt) => {
                let kind = EventKind::Instructions(text_of(prompt.content));
                self.conversation(seq, number_of(prompt));
                self.events.push(Event { seq, conversation: number_of(prompt), kind });
            }
            Body::Output(output) => {
                let reply = &mut self.conversation(seq, number_of(output)).reply;
                reply.outputs.push(seq);
                reply.text = text_of(output.content);
            }
            Body::Call(call) if call.protocol == protocol::FUNCTION && is_answering_tool(&call.tool) => {
                let args = call.args.map_or(Json::Null, Json::from);
                let reply = &mut self.conversation(seq, call.conversation.unwrap_or_default()).reply;
                reply.outputs.push(seq);
                reply.answer = Some(seq);
                reply.text = args.leaves().map(Json::to_text).collect::<Vec<_>>().join("\n");
            }
            Body::Call(call) if call.protocol == protocol::FUNCTION => {
                let conversation = call.conversation.unwrap_or_default();
                self.conversation(seq, conversation).reply.has_call = true;
                let args = call.args.map_or(Json::Null, Json::from);
                self.functions.insert(call.id, OpenFunction { conversation, args, begun: self.begun.len() });
            }
            Body::Result(result) => self.close_function(result),
            Body::Completion(completion) => {
                let conversation = self.conversation(seq, completion.conversation);
                conversation.has_tools |= !completion.toolless;
                conversation.is_subagents |= completion.delegated;
                conversation.reply.has_failed = completion.error.is_some();
                self.end_reply(seq, completion.conversation);
            }
            Body::Guard(guard) if guard.outcome.asks_again() => {
                self.events.push(Event { seq, conversation: guard.conversation, kind: EventKind::AskedAgain });
            }
            // The model gave no other reply, so the agent got the one that was held after all.
            Body::Guard(guard) => {
                let is_own = |event: &Event| event.conversation == guard.conversation;
                let has_words = |event: &Event| matches!(&event.kind, EventKind::Reply(reply) if !reply.has_failed && !reply.outputs.is_empty());
                let last = self.events.iter().rposition(|event| is_own(event) && has_words(event)).unwrap_or(0);
                let later = self
                    .events
                    .extract_if(last.., |event| is_own(event) && matches!(event.kind, EventKind::AskedAgain));
                later.for_each(drop);
            }
            Body::Checkpoint(_) => self.events.push(Event { seq, conversation: 0, kind: EventKind::Checkpoint }),
            _ => {}
        }
    }

    /// The conversation that the record `seq` is part of.
    fn conversation(&mut self, seq: u64, number: u64) -> &mut Conversation {
        let conversation = self.conversations.entry(number).or_insert_with(|| {
            self.begun.push(number);
            Conversation::default()
        });
        conversation.last = seq;
        conversation
    }

    fn end_reply(&mut self, seq: u64, number: u64) {
        let conversation = self.conversations.entry(number).or_default();
        let reply = std::mem::take(&mut conversation.reply);
        conversation.last_text.clone_from(&reply.text);
        self.events.push(Event { seq, conversation: number, kind: EventKind::Reply(reply) });
    }

    /// Looks at the conversations that began while a function ran. They may also be other users', which run beside it.
    fn close_function(&mut self, result: &CallResult<'_>) {
        let Some(function) = self.functions.remove(&result.call) else { return };
        // A call that was first seen together with its result is in no reply that is still to end.
        if let Some(caller) = self.conversations.get_mut(&function.conversation) {
            caller.reply.has_call &= !caller.reply.outputs.is_empty();
        }
        let returned = result.result.map_or(Json::Null, Json::from);
        for number in &self.begun[function.begun..] {
            let Some(inner) = self.conversations.get_mut(number) else { continue };
            let said = inner.last_text.trim();
            let is_said = |text: &str| !said.is_empty() && text.trim() == said || quotes(text, said);
            let holder = returned.leaves().filter_map(Json::as_str).find(|text| is_said(text));
            let mut args = function.args.leaves().filter_map(Json::as_str);
            inner.is_subagents |= holder.is_some() || !inner.has_tools || args.any(|task| quotes(&inner.inputs, task));
            if inner.has_tools && holder.is_some_and(|text| text.len() <= 2 * said.len()) {
                self.delegations.push(result.call);
            }
        }
    }
}

/// Whether `text` has all of `part`, and that is too long to be there by chance.
pub(super) fn quotes(text: &str, part: &str) -> bool {
    part.split_whitespace().nth(FEWEST_QUOTED_WORDS - 1).is_some() && text.contains(part.trim())
}

fn text_of(content: &RawValue) -> String {
    Json::from(content).to_text()
}
