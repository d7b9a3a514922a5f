//! The flags of `seamline check staleness`.

use std::path::PathBuf;

use seamline_checks::Check;
use seamline_checks::staleness::StalenessCheck;

use super::Request;
use super::filter::FilterFlags;

/// Find the figures in replies and writes that their source no longer has
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  seamline check staleness evidence\n  seamline check staleness previous --against latest"
)]
pub(super) struct Args {
    /// Evidence or a run
    input: PathBuf,
    /// Evidence or a run that was recorded later, to compare with as well
    #[arg(long, value_name = "LATER")]
    against: Option<PathBuf>,
    /// Do not compare the input's episodes with each other, as when each starts from its own data
    #[arg(long)]
    same_episode: bool,
    /// Pass if some figures are current and the rest are uncheckable
    #[arg(long)]
    allow_uncheckable: bool,
    /// The catalog that says which tools read and which write [default: the run's own]
    #[arg(long, value_name = "FILE")]
    catalog: Option<PathBuf>,
    #[command(flatten)]
    filter: FilterFlags,
}

impl Args {
    pub(super) fn into_request(self) -> Request {
        let Self { input, against, same_episode, allow_uncheckable, catalog, filter } = self;
        let check = StalenessCheck { against, same_episode, allow_uncheckable, catalog, of: filter.into() };
        Request { check: Check::Staleness(check), input: Some(input) }
    }
}
