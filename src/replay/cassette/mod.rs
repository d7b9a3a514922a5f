//! The cassette: all that a campaign's upstreams answered, in one file.
//!
//! `layout.rs` turns it into JSON, and `envelope.rs` compresses and encrypts that.

mod envelope;
mod layout;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;

use seamline_core::json::Json;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

pub use self::envelope::CassetteKey;
use crate::entry::{Asked, Texts, Track, TrackName, Trial};

/// The most bytes of a cassette, both as a file and unpacked.
const MAX_BYTES: usize = 1 << 30;

/// The recorded entries of each episode.
#[derive(Default)]
pub struct Cassette {
    pub(crate) tracks: BTreeMap<TrackName, Track>,
    pub(crate) texts: Texts,
    pub(crate) state_rules: Option<StateRules>,
}

/// What the tools did to the state when they were recorded. They run for real in a replay, and must do the same.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct StateRules {
    /// The names of the state that was observed.
    pub states: Vec<String>,
    /// A catalog's `tools`.
    pub tools: Json,
}

/// Why a cassette cannot be read or written. Each completes a line that begins with the file's name.
#[derive(Debug, thiserror::Error)]
pub enum CassetteError {
    /// There is no such file.
    #[error("there is no such cassette; make it with --record")]
    Missing,
    /// The system refused.
    #[error("{0}")]
    Io(#[from] io::Error),
    /// The file is something else.
    #[error("it is not a cassette; name a file that --record has made")]
    Foreign,
    /// Git has left a pointer in its place.
    #[error("it is a Git LFS pointer, and not the cassette itself; run `git lfs pull`")]
    Pointer,
    /// The file was taken for text.
    #[error(
        "it has been saved as text, with other line endings or another encoding; restore it, and keep it as binary"
    )]
    Converted,
    /// A later release wrote it.
    #[error("it is in cassette format {0}, which is newer than this build's {format}; upgrade seamline", format = envelope::FORMAT)]
    Newer(u32),
    /// The file ends too soon.
    #[error("it is cut short; restore it, or record it again")]
    Cut,
    /// The key is not the one that it was recorded with.
    #[error("wrong key: it was recorded with another; set SEAMLINE_CASSETTE_KEY to that one")]
    WrongKey,
    /// The file has been changed.
    #[error("it is damaged, or has been tampered with; restore it, or record it again")]
    Damaged,
    /// It passes the limit.
    #[error("it is larger than 1 GiB unpacked; record fewer scenarios in one cassette")]
    TooLarge,
}

impl Cassette {
    /// Reads the file at `path`.
    pub fn open(path: &Path, key: &CassetteKey) -> Result<Self, CassetteError> {
        Self::from_bytes(read(path, MAX_BYTES + 1)?, key)
    }

    /// Reads the bytes of a file.
    pub fn from_bytes(bytes: Vec<u8>, key: &CassetteKey) -> Result<Self, CassetteError> {
        Self::from_json(&envelope::open(bytes, key)?)
    }

    /// Reads what a file holds once it is unpacked.
    pub fn from_json(json: &[u8]) -> Result<Self, CassetteError> {
        layout::read(json).ok_or(CassetteError::Damaged)
    }

    /// The bytes of a file that holds `json`.
    pub fn seal(json: &[u8], key: &CassetteKey) -> Result<Vec<u8>, CassetteError> {
        envelope::seal(json, key)
    }

    /// What a file of it holds once it is unpacked.
    pub fn to_json(&self) -> Vec<u8> {
        layout::write(self)
    }

    /// Puts it at `path` in one step, so that the file there is always a whole cassette.
    pub fn save(&self, path: &Path, key: &CassetteKey) -> Result<(), CassetteError> {
        let mut draft = draft_beside(path)?;
        draft.write_all(&Self::seal(&self.to_json(), key)?)?;
        draft.as_file().sync_all()?;
        draft.persist(path).map_err(|failed| failed.error)?;
        Ok(())
    }

