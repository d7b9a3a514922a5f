//! The settings of the `certify` check, and how it reads its input.

use std::path::{Path, PathBuf};

use seamline_catalog::document::{Problems, Rows};
use seamline_runs::analysis::sprt::Sprt;
use serde::Deserialize;

use super::{Certification, Link, Pipeline};
use crate::subject::Input;
use crate::{Context, EpisodeFilter, Error, Subject};

/// Tests a pass rate sequentially, and bounds the pass rate of a pipeline of agents.
#[derive(Debug, Deserialize)]
#[serde(default)]
pub struct CertifyCheck {
    /// A pass rate that is not good enough.
    pub p0: f64,
    /// A pass rate that is good enough.
    pub p1: f64,
    /// The chance of accepting at `p0`.
    pub alpha: f64,
    /// The chance of rejecting at `p1`.
    pub beta: f64,
    /// In a file, the field that says whether a session passed.
    pub field: String,
    /// The catalog to judge evidence by, in place of a run's stored verdicts.
    pub catalog: Option<PathBuf>,
    /// The rate of each agent in a pipeline. Without these, the rates are measured from the handoffs in evidence.
    pub agents: Vec<Link>,
    /// The rate of each handoff between `agents`.
    pub handoffs: Vec<Link>,
    /// What the pipeline's most cautious bound must reach.
    pub at_least: Option<f64>,
    /// The episodes to check.
    pub of: EpisodeFilter,
}

impl Default for CertifyCheck {
    fn default() -> Self {
        Self {
            p0: 0.85,
            p1: 0.95,
            alpha: 0.05,
            beta: 0.1,
            field: "passed".to_owned(),
            catalog: None,
            agents: Vec::new(),
            handoffs: Vec::new(),
            at_least: None,
            of: EpisodeFilter::default(),
        }
    }
}

impl CertifyCheck {
    pub(crate) fn run(&self, subject: Subject<'_>, context: Context<'_>) -> Result<Certification, Error> {
        self.validate()?;
        let test = self.sequential_test()?;
        let mut certificate = None;
        let mut pipeline = None;
        if !matches!(subject, Subject::Nothing) {
            match subject.open(&self.of, context)? {
                Input::File(path) => certificate = Some(test.run(self.passes_in(path)?.into_iter().map(Some))),
                Input::Recorded(recording) => {
                    let verdicts = recording.verdicts(self.catalog.as_deref(), context)?;
                    let passes = verdicts.iter().map(|verdict| verdict.passed);
                    certificate = Some(test.judge(&verdicts));
                    pipeline = Pipeline::measure(recording.episodes().zip(passes));
                }
            }
        }
        if !self.agents.is_empty() {
            pipeline = Some(Pipeline::new(self.agents.clone(), self.handoffs.clone()));
        }
        Ok(Certification::new(certificate, pipeline, self.at_least))
    }

    pub(crate) fn validate(&self) -> Result<(), Error> {
        self.sequential_test()?;
        let between = self.agents.len().saturating_sub(1);
        if self.handoffs.len() != between {
            return Err(Error::Unusable(format!("--handoffs takes one rate fewer than --agents, so give {between}")));
        }
        if self.at_least.is_some_and(|least| !(0.0..=1.0).contains(&least)) {
            return Err(Error::unusable("--at-least takes a rate from 0 to 1"));
        }
        Ok(())
    }

    fn sequential_test(&self) -> Result<Sprt, Error> {
        Sprt::new(self.p0, self.p1, self.alpha, self.beta).map_err(Error::unusable)
    }

    /// Whether each session in a file of one session a line passed.
    fn passes_in(&self, file: &Path) -> Result<Vec<bool>, Problems> {
        let log = Rows::open(file)?;
        let field = &self.field;
        let remedy = || format!("`{field}` is neither true nor false; name the right field with --field");
        log.rows.iter().map(|row| row.flag(field).ok_or_else(|| log.error(row.line, remedy()))).collect()
    }
}
