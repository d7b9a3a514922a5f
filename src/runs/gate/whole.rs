//! The rule that every gate has: the run must be complete, and its evidence must be intact.

use super::Ruling;
use crate::analysis::{Damage, LoadedRun};

pub(super) fn check(LoadedRun { results, damage, .. }: &LoadedRun) -> Ruling {
    let rule = "the run is whole".to_owned();
    let played = results.judgement.episodes.len();
    match damage {
        Some(changed @ Damage::Changed(_)) => Ruling::met_if(false, rule, changed.to_string()),
        Some(lost @ Damage::Lost(_)) => Ruling::undecided(rule, lost.to_string()),
        None if results.unplayed > 0 => {
            Ruling::short_of(results.unplayed, rule, format!("it was cut short after {played}"))
        }
        None if results.unswept => Ruling::undecided(rule, "a sweep was asked for, and no fault was played".to_owned()),
        None if played == 0 => Ruling::short_of(1, rule, "it has no episode".to_owned()),
        None => Ruling::met_if(true, rule, format!("{played} of {played} episodes played, evidence intact")),
    }
}
