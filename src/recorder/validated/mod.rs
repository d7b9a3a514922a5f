//! A configuration that has been checked, together with the content of the files that it names.
//!
//! Starting a sidecar from one can fail only on what the machine refuses, such as a port or the disk.

mod check;
mod files;
mod reach;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use seamline_catalog::contract::Contract;
use seamline_catalog::document::{Document, Problem, Problems};
use seamline_catalog::{Catalog, FaultRule};
use seamline_core::json::Json;
use seamline_evidence::log::SourceName;
use seamline_evidence::mask::{Masker, Rule, Rules};
use seamline_evidence::settings::Settings;
use seamline_proxies::identity::{Keys, Policy};
use seamline_replay::Replayer;

use self::files::Files;
use super::config::{self, Config};
use super::policy::Terms;

/// All that a mesh is started from.
pub struct ValidatedConfig {
    /// What the user wrote.
    pub config: Config,
    /// The folder that its paths start from.
    pub base: PathBuf,
    /// The environment, with the nearest `.env`.
    pub settings: Settings,
    /// What episodes are judged by. Empty unless one is named.
    pub catalog: Arc<Catalog>,
    /// What the catalog's author should know.
    pub warnings: Vec<Problem>,
    /// The name by which peers recognise this process after a restart. Without one, it gets a random name.
    pub runner: Option<String>,
    /// Each episode starts a program, which may create or seed its state before its first request through a relay.
    pub allows_set_up: bool,
    /// What its relays record and replay, if anything.
    pub replayer: Option<Arc<Replayer>>,
    mask_rules: Rules,
    /// What its relays enforce, if anything.
    pub(crate) terms: Option<Terms>,
    pub(crate) relays: BTreeMap<SourceName, RelayPlan>,
    pub(crate) control_tls: Option<Certificate>,
    /// The content of `identity.jwks` or `identity.key`.
    key_file: Option<String>,
    /// The files that it was made from.
    pub(crate) files: Vec<PathBuf>,
}

/// A relay's settings and files. While they stay equal, a reload leaves it running.
#[derive(Clone, PartialEq)]
pub(crate) struct RelayPlan {
    pub spec: config::Relay,
    pub tls: Option<Certificate>,
    pub upstream_ca: Option<String>,
    pub openapi: Option<seamline_proxies::rest::OpenApi>,
    pub contract: Option<GuardsContract>,
}

/// The contract that a guard upholds. Two are equal if their files say the same.
#[derive(Clone)]
pub(crate) struct GuardsContract {
    pub compiled: Arc<Contract>,
    written: Json,
}

/// A listener's certificate chain and private key, as PEM.
#[derive(Clone, PartialEq)]
pub(crate) struct Certificate {
    chain: String,
    key: String,
}

/// Why a configuration cannot be used.
#[derive(Debug)]
pub enum Flaw {
    /// A place in it, such as `relays/tools/upstream`, and what is wrong there.
    At(String, String),
    /// A file that it names is at fault.
    In(Problems),
}

impl ValidatedConfig {
    /// Reads the mesh file at `path`. `amend` lays flags over what it says.
    pub fn load(path: &Path, amend: impl FnOnce(&mut Config)) -> Result<Self, Problems> {
        let whole = |message: String| Problem::whole(&path.display().to_string(), message);
        let mut document = Document::open(path)?;
        let absolute = std::path::absolute(path).map_err(|error| whole(error.to_string()))?;
        let base = absolute.parent().unwrap_or(&absolute);
        let settings = Settings::load(base).map_err(|error| whole(error.to_string()))?;
        document.rewrite(|text| config::expand(text, &settings))?;
        let mut config = document.read()?;
        amend(&mut config);
        let mut validated = Self::new(config, base, settings).map_err(|flaw| match flaw {
            Flaw::At(place, message) => document.error(&place, message).into(),
            Flaw::In(problems) => problems,
        })?;
        validated.files.extend([base.join(".env"), absolute]);
        Ok(validated)
    }

    /// Checks `config`, whose paths start from `base`.
    pub fn new(config: Config, base: &Path, settings: Settings) -> Result<Self, Flaw> {
        check::all(&config, base)?;
        let mut files = Files::new(base);
        let mut relays = BTreeMap::new();
        for (name, spec) in &config.relays {
            relays.insert(name.clone(), files.relay(name, spec)?);
        }
        let control_tls =
            files.certificate("control", config.control.as_ref().and_then(|control| control.tls.as_ref()))?;
        let terms = files.terms(&config.enforce)?;
        let key_file = files.keys(&config.identity)?;
        let (catalog, warnings) = match &config.catalog {
            Some(path) => Catalog::read(&files.document(path)?)?,
            None => (Catalog::default(), Vec::new()),
        };
        let validated = Self {
            mask_rules: compile_mask_rules(&config.mask)?,
            config,
            base: base.to_owned(),
            settings,
            catalog: catalog.into(),
            warnings,
            runner: None,
            allows_set_up: false,
            replayer: None,
            terms,
            relays,
            control_tls,
            key_file,
            files: files.read,
        };
        check::keys(&validated)?;
        Ok(validated)
    }

