//! `seamline trace`: exports and verifies signed TRACE records.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail, ensure};
use jiff::Timestamp;
use seamline::Exit;
use seamline::output::{Output, print_line, save, say};
use seamline_catalog::document::{Document, Problem, Problems};
use seamline_checks::Recording;
use seamline_checks::report::{TraceBadge, TracePage};
use seamline_checks::trace::{Binding, Claims, Verifier, sha256};
use seamline_evidence::keys::PublicKey;
use seamline_evidence::log::Stream;
use seamline_evidence::settings::Settings;
use seamline_evidence::text_file::read_text;
use seamline_judge::Code;
use seamline_runs::report::CheckTable;
use serde_json::Value;

use super::check::{context, to_anyhow};

/// The largest record, in bytes.
const MAX_BYTES: u64 = 1 << 20;

/// Export and verify signed TRACE records
#[derive(clap::Args)]
pub(super) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Print a signed Level 0 record of one episode
    #[command(after_help = "Example:\n  seamline trace export evidence --episode e1 > record.json")]
    Export(Export),
    /// Hold a record to one level
    #[command(after_help = "Example:\n  seamline trace verify record.json --against evidence")]
    Verify {
        #[command(flatten)]
        record: Record,
        /// The level. Each includes those below
        #[arg(long, default_value = "0", value_parser = clap::value_parser!(u8).range(..=2))]
        level: u8,
    },
    /// Find the highest level that a record passes
    #[command(after_help = "Example:\n  seamline trace report record.json --html trust.html")]
    Report {
        #[command(flatten)]
        record: Record,
        /// The highest level to try
        #[arg(long, value_name = "LEVEL", default_value = "2", value_parser = clap::value_parser!(u8).range(..=2))]
        max_level: u8,
        /// Exit 1 unless it passes this level
        #[arg(long, value_name = "LEVEL", default_value = "0", value_parser = clap::value_parser!(u8).range(..=2))]
        fail_under: u8,
        /// Write the report here as JSON
        #[arg(long, value_name = "FILE")]
        json: Option<PathBuf>,
        /// Write it here as a page
        #[arg(long, value_name = "FILE")]
        html: Option<PathBuf>,
        /// Write an SVG badge here
        #[arg(long, value_name = "FILE")]
        badge: Option<PathBuf>,
    },
}

#[derive(clap::Args)]
struct Export {
    /// An evidence folder, or a run
    #[arg(value_name = "DIR")]
    input: PathBuf,
    /// The episode. It may be left out if there is only one
    #[arg(long, value_name = "ID")]
    episode: Option<String>,
    /// The agent, as a SPIFFE id or a DID
    #[arg(long, value_name = "URI", default_value = "spiffe://seamline.invalid/agent")]
    subject: String,
    /// The agent's model, which the recorder takes on trust
    #[arg(long, value_name = "PROVIDER/ID", default_value = "unknown/unknown")]
    model: String,
    /// The most sensitive class of data that the agent handled
    #[arg(long, value_name = "CLASS", default_value = "unknown")]
    data_class: String,
    /// What the agent was meant to keep to. By default a run's catalog, or else nothing
    #[arg(long, value_name = "FILE")]
    bundle: Option<PathBuf>,
    /// A verifier's challenge
    #[arg(long)]
    nonce: Option<String>,
    /// Also vouch for streams that this public key signed. May be repeated
    #[arg(long = "key", value_name = "HEX", value_delimiter = ',')]
    keys: Vec<PublicKey>,
}

/// The flags that `verify` and `report` share: the record, and what to hold it against.
#[derive(clap::Args)]
struct Record {
    /// The record, as JSON
    file: PathBuf,
    /// The challenge that it must answer
    #[arg(long, alias = "expected-nonce")]
    nonce: Option<String>,
    /// The oldest that it may be
    #[arg(long, value_name = "SECONDS", default_value = "86400")]
    max_age: u32,
    /// Demand that it is signed with this public key. May be repeated
    #[arg(long = "key", value_name = "HEX", value_delimiter = ',')]
    keys: Vec<PublicKey>,
    /// The evidence or run that its digests must be those of
    #[arg(long, value_name = "DIR")]
    against: Option<PathBuf>,
    /// A folder whose resolutions.json gives the file for each policy_uri
    #[arg(long, value_name = "DIR")]
    policy_dir: Option<PathBuf>,
    /// The proof that it is in a transparency log
    #[arg(long, value_name = "FILE")]
    receipt: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
}

impl Args {
    pub(super) fn run(self, settings: &Settings) -> anyhow::Result<Exit> {
        match self.command {
            Command::Export(export) => export.run(settings),
            Command::Verify { record, level } => {
                let (value, verifier) = record.open(settings)?;
                let assessment = verifier.assess(&value, level);
                record.output.show(&assessment, CheckTable(&assessment))?;
                Ok(Exit::passed_if(assessment.passed))
            }
            Command::Report { record, max_level, fail_under, json, html, badge } => {
                ensure!(fail_under <= max_level, "no record could pass, as --fail-under is above --max-level");
                let (value, verifier) = record.open(settings)?;
                let report = verifier.report(&value, max_level);
                let texts = [
                    serde_json::to_string_pretty(&report)? + "\n",
                    TracePage(&report).to_string(),
                    TraceBadge(&report).to_string(),
                ];
                for (file, text) in [json, html, badge].into_iter().zip(texts) {
                    if let Some(file) = file {
                        save(&file, &text)?;
                    }
                }
                record.output.show(&report, CheckTable(&report))?;
                let is_enough = report.highest_level_passed >= Some(fail_under);
                if !is_enough {
                    say(format_args!("the record is under Level {fail_under}"));
                }
                Ok(Exit::passed_if(is_enough))
            }
        }
    }
}

