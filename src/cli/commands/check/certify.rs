//! The flags of `seamline check certify`.

use std::path::PathBuf;

use seamline_checks::Check;
use seamline_checks::certify::{CertifyCheck, Link};

use super::Request;
use super::filter::FilterFlags;

/// Test a pass rate sequentially, and bound that of a pipeline
#[derive(clap::Args)]
#[command(after_help = "Examples:
  seamline check certify latest --p0 0.85 --p1 0.95
  seamline check certify --agents 95/100,0.98 --handoffs 0.99 --at-least 0.85")]
pub(super) struct Args {
    /// Evidence, a run, or JSON Lines or CSV with one session a line
    #[arg(required_unless_present = "agents")]
    input: Option<PathBuf>,
    /// A pass rate that is not good enough
    #[arg(long, value_name = "RATE", default_value_t = CertifyCheck::default().p0)]
    p0: f64,
    /// A pass rate that is
    #[arg(long, value_name = "RATE", default_value_t = CertifyCheck::default().p1)]
    p1: f64,
    /// The chance of accepting at p0
    #[arg(long, default_value_t = CertifyCheck::default().alpha)]
    alpha: f64,
    /// The chance of rejecting at p1
    #[arg(long, default_value_t = CertifyCheck::default().beta)]
    beta: f64,
    /// In a file, the field that says whether a session passed
    #[arg(long, value_name = "NAME", default_value_t = CertifyCheck::default().field)]
    field: String,
    /// What to judge evidence by
    #[arg(long, value_name = "FILE")]
    catalog: Option<PathBuf>,
    /// The rate of each agent in a pipeline, such as 0.95,49/50. Evidence with handoffs gives them by itself
    #[arg(long, value_name = "RATES", value_delimiter = ',')]
    agents: Vec<Link>,
    /// The rate of each handoff between them
    #[arg(long, value_name = "RATES", value_delimiter = ',', requires = "agents")]
    handoffs: Vec<Link>,
    /// Fail unless the pipeline's most cautious bound reaches this
    #[arg(long, value_name = "RATE")]
    at_least: Option<f64>,
    #[command(flatten)]
    filter: FilterFlags,
}

impl Args {
    pub(super) fn into_request(self) -> Request {
        let check = CertifyCheck {
            p0: self.p0,
            p1: self.p1,
            alpha: self.alpha,
            beta: self.beta,
            field: self.field,
            catalog: self.catalog,
            agents: self.agents,
            handoffs: self.handoffs,
            at_least: self.at_least,
            of: self.filter.into(),
        };
        Request { check: Check::Certify(check), input: self.input }
    }
}
