//! Chooses the faults that a sweep tries on calls.

use std::collections::{BTreeMap, BTreeSet};

use seamline_catalog::FaultRule;
use seamline_core::fault::FaultKind;
use seamline_core::record::{Origin, Outcome};
use seamline_judge::episode::{Call, CallKind, Episode};

use super::{Target, rule};

/// How many calls of one tool are swept. Further calls are a loop, which would cost more and show nothing new.
const MAX_CALLS_OF_A_TOOL: u32 = 10;

/// A fault for each call that a relay saw in `episode`, of each kind that can hit that call.
///
/// A function that does its work through a relay is hit there, where a fault can be any that the real thing has.
pub(super) fn faults(episode: &Episode) -> Vec<(FaultRule, Target)> {
    let calls: Vec<_> = episode.calls.iter().filter(|call| is_relayed(call) || is_function(call)).collect();
    let tools_and_relays: BTreeSet<_> =
        calls.iter().map(|call| (call.tool.to_lowercase(), &call.at.source.name)).collect();
    let mut counts = BTreeMap::new();
    let mut faults = Vec::new();
    for call in calls {
        let mut relays = tools_and_relays.iter().filter(|(tool, _)| *tool == call.tool.to_lowercase());
        // A name that several relays see is written `relay/tool`, so that only one of them injects the fault.
        let is_ambiguous = relays.nth(1).is_some();
        let tool = if is_ambiguous { format!("{}/{}", call.at.source.name, call.tool) } else { call.tool.clone() };
        let nth = counts.entry(tool.clone()).or_insert(0);
        *nth += 1;
        if *nth > MAX_CALLS_OF_A_TOOL || is_function(call) && episode.calls_inside(call).any(|inner| !inner.is_part()) {
            continue;
        }
        let target = match &call.function {
            Some(function) => Target { name: function.name.clone(), nth: function.nth as u32 },
            None if is_ambiguous && is_relayed(call) => {
                Target { name: format!("{}/{}", call.at.source.name, call.name()), nth: *nth }
            }
            None => Target { name: call.name().to_owned(), nth: *nth },
        };
        for &kind in FaultKind::ALL.iter().filter(|&&kind| can_hit(kind, call)) {
            faults.push((rule(kind, Some(&tool), Some(*nth)), target.clone()));
        }
    }
    faults
}

/// Whether `call` went through a relay to a tool, an API or another agent.
pub(super) fn is_relayed(call: &Call) -> bool {
    call.at.source.origin == Origin::Wire && call.kind != CallKind::Request
}

/// Whether a model asked the agent to make `call`. A tool that the provider runs is beyond any fault.
pub(super) fn is_function(call: &Call) -> bool {
    call.at.source.origin == Origin::Model && call.kind != CallKind::Tool { remote: true }
}

fn can_hit(kind: FaultKind, call: &Call) -> bool {
    match kind {
        _ if kind.hits_model() => false,
        // A fault on a function changes the result that the model is told, so there must be one.
        _ if is_function(call) && !(kind.can_hit_function() && call.closed_at.is_some()) => false,
        _ if kind.rewrites_result() => can_be_rewritten(call),
        _ if kind.needs_handoff() => matches!(call.kind, CallKind::Handoff { .. }),
        _ => true,
    }
}

/// A relay can rewrite only a reply that it holds whole, and that is a success or an MCP tool's own error.
fn can_be_rewritten(call: &Call) -> bool {
    let is_tool_error = call.outcome == Outcome::ToolError && matches!(call.kind, CallKind::Tool { .. });
    let has_success_status = call.status.is_none_or(|status| status < 300);
    (call.outcome == Outcome::Ok || is_tool_error) && !call.result_lost && has_success_status
}
