//! `seamline run`: plays a catalog's scenarios against an agent, and stores the run.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::time::Instant;

use anyhow::{Context, bail, ensure};
use clap::ValueEnum;
use clap::builder::ArgPredicate;
use seamline::output::{Output, say};
use seamline::{Exit, Locked};
use seamline_catalog::document::{Document, Duration};
use seamline_core::json::Json;
use seamline_evidence::settings::Settings;
use seamline_platform::signals::interruption;
use seamline_recorder::ValidatedConfig;
use seamline_runner::campaign;
use seamline_runner::campaign::{Campaign, Faults, Lock, Perturbation, Plan, Progress, WatchedCommand};
use seamline_runs::analysis::Results;
use seamline_runs::analysis::sprt::Sprt;
use seamline_runs::archive::{Run, RunStore};
use seamline_runs::report::ResultsTable;
use tokio_util::sync::CancellationToken;

use super::cassettes::{self, CassetteFlags};
use super::progress::{clear_progress, show_progress};
use super::serve::Workers;
use crate::commands::choices::{FaultsFlag, PerturbationFlag, one_of};

const EXAMPLES: &str = "Examples:
  seamline run catalog.yaml --repeats 5 --perturbations all
  seamline run catalog.yaml --faults sweep --record sweep.cassette
  seamline run catalog.yaml --scenario refund-in-full --fault lose_reply:refund:1";

/// Play a catalog's scenarios against an agent, and judge them
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// The scenarios
    #[arg(value_name = "CATALOG", required_unless_present = "resume")]
    catalog_file: Option<PathBuf>,
    /// The mesh file, which says how to reach the agent
    #[arg(short, long, value_name = "FILE", default_value = "seamline.yaml")]
    config: PathBuf,
    /// Only this scenario; `*` stands for any text. May be repeated
    #[arg(long, value_name = "ID")]
    scenario: Vec<String>,
    /// Only scenarios with this tag. May be repeated
    #[arg(long, value_delimiter = ',')]
    tag: Vec<String>,
    /// How often to play each episode
    #[arg(long, value_name = "N", default_value = "1", value_parser = clap::value_parser!(u32).range(1..))]
    #[arg(default_value_if("certify", ArgPredicate::IsPresent, "200"))]
    repeats: u32,
    /// Stop after the repeat that shows the pass rate to be above P0, or below P1. --repeats is then the most, 200 unless given
    #[arg(long, value_name = "P0,P1[,ALPHA,BETA]")]
    certify: Option<Sprt>,
    /// Also play each scenario reworded: all, or some of typos, case, spacing, filler and paraphrase
    #[arg(long, value_name = "KINDS", value_parser = parse_perturbations)]
    perturbations: Option<BTreeSet<Perturbation>>,
    /// Also play each scenario under these faults, one an episode
    #[arg(long, value_parser = one_of::<FaultsFlag, Faults>(), ignore_case = true, default_value = "none")]
    faults: Faults,
    /// In a sweep, ask the model from the start of each episode, and not only from its fault on
    #[arg(long)]
    no_fork: bool,
    /// Play only with this perturbation
    #[arg(long, value_parser = one_of::<PerturbationFlag, Perturbation>(), ignore_case = true, value_name = "KIND", conflicts_with = "perturbations")]
    variant: Option<Perturbation>,
    /// Play only under this fault: its id, KIND[:TOOL[:NTH]], or for the model KIND[:FIRST[-LAST]]. If repeated, under all at once
    #[arg(long, value_name = "FAULT", conflicts_with = "faults")]
    fault: Vec<String>,
    /// For perturbations and for faults with a probability
    #[arg(long, value_name = "N", default_value = "0")]
    seed: u64,
    /// Go on with a run that was cut short, by its own plan
    #[arg(long, value_name = "RUN", num_args = 0..=1, default_missing_value = "latest")]
    resume: Option<String>,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    cassettes: CassetteFlags,
}

