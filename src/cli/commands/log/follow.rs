//! `seamline log cat --follow`: prints the records of a folder as they are written.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::time::Duration;

use seamline::Exit;
use seamline::output::{Reader, say};
use seamline_evidence::log::{Cursor, Stream, StreamStatus};
use seamline_platform::signals::interruption;
use tokio::io::Interest;
use tokio::net::unix::pipe::Sender;

use super::lines::Lines;

/// How often the folder is looked at.
const POLL: Duration = Duration::from_millis(100);

/// The streams that have been seen, each with its cursor for as long as it can grow.
#[derive(Default)]
struct Follower {
    streams: BTreeMap<PathBuf, Option<Cursor>>,
    has_met_tampering: bool,
}

/// Prints what is there and then what comes, until the user interrupts or standard output is closed.
pub(super) fn follow(folder: &Path, lines: Lines) -> anyhow::Result<Exit> {
    let mut follower = Follower::default();
    // Until the first pass is over, an interrupt ends the process at once, as it does without `--follow`.
    if follower.print_new(folder, lines)? == Reader::Present {
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
            let mut interrupted = std::pin::pin!(interruption()?);
            let mut closed = std::pin::pin!(closing_of_output());
            while follower.print_new(folder, lines)? == Reader::Present {
                tokio::select! {
                    () = tokio::time::sleep(POLL) => {}
                    () = &mut interrupted => break,
                    () = &mut closed => break,
                }
            }
            anyhow::Ok(())
        })?;
    }
    Ok(Exit::passed_if(!follower.has_met_tampering))
}

impl Follower {
    fn print_new(&mut self, folder: &Path, lines: Lines) -> anyhow::Result<Reader> {
        let mut reader = Ok(Reader::Present);
        for stream in Stream::all_in(folder)? {
            let slot = self.streams.entry(stream.folder().to_owned()).or_insert_with(|| Some(stream.cursor()));
            let Some(cursor) = slot else { continue };
            let was_intact = cursor.integrity_so_far().problem.is_none();
            let read = cursor.advance(|line| {
                if matches!(reader, Ok(Reader::Present)) {
                    reader = lines.record(line.text);
                }
            });
            let integrity = match read {
                // It was pruned after it was listed.
                Err(_) if !stream.folder().exists() => continue,
                read => read?,
            };
            if let Some(problem) = integrity.problem.filter(|_| was_intact) {
                say(format_args!("warning: {} was tampered with: {problem}", integrity.stream));
                self.has_met_tampering = true;
            }
            if integrity.status == StreamStatus::Closed
                || integrity.status == StreamStatus::Tampered && !stream.is_live()
            {
                *slot = None;
            }
            if !matches!(reader, Ok(Reader::Present)) {
                break;
            }
        }
        reader
    }
}

/// Resolves when the reader of a pipe has gone. On a quiet log, no write would show that.
async fn closing_of_output() {
    // A file cannot be polled, and has no reader to lose. Nothing is written this way, so the pipe stays blocking.
    if let Ok(stdout) = io::stdout().as_fd().try_clone_to_owned().and_then(Sender::from_owned_fd_unchecked) {
        while let Ok(ready) = stdout.ready(Interest::WRITABLE).await {
            if ready.is_write_closed() {
                return;
            }
            tokio::time::sleep(POLL).await;
        }
    }
    std::future::pending().await
}
