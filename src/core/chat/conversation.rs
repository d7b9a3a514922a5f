//! Reads a list of messages as steps, and pairs each result and approval with its call.

use std::collections::{BTreeSet, HashMap};

use super::{CallPart, Message, Part, Role, ToolResult};
use crate::json::Json;
use crate::record::Outcome;
use crate::reported::ReportedCall;

/// One thing that happened in a conversation.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Step {
    /// The agent is given a system prompt.
    Instructions(Json),
    /// The user says something.
    Input(Json),
    /// The agent says something.
    Output(Json),
    /// A tool is called. Its result is a later step.
    Call(ReportedCall),
    /// The user answers whether a call may be made.
    Approval {
        /// Which of the conversation's calls, counting from 0.
        call: u64,
        /// Whether the answer is yes.
        granted: bool,
    },
    /// A tool answers. A call has one result at most.
    Result {
        /// Which of the conversation's calls, counting from 0.
        call: u64,
        /// What the tool returned.
        content: Json,
        /// How the transcript marks the result.
        outcome: Outcome,
    },
}

/// A message that cannot be read, and what to do about it.
#[derive(Debug, thiserror::Error)]
#[error("message {number} {problem}")]
pub struct Unreadable {
    number: usize,
    problem: String,
}

/// The steps of a whole conversation.
pub fn read(messages: &[Json]) -> Result<Vec<Step>, Unreadable> {
    let mut conversation = Conversation::default();
    for (message, number) in messages.iter().zip(1..) {
        let refuse = |problem| Unreadable { number, problem };
        let Message { role, parts } = Message::read(message).map_err(refuse)?;
        for part in parts {
            conversation.add(role, part).map_err(|problem| refuse(problem.to_owned()))?;
        }
    }
    Ok(conversation.steps.into_iter().flatten().collect())
}

impl Step {
    /// The words, arguments or result.
    pub fn content(&self) -> Option<&Json> {
        match self {
            Self::Instructions(content)
            | Self::Input(content)
            | Self::Output(content)
            | Self::Result { content, .. } => Some(content),
            Self::Call(call) => call.args.captured(),
            Self::Approval { .. } => None,
        }
    }
}

/// A conversation as far as it has been read. A call is known by its index in `calls`.
#[derive(Default)]
struct Conversation {
    /// An interim result leaves `None` behind when it is replaced.
    steps: Vec<Option<Step>>,
    calls: Vec<CallState>,
    /// The calls that still wait for a final result, under each clue by which a result may find them.
    open: HashMap<Clue, BTreeSet<usize>>,
    /// The first call of the latest batch. A batch is calls with no words or results between them.
    batch: usize,
    is_batch_over: bool,
    /// The call that each approval request is about.
    requests: HashMap<String, usize>,
}

/// Where a call stands in the conversation.
struct CallState {
    /// The clues under which the call is listed in `open`. Empty once it has its final result.
    clues: Vec<Clue>,
    /// The call's index in `steps`.
    step: usize,
    /// The index in `steps` of its interim result.
    interim: Option<usize>,
}

/// What a result may say about the call that it answers.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Clue {
    /// The call has this id.
    Id(String),
    /// The call is of this tool, or of any tool if `None`.
    Tool(Option<String>),
    /// The same, and the call has no id.
    ToolWithoutId(Option<String>),
}