/// How a plan is carried out. None of it changes which episodes the plan has.
#[derive(clap::Parser)]
pub(super) struct Limits {
    /// Episodes to play at once, if the mesh has no state and no reset. The agent must pass on their URLs or headers
    #[arg(short, long, value_name = "N", default_value = "1")]
    jobs: NonZeroUsize,
    /// Begin no episode after this long, such as 20m
    #[arg(long, value_name = "TIME")]
    deadline: Option<Duration>,
    /// Begin no more than this many episodes
    #[arg(long, value_name = "N")]
    max_episodes: Option<usize>,
    /// Let listeners bind addresses that other hosts can reach
    #[arg(long)]
    allow_remote: bool,
    #[command(flatten)]
    workers: Workers,
}

impl Default for Limits {
    fn default() -> Self {
        clap::Parser::parse_from(["run"])
    }
}

impl Limits {
    /// Plays the campaign within these limits, and stops it on a signal. It also says whether that was cut short.
    pub(super) fn carry_out(
        &self,
        plan: &Plan,
        run: &Run,
        validated: ValidatedConfig,
        watched: Option<&WatchedCommand>,
        progress: &dyn Fn(Progress<'_>),
    ) -> (anyhow::Result<Results>, bool) {
        let was_interrupted = CancellationToken::new();
        let played = self.workers.block_on(async {
            let interrupt = was_interrupted.clone();
            let interrupted = interruption()?;
            let campaign = Campaign {
                plan,
                run,
                jobs: self.jobs.get(),
                deadline: self.deadline.map(|limit| Instant::now() + limit.0),
                max_episodes: self.max_episodes.unwrap_or(usize::MAX),
                interrupt: interrupt.clone(),
                progress,
                watched,
            };
            // The first signal lets the run stop in good order, so that it can be resumed. A second ends the process,
            // unless it is meant for a command that has the terminal.
            let is_in_front = watched.map(WatchedCommand::front_flag).unwrap_or_default();
            tokio::spawn(async move {
                interrupted.await;
                interrupt.cancel();
                while let Ok(again) = interruption() {
                    again.await;
                    if !is_in_front.load(Ordering::Relaxed) {
                        std::process::exit(130);
                    }
                }
            });
            campaign.play(validated).await.map_err(with_exit_code)
        });
        let is_cut_short =
            was_interrupted.is_cancelled() || !played.as_ref().is_ok_and(|results| results.unplayed == 0);
        (played, is_cut_short)
    }
}

impl Args {
    pub(super) fn run(self, settings: &Settings) -> anyhow::Result<Exit> {
        let store = RunStore::new(Path::new(""), settings);
        let resumed = self.resume.as_deref().map(|name| store.find(name)).transpose()?;
        let plan = match &resumed {
            Some(run) => unmasked_plan_of(run, settings)?,
            None => Plan {
                catalog: self.catalog_file.unwrap_or_default(),
                config: self.config,
                scenarios: self.scenario,
                tags: self.tag,
                repeats: self.repeats,
                perturbations: self.perturbations.unwrap_or_default().into_iter().collect(),
                faults: self.faults,
                variant: self.variant,
                fault: self.fault,
                seed: self.seed,
                certify: self.certify,
                cassettes: self.cassettes.into(),
                no_fork: self.no_fork,
                ..Plan::default()
            },
        };
        if let Some(watch) = &plan.watch {
            bail!("a watched run cannot be resumed; start again from `{}`", watch.with(""));
        }
        // Starting the sources of a finished run would add streams to it, and so change its digest.
        let is_finished = |run: &Run| run.results().is_ok_and(|found| found.unplayed == 0 && !found.unswept);
        let results = match resumed {
            Some(run) if is_finished(&run) => super::runs::sound(&run, settings)?.results,
            _ => play(&plan, resumed, &store, &self.limits, |_| {})?,
        };
        self.output.show(&results, ResultsTable(&results))?;
        Ok(Exit::passed_if(results.succeeded()))
    }
}

/// Plays `plan` as a new run, or as the rest of `resumed`. `amend` changes what the mesh file says.
pub(super) fn play(
    plan: &Plan,
    resumed: Option<Run>,
    store: &RunStore,
    limits: &Limits,
    amend: impl FnOnce(&mut seamline_recorder::config::Config),
) -> anyhow::Result<Results> {
    let catalog: Json = Document::open(&plan.catalog)?.read()?;
    let catalog_path = std::path::absolute(&plan.catalog)?;
    ensure!(
        plan.config.exists(),
        "there is no {}, which says how to reach the agent and its tools; `seamline demo` leaves one to start from",
        plan.config.display()
    );
    let mut validated = ValidatedConfig::load(&plan.config, |config| {
        config.catalog = Some(catalog_path);
        config.allow_remote |= limits.allow_remote;
        amend(config);
    })?;
    for warning in &validated.warnings {
        say(warning);
    }
    plan.check(&validated.catalog)?;
    let _lock = Lock::take(&validated, Some(&plan.config)).map_err(with_exit_code)?;
    let mask_view = validated.masker()?.mask_view();
    let is_new = resumed.is_none();
    let finished = resumed.as_ref().map(Run::finished).transpose()?.unwrap_or_default().len();
    let cassettes = plan.cassettes.open(&validated.settings, plan.forks(), finished)?;
    validated.replayer = Some(cassettes.replayer.clone());
    let run = match resumed {
        Some(run) => {
            let is_same = run.manifest.catalog_digest == mask_view.digest(&catalog);
            ensure!(
                is_same,
                "{} or the mask key has changed since run {} began; start a new run",
                plan.catalog.display(),
                run.id()
            );
            let busy = Locked(format!("run {} is in progress; wait for it to end", run.id()));
            run.hold()?.ok_or(busy)?
        }
        None => store.create(Json::parse(&serde_json::to_string(plan)?).as_ref(), Some(&catalog), &mask_view)?,
    };

    let progress = |progress: Progress<'_>| show_progress(progress.done, progress.planned);
    let (played, is_cut_short) = limits.carry_out(plan, &run, validated, None, &progress);
    clear_progress();
    cassettes::finish(&cassettes, is_cut_short)?;
    if played.is_err() {
        match run.finished()?.len() {
            0 if is_new => store.remove(&run)?,
            kept => {
                say(format_args!("{kept} finished episodes are kept; go on with `seamline run --resume {}`", run.id()))
            }
        }
    }
    played
}

/// The plan as it was given. Without the run's mask key it stays masked, which is enough to show a finished run.
pub(super) fn unmasked_plan_of(run: &Run, settings: &Settings) -> anyhow::Result<Plan> {
    let Some(encrypted) = &run.manifest.encrypted_plan else { return plan_of(run) };
    match settings.mask_key()?.and_then(|key| key.decrypt(encrypted)) {
        Some(plan) => Ok(serde_json::from_str(&plan)?),
        None => {
            say(format_args!("warning: run {} was begun with another mask key, so its plan stays masked", run.id()));
            plan_of(run)
        }
    }
}

/// The plan as it is stored, which is masked.
pub(super) fn plan_of(run: &Run) -> anyhow::Result<Plan> {
    let plan = run
        .manifest
        .plan
        .as_ref()
        .with_context(|| format!("run {} judged recorded evidence, so it has nothing to play", run.id()))?;
    Ok(serde_json::from_str(&plan.to_string())?)
}

/// Marks the errors that mean "another run has the environment", so that they end the command with [`Exit::Locked`].
pub(super) fn with_exit_code(error: campaign::Error) -> anyhow::Error {
    match error {
        campaign::Error::Locked(_) | campaign::Error::Mesh(seamline_runner::Error::PeerBusy(_)) => {
            Locked(error.to_string()).into()
        }
        error => error.into(),
    }
}

fn parse_perturbations(list: &str) -> Result<BTreeSet<Perturbation>, &'static str> {
    let one = |name: &str| {
        PerturbationFlag::from_str(name.trim(), true)
            .map(Perturbation::from)
            .map_err(|_| "write all, or some of typos,case,spacing,filler,paraphrase")
    };
    match &*list.to_lowercase() {
        "all" => Ok(PerturbationFlag::value_variants().iter().map(|&flag| flag.into()).collect()),
        "none" => Ok([].into()),
        list => list.split(',').map(one).collect(),
    }
}
