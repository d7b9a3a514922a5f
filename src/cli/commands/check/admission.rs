//! The flags of `seamline check admission`.

use std::path::PathBuf;

use seamline_checks::Check;
use seamline_checks::admission::AdmissionCheck;

use super::Request;
use super::filter::FilterFlags;

/// Find the answers that drew on a deleted, superseded or excluded source
#[derive(clap::Args)]
#[command(after_help = "Example:\n  seamline check admission provenance.yaml latest")]
pub(super) struct Args {
    /// The tools that fetch sources, and the status of each source
    provenance: PathBuf,
    /// Evidence or a run
    input: PathBuf,
    /// Fail if the agent was so much as given such a source
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    filter: FilterFlags,
}

impl Args {
    pub(super) fn into_request(self) -> Request {
        let check = AdmissionCheck { provenance: self.provenance, strict: self.strict, of: self.filter.into() };
        Request { check: Check::Admission(check), input: Some(self.input) }
    }
}
