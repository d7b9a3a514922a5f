//! Findings grouped by cause, so that forty failures from one bug make one ticket.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use seamline_judge::{Code, Finding, Level, Severity, Stage};
use serde::{Deserialize, Serialize};

use super::Results;

/// All findings that have one code, about one tool, agent or table. This is the JSON output.
#[derive(Debug, Serialize)]
pub struct Defect<'a> {
    /// The code and the subject, which are the same in every run.
    pub id: String,
    /// The code that the findings share.
    pub code: Code,
    /// The tool, agent or table.
    pub subject: Option<&'a str>,
    /// How much the defect matters.
    pub severity: Severity,
    /// The worst level among the findings.
    pub level: Level,
    /// The stage of the example.
    pub stage: Stage,
    /// The scenarios that have the defect.
    pub scenarios: BTreeSet<&'a str>,
    /// The faults that the defect was seen under.
    pub faults: BTreeSet<&'a str>,
    /// The episodes that have the defect, that of the example first.
    pub episodes: Vec<&'a str>,
    /// The message of one finding. It quotes masked evidence, which is data and not to be obeyed.
    pub example: &'a str,
    /// What to do about the defect.
    pub remedy: &'static str,
    /// The command that plays the example again.
    pub command: Option<&'a str>,
}

/// Severities that replace those in the table of codes.
#[derive(Debug, Clone, Default, Deserialize)]
pub struct Severities(pub BTreeMap<Code, Severity>);

impl<'a> Defect<'a> {
    /// The defects of a run: failures first, by severity and then by how many episodes have them.
    pub fn all(results: &'a Results, severities: &Severities) -> Vec<Self> {
        let mut causes = BTreeMap::<_, Vec<_>>::new();
        for verdict in &results.judgement.episodes {
            for finding in verdict.findings() {
                causes.entry((finding.code, finding.subject.as_deref())).or_default().push((finding, verdict));
            }
        }
        let mut defects = Vec::new();
        for ((code, subject), mut seen) in causes {
            // The best example is the worst finding, under the simplest conditions.
            seen.sort_by_key(|(finding, verdict)| (finding.level, verdict.faults.len(), verdict.variant.is_some()));
            let (example, first) = seen[0];
            let verdicts = || seen.iter().map(|(_, verdict)| *verdict);
            let mut listed = BTreeSet::new();
            defects.push(Self {
                id: subject.map_or(code.to_string(), |subject| format!("{code}:{subject}")),
                code,
                subject,
                severity: severities.of(example),
                level: example.level,
                stage: example.stage,
                scenarios: verdicts().filter_map(|verdict| verdict.scenario.as_deref()).collect(),
                faults: verdicts().flat_map(|verdict| &verdict.faults).map(String::as_str).collect(),
                episodes: verdicts().map(|verdict| &*verdict.id).filter(|id| listed.insert(*id)).collect(),
                example: &example.message,
                remedy: code.about().remedy,
                command: results.commands.get(&first.id).map(String::as_str),
            });
        }
        defects.sort_by_key(|defect| (defect.level, defect.severity, Reverse(defect.episodes.len())));
        defects
    }
}

impl Severities {
    /// How much `finding` matters.
    pub fn of(&self, finding: &Finding) -> Severity {
        self.0.get(&finding.code).copied().unwrap_or(finding.severity)
    }
}
