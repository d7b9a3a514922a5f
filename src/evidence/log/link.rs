//! Links between streams. Each stream names its neighbours in the folder, so that deleting or cutting one is noticed.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::{fmt, fs};

use seamline_core::record::Link;
use serde::Serialize;

use super::{Integrity, Stream, StreamStatus};
use crate::keys::PublicKey;

/// How many of the latest streams are named. With several, the loss of a few in a row shows as well.
const LATEST: usize = 8;

/// A stream that another names, and that the folder lacks in whole or in part.
#[derive(Debug, Clone, Serialize)]
pub struct Missing {
    /// The id of the missing stream.
    pub stream: String,
    /// The id of a stream that names it.
    pub named_by: String,
    /// Its start is there, but not all that had been sealed.
    pub cut: bool,
    /// A trusted key has signed a note that it was taken away on purpose.
    #[serde(skip)]
    pub excused: bool,
}

/// The links that the stream `own` should hold: to the latest others in `folder`, and to the one begun just before it.
///
/// A stream that cannot be read is left out, as that is no reason to stop recording.
pub(super) fn neighbours(folder: &Path, own: &str) -> Vec<Link> {
    let Ok(entries) = fs::read_dir(folder) else { return Vec::new() };
    let mut names = Vec::new();
    for entry in entries.flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir())
            && let Ok(name) = entry.file_name().into_string()
            && name != own
            && start_of(&name).is_some()
        {
            names.push(name);
        }
    }
    // Newest first.
    names.sort_by(|a, b| (start_of(b), b).cmp(&(start_of(a), a)));

    let link_to = |name: &String| Stream::at(folder.join(name)).link();
    let mut links: Vec<_> = names.iter().filter_map(link_to).take(LATEST).collect();
    let mut earlier = names.iter().filter(|name| (start_of(name), name.as_str()) < (start_of(own), own));
    if let Some(before) = earlier.find_map(link_to)
        && links.iter().all(|link| link.stream != before.stream)
    {
        links.push(before);
    }
    links
}

/// The start time in a stream's id, which sorts as text: `20261225T101500123Z` in `tools-20261225T101500123Z-9f2c41d0`.
pub(super) fn start_of(id: &str) -> Option<&str> {
    let (time, _random) = id.rsplit_once('-')?;
    let (_source, time) = time.rsplit_once('-')?;
    let is_stream_id = time.ends_with('Z') && id.starts_with(char::is_alphanumeric);
    if is_stream_id { Some(time) } else { None }
}

impl Missing {
    /// The name of the source that wrote it, as its id has that.
    pub fn source(&self) -> &str {
        self.stream.rsplitn(3, '-').last().unwrap_or_default()
    }

    /// The streams that `streams` name but do not include in full, each once.
    ///
    /// Unless `trusted` is empty, only a note signed by one of its keys can excuse a loss.
    pub fn among<'a>(streams: impl Iterator<Item = &'a Integrity> + Clone, trusted: &[PublicKey]) -> Vec<Self> {
        // How many sealed records each stream has here.
        let mut reached = HashMap::new();
        for stream in streams.clone().filter(|stream| stream.sealed() > 0) {
            // A live stream may have grown between its reading and that of a stream that names it.
            let sealed = if stream.status == StreamStatus::Open { u64::MAX } else { stream.sealed() };
            let longest = reached.entry(stream.stream.as_str()).or_insert(sealed);
            *longest = sealed.max(*longest);
        }

        let mut missing = BTreeMap::new();
        for stream in streams {
            let notes = || stream.notes.iter().filter(|note| note.is_trusted(trusted));
            if notes().any(|note| note.is_of_a_copy()) {
                continue;
            }
            for link in &stream.links {
                let sealed = reached.get(link.stream.as_str());
                if sealed.is_some_and(|&sealed| sealed >= link.sealed) {
                    continue;
                }
                let excused = notes().any(|note| note.excuses(&link.stream));
                let found = Self {
                    stream: link.stream.clone(),
                    named_by: stream.stream.clone(),
                    cut: sealed.is_some(),
                    excused,
                };
                // One stream's note excuses the loss for the whole folder, because another stream may have named
                // the same neighbour while the notes were being written.
                if excused || !missing.contains_key(&link.stream) {
                    missing.insert(link.stream.clone(), found);
                }
            }
        }
        missing.into_values().collect()
    }
}

impl fmt::Display for Missing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { stream, named_by, .. } = self;
        if self.cut {
            write!(f, "stream {stream} ends before records that {named_by} saw sealed")?;
        } else {
            write!(f, "stream {stream} is missing, and {named_by} names it")?;
        }
        f.write_str("; restore it, or run `seamline log forget` if it was taken away on purpose")
    }
}
