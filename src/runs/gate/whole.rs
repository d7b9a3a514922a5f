//! The rule that every gate has: the run must be complete, and its evidence must be intact.

use super::RuleResult;
use crate::analysis::{Damage, LoadedRun};

pub(super) fn check(LoadedRun { results, damage, .. }: &LoadedRun) -> RuleResult {
    let rule = "the run is whole".to_owned();
    let played = results.judgement.episodes.len();
    match damage {
        Some(changed @ Damage::Changed(_)) => RuleResult::met_if(false, rule, changed.to_string()),
        Some(lost @ Damage::Lost(_)) => RuleResult::undecided(rule, lost.to_string()),
        None if results.unplayed > 0 => {
            RuleResult::short_of(results.unplayed, rule, format!("it was cut short after {played}"))
        }
        None if results.unswept => {
            RuleResult::undecided(rule, "a sweep was asked for, and no fault was played".to_owned())
        }
        None if played == 0 => RuleResult::short_of(1, rule, "it has no episode".to_owned()),
        None => RuleResult::met_if(true, rule, format!("{played} of {played} episodes played, evidence intact")),
    }
}
