//! Whether an agent read everything that its task covers.
//!
//! The things to read are named by keys, such as file names or ids, and together they are the task's span. The span is
//! given by the user or taken from a listing in the evidence. It is never guessed.

mod check;
mod reading;

use std::collections::{BTreeMap, HashSet};

use seamline_evidence::mask::Masker;
use seamline_judge::Status;
use serde::{Deserialize, Serialize};

pub use self::check::CoverageCheck;
use self::reading::{Reading, Span};

/// What should have been read, and what is known of each key.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Survey {
    /// The keys that the task spans.
    pub expected: Vec<String>,
    /// The keys that were read.
    #[serde(alias = "keys")]
    pub found: Vec<String>,
    /// Keys that existed and no longer do, each with a note.
    pub gone: BTreeMap<String, String>,
    /// Keys that match several things, each with its candidates.
    pub ambiguous: BTreeMap<String, Vec<String>>,
    /// Keys that gave nothing usable, and why.
    pub unreadable: BTreeMap<String, String>,
    /// Keys that the reader was not allowed, and why.
    pub unauthorized: BTreeMap<String, String>,
    /// How the list of keys was cut short. Empty if it was not.
    pub truncated: String,
    /// What was read and matches no expected key.
    pub unmatched: Vec<String>,
    /// Why the span is not known. Empty if it is known.
    pub undetermined: String,
}

/// How much of a span was read. The fields that a [`Survey`] has too mean the same.
#[derive(Debug, Serialize)]
#[allow(missing_docs)]
pub struct Coverage {
    /// Not evaluated if the span is not known, and failed if there is a gap.
    pub status: Status,
    pub complete: bool,
    /// How many of the required keys were read.
    pub read: usize,
    /// How many distinct keys the span has.
    pub required: usize,
    /// Keys of which nothing at all is known.
    pub missing: Vec<String>,
    pub gone: BTreeMap<String, String>,
    pub ambiguous: BTreeMap<String, Vec<String>>,
    pub unreadable: BTreeMap<String, String>,
    pub unauthorized: BTreeMap<String, String>,
    pub truncated: String,
    pub unmatched: Vec<String>,
    /// Keys that were read, and are outside the span.
    pub unexpected: Vec<String>,
    pub undetermined: String,
}

/// The coverage of each of some episodes.
#[derive(Debug, Serialize)]
pub struct Coverages {
    /// The status of the worst episode.
    pub status: Status,
    /// Each episode's coverage, by its id.
    pub episodes: BTreeMap<String, Coverage>,
}

impl Survey {
    /// This survey with its keys and notes masked as evidence would have them.
    pub fn masked(self, masker: &Masker) -> Self {
        let text = |text: String| masker.text(&text).into_owned();
        let list = |keys: Vec<String>| keys.into_iter().map(text).collect::<Vec<_>>();
        let notes =
            |notes: BTreeMap<String, String>| notes.into_iter().map(|(key, note)| (text(key), text(note))).collect();
        Self {
            expected: list(self.expected),
            found: list(self.found),
            gone: notes(self.gone),
            ambiguous: self.ambiguous.into_iter().map(|(key, others)| (text(key), list(others))).collect(),
            unreadable: notes(self.unreadable),
            unauthorized: notes(self.unauthorized),
            truncated: text(self.truncated),
            unmatched: list(self.unmatched),
            undetermined: text(self.undetermined),
        }
    }
}

impl From<Survey> for Coverage {
    fn from(survey: Survey) -> Self {
        let Survey {
            mut expected,
            mut found,
            gone,
            ambiguous,
            unreadable,
            unauthorized,
            truncated,
            unmatched,
            mut undetermined,
        } = survey;
        let required = deduplicate(&mut expected);
        let was_found = deduplicate(&mut found);
        if required.is_empty() && undetermined.is_empty() {
            undetermined = "nothing is expected, so there is nothing to be complete about".into();
        }
        let is_explained = |key: &String| {
            ambiguous.contains_key(key) || [&gone, &unreadable, &unauthorized].iter().any(|gaps| gaps.contains_key(key))
        };
        expected.retain(|key| !was_found.contains(key) && !is_explained(key));
        found.retain(|key| !required.contains(key));
        let gaps =
            expected.len() + gone.len() + ambiguous.len() + unreadable.len() + unauthorized.len() + truncated.len();
        let status = if !undetermined.is_empty() {
            Status::NotEvaluated
        } else if gaps == 0 {
            Status::Passed
        } else {
            Status::Failed
        };
        Self {
            status,
            complete: status == Status::Passed,
            read: required.intersection(&was_found).count(),
            required: required.len(),
            missing: expected,
            gone,
            ambiguous,
            unreadable,
            unauthorized,
            truncated,
            unmatched,
            unexpected: found,
            undetermined,
        }
    }
}

impl FromIterator<(String, Coverage)> for Coverages {
    fn from_iter<I: IntoIterator<Item = (String, Coverage)>>(episodes: I) -> Self {
        let episodes: BTreeMap<_, _> = episodes.into_iter().collect();
        Self { status: episodes.values().map(|one| one.status).max().unwrap_or(Status::NotEvaluated), episodes }
    }
}

/// Keeps the first of each key, and gives them as a set too.
fn deduplicate(keys: &mut Vec<String>) -> HashSet<String> {
    let mut seen = HashSet::new();
    keys.retain(|key| seen.insert(key.clone()));
    seen
}
