//! Copies the finished segments of an evidence folder to a store, under the same names.
//!
//! The store itself says what has been shipped, so there is no ledger to lose. Wherever shipping breaks off, what the
//! store holds of a stream verifies, as one that has not been closed: the first head goes before any segment, the
//! segments in order, and the last head after them.

mod background;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use bytes::Bytes;
use seamline_core::record::Record;
use seamline_evidence::log::{ELSEWHERE, Finished, HEAD, Note, Progress, ReadError, Stream};
use seamline_evidence::private;
use seamline_platform::store::{Address, Store, StoreError};
use serde::Serialize;

pub(crate) use self::background::BackgroundShipper;

/// The file in an evidence folder that has the address to which a sidecar ships it.
pub(crate) const DESTINATION: &str = "ships-to";

/// Ships one folder to one store, again and again.
pub struct Shipper {
    folder: PathBuf,
    store: Box<dyn Store>,
    /// For each stream that the store has only in part, the size of each file that the store has.
    held: HashMap<String, BTreeMap<String, u64>>,
    /// The streams that the store has whole.
    whole: HashSet<String>,
    /// The ids of the streams that have been deleted from the folder.
    deleted: HashSet<String>,
}

/// What becomes of a stream that the store has whole.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Afterwards {
    /// It stays in the folder too.
    Keep,
    /// It is deleted from the folder, once the store has given the same bytes back.
    Delete,
}

/// What one pass did.
#[derive(Debug, Default, Serialize)]
pub struct Shipment {
    /// How many segments were sent.
    pub segments: usize,
    /// Their size.
    pub bytes: u64,
    /// How many streams the store has whole.
    pub whole: usize,
    /// How many are still being written.
    pub live: usize,
    /// Why any others were passed over.
    pub problems: Vec<String>,
}

/// Why a stream could not be shipped.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file could not be read or deleted.
    #[error("{}: {}; check the folder's rights and free space", .0.display(), .1)]
    Io(PathBuf, io::Error),
    /// The store cannot be used.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// The evidence cannot be read.
    #[error(transparent)]
    Evidence(#[from] ReadError),
    /// A file and its copy in the store are not the same.
    #[error("{} is not what the store has, so both are kept; `seamline log verify` shows which is damaged", .0.display())]
    Differs(PathBuf),
}

impl Shipper {
    /// A shipper that knows nothing yet of what `store` has.
    pub fn new(folder: PathBuf, store: Box<dyn Store>) -> Self {
        Self { folder, store, held: HashMap::new(), whole: HashSet::new(), deleted: HashSet::new() }
    }

    /// The ids of the streams that have been deleted from the folder. The streams that remain may still name them.
    pub fn deleted(&self) -> &HashSet<String> {
        &self.deleted
    }

    /// Sends all that is finished and that the store lacks. After an error, the next pass goes on from there.
    pub fn ship(&mut self, afterwards: Afterwards) -> Result<Shipment, Error> {
        let mut shipment = Shipment::default();
        for stream in Stream::all_in(&self.folder)? {
            match self.ship_stream(&stream, afterwards, &mut shipment) {
                Ok(()) => {}
                Err(outage @ Error::Store(_)) => return Err(outage),
                // One stream's trouble must not hold up those after it for ever.
                Err(error) => shipment.problems.push(error.to_string()),
            }
        }
        Ok(shipment)
    }

    /// Whether the store has all of a stream that has ended.
    pub fn has_whole(&self, stream: &Stream) -> Result<bool, Error> {
        let (name, finished) = (self.name_of(stream), stream.finished()?);
        let Progress::Ended { head: Some(head) } = finished.progress else { return Ok(false) };
        let held = self.store.list(&name)?;
        for path in &finished.segments {
            if held.get(&key_of(&name, path)) != Some(&fs::metadata(path).map_err(at(path))?.len()) {
                return Ok(false);
            }
        }
        let head_key = format!("{name}/{HEAD}");
        Ok(held.contains_key(&head_key) && self.store.get(&head_key)? == head)
    }

    fn ship_stream(&mut self, stream: &Stream, afterwards: Afterwards, shipment: &mut Shipment) -> Result<(), Error> {
        let name = self.name_of(stream);
        if afterwards == Afterwards::Keep && self.whole.contains(&name) {
            shipment.whole += 1;
            return Ok(());
        }
        let finished = stream.finished()?;
        if !finished.segments.is_empty() {
            self.send(&name, stream, &finished, shipment)?;
        }
        let Progress::Ended { head } = &finished.progress else {
            shipment.live += 1;
            return Ok(());
        };
        if afterwards == Afterwards::Delete {
            let mut files = finished.segments;
            if head.is_some() {
                files.push(stream.folder().join(HEAD));
            }
            let id = stream.id();
            self.delete(&name, stream, &files)?;
            if let Some(id) = id {
                self.deleted.insert(id);
            }
        }
        shipment.whole += 1;
        self.held.remove(&name);
        self.whole.insert(name);
        Ok(())
    }

