//! Printing and saving. A command's result goes to standard output, and everything else to standard error.

use std::fmt::Display;
use std::fs;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, anyhow};
use seamline_evidence::private;
use seamline_runs::report::Harmless;
use serde::Serialize;

use crate::logging;

/// The `--format` flag.
#[derive(Debug, Clone, Copy, clap::Args)]
pub struct Output {
    /// How to show the result
    #[arg(long, value_enum, ignore_case = true, default_value = "table")]
    pub format: Format,
}

/// The values of `--format`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// For people
    Table,
    /// For programs
    Json,
}

/// Whether anybody still reads stdout. `| head` is no error, and changes no exit code.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reader {
    /// The text was written.
    Present,
    /// The pipe is closed, so the command may stop printing.
    Gone,
}

impl Output {
    /// Prints `json` as one line, or `table`, which ends its own lines.
    pub fn show(self, json: &impl Serialize, table: impl Display) -> anyhow::Result<Reader> {
        match self.format {
            Format::Json => {
                let mut out = BufWriter::new(io::stdout().lock());
                let wrote = serde_json::to_writer(&mut out, json).map_err(io::Error::from);
                written(wrote.and_then(|()| writeln!(out)).and_then(|()| out.flush()))
            }
            Format::Table => print_styled(table),
        }
    }
}

/// Prints `text`, with its styles if stdout is a terminal.
pub fn print_styled(text: impl Display) -> anyhow::Result<Reader> {
    written(anstream::stdout().write_all(text.to_string().as_bytes()))
}

/// Prints `text` as it is.
pub fn print(text: impl Display) -> anyhow::Result<Reader> {
    written(io::stdout().write_all(text.to_string().as_bytes()))
}

/// Writes a result to `file` for its owner alone, and makes its folder if need be.
pub fn save(file: &Path, text: &str) -> anyhow::Result<()> {
    let saved = file.parent().map_or(Ok(()), private::create_folders).and_then(|()| private::write(file, text));
    saved.map_err(|error| cannot_write(file, &error))
}

/// Like [`save`], but others may read the file. It is for files that are committed, or that a container reads.
pub fn save_to_share(file: &Path, text: &str) -> anyhow::Result<()> {
    let saved = file.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(file, text));
    saved.map_err(|error| cannot_write(file, &error))
}

fn cannot_write(file: &Path, error: &io::Error) -> anyhow::Error {
    anyhow!("cannot write {}: {error}; check the path and its rights", file.display())
}

/// Prints `line` as it is, and a line break.
pub fn print_line(line: &str) -> anyhow::Result<Reader> {
    written(writeln!(io::stdout(), "{line}"))
}

/// Prints a message on standard error, with control characters made harmless. A failure to write is ignored.
pub fn say(message: impl Display) {
    if logging::is_json() {
        logging::write_as_json(&message.to_string());
        return;
    }
    let lines: String = message.to_string().lines().map(|line| format!("{}\n", Harmless(line))).collect();
    let _ = io::stderr().write_all(lines.as_bytes());
}

/// Prints `text` on standard error, with its styles if that is a terminal. The caller has made its content harmless.
pub fn say_styled(text: impl Display) {
    let text = text.to_string();
    if logging::is_json() {
        logging::write_as_json(&anstream::adapter::strip_str(&text).to_string());
        return;
    }
    let _ = anstream::stderr().write_all(text.as_bytes());
}

/// What became of a write to stdout.
pub(crate) fn written(result: io::Result<()>) -> anyhow::Result<Reader> {
    match result {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(Reader::Gone),
        result => result.map(|()| Reader::Present).context("cannot write the result"),
    }
}
