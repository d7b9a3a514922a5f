//! `seamline report`: writes a run as one HTML file, or as a summary in Markdown.

use std::io;
use std::path::{Path, PathBuf};

use seamline::Exit;
use seamline::output::{Format, Output, print, save};
use seamline_catalog::document::Document;
use seamline_evidence::settings::Settings;
use seamline_runs::analysis::{Comparison, Severities};
use seamline_runs::archive::Run;
use seamline_runs::report::{Harmless, Report};
use serde_json::json;

use super::check;
use super::runs::{self, Baseline, Chosen};
use super::scorecard::Scoring;

const HTML_FILE: &str = "report.html";

/// Write a run as one HTML file that fetches nothing, or sum it up in Markdown
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  seamline report latest --baseline previous --policy gate.yaml -o report.html\n  \
    seamline report --format markdown --policy gate.yaml >> \"$GITHUB_STEP_SUMMARY\"\n\n\
    It exits with 0 once the report is written, however the run went.")]
pub(super) struct Args {
    #[command(flatten)]
    run: Chosen,
    /// The file to write. Without it, HTML goes to report.html and Markdown to standard output
    #[arg(short = 'o', long = "output", value_name = "FILE")]
    file: Option<PathBuf>,
    #[command(flatten)]
    baseline: Baseline,
    #[command(flatten)]
    options: Options,
    /// What to make
    #[arg(long, value_enum, ignore_case = true, default_value = "html")]
    format: Form,
}

/// The values of this command's `--format`.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Form {
    /// Write the HTML file, and print its name
    #[value(alias = "table")]
    Html,
    /// Write the HTML file, and print its name, size and evidence digest as JSON
    Json,
    /// Make a summary for a CI job or a pull request, and no HTML file
    Markdown,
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

impl Args {
    pub(super) fn run(self, settings: &Settings) -> anyhow::Result<Exit> {
        let (run, baseline) = (self.run.find(settings)?, self.baseline.find(settings)?);
        let (text, digest) = self.options.render(&run, baseline.as_ref(), settings, |report| {
            let text = if self.format == Form::Markdown { report.markdown() } else { report.html()? };
            Ok((text, report.digest.to_owned()))
        })?;
        if self.format == Form::Markdown && self.file.is_none() {
            print(text)?;
            return Ok(Exit::Passed);
        }
        let file = self.file.unwrap_or_else(|| HTML_FILE.into());
        save(&file, &text)?;
        let json = json!({ "run": run.id(), "file": file, "bytes": text.len(), "evidence_digest": digest });
        let format = if self.format == Form::Json { Format::Json } else { Format::Table };
        Output { format }.show(&json, format_args!("wrote {}\n", Harmless(file.display())))?;
        Ok(Exit::Passed)
    }
}

impl Options {
    /// The HTML report of `run`.
    pub(super) fn html(&self, run: &Run, baseline: Option<&Run>, settings: &Settings) -> anyhow::Result<String> {
        self.render(run, baseline, settings, |report| report.html())
    }

    /// Gathers what a report is made from, and gives it to `write`.
    fn render<T>(
        &self,
        run: &Run,
        baseline: Option<&Run>,
        settings: &Settings,
        write: impl FnOnce(&Report<'_>) -> io::Result<T>,
    ) -> anyhow::Result<T> {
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
        Ok(write(&report)?)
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
