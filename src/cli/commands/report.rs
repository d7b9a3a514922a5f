//! `seamline report`: writes a run as one HTML file.

use std::path::{Path, PathBuf};

use seamline::Exit;
use seamline::output::{Output, save};
use seamline_catalog::document::Document;
use seamline_evidence::settings::Settings;
use seamline_runs::analysis::{Comparison, Severities};
use seamline_runs::archive::Run;
use seamline_runs::report::{Harmless, Report};
use serde_json::json;

use super::check;
use super::runs::{self, Baseline, Chosen};
use super::scorecard::Scoring;

/// Write a run as one HTML file that fetches nothing
#[derive(clap::Args)]
#[command(after_help = "Example:\n  seamline report latest --baseline previous --policy gate.yaml -o report.html\n\n\
    It exits with 0 once the file is written, however the run went.")]
pub(super) struct Args {
    #[command(flatten)]
    run: Chosen,
    /// The file to write
    #[arg(short = 'o', long = "output", value_name = "FILE", default_value = "report.html")]
    file: PathBuf,
    #[command(flatten)]
    baseline: Baseline,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    output: Output,
}

/// The flags that say what a report holds a run against.
#[derive(Default, clap::Args)]
pub(super) struct Options {
    /// A gate's rules, to show how the run meets them
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    #[command(flatten)]
    scoring: Scoring,
}

/// A finished report.
pub(super) struct Rendered {
    pub html: String,
    /// The digest of the evidence that it is about.
    digest: String,
}

impl Args {
    pub(super) fn run(self, settings: &Settings) -> anyhow::Result<Exit> {
        let run = self.run.find(settings)?;
        let Rendered { html, digest } = self.options.render(&run, self.baseline.find(settings)?.as_ref(), settings)?;
        save(&self.file, &html)?;
        let json = json!({ "run": run.id(), "file": self.file, "bytes": html.len(), "evidence_digest": digest });
        self.output.show(&json, format_args!("wrote {}\n", Harmless(self.file.display())))?;
        Ok(Exit::Passed)
    }
}

impl Options {
    pub(super) fn render(&self, run: &Run, baseline: Option<&Run>, settings: &Settings) -> anyhow::Result<Rendered> {
        let policy = self.policy.as_deref().map(|file| check::read_policy(&Document::open(file)?)).transpose()?;
        let loaded = run.load(settings.mask_key()?)?;
        let digest = run.digest()?;
        let comparison = match baseline {
            Some(baseline) => Some(Comparison::of(&runs::sound(baseline, settings)?, &loaded)),
            None => None,
        };
        let gate = match &policy {
            Some(policy) => Some(policy.apply(run, &loaded, comparison.as_ref(), check::context(settings))?),
            None => None,
        };
        let report = Report {
            run: &loaded,
            severities: &policy.as_ref().map_or_else(Severities::default, |policy| policy.severities().clone()),
            scorecard: self.scoring.score(&loaded, comparison.as_ref())?,
            gate,
            comparison,
            digest: &digest,
            command: &self.command(run, baseline),
            judge_command: command_line("judge", &run.evidence(), [("--catalog", run.catalog().as_deref())]),
        };
        Ok(Rendered { html: report.html()?, digest })
    }

    /// The command that makes this report again.
    fn command(&self, run: &Run, baseline: Option<&Run>) -> String {
        let flags = [
            ("--baseline", baseline.map(Run::folder)),
            ("--policy", self.policy.as_deref()),
            ("--types", self.scoring.types.as_deref()),
            ("--calibration", self.scoring.calibration.as_deref()),
        ];
        command_line("report", run.folder(), flags)
    }
}

/// A command to show in a report. Paths start from the working folder, since a report is passed around and should not
/// name anyone's home folder.
fn command_line<const N: usize>(command: &str, subject: &Path, flags: [(&str, Option<&Path>); N]) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    let word = |path: &Path| {
        let near = Path::new(".").join(path.strip_prefix(&here).unwrap_or(path));
        shlex::try_quote(&near.to_string_lossy()).unwrap_or_default().into_owned()
    };
    let flags: String = flags.iter().filter_map(|(flag, path)| Some(format!(" {flag} {}", word((*path)?)))).collect();
    format!("seamline {command} {}{flags}", word(subject))
}
