//! The commands. Each has a file with its `Args` and their `run`, and a line in the list below.

mod check;
mod compare;
mod defects;
mod demo;
mod example;
mod exit;
mod flags;
mod gate;
mod gc;
mod import;
mod judge;
mod junit;
mod log;
mod output;
mod pack;
mod proxy;
mod run;
mod runs;
mod scorecard;
mod serve;
mod show;
mod trace;
mod translate;
mod up;
mod validate;

use std::process::ExitCode;

use clap::Parser;

pub use self::exit::{Exit, Locked};
use crate::settings::Settings;

/// Declares each command once.
macro_rules! commands {
    ($($variant:ident($args:ty),)*) => {
        /// Records what an AI agent really did, and judges it offline
        #[derive(Parser)]
        #[command(name = "seamline", version, after_help = flags::HELP)]
        enum Command { $($variant(Box<$args>),)* }

        impl Command {
            fn run(self, settings: &Settings) -> anyhow::Result<Exit> {
                match self { $(Self::$variant(args) => args.run(settings),)* }
            }
        }
    };
}

commands! {
    Demo(demo::Args),
    Proxy(proxy::Args),
    Up(up::Args),
    Run(run::Args),
    Show(show::Args),
    Compare(compare::Args),
    Defects(defects::Args),
    Junit(junit::Args),
    Scorecard(scorecard::Args),
    Pack(pack::Args),
    Gate(gate::Args),
    Check(check::Args),
    Trace(trace::Args),
    Gc(gc::Args),
    Import(import::Args),
    Log(log::Args),
    Judge(judge::Args),
    Translate(translate::Args),
    Validate(validate::Args),
    Example(example::Args),
}

/// Runs the `seamline` program.
pub fn seamline() -> ExitCode {
    start(Command::run)
}

/// Runs the `judge` program.
pub fn judge() -> ExitCode {
    start(judge::Args::run)
}

fn start<A: Parser>(run: fn(A, &Settings) -> anyhow::Result<Exit>) -> ExitCode {
    let attempt = || {
        let settings = Settings::load(&std::env::current_dir()?)?;
        run(flags::parse(&settings), &settings)
    };
    attempt().unwrap_or_else(|error| Exit::after(&error)).into()
}
