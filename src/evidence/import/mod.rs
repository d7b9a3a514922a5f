//! Turns transcripts and agents' logs into evidence. They are what the agent itself reports of an episode.
//!
//! A [`Survey`] finds the files, and an [`Importer`] writes their episodes. What the lines and documents mean is read
//! in `seamline_core::session`.

mod archive;
mod constants;
mod document;
mod file;
mod merge;
mod present;
mod records;
mod session;
mod skipped;
mod survey;
mod transcript;
mod turn;

use std::collections::HashSet;
use std::path::Path;

use regex::Regex;
use seamline_core::json::Json;
use seamline_core::record::{Begin, Body, End};
use seamline_core::session::{Account, Event, Skip, atif, gemini_cli, inspect};
use serde::Serialize;

use self::file::{LogFile, name_of};
use self::present::{Content, Present};
use self::records::Records;
use self::skipped::Place;
pub use self::skipped::{Skipped, SkippedKind};
use self::survey::Source;
pub use self::survey::Survey;
pub use self::transcript::Transcript;
pub use self::turn::{LastTurn, TurnRecords};
use super::log::{ReadError, WriteError, Writer};
use super::mask::Masker;

/// The writer is flushed when it holds this many bytes.
const FLUSH_BYTES: usize = 1 << 20;

