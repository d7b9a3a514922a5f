//! The commands of the `seamline` program. Each has a file with its `Args` and their `run`, a line in the list below,
//! and one in `help.rs`.

mod annotate;
mod calibrate;
mod cassettes;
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
mod gate;
mod gc;
mod health;
mod help;
mod hook;
mod import;
mod init;
mod junit;
mod keys;
mod log;
mod mcp;
mod merge;
mod observed;
mod pack;
mod pipeline;
mod progress;
mod proxy;
mod report;
mod run;
mod runs;
mod scorecard;
mod serve;
mod show;
mod suite;
mod trace;
mod translate;
mod up;
mod validate;
mod watch;

use std::process::ExitCode;

use clap::Parser;
use seamline::{Exit, flags, judge};
use seamline_evidence::settings::Settings;

/// Runs the command that the command line names.
pub(crate) fn run() -> ExitCode {
    // The hook needs no settings, and a fault in the project's .env would end it with 2, which blocks the agent.
    if std::env::args_os().skip(1).eq(["hook"]) {
        return hook::answer().into();
    }
    seamline::start(Command::run)
}

/// Builds the `Command` enum and its `run` from one list, so that a new command is one line.
macro_rules! commands {
    ($($(#[$only:meta])* $variant:ident($args:ty),)*) => {
        /// Records what an AI agent really did, and judges it offline
        #[derive(Parser)]
        #[command(name = "seamline", version, help_template = help::template())]
        #[command(after_help = format!("{}\n\n{}", help::EXAMPLES, flags::HELP))]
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
    Watch(watch::Args),
    Hook(hook::Args),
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
    Suite(suite::Args),
    Completions(completions::Args),
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn the_help_has_each_command_once() {
        let command = Command::command();
        let shown = command.get_subcommands().filter(|command| !command.is_hide_set());
        let mut names: Vec<_> = shown.map(clap::Command::get_name).collect();
        let mut listed: Vec<_> = help::GROUPS.iter().flat_map(|(_, group)| *group).map(|(name, _)| *name).collect();
        names.sort_unstable();
        listed.sort_unstable();
        assert_eq!(listed, names);
    }

    #[test]
    fn every_command_has_an_example_that_can_be_typed() {
        let mut commands = vec![Command::command()];
        while let Some(command) = commands.pop() {
            commands.extend(command.get_subcommands().cloned());
            let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            let examples: Vec<_> = help.lines().filter(|line| line.starts_with("  seamline ")).collect();
            assert!(command.has_subcommands() || !examples.is_empty(), "{} has none", command.get_name());
            for example in examples {
                let words = shlex::split(example).unwrap().into_iter().take_while(|word| !word.starts_with('>'));
                Command::try_parse_from(words).map(drop).unwrap_or_else(|error| panic!("{example}: {error}"));
            }
        }
    }
}
