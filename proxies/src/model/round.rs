//! Reports what is new in one request to a model, and in its reply.

use std::sync::Arc;
use std::time::Instant;

use seamline_core::chat::{CallPart, ToolResult};
use seamline_core::json::Json;
use seamline_core::record::{Completion, Replay, protocol};
use seamline_core::reported::ReportedCall;

use super::edit::{Edits, Hidden};
use super::history::{Conversations, Entry, Placed, Sender};
use super::observer::{ModelCall, RequestObserver, Speech};
use super::reply::{Found, Runner, Step};
use super::request::{Answer, AnswerKind, Digest, Item, Request};
use super::{Model, ModelFault, ReplyGuard};
use crate::json;
use crate::observer::{Context, Direction, Opaque};
use crate::table::Key;

/// The name of a call that is known only from a result which names no tool.
const UNKNOWN_TOOL: &str = "unknown";

/// One request and its reply.
pub(super) struct Round {
    observer: Box<dyn RequestObserver>,
    conversations: Arc<Conversations>,
    subagent: Option<Key>,
    /// What a prompt is reported once for: the episode, or else the conversation.
    scope: Key,
    /// The number by which the reply finds its thread.
    request: u64,
    stored_conversation: Option<Key>,
    /// The part of the reply that the thread has yet to be given, but for the text at its end.
    reply: Vec<Entry>,
    text: String,
    /// The reasons for which some of the reply was reported as unread.
    unread: Vec<&'static str>,
    completion: Completion<'static>,
    started: Instant,
    /// A guard has yet to say whether the agent gets the reply, so the thread is not given it.
    pub is_held: bool,
    /// What a guard and the model have said to each other since the request, as messages that each end in a comma.
    pub aside: String,
}

