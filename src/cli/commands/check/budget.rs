//! `seamline check budget`.

use std::num::NonZeroU32;
use std::path::PathBuf;

use seamline_catalog::document::{Duration, Rows};
use seamline_checks::budget::{Budget, Ledger, Limit, Run};
use seamline_evidence::settings::Settings;

use super::Outcome;
use super::input::{Input, Selection};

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
    #[arg(long, value_name = "N", default_value = "3", value_parser = clap::value_parser!(u16).range(2..))]
    stall_rounds: u16,
    #[command(flatten)]
    selection: Selection,
}

impl Args {
    pub fn check(self, settings: &Settings) -> anyhow::Result<Outcome> {
        let ledger = match self.selection.open(&self.input, settings)? {
            Input::File(path) => Ledger::read(&Rows::open(&path)?)?,
            Input::Recorded(recording) => {
                Ledger { runs: recording.episodes().map(|episode| Run::from(&episode)).collect(), ..Ledger::default() }
            }
        };
        let counts = [
            (Limit::ToolCalls, self.tool_calls),
            (Limit::Iterations, self.iterations),
            (Limit::FrontierCalls, self.frontier_calls),
            (Limit::Retries, self.retries),
        ];
        let counts = counts.into_iter().filter_map(|(limit, cap)| Some((limit, cap?.get().into())));
        let asked = counts.chain(self.seconds.map(|time| (Limit::Seconds, time.0.as_secs_f64()))).collect();
        Outcome::of(Budget { asked, stall_rounds: self.stall_rounds.into() }.check(&ledger))
    }
}
