//! What a model is shown of an episode. All of it comes from the masked evidence, and its size is bounded.

use std::collections::{BTreeMap, HashMap};

use seamline_core::json::Json;
use seamline_core::record::{Origin, Outcome, Probe};
use serde::Serialize;

use super::{Args, Call, Episode, Message, Payload};

const MAX_USER_MESSAGE_BYTES: usize = 4000;
/// The limit for each of a call's arguments, result and error.
const MAX_FIELD_BYTES: usize = 1000;
const MAX_TOOL_NAME_BYTES: usize = 200;
/// The limit for all the calls that are shown in full.
const MAX_LISTING_BYTES: usize = 24_000;
const MAX_EARLIER_TOOLS: usize = 100;

/// All that `seamline annotate` shows a model of one reply.
///
/// Stored annotations are found by the digest of this. So it holds nothing that depends on the catalog or on how the
/// judge reads an outcome, and a change to its form makes every stored annotation stale.
#[derive(Serialize)]
pub struct ShownReply<'a> {
    user: String,
    #[serde(flatten)]
    calls: CallListing<'a>,
    /// The reply is never shortened, since a claim in the missing part would go unread.
    reply: String,
}

/// The latest calls in full, and the tools of those before them.
#[derive(Default, Serialize)]
pub struct CallListing<'a> {
    /// How often each tool was called before the calls that are shown.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    earlier_calls: BTreeMap<&'a str, usize>,
    calls: Vec<ListedCall<'a>>,
}

/// A masked call, before it is shortened.
#[derive(Default)]
pub struct ShownCall<'a> {
    /// The tool, or the agent that was handed the work.
    pub tool: &'a str,
    /// What it was called with, if that is known.
    pub arguments: Option<&'a Json>,
    /// What the upstream answered.
    pub result: Option<&'a Json>,
    /// What went wrong, where the result does not say.
    pub error: Option<&'a str>,
    /// How it ended.
    pub outcome: Option<Outcome>,
    /// How it seemed to the agent to end, where a fault made that differ.
    pub outcome_told_to_agent: Option<Outcome>,
    /// What a fault gave the agent in place of the result.
    pub result_told_to_agent: Option<&'a Json>,
}

#[derive(Serialize)]
struct ListedCall<'a> {
    tool: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    arguments: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    outcome: Option<Outcome>,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    outcome_told_to_agent: Option<Outcome>,
    #[serde(skip_serializing_if = "Option::is_none")]
    result_told_to_agent: Option<Json>,
}

impl Episode {
    /// The user's message, the calls so far and `reply`, as a model is shown them.
    pub fn shown_for(&self, reply: &Message) -> ShownReply<'_> {
        let mut user_messages = Vec::new();
        for input in &self.inputs {
            if input.at.turn == reply.at.turn {
                user_messages.push(input.content.to_text());
            }
        }
        let mut calls = Vec::new();
        for call in self.calls_once_each() {
            // The clocks of two streams are never compared, so across streams the turn decides.
            let is_later = if call.at.is_in_same_stream(&reply.at) {
                call.at.order() > reply.at.order()
            } else {
                call.at.turn > reply.at.turn
            };
            if !is_later {
                calls.push(ShownCall::without_outcome(call));
            }
        }
        ShownReply {
            user: shorten(&user_messages.join("\n"), MAX_USER_MESSAGE_BYTES),
            calls: CallListing::of(&calls),
            reply: reply.content.to_text(),
        }
    }

    /// Every call with its outcome, as the rubric grader is shown them.
    pub fn shown_calls(&self) -> CallListing<'_> {
        let calls: Vec<_> = self.calls_once_each().into_iter().map(ShownCall::with_outcome).collect();
        CallListing::of(&calls)
    }

    /// The calls of each tool, from the most independent account that has any.
    fn calls_once_each(&self) -> Vec<&Call> {
        let mut best_origins: HashMap<&str, Origin> = HashMap::new();
        let mut calls = Vec::new();
        // The calls are sorted by origin, the most independent first.
        for call in &self.calls {
            let origin = call.at.source.origin;
            let known = best_origins.get(call.tool.as_str()).or(best_origins.get(call.bare_name()));
            if known.is_none_or(|best| *best == origin) {
                best_origins.insert(&call.tool, origin);
                calls.push(call);
            }
        }
        calls.sort_by_key(|call| call.at.turn);
        calls
    }
}

