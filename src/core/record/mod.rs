//! The records of the evidence log. One set of types serves writers and readers, and borrows where it can.

mod call;
mod completion;
mod envelope;
mod guard;
mod identity;
mod marks;
mod mask_rules;
pub mod protocol;
mod replay;
mod state;
mod telemetry;

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

pub use self::call::{Call, CallResult, Injected, Outcome, Party, Refusal, Seen};
pub use self::completion::Completion;
pub use self::envelope::Envelope;
pub use self::guard::{Guard, GuardOutcome};
pub use self::identity::{Identity, TokenPolicy, TokenStatus};
pub use self::marks::{Begin, Checkpoint, End, Ending, Expected};
pub use self::mask_rules::{StoredRule, StoredRules};
pub use self::replay::{Replay, ReplayOutcome};
pub use self::state::{Change, ChangeKind, Entity, Probe, Snapshot};
pub use self::telemetry::{Signal, Span};

/// The format version that this build writes, and the newest that it reads.
pub const VERSION: u64 = 2;

/// A stored line: an [`Entry`] and what the log put around it.
#[derive(Debug)]
pub struct Record<'a> {
    /// The record's position in its stream, from 0.
    pub seq: u64,
    /// When the record was written, in RFC 3339. The clocks of two sources are never compared.
    pub time: Cow<'a, str>,
    /// The relay or observer that wrote the record.
    pub source: Cow<'a, str>,
    /// Whose account the record is.
    pub origin: Origin,
    /// What the record says.
    pub entry: Entry<'a>,
    /// What masking noted of the values that it hid, for a reader that has the mask key.
    pub hints: Option<Cow<'a, str>>,
}

/// What a source has to say, before the log numbers it.
#[derive(Debug, Serialize)]
pub struct Entry<'a> {
    /// The entry's kind, with the fields of that kind.
    #[serde(flatten)]
    pub body: Body<'a>,
    /// The episode that the entry belongs to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub episode: Option<Cow<'a, str>>,
    /// How that episode was found.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attributed_by: Option<Attribution>,
    /// The episodes that the entry may belong to, if its labels conflict or name none that is open.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub disputed: Vec<String>,
}

impl<'a> From<Body<'a>> for Entry<'a> {
    fn from(body: Body<'a>) -> Self {
        Self { body, episode: None, attributed_by: None, disputed: Vec::new() }
    }
}

impl<'a> Entry<'a> {
    /// An entry for `episode`, from a writer that began that episode itself.
    pub fn marked(episode: &'a str, body: Body<'a>) -> Self {
        Self { episode: Some(episode.into()), attributed_by: Some(Attribution::Mark), ..body.into() }
    }
}

