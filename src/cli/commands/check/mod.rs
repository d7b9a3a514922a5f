//! `seamline check`. Each check has a file with its `Args` and their `check`, and a line in the list below.

mod authority;
mod budget;
mod cadence;
mod certify;
mod contract;
mod coverage;
mod drift;
pub(super) mod input;
mod pin;

use std::path::Path;

use anyhow::{Context, anyhow};
use clap::Parser;
use seamline::Exit;
use seamline::output::Output;
use seamline_evidence::settings::Settings;
use seamline_judge::Status;
use seamline_runs::gate::Ruling;
use seamline_runs::report::{CheckTable, Checked};
use serde::Serialize;
use serde_json::value::RawValue;

macro_rules! checks {
    ($($variant:ident($args:ty),)*) => {
        #[derive(clap::Subcommand)]
        enum Check { $($variant($args),)* }

        impl Check {
            fn check(self, settings: &Settings) -> anyhow::Result<Outcome> {
                match self { $(Self::$variant(args) => args.check(settings),)* }
            }
        }
    };
}

checks! {
    Contract(contract::Args),
    Certify(certify::Args),
    Budget(budget::Args),
    Coverage(coverage::Args),
    Cadence(cadence::Args),
    Authority(authority::Args),
    Pin(pin::Args),
    Drift(drift::Args),
}

/// Hold evidence, a run or another tool's log against a contract, a budget, pins and more
#[derive(clap::Parser)]
#[command(name = "check", mut_arg("format", |format| format.global(true)))]
pub(super) struct Args {
    #[command(subcommand)]
    check: Check,
    #[command(flatten)]
    output: Output,
}

/// A result, in both its forms.
struct Outcome {
    json: Box<RawValue>,
    result: Box<dyn Checked>,
}

impl Args {
    pub fn run(self, settings: &Settings) -> anyhow::Result<Exit> {
        let Outcome { json, result } = self.check.check(settings)?;
        self.output.show(&json, CheckTable(&*result))?;
        Ok(Exit::passed_if(result.status() == Status::Passed))
    }
}

/// Makes each of a policy's `checks` on the run in `folder`. A check is written as on the command line, less its input.
pub(super) fn rulings(checks: &[String], folder: &Path, settings: &Settings) -> anyhow::Result<Vec<Ruling>> {
    let ruling = |line: &String| {
        let words = shlex::split(line).context("a quote is not closed")?;
        let words = ["check".into()]
            .into_iter()
            .chain(words.into_iter().map(Into::into))
            .chain([folder.as_os_str().to_owned()]);
        let args = Args::try_parse_from(words)
            .map_err(|error| anyhow!("{}", error.to_string().trim_start_matches("error: ")))?;
        anyhow::ensure!(!matches!(&args.check, Check::Pin(pin) if pin.save), "a gate saves no pins; write --check");
        let result = args.check.check(settings)?.result;
        Ok(Ruling {
            rule: format!("check {line}"),
            status: result.status(),
            found: result.headline(),
            more_episodes: None,
        })
    };
    let named =
        |line| ruling(line).map_err(|error: anyhow::Error| anyhow!("in the policy's check `{line}`: {error:#}"));
    checks.iter().map(named).collect()
}

impl Outcome {
    fn of(result: impl Checked + Serialize + 'static) -> anyhow::Result<Self> {
        Ok(Self { json: serde_json::value::to_raw_value(&result)?, result: Box::new(result) })
    }
}
