//! `seamline judge`, which is also the program `judge`: reads evidence, and gives a verdict on each episode.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};
use jiff::{Timestamp, ZonedDateTime};
use seamline_catalog::document::Document;
use seamline_core::json::Json;
use seamline_evidence::keys::PublicKey;
use seamline_evidence::log::Stream;
use seamline_evidence::settings::Settings;
use seamline_judge::episode::Period;
use seamline_judge::{Code, Judge};
use seamline_platform::signals::interruption;
use seamline_runs::EpisodeReader;
use seamline_runs::analysis::{Judgement, Results, RunningSummary, Summary, Traffic};
use seamline_runs::archive::{RunStore, Shard, ShardResult, ShardedJob};
use seamline_runs::report::{EpisodeLine, Explanation, Findings, JudgementTable, Timeline, Totals, TrafficTable};

use crate::location::Location;
use crate::moment::Moment;
use crate::output::{Format, Output, Reader, print_styled, say, written};
use crate::warnings::{read_catalog, warn_of_other_signers, warn_of_unshipped};
use crate::{Exit, flags};

/// How often `--follow` looks for new records.
const POLL: Duration = Duration::from_millis(200);

const EXAMPLES: &str = "Examples:
  seamline judge evidence --catalog catalog.yaml
  seamline judge evidence --since today --summary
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
    /// Judge only what happened from this time on: 1h, 2d, today, yesterday, 14:30, 2026-03-01 or RFC 3339
    #[arg(long, value_name = "TIME", conflicts_with_all = ["follow", "save", "shard"])]
    since: Option<Moment>,
    /// Judge only what happened before this time
    #[arg(long, value_name = "TIME", conflicts_with_all = ["follow", "save", "shard"])]
    until: Option<Moment>,
    /// Show what needs a look, and then the calls by tool. It exits with 1 if anything does
    #[arg(long, conflicts_with_all = ["follow", "save", "shard"])]
    summary: bool,
    /// Show the events and the findings of one episode
    #[arg(long, value_name = "ID", conflicts_with_all = ["follow", "save", "shard", "summary"])]
    episode: Option<String>,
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
        let location = self.location.clone().unwrap_or_default();
        let now = ZonedDateTime::now();
        let period = self.period(&now)?;
        let is_bounded = period.since.or(period.until).is_some();
        ensure!(!(self.follow && location.is_remote()), "--follow needs a folder; run it beside the sidecar");
        let folder = location.open(settings)?;
        let mut evidence = EpisodeReader::read(&folder, settings.mask_key()?, self.keys.clone())?;
        warn_of_unshipped(&location, &evidence);
        if self.keys.is_empty() {
            warn_of_other_signers(&evidence, settings.public_key()?);
        }
        let judge = Judge::new(&catalog);
        if self.summary {
            let period = Period { now: Some(now.timestamp()), ..period };
            let traffic =
                Traffic::of(&mut evidence, &judge, period, &|id, times| self.command_for(&location, id, times));
            let is_empty = traffic.episodes == 0 && traffic.incidents.is_empty();
            if self.output.format == Format::Json || !is_empty {
                self.output.show(&traffic, TrafficTable(&traffic, now.time_zone()))?;
            }
            if is_empty {
                say_empty(&location, is_bounded);
            }
            return Ok(Exit::passed_if(!is_empty && traffic.incidents.is_empty()));
        }
        if is_bounded || self.episode.is_some() {
            evidence.focus_on(period);
        }
        if let Some(id) = &self.episode {
            return show_episode(id, &judge, &evidence, self.output);
        }
        if let Some(shard) = self.shard {
            let written = self.catalog.as_deref().map(|path| Document::open(path)?.read::<Json>()).transpose()?;
            let whole = ShardedJob::of(&evidence, (&catalog, written.as_ref()), settings.mask_key()?, &self.keys);
            return judge_shard(shard, whole, &judge, &evidence, self.output);
        }

        let summary = if self.follow {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            runtime.block_on(follow(&judge, &mut evidence, self.output))?
        } else {
            let mut ids = evidence.ids();
            // Readings of the state are no episodes of a test, and must not count towards its pass rate.
            if catalog.scenarios.is_empty() && !self.save {
                ids.extend(evidence.ids_of_readings());
            }
            if self.save && !ids.is_empty() {
                let judgement = Judgement::new(evidence.verdicts(&judge, &ids)).against(&catalog);
                self.output.show(&judgement, JudgementTable(&judgement))?;
                save(&folder, &evidence, self.catalog.as_deref(), judgement.clone(), settings)?;
                judgement.summary
            } else {
                show_all(&ids, &judge, &evidence, self.output)?
            }
        };
        if summary.episodes == 0 {
            say_empty(&location, is_bounded);
        }
        Ok(Exit::passed_if(summary.all_passed()))
    }

    fn period(&self, now: &ZonedDateTime) -> anyhow::Result<Period> {
        let read = |moment: Option<Moment>, flag: &str| {
            let time = moment.map(|moment| moment.seen_from(now)).transpose();
            time.ok().with_context(|| format!("{flag} is out of range; give a time nearer to the present"))
        };
        let (since, until) = (read(self.since, "--since")?, read(self.until, "--until")?);
        if let Some((since, until)) = since.zip(until) {
            ensure!(
                since < until,
                "--since ({since:.0}) is not before --until ({until:.0}); give the earlier time first"
            );
        }
        Ok(Period { since, until, now: None })
    }

    /// The command that shows the episode `id` under the same catalog and keys, or the part of it between two `times`.
    fn command_for(&self, location: &Location, id: &str, times: Option<[Timestamp; 2]>) -> String {
        let mut words = vec!["seamline".to_owned(), "judge".to_owned(), location.to_string()];
        words.extend(self.catalog.iter().flat_map(|path| ["--catalog".to_owned(), path.display().to_string()]));
        words.extend(self.keys.iter().flat_map(|key| ["--key".to_owned(), key.to_string()]));
        if id.starts_with('-') {
            words.push(format!("--episode={id}"));
        } else {
            words.extend(["--episode".to_owned(), id.to_owned()]);
        }
        for (flag, time) in ["--since", "--until"].into_iter().zip(times.into_iter().flatten()) {
            words.extend([flag.to_owned(), time.strftime("%Y-%m-%dT%H:%MZ").to_string()]);
        }
        shlex::Quoter::new().allow_nul(true).join(words.iter().map(String::as_str)).unwrap_or_default()
    }
}

