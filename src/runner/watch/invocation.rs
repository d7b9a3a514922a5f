//! How `seamline watch` was called, from which the commands that it suggests are made.

use seamline_evidence::mask::Masker;
use serde::{Deserialize, Serialize};

/// The parts of a `watch` command, each as a shell would read it. A whole line keeps a secret beside the flag that
/// tells the masker what it is.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Invocation {
    /// The flags that say what is observed and how it is judged, each with a space before it.
    pub flags: String,
    /// `--faults FILE`, likewise, if that was given.
    pub faults_file: String,
    /// The command that is watched.
    pub command: String,
    /// The scenarios are a catalog's, and so can be named.
    pub has_scenarios: bool,
}

impl Invocation {
    /// The same command with `more` flags, which are given as a shell would read them.
    pub fn with(&self, more: &str) -> String {
        let space = if more.is_empty() { "" } else { " " };
        format!("seamline watch{}{space}{more} -- {}", self.flags, self.command)
    }

    /// The command that plays one episode again, with the flags that `replay` it, if any.
    pub(crate) fn repeating(
        &self,
        scenario: &str,
        faults: impl Iterator<Item = String>,
        seed: u64,
        replay: &[String],
    ) -> String {
        let mut more = self.faults_file.clone();
        if self.has_scenarios {
            more += &format!(" --scenario {}", quote(scenario));
        }
        for fault in faults {
            more += &format!(" --fault {}", quote(&fault));
        }
        // The seed matters only to the rules of a file, and to say which repeat of a cassette is meant.
        if seed != 0 && !(self.faults_file.is_empty() && replay.is_empty()) {
            more += &format!(" --seed {seed}");
        }
        for word in replay {
            more += &format!(" {}", quote(word));
        }
        self.with(more.trim_start())
    }
}

/// `word` for a shell. If masking would spoil it and a variable holds it, as one often holds a database's URL, it is
/// written as that variable.
pub(super) fn quote_or_name(word: &str, masker: &Masker) -> String {
    if masker.text(word) != word
        && let Some((name, _)) = std::env::vars_os().find(|(_, value)| value == word)
    {
        return format!("\"${}\"", name.display());
    }
    quote(word)
}

/// `word` for a shell.
pub(super) fn quote(word: &str) -> String {
    shlex::try_quote(word).unwrap_or_default().into_owned()
}
