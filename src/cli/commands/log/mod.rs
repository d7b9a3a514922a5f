//! `seamline log`.

use rayon::prelude::{IntoParallelRefIterator, ParallelIterator};
use seamline::Exit;
use seamline::location::Location;
use seamline::output::{Output, Reader, print_line, say};
use seamline_core::record::word;
use seamline_evidence::keys::PublicKey;
use seamline_evidence::log::{Integrity, Missing, Stream, StreamStatus};
use seamline_evidence::settings::Settings;
use seamline_runs::EpisodeReader;
use seamline_runs::report::{BAD, Cell, EpisodeLine, GOOD, Table};
use serde::Serialize;

use super::{export, forget, ship};

/// Read, verify, ship and export evidence
#[derive(clap::Args)]
pub(super) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Print every record, as JSON Lines
    #[command(after_help = "Example:\n  seamline log cat evidence")]
    Cat(Folder),
    /// Print each episode as the judge sees it, as JSON Lines
    #[command(after_help = "Example:\n  seamline log episodes evidence")]
    Episodes(Folder),
    /// Check that every stream is as its writer left it, and that none is missing
    #[command(after_help = "Example:\n  seamline log verify evidence")]
    Verify {
        #[command(flatten)]
        of: Folder,
        /// Trust this public key, in place of the local one. May be repeated
        #[arg(long = "key", value_name = "HEX", value_delimiter = ',')]
        keys: Vec<PublicKey>,
    },
    Forget(forget::Args),
    Ship(ship::Args),
    Export(export::Args),
}

#[derive(clap::Args)]
struct Folder {
    /// The evidence folder, or s3://BUCKET/PREFIX
    #[arg(value_name = "DIR")]
    location: Location,
    #[command(flatten)]
    output: Output,
}

#[derive(Serialize)]
struct Verification {
    ok: bool,
    streams: Vec<Verified>,
    missing: Vec<Missing>,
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
            Action::Cat(of) => cat(&of.location, settings),
            Action::Episodes(of) => episodes(&of.location, settings),
            Action::Verify { of, keys } if keys.is_empty() => verify(&of, settings.public_key()?.as_slice(), settings),
            Action::Verify { of, keys } => verify(&of, &keys, settings),
            Action::Forget(args) => args.run(settings),
            Action::Ship(args) => args.run(settings),
            Action::Export(args) => args.run(settings),
        }
    }
}

fn cat(location: &Location, settings: &Settings) -> anyhow::Result<Exit> {
    let folder = location.open(settings)?;
    let (mut found, mut reader) = (Vec::new(), Ok(Reader::Present));
    for stream in Stream::all_in(&folder)? {
        found.push(stream.read(|line| {
            if matches!(reader, Ok(Reader::Present)) {
                reader = print_line(line.text);
            }
        })?);
        if !matches!(reader, Ok(Reader::Present)) {
            break;
        }
    }
    reader.map(|_| warn_of_damage(location, found.iter()))
}

fn episodes(location: &Location, settings: &Settings) -> anyhow::Result<Exit> {
    let evidence = EpisodeReader::read(&location.open(settings)?, None, Vec::new())?;
    for id in evidence.ids() {
        if print_line(&serde_json::to_string(&EpisodeLine::from(&evidence.episode(id)))?)? == Reader::Gone {
            break;
        }
    }
    Ok(warn_of_damage(location, evidence.integrity()))
}

/// What was printed may be the last word on a crash, and is not to be relied on after tampering.
pub(super) fn warn_of_damage<'a>(location: &Location, streams: impl Iterator<Item = &'a Integrity>) -> Exit {
    let (mut any, mut intact) = (false, true);
    for Integrity { stream, problem, torn, .. } in streams {
        problem.iter().for_each(|problem| say(format_args!("warning: {stream} was tampered with: {problem}")));
        if *torn {
            say(format_args!("warning: the last line of {stream} is torn, and is left out"));
        }
        (any, intact) = (true, intact && problem.is_none());
    }
    if !any {
        say_empty(location);
    }
    Exit::passed_if(intact)
}

fn verify(Folder { location, output }: &Folder, trusted: &[PublicKey], settings: &Settings) -> anyhow::Result<Exit> {
    let folder = location.open(settings)?;
    let read: Vec<_> = Stream::all_in(&folder)?.par_iter().map(|stream| stream.read(|_| {})).collect();
    let verified = |integrity: Integrity| Verified {
        signer: integrity.signer.map(|key| key.to_string()),
        authenticated: integrity.signer.is_some_and(|key| trusted.contains(&key)),
        integrity,
    };
    let streams = read.into_iter().map(|read| read.map(verified)).collect::<Result<Vec<_>, _>>()?;
    let mut table = Table::new(["status", "stream", "records", "note"]);
    streams.iter().for_each(|stream| table.row(stream.row()));
    let mut missing = Missing::among(streams.iter().map(|stream| &stream.integrity), trusted);
    missing.retain(|missing| !missing.excused);
    for lost in &missing {
        table.row([Cell::styled("missing", BAD), Cell::new(&lost.stream), Cell::new(""), Cell::new(lost)]);
    }
    if streams.is_empty() {
        say_empty(location);
    }
    let ok = !streams.is_empty() && streams.iter().all(Verified::is_good) && missing.is_empty();
    output.show(&Verification { ok, streams, missing }, table)?;
    Ok(Exit::passed_if(ok))
}

impl Verified {
    fn is_good(&self) -> bool {
        self.authenticated
            && !self.integrity.stalled
            && matches!(self.integrity.status, StreamStatus::Closed | StreamStatus::Open)
    }

    fn row(&self) -> impl Iterator<Item = Cell> {
        let Integrity { stream, status, records, unsealed, torn, problem, stalled, .. } = &self.integrity;
        let foreign = self.signer.as_ref().filter(|_| !self.authenticated);
        let notes = [
            problem.clone(),
            foreign.map(|key| format!("unauthenticated: if you trust its signer, give --key {key}")),
            (*unsealed > 0).then(|| format!("{unsealed} not sealed")),
            stalled.then(|| "its writer cannot write".to_owned()),
            torn.then(|| "its last line is torn".to_owned()),
        ];
        let note = notes.into_iter().flatten().reduce(|all, note| format!("{all}; {note}"));
        let status = Cell::styled(word(status), if self.is_good() { GOOD } else { BAD });
        [status, Cell::new(stream), Cell::new(records)].into_iter().chain(note.map(Cell::new))
    }
}

fn say_empty(location: &Location) {
    say(format_args!("there is no evidence in {location}; give the folder that `--evidence` named"));
}