    /// Sends the finished files of one stream that the store lacks.
    fn send(&mut self, name: &str, stream: &Stream, finished: &Finished, shipment: &mut Shipment) -> Result<(), Error> {
        let mut held = match self.held.remove(name) {
            Some(held) => held,
            None => self.store.list(name)?,
        };
        let head_key = format!("{name}/{HEAD}");
        // A stream that has lost its head must not look any better in the store.
        let has_head = !matches!(finished.progress, Progress::Ended { head: None });
        if has_head && !held.contains_key(&head_key) {
            self.store.put(&head_key, stream.first_head().unwrap_or_default().into())?;
            held.insert(head_key.clone(), 0);
        }
        self.send_notes(name, stream, &mut held)?;
        for path in &finished.segments {
            let key = key_of(name, path);
            let size = fs::metadata(path).map_err(at(path))?.len();
            match held.get(&key) {
                Some(&stored) if stored == size => {}
                // A stored file is replaced only if it is the start of ours, as when a copy of the folder was
                // shipped while the stream still grew.
                Some(_) if !read(path)?.starts_with(&self.store.get(&key)?) => {
                    return Err(Error::Differs(path.clone()));
                }
                _ => {
                    self.store.put(&key, read(path)?)?;
                    held.insert(key, size);
                    shipment.segments += 1;
                    shipment.bytes += size;
                }
            }
        }
        if let Progress::Ended { head: Some(head) } = &finished.progress
            && let stored = self.store.get(&head_key)?
            && stored != head
        {
            // An older head in place of a newer one would hide that the stream was cut.
            if let Some(stored_records) = vouched_by(&stored)
                && let Some(own_records) = vouched_by(head.as_bytes())
                && stored_records > own_records
            {
                return Err(Error::Differs(stream.folder().join(HEAD)));
            }
            self.store.put(&head_key, head.clone().into())?;
        }
        self.held.insert(name.to_owned(), held);
        Ok(())
    }

    /// Sends the stream's notes, but only if the store too lacks a stream whose absence they excuse. Otherwise they
    /// would excuse a later loss from the store.
    fn send_notes(&self, name: &str, stream: &Stream, held: &mut BTreeMap<String, u64>) -> Result<(), Error> {
        let notes = stream.notes();
        if notes.is_empty() {
            return Ok(());
        }
        let path = stream.folder().join(ELSEWHERE);
        let key = key_of(name, &path);
        let content = read(&path)?;
        if held.get(&key) >= Some(&(content.len() as u64)) {
            return Ok(());
        }
        let mut is_needed = notes.iter().any(Note::is_of_a_copy);
        for absent in notes.iter().flat_map(Note::absent) {
            let neighbour = Path::new(name).with_file_name(absent);
            is_needed = is_needed || self.store.list(&neighbour.to_string_lossy())?.is_empty();
        }
        if is_needed {
            self.store.put(&key, content.clone())?;
        }
        held.insert(key, content.len() as u64);
        Ok(())
    }

    /// Deletes a stream's `files`, once the store has given back the same bytes for all of them.
    fn delete(&self, name: &str, stream: &Stream, files: &[PathBuf]) -> Result<(), Error> {
        for path in files {
            if self.store.get(&key_of(name, path))? != read(path)? {
                return Err(Error::Differs(path.clone()));
            }
        }
        for path in files {
            fs::remove_file(path).map_err(at(path))?;
        }
        let _ = fs::remove_file(stream.folder().join(ELSEWHERE));
        // This fails if somebody has put other files there, and then the folder should stay.
        let _ = fs::remove_dir(stream.folder());
        Ok(())
    }

    /// The stream's name in the store. It is its path from the evidence folder, so that
    /// a sidecar's stream and a runner's copy of it never share a key.
    fn name_of(&self, stream: &Stream) -> String {
        let below = stream.folder().strip_prefix(&self.folder).ok().map(Path::as_os_str);
        let name = below.filter(|path| !path.is_empty()).or(stream.folder().file_name());
        name.unwrap_or("stream".as_ref()).to_string_lossy().into_owned()
    }
}

/// Leaves word in `folder` that it is shipped to `address`, so that whoever prunes it keeps what is not there yet.
fn note_destination(folder: &Path, address: &Address) -> Result<(), Error> {
    let file = folder.join(DESTINATION);
    private::create_folders(folder).and_then(|()| private::write(&file, format!("{address}\n"))).map_err(at(&file))
}

/// How many records a head vouches for.
fn vouched_by(head: &[u8]) -> Option<u64> {
    Some(Record::parse(str::from_utf8(head).ok()?.trim_end()).ok()?.seq)
}

fn key_of(name: &str, file: &Path) -> String {
    format!("{name}/{}", file.file_name().unwrap_or_default().display())
}

fn read(path: &Path) -> Result<Bytes, Error> {
    fs::read(path).map(Bytes::from).map_err(at(path))
}

fn at(path: &Path) -> impl FnOnce(io::Error) -> Error {
    |cause| Error::Io(path.to_owned(), cause)
}
