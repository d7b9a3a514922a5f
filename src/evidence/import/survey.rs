//! Finds the logs under the paths that the user gave, and tells the format of each by its content.

use std::collections::{HashMap, HashSet};
use std::path::{Component, Path, PathBuf};

use seamline_core::json::Json;
use seamline_core::session::{Skip, atif};
use walkdir::WalkDir;

use super::file::{LogFile, has_extension, name_of};
use super::session::{Session, SessionLog};
use super::{ImportError, Place, Skipped, document};

/// In a folder, only files with these extensions are opened.
const EXTENSIONS: [&str; 5] = ["jsonl", "ndjson", "json", "zst", "eval"];

/// What there is to import.
pub struct Survey {
    pub(super) sources: Vec<Source>,
    pub(super) skipped: Skipped,
}

/// Something that holds one or more episodes.
pub(super) enum Source {
    Transcripts(LogFile),
    Session(Session),
    /// Gemini CLI's earlier form.
    GeminiChat(LogFile),
    Trajectory(LogFile),
    InspectJson(LogFile),
    InspectArchive(LogFile),
}

/// What a file is.
pub(super) enum Found {
    Source(Source),
    SessionLog(SessionLog),
    Nothing(LogFile),
}

impl Survey {
    /// Looks at each of `paths`, which are files or folders. Nothing is kept of a file's content but its header.
    pub fn of(paths: &[PathBuf]) -> Result<Self, ImportError> {
        let mut survey = Self { sources: Vec::new(), skipped: Skipped::default() };
        let mut logs = Vec::new();
        let mut seen = HashSet::new();
        for given in paths {
            let is_folder = given.is_dir();
            let mut has_a_log = false;
            for path in if is_folder { files_under(given)? } else { vec![given.clone()] } {
                if !seen.insert(canonical(&path)) {
                    has_a_log = true;
                    continue;
                }
                let found =
                    if is_folder { survey.look_in_folder(&path)? } else { Some(look_at(LogFile::new(&path)?)?) };
                has_a_log |= found.is_some();
                match found {
                    Some(Found::Source(source)) => survey.sources.push(source),
                    Some(Found::SessionLog(log)) => logs.push(log),
                    // The reader of transcripts says what is wrong with it.
                    Some(Found::Nothing(file)) => survey.sources.push(Source::Transcripts(file)),
                    None => {}
                }
            }
            if !has_a_log {
                let formats = "Claude Code, Codex, Gemini CLI, ATIF or Inspect AI";
                let given = given.display();
                return Err(ImportError::Input(format!(
                    "{given}: it has no transcript and no log of {formats}; check the path"
                )));
            }
        }
        survey.drop_referenced_trajectories()?;
        survey.sources.extend(Session::all_of(logs).into_iter().map(Source::Session));
        Ok(survey)
    }

    /// What a file in a folder is, or `None` if it is skipped.
    fn look_in_folder(&mut self, path: &Path) -> Result<Option<Found>, ImportError> {
        let what = if has_newer_form(path) {
            "a file that has a newer form beside it"
        } else {
            let found = if has_extension(path, &EXTENSIONS) { Some(look_at(LogFile::new(path)?)?) } else { None };
            match found {
                Some(Found::Source(Source::Transcripts(_))) if has_extension(path, &["json"]) => {}
                Some(Found::Nothing(_)) | None => {}
                found => return Ok(found),
            }
            "a file that is no log"
        };
        self.skipped.add(Skip { may_hide_calls: false, what: what.to_owned() }, Place { path, line: None });
        Ok(None)
    }

    /// A trajectory that another refers to is read as a part of that one.
    fn drop_referenced_trajectories(&mut self) -> Result<(), ImportError> {
        let mut whole_of: HashMap<PathBuf, PathBuf> = HashMap::new();
        for source in &self.sources {
            let Source::Trajectory(file) = source else { continue };
            let trajectory = document::whole(file.open()?).map_err(|why| file.error(why))?;
            let own = canonical(&file.path);
            for part in atif::files_named_by(&trajectory).iter().filter_map(|name| referenced_path(file, name)) {
                let part = canonical(&part);
                // The reference that would close a circle is passed over, or no file of the circle would be read.
                if !std::iter::successors(Some(&own), |path| whole_of.get(*path)).any(|path| *path == part) {
                    whole_of.insert(part, own.clone());
                }
            }
        }
        let is_a_part = |path| whole_of.contains_key(&path);
        self.sources.retain(|source| !matches!(source, Source::Trajectory(file) if is_a_part(canonical(&file.path))));
        Ok(())
    }
}

pub(super) fn look_at(file: LogFile) -> Result<Found, ImportError> {
    if has_extension(&file.path, &["eval"]) {
        return Ok(Found::Source(Source::InspectArchive(file)));
    }
    let keys = document::first_keys(file.open()?);
    let has = |wanted: &str| keys.iter().any(|key| key == wanted);
    let source = if has("eval") && (has("samples") || has("plan")) {
        Source::InspectJson(file)
    } else if has("steps") && has("schema_version") && (has("agent") || has("session_id")) {
        Source::Trajectory(file)
    } else if has("messages") && has("projectHash") && !has_extension(&file.path, &["jsonl"]) {
        Source::GeminiChat(file)
    } else if has("messages") && has("id") {
        Source::Transcripts(file)
    } else {
        return Ok(SessionLog::open(&file)?.map_or(Found::Nothing(file), Found::SessionLog));
    };
    Ok(Found::Source(source))
}

/// The trajectory that `name` refers to from the one in `file`.
pub(super) fn referenced_trajectory(file: &LogFile, name: &str) -> Option<Json> {
    document::whole(LogFile::new(&referenced_path(file, name)?).ok()?.open().ok()?).ok()
}

/// A log may come from anybody, so it can refer only to files in its own folder or below it.
fn referenced_path(file: &LogFile, name: &str) -> Option<PathBuf> {
    let name = Path::new(name);
    let is_below = name.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    // A path from the container that the agent ran in still names a file that was copied out beside this one.
    let path = file.folder().join(if is_below { name.as_os_str() } else { name.file_name()? });
    Some(path).filter(|path| path.is_file())
}

/// Gemini CLI leaves a chat's `.json` behind when it goes on in `.jsonl`, and Codex unpacks a `.zst` to resume it.
fn has_newer_form(path: &Path) -> bool {
    let is_a_chat = has_extension(path, &["json"]) && name_of(path).starts_with("session-");
    is_a_chat && path.with_extension("jsonl").is_file()
        || has_extension(path, &["zst"]) && path.with_extension("").is_file()
}

fn files_under(folder: &Path) -> Result<Vec<PathBuf>, ImportError> {
    let mut files = Vec::new();
    for entry in WalkDir::new(folder).sort_by_file_name() {
        let entry = entry.map_err(|error| ImportError::Input(format!("{error}; check the path and its rights")))?;
        if entry.path().is_file() {
            files.push(entry.into_path());
        }
    }
    Ok(files)
}

pub(super) fn canonical(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}