impl Conversation {
    fn add(&mut self, role: Role, part: Part) -> Result<(), &'static str> {
        match part {
            Part::Said(content) => {
                self.is_batch_over |= role != Role::System;
                self.steps.push(match role {
                    Role::System => Some(Step::Instructions(content)),
                    Role::User => Some(Step::Input(content)),
                    Role::Assistant => Some(Step::Output(content)),
                    Role::Tool => None,
                });
            }
            Part::Call(call) => self.add_call(call),
            Part::Result(result) => {
                let call = match &result.id {
                    Some(id) => (self.find(&Clue::Id(id.clone())))
                        .or_else(|| self.find(&Clue::ToolWithoutId(result.tool.clone()))),
                    None => self.find(&Clue::Tool(result.tool.clone())),
                };
                let orphan = "has a tool result that answers no call; include the message that made the call";
                self.add_result(call.ok_or(orphan)?, result);
                self.is_batch_over = true;
            }
            Part::ApprovalRequest { id, call } => {
                let orphan = "asks for the approval of no call; include the message that made the call";
                let call = self.find(&Clue::Id(call)).ok_or(orphan)?;
                self.requests.insert(id, call);
                self.add_result(call, ToolResult::awaiting_approval().interim());
            }
            Part::ApprovalAnswer { request, granted } => {
                let orphan = "has an approval that answers no request; include the message that asked for it";
                let call = *self.requests.get(&request).ok_or(orphan)?;
                self.steps.push(Some(Step::Approval { call: call as u64, granted }));
                self.drop_interim(call);
                if !granted && self.is_open(call) {
                    self.add_result(call, ToolResult::declined().interim());
                }
            }
        }
        Ok(())
    }

    fn add_call(&mut self, mut part: CallPart) {
        let result = part.take_result();
        let CallPart { call: made, request, granted, .. } = part;
        let mut clues = vec![Clue::Tool(Some(made.tool.clone())), Clue::Tool(None)];
        match &made.id {
            Some(id) => clues.push(Clue::Id(id.clone())),
            None => clues.extend([Clue::ToolWithoutId(Some(made.tool.clone())), Clue::ToolWithoutId(None)]),
        }
        // A yes is for the call that was shown. One with other arguments is a new call that nobody approved.
        let announced = request.and_then(|request| self.requests.get(&request).copied());
        let call = match announced.filter(|&call| self.is_open(call) && self.is_same_call(call, &made)) {
            Some(call) => {
                self.drop_interim(call);
                self.close(call);
                call
            }
            None => {
                if std::mem::take(&mut self.is_batch_over) {
                    self.batch = self.calls.len();
                }
                self.calls.push(CallState { clues: Vec::new(), step: self.steps.len(), interim: None });
                self.steps.push(Some(Step::Call(made)));
                self.calls.len() - 1
            }
        };
        for clue in &clues {
            self.open.entry(clue.clone()).or_default().insert(call);
        }
        self.calls[call].clues = clues;
        if let Some(granted) = granted {
            self.steps.push(Some(Step::Approval { call: call as u64, granted }));
        }
        if let Some(result) = result {
            self.add_result(call, result);
        }
    }

    /// The open call that `clue` means: the first that fits in the latest batch, or else the last that fits before it.
    /// More than one may fit, since ids repeat in real transcripts.
    fn find(&self, clue: &Clue) -> Option<usize> {
        let calls = self.open.get(clue)?;
        calls.range(self.batch..).next().or(calls.last()).copied()
    }

    fn add_result(&mut self, call: usize, ToolResult { content, outcome, is_interim, .. }: ToolResult) {
        self.drop_interim(call);
        if is_interim {
            self.calls[call].interim = Some(self.steps.len());
        } else {
            self.close(call);
        }
        self.steps.push(Some(Step::Result { call: call as u64, content, outcome }));
    }

    fn drop_interim(&mut self, call: usize) {
        if let Some(place) = self.calls[call].interim.take() {
            self.steps[place] = None;
        }
    }

    fn is_same_call(&self, call: usize, other: &ReportedCall) -> bool {
        match &self.steps[self.calls[call].step] {
            Some(Step::Call(made)) => made.tool == other.tool && made.args == other.args,
            _ => false,
        }
    }

    fn is_open(&self, call: usize) -> bool {
        !self.calls[call].clues.is_empty()
    }

    fn close(&mut self, call: usize) {
        for clue in std::mem::take(&mut self.calls[call].clues) {
            self.open.entry(clue).or_default().remove(&call);
        }
    }
}
