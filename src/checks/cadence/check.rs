//! The settings of the `cadence` check, and how it finds its files.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use seamline_core::record::Entity;
use seamline_runs::report::counted;
use serde::Deserialize;
use walkdir::{DirEntry, WalkDir};

use super::{Cadence, DatedFile, Period, Schedule, Unit};
use crate::{Context, Error, Recording, Subject};

/// How much of a file is searched for a row under its header.
const HEAD_BYTES: u64 = 1 << 20;

/// Finds the periods that a series of dated files lacks.
#[derive(Debug, Deserialize)]
#[serde(default)]
pub struct CadenceCheck {
    /// How often a file is due. By default it is inferred from the names.
    pub expect: Option<Unit>,
    /// The first period.
    pub from: Option<Period>,
    /// The last period.
    pub to: Option<Period>,
    /// The extensions of the files that count.
    pub extensions: Vec<String>,
    /// A state source in evidence, whose written files are the series. Without one, the input is a folder of files.
    pub state: Option<String>,
}

impl Default for CadenceCheck {
    fn default() -> Self {
        let extensions = ["csv", "tsv", "xlsx"].map(str::to_owned).into();
        Self { expect: None, from: None, to: None, extensions, state: None }
    }
}

impl CadenceCheck {
    pub(crate) fn run(&self, subject: Subject<'_>, context: Context<'_>) -> Result<Cadence, Error> {
        let input = subject.name()?;
        let paths = match &self.state {
            Some(source) => files_written(&subject.open_evidence(context)?, source)?,
            None => files_under(input)?,
        };
        let (paths, others): (Vec<_>, Vec<_>) = paths.into_iter().partition(|path| self.has_wanted_extension(path));

        // Evidence has only the names of files, and on disk only the rows of text tables are looked at.
        let is_on_disk = self.state.is_none();
        let mut files = Vec::new();
        let mut unopened = 0;
        for path in paths {
            let is_table = is_on_disk && matches!(extension(&path).as_str(), "csv" | "tsv");
            if !is_table {
                unopened += 1;
            }
            let flaw = if is_on_disk { flaw_of(&input.join(&path), is_table) } else { None };
            files.push(DatedFile { path, flaw });
        }

        let schedule = Schedule { unit: self.expect, from: self.from.clone(), to: self.to.clone() };
        let mut cadence = schedule.check(&files).map_err(Error::Unusable)?;
        if unopened > 0 {
            cadence.not_tested.push(format!("the content of {}", counted(unopened, "file")));
        }
        if !others.is_empty() {
            cadence.not_tested.push(format!("{} with other extensions", counted(others.len(), "file")));
        }
        Ok(cadence)
    }

    pub(crate) fn validate_for_a_run(&self) -> Result<(), Error> {
        if self.state.is_none() {
            return Err(Error::unusable("say which state source saw the files written, with `state`"));
        }
        Ok(())
    }

    fn has_wanted_extension(&self, path: &str) -> bool {
        let extension = extension(path);
        self.extensions.iter().any(|wanted| extension == wanted.trim_start_matches('.').to_lowercase())
    }
}

/// The files under `folder`, as paths that start from it.
fn files_under(folder: &Path) -> Result<Vec<String>, Error> {
    if !folder.is_dir() {
        return Err(Error::Unusable(format!("{} is not a folder; check the path", folder.display())));
    }
    let mut paths = Vec::new();
    let entries = WalkDir::new(folder).sort_by_file_name().into_iter();
    for entry in entries.filter_entry(|entry| entry.depth() == 0 || !is_clutter(entry)) {
        let path = entry?.into_path();
        if path.is_file() {
            paths.push(path.strip_prefix(folder).unwrap_or(&path).display().to_string());
        }
    }
    Ok(paths)
}

/// Whether `entry` is hidden, an editor's lock file, or a folder that a tool made.
fn is_clutter(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    name.starts_with(['.', '~']) || matches!(&*name, "node_modules" | "__pycache__" | "__MACOSX")
}

/// The files that the state source `source` saw written, and not deleted afterwards.
fn files_written(recording: &Recording<'_>, source: &str) -> Result<Vec<String>, Error> {
    let mut exists_by_path = BTreeMap::new();
    let mut has_source = false;
    for episode in recording.episodes() {
        has_source |= episode.sources.iter().any(|known| known.name == source);
        if let Some(gap) = episode.gaps.iter().find(|gap| gap.source == source) {
            return Err(Error::Unusable(format!("cannot tell which files were written: {}", gap.reason)));
        }
        for change in &episode.changes {
            if change.entity == Entity::File
                && change.at.source.name == source
                && let Some(path) = change.row().get("path")
            {
                exists_by_path.insert(path.to_text(), change.after.is_some());
            }
        }
    }
    if !has_source {
        let message = format!("no episode has a source `{source}`; give a name under `state` in the mesh file");
        return Err(Error::Unusable(message));
    }
    exists_by_path.retain(|_, exists| *exists);
    Ok(exists_by_path.into_keys().collect())
}

/// Why the file at `path` holds no data, or `None` if it holds some.
fn flaw_of(path: &Path, is_table: bool) -> Option<String> {
    let mut head = Vec::new();
    if let Err(error) = File::open(path).and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut head)) {
        return Some(error.to_string());
    }
    if head.is_empty() {
        return Some("it is empty".into());
    }
    let has_content = |line: &&[u8]| line.iter().any(|byte| !b" \t,;\"\0".contains(byte));
    let mut rows = head.split(|byte| b"\r\n".contains(byte)).filter(has_content);
    if is_table && rows.nth(1).is_none() {
        return Some("it has no row under its header".into());
    }
    None
}

fn extension(path: &str) -> String {
    Path::new(path).extension().unwrap_or_default().to_string_lossy().to_lowercase()
}
