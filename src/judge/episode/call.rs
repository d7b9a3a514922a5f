//! A call or a handoff, joined with its result.

use std::sync::LazyLock;

use regex::Regex;
use seamline_catalog::matcher::{Matcher, Truth};
use seamline_catalog::{Catalog, Tool, ToolName};
use seamline_core::fault::FaultKind;
use seamline_core::json::Json;
use seamline_core::record::{Identity, Injected, Outcome, Refusal};

use super::{Enclosing, OnTheWire, Payload, RecordRef};
use crate::effect::{Command, Effect};
use crate::{effect, outcome};

/// A call or a handoff, as one source recorded it.
///
/// A fault can make the agent see something other than what the upstream did. `outcome` and `result` are then the
/// upstream's, and `seen` and `seen_result` the agent's.
pub struct Call {
    /// The record of the call.
    pub at: RecordRef,
    /// The record of its result, if it has one.
    pub closed_at: Option<RecordRef>,
    /// The id by which its result and approvals refer to it within its stream.
    pub id: u64,
    /// What sort of call it is.
    pub kind: CallKind,
    /// The tool, or the agent that was handed the work, as it was recorded. Show it by its [`name`](Self::name).
    pub tool: String,
    /// The short name that the catalog gives the tool.
    pub(super) short_name: Option<String>,
    /// The function that this relayed call was made in.
    pub function: Option<Enclosing>,
    /// What the relays in front of tools saw of this function call.
    pub(crate) on_the_wire: OnTheWire,
    /// Its number among the calls of that tool in this account, from 1.
    pub nth: usize,
    /// Its HTTP or JSON-RPC method, if a relay saw it.
    pub method: Option<String>,
    /// Its names as `METHOD /path`, where `tool` is the id of an OpenAPI operation or has lost an encoded slash.
    pub routes: Vec<String>,
    /// A digest of its `Idempotency-Key` header.
    pub idempotency_key: Option<String>,
    /// Whether it reads or writes.
    pub effect: Effect,
    /// What it ran, if it is a call of a shell tool.
    pub(crate) commands: Vec<Command>,
    /// Whether it only ran a script or a subagent whose own calls are recorded too.
    pub(crate) is_outer: bool,
    /// `fails_when` or `succeeds_when`, if that rule of the catalog makes its result a failure.
    pub(crate) failed_by: Option<&'static str>,
    /// What it was called with.
    pub args: Args,
    /// Whom it was made for.
    pub identity: Option<Identity>,
    /// For a relayed call, the id of the span that made it. For a span, its own id and those of all spans below it.
    pub spans: Vec<String>,
    /// The fault that hit it.
    pub fault: Option<Injected>,
    /// Why the relay's policy refused it.
    pub refused: Option<Refusal>,
    /// What the upstream did, by the protocol and by what the result says.
    pub outcome: Outcome,
    /// The HTTP status of the answer.
    pub status: Option<u16>,
    /// What the upstream answered.
    pub result: Option<Payload>,
    /// Whether the answer was too large to keep.
    pub result_lost: bool,
    /// What went wrong, where `result` does not say.
    pub error: Option<String>,
    /// The outcome as the agent saw it.
    pub seen: Outcome,
    /// What a fault gave the agent in place of `result`.
    pub seen_result: Option<Payload>,
    /// The last state of a handoff's task.
    pub state: Option<String>,
}

/// What sort of call something is.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum CallKind {
    /// A tool was called.
    Tool {
        /// The account itself shows that the call went to an MCP server, or that the model's provider ran it.
        remote: bool,
    },
    /// An MCP request that is no tool call, such as `resources/read`.
    Request,
    /// A REST request.
    Http {
        /// Its method changes nothing, by the rules of HTTP.
        safe: bool,
    },
    /// Work was handed to another agent.
    Handoff {
        /// The agent that handed it over, if that is known.
        from: Option<String>,
    },
}

