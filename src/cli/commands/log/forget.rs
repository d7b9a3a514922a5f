//! `seamline log forget`: signs a note that missing streams were removed on purpose.

use std::path::{Path, PathBuf};

use seamline::Exit;
use seamline::output::Output;
use seamline_evidence::log::Gaps;
use seamline_evidence::settings::Settings;
use seamline_runs::report::{Harmless, counted};
use serde::Serialize;

/// Sign a note that the streams which a folder lacks were taken away on purpose, so that the rest can be judged
#[derive(clap::Args)]
#[command(after_help = "Example:\n  mv evidence/tools-202601* archive/\n  seamline log forget evidence")]
pub(super) struct Args {
    /// The evidence folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    #[command(flatten)]
    output: Output,
}

#[derive(Serialize)]
struct Forgotten {
    forgotten: Vec<String>,
}

impl Args {
    pub(super) fn run(self, settings: &Settings) -> anyhow::Result<Exit> {
        let forgotten = forget(&self.folder, settings, |_| true)?;
        let mut table: String = forgotten.iter().map(|id| format!("forgot {}\n", Harmless(id))).collect();
        table += &format!("forgot {}\n", counted(forgotten.len(), "stream"));
        self.output.show(&Forgotten { forgotten }, table)?;
        Ok(Exit::Passed)
    }
}

/// Signs a note for the missing streams that `chosen` accepts, and returns their ids. If no stream is missing, nothing
/// is signed and no key is made.
pub(super) fn forget(folder: &Path, settings: &Settings, chosen: impl Fn(&str) -> bool) -> anyhow::Result<Vec<String>> {
    let gaps = Gaps::find(folder, settings.public_key()?.as_slice(), chosen)?;
    let absent: Vec<_> = gaps.absent().into_iter().map(str::to_owned).collect();
    if !absent.is_empty() {
        let (_, signing_key) = settings.writing_keys()?;
        gaps.excuse(&signing_key)?;
    }
    Ok(absent)
}
