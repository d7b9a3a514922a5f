//! Segment files: their names, and their compression once full.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};

use crate::private;

/// Compression is paid for by every request, and the next level up costs half as much again.
const LEVEL: i32 = 1;
/// One of zstd's blocks.
const PIECE: usize = 128 << 10;

pub(super) fn path(stream: &Path, number: u32) -> PathBuf {
    stream.join(format!("{number:06}.jsonl"))
}

/// The number in a segment's file name.
pub(super) fn number(file_name: &str) -> Option<u32> {
    let stem = file_name.strip_suffix(".zst").unwrap_or(file_name).strip_suffix(".jsonl")?;
    stem.parse().ok().filter(|number| format!("{number:06}") == stem)
}

/// Opens a segment at `offset`, in whichever form it has now. The plain one goes only once the compressed one is whole.
pub(super) fn open(plain: PathBuf, offset: u64) -> (PathBuf, io::Result<Box<dyn BufRead + Send + Sync>>) {
    fn buffered(file: impl Read + Send + Sync + 'static) -> Box<dyn BufRead + Send + Sync> {
        Box::new(BufReader::with_capacity(1 << 16, file))
    }
    match File::open(&plain) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            let packed = plain.with_added_extension("zst");
            let skip = |mut reader: Box<dyn BufRead + Send + Sync>| {
                io::copy(&mut reader.by_ref().take(offset), &mut io::sink()).map(|_| reader)
            };
            let reader = File::open(&packed).and_then(zstd::Decoder::new).map(buffered).and_then(skip);
            (packed, reader)
        }
        file => (plain, file.and_then(|mut file| file.seek(SeekFrom::Start(offset)).map(|_| buffered(file)))),
    }
}

/// Compresses full segments on a thread of its own, so that no call waits for it.
pub(super) struct Compressor {
    queue: mpsc::Sender<PathBuf>,
    /// How many segments wait behind the one in hand.
    waiting: Arc<AtomicUsize>,
    thread: JoinHandle<()>,
}

impl Compressor {
    pub fn start() -> io::Result<Self> {
        let ((queue, segments), waiting) = (mpsc::channel::<PathBuf>(), Arc::<AtomicUsize>::default());
        let backlog = waiting.clone();
        let thread = thread::Builder::new().name("compress".into()).spawn(move || {
            for plain in segments {
                backlog.fetch_sub(1, Ordering::Relaxed);
                let partial = plain.with_added_extension("partial");
                // A segment that stays plain is just as good to a reader, and the space may be needed.
                if compress(&plain, &partial, &backlog).is_err() {
                    let _ = fs::remove_file(partial);
                }
            }
        })?;
        Ok(Self { queue, waiting, thread })
    }

    pub fn add(&self, segment: PathBuf) {
        self.waiting.fetch_add(1, Ordering::Relaxed);
        let _ = self.queue.send(segment);
    }

    pub fn finish(self) {
        // The wait for it is a reason to hurry too.
        self.waiting.fetch_add(1, Ordering::Relaxed);
        drop(self.queue);
        let _ = self.thread.join();
    }
}

fn compress(plain: &Path, partial: &Path, waiting: &AtomicUsize) -> io::Result<()> {
    let (source, mut packed) = (File::open(plain)?, zstd::Encoder::new(private::create(partial)?, LEVEL)?);
    let mut source = BufReader::with_capacity(PIECE, source);
    while let piece @ [_, ..] = source.fill_buf()? {
        let length = piece.len();
        packed.write_all(piece)?;
        source.consume(length);
        // On a core that it shares with the relay, a whole time slice would hold a call up for milliseconds.
        if waiting.load(Ordering::Relaxed) == 0 {
            thread::yield_now();
        }
    }
    packed.finish()?.sync_data()?;
    fs::rename(partial, plain.with_added_extension("zst"))?;
    plain.parent().map_or(Ok(()), sync_folder)?;
    fs::remove_file(plain)
}

/// Makes the names in a folder outlive a loss of power.
pub(super) fn sync_folder(folder: &Path) -> io::Result<()> {
    File::open(folder)?.sync_all()
}
