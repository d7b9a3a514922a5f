//! Rules on how many episodes may have some kind of finding.

use std::collections::BTreeSet;

use seamline_core::record::word;
use seamline_judge::{Finding, Level, Severity, Verdict};
use serde::Deserialize;

use super::{Facts, RuleResult, such_as};
use crate::analysis::CodePattern;

/// At most `max` episodes have any of these codes.
#[derive(Debug, Deserialize)]
pub(super) struct Codes {
    forbid: Vec<CodePattern>,
    #[serde(default)]
    max: usize,
    /// Whether a finding that only warns counts too.
    #[serde(default)]
    warnings: bool,
}

/// At most `max` episodes have a finding that is at least this severe.
#[derive(Debug, Deserialize)]
pub(super) struct Severe {
    at_least: Severity,
    #[serde(default)]
    max: usize,
    /// Whether a finding that only warns counts too.
    #[serde(default)]
    warnings: bool,
}

impl Codes {
    pub(super) fn check(&self, facts: &Facts<'_>) -> Vec<RuleResult> {
        if self.forbid.is_empty() {
            return vec![RuleResult::undecided("codes".into(), "`forbid` names no code".into())];
        }
        let names: Vec<_> = self.forbid.iter().map(ToString::to_string).collect();
        let is_meant = |finding: &Finding| self.forbid.iter().any(|pattern| pattern.matches(finding.code));
        vec![at_most(self.max, &names.join(" or "), self.warnings, is_meant, facts)]
    }
}

impl Severe {
    pub(super) fn check(&self, facts: &Facts<'_>) -> Vec<RuleResult> {
        let worse = if self.at_least == Severity::Critical { "" } else { " or worse" };
        let what = format!("a {}{worse} finding", word(self.at_least));
        vec![at_most(self.max, &what, self.warnings, |finding| facts.severities.of(finding) <= self.at_least, facts)]
    }
}

/// Checks that at most `max` episodes have a finding that passes `is_meant`. `what` describes such a finding.
fn at_most(
    max: usize,
    what: &str,
    warnings: bool,
    is_meant: impl Fn(&Finding) -> bool,
    facts: &Facts<'_>,
) -> RuleResult {
    let counts = |finding: &&Finding| is_meant(finding) && (warnings || finding.level != Level::Warning);
    let (having, others): (Vec<&Verdict>, Vec<_>) =
        facts.run.results.judgement.episodes.iter().partition(|verdict| verdict.findings().any(|one| counts(&one)));
    // An episode that could not be judged in full may have had such a finding too.
    let blind = others.iter().filter(|verdict| verdict.has_unevaluated()).count();
    let codes: BTreeSet<_> =
        having.iter().flat_map(|verdict| verdict.findings()).filter(counts).map(|finding| finding.code).collect();

    let rule = if max == 0 { format!("no episode has {what}") } else { format!("at most {max} episodes have {what}") };
    let found = format!("{} of {}{}", having.len(), having.len() + others.len(), such_as(codes));
    if having.len() <= max && having.len() + blind > max {
        return RuleResult::undecided(
            rule,
            format!("{found}, and {blind} could not be judged in full; mend their evidence"),
        );
    }
    RuleResult::met_if(having.len() <= max, rule, found)
}