fn say_empty(location: &Location, is_bounded: bool) {
    if is_bounded {
        say(format_args!(
            "there is no episode to judge in {location} for that time; give an earlier --since or a later --until"
        ));
    } else {
        let remedy = "record some with `seamline proxy`, or add transcripts with `seamline import`";
        say(format_args!("there is no episode to judge in {location}; {remedy}"));
    }
}

/// Judges the episodes called `ids` and shows the result, without holding every verdict.
fn show_all(ids: &[&str], judge: &Judge<'_>, evidence: &EpisodeReader, output: Output) -> anyhow::Result<Summary> {
    if output.format == Format::Json {
        let (summary, result) = evidence.write_judgement(judge, ids, &mut std::io::stdout().lock());
        return written(result).map(|_| summary);
    }
    let judgement = evidence.abridged_judgement(judge, ids);
    if !ids.is_empty() {
        print_styled(JudgementTable(&judgement))?;
    }
    Ok(judgement.summary)
}

/// Shows the events of one episode, and its verdict.
fn show_episode(id: &str, judge: &Judge<'_>, evidence: &EpisodeReader, output: Output) -> anyhow::Result<Exit> {
    let is_known = evidence.ids().contains(&id) || evidence.ids_of_readings().contains(&id);
    ensure!(is_known, "there is no episode `{id}` there, or not at that time; without --episode, they are listed");
    let episode = evidence.episode_under(judge.catalog(), id);
    let verdict = judge.verdict(&episode);
    let json = serde_json::json!({ "verdict": verdict, "episode": EpisodeLine::from(&episode) });
    output.show(&json, format_args!("{}\n{}", Timeline(&episode), Findings(&verdict)))?;
    Ok(Exit::passed_if(verdict.passed))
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
