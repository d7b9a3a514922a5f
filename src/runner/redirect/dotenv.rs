//! What the `.env` files around a command say of a variable.
//!
//! An agent that loads such a file keeps any variable that is set already. So a variable that leads it to a relay hides
//! the file's URL, and the relay must forward to that URL, or the agent's key would go to the wrong provider.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use seamline_evidence::text_file::read_text;
use walkdir::{DirEntry, WalkDir};

const MAX_BYTES: u64 = 1 << 20;
/// How deep below the current folder files are looked for, and how many entries are looked at.
const MAX_DEPTH: usize = 4;
const MAX_ENTRIES: usize = 20_000;
/// Files with these in their names are for people to copy, and no agent loads them.
const SAMPLES: [&str; 4] = ["example", "sample", "template", "dist"];
/// Coding agents that load no `.env` file.
const LOAD_NONE: [&str; 2] = ["claude", "codex"];

/// The `.env` files that a command may load.
pub(crate) struct DotenvFiles {
    /// Those that loaders look for, from the current folder or from a path in the command, and those that it names.
    likely: Vec<File>,
    /// Others in and below the current folder, which a script could turn to.
    possible: Vec<File>,
}

struct File {
    /// Its path, from the current folder if it is below that.
    name: String,
    text: String,
}

/// What is known of the value that a command will find in a variable.
#[derive(Debug, PartialEq)]
pub(super) enum Value {
    Unset,
    Known(String),
    /// It depends on which files the command loads. The text completes a sentence about the variable.
    Unclear(String),
}

impl DotenvFiles {
    /// The files that a loader finds from `folder`.
    pub(crate) fn nearest(folder: &Path) -> Self {
        Self {
            likely: nearest(folder).iter().filter_map(|path| File::read(path, folder)).collect(),
            possible: Vec::new(),
        }
    }

    /// Finds the files for `command`, which is run in `folder`.
    pub(crate) fn around(folder: &Path, command: &[OsString]) -> Self {
        let mut likely = nearest(folder);
        // Their own keys must not go to a URL that is meant for the project that they work on.
        if program_of(command).is_some_and(|program| LOAD_NONE.contains(&&*program)) {
            return Self { likely: Vec::new(), possible: Vec::new() };
        }
        for (place, part) in words_of(command).iter().enumerate() {
            match folder.join(part).canonicalize() {
                Ok(path) if path.is_file() && is_dotenv(&path) => likely.push(path),
                // An interpreter's own folder says nothing of the script that it runs.
                Ok(path) if place > 0 || path.starts_with(folder) => likely.extend(nearest(&path)),
                _ => {}
            }
        }
        let entries = WalkDir::new(folder).max_depth(MAX_DEPTH).sort_by_key(|entry| entry.file_type().is_dir());
        let entries = entries.into_iter().filter_entry(may_hold_settings).take(MAX_ENTRIES).flatten();
        let possible = entries.map(DirEntry::into_path).filter(|path| is_dotenv(path) && !is_sample(path));
        let read = |path: PathBuf| File::read(&path, folder);
        Self { likely: likely.into_iter().filter_map(read).collect(), possible: possible.filter_map(read).collect() }
    }

    /// The value of `variable`, from the environment or else from the files. `key` is the variable with its API key.
    pub(super) fn value(&self, variable: &str, key: Option<&str>) -> Value {
        if let Some(value) = inherited(variable) {
            return Value::Known(value);
        }
        let mut found = self.likely.iter().filter_map(|file| Some((file, file.get(variable)?)));
        let Some((file, value)) = found.next() else {
            return match self.possible.iter().find(|file| file.get(variable).is_some()) {
                Some(file) => Value::Unclear(format!("is in {}, which the command may or may not load", file.name)),
                None => Value::Unset,
            };
        };
        if let Some((other, _)) = found.find(|(_, other)| *other != value) {
            return Value::Unclear(format!("differs between {} and {}", file.name, other.name));
        }
        // A command that does not load the file would send the environment's key to the file's URL.
        if let Some(key) = key
            && let (Some(own), Some(files)) = (inherited(key), file.get(key))
            && own != files
        {
            return Value::Unclear(format!("is in {}, whose {key} is not the environment's", file.name));
        }
        Value::Known(value)
    }

