//! `seamline watch`: makes a campaign of one command, with no file needed.
//!
//! [`Watch::prepare`] makes up the mesh, the catalog and the plan that `seamline run` would read from files.
//! [`Prepared::review`] then says what was seen, and what to try next.

mod advice;
mod coding_agents;
mod invocation;
mod review;
mod state;
mod state_rules;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use seamline_catalog::Catalog;
use seamline_catalog::document::{Document, Duration, Problems};
use seamline_core::json::Json;
use seamline_evidence::log::SourceName;
use seamline_evidence::mask::Masker;
use seamline_evidence::settings::Settings;
use seamline_recorder::config::{Agent, Config, Guard, Protocol};
use seamline_recorder::{Flaw, ValidatedConfig};
use seamline_replay::Replayer;

pub use self::advice::Step;
pub use self::invocation::Invocation;
use self::invocation::{quote, quote_or_name};
pub use self::review::{Review, Seen};
pub use self::state::Observed;
use crate::campaign::{Plan, WatchedCommand};
use crate::redirect::{DotenvFiles, Redirects};

/// The scenario of a command that is watched with none.
const SCENARIO: &str = "watch";

/// What to watch, and how. Paths start from the current folder.
pub struct Watch {
    /// The program and its arguments.
    pub command: Vec<OsString>,
    /// The systems of record to observe.
    pub observed: Observed,
    /// A mesh file whose relays and state take part.
    pub mesh: Option<PathBuf>,
    /// The catalog to judge by.
    pub catalog: Option<PathBuf>,
    /// A file of fault rules that are all injected.
    pub faults_file: Option<PathBuf>,
    /// A shell command to run before each episode, or a URL to post to.
    pub reset: Option<String>,
    /// How long each episode may take.
    pub timeout: Option<Duration>,
    /// The guard for each model relay. A contract that the mesh gives one stays, unless this has its own.
    pub guard: Guard,
    /// What the relays record and replay.
    pub replayer: Arc<Replayer>,
    /// The scenarios, repeats and faults to play. The rest of it is filled in.
    pub plan: Plan,
}

/// A watch that is ready to be played as a campaign, and reviewed afterwards.
pub struct Prepared {
    /// The episodes to play.
    pub plan: Plan,
    /// The catalog, as the run stores it.
    pub catalog: Json,
    /// The driver.
    pub command: WatchedCommand,
    /// What the user should know before the command starts.
    pub warnings: Vec<String>,
    words: Vec<OsString>,
    observed: Observed,
    files: DotenvFiles,
    judged_by: Arc<Catalog>,
    masker: Masker,
    has_reset: bool,
    has_state: bool,
    /// The names of the state that this process observes.
    states: Vec<String>,
    replayer: Arc<Replayer>,
    /// The tools are judged by what they changed when they were recorded.
    is_held_to_recording: bool,
}

