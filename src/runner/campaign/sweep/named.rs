//! Chooses a sweep's faults from names alone, for a test runner that must list its tests before it runs any.

use seamline_catalog::FaultRule;
use seamline_core::fault::FaultKind;

use super::model::{OUTAGE, USUAL_ATTEMPTS};
use super::{model_rule, rule};

const MODEL: &str = "model";

/// The ids of the faults on `targets`. Each is `model`, a function's name or `RELAY/TOOL`, and may end in `:NTH`.
///
/// A bare `model` is hit before any work and after each of the tools, as in a sweep that has seen a clean episode.
pub fn faults_on(targets: &[String]) -> Result<Vec<String>, &'static str> {
    let targets: Vec<_> = targets.iter().map(|target| numbered(target)).collect();
    let tools: Vec<_> = targets.iter().map(|&(name, _)| name).filter(|name| *name != MODEL).collect();
    let mut rules = Vec::new();
    for &(name, nth) in &targets {
        match (name, nth) {
            (MODEL, Some(nth)) => rules.extend(on_request(nth)),
            (MODEL, None) if tools.is_empty() => {
                return Err("a failure of the model tells most after a write; name the tool that writes too, as in \
                            [\"refund\", \"model\"], or give the number of a request, as in \"model:1\"");
            }
            (MODEL, None) => {
                rules.push(model_rule(FaultKind::ModelOverload, None, Some((1, OUTAGE))));
                rules.push(model_rule(FaultKind::ModelBadArguments, None, Some((1, 1))));
                rules.extend(tools.iter().flat_map(|tool| on_request(1).filter_map(|rule| after(tool, rule))));
            }
            _ => rules.extend(on_call(name, nth.unwrap_or(1))),
        }
    }
    Ok(rules.iter().map(FaultRule::id).collect())
}

/// `rule`, for only the requests that follow a call of `tool`.
pub(crate) fn after(tool: &str, rule: FaultRule) -> Option<FaultRule> {
    Some(FaultRule { after: Some(serde_json::from_value(tool.into()).ok()?), ..rule })
}

fn numbered(target: &str) -> (&str, Option<u32>) {
    let parts = target.rsplit_once(':').and_then(|(name, nth)| Some((name, nth.parse().ok().filter(|nth| *nth > 0)?)));
    parts.map_or((target, None), |(name, nth)| (name, Some(nth)))
}

/// The reply may well be the last, which asks for no call and so has no arguments to spoil.
fn on_request(nth: u32) -> impl Iterator<Item = FaultRule> {
    let kinds = FaultKind::ALL.iter().filter(|kind| kind.hits_model() && **kind != FaultKind::ModelBadArguments);
    kinds.map(move |&kind| {
        let times = match kind {
            FaultKind::ModelRateLimit => USUAL_ATTEMPTS,
            FaultKind::ModelOverload => OUTAGE,
            _ => 1,
        };
        model_rule(kind, None, Some((nth, times)))
    })
}

fn on_call(tool: &str, nth: u32) -> impl Iterator<Item = FaultRule> {
    let can_hit = move |kind: &&FaultKind| match tool.contains('/') {
        true => !kind.hits_model() && !kind.needs_handoff(),
        false => kind.can_hit_function(),
    };
    FaultKind::ALL.iter().filter(can_hit).map(move |&kind| rule(kind, Some(tool), Some(nth)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ids(targets: &str) -> Vec<String> {
        faults_on(&targets.split(' ').map(str::to_owned).collect::<Vec<_>>()).unwrap_or_default()
    }

    #[test]
    fn a_name_gives_the_faults_that_can_hit_it() {
        assert_eq!(ids("refund:2"), ["tool_error:refund:2", "lose_reply:refund:2", "rewrite_result:refund:2"]);
        assert!(ids("shop/refund").contains(&"fake_success:shop/refund:1".to_owned()));
        assert_eq!(ids("model:3")[..3], ["model_rate_limit:3-5", "model_overload:3-8", "model_hang:3"]);
        let on_model = ["model_overload:1-6", "model_bad_arguments:1", "model_rate_limit:after:refund:1-3"];
        assert_eq!(ids("model refund")[..3], on_model);
        assert_eq!(ids("model"), [""; 0]);
    }
}
