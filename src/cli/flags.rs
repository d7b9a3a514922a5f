//! Parses the command line. A flag that is left out, such as `--catalog`, is read from `SEAMLINE_CATALOG`.

use std::collections::HashSet;
use std::path::Path;

use clap::builder::BoolishValueParser;
use clap::error::{ContextKind, ContextValue};
use clap::{Arg, ArgMatches, Command, Parser, ValueHint};
use seamline_evidence::settings::Settings;

use crate::logging;

/// The closing text of `--help` in both programs.
pub const HELP: &str = "A flag that is left out is read from the environment, then from the nearest .env: \
    SEAMLINE_CATALOG for --catalog, and so on.\n\n\
    Exit codes: 0 all passed; 1 something failed or was not evaluated; 2 bad input; 3 locked by another run.";

/// Reads the command line, or ends the process with clap's message. The matches hold the logging flags too.
pub(super) fn parse<A: Parser>(settings: &Settings) -> (A, ArgMatches) {
    let command = logging::with_flags(A::command());
    let mut taken = HashSet::new();
    add_taken(&command, settings, &mut taken);
    let matches = with_defaults(command, settings, &taken).try_get_matches();
    matches.and_then(|matches| Ok((A::from_arg_matches(&matches)?, matches))).unwrap_or_else(|mut error| {
        if let Some(variable) = variable_at_fault(&error, settings) {
            let tip = format!("the value comes from {variable}, in the environment or in .env");
            error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
        }
        error.exit()
    })
}

/// Makes each variable that is set the default value of its flag, in `command` and all its subcommands.
///
/// Commands may mean different things by one flag: `--faults` is a file for `proxy` and a word for `run`. So a flag
/// passes over a value that does not suit it, if it is among those that another command has `taken`.
fn with_defaults(command: Command, settings: &Settings, taken: &HashSet<String>) -> Command {
    let is_taken = |arg: &Arg| arg.get_long().is_some_and(|long| taken.contains(long));
    let default = |arg: Arg| match arg.get_long().and_then(|long| settings.get(&variable(long))) {
        Some(value) if is_taken(&arg) && suits(&arg, &value) == Some(false) => arg,
        Some(value) if arg.get_action().takes_values() => {
            arg.required(false).default_value(value).hide_default_value(true)
        }
        Some(value) => arg.value_parser(BoolishValueParser::new()).default_value(value),
        None => arg,
    };
    command.mut_args(default).mut_subcommands(|command| with_defaults(command, settings, taken))
}

/// Adds the flags whose variable has a value that suits them in `command` or in any of its subcommands.
fn add_taken(command: &Command, settings: &Settings, taken: &mut HashSet<String>) {
    for arg in command.get_arguments() {
        if let Some(long) = arg.get_long()
            && settings.get(&variable(long)).is_some_and(|value| suits(arg, &value) == Some(true))
        {
            taken.insert(long.to_owned());
        }
    }
    for subcommand in command.get_subcommands() {
        add_taken(subcommand, settings, taken);
    }
}

/// Whether `value` is one of the flag's words, or looks like the path that it wants. `None` for any other kind of flag.
fn suits(arg: &Arg, value: &str) -> Option<bool> {
    let words = arg.get_possible_values();
    if !words.is_empty() {
        Some(words.iter().any(|word| word.matches(value, true)))
    } else if arg.get_value_hint() == ValueHint::AnyPath {
        Some(value.contains(['.', '/']) || Path::new(value).exists())
    } else {
        None
    }
}

/// The variable that supplied the value which `error` refuses, if a variable did.
fn variable_at_fault(error: &clap::Error, settings: &Settings) -> Option<String> {
    let flag = error.get(ContextKind::InvalidArg)?.to_string();
    let variable = variable(flag.strip_prefix("--")?.split(' ').next()?);
    let refused = error.get(ContextKind::InvalidValue)?.to_string();
    if settings.get(&variable)? == refused { Some(variable) } else { None }
}

/// The variable for a flag: `SEAMLINE_MAX_CALLS` for `max-calls`.
fn variable(long: &str) -> String {
    format!("SEAMLINE_{}", long.to_ascii_uppercase().replace('-', "_"))
}