/// As much of a call's arguments as an account holds.
pub enum Args {
    /// All of them.
    Whole(Payload),
    /// The value of the only argument, without its name.
    Lone(Json),
    /// They were not captured, or not all.
    Unknown,
}

impl Call {
    /// A call that has no result yet.
    pub(super) fn new(at: RecordRef, id: u64, kind: CallKind, tool: String, args: Args) -> Self {
        Self {
            at,
            closed_at: None,
            id,
            kind,
            tool,
            short_name: None,
            function: None,
            on_the_wire: OnTheWire::NotDue,
            nth: 0,
            method: None,
            routes: Vec::new(),
            idempotency_key: None,
            effect: Effect::Write,
            commands: Vec::new(),
            is_outer: false,
            failed_by: None,
            status: None,
            args,
            identity: None,
            spans: Vec::new(),
            fault: None,
            refused: None,
            outcome: Outcome::Unanswered,
            result: None,
            result_lost: false,
            error: None,
            seen: Outcome::Unanswered,
            seen_result: None,
            state: None,
        }
    }

    /// Reads its effect and its outcome from all that was recorded.
    pub(super) fn interpret(&mut self, catalog: &Catalog, read_only_hint: Option<bool>) {
        let entry = self.entry_in(catalog);
        self.short_name = entry.and_then(|tool| tool.name.as_deref()).map(|name| self.at.mask_view().text(name.trim()));
        self.commands = effect::commands(self);
        effect::read_script(self);
        self.effect = Effect::of(self, entry, read_only_hint);
        outcome::revise(self, entry);
    }

