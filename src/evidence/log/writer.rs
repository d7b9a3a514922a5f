//! Appends records to a stream: numbers them, chains and seals them, and starts a new segment when one is full.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use jiff::fmt::temporal::DateTimePrinter;
use seamline_core::record;
use seamline_core::record::{Body, Close, Link, Open, VERSION};
use serde::Deserialize;

use super::rotation::{NextSegment, Rotation};
use super::seal::{self, Chain};
use super::segment::{self, Compressor, Segment};
use super::{Source, Stream, draft, link};
use crate::keys::SigningKey;
use crate::mask::{Masked, Masker};
use crate::{keys, private};

/// An evidence folder and how this process writes to it.
#[derive(Clone)]
pub struct Log {
    /// The folder that holds the streams.
    pub folder: PathBuf,
    /// Masks all that is written.
    pub masker: Arc<Masker>,
    /// Signs the seals.
    pub signer: Arc<SigningKey>,
    /// What a call waits for before it is forwarded.
    pub durability: Durability,
    /// The size at which a segment is full.
    pub segment_bytes: u64,
}

/// How far a record has got before its call is forwarded.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Durability {
    /// Handed to the operating system: survives the death of the process
    #[default]
    Written,
    /// On the disk: survives a loss of power
    Synced,
}

/// A stream could not be written.
#[derive(Debug, thiserror::Error)]
#[error("cannot write evidence to {}: {cause}; check the folder's rights and free space", path.display())]
pub struct WriteError {
    path: PathBuf,
    cause: io::Error,
}

/// The writing end of one stream.
///
/// Appending only buffers. If a flush fails, what it could not write stays buffered, and a later flush goes on from
/// the same byte, so a disk that was full for a while leaves no damage.
///
/// Opening, [`flush`](Self::flush), [`finish_segment`](Self::finish_segment), [`close`](Self::close) and
/// [`discard`](Self::discard) can wait for the disk or for the compressor. A thread that must not wait calls
/// [`write_buffered`](Self::write_buffered), and gives the [sync](Self::sync_job) and the
/// [rotation](Self::begin_rotation) to another thread.
pub struct Writer {
    log: Log,
    id: String,
    folder: PathBuf,
    /// The fields that every record has between its time and its kind.
    envelope: String,
    next_seq: u64,
    chain: Chain,
    unsealed: bool,
    buffer: Vec<u8>,
    head: File,
    /// The seal to put in `head` once it is in the segment.
    next_head: Option<Vec<u8>>,
    segment: Segment,
    /// A [`Rotation`] is under way, so nothing may be written.
    is_rotating: bool,
    compressor: Compressor,
    /// The neighbouring streams that the `open` record names.
    named: Vec<Link>,
    /// The stream's folder, which is locked while writes fail. A lock tells readers so, and needs no free space.
    stall_lock: File,
    is_stalled: bool,
}

impl WriteError {
    pub(super) fn new(path: &Path, cause: io::Error) -> Self {
        Self { path: path.to_owned(), cause }
    }
}

impl Log {
    /// The default for [`segment_bytes`](Self::segment_bytes).
    pub const SEGMENT_BYTES: u64 = 64 << 20;

    /// Starts a new stream, and writes its `open`.
    pub fn open(&self, source: &Source) -> Result<Writer, WriteError> {
        self.open_after(source, None)
    }

    /// The same for a stream that is to go on in the place of the one whose id is `previous`.
    pub fn open_after(&self, source: &Source, previous: Option<&str>) -> Result<Writer, WriteError> {
        // The folder gets its real name only once it is locked and has a seal, so that no reader takes it for a crash.
        let mut writer = self.open_draft(source, previous)?;
        match writer.publish() {
            Ok(()) => Ok(writer),
            Err(cause) => {
                writer.discard();
                Err(WriteError::new(&self.folder, cause))
            }
        }
    }

    /// Starts a stream that readers do not see yet.
    pub(super) fn open_draft(&self, source: &Source, previous: Option<&str>) -> Result<Writer, WriteError> {
        let started = Timestamp::now().strftime("%Y%m%dT%H%M%S%3fZ");
        let id = format!("{}-{started}-{}", source.name, hex::encode(keys::random::<4>()));
        let folder = draft::folder_for(&self.folder, &id);
        let writer = Writer::create(self.clone(), id, folder.clone(), source, previous);
        writer.map_err(|cause| {
            let _ = fs::remove_dir_all(&folder);
            WriteError { path: self.folder.clone(), cause }
        })
    }
}

