//! `seamline annotate`: has a model read what each reply claims, and stores that beside the evidence.

mod run;

use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use seamline::Exit;
use seamline::output::{Output, say};
use seamline_evidence::log::StreamStatus;
use seamline_evidence::settings::Settings;
use seamline_platform::signals::interruption;
use seamline_recorder::ValidatedConfig;
use seamline_runner::GraderClient;
use seamline_runner::campaign::Annotator;
use seamline_runs::EpisodeReader;
use seamline_runs::analysis::Readings;
use seamline_runs::archive::{Run, RunStore};
use seamline_runs::report::ReadingsTable;
use tokio_util::sync::CancellationToken;

use self::run::HeldRun;
use super::progress::{clear_progress, show_progress};

const EXAMPLES: &str = "Examples:
  seamline annotate evidence
  seamline annotate latest -c seamline.yaml";

/// Have the mesh's grader read what each reply claims, for the judge to check
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// An evidence folder, or a run: its id or the start of one, `latest`, `previous`, or the path of its folder
    #[arg(value_name = "DIR|RUN")]
    target: String,
    /// The mesh file, whose `grader` is the model
    #[arg(short, long, value_name = "FILE", default_value = "seamline.yaml")]
    config: PathBuf,
    /// The catalog that the run was judged by, if masking changed the run's own copy and the original has moved
    #[arg(long, value_name = "FILE")]
    catalog: Option<PathBuf>,
    /// Ask again about the replies for which this model gave an unusable answer
    #[arg(long)]
    retry_unusable: bool,
    #[command(flatten)]
    output: Output,
}

impl Args {
    pub(super) fn run(self, settings: &Settings) -> anyhow::Result<Exit> {
        let validated = load_mesh_with_grader(&self.config)?;
        let readings = match self.find_run(settings)? {
            Some(run) => self.annotate_run(run, &validated)?,
            None => self.annotate_folder(&validated)?,
        };
        self.output.show(&readings, ReadingsTable(&readings))?;
        if let Some(error) = &readings.error {
            bail!("{error}. The answers so far are kept, and the same command asks about the rest");
        }
        if readings.replies.is_empty() {
            say(format_args!("there is no reply to read in {}; a relay alone records none", self.target));
        } else if readings.unusable > 0 {
            say("the judge ignores an unusable answer; ask again with --retry-unusable, or use a stronger model");
        }
        Ok(Exit::passed_if(readings.are_complete()))
    }

    /// The run that the target names, or `None` if the target is an evidence folder.
    fn find_run(&self, settings: &Settings) -> anyhow::Result<Option<Run>> {
        let path = Path::new(&self.target);
        if Run::is_in(path) {
            return Ok(Some(Run::open(path)?));
        }
        if path.is_dir() {
            return Ok(None);
        }
        if self.target.contains("://") {
            bail!("annotations are written beside the evidence, so give a folder on this machine");
        }
        let run = RunStore::new(Path::new(""), settings).find(&self.target);
        Ok(Some(run.with_context(|| format!("`{}` is no folder", self.target))?))
    }

    fn annotate_folder(&self, validated: &ValidatedConfig) -> anyhow::Result<Readings> {
        let folder = Path::new(&self.target);
        let evidence = EpisodeReader::read(folder, None, Vec::new())?;
        if let Some(changed) = evidence.integrity().find(|stream| stream.status == StreamStatus::Tampered) {
            bail!("stream {} was changed after it was written; see `seamline log verify`", changed.stream);
        }
        if let Some(run_folder) = folder.parent().filter(|parent| Run::is_in(parent)) {
            say(format_args!(
                "warning: this is a run's evidence, and its verdicts stay as they are until you annotate the run: {}",
                std::path::absolute(run_folder.join("."))?.display()
            ));
        }
        self.read_replies(&evidence, &evidence.ids(), folder, validated)
    }

    fn annotate_run(&self, run: Run, validated: &ValidatedConfig) -> anyhow::Result<Readings> {
        let mut held = HeldRun::open(run, self.catalog.as_deref(), validated)?;
        let mut readings =
            self.read_replies(held.evidence(), &held.episode_ids(), &held.evidence_folder(), validated)?;
        readings.run = Some(held.judge_again()?);
        Ok(readings)
    }

    fn read_replies(
        &self,
        evidence: &EpisodeReader,
        ids: &[&str],
        folder: &Path,
        validated: &ValidatedConfig,
    ) -> anyhow::Result<Readings> {
        let masker = validated.masker()?;
        let grader = GraderClient::new(seamline_runner::configured_grader(validated)?, &masker)?;
        let interrupt = CancellationToken::new();
        let annotator = Annotator {
            grader: &grader,
            evidence,
            retry_unusable: self.retry_unusable,
            interrupt: interrupt.clone(),
            progress: &show_progress,
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let annotated = runtime.block_on(async {
            let interrupted = interruption()?;
            tokio::spawn(async move {
                interrupted.await;
                interrupt.cancel();
            });
            anyhow::Ok(annotator.read(ids, folder, validated).await?)
        });
        clear_progress();
        let annotated = annotated?;
        let model = masker.text(grader.model()).into_owned();
        Ok(Readings::of(model, annotated.asked, annotated.replies, annotated.failure))
    }
}

/// Reads a mesh file for the sake of its `grader`.
pub(super) fn load_mesh_with_grader(path: &Path) -> anyhow::Result<ValidatedConfig> {
    if !path.exists() {
        bail!(
            "there is no {}; write one with `grader: {{ url: URL, model: NAME }}`, or name it with -c",
            path.display()
        );
    }
    // No listener is started, so it does not matter where the mesh would listen.
    let validated = ValidatedConfig::load(path, |config| config.allow_remote = true)?;
    if validated.config.grader.is_none() {
        bail!("{} has no `grader`; add one, with its `url` and `model`", path.display());
    }
    Ok(validated)
}
