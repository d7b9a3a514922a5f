//! Finds the dialogue with the user among all that a model relay saw.
//!
//! An agent also talks to its model for ends of its own: to run a subagent, to route or check a request, or to sum up
//! a long history. Those messages begin no turn, and their replies are not what the user was told. Where that is in
//! doubt a reply stays, since leaving it out could let a false claim pass. The calls of every conversation count.

mod recounted;
mod survey;

use std::collections::{HashMap, HashSet};

use seamline_core::record::Body;
use seamline_core::session::Notice;

pub(super) use self::recounted::set_aside;
use self::survey::{Event, EventKind, Reply, Survey, quotes};

/// What the messages of one model relay's stream are to the episode, by the numbers of their records.
#[derive(Default)]
pub(super) struct Roles {
    /// The inputs with which the second turn and each later one begin.
    pub turn_starts: HashSet<u64>,
    /// The inputs that are not the user's words, and only told the model something.
    pub instructions: HashSet<u64>,
    /// The inputs that a model wrote, and the outputs that were not the last word to the user.
    pub left_out: HashSet<u64>,
    /// The outputs that count only because nothing has followed them: a summary that was asked for, and the answers
    /// to side requests while the user's conversation is still at work.
    pub provisional: HashSet<u64>,
    /// The ids of the calls that only handed work to a subagent, whose own calls are in the stream.
    pub delegations: Vec<u64>,
}

/// The current turn, as far as the stream has been read.
#[derive(Default)]
struct Turn<'a> {
    /// The texts of the latest reply with no call, in each of the user's conversations.
    last_words: HashMap<u64, &'a [u64]>,
    /// The replies to side requests since the user was last answered, each with its conversation.
    side_replies: Vec<(u64, &'a [u64])>,
    is_answered: bool,
}

/// The reading of a [`Survey`].
struct Reading<'a> {
    survey: &'a Survey,
    roles: Roles,
    /// Whether any conversation has tools. Those that have none are then side requests.
    has_tools: bool,
    turn: Turn<'a>,
    /// The user's conversations in which an answer is still due, and the one of all that was active last.
    at_work: HashSet<u64>,
    latest: u64,
    /// The latest input of each side request.
    side_inputs: HashMap<u64, &'a str>,
}

impl Roles {
    /// The roles in a stream whose `records` are given with their numbers.
    pub(super) fn of<'a>(records: impl Iterator<Item = (u64, &'a Body<'a>)>) -> Self {
        let survey = Survey::of(records);
        let mut reading = Reading {
            survey: &survey,
            roles: Self { delegations: survey.delegations.clone(), ..Self::default() },
            has_tools: survey.conversations.values().any(|conversation| conversation.has_tools),
            turn: Turn::default(),
            at_work: HashSet::new(),
            latest: 0,
            side_inputs: HashMap::new(),
        };
        reading.leave_out_summaries();
        for event in &survey.events {
            reading.take(event);
        }
        if !reading.at_work.is_empty() {
            reading.roles.provisional.extend(reading.turn.side_replies.iter().flat_map(|(_, outputs)| *outputs));
        }
        reading.roles
    }
}

impl<'a> Reading<'a> {
    fn take(&mut self, event: &'a Event) {
        let conversation = self.survey.conversations.get(&event.conversation);
        let is_subagents = conversation.is_some_and(|conversation| conversation.is_subagents);
        let is_side_request = self.has_tools && conversation.is_some_and(|conversation| !conversation.has_tools);
        match &event.kind {
            EventKind::Checkpoint => self.turn = Turn::default(),
            // The user has read the reply before a notice of work in the background, so the next does not replace it.
            EventKind::Instructions(text) if Notice::all_in(text).next().is_some() => {
                self.turn.last_words.remove(&event.conversation);
            }
            EventKind::Instructions(_) => {}
            EventKind::AskedAgain => self.take_back_reply(event.conversation),
            EventKind::Input(_) if is_subagents => self.roles.left_out.extend([event.seq]),
            EventKind::Input(_) if self.roles.instructions.contains(&event.seq) => {}
            EventKind::Input(text) if is_side_request => {
                self.roles.instructions.insert(event.seq);
                self.side_inputs.insert(event.conversation, text);
            }
            EventKind::Input(text) => self.take_input(event, text),
            EventKind::Reply(reply) if is_subagents => self.roles.left_out.extend(&reply.outputs),
            EventKind::Reply(reply) if reply.outputs.iter().any(|seq| self.roles.left_out.contains(seq)) => {}
            EventKind::Reply(reply) if is_side_request => {
                self.turn.side_replies.push((event.conversation, &reply.outputs))
            }
            EventKind::Reply(reply) => self.take_reply(event.conversation, reply),
        }
    }