impl Writer {
    fn create(log: Log, id: String, folder: PathBuf, source: &Source, previous: Option<&str>) -> io::Result<Self> {
        let envelope = format!(r#"","source":"{}","origin":"{}","#, source.name, record::word(source.origin));
        private::create_folders(&folder)?;
        let head = private::create_new(&folder.join(super::HEAD))?;
        head.lock()?;
        let mut named = link::neighbours(&log.folder, &id);
        if let Some(previous) = previous
            && named.iter().all(|link| link.stream != previous)
        {
            named.extend(Stream::at(log.folder.join(previous)).link());
        }
        let open = Open {
            stream: id.clone(),
            writer: concat!("seamline ", env!("CARGO_PKG_VERSION")).to_owned(),
            signer: log.signer.public().to_string(),
            mask: log.masker.stored(),
            optional: source.optional,
            continues: previous.map(str::to_owned),
            beside: named.clone(),
        };
        let mut writer = Self {
            segment: Segment::create(&folder, 0, log.durability)?,
            is_rotating: false,
            compressor: Compressor::start()?,
            named,
            stall_lock: File::open(&folder)?,
            is_stalled: false,
            log,
            id,
            folder,
            envelope,
            next_seq: 0,
            chain: Chain::new(),
            unsealed: false,
            buffer: Vec::new(),
            head,
            next_head: None,
        };
        writer.push(&serde_json::to_string(&Body::Open(open))?);
        writer.seal();
        writer.write_out()?;
        Ok(writer)
    }

    /// Renames the draft's folder, so that readers see the stream.
    fn publish(&mut self) -> io::Result<()> {
        let folder = self.log.folder.join(&self.id);
        fs::rename(&self.folder, &folder)?;
        self.folder = folder;
        if self.log.durability == Durability::Synced {
            segment::sync_folder(&self.log.folder)?;
        }
        Ok(())
    }

    /// The stream's id, which is also the name of its folder.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// How many records have been appended.
    pub fn appended(&self) -> u64 {
        self.next_seq
    }

    /// How many bytes wait for a flush.
    pub fn buffered(&self) -> usize {
        self.buffer.len()
    }

    /// Buffers a record. The end of an episode is sealed at once.
    pub fn append(&mut self, entry: &Masked) {
        self.push(entry.as_str());
        if entry.ends_episode() {
            self.seal();
        }
    }

    /// Buffers a seal, unless everything is sealed.
    pub fn seal(&mut self) {
        if std::mem::take(&mut self.unsealed) {
            let chain = self.chain.finish();
            let start = self.begin_line();
            seal::complete(&mut self.buffer, start, &chain, &self.log.signer);
            self.chain.update(&self.buffer[start..]);
            self.next_head = Some(self.buffer[start..].to_vec());
        }
    }

    /// Hands all that is buffered to the operating system, and starts a new segment if the current one is full.
    pub fn flush(&mut self) -> Result<(), WriteError> {
        self.write_buffered()?;
        if self.is_segment_full() {
            // If no new file can be made, the full one serves until the next flush.
            let _ = self.rotate();
        }
        Ok(())
    }

    /// Hands all that is buffered to the operating system with a plain `write`. It never syncs or rotates.
    pub fn write_buffered(&mut self) -> Result<(), WriteError> {
        let written = self.write_out();
        self.show_stall(written.is_err());
        written.map_err(|cause| self.error(cause))
    }

    /// Seals the segment and goes on in a new one, unless it is empty.
    pub fn finish_segment(&mut self) -> Result<(), WriteError> {
        self.seal();
        self.flush()?;
        self.rotate()
    }

    /// Whether the current segment has reached [`Log::segment_bytes`].
    pub fn is_segment_full(&self) -> bool {
        self.segment.length >= self.log.segment_bytes
    }

    /// Whether a rotation has begun and not yet ended. Records can be appended meanwhile, but not written.
    pub fn is_rotating(&self) -> bool {
        self.is_rotating
    }

    /// Ends the current segment, and returns the slow part of starting the next, which can run on another thread.
    ///
    /// Returns `None` if the segment is empty, or if unwritten bytes might leave it ending within a line. Otherwise
    /// the caller must call [`end_rotation`](Self::end_rotation) before it writes again.
    pub fn begin_rotation(&mut self) -> Option<Rotation> {
        if self.is_rotating || self.segment.length == 0 || !self.buffer.is_empty() {
            return None;
        }
        self.is_rotating = true;
        Some(Rotation::after(&self.segment, &self.folder, self.log.durability))
    }

    /// Goes on in `next`, or in the old segment if the rotation failed.
    pub fn end_rotation(&mut self, next: Option<NextSegment>) {
        self.is_rotating = false;
        if let Some(NextSegment(next)) = next {
            let full = std::mem::replace(&mut self.segment, next);
            self.compressor.add(segment::path(&self.folder, full.number));
        }
    }

    /// A job that puts all that has been flushed on the disk. It can run while the writer goes on.
    pub fn sync_job(&self) -> impl FnOnce() -> Result<(), WriteError> + use<> {
        let (file, path) = (Arc::clone(&self.segment.file), self.folder.clone());
        move || file.sync_data().map_err(|cause| WriteError { path, cause })
    }

    /// Ends the stream in good order. A writer that is dropped instead leaves it crashed.
    pub fn close(mut self) -> Result<(), WriteError> {
        self.seal();
        // `head` keeps the seal from before `close`. If only `close` and its seal are lost, no evidence is gone, and
        // the stream should read as crashed rather than as cut.
        let head = self.next_head.take();
        let mut beside = link::neighbours(&self.log.folder, &self.id);
        beside.retain(|link| !self.named.contains(link));
        self.push(&serde_json::to_string(&Body::Close(Close { beside })).map_err(|cause| self.error(cause.into()))?);
        self.seal();
        self.next_head = head;
        let written = self.write_out().and_then(|()| self.segment.file.sync_data()).map_err(|cause| self.error(cause));
        self.compressor.finish();
        written
    }

    /// Removes a stream that has nothing but its `open`.
    pub fn discard(self) {
        let _ = fs::remove_dir_all(&self.folder);
    }

    /// Buffers a record. `object` is a JSON object on one line, whose members go after those of the envelope.
    fn push(&mut self, object: &str) {
        let start = self.begin_line();
        self.buffer.extend_from_slice(&object.as_bytes()[1..]);
        self.buffer.push(b'\n');
        self.chain.update(&self.buffer[start..]);
        self.unsealed = true;
    }

    /// Buffers the envelope of the next record, and returns where in the buffer it starts.
    fn begin_line(&mut self) -> usize {
        const TIME: DateTimePrinter = DateTimePrinter::new().precision(Some(6));
        let start = self.buffer.len();
        // Writing to a vector cannot fail.
        let _ = write!(self.buffer, r#"{{"v":{VERSION},"seq":{},"time":""#, self.next_seq);
        let _ = TIME.print_timestamp(&Timestamp::now(), &mut self.buffer);
        self.buffer.extend_from_slice(self.envelope.as_bytes());
        self.next_seq += 1;
        start
    }

    fn write_out(&mut self) -> io::Result<()> {
        debug_assert!(!self.is_rotating, "a segment must not grow once its successor may exist");
        while !self.buffer.is_empty() {
            let written = match (&*self.segment.file).write(&self.buffer) {
                Ok(0) => return Err(ErrorKind::WriteZero.into()),
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                written => written?,
            };
            self.buffer.drain(..written);
            self.segment.length += written as u64;
        }
        // One large record should not keep its memory for good.
        self.buffer.shrink_to(1 << 20);
        // Seals never get shorter, so each overwrites the last, and that needs no free space.
        if let Some(seal) = self.next_head.take() {
            self.head.write_all_at(&seal, 0)?;
        }
        Ok(())
    }

    /// Takes or releases the stall lock. If a reader holds it at that moment, the next flush tries again.
    fn show_stall(&mut self, has_failed: bool) {
        if has_failed && !self.is_stalled {
            self.is_stalled = self.stall_lock.try_lock().is_ok();
        } else if !has_failed && self.is_stalled {
            self.is_stalled = self.stall_lock.unlock().is_err();
        }
    }

    /// Does a whole rotation on this thread.
    fn rotate(&mut self) -> Result<(), WriteError> {
        let Some(rotation) = self.begin_rotation() else { return Ok(()) };
        match rotation.run() {
            Ok(next) => {
                self.end_rotation(Some(next));
                Ok(())
            }
            Err(error) => {
                self.end_rotation(None);
                Err(error)
            }
        }
    }

    fn error(&self, cause: io::Error) -> WriteError {
        WriteError { path: self.folder.clone(), cause }
    }
}
