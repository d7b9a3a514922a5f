//! Reads an episode's spans into the agent's account of it: calls, requests to models, handoffs and what was said.

use std::collections::HashSet;

use super::calls::{self, SpanCall};
use super::dialect::{Role, Usage};
use super::span::{Span, SpanRef};
use super::tree::{self, Node};

/// What the agent's telemetry says happened. Lists are in order of start, whatever order the spans arrived in.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Account {
    /// The tools that it ran.
    pub calls: Vec<SpanCall>,
    /// The requests that it made to models.
    pub model_calls: Vec<ModelCall>,
    /// The work that one agent gave another.
    pub handoffs: Vec<SpanCall>,
    /// The user's first prompt.
    pub input: Option<Said>,
    /// The last of `answers`.
    pub answer: Option<Said>,
    /// The answer of each root span that has one, which is usually a turn, in the order they were given.
    pub answers: Vec<Said>,
    /// The first `seamline.intent` attribute.
    pub intent: Option<Said>,
}

/// One request to a model. Summing these counts no token twice.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ModelCall {
    /// The model that answered, or else the one asked for.
    pub model: Option<String>,
    /// The tokens of the prompt. `None` if no span counted them.
    pub input_tokens: Option<u64>,
    /// The tokens of the answer. `None` if no span counted them.
    pub output_tokens: Option<u64>,
    /// The innermost span of the request.
    pub span: SpanRef,
}

/// Text from a span.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Said {
    /// The words.
    pub text: String,
    /// The span that holds them.
    pub span: SpanRef,
}

impl Said {
    fn new(node: &Node, text: &str) -> Self {
        Self { text: text.to_owned(), span: node.span_ref() }
    }
}

impl Account {
    /// Reads all the spans of one episode: in any order, of any traces, with duplicates or missing parents.
    pub fn read(spans: Vec<Span>) -> Self {
        let nodes = tree::arrange(spans);
        // What is said inside a tool is said to the agent, and not by or to the user.
        let tools = tree::nearest(&nodes, |node| node.is(Role::Tool));
        let faces_user: Vec<_> =
            nodes.iter().zip(tools).map(|(node, tool)| tool.is_none() && !node.is(Role::Tool)).collect();
        let mut prompted = nodes.iter().zip(&faces_user).filter(|(_, faces_user)| **faces_user).map(|(node, _)| node);

        let answers = answers(&nodes, &faces_user);
        Self {
            calls: calls::read(&nodes),
            model_calls: model_calls(&nodes),
            handoffs: handoffs(&nodes),
            input: prompted.find_map(|node| Some(Said::new(node, node.reading.prompt.as_deref()?))),
            answer: answers.last().cloned(),
            answers,
            intent: nodes.iter().find_map(|node| Some(Said::new(node, node.span.intent()?))),
        }
    }
}

/// A reply that a span passes up to its parent.
#[derive(Clone, Copy)]
struct PassedUp<'a> {
    /// The span that holds the reply, which may be far below the one that passes it up.
    holder: &'a Node,
    text: &'a str,
    /// When the span that passes it up ended.
    end_ns: u64,
}

/// The answer of each root span, in the order that they ended.
///
/// A span's answer is its own reply, or else the answer of the child that ended last.
fn answers(nodes: &[Node], faces_user: &[bool]) -> Vec<Said> {
    let mut from_children: Vec<Option<PassedUp<'_>>> = vec![None; nodes.len()];
    let mut of_roots = Vec::new();
    // Going backwards meets every child before its parent.
    for (place, node) in nodes.iter().enumerate().rev() {
        if !faces_user[place] {
            continue;
        }
        let end_ns = node.span.end_ns;
        let answer = match (&node.reading.reply, from_children[place]) {
            (Some(text), _) => PassedUp { holder: node, text, end_ns },
            (None, Some(of_child)) => PassedUp { end_ns, ..of_child },
            (None, None) => continue,
        };
        let Some(parent) = node.parent else {
            of_roots.push(answer);
            continue;
        };
        if from_children[parent].is_none_or(|latest| end_ns > latest.end_ns) {
            from_children[parent] = Some(answer);
        }
    }
    of_roots.reverse();
    of_roots.sort_by_key(|answer| answer.end_ns);
    of_roots.into_iter().map(|answer| Said::new(answer.holder, answer.text)).collect()
}

/// Only the innermost model spans are requests. One around them repeats or sums their usage.
fn model_calls(nodes: &[Node]) -> Vec<ModelCall> {
    let above = tree::nearest(nodes, |node| node.is(Role::Model) || node.is(Role::Tool) || node.is(Role::Agent));
    let models = || nodes.iter().enumerate().filter(|(_, node)| node.is(Role::Model));
    let mut models_inside = vec![0_usize; nodes.len()];
    for outer in models().filter_map(|(place, _)| above[place]) {
        models_inside[outer] += 1;
    }

    let mut usages = vec![Usage::default(); nodes.len()];
    let mut calls = Vec::new();
    for (place, node) in models() {
        // A span that wraps just this one may hold figures that this one lacks.
        let sole_wrapper = above[place].filter(|&outer| models_inside[outer] == 1);
        let usage = node.reading.usage.clone().or(sole_wrapper.map(|outer| usages[outer].clone()).unwrap_or_default());
        if models_inside[place] == 0 {
            let Usage { model, input_tokens, output_tokens } = usage;
            calls.push(ModelCall { model, input_tokens, output_tokens, span: node.span_ref() });
        } else {
            usages[place] = usage;
        }
    }
    calls.sort_by_key(|call| call.span.start_ns);
    calls
}

/// The handoffs: each transfer that a span announces, and each agent that runs inside another.
///
/// An announced transfer and the span of the agent that then takes over are one handoff.
fn handoffs(nodes: &[Node]) -> Vec<SpanCall> {
    let agents = tree::nearest(nodes, |node| node.is(Role::Agent) && node.reading.name.is_some());
    let mut by_start: Vec<_> = nodes.iter().zip(agents).collect();
    by_start.sort_by_key(|(node, _)| node.span.start_ns);

    let mut handoffs = Vec::new();
    let mut announced = HashSet::new();
    for (node, agent) in by_start {
        let Some(to) = &node.reading.name else { continue };
        let within = agent.and_then(|agent| nodes[agent].reading.name.as_ref());
        let from = if node.is(Role::Handoff) {
            announced.insert(to);
            within.or(node.reading.from.as_ref())
        } else if node.is(Role::Agent) && !announced.remove(to) && within.is_some_and(|from| from != to) {
            within
        } else {
            continue;
        };
        handoffs.push(SpanCall::handoff(node, from.cloned(), to.clone()));
    }
    handoffs
}
