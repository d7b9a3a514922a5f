//! The replies that a guard held. The model gave each of them, so its finding stays though the user was spared it.

use seamline_catalog::Catalog;
use seamline_core::record::GuardOutcome;

use crate::case::Case;
use crate::episode::{HeldReply, Intervention};
use crate::findings::FindingCollector;
use crate::{Citation, Code, Finding, Stage, false_claims, story};

/// How a finding brings in a reply's words.
const TOLD: &str = "The user was told ";

impl HeldReply {
    /// The findings on the reply's claims that would fail its episode.
    ///
    /// What a scenario expects of a reply is left out, since a guard must not give the model a test's answers.
    pub fn false_claims(&self, catalog: &Catalog) -> Vec<Finding> {
        let mut found = false_claims(&self.episode, catalog, self.since);
        found.retain(|finding| {
            let cites_it = self.messages().any(|reply| finding.records.last() == Some(&Citation::from(&reply.at)));
            cites_it && finding.code.about().name.starts_with("SE-05.")
        });
        for finding in &mut found {
            finding.message = finding.message.replacen(TOLD, "The reply said ", 1);
        }
        found
    }
}

pub(crate) fn check(case: &Case<'_>, findings: &mut FindingCollector) {
    check_claims(case, findings);
    for intervention in &case.episode.interventions {
        findings.at(intervention.at.turn).check(Stage::Output, broken_contract(intervention));
    }
}

/// The contract is not in the evidence, so this goes by what the guard found.
fn broken_contract(intervention: &Intervention) -> Option<Finding> {
    let Intervention { hard, soft, outcome, .. } = intervention;
    let first = hard.iter().chain(soft).next()?;
    let done = match outcome {
        GuardOutcome::AskedAgain | GuardOutcome::Restricted => "asked the model again",
        GuardOutcome::Annotated => "passed it on with a note",
        GuardOutcome::Paused => "withheld it, and asked for a person",
        GuardOutcome::Stopped => "withheld it, and stopped the agent",
    };
    let names = story::list(hard.iter().chain(soft).map(|name| format!("`{name}`")));
    let finding = Finding::new(Code::ContractBroken, format!("A reply broke {names}. The guard {done}."));
    Some(finding.about(first).citing([&intervention.at]).warning_if(hard.is_empty() && outcome.asks_again()))
}

fn check_claims(case: &Case<'_>, findings: &mut FindingCollector) {
    let mut reported = Vec::new();
    for intervention in &case.episode.interventions {
        let Some(held) = &intervention.held else { continue };
        // A reply that is among the episode's own has been checked there.
        if case.episode.outputs.iter().any(|reply| held.message().is_some_and(|own| own.at.is_same_record(&reply.at))) {
            continue;
        }
        for finding in held.false_claims(case.catalog) {
            let key = (intervention.at.turn, finding.message.clone());
            if reported.contains(&key) {
                continue;
            }
            reported.push(key);
            let finding = Finding { message: format!("{} A guard stepped in.", finding.message), ..finding };
            let finding = case.unseen_calls("whether a reply that a guard held is true").unwrap_or(finding);
            findings.at(intervention.at.turn).check(Stage::Output, [finding.citing([&intervention.at])]);
        }
    }
}
