//! An episode as the judge sees it, for `log episodes`.

use seamline_core::json::Json;
use seamline_core::record::{ChangeKind, Identity, Injected, Origin, Outcome, Refusal};
use seamline_judge::episode::{Args, Call, CallKind, Change, Episode};
use serde::Serialize;

/// One line of `log episodes`.
#[derive(Serialize)]
pub struct EpisodeLine<'a> {
    id: &'a str,
    scenario: Option<&'a str>,
    /// The first thing that the agent was given.
    input: Option<&'a Json>,
    calls: Vec<CallLine<'a>>,
    handoffs: Vec<CallLine<'a>>,
    changes: Vec<ChangeLine<'a>>,
    /// The last thing that the agent said.
    output: Option<&'a Json>,
    /// Where the evidence falls short.
    gaps: Vec<&'a str>,
}

#[derive(Serialize)]
struct CallLine<'a> {
    source: &'a str,
    origin: Origin,
    #[serde(flatten)]
    target: Target<'a>,
    /// The name of its action, where a function or the catalog gives it another.
    #[serde(skip_serializing_if = "Option::is_none")]
    action: Option<&'a str>,
    args: Option<&'a Json>,
    outcome: Outcome,
    #[serde(skip_serializing_if = "Option::is_none")]
    seen: Option<Outcome>,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fault: Option<&'a Injected>,
    #[serde(skip_serializing_if = "Option::is_none")]
    refused: Option<&'a Refusal>,
    #[serde(skip_serializing_if = "Option::is_none")]
    identity: Option<&'a Identity>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Target<'a> {
    Tool { tool: &'a str },
    Agent { from: Option<&'a str>, agent: &'a str, state: Option<&'a str> },
}

#[derive(Serialize)]
struct ChangeLine<'a> {
    source: &'a str,
    table: &'a str,
    op: ChangeKind,
    before: Option<&'a Json>,
    after: Option<&'a Json>,
}

impl<'a> From<&'a Episode> for EpisodeLine<'a> {
    fn from(episode: &'a Episode) -> Self {
        let calls =
            |handoffs| episode.calls.iter().filter(|call| call.is_handoff() == handoffs).map(Into::into).collect();
        Self {
            id: &episode.id,
            scenario: episode.begin.scenario.as_deref(),
            input: episode.inputs.first().map(|input| &input.content),
            calls: calls(false),
            handoffs: calls(true),
            changes: episode.changes.iter().map(Into::into).collect(),
            output: episode.outputs.last().map(|output| &output.content),
            gaps: episode.gaps.iter().map(|gap| &*gap.reason).collect(),
        }
    }
}

impl<'a> From<&'a Call> for CallLine<'a> {
    fn from(call: &'a Call) -> Self {
        Self {
            source: &call.at.source.name,
            origin: call.at.source.origin,
            target: match &call.kind {
                CallKind::Handoff { from } => {
                    Target::Agent { from: from.as_deref(), agent: &call.tool, state: call.state.as_deref() }
                }
                _ => Target::Tool { tool: &call.tool },
            },
            action: Some(call.name()).filter(|name| *name != call.tool),
            args: if let Args::Lone(value) = &call.args { Some(value) } else { call.args() },
            outcome: call.outcome,
            seen: if call.seen == call.outcome { None } else { Some(call.seen) },
            result: call.result.as_ref().map(|result| result.content().clone()),
            error: call.error.as_deref(),
            fault: call.fault.as_ref(),
            refused: call.refused.as_ref(),
            identity: call.identity.as_ref(),
        }
    }
}

impl<'a> From<&'a Change> for ChangeLine<'a> {
    fn from(Change { at, table, op, before, after, .. }: &'a Change) -> Self {
        Self { source: &at.source.name, table, op: *op, before: before.as_ref(), after: after.as_ref() }
    }
}