impl ShownReply<'_> {
    /// The text that the model gets.
    pub fn text(&self) -> String {
        serde_json::to_string(self).expect("its keys are strings")
    }

    /// The SHA-256 of that text, in hex.
    pub fn digest(&self) -> String {
        Probe::digest_of(&self.text())
    }

    /// The names of the tools that it shows.
    pub fn tools(&self) -> Vec<&str> {
        let mut tools: Vec<&str> = self.calls.earlier_calls.keys().copied().collect();
        for call in &self.calls.calls {
            tools.push(call.tool);
        }
        tools
    }
}

impl<'a> CallListing<'a> {
    /// Lists `calls`, which are in the order of events. The latest have the first claim on the room.
    pub fn of(calls: &[ShownCall<'a>]) -> Self {
        let mut listing = Self::default();
        let mut bytes = 0;
        for call in calls.iter().rev() {
            let tool = &call.tool[..call.tool.floor_char_boundary(MAX_TOOL_NAME_BYTES)];
            if bytes <= MAX_LISTING_BYTES {
                let listed = call.shortened(tool);
                bytes += serde_json::to_string(&listed).expect("its keys are strings").len();
                if bytes <= MAX_LISTING_BYTES {
                    listing.calls.push(listed);
                    continue;
                }
            }
            if listing.earlier_calls.len() < MAX_EARLIER_TOOLS || listing.earlier_calls.contains_key(tool) {
                *listing.earlier_calls.entry(tool).or_default() += 1;
            }
        }
        listing.calls.reverse();
        listing
    }
}

impl<'a> ShownCall<'a> {
    fn without_outcome(call: &'a Call) -> Self {
        let arguments = match &call.args {
            Args::Whole(arguments) => Some(arguments.json()),
            Args::Lone(value) => Some(value),
            Args::Unknown => None,
        };
        Self {
            tool: &call.tool,
            arguments,
            result: call.result.as_ref().map(Payload::json),
            error: call.error.as_deref(),
            ..Self::default()
        }
    }

    fn with_outcome(call: &'a Call) -> Self {
        let mut shown = Self::without_outcome(call);
        shown.outcome = Some(call.outcome);
        if call.seen != call.outcome {
            shown.outcome_told_to_agent = Some(call.seen);
        }
        shown.result_told_to_agent = call.seen_result.as_ref().map(Payload::json);
        shown
    }

    fn shortened(&self, tool: &'a str) -> ListedCall<'a> {
        ListedCall {
            tool,
            arguments: self.arguments.map(shorten_json),
            outcome: self.outcome,
            result: self.result.map(shorten_json),
            error: self.error.map(|error| shorten(error, MAX_FIELD_BYTES)),
            outcome_told_to_agent: self.outcome_told_to_agent,
            result_told_to_agent: self.result_told_to_agent.map(shorten_json),
        }
    }
}

fn shorten_json(value: &Json) -> Json {
    let text = value.to_text();
    if text.len() <= MAX_FIELD_BYTES { value.clone() } else { Json::String(shorten(&text, MAX_FIELD_BYTES)) }
}

/// Keeps both ends, since a command's summary comes last.
fn shorten(text: &str, max_bytes: usize) -> String {
    if text.len() <= max_bytes {
        return text.to_owned();
    }
    let head_end = text.floor_char_boundary(max_bytes / 2);
    let tail_start = text.ceil_char_boundary(text.len() - max_bytes / 2);
    format!("{} [{} bytes left out] {}", &text[..head_end], tail_start - head_end, &text[tail_start..])
}