impl Round {
    /// Reports what is new in `request`. It also gives the changes with which the model is to get it.
    pub(super) fn begin<'a>(
        model: &Model,
        request: &mut Request<'a>,
        context: &Context<'_>,
        subagent: Option<Key>,
    ) -> (Self, Edits<'a>) {
        let sender = Sender { episode: model.observer.episode_of(context).map(Key::of), subagent };
        let stored = request.previous_reply.or(request.stored_conversation);
        let entries = std::mem::take(&mut request.entries);
        let placed = model.conversations.place(sender, stored, entries, context.traceparent);
        let round = Self {
            observer: model.observer.clone().request(context, &placed.conversation),
            conversations: model.conversations.clone(),
            subagent,
            scope: sender.episode.unwrap_or_else(|| Key::of(placed.conversation.number)),
            request: placed.request,
            stored_conversation: request.stored_conversation,
            reply: Vec::new(),
            text: String::new(),
            unread: Vec::new(),
            completion: Completion {
                conversation: placed.conversation.number,
                model: request.model.clone().map(Into::into),
                toolless: !request.has_tools() && !request.has_stored_prompt && request.previous_reply.is_none(),
                delegated: subagent.is_some(),
                ..Completion::default()
            },
            started: Instant::now(),
            is_held: false,
            aside: String::new(),
        };
        if !round.needs_nothing_skipped(request, &placed) {
            request.read_in_full(&model.repeats);
        }
        round.report_setting(request, &placed);
        let hidden = round.report_history(request, &placed);
        let aside_of = |&(item, message): &(usize, &'a str)| Some((message, placed.entries[item].aside.clone()?));
        (round, Edits { hidden, asides: request.beginnings.iter().filter_map(aside_of).collect() })
    }

    /// What checks the reply, if anything does.
    pub(super) fn guard(&self) -> Option<&dyn ReplyGuard> {
        self.observer.guard()
    }

    pub(super) fn offers_tools(&self) -> bool {
        !self.completion.toolless
    }

    /// Whether a reply that is held has said nothing, and made no call.
    pub(super) fn is_reply_empty(&self) -> bool {
        self.text.is_empty() && self.reply.is_empty()
    }

    /// Forgets a reply that is held, since the model is asked for another.
    pub(super) fn ask_again(&mut self) {
        self.restate(Vec::new());
        self.completion.replay = None;
        self.started = Instant::now();
    }

    /// Puts the `steps` that the agent gets in the place of a reply that is held. They are not reported.
    pub(super) fn restate(&mut self, steps: Vec<Step>) {
        self.text.clear();
        self.reply.clear();
        for step in steps {
            match step {
                Step::Said { all, .. } => self.text.push_str(&all),
                Step::Call(part, _) => {
                    self.end_text();
                    self.reply.push(Entry::call(&part.call));
                }
                Step::Result(_) | Step::Unread(_) => {}
            }
        }
    }

    /// The fault for this request, if any.
    pub(super) fn fault(&mut self) -> Option<ModelFault> {
        self.observer.fault()
    }

    /// Reports that the request does not go to the model.
    pub(super) fn replayed(&mut self, replay: &Replay) {
        self.completion.replay = Some(replay.outcome);
        self.observer.replayed(replay);
    }

    /// Reports steps of the reply, and says whether the agent can act on any of them.
    pub(super) fn report_steps(&mut self, steps: Vec<Step>, is_spoilt: bool) -> bool {
        let mut may_act = false;
        for step in steps {
            match step {
                Step::Said { all, kept } => {
                    if !all[..kept].trim().is_empty() {
                        self.observer.said(Speech::Output, &json::raw(all[..kept].trim()));
                    }
                    self.text.push_str(&all);
                }
                Step::Call(part, runner) => {
                    self.report_call(*part, runner, is_spoilt);
                    may_act = true;
                }
                Step::Result(result) => self.report_hosted_result(&result),
                Step::Unread(reason) if self.unread.contains(&reason) => {}
                Step::Unread(reason) => {
                    self.unread.push(reason);
                    self.end_text();
                    self.reply.push(Entry::of(&Item::Unread));
                    self.opaque(Direction::Reply, reason, &[]);
                    may_act = true;
                }
            }
        }
        may_act
    }

    /// Adds the reply so far to its conversation, so that the next request can go on from it.
    pub(super) fn add_reply(&mut self, id: Option<&str>, is_whole: bool) {
        if self.is_held {
            return;
        }
        self.end_text();
        if let Some(first) = self.reply.first_mut().filter(|_| !self.aside.is_empty()) {
            first.aside = Some(std::mem::take(&mut self.aside).into());
        }
        let is_stored = is_whole || !self.reply.is_empty();
        let names = id.map(Key::of).into_iter().chain(self.stored_conversation).filter(|_| is_stored).collect();
        self.conversations.add_reply(
            self.request,
            std::mem::take(&mut self.reply),
            names,
            is_whole && self.unread.is_empty(),
        );
    }

    /// Reports how the request ended. `error` says why the agent got no whole reply.
    pub(super) fn complete(&mut self, found: &Found, status: Option<u16>, error: Option<&str>, was_hit: bool) {
        self.add_reply(found.id.as_deref(), error.is_none());
        let completion = Completion {
            model: found.model.clone().map(Into::into).or(self.completion.model.clone()),
            input_tokens: found.input_tokens,
            output_tokens: found.output_tokens,
            duration_us: self.started.elapsed().as_micros().try_into().unwrap_or(u64::MAX),
            status: status.filter(|&status| status != 200),
            error: error.map(Into::into),
            ..self.completion.clone()
        };
        self.observer.completed(completion, was_hit);
    }

    /// Whether all that was passed over in `request` is on record for this episode, and goes to the model unchanged.
    fn needs_nothing_skipped(&self, request: &Request<'_>, placed: &Placed) -> bool {
        let is_settled = |place: usize| {
            let Entry { call, aside, .. } = &placed.entries[place];
            placed.is_known[place] && aside.is_none() && call.as_ref().is_none_or(|call| call.is_settled())
        };
        let skipped_settings = || request.settings.iter().filter(|setting| setting.was_skipped);
        // Tools are reported as one list, which must not lack a part.
        let has_seen_tools = || request.tools.is_empty() && self.conversations.has_seen(self.key_of_tools(request));
        (0..request.items.len()).filter(|&place| matches!(request.items[place], Item::Skipped(_))).all(is_settled)
            && skipped_settings().all(|setting| self.conversations.has_seen(self.key_of(&[setting.digest])))
            && (skipped_settings().all(|setting| !setting.has_tools) || has_seen_tools())
    }

    fn key_of(&self, stretches: &[Digest]) -> Key {
        Key::of((self.scope, stretches))
    }

    fn key_of_tools(&self, request: &Request<'_>) -> Key {
        let with_tools = request.settings.iter().filter(|setting| setting.has_tools);
        Key::of((self.key_of(&with_tools.map(|setting| setting.digest).collect::<Vec<_>>()), "tools"))
    }

    /// Reports the request's instructions and tools, and what cannot be read of it, each the first time that it is seen.
    fn report_setting(&self, request: &Request<'_>, placed: &Placed) {
        for prompt in &request.instructions {
            self.instruct(prompt);
        }
        if !request.tools.is_empty() {
            let tools = json::raw(&request.tools);
            if self.is_new(tools.get()) {
                self.observer.tools(&tools);
            }
            self.conversations.is_new(self.key_of_tools(request));
        }
        for message in request.unread.iter().filter(|message| self.is_new(message)) {
            self.opaque(Direction::Request, "a message may hold a call, and is not understood", message.as_bytes());
        }
        for setting in request.settings.iter().filter(|setting| !setting.was_skipped) {
            self.conversations.is_new(self.key_of(&[setting.digest]));
        }
        if request.previous_reply.is_some() && !placed.has_stored_history {
            self.opaque(Direction::Request, "it goes on from a stored reply that the relay did not see", &[]);
        }
    }

    fn report_history<'a>(&self, request: &Request<'a>, placed: &Placed) -> Vec<Hidden<'a>> {
        // Only the user's last messages are said now. Any before them are history from before the relay saw it.
        let is_input = |item: &Item| matches!(item, Item::Input(_) | Item::Skipped(Entry { is_input: true, .. }));
        let last_input = request.items.iter().rposition(is_input).unwrap_or(0);
        let first_input = request.items[..last_input].iter().rposition(|item| !is_input(item)).map_or(0, |at| at + 1);
        let mut inputs = Vec::new();
        for (place, item) in request.items.iter().enumerate().filter(|&(place, _)| !placed.is_known[place]) {
            let is_latest = place >= placed.reach;
            let call = match item {
                Item::Input(said) if is_latest && place >= first_input => {
                    inputs.push(said);
                    continue;
                }
                Item::Input(said) => {
                    self.instruct(said);
                    continue;
                }
                Item::Output(text) => {
                    self.instruct(&text.as_str().into());
                    continue;
                }
                Item::StoredOutput(_) | Item::Unread | Item::Skipped(_) => continue,
                Item::Call(call) => call,
                Item::StoredCall { tool, .. } => &ReportedCall {
                    tool: tool.as_deref().unwrap_or(UNKNOWN_TOOL).to_owned(),
                    ..ReportedCall::default()
                },
            };
            let protocol = if is_latest && placed.follows_failure { protocol::FUNCTION } else { protocol::RECOUNTED };
            self.track(&placed.entries[place], call, protocol, false, false);
        }
        let hidden = request.answers.iter().filter_map(|answer| self.report_answer(answer, placed)).collect();
        for said in inputs {
            let said = said.to_raw();
            self.observer.said(Speech::Input, &said);
            // The agent may copy it into another history, where it need not be stored again.
            self.is_new(said.get());
        }
        hidden
    }

    fn report_answer<'a>(&self, answer: &Answer<'a>, placed: &Placed) -> Option<Hidden<'a>> {
        let call = placed.entries[answer.call].call.as_ref()?;
        match answer.kind {
            AnswerKind::Result { ref result, message, place } => {
                let shown = call.answer(result, self.subagent)?;
                Some(Hidden { message, place, real: result.content.to_text(), shown })
            }
            AnswerKind::Approval(granted) => {
                call.approve(granted);
                None
            }
        }
    }

    fn report_call(&mut self, part: CallPart, runner: Runner, is_spoilt: bool) {
        self.end_text();
        let mut entry = Entry::call(&part.call);
        // A hosted call that the user has approved was reported when the model asked for it.
        if let Some(asked) = part.request.and_then(|id| self.find_call(&id))
            && asked.content == entry.content
            && asked.call.as_ref().is_some_and(|call| call.is_open())
        {
            entry.call = asked.call;
        }
        let protocol = if runner == Runner::Provider { protocol::HOSTED } else { protocol::FUNCTION };
        let is_function = runner == Runner::Function;
        self.track(&entry, &part.call, protocol, is_function && !is_spoilt, is_function && is_spoilt);
        self.reply.push(entry);
    }

    /// Reports the call of `entry`, and the result that stands in its own block.
    fn track(&self, entry: &Entry, call: &ReportedCall, protocol: &'static str, faultable: bool, is_spoilt: bool) {
        let Some(tracked) = &entry.call else { return };
        // Arguments that break off may end in the start of a secret, which the masker would not recognise.
        let is_broken = |args: &Json| args.as_str().is_some_and(|text| text.trim_start().starts_with("{\""));
        let args = call.args.captured().filter(|args| !is_broken(args)).map(Json::to_raw);
        let reported = ModelCall { protocol, tool: &call.tool, args: args.as_deref(), faultable, is_spoilt };
        tracked.report(&*self.observer, &reported, self.subagent);
        if let Some(content) = call.result.clone() {
            let result = ToolResult { id: None, tool: None, content, outcome: call.outcome, is_interim: false };
            tracked.answer(&result, self.subagent);
        }
    }

    fn report_hosted_result(&mut self, result: &ToolResult) {
        self.end_text();
        let is_open = |entry: &&Entry| entry.call.as_ref().is_some_and(|call| call.is_open());
        let entry = match &result.id {
            Some(id) => self.find_call(id),
            None => self.reply.iter().rfind(is_open).cloned(),
        };
        if let Some(call) = entry.and_then(|entry| entry.call).filter(|_| !result.is_interim) {
            call.answer(result, self.subagent);
        }
    }

    /// The latest call with this id, in the reply or before it.
    fn find_call(&self, id: &str) -> Option<Entry> {
        let id = Key::of(id);
        let in_reply = self.reply.iter().rfind(|entry| entry.id == Some(id)).cloned();
        in_reply.or_else(|| self.conversations.find_call(self.request, id))
    }

    fn end_text(&mut self) {
        if !self.text.is_empty() {
            self.reply.push(Entry::output(&std::mem::take(&mut self.text)));
        }
    }

    fn instruct(&self, prompt: &Json) {
        let prompt = prompt.to_raw();
        if self.is_new(prompt.get()) {
            self.observer.said(Speech::Instructions, &prompt);
        }
    }

    fn is_new(&self, content: &str) -> bool {
        self.conversations.is_new(Key::of((self.scope, content)))
    }

    fn opaque(&self, direction: Direction, reason: &str, bytes: &[u8]) {
        self.observer.opaque(&Opaque { direction, reason, bytes, length: None, context: Context::default() });
    }
}
