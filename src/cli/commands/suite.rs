//! `seamline suite`: the sidecar that the pytest plugin starts. It answers in lines of JSON on standard output.

use std::fs;
use std::path::{Path, PathBuf};

use seamline::Exit;
use seamline::output::{print_line, say};
use seamline_core::json::Json;
use seamline_evidence::settings::Settings;
use seamline_platform::signals::interruption;
use seamline_recorder::config::Guard;
use seamline_runner::Cassettes;
use seamline_runner::campaign::suite::{self, Concluded, Suite};
use seamline_runner::campaign::{Lock, Plan};
use seamline_runner::watch::{self, Watch};
use seamline_runs::archive::RunStore;
use seamline_runs::report::{Harmless, ReplaySummary, SweepGrid, counted};
use serde_json::json;

use super::cassettes::CassetteFlags;
use super::observed::ObservedFlags;
use super::run::with_exit_code;
use super::serve::Workers;

/// Serve the tests of a pytest session. The plugin runs this
#[derive(clap::Args)]
#[command(hide = true, after_help = "Example:\n  seamline suite --list-faults-on refund")]
pub(super) struct Args {
    /// The folder in which the session's processes keep their locks
    #[arg(long, value_name = "DIR", required_unless_present_any = ["list_faults_on", "list_stand_ins"])]
    session_folder: Option<PathBuf>,
    /// Only print the ids of a sweep's faults on this tool, or on `model`. May be repeated
    #[arg(long, value_name = "TARGET")]
    list_faults_on: Vec<String>,
    /// Only print the variables that stand in for keys in a replay
    #[arg(long)]
    list_stand_ins: bool,
    #[command(flatten)]
    observed: ObservedFlags,
    /// A mesh file whose relays and state take part
    #[arg(short, long, value_name = "MESH")]
    config: Option<PathBuf>,
    /// The catalog that has the tools' rules, and the scenarios that tests name
    #[arg(long, value_name = "FILE")]
    catalog: Option<PathBuf>,
    /// Before each test, run this shell command or post to this URL
    #[arg(long, value_name = "COMMAND")]
    reset: Option<String>,
    /// Hold each of the model's final replies, and have a false one put right before the agent gets it
    #[arg(long)]
    guard: bool,
    /// With --guard, also uphold this contract's constraints
    #[arg(long, value_name = "FILE", requires = "guard")]
    contract: Option<PathBuf>,
    #[command(flatten)]
    workers: Workers,
    #[command(flatten)]
    cassettes: CassetteFlags,
}

impl Args {
    pub(super) fn run(self, settings: &Settings) -> anyhow::Result<Exit> {
        if !self.list_faults_on.is_empty() {
            print_line(&json!(suite::faults_on(&self.list_faults_on).map_err(anyhow::Error::msg)?).to_string())?;
            return Ok(Exit::Passed);
        }
        let plan = Plan { repeats: 1, cassettes: Cassettes::from(self.cassettes), ..Plan::default() };
        let cassettes = plan.cassettes.open_for_tests(settings)?;
        let watch = Watch {
            command: vec!["pytest".into()],
            observed: self.observed.into(),
            mesh: self.config.clone(),
            catalog: self.catalog,
            faults_file: None,
            reset: self.reset,
            timeout: None,
            guard: Guard::new(self.guard, self.contract),
            replayer: cassettes.replayer.clone(),
            plan,
        };
        let (watch, validated) = watch.prepare(settings).map_err(|error| match error {
            watch::Error::File(problems) => anyhow::Error::from(problems),
            error => error.into(),
        })?;
        let Some(folder) = self.session_folder.filter(|_| !self.list_stand_ins) else {
            print_line(&json!(suite::stand_ins(&watch)).to_string())?;
            return Ok(Exit::Passed);
        };
        for warning in &validated.warnings {
            say(warning);
        }
        for warning in &watch.warnings {
            say(format_args!("warning: {warning}"));
        }
        let _lock = Lock::take(&validated, self.config.as_deref()).map_err(with_exit_code)?;
        let store = RunStore::new(Path::new(""), settings);
        store.hide_from_git()?;
        let mut plan = serde_json::to_value(&watch.plan)?;
        plan["is_suite"] = true.into();
        let plan = Json::parse(&plan.to_string());
        let mut run = store.create(plan.as_ref(), None, &validated.masker()?.mask_view())?;

        let mut has_served = false;
        let served = self.workers.block_on(async {
            let announce = |url: &str, token: &str| {
                has_served = true;
                // If nobody reads this, nobody closes the suite either, and it ends with its owner.
                let _ = print_line(&json!({ "url": url, "token": token }).to_string());
            };
            let suite = Suite { watch: &watch, run: &mut run, folder: &folder };
            suite.serve(validated, announce, interruption()?).await.map_err(with_exit_code)
        });
        if !has_served {
            store.remove(&run)?;
            return served.map(|_| Exit::Failed);
        }
        let recorded = cassettes.finish(!served.as_ref().is_ok_and(|concluded| !concluded.is_cut_short));
        let concluded = served?;
        // The plugin names its cassette by one option, and says what to do with it by two others.
        let recorded = recorded?.map(|told| match told.split_once(" To go on:") {
            Some((what, _)) => format!("{what} What was recorded is beside it, with the ending `.partial`."),
            None => told,
        });
        let summary = summary(&concluded, recorded);
        let summary = anstream::adapter::strip_str(&summary).to_string();
        print_line(&json!({ "summary": summary, "holds": concluded.overturned.is_empty() }).to_string())?;
        if concluded.is_abandoned {
            remove_session_files(&folder);
        }
        Ok(Exit::passed_if(concluded.results.succeeded()))
    }
}

fn summary(Concluded { results, overturned, .. }: &Concluded, recorded: Option<String>) -> String {
    let mut parts = Vec::new();
    for story in overturned {
        parts.push(format!("A test that had passed fails on what was recorded after its end:\n{story}"));
    }
    if !results.sweep.is_empty() {
        parts.push(SweepGrid(&results.sweep).to_string());
    }
    parts.push(ReplaySummary(results).to_string());
    parts.extend(recorded);
    let totals = &results.judgement.summary;
    let mut closing = format!("{} of {} passed", totals.passed, counted(totals.episodes, "episode"));
    if results.unplayed > 0 {
        closing += &format!(", and {} did not run", counted(results.unplayed, "test"));
    }
    let run = Harmless(&results.run);
    parts.push(format!("{closing}. See them with `seamline show {run}` or `seamline report {run}`."));
    parts.iter().map(|part| part.trim_end()).filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}

/// Clears up for a session that was killed. Only a folder that the plugin has named is touched.
fn remove_session_files(folder: &Path) {
    if folder.file_name().is_some_and(|name| name.to_string_lossy().starts_with("seamline-pytest-")) {
        let _ = fs::remove_dir_all(folder);
    }
}
