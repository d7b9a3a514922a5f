//! Tool calls: one for each time a tool ran, however many libraries put a span around it.

use std::collections::{HashMap, VecDeque};

use super::dialect::Role;
use super::messages;
use super::span::Source;
use super::tree::{self, Node};
use crate::json::Json;

/// A tool call, by the agent's own account.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Call {
    /// The tool's name, as the outermost span has it.
    pub tool: String,
    /// The id that the model gave the call.
    pub id: Option<String>,
    /// What it was given.
    pub args: Args,
    /// A span of the call failed, or its result is marked as an error.
    pub failed: bool,
    /// What it returned, less the framework's wrapping.
    pub result: Option<Json>,
    /// Why it failed, if a span says.
    pub error: Option<String>,
    /// A span shows that it went to an MCP server. Many clients do not show it.
    pub mcp: bool,
    /// The outermost span.
    pub source: Source,
    /// The ids of the spans below that one, but for those of other calls that it made in turn.
    pub descendants: Vec<String>,
}

/// A call's arguments, as far as its span holds them.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Args {
    /// All of them, by name.
    Captured(Json),
    /// The value of the only one. Its name is lost.
    Lone(Json),
    /// They were left out or cut short, which does not mean that there were none.
    NotCaptured,
}

impl Call {
    fn new(node: &Node) -> Self {
        let (result, marked) = node.reading.result.as_ref().map(messages::tool_result).unzip();
        let failed = node.span.failed() || marked == Some(true);
        let error = node.span.error().map(str::to_owned).or_else(|| result.as_ref().map(complaint));
        Self {
            tool: node.reading.name.clone().unwrap_or_else(|| node.span.name.clone()),
            id: node.reading.call_id.clone(),
            args: node.reading.args.clone().unwrap_or(Args::NotCaptured),
            failed,
            error: error.filter(|_| failed),
            result,
            mcp: node.reading.mcp,
            source: node.source(),
            descendants: Vec::new(),
        }
    }

    /// Takes from another span of the same call what this one does not say.
    fn absorb(&mut self, inner: Self) {
        if !matches!(self.args, Args::Captured(_)) && inner.args != Args::NotCaptured {
            self.args = inner.args;
        }
        self.id = self.id.take().or(inner.id);
        self.result = self.result.take().or(inner.result);
        self.error = self.error.take().or(inner.error);
        self.failed |= inner.failed;
        self.mcp |= inner.mcp;
    }
}

impl Args {
    pub(super) fn new(value: Json) -> Self {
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
            [] => Self::new(named.clone()),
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

/// The calls in the order of their start.
pub(super) fn read(nodes: &[Node]) -> Vec<Call> {
    let mut calls: Vec<_> = nodes.iter().map(|node| node.is(Role::Tool).then(|| Call::new(node))).collect();
    let wrappers = wrappers(nodes, &calls);

    // Backwards, so that of several attempts under one span the last decides.
    let mut decided = vec![false; nodes.len()];
    for (inner, &outer) in wrappers.iter().enumerate().rev() {
        if let Some(outer) = outer
            && let Some(inner) = calls[inner].take()
            && !std::mem::replace(&mut decided[outer], true)
            && let Some(call) = &mut calls[outer]
        {
            call.absorb(inner);
        }
    }

    let mut owners: Vec<Option<usize>> = Vec::with_capacity(nodes.len());
    for (place, node) in nodes.iter().enumerate() {
        let owner = if calls[place].is_some() { Some(place) } else { node.parent.and_then(|parent| owners[parent]) };
        if let Some(call) = owner.filter(|&owner| owner != place).and_then(|owner| calls[owner].as_mut()) {
            call.descendants.push(node.span.span_id.clone());
        }
        owners.push(owner);
    }

    let mut calls: Vec<_> = nodes.iter().zip(calls).filter_map(|(node, call)| Some((node, call?))).collect();
    calls.sort_by_key(|(node, _)| node.span.start_ns);
    join_strays(calls)
}

/// For each tool span, the one above it that stands for the same call.
fn wrappers(nodes: &[Node], calls: &[Option<Call>]) -> Vec<Option<usize>> {
    // An agent or a model between two tool spans makes them two calls.
    let above = tree::nearest(nodes, |node| node.is(Role::Tool) || node.is(Role::Agent) || node.is(Role::Model));
    let wraps = |outer: usize, inner: usize| match (&calls[outer], &calls[inner]) {
        (Some(outer), Some(inner)) => {
            // Frameworks put a server's name in front of its tools'.
            let prefix = outer.tool.strip_suffix(&inner.tool);
            prefix.is_some_and(|prefix| prefix.is_empty() || inner.mcp && !prefix.ends_with(char::is_alphanumeric))
        }
        _ => false,
    };
    above.iter().enumerate().map(|(inner, outer)| outer.filter(|&outer| wraps(outer, inner))).collect()
}

/// An MCP library that cannot see the framework's span puts its own elsewhere, often in a new trace. Such a span
/// belongs to the call of that tool which was running when it began.
fn join_strays(found: Vec<(&Node, Call)>) -> Vec<Call> {
    let mut calls: Vec<Call> = Vec::with_capacity(found.len());
    let mut running: HashMap<String, VecDeque<usize>> = HashMap::new();
    for (node, mut call) in found {
        let hosts = running.entry(call.tool.clone()).or_default();
        while hosts.pop_front_if(|host| calls[*host].source.end_ns <= call.source.start_ns).is_some() {}
        if let Some(host) = hosts.pop_front_if(|_| node.reading.mcp) {
            calls[host].descendants.push(call.source.span_id.clone());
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
