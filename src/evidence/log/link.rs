//! Streams name their neighbours, so that one that is deleted or cut back from among them is noticed.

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
    /// Its id.
    pub stream: String,
    /// A stream that names it.
    pub named_by: String,
    /// Its start is there, but not all that had been sealed.
    pub cut: bool,
    /// A trusted key has signed a note that it was taken away on purpose.
    #[serde(skip)]
    pub excused: bool,
}

/// What the stream `own` is to name: the latest others in `folder`, and the one that was begun before it.
///
/// A stream that cannot be read is left out, as that is no reason to stop recording.
pub(super) fn neighbours(folder: &Path, own: &str) -> Vec<Link> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    let mut names: Vec<_> = folders.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.retain(|name| name != own && start_of(name).is_some());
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

/// The time in a stream's id, which sorts as text.
fn start_of(id: &str) -> Option<&str> {
    let (time, _random) = id.rsplit_once('-')?;
    let (_source, time) = time.rsplit_once('-')?;
    Some(time).filter(|time| time.ends_with('Z') && id.starts_with(char::is_alphanumeric))
}

impl Missing {
    /// All that `streams` name and lack, each once. Unless `trusted` is empty, only its keys can excuse a loss.
    pub fn among<'a>(streams: impl Iterator<Item = &'a Integrity> + Clone, trusted: &[PublicKey]) -> Vec<Self> {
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
                let (named_by, cut) = (stream.stream.clone(), sealed.is_some());
                let found = Self { stream: link.stream.clone(), named_by, cut, excused };
                // A note holds for the whole folder, as any one stream may have been closed while it was written.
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
        match self.cut {
            true => write!(f, "stream {stream} ends before records that {named_by} saw sealed")?,
            false => write!(f, "stream {stream} is missing, and {named_by} names it")?,
        }
        f.write_str("; restore it, or run `seamline log forget` if it was taken away on purpose")
    }
}
