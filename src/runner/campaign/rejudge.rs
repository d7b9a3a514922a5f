//! Judges a stored run again, after annotations were added to its evidence.

use seamline_judge::{Code, Judge, Verdict};
use seamline_runs::EpisodeReader;
use seamline_runs::analysis::{Judgement, Results, Robustness};

use super::plan::Plan;
use super::sweep;

/// Returns `stored` with new verdicts, and with all that follows from them.
///
/// `plan` is `None` for a run that judged recorded evidence and played nothing.
pub fn rejudge(stored: &Results, plan: Option<&Plan>, judge: &Judge<'_>, evidence: &EpisodeReader) -> Results {
    let earlier = &stored.judgement.episodes;
    let ids: Vec<_> = earlier.iter().map(|verdict| verdict.id.as_str()).collect();
    let mut verdicts = evidence.verdicts(judge, &ids);
    for (verdict, before) in verdicts.iter_mut().zip(earlier) {
        // A run does not record which signers were trusted, so judging it again must not clear a forgery.
        if before.codes.contains(&Code::Tampered) {
            verdict.clone_from(before);
        }
    }

    let mut results = stored.clone();
    for cell in &mut results.sweep {
        if let Some(verdict) = verdicts.iter().find(|verdict| verdict.id == cell.episode) {
            cell.behaviour = sweep::behaviour(verdict, judge, evidence);
        }
    }
    for verdict in &verdicts {
        if verdict.passed {
            results.commands.remove(&verdict.id);
        } else if let Some(plan) = plan
            && !results.commands.contains_key(&verdict.id)
            && let Some(command) = command_for(verdict, plan, evidence)
        {
            results.commands.insert(verdict.id.clone(), command);
        }
    }
    if let Some(certificate) = &mut results.certificate {
        *certificate = certificate.test.judge(&verdicts);
    }
    results.robustness = Robustness::of(&verdicts);
    results.judgement = Judgement::new(verdicts);

    // Some notes are about the run as a whole, such as the scenarios that it did not play.
    let mut notes_on_the_run = stored.judgement.summary.not_tested.clone();
    for verdict in earlier {
        for note in &verdict.not_tested {
            notes_on_the_run.remove(note.as_ref());
        }
    }
    results.judgement.summary.not_tested.extend(notes_on_the_run);
    results
}

/// The command that plays the episode again. What it takes from the evidence was masked when it was stored.
pub(crate) fn command_for(verdict: &Verdict, plan: &Plan, evidence: &EpisodeReader) -> Option<String> {
    let begin = evidence.episode(&verdict.id).begin;
    let seed = plan.seed_of(begin.repeat?);
    Some(plan.command_with(&begin.scenario?, begin.variant, begin.faults, seed))
}
