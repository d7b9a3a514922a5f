//! The [`Observer`] trait, by which a relay reports to the rest of Seamline, and the types that it reports.
//!
//! Everything that passes through it is unmasked and borrowed from the traffic.

use std::any::Any;
use std::future::Future;
use std::pin::Pin;
use std::time::Duration;

pub use seamline_core::record::{Direction, Outcome, Party};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::fault::{Fault, ReplyShape};
use crate::identity::Identity;

/// Is told about all that a relay sees.
///
/// A relay reports a request's calls, awaits [`committed`](Self::committed), and only then forwards it. It
/// reports a result before the client can see the end of it.
pub trait Observer: Send + Sync + 'static {
    /// A call is about to be forwarded. Every id given out is closed by [`result`](Self::result).
    fn call(&self, call: &Call<'_>) -> Result<Admitted, Refused>;

    /// A call has ended. A cancelled call is reported a second time, with no receipt, if the upstream answers it after all.
    fn result(&self, call: CallId, receipt: Option<Receipt>, reply: &Reply<'_>);

    /// Traffic could not be read. A refusal stops a request; a reply is delivered regardless.
    fn opaque(&self, traffic: &Opaque<'_>) -> Result<(), Refused>;

    /// A server listed its tools: a JSON array of the definitions on all pages.
    fn tools(&self, context: &Context<'_>, definitions: &RawValue);

    /// The client answered a question that the server put to its user.
    fn elicited(&self, elicitation: &Elicitation<'_>);

    /// An agent card passed on its way to a client.
    fn card(&self, card: &Card<'_>);

    /// Resolves once all that was reported so far would outlive this process.
    fn committed(&self) -> Commit<'_>;
}

/// The wait for [`Observer::committed`].
pub type Commit<'a> = Pin<Box<dyn Future<Output = Result<(), Refused>> + Send + 'a>>;

/// The observer cannot keep a record, so the request must not be forwarded.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("seamline could not record the call, so it was not forwarded")]
pub struct Refused;

/// The observer's answer to a call that is on record.
#[derive(Debug)]
pub struct Admitted {
    /// The id that the call's result will be reported under.
    pub id: CallId,
    /// The fault to inject. It is ignored unless the call is [`faultable`](Call::faultable).
    pub treatment: Treatment,
    /// What the observer needs again for the result.
    pub receipt: Option<Receipt>,
}

/// An observer's own note on a call. The call carries it, so that calls share no table.
pub type Receipt = Box<dyn Any + Send + Sync>;

/// What a relay is to do with a call that is on record.
#[derive(Debug, Clone)]
pub enum Treatment {
    /// Forward it unchanged.
    Relay,
    /// Inject this fault.
    Inject(Fault),
    /// Do not forward it, since a policy forbids it. The agent gets this reply, and the result blames the policy.
    Refuse(ReplyShape),
}

/// The observer's id for a call.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct CallId(pub u64);

/// One logical call, however many messages carry it.
#[derive(Debug, Clone, Copy)]
pub struct Call<'a> {
    /// The JSON-RPC or HTTP method. A2A methods go by their 1.0 names, whichever version was spoken.
    pub method: &'a str,
    /// The tool or operation. A request that names none, such as `resources/read`, goes by its method.
    pub tool: &'a str,
    /// The call is a message to another agent. Its `args` then have `text`, `data`, `message` and the message's ids.
    pub handoff: bool,
    /// The arguments as sent, `{}` if there were none. `None` if they could not be read.
    pub args: Option<&'a RawValue>,
    /// The request passed the recording cap, so `args` is missing or incomplete.
    pub truncated: bool,
    /// The call can be given any [`Fault`]. That is not so for discovery, polls, further rounds of a call, or a request
    /// that was not read whole.
    pub faultable: bool,
    /// Where the call came from.
    pub context: Context<'a>,
    /// The details of a REST request. It is empty for other protocols.
    pub http: Http<'a>,
}

/// What a REST request says beyond its name and arguments.
#[derive(Debug, Clone, Copy, Default)]
pub struct Http<'a> {
    /// The method and path as templates, if the call's `tool` does not show them. `{id}` stands for that argument,
    /// and `{}` for the next part of the path in `tool`.
    pub routes: &'a [String],
    /// The request's `Idempotency-Key` header.
    pub idempotency_key: Option<&'a [u8]>,
}

/// What ties traffic to a principal and to other traffic.
#[derive(Debug, Clone, Copy, Default)]
pub struct Context<'a> {
    /// `None` where the transport has no place for a token.
    pub identity: Option<&'a Identity>,
    /// The episode that the client says its traffic belongs to.
    pub labels: Labels<'a>,
    /// The W3C `traceparent`, from `_meta` or else the header.
    pub traceparent: Option<&'a str>,
    /// The MCP session. It can act as a credential.
    pub session: Option<&'a str>,
}

/// The episode ids that a client put on its traffic, decoded. There are three places for one.
#[derive(Debug, Clone, Copy, Default)]
pub struct Labels<'a> {
    /// From the `Seamline-Episode` header.
    pub header: Option<&'a str>,
    /// From the URL: the `seamline_episode` query parameter, or else `/seamline-episode/ID` in the path.
    pub query: Option<&'a str>,
    /// From `seamline.episode` in the baggage of the headers or of `_meta`.
    pub baggage: Option<&'a str>,
}

/// How a call ended.
#[derive(Debug, Clone, Copy)]
pub struct Reply<'a> {
    /// What the upstream did.
    pub outcome: Outcome,
    /// Who is at fault, if the call failed.
    pub blame: Option<Party>,
    /// The JSON-RPC result or error, or the HTTP body. A text body is a JSON string.
    pub result: Option<&'a RawValue>,
    /// The last state that a handoff's task was seen in. With it, `result` has `text`, `data` and the task's ids.
    pub state: Option<TaskState>,
    /// What went wrong, where the result does not say.
    pub error: Option<&'a str>,
    /// The HTTP status, if there was one.
    pub status: Option<u16>,
    /// The reply passed the recording cap, so `result` is missing.
    pub truncated: bool,
    /// The call was cancelled before this arrived, so the agent will have ignored it.
    pub late: bool,
    /// The reply's id matched only by its text, as `"2"` does `2`.
    pub loose_id: bool,
    /// `result` is the data of a stream's events, one a line.
    pub events: bool,
    /// The time since the call was reported.
    pub duration: Duration,
    /// What the agent got, if a fault made that differ from what the upstream did.
    pub seen: Option<Seen<'a>>,
}

