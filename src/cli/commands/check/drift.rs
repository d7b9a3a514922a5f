//! The flags of `seamline check drift`.

use std::path::PathBuf;

use seamline_checks::Check;
use seamline_checks::drift::DriftCheck;

use super::Request;
use super::filter::FilterFlags;

/// Find where a failure rate changed
#[derive(clap::Args)]
#[command(after_help = "Example:
  seamline check drift history.jsonl --field status --failure error --baseline-runs 30")]
pub(super) struct Args {
    /// Evidence, a run, a folder of runs, or JSON Lines or CSV with one run a line, the earliest first
    input: PathBuf,
    /// The field that tells a failure. In evidence it is one of a verdict's, such as `codes`
    #[arg(long, alias = "column", value_name = "NAME", default_value_t = DriftCheck::default().field)]
    field: String,
    /// Its value in a failure, in any case, or an item of it
    #[arg(long, value_name = "VALUE", default_value_t = DriftCheck::default().failure)]
    failure: String,
    /// How many of the first runs set the rate
    #[arg(long, value_name = "N", default_value_t = DriftCheck::default().baseline_runs)]
    baseline_runs: usize,
    /// The baseline's rate, if it is known from far more runs than these
    #[arg(long, value_name = "RATE")]
    baseline_rate: Option<f64>,
    /// For the simulation that finds the threshold
    #[arg(long, value_name = "N", default_value_t = DriftCheck::default().seed)]
    seed: u64,
    /// What to judge evidence by
    #[arg(long, value_name = "FILE")]
    catalog: Option<PathBuf>,
    #[command(flatten)]
    filter: FilterFlags,
}

impl Args {
    pub(super) fn into_request(self) -> Request {
        let check = DriftCheck {
            field: self.field,
            failure: self.failure,
            baseline_runs: self.baseline_runs,
            baseline_rate: self.baseline_rate,
            seed: self.seed,
            catalog: self.catalog,
            of: self.filter.into(),
        };
        Request { check: Check::Drift(check), input: Some(self.input) }
    }
}
