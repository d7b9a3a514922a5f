//! The flags of `seamline check cadence`.

use std::path::PathBuf;

use seamline_checks::Check;
use seamline_checks::cadence::{CadenceCheck, Period, Unit};

use super::Request;
use crate::commands::choices::{UnitFlag, one_of};

/// Find the periods that a folder of dated files lacks
#[derive(clap::Args)]
#[command(after_help = "Example:\n  seamline check cadence sales --from 2025-01 --to 2025-06")]
pub(super) struct Args {
    /// The folder; with --state, evidence or a run
    #[arg(value_name = "DIR")]
    input: PathBuf,
    /// How often a file is due. By default, as the names show
    #[arg(long, value_parser = one_of::<UnitFlag, Unit>(), ignore_case = true, value_name = "KIND")]
    expect: Option<Unit>,
    /// The first period, such as 2025-01
    #[arg(long = "from", value_name = "PERIOD")]
    first: Option<Period>,
    /// The last
    #[arg(long = "to", value_name = "PERIOD")]
    last: Option<Period>,
    /// The extensions of the files that count
    #[arg(long, value_name = "LIST", value_delimiter = ',', default_value = CadenceCheck::default().extensions.join(","))]
    extensions: Vec<String>,
    /// Take the files that this state source saw written
    #[arg(long, value_name = "NAME")]
    state: Option<String>,
}

impl Args {
    pub(super) fn into_request(self) -> Request {
        let check = CadenceCheck {
            expect: self.expect,
            from: self.first,
            to: self.last,
            extensions: self.extensions,
            state: self.state,
        };
        Request { check: Check::Cadence(check), input: Some(self.input) }
    }
}
