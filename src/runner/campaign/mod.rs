//! `seamline run`: plays a catalog's scenarios against an agent, under perturbations and faults.

mod annotate;
mod back_off;
mod calibration;
mod driver;
mod environment;

mod lock;
mod perturb;
mod plan;
mod player;
mod rejudge;
mod services;
mod session;
mod shrink;
mod stopping;
pub mod suite;
mod sweep;
mod watched;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use seamline_catalog::Catalog;
use seamline_core::record::Origin;
use seamline_evidence::log::ReadError;
use seamline_evidence::mask::Masker;
use seamline_judge::Judge;
use seamline_recorder::{Roster, ValidatedConfig};
use seamline_runs::analysis::{Judgement, Results, Robustness};
use seamline_runs::archive::Run;
use seamline_runs::{EpisodeReader, archive};
use tokio_util::sync::CancellationToken;

pub use self::annotate::{Annotated, Annotator};
pub use self::calibration::CalibrationSet;
pub(crate) use self::driver::read_reply;
use self::environment::Environment;
pub use self::lock::Lock;
pub use self::perturb::Perturbation;
use self::plan::Trial;
pub use self::plan::{Faults, Plan};
use self::player::Player;
pub(crate) use self::rejudge::command_for;
pub use self::rejudge::rejudge;
use self::session::Session;
pub use self::watched::WatchedCommand;
use crate::Mesh;
use crate::redirect::{DotenvFiles, Redirects};

/// One run of a plan, new or resumed.
pub struct Campaign<'a> {
    /// What to play.
    pub plan: &'a Plan,
    /// Where its evidence and verdicts go. What is finished there is not played again.
    pub run: &'a Run,
    /// How many episodes to play at once, where they share no state.
    pub jobs: usize,
    /// No episode begins after this.
    pub deadline: Option<Instant>,
    /// No more episodes than this begin.
    pub max_episodes: usize,
    /// Cancelling this abandons the episodes in play, and judges those that have finished.
    pub interrupt: CancellationToken,
    /// Called as each episode begins, and as it finishes.
    pub progress: &'a dyn Fn(Progress<'_>),
    /// The command that is run in place of the mesh file's agent.
    pub watched: Option<&'a WatchedCommand>,
}

/// How far a campaign has come.
#[derive(Clone, Copy)]
pub struct Progress<'a> {
    /// How many episodes have finished.
    pub done: usize,
    /// How many are planned so far.
    pub planned: usize,
    /// What the episode that now begins is played under. It is `None` when one has just finished.
    pub beginning: Option<&'a str>,
}

