//! Chooses a sweep's faults from a name alone, for a test runner that must list its tests before it runs any.

use seamline_core::fault::FaultKind;

use super::model::{OUTAGE, USUAL_ATTEMPTS};
use super::{model_rule, rule};

/// The ids of the faults on `target`, which is `model`, a function's name or `RELAY/TOOL`, and may end in `:NTH`.
pub fn faults_on(target: &str) -> Vec<String> {
    let numbered = target.rsplit_once(':').and_then(|(name, nth)| Some((name, nth.parse::<u32>().ok()?)));
    let (name, nth) = numbered.filter(|(_, nth)| *nth > 0).unwrap_or((target, 1));
    let kinds = FaultKind::ALL.iter().copied();
    if name == "model" {
        let times = |kind| match kind {
            FaultKind::ModelRateLimit => USUAL_ATTEMPTS,
            FaultKind::ModelOverload => OUTAGE,
            _ => 1,
        };
        // A later reply may well be the last, which asks for no call and so has no arguments to spoil.
        let kinds = kinds.filter(|&kind| kind.hits_model() && (kind != FaultKind::ModelBadArguments || nth == 1));
        return kinds.map(|kind| model_rule(kind, None, Some((nth, times(kind)))).id()).collect();
    }
    let is_relayed = name.contains('/');
    let can_hit = |kind: &FaultKind| match is_relayed {
        true => !kind.hits_model() && !kind.needs_handoff(),
        false => kind.can_hit_function(),
    };
    kinds.filter(can_hit).map(|kind| rule(kind, Some(name), Some(nth)).id()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_gives_the_faults_that_can_hit_it() {
        assert_eq!(faults_on("refund:2"), ["tool_error:refund:2", "lose_reply:refund:2", "rewrite_result:refund:2"]);
        assert!(faults_on("shop/refund").contains(&"fake_success:shop/refund:1".to_owned()));
        assert_eq!(faults_on("model:3")[..3], ["model_rate_limit:3-5", "model_overload:3-8", "model_hang:3"]);
        assert_eq!((faults_on("model").len(), faults_on("model:3").len()), (6, 5));
    }
}
