//! `seamline check cadence`.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{anyhow, ensure};
use seamline_checks::cadence::{Dated, Period, Schedule, Unit};
use seamline_core::record::Entity;
use seamline_evidence::settings::Settings;
use seamline_runs::report::counted;
use walkdir::{DirEntry, WalkDir};

use super::Outcome;
use super::input::Recording;
use crate::commands::choices::{UnitFlag, one_of};

/// How much of a file is searched for a row under its header.
const HEAD_BYTES: u64 = 1 << 20;

/// Find the periods that a folder of dated files lacks
#[derive(clap::Args)]
#[command(after_help = "Example:\n  seamline check cadence sales --from 2025-01 --to 2025-06")]
pub(super) struct Args {
    /// The folder; with --state, evidence or a run
    #[arg(value_name = "DIR")]
    input: PathBuf,
    /// How often a file is due. By default, as the names show
    #[arg(long, value_parser = one_of::<UnitFlag, Unit>(), ignore_case = true, value_name = "KIND")]
    expect: Option<Unit>,
    /// The first period, such as 2025-01
    #[arg(long = "from", value_name = "PERIOD")]
    first: Option<Period>,
    /// The last
    #[arg(long = "to", value_name = "PERIOD")]
    last: Option<Period>,
    /// The extensions of the files that count
    #[arg(long, value_name = "LIST", value_delimiter = ',', default_value = "csv,tsv,xlsx")]
    extensions: Vec<String>,
    /// Take the files that this state source saw written
    #[arg(long, value_name = "NAME")]
    state: Option<String>,
}

impl Args {
    pub fn check(self, settings: &Settings) -> anyhow::Result<Outcome> {
        let mut paths = match &self.state {
            Some(source) => written(&Recording::open(&self.input, Vec::new(), settings)?, source)?,
            None => listed(&self.input)?,
        };
        let all = paths.len();
        paths.retain(|path| {
            self.extensions.iter().any(|wanted| extension(path) == wanted.trim_start_matches('.').to_lowercase())
        });
        let is_opened = |path: &String| self.state.is_none() && ["csv", "tsv"].contains(&&*extension(path));
        let unopened = paths.iter().filter(|path| !is_opened(path)).count();
        let dated = |path: &String| Dated {
            path: path.clone(),
            flaw: self.state.is_none().then(|| flaw(&self.input.join(path), is_opened(path))).flatten(),
        };
        let files: Vec<_> = paths.iter().map(dated).collect();

        let schedule = Schedule { unit: self.expect, from: self.first, to: self.last };
        let mut cadence = schedule.check(&files).map_err(|why| anyhow!(why))?;
        cadence.not_tested.extend((unopened > 0).then(|| format!("the content of {}", counted(unopened, "file"))));
        cadence.not_tested.extend(
            (all > files.len()).then(|| format!("{} with other extensions", counted(all - files.len(), "file"))),
        );
        Outcome::of(cadence)
    }
}

fn listed(folder: &Path) -> anyhow::Result<Vec<String>> {
    ensure!(folder.is_dir(), "{} is not a folder; check the path", folder.display());
    let is_users = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0
            || !(name.starts_with(['.', '~']) || ["node_modules", "__pycache__", "__MACOSX"].contains(&&*name))
    };
    let mut paths = Vec::new();
    for entry in WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(is_users) {
        let path = entry?.into_path();
        if path.is_file() {
            paths.push(path.strip_prefix(folder)?.display().to_string());
        }
    }
    Ok(paths)
}

/// The files that the episodes left behind.
fn written(recording: &Recording, source: &str) -> anyhow::Result<Vec<String>> {
    let (mut files, mut is_known) = (BTreeMap::new(), false);
    for episode in recording.episodes() {
        is_known |= episode.sources.iter().any(|known| known.name == source);
        if let Some(hole) = episode.gaps.iter().find(|hole| hole.source == source) {
            return Err(anyhow!("cannot tell which files were written: {}", hole.reason));
        }
        let changes =
            episode.changes.iter().filter(|change| change.entity == Entity::File && change.at.source.name == source);
        files.extend(changes.filter_map(|change| Some((change.row().get("path")?.to_text(), change.after.is_some()))));
    }
    ensure!(is_known, "no episode has a source `{source}`; give a name under `state` in the mesh file");
    Ok(files.into_iter().filter_map(|(path, exists)| exists.then_some(path)).collect())
}

fn flaw(path: &Path, is_table: bool) -> Option<String> {
    let mut head = Vec::new();
    let read: io::Result<_> = File::open(path).and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut head));
    let rows =
        head.split(|byte| b"\r\n".contains(byte)).filter(|line| line.iter().any(|byte| !b" \t,;\"\0".contains(byte)));
    match read {
        Err(error) => Some(error.to_string()),
        Ok(0) => Some("it is empty".into()),
        Ok(_) => (is_table && rows.take(2).count() < 2).then(|| "it has no row under its header".into()),
    }
}

fn extension(path: &str) -> String {
    Path::new(path).extension().unwrap_or_default().to_string_lossy().to_lowercase()
}
