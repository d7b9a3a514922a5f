//! `seamline log`: prints and verifies the streams of an evidence folder.

mod export;
mod follow;
mod forget;
mod lines;
mod prune;
mod ship;

use anyhow::ensure;
use rayon::prelude::{IntoParallelRefIterator, ParallelIterator};
use seamline::Exit;
use seamline::location::Location;
use seamline::output::{Output, Reader, say};
use seamline_core::record::word;
use seamline_evidence::keys::PublicKey;
use seamline_evidence::log::{Integrity, Missing, Stream, StreamStatus};
use seamline_evidence::settings::Settings;
use seamline_runs::EpisodeReader;
use seamline_runs::report::{BAD, Cell, GOOD, Table};
use serde::Serialize;

use self::lines::Lines;

/// Read, verify, prune, ship and export evidence
#[derive(clap::Args)]
pub(super) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Print every record
    #[command(
        after_help = "Examples:\n  seamline log cat evidence\n  seamline log cat evidence --follow --format table"
    )]
    Cat {
        #[command(flatten)]
        of: Listing,
        /// Go on printing records as they are written, until interrupted
        #[arg(short, long)]
        follow: bool,
    },
    /// Print each episode as the judge sees it
    #[command(after_help = "Example:\n  seamline log episodes evidence")]
    Episodes(Listing),
    /// Check that every stream is as its writer left it, and that none is missing
    #[command(after_help = "Example:\n  seamline log verify evidence")]
    Verify {
        #[command(flatten)]
        of: EvidenceArgs,
        /// Trust this public key, in place of the local one. May be repeated
        #[arg(long = "key", value_name = "HEX", value_delimiter = ',')]
        keys: Vec<PublicKey>,
    },
    Forget(forget::Args),
    Prune(prune::Args),
    Ship(ship::Args),
    Export(export::Args),
}

#[derive(clap::Args)]
struct EvidenceArgs {
    /// The evidence folder, or s3://BUCKET/PREFIX
    #[arg(value_name = "DIR")]
    location: Location,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Args)]
struct Listing {
    /// The evidence folder, or s3://BUCKET/PREFIX
    #[arg(value_name = "DIR")]
    location: Location,
    #[command(flatten)]
    lines: Lines,
}

/// The JSON output of `log verify`.
#[derive(Serialize)]
struct Verification {
    ok: bool,
    streams: Vec<VerifiedStream>,
    missing: Vec<Missing>,
}

#[derive(Serialize)]
struct VerifiedStream {
    #[serde(flatten)]
    integrity: Integrity,
    signer: Option<String>,
    /// Its signer is one of the trusted keys.
    authenticated: bool,
}

impl Args {
    pub(super) fn run(self, settings: &Settings) -> anyhow::Result<Exit> {
        match self.action {
            Action::Cat { of, follow: false } => cat(&of, settings),
            Action::Cat { of, follow: true } => {
                ensure!(!of.location.is_remote(), "--follow needs a folder; run it beside the sidecar");
                follow::follow(&of.location.open(settings)?, of.lines)
            }
            Action::Episodes(of) => episodes(&of, settings),
            Action::Verify { of, keys } if keys.is_empty() => verify(&of, settings.public_key()?.as_slice(), settings),
            Action::Verify { of, keys } => verify(&of, &keys, settings),
            Action::Forget(args) => args.run(settings),
            Action::Prune(args) => args.run(settings),
            Action::Ship(args) => args.run(settings),
            Action::Export(args) => args.run(settings),
        }
    }
}

fn cat(Listing { location, lines }: &Listing, settings: &Settings) -> anyhow::Result<Exit> {
    let folder = location.open(settings)?;
    let mut found = Vec::new();
    let mut reader = Ok(Reader::Present);
    for stream in Stream::all_in(&folder)? {
        found.push(stream.read(|line| {
            if matches!(reader, Ok(Reader::Present)) {
                reader = lines.record(line.text);
            }
        })?);
        if !matches!(reader, Ok(Reader::Present)) {
            break;
        }
    }
    reader?;
    Ok(warn_of_damage(location, found.iter()))
}

