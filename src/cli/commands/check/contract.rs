//! The flags of `seamline check contract`.

use std::path::PathBuf;

use seamline_checks::Check;
use seamline_checks::contract::ContractCheck;

use super::Request;
use super::filter::FilterFlags;

/// Hold sessions against a ContractSpec contract
#[derive(clap::Args)]
#[command(after_help = "Examples:
  seamline check contract contract.yaml latest
  seamline check contract contract.yaml turns.jsonl")]
pub(super) struct Args {
    /// The contract
    #[arg(value_name = "CONTRACT")]
    file: PathBuf,
    /// Evidence, a run, or JSON Lines with the state of one turn a line
    input: PathBuf,
    #[command(flatten)]
    filter: FilterFlags,
}

impl Args {
    pub(super) fn into_request(self) -> Request {
        let check = ContractCheck { file: self.file, of: self.filter.into() };
        Request { check: Check::Contract(check), input: Some(self.input) }
    }
}