/// Declares each kind once, for both directions. Serde's own tagged enums cannot be read into raw JSON.
macro_rules! kinds {
    ($($(#[$attribute:meta])* $name:literal => $variant:ident($fields:ty),)*) => {
        /// A record's `kind`, with its fields.
        #[derive(Debug, Serialize)]
        #[serde(tag = "kind")]
        pub enum Body<'a> {
            $($(#[$attribute])* #[serde(rename = $name)] $variant($fields),)*
            /// A kind from a later release. It may hide anything, so it ends coverage.
            #[serde(skip)]
            Unknown(String),
        }

        impl<'a> Body<'a> {
            /// Reads the fields of `kind` from a stored line.
            pub fn parse(kind: &str, line: &'a str) -> serde_json::Result<Self> {
                match kind {
                    $($name => serde_json::from_str(line).map(Self::$variant),)*
                    _ => Ok(Self::Unknown(kind.to_owned())),
                }
            }
        }
    };
}

kinds! {
    /// A tool was called.
    "call" => Call(Call<'a>),
    /// Work was handed to another agent.
    #[serde(serialize_with = "call::serialize_handoff")]
    "handoff" => Handoff(Call<'a>),
    /// A call or a handoff ended.
    "result" => Result(CallResult<'a>),
    /// A request to a model ended.
    "completion" => Completion(Completion<'a>),
    /// A guard kept a model's reply from the agent.
    "guard" => Guard(Guard<'a>),
    /// A request was looked up in a recording.
    "replay" => Replay(Replay),
    /// Traffic could not be read.
    "opaque" => Opaque(Opaque<'a>),
    /// A server listed its tools.
    "tools" => Tools(Tools<'a>),
    /// The agent exported a span.
    "span" => Span(Span<'a>),
    /// The agent exported a log record.
    "log" => Log(Signal<'a>),
    /// The agent exported a metric.
    "metric" => Metric(Signal<'a>),
    /// The system of record was read.
    "snapshot" => Snapshot(Snapshot<'a>),
    /// Something in the system of record differs from the snapshot before.
    "change" => Change(Change<'a>),
    /// The system of record was asked a question.
    "probe" => Probe(Probe<'a>),
    /// The agent was given something.
    "input" => Input(Message<'a>),
    /// The agent was given a system prompt.
    "instructions" => Instructions(Message<'a>),
    /// The agent said something.
    "output" => Output(Message<'a>),
    /// The agent said what it took the request to be.
    "goal" => Goal(Goal<'a>),
    /// A person was asked, and answered.
    "approval" => Approval(Approval<'a>),
    /// An episode began.
    "begin" => Begin(Begin),
    /// A turn of a conversation ended.
    "checkpoint" => Checkpoint(Checkpoint),
    /// An episode ended.
    "end" => End(End<'a>),
    /// The stream began.
    "open" => Open(Open),
    /// All that came before is signed.
    "seal" => Seal(Seal<'a>),
    /// Something happened that the stream does not hold.
    "gap" => Gap(Gap<'a>),
    /// The stream ended in good order.
    "close" => Close(Close),
}

impl Body<'_> {
    /// Whether records of `kind` hold what happened in an episode, rather than facts about their stream or its server.
    pub fn is_of_an_episode(kind: &str) -> bool {
        let is_traffic =
            matches!(kind, "call" | "handoff" | "result" | "completion" | "opaque" | "span" | "log" | "metric");
        let is_state = matches!(kind, "snapshot" | "change" | "probe");
        let is_speech = matches!(kind, "input" | "instructions" | "output" | "goal" | "approval" | "guard");
        is_traffic || is_state || is_speech || matches!(kind, "begin" | "checkpoint" | "end" | "replay")
    }
}

impl<'a> Record<'a> {
    /// Reads one stored line. Unknown fields are ignored.
    pub fn parse(line: &'a str) -> Result<Self, ParseError> {
        let envelope = Envelope::parse(line)?;
        let body = Body::parse(&envelope.kind, line)?;
        Ok(envelope.with_body(body))
    }
}

/// Why a line is not a record.
#[derive(Debug, thiserror::Error)]
pub enum ParseError {
    /// The line was written in a later format.
    #[error("it is in evidence format {0}, and this build reads up to format {VERSION}; upgrade seamline")]
    Newer(u64),
    /// The line is damaged.
    #[error("it is not a record ({0})")]
    Malformed(#[from] serde_json::Error),
}

/// Whose account a record is, the most independent of the agent first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// A relay saw it.
    Wire,
    /// An observer of the system of record saw it.
    State,
    /// Whoever drove the agent saw it.
    Runner,
    /// A model relay saw it. The results of calls are as the agent reported them to the model.
    Model,
    /// The agent's spans say so.
    Telemetry,
    /// The agent says so.
    Agent,
}

impl Origin {
    /// Whether the agent's traffic passes through the source, which can therefore inject faults, be bypassed or be lost.
    pub fn is_relay(self) -> bool {
        matches!(self, Self::Wire | Self::Model)
    }

    /// Whether the source itself saw which calls were asked for, so that the agent could not add or hide one.
    pub fn vouches_for_calls(self) -> bool {
        matches!(self, Self::Wire | Self::Model)
    }

    /// Whether the source itself saw each call go out, with its token, and saw the answer.
    pub fn vouches_for_results(self) -> bool {
        self == Self::Wire
    }

    /// Whether the source itself saw what was said to the agent, and what it replied.
    pub fn vouches_for_replies(self) -> bool {
        matches!(self, Self::Runner | Self::Model)
    }

    /// Whether the source itself read the system of record.
    pub fn vouches_for_state(self) -> bool {
        self == Self::State
    }
}

/// How a record's episode was found.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Attribution {
    /// A token that the runner issued.
    Token,
    /// A trace id that the runner issued, or that only this episode has used.
    KnownTrace,
    /// The `Seamline-Episode` header.
    Header,
    /// The `seamline_episode` query parameter.
    Query,
    /// The baggage entry `seamline.episode`.
    Baggage,
    /// The span attribute `seamline.episode`.
    Attribute,
    /// Only this episode was open.
    OnlyOpen,
    /// The writer itself began the episode.
    Mark,
    /// Nobody named an episode, so the trace stands for one.
    Trace,
    /// Nobody named an episode, so the session of an MCP client or a coding agent stands for one.
    Session,
    /// Nobody named an episode, so the conversation with a model stands for one.
    Conversation,
    /// Nobody named an episode, so the stdio process stands for one.
    Process,
    /// Nobody named an episode, so all the source's remaining traffic stands for one.
    Source,
}

impl Attribution {
    /// Whether somebody named the episode, rather than Seamline grouping traffic into one.
    pub fn is_named(self) -> bool {
        !matches!(self, Self::Trace | Self::Session | Self::Conversation | Self::Process | Self::Source)
    }
}

/// The fields of an `opaque`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Opaque<'a> {
    /// Which way the traffic went.
    pub direction: Direction,
    /// Why the traffic could not be read.
    pub reason: Cow<'a, str>,
    /// Its length in bytes, if known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub length: Option<u64>,
    /// A keyed digest of as much as was held.
    pub digest: Cow<'a, str>,
}

/// Which way traffic went.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    /// To the upstream: it may hold calls.
    Request,
    /// To the client: it may hold results.
    Reply,
}

/// The fields of a `tools`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Tools<'a> {
    /// An array of the definitions on all pages.
    #[serde(borrow)]
    pub tools: &'a RawValue,
}

/// The fields of an `input` or `output`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Message<'a> {
    /// A string, or any JSON where the message is structured.
    #[serde(borrow)]
    pub content: &'a RawValue,
    /// The conversation with a model that the message is part of. Only a model relay knows it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conversation: Option<u64>,
}

impl<'a> Message<'a> {
    /// A message from a source that does not tell conversations apart.
    pub fn new(content: &'a RawValue) -> Self {
        Self { content, conversation: None }
    }
}

/// The fields of an `approval`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Approval<'a> {
    /// The call during which approval was asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<u64>,
    /// Whether the answer was yes.
    pub granted: bool,
    /// What was asked.
    #[serde(borrow, default, skip_serializing_if = "Option::is_none")]
    pub question: Option<&'a RawValue>,
    /// What was answered.
    #[serde(borrow, default, skip_serializing_if = "Option::is_none")]
    pub answer: Option<&'a RawValue>,
}

/// The fields of a `goal`.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Goal<'a> {
    /// What the agent took the request to be.
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    pub intent: Option<&'a RawValue>,
    /// The agent that it chose to handle the request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub route: Option<Cow<'a, str>>,
}

/// The fields of an `open`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Open {
    /// The stream's id.
    pub stream: String,
    /// The program and release that wrote it.
    pub writer: String,
    /// The Ed25519 public key of its seals, in hex.
    pub signer: String,
    /// The mask key's fingerprint, and the user's rules.
    pub mask: StoredRules,
    /// It is no sign of a bypass if this source sees no traffic.
    #[serde(default, skip_serializing_if = "is_false")]
    pub optional: bool,
    /// The stream in whose place this one goes on, in the same process. A call there may have its result here.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub continues: Option<String>,
    /// Other streams that were in the folder.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub beside: Vec<Link>,
}

/// Another stream, and how much of it was sealed when this link was written.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Link {
    /// The other stream's id.
    pub stream: String,
    /// How many of its records were sealed.
    pub sealed: u64,
}

/// The fields of a `seal`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Seal<'a> {
    /// SHA-256 of the stored bytes from the start of the previous seal to the start of this one, in hex.
    pub chain: Cow<'a, str>,
    /// The signature of the line up to this field, which comes last, in hex.
    pub sig: Cow<'a, str>,
}

/// The fields of a `gap`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Gap<'a> {
    /// What is missing, and why.
    pub reason: Cow<'a, str>,
}

/// The fields of a `close`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Close {
    /// Other streams that were in the folder, unless the `open` says the same of them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub beside: Vec<Link>,
}

fn is_false(flag: &bool) -> bool {
    !flag
}

/// The word that stands for a unit variant in stored records and in JSON output.
pub fn word(variant: impl Serialize) -> String {
    match serde_json::to_value(variant) {
        Ok(serde_json::Value::String(word)) => word,
        _ => String::new(),
    }
}