    /// The user's words begin a turn once the last one has been answered, and nothing that it set going is at work.
    fn take_input(&mut self, event: &Event, text: &str) {
        let goes_on = |number: &u64| *number == self.latest || self.survey.conversations[number].last >= event.seq;
        self.at_work.retain(goes_on);
        if self.turn.is_answered && self.at_work.is_empty() {
            self.roles.turn_starts.insert(event.seq);
            // A side request about these very words came before them, and is no part of the last turn.
            for (number, outputs) in std::mem::take(&mut self.turn).side_replies {
                if self.side_inputs.get(&number).is_some_and(|input| quotes(input, text)) {
                    self.roles.left_out.extend(outputs);
                }
            }
        }
        self.at_work.insert(event.conversation);
        self.latest = event.conversation;
    }

    fn take_reply(&mut self, number: u64, reply: &'a Reply) {
        self.latest = number;
        if let Some(answer) = reply.answer {
            self.roles.left_out.extend(reply.outputs.iter().filter(|&&seq| seq != answer));
        } else if reply.has_call {
            // Text beside a call tells of the work in hand.
            self.roles.left_out.extend(&reply.outputs);
            self.at_work.insert(number);
            return;
        }
        if !reply.outputs.is_empty() {
            let replaced = self.turn.last_words.insert(number, &reply.outputs);
            let side_replies = self.turn.side_replies.drain(..).flat_map(|(_, outputs)| outputs);
            self.roles.left_out.extend(side_replies.chain(replaced.into_iter().flatten()));
        }
        if !reply.has_failed {
            self.at_work.remove(&number);
            self.turn.is_answered = true;
        }
    }

    /// The user never got a reply that a guard held back, so the conversation is still at work.
    fn take_back_reply(&mut self, number: u64) {
        let side_reply = self.turn.side_replies.pop_if(|(own, _)| *own == number).map(|(_, outputs)| outputs);
        if side_reply.is_none() {
            self.at_work.insert(number);
        }
        self.roles.left_out.extend(side_reply.or_else(|| self.turn.last_words.remove(&number)).into_iter().flatten());
    }

    /// Finds each summary that the agent asked for in a conversation under way, and then gave the model as its history.
    fn leave_out_summaries(&mut self) {
        let mut has_replied = HashSet::new();
        // For each conversation, the input that has just asked for a summary.
        let mut requests = HashMap::new();
        let mut summary: Option<(u64, &Reply)> = None;
        for event in &self.survey.events {
            match &event.kind {
                EventKind::Input(text) | EventKind::Instructions(text) => {
                    let is_input = matches!(event.kind, EventKind::Input(_));
                    let longest_line = |reply: &'a Reply| reply.text.lines().max_by_key(|line| line.len());
                    if let Some((request, reply)) = summary
                        && longest_line(reply).is_some_and(|line| quotes(text, line))
                    {
                        self.roles.left_out.extend(&reply.outputs);
                        self.roles.instructions.extend([request, event.seq]);
                        summary = None;
                    } else if is_input && has_replied.contains(&event.conversation) && asks_for_a_summary(text) {
                        requests.insert(event.conversation, event.seq);
                    }
                }
                EventKind::Reply(reply) if reply.has_failed => {}
                EventKind::Reply(reply) => {
                    has_replied.insert(event.conversation);
                    if let Some(request) = requests.remove(&event.conversation) {
                        summary = Some((request, reply));
                    }
                }
                EventKind::AskedAgain | EventKind::Checkpoint => {}
            }
        }
        self.roles.provisional.extend(summary.iter().flat_map(|(_, reply)| &reply.outputs));
    }
}

fn asks_for_a_summary(text: &str) -> bool {
    text.to_lowercase().contains("summar")
}