    /// Adds the rules in a `--faults` file to those for all traffic.
    pub fn with_faults(mut self, path: &Path) -> Result<Self, Problems> {
        let rules = read_faults(path, |rules| self.config.fault_problem(rules))?;
        self.config.faults.extend(rules);
        self.files.push(self.base.join(path));
        Ok(self)
    }

    /// The rules in a `--faults` file.
    pub fn read_faults(path: &Path) -> Result<Vec<FaultRule>, Problems> {
        read_faults(path, |rules| FaultRule::problems(rules).into_iter().next())
    }

    /// The folder that evidence goes to.
    pub fn evidence(&self) -> PathBuf {
        self.base.join(&self.config.evidence)
    }

    /// How its evidence is masked. The keys are made now if there are none.
    pub fn masker(&self) -> Result<Masker, super::Error> {
        Ok(Masker::new(self.settings.writing_keys()?.0, self.mask_rules.clone()))
    }

    /// The same masker, except that it does not touch the fields at `paths`, such as `["result", "claims"]`.
    pub fn masker_keeping(&self, paths: &[&[&str]]) -> Result<Masker, super::Error> {
        Ok(Masker::new(self.settings.writing_keys()?.0, self.mask_rules.clone().keeping(paths)))
    }

    /// Leaves the relays and the state to the process that is serving them already, at the control API `url`.
    ///
    /// The sources in `kept` are not that process's, and stay.
    pub fn defer_to(&mut self, url: String, kept: &[SourceName]) {
        self.config.peers.push(url);
        self.relays.retain(|name, _| kept.contains(name));
        self.config.relays.retain(|name, _| kept.contains(name));
        self.config.state.retain(|name, _| kept.contains(name));
        self.config.faults.clear();
        self.config.control = None;
    }

    /// The certificate of the control API, if it is to serve HTTPS.
    pub fn control_tls(&self) -> Option<seamline_platform::tls::Tls> {
        self.control_tls.as_ref().map(Certificate::to_tls)
    }

    /// The keys that tokens are checked with, unless they are fetched or there are none.
    pub(crate) fn token_keys(&self) -> Option<Keys<'_>> {
        let identity = &self.config.identity;
        match self.key_file.as_deref().map(str::as_bytes) {
            Some(file) if identity.key.is_some() => Some(Keys::Pem(file)),
            Some(file) => Some(Keys::Jwks(file)),
            None => identity.secret.as_deref().map(|secret| Keys::Secret(secret.as_bytes())),
        }
    }

    /// What a token must satisfy besides its signature.
    pub(crate) fn token_rules(&self) -> Policy {
        let config::Identity { issuer, audience, algorithms, leeway, .. } = self.config.identity.clone();
        Policy { issuer, audience, algorithms, leeway: leeway.map_or(Policy::default().leeway, |leeway| leeway.0) }
    }
}

fn compile_mask_rules(mask: &config::Mask) -> Result<Rules, Flaw> {
    let mut rules = Vec::new();
    for (label, pattern) in &mask.rules {
        rules.push(Rule::new(label, pattern).map_err(|error| Flaw::at(format!("mask/rules/{label}"), error))?);
    }
    Rules::new(rules, &mask.keep).map_err(|error| Flaw::at("mask/keep", error))
}

impl PartialEq for GuardsContract {
    fn eq(&self, other: &Self) -> bool {
        self.written == other.written
    }
}

impl Certificate {
    pub(crate) fn to_tls(&self) -> seamline_platform::tls::Tls {
        seamline_platform::tls::Tls { certificates: self.chain.clone().into(), key: self.key.clone().into() }
    }
}

impl Flaw {
    fn at(place: impl Into<String>, message: impl ToString) -> Self {
        Self::At(place.into(), message.to_string())
    }
}

impl From<Problems> for Flaw {
    fn from(problems: Problems) -> Self {
        Self::In(problems)
    }
}

/// The rules in the file at `path`, unless `problem` finds the place of something wrong with them.
fn read_faults(
    path: &Path,
    problem: impl Fn(&[FaultRule]) -> Option<(String, &'static str)>,
) -> Result<Vec<FaultRule>, Problems> {
    let document = Document::open(path)?;
    // Commenting every rule out is how people switch faults off.
    let rules: Vec<FaultRule> = if document.read::<Json>()? == Json::Null { Vec::new() } else { document.read()? };
    if let Some((place, message)) = problem(&rules) {
        return Err(document.error(&place, message).into());
    }
    Ok(rules)
}