fn episodes(Listing { location, lines }: &Listing, settings: &Settings) -> anyhow::Result<Exit> {
    let evidence = EpisodeReader::read(&location.open(settings)?, None, Vec::new())?;
    for id in evidence.ids() {
        if lines.episode(&evidence.episode(id))? == Reader::Gone {
            break;
        }
    }
    Ok(warn_of_damage(location, evidence.integrity()))
}

/// Warns of streams that are torn or were tampered with. Only tampering fails the command: a torn line is what a crash
/// leaves behind, and the records before it are good.
fn warn_of_damage<'a>(location: &Location, streams: impl Iterator<Item = &'a Integrity>) -> Exit {
    let mut any = false;
    let mut intact = true;
    for Integrity { stream, problem, torn, .. } in streams {
        any = true;
        if let Some(problem) = problem {
            say(format_args!("warning: {stream} was tampered with: {problem}"));
            intact = false;
        }
        if *torn {
            say(format_args!("warning: the last line of {stream} is torn, and is left out"));
        }
    }
    if !any {
        say_empty(location);
    }
    Exit::passed_if(intact)
}

fn verify(
    EvidenceArgs { location, output }: &EvidenceArgs,
    trusted: &[PublicKey],
    settings: &Settings,
) -> anyhow::Result<Exit> {
    let folder = location.open(settings)?;
    let read: Vec<_> = Stream::all_in(&folder)?.par_iter().map(|stream| stream.read(|_| {})).collect();
    let verified = |integrity: Integrity| VerifiedStream {
        signer: integrity.signer.map(|key| key.to_string()),
        authenticated: integrity.signer.is_some_and(|key| trusted.contains(&key)),
        integrity,
    };
    let streams = read.into_iter().map(|read| read.map(verified)).collect::<Result<Vec<_>, _>>()?;
    let mut table = Table::new(["status", "stream", "records", "note"]);
    for stream in &streams {
        table.row(stream.row());
    }
    let mut missing = Missing::among(streams.iter().map(|stream| &stream.integrity), trusted);
    missing.retain(|missing| !missing.excused);
    for lost in &missing {
        table.row([Cell::styled("missing", BAD), Cell::new(&lost.stream), Cell::new(""), Cell::new(lost)]);
    }
    if streams.is_empty() {
        say_empty(location);
    }
    let ok = !streams.is_empty() && streams.iter().all(VerifiedStream::is_good) && missing.is_empty();
    output.show(&Verification { ok, streams, missing }, table)?;
    Ok(Exit::passed_if(ok))
}

impl VerifiedStream {
    fn is_good(&self) -> bool {
        self.authenticated
            && !self.integrity.stalled
            && matches!(self.integrity.status, StreamStatus::Closed | StreamStatus::Open)
    }

    fn row(&self) -> Vec<Cell> {
        let Integrity { stream, status, records, unsealed, torn, problem, stalled, .. } = &self.integrity;
        let mut notes = Vec::new();
        if let Some(problem) = problem {
            notes.push(problem.clone());
        }
        if let Some(key) = &self.signer
            && !self.authenticated
        {
            notes.push(format!("unauthenticated: if you trust its signer, give --key {key}"));
        }
        if *unsealed > 0 {
            notes.push(format!("{unsealed} not sealed"));
        }
        if *stalled {
            notes.push("its writer cannot write".to_owned());
        }
        if *torn {
            notes.push("its last line is torn".to_owned());
        }
        let status = Cell::styled(word(status), if self.is_good() { GOOD } else { BAD });
        let mut row = vec![status, Cell::new(stream), Cell::new(records)];
        if !notes.is_empty() {
            row.push(Cell::new(notes.join("; ")));
        }
        row
    }
}

fn say_empty(location: &Location) {
    say(format_args!("there is no evidence in {location}; give the folder that `--evidence` named"));
}
