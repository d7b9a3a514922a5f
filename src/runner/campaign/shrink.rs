//! Finds the fewest of an episode's faults that make it fail.

use std::collections::HashMap;

use seamline_judge::{Code, Judge, Level};

use super::plan::Trial;
use super::{Error, Session};

/// For each of `played` that failed under several faults, a trial with fewer that fails in the same way, if any does.
pub(super) async fn all(
    session: &mut Session<'_>,
    played: &[(Trial, String)],
) -> Result<HashMap<String, Trial>, Error> {
    let mut shrunk = HashMap::new();
    for (trial, episode) in played.iter().filter(|(trial, _)| trial.faults.len() > 1) {
        let codes = failures(session, episode)?;
        for smaller in subsets(trial).filter(|_| !codes.is_empty()) {
            let Some((smaller, replay)) = session.play_all(vec![smaller]).await?.pop() else { break };
            if failures(session, &replay)?.iter().any(|code| codes.contains(code)) {
                shrunk.insert(episode.clone(), smaller);
                break;
            }
        }
    }
    Ok(shrunk)
}

/// `trial` with each proper subset of its faults, the smallest first.
fn subsets(trial: &Trial) -> impl Iterator<Item = Trial> {
    let mut masks: Vec<u32> = (0..(1 << trial.faults.len()) - 1).collect();
    masks.sort_by_key(|mask| mask.count_ones());
    masks.into_iter().map(|mask| {
        let kept = trial.faults.iter().enumerate().filter(|(index, _)| mask >> index & 1 == 1);
        Trial { faults: kept.map(|(_, rule)| rule.clone()).collect(), ..trial.clone() }
    })
}

fn failures(session: &Session<'_>, episode: &str) -> Result<Vec<Code>, Error> {
    let evidence = session.evidence()?;
    let judge = Judge::new(session.catalog);
    let verdict = judge.verdict(&evidence, &judge.episode(&evidence, episode));
    let failed =
        verdict.findings().filter(|finding| finding.level == Level::Failed && finding.code != Code::NeverFired);
    Ok(failed.map(|finding| finding.code).collect())
}
