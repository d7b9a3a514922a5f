//! `seamline log prune`: deletes the oldest streams of an evidence folder.

use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use anyhow::Context;
use seamline::Exit;
use seamline::output::{Output, say};
use seamline_evidence::log::{Age, Retention, Size, Usage};
use seamline_evidence::settings::Settings;
use seamline_recorder::prune::prune;
use seamline_runs::report::{Harmless, counted};

/// How long a writer is given to go on in a new stream. It looks for the request every second.
const PATIENCE: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(50);

/// Delete the oldest streams, so that the rest can still be verified and judged
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("limit").required(true).multiple(true))]
#[command(after_help = "Example:\n  seamline log prune evidence --max-age 30d --max-size 10GB --dry-run")]
pub(super) struct Args {
    /// The evidence folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Delete the streams that have had no record for this long, such as 12h or 30d
    #[arg(long, value_name = "AGE", group = "limit")]
    max_age: Option<Age>,
    /// Delete streams while the folder is larger than this, such as 500MB or 10GiB
    #[arg(long, value_name = "SIZE", group = "limit")]
    max_size: Option<Size>,
    /// Only say what would be deleted
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    output: Output,
}

impl Args {
    pub(super) fn run(self, settings: &Settings) -> anyhow::Result<Exit> {
        let retention = Retention { max_age: self.max_age, max_size: self.max_size };
        let mut streams = Usage::all_in(&self.folder)?;
        if streams.is_empty() {
            say(format_args!(
                "there is no stream in {}; give the folder that `--evidence` named",
                self.folder.display()
            ));
        }
        if !self.dry_run {
            streams.retain(|usage| usage.is_live);
            renew(retention, &streams)?;
        }
        let pruned = prune(&self.folder, retention, self.dry_run, settings)?;
        for problem in &pruned.problems {
            say(problem);
        }
        let verb = if self.dry_run { "would delete" } else { "deleted" };
        let mut table: String = pruned.deleted.iter().map(|id| format!("{verb} {}\n", Harmless(id))).collect();
        table += &format!(
            "{verb} {} ({} bytes); {} bytes stay, with {} still being written\n",
            counted(pruned.deleted.len(), "stream"),
            pruned.freed_bytes,
            pruned.kept_bytes,
            counted(pruned.live, "stream"),
        );
        self.output.show(&pruned, table)?;
        Ok(Exit::passed_if(pruned.problems.is_empty()))
    }
}

/// Has the writers of the `live` streams that are due go on in new ones, since only one that has ended can be deleted.
fn renew(retention: Retention, live: &[Usage]) -> anyhow::Result<()> {
    let mut asked = Vec::new();
    for stream in retention.due_for_renewal(live, SystemTime::now()) {
        let advice = || format!("cannot write to {}; check the folder's rights", stream.folder().display());
        if stream.ask_for_renewal().with_context(advice)? {
            asked.push(stream);
        }
    }
    let deadline = Instant::now() + PATIENCE;
    while asked.iter().any(|stream| stream.is_live()) && Instant::now() < deadline {
        thread::sleep(POLL);
    }
    for stream in asked {
        stream.take_renewal_request();
    }
    Ok(())
}