impl Export {
    fn run(self, settings: &Settings) -> anyhow::Result<Exit> {
        let (_, key) = settings.writing_keys()?;
        let recording = Recording::open(&self.input, [self.keys, vec![key.public()]].concat(), context(settings))
            .map_err(to_anyhow)?;
        let id = match (self.episode, &recording.ids[..]) {
            (Some(id), _) => id,
            (None, [only]) => only.clone(),
            (None, all) => bail!("there are {} episodes; name one with --episode", all.len()),
        };
        let (provider, model) = self.model.split_once('/').context("write --model as PROVIDER/ID")?;
        let read = |path: PathBuf| fs::read(&path).with_context(|| format!("cannot read {}", path.display()));
        let bundle = self.bundle.or_else(|| recording.run.as_ref()?.catalog()).map(read).transpose()?;
        let claims = Claims {
            subject: self.subject,
            model: (provider.to_owned(), model.to_owned()),
            data_class: self.data_class,
            policy: sha256(&bundle.unwrap_or_default()),
            build: sha256(&read(std::env::current_exe()?)?),
            nonce: self.nonce,
            issued: Timestamp::now().as_second(),
        };
        let record = binding(&recording, &id)?
            .sign(&claims, &key)
            .map_err(|flaws| anyhow!("the record would be invalid: {flaws}"))?;
        if record.get("tool_transcript").is_none() {
            say("warning: the evidence may lack some calls, so the record has no tool_transcript");
        }
        print_line(&serde_json::to_string_pretty(&record)?)?;
        Ok(Exit::Passed)
    }
}

impl Record {
    fn open(&self, settings: &Settings) -> anyhow::Result<(Value, Verifier)> {
        let refuse = |message| Problems::from(Problem::whole(&self.file.display().to_string(), message));
        let text = read_text(&self.file, MAX_BYTES).map_err(refuse)?;
        let record: Value = serde_json::from_str(&text)
            .map_err(|error| refuse(format!("it is not JSON ({error}); give the record, not a JWT")))?;
        if !record.is_object() || record.get("cmcp_version").is_some() {
            return Err(refuse("it is not a bare TRACE record; give one JSON object, with no envelope".into()).into());
        }
        let bound = |recording| match Binding::episode_in(&record) {
            Some(id) => binding(&recording, id).map_err(|error| error.to_string()),
            None => Err("it names no episode of Seamline's".to_owned()),
        };
        let verifier = Verifier {
            now: Timestamp::now().as_second(),
            max_age: self.max_age.into(),
            nonce: self.nonce.clone(),
            trusted: self.keys.clone(),
            own: settings.public_key()?,
            policy: self
                .policy_dir
                .as_deref()
                .map(|folder| resolve_policy(folder, &record["policy"]["policy_uri"]))
                .transpose()?,
            receipt: self.receipt.as_deref().map(|path| Document::open(path)?.read()).transpose()?,
            binding: self
                .against
                .as_deref()
                .map(|name| Recording::open(name, Vec::new(), context(settings)).map_err(to_anyhow))
                .transpose()?
                .map(bound),
            repeats_a_key: seamline_core::json::repeats_a_key(&text),
        };
        Ok((record, verifier))
    }
}

/// What ties a record to the episode `id`. Evidence that was tampered with is refused.
fn binding(recording: &Recording<'_>, id: &str) -> anyhow::Result<Binding> {
    let episode = recording.evidence().episode(id);
    if episode.sources.is_empty() {
        return Err(recording.no_such_episode(id).into());
    }
    if let Some(gap) = episode.gaps.iter().find(|gap| gap.code == Code::Tampered) {
        bail!("the evidence cannot be vouched for: {}; see `seamline log verify`", gap.reason);
    }
    Ok(Binding::of(&episode, &Stream::all_in(&recording.folder)?)?)
}

/// Reads the policy that `uri` stands for from `folder`. Nothing is fetched.
///
/// The outer error means that `resolutions.json` is unusable. The inner one says why this policy could not be read,
/// which is a finding about the record.
fn resolve_policy(folder: &Path, uri: &Value) -> Result<Result<Vec<u8>, String>, Problems> {
    let files: BTreeMap<String, PathBuf> = Document::open(&folder.join("resolutions.json"))?.read()?;
    let file = uri
        .as_str()
        .and_then(|uri| files.get(uri))
        .ok_or_else(|| "resolutions.json has no file for policy_uri".to_owned());
    Ok(file.and_then(|file| fs::read(folder.join(file)).map_err(|error| format!("{}: {error}", file.display()))))
}
