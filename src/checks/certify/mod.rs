//! Whether a pass rate is high enough: a sequential test of one agent, and lower bounds for a pipeline of agents.

mod check;
mod pipeline;

use seamline_judge::Status;
use seamline_runs::analysis::sprt::Certificate;
use serde::Serialize;

pub use self::check::CertifyCheck;
pub use self::pipeline::{Bounds, Link, Pipeline};

/// What can be certified of an agent, or of a chain of them.
#[derive(Debug, Serialize)]
pub struct Certification {
    /// The worse of the test and the bounds. The bounds count only if `at_least` is given.
    pub status: Status,
    /// The sequential test, if there were outcomes to run it on.
    #[serde(flatten)]
    pub certificate: Option<Certificate>,
    /// The bounds, if there is a chain.
    pub pipeline: Option<Pipeline>,
    /// What the most cautious bound must reach.
    pub at_least: Option<f64>,
}

impl Certification {
    fn new(certificate: Option<Certificate>, pipeline: Option<Pipeline>, at_least: Option<f64>) -> Self {
        let reaches = at_least.map(|least| match &pipeline {
            Some(pipeline) if pipeline.cautious.any_dependence + 1e-9 >= least => Status::Passed,
            Some(pipeline) if pipeline.bounds.any_dependence + 1e-9 < least => Status::Failed,
            _ => Status::NotEvaluated,
        });
        let status = certificate.map(|tested| tested.decision.status()).max(reaches).unwrap_or(Status::NotEvaluated);
        Self { status, certificate, pipeline, at_least }
    }
}
