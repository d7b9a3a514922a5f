//! `seamline suite`: a campaign whose episodes a test runner plays, one for each test.
//!
//! The mesh is set up as for `watch`. The runner's processes reach it over a control API of their own, and each has a
//! lane, so that its clients keep one URL from test to test. What they leave is one run, with a scenario for each test.

mod conclude;
mod episodes;
mod lifeline;
mod messages;
mod scenarios;
mod story;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use seamline_evidence::keys;
use seamline_recorder::ValidatedConfig;
use seamline_runs::archive::Run;

pub use self::conclude::Concluded;
pub(crate) use self::episodes::Tests;
use self::messages::Closing;
use super::Error;
use super::environment::{self, Environment};
pub use super::sweep::faults_on;
use crate::Mesh;
use crate::watch::Prepared;

/// The file that the runner's main process keeps locked while it lives.
const OWNER: &str = "owner";

/// One session of a test runner.
pub struct Suite<'a> {
    /// The mesh's redirects and catalog.
    pub watch: &'a Prepared,
    /// Where the evidence and the verdicts go.
    pub run: &'a mut Run,
    /// The folder in which each of the runner's processes keeps a file locked.
    pub folder: &'a Path,
}

/// The variables that a replay gives a client in place of a key, which it may need as soon as it is imported.
pub fn stand_ins(watch: &Prepared) -> BTreeMap<&'static str, &'static str> {
    watch.command.redirects.stand_ins()
}

impl Suite<'_> {
    /// Serves until the runner closes the suite or dies, or until `interrupted`. Then it stores the results.
    ///
    /// `announce` gets the URL and the token of the control API, once that listens.
    pub async fn serve(
        self,
        mut validated: ValidatedConfig,
        announce: impl FnOnce(&str, &str),
        interrupted: impl Future<Output = ()>,
    ) -> Result<Concluded, Error> {
        let Self { watch, run, folder } = self;
        let masker = Arc::new(validated.masker()?);
        validated.config.evidence = run.evidence();
        validated.runner = Some(run.id().to_owned());
        let config = validated.config.clone();
        let deferred = environment::attach(&mut validated, &watch.command.added_sources).await;
        let environment = Environment::new(&validated, watch.command.redirects.clone(), masker.clone())?;
        let is_offline = validated.replayer.as_ref().is_some_and(|replayer| replayer.is_offline(false));

        let mut mesh = Mesh::start(validated).await?;
        mesh.accept_wrappers();
        let served = async {
            environment::check_peers(&mesh, &deferred, &watch.plan.cassettes).await?;
            let tests =
                Tests::start(mesh.coordinator().clone(), environment, config, watch, masker, is_offline).await?;
            let token = hex::encode(keys::random::<32>());
            announce(&mesh.serve_suite(tests.clone(), token.clone()).await?, &token);
            let closing = tokio::select! {
                closing = tests.closed() => closing,
                () = lifeline::until_cut(folder, OWNER, &tests) => Closing::abandoned(),
                () = interrupted => Closing::abandoned(),
            };
            Ok::<_, Error>((tests, closing))
        };
        let served = served.await;
        let stopped = mesh.stop().await;
        let (tests, closing) = served?;
        let concluded = conclude::run(&tests, &closing, run)?;
        stopped?;
        Ok(concluded)
    }
}