    /// The name of a file that sets `variable`.
    pub(crate) fn setting(&self, variable: &str) -> Option<&str> {
        self.likely.iter().chain(&self.possible).find(|file| file.get(variable).is_some()).map(|file| &*file.name)
    }
}

impl File {
    fn read(path: &Path, folder: &Path) -> Option<Self> {
        if !path.is_file() {
            return None;
        }
        let name = path.strip_prefix(folder).unwrap_or(path).display().to_string();
        Some(Self { name, text: read_text(path, MAX_BYTES).ok()? })
    }

    /// The last value that the file gives `variable`, in either case, as some loaders take both.
    fn get(&self, variable: &str) -> Option<String> {
        let entries = dotenvy::from_read_iter(self.text.as_bytes()).flatten();
        let parsed = entries.filter(|(name, _)| name.eq_ignore_ascii_case(variable)).last().map(|(_, value)| value);
        // Other loaders read lines that this one gives up on.
        let unparsed = || {
            let mut entries = self.text.lines().filter_map(|line| line.split_once(['=', ':']));
            let (_, value) =
                entries.rfind(|(name, _)| name.trim().trim_start_matches("export ").eq_ignore_ascii_case(variable))?;
            Some(value.trim().trim_matches(['"', '\'']).to_owned())
        };
        parsed.or_else(unparsed).filter(|value| !value.is_empty())
    }
}

/// The environment's value of `variable`. An empty one counts as none.
pub(crate) fn inherited(variable: &str) -> Option<String> {
    std::env::var(variable).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// The name of the program that `command` starts, also by way of `sh -c`.
fn program_of(command: &[OsString]) -> Option<String> {
    let words: Vec<_> = command.iter().map(|word| word.to_string_lossy()).collect();
    let program = match &words[..] {
        [_, flag, line, rest @ ..] if flag == "-c" && words[0].ends_with("sh") => {
            let first = line.split_whitespace().find(|word| *word != "exec")?;
            if first == "\"$0\"" { rest.first()? } else { first }
        }
        words => words.first()?,
    };
    Some(Path::new(program).file_name()?.to_str()?.to_owned())
}

/// The words of `command` that may be paths, also in `--env-file=prod.env` and in the line after `sh -c`.
fn words_of(command: &[OsString]) -> Vec<String> {
    let mut words = Vec::new();
    let mut is_shell_line = false;
    for word in command.iter().map(|word| word.to_string_lossy()) {
        if is_shell_line {
            words.extend(word.split([' ', '=', ';', '\n']).map(str::to_owned));
        } else if let Some((_, value)) = word.split_once('=').filter(|_| word.starts_with("--")) {
            words.push(value.to_owned());
        } else {
            words.push(word.to_string());
        }
        is_shell_line = matches!(&*word, "-c" | "-lc" | "-ec");
    }
    words.retain(|word| !word.is_empty());
    words
}

/// The `.env` and `.env.local` of the nearest folder, from `start` upwards, that has either.
fn nearest(start: &Path) -> Vec<PathBuf> {
    let files_in = |folder: &Path| {
        [".env", ".env.local"]
            .map(|name| folder.join(name))
            .into_iter()
            .filter(|path| path.is_file())
            .collect::<Vec<_>>()
    };
    start.ancestors().map(files_in).find(|files| !files.is_empty()).unwrap_or_default()
}

fn is_dotenv(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with(".env.") || name.ends_with(".env")
}

fn is_sample(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    SAMPLES.iter().any(|word| name.contains(word))
}

/// Leaves out hidden folders and installed packages.
fn may_hold_settings(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    let is_foreign = name.starts_with('.') || matches!(&*name, "node_modules" | "site-packages" | "target");
    entry.depth() == 0 || !entry.file_type().is_dir() || !is_foreign
}
