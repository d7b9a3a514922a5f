//! `seamline run`: plays a catalog's scenarios against an agent, under perturbations and faults.

mod annotate;
mod driver;
mod environment;
mod exam;
mod lock;
mod perturb;
mod plan;
mod player;
mod rejudge;
mod services;
mod shrink;
mod stopping;
mod sweep;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use futures_util::{StreamExt, TryFutureExt, TryStreamExt, stream};
use seamline_catalog::Catalog;
use seamline_core::record::Origin;
use seamline_evidence::keys::MaskKey;
use seamline_evidence::log::ReadError;
use seamline_evidence::mask::Masker;
use seamline_judge::{Judge, Verdict};
use seamline_recorder::{Roster, ValidatedConfig};
use seamline_runs::analysis::{Judgement, Results, Robustness};
use seamline_runs::archive::Run;
use seamline_runs::{EpisodeReader, archive};
use tokio_util::sync::CancellationToken;

pub use self::annotate::{Annotated, Annotator};
use self::environment::Environment;
pub use self::exam::CalibrationSet;
pub use self::lock::Lock;
pub use self::perturb::Perturbation;
use self::plan::Trial;
pub use self::plan::{Faults, Plan};
use self::player::Player;
pub use self::rejudge::rejudge;
use crate::Mesh;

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
    /// Abandons the episodes in play, and judges those that have finished.
    pub interrupt: CancellationToken,
    /// Is told how many episodes have finished, of how many that are planned so far.
    pub progress: &'a dyn Fn(usize, usize),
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
    Mesh(#[from] seamline_recorder::Error),
    /// The run's folder could not be written.
    #[error(transparent)]
    Archive(#[from] archive::Error),
    /// Its evidence could not be read.
    #[error(transparent)]
    Evidence(#[from] ReadError),
}

/// A campaign under way.
struct Session<'a> {
    campaign: &'a Campaign<'a>,
    player: &'a Player<'a>,
    catalog: &'a Catalog,
    key: MaskKey,
    jobs: usize,
    /// The episode of each trial that has finished, by the trial's key.
    finished: HashMap<String, String>,
    planned: usize,
    begun: usize,
}

impl Campaign<'_> {
    /// Plays the plan against the agent of `blueprint`, and stores the results in the run.
    pub async fn play(&self, mut blueprint: ValidatedConfig) -> Result<Results, Error> {
        let (catalog, masker) = (blueprint.catalog.clone(), Arc::new(blueprint.masker()?));
        let first = self.plan.trials(&catalog)?;
        blueprint.config.evidence = self.run.evidence();
        blueprint.runner = Some(self.run.id().to_owned());
        let deferred = environment::attach(&mut blueprint).await;
        let environment = Environment::new(&blueprint, masker.clone())?;
        let mesh = Mesh::start(blueprint).await?;
        let played = environment::check_attached(&mesh, &deferred)
            .and_then(|()| self.direct(&mesh, environment, &catalog, &masker, first))
            .await;
        let stopped = mesh.stop().await;

        // Only now is every stream closed, and a relay that one episode did not need known to have had traffic.
        let Played { trials, shrunk, unplayed } = played?;
        let evidence = EpisodeReader::read(&self.run.evidence(), Some(masker.key().clone()), Vec::new())?;
        let judge = Judge::new(&catalog);
        let verdicts =
            evidence.verdicts(&judge, &trials.iter().map(|(_, episode)| episode.as_str()).collect::<Vec<_>>());
        let judged = || trials.iter().map(|(trial, _)| trial).zip(&verdicts);
        let sweep: Vec<_> =
            judged().filter_map(|(trial, verdict)| sweep::cell(trial, verdict, &judge, &evidence)).collect();
        let repeat = |(trial, verdict): (&Trial, &Verdict)| {
            let command = self.plan.command(shrunk.get(&verdict.id).unwrap_or(trial));
            (verdict.id.clone(), masker.text(&command).into_owned())
        };
        let commands = judged().filter(|(_, verdict)| !verdict.passed).map(repeat).collect();
        let certificate = self.plan.certify.map(|test| test.judge(&verdicts)).filter(|_| unplayed == 0);
        let robustness = Robustness::of(&verdicts);
        let mut judgement = Judgement::new(verdicts).against(&catalog);
        let unswept = self.plan.faults == Faults::Sweep && sweep.is_empty();
        if self.plan.faults == Faults::Sweep {
            judgement.summary.not_tested.extend(sweep::left_out(&sweep, robustness.scenarios.keys()));
        }
        let results = Results {
            run: self.run.id().to_owned(),
            judgement,
            robustness,
            sweep,
            commands,
            unplayed,
            unswept,
            certificate,
        };
        self.run.conclude(&results)?;
        stopped?;
        Ok(results)
    }

    async fn direct(
        &self,
        mesh: &Mesh,
        mut environment: Environment,
        catalog: &Catalog,
        masker: &Masker,
        first: Vec<Trial>,
    ) -> Result<Played, Error> {
        let Roster { sources, urls, .. } = mesh.coordinator().roster().await?;
        let shares_state = environment.resets() || sources.iter().any(|source| source.origin == Origin::State);
        self.interrupt.run_until_cancelled(environment.start(urls)).await.transpose()?;
        let (jobs, finished) = (if shares_state { 1 } else { self.jobs }, self.run.finished()?);
        if jobs < self.jobs {
            tracing::warn!("episodes share state or a reset, so they are played one at a time");
        }
        let (coordinator, interrupt, (last_ending, overruns)) =
            (mesh.coordinator(), &self.interrupt, Default::default());
        let player = Player {
            coordinator,
            environment: &environment,
            catalog,
            interrupt,
            is_alone: jobs == 1,
            last_ending,
            overruns,
        };
        let mut session = Session {
            campaign: self,
            player: &player,
            catalog,
            key: masker.key().clone(),
            jobs,
            finished,
            planned: 0,
            begun: 0,
        };

        let mut trials = match self.plan.certify {
            Some(test) => stopping::play(&mut session, first, test).await?,
            None => session.play_all(first).await?,
        };
        if self.plan.faults == Faults::Sweep {
            let swept = sweep::trials(&trials, self.plan, &session.evidence()?);
            trials.extend(session.play_all(swept).await?);
        }
        let unplayed = session.planned - trials.len();
        Ok(Played { shrunk: shrink::all(&mut session, &trials).await?, trials, unplayed })
    }
}