/// Why a campaign could not go on. Its finished episodes are kept.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The plan or the mesh file asks for what cannot be done.
    #[error("{0}")]
    Plan(String),
    /// The agent could not be started, reached or reset. The text has been masked.
    #[error("{0}")]
    Environment(String),
    /// Another run is using the environment.
    #[error("another run is using {0}; wait until it has finished")]
    Locked(String),
    /// The mesh failed.
    #[error(transparent)]
    Mesh(#[from] crate::Error),
    /// The run's folder could not be written.
    #[error(transparent)]
    Archive(#[from] archive::Error),
    /// Its evidence could not be read.
    #[error(transparent)]
    Evidence(#[from] ReadError),
}

/// What a campaign has played, before it is judged.
struct Played {
    /// The trials that finished, each with the id of its episode.
    trials: Vec<(Trial, String)>,
    /// For each episode that failed under several faults, the trial with the fewest that fails in the same way.
    shrunk: HashMap<String, Trial>,
    /// How many planned trials did not finish.
    unplayed: usize,
}

impl Campaign<'_> {
    /// Plays the plan against the agent of `validated`, and stores the results in the run.
    pub async fn play(&self, mut validated: ValidatedConfig) -> Result<Results, Error> {
        let catalog = validated.catalog.clone();
        let masker = Arc::new(validated.masker()?);
        let trials = self.plan.trials(&catalog)?;
        for rule in trials.iter().flat_map(|trial| &trial.faults) {
            if let Some(why) = validated.config.why_cannot_fire(rule) {
                return Err(Error::Plan(format!("the fault `{}` cannot fire: {why}", rule.id())));
            }
        }
        validated.config.evidence = self.run.evidence();
        validated.runner = Some(self.run.id().to_owned());
        let redirects = match self.watched {
            Some(watched) => watched.redirects.clone(),
            None => Redirects::to_models_of(&validated.config, &DotenvFiles::nearest(&validated.base))
                .for_replay(&validated),
        };
        let added_sources = self.watched.map_or(&[][..], |watched| &watched.added_sources);
        let deferred = environment::attach(&mut validated, added_sources).await;
        let environment = Environment::new(&validated, redirects, masker.clone())?;
        if self.watched.is_none() && !environment.driver.reaches_an_agent() {
            let remedy = "add `agent:` with `http`, `websocket`, `a2a` or `command`";
            return Err(Error::Plan(format!("the mesh file does not say how to reach the agent; {remedy}")));
        }

        let mesh = Mesh::start(validated).await?;
        mesh.accept_wrappers();
        let played = match environment::check_peers(&mesh, &deferred, &self.plan.cassettes).await {
            Ok(()) => self.play_trials(&mesh, environment, &catalog, &masker, trials).await,
            Err(error) => Err(error),
        };
        let stopped = mesh.stop().await;

        // Judging waits until every stream is closed. Only then is it known whether a relay that one episode did not
        // use had traffic in another.
        let results = self.judge(played?, &catalog, &masker)?;
        self.run.conclude(&results)?;
        stopped?;
        Ok(results)
    }

    /// Starts the agent, and plays `planned`. Then it plays what follows from those: a sweep, and shrinking.
    async fn play_trials(
        &self,
        mesh: &Mesh,
        mut environment: Environment,
        catalog: &Catalog,
        masker: &Masker,
        planned: Vec<Trial>,
    ) -> Result<Played, Error> {
        let Roster { sources, urls, .. } = mesh.coordinator().roster().await?;
        let shares_state = environment.resets() || sources.iter().any(|source| source.origin == Origin::State);
        self.interrupt.run_until_cancelled(environment.start(urls)).await.transpose()?;
        let jobs = if shares_state { 1 } else { self.jobs };
        if jobs < self.jobs {
            tracing::warn!("episodes share state or a reset, so they are played one at a time");
        }
        let player = Player {
            coordinator: mesh.coordinator(),
            environment: &environment,
            watched: self.watched,
            catalog,
            interrupt: &self.interrupt,
            is_alone: jobs == 1,
            last_ending: Default::default(),
            overruns: Default::default(),
        };
        let mut session = Session::resume(self, &player, masker.key().clone(), jobs).await?;

        let mut trials = match self.plan.certify {
            Some(test) => stopping::play(&mut session, planned, test).await?,
            None => session.play_all(planned).await?,
        };
        if self.plan.faults == Faults::Sweep {
            let swept = sweep::trials(&trials, self.plan, catalog, &session.evidence().await?);
            trials.extend(session.play_all(swept).await?);
        }
        let unplayed = session.planned - trials.len();
        // Shrinking would run a watched command more often than its user asked for.
        let shrunk = if self.watched.is_some() { HashMap::new() } else { shrink::all(&mut session, &trials).await? };
        Ok(Played { trials, shrunk, unplayed })
    }

    fn judge(&self, played: Played, catalog: &Catalog, masker: &Masker) -> Result<Results, Error> {
        let Played { trials, shrunk, unplayed } = played;
        let evidence = EpisodeReader::read(&self.run.evidence(), Some(masker.key().clone()), Vec::new())?;
        let judge = Judge::new(catalog);
        let episodes: Vec<_> = trials.iter().map(|(_, episode)| episode.as_str()).collect();
        let verdicts = evidence.verdicts(&judge, &episodes);

        let mut cells = Vec::new();
        let mut commands = Vec::new();
        for ((trial, _), verdict) in trials.iter().zip(&verdicts) {
            if let Some(cell) = sweep::cell(trial, verdict, &judge, &evidence) {
                cells.push(cell);
            }
            if !verdict.passed {
                let command = self.plan.command(shrunk.get(&verdict.id).unwrap_or(trial));
                let command = self.watched.map(|watched| watched.input_for(&command)).unwrap_or(command);
                commands.push((verdict.id.clone(), masker.text(&command).into_owned()));
            }
        }
        let certificate = match self.plan.certify {
            Some(test) if unplayed == 0 => Some(test.judge(&verdicts)),
            _ => None,
        };
        let robustness = Robustness::of(&verdicts);
        let mut judgement = Judgement::new(verdicts).against(catalog);
        let is_sweep = self.plan.faults == Faults::Sweep;
        if is_sweep && let Some(note) = sweep::left_out(&cells, robustness.scenarios.keys()) {
            judgement.summary.not_tested.insert(note);
        }
        Ok(Results {
            run: self.run.id().to_owned(),
            judgement,
            robustness,
            unswept: is_sweep && cells.is_empty(),
            sweep: cells,
            commands: commands.into_iter().collect(),
            unplayed,
            certificate,
        })
    }
}

impl From<seamline_recorder::Error> for Error {
    fn from(error: seamline_recorder::Error) -> Self {
        Self::Mesh(error.into())
    }
}