/// Why a command cannot be watched.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file is at fault.
    #[error(transparent)]
    File(#[from] Problems),
    /// A flag is.
    #[error("{0}")]
    Flag(String),
    /// The current folder or standard input cannot be used.
    #[error("the command cannot be watched here: {0}")]
    Io(#[from] std::io::Error),
    /// The keys cannot be read or made.
    #[error(transparent)]
    Keys(#[from] seamline_recorder::Error),
}

impl Watch {
    /// Reads the files that are named, and sets up the rest. Nothing is started yet but the reading of piped input.
    pub fn prepare(self, settings: &Settings) -> Result<(Prepared, ValidatedConfig), Error> {
        let Some((name, args)) = self.command.split_first() else {
            return Err(Error::Flag("there is no command; put it after `--`".into()));
        };
        let here = std::env::current_dir()?;
        let files = DotenvFiles::around(&here, &self.command);
        let mut added = (Redirects::default(), Vec::new());
        let mut amend = |config: &mut Config| added = self.amend(config, &here, &files);
        let mut validated = match &self.mesh {
            Some(path) => ValidatedConfig::load(path, amend)?,
            None => {
                let mut config = Config::default();
                amend(&mut config);
                ValidatedConfig::new(config, &here, settings.clone())?
            }
        };
        validated.allows_set_up = true;
        validated.replayer = Some(self.replayer.clone());
        let catalog_file = validated.config.catalog.as_ref().map(|path| validated.base.join(path));
        let has_scenarios = !validated.catalog.scenarios.is_empty();
        let mut catalog = with_a_scenario(catalog_file.as_deref(), has_scenarios)?;
        let states: Vec<_> = validated.config.state.keys().map(ToString::to_string).collect();
        let recorded = self.replayer.state_rules().filter(|rules| catalog_file.is_none() && rules.states == states);
        let is_held_to_recording = recorded.is_some();
        if let Some(rules) = recorded {
            catalog = state_rules::with_tools(catalog, rules.tools);
        }
        if !has_scenarios {
            validated.catalog = Catalog::read(&Document::parse("the catalog", catalog.to_string())?)?.0.into();
        }

        let masker = validated.masker()?;
        let invocation = self.invocation(has_scenarios, &masker);
        let (redirects, added_sources) = added;
        let redirects = redirects.for_replay(&validated);
        let mut warnings = redirects.left_alone.clone();
        warnings.extend(coding_agents::bypass(&self.command, &invocation, &here).map(|step| step.to_string()));
        let mut command = WatchedCommand::new(name.clone(), args.to_vec(), redirects)?;
        let agent = validated.config.agent.clone().unwrap_or_default();
        command.records_task = self.mesh.is_some();
        command.needs_output = !self.plan.fault.is_empty();
        command.added_sources = added_sources;
        command.timeout = agent.timeout.map(|timeout| timeout.0);
        let plan = Plan {
            catalog: self.catalog.or(catalog_file).unwrap_or_default(),
            config: self.mesh.unwrap_or_default(),
            rules: self.faults_file.as_deref().map(ValidatedConfig::read_faults).transpose()?.unwrap_or_default(),
            watch: Some(invocation),
            ..self.plan
        };
        let prepared = Prepared {
            plan,
            catalog,
            command,
            warnings: warnings.iter().map(|warning| masker.text(warning).into_owned()).collect(),
            words: self.command,
            observed: self.observed,
            files,
            judged_by: validated.catalog.clone(),
            masker,
            has_reset: agent.reset.is_some(),
            has_state: !validated.config.state.is_empty() || !validated.config.peers.is_empty(),
            states,
            replayer: self.replayer,
            is_held_to_recording,
        };
        Ok((prepared, validated))
    }

    /// Lays the flags over `config`. Returns the redirects, and the names of the sources that it did not have.
    fn amend(&self, config: &mut Config, here: &Path, files: &DotenvFiles) -> (Redirects, Vec<SourceName>) {
        let names = |config: &Config| config.relays.keys().chain(config.state.keys()).cloned().collect::<Vec<_>>();
        let own = names(config);
        self.observed.add_to(config, here);
        let redirects = Redirects::to_all(config, files);
        for relay in config.relays.values_mut().filter(|relay| relay.protocol == Protocol::Model) {
            match &self.guard {
                Guard::With { contract } => relay.guard = Guard::With { contract: here.join(contract) },
                switch if !relay.guard.is_on() => relay.guard = switch.clone(),
                Guard::Switch(_) => {}
            }
        }
        if let Some(catalog) = &self.catalog {
            config.catalog = Some(here.join(catalog));
        }
        let Agent { start, reset, timeout, .. } = config.agent.take().unwrap_or_default();
        let given_reset = self.reset.as_ref().map(|reset| {
            let is_url = reset.starts_with("http://") || reset.starts_with("https://");
            // A mesh's commands run in the mesh file's folder.
            if is_url { reset.clone() } else { format!("cd {} || exit\n{reset}", quote(&here.to_string_lossy())) }
        });
        config.agent =
            Some(Agent { start, reset: given_reset.or(reset), timeout: self.timeout.or(timeout), ..Agent::default() });
        (redirects, names(config).into_iter().filter(|name| !own.contains(name)).collect())
    }

    fn invocation(&self, has_scenarios: bool, masker: &Masker) -> Invocation {
        let flag = |name: &str, value: Option<String>| {
            value.map(|value| format!(" {name} {}", quote_or_name(&value, masker))).unwrap_or_default()
        };
        let text = |path: &Option<PathBuf>| path.as_ref().map(|path| path.display().to_string());
        let mut flags: String = self.observed.flags().map(|(name, value)| flag(name, Some(value.clone()))).collect();
        flags += &flag("-c", text(&self.mesh));
        flags += &flag("--catalog", text(&self.catalog));
        flags += &flag("--reset", self.reset.clone());
        flags += &flag("--timeout", self.timeout.map(String::from));
        match &self.guard {
            Guard::Switch(false) => {}
            Guard::Switch(true) => flags += " --guard",
            Guard::With { contract } => flags += &flag("--guard --contract", Some(contract.display().to_string())),
        }
        let words: Vec<_> = self.command.iter().map(|word| quote_or_name(&word.to_string_lossy(), masker)).collect();
        Invocation {
            flags,
            faults_file: flag("--faults", text(&self.faults_file)),
            command: words.join(" "),
            has_scenarios,
        }
    }
}

impl Prepared {
    fn has_catalog(&self) -> bool {
        !self.plan.catalog.as_os_str().is_empty()
    }
}

/// The catalog in `file`, or an empty one, with a scenario that expects nothing unless it `has_scenarios`.
fn with_a_scenario(file: Option<&Path>, has_scenarios: bool) -> Result<Json, Problems> {
    let mut catalog = match file {
        Some(file) => Document::open(file)?.read()?,
        None => Json::object([]),
    };
    if !has_scenarios && let Json::Object(members) = &mut catalog {
        members.insert("scenarios".into(), Json::Array([Json::object([("id", SCENARIO.into())])].into()));
    }
    Ok(catalog)
}

impl From<Flaw> for Error {
    fn from(flaw: Flaw) -> Self {
        match flaw {
            // With no mesh file, the last part of a place such as `state/db/postgres` is a flag.
            Flaw::At(place, message) => {
                Self::Flag(format!("--{}: {message}", place.rsplit('/').next().unwrap_or(&place)))
            }
            Flaw::In(problems) => Self::File(problems),
        }
    }
}