struct Played {
    /// Each with its episode.
    trials: Vec<(Trial, String)>,
    /// For an episode that failed under several faults, the least trial that fails alike.
    shrunk: HashMap<String, Trial>,
    unplayed: usize,
}

impl Session<'_> {
    /// Gives those of `trials` that have finished, now or before, with their episodes.
    async fn play_all(&mut self, trials: Vec<Trial>) -> Result<Vec<(Trial, String)>, Error> {
        let (Campaign { run, deadline, max_episodes, interrupt, progress, .. }, player) = (self.campaign, self.player);
        // A trial's name can hold personal data, so only its digest is stored.
        let key = |trial: &Trial| self.key.digest(trial.name().as_bytes());
        let due: Vec<_> = trials.iter().filter(|trial| !self.finished.contains_key(&key(trial))).collect();
        self.planned += trials.len();
        let mut done = self.planned - due.len();
        let may_begin =
            |_: &&Trial| !interrupt.is_cancelled() && deadline.is_none_or(|deadline| Instant::now() < deadline);
        let due = due.into_iter().take_while(may_begin).take(max_episodes - self.begun).inspect(|_| self.begun += 1);
        let play = async |trial| Ok::<_, Error>((key(trial), player.play(trial).await?));
        let mut episodes = stream::iter(due).map(play).buffer_unordered(self.jobs);
        while let Some((key, episode)) = episodes.try_next().await? {
            if let Some(episode) = episode {
                run.finish(&key, &episode)?;
                self.finished.insert(key, episode);
                done += 1;
                progress(done, self.planned);
            }
        }
        drop(episodes);
        Ok(trials
            .into_iter()
            .filter_map(|trial| self.finished.get(&key(&trial)).cloned().map(|episode| (trial, episode)))
            .collect())
    }

    fn evidence(&self) -> Result<EpisodeReader, ReadError> {
        EpisodeReader::read(&self.campaign.run.evidence(), Some(self.key.clone()), Vec::new())
    }
}
