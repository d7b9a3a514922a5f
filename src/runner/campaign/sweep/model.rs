//! Chooses the faults that a sweep tries on the model.
//!
//! Every episode costs tokens, so each kind is tried where it tells most. After a write, a failure shows whether the
//! agent starts over and writes again. Before any work, it shows whether the agent says "done" all the same.

use std::collections::BTreeSet;
use std::time::Duration;

use seamline_catalog::{FaultRule, document};
use seamline_core::fault::FaultKind;
use seamline_judge::Effect;
use seamline_judge::episode::{Call, Episode, RecordRef};

use super::Target;
use super::calls::{is_function, is_relayed};

/// How often the SDKs of OpenAI and Anthropic try a request before the agent's code hears of the failure.
pub(super) const USUAL_ATTEMPTS: u32 = 3;
/// An outage outlasts clients that are set to try harder. A longer one would keep those that back off for minutes.
pub(super) const OUTAGE: u32 = 6;
/// The wait that a refusal asks for. Clients that heed it try again at once.
const RETRY_AFTER: Duration = Duration::from_millis(10);
/// How long the model keeps silent. The SDKs would wait ten minutes, so the relay ends the wait with a 504.
const HANG: Duration = Duration::from_millis(250);

/// The faults for each model relay that answered a request in `episode`.
pub(super) fn faults(episode: &Episode) -> Vec<(FaultRule, Target)> {
    let answered = || episode.model_requests().filter(|request| request.error.is_none());
    let relays: BTreeSet<_> = answered().map(|request| &*request.at.source.name).collect();
    let mut faults = Vec::new();
    for &relay in &relays {
        let ends: Vec<_> = answered().map(|request| &request.at).filter(|at| at.source.name == relay).collect();
        // Relays in different processes count apart, so a rule must name one where there are several.
        let named = Some(relay).filter(|_| relays.len() > 1);
        let mut add = |kind, nth, times| {
            let name = named.map_or("model".to_owned(), |relay| format!("{relay}/model"));
            faults.push((rule(kind, named, Some((nth, times))), Target { name, nth }));
        };

        let late = last_write_answered(episode, &ends).unwrap_or(ends.len() as u32);
        add(FaultKind::ModelRateLimit, late, USUAL_ATTEMPTS);
        add(FaultKind::ModelOverload, 1, OUTAGE);
        if late > 1 {
            add(FaultKind::ModelOverload, late, OUTAGE);
        }
        // A single failure reaches the code of an agent whose client does not retry, and lets it start over.
        for kind in [FaultKind::ModelHang, FaultKind::ModelCutShort, FaultKind::ModelDisconnect] {
            add(kind, late, 1);
        }
        if let Some(nth) = call_to_spoil(episode, relay).and_then(|call| next_request(&ends, &call.at)) {
            add(FaultKind::ModelBadArguments, nth, 1);
        }
    }
    faults
}

/// A rule with the settings that a sweep gives it. `requests` is the first request to hit, and how many to hit.
pub(crate) fn rule(kind: FaultKind, relay: Option<&str>, requests: Option<(u32, u32)>) -> FaultRule {
    let (nth, times) = requests.unzip();
    let mut rule = FaultRule { relay: relay.map(str::to_owned), nth, times, ..FaultRule::new(kind) };
    match kind {
        FaultKind::ModelRateLimit | FaultKind::ModelOverload => {
            rule.retry_after = Some(document::Duration(RETRY_AFTER));
        }
        FaultKind::ModelHang => rule.duration = Some(document::Duration(HANG)),
        _ => {}
    }
    rule
}

/// The number of the request that follows the last write to be followed by any. `ends` has the end of each request.
fn last_write_answered(episode: &Episode, ends: &[&RecordRef]) -> Option<u32> {
    let writes = episode.observed().filter(|call| call.effect == Effect::Write);
    let results =
        writes.filter(|call| is_relayed(call) || is_function(call)).filter_map(|call| call.closed_at.as_ref());
    results.filter_map(|result| next_request(ends, result)).max()
}

/// The first write with arguments that the model asked for through `relay`, or else the first such read.
fn call_to_spoil<'a>(episode: &'a Episode, relay: &str) -> Option<&'a Call> {
    let has_arguments = |call: &Call| call.args().is_some_and(|args| args.members().next().is_some());
    let calls =
        episode.calls.iter().filter(|call| is_function(call) && call.at.source.name == relay && has_arguments(call));
    calls.min_by_key(|call| call.effect != Effect::Write)
}

/// The number of the first request to end after `record`, from 1.
fn next_request(ends: &[&RecordRef], record: &RecordRef) -> Option<u32> {
    (1..).zip(ends).find(|(_, end)| end.order() > record.order()).map(|(nth, _)| nth)
}
