//! Puts a model's reply together, from one body or from the events of a stream.
//!
//! Text is given out only once it is whole, because a value that is split over deltas could not be masked.

use seamline_core::chat::{CallPart, Message, Part, ToolResult};
use seamline_core::json::Json;
use serde_json::value::RawValue;

use super::api::{Api, Reader};

/// A reply that is being read.
pub(super) struct Reply {
    reader: Box<dyn Reader>,
    pub found: Found,
}

/// What has been found in a reply so far. The readers of the APIs write to it.
#[derive(Default)]
pub(super) struct Found {
    steps: Vec<Step>,
    /// What the model has said since its last call.
    text: String,
    /// Some of the reply has the shape of its API.
    pub is_recognised: bool,
    /// The id by which a later request may go on from this reply.
    pub id: Option<String>,
    pub model: Option<String>,
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    /// How the reply said that it ends. Counts of tokens may still follow.
    pub ending: Option<Ending>,
    /// The tools of the calls that the agent is to make, each from the moment that it begins. One may be here twice.
    pub tools: Vec<String>,
    /// The provider has stopped short of an answer, and waits to be told to go on.
    pub is_paused: bool,
    /// Nothing more will follow.
    pub is_over: bool,
}

/// How a reply ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Ending {
    Finished,
    /// The model ran out of tokens.
    CutShort,
    /// The provider reported an error, or blocked the reply.
    Failed,
}

/// Something in a reply that is ready to be reported.
pub(super) enum Step {
    Said {
        /// The text as the agent got it.
        all: String,
        /// How many of its bytes can be stored.
        kept: usize,
    },
    Call(Box<CallPart>, Runner),
    /// The result of a hosted tool.
    Result(ToolResult),
    /// Something could not be read, for this reason.
    Unread(&'static str),
}

/// Who carries out a call.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Runner {
    /// The agent, which may report any text or JSON as the result.
    Function,
    /// The agent, which must report the result in a shape that the provider defines.
    BuiltIn,
    Provider,
}

impl Reply {
    pub(super) fn new(api: &dyn Api) -> Self {
        Self { reader: api.reader(), found: Found::default() }
    }

    /// Reads the data of one event.
    pub(super) fn read_event(&mut self, data: &str) {
        match data.trim() {
            "" => {}
            "[DONE]" => {
                self.reader.flush(&mut self.found);
                self.found.finish(Ending::Finished);
                self.found.is_over = true;
            }
            data => match Json::parse_only(data, |member| self.reader.needs(member)) {
                Some(event) => self.reader.read(&event, &mut self.found),
                None => self.found.unread("an event of the reply is not JSON"),
            },
        }
    }

    /// Reads a body that is no stream of events. It may still be in chunks: in an array, or one after another.
    pub(super) fn read_body(&mut self, body: &str) {
        for value in serde_json::Deserializer::from_str(body).into_iter::<&RawValue>() {
            match value.map(Json::from) {
                Ok(Json::Array(chunks)) => chunks.iter().for_each(|chunk| self.reader.read(chunk, &mut self.found)),
                Ok(whole) => self.reader.read(&whole, &mut self.found),
                Err(_) => return self.found.unread("the reply is not JSON"),
            }
        }
        if self.found.is_recognised {
            self.found.finish(Ending::Finished);
        } else {
            self.found.unread("the reply does not have the shape of its API");
        }
    }

    pub(super) fn is_finished(&self) -> bool {
        self.found.ending.is_some()
    }

    /// Gives out the text that is left. `is_cut_by_fault` says that Seamline chose where it breaks off.
    pub(super) fn end(&mut self, is_cut_by_fault: bool) {
        let all = std::mem::take(&mut self.found.text);
        let kept = match self.found.ending {
            Some(Ending::Finished) => all.len(),
            // Half a sentence may claim what the whole one denies, and that would not be the agent's doing.
            _ if is_cut_by_fault => whole_sentences(&all),
            _ => whole_words(&all),
        };
        self.found.push_text(all, kept);
    }

