//! Segment files: their names, how they are created and opened, and their compression once full.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};

use super::Durability;
use crate::private;

/// The zstd level. Every recorded byte is compressed, and the next level costs half as much again.
const LEVEL: i32 = 1;
/// How many bytes are compressed at a time: one of zstd's blocks.
const PIECE: usize = 128 << 10;

/// The segment that a writer appends to.
pub(super) struct Segment {
    pub number: u32,
    /// Shared with any thread that is syncing it.
    pub file: Arc<File>,
    /// How many bytes have been written to it.
    pub length: u64,
}

type SegmentReader = Box<dyn BufRead + Send + Sync>;

impl Segment {
    pub(super) fn create(stream: &Path, number: u32, durability: Durability) -> io::Result<Self> {
        let file = private::append_to(&path(stream, number))?;
        if durability == Durability::Synced {
            sync_folder(stream)?;
        }
        Ok(Self { number, file: Arc::new(file), length: 0 })
    }
}

/// The path of a segment's uncompressed form in the folder `stream`.
pub(super) fn path(stream: &Path, number: u32) -> PathBuf {
    stream.join(format!("{number:06}.jsonl"))
}

/// The number in a segment's file name.
pub(super) fn number(file_name: &str) -> Option<u32> {
    let stem = file_name.strip_suffix(".zst").unwrap_or(file_name).strip_suffix(".jsonl")?;
    stem.parse().ok().filter(|number| format!("{number:06}") == stem)
}

/// Opens a segment at `offset`, in whichever form it has, and says which file that was.
///
/// The plain form is tried first, because it is deleted only once the compressed form is whole.
pub(super) fn open(plain: PathBuf, offset: u64) -> (PathBuf, io::Result<SegmentReader>) {
    match open_plain(&plain, offset) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            let compressed = plain.with_added_extension("zst");
            let reader = open_compressed(&compressed, offset);
            (compressed, reader)
        }
        reader => (plain, reader),
    }
}

fn open_plain(path: &Path, offset: u64) -> io::Result<SegmentReader> {
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(offset))?;
    Ok(buffered(file))
}

fn open_compressed(path: &Path, offset: u64) -> io::Result<SegmentReader> {
    let mut reader = buffered(zstd::Decoder::new(File::open(path)?)?);
    io::copy(&mut reader.by_ref().take(offset), &mut io::sink())?;
    Ok(reader)
}

fn buffered(file: impl Read + Send + Sync + 'static) -> SegmentReader {
    Box::new(BufReader::with_capacity(1 << 16, file))
}

/// Compresses full segments on a thread of its own, so that no call waits for it.
pub(super) struct Compressor {
    queue: mpsc::Sender<PathBuf>,
    /// How many segments are queued. While any are, the thread stops yielding its core.
    waiting: Arc<AtomicUsize>,
    thread: JoinHandle<()>,
}

impl Compressor {
    pub(super) fn start() -> io::Result<Self> {
        let (queue, segments) = mpsc::channel::<PathBuf>();
        let waiting = Arc::new(AtomicUsize::new(0));
        let backlog = waiting.clone();
        let thread = thread::Builder::new().name("compress".into()).spawn(move || {
            for plain in segments {
                backlog.fetch_sub(1, Ordering::Relaxed);
                let partial = plain.with_added_extension("partial");
                // After a failure the segment stays plain, which readers accept. The partial file only wastes space.
                if compress(&plain, &partial, &backlog).is_err() {
                    let _ = fs::remove_file(partial);
                }
            }
        })?;
        Ok(Self { queue, waiting, thread })
    }

    pub(super) fn add(&self, segment: PathBuf) {
        self.waiting.fetch_add(1, Ordering::Relaxed);
        let _ = self.queue.send(segment);
    }

    /// Waits until every queued segment is compressed.
    pub(super) fn finish(self) {
        // The caller counts as one more in the queue, so that the thread hurries.
        self.waiting.fetch_add(1, Ordering::Relaxed);
        drop(self.queue);
        let _ = self.thread.join();
    }
}

fn compress(plain: &Path, partial: &Path, waiting: &AtomicUsize) -> io::Result<()> {
    let mut source = BufReader::with_capacity(PIECE, File::open(plain)?);
    let mut packed = zstd::Encoder::new(private::create(partial)?, LEVEL)?;
    while let piece @ [_, ..] = source.fill_buf()? {
        let length = piece.len();
        packed.write_all(piece)?;
        source.consume(length);
        // If this thread shares a core with a relay, a whole time slice would delay a call by milliseconds.
        if waiting.load(Ordering::Relaxed) == 0 {
            thread::yield_now();
        }
    }
    packed.finish()?.sync_data()?;
    fs::rename(partial, plain.with_added_extension("zst"))?;
    if let Some(folder) = plain.parent() {
        sync_folder(folder)?;
    }
    fs::remove_file(plain)
}

/// Makes the names in a folder outlive a loss of power.
pub(super) fn sync_folder(folder: &Path) -> io::Result<()> {
    File::open(folder)?.sync_all()
}
