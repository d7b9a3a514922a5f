//! The flags of `seamline check authority`.

use std::path::PathBuf;

use seamline_checks::Check;
use seamline_checks::authority::AuthorityCheck;

use super::Request;
use super::filter::FilterFlags;

/// Decide who may be given what, or find who was given what they may not have
#[derive(clap::Args)]
#[command(after_help = "Example:\n  seamline check authority team.yaml latest")]
pub(super) struct Args {
    /// The principals and their tasks, and for evidence the labels and effects of tools
    team: PathBuf,
    /// Evidence or a run. Without it, the tasks are decided as they are declared
    input: Option<PathBuf>,
    #[command(flatten)]
    filter: FilterFlags,
}

impl Args {
    pub(super) fn into_request(self) -> Request {
        let check = AuthorityCheck { team: self.team, of: self.filter.into() };
        Request { check: Check::Authority(check), input: self.input }
    }
}
