//! The commands. Each has a file with its `Args` and their `run`, and a line in the list below.

mod annotate;
mod calibrate;
mod check;
mod choices;
mod compare;
mod completions;
mod console;
mod defects;
#[cfg(feature = "demo")]
mod demo;
#[cfg(feature = "demo")]
mod example;
mod exit;
mod export;
mod flags;
mod forget;
mod gate;
mod gc;
mod health;
mod import;
mod init;
mod judge;
mod junit;
mod keys;
pub mod location;
mod log;
mod logging;
mod mcp;
mod merge;
mod output;
mod pack;
mod proxy;
mod report;
mod run;
mod runs;
mod scorecard;
mod serve;
mod ship;
mod show;
mod trace;
mod translate;
mod up;
mod validate;

use std::process::ExitCode;

use clap::Parser;
use seamline_evidence::settings::Settings;

pub use self::exit::{Exit, Locked};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Declares each command once.
macro_rules! commands {
    ($($(#[$only:meta])* $variant:ident($args:ty),)*) => {
        /// Records what an AI agent really did, and judges it offline
        #[derive(Parser)]
        #[command(name = "seamline", version, after_help = format!("Example:\n  seamline demo\n\n{}", flags::HELP))]
        enum Command { $($(#[$only])* $variant(Box<$args>),)* }

        impl Command {
            fn run(self, settings: &Settings) -> anyhow::Result<Exit> {
                match self { $($(#[$only])* Self::$variant(args) => args.run(settings),)* }
            }
        }
    };
}

commands! {
    #[cfg(feature = "demo")]
    Demo(demo::Args),
    Init(init::Args),
    Proxy(proxy::Args),
    Up(up::Args),
    Health(health::Args),
    Keys(keys::Args),
    Run(run::Args),
    Show(show::Args),
    Report(report::Args),
    Compare(compare::Args),
    Defects(defects::Args),
    Junit(junit::Args),
    Scorecard(scorecard::Args),
    Pack(pack::Args),
    Gate(gate::Args),
    Calibrate(calibrate::Args),
    Console(console::Args),
    Mcp(mcp::Args),
    Check(check::Args),
    Trace(trace::Args),
    Gc(gc::Args),
    Import(import::Args),
    Log(log::Args),
    Annotate(annotate::Args),
    Judge(judge::Args),
    Merge(merge::Args),
    Translate(translate::Args),
    Validate(validate::Args),
    #[cfg(feature = "demo")]
    Example(example::Args),
    Completions(completions::Args),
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
    logging::start();
    let attempt = || {
        let settings = Settings::load(&std::env::current_dir()?)?;
        run(flags::parse(&settings), &settings)
    };
    attempt().unwrap_or_else(|error| Exit::after(&error)).into()
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn every_command_has_an_example_that_can_be_typed() {
        let mut commands = vec![Command::command()];
        while let Some(command) = commands.pop() {
            commands.extend(command.get_subcommands().cloned());
            let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            let examples: Vec<_> = help.lines().filter(|line| line.starts_with("  seamline ")).collect();
            assert!(command.has_subcommands() || !examples.is_empty(), "{} has none", command.get_name());
            for example in examples {
                let words = shlex::split(example).unwrap().into_iter().take_while(|word| word != ">");
                Command::try_parse_from(words).map(drop).unwrap_or_else(|error| panic!("{example}: {error}"));
            }
        }
    }
}