/// Takes each event of a session, with the place where it was found.
type Sink<'a> = &'a mut dyn FnMut(Event, Place<'_>) -> Result<(), ImportError>;

/// Reads one session from its start, each time that it is called.
type Replay<'a> = &'a dyn Fn(&mut Account, Sink<'_>) -> Result<(), ImportError>;

/// Writes what a [`Survey`] found to a stream.
pub struct Importer<'a> {
    masker: &'a Masker,
    failure: Option<&'a Regex>,
    is_interrupted: &'a dyn Fn() -> bool,
    folder: &'a Path,
    present: Present,
    imported: Imported,
}

/// How much was imported, and what was not.
#[derive(Debug, Default, Serialize)]
pub struct Imported {
    /// The number of episodes.
    pub episodes: u64,
    /// The number of tool calls.
    pub calls: u64,
    /// What was left out.
    pub skipped: Skipped,
}

/// Why nothing was imported.
#[derive(Debug, thiserror::Error)]
pub enum ImportError {
    /// A file cannot be imported. The text names it, and ends with a remedy.
    #[error("{0}")]
    Input(String),
    /// The evidence cannot be written.
    #[error(transparent)]
    Write(#[from] WriteError),
    /// The user stopped the import.
    #[error("it was interrupted")]
    Interrupted,
}

impl Survey {
    /// Reads every file of transcripts, and fails at the first line that is bad or repeats an id.
    pub fn check_transcripts(&self) -> Result<(), ImportError> {
        for source in &self.sources {
            let Source::Transcripts(file) = source else { continue };
            let mut ids = HashSet::new();
            transcript::read(file, |transcript, line| match ids.insert(transcript.id) {
                true => Ok(()),
                false => Err(file.error_at(line, "an earlier line has this `id`; give each transcript its own")),
            })?;
        }
        Ok(())
    }
}

impl<'a> Importer<'a> {
    /// An importer into the evidence in `folder`. A result whose text matches `failure` is a failed call.
    pub fn new(
        folder: &'a Path,
        masker: &'a Masker,
        failure: Option<&'a Regex>,
        is_interrupted: &'a dyn Fn() -> bool,
    ) -> Result<Self, ReadError> {
        let present = Present::in_folder(folder)?;
        Ok(Self { masker, failure, is_interrupted, folder, present, imported: Imported::default() })
    }

    /// Appends each episode of `survey` to `writer`.
    pub fn write(mut self, survey: Survey, writer: &mut Writer) -> Result<Imported, ImportError> {
        self.imported.skipped = survey.skipped;
        for source in &survey.sources {
            match source {
                Source::Transcripts(file) => self.write_transcripts(file, writer)?,
                Source::Session(session) => {
                    let log = &session.own.main;
                    let replay: Replay<'_> = &|account, sink| merge::read(session, account, sink);
                    self.write_session(&log.header.id, &log.file, replay, writer)?;
                }
                Source::GeminiChat(file) => {
                    let chat = document::whole(file.open()?).map_err(|why| file.error(why))?;
                    let id = gemini_cli::id(&chat).unwrap_or_else(|| id_from_path(file));
                    self.write_document(&id, file, &|account| gemini_cli::read(&chat, account), writer)?;
                }
                Source::Trajectory(file) => {
                    let trajectory = document::whole(file.open()?).map_err(|why| file.error(why))?;
                    let id = atif::id(&trajectory).unwrap_or_else(|| id_from_path(file));
                    let load = |name: &str| survey::referenced_trajectory(file, name);
                    self.write_document(&id, file, &|account| atif::read(&trajectory, &load, account), writer)?;
                }
                Source::InspectJson(file) | Source::InspectArchive(file) => {
                    let is_archive = matches!(source, Source::InspectArchive(_));
                    self.write_samples(file, if is_archive { archive::samples } else { document::samples }, writer)?;
                }
            }
        }
        Ok(self.imported)
    }

    fn write_transcripts(&mut self, file: &LogFile, writer: &mut Writer) -> Result<(), ImportError> {
        transcript::read(file, |transcript, line| {
            go_on(self.is_interrupted)?;
            if self.present.has(&transcript.id, self.masker) {
                let folder = self.folder.display();
                let why = format!("{folder} has a transcript with this `id` already; use another id or folder");
                return Err(file.error_at(line, why));
            }
            self.present.add(&transcript.id, None, self.masker);
            for record in transcript.records(self.masker, self.failure, &mut self.imported) {
                writer.append(&record);
            }
            Ok(writer.flush()?)
        })
    }

    fn write_samples(
        &mut self,
        file: &LogFile,
        samples: fn(&LogFile, document::TakeSample<'_>) -> Result<(), ImportError>,
        writer: &mut Writer,
    ) -> Result<(), ImportError> {
        let mut has_samples = false;
        samples(file, &mut |eval: &Json, sample: &Json| {
            has_samples = true;
            self.write_document(&inspect::id(eval, sample), file, &|account| inspect::read(sample, account), writer)
        })?;
        if !has_samples {
            self.skip("an Inspect AI log with no samples", file);
        }
        Ok(())
    }

    /// Writes a session that is in memory, which `read` tells an account.
    fn write_document(
        &mut self,
        id: &str,
        file: &LogFile,
        read: &dyn Fn(&mut Account),
        writer: &mut Writer,
    ) -> Result<(), ImportError> {
        let replay: Replay<'_> = &|account, sink| {
            read(account);
            Place { path: &file.path, line: None }.pass_on(account, sink)
        };
        self.write_session(id, file, replay, writer)
    }

    /// Reads a session twice, since it may not fit in memory: to see whether it is new, and then to write it.
    fn write_session(
        &mut self,
        id: &str,
        file: &LogFile,
        replay: Replay<'_>,
        writer: &mut Writer,
    ) -> Result<(), ImportError> {
        let (mut account, mut content, mut may_have_acted) = (Account::default(), Content::default(), false);
        replay(&mut account, &mut |event, _| {
            may_have_acted |= matches!(&event, Event::Skip(skip) if skip.may_hide_calls);
            content.add(&event);
            go_on(self.is_interrupted)
        })?;
        match self.present.free_id(id, &content.digest(self.masker), self.masker) {
            _ if !account.has_acted() && !may_have_acted => self.skip("a session in which the agent did nothing", file),
            None => self.skip("a session that was imported before", file),
            Some(id) => self.write_episode(&id, replay, writer)?,
        }
        Ok(())
    }

    fn write_episode(&mut self, id: &str, replay: Replay<'_>, writer: &mut Writer) -> Result<(), ImportError> {
        let mut skipped = std::mem::take(&mut self.imported.skipped);
        let mut records = Records::new(id, self.masker, self.failure, &mut self.imported);
        // The log may have grown since it was first read, so the digest is taken again.
        let mut content = Content::default();
        let mut blind_spots = HashSet::new();
        writer.append(&records.mask(Body::Begin(Begin::default())));
        replay(&mut Account::default(), &mut |event, place| {
            content.add(&event);
            match event {
                Event::Step(step) => writer.append(&records.step(&step)),
                Event::Outer(call) => writer.append(&records.outer(&call)),
                Event::Skip(skip) => {
                    if skip.may_hide_calls && blind_spots.insert(skip.what.clone()) {
                        writer.append(&records.blind_spot(&skip.what));
                    }
                    skipped.add(skip, place);
                }
            }
            if writer.buffered() >= FLUSH_BYTES {
                writer.flush()?;
            }
            go_on(self.is_interrupted)
        })?;
        let digest = content.digest(self.masker);
        writer.append(&records.mask(Body::End(End { digest: Some(digest.as_str().into()), ..End::default() })));
        self.present.add(id, Some(digest), self.masker);
        self.imported.skipped = skipped;
        Ok(writer.flush()?)
    }

    fn skip(&mut self, what: &str, file: &LogFile) {
        let skip = Skip { may_hide_calls: false, what: what.to_owned() };
        self.imported.skipped.add(skip, Place { path: &file.path, line: None });
    }
}

fn go_on(is_interrupted: &dyn Fn() -> bool) -> Result<(), ImportError> {
    if is_interrupted() { Err(ImportError::Interrupted) } else { Ok(()) }
}

/// An id for a log that has none. Harbor names every trial's file `agent/trajectory.json`, so two folders are included.
fn id_from_path(file: &LogFile) -> String {
    let folder = file.folder();
    format!("{}.{}.{}", folder.parent().map_or("", name_of), name_of(&folder), file.stem())
}
