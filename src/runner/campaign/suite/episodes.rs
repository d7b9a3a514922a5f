//! Begins and ends the episode of each test.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use seamline_catalog::{Catalog, FaultRule, document};
use seamline_core::record::{Ending, Origin};
use seamline_evidence::mask::Masker;
use seamline_judge::{Code, Judge};
use seamline_recorder::config::{Config, Protocol};
use seamline_recorder::{Handover, LANE_PREFIX, Roster};
use seamline_runs::EpisodeReader;
use tokio::sync::{OwnedMutexGuard, SetOnce};

use super::messages::{Begun, Closing, Ended, Judged, Lane, OwnOutcome, Settled, Test, Worker};
use super::scenarios::Scenarios;
use super::story;
use crate::campaign::driver::url_variable;
use crate::campaign::environment::Environment;
use crate::campaign::plan::{Trial, fault_called};
use crate::campaign::player::LONGEST_EPISODE;
use crate::campaign::{self, sweep};
use crate::redirect::{Redirects, inherited};
use crate::watch::Prepared;
use crate::{Conclusion, Console, EpisodeCoordinator, Error, FaultChoice, Request};

/// The tests of a suite, as the control API serves them.
pub(crate) struct Tests {
    coordinator: Arc<EpisodeCoordinator>,
    environment: Environment,
    config: Config,
    redirects: Redirects,
    is_offline: bool,
    /// Each test holds this from its reset until it is settled. It is `None` if tests share nothing, and may overlap.
    turn: Option<Arc<tokio::sync::Mutex<()>>>,
    closing: SetOnce<Closing>,
    pub(super) masker: Arc<Masker>,
    pub(super) scenarios: Mutex<Scenarios>,
    /// In the order in which they began.
    pub(super) begun: Mutex<Vec<BegunTest>>,
}

/// A test that has an episode.
pub(super) struct BegunTest {
    pub episode: String,
    pub trial: Trial,
    pub command: String,
    pub finds: Vec<Code>,
    /// The runner was told that it may pass.
    pub was_accepted: bool,
    pub own_outcome: Option<OwnOutcome>,
    open: Option<OpenTest>,
}

struct OpenTest {
    worker: String,
    _turn: Option<OwnedMutexGuard<()>>,
}

impl Tests {
    /// Starts the mesh's agent, if it has one.
    pub(super) async fn start(
        coordinator: Arc<EpisodeCoordinator>,
        mut environment: Environment,
        config: Config,
        watch: &Prepared,
        masker: Arc<Masker>,
        is_offline: bool,
    ) -> Result<Arc<Self>, campaign::Error> {
        let Roster { sources, urls, .. } = coordinator.roster().await?;
        environment.start(urls).await?;
        // An agent that the mesh starts has URLs that name no lane.
        let has_agent = config.agent.as_ref().is_some_and(|agent| agent.start.is_some());
        let takes_turns = has_agent || environment.resets() || sources.iter().any(|it| it.origin == Origin::State);
        let has_scenarios = watch.plan.watch.as_ref().is_some_and(|watch| watch.has_scenarios);
        Ok(Arc::new(Self {
            coordinator,
            environment,
            config,
            redirects: watch.command.redirects.clone(),
            is_offline,
            turn: takes_turns.then(Arc::default),
            closing: SetOnce::new(),
            masker,
            scenarios: Scenarios::of(&watch.catalog, has_scenarios).into(),
            begun: Mutex::default(),
        }))
    }

    /// Says how a worker's clients reach the relays.
    pub(crate) async fn join(&self, Worker { worker }: Worker) -> Result<Lane, Error> {
        let urls = self.coordinator.urls_for(&lane_of(&worker)?).await;
        let mut variables: BTreeMap<_, _> = self.redirects.variables(&urls).into_iter().collect();
        variables.extend(urls.iter().map(|(name, url)| (url_variable(name), url.clone())));
        let mut moves = BTreeMap::new();
        let mut model_variables = BTreeMap::new();
        for (name, relay) in self.config.relays.iter().filter(|(_, relay)| relay.protocol == Protocol::Model) {
            if let (Some(upstream), Some(url)) = (&relay.upstream, urls.get(name.as_str())) {
                moves.insert(upstream.trim_end_matches('/').to_owned(), url.trim_end_matches('/').to_owned());
            }
            let redirects = self.redirects.list.iter().filter(|redirect| redirect.relay == name.as_str());
            // If no model is asked, it does not matter where a client would have gone.
            let redirects = redirects.filter(|_| !self.is_offline);
            model_variables.extend(redirects.map(|redirect| (redirect.variable, inherited(redirect.variable))));
        }
        Ok(Lane { variables, model_variables, moves })
    }

