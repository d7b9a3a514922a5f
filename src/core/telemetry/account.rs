//! An episode as its spans tell it.

use std::collections::HashSet;

use super::calls::{self, SpanCall};
use super::dialect::{Role, Usage};
use super::span::{Span, SpanRef};
use super::tree::{self, Node};

/// What the agent's telemetry says happened. Lists are in order of start, and no order of arrival changes them.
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
    /// `None` if no span counted them.
    pub input_tokens: Option<u64>,
    /// Likewise.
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

impl Account {
    /// Reads all the spans of one episode: in any order, of any traces, with duplicates or missing parents.
    pub fn read(spans: Vec<Span>) -> Self {
        let nodes = tree::grow(spans);
        // What is said inside a tool is said to the agent, and not by or to the user.
        let tools = tree::nearest(&nodes, |node| node.is(Role::Tool));
        let spoken: Vec<_> =
            nodes.iter().zip(tools).map(|(node, tool)| tool.is_none() && !node.is(Role::Tool)).collect();
        let said = |node: &Node, text: &str| Said { text: text.to_owned(), span: node.span_ref() };
        let mut prompted = nodes.iter().zip(&spoken).filter(|(_, spoken)| **spoken).map(|(node, _)| node);

        let answers: Vec<_> = answers(&nodes, &spoken).into_iter().map(|(node, text)| said(node, text)).collect();
        Self {
            calls: calls::read(&nodes),
            model_calls: model_calls(&nodes),
            handoffs: handoffs(&nodes),
            input: prompted.find_map(|node| Some(said(node, node.reading.prompt.as_deref()?))),
            answer: answers.last().cloned(),
            answers,
            intent: nodes.iter().find_map(|node| Some(said(node, node.span.intent()?))),
        }
    }
}

/// A span's answer is its own reply, or else the answer of the child that ended last.
fn answers<'a>(nodes: &'a [Node], spoken: &[bool]) -> Vec<(&'a Node, &'a str)> {
    let mut from_children: Vec<Option<(u64, (&Node, &str))>> = vec![None; nodes.len()];
    let mut of_roots = Vec::new();
    for (place, node) in nodes.iter().enumerate().rev().filter(|(place, _)| spoken[*place]) {
        let own = node.reading.reply.as_deref().map(|reply| (node, reply));
        let Some(answer) = own.or(from_children[place].map(|(_, answer)| answer)) else { continue };
        let end = node.span.end_ns;
        match node.parent {
            None => of_roots.push((end, answer)),
            Some(parent) if from_children[parent].is_none_or(|(latest, _)| end > latest) => {
                from_children[parent] = Some((end, answer));
            }
            Some(_) => {}
        }
    }
    of_roots.reverse();
    of_roots.sort_by_key(|(end, _)| *end);
    of_roots.into_iter().map(|(_, answer)| answer).collect()
}

/// Only the innermost model spans are requests. One around them repeats or sums their usage.
fn model_calls(nodes: &[Node]) -> Vec<ModelCall> {
    let above = tree::nearest(nodes, |node| node.is(Role::Model) || node.is(Role::Tool) || node.is(Role::Agent));
    let models = || nodes.iter().enumerate().filter(|(_, node)| node.is(Role::Model));
    let mut inside = vec![0_usize; nodes.len()];
    for outer in models().filter_map(|(place, _)| above[place]) {
        inside[outer] += 1;
    }

    let mut usages = vec![Usage::default(); nodes.len()];
    let mut calls = Vec::new();
    for (place, node) in models() {
        let sole_wrapper = above[place].filter(|&outer| inside[outer] == 1);
        let usage = node.reading.usage.clone().or(sole_wrapper.map(|outer| usages[outer].clone()).unwrap_or_default());
        if inside[place] == 0 {
            let Usage { model, input_tokens, output_tokens } = usage;
            calls.push(ModelCall { model, input_tokens, output_tokens, span: node.span_ref() });
        } else {
            usages[place] = usage;
        }
    }
    calls.sort_by_key(|call| call.span.start_ns);
    calls
}

/// A transfer that a span announces, or an agent that runs inside another.
fn handoffs(nodes: &[Node]) -> Vec<SpanCall> {
    let agents = tree::nearest(nodes, |node| node.is(Role::Agent) && node.reading.name.is_some());
    let mut by_start: Vec<_> = nodes.iter().zip(agents).collect();
    by_start.sort_by_key(|(node, _)| node.span.start_ns);

    let (mut handoffs, mut announced) = (Vec::new(), HashSet::new());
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
