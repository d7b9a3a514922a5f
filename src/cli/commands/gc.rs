//! `seamline gc`: deletes old runs.

use std::path::Path;

use jiff::Timestamp;
use seamline::Exit;
use seamline::output::{Output, say};
use seamline_evidence::settings::Settings;
use seamline_runs::archive::RunStore;
use seamline_runs::report::{Harmless, counted};
use serde::Serialize;

const SECONDS_A_DAY: i64 = 24 * 60 * 60;

/// Delete old runs
#[derive(clap::Args)]
#[command(after_help = "Example:
  seamline gc --days 30 --dry-run

It leaves alone a run in progress, a run that was renamed or linked here, and all else.")]
pub(super) struct Args {
    /// Delete the runs that began more than this many days ago
    #[arg(long, value_name = "N")]
    days: u32,
    /// Only say what would be deleted
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    output: Output,
}

/// What was done with the old runs. This is the JSON output.
#[derive(Default, Serialize)]
struct Cleanup {
    dry_run: bool,
    deleted: Vec<String>,
    in_progress: Vec<String>,
}

impl Args {
    pub(super) fn run(self, settings: &Settings) -> anyhow::Result<Exit> {
        let store = RunStore::new(Path::new(""), settings);
        let now = Timestamp::now();
        let mut cleanup = Cleanup { dry_run: self.dry_run, ..Cleanup::default() };
        for run in store.runs()? {
            let run = match run {
                Ok(run) => run,
                Err(error) => {
                    say(format_args!("warning: left alone: {error}"));
                    continue;
                }
            };
            let age = now.as_second() - run.manifest.started.as_second();
            if age < i64::from(self.days) * SECONDS_A_DAY || !run.is_in_own_folder() {
                continue;
            }
            let id = run.id().to_owned();
            let Some(run) = run.hold()? else {
                cleanup.in_progress.push(id);
                continue;
            };
            if !self.dry_run {
                store.remove(&run)?;
            }
            cleanup.deleted.push(id);
        }
        let verb = if self.dry_run { "would delete" } else { "deleted" };
        let deleted = cleanup.deleted.iter().map(|id| format!("{verb} {}\n", Harmless(id)));
        let busy = cleanup.in_progress.iter().map(|id| format!("kept {}, which is in progress\n", Harmless(id)));
        let total = format!("{verb} {}\n", counted(cleanup.deleted.len(), "run"));
        self.output.show(&cleanup, deleted.chain(busy).chain([total]).collect::<String>())?;
        Ok(Exit::Passed)
    }
}
