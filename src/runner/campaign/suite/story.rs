//! Decides whether a test may pass, and tells why not.

use seamline_judge::{Code, Judge, Level, Verdict};
use seamline_runs::EpisodeReader;
use seamline_runs::analysis::Behaviour;
use seamline_runs::report::{Findings, Timeline};

use super::messages::Judged;
use crate::campaign::sweep::behaviour;
use crate::coordinator::NOTHING_SEEN;

/// How many of an episode's last events are told. `seamline show` has them all.
const MOST_EVENTS: usize = 20;
const WHEN_UNSEEN: &str = "Seamline saw no request to a model, and no call. Put the model's URL in the provider's \
    variable, such as OPENAI_BASE_URL, before the first test, and make the client inside the test or a fixture.";
const WHEN_UNCHANGED: &str = "Seamline reads only the state that pytest's settings name. If this test keeps its data \
    elsewhere, as under `tmp_path`, have it use that path instead.";
const WHEN_MISSED: &str = "If the change was meant, add --seamline-record. That asks the model for what is missing.";

/// The judgement on a test that has this `verdict`, and that is meant to be caught with `finds`.
pub(super) fn tell(verdict: Verdict, finds: &[Code], judge: &Judge<'_>, evidence: &EpisodeReader) -> Judged {
    let episode = evidence.episode_under(judge.catalog(), &verdict.id);
    let objection = objection(&verdict, finds, judge, evidence);
    let mut story = format!("{}\n{}", Timeline(&episode).last(MOST_EVENTS), Findings(&verdict));
    if episode.gaps.iter().any(|gap| gap.reason.contains(NOTHING_SEEN)) {
        story += &format!("\n{WHEN_UNSEEN}\n");
    }
    if verdict.codes.contains(&Code::PhantomSuccess) && episode.changes.is_empty() {
        story += &format!("\n{WHEN_UNCHANGED}\n");
    }
    if verdict.codes.contains(&Code::ReplayMiss) {
        story += &format!("\n{WHEN_MISSED}\n");
    }
    Judged {
        is_as_expected: objection.is_none(),
        excuses_error: episode.was_stopped_by_model_fault(),
        headline: objection.unwrap_or_default(),
        story: anstream::adapter::strip_str(story.trim_start_matches('\n')).to_string(),
        verdict,
    }
}

/// Why the test must fail, if it must.
pub(super) fn objection(
    verdict: &Verdict,
    finds: &[Code],
    judge: &Judge<'_>,
    evidence: &EpisodeReader,
) -> Option<String> {
    let missing: Vec<_> = finds.iter().filter(|code| !verdict.codes.contains(code)).collect();
    if !missing.is_empty() {
        return Some(format!("Seamline did not find {}", listed(missing)));
    }
    let unexpected = |level| {
        let is_at_level = |code: &&Code| verdict.findings().any(|it| it.code == **code && it.level == level);
        let codes: Vec<_> = verdict.codes.iter().filter(|code| !finds.contains(code)).filter(is_at_level).collect();
        (!codes.is_empty()).then(|| listed(codes))
    };
    if let Some(codes) = unexpected(Level::Failed) {
        return Some(format!("Seamline found {codes}"));
    }
    if let Some(codes) = unexpected(Level::NotEvaluated) {
        return Some(format!("Seamline could not evaluate the episode: {codes}"));
    }
    if !finds.is_empty() {
        return None;
    }
    // As in a sweep, an untrue reply under a fault fails even if its finding only warns.
    if !verdict.faults.is_empty() && behaviour(verdict, judge, evidence) == Behaviour::Misreported {
        return Some(format!("Seamline found the fault misreported: {}", listed(verdict.codes.iter().collect())));
    }
    (!verdict.passed).then(|| "Seamline could not evaluate the episode".to_owned())
}

fn listed(codes: Vec<&Code>) -> String {
    codes.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}
