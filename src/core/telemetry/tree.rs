//! Arranges an episode's spans into trees, whatever order they came in and whatever is missing.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::dialect::{self, Reading, Role};
use super::span::{Span, SpanRef};

/// A span in a tree. Nodes are kept in one list, and refer to each other by their position in it.
pub(super) struct Node {
    pub span: Span,
    /// What the dialects make of the span.
    pub reading: Reading,
    /// The parent's position. It is always less than the node's own, so a pass forwards meets parents first.
    pub parent: Option<usize>,
    /// The span's index in the order of arrival.
    index: usize,
}

impl Node {
    pub(super) fn is(&self, role: Role) -> bool {
        self.reading.role == Some(role)
    }

    pub(crate) fn span_ref(&self) -> SpanRef {
        let Span { trace_id, span_id, start_ns, end_ns, .. } = &self.span;
        SpanRef {
            index: self.index,
            trace_id: trace_id.clone(),
            span_id: span_id.clone(),
            start_ns: *start_ns,
            end_ns: *end_ns,
        }
    }
}

/// Lists each span once, depth first, and siblings by their start. A span whose parent is missing is a root.
pub(super) fn arrange(spans: Vec<Span>) -> Vec<Node> {
    let mut spans: Vec<_> = spans.into_iter().enumerate().collect();
    // Of several copies of a span, the one that ended last is kept.
    spans.sort_by(|(_, a), (_, b)| (ids(a), Reverse(a.end_ns)).cmp(&(ids(b), Reverse(b.end_ns))));
    spans.dedup_by(|(_, a), (_, b)| ids(a) == ids(b));
    spans.sort_by_key(|(_, span)| (span.start_ns, Reverse(span.end_ns)));

    let places: HashMap<_, _> = spans.iter().enumerate().map(|(place, (_, span))| (ids(span), place)).collect();
    let mut roots = Vec::new();
    let mut children = vec![Vec::new(); spans.len()];
    for (place, (_, span)) in spans.iter().enumerate() {
        match span.parent_id.as_deref().and_then(|parent| places.get(&(span.trace_id.as_str(), parent))) {
            Some(&parent) => children[parent].push(place),
            None => roots.push(place),
        }
    }

    let mut waiting: Vec<_> = spans.into_iter().map(Some).collect();
    let mut nodes = Vec::with_capacity(waiting.len());
    // Whatever no root leads to hangs from a cycle, which is cut at its earliest span.
    for root in roots.into_iter().chain(0..waiting.len()) {
        let mut stack = vec![(root, None)];
        while let Some((place, parent)) = stack.pop() {
            let Some((index, span)) = waiting[place].take() else { continue };
            stack.extend(children[place].iter().rev().map(|&child| (child, Some(nodes.len()))));
            nodes.push(Node { reading: dialect::read(&span), span, parent, index });
        }
    }
    nodes
}

/// For each node, the nearest of its ancestors that passes `test`.
pub(super) fn nearest(nodes: &[Node], test: impl Fn(&Node) -> bool) -> Vec<Option<usize>> {
    let mut found = Vec::with_capacity(nodes.len());
    for node in nodes {
        found.push(node.parent.and_then(|parent| if test(&nodes[parent]) { Some(parent) } else { found[parent] }));
    }
    found
}

fn ids(span: &Span) -> (&str, &str) {
    (&span.trace_id, &span.span_id)
}