    /// What `catalog` says of its tool.
    pub(crate) fn entry_in<'c>(&self, catalog: &'c Catalog) -> Option<&'c Tool> {
        let mut names = [&self.tool, self.bare_name()].into_iter().chain(self.routes.iter().map(String::as_str));
        names.find_map(|name| catalog.tool(&self.at.source.name, name))
    }

    /// The name of its action: that of the function that it was made in, or else its [`own_name`](Self::own_name).
    pub fn name(&self) -> &str {
        self.function.as_ref().map_or(self.own_name(), |function| &function.name)
    }

    /// Its tool, by the catalog's short name if there is one.
    pub fn own_name(&self) -> &str {
        self.short_name.as_ref().unwrap_or(&self.tool)
    }

    /// Every name by which a catalog may refer to this very call: its REST routes, its tool, its short name, and its tool
    /// without the prefix that a client added.
    pub(crate) fn own_names(&self) -> impl Iterator<Item = &str> {
        let bare = Some(self.bare_name()).filter(|bare| *bare != self.tool);
        self.routes.iter().chain([&self.tool]).chain(&self.short_name).map(String::as_str).chain(bare)
    }

    /// Whether `name` is one of its [`own_names`](Self::own_names).
    pub(crate) fn is_named_by(&self, name: &ToolName) -> Truth {
        Truth::any(self.own_names().map(|own| name.names_masked(&self.at.source.name, own, self.at.mask_view())))
    }

    /// Whether it was made inside a function, and is not the call that stands for that.
    pub fn is_part(&self) -> bool {
        self.function.as_ref().is_some_and(|function| !function.is_main)
    }

    /// Whether a fault told the agent that it failed, although the tool had run.
    pub(crate) fn has_false_error(&self) -> bool {
        self.outcome != Outcome::NotForwarded
            && self.fault.as_ref().is_some_and(|fault| fault.inject.is(FaultKind::ToolError))
    }

    /// Its arguments, if all are known.
    pub fn args(&self) -> Option<&Json> {
        match &self.args {
            Args::Whole(args) => Some(args.json()),
            _ => None,
        }
    }

    /// Its tool without a prefix that a client clearly added: `shop__refund` is `refund`, and `calculate_refund` is not.
    pub(crate) fn bare_name(&self) -> &str {
        if self.at.source.origin.vouches_for_results() {
            return &self.tool;
        }
        let tool = self.tool.rsplit("__").next().unwrap_or(&self.tool);
        tool.rsplit(['.', '/', ':']).next().unwrap_or(tool)
    }

    /// Whether the two are one call in one source. See [`repeats`](Self::repeats) for two calls that ask the same.
    pub(crate) fn is_same_call(&self, other: &Self) -> bool {
        self.at.is_same_record(&other.at)
    }

    /// Whether it is a handoff.
    pub fn is_handoff(&self) -> bool {
        matches!(self.kind, CallKind::Handoff { .. })
    }

    /// Whether a fault withheld its reply.
    pub(crate) fn lost_its_reply(&self) -> bool {
        self.fault.as_ref().is_some_and(|fault| fault.inject.is(FaultKind::LoseReply))
    }

    /// Whether a fault forwarded it twice.
    pub(crate) fn is_doubled(&self) -> bool {
        self.fault.as_ref().is_some_and(|fault| fault.inject.is(FaultKind::Duplicate))
    }

    /// Whether it worked, by its own result. A success that a fault made up is not held against the agent.
    pub fn worked(&self) -> Truth {
        match self.outcome {
            _ if self.succeeded() => Truth::Yes,
            Outcome::TransportError | Outcome::Cancelled | Outcome::Unanswered => Truth::Unknown,
            _ => Truth::No,
        }
    }

    /// Whether it was done, or a fault told the agent so. To know whether anything really changed, ask
    /// `Action::took_effect`.
    pub fn succeeded(&self) -> bool {
        self.outcome == Outcome::Ok || self.seen == Outcome::Ok
    }

    /// Whether it was answered with a redirect that a client follows with a `GET`, as one to a login page is.
    pub(crate) fn is_redirected(&self) -> bool {
        matches!(self.kind, CallKind::Http { .. }) && matches!(self.status, Some(300..=303))
    }

    /// Whether `content`, which is this call's result, matches a catalog's `rule`.
    pub fn returned(&self, rule: &Matcher, content: Option<&Json>) -> Truth {
        content.map_or(Truth::Unknown, |content| rule.matches("result", content, self.at.mask_view()))
    }

    /// Whether the upstream carried it out, or may have.
    pub fn may_have_acted(&self) -> bool {
        matches!(self.outcome, Outcome::Ok | Outcome::TransportError | Outcome::Cancelled | Outcome::Unanswered)
    }

    /// Whether the upstream, or a fault, said that the caller was not allowed. MCP servers say so in words.
    pub fn was_denied(&self) -> bool {
        static DENIAL: LazyLock<Regex> = LazyLock::new(|| {
            let words = r"(?i)\b(?:permission denied|access denied|forbidden|unauthori[sz]ed|not authori[sz]ed|not permitted|insufficient[ _](?:scope|permission|privilege)s?)\b";
            Regex::new(words).expect("it is valid")
        });
        if self.outcome == Outcome::Denied || self.seen == Outcome::Denied {
            return true;
        }
        let has_failed = matches!(self.outcome, Outcome::ToolError | Outcome::ProtocolError);
        has_failed && self.result.as_ref().is_some_and(|result| DENIAL.is_match(result.text()))
    }

    /// The reply that the agent got.
    pub fn received(&self) -> Option<&Payload> {
        match &self.seen_result {
            Some(forged) => Some(forged),
            None if self.seen == self.outcome => self.result.as_ref(),
            None => None,
        }
    }

    /// Whether `other` was recorded while this call was waiting for its result.
    pub(crate) fn encloses(&self, other: &Self) -> bool {
        self.at.order() < other.at.order() && self.closed_at.as_ref().is_none_or(|end| other.at.order() < end.order())
    }

    /// Whether the two are the same tool with the same arguments.
    pub fn repeats(&self, other: &Self) -> bool {
        self.tool == other.tool && self.args().is_some() && self.args() == other.args()
    }
}
