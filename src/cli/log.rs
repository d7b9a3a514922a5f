//! `seamline log`.

use std::path::{Path, PathBuf};

use rayon::prelude::{IntoParallelRefIterator, ParallelIterator};
use serde::Serialize;

use super::Exit;
use super::output::{Output, Reader, print_line, say};
use crate::evidence::keys::PublicKey;
use crate::evidence::log::{Integrity, Status, Stream};
use crate::evidence::record::word;
use crate::judge::Evidence;
use crate::report::{BAD, Cell, EpisodeLine, GOOD, Table};
use crate::settings::Settings;

/// Read and verify evidence
#[derive(clap::Args)]
pub(super) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Print every record, as JSON Lines
    Cat(Folder),
    /// Print each episode as the judge sees it, as JSON Lines
    Episodes(Folder),
    /// Check that every stream is as its writer left it
    Verify {
        #[command(flatten)]
        of: Folder,
        /// Trust this public key, in place of the local one. May be repeated
        #[arg(long = "key", value_name = "HEX", value_delimiter = ',')]
        keys: Vec<PublicKey>,
    },
}

#[derive(clap::Args)]
struct Folder {
    /// The evidence folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    #[command(flatten)]
    output: Output,
}

#[derive(Serialize)]
struct Verification {
    ok: bool,
    streams: Vec<Verified>,
}

#[derive(Serialize)]
struct Verified {
    #[serde(flatten)]
    integrity: Integrity,
    signer: Option<String>,
    authenticated: bool,
}

impl Args {
    pub fn run(self, settings: &Settings) -> anyhow::Result<Exit> {
        match self.action {
            Action::Cat(of) => cat(&of.folder),
            Action::Episodes(of) => episodes(&of.folder),
            Action::Verify { of, keys } if keys.is_empty() => verify(&of, settings.public_key()?.as_slice()),
            Action::Verify { of, keys } => verify(&of, &keys),
        }
    }
}

fn cat(folder: &Path) -> anyhow::Result<Exit> {
    let (mut found, mut reader) = (Vec::new(), Ok(Reader::Present));
    for stream in Stream::all_in(folder)? {
        found.push(stream.read(|line| {
            if matches!(reader, Ok(Reader::Present)) {
                reader = print_line(line.text);
            }
        })?);
        if !matches!(reader, Ok(Reader::Present)) {
            break;
        }
    }
    reader.map(|_| warn_of_damage(folder, found.iter()))
}

fn episodes(folder: &Path) -> anyhow::Result<Exit> {
    let evidence = Evidence::read(folder, None, Vec::new())?;
    for id in evidence.ids() {
        if print_line(&serde_json::to_string(&EpisodeLine::from(&evidence.episode(id)))?)? == Reader::Gone {
            break;
        }
    }
    Ok(warn_of_damage(folder, evidence.integrity()))
}

/// What was printed may be the last word on a crash, and is not to be relied on after tampering.
fn warn_of_damage<'a>(folder: &Path, streams: impl Iterator<Item = &'a Integrity>) -> Exit {
    let (mut any, mut intact) = (false, true);
    for Integrity { stream, problem, torn, .. } in streams {
        problem.iter().for_each(|problem| say(format_args!("warning: {stream} was tampered with: {problem}")));
        if *torn {
            say(format_args!("warning: the last line of {stream} is torn, and is left out"));
        }
        (any, intact) = (true, intact && problem.is_none());
    }
    if !any {
        say_empty(folder);
    }
    Exit::passed_if(intact)
}

fn verify(Folder { folder, output }: &Folder, trusted: &[PublicKey]) -> anyhow::Result<Exit> {
    let read: Vec<_> = Stream::all_in(folder)?.par_iter().map(|stream| stream.read(|_| {})).collect();
    let verified = |integrity: Integrity| Verified {
        signer: integrity.signer.map(|key| key.to_string()),
        authenticated: integrity.signer.is_some_and(|key| trusted.contains(&key)),
        integrity,
    };
    let streams = read.into_iter().map(|read| read.map(verified)).collect::<Result<Vec<_>, _>>()?;
    let mut table = Table::new(["status", "stream", "records", "note"]);
    streams.iter().for_each(|stream| table.row(stream.row()));
    if streams.is_empty() {
        say_empty(folder);
    }
    let ok = !streams.is_empty() && streams.iter().all(Verified::is_good);
    output.show(&Verification { ok, streams }, table)?;
    Ok(Exit::passed_if(ok))
}

impl Verified {
    fn is_good(&self) -> bool {
        self.authenticated && matches!(self.integrity.status, Status::Closed | Status::Open)
    }

    fn row(&self) -> impl Iterator<Item = Cell> {
        let Integrity { stream, status, records, unsealed, torn, problem, .. } = &self.integrity;
        let foreign = self.signer.as_ref().filter(|_| !self.authenticated);
        let notes = [
            problem.clone(),
            foreign.map(|key| format!("unauthenticated: if you trust its signer, give --key {key}")),
            (*unsealed > 0).then(|| format!("{unsealed} not sealed")),
            torn.then(|| "its last line is torn".to_owned()),
        ];
        let note = notes.into_iter().flatten().reduce(|all, note| format!("{all}; {note}"));
        let status = Cell::styled(word(status), if self.is_good() { GOOD } else { BAD });
        [status, Cell::new(stream), Cell::new(records)].into_iter().chain(note.map(Cell::new))
    }
}

fn say_empty(folder: &Path) {
    say(format_args!("there is no evidence in {}; give the folder that `--evidence` named", folder.display()));
}
