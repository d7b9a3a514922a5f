//! Tool calls: one for each time a tool ran, however many libraries put a span around it.

use std::collections::{HashMap, VecDeque};

use super::dialect::Role;
use super::messages;
use super::span::SpanRef;
use super::tree::{self, Node};
use crate::json::Json;
use crate::record::Outcome;
use crate::reported::{Args, ReportedCall, ReportedKind};

/// A tool call or a handoff, with the spans that report it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SpanCall {
    /// The call, named as its outermost span names it. It failed if a span did, or if its result is marked as an error.
    pub call: ReportedCall,
    /// A span shows that the call went to an MCP server. Many clients do not show it.
    pub mcp: bool,
    /// The outermost span of a tool call. For a handoff, the span of the transfer or of the agent that took the work.
    pub span: SpanRef,
    /// The ids of the spans below `span`, except those of further calls that the tool made.
    pub descendants: Vec<String>,
}

impl SpanCall {
    /// The tool call that one span reports.
    fn tool(node: &Node) -> Self {
        let (result, is_marked_as_error) = node.reading.result.as_ref().map(messages::tool_result).unzip();
        let mut call = ReportedCall {
            id: node.reading.call_id.clone(),
            kind: ReportedKind::Tool,
            tool: node.reading.name.clone().unwrap_or_else(|| node.span.name.clone()),
            args: node.reading.args.clone().unwrap_or(Args::NotCaptured),
            result,
            error: None,
            outcome: Outcome::Ok,
        };
        if node.span.failed() || is_marked_as_error == Some(true) {
            call.outcome = Outcome::ToolError;
            call.error = node.span.error().map(str::to_owned).or_else(|| call.result.as_ref().map(complaint));
        }
        Self { call, mcp: node.reading.mcp, span: node.span_ref(), descendants: Vec::new() }
    }

    /// The handoff that one span reports.
    pub(super) fn handoff(node: &Node, from: Option<String>, to: String) -> Self {
        let kind = ReportedKind::Handoff { from };
        let call = ReportedCall { kind, tool: to, outcome: Outcome::Ok, ..ReportedCall::default() };
        Self { call, mcp: false, span: node.span_ref(), descendants: Vec::new() }
    }

    /// Fills in what this span does not say from `other`, which is another span of the same call.
    fn absorb(&mut self, other: Self) {
        self.mcp |= other.mcp;
        let call = &mut self.call;
        let other = other.call;
        if !other.succeeded() {
            call.outcome = other.outcome;
        }
        if call.args.captured().is_none() && other.args != Args::NotCaptured {
            call.args = other.args;
        }
        call.id = call.id.take().or(other.id);
        call.result = call.result.take().or(other.result);
        call.error = call.error.take().or(other.error);
    }
}

impl Args {
    /// The arguments in the value that a span gives for them.
    pub(super) fn from_span(value: Json) -> Self {
        match value {
            Json::Object(_) => Self::Captured(value),
            // JSON that a length limit has cut, or a Python repr.
            Json::String(text) if text.starts_with('{') => Self::NotCaptured,
            _ => Self::Lone(value),
        }
    }

    /// From the `*args` and `**kwargs` of a Python call. `names` are the tool's parameters in order, if they are known.
    pub(super) fn of_python_call(positional: &[Json], named: &Json, names: &[String]) -> Self {
        match positional {
            [] => Self::from_span(named.clone()),
            _ if positional.len() <= names.len() => {
                let positional = names.iter().map(String::as_str).zip(positional);
                Self::Captured(Json::object(
                    positional.chain(named.members()).map(|(name, value)| (name, value.clone())),
                ))
            }
            [only] if named.leaves().next().is_none() => Self::Lone(only.clone()),
            _ => Self::NotCaptured,
        }
    }
}

