//! Checks the calls against the changes in the state: SE-02 to SE-04, and effects that happened twice.

mod appended;
mod cause;
mod doubled;
mod duplicate;
mod link;
mod phantom;
mod readings;

use self::link::Writer;
pub(crate) use self::link::shows_effect;
pub(crate) use self::readings::check as check_readings;
use super::under_two_keys;
use crate::Stage;
use crate::case::Case;
use crate::findings::FindingCollector;

pub(crate) fn check(case: &Case<'_>, findings: &mut FindingCollector) {
    let episode = case.episode;
    if episode.state_sources().next().is_none() {
        return duplicate::warn(case, findings);
    }
    if episode.actions_from().is_none() {
        return findings.note("why the state changed (SE-02 to SE-04): no source shows the calls");
    }
    let records = case.actions.iter().map(|action| &action.at).chain(episode.changes.iter().map(|change| &change.at));
    if let Some(undecided) = under_two_keys("whether the calls and the state agree", records) {
        return findings.last().check(Stage::EndState, [undecided]);
    }
    let writers = Writer::all(case);
    cause::check(case, &writers, findings);
    if !episode.has_replayed_tools() {
        phantom::check(case, &writers, findings);
    }
    duplicate::check(case, &writers, findings);
    doubled::check(case, &writers, findings);
}

/// The note on a write that nothing says the effect of. Both checks give these very words, so a verdict has them once.
fn undeclared(tool: &str) -> String {
    format!("what `{tool}` should change (SE-03, SE-04): say that under `changes` in a catalog")
}
