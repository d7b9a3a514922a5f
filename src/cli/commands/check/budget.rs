//! The flags of `seamline check budget`.

use std::num::NonZeroU32;
use std::path::PathBuf;

use seamline_catalog::document::Duration;
use seamline_checks::Check;
use seamline_checks::budget::BudgetCheck;

use super::Request;
use super::filter::FilterFlags;

/// Find runs that used up a limit or went round in a loop
#[derive(clap::Args)]
#[command(after_help = "Example:
  seamline check budget latest --tool-calls 10

A limit is used up when it is reached. A run whose log cannot test one that is given is not evaluated.")]
pub(super) struct Args {
    /// Evidence, a run, or JSON Lines with one event a line
    input: PathBuf,
    /// The limit on tool calls and handoffs. 40 unless given
    #[arg(long, value_name = "N")]
    tool_calls: Option<NonZeroU32>,
    /// The limit on iterations, which in evidence are turns. 12 unless given
    #[arg(long, value_name = "N")]
    iterations: Option<NonZeroU32>,
    /// The limit on model calls. 20 unless given
    #[arg(long, value_name = "N")]
    frontier_calls: Option<NonZeroU32>,
    /// The limit on retries. 3 unless given
    #[arg(long, value_name = "N")]
    retries: Option<NonZeroU32>,
    /// The limit on time, in seconds or such as 2m. 600 unless given
    #[arg(long, value_name = "TIME")]
    seconds: Option<Duration>,
    /// How many rounds of the same calls with the same results are a stall
    #[arg(long, value_name = "N", default_value_t = BudgetCheck::default().stall_rounds)]
    #[arg(value_parser = clap::value_parser!(u16).range(2..))]
    stall_rounds: u16,
    #[command(flatten)]
    filter: FilterFlags,
}

impl Args {
    pub(super) fn into_request(self) -> Request {
        let check = BudgetCheck {
            tool_calls: self.tool_calls,
            iterations: self.iterations,
            frontier_calls: self.frontier_calls,
            retries: self.retries,
            seconds: self.seconds,
            stall_rounds: self.stall_rounds,
            of: self.filter.into(),
        };
        Request { check: Check::Budget(check), input: Some(self.input) }
    }
}
