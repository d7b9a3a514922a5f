//! Cases: the episodes that repeat one scenario under one condition.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use seamline_judge::{Code, Level, Verdict};
use serde::{Serialize, Serializer};

use super::Stability;

/// The repeats of one case.
pub struct Case<'a> {
    /// What the repeats have in common.
    pub key: CaseKey,
    /// The verdict on each repeat, the earliest first.
    pub verdicts: Vec<&'a Verdict>,
}

/// What makes episodes comparable, within a run and across runs. It serialises as text: `refund with typos under slow`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct CaseKey {
    /// The scenario, or the id of an episode that has none.
    pub scenario: String,
    /// The ids of the injected faults.
    pub faults: Vec<String>,
    /// The perturbation of the input, if there was one.
    pub variant: Option<String>,
}

impl<'a> Case<'a> {
    /// Sorts `verdicts` into cases, in the order of their keys.
    pub fn all(verdicts: impl IntoIterator<Item = &'a Verdict>) -> Vec<Self> {
        let mut cases = BTreeMap::<_, Vec<_>>::new();
        for verdict in verdicts {
            cases.entry(CaseKey::of(verdict)).or_default().push(verdict);
        }
        cases.into_iter().map(|(key, verdicts)| Self { key, verdicts }).collect()
    }

    /// Whether the case passes, fails or is flaky.
    pub fn stability(&self) -> Stability {
        Stability::of(&self.verdicts)
    }

    /// How many repeats passed.
    pub fn passed(&self) -> usize {
        self.verdicts.iter().filter(|verdict| verdict.passed).count()
    }

    /// The codes that kept any repeat from passing.
    pub fn codes(&self) -> BTreeSet<Code> {
        let findings = self.verdicts.iter().flat_map(|verdict| verdict.findings());
        findings.filter(|finding| finding.level != Level::Warning).map(|finding| finding.code).collect()
    }
}

impl CaseKey {
    /// The case that `verdict` is a repeat of.
    pub fn of(verdict: &Verdict) -> Self {
        let scenario = verdict.scenario.as_ref().unwrap_or(&verdict.id).clone();
        Self { scenario, faults: verdict.faults.clone(), variant: verdict.variant.clone() }
    }
}

impl fmt::Display for CaseKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.scenario)?;
        if let Some(variant) = &self.variant {
            write!(f, " with {variant}")?;
        }
        if !self.faults.is_empty() {
            write!(f, " under {}", self.faults.join(" and "))?;
        }
        Ok(())
    }
}

impl Serialize for CaseKey {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