    /// The steps that have become ready since this was last called.
    pub(super) fn take_steps(&mut self) -> Vec<Step> {
        std::mem::take(&mut self.found.steps)
    }
}

impl Found {
    /// Adds `text` to what the model is saying, if it is a string.
    pub(super) fn say(&mut self, text: Option<&Json>) {
        self.text.push_str(text.and_then(Json::as_str).unwrap_or_default());
    }

    /// Adds a whole message, or an item of the Responses API.
    pub(super) fn add_message(&mut self, message: &Json, runner: Runner) {
        let Ok(Message { parts, .. }) = Message::read(message) else {
            return self.unread("a part of the reply may be a call, and is not understood");
        };
        for part in parts {
            let step = match part {
                Part::Said(said) => {
                    self.text.push_str(&said.to_text());
                    continue;
                }
                Part::Call(part) => {
                    if runner != Runner::Provider {
                        self.begin_call(Some(&part.call.tool));
                    }
                    Step::Call(Box::new(part), runner)
                }
                Part::Result(result) => Step::Result(result),
                Part::ApprovalRequest { .. } | Part::ApprovalAnswer { .. } => continue,
            };
            self.end_text();
            self.steps.push(step);
        }
    }

    /// Adds what stands under `member` in a message of the model's.
    pub(super) fn add_member(&mut self, member: &str, item: Json, runner: Runner) {
        let message = Json::object([("role", "assistant".into()), (member, Json::Array(vec![item]))]);
        self.add_message(&message, runner);
    }

    /// Notes that a call of `tool` has begun, which the agent is to make.
    pub(super) fn begin_call(&mut self, tool: Option<&str>) {
        if let Some(tool) = tool.filter(|tool| self.tools.last().is_none_or(|last| last != tool)) {
            self.tools.push(tool.to_owned());
        }
    }

    /// Notes that the text so far is whole, and that any more is apart from it.
    pub(super) fn end_text(&mut self) {
        let all = std::mem::take(&mut self.text);
        let kept = all.len();
        self.push_text(all, kept);
    }

    /// Notes how the reply ends, unless it has said so already.
    pub(super) fn finish(&mut self, ending: Ending) {
        self.is_recognised = true;
        self.ending.get_or_insert(ending);
    }

    /// Notes the model's name and the counts of tokens that are given.
    pub(super) fn note(&mut self, model: Option<&str>, input_tokens: Option<u64>, output_tokens: Option<u64>) {
        if self.model.is_none() {
            self.model = model.filter(|name| !name.is_empty()).map(str::to_owned);
        }
        self.input_tokens = input_tokens.or(self.input_tokens);
        self.output_tokens = output_tokens.or(self.output_tokens);
    }

    pub(super) fn unread(&mut self, reason: &'static str) {
        self.steps.push(Step::Unread(reason));
    }

    fn push_text(&mut self, all: String, kept: usize) {
        if !all.trim().is_empty() {
            self.steps.push(Step::Said { all, kept });
        }
    }
}

/// The length of `text` up to the end of its last whole sentence or line.
fn whole_sentences(text: &str) -> usize {
    let ends = [". ", "! ", "? ", "\n"].into_iter().filter_map(|end| text.rfind(end));
    ends.max().map_or(0, |at| at + 1)
}

/// The length of `text` without its last word, nor the numbers before that.
///
/// The start of an address, a key or a card's number is not recognised by the masker, so it must not be stored.
fn whole_words(text: &str) -> usize {
    let mut kept = text.trim_end_matches(|letter: char| !letter.is_whitespace());
    loop {
        let spaced = kept.trim_end();
        let before = spaced.trim_end_matches(|letter: char| !letter.is_whitespace());
        if !spaced[before.len()..].contains(|letter: char| letter.is_ascii_digit()) {
            return spaced.len();
        }
        kept = before;
    }
}
