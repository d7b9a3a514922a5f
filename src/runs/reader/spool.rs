//! Keeps verified lines until their episode is asked for: in memory while they are few, and then in a nameless file.
//!
//! Reading them from the evidence again would be no good. It could have changed since, and zstd cannot seek.

use std::borrow::Cow;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::free_space::FreeSpace;

const CHUNK_BYTES: usize = 256 << 10;

/// The room that all the streams of a folder share.
pub(super) struct Spool {
    most_held: usize,
    held: AtomicUsize,
    /// Where no file can be made, everything stays in memory.
    file: OnceLock<Option<File>>,
    space: Mutex<FreeSpace>,
}

/// Puts one stream's lines into the spool.
pub(super) struct Spooler {
    text: String,
    chunk: Arc<Chunk>,
}

/// Some lines of one stream. They can be read once its spooler has been flushed.
#[derive(Default)]
pub(super) struct Lines(Vec<(Arc<Chunk>, Range<u32>)>);

struct Chunk {
    spool: Arc<Spool>,
    stored: OnceLock<Stored>,
}

enum Stored {
    Held(Box<str>),
    Spilled { offset: u64, size: u64 },
}

impl Spool {
    /// One that holds up to `most_held` bytes in memory.
    pub(super) fn new(most_held: usize) -> Arc<Self> {
        Arc::new(Self { most_held, held: 0.into(), file: OnceLock::new(), space: Mutex::default() })
    }

    fn store(&self, text: &str) -> Stored {
        let is_full = self.held.load(Ordering::Relaxed) + text.len() > self.most_held;
        if is_full && let Some(spilled) = self.spill(text) {
            return spilled;
        }
        self.held.fetch_add(text.len(), Ordering::Relaxed);
        Stored::Held(text.into())
    }

    fn spill(&self, text: &str) -> Option<Stored> {
        let file = self.file.get_or_init(|| tempfile::tempfile().ok()).as_ref()?;
        let size = text.len() as u64;
        let offset = self.space.lock().take(size);
        if file.write_all_at(text.as_bytes(), offset).is_err() {
            self.free_in_file(offset, size);
            return None;
        }
        Some(Stored::Spilled { offset, size })
    }

    fn free_in_file(&self, offset: u64, size: u64) {
        // The lock is held while the file is cut, so that no other stream writes behind the new end meanwhile.
        let mut space = self.space.lock();
        if let Some(length) = space.give_back(offset, size)
            && let Some(Some(file)) = self.file.get()
        {
            // If the file cannot be cut, its end is written over later.
            let _ = file.set_len(length);
        }
    }
}

impl Spooler {
    pub(super) fn new(spool: &Arc<Spool>) -> Self {
        Self { text: String::new(), chunk: Arc::new(Chunk { spool: spool.clone(), stored: OnceLock::new() }) }
    }

    /// Adds to `lines` the one that `write` appends. A chunk and the longest line together are far below 4 GiB.
    pub(super) fn push(&mut self, Lines(stretches): &mut Lines, write: impl FnOnce(&mut String)) {
        let start = self.text.len() as u32;
        write(&mut self.text);
        let end = self.text.len() as u32;
        match stretches.last_mut() {
            Some((chunk, last)) if last.end == start && Arc::ptr_eq(chunk, &self.chunk) => last.end = end,
            Some(_) => stretches.push((self.chunk.clone(), start..end)),
            None => *stretches = vec![(self.chunk.clone(), start..end)],
        }
        if self.text.len() >= CHUNK_BYTES {
            self.flush();
            self.text.reserve(CHUNK_BYTES + (end - start) as usize);
        }
    }

    pub(super) fn flush(&mut self) {
        if !self.text.is_empty() {
            let Self { text, chunk } = std::mem::replace(self, Self::new(&self.chunk.spool));
            chunk.stored.get_or_init(|| chunk.spool.store(&text));
        }
    }
}

impl Lines {
    /// In stretches of whole lines.
    pub(super) fn read(&self) -> io::Result<Vec<Cow<'_, str>>> {
        self.0.iter().map(|(chunk, range)| chunk.read(range.start as usize..range.end as usize)).collect()
    }
}

impl Chunk {
    fn read(&self, range: Range<usize>) -> io::Result<Cow<'_, str>> {
        match (self.stored.get(), self.spool.file.get()) {
            (Some(Stored::Held(text)), _) => Ok(text[range].into()),
            (Some(Stored::Spilled { offset, .. }), Some(Some(file))) => {
                let mut bytes = vec![0; range.len()];
                file.read_exact_at(&mut bytes, offset + range.start as u64)?;
                String::from_utf8(bytes).map(Cow::Owned).map_err(io::Error::other)
            }
            _ => Err(io::ErrorKind::NotFound.into()),
        }
    }
}

impl Drop for Chunk {
    fn drop(&mut self) {
        match self.stored.get() {
            Some(Stored::Held(text)) => {
                self.spool.held.fetch_sub(text.len(), Ordering::Relaxed);
            }
            Some(&Stored::Spilled { offset, size }) => self.spool.free_in_file(offset, size),
            None => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_come_back_whole_from_memory_and_from_the_file_and_give_their_room_back() {
        let spool = Spool::new(2 * CHUNK_BYTES);
        let mut spooler = Spooler::new(&spool);
        let mut shares = [(); 3].map(|()| (Lines::default(), String::new()));
        for number in 0..3000 {
            let ((lines, expected), line) = (&mut shares[number / 2 % 3], "é".repeat(number % 700));
            spooler.push(lines, |text| text.extend([&*line, "\n"]));
            expected.extend([&*line, "\n"]);
        }
        spooler.flush();

        let file_length = || spool.file.get().unwrap().as_ref().unwrap().metadata().unwrap().len();
        assert!(spool.held.load(Ordering::Relaxed) > 0 && file_length() > 0);
        assert!(shares.into_iter().all(|(lines, expected)| lines.read().unwrap().concat() == expected));
        assert_eq!((spool.held.load(Ordering::Relaxed), file_length()), (0, 0));
    }
}
