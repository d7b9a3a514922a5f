//! `seamline watch`: runs any agent's command behind relays, and tells what it really did.

mod summary;

use std::cell::Cell;
use std::ffi::OsString;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use seamline::Exit;
use seamline::output::{say, say_styled};
use seamline_catalog::document::Duration;
use seamline_core::json::Json;
use seamline_evidence::settings::Settings;
use seamline_recorder::config::Guard;
use seamline_runner::OpenCassettes;
use seamline_runner::campaign::{Faults, Lock, Plan, Progress};
use seamline_runner::watch::{self, Watch};
use seamline_runs::analysis::Results;
use seamline_runs::archive::RunStore;

use self::summary::Summary;
use super::cassettes::{self, CassetteFlags};
use super::observed::ObservedFlags;
use super::progress::{clear_progress, show_episode};
use super::run::{Limits, with_exit_code};

const EXAMPLES: &str = "Examples:
  seamline watch -- python agent.py
  seamline watch --sqlite shop.db --faults sweep -- python agent.py
  seamline watch --sqlite shop.db --faults sweep --replay shop.cassette -- python agent.py
  seamline watch --guard -- python agent.py
  seamline watch --git . -- claude";

/// Run an agent's command as it is, and judge what it really did
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    #[command(flatten)]
    observed: ObservedFlags,
    /// A mesh file whose relays and state take part
    #[arg(short, long, value_name = "MESH")]
    config: Option<PathBuf>,
    /// Judge by this catalog. A scenario's task goes to the command's standard input, unless something is piped
    #[arg(long, value_name = "FILE")]
    catalog: Option<PathBuf>,
    /// Only this scenario of the catalog; `*` stands for any text. May be repeated
    #[arg(long, value_name = "ID")]
    scenario: Vec<String>,
    /// `sweep` runs the command again for each fault on each call. A file's fault rules are all injected at once
    #[arg(long, value_name = "sweep|FILE")]
    faults: Option<PathBuf>,
    /// In a sweep, ask the model from the start of each episode, and not only from its fault on
    #[arg(long)]
    no_fork: bool,
    /// Run the command under this fault, as KIND[:TOOL[:NTH]]. May be repeated
    #[arg(long, value_name = "FAULT")]
    fault: Vec<String>,
    /// Before each episode, run this shell command or post to this URL. Without it, nothing is restored
    #[arg(long, value_name = "COMMAND")]
    reset: Option<String>,
    /// Hold each of the model's final replies, and have a false one put right before the agent gets it
    #[arg(long)]
    guard: bool,
    /// With --guard, also uphold this contract's constraints, by its recovery strategies
    #[arg(long, value_name = "FILE", requires = "guard")]
    contract: Option<PathBuf>,
    /// How often to play each episode
    #[arg(long, value_name = "N", default_value = "1", value_parser = clap::value_parser!(u32).range(1..))]
    repeats: u32,
    /// How long an episode may take. Unless given, the first has no limit, and the others one that follows from it
    #[arg(long, value_name = "TIME")]
    timeout: Option<Duration>,
    /// For faults with a probability
    #[arg(long, value_name = "N", default_value = "0")]
    seed: u64,
    /// The agent's command and its arguments
    #[arg(value_name = "COMMAND", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
    #[command(flatten)]
    cassettes: CassetteFlags,
}

impl Args {
    pub(super) fn run(self, settings: &Settings) -> anyhow::Result<Exit> {
        let mesh = self.config.clone();
        let (watch, cassettes) = self.into_watch(settings)?;
        let (watch, validated) = watch.prepare(settings).map_err(|error| match error {
            watch::Error::File(problems) => anyhow::Error::from(problems),
            error => error.into(),
        })?;
        for warning in &validated.warnings {
            say(warning);
        }
        for warning in &watch.warnings {
            say(format_args!("warning: {warning}"));
        }
        watch.plan.check(&validated.catalog)?;
        let _lock = Lock::take(&validated, mesh.as_deref()).map_err(with_exit_code)?;
        let store = RunStore::new(Path::new(""), settings);
        store.hide_from_git()?;
        let plan = Json::parse(&serde_json::to_string(&watch.plan)?);
        let run = store.create(plan.as_ref(), Some(&watch.catalog), &validated.masker()?.mask_view())?;

        // The first episode's output is the command's own, and nothing is drawn over it.
        let has_drawn = Cell::new(false);
        let progress = |progress: Progress<'_>| {
            if !watch.command.is_yet_to_run() && progress.beginning.is_some() {
                if !has_drawn.replace(true) {
                    say("\n");
                }
                show_episode(progress);
            }
        };
        let (played, is_cut_short) =
            Limits::default().carry_out(&watch.plan, &run, validated, Some(&watch.command), &progress);
        if has_drawn.get() {
            clear_progress();
        }
        let kept = played.as_ref().map_or(Ok(()), |results| watch.keep_state_rules(&run, results));
        cassettes::finish(&cassettes, is_cut_short)?;
        kept?;
        if played.is_err() && run.finished()?.is_empty() {
            store.remove(&run)?;
        }
        let results = played?;
        let review = watch.review(&run, &results, std::io::stderr().is_terminal())?;
        let results = Results { commands: review.commands.clone(), ..results };
        say_styled(Summary { results: &results, review: &review });
        Ok(Exit::passed_if(results.succeeded()))
    }

    fn into_watch(self, settings: &Settings) -> anyhow::Result<(Watch, OpenCassettes)> {
        let (faults, faults_file) = match self.faults {
            None => (Faults::None, None),
            Some(value) => match &*value.to_string_lossy().to_lowercase() {
                "none" => (Faults::None, None),
                "all" => (Faults::All, None),
                "sweep" => (Faults::Sweep, None),
                _ if value.exists() => (Faults::None, Some(value)),
                _ => anyhow::bail!("--faults takes `sweep` or a file of rules, and there is no {}", value.display()),
            },
        };
        anyhow::ensure!(faults == Faults::None || self.fault.is_empty(), "give --fault or --faults, not both");
        let Self { scenario: scenarios, fault, repeats, seed, no_fork, .. } = self;
        let cassettes = self.cassettes.into();
        let plan = Plan { scenarios, repeats, faults, fault, seed, cassettes, no_fork, ..Plan::default() };
        let cassettes = plan.cassettes.open(settings, plan.forks(), 0)?;
        let watch = Watch {
            command: self.command,
            observed: self.observed.into(),
            mesh: self.config,
            catalog: self.catalog,
            faults_file,
            reset: self.reset,
            timeout: self.timeout,
            guard: Guard::new(self.guard, self.contract),
            replayer: cassettes.replayer.clone(),
            plan,
        };
        Ok((watch, cassettes))
    }
}