    /// Waits for the test's turn, runs the reset, and begins its episode.
    pub(crate) async fn begin(&self, test: Test) -> Result<Begun, Error> {
        let lane = lane_of(&test.worker)?;
        let finds = test.finds.iter().map(|code| Code::try_from(code.clone()).map_err(refusal));
        let finds = finds.collect::<Result<_, _>>()?;
        let catalog = Arc::new(self.scenarios.lock().add(&test).map_err(refusal)?);
        let fault = test.fault.map(|choice| self.rule_for(choice, &catalog)).transpose()?;
        let task = catalog.scenarios.first().and_then(|scenario| scenario.task.clone().or(scenario.event.clone()));

        // An interrupted worker may have left its last test open.
        for (_, episode) in self.in_progress().into_iter().filter(|(worker, _)| *worker == test.worker) {
            self.abandon(&episode, "the test never ended").await;
        }
        let turn = match &self.turn {
            Some(turn) => Some(turn.clone().lock_owned().await),
            None => None,
        };
        self.coordinator.await_peers().await;
        self.environment.reset().await.map_err(refusal)?;
        let request = Request {
            faults: fault.iter().map(|rule| FaultChoice::Rule(rule.clone().into())).collect(),
            expires_in: Some(document::Duration(LONGEST_EPISODE)),
            lane: Some(lane.clone()),
            catalog: Some(catalog),
            ..Request::default()
        };
        let mut ticket = self.coordinator.begin(request).await?;
        let swept = fault.as_ref().map(sweep::Target::of);
        self.begun.lock().push(BegunTest {
            episode: ticket.id.clone(),
            trial: Trial {
                scenario: test.name,
                variant: None,
                faults: Vec::from_iter(fault),
                repeat: 1,
                seed: 0,
                swept,
            },
            command: test.command,
            finds,
            was_accepted: false,
            own_outcome: None,
            open: Some(OpenTest { worker: test.worker, _turn: turn }),
        });

        // A client that one test makes may be kept for the next.
        for url in ticket.urls.values_mut() {
            *url = url.replace(&ticket.id, &lane);
        }
        let mut variables: BTreeMap<_, _> = self.redirects.variables(&ticket.urls).into_iter().collect();
        variables.extend(ticket.urls.iter().map(|(name, url)| (url_variable(name), url.clone())));
        variables.insert("SEAMLINE_EPISODE".into(), ticket.id.clone());
        variables.insert(Handover::VARIABLE.into(), Handover::to_this_run(Some(&ticket.id)).to_string());
        variables.extend(ticket.token.clone().map(|token| ("SEAMLINE_TOKEN".into(), token)));
        Ok(Begun { ticket, variables, task })
    }

    /// Ends a test's episode, and judges it.
    pub(crate) async fn end(&self, Ended { id, ending, error }: Ended) -> Result<Judged, Error> {
        let finds = self.with_test(&id, |test| test.finds.clone())?;
        let console = (ending == Ending::Finished).then(Console::default);
        let catalog = self.coordinator.end(&id, Conclusion { ending, error, console }).await?;
        let episode = id.clone();
        let judge = move |evidence: &mut EpisodeReader| {
            let judge = Judge::new(&catalog);
            evidence.judge_one_and(&judge, &episode, |verdict, evidence| story::tell(verdict, &finds, &judge, evidence))
        };
        let judged = self.coordinator.with_evidence(judge).await??;
        self.with_test(&id, |test| test.was_accepted = judged.is_as_expected)?;
        Ok(judged)
    }

    /// Notes what the test's own code made of it, and ends its turn. Its fixtures have cleared up by now.
    pub(crate) async fn settle(&self, Settled { id, outcome }: Settled) -> Result<(), Error> {
        self.abandon(&id, "the test was not run").await;
        self.with_test(&id, |test| test.own_outcome = Some(outcome))
    }

    /// Has the suite come to its end.
    pub(crate) fn close(&self, closing: Closing) {
        let _ = self.closing.set(closing);
    }

    pub(super) async fn closed(&self) -> Closing {
        self.closing.wait().await.clone()
    }

    /// The worker and the episode of each test that is not settled.
    pub(super) fn in_progress(&self) -> Vec<(String, String)> {
        let begun = self.begun.lock();
        begun.iter().filter_map(|test| Some((test.open.as_ref()?.worker.clone(), test.episode.clone()))).collect()
    }

    /// Ends a test's turn, and its episode if that is still open. That goes on even if the caller is cancelled.
    pub(super) async fn abandon(&self, id: &str, why: &str) {
        let Ok(Some(open)) = self.with_test(id, |test| test.open.take()) else { return };
        let (coordinator, id, conclusion) = (self.coordinator.clone(), id.to_owned(), Conclusion::abandoned(why));
        let ending = tokio::spawn(async move {
            // If the end cannot be recorded, the episode is not evaluated all the same.
            let _ = coordinator.end(&id, conclusion).await;
            drop(open);
        });
        let _ = ending.await;
    }

    fn rule_for(&self, choice: FaultChoice, catalog: &Catalog) -> Result<FaultRule, Error> {
        let rule = match choice {
            FaultChoice::Listed(name) => fault_called(&name, &catalog.scenarios[0]).map_err(refusal)?,
            FaultChoice::Rule(rule) => *rule,
        };
        match self.config.why_cannot_fire(&rule) {
            Some(why) => Err(refusal(format_args!("the fault `{}` cannot fire: {why}", rule.id()))),
            None => Ok(rule),
        }
    }

    fn with_test<T>(&self, id: &str, job: impl FnOnce(&mut BegunTest) -> T) -> Result<T, Error> {
        match self.begun.lock().iter_mut().rfind(|test| test.episode == id) {
            Some(test) => Ok(job(test)),
            None => Err(seamline_recorder::Error::NoEpisode(id.to_owned()).into()),
        }
    }
}

/// The worker's name goes into URLs and names a file.
fn lane_of(worker: &str) -> Result<String, Error> {
    if worker.is_empty() || !worker.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        return Err(refusal("a worker's name has only letters and digits"));
    }
    Ok(format!("{LANE_PREFIX}{worker}"))
}

fn refusal(why: impl ToString) -> Error {
    Error::Request(why.to_string())
}
