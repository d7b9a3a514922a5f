//! Signed notes which say that a stream's neighbours were removed on purpose, so that their absence is no tampering.
//!
//! The notes are the lines of the `elsewhere` file in the stream's folder.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{ELSEWHERE, Integrity, Missing, ReadError, Stream, WriteError, seal};
use crate::keys::{PublicKey, SigningKey};
use crate::private;

/// How much of the file is read. It is room for hundreds of notes.
const MAX_BYTES: u64 = 1 << 20;

/// One signed line of the file.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Note {
    /// The stream that the note is for. It is signed too, so the note cannot be moved to another stream.
    stream: String,
    /// The ids of the absent neighbours. `None` means all of them, as in a copy from another host.
    absent: Option<Vec<String>>,
    /// The episodes and traces that had records in streams which were pruned, and have or may get more.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    parted: Vec<String>,
    signer: String,
}

/// The streams of one folder that name others which it lacks.
pub struct Gaps(Vec<StreamWithGaps>);

struct StreamWithGaps {
    stream: Stream,
    id: String,
    /// The ids of the neighbours that it names and the folder lacks.
    absent: Vec<String>,
}

impl Note {
    /// The notes for the stream `id`, whose folder is `folder`. Notes with a wrong signature are left out.
    pub(super) fn all_in(folder: &Path, id: &str) -> Vec<Self> {
        let text = File::open(folder.join(ELSEWHERE)).and_then(|file| io::read_to_string(file.take(MAX_BYTES)));
        let mut notes = Vec::new();
        for line in text.unwrap_or_default().lines() {
            if let Ok(note) = serde_json::from_str::<Self>(line)
                && note.stream == id
                && let Ok(signer) = note.signer.parse()
                && seal::is_signed(line, &signer)
            {
                notes.push(note);
            }
        }
        notes
    }

    pub(super) fn add(folder: &Path, id: &str, absent: Option<Vec<String>>, key: &SigningKey) -> io::Result<()> {
        Self::add_with(folder, id, absent, Vec::new(), key)
    }

    pub(super) fn add_with(
        folder: &Path,
        id: &str,
        absent: Option<Vec<String>>,
        parted: Vec<String>,
        key: &SigningKey,
    ) -> io::Result<()> {
        let note = Self { stream: id.to_owned(), absent, parted, signer: key.public().to_string() };
        let mut line = serde_json::to_vec(&note)?;
        // The signature goes where the closing brace is.
        line.pop();
        seal::sign(&mut line, 0, key);
        // A note that a full disk cut short must not spoil this one.
        line.insert(0, b'\n');
        private::append_to(&folder.join(ELSEWHERE))?.write_all(&line)
    }

    /// Whether it is signed with one of the `trusted` keys, or no key is demanded.
    pub fn is_trusted(&self, trusted: &[PublicKey]) -> bool {
        trusted.is_empty() || self.signer.parse().is_ok_and(|signer| trusted.contains(&signer))
    }

    /// Whether the note says that its stream was copied away from all its neighbours.
    pub fn is_of_a_copy(&self) -> bool {
        self.absent.is_none()
    }

    /// The ids of the streams whose absence the note excuses.
    pub fn absent(&self) -> &[String] {
        self.absent.as_deref().unwrap_or_default()
    }

    /// The episodes and traces that have lost some of their records to pruning.
    pub fn parted(&self) -> &[String] {
        &self.parted
    }

    pub(super) fn excuses(&self, stream: &str) -> bool {
        self.absent().iter().any(|absent| absent == stream)
    }
}

impl Gaps {
    /// Finds the streams that are missing from `folder` with no excuse, and for whose id `chosen` is true.
    pub fn find(folder: &Path, trusted: &[PublicKey], chosen: impl Fn(&str) -> bool) -> Result<Self, ReadError> {
        let streams = Stream::all_in(folder)?;
        let read: Vec<Integrity> = streams.iter().map(|stream| stream.read(|_| {})).collect::<Result<_, _>>()?;
        let mut missing = Missing::among(read.iter(), trusted);
        missing.retain(|missing| !missing.excused && chosen(&missing.stream));

        let mut gaps = Vec::new();
        for (stream, integrity) in streams.into_iter().zip(read) {
            let is_named = |missing: &&Missing| integrity.links.iter().any(|link| link.stream == missing.stream);
            let absent: Vec<_> = missing.iter().filter(is_named).map(|missing| missing.stream.clone()).collect();
            if !absent.is_empty() {
                gaps.push(StreamWithGaps { stream, id: integrity.stream, absent });
            }
        }
        Ok(Self(gaps))
    }

    /// The ids of the streams that are lacking, in order.
    pub fn absent(&self) -> Vec<&str> {
        let mut ids: Vec<_> = self.0.iter().flat_map(|gaps| &gaps.absent).map(String::as_str).collect();
        ids.sort_unstable();
        ids.dedup();
        ids
    }

    /// Notes, beside each stream that names them, that they were taken away on purpose.
    pub fn excuse(&self, key: &SigningKey) -> Result<(), WriteError> {
        for StreamWithGaps { stream, id, absent } in &self.0 {
            let folder = stream.folder();
            Note::add(folder, id, Some(absent.clone()), key).map_err(|cause| WriteError::new(folder, cause))?;
        }
        Ok(())
    }
}
