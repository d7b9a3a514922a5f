//! `seamline check`. Each check has a file that turns its flags into a [`Check`], which `seamline-checks` runs.

mod admission;
mod authority;
mod budget;
mod cadence;
mod certify;
mod contract;
mod coverage;
mod drift;
mod filter;
mod pin;
mod staleness;

use std::path::PathBuf;

use clap::Parser;
use seamline::Exit;
use seamline::output::{Output, say};
use seamline_catalog::document::{Document, Problems};
use seamline_checks::{Check, Context, Error, GatePolicy, Subject};
use seamline_evidence::settings::Settings;
use seamline_judge::Status;
use seamline_runs::report::{CheckTable, Checked};
use serde::Serialize;

/// Stands in for the input in a policy's command line, where the input is always the gate's run.
const GATE_RUN: &str = "RUN";

/// Hold evidence, a run or another tool's log against a contract, a budget, pins and more
#[derive(clap::Parser)]
#[command(name = "check", mut_arg("format", |format| format.global(true)))]
pub(super) struct Args {
    #[command(subcommand)]
    command: CheckCommand,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Subcommand)]
enum CheckCommand {
    Contract(contract::Args),
    Certify(certify::Args),
    Budget(budget::Args),
    Coverage(coverage::Args),
    Cadence(cadence::Args),
    Authority(authority::Args),
    Pin(pin::Args),
    Drift(drift::Args),
    Staleness(staleness::Args),
    Admission(admission::Args),
}

/// What a command line asks for.
struct Request {
    check: Check,
    /// The file, folder or run to check.
    input: Option<PathBuf>,
}

impl Args {
    pub(super) fn run(self, settings: &Settings) -> anyhow::Result<Exit> {
        let Request { check, input } = match self.command {
            // On the command line, `pin` can also save pins and ask live servers.
            CheckCommand::Pin(args) => return args.run(self.output, settings),
            command => command.into_request(),
        };
        let subject = input.as_deref().map_or(Subject::Nothing, Subject::Named);
        let result = check.run(subject, context(settings)).map_err(to_anyhow)?;
        show(self.output, &result, result.summary())
    }
}

impl CheckCommand {
    fn into_request(self) -> Request {
        match self {
            Self::Contract(args) => args.into_request(),
            Self::Certify(args) => args.into_request(),
            Self::Budget(args) => args.into_request(),
            Self::Coverage(args) => args.into_request(),
            Self::Cadence(args) => args.into_request(),
            Self::Authority(args) => args.into_request(),
            Self::Pin(args) => args.into_request(),
            Self::Drift(args) => args.into_request(),
            Self::Staleness(args) => args.into_request(),
            Self::Admission(args) => args.into_request(),
        }
    }
}

fn show(output: Output, json: &impl Serialize, summary: &dyn Checked) -> anyhow::Result<Exit> {
    output.show(json, CheckTable(summary))?;
    Ok(Exit::passed_if(summary.status() == Status::Passed))
}

/// The context in which checks run, with their warnings going to standard error.
pub(super) fn context(settings: &Settings) -> Context<'_> {
    Context { settings, warn: |warning| say(warning) }
}

/// Unwraps the mistakes in a file, which are printed with their lines and without a further `error:` before them.
pub(super) fn to_anyhow(error: Error) -> anyhow::Error {
    match error {
        Error::File(problems) => problems.into(),
        other => other.into(),
    }
}

/// Reads a gate's policy, whose checks may be values or command lines.
pub(super) fn read_policy(document: &Document) -> Result<GatePolicy, Problems> {
    GatePolicy::read(document, parse_command_line)
}

/// Parses what follows `seamline check`, less the input: `budget --tool-calls 10`. The environment supplies no flags.
fn parse_command_line(line: &str) -> Result<Check, String> {
    let mut words = shlex::split(line).ok_or("a quote is not closed")?;
    words.insert(0, "check".to_owned());
    words.push(GATE_RUN.to_owned());
    let args = Args::try_parse_from(words).map_err(|error| without_usage(&error))?;
    if matches!(&args.command, CheckCommand::Pin(pin) if pin.save) {
        return Err("a gate saves no pins; write --check".to_owned());
    }
    let Request { check, input } = args.command.into_request();
    if input.is_none_or(|input| input.as_os_str() != GATE_RUN) {
        return Err("a gate checks its own run; give no other input, and a value for each flag".to_owned());
    }
    Ok(check)
}

/// Clap's message on one line, without the usage of a command that the user did not type.
fn without_usage(error: &clap::Error) -> String {
    let text = error.to_string();
    let paragraphs = text.trim_start_matches("error: ").split("\n\n");
    paragraphs
        .take_while(|paragraph| !paragraph.starts_with("Usage:") && !paragraph.starts_with("For more information"))
        .map(|paragraph| paragraph.split_whitespace().collect::<Vec<_>>().join(" "))
        .collect::<Vec<_>>()
        .join("; ")
}
