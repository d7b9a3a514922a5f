//! Opens the cassette that a command is to replay, and saves the one that it has recorded.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use seamline_evidence::keys;
use seamline_evidence::settings::{Settings, SettingsError};
use seamline_replay::{Cassette, CassetteError, CassetteKey, Mode, Replayer};
use seamline_runs::report::counted;
use serde::{Deserialize, Serialize};

/// The cassettes that a command names.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Cassettes {
    /// Where the recording goes.
    pub record: Option<PathBuf>,
    /// What is replayed.
    pub replay: Option<PathBuf>,
    /// Tools and other agents are replayed, as well as models.
    pub replay_tools: bool,
}

/// Cassettes that are in use.
pub struct OpenCassettes {
    /// What the relays record to and replay from.
    pub replayer: Arc<Replayer>,
    record: Option<PathBuf>,
    /// The recording goes to the file that it started from.
    records_in_place: bool,
    key: CassetteKey,
    /// The file of a key that was made for this recording.
    new_key: Option<PathBuf>,
}

/// Why a cassette cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum CassettesError {
    /// Its file is at fault.
    #[error("{}: {cause}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: CassetteError,
    },
    /// There is no key to open it with.
    #[error(
        "{}: there is no key for it; set SEAMLINE_CASSETTE_KEY to the content of ~/.config/seamline/cassette.key on \
         the machine that recorded it",
        .0.display()
    )]
    NoKey(PathBuf),
    /// A resumed run has episodes that its recording lacks.
    #[error("{}: it lacks episodes that the run has finished, so the recording cannot go on; start a new run", .0.display())]
    Incomplete(PathBuf),
    /// The key cannot be read or made.
    #[error(transparent)]
    Key(#[from] SettingsError),
}

impl Cassettes {
    /// Reads and checks the files, so that nothing is spent on a run that could not be saved.
    ///
    /// `forks` says whether a sweep is forked. `finished` is how many episodes a resumed run has played before.
    pub fn open(&self, settings: &Settings, forks: bool, finished: usize) -> Result<OpenCassettes, CassettesError> {
        self.open_from(self.replay.clone(), settings, forks, finished)
    }

    /// The same for a suite of tests, of which only some may be run. A recording keeps the episodes of the others.
    pub fn open_for_tests(&self, settings: &Settings) -> Result<OpenCassettes, CassettesError> {
        let earlier = self.record.clone().filter(|path| path.exists());
        self.open_from(self.replay.clone().or(earlier), settings, true, 0)
    }

    fn open_from(
        &self,
        mut source: Option<PathBuf>,
        settings: &Settings,
        forks: bool,
        finished: usize,
    ) -> Result<OpenCassettes, CassettesError> {
        if let Some(path) = &self.record {
            Cassette::check_destination(path).map_err(about(path))?;
            source = (finished > 0).then(|| partial(path)).or(source);
        }
        let (secret, new_key) = match (settings.cassette_secret()?, &source) {
            (Some(secret), _) => (secret, None),
            (None, Some(path)) if path.exists() => return Err(CassettesError::NoKey(path.clone())),
            (None, _) if self.record.is_some() => settings.make_cassette_secret().map(|(it, file)| (it, Some(file)))?,
            (None, _) => (hex::encode(keys::random::<32>()), None),
        };
        let key = CassetteKey::new(&secret);
        let records_in_place = source == self.record && self.replay.is_some();
        let mut cassette = Cassette::default();
        if let Some(path) = source {
            match Cassette::open(&path, &key) {
                Ok(found) => cassette = found,
                // All is missing the first time, so that one command serves for that and for every later time.
                Err(CassetteError::Missing)
                    if self.record.is_some() && (finished > 0 || self.record == self.replay) => {}
                Err(cause) => return Err(about(&path)(cause)),
            }
            if self.record.is_some() && cassette.episodes() < finished {
                return Err(CassettesError::Incomplete(path));
            }
        }
        let mode = Mode {
            records: self.record.is_some(),
            replays: self.replay.is_some(),
            replays_tools: self.replay_tools,
            forks,
        };
        Ok(OpenCassettes {
            replayer: Replayer::new(mode, cassette, key.clone()),
            record: self.record.clone(),
            records_in_place,
            key,
            new_key,
        })
    }

    /// The flags by which a later command plays an episode of this one again, for nothing.
    pub(crate) fn flags_to_repeat(&self) -> Vec<String> {
        let Some(path) = self.record.as_ref().or(self.replay.as_ref()) else { return Vec::new() };
        let mut flags = vec!["--replay".to_owned(), path.display().to_string()];
        flags.extend(self.replay_tools.then(|| "--replay-tools".to_owned()));
        flags
    }

    /// Whether no file is named.
    pub fn is_empty(&self) -> bool {
        self.record.is_none() && self.replay.is_none()
    }
}

impl OpenCassettes {
    /// Saves the recording, if there is one, and says what became of it. One that `is_cut_short` goes beside the file.
    pub fn finish(&self, is_cut_short: bool) -> Result<Option<String>, CassettesError> {
        let Some(path) = &self.record else { return Ok(None) };
        let (cassette, name) = (self.replayer.recorded(), path.display());
        if !cassette.has_an_answer() {
            return Ok(Some(format!("No request got an answer to record, so {name} was left alone.")));
        }
        let partial = partial(path);
        let has_lost_the_model = self.replayer.has_lost_the_model() && path.exists();
        let mut told = if is_cut_short || has_lost_the_model {
            cassette.save(&partial, &self.key).map_err(about(&partial))?;
            let partial = partial.display();
            let cause = if is_cut_short { "The recording was cut short" } else { "The model failed to answer" };
            format!("{cause}, so {name} was left alone. To go on: --replay {partial} --record {name}")
        } else {
            // Each saving gives other bytes, and a committed file should change only when its content does.
            if self.replayer.has_news() || !self.records_in_place {
                cassette.save(path, &self.key).map_err(about(path))?;
            }
            // Whatever an earlier try had recorded is of no more use.
            let _ = std::fs::remove_file(partial);
            format!("{name} has the replies to {}.", counted(cassette.replies(), "request"))
        };
        if let Some(file) = &self.new_key {
            told += &format!(
                "\nIts key is in {}. Elsewhere, as in CI, give that as SEAMLINE_CASSETTE_KEY.",
                file.display()
            );
        }
        Ok(Some(told))
    }
}

fn partial(path: &Path) -> PathBuf {
    path.with_added_extension("partial")
}

fn about(path: &Path) -> impl FnOnce(CassetteError) -> CassettesError {
    move |cause| CassettesError::File { path: path.to_owned(), cause }
}