/// The tool calls in `nodes`, in the order of their start.
pub(super) fn read(nodes: &[Node]) -> Vec<SpanCall> {
    // The call, if any, of the node at the same position.
    let mut calls: Vec<_> =
        nodes.iter().map(|node| if node.is(Role::Tool) { Some(SpanCall::tool(node)) } else { None }).collect();
    merge_wrapped(nodes, &mut calls);
    add_descendants(nodes, &mut calls);

    let mut calls: Vec<_> = nodes.iter().zip(calls).filter_map(|(node, call)| Some((node, call?))).collect();
    calls.sort_by_key(|(node, _)| node.span.start_ns);
    join_strays(calls)
}

/// Merges each call into the one around it, where both spans stand for the same call.
fn merge_wrapped(nodes: &[Node], calls: &mut [Option<SpanCall>]) {
    let wrappers = wrappers(nodes, calls);
    let mut has_merged = vec![false; nodes.len()];
    // Backwards, so that of several attempts under one span the last decides, and the others are dropped.
    for (inner, wrapper) in wrappers.into_iter().enumerate().rev() {
        let Some(outer) = wrapper else { continue };
        let Some(attempt) = calls[inner].take() else { continue };
        if !has_merged[outer]
            && let Some(call) = &mut calls[outer]
        {
            call.absorb(attempt);
        }
        has_merged[outer] = true;
    }
}

/// Lists each span that is no call itself among the descendants of the nearest call above it.
fn add_descendants(nodes: &[Node], calls: &mut [Option<SpanCall>]) {
    let mut owners: Vec<Option<usize>> = Vec::with_capacity(nodes.len());
    for (place, node) in nodes.iter().enumerate() {
        if calls[place].is_some() {
            owners.push(Some(place));
            continue;
        }
        let owner = node.parent.and_then(|parent| owners[parent]);
        if let Some(owner) = owner
            && let Some(call) = &mut calls[owner]
        {
            call.descendants.push(node.span.span_id.clone());
        }
        owners.push(owner);
    }
}

/// For each tool span, the one above it that stands for the same call.
fn wrappers(nodes: &[Node], calls: &[Option<SpanCall>]) -> Vec<Option<usize>> {
    // An agent or a model between two tool spans makes them two calls.
    let above = tree::nearest(nodes, |node| node.is(Role::Tool) || node.is(Role::Agent) || node.is(Role::Model));
    let wraps = |outer: usize, inner: usize| match (&calls[outer], &calls[inner]) {
        (Some(outer), Some(inner)) => {
            // Frameworks put a server's name in front of its tools'.
            let prefix = outer.call.tool.strip_suffix(&inner.call.tool);
            prefix.is_some_and(|prefix| prefix.is_empty() || inner.mcp && !prefix.ends_with(char::is_alphanumeric))
        }
        _ => false,
    };
    above.iter().enumerate().map(|(inner, outer)| outer.filter(|&outer| wraps(outer, inner))).collect()
}

/// An MCP library that cannot see the framework's span puts its own elsewhere, often in a new trace. Such a span
/// belongs to the call of that tool which was running when it began.
fn join_strays(found: Vec<(&Node, SpanCall)>) -> Vec<SpanCall> {
    let mut calls: Vec<SpanCall> = Vec::with_capacity(found.len());
    // For each tool, the calls that an MCP span may still join, the oldest first.
    let mut running: HashMap<String, VecDeque<usize>> = HashMap::new();
    for (node, mut call) in found {
        let hosts = running.entry(call.call.tool.clone()).or_default();
        while hosts.front().is_some_and(|&host| calls[host].span.end_ns <= call.span.start_ns) {
            hosts.pop_front();
        }
        if node.reading.mcp
            && let Some(host) = hosts.pop_front()
        {
            calls[host].descendants.push(call.span.span_id.clone());
            calls[host].descendants.append(&mut call.descendants);
            calls[host].absorb(call);
            continue;
        }
        if !call.mcp {
            hosts.push_back(calls.len());
        }
        calls.push(call);
    }
    calls
}

/// The error text in a failed call's result.
fn complaint(result: &Json) -> String {
    result.get("error").unwrap_or(result).to_text()
}
