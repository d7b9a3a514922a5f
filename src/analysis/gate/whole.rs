//! The rule that every gate has: half a run, or one whose evidence was changed, decides nothing.

use std::collections::HashSet;

use super::{Ruling, such_as};
use crate::analysis::Dossier;
use crate::evidence::log::Status;

pub(super) fn check(Dossier { results, evidence, .. }: &Dossier) -> Ruling {
    let (rule, verdicts) = ("the run is whole".to_owned(), &results.judgement.episodes);
    let tampered: Vec<_> = evidence.integrity().filter(|stream| stream.status == Status::Tampered).collect();
    let recorded: HashSet<_> = evidence.ids().into_iter().collect();
    let lost: Vec<_> = verdicts.iter().map(|verdict| &*verdict.id).filter(|id| !recorded.contains(id)).collect();
    if !tampered.is_empty() {
        let streams = such_as(tampered.iter().map(|stream| &stream.stream));
        Ruling::met_if(false, rule, format!("its evidence was changed{streams}; see `seamline log verify`"))
    } else if !lost.is_empty() {
        Ruling::undecided(rule, format!("the evidence of some episodes is gone{}", such_as(lost)))
    } else if results.unplayed > 0 {
        Ruling::short_of(results.unplayed, rule, format!("it was cut short after {}", verdicts.len()))
    } else if verdicts.is_empty() {
        Ruling::short_of(1, rule, "it has no episode".to_owned())
    } else {
        Ruling::met_if(true, rule, format!("{0} of {0} episodes played, evidence intact", verdicts.len()))
    }
}
