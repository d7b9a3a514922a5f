//! `seamline show`: lists the stored runs, or shows one run or one episode.

use std::path::Path;

use anyhow::Context;
use seamline::Exit;
use seamline::output::{Output, say};
use seamline_evidence::settings::Settings;
use seamline_judge::Verdict;
use seamline_runs::EpisodeReader;
use seamline_runs::analysis::{LoadedRun, Results, Summary};
use seamline_runs::archive::{Manifest, Run, RunStore};
use seamline_runs::report::{Cell, EpisodeLine, Findings, JudgementTable, ResultsTable, Table, Timeline};
use serde::Serialize;

/// List runs, or open one
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  seamline show\n  seamline show latest\n  seamline show latest refund-in-full")]
pub(super) struct Args {
    /// A run's id or its start, `latest`, `previous`, or the path of its folder
    run: Option<String>,
    /// An episode's id or its start, or a scenario for its worst episode
    episode: Option<String>,
    /// List every episode of the run, instead of a row a scenario
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    output: Output,
}

/// A run in the JSON list of runs.
#[derive(Serialize)]
struct Listed {
    #[serde(flatten)]
    manifest: Manifest,
    /// `None` while it has no verdicts.
    summary: Option<Summary>,
}

impl Args {
    pub(super) fn run(self, settings: &Settings) -> anyhow::Result<Exit> {
        let store = RunStore::new(Path::new(""), settings);
        let Some(name) = &self.run else { return self.list(&store) };
        let run = store.find(name)?;
        let LoadedRun { results, evidence, .. } = super::runs::sound(&run, settings)?;
        if let Some(name) = &self.episode {
            return self.episode(&run, &results, name, &evidence);
        }
        // A table of one row tells less than the episode's own steps.
        let steps = match &results.judgement.episodes[..] {
            [only] => format!("{}\n", Timeline(&evidence.episode(&only.id))),
            _ => String::new(),
        };
        if self.all || results.robustness.scenarios.is_empty() {
            self.output.show(&results, format_args!("{steps}{}", JudgementTable(&results.judgement)))?;
        } else {
            self.output.show(&results, format_args!("{steps}{}", ResultsTable(&results)))?;
        }
        Ok(Exit::passed_if(results.succeeded()))
    }

    fn list(&self, store: &RunStore) -> anyhow::Result<Exit> {
        let mut listed = Vec::new();
        let mut table = Table::new(["run", "passed", "rate", "catalog or command"]);
        for run in store.runs()? {
            let run = match run {
                Ok(run) => run,
                Err(error) => {
                    say(format_args!("warning: {error}"));
                    continue;
                }
            };
            let summary = run.results().ok().map(|results| results.judgement.summary);
            let (passed, rate) = match &summary {
                Some(summary) => (format!("{}/{}", summary.passed, summary.episodes), summary.rate_in_words()),
                None => ("-".to_owned(), "no verdicts".to_owned()),
            };
            let plan = run.manifest.plan.as_ref();
            let watched = plan.and_then(|plan| plan.get("watch")?.get("command")?.as_str());
            let played = watched.or_else(|| plan?.get("catalog")?.as_str()).unwrap_or("-");
            table.row([run.id(), &passed, &rate, played].map(Cell::new));
            listed.push(Listed { manifest: run.manifest, summary });
        }
        if listed.is_empty() {
            say("there is no run yet; make one with `seamline watch` or `seamline run`, or with `judge --save`");
        }
        self.output.show(
            &serde_json::json!({ "runs": listed }),
            if listed.is_empty() { String::new() } else { table.to_string() },
        )?;
        Ok(Exit::Passed)
    }

    fn episode(&self, run: &Run, results: &Results, name: &str, evidence: &EpisodeReader) -> anyhow::Result<Exit> {
        // `name` is an episode's id, or else a scenario, or else the start of an id.
        let verdicts = || results.judgement.episodes.iter();
        let worst = || {
            verdicts()
                .rev()
                .filter(|verdict| verdict.scenario.as_deref() == Some(name) || is_test_called(name, verdict))
                .max_by_key(|verdict| verdict.status)
        };
        let verdict = verdicts()
            .find(|verdict| verdict.id == name)
            .or_else(worst)
            .or_else(|| verdicts().find(|verdict| verdict.id.starts_with(name)));
        let verdict = verdict.with_context(|| {
            format!("run {0} has no episode or scenario `{name}`; `seamline show {0} --all` lists them", run.id())
        })?;
        let episode = evidence.episode(&verdict.id);
        let json = serde_json::json!({ "verdict": verdict, "episode": EpisodeLine::from(&episode) });
        self.output.show(&json, format_args!("{}\n{}", Timeline(&episode), Findings(verdict)))?;
        Ok(Exit::passed_if(verdict.passed))
    }
}

/// Whether `name` is the id that pytest gives this episode's test: its scenario, with the fault as the last parameter.
fn is_test_called(name: &str, verdict: &Verdict) -> bool {
    let (scenario, fault) = (verdict.scenario.as_deref().unwrap_or_default(), verdict.faults.first());
    let start = scenario.strip_suffix(']').map_or(format!("{scenario}["), |start| format!("{start}-"));
    name == format!("{start}{}]", fault.map_or("clean", String::as_str))
}
