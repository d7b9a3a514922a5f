//! A check as a value. `seamline check` builds one from its flags, and a gate reads them from its policy.

use std::fmt::Display;

use seamline_evidence::settings::Settings;
use seamline_runs::report::Checked;
use serde::{Deserialize, Serialize};

use crate::admission::{Admission, AdmissionCheck};
use crate::authority::{Audit, AuthorityCheck, Resolutions};
use crate::budget::{BudgetCheck, Spending};
use crate::cadence::{Cadence, CadenceCheck};
use crate::certify::{Certification, CertifyCheck};
use crate::contract::{Compliance, ContractCheck};
use crate::coverage::{Coverage, CoverageCheck, Coverages};
use crate::drift::{Drift, DriftCheck};
use crate::pin::{PinCheck, PinComparison};
use crate::staleness::{Staleness, StalenessCheck};
use crate::{Error, Subject};

/// One check with its settings. In YAML it is written as `budget: { tool_calls: 20 }`.
///
/// To add a check, give it a folder with a `check.rs`, a variant here and in [`CheckResult`], a file in `report/`, and
/// its flags in `src/cli/commands/check/`.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Check {
    /// Did each session keep a contract?
    Contract(ContractCheck),
    /// Is the pass rate high enough?
    Certify(CertifyCheck),
    /// Did a run use up a limit, or go round in a loop?
    Budget(BudgetCheck),
    /// Did the agent read all that the task spans?
    Coverage(CoverageCheck),
    /// Which periods does a series of files lack?
    Cadence(CadenceCheck),
    /// Who may be given what, and who was?
    Authority(AuthorityCheck),
    /// Have tool definitions changed?
    Pin(PinCheck),
    /// Has the failure rate moved?
    Drift(DriftCheck),
    /// Are the figures that the agent relied on still those of their source?
    Staleness(StalenessCheck),
    /// Did an answer draw on a source that it should not have?
    Admission(AdmissionCheck),
}

/// What a check needs from the program that runs it.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// Where the mask key and the stored runs are found.
    pub settings: &'a Settings,
    /// Shows a warning to the user. A warning changes no result.
    pub warn: fn(&dyn Display),
}

/// What a check found. Its JSON is that of the value inside.
#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum CheckResult {
    /// The result of `contract`.
    Contract(Compliance),
    /// The result of `certify`.
    Certify(Certification),
    /// The result of `budget`.
    Budget(Spending),
    /// The result of `coverage` on a file of keys.
    CoverageOfFile(Coverage),
    /// The result of `coverage` on evidence.
    CoverageOfEpisodes(Coverages),
    /// The result of `cadence`.
    Cadence(Cadence),
    /// The result of `authority` on the declared tasks.
    AuthorityOfTasks(Resolutions),
    /// The result of `authority` on evidence.
    AuthorityOfEpisodes(Audit),
    /// The result of `pin`.
    Pin(PinComparison),
    /// The result of `drift`.
    Drift(Drift),
    /// The result of `staleness`.
    Staleness(Staleness),
    /// The result of `admission`.
    Admission(Admission),
}

impl Check {
    /// Runs the check on `subject`. An error means that it could not be run; a check that fails is an `Ok`.
    pub fn run(&self, subject: Subject<'_>, context: Context<'_>) -> Result<CheckResult, Error> {
        match self {
            Self::Contract(check) => check.run(subject, context).map(CheckResult::Contract),
            Self::Certify(check) => check.run(subject, context).map(CheckResult::Certify),
            Self::Budget(check) => check.run(subject, context).map(CheckResult::Budget),
            Self::Coverage(check) => check.run(subject, context),
            Self::Cadence(check) => check.run(subject, context).map(CheckResult::Cadence),
            Self::Authority(check) => check.run(subject, context),
            Self::Pin(check) => check.run(subject, context).map(CheckResult::Pin),
            Self::Drift(check) => check.run(subject, context).map(CheckResult::Drift),
            Self::Staleness(check) => check.run(subject, context).map(CheckResult::Staleness),
            Self::Admission(check) => check.run(subject, context).map(CheckResult::Admission),
        }
    }

    /// Refuses settings that could not be used on any run. It reads no file.
    pub(crate) fn validate_for_a_run(&self) -> Result<(), Error> {
        match self {
            Self::Certify(check) => check.validate(),
            Self::Budget(check) => check.validate(),
            Self::Coverage(check) => check.validate_for_a_run(),
            Self::Cadence(check) => check.validate_for_a_run(),
            Self::Drift(check) => check.validate(),
            Self::Contract(_) | Self::Authority(_) | Self::Pin(_) | Self::Staleness(_) | Self::Admission(_) => Ok(()),
        }
    }
}

impl CheckResult {
    /// The result's status, headline and table.
    pub fn summary(&self) -> &dyn Checked {
        match self {
            Self::Contract(result) => result,
            Self::Certify(result) => result,
            Self::Budget(result) => result,
            Self::CoverageOfFile(result) => result,
            Self::CoverageOfEpisodes(result) => result,
            Self::Cadence(result) => result,
            Self::AuthorityOfTasks(result) => result,
            Self::AuthorityOfEpisodes(result) => result,
            Self::Pin(result) => result,
            Self::Drift(result) => result,
            Self::Staleness(result) => result,
            Self::Admission(result) => result,
        }
    }
}
