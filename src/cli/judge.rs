//! `seamline judge`, which is also the program `judge`: reads evidence, and gives a verdict on each episode.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::ensure;
use seamline_catalog::document::Document;
use seamline_core::json::Json;
use seamline_evidence::keys::PublicKey;
use seamline_evidence::log::Stream;
use seamline_evidence::settings::Settings;
use seamline_judge::{Code, Judge};
use seamline_platform::signals::interruption;
use seamline_runs::EpisodeReader;
use seamline_runs::analysis::{Judgement, Results, RunningSummary, Summary};
use seamline_runs::archive::{RunStore, Shard, ShardResult, ShardedJob};
use seamline_runs::report::{Explanation, Findings, JudgementTable, Totals};

use crate::location::Location;
use crate::output::{Format, Output, Reader, say};
use crate::warnings::{read_catalog, warn_of_other_signers, warn_of_unshipped};
use crate::{Exit, flags};

/// How often `--follow` looks for new records.
const POLL: Duration = Duration::from_millis(200);

const EXAMPLES: &str = "Examples:
  seamline judge evidence --catalog catalog.yaml
  seamline judge --explain SE-03.SILENT_WRITE";

/// Judge recorded episodes, offline
#[derive(clap::Parser)]
#[command(name = "judge", version, after_help = format!("{EXAMPLES}\n\n{}", flags::HELP))]
pub struct Args {
    /// The evidence folder, or s3://BUCKET/PREFIX
    #[arg(value_name = "DIR", required_unless_present = "explain")]
    location: Option<Location>,
    /// What should have happened. Without it, only what needs no expectation is checked
    #[arg(long, value_name = "FILE")]
    catalog: Option<PathBuf>,
    /// Trust only streams that are signed with this public key. May be repeated
    #[arg(long = "key", value_name = "HEX", value_delimiter = ',')]
    keys: Vec<PublicKey>,
    /// Judge episodes as they end, until interrupted. JSON is then one verdict a line
    #[arg(long)]
    follow: bool,
    /// Keep the verdicts, with a copy of the evidence and the masked catalog, as a run
    #[arg(long, conflicts_with = "follow")]
    save: bool,
    /// Judge only share I of N, counted from 0 or from 1. `seamline merge` puts their JSON together
    #[arg(long, value_name = "I/N", conflicts_with_all = ["follow", "save"])]
    shard: Option<Shard>,
    /// Say what a code means, and what to do about it
    #[arg(long, value_name = "CODE")]
    explain: Option<Code>,
    #[command(flatten)]
    output: Output,
}

impl Args {
    /// Runs the command.
    pub fn run(self, settings: &Settings) -> anyhow::Result<Exit> {
        if let Some(code) = self.explain {
            self.output.show(&code.about(), Explanation(code))?;
            return Ok(Exit::Passed);
        }
        let catalog = read_catalog(self.catalog.as_deref())?;
        let location = self.location.unwrap_or_default();
        ensure!(!(self.follow && location.is_remote()), "--follow needs a folder; run it beside the sidecar");
        let folder = location.open(settings)?;
        let mut evidence = EpisodeReader::read(&folder, settings.mask_key()?, self.keys.clone())?;
        warn_of_unshipped(&location, &evidence);
        if self.keys.is_empty() {
            warn_of_other_signers(&evidence, settings.public_key()?);
        }
        let judge = Judge::new(&catalog);
        if let Some(shard) = self.shard {
            let written = self.catalog.as_deref().map(|path| Document::open(path)?.read::<Json>()).transpose()?;
            let whole = ShardedJob::of(&evidence, (&catalog, written.as_ref()), settings.mask_key()?, &self.keys);
            return judge_shard(shard, whole, &judge, &evidence, self.output);
        }

        let summary = if self.follow {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            runtime.block_on(follow(&judge, &mut evidence, self.output))?
        } else {
            let judgement = Judgement::new(evidence.verdicts(&judge, &evidence.ids())).against(&catalog);
            if self.output.format == Format::Json || !judgement.episodes.is_empty() {
                self.output.show_with(|out| judgement.write_json(out), JudgementTable(&judgement))?;
            }
            if self.save && !judgement.episodes.is_empty() {
                save(&folder, &evidence, self.catalog.as_deref(), judgement.clone(), settings)?;
            }
            judgement.summary
        };
        if summary.episodes == 0 {
            let remedy = "record some with `seamline proxy`, or add transcripts with `seamline import`";
            say(format_args!("there is no episode to judge in {location}; {remedy}"));
        }
        Ok(Exit::passed_if(summary.all_passed()))
    }
}

/// Judges one shard and shows the result. An empty shard passes, unless the whole evidence is empty.
fn judge_shard(
    shard: Shard,
    whole: ShardedJob,
    judge: &Judge<'_>,
    evidence: &EpisodeReader,
    output: Output,
) -> anyhow::Result<Exit> {
    let ids: Vec<_> = shard.share(evidence.ids()).collect();
    say(format_args!("shard {shard} has {} of the {} episodes", ids.len(), whole.episodes));
    let part = ShardResult { judgement: Judgement::new(evidence.verdicts(judge, &ids)), shard, whole };
    output.show(&part, JudgementTable(&part.judgement))?;
    Ok(Exit::passed_if(part.whole.episodes > 0 && part.judgement.summary.passed == ids.len()))
}

/// Stores the verdicts as a new run, with a copy of the evidence and the masked catalog.
fn save(
    folder: &Path,
    evidence: &EpisodeReader,
    catalog: Option<&Path>,
    judgement: Judgement,
    settings: &Settings,
) -> anyhow::Result<()> {
    let catalog = catalog.map(|path| Document::open(path)?.read::<Json>()).transpose()?;
    let source =
        judgement.episodes.first().and_then(|verdict| evidence.episode(&verdict.id).sources.into_iter().next());
    let mask_view = source.map(|source| source.mask_view.clone()).unwrap_or_default();
    let streams = Stream::all_in(folder)?;
    let run = RunStore::new(Path::new(""), settings).create(None, catalog.as_ref(), &mask_view)?;
    run.adopt(&streams)?;
    run.conclude(&Results::of(run.id().to_owned(), judgement))?;
    say(format_args!("saved as run {}", run.id()));
    Ok(())
}

/// Shows a verdict as each episode ends, until the user interrupts or standard output is closed.
async fn follow(judge: &Judge<'_>, evidence: &mut EpisodeReader, output: Output) -> anyhow::Result<Summary> {
    let mut interrupted = std::pin::pin!(interruption()?);
    let mut running = RunningSummary::default();
    let mut going = true;
    while going {
        for verdict in evidence.judge_ended(judge)? {
            going &= output.show(&verdict, Findings(&verdict))? == Reader::Present;
            running.add(&verdict);
        }
        tokio::select! {
            () = tokio::time::sleep(POLL) => {}
            () = &mut interrupted => going = false,
        }
    }
    let summary = running.finish();
    if output.format == Format::Table {
        output.show(&summary, format_args!("\n{}", Totals(&summary)))?;
    }
    Ok(summary)
}
