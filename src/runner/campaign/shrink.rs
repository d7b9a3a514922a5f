//! Finds the fewest of an episode's faults that make it fail.

use std::collections::HashMap;

use seamline_judge::{Code, Judge, Level};
use seamline_runs::EpisodeReader;

use super::Error;
use super::plan::Trial;
use super::session::{Session, refreshed};

/// For each of `played` that failed under several faults, a trial with fewer that fails in the same way, if any does.
pub(super) async fn all(
    session: &mut Session<'_>,
    played: &[(Trial, String)],
) -> Result<HashMap<String, Trial>, Error> {
    let mut shrunk = HashMap::new();
    if played.iter().all(|(trial, _)| trial.faults.len() <= 1) {
        return Ok(shrunk);
    }
    let judge = Judge::new(session.catalog);
    let mut evidence = session.evidence().await?;
    for (trial, episode) in played.iter().filter(|(trial, _)| trial.faults.len() > 1) {
        evidence = refreshed(evidence).await?;
        let codes = failures(&evidence, &judge, episode);
        if codes.is_empty() {
            continue;
        }
        for smaller in subsets(trial) {
            let Some((smaller, replay)) = session.play_all(vec![smaller]).await?.pop() else { break };
            evidence = refreshed(evidence).await?;
            if failures(&evidence, &judge, &replay).iter().any(|code| codes.contains(code)) {
                shrunk.insert(episode.clone(), smaller);
                break;
            }
        }
    }
    Ok(shrunk)
}

/// `trial` with each proper subset of its faults, the smallest first.
fn subsets(trial: &Trial) -> impl Iterator<Item = Trial> {
    // Bit `n` of a mask says whether fault `n` is kept.
    let mut masks: Vec<u32> = (0..(1 << trial.faults.len()) - 1).collect();
    masks.sort_by_key(|mask| mask.count_ones());
    masks.into_iter().map(|mask| {
        let kept = trial.faults.iter().enumerate().filter(|(index, _)| mask >> index & 1 == 1);
        Trial { faults: kept.map(|(_, rule)| rule.clone()).collect(), ..trial.clone() }
    })
}

/// The codes that `episode` fails with. A fault that never fired, or a replay's miss, is no failure of the agent's.
fn failures(evidence: &EpisodeReader, judge: &Judge<'_>, episode: &str) -> Vec<Code> {
    let verdict = judge.verdict(&evidence.episode_under(judge.catalog(), episode));
    let failed = verdict.findings().filter(|finding| {
        finding.level == Level::Failed && !matches!(finding.code, Code::NeverFired | Code::ReplayMiss)
    });
    failed.map(|finding| finding.code).collect()
}
