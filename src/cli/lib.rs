//! What the `seamline` and `judge` programs share: start-up, flags, output, exit codes and the `judge` command.
//!
//! A program links only the crates that its code names. This library must not name `seamline-proxies`,
//! `seamline-recorder`, `seamline-runner`, `seamline-state`, `seamline-examples` or `rmcp`, so that `judge` contains no
//! relay. Commands that need those are modules of the `seamline` program, in `commands/`.

mod exit;
pub mod flags;
pub mod judge;
pub mod location;
pub mod logging;
mod moment;
pub mod output;
pub mod warnings;

use std::process::ExitCode;

use clap::Parser;
use seamline_evidence::settings::Settings;

pub use self::exit::{Exit, Locked};

/// Runs a program: loads the settings, parses the command line into `A`, and passes both to `run`.
///
/// An error is printed on standard error and becomes an exit code.
pub fn start<A: Parser>(run: fn(A, &Settings) -> anyhow::Result<Exit>) -> ExitCode {
    let attempt = || {
        let settings = Settings::load(&std::env::current_dir()?)?;
        let (args, matches) = flags::parse(&settings);
        logging::start(&matches, &settings)?;
        run(args, &settings)
    };
    let exit = attempt().unwrap_or_else(|error| Exit::after(&error));
    logging::flush();
    exit.into()
}
