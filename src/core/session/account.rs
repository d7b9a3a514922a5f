//! Collects what the readers of one session's logs find.

use std::collections::{BTreeSet, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::chat::{self, Step};
use crate::json::Json;
use crate::record::Outcome;
use crate::reported::ReportedCall;

/// How much of a name from a log is shown in a report.
const LONGEST_NAME: usize = 40;

/// One session as its logs tell it, with its subagents. It holds only the events that have not been taken yet.
#[derive(Default)]
pub struct Account {
    events: Vec<Event>,
    calls: u64,
    /// A hash of each call that has an id, by which a copy of it in a subagent's log is known.
    made: HashSet<u64>,
    subagents: BTreeSet<String>,
    has_acted: bool,
}

/// Something that a reader found.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Event {
    /// Something was said, called or answered.
    Step(Step),
    /// A call ran a script or a subagent, whose own calls follow as steps. It is numbered among the calls.
    Outer(ReportedCall),
    /// Something was left out.
    Skip(Skip),
}

/// Something in a log that is not imported.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Skip {
    /// Whether it might be a call or a result, or hold one.
    pub may_hide_calls: bool,
    /// What kind of thing it is, such as "a line that is not JSON".
    pub what: String,
}

/// Whose words a log holds. The calls count in every case.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Voice {
    /// The agent talks with its user.
    Main,
    /// A subagent talks with the agent that started it. Its report reaches the session as a result or a notice.
    Subagent,
    /// The words are from the session that this one was forked from, and are judged there.
    Inherited,
}

impl Account {
    /// Takes the events that were found since the last time.
    pub fn take(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.events)
    }

    /// Whether the agent has said or called anything that it did not inherit.
    pub fn has_acted(&self) -> bool {
        self.has_acted
    }

    /// The ids of the subagents that the session is known to have started.
    pub fn subagents(&self) -> &BTreeSet<String> {
        &self.subagents
    }

    /// Counts something that holds no call.
    pub fn skip(&mut self, what: &str) {
        self.events.push(Event::Skip(Skip { may_hide_calls: false, what: what.to_owned() }));
    }

    /// Counts something that might hold a call or a result, and cannot be read.
    pub fn cannot_read(&mut self, what: &str) {
        self.events.push(Event::Skip(Skip { may_hide_calls: true, what: what.to_owned() }));
    }

    /// Counts a record that the program keeps for itself, such as a count of tokens.
    pub(super) fn skip_bookkeeping(&mut self) {
        self.skip("bookkeeping");
    }

    pub(super) fn skip_repeat(&mut self) {
        self.skip("a repeat of what was already read");
    }

    /// Counts a record whose type, `kind`, the reader does not know.
    pub(super) fn skip_unknown(&mut self, kind: &str, record: &Json) {
        let name: String = kind.chars().take(LONGEST_NAME).flat_map(char::escape_debug).collect();
        let what = format!("a record of the unknown type `{name}`");
        self.events.push(Event::Skip(Skip { may_hide_calls: chat::may_hold_a_call(kind, record), what }));
    }

    pub(super) fn expect_subagent(&mut self, id: &str) {
        if !id.is_empty() {
            self.subagents.insert(id.to_owned());
        }
    }

    /// The user says `words`.
    pub(super) fn prompt(&mut self, voice: Voice, words: &str) {
        self.say(voice, words, Step::Input);
    }

    /// The program gives the model `words`, which are not the user's.
    pub(super) fn context(&mut self, voice: Voice, words: &str) {
        self.say(voice, words, Step::Instructions);
    }

    /// The model says `words`.
    pub(super) fn reply(&mut self, voice: Voice, words: &str) {
        self.has_acted |= voice == Voice::Main && !words.trim().is_empty();
        self.say(voice, words, if voice == Voice::Inherited { Step::Instructions } else { Step::Output });
    }

    fn say(&mut self, voice: Voice, words: &str, step: fn(Json) -> Step) {
        if voice == Voice::Subagent {
            self.skip("words to or from a subagent");
        } else if !words.trim().is_empty() {
            self.events.push(Event::Step(step(words.into())));
        }
    }

    /// Adds a call, and returns its number.
    pub(super) fn call(&mut self, voice: Voice, call: ReportedCall) -> u64 {
        self.add_call(voice, call, |call| Event::Step(Step::Call(call)))
    }

    /// Adds a call of a script or a subagent whose own calls will be added too, and returns its number.
    pub(super) fn outer(&mut self, voice: Voice, call: ReportedCall) -> u64 {
        self.add_call(voice, call, Event::Outer)
    }

    fn add_call(&mut self, voice: Voice, call: ReportedCall, event: fn(ReportedCall) -> Event) -> u64 {
        self.has_acted |= voice == Voice::Main;
        if voice != Voice::Subagent {
            self.made.extend(identity(&call));
        }
        self.events.push(event(ReportedCall { result: None, ..call }));
        self.calls += 1;
        self.calls - 1
    }

    /// Whether the main agent has made this very call. A subagent's log may begin with a copy of its history.
    pub(super) fn has_call(&self, call: &ReportedCall) -> bool {
        identity(call).is_some_and(|identity| self.made.contains(&identity))
    }

    /// Gives the call with this number its one result.
    pub(super) fn result(&mut self, call: u64, content: Json, outcome: Outcome) {
        self.events.push(Event::Step(Step::Result { call, content, outcome }));
    }
}

/// Some model servers number their calls anew in each conversation, so an id alone does not identify a call.
fn identity(call: &ReportedCall) -> Option<u64> {
    Some(hash((call.id.as_ref()?, &call.tool, call.args.captured().map(Json::to_string))))
}

/// Stands for `value` in a set of things that have been seen, so that the set stays small.
pub(super) fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// A call with no result yet.
pub(super) fn new_call(id: Option<String>, tool: &str, args: &Json) -> ReportedCall {
    let args = Some(args).filter(|args| **args != Json::Null).cloned();
    ReportedCall { id, tool: tool.to_owned(), args: args.into(), ..ReportedCall::default() }
}