/// What a fault showed the agent.
#[derive(Debug, Clone, Copy)]
pub struct Seen<'a> {
    /// How the call seemed to end.
    pub outcome: Outcome,
    /// As [`Reply::result`].
    pub result: Option<&'a RawValue>,
}

/// How far an agent has got with a handoff. A plain message in reply counts as completed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskState {
    /// The agent named no state that A2A knows.
    #[default]
    Unknown,
    /// The agent has taken the task.
    Submitted,
    /// The agent is at work.
    Working,
    /// The agent reported success.
    Completed,
    /// The agent reported a failure.
    Failed,
    /// The task was called off.
    Canceled,
    /// The agent asked a question. The answer is a handoff of its own.
    InputRequired,
    /// The agent declined the task.
    Rejected,
    /// The agent asked for credentials.
    AuthRequired,
}

/// Traffic that was forwarded without being understood.
#[derive(Debug, Clone, Copy)]
pub struct Opaque<'a> {
    /// Which way the traffic went.
    pub direction: Direction,
    /// Why the traffic could not be read. This quotes none of it.
    pub reason: &'a str,
    /// As much of the traffic as was held.
    pub bytes: &'a [u8],
    /// The whole length of the traffic, if known.
    pub length: Option<u64>,
    /// Where the traffic came from.
    pub context: Context<'a>,
}

/// A question from the server to the user, and the answer.
#[derive(Debug, Clone, Copy)]
pub struct Elicitation<'a> {
    /// The call during which it was asked, if that is known.
    pub call: Option<CallId>,
    /// The `params` of `elicitation/create`.
    pub question: &'a RawValue,
    /// The client's result, with its `action` and `content`.
    pub answer: &'a RawValue,
    /// Where the answer came from.
    pub context: Context<'a>,
}

/// What a relay did to an agent card.
#[derive(Debug, Clone, Copy)]
pub struct Card<'a> {
    /// The agent's name for itself.
    pub name: Option<&'a str>,
    /// The interfaces that were taken out because the relay does not carry them, each as `BINDING URL`.
    pub removed: &'a [String],
    /// What was done about a signature that rewriting would break. After `Pass`, the client goes round the relay.
    pub signature: Option<SignedCards>,
    /// Who fetched the card.
    pub context: Context<'a>,
}

/// What to do with a card whose signature covers the URLs that must be rewritten.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SignedCards {
    /// Rewrite it and remove the signature. A client that demands one will refuse the card.
    #[default]
    Strip,
    /// Leave it as it is. A client goes wherever the card says.
    Pass,
}