    /// Fails if a cassette cannot be saved at `path`, or would replace a file of another kind.
    pub fn check_destination(path: &Path) -> Result<(), CassetteError> {
        match read(path, envelope::SIGNATURE_REACH) {
            Ok(start)
                if !start.is_empty() && matches!(envelope::check_signature(&start), Err(CassetteError::Foreign)) =>
            {
                Err(io::Error::other("it is not a cassette, and would be lost; name another file").into())
            }
            Ok(_) | Err(CassetteError::Missing) => Ok(draft_beside(path).map(drop)?),
            Err(error) => Err(error),
        }
    }

    /// How many episodes of campaigns it has.
    pub fn episodes(&self) -> usize {
        self.tracks.keys().filter(|name| matches!(name, TrackName::Trial(_))).count()
    }

    /// How many requests it has a reply to.
    pub fn replies(&self) -> usize {
        self.tracks.values().flatten().filter(|entry| entry.asked.is_work()).count()
    }

    /// Whether an upstream answered any request, and a model did if one was asked.
    pub fn has_an_answer(&self) -> bool {
        let work = || self.tracks.values().flatten().filter(|entry| entry.asked.is_work());
        let mut of_models = work().filter(|entry| !entry.asked.heading.is_for_tool).peekable();
        match of_models.peek() {
            Some(_) => of_models.any(|entry| entry.reply.is_success()),
            None => work().any(|entry| entry.reply.status.is_some()),
        }
    }

    /// The track of `trial`. With `any_repeat`, a repeat that was not recorded gets each of the others in turn.
    pub(crate) fn track_for(&self, trial: &Trial, any_repeat: bool) -> Option<Track> {
        if let Some(track) = self.tracks.get(&TrackName::Trial(trial.clone())) {
            return Some(track.clone());
        }
        let seeds = TrackName::Trial(Trial { seed: 0, ..trial.clone() })..=TrackName::Trial(Trial {
            seed: u64::MAX,
            ..trial.clone()
        });
        let repeats: Vec<_> = self.tracks.range(seeds).filter(|_| any_repeat).collect();
        Some(repeats[trial.seed.checked_rem(repeats.len() as u64)? as usize].1.clone())
    }

    /// Says why the track `name` has no entry at all for a request such as `asked`.
    pub(crate) fn why_empty(&self, name: &TrackName, asked: &Asked) -> String {
        let relay = &asked.heading.relay;
        let relays: BTreeSet<_> =
            self.tracks.values().flatten().map(|entry| entry.asked.heading.relay.as_str()).collect();
        if !relays.contains(relay.as_str()) {
            let others = relays.into_iter().collect::<Vec<_>>().join("`, `");
            return format!("The cassette has nothing of the relay `{relay}`, and only of `{others}`.");
        }
        match name {
            TrackName::Trial(trial) if self.track_for(&trial.without_faults(), true).is_none() => {
                "The cassette has no episode of this scenario.".to_owned()
            }
            TrackName::Trial(trial) if self.track_for(trial, true).is_none() => {
                "The cassette has no episode with this fault.".to_owned()
            }
            TrackName::Label(label) if !self.tracks.contains_key(name) && label.is_empty() => {
                "It names no episode, and all that was recorded is in one.".to_owned()
            }
            TrackName::Label(_) if !self.tracks.contains_key(name) => {
                "The cassette has no episode of this name.".to_owned()
            }
            _ => "The recorded episode has no such request.".to_owned(),
        }
    }
}

fn read(path: &Path, most: usize) -> Result<Vec<u8>, CassetteError> {
    let file = match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Err(CassetteError::Missing),
        file => file?,
    };
    let mut bytes = Vec::new();
    file.take(most as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn draft_beside(path: &Path) -> io::Result<NamedTempFile> {
    let folder = std::path::absolute(path)?.parent().map(Path::to_owned).unwrap_or_default();
    std::fs::create_dir_all(&folder)?;
    NamedTempFile::new_in(folder)
}
