//! Copies the finished segments of an evidence folder to a store, under the same names.
//!
//! The store itself says what has been shipped, so there is no ledger to lose. Wherever shipping breaks off, what the
//! store holds of a stream verifies, as one that has not been closed: the first head goes before any segment, the
//! segments in order, and the last head after them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use bytes::Bytes;
use seamline_core::record::Record;
use seamline_evidence::log::{ELSEWHERE, Finished, HEAD, Note, Progress, ReadError, Stream};
use seamline_platform::store::{Store, StoreError};
use serde::Serialize;

/// Ships one folder to one store, again and again.
pub struct Shipper {
    folder: PathBuf,
    store: Box<dyn Store>,
    /// What the store has of each stream that it does not have whole.
    held: HashMap<String, BTreeMap<String, u64>>,
    whole: HashSet<String>,
    /// The ids of the streams that it has deleted.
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

    /// The ids of the streams that it has deleted, which those that are left may still name.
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
            let head = head.iter().map(|_| stream.folder().join(HEAD));
            let id = stream.id();
            self.delete(&name, stream, &finished.segments.into_iter().chain(head).collect::<Vec<_>>())?;
            self.deleted.extend(id);
        }
        shipment.whole += 1;
        self.held.remove(&name);
        self.whole.insert(name);
        Ok(())
    }

    fn send(&mut self, name: &str, stream: &Stream, finished: &Finished, shipment: &mut Shipment) -> Result<(), Error> {
        let mut held = self.held.remove(name).map_or_else(|| self.store.list(name), Ok)?;
        let head_key = format!("{name}/{HEAD}");
        // A stream that has lost its head must not look any better in the store.
        let has_head = !matches!(finished.progress, Progress::Ended { head: None });
        if has_head && !held.contains_key(&head_key) {
            self.store.put(&head_key, stream.first_head().unwrap_or_default().into())?;
            held.insert(head_key.clone(), 0);
        }
        self.send_notes(name, stream, &mut held)?;
        for path in &finished.segments {
            let (key, size) = (key_of(name, path), fs::metadata(path).map_err(at(path))?.len());
            match held.get(&key) {
                Some(&stored) if stored == size => {}
                // Only a part that came from a copy of the folder, taken while the stream grew, may be replaced.
                Some(_) if !read(path)?.starts_with(&self.store.get(&key)?) => {
                    return Err(Error::Differs(path.clone()));
                }
                _ => {
                    self.store.put(&key, read(path)?)?;
                    held.insert(key, size);
                    (shipment.segments, shipment.bytes) = (shipment.segments + 1, shipment.bytes + size);
                }
            }
        }
        if let Progress::Ended { head: Some(head) } = &finished.progress
            && let stored = self.store.get(&head_key)?
            && stored != head
        {
            if vouched_by(&stored).zip(vouched_by(head.as_bytes())).is_some_and(|(stored, own)| stored > own) {
                return Err(Error::Differs(stream.folder().join(HEAD)));
            }
            self.store.put(&head_key, head.clone().into())?;
        }
        self.held.insert(name.to_owned(), held);
        Ok(())
    }

    /// A note goes along only if the store lacks what it excuses. Otherwise it would excuse a loss from the store.
    fn send_notes(&self, name: &str, stream: &Stream, held: &mut BTreeMap<String, u64>) -> Result<(), Error> {
        let (notes, path) = (stream.notes(), stream.folder().join(ELSEWHERE));
        if notes.is_empty() {
            return Ok(());
        }
        let (key, content) = (key_of(name, &path), read(&path)?);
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

    fn delete(&self, name: &str, stream: &Stream, files: &[PathBuf]) -> Result<(), Error> {
        for path in files {
            if self.store.get(&key_of(name, path))? != read(path)? {
                return Err(Error::Differs(path.clone()));
            }
        }
        files.iter().try_for_each(|path| fs::remove_file(path).map_err(at(path)))?;
        let _ = fs::remove_file(stream.folder().join(ELSEWHERE));
        // Anything else in the folder is not ours, and keeps it.
        let _ = fs::remove_dir(stream.folder());
        Ok(())
    }

    /// Its path from the folder, so that a sidecar's stream and a runner's copy of it never share a key.
    fn name_of(&self, stream: &Stream) -> String {
        let below = stream.folder().strip_prefix(&self.folder).ok().map(Path::as_os_str);
        let name = below.filter(|path| !path.is_empty()).or(stream.folder().file_name());
        name.unwrap_or("stream".as_ref()).to_string_lossy().into_owned()
    }
}

/// How many records a head vouches for. An older head in place of a newer would hide that a stream was cut.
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
